//! Algebraic identities and cheaper forms, applied by the builder to each arithmetic instruction.
//!
//! A rule looks at nothing but the expression, never at its uses, so that equal expressions in two shaders stay equal.
//! Constants are moved to the right, and added constants outwards, where they end up as displacements of addresses.

use super::builder::Builder;
use crate::ir::BinaryOp::{self, *};
use crate::ir::fold::{fold, from_float, signed, to_float};
use crate::ir::{CompareOp, Flags, Op, Type, UnaryOp, Value};

/// Whole powers up to this one are multiplied out. That is exact if a float can hold the result, and otherwise within
/// as many ULP as the exponent.
const LARGEST_MULTIPLIED_EXPONENT: f64 = 128.0;

impl Builder {
    /// Puts the arguments of a commutative operation in one order: by age, with a constant last.
    pub(super) fn order_arguments(&self, op: &Op, args: &mut [Value]) {
        let commutes = matches!(
            op,
            Op::Binary(IAdd | IMul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | And | Or | Xor | FAdd | FMul)
                | Op::Compare(CompareOp::IEq | CompareOp::INe | CompareOp::FEq | CompareOp::FNe)
                | Op::Fma
        );
        let rank = |value| (self.bits(value).is_some(), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
    }

    /// A simpler value that equals `op` on `args`.
    pub(super) fn rewrite(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        if let Some(simpler) = self.rewrite_bounded(op, args) {
            return Some(simpler);
        }
        match (op, args) {
            (&Op::Unary(op), &[a]) => self.rewrite_unary(op, a),
            (&Op::Binary(op), &[a, b]) if ty.is_float() => self.rewrite_float(op, a, b, ty),
            (&Op::Binary(op), &[a, b]) => match self.bits(b) {
                Some(bits) => self.rewrite_with_constant(op, a, bits, ty),
                None => self.rewrite_integer(op, a, b, ty),
            },
            (&Op::Compare(op), &[a, b]) => self.rewrite_comparison(op, a, b),
            (Op::Fma, &[a, b, c]) => self.rewrite_fma(a, b, c),
            (Op::Select, &[condition, a, b]) => self.rewrite_select(condition, a, b, ty),
            (Op::Pack64, &[low, high]) => match (self.definition(low)?, self.definition(high)?) {
                ((Op::Low32, [x, ..]), (Op::High32, [y, ..])) if x == y => Some(x),
                _ => None,
            },
            (Op::Offset(_), _) => None,
            (_, &[a]) => self.rewrite_conversion(op, a, ty),
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.program.as_constant(value)
    }

    fn float(&self, value: Value) -> Option<f64> {
        Some(to_float(self.program.ty(value), self.bits(value)?))
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.value(Op::Unary(op), &[a], self.program.ty(a))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.program.ty(a))
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let ty = if matches!(op, Shl | UShr | SShr) {
            Type::I32
        } else {
            self.program.ty(a)
        };
        let b = self.program.constant(ty, bits);
        self.binary(op, a, b)
    }

    /// `x` and `c`, if `value` is `x op c` for a constant `c`.
    pub(super) fn split(&self, op: BinaryOp, value: Value) -> Option<(Value, u64)> {
        match self.definition(value)? {
            (Op::Binary(found), [x, c, _]) if found == op => Some((x, self.bits(c)?)),
            _ => None,
        }
    }

    /// Whether signed zeros, infinities and NaNs may be disregarded.
    fn is_relaxed(&self) -> bool {
        !self.flags.intersects(Flags::EXACT | Flags::PRESERVE_SPECIALS)
    }

    fn rewrite_unary(&mut self, op: UnaryOp, a: Value) -> Option<Value> {
        use CompareOp::*;
        use UnaryOp::*;
        let (inner, [x, y, _]) = self.definition(a)?;
        match (op, inner) {
            (Not, Op::Unary(Not)) | (INeg, Op::Unary(INeg)) | (FNeg, Op::Unary(FNeg)) => Some(x),
            (FAbs, Op::Unary(FAbs | FNeg)) => Some(self.unary(FAbs, x)),
            (Floor | Ceil | Trunc | RoundEven, Op::Unary(Floor | Ceil | Trunc | RoundEven) | Op::UToF | Op::SToF) => {
                Some(a)
            }
            (Not, Op::Compare(compare)) => {
                let opposite = match compare {
                    IEq => INe,
                    INe => IEq,
                    ULt => ULe,
                    ULe => ULt,
                    SLt => SLe,
                    SLe => SLt,
                    FEq => FNe,
                    FNe => FEq,
                    FLt | FLe => return None,
                };
                Some(self.value(Op::Compare(opposite), &[y, x], Type::Bool))
            }
            _ => None,
        }
    }

    fn rewrite_integer(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
        match op {
            And | Or | UMin | UMax | SMin | SMax if a == b => Some(a),
            Xor | ISub if a == b => Some(self.program.constant(ty, 0)),
            Shl | UShr | SShr if self.bits(a) == Some(0) => Some(a),
            IAdd => {
                let ((x, c), y) = self
                    .split(IAdd, a)
                    .zip(Some(b))
                    .or_else(|| self.split(IAdd, b).zip(Some(a)))?;
                let sum = self.binary(IAdd, x, y);
                Some(self.with_constant(IAdd, sum, c))
            }
            _ => None,
        }
    }

    fn rewrite_with_constant(&mut self, op: BinaryOp, a: Value, c: u64, ty: Type) -> Option<Value> {
        let ones = ty.mask();
        let expands = self.expands_divisions && ty == Type::I32;
        Some(match (op, c) {
            (IAdd | ISub | Or | Xor | Shl | UShr | SShr | UMax, 0) | (IMul, 1) | (UDiv | SDiv, 0 | 1) => a,
            (IMul | And | UMin | UMulHigh | SMulHigh, 0) | (URem | SRem, 0 | 1) => self.program.constant(ty, 0),
            (And | UMin, _) if c == ones => a,
            (Or | UMax, _) if c == ones => self.program.constant(ty, ones),
            (Xor, _) if c == ones => self.unary(UnaryOp::Not, a),
            (IMul | SDiv, _) if c == ones => self.unary(UnaryOp::INeg, a),
            (ISub, _) => self.with_constant(IAdd, a, c.wrapping_neg()),
            (UDiv, _) if c.is_power_of_two() => self.with_constant(UShr, a, c.ilog2().into()),
            (URem, _) if c.is_power_of_two() => self.with_constant(And, a, c - 1),
            (UDiv, _) if expands => self.unsigned_quotient(a, c),
            (SDiv, _) if expands => self.signed_quotient(a, signed(ty, c)),
            (URem | SRem, _) if expands => {
                let quotient = self.with_constant(if op == URem { UDiv } else { SDiv }, a, c);
                let product = self.with_constant(IMul, quotient, c);
                self.binary(ISub, a, product)
            }
            (IMul, _) if let Some((x, addend)) = self.split(IAdd, a) => {
                let product = self.with_constant(IMul, x, c);
                self.with_constant(IAdd, product, addend.wrapping_mul(c))
            }
            (IAdd | IMul | And | Or | Xor, _) => {
                let (x, inner) = self.split(op, a)?;
                let combined = fold(&Op::Binary(op), ty, &[inner, c], ty)?;
                self.with_constant(op, x, combined)
            }
            _ => return None,
        })
    }

    /// Granlund and Montgomery, "Division by invariant integers using multiplication", section 4.
    fn unsigned_quotient(&mut self, n: Value, divisor: u64) -> Value {
        let log = u64::from(divisor.ilog2());
        let multiplier = (1 << (32 + log)) / divisor + 1;
        if multiplier * divisor - (1 << (32 + log)) <= 1 << log {
            let high = self.with_constant(UMulHigh, n, multiplier);
            return self.with_constant(UShr, high, log);
        }
        let high = self.with_constant(UMulHigh, n, (((2 << log) - divisor) << 32) / divisor + 1);
        let rest = self.binary(ISub, n, high);
        let half = self.with_constant(UShr, rest, 1);
        let sum = self.binary(IAdd, high, half);
        self.with_constant(UShr, sum, log)
    }

    /// The same paper, section 5.
    fn signed_quotient(&mut self, n: Value, divisor: i64) -> Value {
        let magnitude = divisor.unsigned_abs();
        let log = u64::from(magnitude.next_power_of_two().ilog2());
        let sign = self.with_constant(SShr, n, 31);
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.with_constant(And, sign, magnitude - 1);
            let biased = self.binary(IAdd, n, bias);
            self.with_constant(SShr, biased, log)
        } else {
            let high = self.with_constant(SMulHigh, n, (1 << (31 + log)) / magnitude + 1);
            let sum = self.binary(IAdd, n, high);
            let floor = self.with_constant(SShr, sum, log - 1);
            self.binary(ISub, floor, sign)
        };
        if divisor < 0 {
            self.unary(UnaryOp::INeg, quotient)
        } else {
            quotient
        }
    }

