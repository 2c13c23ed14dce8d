//! The routine that advances walks.
//!
//! Its lanes are the children of one node, or the triangles of one leaf, for one ray. So there are eight on every back
//! end, and what a ray finds depends on nothing but that ray and the structure.
//!
//! One ray alone would keep the processor waiting: each *step* needs the result of the one before, and no branch
//! predictor can tell which kind comes next. So the walks are sorted by the step that they wait for. A short loop takes
//! one kind of step for all of those, and the steps overlap since they are independent.

mod nodes;
mod spaces;
mod triangles;
mod waiting;

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, Value, do_while, if_else, if_else_cold, if_then, shuffle};

use self::waiting::{Waiting, for_each_walk};
use super::structure::{Kind, OPAQUE, WIDTH, row, tag};
use super::walk::walk_field;
use super::{Hit, Walk, ray_flags};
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
        each(field!(job, WalkJob, chosen).load(), Walker::admit);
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
        // Keys are compared with the reach, which therefore must not be negative or NaN.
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

    /// The ray in the space of the structure that a child with this key is in.
    fn space(self, key: Int) -> Address {
        (self.walk + (key & tag::BOTTOM).extend_u()).at(offset_of!(Walk, spaces))
    }

    /// The address of the child that is being visited.
    fn child(self) -> Long {
        walk_field!(self.walk, child).load()
    }

    /// How far the ray still reaches.
    fn reach(self) -> Float {
        walk_field!(self.walk, committed.t).load()
    }

    /// The ray's flags within the current instance.
    fn flags(self) -> Int {
        walk_field!(self.walk, object.flags).load()
    }

    /// The word of a geometry, made opaque or not as the flags say.
    fn with_opacity(self, geometry: Int) -> Int {
        let flags = self.flags();
        let as_opaque_bit = |flag: u32| (flags << (OPAQUE.ilog2() - flag.ilog2())) & OPAQUE;
        (geometry | as_opaque_bit(ray_flags::OPAQUE)) & !as_opaque_bit(ray_flags::NO_OPAQUE)
    }

    fn visit_leaf(self) {
        let kind = walk_field!(self.walk, key).load::<Int>() & tag::KIND;
        let is_box = kind.eq((Kind::Box as u32) << tag::KIND_SHIFT);
        if_else_cold(is_box, || self.visit_box(), || self.visit_triangles());
    }

    /// Makes a box the candidate. The walk has come here because the ray meets its bounds.
    fn visit_box(self) {
        let walk = self.walk;
        let leaf = self.child();
        let geometry = self.with_opacity(leaf.at(4 * row::GEOMETRY).load());
        let is_culled = (self.flags() & (opacity_cull(geometry) | ray_flags::SKIP_BOXES)).ne(0);
        let offer = || {
            walk_field!(walk, candidate.kind).store(Int::from(Hit::BOX));
            walk_field!(walk, candidate.t).store(self.reach());
            walk_field!(walk, candidate.barycentrics).store(Long::from(0));
            walk_field!(walk, candidate.primitive).store(leaf.at(4 * row::PRIMITIVE).load::<Int>());
            walk_field!(walk, candidate.geometry).store(geometry);
            walk_field!(walk, candidate.is_front).store(Int::from(0));
            walk_field!(walk, candidate.instance).store(walk_field!(walk, object.instance).load::<Long>());
            self.pause(0.into());
        };
        if_else(is_culled, || self.advance(), offer);
    }
}

fn is_opaque(geometry: Int) -> Bool {
    (geometry & OPAQUE).ne(0)
}

/// The ray flag that culls a primitive for the opacity of its geometry.
fn opacity_cull(geometry: Int) -> Int {
    is_opaque(geometry).select(Int::from(ray_flags::CULL_OPAQUE), ray_flags::CULL_NO_OPAQUE)
}

/// The least of all lanes, in every lane.
fn least<T: Value>(value: T, minimum: impl Fn(T, T) -> T) -> T {
    let fold = |value: T, distance: usize| minimum(value, shuffle(value, |lane| lane ^ distance));
    [4, 2, 1].into_iter().fold(value, fold)
}
