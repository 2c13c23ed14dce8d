//! The code for [`OffsetOp`], and shorter ways to the offset of an access that has one limited index.

use compiler::ir::offset::{MAX_RANGE, OUTSIDE};
use compiler::ir::{Inst, OffsetOp, Value};
use reactor::Int;

use super::access::{Access, Bounds};
use crate::lower::emitter::Emitter;
use crate::lower::value::spread;

/// What went into an [`OffsetOp::Limit`] that is not varying.
#[derive(Clone, Copy)]
pub(super) struct Unlimited {
    /// Lane 0.
    index: Int,
    bias: u32,
    /// No lane can reach the limit.
    is_small: bool,
}

impl Emitter<'_> {
    pub(in crate::lower) fn offset(&mut self, inst: &Inst, op: OffsetOp) -> Int {
        let arg = |index: usize| self.get_as(inst.args[index], inst.results[0]).int();
        let max = |index: usize| self.analysis.fact(inst.args[index]).max;
        match op {
            OffsetOp::Step { stride, backwards } => {
                let offset = arg(0);
                let index = arg(1);
                let sum = offset.extend_u() + index.extend_s() * stride;
                let is_allowed = offset.lt_u(OUTSIDE) & (index.ge_s(0) | backwards);
                (is_allowed & sum.high().eq(0)).select(sum.low().min_u(OUTSIDE), Int::from(OUTSIDE))
            }
            OffsetOp::Index(_) => arg(0),
            OffsetOp::Limit { bias, most } => {
                let index = arg(0);
                let is_small = max(0).saturating_add(bias) <= most;
                if !self.analysis.fact(inst.results[0]).is_varying() {
                    self.deferred
                        .indices
                        .insert(inst.results[0], Unlimited { index, bias, is_small });
                }
                if is_small {
                    index + bias
                } else {
                    (index + bias).min_u(most)
                }
            }
            OffsetOp::Sum if max(0).saturating_add(max(1)) <= OUTSIDE => arg(0) + arg(1),
            OffsetOp::Sum => {
                let first = arg(0).min_u(OUTSIDE);
                first + arg(1).min_u(Int::from(OUTSIDE) - first)
            }
        }
    }

    /// Spares an access whose lanes lie at known distances the work of limiting its index.
    pub(super) fn bypass_limit(&self, offset: Value, access: &mut Access) {
        let linear = self.prologue.linears.of(offset);
        let offsets = &mut access.offsets;
        let (&[(limited, stride)], Bounds::Checked(size), Some((first, ..))) =
            (&linear.terms[..], access.bounds, &mut offsets.affine)
        else {
            return;
        };
        let Some(&Unlimited { index, bias, is_small }) = self.deferred.indices.get(&limited) else {
            return;
        };
        let constant = linear.constant.wrapping_add(bias.wrapping_mul(stride));
        let pattern = self.analysis.fact(offset).pattern();
        if is_small {
            *first = index * stride + constant;
        } else if pattern.is_some() && stride > 1 {
            // The bounds check takes all 64 bits, so only an access that fails it needs the offset in 32. With a stride
            // of 1, an index could still be in bounds where it wraps.
            const SLACK: u32 = OUTSIDE - MAX_RANGE;
            let exact = index.extend_s() * stride + i64::from(constant.cast_signed());
            *first = (exact + SLACK).min_u(size.extend_u() + 2 * SLACK).low() - SLACK;
            offsets.exact = Some(exact);
        }
        offsets.lanes = pattern.map_or(*first, |pattern| spread(*first, pattern));
    }
}
