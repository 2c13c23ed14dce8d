//! A presented image's pixels.

use std::ops::Range;

use ash::vk;

/// The order of a pixel's four bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Bgra,
    Rgba,
}

/// An image to show.
pub struct Frame<'a> {
    pub pixels: &'a [u8],
    /// Bytes from one row to the next.
    pub pitch: usize,
    pub extent: vk::Extent2D,
    pub order: Order,
    /// Whether alpha counts as 1, whatever the pixels hold.
    pub opaque: bool,
    /// The rows that differ from the frame before.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "a Metal drawable needs every row"))]
    pub changed: Range<u32>,
    #[cfg_attr(windows, expect(dead_code, reason = "GDI cannot wait for a vertical blank"))]
    pub mode: vk::PresentModeKHR,
}

impl Frame<'_> {
    /// Bytes in a row without padding.
    pub fn row_bytes(&self) -> usize {
        self.extent.width as usize * 4
    }

    /// Packs `rows` into the start of `out`, in the given order.
    pub fn copy(&self, rows: Range<u32>, order: Order, out: &mut [u8]) {
        let alpha = if self.opaque { 0xff00_0000 } else { 0 };
        for (row, out) in rows.zip(out.chunks_exact_mut(self.row_bytes())) {
            let source = &self.pixels[row as usize * self.pitch..][..out.len()];
            let pairs = source
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| u32::from_le_bytes(bytes))
                .zip(out.as_chunks_mut().0);
            if order == self.order {
                pairs.for_each(|(pixel, out)| *out = (pixel | alpha).to_le_bytes());
            } else {
                pairs.for_each(|(pixel, out)| *out = (pixel.swap_bytes().rotate_right(8) | alpha).to_le_bytes());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copying_drops_padding_swaps_red_and_blue_and_fills_alpha() {
        let mut frame = Frame {
            pixels: &[1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8],
            pitch: 8,
            extent: vk::Extent2D { width: 1, height: 2 },
            order: Order::Rgba,
            opaque: false,
            changed: 0..2,
            mode: vk::PresentModeKHR::FIFO,
        };
        let mut out = [0; 8];
        frame.copy(0..2, Order::Bgra, &mut out);
        assert_eq!(out, [3, 2, 1, 4, 7, 6, 5, 8]);
        frame.opaque = true;
        frame.copy(1..2, Order::Rgba, &mut out);
        assert_eq!(out[..4], [5, 6, 7, 255]);
    }
}
