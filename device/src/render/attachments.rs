//! The attachments of a pass, and moving their texels between images and a tile.

use ash::vk;
use pipeline::format::pack_clear_value;
use pipeline::pixel::plan::{ATTACHMENTS, DEPTH, STENCIL, aspect_of};
use pipeline::raster::tile::{BLOCK_BYTES, BLOCK_ROW_BYTES, PLANE_BYTES, Planes, TILE, TileResolveJob, TileResolveKey};
use pipeline::routine::Routine;

use crate::image::Surface;
use crate::state::{Attachment, MAX_SAMPLES, Rendering};
use crate::{Engine, Error, Result};

/// The width and height that a render area is limited to.
const MAX_SIZE: i32 = 16384;

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    fn range(self, axis: usize) -> std::ops::Range<u32> {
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
    /// Where sample 0 goes at the end, and the routine that first combines the samples into it.
    pub resolve: Option<(Surface, Option<Routine<TileResolveJob>>)>,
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
        };
        // Depth comes first, so that scan routines don't depend on the colour formats.
        let all = [(DEPTH, &rendering.depth), (STENCIL, &rendering.stencil)]
            .into_iter()
            .chain(rendering.colors.iter().enumerate());
        let present = all.filter_map(|(index, attachment)| Some((index, attachment.as_ref()?)));
        let mut present =
            present.filter(|(index, attachment)| attachment.view.format().aspects().contains(aspect_of(*index)));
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
            Result::<_>::Ok((view.surface(aspect_of(index)), routine.transpose()?))
        });
        let resolve = resolve.transpose()?;
        for used in std::iter::once(&surface).chain(resolve.as_ref().map(|resolve| &resolve.0)) {
            if !matches!(used.format.bytes, 1 | 2 | 4 | 8 | 16)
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
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; 16]);

// SAFETY: a line is nothing but integers, without padding.
unsafe impl bytemuck::Zeroable for Line {}
// SAFETY: as for `Zeroable`.
unsafe impl bytemuck::Pod for Line {}

/// Part of one layer of a surface. It lies within that surface, and within one tile.
#[derive(Clone, Copy)]
pub struct Region {
    pub rect: Rect,
    pub layer: u32,
}

impl Region {
    /// The bytes of one row of one sample.
    ///
    /// # Safety
    /// The surface's memory is alive, and no other worker has this tile.
    unsafe fn row<'a, const N: usize>(self, surface: &Surface, sample: u32, y: u32) -> &'a mut [[u8; N]] {
        let address =
            surface.block_address(self.rect.min[0] as u32, y, self.layer) + u64::from(sample) * surface.sample_pitch;
        // SAFETY: `RenderTargets` keeps the area and layers within the surface; the rest is the caller's duty.
        unsafe { std::slice::from_raw_parts_mut(address as *mut [u8; N], self.rect.range(0).len()) }
    }

    /// Sets all samples of an attachment's or resolve target's surface.
    pub fn fill(self, surface: &Surface, words: [u32; 4]) {
        fn fill<const N: usize>(region: Region, surface: &Surface, words: [u32; 4]) {
            let texel: [u8; N] = std::array::from_fn(|byte| bytemuck::bytes_of(&words)[byte]);
            for (sample, y) in (0..surface.samples).flat_map(|sample| region.rect.range(1).map(move |y| (sample, y))) {
                // SAFETY: the surface belongs to a pass in progress, and one worker runs each tile.
                unsafe { region.row::<N>(surface, sample, y) }.fill(texel);
            }
        }
        by_texel_size!(surface, fill(self, surface, words));
    }
}

/// Calls a function that is generic over the bytes of a surface's texel.
macro_rules! by_texel_size {
    ($surface:expr, $function:ident$(::<$flag:tt>)?($($argument:expr),*)) => {
        match $surface.format.bytes {
            1 => $function::<1 $(, $flag)?>($($argument),*),
            2 => $function::<2 $(, $flag)?>($($argument),*),
            4 => $function::<4 $(, $flag)?>($($argument),*),
            8 => $function::<8 $(, $flag)?>($($argument),*),
            _ => $function::<16 $(, $flag)?>($($argument),*),
        }
    };
}
use by_texel_size;

const PLANE_WORDS: usize = PLANE_BYTES as usize / 4;

/// The word of a plane that holds a pixel of the framebuffer.
fn word_of(x: u32, y: u32) -> usize {
    let x = x % TILE;
    let y = y % TILE;
    ((y / 4 * BLOCK_ROW_BYTES + x / 4 * BLOCK_BYTES) / 4 + (y & 2) * 4 + (x & 2) * 2 + (y & 1) * 2 + (x & 1)) as usize
}

