//! Input assembly: from a range of indices to the index of each corner of each primitive.

use std::ops::Range;

use ash::vk::PrimitiveTopology as T;
use smallvec::{SmallVec, smallvec};

use crate::state::{Assembly, DrawRange, IndexBuffer};

/// The indices that are searched for a restart at a time.
const SEARCH_BATCH: u32 = 1024;

/// How vertices form the primitives that the next stage takes.
#[derive(Clone, Copy, Debug)]
pub struct Topology {
    kind: T,
    /// The vertices of the first primitive, and those that each further one adds.
    first: u32,
    step: u32,
    /// The corners of a primitive, with or without its adjacent vertices.
    pub corners: u32,
    provoking_last: bool,
}

impl Topology {
    /// `adjacency` keeps the adjacent vertices, for a geometry shader.
    pub fn new(assembly: &Assembly, adjacency: bool) -> Self {
        let patch = assembly.patch_control_points.clamp(1, 32);
        let (first, step, own) = match assembly.topology {
            T::LINE_LIST => (2, 2, 2),
            T::LINE_STRIP => (2, 1, 2),
            T::TRIANGLE_LIST => (3, 3, 3),
            T::TRIANGLE_STRIP | T::TRIANGLE_FAN => (3, 1, 3),
            T::LINE_LIST_WITH_ADJACENCY => (4, 4, 2),
            T::LINE_STRIP_WITH_ADJACENCY => (4, 1, 2),
            T::TRIANGLE_LIST_WITH_ADJACENCY => (6, 6, 3),
            T::TRIANGLE_STRIP_WITH_ADJACENCY => (6, 2, 3),
            T::PATCH_LIST => (patch, patch, patch),
            _ => (1, 1, 1),
        };
        let provoking_last = assembly.provoking_vertex == ash::vk::ProvokingVertexModeEXT::LAST_VERTEX;
        Self {
            kind: assembly.topology,
            first,
            step,
            corners: if adjacency { first } else { own },
            provoking_last,
        }
    }

    /// Whether primitives share vertices with their neighbours.
    pub fn is_strip(&self) -> bool {
        self.step < self.first
    }

    fn primitives(&self, vertices: u32) -> u32 {
        match self.step {
            // The usual case, without a division.
            3 => vertices / 3,
            step => vertices.checked_sub(self.first).map_or(0, |more| more / step + 1),
        }
    }

    /// The positions within their strip of the corners of primitive `index` of `count`. The provoking vertex is the
    /// first or the last of the primitive's own.
    fn corners_with_adjacency(&self, index: u32, count: u32) -> SmallVec<[u32; 6]> {
        let base = index * self.step;
        let odd = index % 2 == 1;
        let all: SmallVec<[u32; 6]> = match self.kind {
            T::TRIANGLE_STRIP_WITH_ADJACENCY => {
                let before = if index == 0 { 1 } else { base - 2 };
                let after = base + if index + 1 == count { 5 } else { 6 };
                match (odd, self.provoking_last) {
                    (false, _) => smallvec![base, before, base + 2, after, base + 4, base + 3],
                    (true, false) => smallvec![base, base + 3, base + 4, after, base + 2, before],
                    (true, true) => smallvec![base + 2, before, base, base + 3, base + 4, after],
                }
            }
            _ => (base..base + self.first).collect(),
        };
        match (self.first, self.corners) {
            (4, 2) => smallvec![all[1], all[2]],
            (6, 3) => smallvec![all[0], all[2], all[4]],
            _ => all,
        }
    }
}

/// A triangle turned over about its provoking vertex, as every other one of a strip is.
#[inline]
pub fn turned([a, b, c]: [u32; 3], provoking_last: bool) -> [u32; 3] {
    if provoking_last { [b, a, c] } else { [a, c, b] }
}

/// Some consecutive primitives of one instance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    strip: u32,
    /// The first primitive, within its strip and within the instance.
    first: u32,
    pub id: u32,
    pub count: u32,
}

/// The indices of a draw, cut at each primitive restart.
pub struct Indices {
    buffer: Option<IndexBuffer>,
    /// The first position and the length of each strip.
    strips: SmallVec<[[u32; 2]; 1]>,
}

