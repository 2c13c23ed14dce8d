//! Upper bounds of `I32`s, taken as unsigned, and the comparisons that those decide.
//!
//! Most indices of a compute shader are made of invocation ids, which are small. A bound holds for invocations that
//! are running.

use crate::ir::{BinaryOp, CompareOp, Inst, MAX_WORKGROUP_ID, OffsetOp, Op, Program, SystemValue, Type, Value};

/// The bound of a value of which nothing is known.
pub(super) const UNBOUNDED: u32 = u32::MAX;
/// A value with no greater bound is the same whether it is taken as signed or not.
pub(super) const POSITIVE: u32 = i32::MAX as u32;

/// The least number of the form `2ⁿ - 1` that is no less than `bound`.
pub(super) fn all_bits(bound: u32) -> u32 {
    u32::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

/// The bound of the `I32` that an operation gives. `bound_of` has those of its `I32` arguments.
pub(super) fn of_result(program: &Program, op: &Op, args: &[Value], bound_of: impl Fn(Value) -> u32) -> u32 {
    match (op, args) {
        (&Op::System(value), _) => of_system_value(program, value),
        (&Op::Binary(op), &[a, b]) => of_binary(op, bound_of(a), bound_of(b), program.as_constant(b).is_some()),
        (Op::Select, &[_, a, b]) => bound_of(a).max(bound_of(b)),
        (Op::UConvert, &[a]) => program.ty(a).mask() as u32,
        (Op::Offset(OffsetOp::Index(_)), &[a]) => bound_of(a),
        _ => UNBOUNDED,
    }
}

fn of_system_value(program: &Program, value: SystemValue) -> u32 {
    // Outside a compute shader the sizes are zero, and this wraps to no bound.
    let below = |count: u32| count.wrapping_sub(1);
    let invocations: u32 = program.local_size.iter().product();
    match value {
        SystemValue::LocalInvocationId(axis) => below(program.local_size[usize::from(axis)]),
        SystemValue::LocalInvocationIndex => below(invocations),
        SystemValue::SubgroupId => below(invocations.div_ceil(program.subgroup_size.max(1))),
        SystemValue::SubgroupInvocation => below(program.subgroup_size),
        SystemValue::WorkgroupId(_) => MAX_WORKGROUP_ID,
        _ => UNBOUNDED,
    }
}

fn of_binary(op: BinaryOp, a: u32, b: u32, b_is_constant: bool) -> u32 {
    use BinaryOp::*;
    match op {
        IAdd => a.saturating_add(b),
        IMul => a.saturating_mul(b),
        Shl if b < 32 => a.saturating_mul(1 << b),
        UShr if b_is_constant => a >> (b % 32),
        UDiv if b_is_constant => a / b.max(1),
        UShr | UDiv => a,
        UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        URem => a.min(b.saturating_sub(1)),
        And | UMin => a.min(b),
        UMax | SMax | SMin => a.max(b),
        Or | Xor => all_bits(a | b),
        _ => UNBOUNDED,
    }
}

/// The bounds of the values that a walk through a program has met.
pub(super) struct Bounds(Vec<u32>);

impl Bounds {
    pub fn new(program: &Program) -> Bounds {
        let initial = |value| program.as_constant(value).map_or(UNBOUNDED, |bits| bits as u32);
        Bounds((0..program.value_count() as u32).map(Value).map(initial).collect())
    }

    pub fn of(&self, value: Value) -> u32 {
        self.0.get(value.index()).copied().unwrap_or(UNBOUNDED)
    }

    pub fn set(&mut self, value: Value, bound: u32) {
        self.0[value.index()] = bound;
    }

    /// Moves past an instruction.
    pub fn note(&mut self, program: &Program, inst: &Inst) {
        if let &[result] = &inst.results[..]
            && program.ty(result) == Type::I32
        {
            self.set(result, of_result(program, &inst.op, &inst.args, |arg| self.of(arg)));
        }
    }
}

/// A constant plus a value that is at most `spread`, wrapping. Without that value it may be of any type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub base: Option<Value>,
    pub spread: u32,
    pub constant: u64,
}