/// The planes of one tile.
#[derive(Default)]
pub struct TileMemory(Vec<Line>);

impl TileMemory {
    /// Makes room for this many planes, and gives their address.
    pub fn reserve(&mut self, planes: u32) -> *mut u8 {
        self.0.resize(
            self.0.len().max((planes * PLANE_BYTES / BLOCK_BYTES) as usize),
            Line([0; 16]),
        );
        self.0.as_mut_ptr().cast()
    }

    /// The planes of one sample.
    fn sample(&mut self, planes: Planes, sample: u32) -> &mut [u32] {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.0);
        &mut words[planes.offset(sample, 0) as usize / 4..][..planes.format.words() * PLANE_WORDS]
    }

    /// Sets the pixels of `rect`, or with `None` all.
    pub fn fill(&mut self, planes: Planes, samples: u32, rect: Option<Rect>, words: [u32; 4]) {
        for sample in 0..samples {
            for (plane, word) in self.sample(planes, sample).chunks_exact_mut(PLANE_WORDS).zip(words) {
                match rect {
                    None => plane.fill(word),
                    Some(rect) => rect
                        .range(1)
                        .for_each(|y| rect.range(0).for_each(|x| plane[word_of(x, y)] = word)),
                }
            }
        }
    }

    /// Reads every sample of a region.
    pub fn load(&mut self, planes: Planes, surface: &Surface, region: Region) {
        for sample in 0..surface.samples.min(MAX_SAMPLES as u32) {
            by_texel_size!(
                surface,
                transfer::<false>(self.sample(planes, sample), surface, sample, region)
            );
        }
    }

    /// Writes as many samples of a region as the surface has, up to `samples`.
    pub fn store(&mut self, planes: Planes, samples: u32, surface: &Surface, region: Region) {
        for sample in 0..surface.samples.min(samples) {
            by_texel_size!(
                surface,
                transfer::<true>(self.sample(planes, sample), surface, sample, region)
            );
        }
    }
}

/// The rows that are fetched before they are copied.
const ROWS_AHEAD: usize = 4;

#[cfg(target_arch = "x86_64")]
fn prefetch(bytes: &[u8]) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a hint, which every x86-64 processor has.
    bytes
        .chunks(64)
        .for_each(|line| unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) });
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_: &[u8]) {}

/// Copies one sample between its planes and a surface with texels of `N` bytes.
fn transfer<const N: usize, const STORE: bool>(planes: &mut [u32], surface: &Surface, sample: u32, region: Region) {
    #[inline(always)]
    fn copy<const N: usize, const STORE: bool>(word: &mut u32, texel: &mut [u8; N], plane: usize) {
        let (bytes, mut padded) = (&mut texel[plane * 4..][..N.min(4)], [0; 4]);
        if STORE {
            bytes.copy_from_slice(&word.to_le_bytes()[..N.min(4)]);
        } else {
            padded[..N.min(4)].copy_from_slice(bytes);
            *word = u32::from_le_bytes(padded);
        }
    }
    let planes = &mut planes[..N.div_ceil(4) * PLANE_WORDS];
    let columns = region.rect.range(0);
    // SAFETY: the surface belongs to a pass in progress, and one worker runs each tile.
    let row = |y| unsafe { region.row::<N>(surface, sample, y) };
    // Each row is short and in a page of its own, so the processor foresees none of them.
    let mut ahead = region.rect.range(1);
    let fetch = |y| prefetch(row(y).as_flattened());
    ahead.by_ref().take(ROWS_AHEAD).for_each(fetch);
    for y in region.rect.range(1) {
        ahead.next().into_iter().for_each(fetch);
        let row = row(y);
        let (head, rest) = row.split_at_mut(row.len().min((columns.start.wrapping_neg() % 4) as usize));
        let (blocks, tail) = rest.as_chunks_mut::<4>();
        let first = word_of(columns.start.next_multiple_of(4), y);
        for (index, texels) in blocks.iter_mut().enumerate() {
            // With constant positions, the copies become vector moves.
            for plane in 0..N.div_ceil(4) {
                let words = &mut planes[plane * PLANE_WORDS + first + index * 16..][..6];
                (0..4).for_each(|x| copy::<N, STORE>(&mut words[word_of(x, 0)], &mut texels[x as usize], plane));
            }
        }
        for (x, texel) in columns
            .clone()
            .zip(head)
            .chain(columns.clone().rev().zip(tail.iter_mut().rev()))
        {
            for plane in 0..N.div_ceil(4) {
                copy::<N, STORE>(&mut planes[plane * PLANE_WORDS + word_of(x, y)], texel, plane);
            }
        }
    }
}
