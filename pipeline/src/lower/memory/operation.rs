//! One atomic operation, on uniform values.

use compiler::ir::{AtomicOp, BinaryOp, Type};
use reactor::{Address, Int, Label, Long, Var, if_then, jump_if};

use crate::lower::arithmetic::binary;
use crate::lower::subgroup::identity;
use crate::lower::value::{Val, Words};

/// The operation that combines the old value with the operand, if that is what an atomic does.
pub(super) fn combiner(op: AtomicOp) -> Option<BinaryOp> {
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

/// What an atomic does, and to which type.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub op: AtomicOp,
    pub ty: Type,
    /// Other threads may access the memory.
    pub contended: bool,
    /// It orders other accesses, which takes a locked instruction even if the memory stays as it is.
    pub orders: bool,
    pub flushes: bool,
}

impl Operation {
    /// The operation that makes one operand of two, if that gives the same result.
    pub fn merger(self) -> Option<BinaryOp> {
        match combiner(self.op).filter(|_| self.ty.is_int())? {
            BinaryOp::ISub => Some(BinaryOp::IAdd),
            op => Some(op),
        }
    }

    /// The operand that changes nothing, for an operation with a [`Operation::merger`].
    pub fn identity(self) -> Words {
        identity(self.merger().expect("the caller's duty"), self.ty).to_words(self.ty)
    }

    /// Whether memory often holds the result already. A load then spares the lock, and leaves the line shared.
    fn is_often_idle(self) -> bool {
        use AtomicOp::*;
        matches!(self.op, And | Or | UMin | UMax | SMin | SMax | FMin | FMax)
    }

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

    /// Gives the words that were in memory.
    pub fn run(self, address: Address, operands: &[Words]) -> Words {
        macro_rules! run {
            ($class:ty, $integer:expr, $accessor:ident) => {{
                let bits = |words: &[Int]| Val::from_words($integer, words).$accessor();
                let words = |bits: $class| Val::from(bits).to_words($integer);
                let updated = |old: $class| match self.op {
                    AtomicOp::CompareExchange => old.eq(bits(&operands[1])).select(bits(&operands[0]), old),
                    _ => bits(&self.updated(&words(old), &operands[0])),
                };
                let locked = || match (self.op, native(self.op)) {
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
                };
                words(if self.op == AtomicOp::Load {
                    address.atomic_load()
                } else if !self.contended {
                    let old = address.load();
                    address.store(updated(old));
                    old
                } else if self.is_often_idle() && !self.orders {
                    let old = Var::uniform(address.atomic_load::<$class>());
                    if_then(updated(old.get()).ne(old.get()), || old.set(locked()));
                    old.get()
                } else {
                    locked()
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
