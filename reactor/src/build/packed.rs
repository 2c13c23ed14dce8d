//! Operations that treat an [`Int`] lane as two 16-bit halves or four bytes.

use super::value::methods;
use super::{Int, make};
use crate::ir::{Op, Packed};

impl Int {
    methods! {
        /// Adds halves, wrapping.
        add16(other) -> Int = Op::Packed(Packed::Add16);
        /// Subtracts halves, wrapping.
        sub16(other) -> Int = Op::Packed(Packed::Sub16);
        /// Adds unsigned halves, saturating.
        add_sat_u16(other) -> Int = Op::Packed(Packed::AddSatU16);
        /// Subtracts unsigned halves, saturating.
        sub_sat_u16(other) -> Int = Op::Packed(Packed::SubSatU16);
        /// The low 16 bits of the products of halves.
        mul16(other) -> Int = Op::Packed(Packed::Mul16);
        /// The high 16 bits of the unsigned products of halves.
        mul_high_u16(other) -> Int = Op::Packed(Packed::MulHighU16);
        /// The high 16 bits of the signed products of halves.
        mul_high_s16(other) -> Int = Op::Packed(Packed::MulHighS16);
        /// `(a * b + 0x4000) >> 15` on signed halves, wrapping (`pmulhrsw`).
        mul_round16(other) -> Int = Op::Packed(Packed::MulRound16);
        /// The minimum of signed halves.
        min_s16(other) -> Int = Op::Packed(Packed::MinS16);
        /// The minimum of unsigned halves.
        min_u16(other) -> Int = Op::Packed(Packed::MinU16);
        /// The maximum of signed halves.
        max_s16(other) -> Int = Op::Packed(Packed::MaxS16);
        /// The maximum of unsigned halves.
        max_u16(other) -> Int = Op::Packed(Packed::MaxU16);
        /// The 32-bit sum of the two signed products of halves (`pmaddwd`).
        mul_add16(other) -> Int = Op::Packed(Packed::MulAdd16);
        /// In each half, the sum of the two products of an unsigned byte of `self` and a signed byte of `other`,
        /// saturated to a signed half (`pmaddubsw`).
        mul_add8(other) -> Int = Op::Packed(Packed::MulAdd8);
        /// Adds unsigned bytes, saturating.
        add_sat_u8(other) -> Int = Op::Packed(Packed::AddSatU8);
        /// Subtracts unsigned bytes, saturating.
        sub_sat_u8(other) -> Int = Op::Packed(Packed::SubSatU8);
        /// `(a + b + 1) >> 1` on unsigned bytes.
        average_u8(other) -> Int = Op::Packed(Packed::AverageU8);
    }

    /// Shifts halves left by `count` modulo 16.
    pub fn shl16(self, count: u32) -> Int {
        make(Op::Packed(Packed::Shl16(count as u8 % 16)), &[self.0])
    }

    /// Shifts halves right by `count` modulo 16, copying their sign bits.
    pub fn shr_s16(self, count: u32) -> Int {
        make(Op::Packed(Packed::ShrS16(count as u8 % 16)), &[self.0])
    }

    /// Shifts halves right by `count` modulo 16, bringing in zeros.
    pub fn shr_u16(self, count: u32) -> Int {
        make(Op::Packed(Packed::ShrU16(count as u8 % 16)), &[self.0])
    }

    /// In [`Int::shuffle_bytes`], a byte that becomes zero.
    pub const ZERO_BYTE: u8 = 4;

    /// Byte `i` of each lane, from the least significant, becomes that lane's byte `sources[i]`, or zero for
    /// [`Int::ZERO_BYTE`] and above.
    pub fn shuffle_bytes(self, sources: [u8; 4]) -> Int {
        make(
            Op::Packed(Packed::Bytes(sources.map(|source| source.min(Self::ZERO_BYTE)))),
            &[self.0],
        )
    }
}
