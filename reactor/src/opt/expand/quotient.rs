//! Divisions that share a reciprocal, for a target whose divider is slow.
//!
//! Shaders divide whole vectors by a length or by `w`, and much else by constants. Left to the divider, those take over
//! half the time of a lighting shader.

use rustc_hash::FxHashMap;

use crate::build::make;
use crate::ir::{Function, Id, Node, Op, Type};
use crate::opt::Capabilities;
use crate::{Float, Value};

const LARGEST_DIVISOR: f32 = (1 << 30) as f32;
/// Fewer divisions than this do not pay for the reciprocal of a varying divisor.
const LEAST_SHARING: u32 = 3;

/// How many divisions of varying floats have each divisor.
pub(super) struct Divisors(FxHashMap<Id, u32>);

impl Divisors {
    /// Finds none unless the target would gain.
    pub fn count(function: &Function, uses: &[u32], target: Capabilities) -> Self {
        let mut counts = FxHashMap::default();
        if target.slow_divider && function.lanes >= target.lanes {
            let live = function.ids().filter(|id| uses[id.index()] > 0).map(|id| &function[id]);
            for node in live.filter(|node| is_division(node)) {
                *counts.entry(node.args[1]).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// Whether the node is a division whose reciprocal serves others too, or all lanes.
    pub fn shares_reciprocal(&self, function: &Function, node: &Node) -> bool {
        let is_shared = |&count: &u32| count >= LEAST_SHARING || !function[node.args[1]].varying;
        let is_reciprocal = || function.as_constant(node.args[0]) == Some(1f32.to_bits().into());
        is_division(node) && !is_reciprocal() && self.0.get(&node.args[1]).is_some_and(is_shared)
    }
}

fn is_division(node: &Node) -> bool {
    node.op == Op::FDiv && node.ty == Type::Float && node.varying
}

/// Value numbering makes one reciprocal of all those of a divisor.
pub(super) fn expand(dividend: Float, divisor: Float) -> Float {
    let reciprocal = divisor.abs().le(LARGEST_DIVISOR).select(1.0 / divisor, f32::NAN);
    make(Op::Quotient, &[dividend.id(), divisor.id(), reciprocal.id()])
}