impl Span {
    pub fn constant(bits: u64) -> Span {
        Span {
            base: None,
            spread: 0,
            constant: bits,
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        self.base.is_none().then_some(self.constant)
    }

    /// The sum of two `I32`s, if one is a constant.
    pub fn plus(self, other: Span) -> Option<Span> {
        let constant = (self.constant as u32).wrapping_add(other.constant as u32).into();
        match (self.base, other.base) {
            (_, None) => Some(Span { constant, ..self }),
            (None, _) => Some(Span { constant, ..other }),
            _ => None,
        }
    }

    /// The least and the greatest value of an `I32`; `None` if it may wrap.
    fn ends(self, is_signed: bool) -> Option<(i64, i64)> {
        let (least, limit) = match is_signed {
            true => (i64::from(self.constant as i32), POSITIVE),
            false => (i64::from(self.constant as u32), UNBOUNDED),
        };
        let greatest = least + i64::from(self.spread);
        (greatest <= limit.into()).then_some((least, greatest))
    }

    /// What a comparison of two `I32`s gives, if that is always the same.
    pub fn compare(self, op: CompareOp, other: Span) -> Option<bool> {
        use CompareOp::*;
        let is_signed = matches!(op, SLt | SLe);
        let (a_least, a_greatest) = self.ends(is_signed)?;
        let (b_least, b_greatest) = other.ends(is_signed)?;
        // The range of `other - self`.
        let (least, greatest) = match self.base == other.base {
            true => (b_least - a_least, b_least - a_least),
            false => (b_least - a_greatest, b_greatest - a_least),
        };
        match op {
            ULt | SLt if least > 0 || greatest <= 0 => Some(least > 0),
            ULe | SLe if least >= 0 || greatest < 0 => Some(least >= 0),
            IEq | INe if least > 0 || greatest < 0 => Some(op == INe),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::fold::fold;

    const NUMBERS: [u32; 9] = [0, 1, 3, 5, 32, 1000, POSITIVE - 2, POSITIVE + 1, u32::MAX - 2];

    fn pairs() -> impl Iterator<Item = (u32, u32)> + Clone {
        NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| (a, b)))
    }

    fn evaluate(op: Op, a: u32, b: u32) -> u32 {
        fold(&op, Type::I32, &[a.into(), b.into()], Type::I32).unwrap() as u32
    }

    #[test]
    fn results_keep_to_their_bounds() {
        use BinaryOp::*;
        let ops = [
            IAdd, IMul, Shl, UShr, UDiv, UMulHigh, URem, And, UMin, UMax, SMax, SMin, Or, Xor,
        ];
        for op in ops {
            for ((a, a_bound), (b, b_bound)) in pairs().flat_map(|a| pairs().map(move |b| (a, b))) {
                if a <= a_bound && b <= b_bound {
                    let bound = of_binary(op, a_bound, b_bound, b == b_bound);
                    assert!(evaluate(Op::Binary(op), a, b) <= bound, "{op:?} {a} {b}");
                }
            }
        }
    }

    #[test]
    fn decided_comparisons_hold_at_both_ends() {
        use CompareOp::*;
        let span = |base, spread, constant: u32| Span {
            base: Some(Value(base)),
            spread,
            constant: constant.into(),
        };
        for op in [IEq, INe, ULt, ULe, SLt, SLe] {
            for ((a, b), spread) in pairs().flat_map(|pair| NUMBERS.map(|spread| (pair, spread))) {
                for (x, y) in [(0, 0), (spread, spread), (0, spread), (spread, 0)] {
                    let holds = evaluate(Op::Compare(op), a.wrapping_add(x), b.wrapping_add(y)) != 0;
                    let decided = span(0, spread, a).compare(op, span(u32::from(x != y), spread, b));
                    assert_ne!(decided, Some(!holds), "{op:?} {a} {b} {spread}");
                }
            }
        }
        assert_eq!(span(0, 15, 48).compare(ULt, Span::constant(64)), Some(true));
    }
}
