//! Selects addressing modes, and instructions for loads and effects.

use iced_x86::Code;
use smallvec::{SmallVec, smallvec};

use super::inst::Size::{Byte, Dword, Qword, Word, Xmm};
use super::inst::*;
use super::opcodes::*;
use super::scalar::{immediate, size_of, sized};
use super::select::{Selector, Words};
use crate::ir::{Access, Addressing, AtomicOp, Id, Node, Op, Type};

/// The zero-extending load of a scalar, and the register that it names.
pub(super) fn scalar_load(bytes: u8) -> (Code, Size) {
    [
        (Code::Movzx_r32_rm8, Dword),
        (Code::Movzx_r32_rm16, Dword),
        (Code::Mov_r32_rm32, Dword),
        (Code::Mov_r64_rm64, Qword),
    ][bytes.ilog2() as usize]
}

pub(super) fn scalar_store(bytes: u8) -> (Code, Size) {
    [
        (Code::Mov_rm8_r8, Byte),
        (Code::Mov_rm16_r16, Word),
        (Code::Mov_rm32_r32, Dword),
        (Code::Mov_rm64_r64, Qword),
    ][bytes.ilog2() as usize]
}

impl Selector<'_> {
    /// Moves a constant term of `id` into `displacement`, if the sum still fits.
    fn without_constant(&self, id: Id, displacement: i32) -> (Id, i32) {
        let node = self.get(id);
        let constant = if node.op == Op::Add {
            self.small_constant(node.args[1])
        } else {
            None
        };
        constant
            .and_then(|constant| displacement.checked_add(constant))
            .map_or((id, displacement), |sum| (node.args[0], sum))
    }

    fn base(&mut self, pointer: Id, displacement: i32) -> Mem {
        let (pointer, displacement) = self.without_constant(pointer, displacement);
        match self.get(pointer).op {
            Op::Slot(offset) if displacement < 1 << 30 => Mem::new(Base::Slots, displacement + offset as i32),
            _ => Mem::new(Base::Register(self.register(pointer)), displacement),
        }
    }

    /// `id` as a register and a scale, for a sum of type `ty`.
    fn scaled(&self, mut id: Id, ty: Type) -> (Id, u8) {
        if self.get(id).op == Op::ExtendU {
            id = self.get(id).args[0];
        }
        let node = self.get(id);
        match (node.op == Op::Shl)
            .then(|| self.function.as_constant(node.args[1]))
            .flatten()
        {
            // A 32-bit shift may wrap where a 64-bit address would not.
            Some(count @ 1..=3) if node.ty == ty || self.function.possible_bits(node.args[0]) >> (32 - count) == 0 => {
                (node.args[0], 1 << count)
            }
            _ => (id, 1),
        }
    }

    /// `a + b + displacement`, in the width of `a`.
    pub fn sum(&mut self, a: Id, b: Id, displacement: i32) -> Mem {
        let ty = self.get(a).ty;
        let is_whole = self.get(b).ty == ty;
        let constant = self.small_constant(b).filter(|&constant| is_whole || constant >= 0);
        if let Some(displacement) = constant.and_then(|constant| displacement.checked_add(constant)) {
            return Mem::new(Base::Register(self.register(a)), displacement);
        }
        let (a, b) = if is_whole && self.scaled(a, ty).1 > 1 {
            (b, a)
        } else {
            (a, b)
        };
        let (index, scale) = self.scaled(b, ty);
        Mem {
            index: Some((self.register(index), scale)),
            ..self.base(a, displacement)
        }
    }

    fn address(&mut self, pointer: Id, displacement: i32) -> Mem {
        let (inner, total) = self.without_constant(pointer, displacement);
        match self.get(inner) {
            sum if sum.op == Op::Add && self.is_local(inner) => self.sum(sum.args[0], sum.args[1], total),
            _ => self.base(pointer, displacement),
        }
    }

    /// The uniform address of a load or store.
    pub fn address_of(&mut self, node: &Node, access: Access) -> Mem {
        match node.args[1].get() {
            Some(offset) => self.sum(node.args[0], offset, access.displacement),
            None => self.address(node.args[0], access.displacement),
        }
    }

    pub fn memory(&mut self, output: VReg, node: &Node) {
        let size = size_of(node.ty);
        let at = |this: &mut Self| Arg::Mem(this.address(node.args[0], 0));
        match node.op {
            Op::Load(access) | Op::Store(access)
                if node.varying && !matches!(access.layout, Addressing::Consecutive | Addressing::Broadcast) =>
            {
                self.lane_by_lane(output, node, access);
            }
            Op::Load(access) => self.load(output, node, access),
            Op::Store(access) if node.varying => self.store_vector(node, access),
            Op::Store(access) => self.store_scalar(node, access),
            Op::LoadQuads(_) => self.load_quads(output, &node.args),
            Op::LoadHalfQuads(_) => {
                let halves = self.load_halves(&node.args);
                self.emit_vector(PMOVZXWD, output, &[Arg::Use(halves, self.isa.half())]);
            }
            Op::StoreQuads => {
                let value = self.register(node.args[0]);
                for (quad, &pointer) in (0u8..)
                    .zip(&node.args[1..])
                    .filter(|(_, pointer)| **pointer != Id::NONE)
                {
                    let to = Arg::Mem(self.address(pointer, 0));
                    match quad {
                        0 => self.emit(self.isa.narrow(STORE), &[to, Arg::Use(value, Xmm)]),
                        _ => self.emit(
                            self.isa.extract_quad(),
                            &[to, Arg::Use(value, self.isa.size), Arg::byte(quad)],
                        ),
                    }
                }
            }
            Op::Atomic(op) => {
                let at = at(self);
                let mut value = self.register(node.args[1]);
                if op == AtomicOp::Sub {
                    value = self.modified(Code::Neg_rm32, value, size, None);
                }
                let code = match op {
                    AtomicOp::Add | AtomicOp::Sub => Code::Xadd_rm32_r32,
                    AtomicOp::Exchange => Code::Xchg_rm32_r32,
                    _ => {
                        let new = Arg::Early(self.temporary(SCALAR), size);
                        return self.push(
                            Kind::AtomicLoop(op),
                            &[at, Arg::Use(value, size), new, Arg::FixedEarly(output, RAX)],
                        );
                    }
                };
                self.push(Kind::Locked(sized(code, size)), &[at, Arg::Tied(output, value, size)]);
            }
            Op::CompareExchange => {
                let at = at(self);
                let expected = self.register(node.args[1]);
                let new = self.register(node.args[2]);
                let args = [
                    at,
                    Arg::Use(new, size),
                    Arg::FixedUse(expected, RAX),
                    Arg::FixedDef(output, RAX),
                ];
                self.push(Kind::Locked(sized(Code::Cmpxchg_rm32_r32, size)), &args);
            }
            Op::AtomicLoad => {
                let at = at(self);
                self.emit(sized(Code::Mov_r32_rm32, size), &[Arg::Def(output, size), at]);
            }
            Op::Fence => self.emit(Code::Mfence, &[]),
            Op::Prefetch => {
                let at = at(self);
                self.emit(Code::Prefetcht0_m8, &[at]);
            }
            _ => {
                let mut args = vec![Arg::Use(self.register(node.args[0]), Qword), Arg::FixedDef(output, RAX)];
                args.extend(
                    node.args[1..]
                        .iter()
                        .zip(ARGUMENTS)
                        .map(|(&arg, number)| Arg::FixedUse(self.register(arg), number)),
                );
                self.push(Kind::Call, &args);
            }
        }
    }

    fn load(&mut self, output: VReg, node: &Node, access: Access) {
        let from = Arg::Mem(self.address_of(node, access));
        let family = match (access.layout, access.bytes) {
            (Addressing::Broadcast, _) => BROADCASTSS,
            (Addressing::Consecutive, 1) => PMOVZXBD,
            (Addressing::Consecutive, 2) => PMOVZXWD,
            (Addressing::Consecutive, _) => LOAD,
            (_, bytes) => return self.emit(scalar_load(bytes).0, &[Arg::Def(output, scalar_load(bytes).1), from]),
        };
        match node.args[2].get().map(|mask| self.register(mask)) {
            None => self.emit_vector(family, output, &[from]),
            Some(mask) if self.isa.evex => self.emit_vector(family, output, &[Arg::Zeroing(mask), from]),
            Some(mask) => self.emit_vector(MASKED_LOAD, output, &[Arg::Use(mask, self.isa.size), from]),
        }
    }

    fn store_scalar(&mut self, node: &Node, access: Access) {
        let to = Arg::Mem(self.address_of(node, access));
        let value = node.args[3];
        let (code, size) = scalar_store(access.bytes);
        let (code, value) = match (self.small_constant(value), self.private(value, Op::Extract)) {
            (Some(constant), _) if access.bytes >= 4 => (sized(Code::Mov_rm32_imm32, size), immediate(constant, size)),
            (_, Some(&[vector, lane])) if size == Dword && self.function.as_constant(lane) == Some(0) => {
                (self.isa.narrow(MOVD_OUT), Arg::Use(self.register(vector), Xmm))
            }
            _ => (code, Arg::Use(self.register(value), size)),
        };
        self.emit(code, &[to, value]);
    }

    fn store_vector(&mut self, node: &Node, access: Access) {
        let to = Arg::Mem(self.address_of(node, access));
        let isa = self.isa;
        if access.bytes < 4 && !isa.evex {
            let packed = Arg::Use(self.compacted(node.args[3], access.bytes), Xmm);
            let family = [MOVD_OUT, MOVQ_OUT, STORE][isa.lanes * usize::from(access.bytes) / 8];
            return self.emit(isa.narrow(family), &[to, packed]);
        }
        let value = self.input(node.args[3]);
        let family = [PMOVDB, PMOVDW, STORE][usize::from(access.bytes / 2)];
        match node.args[2].get().map(|mask| self.register(mask)) {
            None if access.is_for_lanes => self.push(Kind::LayOut, &[to, value]),
            None => self.emit(isa.code(family), &[to, value]),
            Some(mask) if isa.evex => self.emit(isa.code(family), &[to, Arg::Merging(mask), value]),
            Some(mask) => {
                let bits = self.temporary(SCALAR);
                self.mask_bits(bits, node.args[2]);
                self.push(
                    Kind::MaskedStore,
                    &[to, Arg::Use(mask, isa.size), value, Arg::Use(bits, Dword)],
                );
            }
        }
    }

    fn load_quads(&mut self, output: VReg, pointers: &[Id]) {
        let isa = self.isa;
        let first = Arg::Mem(self.address(pointers[0], 0));
        if pointers.len() == 1 {
            return self.emit_vector(LOAD, output, &[first]);
        }
        if let &[a, b, c, d] = pointers
            && self.function.is_next_quad(a, b)
            && self.function.is_next_quad(c, d)
        {
            let low = self.temporary(VECTOR);
            let second = Arg::Mem(self.address(c, 0));
            self.emit(Code::EVEX_Vmovups_ymm_k1z_ymmm256, &[Arg::Def(low, Size::Ymm), first]);
            let args = [
                Arg::Def(output, isa.size),
                Arg::Use(low, isa.size),
                second,
                Arg::byte(1u8),
            ];
            return self.emit(Code::EVEX_Vinsertf32x8_zmm_k1z_zmm_ymmm256_imm8, &args);
        }
        // A quad that has the first one's pointer comes with the broadcast.
        let others: SmallVec<[u8; 4]> = (1..pointers.len() as u8)
            .filter(|&quad| pointers[usize::from(quad)] != pointers[0])
            .collect();
        let target = |this: &mut Self, done: usize| {
            if done == others.len() {
                output
            } else {
                this.temporary(VECTOR)
            }
        };
        let mut partial = target(self, 0);
        self.emit(isa.broadcast_quad(), &[Arg::Def(partial, isa.size), first]);
        for (done, &quad) in (1..).zip(&others) {
            let next = target(self, done);
            let from = Arg::Mem(self.address(pointers[usize::from(quad)], 0));
            self.emit(
                isa.insert_quad(),
                &[
                    Arg::Def(next, isa.size),
                    Arg::Use(partial, isa.size),
                    from,
                    Arg::byte(quad),
                ],
            );
            partial = next;
        }
    }

    /// The 8 bytes at each of 1, 2 or 4 pointers, packed at the start of a register.
    pub fn load_halves(&mut self, pointers: &[Id]) -> VReg {
        let output = self.temporary(VECTOR);
        match *pointers {
            [only] => {
                let from = Arg::Mem(self.address(only, 0));
                self.emit(self.isa.narrow(MOVQ_IN), &[Arg::Def(output, Xmm), from]);
            }
            [first, second] => {
                let low = Arg::Use(self.load_halves(&[first]), Xmm);
                let from = Arg::Mem(self.address(second, 0));
                self.emit(self.isa.narrow(MOVHPS), &[Arg::Def(output, Xmm), low, from]);
            }
            _ => {
                let low = Arg::Use(self.load_halves(&pointers[..2]), Size::Ymm);
                let high = Arg::Use(self.load_halves(&pointers[2..]), Xmm);
                let args = [Arg::Def(output, Size::Ymm), low, high, Arg::byte(1u8)];
                self.emit(Code::EVEX_Vinsertf32x4_ymm_k1z_ymm_xmmm128_imm8, &args);
            }
        }
        output
    }

    /// Gathers and scatters; [`super::gathers`] describes the operands.
    fn lane_by_lane(&mut self, output: VReg, node: &Node, access: Access) {
        let is_load = !node.op.has_effect();
        let mask = node.args[2].get();
        let prefers_native = mask.is_some() || self.isa.processor.quick_gathers;
        let is_words = access.bytes == 4 || (access.layout != Addressing::Each && mask.is_none());
        if is_load && !access.has_pointers && is_words && prefers_native {
            return self.native_gather(output, node, access);
        }
        let base = if access.has_pointers {
            self.lay_out(node.args[0])
        } else {
            self.base(node.args[0], access.displacement)
        };
        let offsets = self.lay_out(node.args[1]);
        let mut args: SmallVec<[Arg; 8]> = smallvec![Arg::Mem(base), Arg::Mem(offsets)];
        args.extend([(); 2].map(|()| Arg::Early(self.temporary(SCALAR), Qword)));
        let kind = if is_load {
            args.push(Arg::Early(output, self.isa.size));
            args.push(Arg::Early(self.temporary(VECTOR), Xmm));
            Kind::Gather(access)
        } else {
            args.push(Arg::Mem(self.lay_out(node.args[3])));
            args.push(Arg::Early(self.temporary(SCALAR), Dword));
            Kind::Scatter(access)
        };
        if let Some(mask) = mask {
            let bits = self.temporary(SCALAR);
            self.mask_bits(bits, mask);
            args.extend([Arg::Use(bits, Dword), Arg::Early(self.temporary(SCALAR), Qword)]);
        }
        self.push(kind, &args);
    }

    fn native_gather(&mut self, output: VReg, node: &Node, access: Access) {
        // The instruction's offsets are signed, so they go down by 2³¹ and the base goes up.
        let base = self.register(node.args[0]);
        let size = self.isa.size;
        let base = self.modified(Code::Sub_rm32_imm32, base, Qword, Some(immediate(i32::MIN, Qword)));
        let args = [self.input(node.args[1]), self.splat_operand(1 << 31, PXOR)];
        let mut offsets = self.temporary_vector(PXOR, &args);
        let mut family = PGATHERDD;
        if let Addressing::Pairs(first) = access.layout {
            let lanes = self.isa.lanes as u32;
            let source = |pair: u32| (pair / 2 * 4 + pair % 2 + u32::from(first)) % lanes;
            let spread = std::mem::replace(&mut offsets, self.temporary(VECTOR));
            self.shuffle(offsets, [spread; 2], &(0..lanes).map(source).collect::<Words>());
            family = PGATHERDQ;
        }
        let from = Arg::Mem(Mem {
            index: Some((offsets, 1)),
            has_half_index: family == PGATHERDQ,
            ..Mem::new(Base::Register(base), access.displacement)
        });
        let (class, mask_size) = if self.isa.evex { (MASK, Size::K) } else { (VECTOR, size) };
        let mut args = vec![
            Arg::Early(output, size),
            from,
            Arg::Early(self.temporary(class), mask_size),
        ];
        args.extend(node.args[2].get().map(|mask| Arg::Use(self.register(mask), mask_size)));
        self.push(Kind::NativeGather(family), &args);
    }
}
