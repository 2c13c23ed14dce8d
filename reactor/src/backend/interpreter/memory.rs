//! Loads and effects.

use interpreter::{Opcode, PART_LANES};
use smallvec::{SmallVec, smallvec};

use super::listing::{Operand, Operands, Place};
use super::select::{Forms, Selector};
use crate::ir::{Access, Addressing, AtomicOp, Id, Node, Op, Type};

const QUAD_BYTES: i32 = 16;
const PART_QUADS: usize = PART_LANES / 4;

/// The sum of a pointer, an unsigned word and a constant, which an instruction adds up itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    base: Place,
    offset: Place,
    displacement: i32,
}

impl Address {
    pub fn operands(self) -> [Operand; 3] {
        let displacement = Operand::Number(self.displacement as u32);
        [self.base.into(), self.offset.into(), displacement]
    }

    /// The bytes from `start` to here, if they are a constant.
    fn past(self, start: Address) -> Option<i64> {
        let shares_registers = (self.base, self.offset) == (start.base, start.offset);
        shares_registers.then(|| i64::from(self.displacement) - i64::from(start.displacement))
    }
}

/// A vector in memory, whose lanes need not be loaded since its register has them.
pub(super) struct StoredRow {
    start: Address,
    value: Id,
}

/// The first address of some quads, if each is `step` bytes past the one before.
fn evenly_spaced(quads: &[Address], step: i32) -> Option<Address> {
    let is_in_place = |(quad, address): (i64, &Address)| address.past(quads[0]) == Some(quad * i64::from(step));
    (quads.len() == PART_QUADS && (0..).zip(quads).all(is_in_place)).then(|| quads[0])
}

/// The opcode for elements of 1, 2, 4 or 8 bytes.
fn by_size<const N: usize>(access: Access, opcodes: [Opcode; N]) -> Opcode {
    opcodes[access.bytes.ilog2() as usize]
}

