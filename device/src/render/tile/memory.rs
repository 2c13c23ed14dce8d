//! The planes of a tile, and moving texels between them and images.

use std::ops::Range;

use pipeline::raster::tile::{BLOCK_BYTES, BLOCK_ROW_BYTES, PLANE_BYTES, Planes, TILE};

use super::sparse::through_copy;
use crate::image::Surface;
use crate::render::attachments::Rect;
use crate::state::MAX_SAMPLES;
use crate::transfer::Direction;

/// The rows that are fetched before they are copied. Each is short and far from the next, so the processor foresees none.
const ROWS_AHEAD: u32 = 8;
const PLANE_WORDS: usize = PLANE_BYTES as usize / 4;

/// Two rows of four pixels in one plane: a quad, then the quad to its right.
type HalfBlock = [u32; 8];

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; 16]);

// SAFETY: a line is nothing but integers, without padding.
unsafe impl bytemuck::Zeroable for Line {}
// SAFETY: as for `Zeroable`.
unsafe impl bytemuck::Pod for Line {}

/// Calls a function that is generic over the bytes of a surface's texel, the planes that one takes, and perhaps a flag.
macro_rules! by_texel_size {
    ($surface:expr, $function:ident$(::<$flag:tt>)?($($argument:expr),*)) => {
        match $surface.format.bytes {
            1 => $function::<1, 1 $(, $flag)?>($($argument),*),
            2 => $function::<2, 1 $(, $flag)?>($($argument),*),
            4 => $function::<4, 1 $(, $flag)?>($($argument),*),
            8 => $function::<8, 2 $(, $flag)?>($($argument),*),
            12 => $function::<12, 3 $(, $flag)?>($($argument),*),
            _ => $function::<16, 4 $(, $flag)?>($($argument),*),
        }
    };
}

/// Part of one layer of a surface. It lies within that surface, and within one tile.
#[derive(Clone, Copy)]
pub struct Region {
    pub rect: Rect,
    pub layer: u32,
}

impl Region {
    /// Sets all samples of an attachment's or resolve target's surface.
    pub fn fill(self, surface: &Surface, words: [u32; 4]) {
        if surface.block_table != 0 {
            return through_copy(surface, self, Direction::ToImage, |copy, part| part.fill(copy, words));
        }
        for sample in 0..surface.samples {
            by_texel_size!(surface, fill_image(surface, sample, self, words));
        }
    }
}

/// The rows of one sample of a region, with texels of `N` bytes.
struct Rows<const N: usize> {
    /// Where the region's first column is in row 0 of the surface.
    address: u64,
    pitch: u64,
    length: usize,
    range: Range<u32>,
}

impl<const N: usize> Rows<N> {
    fn new(surface: &Surface, sample: u32, Region { rect, layer }: Region) -> Self {
        Self {
            address: surface.block_address(rect.min[0] as u32, 0, layer) + u64::from(sample) * surface.sample_pitch,
            pitch: surface.row_pitch.into(),
            length: rect.range(0).len(),
            range: rect.range(1),
        }
    }

    /// The texels of a row.
    ///
    /// # Safety
    /// The row is in the region, the surface's memory is alive, and nothing else refers to these texels.
    #[inline(always)]
    unsafe fn get<'a>(&self, y: u32) -> &'a mut [[u8; N]] {
        let address = self.address + u64::from(y) * self.pitch;
        // SAFETY: `RenderTargets` keeps the area and layers within the surface; the rest is the caller's duty.
        unsafe { std::slice::from_raw_parts_mut(address as *mut [u8; N], self.length) }
    }

