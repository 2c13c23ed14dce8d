//! Floating-point arithmetic. It follows IEEE 754, and nothing is fused or reassociated unasked.

use std::ops::Neg;

use super::value::{methods, operators};
use super::{Bool, Double, Float, Int, Long, make};
use crate::ir::{FloatCond, Op, Rounding};

macro_rules! float {
    ($name:ident, $literal:ty, $bits:ident) => {
        operators!($name, $literal:
            Add add AddAssign add_assign => FAdd,
            Sub sub SubAssign sub_assign => FSub,
            Mul mul MulAssign mul_assign => FMul,
            Div div DivAssign div_assign => FDiv);

        impl Neg for $name {
            type Output = $name;

            fn neg(self) -> $name {
                make(Op::FNeg, &[self.0])
            }
        }

        impl $name {
            methods! {
                /// `self` if it is less than `other`, else `other`: a NaN on either side gives `other`.
                min(other) -> Self = Op::FMin;
                /// `self` if it is greater than `other`, else `other`: a NaN on either side gives `other`.
                max(other) -> Self = Op::FMax;
                /// The square root.
                sqrt() -> Self = Op::Sqrt;
                /// Clears the sign bit.
                abs() -> Self = Op::FAbs;
                /// Rounds down.
                floor() -> Self = Op::Round(Rounding::Down);
                /// Rounds up.
                ceil() -> Self = Op::Round(Rounding::Up);
                /// Rounds toward zero.
                trunc() -> Self = Op::Round(Rounding::Zero);
                /// Rounds to the nearest integer, ties to even.
                round_even() -> Self = Op::Round(Rounding::Nearest);
                /// `==`; false for a NaN.
                eq(other) -> Bool = Op::FCmp(FloatCond::Eq);
                /// `!=`; true for a NaN.
                ne(other) -> Bool = Op::FCmp(FloatCond::NotEq);
                /// `<`; false for a NaN. The unordered comparisons are negations, such as `!a.ge(b)`, and cost no more.
                lt(other) -> Bool = Op::FCmp(FloatCond::Lt);
                /// `<=`; false for a NaN.
                le(other) -> Bool = Op::FCmp(FloatCond::Le);
                /// `>`; false for a NaN.
                gt(swapped) -> Bool = Op::FCmp(FloatCond::Lt);
                /// `>=`; false for a NaN.
                ge(swapped) -> Bool = Op::FCmp(FloatCond::Le);
                /// Whether either is a NaN.
                unordered(other) -> Bool = Op::FCmp(FloatCond::Unordered);
                /// The same bits as an integer.
                to_bits() -> $bits = Op::Bitcast;
                /// To a signed integer, toward zero. A NaN or a value out of range gives `i32::MIN`.
                to_int_s() -> Int = Op::ToInt;
                /// To a signed integer, toward zero. A NaN or a value out of range gives `i64::MIN`.
                to_long_s() -> Long = Op::ToInt;
            }

            /// `self * factor + addend`, rounded once. Negating any operand is free.
            pub fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
                make(Op::Fma, &[self.0, factor.into().0, addend.into().0])
            }

            /// Limits the value to `low..=high`; a NaN gives `low`.
            pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
                self.max(low).min(high)
            }

            /// Whether the value is a NaN.
            pub fn is_nan(self) -> Bool {
                self.unordered(self)
            }

            /// Whether the value is an infinity.
            pub fn is_infinite(self) -> Bool {
                self.abs().eq(<$literal>::INFINITY)
            }

            /// The magnitude of `self` with the sign bit of `sign`.
            pub fn copysign(self, sign: impl Into<Self>) -> Self {
                let sign_bit = $bits::from((-0.0 as $literal).to_bits());
                make(Op::Bitcast, &[((self.to_bits() & !sign_bit) | (sign.into().to_bits() & sign_bit)).0])
            }

            /// To a signed integer, toward zero. A NaN gives 0, and a value out of range the nearest limit. Dearer than
            /// [`Self::to_int_s`].
            pub fn to_int_saturating_s(self) -> Int {
                let number = self.is_nan().select(Int::from(0), self.to_int_s());
                self.ge(2147483648.0).select(Int::from(i32::MAX), number)
            }

            /// As [`Self::to_int_saturating_s`], to 64 bits.
            pub fn to_long_saturating_s(self) -> Long {
                let number = self.is_nan().select(Long::from(0), self.to_long_s());
                self.ge(9223372036854775808.0).select(Long::from(i64::MAX), number)
            }

            /// To an unsigned integer, toward zero. A NaN or a negative value gives 0, and one too large all ones.
            pub fn to_int_u(self) -> Int {
                // What is too large for a signed integer gives the top bit alone.
                let lower = self.max(0.0).to_int_s();
                let upper = (self - 2147483648.0).max(0.0).to_int_s();
                lower | upper | upper.shr_s(31)
            }

            /// To an unsigned integer, toward zero. A NaN or a negative value gives 0, and one too large all ones.
            pub fn to_long_u(self) -> Long {
                let value = self.max(0.0);
                let half = 9223372036854775808.0;
                let upper = value.lt(2.0 * half).select((value - half).to_long_s() ^ i64::MIN, -1i64);
                value.lt(half).select(value.to_long_s(), upper)
            }
        }
    };
}

float!(Float, f32, Int);
float!(Double, f64, Long);

impl Float {
    methods! {
        /// To the nearest signed integer, ties to even. A NaN or a value out of range gives `i32::MIN`.
        round_to_int() -> Int = Op::RoundToInt;
        /// The same value as a `Double`.
        to_double() -> Double = Op::FloatCast;
        /// The bits of the nearest half-precision number, zero-extended.
        to_half() -> Int = Op::ToHalf(Rounding::Nearest);
        /// The bits of the half-precision number toward zero, zero-extended.
        to_half_toward_zero() -> Int = Op::ToHalf(Rounding::Zero);
    }
}

impl Double {
    methods! {
        /// The nearest `Float`.
        to_float() -> Float = Op::FloatCast;
    }
}
