//! The operations of the shader IR, with their arguments and results.

use super::matrix::MatrixInst;
use super::ray::RayOp;
use super::tracing::FramePart;
use super::{ImageInst, OffsetOp, SystemValue, Variable, Word};

/// An operation on one value. The result has the argument's type unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Integers and `Bool`.
    Not,
    INeg,
    IAbs,
    BitReverse,
    /// The result is `I32`, as for the next two.
    BitCount,
    /// The index of the lowest set bit, or -1.
    FindLsb,
    /// The index of the highest set bit, or -1.
    FindMsb,
    FNeg,
    FAbs,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Sqrt,
    InverseSqrt,
    /// This and all below: `F16` and `F32` only.
    Exp,
    Exp2,
    Log,
    Log2,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// An operation on two values of the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    IAdd,
    ISub,
    IMul,
    /// The upper half of the double-width product.
    UMulHigh,
    SMulHigh,
    /// In all divisions a divisor of 0 acts as 1, and `MIN / -1` wraps.
    UDiv,
    SDiv,
    URem,
    /// The remainder with the sign of the dividend.
    SRem,
    UMin,
    UMax,
    SMin,
    SMax,
    /// Integers and `Bool`, as for the next two.
    And,
    Or,
    Xor,
    /// In all shifts the count is `I32`, and is taken modulo the width.
    Shl,
    UShr,
    SShr,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `if a < b { a } else { b }`.
    FMin,
    /// `if a > b { a } else { b }`.
    FMax,
    /// The minimum, and the other operand where one is NaN.
    NMin,
    NMax,
    /// `F16` and `F32` only, as for the next.
    Pow,
    /// Arguments: y, x.
    Atan2,
}

/// A comparison of two values of one type. For greater-than, swap the arguments; for an unordered form, negate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    /// Integers and `Bool`, as for the next.
    IEq,
    INe,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    /// True if either is NaN; the other float comparisons are false then.
    FNe,
    FLt,
    FLe,
}

/// How a conversion to a narrower float rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    TowardZero,
}

/// The memory that an access goes to, which decides its first arguments (the *address*).
///
/// Outside a buffer, loads give zero and writes are dropped. Outside private and shared memory and frames they go to a
/// harmless place. Only `Physical` has no bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Address: `I32` byte offset, a multiple of 4.
    Private(Variable),
    /// Address: `I32` byte offset into the memory of the workgroup, which holds all shared variables.
    Shared,
    /// Address: `I32` byte offset.
    PushConstant,
    /// Address: `I32` resource, `I32` array element, `I32` byte offset. Any of them may be dynamic and divergent.
    Buffer,
    /// Address: `I64` device address.
    Physical,
    /// Address: `I32` byte offset into a part of the frame of a ray tracing shader.
    Frame(FramePart),
}

impl Space {
    /// How many arguments make up an address. The offset is the last of them.
    pub fn address_args(self) -> usize {
        if self == Space::Buffer { 3 } else { 1 }
    }
}

/// A sequentially consistent access to a 32 or 64-bit integer or float. The result is the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// No operand.
    Load,
    /// No result.
    Store,
    Exchange,
    /// Operands: the new value, the comparator.
    CompareExchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FMin,
    FMax,
}

/// Which invocations a subgroup reduction covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    Reduce,
    Inclusive,
    Exclusive,
    /// Aligned clusters of this size, a power of two.
    Clustered(u32),
}

/// A direction on the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
}

/// Where [`Op::Interpolate`] evaluates an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InterpolateAt {
    Centroid,
    /// One more argument: the `I32` sample.
    Sample,
    /// Two more arguments: `F32` x and y.
    Offset,
}

