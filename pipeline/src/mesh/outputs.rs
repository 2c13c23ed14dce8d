//! Turns the planes that a workgroup of a mesh shader has left into vertices, and into a list of corners.
//!
//! Later stages find per-primitive words in the provoking vertex, as they do flat ones. So if there are any, each
//! primitive gets a copy of that vertex.

use compiler::ir::Word;
use compiler::ir::mesh::{COUNTS, MeshInterface};
use reactor::{Int, Long, Var, for_each_lane, for_range, lane_index, lanes, shuffle2};

use super::{MeshJob, MeshKey, copy};
use crate::routine::field;
use crate::vertex::{Destination, prefetch_output};

/// The lists of a [`MeshJob`].
pub(super) struct Outputs<'a> {
    key: &'a MeshKey<'a>,
    mesh: &'a MeshInterface,
    shared: Long,
    draw: Long,
    vertices: Long,
    corners: Long,
    vertex_bytes: Var<Int>,
    corner_count: Var<Int>,
}

/// The vertices of one workgroup.
#[derive(Clone, Copy)]
struct Vertices {
    /// The byte offset of the first.
    start: Int,
    count: Int,
    stride: u32,
}

impl Vertices {
    /// The byte offset of a vertex. The last stands in for those that are not there.
    fn offset(self, index: Int) -> Int {
        index.min_u(self.count - 1) * self.stride + self.start
    }
}

impl<'a> Outputs<'a> {
    pub fn new(key: &'a MeshKey<'a>, job: Long, shared: Long) -> Self {
        Self {
            key,
            mesh: &key.shader.shader.info().mesh,
            shared,
            draw: field!(job, MeshJob, workgroups.draw).load(),
            vertices: field!(job, MeshJob, vertices).load(),
            corners: field!(job, MeshJob, corners).load(),
            vertex_bytes: Var::uniform(field!(job, MeshJob, lengths.vertex_bytes).load()),
            corner_count: Var::uniform(field!(job, MeshJob, lengths.corners).load()),
        }
    }

    /// The [`super::Lengths`] by now.
    pub fn lengths(&self) -> Long {
        Long::join(self.vertex_bytes.get(), self.corner_count.get())
    }

    /// Appends the mesh of the workgroup that has just run.
    pub fn append(&self) {
        let [vertices, primitives] = [0, 4].map(|offset| self.shared.at(COUNTS + offset).load::<Int>());
        let vertices = vertices.min_u(self.mesh.max_vertices);
        let primitives = vertices
            .eq(0)
            .select(Int::from(0), primitives.min_u(self.mesh.max_primitives));
        let vertices = self.append_vertices(vertices);
        let may_cull = self.mesh.primitive_planes.contains_key(&Word::CULL_PRIMITIVE);
        if may_cull || self.key.primitive_words().next().is_some() {
            self.append_one_by_one(vertices, primitives);
        } else {
            self.append_all(vertices, primitives);
        }
    }

    /// The words of a plane for the elements from `first` on, one to a lane.
    fn vector(&self, plane: u32, first: Int) -> Int {
        self.shared.at(first * 4).at(plane).consecutive().load()
    }

    /// The word of a plane for one element.
    fn scalar(&self, plane: u32, element: Int) -> Int {
        self.shared.at(element * 4).at(plane).load()
    }

    /// What `load` gives for the plane of a per-primitive word; zero if the shader never writes it.
    fn of_primitive(&self, word: Word, load: impl Fn(u32) -> Int) -> Int {
        self.mesh
            .primitive_planes
            .get(&word)
            .map_or(0.into(), |&plane| load(plane))
    }

    /// The byte offset of each corner, given what loads from a plane.
    fn corner_offsets(&self, vertices: Vertices, load: impl Fn(u32) -> Int) -> Vec<Int> {
        let index = |corner| self.of_primitive(Word::PRIMITIVE_INDICES.plus(corner), &load);
        (0..self.mesh.corners)
            .map(|corner| vertices.offset(index(corner)))
            .collect()
    }

    fn append_vertices(&self, count: Int) -> Vertices {
        let Destination { layout, project } = self.key.destination;
        let stride = layout.stride();
        let start = self.vertex_bytes.get();
        for_range(0, count, lanes() as u32, |first| {
            let batch = self.vertices.at(first * stride + start).pointer();
            prefetch_output(batch, stride as usize);
            let value = |word| Some(self.vector(*self.mesh.vertex_planes.get(&word)?, first));
            let address = |lane: usize| batch.at(lane * stride as usize);
            layout.store(value, project.then_some(self.draw), address);
        });
        self.vertex_bytes.set(count * stride + start);
        Vertices { start, count, stride }
    }

    /// Appends a vector of primitives at a time.
    fn append_all(&self, vertices: Vertices, count: Int) {
        let corners = self.mesh.corners;
        let start = self.corner_count.get();
        for_range(0, count, lanes() as u32, |first| {
            let offsets = self.corner_offsets(vertices, |plane| self.vector(plane, first));
            let batch = self.corners.at((first * corners + start) * 4).pointer();
            for part in 0..offsets.len() {
                batch
                    .at(part * 4 * lanes())
                    .consecutive()
                    .store(interleaved(&offsets, part));
            }
        });
        self.corner_count.set(count * corners + start);
    }

    fn append_one_by_one(&self, vertices: Vertices, count: Int) {
        for_range(0, count, lanes() as u32, |first| {
            let is_culled = self
                .of_primitive(Word::CULL_PRIMITIVE, |plane| self.vector(plane, first))
                .ne(0);
            let is_kept = (lane_index() + first).lt_u(count) & !is_culled;
            for_each_lane(is_kept, |lane| self.append_primitive(vertices, first + lane));
        });
    }

    fn append_primitive(&self, vertices: Vertices, primitive: Int) {
        let mut offsets = self.corner_offsets(vertices, |plane| self.scalar(plane, primitive));
        if self.key.primitive_words().next().is_some() {
            let provoking = if self.key.provoking_last { offsets.len() - 1 } else { 0 };
            offsets[provoking] = self.append_copy(offsets[provoking], primitive);
        }
        let start = self.corner_count.get();
        for (corner, &offset) in offsets.iter().enumerate() {
            self.corners.at(start * 4).at(corner * 4).store(offset);
        }
        self.corner_count.set(start + self.mesh.corners);
    }

    /// Appends a copy of the vertex at a byte offset, with the words of a primitive, and gives the offset of that.
    fn append_copy(&self, original: Int, primitive: Int) -> Int {
        let stride = self.key.destination.layout.stride();
        let offset = self.vertex_bytes.get();
        let vertex = self.vertices.at(offset).pointer();
        copy(self.vertices.at(original).pointer(), vertex, stride);
        for (word, plane) in self.key.primitive_words() {
            vertex.at(word).store(self.scalar(plane, primitive));
        }
        self.vertex_bytes.set(offset + stride);
        offset
    }
}

/// One vector of the sequence that has lane 0 of each of the values, then lane 1 of each, and so on.
fn interleaved(values: &[Int], part: usize) -> Int {
    let source_value = |lane: usize| (part * lanes() + lane) % values.len();
    let source_lane = |lane: usize| (part * lanes() + lane) / values.len();
    (1..values.len()).fold(values[0].shuffle(source_lane), |earlier, index| {
        shuffle2(earlier, values[index], |lane| match source_value(lane) == index {
            true => lanes() + source_lane(lane),
            false => lane,
        })
    })
}
