//! What is known about a value across the lanes of a routine, and how integer arithmetic changes that.

use std::rc::Rc;

use super::samples::{LARGE, Sample};
use crate::ir::offset::OUTSIDE;
use crate::ir::{BinaryOp, CompareOp, OffsetOp};

/// How the lanes of a value relate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// All lanes are equal.
    Uniform,
    /// An `I32` whose lane `i` is lane 0 plus entry `i`, wrapping. This holds in inactive lanes too.
    Affine(Rc<[u32]>),
    /// Nothing is known. A `regular` value is computed from invocation numbers and uniform values alone, so that its
    /// lanes may well turn out to be evenly spaced.
    Varying { regular: bool },
}

/// The shape of a value and, for an `I32` that is not varying, its known bits and its range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    pub shape: Shape,
    /// How many low bits of lane 0 are known.
    known: u32,
    /// Those bits.
    low: u32,
    /// No lane is larger.
    pub max: u32,
}

fn mask(bits: u32) -> u32 {
    u32::MAX.checked_shr(32 - bits).unwrap_or(0)
}

impl Fact {
    /// Some value that is the same in all lanes.
    pub const UNIFORM: Fact = Fact {
        shape: Shape::Uniform,
        known: 0,
        low: 0,
        max: u32::MAX,
    };

    /// See [`Shape::Varying`].
    pub fn varying(regular: bool) -> Fact {
        Fact {
            shape: Shape::Varying { regular },
            ..Fact::UNIFORM
        }
    }

    /// A constant.
    pub fn constant(value: u32) -> Fact {
        Fact {
            shape: Shape::Uniform,
            known: 32,
            low: value,
            max: value,
        }
    }

    /// A uniform value that is at most `max`.
    pub fn at_most(max: u32) -> Fact {
        Fact { max, ..Fact::UNIFORM }
    }

    /// A value with exactly these lanes.
    pub fn exactly(lanes: &[u32]) -> Fact {
        Fact::from_lanes(lanes.iter().copied(), 32, lanes.iter().copied().max().unwrap_or(0))
    }

    /// A value with these lanes, plus an unknown uniform multiple of `1 << known`.
    fn from_lanes(lanes: impl Iterator<Item = u32> + Clone, known: u32, max: u32) -> Fact {
        let first = lanes.clone().next().unwrap_or(0);
        let shape = match lanes.clone().all(|lane| lane == first) {
            true => Shape::Uniform,
            false => Shape::Affine(lanes.map(|lane| lane.wrapping_sub(first)).collect()),
        };
        Fact {
            shape,
            known,
            low: first & mask(known),
            max,
        }
    }

    /// Whether all lanes are equal.
    pub fn is_uniform(&self) -> bool {
        self.shape == Shape::Uniform
    }

    /// Whether lane 0 does not tell the other lanes.
    pub fn is_varying(&self) -> bool {
        matches!(self.shape, Shape::Varying { .. })
    }

    /// See [`Shape::Varying`].
    pub fn is_regular(&self) -> bool {
        self.shape != Shape::Varying { regular: false }
    }

    /// What each lane adds to lane 0, if the value is affine.
    pub fn pattern(&self) -> Option<&Rc<[u32]>> {
        if let Shape::Affine(pattern) = &self.shape {
            Some(pattern)
        } else {
            None
        }
    }

    /// Lanes that a value might have, unless it is varying.
    pub(super) fn sample(&self) -> Option<Sample> {
        let unknown = if self.known == 32 { 0 } else { LARGE };
        let count = self.pattern().map_or(1, |pattern| pattern.len());
        (!self.is_varying()).then(|| self.lanes(count).map(|lane| lane.wrapping_add(unknown)).collect())
    }

    pub(super) fn as_constant(&self) -> Option<u32> {
        (self.is_uniform() && self.known == 32).then_some(self.low)
    }

    fn trailing_zeros(&self) -> u32 {
        self.low.trailing_zeros().min(self.known)
    }

