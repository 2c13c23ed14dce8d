//! Traces eight new rays that go the same way as one *packet*, with a ray in each lane.
//!
//! Each ray does the same arithmetic on the same triangles as it would alone, so no result tells that it was in a packet.
//! A packet cannot pause, though. A ray that comes to a candidate is *evicted*: it stays new, and starts again by itself.
//! So do all rays of a packet that turns out to share too little of its way.

use std::array::from_fn;
use std::mem::offset_of;

use reactor::{
    Address, Bool, Float, Int, Label, Long, Var, do_while, for_each_lane, for_range, if_else_cold, if_then, jump,
    jump_if, load_slots, stack_slot, while_loop,
};

use super::beam::{Beam, Traveller};
use super::boxes::address_of;
use super::instances::{aligned, axis_after, facing, fastest_axis, flags_within, has_signature, is_usable, is_visible};
use super::triangles::{Leaf, Shear, TriangleHit, is_opaque, with_opacity};
use crate::ray::lanes::transform;
use crate::ray::structure::{Header, Instance, Kind, OPAQUE, WIDTH, row, tag};
use crate::ray::walk::walk_field;
use crate::ray::{Walk, ray_flags};

/// The fewest rays that make a packet.
const LEAST_RAYS: u32 = 4;
/// A packet is given up when it has spent its credit. It pays 1 for each step, and this for each leaf or instance.
const VISIT_COST: u32 = 2;
/// It earns this for each ray at a leaf or instance, which stands for the steps that the ray would have taken alone.
const RAY_EARNINGS: u32 = 5;
const FIRST_CREDIT: i32 = 24;

/// Traces as many of the chosen walks as suit packets, eight neighbours at a time. Gives the bits of the others.
pub(super) fn trace_packets(walks: Long, chosen: Long, stop: Long) -> Long {
    const ALL: u32 = (1 << WIDTH) - 1;
    let unseen = Var::uniform(chosen);
    let others = Var::uniform(chosen);
    while_loop(
        || unseen.get().ne(0),
        || {
            let first = unseen.get().trailing_zeros().low() & !(WIDTH as u32 - 1);
            let members = unseen.get() >> first & ALL;
            unseen.update(|unseen| unseen ^ members << first);
            let declined = Label::new();
            let packet = Packet::gather(walks.at(first * 8), members, stop, declined);
            let finished = packet.trace();
            others.update(|others| others ^ finished << first);
            // The next rays are probably no better.
            let was_wasted = (finished.count_ones() * 2).lt_u(members.count_ones());
            unseen.update(|unseen| was_wasted.select(Long::from(0), unseen));
            declined.bind();
        },
    );
    others.get()
}

/// The words that each lane keeps of its closest hit, in rows on the stack.
#[derive(Clone, Copy)]
enum Kept {
    InstancePlace,
    LeafPlace,
    Index,
    SecondWeight,
    ThirdWeight,
    Side,
}

const ROW_BYTES: usize = 4 * WIDTH;

/// Rays with the same structure, flags, cull mask and octant.
struct Packet {
    /// The list of their walks' addresses.
    walks: Address,
    members: Bool,
    origin: [Float; 3],
    direction: [Float; 3],
    near: Float,
    structure: Long,
    flags: Int,
    cull_mask: Int,
    stop: Long,
    kept: Long,
    reach: Var<Float>,
    live: Var<Bool>,
    evicted: Var<Bool>,
    credit: Var<Int>,
}

/// A bit for each axis along which a direction is negative.
fn octant(direction: [Float; 3]) -> Int {
    let [x, y, z] = direction.map(|component| component.to_bits() >> 31);
    x | y << 1 | z << 2
}

impl Traveller for Packet {
    fn reach(&self) -> Float {
        self.reach.get()
    }

    fn live(&self) -> Bool {
        self.live.get()
    }

    fn pay_for_step(&self) -> Bool {
        self.credit.update(|credit| credit - 1);
        // The stop flag is 1, whose negative has the top bit.
        (self.credit.get() | -self.stop.at(0).atomic_load::<Int>()).lt_s(0)
    }
}

