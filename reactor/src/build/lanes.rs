//! Operations that move values between lanes. A uniform operand acts as the same value in every lane.

use super::{Bool, Double, Float, Int, Long, Value, make, require, with};
use crate::ir::Op;

/// The number of lanes in the routine being built.
pub fn lanes() -> usize {
    with(|builder| builder.function.lanes)
}

/// Each lane's own number.
pub fn lane_index() -> Int {
    Int::from_fn(|lane| lane as i32)
}

/// Lane `i` of the result is lane `source(i)` of `a` and `b` laid end to end: `lanes()` and above select from `b`.
pub fn shuffle2<T: Value>(a: T, b: T, mut source: impl FnMut(usize) -> usize) -> T {
    let lanes = lanes();
    let sources: Vec<u64> = (0..lanes).map(|lane| (source(lane) % (2 * lanes)) as u64).collect();
    make(
        Op::Shuffle(with(|builder| builder.function.table(&sources))),
        &[a.id(), b.id()],
    )
}

/// The same shuffle in every quad: 0 to 3 select from that quad of `a`, and 4 to 7 from that of `b`.
pub fn shuffle2_quads<T: Value>(a: T, b: T, sources: [usize; 4]) -> T {
    let lanes = lanes();
    shuffle2(a, b, |lane| {
        (lane & !3) + sources[lane % 4] % 4 + sources[lane % 4] / 4 * lanes
    })
}

/// Transposes the 4 × 4 matrix in each quad: lane `j` of result `i` is lane `i` of `rows[j]`.
pub fn transpose_quads<T: Value>(rows: [T; 4]) -> [T; 4] {
    let [a, b, c, d] = rows;
    let low = (shuffle2_quads(a, b, [0, 4, 1, 5]), shuffle2_quads(c, d, [0, 4, 1, 5]));
    let high = (shuffle2_quads(a, b, [2, 6, 3, 7]), shuffle2_quads(c, d, [2, 6, 3, 7]));
    [
        (low, [0, 1, 4, 5]),
        (low, [2, 3, 6, 7]),
        (high, [0, 1, 4, 5]),
        (high, [2, 3, 6, 7]),
    ]
    .map(|((ab, cd), sources)| shuffle2_quads(ab, cd, sources))
}

/// Lane `i` of the result is lane `source(i)` of `value`.
pub fn shuffle<T: Value>(value: T, source: impl FnMut(usize) -> usize) -> T {
    shuffle2(value, value, source)
}

/// Each lane takes the lane of `value` that its `index` names, modulo the lane count.
pub fn permute<T: Value>(value: T, index: Int) -> T {
    make(Op::Permute, &[value.id(), index.0])
}

/// Within each 16 lanes, lays those of `a` and `b` end to end, and takes the one that `index` names, modulo 32. Quick
/// only where a register holds 16 lanes.
pub fn pick(a: Int, b: Int, index: Int) -> Int {
    require(lanes() >= 16, "picking needs at least 16 lanes");
    make(Op::Pick, &[a.0, b.0, index.0])
}

/// The lane that the uniform `index` names, modulo the lane count; uniform.
pub fn extract<T: Value>(value: T, index: impl Into<Int>) -> T {
    let index = index.into();
    require(index.is_uniform(), "the lane to extract must be uniform");
    make(Op::Extract, &[value.id(), index.0])
}

/// Combines all lanes pairwise into a uniform value, as in `reduce(x, Int::min_s)` or `reduce(x, |a, b| a + b)`.
pub fn reduce<T: Value>(mut value: T, mut combine: impl FnMut(T, T) -> T) -> T {
    for step in (0..lanes().ilog2()).rev() {
        value = combine(value, shuffle(value, |lane| lane ^ (1 << step)));
    }
    extract(value, 0)
}

macro_rules! lane_methods {
    ($($name:ident),*) => {$(
        impl $name {
            /// See [`shuffle`].
            pub fn shuffle(self, source: impl FnMut(usize) -> usize) -> Self {
                shuffle(self, source)
            }

            /// The same shuffle in every quad.
            pub fn shuffle_quads(self, sources: [usize; 4]) -> Self {
                shuffle2_quads(self, self, sources)
            }

            /// See [`permute`].
            pub fn permute(self, index: Int) -> Self {
                permute(self, index)
            }

            /// See [`extract`].
            pub fn extract(self, index: impl Into<Int>) -> Self {
                extract(self, index)
            }

            /// Replaces the lane that `index` names.
            pub fn insert(self, index: impl Into<Int>, value: impl Into<Self>) -> Self {
                lane_index().eq(index).select(value.into(), self)
            }

            /// See [`reduce`].
            pub fn reduce(self, combine: impl FnMut(Self, Self) -> Self) -> Self {
                reduce(self, combine)
            }
        }
    )*};
}

lane_methods!(Bool, Int, Long, Float, Double);
