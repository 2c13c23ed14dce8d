//! The routines of the stages before rasterisation: vertex, tessellation and geometry shaders.
//!
//! Each writes vertices in the [`VertexLayout`] that the next stage asks for. Lists in a job are padded to
//! [`MAX_LANES`] entries with valid ones, and there is room for as many vertices.

mod attributes;
pub mod fetch;
pub mod geometry;
pub mod layout;
pub mod tessellation;

use compiler::Shader;
use compiler::ir::{SystemValue, Usage, Word};
use reactor::{Backend, Bool, Int, Long, lane_index, lanes};

use crate::cache_line::prefetch_range;
use crate::draw::DrawArguments;
use crate::lower::Environment;
use crate::routine::field;
pub use layout::{Outcode, VertexLayout};

/// The most lanes of a routine of these stages.
pub const MAX_LANES: usize = 32;

/// Where a stage's vertices go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub layout: VertexLayout,
    /// Whether the rasteriser is next.
    pub project: bool,
}

/// The lane count of a graphics shader's routine. Subgroups of more than [`MAX_LANES`] are never full.
pub fn lanes_for(shader: &Shader) -> usize {
    let info = shader.info();
    if info.usage.contains(Usage::SUBGROUPS) {
        MAX_LANES.min(info.subgroup_size as usize)
    } else {
        Backend::current().preferred_lanes().min(16)
    }
}

/// Whether running an invocation too many can be noticed.
pub fn is_observable(shader: &Shader) -> bool {
    shader.info().usage.intersects(Usage::SIDE_EFFECTS | Usage::SUBGROUPS)
}

/// Prefetches for a loop that is about to write `bytes` for each lane at `next`, and goes on from there.
///
/// Vertices and records fill more memory than the caches hold. A store that misses holds up all later ones, spills too.
pub(crate) fn prefetch_output(next: Long, bytes: usize) {
    /// In bytes.
    const AHEAD: usize = 3072;
    prefetch_range(next.at(AHEAD), (lanes() * bytes).min(AHEAD));
}

/// The environment of the invocations from `first` on, of `count`.
fn environment(shader: &Shader, context: Long, draw: Long, first: Int, count: Int) -> Environment {
    let active = if is_observable(shader) {
        (lane_index() + first).lt_s(count)
    } else {
        Bool::from(true)
    };
    Environment {
        context,
        bindings: field!(draw, DrawArguments, bindings).load(),
        active,
        helpers: false.into(),
    }
}

/// The system values that are the same throughout a draw.
pub(crate) fn draw_value(draw: Long, value: SystemValue) -> Int {
    match value {
        SystemValue::BaseVertex => field!(draw, DrawArguments, base_vertex).load(),
        SystemValue::BaseInstance => field!(draw, DrawArguments, base_instance).load(),
        SystemValue::DrawIndex => field!(draw, DrawArguments, draw_index).load(),
        SystemValue::ViewIndex => field!(draw, DrawArguments, view).load(),
        _ => 0.into(),
    }
}

/// The byte offset of word `first + index`, given where words are held. A dynamic index ranges over words that are
/// all held, and so are neighbours.
pub(crate) fn word_offset(first: Word, index: Int, offset: impl Fn(Word) -> Option<u32>) -> Option<Int> {
    match index.as_constant() {
        Some(index) => offset(first.plus(index as u32)).map(Int::from),
        None => offset(first).map(|offset| index * 4 + offset),
    }
}