impl Packet {
    /// Reads the rays of those eight walks that have bits in `members`. Goes to `declined` unless they make a packet.
    fn gather(walks: Address, members: Long, stop: Long, declined: Label) -> Packet {
        jump_if(members.count_ones().lt_u(LEAST_RAYS), declined);
        let leader = members.trailing_zeros().low();
        let first: Long = walks.at(leader * 8).load();
        jump_if(walk_field!(first, state).load::<Int>().ne(Walk::NEW), declined);
        // The addresses of walks that are not chosen may be anything, so the leader stands in for those.
        let addresses: [Long; WIDTH] = from_fn(|lane| {
            let index = (members & 1u32 << lane).ne(0).select(Int::from(lane as u32), leader);
            walks.at(index * 8).load()
        });
        let words = |offset: usize| load_slots(|lane| addresses[lane].at(offset));
        let is_alike = |word: Int| word.eq(word.shuffle(|_| 0));
        let [x, y, z, t_max] = words(offset_of!(Walk, ray.direction)).map(Int::as_float);
        let direction = [x, y, z];
        jump_if(!is_alike(octant(direction)).all(), declined);

        let [x, y, z, t_min] = words(offset_of!(Walk, ray.origin)).map(Int::as_float);
        let origin = [x, y, z];
        let [state, ..] = words(offset_of!(Walk, state));
        let shared = words(offset_of!(Walk, ray.structure));
        let suits = shared
            .into_iter()
            .fold(is_alike(state), |all, word| all & is_alike(word));
        let structure = aligned(walk_field!(first, ray.structure).load());
        jump_if(!(suits & is_usable(origin, direction) & t_max.ge(0.0)).all(), declined);
        jump_if(structure.eq(0), declined);
        jump_if(!has_signature(structure, Header::TOP), declined);
        Packet {
            walks,
            members: Bool::from_mask(members),
            origin,
            direction,
            near: t_min.max(0.0),
            structure,
            flags: walk_field!(first, ray.flags).load(),
            cull_mask: walk_field!(first, ray.cull_mask).load(),
            stop,
            kept: stack_slot((Kept::Side as usize + 1) * ROW_BYTES),
            reach: Var::varying(t_max),
            live: Var::varying(Bool::from_mask(members)),
            evicted: Var::varying(false.into()),
            credit: Var::uniform(FIRST_CREDIT.into()),
        }
    }

    /// Gives the bits of the walks that it has finished.
    fn trace(&self) -> Long {
        let [given_up, done] = [Label::cold(), Label::new()];
        let t_max = self.reach();
        let octant = octant(self.direction).extract(0);
        let beam = Beam::new(self.origin, self.direction, self.near, octant, self.members);
        beam.travel(self.structure, self.members, self, given_up, |child, visitors| {
            self.enter_instance(child.place, visitors, given_up);
        });
        jump(done);

        given_up.bind();
        self.evict(self.live());
        done.bind();
        let finished = self.members & !self.evicted.get();
        self.store_hits(finished & self.reach().lt(t_max));
        for_each_lane(finished, |lane| {
            walk_field!(self.walk(lane), state).store(Int::from(Walk::FINISHED));
        });
        finished.to_mask()
    }

    fn walk(&self, lane: Int) -> Long {
        self.walks.at(lane * 8).load()
    }

    fn evict(&self, lanes: Bool) {
        self.evicted.update(|evicted| evicted | lanes);
        self.live.update(|live| live & !lanes);
    }

    fn pay_for_visit(&self, visitors: Bool) {
        let earnings = visitors.to_mask().low().count_ones() * RAY_EARNINGS;
        self.credit.update(|credit| credit + earnings - VISIT_COST);
    }

