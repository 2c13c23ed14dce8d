//! The integer sequence encoding, in which a value is a base-3 or base-5 digit above some plain bits, and the
//! unquantisation of its values.

/// The values `0..base << bits`, where `base` is 1, 3 or 5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    base: u32,
    bits: u32,
}

/// The number of values in each range that ASTC has. Weights use the first twelve, colours all from the fifth.
pub const LEVELS: [u32; 21] = [
    2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256,
];

impl Range {
    pub fn with_levels(levels: u32) -> Self {
        Self {
            base: levels >> levels.trailing_zeros(),
            bits: levels.trailing_zeros(),
        }
    }

    /// Bits that a sequence of `count` values takes.
    pub fn length(self, count: u32) -> u32 {
        let digits = match self.base {
            3 => (8 * count).div_ceil(5),
            5 => (7 * count).div_ceil(3),
            _ => 0,
        };
        count * self.bits + digits
    }

    /// Decodes colour values, to 0..=255, from the low end of `stream`.
    pub fn colors(self, stream: u128, values: &mut [u8]) {
        self.decode(stream, values, |digit, low| {
            let high = low >> 1;
            let (spread, scale) = match (self.base, self.bits) {
                (1, _) => return replicate(low, self.bits, 8),
                (3, 1) => (0, 204),
                (3, 2) => (high * 0b1_0001_0110, 93),
                (3, 3) => (high << 7 | high << 2 | high, 44),
                (3, 4) => (high << 6 | high, 22),
                (3, 5) => (high << 5 | high >> 2, 11),
                (3, _) => (high << 4 | high >> 4, 5),
                (_, 1) => (0, 113),
                (_, 2) => (high * 0b1_0000_1100, 54),
                (_, 3) => (high << 7 | high << 1 | high >> 1, 26),
                (_, 4) => (high << 6 | high >> 1, 13),
                (_, _) => (high << 5 | high >> 3, 6),
            };
            mirror(digit * scale + spread, low & 1 == 1, 8)
        });
    }

    /// Decodes weights, to 0..=64, from the low end of `stream`.
    pub fn weights(self, stream: u128, values: &mut [u8]) {
        self.decode(stream, values, |digit, low| {
            let high = low >> 1;
            let mirrored = |spread, scale| mirror(digit * scale + spread, low & 1 == 1, 6);
            let weight = match (self.base, self.bits) {
                (1, _) => replicate(low, self.bits, 6),
                (3, 0) => [0, 32, 63][digit as usize],
                (3, 1) => mirrored(0, 50),
                (3, 2) => mirrored(high * 0b100_0101, 23),
                (3, _) => mirrored(high << 5 | high, 11),
                (_, 0) => [0, 16, 32, 47, 63][digit as usize],
                (_, 1) => mirrored(0, 28),
                (_, _) => mirrored(high * 0b100_0010, 13),
            };
            weight + u32::from(weight > 32)
        });
    }

    fn decode(self, stream: u128, values: &mut [u8], unquantise: impl Fn(u32, u32) -> u32) {
        // The last group may be cut short, and its missing bits count as zero.
        let mut stream = stream & ((1 << self.length(values.len() as u32)) - 1);
        let mut take = |count: u32| {
            let taken = stream as u32 & ((1 << count) - 1);
            stream >>= count;
            taken
        };
        // The digits of a group share one number, of which a few bits follow each value's plain bits.
        let shares: &[u32] = match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0; 5],
        };
        for group in values.chunks_mut(shares.len()) {
            let (mut lows, mut packed, mut position) = ([0; 5], 0, 0);
            for (low, &share) in lows.iter_mut().zip(shares) {
                *low = take(self.bits);
                packed |= take(share) << position;
                position += share;
            }
            let digits = if self.base == 3 { trits(packed) } else { quints(packed) };
            for (index, value) in group.iter_mut().enumerate() {
                *value = unquantise(digits[index], lows[index]) as u8;
            }
        }
    }
}

/// Repeats the `from` bits of a value until they fill `to`.
fn replicate(value: u32, from: u32, to: u32) -> u32 {
    let copies = to.div_ceil(from);
    (0..copies).fold(0, |all, _| all << from | value) >> (copies * from - to)
}

/// Drops two fractional bits from a value in the lower half of a range of `bits`, and may reflect it into the upper.
fn mirror(value: u32, upper: bool, bits: u32) -> u32 {
    if upper {
        (1 << bits) - 1 - (value >> 2)
    } else {
        value >> 2
    }
}

fn trits(packed: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = if packed >> 2 & 7 == 7 {
        (packed >> 5 << 2 | packed & 3, 2, 2)
    } else if packed >> 5 & 3 == 3 {
        (packed & 31, packed >> 7, 2)
    } else {
        (packed & 31, packed >> 5 & 3, packed >> 7)
    };
    match (rest & 3, rest >> 2 & 3, rest >> 4) {
        (3, middle, high) => [middle.min(2), high, 2, fourth, fifth],
        (low, 3, _) => [low, 2, 2, fourth, fifth],
        (low, middle, high) => [low, middle, high, fourth, fifth],
    }
}

fn quints(packed: u32) -> [u32; 5] {
    let middle = packed >> 3 & 3;
    let high = packed >> 5;
    let (low, third) = match (packed & 6, high) {
        (6, 0) => return [4, 4, if packed & 1 == 1 { 4 } else { middle }, 0, 0],
        (6, _) => ((!high & 3) << 1 | packed & 1, 4),
        _ => (packed & 7, high),
    };
    if low == 5 {
        [middle, 4, third, 0, 0]
    } else {
        [low, middle, third, 0, 0]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_group_of_digits_has_an_encoding() {
        let all_trits: BTreeSet<_> = (0..256).map(trits).collect();
        assert!(all_trits.len() == 243 && all_trits.iter().flatten().all(|&digit| digit < 3));
        let all_quints: BTreeSet<_> = (0..128).map(quints).collect();
        assert!(all_quints.len() == 125 && all_quints.iter().flatten().all(|&digit| digit < 5));
    }

    #[test]
    fn every_range_unquantises_to_even_steps() {
        let check = |levels: u32, top: f64, decode: fn(Range, u128, &mut [u8])| {
            let range = Range::with_levels(levels);
            let first = |stream| {
                let mut value = [0];
                decode(range, stream, &mut value);
                value[0]
            };
            let values: BTreeSet<u8> = (0..1 << range.length(1)).map(first).collect();
            assert_eq!(values.len() as u32, levels);
            for (index, value) in values.into_iter().enumerate() {
                let ideal = index as f64 * top / f64::from(levels - 1);
                assert!(
                    (f64::from(value) - ideal).abs() < 1.5,
                    "{value} for step {index} of {levels}"
                );
            }
        };
        LEVELS[4..]
            .iter()
            .for_each(|&levels| check(levels, 255.0, Range::colors));
        LEVELS[..12]
            .iter()
            .for_each(|&levels| check(levels, 64.0, Range::weights));
    }
}
