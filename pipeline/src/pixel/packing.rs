//! Chooses how a pixel routine is laid out, and which fragments it takes as whole blocks and which as loose quads.

use compiler::Shader;
use compiler::ir::{ShaderInfo, Usage};
use reactor::{Backend, MAX_LANES};

use super::plan::{PixelKey, Timing};
use crate::lower::suits_widest_lanes;
use crate::vertex::{is_observable, lanes_for};

/// The most input words that are interpolated in a pass of their own. Others are when the shader reads them.
pub(super) const MOST_RELAYED: usize = 32;
/// A shader of up to this many instructions may be generated twice, once for each kind of list.
const SHORT_LENGTH: u32 = 200;
/// The work on a whole block apart from its shader, and that of sorting it into a list, as [`ShaderInfo::cost`] counts.
const BLOCK_COST: u64 = 50;
const SORTING_COST: u64 = 10;

/// What a pixel routine wants its lists to be like.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// Each list fills this many lanes a whole number of times.
    pub lanes: usize,
    /// A block with at least this many occupied quads is shaded whole, and the quads of others go loose.
    pub least_quads: u32,
    /// If 16 blocks together fall short of that by no more quads than this, it is quicker to shade them all whole.
    /// `None` if that could leave a set of lanes empty, which the routine does not expect.
    pub waste: Option<u32>,
    /// Whether the shader can tell which quads run together, so that primitives must not share a vector.
    pub unmixed: bool,
}

impl Packing {
    /// The same lanes, for a routine that takes all blocks whole.
    pub(super) fn of_whole_blocks(self) -> Self {
        Self {
            least_quads: 1,
            waste: None,
            ..self
        }
    }

    /// Whether the routine has code for lists of blocks.
    pub(super) fn has_blocks(&self) -> bool {
        self.least_quads <= 4
    }

    /// Whether the routine has code for lists of quads.
    pub(super) fn has_quads(&self) -> bool {
        self.least_quads > 1
    }
}

/// Whether uncovered lanes must not run, since they could be seen or keep a loop going. Otherwise they do no harm.
pub(super) fn needs_mask(shader: &Shader) -> bool {
    is_observable(shader) || shader.info().cost.is_none()
}

/// Whether the shader needs nothing of its fragments but what an earlier pass can leave it.
pub(super) fn is_detached(info: &ShaderInfo) -> bool {
    let looks_further = Usage::INTERPOLATE_AT | Usage::INPUT_ATTACHMENTS;
    info.inputs.len() <= MOST_RELAYED && !info.usage.intersects(looks_further) && !info.fragment.reads_vertices
}

impl PixelKey<'_> {
    /// Whether the routine interpolates, shades and writes in separate passes.
    pub(super) fn has_passes(&self) -> bool {
        let state = &self.state;
        // A shader that reads the tile must see all earlier fragments there.
        self.shader.is_some() && state.inputs.is_empty() && !state.per_sample && state.timing != Timing::BeforeShader
    }

    /// What the routine wants its lists to be like.
    pub fn packing(&self) -> Packing {
        let shader = self.shader.as_ref().map(|key| key.shader);
        let info = shader.map(Shader::info);
        let unmixed = shader.filter(|shader| shader.info().usage.contains(Usage::SUBGROUPS));
        let lanes = match (unmixed, Backend::current()) {
            (Some(shader), _) => lanes_for(shader),
            // A second register hides the latency of a loop. Elsewhere Cranelift loses more by spilling.
            (None, Backend::Cranelift) if info.is_some_and(|info| info.usage.contains(Usage::LOOPS)) => 8,
            (None, Backend::Cranelift) => 4,
            (None, Backend::Interpreter) if info.is_none_or(suits_widest_lanes) => MAX_LANES,
            (None, backend) => 2 * backend.preferred_lanes(),
        };
        let takes_both = info.is_none_or(|info| match self.has_passes() {
            true => is_detached(info),
            false => info.length <= SHORT_LENGTH,
        });
        let cost = info.map_or(Some(0), |info| info.cost).unwrap_or(u64::MAX);
        let least_quads = match () {
            () if unmixed.is_some() => 1,
            () if !takes_both => 5,
            // Three loose quads cost as much as a block, unless the shader outweighs the rest.
            () if cost <= BLOCK_COST && lanes >= 16 => 3,
            () => 4,
        };
        let may_waste = takes_both && !shader.is_some_and(needs_mask);
        Packing {
            lanes,
            least_quads,
            waste: may_waste.then(|| (16 * 4 * SORTING_COST / cost.saturating_add(BLOCK_COST)) as u32),
            unmixed: unmixed.is_some(),
        }
    }
}
