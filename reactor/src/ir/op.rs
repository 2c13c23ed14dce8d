//! The operations. [`super::eval`] defines what the lane-wise ones compute.

use super::{Block, Table};

/// What a node computes. Integer operations take `Int` or `Long`, and the bitwise ones `Bool` too.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Op {
    /// The same bits, zero-extended, in every lane.
    Const(u64),
    /// One constant per lane.
    Vector(Table),
    Param(u8),
    /// The address of a stack slot, by its offset among the slots.
    Slot(u32),
    /// One argument per predecessor of the block, in their order.
    Phi(Block),

    Add,
    Sub,
    Mul,
    MulHighS,
    MulHighU,
    /// The builder sees to it that the divisor cannot trap.
    DivS,
    DivU,
    And,
    Or,
    Xor,
    Not,
    /// Shifts take an `Int` count, modulo the width.
    Shl,
    ShrS,
    ShrU,
    MinS,
    MinU,
    MaxS,
    MaxU,
    Abs,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    Cmp(Cond),
    /// `(condition, if true, if false)`.
    Select,
    Packed(Packed),

    FAdd,
    FSub,
    FMul,
    FDiv,
    FMin,
    FMax,
    Fma,
    Sqrt,
    FAbs,
    FNeg,
    Round(Rounding),
    FCmp(FloatCond),

    Bitcast,
    ExtendS,
    ExtendU,
    Low,
    High,
    /// `(low, high)`.
    Join,
    /// To a signed integer, toward zero.
    ToInt,
    /// `Float` to `Int`, to nearest.
    RoundToInt,
    /// From a signed integer.
    FromInt,
    /// Between `Float` and `Double`.
    FloatCast,
    FromHalf,
    ToHalf(Rounding),

    /// Picks lanes of `(a, b)` laid end to end.
    Shuffle(Table),
    /// `(value, lane indices)`.
    Permute,
    /// `(a, b, indices)`, within each 16 lanes.
    Pick,
    /// `(value, uniform lane index)`.
    Extract,
    Any,
    All,
    /// A `Long` with one bit per lane.
    ToMask,
    FromMask,

    /// `(base, offset, mask)`; the last two may be absent.
    Load(Access),
    /// `(base, offset, mask, value)`.
    Store(Access),
    /// One pointer per quad.
    LoadQuads(Memory),
    /// One pointer per quad, to 16 bits for each of its lanes.
    LoadHalfQuads(Memory),
    /// The value, then one pointer per quad, which is absent for a quad that is not stored.
    StoreQuads,
    /// `(pointer, value)`, giving the old contents.
    Atomic(AtomicOp),
    /// `(pointer, expected, new)`, giving the old contents.
    CompareExchange,
    AtomicLoad,
    Fence,
    Prefetch,
    /// The target, then its arguments.
    Call,

    // The rest appear only as the routine is lowered.
    /// A scalar in every lane of a register.
    Splat,
    /// Arithmetic on doubles, each in a pair of `Int` lanes.
    Pairs(PairOp),
    /// Arithmetic on 64-bit integers, each in a pair of `Int` lanes.
    Longs(LongOp),
    /// Rotates an `Int` to the left.
    Rotate(u8),
    /// `(a, b, reciprocal)`, which gives just what `FDiv` of `a` and `b` does. The reciprocal is `1 / b` where `b` is
    /// within ±2³⁰, and else a NaN.
    Quotient,
    /// A scalar conversion whose floating-point side is held as integer bits.
    Convert(Conversion),
}

impl Op {
    /// Whether the node keeps its place in a block. All others float, and are placed by the scheduler.
    pub fn is_pinned(self) -> bool {
        matches!(self.memory(), Some(Memory::Mutable | Memory::Invariant)) || self.has_effect()
    }

    /// What a load may assume; `None` for other nodes.
    pub fn memory(self) -> Option<Memory> {
        match self {
            Op::Load(Access { memory, .. }) | Op::LoadQuads(memory) | Op::LoadHalfQuads(memory) => Some(memory),
            _ => None,
        }
    }

    pub fn is_commutative(self) -> bool {
        use {self::Packed::*, Op::*};
        match self {
            Add | Mul | MulHighS | MulHighU | And | Or | Xor | MinS | MinU | MaxS | MaxU | FAdd | FMul => true,
            Cmp(cond) => matches!(cond, Cond::Eq | Cond::Ne),
            FCmp(cond) => !matches!(
                cond,
                FloatCond::Lt | FloatCond::Le | FloatCond::NotLt | FloatCond::NotLe
            ),
            Op::Packed(op) => matches!(op, Add16 | Mul16 | MulHighU16 | MulHighS16 | MulRound16 | MulAdd16),
            _ => false,
        }
    }

