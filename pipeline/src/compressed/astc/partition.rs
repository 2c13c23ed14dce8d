//! The pattern that assigns the texels of a block to its partitions.

/// One sawtooth wave for each partition. A texel belongs to the partition whose wave is highest there.
pub struct Pattern {
    waves: [Wave; 4],
}

#[derive(Clone, Copy, Default)]
struct Wave {
    slope: [u32; 2],
    phase: u32,
}

impl Pattern {
    /// The pattern with a 10-bit `index` for `count` partitions of a block of `texels`.
    pub fn new(index: u32, count: u32, texels: u32) -> Self {
        let random = hash(index + (count - 1) * 1024);
        let mut shifts = [if index & 2 != 0 { 4 } else { 5 }, if count == 3 { 6 } else { 5 }];
        if index & 1 == 0 {
            shifts.reverse();
        }
        let scale = if texels < 31 { 2 } else { 1 };
        let wave = |partition: u32| Wave {
            slope: [0, 1]
                .map(|axis| ((random >> (8 * partition + 4 * axis) & 15).pow(2) >> shifts[axis as usize]) * scale),
            phase: random >> (14 - 4 * partition),
        };
        Self {
            waves: [0, 1, 2, 3].map(|partition| {
                if partition < count {
                    wave(partition)
                } else {
                    Wave::default()
                }
            }),
        }
    }

    /// The partition of a texel. The first one wins a tie.
    pub fn partition(&self, x: u32, y: u32) -> usize {
        let heights = self
            .waves
            .map(|wave| (wave.slope[0] * x + wave.slope[1] * y + wave.phase) & 63);
        (1..4).fold(0, |best, partition| {
            if heights[partition] > heights[best] {
                partition
            } else {
                best
            }
        })
    }
}

fn hash(seed: u32) -> u32 {
    let value = (seed ^ seed >> 15).wrapping_mul(0xEEDE_0891);
    let value = (value ^ value >> 5).wrapping_mul(0x0001_0001);
    let value = value ^ value >> 7;
    let value = value ^ value >> 3;
    let value = value ^ value << 6;
    value ^ value >> 17
}
