//! Selects instructions for arithmetic on vectors.

use smallvec::{SmallVec, smallvec};

use super::inst::*;
use super::mask::predicate;
use super::opcodes::*;
use super::select::{Selector, Words};
use crate::ir::{Id, Node, Op, Packed, PairOp, Rounding};

/// An operation that is one instruction, apart from a constant operand.
#[derive(Clone, Copy)]
enum Form {
    /// On the node's one or two arguments.
    Direct(Family),
    /// On its first argument and an immediate.
    Immediate(Family, u8),
    /// On its argument and this word in every lane.
    Word(Family, u32),
}

/// Which lanes an AVX-512 instruction writes, and what the others hold.
#[derive(Clone, Copy)]
pub(super) struct Predicated {
    pub mask: Id,
    pub otherwise: Id,
}

fn rounding_control(rounding: Rounding) -> u8 {
    match rounding {
        Rounding::Nearest => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::Zero => 3,
    }
}

fn packed_form(op: Packed) -> Option<Form> {
    Some(Form::Direct(match op {
        Packed::Add16 => PADDW,
        Packed::Sub16 => PSUBW,
        Packed::AddSatU16 => PADDUSW,
        Packed::SubSatU16 => PSUBUSW,
        Packed::Mul16 => PMULLW,
        Packed::MulHighU16 => PMULHUW,
        Packed::MulHighS16 => PMULHW,
        Packed::MulRound16 => PMULHRSW,
        Packed::MinS16 => PMINSW,
        Packed::MinU16 => PMINUW,
        Packed::MaxS16 => PMAXSW,
        Packed::MaxU16 => PMAXUW,
        Packed::MulAdd16 => PMADDWD,
        Packed::MulAdd8 => PMADDUBSW,
        Packed::AddSatU8 => PADDUSB,
        Packed::SubSatU8 => PSUBUSB,
        Packed::AverageU8 => PAVGB,
        Packed::Shl16(count) => return Some(Form::Immediate(PSLLW, count)),
        Packed::ShrS16(count) => return Some(Form::Immediate(PSRAW, count)),
        Packed::ShrU16(count) => return Some(Form::Immediate(PSRLW, count)),
        Packed::Bytes(_) => return None,
    }))
}

impl<'a> Selector<'a> {
    fn form(&self, node: &Node) -> Option<Form> {
        let shift = |by_constant, by_lane| match self.splat_constant(node.args[1]) {
            Some(count) => Some(Form::Immediate(by_constant, count as u8)),
            None => Some(Form::Direct(by_lane)),
        };
        Some(Form::Direct(match node.op {
            Op::Add => PADDD,
            Op::Sub => PSUBD,
            Op::Mul => PMULLD,
            Op::And => PAND,
            Op::Or => POR,
            Op::Xor => PXOR,
            Op::MinS => PMINSD,
            Op::MinU => PMINUD,
            Op::MaxS => PMAXSD,
            Op::MaxU => PMAXUD,
            Op::Abs => PABSD,
            Op::LeadingZeros => PLZCNTD,
            Op::FAdd => ADDPS,
            Op::FSub => SUBPS,
            Op::FMul => MULPS,
            Op::FDiv => DIVPS,
            Op::FMin => MINPS,
            Op::FMax => MAXPS,
            Op::Sqrt => SQRTPS,
            Op::FromInt => CVTDQ2PS,
            Op::ToInt => CVTTPS2DQ,
            Op::RoundToInt => CVTPS2DQ,
            Op::Pairs(PairOp::Add) => ADDPD,
            Op::Pairs(PairOp::Sub) => SUBPD,
            Op::Pairs(PairOp::Mul) => MULPD,
            Op::Pairs(PairOp::Div) => DIVPD,
            Op::Pairs(PairOp::Min) => MINPD,
            Op::Pairs(PairOp::Max) => MAXPD,
            Op::Pairs(PairOp::Sqrt) => SQRTPD,
            Op::Pairs(PairOp::Round(rounding)) => return Some(Form::Immediate(ROUNDPD, rounding_control(rounding))),
            Op::Round(rounding) => return Some(Form::Immediate(ROUNDPS, rounding_control(rounding))),
            Op::Rotate(count) => return Some(Form::Immediate(PROLD, count)),
            Op::Not => return Some(Form::Word(PXOR, !0)),
            Op::FAbs => return Some(Form::Word(PAND, !0 >> 1)),
            Op::FNeg => return Some(Form::Word(PXOR, 1 << 31)),
            Op::Shl => return shift(PSLLD, PSLLVD),
            Op::ShrS => return shift(PSRAD, PSRAVD),
            Op::ShrU => return shift(PSRLD, PSRLVD),
            Op::Packed(op) => return packed_form(op),
            _ => return None,
        }))
    }

