//! The part of an image that a command names, checked against the image.

use ash::vk::{self, ImageAspectFlags as Aspect};

use super::bytes::{Shape, Strided};
use crate::image::{Image, Surface};
use crate::{Error, Result};

/// Each aspect in a mask, on its own.
pub(super) fn aspects(mask: Aspect) -> impl Iterator<Item = Aspect> {
    let all = [
        Aspect::COLOR,
        Aspect::DEPTH,
        Aspect::STENCIL,
        Aspect::PLANE_0,
        Aspect::PLANE_1,
        Aspect::PLANE_2,
    ];
    all.into_iter().filter(move |&aspect| mask.contains(aspect))
}

/// Refuses an image without memory.
pub(super) fn check_bound(image: &Image) -> Result<()> {
    if image.is_bound() {
        Ok(())
    } else {
        Err(Error::invalid("a transfer names an image that has no memory"))
    }
}

/// The first slice and the number of slices: for a 3D image from the offset and extent, or else from the layers.
pub(super) fn slices(image: &Image, layers: &vk::ImageSubresourceLayers, z: i32, depth: u32) -> (u32, u32) {
    match layers.layer_count {
        _ if image.info().is_3d() => (z as u32, depth),
        vk::REMAINING_ARRAY_LAYERS => (
            layers.base_array_layer,
            image.info().layers.saturating_sub(layers.base_array_layer),
        ),
        count => (layers.base_array_layer, count),
    }
}

/// A box of blocks that lies within its surface.
#[derive(Clone, Copy)]
pub struct Region {
    pub(crate) surface: Surface,
    /// The first column, row and slice.
    pub(crate) origin: [u32; 3],
    pub(crate) size: [u32; 3],
}

impl Region {
    /// The blocks from a texel on. `size` is in blocks and slices.
    pub fn new(surface: Surface, offset: vk::Offset3D, first_slice: u32, size: [u32; 3]) -> Result<Self> {
        let [columns, rows] = surface.blocks();
        let block = surface.format.block;
        let origin = [offset.x as u32 / block[0], offset.y as u32 / block[1], first_slice];
        let limits = [columns, rows, surface.depth];
        if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > limits[axis]) {
            let x = offset.x;
            let y = offset.y;
            let name = surface.format.name;
            return Err(Error::invalid(format!(
                "a transfer of {size:?} blocks from [{x}, {y}, {first_slice}] is outside a {name} level of {limits:?}"
            )));
        }
        Ok(Self { surface, origin, size })
    }

    /// All of a surface.
    pub fn whole(surface: Surface) -> Self {
        let [columns, rows] = surface.blocks();
        Self {
            surface,
            origin: [0; 3],
            size: [columns, rows, surface.depth],
        }
    }

    /// The rows of all samples: the samples of a slice count as further slices.
    pub(super) fn rows(&self) -> Strided {
        let [column, row, slice] = self.origin;
        let address = self.surface.block_address(column, row, slice);
        Strided {
            address,
            row_pitch: self.surface.row_pitch.into(),
            slice_pitch: self.surface.sample_pitch,
            block_table: self.surface.block_table,
        }
    }

    /// The size of [`Self::rows`].
    pub(super) fn shape(&self) -> Shape {
        let [columns, rows, slices] = self.size.map(u64::from);
        let bytes = u64::from(self.surface.format.bytes);
        let samples = u64::from(self.surface.samples);
        Shape {
            row_bytes: columns * bytes,
            rows,
            slices: slices * samples,
        }
    }
}
