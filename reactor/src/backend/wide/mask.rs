//! Selects instructions that make, combine and test masks.

use iced_x86::Code;
use smallvec::{SmallVec, smallvec};

use super::inst::Size::{Dword, K};
use super::inst::*;
use super::opcodes::*;
use super::scalar::immediate;
use super::select::{Selector, Words};
use crate::ir::{Cond, FloatCond, Id, Node, Op};

/// The immediate of `vcmpps`.
pub(super) fn predicate(cond: FloatCond) -> Arg {
    Arg::byte(cond as u8)
}

/// The immediate of `vcmpps` that gives the same answer for swapped operands.
fn swapped_predicate(cond: FloatCond) -> Arg {
    Arg::byte([0u8, 14, 13, 3, 4, 10, 9, 7][cond as usize])
}

impl Selector<'_> {
    pub fn mask(&mut self, output: VReg, id: Id) {
        if self.isa.evex {
            self.mask_register(output, id)
        } else {
            self.mask_vector(output, id)
        }
    }

    /// Picks the form of a mask instruction that covers the lanes.
    fn by_width(&self, word: Code, byte: Code) -> Code {
        if self.isa.lanes == 16 { word } else { byte }
    }

    fn mask_register(&mut self, output: VReg, id: Id) {
        let node = self.get(id);
        let result = Arg::Def(output, K);
        let all = self.isa.all_lanes();
        if let Some(words) = self.constant_words(id) {
            return self.load_mask(output, words.iter().rev().fold(0, |bits, word| bits << 1 | word & 1));
        }
        let a = node.args[0];
        match node.op {
            Op::Cmp(_) | Op::FCmp(_) => self.compare_into_mask(output, node, None),
            Op::Splat | Op::FromMask => {
                let mut bits = self.register(a);
                if node.op == Op::Splat {
                    bits = self.modified(Code::Neg_rm32, bits, Dword, None);
                }
                if self.isa.lanes == 4 {
                    bits = self.modified(Code::And_rm32_imm32, bits, Dword, Some(immediate(all as i32, Dword)));
                }
                self.emit(
                    self.by_width(Code::VEX_Kmovw_kr_r32, Code::VEX_Kmovb_kr_r32),
                    &[result, Arg::Use(bits, Dword)],
                );
            }
            Op::Not if self.isa.lanes == 4 => {
                let a = self.register(a);
                let ones = self.temporary(MASK);
                self.load_mask(ones, all);
                self.emit(Code::VEX_Kxorw_kr_kr_kr, &[result, Arg::Use(a, K), Arg::Use(ones, K)]);
            }
            Op::Not => {
                let a = Arg::Use(self.register(a), K);
                self.emit(
                    self.by_width(Code::VEX_Knotw_kr_kr, Code::VEX_Knotb_kr_kr),
                    &[result, a],
                );
            }
            op => {
                let mut operands = [a, node.args[1]];
                let mut code = match op {
                    Op::And => Code::VEX_Kandw_kr_kr_kr,
                    Op::Or => Code::VEX_Korw_kr_kr_kr,
                    _ => Code::VEX_Kxorw_kr_kr_kr,
                };
                for [a, b] in [[operands[1], a], operands].into_iter().filter(|_| op == Op::And) {
                    match self.get(a).op {
                        Op::Cmp(_) | Op::FCmp(_) if self.is_private(a) => {
                            return self.compare_into_mask(output, self.get(a), Some(b));
                        }
                        Op::Not => (code, operands) = (Code::VEX_Kandnw_kr_kr_kr, [self.get(a).args[0], b]),
                        _ => {}
                    }
                }
                let [a, b] = operands.map(|operand| Arg::Use(self.register(operand), K));
                self.emit(code, &[result, a, b]);
            }
        }
    }

    fn load_mask(&mut self, output: VReg, bits: u32) {
        let bits = self.pool(&[bits]);
        self.emit(Code::VEX_Kmovw_kr_km16, &[Arg::Def(output, K), Arg::Mem(bits)]);
    }

    /// Compares only the lanes of `within`, if that is given.
    fn compare_into_mask(&mut self, output: VReg, node: &Node, within: Option<Id>) {
        let a = node.args[0];
        let b = node.args[1];
        let mut args: SmallVec<[Arg; 5]> = smallvec![Arg::Def(output, K)];
        args.extend(within.map(|mask| Arg::Merging(self.register(mask))));
        if let (Op::Cmp(cond @ (Cond::Eq | Cond::Ne)), Some(0)) = (node.op, self.splat_constant(b)) {
            let family = if cond == Cond::Eq { PTESTNMD } else { PTESTMD };
            args.extend(match self.private(a, Op::And) {
                Some(&[x, y]) => self.two_operands(family, x, y, true),
                _ => [self.input(a); 2],
            });
            return self.emit(self.isa.code(family), &args);
        }
        let swap = self.is_in_memory(a, CMPPS);
        let (family, immediate) = match node.op {
            Op::FCmp(cond) => (CMPPS, if swap { swapped_predicate(cond) } else { predicate(cond) }),
            Op::Cmp(cond) => {
                let predicates: [u8; 6] = if swap { [0, 4, 6, 5, 6, 5] } else { [0, 4, 1, 2, 1, 2] };
                (
                    if matches!(cond, Cond::LtU | Cond::LeU) {
                        PCMPUD
                    } else {
                        PCMPD
                    },
                    Arg::byte(predicates[cond as usize]),
                )
            }
            op => unreachable!("{op:?} is not a comparison"),
        };
        let (a, b) = if swap { (b, a) } else { (a, b) };
        args.extend([self.input(a), self.operand(b, family), immediate]);
        self.emit(self.isa.code(family), &args);
    }

    fn mask_vector(&mut self, output: VReg, id: Id) {
        let node = self.get(id);
        let size = self.isa.size;
        match node.op {
            Op::FCmp(cond) => {
                let a = node.args[0];
                let b = node.args[1];
                let args = match self.is_in_memory(a, CMPPS) {
                    true => [self.input(b), self.operand(a, CMPPS), swapped_predicate(cond)],
                    false => [self.input(a), self.operand(b, CMPPS), predicate(cond)],
                };
                self.emit_vector(CMPPS, output, &args);
            }
            Op::Cmp(cond) => self.compare_into_vector(output, cond, node.args[0], node.args[1]),
            Op::Splat => {
                let truth = self.register(node.args[0]);
                let word = self.modified(Code::Neg_rm32, truth, Dword, None);
                self.broadcast(output, word);
            }
            Op::FromMask => {
                let bits = self.register(node.args[0]);
                let everywhere = self.temporary(VECTOR);
                self.broadcast(everywhere, bits);
                let own = self.constant_operand(&(0..self.isa.lanes).map(|lane| 1 << lane).collect::<Words>(), PAND);
                let picked = self.temporary_vector(PAND, &[Arg::Use(everywhere, size), own]);
                self.emit_vector(PCMPEQD, output, &[Arg::Use(picked, size), own]);
            }
            _ => self.vector(output, id),
        }
    }

    /// The three comparisons that AVX2 can make. The others have become their negations.
    fn compare_into_vector(&mut self, output: VReg, cond: Cond, a: Id, b: Id) {
        let (family, args) = match cond {
            Cond::Eq => (PCMPEQD, self.two_operands(PCMPEQD, a, b, true)),
            Cond::LtS => (PCMPGTD, self.two_operands(PCMPGTD, b, a, false)),
            Cond::Ne | Cond::LeS | Cond::LtU => unreachable!("{cond:?} needs mask registers"),
            Cond::LeU => {
                let (family, a, b) = if self.is_in_memory(a, PMAXUD) {
                    (PMAXUD, b, a)
                } else {
                    (PMINUD, a, b)
                };
                let args = self.two_operands(family, a, b, false);
                (
                    PCMPEQD,
                    [Arg::Use(self.temporary_vector(family, &args), self.isa.size), args[0]],
                )
            }
        };
        self.emit_vector(family, output, &args);
    }

    /// Selects by an AVX2 mask.
    pub fn blend(&mut self, output: VReg, mask: Id, a: Id, b: Id) {
        let mask = self.input(mask);
        let (family, args): (_, SmallVec<[Arg; 3]>) = match [a, b].map(|arm| self.splat_constant(arm)) {
            [_, Some(0)] => (PAND, smallvec![mask, self.operand(a, PAND)]),
            [Some(0), _] => (PANDN, smallvec![mask, self.operand(b, PANDN)]),
            _ => (BLENDVPS, smallvec![self.input(b), self.operand(a, BLENDVPS), mask]),
        };
        self.emit_vector(family, output, &args);
    }

    /// One bit per lane, in a scalar.
    pub fn mask_bits(&mut self, output: VReg, mask: Id) {
        let (code, size) = match self.isa.size {
            _ if self.isa.evex => (Code::VEX_Kmovw_r32_kr, K),
            Size::Xmm => (Code::VEX_Vmovmskps_r32_xmm, Size::Xmm),
            size => (Code::VEX_Vmovmskps_r32_ymm, size),
        };
        let mask = self.register(mask);
        self.emit(code, &[Arg::Def(output, Dword), Arg::Use(mask, size)]);
    }

    /// Sets the flags, and gives the condition under which all lanes, or any, are on.
    pub fn test_mask(&mut self, mask: Id, all: bool) -> Cc {
        if all && (!self.isa.evex || self.isa.lanes == 4) {
            let bits = self.temporary(SCALAR);
            self.mask_bits(bits, mask);
            self.emit(
                Code::Cmp_rm32_imm32,
                &[Arg::Use(bits, Dword), immediate(self.isa.all_lanes() as i32, Dword)],
            );
            return Cc::EQUAL;
        }
        // `kortest` tests the union of two masks, and `vtestps` the intersection.
        let (code, size, combined) = match self.isa.evex {
            true => (
                self.by_width(Code::VEX_Kortestw_kr_kr, Code::VEX_Kortestb_kr_kr),
                K,
                Op::Or,
            ),
            false => (self.isa.code(TESTPS), self.isa.size, Op::And),
        };
        let args = match self.private(mask, combined) {
            Some(&[a, b]) => [a, b].map(|mask| Arg::Use(self.register(mask), size)),
            _ => [Arg::Use(self.register(mask), size); 2],
        };
        self.emit(code, &args);
        if all { Cc::BELOW } else { Cc::NOT_EQUAL }
    }
}