    pub fn vector(&mut self, output: VReg, id: Id) {
        let node = self.get(id);
        if self.logic(output, id) || self.sum_of_products(output, node) {
            return;
        }
        if let Some(form) = self.form(node) {
            return self.single(output, node, form, None);
        }
        match node.op {
            Op::Splat => self.splat(output, node.args[0]),
            Op::Select => self.select(output, node),
            Op::Fma => self.fused(output, node, None),
            Op::Quotient => self.quotient(output, node),
            Op::Shuffle(table) => {
                let a = self.register(node.args[0]);
                let b = node.args[1];
                let b = if b == node.args[0] { a } else { self.register(b) };
                self.shuffle(
                    output,
                    [a, b],
                    &self.function[table].iter().map(|&lane| lane as u32).collect::<Words>(),
                );
            }
            Op::Permute => {
                let value = self.register(node.args[0]);
                let indices = self.register(node.args[1]);
                self.permute(output, value, indices);
            }
            Op::Pick => self.pick(output, node, None),
            Op::Packed(Packed::Bytes(sources)) => {
                let indices: Words = (0..self.isa.lanes)
                    .map(|lane| Packed::byte_indices(sources, lane))
                    .collect();
                let args = [self.input(node.args[0]), self.constant_operand(&indices, PSHUFB)];
                self.emit_vector(PSHUFB, output, &args);
            }
            Op::MulHighS => self.multiply_high(output, node, PMULDQ),
            Op::MulHighU => self.multiply_high(output, node, PMULUDQ),
            Op::FromHalf if self.is_private_half_quads(node.args[0]) => {
                let halves = self.load_halves(&self.get(node.args[0]).args);
                self.emit_vector(CVTPH2PS, output, &[Arg::Use(halves, self.isa.half())]);
            }
            Op::FromHalf => {
                let halves = self.packed_halves(node.args[0]);
                self.emit_vector(CVTPH2PS, output, &[Arg::Use(halves, self.isa.half())]);
            }
            Op::ToHalf(rounding) => {
                let args = [self.input(node.args[0]), Arg::byte(rounding_control(rounding))];
                self.narrow_and_spread(output, CVTPS2PH, &args, PMOVZXWD);
            }
            Op::Pairs(PairOp::FromFloat) => self.widen(output, node.args[0], CVTPS2PD),
            Op::Pairs(PairOp::FromInt) => self.widen(output, node.args[0], CVTDQ2PD),
            Op::Pairs(op) => self.pairs(output, node, op),
            Op::Longs(op) => self.longs(output, node, op),
            op => unreachable!("{op:?} is not a vector operation"),
        }
    }

    /// The low halves of all lanes, packed at the start of a register, as a conversion from floats leaves them.
    fn packed_halves(&mut self, id: Id) -> VReg {
        let node = self.get(id);
        let (Op::ToHalf(rounding), true) = (node.op, self.is_private(id)) else {
            return self.compacted(id, 2);
        };
        let packed = self.temporary(VECTOR);
        let args = [
            Arg::Def(packed, self.isa.half()),
            self.input(node.args[0]),
            Arg::byte(rounding_control(rounding)),
        ];
        self.emit(self.isa.code(CVTPS2PH), &args);
        packed
    }

