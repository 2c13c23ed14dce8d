//! Integer arithmetic. It wraps, and shift counts are taken modulo the width.

use std::ops::{Neg, Shl, ShlAssign, Shr, ShrAssign};

use super::value::{bitwise, methods, operators};
use super::{Bool, Double, Float, Int, Long, Value, make};
use crate::ir::{Cond, Op};

macro_rules! shift {
    ($name:ident, $trait:ident $method:ident $assign:ident $assign_method:ident => $op:ident) => {
        impl<T: Into<Int>> $trait<T> for $name {
            type Output = $name;

            fn $method(self, count: T) -> $name {
                make(Op::$op, &[self.0, count.into().0])
            }
        }

        impl<T: Into<Int>> $assign<T> for $name {
            fn $assign_method(&mut self, count: T) {
                *self = self.$method(count);
            }
        }
    };
}

macro_rules! integer {
    ($name:ident, $literal:ty) => {
        bitwise!($name, $literal);
        operators!($name, $literal:
            Add add AddAssign add_assign => Add,
            Sub sub SubAssign sub_assign => Sub,
            Mul mul MulAssign mul_assign => Mul);
        shift!($name, Shl shl ShlAssign shl_assign => Shl);
        shift!($name, Shr shr ShrAssign shr_assign => ShrU);

        impl Neg for $name {
            type Output = $name;

            fn neg(self) -> $name {
                $name::from(0) - self
            }
        }

        impl $name {
            methods! {
                /// The upper half of the signed product.
                mul_high_s(other) -> Self = Op::MulHighS;
                /// The upper half of the unsigned product.
                mul_high_u(other) -> Self = Op::MulHighU;
                /// The signed minimum.
                min_s(other) -> Self = Op::MinS;
                /// The unsigned minimum.
                min_u(other) -> Self = Op::MinU;
                /// The signed maximum.
                max_s(other) -> Self = Op::MaxS;
                /// The unsigned maximum.
                max_u(other) -> Self = Op::MaxU;
                /// The magnitude; the most negative value gives itself.
                abs() -> Self = Op::Abs;
                /// The number of zeros above the highest set bit; the width for 0.
                leading_zeros() -> Self = Op::LeadingZeros;
                /// The number of set bits.
                count_ones() -> Self = Op::CountOnes;
                /// `==`.
                eq(other) -> Bool = Op::Cmp(Cond::Eq);
                /// `!=`.
                ne(other) -> Bool = Op::Cmp(Cond::Ne);
                /// Signed `<`.
                lt_s(other) -> Bool = Op::Cmp(Cond::LtS);
                /// Signed `<=`.
                le_s(other) -> Bool = Op::Cmp(Cond::LeS);
                /// Signed `>`.
                gt_s(swapped) -> Bool = Op::Cmp(Cond::LtS);
                /// Signed `>=`.
                ge_s(swapped) -> Bool = Op::Cmp(Cond::LeS);
                /// Unsigned `<`.
                lt_u(other) -> Bool = Op::Cmp(Cond::LtU);
                /// Unsigned `<=`.
                le_u(other) -> Bool = Op::Cmp(Cond::LeU);
                /// Unsigned `>`.
                gt_u(swapped) -> Bool = Op::Cmp(Cond::LtU);
                /// Unsigned `>=`.
                ge_u(swapped) -> Bool = Op::Cmp(Cond::LeU);
                /// The nearest `Float` to the signed value.
                to_float_s() -> Float = Op::FromInt;
                /// The nearest `Double` to the signed value.
                to_double_s() -> Double = Op::FromInt;
            }

            /// Shifts right, copying the sign bit.
            pub fn shr_s(self, count: impl Into<Int>) -> Self {
                make(Op::ShrS, &[self.0, count.into().0])
            }

            /// Shifts right, bringing in zeros; the same as `>>`.
            pub fn shr_u(self, count: impl Into<Int>) -> Self {
                self >> count
            }

            /// Limits the signed value to `low..=high`.
            pub fn clamp_s(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
                self.max_s(low).min_s(high)
            }

            /// The number of zeros below the lowest set bit; the width for 0.
            pub fn trailing_zeros(self) -> Self {
                make(Op::TrailingZeros, &[self.0])
            }

            /// The signed quotient, toward zero. A divisor of 0 acts as 1, and overflow wraps.
            pub fn div_s(self, divisor: impl Into<Self>) -> Self {
                let divisor = divisor.into();
                let safe = (divisor + 1).le_u(1).select(Self::from(1), divisor);
                let quotient: Self = make(Op::DivS, &[self.0, safe.0]);
                divisor.eq(-1).select(-self, quotient)
            }

            /// The unsigned quotient. A divisor of 0 acts as 1.
            pub fn div_u(self, divisor: impl Into<Self>) -> Self {
                make(Op::DivU, &[self.0, divisor.into().max_u(1).0])
            }

            /// The signed remainder, with the sign of `self`. A divisor of 0 gives `self`.
            pub fn rem_s(self, divisor: impl Into<Self>) -> Self {
                let divisor = divisor.into();
                self - self.div_s(divisor) * divisor
            }

            /// The unsigned remainder. A divisor of 0 gives `self`.
            pub fn rem_u(self, divisor: impl Into<Self>) -> Self {
                let divisor = divisor.into();
                match divisor.as_constant() {
                    Some(power) if power.count_ones() == 1 => self & power.wrapping_sub(1),
                    _ => self - self.div_u(divisor) * divisor,
                }
            }
        }
    };
}

integer!(Int, i32);
integer!(Long, i64);

impl Int {
    methods! {
        /// Widens, copying the sign bit.
        extend_s() -> Long = Op::ExtendS;
        /// Widens with zeros.
        extend_u() -> Long = Op::ExtendU;
        /// The same bits as a `Float`.
        as_float() -> Float = Op::Bitcast;
        /// The value of the half-precision number in the low 16 bits; the upper ones are ignored.
        half_to_float() -> Float = Op::FromHalf;
    }

    /// The nearest `Float` to the unsigned value. [`Int::to_float_s`] is cheaper where the top bit is clear.
    pub fn to_float_u(self) -> Float {
        (self >> 16).to_float_s().mul_add(65536.0, (self & 0xffff).to_float_s())
    }

    /// The unsigned value as a `Double`.
    pub fn to_double_u(self) -> Double {
        (self ^ i32::MIN).to_double_s() + 2147483648.0
    }

    /// Copies bit `bits - 1` into all those above it.
    pub fn sign_extend(self, bits: u32) -> Int {
        (self << (32 - bits)).shr_s(32 - bits)
    }
}

impl Long {
    methods! {
        /// The low 32 bits.
        low() -> Int = Op::Low;
        /// The high 32 bits.
        high() -> Int = Op::High;
        /// The same bits as a `Double`.
        as_double() -> Double = Op::Bitcast;
    }

    /// The value with these two halves.
    pub fn join(low: impl Into<Int>, high: impl Into<Int>) -> Long {
        make(Op::Join, &[low.into().id(), high.into().id()])
    }

    /// The nearest `Float` to the unsigned value.
    pub fn to_float_u(self) -> Float {
        self.lt_s(0)
            .select(self.halve_to_odd().to_float_s() * 2.0, self.to_float_s())
    }

    /// The nearest `Double` to the unsigned value.
    pub fn to_double_u(self) -> Double {
        self.lt_s(0)
            .select(self.halve_to_odd().to_double_s() * 2.0, self.to_double_s())
    }

    /// Keeps the lost bit as a sticky one, so that the result rounds as the original would.
    fn halve_to_odd(self) -> Long {
        (self >> 1) | (self & 1)
    }
}
