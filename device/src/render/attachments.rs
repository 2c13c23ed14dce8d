//! The attachments of a pass, and its grid of tiles.

use std::ops::Range;

use ash::vk;
use pipeline::format::pack_clear_value;
use pipeline::pixel::plan::{ATTACHMENTS, DEPTH, STENCIL, aspect_of};
use pipeline::raster::tile::{Planes, TILE, TileResolveJob, TileResolveKey};
use pipeline::routine::Routine;
use pipeline::sparse::BlockTable;

use crate::image::Surface;
use crate::memory::overlap;
use crate::state::{Attachment, MAX_SAMPLES, RateAttachment, Rendering, ShadingRate};
use crate::{Engine, Error, Result};

/// The width and height that a render area is limited to.
const MAX_SIZE: i32 = 16384;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub min: [i32; 2],
    pub end: [i32; 2],
}

impl From<vk::Rect2D> for Rect {
    fn from(vk::Rect2D { offset, extent }: vk::Rect2D) -> Self {
        let end = [
            offset.x.saturating_add_unsigned(extent.width),
            offset.y.saturating_add_unsigned(extent.height),
        ];
        Self {
            min: [offset.x, offset.y],
            end,
        }
    }
}

impl Rect {
    /// The pixels in both. If there are none, it is still not inside out.
    pub fn intersection(self, other: Self) -> Self {
        let min = [0, 1].map(|axis| self.min[axis].max(other.min[axis]));
        Self {
            min,
            end: [0, 1].map(|axis| self.end[axis].min(other.end[axis]).max(min[axis])),
        }
    }

    pub fn is_empty(self) -> bool {
        self.min[0] >= self.end[0] || self.min[1] >= self.end[1]
    }

    /// The smallest rectangle around both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].min(other.min[axis])),
            end: [0, 1].map(|axis| self.end[axis].max(other.end[axis])),
        }
    }

    pub fn pixels(self) -> u64 {
        (self.range(0).len() * self.range(1).len()) as u64
    }

    /// The columns or the rows.
    pub fn range(self, axis: usize) -> Range<u32> {
        self.min[axis] as u32..self.end[axis] as u32
    }
}

/// The tiles that a render area touches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    first: [u32; 2],
    size: [u32; 2],
}

impl Grid {
    pub fn new(area: Rect) -> Self {
        let first = area.min.map(|pixel| pixel as u32 / TILE);
        let size = [0, 1].map(|axis| (area.end[axis] as u32).div_ceil(TILE) - first[axis]);
        Self {
            first,
            size: if area.is_empty() { [0; 2] } else { size },
        }
    }

    pub fn len(self) -> usize {
        (self.size[0] * self.size[1]) as usize
    }

    /// The number of the tile in a column and row of the framebuffer.
    pub fn index(self, [x, y]: [u32; 2]) -> usize {
        ((y - self.first[1]) * self.size[0] + x - self.first[0]) as usize
    }

    /// The pixels of a tile.
    pub fn rect(self, index: usize) -> Rect {
        let tile = [index as u32 % self.size[0], index as u32 / self.size[0]];
        let min = [0, 1].map(|axis| ((self.first[axis] + tile[axis]) * TILE) as i32);
        Rect {
            min,
            end: min.map(|pixel| pixel + TILE as i32),
        }
    }
}

/// One attachment.
pub struct RenderTarget {
    /// A bit that stands for it in sets of attachments.
    pub bit: u16,
    pub planes: Planes,
    pub surface: Surface,
    pub clear: Option<[u32; 4]>,
    pub keep: bool,
    pub resolve: Option<ResolveTarget>,
}

/// Where an attachment is resolved to.
pub struct ResolveTarget {
    /// It gets sample 0 of the tile.
    pub surface: Surface,
    pub mode: vk::ResolveModeFlags,
    /// First combines the samples into sample 0.
    pub routine: Option<Routine<TileResolveJob>>,
}

/// The texels of an attachment with shading rates.
#[derive(Clone, Copy)]
pub struct RateMap {
    pub surface: Surface,
    /// The logarithm of the pixels that a texel stands for, along each axis.
    shifts: [u32; 2],
    /// The columns and the rows.
    texels: [u32; 2],
}

impl RateMap {
    fn new(RateAttachment { view, texel_size }: &RateAttachment) -> Self {
        let surface = view.surface(vk::ImageAspectFlags::COLOR);
        Self {
            surface,
            texels: surface.blocks(),
            shifts: [texel_size.width, texel_size.height].map(|size| size.max(1).ilog2()),
        }
    }

