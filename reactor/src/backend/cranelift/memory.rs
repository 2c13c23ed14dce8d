//! Loads and effects. Gathers, scatters and masked accesses go lane by lane, and a lane that is off goes to a stack
//! slot instead of branching.

use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Value};

use super::{Translator, scalar_type, signature};
use crate::ir::{Access, Addressing, AtomicOp, Node, Op};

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

    /// Where one lane of a gather or scatter goes, before the displacement.
    fn lane_pointer(&mut self, node: &Node, access: Access, lane: u8) -> Value {
        let word = |this: &mut Self, arg: usize| {
            let vector = this.vector(node.args[arg], I32X4);
            this.ins().extractlane(vector, lane)
        };
        let pointer = if access.has_pointers {
            let pointers = self.vector(node.args[usize::from(lane / 2)], I64X2);
            self.ins().extractlane(pointers, lane % 2)
        } else {
            let base = self.value(node.args[0]);
            let offset = word(self, 1);
            let offset = self.ins().uextend(I64, offset);
            self.ins().iadd(base, offset)
        };
        if node.args[2].get().is_none() {
            return pointer;
        }
        let on = word(self, 2);
        let sink = self.sink;
        let sink = self.ins().stack_addr(I64, sink, 0);
        let sink = self.ins().iadd_imm_s(sink, -i64::from(access.displacement));
        self.ins().select(on, pointer, sink)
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
            (Addressing::Consecutive, 4) => self.ins().load(I32X4, FLAGS, pointer, access.displacement),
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
        let (ty, first) = if let Addressing::Pairs(first) = access.layout {
            (I64X2, first)
        } else {
            (I32X4, 0)
        };
        let zero = self.words(ty, [0; 4]);
        let gathered = (0..ty.lane_count() as u8).fold(zero, |result, index| {
            let pointer = self.lane_pointer(node, access, first + index);
            let element = self.load_scalar(ty.lane_type(), pointer, access);
            self.ins().insertlane(result, element, index)
        });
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
            for lane in 0..4 {
                let pointer = self.lane_pointer(node, access, lane);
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