    /// Whether the current node may make this load of halves itself.
    fn is_private_half_quads(&self, id: Id) -> bool {
        let op = self.get(id).op;
        matches!(op, Op::LoadHalfQuads(_)) && !op.is_pinned() && self.is_private(id)
    }

    /// The first operands of an instruction that writes `output`.
    fn destination(&mut self, output: VReg, predicated: Option<Predicated>) -> SmallVec<[Arg; 5]> {
        let size = self.isa.size;
        match predicated {
            None => smallvec![Arg::Def(output, size)],
            Some(Predicated { mask, otherwise }) if self.splat_constant(otherwise) == Some(0) => {
                smallvec![Arg::Def(output, size), Arg::Zeroing(self.register(mask))]
            }
            Some(Predicated { mask, otherwise }) => {
                smallvec![
                    Arg::Tied(output, self.register(otherwise), size),
                    Arg::Merging(self.register(mask))
                ]
            }
        }
    }

    fn single(&mut self, output: VReg, node: &Node, form: Form, predicated: Option<Predicated>) {
        let mut args = self.destination(output, predicated);
        let a = node.args[0];
        let (Form::Direct(family) | Form::Immediate(family, _) | Form::Word(family, _)) = form;
        match (form, node.args.get(1)) {
            (Form::Immediate(_, byte), _) => args.extend([self.input(a), Arg::byte(byte)]),
            (Form::Word(_, word), _) => args.extend([self.input(a), self.splat_operand(word, family)]),
            (_, None) => args.push(self.operand(a, family)),
            (_, Some(&b)) => args.extend(self.two_operands(family, a, b, node.op.is_commutative())),
        }
        let kind = if node.op.is_commutative() {
            Kind::Commutative
        } else {
            Kind::Plain
        };
        self.push(kind(self.isa.code(family)), &args);
    }

    /// The second may be in memory, so where they commute, that is the one more likely to be there.
    pub fn two_operands(&mut self, family: Family, a: Id, b: Id, commute: bool) -> [Arg; 2] {
        let distance = |id| (self.is_in_memory(id, family), !self.is_local(id));
        let (a, b) = if commute && distance(a) > distance(b) {
            (b, a)
        } else {
            (a, b)
        };
        [self.input(a), self.operand(b, family)]
    }

    fn select(&mut self, output: VReg, node: &Node) {
        let mask = node.args[0];
        let value = node.args[1];
        let otherwise = node.args[2];
        if !self.isa.evex {
            return self.blend(output, mask, value, otherwise);
        }
        let inner = self.get(value);
        let predicated = Some(Predicated { mask, otherwise });
        if self.is_private(value) {
            match self.form(inner) {
                Some(form @ (Form::Direct(family) | Form::Immediate(family, _) | Form::Word(family, _)))
                    if family.broadcasts =>
                {
                    return self.single(output, inner, form, predicated);
                }
                _ if inner.op == Op::Fma && inner.args.contains(&otherwise) && self.get(otherwise).op != Op::FNeg => {
                    return self.fused(output, inner, predicated);
                }
                _ if inner.op == Op::Pick && inner.args[2] == otherwise => return self.pick(output, inner, Some(mask)),
                _ => {}
            }
        }
        let mask = self.register(mask);
        let args = match self.splat_constant(otherwise) {
            // A blend would do, but this needs no register of zeros.
            Some(0) if !self.is_in_memory(value, PBLENDMD) => {
                let args = [Arg::Zeroing(mask), self.operand(value, LOAD)];
                return self.emit_vector(LOAD, output, &args);
            }
            _ => [Arg::Merging(mask), self.input(otherwise), self.operand(value, PBLENDMD)],
        };
        self.emit_vector(PBLENDMD, output, &args);
    }