impl Selector<'_> {
    /// Takes a sum apart into the terms of an [`Address`], as far as that goes.
    fn terms(&self, mut base: Id, mut offset: Option<Id>, mut displacement: i32) -> (Id, Option<Id>, i32) {
        let function = self.function;
        while let Node { op: Op::Add, args, .. } = &function[base] {
            let constant = function.as_constant(args[1]).map(|bits| i32::try_from(bits as i64));
            let extended = [1, 0].into_iter().find(|&side| function[args[side]].op == Op::ExtendU);
            if let Some(sum) = constant.and_then(|constant| displacement.checked_add(constant.ok()?)) {
                (base, displacement) = (args[0], sum);
            } else if let (None, Some(side)) = (offset, extended) {
                (base, offset) = (args[1 - side], Some(function[args[side]].args[0]));
            } else {
                break;
            }
        }
        (base, offset, displacement)
    }

    /// Whether a sum is one of an extended word.
    pub(super) fn has_address_terms(&self, sum: Id) -> bool {
        self.terms(sum, None, 0).1.is_some()
    }

    fn address(&mut self, base: Id, offset: Option<Id>, displacement: i32) -> Address {
        let (base, offset, displacement) = self.terms(base, offset, displacement);
        Address {
            base: self.scalar(base),
            offset: match offset {
                Some(offset) => self.scalar(offset),
                None => self.constant(0),
            },
            displacement,
        }
    }

    pub(super) fn pointer(&mut self, pointer: Id) -> Address {
        self.address(pointer, None, 0)
    }

    /// The address of a load or store that is not by lanes.
    fn uniform_address(&mut self, node: &Node, access: Access) -> Address {
        self.address(node.args[0], node.args[1].get(), access.displacement)
    }

    /// The operands that tell a gather or scatter where its lanes are.
    fn lane_addresses(&mut self, node: &Node, access: Access) -> Operands {
        let second = self.vector(node.args[1]).into();
        if access.has_pointers {
            let displacement = Operand::Number(access.displacement as u32);
            return smallvec![self.vector(node.args[0]).into(), second, displacement];
        }
        let start = self.address(node.args[0], None, access.displacement);
        start.operands().into_iter().chain([second]).collect()
    }

    /// The last operands of an access that goes lane by lane.
    fn mask_and_size(&mut self, node: &Node, access: Access) -> [Operand; 2] {
        let full = self.full_mask();
        let mask = node.args[2].get().map_or(full, |mask| self.scalar(mask));
        [mask.into(), Operand::Number(access.bytes.into())]
    }

    /// The opcode of a load or store that varies, and its operands but for the vector. The choice is among those for
    /// `whole` parts, by the size of an element, and `others`: for masked words, any row, offsets and pointers.
    fn vector_access(
        &mut self,
        node: &Node,
        access: Access,
        whole: [Opcode; 3],
        others: [Opcode; 4],
    ) -> (Opcode, Operands) {
        let [masked, row, by_offsets, by_pointers] = others;
        let [mask, size] = self.mask_and_size(node, access);
        if access.layout != Addressing::Consecutive {
            let mut operands = self.lane_addresses(node, access);
            operands.extend([mask, size]);
            return (if access.has_pointers { by_pointers } else { by_offsets }, operands);
        }
        let (opcode, rest): (_, &[Operand]) = match access.bytes {
            _ if node.args[2] == Id::NONE && self.lanes >= PART_LANES => (by_size(access, whole), &[]),
            4 => (masked, &[mask]),
            _ => (row, &[mask, size]),
        };
        let start = self.uniform_address(node, access).operands();
        (opcode, start.iter().chain(rest).copied().collect())
    }

    pub(super) fn load(&mut self, node: &Node) -> Forms {
        use Opcode::*;
        let Op::Load(access) = node.op else {
            return Forms::vector(self.load_quads(node));
        };
        let is_plain = access.bytes == 4 && node.args[2] == Id::NONE && !access.has_pointers;
        let (opcode, operands) = match access.layout {
            _ if !node.varying => return Forms::scalar(self.load_scalar(node, access)),
            Addressing::Broadcast => {
                let word = self.load_scalar(node, access);
                return self.splat(word);
            }
            Addressing::Pairs(first) => {
                let mut operands = self.lane_addresses(node, access);
                operands.push(Operand::Number(first.into()));
                (
                    if access.has_pointers {
                        GatherPairsAt
                    } else {
                        GatherPairs
                    },
                    operands,
                )
            }
            Addressing::Each if is_plain => (GatherWords, self.lane_addresses(node, access)),
            _ => {
                let whole = [LoadBytes, LoadHalves, LoadWords];
                self.vector_access(node, access, whole, [LoadMasked, LoadRow, Gather, GatherAt])
            }
        };
        Forms::vector(self.compute_vector(opcode, operands))
    }

    fn load_scalar(&mut self, node: &Node, access: Access) -> Place {
        use Opcode::*;
        let address = self.uniform_address(node, access);
        let stored = |row: &StoredRow| {
            let bytes = usize::try_from(address.past(row.start)?).ok()?;
            let is_lane = access.bytes == 4 && bytes.is_multiple_of(4) && bytes / 4 < self.lanes;
            is_lane.then(|| self.lane(row.value, bytes / 4))
        };
        let known = self.rows.iter().find_map(stored);
        known.unwrap_or_else(|| {
            self.compute_scalar(by_size(access, [Load8, Load16, Load32, Load64]), address.operands())
        })
    }

    fn load_quads(&mut self, node: &Node) -> Place {
        let quads: Vec<Address> = node.args.iter().map(|&pointer| self.pointer(pointer)).collect();
        let each = |addresses: &[Address]| addresses.iter().flat_map(|address| address.operands()).collect();
        let by_parts = |opcode, step| {
            let starts = quads.chunks(PART_QUADS).map(|part| evenly_spaced(part, step));
            Some((opcode, each(&starts.collect::<Option<Vec<_>>>()?)))
        };
        let (opcode, operands): (_, Operands) = match node.op {
            Op::LoadHalfQuads(_) => (Opcode::LoadHalfQuads, each(&quads)),
            _ => (by_parts(Opcode::LoadParts, QUAD_BYTES))
                .or_else(|| by_parts(Opcode::RepeatQuads, 0))
                .or_else(|| self.by_offsets_in_lanes(&quads))
                .unwrap_or_else(|| (Opcode::LoadQuads, each(&quads))),
        };
        self.compute_vector(opcode, operands)
    }

    /// The gather of quads that differ only in their offsets, which are the same lane of each quad of a vector.
    fn by_offsets_in_lanes(&mut self, quads: &[Address]) -> Option<(Opcode, Operands)> {
        let first = quads[0];
        let lane = first.offset.piece.map(|byte| byte / 4).filter(|&lane| lane < 4)?;
        let is_in_place = |(quad, address): (usize, &Address)| {
            let offset = first.offset.at(4 * quad);
            *address == Address { offset, ..first }
        };
        // With two quads or more, the register is a vector.
        if quads.len() < 2 || !quads.iter().enumerate().all(is_in_place) {
            return None;
        }
        let offset = self.constant(0);
        let offsets = Place::from(first.offset.register);
        let start = Address { offset, ..first }.operands().into_iter();
        let operands = start.chain([offsets.into(), Operand::Number(lane.into())]);
        Some((Opcode::GatherQuads, operands.collect()))
    }

    pub(super) fn effect(&mut self, id: Id) -> Forms {
        use Opcode::*;
        let node = &self.function[id];
        let earlier_rows = std::mem::take(&mut self.rows);
        let by_width = |opcodes: [Opcode; 2]| opcodes[usize::from(node.ty == Type::Long)];
        match node.op {
            Op::Store(access) => self.store(node, access, earlier_rows),
            Op::StoreQuads => self.store_quads(id),
            Op::Fence => self.perform(Fence, Operands::new()),
            Op::Prefetch => {
                let address = self.pointer(node.args[0]);
                self.perform(Prefetch, address.operands());
                self.rows = earlier_rows;
            }
            Op::Atomic(op) => return self.atomic(by_width([Atomic32, Atomic64]), node, Some(atomic_number(op))),
            Op::CompareExchange => return self.atomic(by_width([CompareExchange32, CompareExchange64]), node, None),
            Op::AtomicLoad => return self.atomic(by_width([AtomicLoad32, AtomicLoad64]), node, None),
            _ => {
                let mut operands: Vec<Place> = node.operands().map(|arg| self.scalar(arg)).collect();
                operands.resize(1 + interpreter::ARGUMENTS, self.constant(0));
                return Forms::scalar(self.perform_for_scalar(Call, operands));
            }
        }
        Forms::default()
    }

    fn atomic(&mut self, opcode: Opcode, node: &Node, number: Option<u32>) -> Forms {
        let mut operands = Operands::from_slice(&self.pointer(node.args[0]).operands());
        operands.extend(node.args[1..].iter().map(|&arg| self.scalar(arg).into()));
        operands.extend(number.map(Operand::Number));
        Forms::scalar(self.perform_for_scalar(opcode, operands))
    }

    fn store(&mut self, node: &Node, access: Access, mut rows: Vec<StoredRow>) {
        use Opcode::*;
        let value = node.args[3];
        if !node.varying {
            let address = self.uniform_address(node, access).operands();
            let operands = std::iter::once(self.scalar(value).into()).chain(address);
            return self.perform(by_size(access, [Store8, Store16, Store32, Store64]), operands);
        }
        let whole = [StoreBytes, StoreHalves, StoreWords];
        let (opcode, mut operands) =
            self.vector_access(node, access, whole, [StoreMasked, StoreRow, Scatter, ScatterAt]);
        operands.insert(0, self.vector(value).into());
        self.perform(opcode, operands);
        if access.is_for_lanes && opcode == StoreWords {
            let start = self.uniform_address(node, access);
            let is_apart = |bytes: i64| bytes.abs() >= 4 * self.lanes as i64;
            rows.retain(|row| start.past(row.start).is_some_and(is_apart));
            rows.push(StoredRow { start, value });
            self.rows = rows;
        }
    }

    fn store_quads(&mut self, id: Id) {
        let (value, pointers) = self.function[id].args.split_first().expect("a store has a value");
        let address = |pointer: &Id| pointer.get().map(|pointer| self.pointer(pointer));
        let quads: SmallVec<[Option<Address>; 16]> = pointers.iter().map(address).collect();
        let merged = self.merged(id);
        if merged.is_none() && !quads.contains(&None) {
            let addresses = quads.iter().flatten().flat_map(|address| address.operands());
            let operands = std::iter::once(self.vector(*value).into()).chain(addresses);
            return self.perform(Opcode::StoreQuads, operands);
        }
        let (mask, value) = merged.unwrap_or_else(|| (self.full_mask(), self.vector(*value)));
        let mut merge = |opcode, address: Address, quad: usize| {
            let operands = std::iter::once(value.at(4 * quad).into()).chain(address.operands());
            self.perform(opcode, operands.chain([mask.into(), Operand::Number(4 * quad as u32)]));
        };
        for (first, part) in (0..).step_by(PART_QUADS).zip(quads.chunks(PART_QUADS)) {
            let present: SmallVec<[Address; PART_QUADS]> = part.iter().flatten().copied().collect();
            if let Some(start) = evenly_spaced(&present, QUAD_BYTES) {
                merge(Opcode::MergePart, start, first);
                continue;
            }
            for (quad, address) in (first..).zip(part) {
                address.inspect(|&address| merge(Opcode::MergeQuad, address, quad));
            }
        }
    }

    /// The mask and the new value, if a store of quads writes back what it has just loaded in the other lanes.
    fn merged(&mut self, store: Id) -> Option<(Place, Place)> {
        let function = self.function;
        let (&value, pointers) = function[store].args.split_first()?;
        let (Op::Select, &[mask, new, old]) = (function[value].op, &function[value].args[..]) else {
            return None;
        };
        let body = &function[function.origins[store.index()]].body;
        let previous = body[body.binary_search(&store).ok()?.checked_sub(1)?];
        if previous != old || !matches!(function[old].op, Op::LoadQuads(_)) {
            return None;
        }
        let pairs = pointers.iter().zip(&function[old].args);
        let stored: Vec<(&Id, &Id)> = pairs.filter(|(to, _)| to.get().is_some()).collect();
        let addresses: Vec<Address> = stored.iter().map(|(to, _)| self.pointer(**to)).collect();
        // Quads that might overlap must all be read before any is written.
        let are_apart = addresses.len() == 1 || evenly_spaced(&addresses, QUAD_BYTES).is_some();
        let is_write_back = are_apart && stored.iter().all(|(to, from)| to == from);
        is_write_back.then(|| (self.scalar(mask), self.vector(new)))
    }
}

/// The number by which the interpreter knows an atomic operation.
fn atomic_number(op: AtomicOp) -> u32 {
    match op {
        AtomicOp::Add => 0,
        AtomicOp::Sub => 1,
        AtomicOp::And => 2,
        AtomicOp::Or => 3,
        AtomicOp::Xor => 4,
        AtomicOp::MinS => 5,
        AtomicOp::MinU => 6,
        AtomicOp::MaxS => 7,
        AtomicOp::MaxU => 8,
        AtomicOp::Exchange => 9,
    }
}
