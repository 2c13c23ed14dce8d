//! Atomics, done lane by lane in rising order. Shared memory belongs to one thread, so there they are plain accesses.

use compiler::ir::{AtomicOp, BinaryOp, Flags, Inst, Scan, Space, Type, Value};
use reactor::{Address, Bool, Int, Label, Long, Var, for_each_lane, if_else, jump_if, lanes};

use super::access::{Access, Bounds};
use crate::lower::arithmetic::binary;
use crate::lower::emitter::Emitter;
use crate::lower::subgroup::reduce;
use crate::lower::value::{Val, Words, is_full, word_count};

/// The operation that combines the old value with the operand, if that is what an atomic does.
fn combiner(op: AtomicOp) -> Option<BinaryOp> {
    Some(match op {
        AtomicOp::Add => BinaryOp::IAdd,
        AtomicOp::Sub => BinaryOp::ISub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::FAdd => BinaryOp::FAdd,
        AtomicOp::FMin => BinaryOp::NMin,
        AtomicOp::FMax => BinaryOp::NMax,
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange => return None,
    })
}

fn native(op: AtomicOp) -> Option<reactor::AtomicOp> {
    use reactor::AtomicOp as Native;
    Some(match op {
        AtomicOp::Store | AtomicOp::Exchange => Native::Exchange,
        AtomicOp::Add => Native::Add,
        AtomicOp::Sub => Native::Sub,
        AtomicOp::And => Native::And,
        AtomicOp::Or => Native::Or,
        AtomicOp::Xor => Native::Xor,
        AtomicOp::UMin => Native::MinU,
        AtomicOp::UMax => Native::MaxU,
        AtomicOp::SMin => Native::MinS,
        AtomicOp::SMax => Native::MaxS,
        _ => return None,
    })
}

/// One atomic operation on uniform values.
#[derive(Clone, Copy)]
struct Operation {
    op: AtomicOp,
    ty: Type,
    /// Other threads may access the memory.
    contended: bool,
    flushes: bool,
}

impl Operation {
    /// The words of the value that the operation leaves in memory, unless it is a comparison.
    fn updated(self, old: &[Int], operand: &Words) -> Words {
        let Some(op) = combiner(self.op) else {
            return operand.clone();
        };
        let [old, operand] = [old, operand].map(|words| Val::from_words(self.ty, words));
        let mut words = binary(op, old, operand, self.ty).to_words(self.ty);
        if self.flushes {
            let (exponent, sign): (u32, u32) = match self.ty {
                Type::F16 => (0x7c00, 1 << 15),
                Type::F32 => (0x7f80_0000, 1 << 31),
                _ => (0x7ff0_0000, 1 << 31),
            };
            let last = words.len() - 1;
            let denormal = (words[last] & exponent).eq(0);
            for (index, word) in words.iter_mut().enumerate() {
                *word = denormal.select(*word & if index == last { sign } else { 0 }, *word);
            }
        }
        words
    }

    /// An operation on a half, done on the word that holds it.
    fn run_on_half(self, address: Address, operands: &[Words]) -> Int {
        let word = (address.pointer() & !3i64).at(0);
        let shift = (address.pointer().low() & 2) << 3;
        let seen = Var::uniform(word.atomic_load::<Int>());
        if let Some(operand) = operands.first() {
            let retry = Label::new();
            retry.bind();
            let old = seen.get();
            let half = self.updated(&[old >> shift & 0xffff], operand)[0];
            seen.set(word.compare_exchange(old, old & !(Int::from(0xffff) << shift) | half << shift));
            jump_if(seen.get().ne(old), retry);
        }
        seen.get() >> shift & 0xffff
    }

    fn run(self, address: Address, operands: &[Words]) -> Words {
        macro_rules! run {
            ($class:ty, $integer:expr, $accessor:ident) => {{
                let bits = |words: &[Int]| Val::from_words($integer, words).$accessor();
                let words = |bits: $class| Val::from(bits).to_words($integer);
                let updated = |old: $class| match self.op {
                    AtomicOp::CompareExchange => old.eq(bits(&operands[1])).select(bits(&operands[0]), old),
                    _ => bits(&self.updated(&words(old), &operands[0])),
                };
                words(match (self.op, native(self.op)) {
                    (AtomicOp::Load, _) => address.atomic_load(),
                    _ if !self.contended => {
                        let old = address.load();
                        address.store(updated(old));
                        old
                    }
                    (_, Some(op)) => address.atomic(op, bits(&operands[0])),
                    (AtomicOp::CompareExchange, _) => address.compare_exchange(bits(&operands[1]), bits(&operands[0])),
                    _ => {
                        let seen = Var::uniform(address.atomic_load::<$class>());
                        let retry = Label::new();
                        retry.bind();
                        let old = seen.get();
                        seen.set(address.compare_exchange(old, updated(old)));
                        jump_if(seen.get().ne(old), retry);
                        old
                    }
                })
            }};
        }
        match self.ty.bytes() {
            2 => Words::from_slice(&[self.run_on_half(address, operands)]),
            4 => run!(Int, Type::I32, int),
            _ => run!(Long, Type::I64, long),
        }
    }
}