    /// Asks for the cache lines of those of some rows that are in the region.
    #[inline(always)]
    fn prefetch(&self, first: u32, count: u32) {
        for y in first..self.range.end.min(first + count) {
            let row = self.address + u64::from(y) * self.pitch;
            for line in 0..(self.length * N).div_ceil(size_of::<Line>()) {
                prefetch(row + (line * size_of::<Line>()) as u64);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch(address: u64) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a hint, which every x86-64 processor has.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_: u64) {}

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
        if surface.block_table != 0 {
            let load = |copy: &Surface, part| self.load(planes, copy, part);
            return through_copy(surface, region, Direction::ToMemory, load);
        }
        for sample in 0..surface.samples.min(MAX_SAMPLES as u32) {
            let planes = self.sample(planes, sample);
            by_texel_size!(surface, transfer::<false>(planes, surface, sample, region));
        }
    }

    /// Writes as many samples of a region as the surface has, up to `samples`.
    pub fn store(&mut self, planes: Planes, samples: u32, surface: &Surface, region: Region) {
        if surface.block_table != 0 {
            let store = |copy: &Surface, part| self.store(planes, samples, copy, part);
            return through_copy(surface, region, Direction::ToImage, store);
        }
        for sample in 0..surface.samples.min(samples) {
            let planes = self.sample(planes, sample);
            by_texel_size!(surface, transfer::<true>(planes, surface, sample, region));
        }
    }
}

fn fill_image<const N: usize, const PLANES: usize>(surface: &Surface, sample: u32, region: Region, words: [u32; 4]) {
    let texel = texel_of::<N, PLANES>(std::array::from_fn(|plane| words[plane]));
    let rows = Rows::<N>::new(surface, sample, region);
    rows.prefetch(rows.range.start, ROWS_AHEAD);
    for y in rows.range.clone() {
        rows.prefetch(y + ROWS_AHEAD, 1);
        // SAFETY: the surface belongs to a pass in progress, and one worker runs each tile.
        let (groups, rest) = unsafe { rows.get(y) }.as_chunks_mut::<16>();
        groups.fill([texel; 16]);
        rest.fill(texel);
    }
}

/// The word of a texel that goes into one plane.
#[inline(always)]
fn word_in<const N: usize>(texel: &[u8; N], plane: usize) -> u32 {
    let mut bytes = [0; 4];
    bytes[..N.min(4)].copy_from_slice(&texel[4 * plane..][..N.min(4)]);
    u32::from_le_bytes(bytes)
}

/// The texel that a word of each plane makes.
#[inline(always)]
fn texel_of<const N: usize, const PLANES: usize>(words: [u32; PLANES]) -> [u8; N] {
    let mut texel = [0; N];
    for (bytes, word) in texel.chunks_mut(4).zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes()[..N.min(4)]);
    }
    texel
}

/// Copies one sample between its planes and a surface with texels of `N` bytes.
fn transfer<const N: usize, const PLANES: usize, const STORE: bool>(
    planes: &mut [u32],
    surface: &Surface,
    sample: u32,
    region: Region,
) {
    if region.rect.is_empty() {
        return;
    }
    let planes = planes.as_chunks_mut().0.first_chunk_mut::<PLANES>();
    let planes = planes.expect("there is a plane for each word of a texel");
    let rows = Rows::<N>::new(surface, sample, region);
    // SAFETY: the surface belongs to a pass in progress, one worker runs each tile, and no row is taken twice at once.
    let row = |y| unsafe { rows.get(y) };

    // The part that consists of whole half blocks.
    let columns = region.rect.range(0);
    let left = columns.start.next_multiple_of(4).min(columns.end);
    let right = (columns.end / 4 * 4).max(left);
    let top = rows.range.start.next_multiple_of(2);
    let bottom = rows.range.end / 2 * 2;
    let inner = |y| &mut row(y)[(left - columns.start) as usize..(right - columns.start) as usize];
    rows.prefetch(rows.range.start, ROWS_AHEAD);
    for y in (top..bottom).step_by(2) {
        rows.prefetch(y + ROWS_AHEAD, 2);
        transfer_pair::<N, PLANES, STORE>(planes, word_of(left, y), [inner(y), inner(y + 1)]);
    }
    if (left..right, top..bottom) == (columns.clone(), rows.range.clone()) {
        return;
    }

    for y in rows.range.clone() {
        let done = if (top..bottom).contains(&y) {
            left..right
        } else {
            left..left
        };
        let row = row(y);
        for x in (columns.start..done.start).chain(done.end..columns.end) {
            let texel = &mut row[(x - columns.start) as usize];
            if STORE {
                *texel = texel_of(planes.each_ref().map(|plane| plane[word_of(x, y)]));
            } else {
                for (number, plane) in planes.iter_mut().enumerate() {
                    plane[word_of(x, y)] = word_in(texel, number);
                }
            }
        }
    }
}

