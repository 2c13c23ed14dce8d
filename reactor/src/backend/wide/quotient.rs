//! Division by multiplying with a reciprocal, with the very bits of a division. Only AVX-512 has it.
//!
//! With `y` the rounded `1 / b`, and `q` the rounded `a * y`, the fused `q + (a - b * q) * y` is the rounded `a / b`
//! (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the divisor is known in
//! advance", 2004). That needs no step to underflow or overflow. If one may have in any lane, the divider runs after all.

use iced_x86::Code;

use super::assembler::{Assembler, Real};
use super::inst::*;
use super::opcodes::*;
use super::select::Selector;
use super::sequences::unpack;
use crate::ir::{FloatCond, Node};

/// A float with one of these bits is at least 2⁻⁹⁵. Its remainder then matters only where that is a normal number, and
/// [`crate::ir::Op::Quotient`] bounds the divisor so that the quotient is normal too.
const LARGE_ENOUGH: u32 = 0x7000_0000;

impl Selector<'_> {
    pub fn quotient(&mut self, output: VReg, node: &Node) {
        let size = self.isa.size;
        let args = [
            Arg::Early(output, size),
            self.input(node.args[0]),
            self.operand(node.args[1], DIVPS),
            self.operand(node.args[2], MULPS),
            self.splat_operand(0, CMPPS),
            self.splat_operand(LARGE_ENOUGH, PTESTNMD),
            Arg::Early(self.temporary(VECTOR), size),
            Arg::Early(self.temporary(MASK), Size::K),
            Arg::Early(self.temporary(MASK), Size::K),
        ];
        self.push(Kind::Quotient, &args);
    }
}

pub(super) fn encode(asm: &mut Assembler, isa: Isa, operands: &[Real]) {
    let [
        quotient,
        dividend,
        divisor,
        reciprocal,
        zero,
        large_enough,
        remainder,
        lanes,
        is_nan,
    ] = unpack(operands);
    let Real::Reg(number, _) = lanes else {
        unreachable!("it is a mask register")
    };
    let in_lanes = Real::Mask(number, false);
    let predicate = |cond: FloatCond| Real::byte(cond as usize);

    asm.emit(isa.code(MULPS), &[quotient, dividend, reciprocal]);
    asm.emit(isa.code(LOAD), &[remainder, dividend]);
    asm.emit(isa.code(FNMADD231), &[remainder, quotient, divisor]);
    // The correction would lose the sign of a zero.
    asm.emit(isa.code(CMPPS), &[lanes, dividend, zero, predicate(FloatCond::NotEq)]);
    asm.emit(isa.code(FMADD231), &[quotient, in_lanes, remainder, reciprocal]);

    // An overflow, or a divisor out of range, has left a NaN.
    let done = asm.label();
    asm.emit(isa.code(PTESTNMD), &[lanes, in_lanes, dividend, large_enough]);
    asm.emit(
        isa.code(CMPPS),
        &[is_nan, quotient, quotient, predicate(FloatCond::Unordered)],
    );
    asm.emit(Code::VEX_Kortestw_kr_kr, &[lanes, is_nan]);
    asm.jump(Some(Cc::EQUAL), done);
    asm.emit(isa.code(DIVPS), &[quotient, dividend, divisor]);
    asm.bind(done);
}