impl Indices {
    /// Reads the buffer, if `restart` is on.
    pub fn new(buffer: Option<IndexBuffer>, range: DrawRange, restart: bool) -> Self {
        let first = if buffer.is_some() { range.first } else { 0 };
        let end = first.saturating_add(range.count);
        let mut indices = Self {
            buffer,
            strips: SmallVec::new(),
        };
        let mut start = first;
        if let Some(buffer) = buffer.filter(|_| restart) {
            let marker = buffer.restart.unwrap_or(u32::MAX >> (32 - 8 * buffer.width));
            let mut batch = Vec::new();
            for at in (first..end).step_by(SEARCH_BATCH as usize) {
                batch.clear();
                indices.read(at, (end - at).min(SEARCH_BATCH), &mut batch);
                if batch.contains(&marker) {
                    for (position, _) in (at..).zip(&batch).filter(|&(_, &index)| index == marker) {
                        indices
                            .strips
                            .extend((position > start).then_some([start, position - start]));
                        start = position + 1;
                    }
                }
            }
        }
        indices.strips.push([start, end - start]);
        indices
    }

    /// Whether they come from a buffer.
    pub fn are_in_buffer(&self) -> bool {
        self.buffer.is_some()
    }

    /// The number of indices that are not restarts.
    pub fn vertices(&self) -> u32 {
        self.strips.iter().map(|&[_, length]| length).sum()
    }

    /// The number of primitives.
    pub fn primitives(&self, topology: Topology) -> u32 {
        self.strips.iter().map(|&[_, length]| topology.primitives(length)).sum()
    }

    /// Where the span after this one starts.
    pub fn after(&self, topology: Topology, span: Span) -> Span {
        let mut next = Span {
            id: span.id + span.count,
            ..span
        };
        self.for_each_strip(topology, span, |strip, range, _| {
            (next.strip, next.first) = (strip, range.end)
        });
        next
    }

    /// Visits each strip that has primitives of `span`: its number, those primitives, and how many it has in all.
    fn for_each_strip(&self, topology: Topology, span: Span, mut visit: impl FnMut(u32, Range<u32>, u32)) {
        let mut strip = span.strip;
        let mut first = span.first;
        let mut left = span.count;
        while left > 0 {
            let all = topology.primitives(self.strips[strip as usize][1]);
            let taken = left.min(all - first);
            visit(strip, first..first + taken, all);
            (strip, first, left) = (strip + 1, 0, left - taken);
        }
    }

    /// Appends `count` indices from position `first`. Those outside the buffer are zero.
    fn read(&self, first: u32, count: u32, indices: &mut Vec<u32>) {
        let Some(IndexBuffer {
            address, size, width, ..
        }) = self.buffer
        else {
            return indices.extend(first..first + count);
        };
        let end = indices.len() + count as usize;
        let start = u64::from(first) * u64::from(width);
        let length = size.saturating_sub(start).min(u64::from(count) * u64::from(width)) as usize;
        if length > 0 {
            // SAFETY: the range lies within the bound buffer, which the application keeps alive.
            let bytes = unsafe { std::slice::from_raw_parts((address + start) as *const u8, length) };
            match width {
                1 => indices.extend(bytes.iter().map(|&index| u32::from(index))),
                2 => indices.extend(
                    bytes
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&index| u32::from(u16::from_le_bytes(index))),
                ),
                _ => indices.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index))),
            }
        }
        indices.resize(end, 0);
    }
}

/// Lists the corners of the primitives of one piece.
#[derive(Default)]
pub struct Assembler {
    /// The index of each corner.
    pub corners: Vec<u32>,
    /// The indices of the part of a strip that is being assembled.
    window: Vec<u32>,
}

impl Assembler {
    /// Replaces `corners`.
    pub fn assemble(&mut self, indices: &Indices, topology: Topology, span: Span) {
        self.corners.clear();
        indices.for_each_strip(topology, span, |strip, primitives, all| {
            let [start, length] = indices.strips[strip as usize];
            if topology.step == topology.first && topology.corners == topology.first {
                let count = primitives.len() as u32 * topology.step;
                indices.read(start + primitives.start * topology.step, count, &mut self.corners);
            } else if topology.first <= 3 {
                self.add_plain_strip(indices, topology, start, primitives);
            } else {
                self.add_with_adjacency(indices, topology, [start, length], (primitives, all));
            }
        });
    }