    fn fused(&mut self, output: VReg, node: &Node, predicated: Option<Predicated>) {
        let negated = [0, 1, 2].map(|index| self.get(node.args[index]).op == Op::FNeg);
        let ids = [0, 1, 2].map(|index| {
            if negated[index] {
                self.get(node.args[index]).args[0]
            } else {
                node.args[index]
            }
        });
        let in_memory = ids.map(|id| self.is_in_memory(id, FMADD132));
        let keen_to_overwrite = |&index: &usize| match predicated {
            Some(predicated) => node.args[index] == predicated.otherwise,
            None => !in_memory[index],
        };
        let tied = (0..3).max_by_key(keen_to_overwrite).expect("there are three operands");
        let mut order = [tied, (tied + 1) % 3, (tied + 2) % 3];
        order[1..].sort_by_key(|&index| (in_memory[index], !self.is_local(ids[index])));
        let fused = Fused {
            negates_product: negated[0] != negated[1],
            negates_addend: negated[2],
            addend: order.iter().position(|&index| index == 2).expect("one is the addend"),
        };
        let [first, second, last] = order.map(|index| ids[index]);
        let mut args: SmallVec<[Arg; 4]> = smallvec![Arg::Tied(output, self.register(first), self.isa.size)];
        args.extend([self.input(second), self.operand(last, fused.family())]);
        args.extend(predicated.map(|predicated| Arg::Merging(self.register(predicated.mask))));
        self.push(Kind::Fused(fused), &args);
    }

    /// The factors of the one or two products of 16-bit integers that a private node adds up.
    fn products(&self, id: Id) -> Option<SmallVec<[&'a [Id]; 2]>> {
        let terms = self.private(id, Op::Add).unwrap_or(std::slice::from_ref(&id));
        let factors = |&term: &Id| self.private(term, Op::Packed(Packed::MulAdd16));
        terms.iter().map(factors).collect()
    }

    /// Emits a sum that takes in such products as one instruction for each, if the processor has it.
    fn sum_of_products(&mut self, output: VReg, node: &Node) -> bool {
        if node.op != Op::Add || !self.isa.processor.summed_products {
            return false;
        }
        let split = |side: usize| Some((self.products(node.args[side])?, node.args[1 - side]));
        let Some((products, rest)) = split(1).or_else(|| split(0)) else {
            return false;
        };
        let mut sum = self.register(rest);
        for (index, factors) in products.iter().enumerate() {
            let is_last = index + 1 == products.len();
            let next = if is_last { output } else { self.temporary(VECTOR) };
            let [a, b] = self.two_operands(PDPWSSD, factors[0], factors[1], true);
            self.emit(self.isa.code(PDPWSSD), &[Arg::Tied(next, sum, self.isa.size), a, b]);
            sum = next;
        }
        true
    }

    /// Emits a tree of bitwise operations as one instruction, if there is one.
    pub fn logic(&mut self, output: VReg, id: Id) -> bool {
        let is_logic = |node: &Node| matches!(node.op, Op::And | Op::Or | Op::Xor | Op::Not);
        let node = self.get(id);
        if !is_logic(node) {
            return false;
        }
        let mut leaves: SmallVec<[Id; 4]> = node.operands().collect();
        let mut merged = 0;
        while self.isa.evex && merged < 6 {
            let opened = |&leaf: &Id| {
                let inner = Some(self.get(leaf)).filter(|inner| is_logic(inner) && self.is_private(leaf))?;
                let mut wider: SmallVec<[Id; 4]> = leaves.iter().copied().filter(|&other| other != leaf).collect();
                wider.extend(inner.operands().filter(|arg| !leaves.contains(arg)));
                (wider.len() <= 3).then_some(wider)
            };
            let Some(wider) = leaves.iter().find_map(opened) else {
                break;
            };
            (leaves, merged) = (wider, merged + 1);
        }
        if node.op == Op::And && (merged == 0 || (merged == 1 && leaves.len() == 2)) {
            for (a, b) in [(node.args[0], node.args[1]), (node.args[1], node.args[0])] {
                if self.get(a).op == Op::Not {
                    let args = [self.input(self.get(a).args[0]), self.operand(b, PANDN)];
                    self.emit_vector(PANDN, output, &args);
                    return true;
                }
            }
        }
        if merged == 0 {
            return false;
        }
        leaves.sort_by_key(|&leaf| (self.is_in_memory(leaf, PTERNLOGD), !self.dies(leaf)));
        let inputs = [
            leaves[0],
            leaves[leaves.len().saturating_sub(2)],
            leaves[leaves.len() - 1],
        ];
        let first = Arg::Tied(output, self.register(inputs[0]), self.isa.size);
        let args = [
            first,
            self.input(inputs[1]),
            self.operand(inputs[2], PTERNLOGD),
            Arg::byte(self.truth_table(id, inputs)),
        ];
        self.emit(self.isa.code(PTERNLOGD), &args);
        true
    }

