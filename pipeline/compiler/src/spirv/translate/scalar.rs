//! Scalars with operators, so that the expansion of an instruction reads like its formula.
//!
//! Nothing here fails. An instruction whose types do not fit gives a placeholder and sets a flag, which the translator
//! turns into an error once the SPIR-V instruction is done.

use std::cell::{Cell, RefCell, RefMut};

use smallvec::SmallVec;

use super::float_controls::FloatControls;
use crate::ir::fold::from_float;
use crate::ir::{self, BinaryOp, CompareOp, Flags, Op, Program, Rounding, Type, UnaryOp, Value};
use crate::passes::builder::Builder;

/// The components of a vector or a small matrix.
pub(super) type Scalars<'a> = SmallVec<[Scalar<'a>; 4]>;

pub(super) struct Emitter {
    builder: RefCell<Builder>,
    /// The flags of float arithmetic on 16, 32 and 64 bits.
    pub float_flags: Cell<[Flags; 3]>,
    pub controls: Cell<FloatControls>,
    /// Set by an ill-typed instruction.
    pub mismatch: Cell<bool>,
    /// The operations asked for so far.
    pub work: Cell<u64>,
}

impl Emitter {
    pub fn new(nodes: usize) -> Self {
        let builder = RefCell::new(Builder::new(Program::default(), nodes));
        Self {
            builder,
            float_flags: Cell::default(),
            controls: Cell::default(),
            mismatch: Cell::new(false),
            work: Cell::new(0),
        }
    }

    pub fn finish(self) -> Program {
        self.builder.into_inner().finish()
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Scalar<'_> {
        Scalar {
            emitter: self,
            value: self.builder().program.constant(ty, bits),
            ty,
        }
    }

    pub fn int(&self, value: u32) -> Scalar<'_> {
        self.constant(Type::I32, value.into())
    }

    pub fn fresh(&self, ty: Type) -> Scalar<'_> {
        Scalar {
            emitter: self,
            value: self.builder().fresh(ty),
            ty,
        }
    }

    /// Gives `build` the arguments of an instruction, if that is well typed.
    fn checked<T>(
        &self,
        op: Op,
        args: &[Scalar],
        types: &[Type],
        flags: Flags,
        build: impl FnOnce(&mut Builder, Op, &[Value]) -> T,
    ) -> Option<T> {
        self.work.set(self.work.get() + 1);
        let (mut values, mut arg_types) = (SmallVec::<[Value; 16]>::new(), SmallVec::<[Type; 16]>::new());
        for arg in args {
            values.push(arg.value);
            arg_types.push(arg.ty);
        }
        let mut builder = self.builder();
        if !ir::fits(&builder.program, &op, &arg_types, types) {
            self.mismatch.set(true);
            return None;
        }
        builder.flags = flags;
        Some(build(&mut builder, op, &values))
    }

    pub fn emit(&self, op: Op, args: &[Scalar], types: &[Type], flags: Flags) -> Scalars<'_> {
        match self.checked(op, args, types, flags, |builder, op, args| {
            builder.emit(op, args, types)
        }) {
            Some(results) => results
                .iter()
                .zip(types)
                .map(|(&value, &ty)| Scalar {
                    emitter: self,
                    value,
                    ty,
                })
                .collect(),
            None => types.iter().map(|&ty| self.constant(ty, 0)).collect(),
        }
    }

    /// As `emit`, for one result.
    pub fn single(&self, op: Op, args: &[Scalar], ty: Type, flags: Flags) -> Scalar<'_> {
        let value = self.checked(op, args, &[ty], flags, |builder, op, args| builder.value(op, args, ty));
        value.map_or_else(
            || self.constant(ty, 0),
            |value| Scalar {
                emitter: self,
                value,
                ty,
            },
        )
    }

    /// An instruction with one result. Float arithmetic gets the flags and the rounding of its width.
    pub fn value<'a>(&'a self, op: Op, args: &[Scalar<'a>], ty: Type) -> Scalar<'a> {
        if let Some(truncated) = self.truncated(&op, args, ty) {
            return truncated;
        }
        let flags = match op {
            Op::Unary(_) | Op::Binary(_) | Op::Fma if ty.is_float() => self.flags_of(ty),
            _ => Flags::empty(),
        };
        self.single(op, args, ty, flags)
    }

    /// An instruction without a result.
    pub fn effect(&self, op: Op, args: &[Scalar]) {
        self.emit(op, args, &[], Flags::empty());
    }

    pub fn flags_of(&self, float: Type) -> Flags {
        self.float_flags.get()[(float.bits() as usize / 32).min(2)]
    }

    /// The flags of an atomic operation on a type.
    pub fn atomic_flags(&self, ty: Option<Type>) -> Flags {
        if ty.is_some_and(|ty| self.controls.get().flushes(ty)) {
            Flags::FLUSH
        } else {
            Flags::empty()
        }
    }

    /// Runs `build` with every float operation rounded as it is written.
    pub fn exactly<T>(&self, build: impl FnOnce() -> T) -> T {
        let flags = self.float_flags.get();
        self.float_flags.set(flags.map(|flags| flags | Flags::EXACT));
        let built = build();
        self.float_flags.set(flags);
        built
    }
}

/// The integer type of a width.
pub(super) fn int_type(bits: u32) -> Option<Type> {
    [Type::I8, Type::I16, Type::I32, Type::I64]
        .into_iter()
        .find(|ty| ty.bits() == bits)
}

