//! Offers presented images to [`device::capture`].

use device::capture::{self, Picture};
use device::settings::{CaptureSettings, Sources};

use super::frame::{Frame, Order};

/// Offers a frame as the window shows it.
pub fn offer(settings: &CaptureSettings, frame: &Frame<'_>) {
    let size = [frame.extent.width, frame.extent.height];
    capture::frame(settings, Sources::PRESENT, size, || {
        let mut pixels = vec![[0; 4]; size[0] as usize * size[1] as usize];
        frame.copy(0..frame.extent.height, Order::Rgba, pixels.as_flattened_mut());
        Picture::rgba8(size, pixels)
    });
}