    /// The rate at a pixel, which is the full one beyond the texels and where they have no memory.
    ///
    /// # Safety
    /// The attachment must be alive.
    #[inline]
    pub unsafe fn rate_at(&self, [x, y]: [u32; 2], layer: u32) -> ShadingRate {
        let surface = &self.surface;
        let [column, row] = [x >> self.shifts[0], y >> self.shifts[1]];
        let slice = if surface.depth > 1 { layer } else { 0 };
        if column >= self.texels[0] || row >= self.texels[1] || slice >= surface.depth {
            return ShadingRate::FULL;
        }
        let address = surface.block_address(column, row, slice);
        // SAFETY: the table, if there is one, lives as long as the attachment.
        let table = unsafe { (surface.block_table as *const BlockTable).as_ref() };
        let Some(memory) = table.map_or(Some(address), |table| table.segment(address).memory) else {
            return ShadingRate::FULL;
        };
        // SAFETY: the texel is within the surface and resident, and the caller vouches for the surface.
        let code = unsafe { (memory as *const u8).read() };
        ShadingRate::of_code(code.into())
    }
}

/// What a pass draws to. The area and the layers lie within every surface.
pub struct RenderTargets {
    pub list: Vec<RenderTarget>,
    pub planes: [Option<Planes>; ATTACHMENTS],
    pub plane_count: u32,
    /// `None` without attachments.
    pub samples: Option<u32>,
    pub area: Rect,
    pub grid: Grid,
    pub layers: u32,
    pub view_mask: u32,
    pub rates: Option<RateMap>,
    /// The memory of each image that is written. `None` if one is a stand-in, or can be read by other ways than its views.
    pub images: Option<Vec<Range<u64>>>,
    /// Whether resolving would have changed nothing when the pass began.
    pub were_resolved: bool,
}

impl RenderTargets {
    pub fn new(engine: &Engine, rendering: &Rendering) -> Result<Self> {
        let area = Rect::from(rendering.area).intersection(Rect {
            min: [0; 2],
            end: [MAX_SIZE; 2],
        });
        let view_mask = rendering.view_mask;
        let layers = if view_mask == 0 {
            rendering.layers
        } else {
            view_mask.ilog2() + 1
        };
        let (list, planes, grid) = (Vec::new(), [None; ATTACHMENTS], Grid::default());
        let mut targets = Self {
            list,
            planes,
            plane_count: 0,
            samples: None,
            area,
            grid,
            layers,
            view_mask,
            rates: rendering.shading_rates.as_ref().map(RateMap::new),
            images: private_images(rendering),
            were_resolved: false,
        };
        let mut present = numbered(rendering);
        targets.samples = present
            .clone()
            .map(|(_, attachment)| attachment.view.samples().min(MAX_SAMPLES as u32))
            .max();
        present.try_for_each(|(index, attachment)| targets.add(engine, index, attachment))?;
        targets.grid = Grid::new(targets.area);
        Ok(targets)
    }

    fn add(&mut self, engine: &Engine, index: usize, attachment: &Attachment) -> Result<()> {
        let surface = attachment.view.surface(aspect_of(index));
        let samples = self.samples.unwrap_or(1);
        let planes = Planes {
            format: surface.format,
            first: self.plane_count,
        };
        let resolve = attachment.resolve.as_ref().filter(|(_, mode)| !mode.is_empty());
        let resolve = resolve.map(|(view, mode)| {
            let key = TileResolveKey {
                planes,
                samples,
                mode: *mode,
            };
            let routine = (*mode != vk::ResolveModeFlags::SAMPLE_ZERO).then(|| engine.routine(&key));
            Result::<_>::Ok(ResolveTarget {
                surface: view.surface(aspect_of(index)),
                mode: *mode,
                routine: routine.transpose()?,
            })
        });
        let resolve = resolve.transpose()?;
        for used in std::iter::once(&surface).chain(resolve.as_ref().map(|resolve| &resolve.surface)) {
            if !matches!(used.format.bytes, 1 | 2 | 4 | 8 | 12 | 16)
                || used.format.block != [1, 1]
                || used.format.bytes != surface.format.bytes
            {
                return Err(Error::invalid(format!(
                    "{} cannot be rendered or resolved to here",
                    used.format.name
                )));
            }
            self.area = self.area.intersection(Rect {
                min: [0; 2],
                end: [used.width as i32, used.height as i32],
            });
            self.layers = self.layers.min(used.depth);
        }
        self.planes[index] = Some(planes);
        self.plane_count += samples * surface.format.words() as u32;
        let clear = self
            .clear_words(index, attachment.clear)
            .filter(|_| attachment.load == vk::AttachmentLoadOp::CLEAR);
        let keep = attachment.store != vk::AttachmentStoreOp::DONT_CARE;
        self.list.push(RenderTarget {
            bit: 1 << index,
            planes,
            surface,
            clear,
            keep,
            resolve,
        });
        Ok(())
    }