    /// Takes rays through an instance. Those that differ in their octant or their fastest axis there go in turns.
    fn enter_instance(&self, place: Int, visitors: Bool, given_up: Label) {
        let instance = address_of(self.structure, place);
        let passed = Label::new();
        jump_if(!is_visible(instance, self.cull_mask), passed);
        let structure: Long = instance.at(offset_of!(Instance, structure)).load();
        jump_if(!has_signature(structure, Header::BOTTOM), passed);
        let to_object = |vector: [Float; 3], is_point: bool| {
            from_fn(|row| {
                let element = |column: u8| offset_of!(Instance, world_to_object) + 16 * usize::from(column) + 4 * row;
                let column = |column| instance.at(element(column)).load();
                transform(column, |axis| vector[usize::from(axis)], is_point)
            })
        };
        let origin = to_object(self.origin, true);
        let direction = to_object(self.direction, false);
        let kinds = octant(direction) | fastest_axis(direction) << 3;
        let left = Var::varying(visitors & is_usable(origin, direction));
        jump_if(left.get().none(), passed);
        do_while(|| {
            let kind = kinds.extract(left.get().to_mask().trailing_zeros().low());
            let lanes = left.get() & kinds.eq(kind);
            left.update(|left| left & !lanes);
            self.pay_for_visit(lanes);
            let shear = self.shear(instance, origin, direction, kind >> 3);
            let beam = Beam::new(origin, direction, self.near, kind & 7, lanes);
            beam.travel(structure, lanes, self, given_up, |child, visitors| {
                self.pay_for_visit(visitors);
                let leaf = Leaf::at(address_of(structure, child.place));
                let is_box = (child.tag & tag::KIND).eq(Kind::Box as u32);
                if_else_cold(
                    is_box,
                    || self.evict(visitors),
                    || {
                        let improved = self.visit_triangles(shear, leaf, visitors);
                        self.keep(Kept::InstancePlace, place, improved);
                        self.keep(Kept::LeafPlace, child.place, improved);
                    },
                );
            });
            left.get().any()
        });
        passed.bind();
    }

    fn shear(&self, instance: Long, origin: [Float; 3], direction: [Float; 3], fastest: Int) -> Shear {
        let axes = [1, 2, 0].map(|steps| axis_after(fastest, steps.into()));
        let turned = |[x, y, z]: [Float; 3]| axes.map(|axis| axis.eq(0).select(x, axis.eq(1).select(y, z)));
        let [first, second, forward] = turned(direction);
        Shear {
            axes,
            origin: turned(origin),
            slopes: [first / forward, second / forward],
            forward,
            facing: facing(instance, forward),
            flags: flags_within(instance, self.flags),
        }
    }

    /// Tests rays against one triangle after the other. Gives the lanes that have a closer hit now.
    fn visit_triangles(&self, shear: Shear, leaf: Leaf, visitors: Bool) -> Bool {
        let before = self.reach();
        for_range(0, leaf.count, 1, |index| {
            let own = Leaf {
                address: leaf.address + (index * 4).extend_u(),
                ..leaf
            };
            let view = shear.view(own, Address::load);
            if_then((view.is_crossed() & visitors).any(), || {
                let geometry = with_opacity(own.row(row::GEOMETRY).load(), shear.flags);
                let is_hit = view.is_hit(geometry, self.near, self.reach()) & visitors;
                if_else_cold(
                    !is_opaque(geometry),
                    || self.evict(is_hit),
                    || {
                        let [second, third] = view.barycentrics().map(Float::to_bits);
                        self.reach.update(|reach| is_hit.select(view.t(), reach));
                        self.keep(Kept::Index, index, is_hit);
                        self.keep(Kept::SecondWeight, second, is_hit);
                        self.keep(Kept::ThirdWeight, third, is_hit);
                        self.keep(Kept::Side, view.side(), is_hit);
                    },
                );
            });
        });
        let improved = self.reach().lt(before);
        let is_last = (self.flags & ray_flags::TERMINATE_ON_FIRST_HIT).ne(0);
        self.live.update(|live| live & !(improved & is_last));
        improved
    }

    fn row(&self, kept: Kept) -> Address {
        self.kept.at(kept as usize * ROW_BYTES)
    }

    fn keep(&self, kept: Kept, word: Int, lanes: Bool) {
        let row = self.row(kept).consecutive();
        row.store(lanes.select(word, row.load::<Int>()));
    }

    /// Commits the closest hits of some lanes in their walks.
    fn store_hits(&self, lanes: Bool) {
        for_each_lane(lanes, |lane| {
            let kept = |kept: Kept| self.row(kept).at(lane * 4).load::<Int>();
            let instance = address_of(self.structure, kept(Kept::InstancePlace));
            let structure = instance.at(offset_of!(Instance, structure)).load();
            let leaf = Leaf::at(address_of(structure, kept(Kept::LeafPlace)));
            let index = kept(Kept::Index);
            let hit = TriangleHit {
                instance,
                leaf,
                index,
                geometry: leaf.row(row::GEOMETRY).at(index * 4).load::<Int>() | OPAQUE,
                t: self.reach().extract(lane),
                barycentrics: [Kept::SecondWeight, Kept::ThirdWeight].map(|weight| kept(weight).as_float()),
                side: kept(Kept::Side),
            };
            hit.store(walk_field!(self.walk(lane), committed));
        });
    }
}