/// Copies two rows of texels, which are the half blocks from the word `first` on.
///
/// Each step reads all before it writes, and has constant positions, so that it becomes a few vector shuffles.
#[inline(always)]
fn transfer_pair<const N: usize, const PLANES: usize, const STORE: bool>(
    planes: &mut [[u32; PLANE_WORDS]; PLANES],
    first: usize,
    [upper, lower]: [&mut [[u8; N]]; 2],
) {
    let upper = upper.as_chunks_mut::<4>().0;
    let lower = lower.as_chunks_mut::<4>().0;
    let first = first * size_of::<u32>() / size_of::<HalfBlock>();
    let mut halves = planes
        .each_mut()
        .map(|plane| &mut plane.as_chunks_mut::<8>().0[first..]);
    for (block, (upper, lower)) in upper.iter_mut().zip(lower).enumerate() {
        if STORE {
            let words: [HalfBlock; PLANES] = std::array::from_fn(|plane| halves[plane][2 * block]);
            let texel = |pixel: usize| texel_of::<N, PLANES>(std::array::from_fn(|plane| words[plane][pixel]));
            *upper = [texel(0), texel(1), texel(4), texel(5)];
            *lower = [texel(2), texel(3), texel(6), texel(7)];
        } else {
            let [[a, b, c, d], [e, f, g, h]] = [*upper, *lower];
            for (plane, halves) in halves.iter_mut().enumerate() {
                let word = |texel| word_in(&texel, plane);
                halves[2 * block] = [word(a), word(b), word(e), word(f), word(c), word(d), word(g), word(h)];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk;
    use pipeline::format::Format;

    use super::*;

    /// Rectangles in the second row and column of tiles, with each kind of edge.
    fn rects() -> impl Iterator<Item = Rect> {
        let spans = [[64, 128], [65, 67], [66, 127], [71, 77], [72, 73], [127, 128], [70, 70]];
        let rect = |[left, right]: [i32; 2], [top, bottom]: [i32; 2]| Rect {
            min: [left, top],
            end: [right, bottom],
        };
        spans.into_iter().flat_map(move |x| spans.map(|y| rect(x, y)))
    }

    #[test]
    fn each_texel_of_a_region_goes_to_its_words_and_back() {
        use vk::Format as F;
        let formats = [
            F::R8_UINT,
            F::R16_UINT,
            F::R32_UINT,
            F::R32G32_UINT,
            F::R32G32B32_UINT,
            F::R32G32B32A32_UINT,
        ];
        for format in formats.map(|format| Format::of(format).unwrap()) {
            let size = format.bytes as usize;
            let surface = |bytes: &mut [u8]| Surface {
                address: bytes.as_mut_ptr() as u64,
                block_table: 0,
                format,
                width: 128,
                height: 128,
                depth: 1,
                samples: 1,
                row_pitch: 128 * format.bytes,
                sample_pitch: 0,
                slice_pitch: 0,
            };
            let planes = Planes { format, first: 0 };
            let mut source: Vec<u8> = (0..128 * 128 * size).map(|byte| (byte % 251 + 1) as u8).collect();
            for rect in rects() {
                let region = Region { rect, layer: 0 };
                let mut memory = TileMemory::default();
                let mut copy = vec![0; source.len()];
                memory.reserve(4);
                memory.load(planes, &surface(&mut source), region);
                memory.store(planes, 1, &surface(&mut copy), region);

                let mut expected = vec![0; source.len()];
                for (x, y) in rect.range(1).flat_map(|y| rect.range(0).map(move |x| (x, y))) {
                    let start = (128 * y + x) as usize * size;
                    let texel = &source[start..][..size];
                    expected[start..][..size].copy_from_slice(texel);
                    for (plane, bytes) in texel.chunks(4).enumerate() {
                        let word = memory.sample(planes, 0)[plane * PLANE_WORDS + word_of(x, y)];
                        assert_eq!(&word.to_le_bytes()[..bytes.len()], bytes);
                    }
                }
                assert!(copy == expected, "{} in {rect:?}", format.name);
            }
        }
    }
}
