//! Selects instructions for nodes with a scalar result, and for conditions.

use iced_x86::{Code, OpKind};

use super::inst::Size::{Byte, Dword, Qword, Xmm};
use super::inst::*;
use super::opcodes::{self, step};
use super::select::Selector;
use crate::ir::{Cond, Conversion, Id, Node, Op, Type};

pub(super) fn size_of(ty: Type) -> Size {
    if ty == Type::Long { Qword } else { Dword }
}

/// The 32-bit instruction `code`, or its 64-bit form, which iced numbers next.
pub(super) fn sized(code: Code, size: Size) -> Code {
    step(code, usize::from(size == Qword))
}

pub(super) fn conditional_move(cc: Cc, size: Size) -> Code {
    sized(step(Code::Cmovo_r32_rm32, 3 * usize::from(cc.0)), size)
}

pub(super) fn immediate(value: i32, size: Size) -> Arg {
    Arg::Imm(
        if size == Qword {
            OpKind::Immediate32to64
        } else {
            OpKind::Immediate32
        },
        value.into(),
    )
}

impl Selector<'_> {
    /// The node's value, if it is a constant that fits an instruction.
    pub fn small_constant(&self, id: Id) -> Option<i32> {
        let bits = self.function.as_constant(id)?;
        if self.get(id).ty == Type::Long {
            i32::try_from(bits as i64).ok()
        } else {
            Some(bits as i32)
        }
    }

    /// Where the scalar is, if it is a whole load that can be folded.
    pub fn scalar_in_memory(&mut self, id: Id) -> Option<Mem> {
        let node = self.get(id);
        let access = self
            .foldable_load(id)
            .filter(|access| u32::from(access.bytes) * 8 == node.ty.bits())?;
        Some(self.address_of(node, access))
    }

    /// A scalar as an operand that may be in memory.
    fn scalar_operand(&mut self, id: Id) -> Arg {
        self.scalar_in_memory(id)
            .map_or_else(|| Arg::Any(self.register(id), size_of(self.get(id).ty)), Arg::Mem)
    }

    pub fn load_scalar(&mut self, output: VReg, bits: u64) {
        // `mov` leaves the flags alone, so this may come between a comparison and its use.
        match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(bits), _) => self.emit(
                Code::Mov_r32_imm32,
                &[Arg::Def(output, Dword), immediate(bits as i32, Dword)],
            ),
            (_, Ok(bits)) => self.emit(Code::Mov_rm64_imm32, &[Arg::Def(output, Qword), immediate(bits, Qword)]),
            _ => self.emit(
                Code::Mov_r64_imm64,
                &[Arg::Def(output, Qword), Arg::Imm(OpKind::Immediate64, bits as i64)],
            ),
        }
    }

    pub fn constant_scalar(&mut self, bits: u64) -> VReg {
        let output = self.temporary(SCALAR);
        self.load_scalar(output, bits);
        output
    }

    /// Emits a two-address instruction on a copy of `input`.
    pub fn modified(&mut self, code: Code, input: VReg, size: Size, other: Option<Arg>) -> VReg {
        let output = self.temporary(SCALAR);
        let first = Arg::Tied(output, input, size);
        self.emit(
            sized(code, size),
            &[first, other.unwrap_or(first)][..1 + usize::from(other.is_some())],
        );
        output
    }

    /// Sets the flags from a scalar `Bool`, and gives the condition under which it is true.
    pub fn flags(&mut self, id: Id) -> Cc {
        let node = self.get(id);
        match node.op {
            Op::Not if self.is_local(id) => self.flags(node.args[0]).negated(),
            Op::Cmp(_) | Op::Any | Op::All if self.is_private(id) => self.test(node),
            Op::And if self.is_private(id) => {
                let [a, b] = [0, 1].map(|index| self.truth_byte(node.args[index]));
                self.emit(Code::Test_rm8_r8, &[Arg::Any(a, Byte), Arg::Use(b, Byte)]);
                Cc::NOT_EQUAL
            }
            _ => {
                let value = Arg::Use(self.register(id), Dword);
                self.emit(Code::Test_rm32_r32, &[value, value]);
                Cc::NOT_EQUAL
            }
        }
    }

    /// A register whose low byte is a scalar `Bool`.
    fn truth_byte(&mut self, id: Id) -> VReg {
        if !self.is_private(id) || !matches!(self.get(id).op, Op::Cmp(_) | Op::Any | Op::All) {
            return self.register(id);
        }
        let cc = self.test(self.get(id));
        self.condition_byte(cc)
    }

    fn condition_byte(&mut self, cc: Cc) -> VReg {
        let byte = self.temporary(SCALAR);
        self.emit(step(Code::Seto_rm8, cc.0.into()), &[Arg::Def(byte, Byte)]);
        byte
    }

    fn test(&mut self, node: &Node) -> Cc {
        let Op::Cmp(cond) = node.op else {
            return self.test_mask(node.args[0], node.op == Op::All);
        };
        let a = node.args[0];
        let b = node.args[1];
        if self.small_constant(a).is_some() {
            return self.compare(cond.negated_and_swapped(), b, a).negated();
        }
        self.compare(cond, a, b)
    }

    fn compare(&mut self, cond: Cond, a: Id, b: Id) -> Cc {
        let size = size_of(self.get(a).ty);
        let (code, args) = match (self.small_constant(b), self.private(a, Op::And)) {
            (Some(0), Some(&[x, y])) => match self.small_constant(y) {
                Some(bits) => (Code::Test_rm32_imm32, [self.scalar_operand(x), immediate(bits, size)]),
                None => (
                    Code::Test_rm32_r32,
                    [self.scalar_operand(x), Arg::Use(self.register(y), size)],
                ),
            },
            (Some(limit), _) => (Code::Cmp_rm32_imm32, [self.scalar_operand(a), immediate(limit, size)]),
            (None, _) => (
                Code::Cmp_r32_rm32,
                [Arg::Use(self.register(a), size), self.scalar_operand(b)],
            ),
        };
        // The undocumented twin of `test` sits between its sizes.
        self.emit(
            if code == Code::Test_rm32_imm32 && size == Qword {
                Code::Test_rm64_imm32
            } else {
                sized(code, size)
            },
            &args,
        );
        [
            Cc::EQUAL,
            Cc::NOT_EQUAL,
            Cc::LESS,
            Cc::LESS_OR_EQUAL,
            Cc::BELOW,
            Cc::BELOW_OR_EQUAL,
        ][cond as usize]
    }

    pub fn scalar(&mut self, output: VReg, node: &Node) {
        let size = size_of(node.ty);
        let arg = |index: usize| node.args[index];
        let unary = |this: &mut Self, code| {
            let input = this.scalar_operand(arg(0));
            this.emit(code, &[Arg::Def(output, size), input]);
        };
        match node.op {
            Op::Param(_) => {}
            Op::Const(bits) => self.load_scalar(output, bits),
            Op::Slot(offset) => self.emit(
                Code::Lea_r64_m,
                &[Arg::Def(output, Qword), Arg::Mem(Mem::new(Base::Slots, offset as i32))],
            ),
            Op::Add => {
                let sum = self.sum(arg(0), arg(1), 0);
                self.emit(sized(Code::Lea_r32_m, size), &[Arg::Def(output, size), Arg::Mem(sum)]);
            }
            Op::Sub => self.arithmetic(output, node, Code::Sub_r32_rm32, Code::Sub_rm32_imm32),
            Op::And => self.arithmetic(output, node, Code::And_r32_rm32, Code::And_rm32_imm32),
            Op::Or => self.arithmetic(output, node, Code::Or_r32_rm32, Code::Or_rm32_imm32),
            Op::Xor => self.arithmetic(output, node, Code::Xor_r32_rm32, Code::Xor_rm32_imm32),
            Op::Mul => match self.small_constant(arg(1)) {
                Some(factor) => {
                    let args = [
                        Arg::Def(output, size),
                        self.scalar_operand(arg(0)),
                        immediate(factor, size),
                    ];
                    self.emit(sized(Code::Imul_r32_rm32_imm32, size), &args);
                }
                None => self.arithmetic(output, node, Code::Imul_r32_rm32, Code::INVALID),
            },
            Op::Not => {
                let value = Arg::Tied(output, self.register(arg(0)), size);
                match node.ty {
                    Type::Bool => self.emit(Code::Xor_rm32_imm32, &[value, immediate(1, size)]),
                    _ => self.emit(sized(Code::Not_rm32, size), &[value]),
                }
            }
            Op::Shl => self.shift(output, node, Code::Shl_rm32_imm8, Code::VEX_Shlx_r32_rm32_r32),
            Op::ShrS => self.shift(output, node, Code::Sar_rm32_imm8, Code::VEX_Sarx_r32_rm32_r32),
            Op::ShrU => self.shift(output, node, Code::Shr_rm32_imm8, Code::VEX_Shrx_r32_rm32_r32),
            Op::MulHighS | Op::MulHighU | Op::DivS | Op::DivU => self.double_width(output, node),
            Op::MinS => self.replace_if(output, node, Cc::GREATER),
            Op::MinU => self.replace_if(output, node, Cc::ABOVE),
            Op::MaxS => self.replace_if(output, node, Cc::LESS),
            Op::MaxU => self.replace_if(output, node, Cc::BELOW),
            Op::Abs => {
                let value = self.register(arg(0));
                let negated = self.modified(Code::Neg_rm32, value, size, None);
                self.emit(
                    conditional_move(Cc::SIGN, size),
                    &[Arg::Tied(output, negated, size), Arg::Any(value, size)],
                );
            }
            Op::LeadingZeros => unary(self, sized(Code::Lzcnt_r32_rm32, size)),
            Op::TrailingZeros => unary(self, sized(Code::Tzcnt_r32_rm32, size)),
            Op::CountOnes => unary(self, sized(Code::Popcnt_r32_rm32, size)),
            Op::ExtendS => unary(self, Code::Movsxd_r64_rm32),
            Op::Cmp(_) | Op::Any | Op::All => {
                let cc = self.test(node);
                let byte = self.condition_byte(cc);
                self.emit(Code::Movzx_r32_rm8, &[Arg::Def(output, Dword), Arg::Any(byte, Byte)]);
            }
            Op::Select => {
                let a = self.register(arg(1));
                let b = self.register(arg(2));
                let cc = self.flags(arg(0));
                let (kept, moved, cc) = if self.get(arg(1)).args.is_empty() {
                    (a, b, cc.negated())
                } else {
                    (b, a, cc)
                };
                self.emit(
                    conditional_move(cc, size),
                    &[Arg::Tied(output, kept, size), Arg::Any(moved, size)],
                );
            }
            Op::Low => {
                let long = self.register(arg(0));
                self.emit(Code::Mov_r32_rm32, &[Arg::Def(output, Dword), Arg::Any(long, Dword)]);
            }
            Op::High => {
                let long = self.register(arg(0));
                self.emit(Code::Shr_rm64_imm8, &[Arg::Tied(output, long, Qword), Arg::byte(32u8)]);
            }
            Op::Join => {
                let low = self.register(arg(0));
                let high = self.register(arg(1));
                let high = self.modified(Code::Shl_rm32_imm8, high, Qword, Some(Arg::byte(32u8)));
                self.emit(
                    Code::Or_r64_rm64,
                    &[Arg::Tied(output, high, Qword), Arg::Any(low, Qword)],
                );
            }
            Op::Extract => self.extract(output, node),
            Op::ToMask => self.mask_bits(output, arg(0)),
            Op::Convert(conversion) => self.convert(output, conversion, arg(0)),
            op => unreachable!("{op:?} is not a scalar operation"),
        }
    }

    fn arithmetic(&mut self, output: VReg, node: &Node, code: Code, with_constant: Code) {
        let mut a = node.args[0];
        let mut b = node.args[1];
        let size = size_of(node.ty);
        if let Some(constant) = self.small_constant(b) {
            let args = [Arg::Tied(output, self.register(a), size), immediate(constant, size)];
            return self.emit(sized(with_constant, size), &args);
        }
        if node.op.is_commutative() && !self.dies(a) {
            (a, b) = (b, a);
        }
        let args = [Arg::Tied(output, self.register(a), size), self.scalar_operand(b)];
        self.emit(sized(code, size), &args);
    }

    fn shift(&mut self, output: VReg, node: &Node, by_constant: Code, by_register: Code) {
        let value = self.register(node.args[0]);
        let size = size_of(node.ty);
        match self.function.as_constant(node.args[1]) {
            Some(count) => self.emit(
                sized(by_constant, size),
                &[Arg::Tied(output, value, size), Arg::byte(count % 64)],
            ),
            None => {
                let count = Arg::Use(self.register(node.args[1]), size);
                self.emit(
                    sized(by_register, size),
                    &[Arg::Def(output, size), Arg::Any(value, size), count],
                );
            }
        }
    }

    /// The first operand, or the second if comparing them gives `cc`.
    fn replace_if(&mut self, output: VReg, node: &Node, cc: Cc) {
        let a = self.register(node.args[0]);
        let b = self.register(node.args[1]);
        let size = size_of(node.ty);
        self.emit(sized(Code::Cmp_r32_rm32, size), &[Arg::Use(a, size), Arg::Any(b, size)]);
        self.emit(
            conditional_move(cc, size),
            &[Arg::Tied(output, a, size), Arg::Any(b, size)],
        );
    }

    /// The multiplications and divisions that work on `rdx:rax`.
    fn double_width(&mut self, output: VReg, node: &Node) {
        let a = self.register(node.args[0]);
        let b = self.register(node.args[1]);
        let size = size_of(node.ty);
        let low = Arg::FixedUse(a, RAX);
        let other = Arg::Use(b, size);
        let unused = self.temporary(SCALAR);
        let (code, high) = match node.op {
            Op::MulHighS | Op::MulHighU => {
                let code = if node.op == Op::MulHighS {
                    Code::Imul_rm32
                } else {
                    Code::Mul_rm32
                };
                return self.emit(
                    sized(code, size),
                    &[other, low, Arg::FixedDef(unused, RAX), Arg::FixedDef(output, RDX)],
                );
            }
            Op::DivS => (
                Code::Idiv_rm32,
                self.modified(Code::Sar_rm32_imm8, a, size, Some(Arg::byte(node.ty.bits() - 1))),
            ),
            _ => (Code::Div_rm32, self.constant_scalar(0)),
        };
        let args = [
            other,
            low,
            Arg::FixedUse(high, RDX),
            Arg::FixedDef(output, RAX),
            Arg::FixedDef(unused, RDX),
        ];
        self.emit(sized(code, size), &args);
    }

    fn convert(&mut self, output: VReg, conversion: Conversion, value: Id) {
        let isa = self.isa;
        let value = Arg::Use(self.register(value), Qword);
        let float = self.temporary(VECTOR);
        let (family, out, size) = match conversion {
            Conversion::LongToFloat => (opcodes::CVTSI2SS, opcodes::MOVD_OUT, Dword),
            Conversion::LongToDouble => (opcodes::CVTSI2SD, opcodes::MOVQ_OUT, Qword),
            Conversion::FloatToLong => (opcodes::MOVQ_IN, opcodes::CVTTSS2SI, Qword),
            Conversion::DoubleToLong => (opcodes::MOVQ_IN, opcodes::CVTTSD2SI, Qword),
        };
        if family == opcodes::MOVQ_IN {
            self.emit(isa.narrow(family), &[Arg::Def(float, Xmm), value]);
        } else {
            let zero = self.constant_vector(&[0]);
            self.emit(isa.narrow(family), &[Arg::Def(float, Xmm), Arg::Use(zero, Xmm), value]);
        }
        self.emit(isa.narrow(out), &[Arg::Def(output, size), Arg::Use(float, Xmm)]);
    }
}