    /// Adds primitives of a strip of lines or triangles, or of a fan, whose first index is at position `start`.
    fn add_plain_strip(&mut self, indices: &Indices, topology: Topology, start: u32, primitives: Range<u32>) {
        let Self { corners, window } = self;
        window.clear();
        indices.read(start, 1, window);
        indices.read(
            start + primitives.start,
            primitives.len() as u32 + topology.first - 1,
            window,
        );
        let (centre, window) = (window[0], &window[1..]);
        let before = corners.len();
        corners.resize(before + primitives.len() * topology.first as usize, 0);
        let added = &mut corners[before..];
        if topology.kind == T::LINE_STRIP {
            for (line, ends) in added.as_chunks_mut().0.iter_mut().zip(window.windows(2)) {
                *line = [ends[0], ends[1]];
            }
            return;
        }
        let triangles = added.as_chunks_mut().0.iter_mut().zip(primitives);
        for ((triangle, number), three) in triangles.zip(window.windows(3)) {
            let [a, b, c] = [three[0], three[1], three[2]];
            *triangle = match topology.kind {
                T::TRIANGLE_FAN if topology.provoking_last => [centre, b, c],
                T::TRIANGLE_FAN => [b, c, centre],
                _ if number % 2 == 1 => turned([a, b, c], topology.provoking_last),
                _ => [a, b, c],
            };
        }
    }

    /// Adds some of `all` primitives of a strip or list with adjacency, given its first position and its length.
    fn add_with_adjacency(
        &mut self,
        indices: &Indices,
        topology: Topology,
        [start, length]: [u32; 2],
        (primitives, all): (Range<u32>, u32),
    ) {
        let low = (primitives.start * topology.step).saturating_sub(2);
        let high = (primitives.end * topology.step).saturating_add(topology.first);
        self.window.clear();
        indices.read(start + low, high.min(length) - low, &mut self.window);
        for primitive in primitives {
            let positions = topology.corners_with_adjacency(primitive, all);
            let corners = positions.iter().map(|&position| self.window[(position - low) as usize]);
            self.corners.extend(corners);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The vertex indices of all primitives, assembled `size` primitives at a time.
    fn assemble(kind: T, adjacency: bool, list: &[u16], size: u32) -> Vec<u32> {
        let topology = Topology::new(
            &Assembly {
                topology: kind,
                ..Assembly::default()
            },
            adjacency,
        );
        let buffer = IndexBuffer {
            address: list.as_ptr() as u64,
            size: size_of_val(list) as u64,
            width: 2,
            restart: None,
        };
        let indices = Indices::new(
            Some(buffer),
            DrawRange {
                count: list.len() as u32,
                ..DrawRange::default()
            },
            true,
        );
        let mut assembler = Assembler::default();
        let mut span = Span::default();
        let mut all = Vec::new();
        while span.id < indices.primitives(topology) {
            span.count = size.min(indices.primitives(topology) - span.id);
            assembler.assemble(&indices, topology, span);
            all.extend(&assembler.corners);
            span = indices.after(topology, span);
        }
        all
    }

    #[test]
    fn strips_and_fans_restart_wherever_they_are_cut() {
        let list = [0, 1, 2, 3, 4, 0xffff, 9, 0xffff, 0xffff, 500, 6, 7, 8];
        for size in 1..6 {
            let strip = [0, 1, 2, 1, 3, 2, 2, 3, 4, 500, 6, 7, 6, 8, 7];
            assert_eq!(assemble(T::TRIANGLE_STRIP, false, &list, size), strip);
            assert_eq!(
                assemble(T::TRIANGLE_FAN, false, &list, size),
                [1, 2, 0, 2, 3, 0, 3, 4, 0, 6, 7, 500, 7, 8, 500]
            );
            assert_eq!(
                assemble(T::LINE_STRIP, false, &list, size),
                [0, 1, 1, 2, 2, 3, 3, 4, 500, 6, 6, 7, 7, 8]
            );
            assert_eq!(assemble(T::LINE_LIST, false, &list, size), [0, 1, 2, 3, 500, 6, 7, 8]);
        }
    }

    #[test]
    fn a_strip_with_adjacency_has_its_own_ends() {
        let list: Vec<u16> = (0..10).collect();
        for size in 1..4 {
            let expected = [0, 1, 2, 6, 4, 3, 2, 5, 6, 8, 4, 0, 4, 2, 6, 9, 8, 7];
            assert_eq!(assemble(T::TRIANGLE_STRIP_WITH_ADJACENCY, true, &list, size), expected);
            assert_eq!(
                assemble(T::TRIANGLE_STRIP_WITH_ADJACENCY, false, &list, size),
                [0, 2, 4, 2, 6, 4, 4, 6, 8]
            );
        }
    }
}