/// What an instruction does. Unless stated there is one result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The result is `Bool`.
    Compare(CompareOp),
    /// `a * b + c`, rounded once.
    Fma,
    /// Arguments: `Bool` condition, value if true, value if false.
    Select,
    /// Integer to integer: zero-extends or truncates to the result's type.
    UConvert,
    /// Integer to integer: sign-extends or truncates.
    SConvert,
    /// Float to float.
    FConvert(Rounding),
    UToF,
    SToF,
    /// Truncates, and saturates at the limits of the result's type. A NaN gives 0.
    FToU,
    FToS,
    /// Between an integer and a float of the same width.
    Bitcast,
    /// `I32` low half, `I32` high half, to `I64`.
    Pack64,
    /// `I64` to its low `I32`.
    Low32,
    /// `I64` to its high `I32`.
    High32,
    /// The four products of the bytes of two `I32`s, summed in `I32`. Each flag says that those bytes are signed.
    Dot4x8(bool, bool),
    /// See [`OffsetOp`].
    Offset(OffsetOp),

    /// Arguments: the address. The result's type gives the size; `Bool` is for private and shared memory.
    Load(Space),
    /// Arguments: the address, the value. No result.
    Store(Space),
    /// Arguments: the address, then the operands.
    Atomic(Space, AtomicOp),
    /// Arguments: resource, array element. The result is the `I32` size in bytes of the bound range.
    BufferSize,
    /// See [`ImageInst`].
    Image(Box<ImageInst>),
    /// See [`MatrixInst`].
    Matrix(Box<MatrixInst>),
    /// Arguments: resource, array element. The result is the `I64` address of that acceleration structure, or 0.
    StructureAddress,
    /// See [`RayOp`].
    Ray(RayOp),

    /// A system value; its type is [`SystemValue::ty`].
    System(SystemValue),
    /// An input word, as `I32` or `F32`. No arguments.
    Input(Word),
    /// Argument: `I32` or `F32`. No result.
    Output(Word),
    /// An input of a tessellation or geometry shader. Arguments: `I32` vertex (ignored for patch words), `I32` number
    /// added to `first`. The sum is kept below `first + count`.
    InputAt {
        first: Word,
        count: u32,
    },
    /// Reads an output of a tessellation control shader. Arguments as for `InputAt`.
    LoadOutputAt {
        first: Word,
        count: u32,
    },
    /// Writes an output of a tessellation control shader. Arguments as for `InputAt`, then the value. No result.
    OutputAt {
        first: Word,
        count: u32,
    },
    /// A fragment input as `F32`. Arguments: `I32` number added to `first`, then those of `at`.
    Interpolate {
        first: Word,
        count: u32,
        at: InterpolateAt,
    },

    /// The difference within a quad. `F16` or `F32`.
    Derivative {
        axis: Axis,
        fine: bool,
    },
    /// Drops the fragment; the invocation goes on as a helper. No result.
    Discard,
    /// `Bool`: whether the invocation is a helper by now.
    IsHelper,
    /// No result.
    BeginInterlock,
    /// No result.
    EndInterlock,
    /// Emits the outputs to a stream. No result.
    EmitVertex(u32),
    /// No result.
    EndPrimitive(u32),
    /// Waits until the request in the frame is served; see [`super::tracing`]. No result. The last pass removes it.
    Suspend,

    /// Waits for the workgroup, or for the patch. No result. A subgroup barrier needs no instruction but a `Fence`.
    Barrier,
    /// Orders memory accesses: with `device`, also as other workgroups see them. No result.
    Fence {
        device: bool,
    },

    /// `Bool`: true in the lowest active invocation.
    Elect,
    /// `Bool` to `Bool`.
    All,
    /// `Bool` to `Bool`.
    Any,
    /// `Bool` to `I64`, a bit for each invocation.
    Ballot,
    /// The value of the lowest active invocation.
    BroadcastFirst,
    /// Arguments: the value, the `I32` invocation to take it from (modulo the subgroup size). Broadcasts, rotations
    /// and the xor, up and down shuffles are written with this and `SystemValue::SubgroupInvocation`.
    Shuffle,
    /// Arguments: the value, the `I32` invocation of the same quad (modulo 4).
    QuadShuffle,
    /// The value of the invocation whose number differs by xor with 1, 2 or 3.
    QuadSwap(u32),
    /// `Bool` to `Bool`: whether it holds in any active invocation of the quad.
    QuadAny,
    /// Combines over active invocations with add, multiply, min, max (`NMin` and `NMax` for floats), and, or, xor.
    Reduce(BinaryOp, Scan),

    /// `I64`: a clock that never runs backwards.
    Clock,
    /// `debugPrintfEXT`, with the format's index in `Program::strings`. Arguments: every component. No result.
    Print(u32),
    /// The probe with this index in `Program::probes`; see [`super::probe`].
    Probe(u32),
}

impl Op {
    /// Whether the results depend on nothing but the arguments and the invocation, so that the instruction may be
    /// moved, merged with its like, or run where it was not asked for.
    pub fn is_pure(&self) -> bool {
        self.is_arithmetic()
            || matches!(
                self,
                Op::Load(Space::PushConstant)
                    | Op::BufferSize
                    | Op::StructureAddress
                    | Op::System(_)
                    | Op::Input(_)
                    | Op::InputAt { .. }
                    | Op::Interpolate { .. }
            )
    }

    /// Whether the result is a function of the arguments alone.
    pub fn is_arithmetic(&self) -> bool {
        matches!(
            self,
            Op::Unary(_)
                | Op::Binary(_)
                | Op::Compare(_)
                | Op::Fma
                | Op::Select
                | Op::UConvert
                | Op::SConvert
                | Op::FConvert(_)
                | Op::UToF
                | Op::SToF
                | Op::FToU
                | Op::FToS
                | Op::Bitcast
                | Op::Pack64
                | Op::Low32
                | Op::High32
                | Op::Dot4x8(..)
                | Op::Offset(_)
        )
    }

    /// Whether the instruction must stay even if its results are unused.
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Image(image) => image.kind.writes(),
            Op::Matrix(matrix) => matrix.target().is_some(),
            Op::Ray(op) => !matches!(op, RayOp::Read(_)),
            Op::Store(_)
            | Op::Atomic(..)
            | Op::Output(_)
            | Op::OutputAt { .. }
            | Op::Discard
            | Op::BeginInterlock
            | Op::EndInterlock
            | Op::EmitVertex(_)
            | Op::EndPrimitive(_)
            | Op::Suspend
            | Op::Barrier
            | Op::Fence { .. }
            | Op::Print(_)
            | Op::Probe(_) => true,
            _ => false,
        }
    }

    /// Whether the operation looks at the other invocations of its subgroup.
    pub fn is_subgroup(&self) -> bool {
        matches!(
            self,
            Op::Elect | Op::All | Op::Any | Op::Ballot | Op::BroadcastFirst | Op::Shuffle | Op::Reduce(..)
        )
    }

    /// Whether the operation looks at the other invocations of its quad.
    pub fn is_quad(&self) -> bool {
        match self {
            Op::Image(image) => image.uses_derivatives(),
            Op::Derivative { .. } | Op::QuadShuffle | Op::QuadSwap(_) | Op::QuadAny => true,
            _ => false,
        }
    }
}
