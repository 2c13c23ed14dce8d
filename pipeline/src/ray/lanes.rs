//! How generated code drives a walk in each of its lanes.

use std::mem::offset_of;

use compiler::ir::ray::{HitField, RayField};
use reactor::{Address, Bool, Float, Int, Long, call, for_each_lane, if_then, lanes};

use super::structure::Instance;
use super::walk::walk_field;
use super::{Hit, Ray, Walk, WalkJob, ray_flags};
use crate::context::Context;

/// A [`Ray`] in each lane.
pub struct RayLanes {
    pub structure: Long,
    pub flags: Int,
    pub cull_mask: Int,
    pub origin: [Float; 3],
    pub t_min: Float,
    pub direction: [Float; 3],
    pub t_max: Float,
}

/// A [`Walk`] for each lane.
#[derive(Clone, Copy)]
pub struct Walks {
    /// Where they are. Those of lanes that are off must be valid too.
    pub addresses: Long,
    /// The uniform address of [`Walks::STAGING_ROWS`] words for each lane, which any method may overwrite.
    pub staging: Long,
}

/// The rows of the staging memory that hold the addresses.
const ADDRESS_ROWS: usize = 2;

impl Walks {
    /// Room for the addresses and the rays.
    pub const STAGING_ROWS: usize = ADDRESS_ROWS + size_of::<Ray>() / 4;

    /// A row of the staging memory, counted from behind the addresses.
    fn row(self, index: usize) -> Address {
        self.staging.at((ADDRESS_ROWS + index) * 4 * lanes())
    }

    /// Runs `body` with the number of each lane of `mask`, and the address of its walk.
    fn for_each(self, mask: Bool, body: impl FnOnce(Int, Long)) {
        self.staging.at(0).consecutive().store(self.addresses);
        for_each_lane(mask, |lane| body(lane, self.staging.at(lane * 8).load()));
    }

    /// Makes finished walks without hits, whatever the memory held.
    pub fn reset(self, mask: Bool) {
        self.for_each(mask, |_, walk| clear(walk, Walk::FINISHED));
    }

    /// Starts the walks anew.
    pub fn start(self, ray: &RayLanes, mask: Bool) {
        let [x, y, z] = ray.origin;
        let [along_x, along_y, along_z] = ray.direction;
        let floats = [x, y, z, ray.t_min, along_x, along_y, along_z, ray.t_max].map(Float::to_bits);
        let integers = [ray.structure.low(), ray.structure.high(), ray.flags, ray.cull_mask];
        let words = [&floats[..], &integers].concat();
        for (index, &word) in words.iter().enumerate().filter(|(_, word)| !word.is_uniform()) {
            self.row(index).store_for_lanes(word);
        }
        self.for_each(mask, |lane, walk| {
            let own = |index: usize| match words[index] {
                word if word.is_uniform() => word,
                _ => self.row(index).at(lane * 4).load(),
            };
            (0..words.len()).for_each(|index| walk_field!(walk, ray).at(4 * index).store(own(index)));
            walk_field!(walk, committed.t).store(own(offset_of!(Ray, t_max) / 4));
            clear(walk, Walk::NEW);
        });
    }

    /// Advances the walks. Gives the lanes that have paused at a candidate.
    pub fn proceed(self, context: Long, mask: Bool) -> Bool {
        self.staging.at(0).consecutive().store(self.addresses);
        let job = self.row(0);
        job.at(offset_of!(WalkJob, walks)).store(self.staging);
        job.at(offset_of!(WalkJob, chosen)).store(mask.to_mask());
        let find = context.at(offset_of!(Context, find_walk_routine)).constant().load();
        Bool::from_mask(call(call(find, &[context]), &[job.pointer(), context]))
    }

    /// Commits the candidates that are triangles.
    pub fn confirm(self, mask: Bool) {
        self.for_each(mask, |_, walk| {
            let is_triangle = walk_field!(walk, candidate.kind).load::<Int>().eq(Hit::TRIANGLE);
            if_then(is_triangle, || commit_candidate(walk));
        });
    }

    /// Commits the candidates that are boxes as hits at `t`, if the ray still reaches that.
    pub fn generate(self, t: Float, mask: Bool) {
        self.row(0).store_for_lanes(t);
        self.for_each(mask, |lane, walk| {
            let t: Float = self.row(0).at(lane * 4).load();
            let is_box = walk_field!(walk, candidate.kind).load::<Int>().eq(Hit::BOX);
            let is_in_reach = t.ge(walk_field!(walk, ray.t_min).load::<Float>())
                & t.le(walk_field!(walk, committed.t).load::<Float>());
            if_then(is_box & is_in_reach, || {
                commit_candidate(walk);
                walk_field!(walk, committed.t).store(t);
            });
        });
    }

