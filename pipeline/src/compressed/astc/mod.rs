//! Two-dimensional ASTC blocks in the LDR profile, after the chapter "ASTC Compressed Texture Image Formats" of the
//! Khronos Data Format Specification.
//!
//! From its low end a block holds its mode, the partitions, their endpoint modes and their colour values. The weights
//! grow downwards from the high end, and configuration bits that have no room at the low end sit just below them.

mod endpoints;
mod partition;
mod sequence;

use partition::Pattern;
use sequence::{LEVELS, Range};

/// What an illegal block, or an HDR part of one, decodes to.
const ERROR_COLOR: [u16; 4] = [u16::MAX, 0, u16::MAX, u16::MAX];
const MAX_WEIGHTS: u32 = 64;
const MAX_COLOR_VALUES: usize = 18;

/// Decodes a block of `size` texels, by row, to 16-bit channels.
pub fn decode(block: u128, size: [u32; 2], srgb: bool, texels: &mut [[u16; 4]]) {
    if bits(block, 0, 9) == 0x1FC {
        texels.fill(constant_color(block).unwrap_or(ERROR_COLOR));
    } else if let Some(parsed) = AstcBlock::parse(block, size) {
        parsed.interpolate(size, srgb, texels);
    } else {
        texels.fill(ERROR_COLOR);
    }
}

/// A channel in the `decode_float16` mode, which Vulkan prescribes: the largest is 1, and others count 65536ths,
/// rounded toward zero.
pub fn to_half(channel: u16) -> u16 {
    /// From the exponent of a float that counts 65536ths to that of a half.
    const REBIAS: u32 = (127 + 16 - 15) << 10;
    match channel {
        u16::MAX => half::f16::ONE.to_bits(),
        // Denormal halves count in 2⁻²⁴.
        0..4 => channel << 8,
        _ => ((f32::from(channel).to_bits() >> 13) - REBIAS) as u16,
    }
}

fn bits(block: u128, low: u32, count: u32) -> u32 {
    (block >> low) as u32 & ((1 << count) - 1)
}

/// The colour of a void-extent block.
fn constant_color(block: u128) -> Option<[u16; 4]> {
    let extent = [12, 25, 38, 51].map(|low| bits(block, low, 13));
    let extent_is_legal = extent == [0x1FFF; 4] || (extent[0] < extent[1] && extent[2] < extent[3]);
    let is_ldr = bits(block, 9, 3) == 0b110;
    (extent_is_legal && is_ldr).then(|| [64, 80, 96, 112].map(|low| bits(block, low, 16) as u16))
}

/// The grid of weights that a block's mode describes.
struct Grid {
    size: [u32; 2],
    planes: u32,
    range: Range,
}

impl Grid {
    fn parse(block: u128) -> Option<Self> {
        let field = |low, count| bits(block, low, count);
        let a = field(5, 2);
        let b = field(7, 2);
        let mut precise = field(9, 1);
        let mut dual = field(10, 1);
        let (range_high, size) = match (field(0, 2), field(2, 2)) {
            (0, 0) => return None,
            (0, range_high) => match (b, a) {
                (0, _) => (range_high, [12, a + 2]),
                (1, _) => (range_high, [a + 2, 12]),
                (2, _) => {
                    (precise, dual) = (0, 0);
                    (range_high, [a + 6, field(9, 2) + 6])
                }
                (_, 0) => (range_high, [6, 10]),
                (_, 1) => (range_high, [10, 6]),
                _ => return None,
            },
            (range_high, 0) => (range_high, [b + 4, a + 2]),
            (range_high, 1) => (range_high, [b + 8, a + 2]),
            (range_high, 2) => (range_high, [a + 2, b + 8]),
            (range_high, _) if b < 2 => (range_high, [a + 2, b + 6]),
            (range_high, _) => (range_high, [b, a + 2]),
        };
        let levels = LEVELS[((range_high << 1 | field(4, 1)) - 2 + 6 * precise) as usize];
        Some(Self {
            size,
            planes: dual + 1,
            range: Range::with_levels(levels),
        })
    }
}

struct AstcBlock {
    grid: Grid,
    /// With the planes interleaved, and followed by zeros for the neighbours that infill reads with a factor of 0.
    weights: [u8; MAX_WEIGHTS as usize + 32],
    /// The channel that takes its weights from the second plane.
    second_plane_channel: Option<usize>,
    pattern: Option<Pattern>,
    endpoints: [Option<[[u32; 4]; 2]>; 4],
}

