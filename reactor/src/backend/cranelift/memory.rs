//! Loads and effects. Gathers, scatters and masked accesses go lane by lane, and none branches: a lane that is off
//! reads where another does, or else goes to a stack slot.

use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Value};

use super::{Translator, scalar_type, signature};
use crate::ir::{Access, Addressing, AtomicOp, Node, Op, Type};

const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Translator<'_> {
    pub(super) fn memory(&mut self, node: &Node) -> Option<Value> {
        let ty = scalar_type(node.ty);
        match node.op {
            Op::Load(access) => return Some(self.load(node, access)),
            Op::Store(access) => {
                self.store(node, access);
                return None;
            }
            _ => {}
        }
        let args: Vec<Value> = node.operands().map(|arg| self.value(arg)).collect();
        Some(match node.op {
            Op::LoadQuads(_) => self.ins().load(I32X4, FLAGS, args[0], 0),
            Op::LoadHalfQuads(_) => self.ins().uload16x4(FLAGS, args[0], 0),
            Op::Atomic(op) => self.ins().atomic_rmw(ty, FLAGS, atomic(op), args[0], args[1]),
            Op::CompareExchange => self.ins().atomic_cas(FLAGS, args[0], args[1], args[2]),
            Op::AtomicLoad => self.ins().atomic_load(ty, FLAGS, args[0]),
            Op::Call => {
                let signature = self.cursor.func.import_signature(signature(self.isa, args.len() - 1));
                let call = self.ins().call_indirect(signature, args[0], &args[1..]);
                self.cursor.func.dfg.first_result(call)
            }
            op => {
                match op {
                    Op::StoreQuads => _ = self.ins().store(FLAGS, args[0], args[1], 0),
                    Op::Fence => _ = self.ins().fence(),
                    // Cranelift has no prefetch.
                    _ => {}
                }
                return None;
            }
        })
    }

    fn uniform_pointer(&mut self, node: &Node) -> Value {
        let base = self.value(node.args[0]);
        node.args[1].get().map_or(base, |offset| {
            let offset = self.value(offset);
            let offset = self.ins().uextend(I64, offset);
            self.ins().iadd(base, offset)
        })
    }

    /// The lanes of a vector, zero-extended to 64 bits. `slot` is the room that they may pass through.
    fn words_of(&mut self, vector: Value, slot: usize) -> [Value; 4] {
        if !self.x86 {
            return [0, 1, 2, 3].map(|lane| {
                let word = self.ins().extractlane(vector, lane);
                self.ins().uextend(I64, word)
            });
        }
        // Extracting a lane takes x86 two operations, and extending it a third.
        let slot = self.lanes[slot];
        let place = self.ins().stack_addr(I64, slot, 0);
        self.ins().store(FLAGS, vector, place, 0);
        [0, 4, 8, 12].map(|offset| self.ins().uload32(FLAGS, place, offset))
    }

    /// A pointer that, with the displacement, leads to the slot for lanes that are off.
    fn sink_pointer(&mut self, access: Access) -> Value {
        let sink = self.sink;
        let sink = self.ins().stack_addr(I64, sink, 0);
        self.ins().iadd_imm_s(sink, -i64::from(access.displacement))
    }

    /// Where each lane of a gather or scatter goes, before the displacement.
    fn lane_pointers(&mut self, node: &Node, access: Access) -> [Value; 4] {
        let mask = node.args[2].get().map(|mask| self.vector(mask, I32X4));
        let pointers = if access.has_pointers {
            [0, 1, 2, 3].map(|lane: u8| {
                let pair = self.vector(node.args[usize::from(lane / 2)], I64X2);
                self.ins().extractlane(pair, lane % 2)
            })
        } else {
            let base = self.value(node.args[0]);
            let offsets = self.vector(node.args[1], I32X4);
            if let Some(mask) = mask.filter(|_| !node.op.has_effect()) {
                return self.readable_pointers(base, offsets, mask, access);
            }
            self.words_of(offsets, 0).map(|offset| self.ins().iadd(base, offset))
        };
        let Some(mask) = mask else { return pointers };
        let is_on = self.words_of(mask, 1);
        let sink = self.sink_pointer(access);
        std::array::from_fn(|lane| self.ins().select(is_on[lane], pointers[lane], sink))
    }

    /// Gives the lanes that are off the largest offset of those that are on. If none is, they all go to the slot.
    fn readable_pointers(&mut self, base: Value, offsets: Value, mask: Value, access: Access) -> [Value; 4] {
        let mut largest = self.ins().band(offsets, mask);
        for step in [2, 1] {
            let others = self.shuffle(largest, largest, 4, |lane| lane ^ step);
            let others = self.cast(others, I32X4);
            largest = self.ins().umax(largest, others);
        }
        let offsets = self.blend(mask, offsets, largest);
        let is_any_on = self.ins().vany_true(mask);
        let sink = self.sink_pointer(access);
        let base = self.ins().select(is_any_on, base, sink);
        self.words_of(offsets, 0).map(|offset| self.ins().iadd(base, offset))
    }

    fn load_scalar(&mut self, ty: clif::Type, pointer: Value, access: Access) -> Value {
        match access.bytes {
            1 => self.ins().uload8(ty, FLAGS, pointer, access.displacement),
            2 => self.ins().uload16(ty, FLAGS, pointer, access.displacement),
            _ => self.ins().load(ty, FLAGS, pointer, access.displacement),
        }
    }

    fn store_scalar(&mut self, value: Value, pointer: Value, access: Access) {
        match access.bytes {
            1 => self.ins().istore8(FLAGS, value, pointer, access.displacement),
            2 => self.ins().istore16(FLAGS, value, pointer, access.displacement),
            _ => self.ins().store(FLAGS, value, pointer, access.displacement),
        };
    }

    fn load(&mut self, node: &Node, access: Access) -> Value {
        if node.varying && !matches!(access.layout, Addressing::Consecutive | Addressing::Broadcast) {
            return self.gather(node, access);
        }
        let pointer = self.uniform_pointer(node);
        match (access.layout, access.bytes) {
            (Addressing::Consecutive, 4) => {
                let ty = if node.ty == Type::Float { F32X4 } else { I32X4 };
                self.ins().load(ty, FLAGS, pointer, access.displacement)
            }
            (Addressing::Consecutive, 2) => self.ins().uload16x4(FLAGS, pointer, access.displacement),
            (Addressing::Consecutive, _) => {
                let word = self.ins().load(I32, FLAGS, pointer, access.displacement);
                let words = self.ins().scalar_to_vector(I32X4, word);
                let bytes = self.cast(words, I8X16);
                let halves = self.ins().uwiden_low(bytes);
                self.ins().uwiden_low(halves)
            }
            (Addressing::Broadcast, _) => {
                let word = self.load_scalar(I32, pointer, access);
                self.ins().splat(I32X4, word)
            }
            _ => self.load_scalar(scalar_type(node.ty), pointer, access),
        }
    }

    fn gather(&mut self, node: &Node, access: Access) -> Value {
        let pointers = self.lane_pointers(node, access);
        let gathered = match access.layout {
            Addressing::Pairs(first) => {
                let [low, high] = [first, first + 1].map(|lane| {
                    let pair = self.load_scalar(I64, pointers[usize::from(lane)], access);
                    self.ins().scalar_to_vector(I64X2, pair)
                });
                self.shuffle(low, high, 8, |half| 2 * half)
            }
            _ => {
                // Cranelift folds the load of a float into its insertion.
                let ty = if access.bytes == 4 { F32X4 } else { I32X4 };
                let first = self.load_scalar(I32, pointers[0], access);
                let first = self.ins().scalar_to_vector(I32X4, first);
                let first = self.cast(first, ty);
                (1..4).fold(first, |result, lane| {
                    let element = self.load_scalar(ty.lane_type(), pointers[usize::from(lane)], access);
                    self.ins().insertlane(result, element, lane)
                })
            }
        };
        let gathered = self.cast(gathered, I32X4);
        node.args[2].get().map_or(gathered, |mask| {
            let mask = self.vector(mask, I32X4);
            self.ins().band(gathered, mask)
        })
    }

    fn store(&mut self, node: &Node, access: Access) {
        if !node.varying {
            let pointer = self.uniform_pointer(node);
            let value = self.value(node.args[3]);
            return self.store_scalar(value, pointer, access);
        }
        let mut value = self.vector(node.args[3], I32X4);
        if access.layout != Addressing::Consecutive {
            for (lane, pointer) in (0..).zip(self.lane_pointers(node, access)) {
                let element = self.ins().extractlane(value, lane);
                self.store_scalar(element, pointer, access);
            }
            return;
        }
        if access.bytes < 4 {
            let bytes = usize::from(access.bytes);
            let packed = self.shuffle(value, value, bytes, |index| index % 4 * 4 / bytes);
            let packed = self.cast(packed, if bytes == 2 { I64X2 } else { I32X4 });
            value = self.ins().extractlane(packed, 0);
        }
        let pointer = self.uniform_pointer(node);
        self.ins().store(FLAGS, value, pointer, access.displacement);
    }
}

fn atomic(op: AtomicOp) -> AtomicRmwOp {
    match op {
        AtomicOp::Add => AtomicRmwOp::Add,
        AtomicOp::Sub => AtomicRmwOp::Sub,
        AtomicOp::And => AtomicRmwOp::And,
        AtomicOp::Or => AtomicRmwOp::Or,
        AtomicOp::Xor => AtomicRmwOp::Xor,
        AtomicOp::MinS => AtomicRmwOp::Smin,
        AtomicOp::MinU => AtomicRmwOp::Umin,
        AtomicOp::MaxS => AtomicRmwOp::Smax,
        AtomicOp::MaxU => AtomicRmwOp::Umax,
        AtomicOp::Exchange => AtomicRmwOp::Xchg,
    }
}
