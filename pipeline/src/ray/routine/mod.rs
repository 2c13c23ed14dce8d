//! The routine that advances walks.
//!
//! It has eight lanes on every back end, and what a ray finds depends on nothing but that ray and the structure.
//! Neighbouring rays that go the same way are traced in `packets`. For any other ray, the lanes are the children of a
//! node (`nodes`) or the triangles of a leaf (`leaves`). Both ways share the arithmetic in `boxes`, `instances` and
//! `triangles`.
//!
//! One ray alone would keep the processor waiting: each *step* needs the result of the one before, and no branch
//! predictor can tell which kind comes next. So the walks are sorted by the step that they wait for. A short loop takes
//! one kind of step for all of those, and the steps overlap since they are independent.

mod beam;
mod boxes;
mod instances;
mod leaves;
mod nodes;
mod packets;
mod spaces;
mod triangles;
mod waiting;

use std::mem::offset_of;

use reactor::{Address, Float, Int, Long, do_while, if_then, shuffle};

use self::waiting::{Waiting, for_each_walk};
use super::structure::{WIDTH, tag};
use super::walk::walk_field;
use super::{Hit, Walk};
use crate::context::Context;
use crate::routine::{RoutineKey, field};

/// The walks of one call. Each runs until it has finished, or pauses at a candidate.
///
/// The routine's result has the bits of those that have paused.
#[repr(C)]
#[derive(Debug)]
pub struct WalkJob {
    /// Up to 64 different walks.
    pub walks: *const *mut Walk,
    /// A bit for each of them that is to advance.
    pub chosen: u64,
}

/// The key of the one routine that advances walks.
#[derive(Hash)]
pub struct WalkKey;

impl RoutineKey for WalkKey {
    type Job = WalkJob;
    const NAME: &str = "ray walk";

    fn lanes(&self) -> usize {
        WIDTH
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let waiting = Waiting::new();
        let walks: Long = field!(job, WalkJob, walks).load();
        let stop: Long = field!(context, Context, stop).load();
        let each = |chosen: Long, step: fn(Walker)| {
            for_each_walk(walks, chosen, |bit, walk| step(Walker { walk, bit, waiting }));
        };
        let chosen = field!(job, WalkJob, chosen).load();
        let single = match reactor::debug::pass_enabled("packets") {
            true => packets::trace_packets(walks, chosen, stop),
            false => chosen,
        };
        each(single, Walker::admit);
        do_while(|| {
            each(waiting.instances.take(), Walker::enter_instance);
            each(waiting.leaves.take(), Walker::visit_leaf);
            each(waiting.crossed.take(), Walker::find_hit);
            let at_nodes = waiting.nodes.take();
            waiting.next.add(at_nodes);
            each(at_nodes, Walker::visit_node);
            nodes::take_children(walks, waiting);
            waiting.has_work() & stop.at(0).atomic_load::<Int>().eq(0)
        });
        reactor::ret(waiting.paused.bits());
        0
    }
}

/// One walk, while a step is generated for it.
#[derive(Clone, Copy)]
struct Walker {
    /// The address of the [`Walk`].
    walk: Long,
    /// Its bit in the job.
    bit: Long,
    waiting: Waiting,
}

impl Walker {
    /// Finds the first step of a walk of the job. It counts as finished until it pauses.
    fn admit(self) {
        let walk = self.walk;
        // A ray that reaches nowhere would not even get to the bottom of its stack.
        let state = self
            .reach()
            .ge(0.0)
            .select(walk_field!(walk, state).load::<Int>(), Walk::FINISHED);
        walk_field!(walk, state).store(Int::from(Walk::FINISHED));
        walk_field!(walk, candidate.kind).store(Int::from(Hit::NONE));
        if_then(state.eq(Walk::NEW), || self.enter_world());
        if_then(state.eq(Walk::PAUSED), || {
            let is_leaf_done = walk_field!(walk, remaining).load::<Int>().eq(0);
            self.waiting.next.add_if(is_leaf_done, self.bit);
            self.waiting.crossed.add_if(!is_leaf_done, self.bit);
        });
    }

    /// Leaves the current child.
    fn advance(self) {
        self.waiting.next.add(self.bit);
    }

    /// Hands the candidate to the shader. `remaining` has a bit for each triangle of the leaf that may follow it.
    fn pause(self, remaining: Int) {
        walk_field!(self.walk, state).store(Int::from(Walk::PAUSED));
        walk_field!(self.walk, remaining).store(remaining);
        self.waiting.paused.add(self.bit);
    }

    /// The ray in the space of the structure that a child with this tag is in.
    fn space(self, tag: Int) -> Address {
        (self.walk + (tag & tag::BOTTOM).extend_u()).at(offset_of!(Walk, spaces))
    }

    /// The address of the child that is being visited.
    fn child(self) -> Long {
        walk_field!(self.walk, child).load()
    }

    /// How far the ray still reaches.
    fn reach(self) -> Float {
        walk_field!(self.walk, committed.t).load()
    }
}

/// Combines all lanes, and gives the result in each of them.
fn over_lanes(value: Float, combine: impl Fn(Float, Float) -> Float) -> Float {
    let fold = |value: Float, distance: usize| combine(value, shuffle(value, |lane| lane ^ distance));
    [4, 2, 1].into_iter().fold(value, fold)
}
