//! `SWIFTLET_CAPTURE`: presented frames as PNG files.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use super::frame::{Frame, Order};

/// Writes `frame-PROCESS-NUMBER.png` in `folder`. A failure is logged, and the frame is still shown.
pub fn save(folder: &Path, frame: &Frame<'_>) {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let path = folder.join(format!(
        "frame-{}-{:06}.png",
        std::process::id(),
        NEXT.fetch_add(1, Ordering::Relaxed)
    ));
    if let Err(error) = write(&path, frame) {
        log::error!("SWIFTLET_CAPTURE: cannot write {path:?}: {error}");
    }
}

fn write(path: &Path, frame: &Frame<'_>) -> Result<(), png::EncodingError> {
    let mut pixels = vec![0; frame.row_bytes() * frame.extent.height as usize];
    frame.copy(0..frame.extent.height, Order::Rgba, &mut pixels);
    // A program that is killed mid-frame must leave no cut-off PNG.
    let partial = path.with_extension("part");
    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(&partial)?),
        frame.extent.width,
        frame.extent.height,
    );
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(std::fs::rename(partial, path)?)
}