    /// Whether the node must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(
            self,
            Store(_) | StoreQuads | Atomic(_) | CompareExchange | AtomicLoad | Fence | Prefetch | Call
        )
    }
}

/// An integer comparison. The rest come from swapping the operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Cond {
    Eq,
    Ne,
    LtS,
    LeS,
    LtU,
    LeU,
}

impl Cond {
    /// The comparison that gives the opposite answer when the operands are swapped.
    pub fn negated_and_swapped(self) -> Self {
        use Cond::*;
        [Ne, Eq, LeS, LtS, LeU, LtU][self as usize]
    }
}

/// A floating-point comparison; the second four are the negations of the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum FloatCond {
    Eq,
    Lt,
    Le,
    Unordered,
    NotEq,
    NotLt,
    NotLe,
    Ordered,
}

impl FloatCond {
    pub fn negated(self) -> Self {
        use FloatCond::*;
        [NotEq, NotLt, NotLe, Ordered, Eq, Lt, Le, Unordered][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Rounding {
    Nearest,
    Down,
    Up,
    Zero,
}

/// An operation on the two halves or four bytes of an `Int`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Packed {
    Add16,
    Sub16,
    AddSatU16,
    SubSatU16,
    Mul16,
    MulHighU16,
    MulHighS16,
    MulRound16,
    MinS16,
    MinU16,
    MaxS16,
    MaxU16,
    MulAdd16,
    MulAdd8,
    AddSatU8,
    SubSatU8,
    AverageU8,
    Shl16(u8),
    ShrS16(u8),
    ShrU16(u8),
    /// The source of each byte; 4 and above give zero.
    Bytes([u8; 4]),
}

impl Packed {
    /// For [`Packed::Bytes`], where in its quad each byte of `lane` comes from; 128 stands for zero.
    pub fn byte_indices(sources: [u8; 4], lane: usize) -> u32 {
        u32::from_le_bytes(sources.map(|source| if source < 4 { lane as u8 % 4 * 4 + source } else { 128 }))
    }
}

/// What may be assumed about the memory that a load reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Memory {
    Mutable,
    /// Not written while the routine runs.
    Invariant,
    /// Invariant, and readable whichever branches are taken.
    Constant,
    /// Invariant, and readable wherever this block dominates.
    After(Block),
}

/// How the lanes of a load or store find their addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Addressing {
    /// Each at `base + offset`. Once lowered, the base is uniform, and the offset varies if the node does.
    Each,
    /// Lane `i` is `i` elements past a uniform address.
    Consecutive,
    /// All at one uniform address.
    Broadcast,
    /// As `Each`, but a quad takes 8 bytes for each of two lanes: this one and the next.
    Pairs(u8),
}

/// An operation on doubles. A 32-bit operand or result is in the even lane of its pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum PairOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Fma,
    Sqrt,
    Round(Rounding),
    /// Gives all ones or all zeros.
    Cmp(FloatCond),
    FromFloat,
    FromInt,
    ToFloat,
    ToInt,
}

/// An operation on 64-bit integers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum LongOp {
    Add,
    Sub,
    Mul,
    /// The whole unsigned product of the low halves.
    MulWords,
    /// By a count under 64 in each pair.
    Shl,
    ShrU,
    ShlBy(u8),
    ShrUBy(u8),
    /// To the left.
    Rotate(u8),
    /// Gives all ones or all zeros.
    LessS,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Conversion {
    LongToFloat,
    LongToDouble,
    FloatToLong,
    DoubleToLong,
}

/// The constant part of a load or store.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Access {
    pub displacement: i32,
    /// The size of one lane's element in memory.
    pub bytes: u8,
    pub layout: Addressing,
    pub memory: Memory,
    /// The hint of [`Address::store_for_lanes`](crate::Address::store_for_lanes).
    pub is_for_lanes: bool,
    /// Once lowered: in place of a base and offsets there are the pointers of the first two lanes of each quad, and
    /// those of the last two.
    pub has_pointers: bool,
}

/// How an atomic operation combines memory with its operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    MinS,
    MinU,
    MaxS,
    MaxU,
    Exchange,
}
