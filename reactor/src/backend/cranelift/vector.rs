//! Nodes with a vector result.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16X8, I32, I32X4};
use cranelift_codegen::ir::{self as clif, InstBuilder, Value};

use super::Translator;
use crate::ir::{FloatCond, Id, Node, Op, Packed, PairOp, Rounding, Type};

impl Translator<'_> {
    /// The node's arguments as vectors of `ty`; the last fills any that it lacks.
    fn operands<const N: usize>(&mut self, node: &Node, ty: clif::Type) -> [Value; N] {
        let mut last = None;
        std::array::from_fn(|index| {
            let is_last = index > 0 && index + 1 == node.args.len();
            let operand = if is_last { Self::last_operand } else { Self::vector };
            last = node.args.get(index).map(|&arg| operand(self, arg, ty)).or(last);
            last.expect("the node has an argument")
        })
    }

    pub(super) fn vector_node(&mut self, node: &Node) -> Value {
        let function = self.function;
        match node.op {
            Op::Splat => {
                let mut scalar = self.value(node.args[0]);
                if node.ty == Type::Bool {
                    scalar = self.ins().bmask(I32, scalar);
                }
                self.ins().splat(I32X4, scalar)
            }
            Op::FromMask => {
                let bits = self.value(node.args[0]);
                let bits = self.ins().ireduce(I32, bits);
                let bits = self.ins().splat(I32X4, bits);
                let own = self.words(I32X4, [1, 2, 4, 8]);
                let picked = self.ins().band(bits, own);
                self.ins().icmp(IntCC::Equal, picked, own)
            }
            Op::Select => self.select(node),
            Op::Shuffle(table) => {
                let [a, b] = self.operands(node, I8X16);
                self.shuffle(a, b, 4, |lane| function[table][lane] as usize)
            }
            Op::Permute => {
                let bytes = self.vector(node.args[0], I8X16);
                let lanes = self.vector(node.args[1], I32X4);
                self.permute(bytes, lanes)
            }
            Op::Shl | Op::ShrS | Op::ShrU => self.shift(node),
            Op::MulHighS | Op::MulHighU => {
                let [a, b] = self.operands(node, I32X4);
                let [low, high] = self.products(a, b, node.op == Op::MulHighS);
                self.shuffle(low, high, 4, |lane| 2 * lane + 1)
            }
            Op::Packed(op) => self.packed(op, node),
            Op::Pairs(op) => self.pairs(op, node),
            Op::Longs(op) => self.longs(op, node),
            Op::FromInt => {
                let [a] = self.operands(node, I32X4);
                self.ins().fcvt_from_sint(F32X4, a)
            }
            Op::ToInt => {
                let [a] = self.operands(node, F32X4);
                self.truncate_lanes(a)
            }
            op if matches!(op, Op::FCmp(_)) || node.ty == Type::Float => self.float(op, node, F32X4),
            op => {
                let [a, b] = self.operands(node, I32X4);
                self.integer(op, a, b)
            }
        }
    }

    fn select(&mut self, node: &Node) -> Value {
        let [mask, a, b] = [0, 1, 2].map(|index| node.args[index]);
        let mask = self.vector(mask, I32X4);
        match [a, b].map(|arm| self.constant_words(arm) == Some([0; 4])) {
            [_, true] => {
                let a = self.last_operand(a, I32X4);
                self.ins().band(mask, a)
            }
            [true, _] => {
                let opposite = self.ins().bnot(mask);
                let b = self.last_operand(b, I32X4);
                self.ins().band(b, opposite)
            }
            _ => {
                let b = self.vector(b, I32X4);
                let a = self.last_operand(a, I32X4);
                self.blend(mask, a, b)
            }
        }
    }

    pub(super) fn blend(&mut self, mask: Value, a: Value, b: Value) -> Value {
        if self.x86 {
            self.ins().blendv(mask, a, b)
        } else {
            self.ins().bitselect(mask, a, b)
        }
    }

    /// Picks elements of `bytes` bytes from `a` and `b` laid end to end.
    pub(super) fn shuffle(&mut self, a: Value, b: Value, bytes: usize, source: impl Fn(usize) -> usize) -> Value {
        let sources: [u8; 16] = std::array::from_fn(|byte| (source(byte / bytes) * bytes + byte % bytes) as u8);
        let sources = self.cursor.func.dfg.immediates.push(sources[..].into());
        let [a, b] = [a, b].map(|input| self.cast(input, I8X16));
        self.ins().shuffle(a, b, sources)
    }

    /// Picks bytes by index; one of 128 or more gives zero.
    fn swizzle(&mut self, bytes: Value, indices: Value) -> Value {
        if self.x86 {
            self.ins().x86_pshufb(bytes, indices)
        } else {
            self.ins().swizzle(bytes, indices)
        }
    }

    pub(super) fn permute(&mut self, bytes: Value, lanes: Value) -> Value {
        let [mask, stride, within] = [3, 0x0404_0404, 0x0302_0100].map(|word| self.words(I32X4, [word; 4]));
        let lanes = self.ins().band(lanes, mask);
        let starts = self.ins().imul(lanes, stride);
        let indices = self.ins().iadd(starts, within);
        let indices = self.cast(indices, I8X16);
        self.swizzle(bytes, indices)
    }

    fn shift(&mut self, node: &Node) -> Value {
        let value = self.vector(node.args[0], I32X4);
        let count = &self.function[node.args[1]];
        if count.op == Op::Splat {
            let count = self.value(count.args[0]);
            return self.integer(node.op, value, count);
        }
        let counts = self.vector(node.args[1], I32X4);
        if node.op == Op::Shl {
            let powers = self.powers_of_two(counts);
            return self.ins().imul(value, powers);
        }
        // Each bit of the count decides on one shift by a constant.
        (0..5).fold(value, |value, bit| {
            let mut is_set = self.ins().ishl_imm_u(counts, 31 - bit);
            if !self.x86 {
                is_set = self.ins().sshr_imm_u(is_set, 31);
            }
            let count = self.ins().iconst(I32, 1 << bit);
            let shifted = self.integer(node.op, value, count);
            self.blend(is_set, shifted, value)
        })
    }

    /// Two to the power of each count below 32, made as a float.
    fn powers_of_two(&mut self, counts: Value) -> Value {
        let exponents = self.ins().ishl_imm_u(counts, 23);
        let one = self.last_words(I32X4, [1f32.to_bits(); 4]);
        let floats = self.ins().iadd(exponents, one);
        let floats = self.cast(floats, F32X4);
        // The last is out of range, and so gives the most negative integer, which has the same bits.
        self.truncate_lanes(floats)
    }

    /// The even and the odd 16-bit elements of a vector, each extended to its lane.
    fn halves(&mut self, id: Id, signed: bool) -> [Value; 2] {
        if let Some(&halves) = self.halves.get(&(id, signed)) {
            return halves;
        }
        let value = self.vector(id, I32X4);
        let halves = if signed {
            let raised = self.ins().ishl_imm_u(value, 16);
            [raised, value].map(|half| self.ins().sshr_imm_u(half, 16))
        } else {
            let low = self.last_words(I32X4, [0xffff; 4]);
            [self.ins().band(value, low), self.ins().ushr_imm_u(value, 16)]
        };
        self.halves.insert((id, signed), halves);
        halves
    }

    /// The high halves of the 16-bit products, for x86, whose own instruction Cranelift cannot be made to pick.
    fn high_products(&mut self, node: &Node, signed: bool) -> Value {
        let [a, b] = [0, 1].map(|index| self.halves(node.args[index], signed));
        let [even, odd] = [0, 1].map(|half| self.ins().imul(a[half], b[half]));
        let even = self.ins().ushr_imm_u(even, 16);
        self.shuffle(even, odd, 2, |half| half + half % 2 * 8)
    }

    /// The double-width products of the lower and of the upper lanes.
    fn products(&mut self, a: Value, b: Value, signed: bool) -> [Value; 2] {
        [false, true].map(|upper| {
            let [a, b] = [a, b].map(|value| match (signed, upper) {
                (true, false) => self.ins().swiden_low(value),
                (true, true) => self.ins().swiden_high(value),
                (false, false) => self.ins().uwiden_low(value),
                (false, true) => self.ins().uwiden_high(value),
            });
            self.ins().imul(a, b)
        })
    }

    fn truncate_lanes(&mut self, floats: Value) -> Value {
        if self.x86 {
            return self.ins().x86_cvtt2dq(I32X4, floats);
        }
        let (limit, lowest) = (
            self.words(F32X4, [2147483648f32.to_bits(); 4]),
            self.words(I32X4, [1 << 31; 4]),
        );
        let fits = self.ins().fcmp(FloatCC::LessThan, floats, limit);
        let saturated = self.ins().fcvt_to_sint_sat(I32X4, floats);
        self.ins().bitselect(fits, saturated, lowest)
    }

    fn float(&mut self, op: Op, node: &Node, ty: clif::Type) -> Value {
        let [a, b] = match op {
            Op::Fma => return self.fused(node, ty),
            // These use each operand twice, so neither can stay in memory.
            Op::FMin | Op::FMax => [0, 1].map(|index| self.vector(node.args[index], ty)),
            _ => self.operands(node, ty),
        };
        match op {
            Op::FAdd => self.ins().fadd(a, b),
            Op::FSub => self.ins().fsub(a, b),
            Op::FMul => self.ins().fmul(a, b),
            Op::FDiv => self.ins().fdiv(a, b),
            Op::Sqrt => self.ins().sqrt(a),
            Op::FAbs if self.x86 => {
                let magnitude = self.last_words(ty, [!0 >> 1; 4]);
                self.ins().band(a, magnitude)
            }
            Op::FAbs => self.ins().fabs(a),
            Op::FNeg => self.ins().fneg(a),
            Op::Round(Rounding::Nearest) => self.ins().nearest(a),
            Op::Round(Rounding::Down) => self.ins().floor(a),
            Op::Round(Rounding::Up) => self.ins().ceil(a),
            Op::Round(Rounding::Zero) => self.ins().trunc(a),
            // On x86, Cranelift turns exactly this shape into `minps` or `maxps`.
            Op::FMin | Op::FMax => {
                let (less, greater) = if op == Op::FMin { (a, b) } else { (b, a) };
                let first = self.ins().fcmp(FloatCC::LessThan, less, greater);
                let first = self.cast(first, ty);
                let chosen = self.ins().bitselect(first, a, b);
                if self.x86 { chosen } else { self.flushed(chosen, ty) }
            }
            Op::FCmp(cond) => self.compare(cond, a, b),
            _ => unreachable!("{op:?} is expanded before code generation"),
        }
    }

    /// A value, or zero if it is a denormal and the thread flushes those. x86's minimum and maximum do this themselves.
    fn flushed(&mut self, value: Value, ty: clif::Type) -> Value {
        let one = if ty == F64X2 {
            self.ins().f64const(1.0)
        } else {
            self.ins().f32const(1.0)
        };
        let ones = self.ins().splat(ty, one);
        self.ins().fmul(value, ones)
    }

    /// On x86 the first factor is overwritten, and one of the other operands may be in memory.
    fn fused(&mut self, node: &Node, ty: clif::Type) -> Value {
        let [mut a, mut b, c] = [0, 1, 2].map(|index| node.args[index]);
        let is_constant = |id: Id| self.constant_words(id).is_some();
        let is_addend_last = is_constant(c) || !is_constant(b);
        if is_addend_last && !self.dies(a) && (is_constant(b) || self.dies(b)) {
            (a, b) = (b, a);
        }
        let a = self.vector(a, ty);
        let (b, c) = if is_addend_last {
            (self.vector(b, ty), self.last_operand(c, ty))
        } else {
            let c = self.vector(c, ty);
            (self.last_operand(b, ty), c)
        };
        self.ins().fma(a, b, c)
    }

    fn compare(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        match cond {
            FloatCond::Eq => self.ins().fcmp(FloatCC::Equal, a, b),
            FloatCond::NotEq => self.ins().fcmp(FloatCC::NotEqual, a, b),
            FloatCond::Lt => self.ins().fcmp(FloatCC::LessThan, a, b),
            FloatCond::Le => self.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
            FloatCond::NotLt if self.x86 => self.ins().fcmp(FloatCC::UnorderedOrGreaterThanOrEqual, a, b),
            FloatCond::NotLe if self.x86 => self.ins().fcmp(FloatCC::UnorderedOrGreaterThan, a, b),
            FloatCond::Unordered if self.x86 => self.ins().fcmp(FloatCC::Unordered, a, b),
            FloatCond::Ordered => {
                let [a, b] = [a, b].map(|value| self.ins().fcmp(FloatCC::Equal, value, value));
                self.ins().band(a, b)
            }
            _ => {
                let opposite = self.compare(cond.negated(), a, b);
                self.ins().bnot(opposite)
            }
        }
    }

    fn pairs(&mut self, op: PairOp, node: &Node) -> Value {
        let op = match op {
            PairOp::Add => Op::FAdd,
            PairOp::Sub => Op::FSub,
            PairOp::Mul => Op::FMul,
            PairOp::Div => Op::FDiv,
            PairOp::Min => Op::FMin,
            PairOp::Max => Op::FMax,
            PairOp::Fma => Op::Fma,
            PairOp::Sqrt => Op::Sqrt,
            PairOp::Round(rounding) => Op::Round(rounding),
            PairOp::Cmp(cond) => Op::FCmp(cond),
            PairOp::FromFloat | PairOp::FromInt => {
                let [a] = self.operands(node, I8X16);
                let even = self.shuffle(a, a, 4, |lane| lane % 2 * 2);
                let even = self.cast(even, if op == PairOp::FromFloat { F32X4 } else { I32X4 });
                if op == PairOp::FromFloat {
                    return self.ins().fvpromote_low(even);
                }
                let longs = self.ins().swiden_low(even);
                return self.ins().fcvt_from_sint(F64X2, longs);
            }
            PairOp::ToFloat => {
                let [a] = self.operands(node, F64X2);
                let floats = self.ins().fvdemote(a);
                return self.shuffle(floats, floats, 4, |lane| lane / 2);
            }
            PairOp::ToInt => {
                let ([a], zero) = (self.operands(node, F64X2), self.words(I32X4, [0; 4]));
                return (0..2).fold(zero, |result, pair| {
                    let double = self.ins().extractlane(a, pair);
                    let int = self.truncate(double, I32);
                    self.ins().insertlane(result, int, 2 * pair)
                });
            }
        };
        self.float(op, node, F64X2)
    }

    fn packed(&mut self, op: Packed, node: &Node) -> Value {
        if self.x86 && matches!(op, Packed::MulHighU16 | Packed::MulHighS16) {
            return self.high_products(node, op == Packed::MulHighS16);
        }
        let on_bytes = matches!(
            op,
            Packed::AddSatU8 | Packed::SubSatU8 | Packed::AverageU8 | Packed::Bytes(_)
        );
        let [a, b] = self.operands(node, if on_bytes { I8X16 } else { I16X8 });
        match op {
            Packed::Add16 => self.ins().iadd(a, b),
            Packed::Sub16 => self.ins().isub(a, b),
            Packed::AddSatU16 | Packed::AddSatU8 => self.ins().uadd_sat(a, b),
            Packed::SubSatU16 | Packed::SubSatU8 => self.ins().usub_sat(a, b),
            Packed::Mul16 => self.ins().imul(a, b),
            Packed::MinS16 => self.ins().smin(a, b),
            Packed::MinU16 => self.ins().umin(a, b),
            Packed::MaxS16 => self.ins().smax(a, b),
            Packed::MaxU16 => self.ins().umax(a, b),
            Packed::AverageU8 => self.ins().avg_round(a, b),
            Packed::Shl16(count) => self.ins().ishl_imm_u(a, i64::from(count)),
            Packed::ShrS16(count) => self.ins().sshr_imm_u(a, i64::from(count)),
            Packed::ShrU16(count) => self.ins().ushr_imm_u(a, i64::from(count)),
            Packed::MulHighU16 | Packed::MulHighS16 => {
                let [low, high] = self.products(a, b, op == Packed::MulHighS16);
                self.shuffle(low, high, 2, |half| 2 * half + 1)
            }
            Packed::MulRound16 if self.x86 => self.ins().x86_pmulhrsw(a, b),
            Packed::MulRound16 => {
                let rounding = self.words(I32X4, [0x4000; 4]);
                let [low, high] = self.products(a, b, true).map(|product| {
                    let rounded = self.ins().iadd(product, rounding);
                    self.ins().sshr_imm_u(rounded, 15)
                });
                self.shuffle(low, high, 2, |half| 2 * half)
            }
            Packed::MulAdd16 => {
                let [low, high] = self.products(a, b, true);
                self.ins().iadd_pairwise(low, high)
            }
            Packed::MulAdd8 if self.x86 => {
                let [a, b] = [a, b].map(|value| self.cast(value, I8X16));
                self.ins().x86_pmaddubsw(b, a)
            }
            Packed::MulAdd8 => {
                let raised = [a, b].map(|value| self.ins().ishl_imm_u(value, 8));
                let [even, odd] = [raised, [a, b]].map(|[a, b]| {
                    let a = self.ins().ushr_imm_u(a, 8);
                    let b = self.ins().sshr_imm_u(b, 8);
                    self.ins().imul(a, b)
                });
                self.ins().sadd_sat(even, odd)
            }
            Packed::Bytes(sources) => {
                let indices = self.last_words(I8X16, std::array::from_fn(|lane| Packed::byte_indices(sources, lane)));
                self.swizzle(a, indices)
            }
        }
    }
}
