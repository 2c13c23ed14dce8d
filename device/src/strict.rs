//! The seed of a strict device, and all that is drawn from it: garbage, and the order of work.
//!
//! A strict device makes what Vulkan leaves undefined go wrong. Each choice is a function of the seed alone, never of
//! an address, a time or a worker, so a failure comes back in every run.

use fastrand::Rng;

/// The words after which garbage repeats.
pub(crate) const GARBAGE_WORDS: usize = 1024;

/// What stands in memory whose contents are undefined.
pub(crate) type Garbage = [u32; GARBAGE_WORDS];

/// The value of `SWIFTLET_STRICT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// Words in which no byte is zero, and no float of any width is small, infinite or NaN.
    ///
    /// A small number could pass for the zero that a faulty program expects. A NaN would survive a blend factor of zero.
    pub(crate) fn garbage(self) -> Garbage {
        // The top bit of each exponent is set, and a lower one is clear.
        const SET: u32 = 0x4040_4040;
        const CLEAR: u32 = 0x1414_1414;
        let mut random = Rng::with_seed(self.0);
        std::array::from_fn(|_| random.u32(..) & !CLEAR | SET)
    }

    /// Each number below `count`, once.
    ///
    /// An odd seed counts down, which swaps every pair. An even one shuffles.
    pub(crate) fn order(self, count: u64) -> impl Iterator<Item = u64> {
        let last = count.saturating_sub(1);
        let bits = u64::BITS - last.leading_zeros();
        let mask = u64::MAX.unbounded_shr(u64::BITS - bits);
        let mut random = Rng::with_seed(self.0);
        let rounds = [(); 3].map(|()| (random.u64(..) | 1, random.u64(..)));
        // Both steps of a round map the numbers up to `mask` one to one, so no table is needed.
        let mix = move |number: u64, &(factor, offset): &(u64, u64)| {
            let scaled = number.wrapping_mul(factor).wrapping_add(offset) & mask;
            scaled ^ scaled >> (bits / 2 + 1)
        };
        let permute = move |number: u64| match self.0 % 2 {
            1 => mask - number,
            _ => rounds.iter().fold(number, mix),
        };
        (0..=mask).map(permute).filter(move |&number| number < count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_has_each_number_once() {
        for seed in 1..9 {
            for count in 0..70 {
                let mut numbers = Vec::from_iter(Seed(seed).order(count));
                numbers.sort_unstable();
                assert_eq!(numbers, Vec::from_iter(0..count), "seed {seed}");
            }
        }
        assert_eq!(Vec::from_iter(Seed(1).order(5)), [4, 3, 2, 1, 0]);
        assert!(!Seed(2).order(20).eq(Seed(4).order(20)));
    }

    #[test]
    fn garbage_is_large_and_finite_as_any_float() {
        let garbage = Seed(1).garbage();
        let halves = bytemuck::pod_collect_to_vec::<_, u16>(&garbage).into_iter();
        let halves = halves.map(|bits| half::f16::from_bits(bits).to_f64());
        let floats = garbage.map(|bits| f64::from(f32::from_bits(bits)));
        let doubles = bytemuck::pod_collect_to_vec::<_, f64>(&garbage);
        for number in halves.chain(floats).chain(doubles) {
            assert!(number.is_finite() && number.abs() >= 2.0, "{number}");
        }
    }
}