    /// A clear value in the encoding of an attachment, if there is one.
    pub fn clear_words(&self, attachment: usize, value: vk::ClearValue) -> Option<[u32; 4]> {
        // SAFETY: every member of the union is plain numbers, and this one is the largest.
        let words = unsafe { value.color.uint32 };
        let value = if attachment == STENCIL {
            [words[1] & 0xff; 4]
        } else {
            words
        };
        Some(pack_clear_value(self.planes[attachment]?.format, value))
    }

    /// The views to draw; without multiview, view 0.
    pub fn views(&self) -> impl Iterator<Item = u32> + use<> {
        let mask = self.view_mask.max(1);
        (0..=mask.ilog2()).filter(move |view| mask >> view & 1 != 0)
    }

    /// Whether a layer is part of the rendering.
    pub fn has_layer(&self, layer: u32) -> bool {
        self.view_mask == 0 || self.view_mask >> layer & 1 != 0
    }

    pub fn clears(&self) -> bool {
        self.list.iter().any(|target| target.clear.is_some())
    }

    pub fn resolves(&self) -> bool {
        self.list.iter().any(|target| target.resolve.is_some())
    }

    /// The pixels of a tile that are in the render area.
    pub fn part_of(&self, tile: usize) -> Rect {
        self.grid.rect(tile).intersection(self.area)
    }

    /// Those pixels, with the tile cut into this many bands of equal height.
    pub fn bands_of(&self, tile: usize, count: usize) -> impl Iterator<Item = Rect> {
        let Rect { min, end } = self.grid.rect(tile);
        let height = TILE as usize / count;
        let bands = (min[1]..end[1]).step_by(height).map(move |top| Rect {
            min: [min[0], top],
            end: [end[0], top + height as i32],
        });
        bands
            .map(|band| band.intersection(self.area))
            .filter(|band| !band.is_empty())
    }

    /// Has an attachment stored at the end.
    pub fn keep(&mut self, attachment: usize) {
        for target in &mut self.list {
            target.keep |= target.bit == 1 << attachment;
        }
    }

    /// All that the pass writes to.
    pub fn surfaces(&self) -> impl Iterator<Item = Surface> {
        let resolves = self.list.iter().filter_map(|target| target.resolve.as_ref());
        let drawn = self.list.iter().map(|target| target.surface);
        let all = drawn.chain(resolves.map(|resolve| resolve.surface));
        all.map(|surface| surface.slices(0, self.layers))
    }

    /// Whether two passes may write the same bytes.
    pub fn overlap(&self, other: &Self) -> bool {
        let areas_meet = !self.area.intersection(other.area).is_empty();
        let meet = |a: Surface, b: Surface| overlap(&a.memory(), &b.memory()) && (areas_meet || a != b);
        self.surfaces().any(|a| other.surfaces().any(|b| meet(a, b)))
    }
}

/// The value of [`RenderTargets::images`].
fn private_images(rendering: &Rendering) -> Option<Vec<Range<u64>>> {
    if rendering.samples.is_some() {
        return None;
    }
    let views = numbered(rendering).flat_map(|(_, attachment)| {
        let resolved = attachment.resolve.iter().map(|(view, _)| view);
        resolved.chain([&attachment.view])
    });
    views.map(|view| view.image().private_memory()).collect()
}

/// The attachments of a rendering, with their numbers.
pub fn numbered(rendering: &Rendering) -> impl Iterator<Item = (usize, &Attachment)> + Clone {
    // Depth comes first, so that scan routines don't depend on the colour formats.
    let all = [(DEPTH, &rendering.depth), (STENCIL, &rendering.stencil)]
        .into_iter()
        .chain(rendering.colors.iter().enumerate());
    let present = all.filter_map(|(index, attachment)| Some((index, attachment.as_ref()?)));
    present.filter(|(index, attachment)| attachment.view.format().aspects().contains(aspect_of(*index)))
}