impl AstcBlock {
    /// `None` for an illegal encoding.
    fn parse(block: u128, size: [u32; 2]) -> Option<Self> {
        let grid = Grid::parse(block)?;
        let partitions = bits(block, 11, 2) + 1;
        let weight_count = grid.size[0] * grid.size[1] * grid.planes;
        let weight_bits = grid.range.length(weight_count);
        let fits = grid.size[0] <= size[0] && grid.size[1] <= size[1] && weight_count <= MAX_WEIGHTS;
        if !fits || !(24..=96).contains(&weight_bits) || (partitions == 4 && grid.planes == 2) {
            return None;
        }
        let mut weights = [0; _];
        grid.range
            .weights(block.reverse_bits(), &mut weights[..weight_count as usize]);

        let mut colors_end = 128 - weight_bits;
        let mut take_below = |count| {
            colors_end -= count;
            bits(block, colors_end, count)
        };
        let (colors_start, modes) = match (partitions, bits(block, 23, 2)) {
            (1, _) => (17, [bits(block, 13, 4); 4]),
            (_, 0) => (29, [bits(block, 25, 4); 4]),
            (_, selector) => {
                // One bit a partition for its class, then two a partition for its mode within the class.
                let field = bits(block, 25, 4) | take_below(3 * partitions - 4) << 4;
                (
                    29,
                    [0, 1, 2, 3].map(|p| (selector - 1 + (field >> p & 1)) << 2 | field >> (partitions + 2 * p) & 3),
                )
            }
        };
        let second_plane_channel = (grid.planes == 2).then(|| take_below(2) as usize);
        let modes = &modes[..partitions as usize];

        let mut values = [0; MAX_COLOR_VALUES];
        let values = values.get_mut(..modes.iter().map(|&mode| endpoints::value_count(mode)).sum())?;
        let room = colors_end.checked_sub(colors_start)?;
        let mut ranges = LEVELS[4..].iter().rev().map(|&levels| Range::with_levels(levels));
        ranges
            .find(|range| range.length(values.len() as u32) <= room)?
            .colors(block >> colors_start, values);

        let (mut rest, mut decoded) = (&*values, [None; 4]);
        for (decoded, &mode) in decoded.iter_mut().zip(modes) {
            *decoded = endpoints::decode(mode, rest.split_off(..endpoints::value_count(mode))?);
        }
        let pattern = (partitions > 1).then(|| Pattern::new(bits(block, 13, 10), partitions, size[0] * size[1]));
        Some(Self {
            grid,
            weights,
            second_plane_channel,
            pattern,
            endpoints: decoded,
        })
    }

    fn interpolate(&self, size: [u32; 2], srgb: bool, texels: &mut [[u16; 4]]) {
        let widen = |color: [u32; 4]| -> [u32; 4] {
            std::array::from_fn(|c| color[c] << 8 | if srgb && c < 3 { 0x80 } else { color[c] })
        };
        let endpoints = self.endpoints.map(|pair| pair.map(|pair| pair.map(widen)));
        let steps = [0, 1].map(|axis| (1024 + size[axis] / 2) / (size[axis] - 1) * (self.grid.size[axis] - 1));
        for (y, row) in (0..).zip(texels.chunks_exact_mut(size[0] as usize)) {
            for (x, texel) in (0..).zip(row) {
                let partition = self.pattern.as_ref().map_or(0, |pattern| pattern.partition(x, y));
                let Some([first, second]) = endpoints[partition] else {
                    *texel = ERROR_COLOR;
                    continue;
                };
                let position = [(steps[0] * x + 32) >> 6, (steps[1] * y + 32) >> 6];
                let mut weights = [self.infill(position, 0); 4];
                if let Some(channel) = self.second_plane_channel {
                    weights[channel] = self.infill(position, 1);
                }
                *texel =
                    std::array::from_fn(|c| ((first[c] * (64 - weights[c]) + second[c] * weights[c] + 32) >> 6) as u16);
            }
        }
    }

    /// The weight at a position in sixteenths of a grid cell.
    fn infill(&self, position: [u32; 2], plane: u32) -> u32 {
        let [x, y] = position.map(|coordinate| coordinate >> 4);
        let [right, down] = position.map(|coordinate| coordinate & 15);
        let at = |x, y| u32::from(self.weights[((y * self.grid.size[0] + x) * self.grid.planes + plane) as usize]);
        let both = (right * down + 8) >> 4;
        let upper = at(x, y) * (16 + both - right - down) + at(x + 1, y) * (right - both);
        (upper + at(x, y + 1) * (down - both) + at(x + 1, y + 1) * both + 8) >> 4
    }
}
