//! Arithmetic on byte offsets and array indices.
//!
//! An offset into a buffer has 32 bits, and an index times a stride can need more. So these offsets do not wrap: they
//! stop at [`OUTSIDE`], which no buffer reaches.

/// The most bytes of a buffer that a shader can reach through a descriptor.
pub const MAX_RANGE: u32 = 0xe000_0000;
/// The offset of all that is out of any buffer's reach. Offsets within 256 MiB of it are past [`MAX_RANGE`] too.
pub const OUTSIDE: u32 = 0xf000_0000;

/// An operation on `I32`s.
///
/// `Limit` and `Sum` may judge lanes that lie close together by the first of them, so that consecutive lanes stay
/// consecutive. The others then miss their exact result by up to [`OffsetOp::MAX_SPREAD`] bytes for each index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OffsetOp {
    /// Arguments: an offset and a signed index. Gives `offset + index * stride`, or [`OUTSIDE`] if that is negative or
    /// too large, if the offset was outside already, or if the index is negative and may not go `backwards`.
    Step { stride: u32, backwards: bool },
    /// Gives its argument, and marks it as an index into a private array of this length.
    Index(u32),
    /// The unsigned minimum of `index + bias` and `most`, which is [`OUTSIDE`] divided by the index's stride.
    Limit { bias: u32, most: u32 },
    /// The sum of two offsets, or [`OUTSIDE`] if that is less.
    Sum,
}

impl OffsetOp {
    /// How far from the first lane another may be, in bytes, if it is to be judged by that.
    pub const MAX_SPREAD: u32 = 1 << 24;

    /// The number of arguments.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Step { .. } | Self::Sum) {
            2
        } else {
            1
        }
    }

    /// The exact result for constant arguments.
    pub fn evaluate(self, args: &[u64]) -> u64 {
        let outside = u64::from(OUTSIDE);
        match self {
            Self::Step { stride, backwards } => {
                let index = i64::from(args[1] as i32);
                let is_allowed = args[0] < outside && (backwards || index >= 0);
                let sum = args[0].checked_add_signed(index * i64::from(stride));
                sum.filter(|_| is_allowed).map_or(outside, |sum| sum.min(outside))
            }
            Self::Index(_) => args[0],
            Self::Limit { bias, most } => (args[0] as u32).wrapping_add(bias).min(most).into(),
            Self::Sum => (args[0] + args[1]).min(outside),
        }
    }
}