impl Emitter<'_> {
    pub(in crate::lower) fn atomic(&mut self, inst: &Inst, space: Space, op: AtomicOp) {
        let operands = &inst.args[space.address_args()..];
        let result = inst.results.first().copied();
        let operation = self.operation_of(inst, op, operands, space != Space::Shared);
        let mask = if op == AtomicOp::Load {
            self.mask
        } else {
            self.effect_mask()
        };
        let words = self.with_access(inst, space, &[], mask, word_count(operation.ty), |this, access| {
            this.atomic_lanes(&access, operation, operands, result)
        });
        result
            .into_iter()
            .for_each(|result| self.set(result, Val::from_words(operation.ty, &words)));
    }

    /// An atomic at host addresses that are valid in the lanes of `mask`. It gives the words of the result.
    pub(in crate::lower) fn atomic_at(
        &mut self,
        addresses: Long,
        mask: Bool,
        op: AtomicOp,
        operands: &[Value],
        inst: &Inst,
    ) -> Vec<Int> {
        let operation = self.operation_of(inst, op, operands, true);
        let result = inst.results.first().copied();
        self.for_each_key(
            &[addresses.high()],
            mask,
            word_count(operation.ty),
            |this, high, mask| {
                let access = this.access(Long::join(0, high[0]), Bounds::Trusted, addresses.low(), mask);
                this.atomic_lanes(&access, operation, operands, result)
            },
        )
    }

    fn operation_of(&self, inst: &Inst, op: AtomicOp, operands: &[Value], contended: bool) -> Operation {
        let ty = self.program.ty(*inst.results.first().unwrap_or_else(|| &operands[0]));
        Operation {
            op,
            ty,
            contended,
            flushes: inst.flags.contains(Flags::FLUSH),
        }
    }

    fn atomic_lanes(
        &self,
        access: &Access,
        operation: Operation,
        operands: &[Value],
        result: Option<Value>,
    ) -> Vec<Int> {
        let Operation { op, ty, .. } = operation;
        let count = word_count(operation.ty);
        let offsets = access.offsets.lanes & !(ty.bytes() - 1);
        let (fits, base, offsets) = match access.bounds {
            Bounds::Padded(size) => (true.into(), access.base.at(0), offsets.min_u(size.next_multiple_of(8))),
            _ => access.admit(offsets, 0..ty.bytes() as i32, u32::MAX),
        };
        let mask = access.mask & fits;

        // Integer operands for one address are combined first, which gives each lane the value it would have seen.
        if let Some(combine) = combiner(op).filter(|_| offsets.is_uniform() && ty.is_int()) {
            let among = if combine == BinaryOp::ISub {
                BinaryOp::IAdd
            } else {
                combine
            };
            let scan = |scan| reduce(among, scan, self.get(operands[0]), ty, mask);
            let run = || {
                operation
                    .run(base.at(offsets), &[scan(Scan::Reduce).to_words(ty)])
                    .to_vec()
            };
            let old = if_else(mask.any(), run, || vec![Int::from(0); count]);
            return binary(combine, Val::from_words(ty, &old), scan(Scan::Exclusive), ty)
                .to_words(ty)
                .to_vec();
        }

        let mut rows = count..;
        let mut stage = |word: Int| {
            let row = access.row(rows.next().expect("the range is endless"));
            if !word.is_uniform() {
                row.store_for_lanes(word);
            }
            move |lane: Int| {
                if word.is_uniform() {
                    word
                } else {
                    row.at(lane * 4).load()
                }
            }
        };
        let offset = stage(offsets);
        let operands: Vec<Vec<_>> = operands
            .iter()
            .map(|&value| self.get(value).to_words(ty).into_iter().map(&mut stage).collect())
            .collect();
        let wanted = if result.is_some_and(|result| self.prologue.used[result.index()]) {
            count
        } else {
            0
        };
        let run = |lane: Int| {
            let operands: Vec<Words> = operands
                .iter()
                .map(|words| words.iter().map(|word| word(lane)).collect())
                .collect();
            let old = operation.run(base.at(offset(lane)), &operands);
            (0..wanted).for_each(|word| access.row(word).at(lane * 4).store(old[word]));
        };
        if is_full(mask) && !operation.contended && lanes() <= 16 {
            (0..lanes() as u32).map(Int::from).for_each(run);
        } else {
            for_each_lane(mask, run);
        }
        let word = |word| {
            if word < wanted {
                mask.select(access.row(word).consecutive().load::<Int>(), 0)
            } else {
                0.into()
            }
        };
        (0..count).map(word).collect()
    }
}