    fn truth_table(&self, id: Id, inputs: [Id; 3]) -> u8 {
        if let Some(input) = inputs.iter().position(|&input| input == id) {
            return [0xf0, 0xcc, 0xaa][input];
        }
        let node = self.get(id);
        let table = |index: usize| self.truth_table(node.args[index], inputs);
        match node.op {
            Op::And => table(0) & table(1),
            Op::Or => table(0) | table(1),
            Op::Xor => table(0) ^ table(1),
            _ => !table(0),
        }
    }

    fn multiply_high(&mut self, output: VReg, node: &Node, family: Family) {
        let size = self.isa.size;
        let even = [0, 1].map(|index| self.input(node.args[index]));
        let odd = [0, 1].map(|index| match self.splat_constant(node.args[index]) {
            Some(_) => even[index],
            None => Arg::Use(self.temporary_vector(PSRLQ, &[even[index], Arg::byte(32u8)]), size),
        });
        let [even, odd] = [even, odd].map(|operands| self.temporary_vector(family, &operands));
        let lanes = self.isa.lanes as u32;
        self.shuffle(
            output,
            [even, odd],
            &(0..lanes).map(|lane| (lane | 1) + lane % 2 * lanes).collect::<Words>(),
        );
    }

    /// Emits `family`, which gives half a vector, and widens each of its elements with `spread`.
    fn narrow_and_spread(&mut self, output: VReg, family: Family, inputs: &[Arg], spread: Family) {
        let packed = self.temporary(VECTOR);
        let half = self.isa.half();
        self.emit(self.isa.code(family), &[&[Arg::Def(packed, half)], inputs].concat());
        self.emit_vector(spread, output, &[Arg::Use(packed, half)]);
    }

    /// Converts the even lanes to doubles.
    fn widen(&mut self, output: VReg, id: Id, family: Family) {
        let node = self.get(id);
        let lanes = self.isa.lanes;
        let even = (0..lanes).map(|lane| 2 * lane % lanes);
        let (value, sources): (Id, Words) = match node.op {
            Op::Shuffle(table) if node.args[0] == node.args[1] => (
                node.args[0],
                even.map(|lane| self.function[table][lane] as u32).collect(),
            ),
            _ => (id, even.map(|lane| lane as u32).collect()),
        };
        let mut packed = self.register(value);
        if node.op != Op::Splat {
            let spread = std::mem::replace(&mut packed, self.temporary(VECTOR));
            self.shuffle(packed, [spread; 2], &sources);
        }
        self.emit_vector(family, output, &[Arg::Use(packed, self.isa.half())]);
    }

    fn pairs(&mut self, output: VReg, node: &Node, op: PairOp) {
        let a = self.register(node.args[0]);
        let size = self.isa.size;
        match op {
            PairOp::Fma => {
                let args = [
                    Arg::Tied(output, a, size),
                    self.input(node.args[1]),
                    self.operand(node.args[2], FMADD213PD),
                ];
                self.emit(self.isa.code(FMADD213PD), &args);
            }
            PairOp::Cmp(cond) => {
                let args = [Arg::Use(a, size), self.operand(node.args[1], CMPPD), predicate(cond)];
                self.compare_pairs(output, CMPPD, &args);
            }
            PairOp::ToFloat => self.narrow_and_spread(output, CVTPD2PS, &[Arg::Use(a, size)], PMOVZXDQ),
            _ => self.narrow_and_spread(output, CVTTPD2DQ, &[Arg::Use(a, size)], PMOVZXDQ),
        }
    }
}
