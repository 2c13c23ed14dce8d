//! Operations across the lanes of a subgroup or a quad.
//!
//! A subgroup is all the lanes of the routine. Only a large patch of a tessellation control shader has several.

use compiler::ir::{Axis, BinaryOp, Inst, Op, Scan, ShaderInfo, Type, Usage};
use reactor::{Bool, Int, lane_index, lanes};

use super::arithmetic::binary;
use super::emitter::Emitter;
use super::value::{Val, first_lane};

/// Whether the shader can tell that the lanes hold more than one subgroup.
pub(super) fn has_several_subgroups(info: &ShaderInfo) -> bool {
    info.usage.contains(Usage::SUBGROUPS) && lanes() > info.subgroup_size as usize
}

impl Emitter<'_> {
    pub(super) fn across_lanes(&mut self, inst: &Inst) -> Val {
        let info = self.prologue.shader.info();
        if !has_several_subgroups(info) || !inst.op.is_subgroup() {
            return self.within_subgroup(inst, self.mask, 0);
        }
        let size = info.subgroup_size as usize;
        let results = (0..lanes()).step_by(size).map(|first| {
            let members = Bool::from_fn(|lane| (first..first + size).contains(&lane));
            (members, self.within_subgroup(inst, self.mask & members, first as u32))
        });
        let merged = results.reduce(|(_, earlier), (members, own)| (members, own.or_else(members, earlier)));
        merged.expect("there are lanes").1
    }

    /// The result for the lanes of `mask`, whose subgroup starts at the lane `first`.
    fn within_subgroup(&mut self, inst: &Inst, mask: Bool, first: u32) -> Val {
        if inst.op == Op::Elect {
            return lane_index().eq(first_lane(mask)).into();
        }
        let value = self.get(inst.args[0]);
        let ty = self.program.ty(inst.args[0]);
        match inst.op {
            Op::All => (value.bool() | !mask).all().into(),
            Op::Any => (value.bool() & mask).any().into(),
            Op::Ballot => ((value.bool() & mask).to_mask() >> first).into(),
            Op::BroadcastFirst => value.extract(first_lane(mask)),
            Op::Shuffle => match self.get(inst.args[1]).int() + Int::from(first) {
                lane if lane.is_uniform() => value.extract(lane),
                lane => value.permute(lane),
            },
            Op::QuadShuffle => {
                let lane = self.get(inst.args[1]).int() & 3;
                match lane.as_constant() {
                    Some(source) => value.shuffle(|lane| (lane & !3) + source as usize),
                    None => value.permute((lane_index() & !3) + lane),
                }
            }
            Op::QuadSwap(bits) => value.shuffle(|lane| lane ^ bits as usize),
            Op::QuadAny => reduce(BinaryOp::Or, Scan::Clustered(4), value, ty, mask),
            Op::Reduce(op, scan) => reduce(op, scan, value, ty, mask),
            Op::Derivative { axis, fine } => {
                let step = if axis == Axis::X { 1 } else { 2 };
                let start = |lane: usize| lane & if fine { !step } else { !3 };
                binary(
                    BinaryOp::FSub,
                    value.shuffle(|lane| start(lane) + step),
                    value.shuffle(start),
                    ty,
                )
            }
            _ => unreachable!("{:?} stays within its lane", inst.op),
        }
    }
}

/// The operand with which `op` changes nothing.
pub(super) fn identity(op: BinaryOp, ty: Type) -> Val {
    use BinaryOp::*;
    let float = |value: f64| match ty {
        Type::F16 => half::f16::from_f64(value).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    let bits = match op {
        IMul => 1,
        And | UMin => ty.mask(),
        SMin => ty.mask() >> 1,
        SMax => 1 << (ty.bits() - 1),
        FMul => float(1.0),
        FMin | NMin => float(f64::INFINITY),
        FMax | NMax => float(f64::NEG_INFINITY),
        _ => 0,
    };
    Val::constant(ty, bits)
}

/// Combines the lanes of `mask` in a fixed order. A whole reduction is uniform.
pub(super) fn reduce(op: BinaryOp, scan: Scan, value: Val, ty: Type, mask: Bool) -> Val {
    let identity = identity(op, ty);
    let count = lanes();
    let earlier = |value: Val, distance: usize| {
        value
            .shuffle(|lane| lane.saturating_sub(distance))
            .or_else(Bool::from_fn(|lane| lane >= distance), identity)
    };
    let steps = |width: usize| (0..width.ilog2()).map(|step| 1 << step);
    let butterfly = |value, width| {
        steps(width).rev().fold(value, |value: Val, step| {
            binary(op, value, value.shuffle(|lane| lane ^ step), ty)
        })
    };
    // Integers may be combined in any order. In Sklansky's, few values cross from one register to another.
    let last_of_block_before = |value: Val, size: usize| {
        value
            .shuffle(|lane| (lane & !(2 * size - 1)) + size - 1)
            .or_else(Bool::from_fn(|lane| lane & size != 0), identity)
    };
    let prefix = |value| {
        steps(count).fold(value, |value, step| match ty.is_float() {
            true => binary(op, earlier(value, step), value, ty),
            false => binary(op, last_of_block_before(value, step), value, ty),
        })
    };
    let value = value.or_else(mask, identity);
    match scan {
        Scan::Reduce => butterfly(value, count).extract(0.into()),
        Scan::Clustered(size) => butterfly(value, count.min(size as usize)),
        Scan::Inclusive => prefix(value),
        Scan::Exclusive if op == BinaryOp::IAdd => binary(BinaryOp::ISub, prefix(value), value, ty),
        Scan::Exclusive => prefix(earlier(value, 1)),
    }
}
