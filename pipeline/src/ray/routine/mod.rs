//! The routine that advances walks.
//!
//! Its lanes are the children of one node, or the triangles of one leaf, for one ray. So there are eight on every back
//! end, and what a ray finds depends on nothing but that ray and the structure.
//!
//! One ray alone would keep the processor waiting: each [`Step`] needs the result of the one before, and no branch
//! predictor can tell which kind comes next. So each kind of step has a queue of the walks that need it next. A loop
//! takes one step for every walk in a queue, and those steps overlap since they are independent.

mod nodes;
mod queues;
mod spaces;
mod triangles;

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, Value, Var, do_while, if_else, if_then, shuffle, while_loop};

use self::queues::{Queues, Step};
use super::structure::{OPAQUE, UNIT, WIDTH, row, tag};
use super::walk::{Space, walk_field};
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
        let queues = Queues::new();
        let paused = Var::uniform(Long::from(0));
        let walker = |walk| Walker { walk, queues, paused };
        let walks: Long = field!(job, WalkJob, walks).load();
        let chosen = Var::uniform(field!(job, WalkJob, chosen).load::<Long>());
        while_loop(
            || chosen.get().ne(0),
            || {
                let bits = chosen.get();
                let walk = walks.at(bits.trailing_zeros().low() * 8).load();
                walker(walk).admit(bits & -bits);
                chosen.set(bits & (bits - 1));
            },
        );
        let stop: Long = field!(context, Context, stop).load();
        do_while(|| {
            queues.drain(Step::Node, |walk| walker(walk).visit_node());
            queues.drain(Step::Instance, |walk| walker(walk).enter_instance());
            queues.drain(Step::Triangles, |walk| walker(walk).visit_triangles());
            queues.drain(Step::Candidates, |walk| walker(walk).find_candidate());
            queues.drain(Step::Box, |walk| walker(walk).visit_box());
            queues.has_work() & stop.at(0).atomic_load::<Int>().eq(0)
        });
        reactor::ret(paused.get());
        0
    }
}

/// One walk, while a step is generated for it. A step that does not put it in a queue ends its part in this call.
#[derive(Clone, Copy)]
struct Walker {
    /// The address of the [`Walk`].
    walk: Long,
    queues: Queues,
    /// The routine's result.
    paused: Var<Long>,
}

impl Walker {
    /// Puts a walk of the job in its first queue. It counts as finished until it pauses.
    fn admit(self, bit: Long) {
        let walk = self.walk;
        let state: Int = walk_field!(walk, state).load();
        walk_field!(walk, state).store(Int::from(Walk::FINISHED));
        walk_field!(walk, candidate.kind).store(Int::from(Hit::NONE));
        walk_field!(walk, bit).store(bit);
        if_then(state.eq(Walk::NEW), || self.enter_world());
        if_then(state.eq(Walk::PAUSED), || {
            let is_leaf_done = walk_field!(walk, remaining).load::<Int>().eq(0);
            if_else(
                is_leaf_done,
                || self.advance(),
                || self.queues.push(Step::Candidates, walk),
            );
        });
    }

    /// Hands the candidate to the shader. `remaining` has a bit for each triangle of the leaf that may follow it.
    fn pause(self, remaining: Int) {
        let walk = self.walk;
        walk_field!(walk, state).store(Int::from(Walk::PAUSED));
        walk_field!(walk, remaining).store(remaining);
        self.paused.update(|bits| bits | walk_field!(walk, bit).load::<Long>());
    }

    /// The [`Space`] of the structure that a child with this key is in.
    fn space(self, key: Int) -> Address {
        (self.walk + (key & tag::BOTTOM).extend_u()).at(offset_of!(Walk, spaces))
    }

    /// The address of the child that is being visited, which is in `space`.
    fn child(self, space: Address) -> Long {
        let place: Int = walk_field!(self.walk, place).load();
        space.at(offset_of!(Space, structure)).load::<Long>() + (place.extend_u() << UNIT.ilog2())
    }

    /// The address of the leaf of a bottom-level structure that is being visited.
    fn leaf(self) -> Long {
        self.child(self.space(tag::BOTTOM.into()))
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

    /// Makes a box the candidate. The walk has come here because the ray meets its bounds.
    fn visit_box(self) {
        let walk = self.walk;
        let leaf = self.leaf();
        let geometry = self.with_opacity(leaf.at(4 * row::GEOMETRY).load());
        let is_culled = (self.flags() & (opacity_cull(geometry) | ray_flags::SKIP_BOXES)).ne(0);
        let is_passed = walk_field!(walk, key).load::<Int>().gt_s(self.greatest_key());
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
        if_else(is_culled | is_passed, || self.advance(), offer);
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