    fn rewrite_float(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
        let relaxed = self.is_relaxed();
        let Some(c) = self.float(b) else {
            return match (op, self.definition(b)) {
                (FMin | FMax | NMin | NMax, _) if a == b => Some(a),
                (FAdd, Some((Op::Unary(UnaryOp::FNeg), [x, ..]))) => Some(self.binary(FSub, a, x)),
                (FSub, Some((Op::Unary(UnaryOp::FNeg), [x, ..]))) => Some(self.binary(FAdd, a, x)),
                (Pow, _) if self.float(a) == Some(2.0) => Some(self.unary(UnaryOp::Exp2, b)),
                _ => None,
            };
        };
        match op {
            FAdd | FSub if relaxed && c == 0.0 => Some(a),
            FMul if relaxed && c == 0.0 => Some(b),
            FMul if relaxed && c == 1.0 => Some(a),
            FMul if relaxed && c == -1.0 => Some(self.unary(UnaryOp::FNeg, a)),
            FSub if !c.is_nan() => Some(self.with_constant(FAdd, a, from_float(ty, -c))),
            FDiv if ty != Type::F16 => {
                // Only a power of two has an exact reciprocal. With any other, 41 / 41 could come out below 1.
                let is_power_of_two = c.to_bits() << 12 == 0 && (1e-37..1e37).contains(&c.abs());
                is_power_of_two.then(|| self.with_constant(FMul, a, from_float(ty, 1.0 / c)))
            }
            Pow if relaxed => self.power(a, c, ty),
            _ => None,
        }
    }