    /// The lanes, less the unknown uniform part.
    fn lanes(&self, count: usize) -> impl Iterator<Item = u32> + Clone + '_ {
        (0..count).map(|lane| self.low.wrapping_add(self.pattern().map_or(0, |pattern| pattern[lane])))
    }

    /// Whether the lanes differ only within the known bits, so that bitwise operations act on each part alone.
    fn is_separable(&self, count: usize) -> bool {
        self.lanes(count).all(|lane| lane <= mask(self.known))
    }

    /// What holds for a value that may be either.
    pub fn join(&self, other: &Fact) -> Fact {
        if self.shape != other.shape || self.is_varying() {
            return Fact::varying(self.is_regular() && other.is_regular());
        }
        let known = self.known.min(other.known).min((self.low ^ other.low).trailing_zeros());
        Fact {
            shape: self.shape.clone(),
            known,
            low: self.low & mask(known),
            max: self.max.max(other.max),
        }
    }

    /// The same shape, with nothing known about the bits or the range.
    pub fn shape_only(&self) -> Fact {
        Fact {
            shape: self.shape.clone(),
            ..Fact::UNIFORM
        }
    }

    /// The result of an operation on two `I32`s.
    pub fn binary(op: BinaryOp, a: &Fact, b: &Fact) -> Fact {
        let precise = if a.is_varying() || b.is_varying() {
            None
        } else {
            Fact::try_binary(op, a, b)
        };
        precise.unwrap_or_else(|| match a.is_uniform() && b.is_uniform() {
            true => Fact::at_most(match op {
                BinaryOp::UMin | BinaryOp::And => a.max.min(b.max),
                BinaryOp::UMax => a.max.max(b.max),
                BinaryOp::UDiv | BinaryOp::UShr => a.max,
                BinaryOp::URem => b
                    .as_constant()
                    .and_then(|divisor| divisor.checked_sub(1))
                    .unwrap_or(a.max),
                _ => u32::MAX,
            }),
            false => Fact::varying(a.is_regular() && b.is_regular()),
        })
    }

    fn try_binary(op: BinaryOp, a: &Fact, b: &Fact) -> Option<Fact> {
        use BinaryOp::*;
        let count = a.pattern().or(b.pattern()).map_or(1, |pattern| pattern.len());
        let pairs = || a.lanes(count).zip(b.lanes(count));
        let known = a.known.min(b.known);
        if matches!(op, IMul | And | Or | Xor) && a.as_constant().is_some() && b.as_constant().is_none() {
            return Fact::try_binary(op, b, a);
        }
        let positive = a.max <= i32::MAX as u32;
        Some(match (op, b.as_constant()) {
            (IAdd, _) => Fact::from_lanes(
                pairs().map(|(a, b)| a.wrapping_add(b)),
                known,
                a.max.saturating_add(b.max),
            ),
            (ISub, _) => Fact::from_lanes(pairs().map(|(a, b)| a.wrapping_sub(b)), known, u32::MAX),
            (IMul, Some(factor)) => {
                let known = (a.known + factor.trailing_zeros()).min(32);
                Fact::from_lanes(
                    a.lanes(count).map(|a| a.wrapping_mul(factor)),
                    known,
                    a.max.saturating_mul(factor),
                )
            }
            (IMul, None) if count == 1 => Fact {
                known: (a.trailing_zeros() + b.trailing_zeros()).min(32),
                ..Fact::at_most(a.max.saturating_mul(b.max))
            },
            (Shl, Some(shift)) => return Fact::try_binary(IMul, a, &Fact::constant(1 << (shift % 32))),
            (UShr | SShr, Some(shift)) if a.is_separable(count) => {
                let shift = shift % 32;
                let max = if op == UShr || positive {
                    a.max >> shift
                } else {
                    u32::MAX
                };
                let known = if a.known == 32 {
                    32
                } else {
                    a.known.saturating_sub(shift)
                };
                let shifted = |lane: u32| {
                    if op == UShr {
                        lane >> shift
                    } else {
                        (lane as i32 >> shift) as u32
                    }
                };
                Fact::from_lanes(a.lanes(count).map(shifted), known, max)
            }
            (And, Some(bits)) if bits <= mask(a.known) => {
                Fact::exactly(&a.lanes(count).map(|lane| lane & bits).collect::<Vec<_>>())
            }
            (And, Some(bits)) if a.is_separable(count) => {
                let known = (bits & !mask(a.known)).trailing_zeros();
                Fact::from_lanes(a.lanes(count).map(|lane| lane & bits), known, a.max.min(bits))
            }
            (Or | Xor, _) => {
                // The bits in which either operand's lanes differ must be known in both.
                let spread = a.spread(count)?.max(b.spread(count)?);
                let combine = |(a, b): (u32, u32)| (if op == Or { a | b } else { a ^ b }) & mask(known);
                let max = mask(32 - (a.max | b.max).leading_zeros());
                (spread <= known).then(|| Fact::from_lanes(pairs().map(combine), known, max))?
            }
            (UDiv | SDiv | URem | SRem, Some(divisor)) if positive || matches!(op, UDiv | URem) => {
                let is_quotient = matches!(op, UDiv | SDiv);
                let divide = |lane: u32| if is_quotient { lane / divisor } else { lane % divisor };
                match divisor {
                    0 | 0x8000_0000.. => return None,
                    _ if a.known == 32 => Fact::exactly(&a.lanes(count).map(divide).collect::<Vec<_>>()),
                    _ if !divisor.is_power_of_two() => return None,
                    _ if is_quotient => return Fact::try_binary(UShr, a, &Fact::constant(divisor.ilog2())),
                    _ => return Fact::try_binary(And, a, &Fact::constant(divisor - 1)),
                }
            }
            _ => return None,
        })
    }

    /// The result of [`OffsetOp::Limit`].
    pub fn limited(&self, bias: u32, most: u32) -> Fact {
        let reach = most / OUTSIDE.div_ceil(OffsetOp::MAX_SPREAD);
        match self.shape {
            _ if self.max.saturating_add(bias) <= most => Fact::binary(BinaryOp::IAdd, self, &Fact::constant(bias)),
            Shape::Uniform => Fact::at_most(most),
            _ if self.lies_within(reach) => self.shape_only(),
            _ => Fact::varying(self.is_regular()),
        }
    }

    /// The result of [`OffsetOp::Sum`].
    pub fn offset_sum(a: &Fact, b: &Fact) -> Fact {
        let sum = Fact::binary(BinaryOp::IAdd, a, b);
        match sum.max {
            ..=OUTSIDE => sum,
            _ if a.lies_within(OffsetOp::MAX_SPREAD) && b.lies_within(OffsetOp::MAX_SPREAD) => sum.shape_only(),
            _ => Fact::varying(sum.is_regular()),
        }
    }

    /// Whether no lane is further than this from lane 0.
    fn lies_within(&self, distance: u32) -> bool {
        let is_near = |lane: &u32| lane.cast_signed().unsigned_abs() <= distance;
        self.is_uniform() || self.pattern().is_some_and(|pattern| pattern.iter().all(is_near))
    }

    /// A number of low bits above which all lanes are equal.
    fn spread(&self, count: usize) -> Option<u32> {
        let differences = self.lanes(count).fold(0, |bits, lane| bits | (lane ^ self.low));
        self.is_separable(count).then_some(32 - differences.leading_zeros())
    }

    /// Whether a comparison of two `I32`s comes out the same in all lanes, as `id < 64` does.
    pub fn compare_is_uniform(op: CompareOp, a: &Fact, b: &Fact) -> bool {
        let (lanes, bound) = match op {
            CompareOp::ULt | CompareOp::SLt => (a, b),
            CompareOp::ULe | CompareOp::SLe => (b, a),
            _ => return a.shape == b.shape && !a.is_varying(),
        };
        let spread = lanes.pattern().and_then(|pattern| lanes.spread(pattern.len()));
        bound.is_uniform() && (lanes.is_uniform() || spread.is_some_and(|bits| bits <= bound.trailing_zeros().min(31)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use BinaryOp::*;

    type Lanes = [u32; 8];

    fn evaluate(op: BinaryOp, a: u32, b: u32) -> u32 {
        match op {
            IAdd => a.wrapping_add(b),
            ISub => a.wrapping_sub(b),
            IMul => a.wrapping_mul(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a.wrapping_shl(b),
            UShr => a.wrapping_shr(b),
            SShr => (a as i32).wrapping_shr(b) as u32,
            UDiv => a / b.max(1),
            SDiv => (a as i32).wrapping_div(if b == 0 { 1 } else { b as i32 }) as u32,
            URem => a.checked_rem(b).unwrap_or(a),
            SRem if b == 0 => a,
            SRem => (a as i32).wrapping_rem(b as i32) as u32,
            _ => a.min(b),
        }
    }

    fn holds(fact: &Fact, lanes: Lanes) -> bool {
        let offset = |lane: usize| fact.pattern().map_or(0, |pattern| pattern[lane]);
        let shaped = (0..8).all(|lane| lanes[lane] == lanes[0].wrapping_add(offset(lane)) && lanes[lane] <= fact.max);
        fact.is_varying() || shaped && lanes[0] & mask(fact.known) == fact.low
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn facts_hold_for_the_values(
            unknown: u32,
            group in 0..100u32,
            steps in prop::collection::vec((0..14usize, 0..64usize, 0..64usize), 1..24),
        ) {
            let ids: Lanes = std::array::from_fn(|lane| lane as u32);
            let id = Fact::exactly(&ids).join(&Fact::exactly(&ids.map(|id| id + 56)));
            let mut pool = vec![(Fact::UNIFORM, [unknown; 8]), (Fact::at_most(99), [group; 8])];
            pool.extend([(Fact::exactly(&ids), ids), (id.clone(), ids.map(|id| id + 56)), (id, ids)]);
            pool.extend([0, 1, 2, 3, 4, 7, 16, 31, !3, 1 << 31].map(|value| (Fact::constant(value), [value; 8])));
            for (op, a, b) in steps {
                let op = [IAdd, ISub, IMul, And, Or, Xor, Shl, UShr, SShr, UDiv, SDiv, URem, SRem, UMin][op];
                let a = &pool[a % pool.len()];
                let b = &pool[b % pool.len()];
                let less: [[bool; 8]; 2] =
                    [std::array::from_fn(|i| a.1[i] < b.1[i]), std::array::from_fn(|i| (a.1[i] as i32) < b.1[i] as i32)];
                for (compare, less) in [CompareOp::ULt, CompareOp::SLt].into_iter().zip(less) {
                    prop_assert!(!Fact::compare_is_uniform(compare, &a.0, &b.0) || less == [less[0]; 8]);
                }
                let result = (Fact::binary(op, &a.0, &b.0), std::array::from_fn(|i| evaluate(op, a.1[i], b.1[i])));
                prop_assert!(holds(&result.0, result.1), "{op:?} {a:?} {b:?} {result:?}");
                pool.push(result);
            }
        }
    }

    #[test]
    fn a_row_and_a_column_are_recovered_from_an_index() {
        let ids: Lanes = std::array::from_fn(|lane| lane as u32);
        let id = Fact::exactly(&ids).join(&Fact::exactly(&ids.map(|id| id + 8)));
        assert!(Fact::binary(UDiv, &id, &Fact::constant(32)).is_uniform());
        assert_eq!(
            Fact::binary(URem, &id, &Fact::constant(32)).shape,
            Shape::Affine(ids.into())
        );
        assert_eq!(
            Fact::binary(UShr, &id, &Fact::constant(2)).shape,
            Shape::Affine([0, 0, 0, 0, 1, 1, 1, 1].into())
        );
    }
}
