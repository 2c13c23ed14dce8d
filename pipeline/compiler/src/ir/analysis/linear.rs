//! Integers as sums of other values with constant factors, which tells how far apart two addresses are.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{BinaryOp, Inst, OffsetOp, Op, Program, Type, Value};

/// Sums with more terms are not taken apart.
const MAX_TERMS: usize = 8;

/// Values with their factors, sorted by value.
pub type Terms = SmallVec<[(Value, u32); 3]>;

/// `constant + Σ factor × value`, wrapping at the width of the type. An `I64` keeps only its low half.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub terms: Terms,
    pub constant: u32,
}

impl Linear {
    fn plus(mut self, other: &Linear, factor: u32) -> Linear {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, own) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(own.wrapping_mul(factor)),
                Err(index) => self.terms.insert(index, (value, own.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

/// The linear form of every `I32` and `I64` of a program.
pub struct Linears<'a> {
    program: &'a Program,
    forms: Vec<Option<Box<Linear>>>,
    /// The forms that limited offsets and indices have while they are in bounds.
    unlimited: FxHashMap<Value, Linear>,
}

impl<'a> Linears<'a> {
    /// Takes the program's sums apart.
    pub fn new(program: &'a Program) -> Self {
        let mut linears = Linears {
            program,
            forms: vec![None; program.value_count()],
            unlimited: FxHashMap::default(),
        };
        program.body.for_each_inst(&mut |inst| {
            if let Some(form) = linears.of_inst(inst).filter(|form| form.terms.len() <= MAX_TERMS) {
                linears.forms[inst.results[0].index()] = Some(Box::new(form));
            } else if let Op::Offset(OffsetOp::Limit { .. } | OffsetOp::Sum) = inst.op {
                let sum = inst
                    .args
                    .iter()
                    .fold(Linear::default(), |sum, &arg| sum.plus(&linears.in_bounds(arg), 1));
                linears.unlimited.insert(inst.results[0], sum);
            }
        });
        linears
    }

    /// The form of a value, which at worst is the value itself.
    pub fn of(&self, value: Value) -> Linear {
        match (&self.forms[value.index()], self.program.as_constant(value)) {
            (Some(form), _) => (**form).clone(),
            (None, Some(bits)) => Linear {
                terms: Terms::new(),
                constant: bits as u32,
            },
            (None, None) => Linear {
                terms: [(value, 1)].into_iter().collect(),
                constant: 0,
            },
        }
    }

    /// The form that an offset has if no limit applies to it.
    pub fn in_bounds(&self, offset: Value) -> Linear {
        let Linear { terms, constant } = self.of(offset);
        terms.into_iter().fold(
            Linear {
                terms: Terms::new(),
                constant,
            },
            |sum, (value, factor)| {
                sum.plus(
                    &self.unlimited.get(&value).cloned().unwrap_or_else(|| self.of(value)),
                    factor,
                )
            },
        )
    }

    fn of_inst(&self, inst: &Inst) -> Option<Linear> {
        let (Op::Binary(op), &[a, b]) = (&inst.op, &inst.args[..]) else {
            return None;
        };
        // Only small constants take part in an `I64`, so that a small difference of low halves is the true one.
        let constant = |value| self.program.as_constant(value);
        let is_large = |value| constant(value).is_some_and(|bits| (bits as i64).unsigned_abs() >= 1 << 16);
        match self.program.ty(a) {
            Type::I32 => {}
            Type::I64 if !is_large(a) && !is_large(b) && (*op != BinaryOp::Shl || constant(b)? < 16) => {}
            _ => return None,
        }
        let scaled = |value, factor: u64| Linear::default().plus(&self.of(value), factor as u32);
        let form = match op {
            BinaryOp::IAdd => self.of(a).plus(&self.of(b), 1),
            BinaryOp::ISub => self.of(a).plus(&self.of(b), u32::MAX),
            BinaryOp::IMul => constant(b)
                .map(|factor| scaled(a, factor))
                .or_else(|| Some(scaled(b, constant(a)?)))?,
            BinaryOp::Shl => scaled(a, 1 << (constant(b)? % 32)),
            _ => return None,
        };
        let is_small = |number: u32| (number as i32).unsigned_abs() < 1 << 14;
        let exact = is_small(form.constant) && form.terms.iter().all(|term| is_small(term.1));
        (self.program.ty(a) == Type::I32 || exact).then_some(form)
    }
}