    fn power(&mut self, base: Value, exponent: f64, ty: Type) -> Option<Value> {
        Some(match exponent {
            0.0 => self.program.constant(ty, from_float(ty, 1.0)),
            1.0 => base,
            0.5 => self.unary(UnaryOp::Sqrt, base),
            -0.5 => self.unary(UnaryOp::InverseSqrt, base),
            2.0..=LARGEST_MULTIPLIED_EXPONENT if exponent.fract() == 0.0 && ty == Type::F32 => {
                let root = self.power(base, (exponent / 2.0).floor(), ty)?;
                let square = self.binary(FMul, root, root);
                if exponent % 2.0 == 0.0 {
                    square
                } else {
                    self.binary(FMul, square, base)
                }
            }
            _ => return None,
        })
    }

    fn rewrite_fma(&mut self, a: Value, b: Value, c: Value) -> Option<Value> {
        if !self.is_relaxed() {
            return None;
        }
        // This is what is left of the first value of a mix at its far end.
        if self.float(b) == Some(1.0) && self.definition(a) == Some((Op::Unary(UnaryOp::FNeg), [c; 3])) {
            return Some(self.program.constant(self.program.ty(c), 0));
        }
        let trivial = matches!(self.float(b), Some(0.0 | 1.0 | -1.0)) || self.float(c) == Some(0.0);
        trivial.then(|| {
            let product = self.binary(FMul, a, b);
            self.binary(FAdd, product, c)
        })
    }

    fn rewrite_comparison(&mut self, op: CompareOp, a: Value, b: Value) -> Option<Value> {
        use CompareOp::*;
        let truth = |builder: &mut Self, holds: bool| Some(builder.program.constant(Type::Bool, holds.into()));
        match (op, self.bits(b)) {
            (IEq | ULe | SLe, _) if a == b => truth(self, true),
            (INe | ULt | SLt, _) if a == b => truth(self, false),
            (ULt, Some(0)) => truth(self, false),
            (IEq | INe, Some(c)) if self.program.ty(a) == Type::Bool => Some(if (c != 0) == (op == IEq) {
                a
            } else {
                self.unary(UnaryOp::Not, a)
            }),
            // Compilers that keep Booleans in integers test them like this.
            (IEq | INe, Some(c)) => {
                let (Op::Select, [condition, x, y]) = self.definition(a)? else {
                    return None;
                };
                let arms = [self.bits(x)?, self.bits(y)?].map(|bits| (bits == c) == (op == IEq));
                let x = truth(self, arms[0])?;
                let y = truth(self, arms[1])?;
                Some(self.value(Op::Select, &[condition, x, y], Type::Bool))
            }
            _ => None,
        }
    }

    fn rewrite_select(&mut self, condition: Value, a: Value, b: Value, ty: Type) -> Option<Value> {
        if let Some(holds) = self.bits(condition) {
            return Some(if holds != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some((Op::Unary(UnaryOp::Not), [opposite, ..])) = self.definition(condition) {
            return Some(self.value(Op::Select, &[opposite, b, a], ty));
        }
        match (ty, self.bits(a), self.bits(b)) {
            (Type::Bool, Some(0), Some(1)) => Some(self.unary(UnaryOp::Not, condition)),
            (Type::Bool, Some(1), _) => Some(self.binary(Or, condition, b)),
            (Type::Bool, _, Some(0)) => Some(self.binary(And, condition, a)),
            (Type::Bool, ..) if a == condition => Some(self.binary(Or, condition, b)),
            (Type::Bool, ..) if b == condition => Some(self.binary(And, condition, a)),
            _ => None,
        }
    }

    fn rewrite_conversion(&mut self, op: &Op, a: Value, to: Type) -> Option<Value> {
        let from = self.program.ty(a);
        if from == to {
            return Some(a);
        }
        let (inner, [x, y, _]) = self.definition(a)?;
        let undoes_widening = self.program.ty(x) == to && from.bits() > to.bits();
        match (op, inner) {
            (Op::Bitcast, Op::Bitcast) => Some(self.value(Op::Bitcast, &[x], to)),
            (Op::UConvert | Op::SConvert, Op::UConvert | Op::SConvert) | (Op::FConvert(_), Op::FConvert(_)) => {
                undoes_widening.then_some(x)
            }
            (Op::Low32, Op::Pack64) => Some(x),
            (Op::High32, Op::Pack64) => Some(y),
            _ => None,
        }
    }
}