    /// Ends the walks.
    pub fn terminate(self, mask: Bool) {
        self.for_each(mask, |_, walk| {
            walk_field!(walk, state).store(Int::from(Walk::FINISHED));
        });
    }

    /// The bits of a field. `zeros` is the address of those of the context.
    pub fn read(self, field: RayField, zeros: Long) -> Int {
        let walks = self.addresses;
        match field {
            RayField::Flags => walk_field!(walks, ray.flags).load(),
            RayField::TMin => walk_field!(walks, ray.t_min).load(),
            RayField::Origin(axis) => element(walk_field!(walks, ray.origin), axis).load(),
            RayField::Direction(axis) => element(walk_field!(walks, ray.direction), axis).load(),
            RayField::Candidate(field) => self.read_hit(walk_field!(walks, candidate), field, zeros),
            RayField::Committed(field) => self.read_hit(walk_field!(walks, committed), field, zeros),
        }
    }

    fn read_hit(self, hit: Address, field: HitField, zeros: Long) -> Int {
        let word = |offset: usize| hit.at(offset).load::<Int>();
        let kind = word(offset_of!(Hit, kind));
        // The addresses in a hit of another kind are arbitrary.
        let follow = |offset: usize, is_valid: Bool| is_valid.select(hit.at(offset).load::<Long>(), zeros);
        let instance = |offset: usize| follow(offset_of!(Hit, instance), kind.ne(Hit::NONE)).at(offset);
        let to_object = || instance(offset_of!(Instance, world_to_object));
        let in_object_space = |vector: Address, row: u8, is_point: bool| {
            let matrix = to_object();
            let column = |column: u8| element(matrix, 4 * column + row).load::<Float>();
            transform(column, |axis| element(vector, axis).load(), is_point).to_bits()
        };
        match field {
            HitField::Kind => kind,
            HitField::T => word(offset_of!(Hit, t)),
            HitField::Barycentric(index) => element(hit.at(offset_of!(Hit, barycentrics)), index).load(),
            HitField::Primitive => word(offset_of!(Hit, primitive)),
            HitField::Geometry => word(offset_of!(Hit, geometry)) & Hit::GEOMETRY_MASK,
            HitField::IsOpaque => word(offset_of!(Hit, geometry)) >> Hit::OPAQUE.ilog2(),
            HitField::IsFront => word(offset_of!(Hit, is_front)),
            HitField::InstanceIndex => instance(offset_of!(Instance, index)).load(),
            HitField::CustomIndex => instance(offset_of!(Instance, custom_index)).load(),
            HitField::TableOffset => instance(offset_of!(Instance, table_offset)).load(),
            HitField::ObjectOrigin(row) => in_object_space(walk_field!(self.addresses, ray.origin), row, true),
            HitField::ObjectDirection(row) => in_object_space(walk_field!(self.addresses, ray.direction), row, false),
            HitField::WorldToObject { column, row } => element(to_object(), 4 * column + row).load(),
            HitField::ObjectToWorld { column, row } => {
                element(instance(offset_of!(Instance, object_to_world)), 4 * row + column).load()
            }
            HitField::Vertex { corner, axis } => {
                let is_triangle = kind.eq(Hit::TRIANGLE);
                let stride = is_triangle.select(word(offset_of!(Hit, vertex_stride)), 0);
                let vertices = follow(offset_of!(Hit, vertices), is_triangle);
                vertices.at(stride * u32::from(3 * corner + axis)).load()
            }
        }
    }
}

/// A point or a direction times an affine matrix. Shaders read the very ray that walks use, since both come from here.
pub(super) fn transform(column: impl Fn(u8) -> Float, component: impl Fn(u8) -> Float, is_point: bool) -> Float {
    let start = if is_point { column(3) } else { Float::from(0.0) };
    (0..3).fold(start, |sum, axis| column(axis).mul_add(component(axis), sum))
}

/// One of an array of words.
fn element(array: Address, index: u8) -> Address {
    array.at(4 * usize::from(index))
}

fn clear(walk: Long, state: u32) {
    walk_field!(walk, state).store(Int::from(state));
    walk_field!(walk, committed.kind).store(Int::from(Hit::NONE));
    walk_field!(walk, candidate.kind).store(Int::from(Hit::NONE));
}

fn commit_candidate(walk: Long) {
    for offset in (0..size_of::<Hit>()).step_by(4) {
        let word: Int = walk_field!(walk, candidate).at(offset).load();
        walk_field!(walk, committed).at(offset).store(word);
    }
    let is_last = (walk_field!(walk, ray.flags).load::<Int>() & ray_flags::TERMINATE_ON_FIRST_HIT).ne(0);
    if_then(is_last, || walk_field!(walk, state).store(Int::from(Walk::FINISHED)));
}