#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    emitter: &'a Emitter,
    pub value: Value,
    pub ty: Type,
}

/// The right side of an operation: a scalar, or a literal that takes the type of the left side.
pub(super) trait Side<'a> {
    fn beside(self, left: Scalar<'a>) -> Scalar<'a>;
}

impl<'a> Side<'a> for Scalar<'a> {
    fn beside(self, _: Scalar<'a>) -> Scalar<'a> {
        self
    }
}

impl<'a> Side<'a> for f64 {
    fn beside(self, left: Scalar<'a>) -> Scalar<'a> {
        left.emitter.constant(left.ty, from_float(left.ty, self))
    }
}

impl<'a> Side<'a> for i64 {
    fn beside(self, left: Scalar<'a>) -> Scalar<'a> {
        left.emitter.constant(left.ty, self as u64)
    }
}

impl<'a> Scalar<'a> {
    pub fn emitter(self) -> &'a Emitter {
        self.emitter
    }

    pub fn as_constant(self) -> Option<u64> {
        self.emitter.builder().program.as_constant(self.value)
    }

    /// A constant of the same type.
    pub fn like(self, literal: impl Side<'a>) -> Self {
        literal.beside(self)
    }

    pub fn apply(self, op: Op, ty: Type) -> Self {
        self.emitter.value(op, &[self], ty)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        let counts = matches!(op, UnaryOp::BitCount | UnaryOp::FindLsb | UnaryOp::FindMsb);
        self.apply(Op::Unary(op), if counts { Type::I32 } else { self.ty })
    }

    pub fn binary(self, op: BinaryOp, other: impl Side<'a>) -> Self {
        let mut other = other.beside(self);
        if matches!(op, BinaryOp::Shl | BinaryOp::UShr | BinaryOp::SShr) {
            other = other.resize(Type::I32, false);
        }
        self.emitter.value(Op::Binary(op), &[self, other], self.ty)
    }

    pub fn compare(self, op: CompareOp, other: impl Side<'a>) -> Self {
        self.emitter
            .value(Op::Compare(op), &[self, other.beside(self)], Type::Bool)
    }

    pub fn equals(self, other: impl Side<'a>) -> Self {
        self.compare(
            if self.ty.is_float() {
                CompareOp::FEq
            } else {
                CompareOp::IEq
            },
            other,
        )
    }

    /// Integers are taken as signed.
    pub fn less(self, other: impl Side<'a>) -> Self {
        self.compare(
            if self.ty.is_float() {
                CompareOp::FLt
            } else {
                CompareOp::SLt
            },
            other,
        )
    }

    pub fn select(self, if_true: Self, if_false: impl Side<'a>) -> Self {
        self.emitter
            .value(Op::Select, &[self, if_true, if_false.beside(if_true)], if_true.ty)
    }

    /// `self * factor + addend`, fused unless that is forbidden.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        if self.ty.is_float() && self.emitter.flags_of(self.ty).is_empty() {
            return self.emitter.value(Op::Fma, &[self, factor, addend], self.ty);
        }
        self * factor + addend
    }

    /// Integers are taken as signed.
    pub fn clamp(self, low: impl Side<'a>, high: impl Side<'a>) -> Self {
        let (max, min) = if self.ty.is_float() {
            (BinaryOp::FMax, BinaryOp::FMin)
        } else {
            (BinaryOp::SMax, BinaryOp::SMin)
        };
        self.binary(max, low).binary(min, high)
    }

    pub fn bitcast(self, ty: Type) -> Self {
        self.apply(Op::Bitcast, ty)
    }

    /// The bits as an integer.
    pub fn to_bits(self) -> Self {
        self.bitcast(int_type(self.ty.bits()).unwrap_or(Type::I32))
    }

    /// Converts an integer to an integer, or a float to a float.
    pub fn resize(self, ty: Type, signed: bool) -> Self {
        match (ty.is_float(), signed) {
            _ if ty == self.ty => self,
            (true, _) => self.apply(Op::FConvert(Rounding::NearestEven), ty),
            (false, true) => self.apply(Op::SConvert, ty),
            (false, false) => self.apply(Op::UConvert, ty),
        }
    }

    /// A half as a float, in which longer formulas are evaluated. Other types stay.
    pub fn widen(self) -> Self {
        if self.ty == Type::F16 {
            self.resize(Type::F32, true)
        } else {
            self
        }
    }

    /// The low and high words of an `I64`.
    pub fn halves(self) -> [Self; 2] {
        [Op::Low32, Op::High32].map(|op| self.apply(op, Type::I32))
    }

    /// The `I64` of this low word and a high one.
    pub fn with_high(self, high: Self) -> Self {
        self.emitter.value(Op::Pack64, &[self, high], Type::I64)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $integer:ident $float:ident,)*) => {$(
        impl<'a, T: Side<'a>> std::ops::$name<T> for Scalar<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(if self.ty.is_float() { BinaryOp::$float } else { BinaryOp::$integer }, other)
            }
        }
    )*};
}

operators! {
    Add add IAdd FAdd,
    Sub sub ISub FSub,
    Mul mul IMul FMul,
    Div div UDiv FDiv,
    BitAnd bitand And And,
    BitOr bitor Or Or,
    BitXor bitxor Xor Xor,
    Shl shl Shl Shl,
    Shr shr UShr UShr,
}

impl std::ops::Not for Scalar<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl std::ops::Neg for Scalar<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(if self.ty.is_float() {
            UnaryOp::FNeg
        } else {
            UnaryOp::INeg
        })
    }
}
