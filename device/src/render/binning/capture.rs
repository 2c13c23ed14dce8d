//! Transform feedback. Workers only note their vertices, since a primitive's place depends on all earlier ones.

use pipeline::sparse::Holes;

use super::bins::Label;
use crate::render::queue::{Item, Queue};
use crate::render::source::{Stream, Vertex};
use crate::state::{CaptureBuffer, Counter, MAX_STREAMS};

/// Primitives that wait to be written.
pub struct Captured {
    label: Label,
    stream: u32,
    per_primitive: usize,
    vertices: Vec<Vertex>,
}

impl Captured {
    pub fn new(label: Label, stream: &Stream) -> Self {
        let corners = (0..stream.len()).flat_map(|index| (0..stream.per_primitive).map(move |corner| (index, corner)));
        let vertices = corners.map(|(index, corner)| stream.vertex(index, corner)).collect();
        Self {
            label,
            stream: stream.number,
            per_primitive: stream.per_primitive,
            vertices,
        }
    }

    /// The memory that the note takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.vertices[..])
    }
}

/// Active transform feedback.
pub struct Capture {
    buffers: [CaptureBuffer; MAX_STREAMS],
}

impl Capture {
    pub fn new(buffers: [CaptureBuffer; MAX_STREAMS]) -> Self {
        Self { buffers }
    }

    /// Where the next vertex of each buffer goes.
    pub fn offsets(&self) -> [u64; MAX_STREAMS] {
        self.buffers.map(|buffer| buffer.offset)
    }

    /// Writes what the workers have noted, each of them in order.
    pub fn write(&mut self, queue: &Queue, holes: &Holes, mut all: Vec<&Captured>) {
        all.sort_by_key(|captured| captured.label.chunk);
        for captured in all {
            let Item::Draw(draw) = &queue.items[captured.label.item as usize] else {
                continue;
            };
            let info = draw.program.last.info();
            let layout = &draw.program.layout;
            let outputs = || {
                info.xfb_outputs
                    .iter()
                    .filter(|output| output.stream == captured.stream)
            };
            let used = |buffer: &usize| outputs().any(|output| output.buffer as usize == *buffer);
            let buffers: Vec<usize> = (0..MAX_STREAMS).filter(used).collect();
            let stride = |buffer: usize| u64::from(info.xfb_strides[buffer]);

            let needed = captured.vertices.len() / captured.per_primitive;
            let room = |&buffer: &usize| {
                let CaptureBuffer { size, offset, .. } = self.buffers[buffer];
                size.saturating_sub(offset)
                    .checked_div(stride(buffer) * captured.per_primitive as u64)
            };
            let written = buffers.iter().filter_map(room).fold(needed as u64, u64::min);
            let vertices = &captured.vertices[..written as usize * captured.per_primitive];
            for output in outputs().filter(|output| (output.buffer as usize) < MAX_STREAMS) {
                let buffer = self.buffers[output.buffer as usize];
                let stride = stride(output.buffer as usize);
                let word = layout
                    .offset(output.word)
                    .filter(|_| u64::from(output.offset) + 4 <= stride);
                let Some(word) = word else { continue };
                for (index, vertex) in (0..).zip(vertices) {
                    let address = buffer.address + buffer.offset + index * stride + u64::from(output.offset);
                    if holes.contains(address) {
                        continue;
                    }
                    // SAFETY: the word lies within a stride, and `written` strides fit what is left of the buffer.
                    unsafe { (address as *mut u32).write_unaligned(vertex.word(word)) };
                }
            }
            buffers
                .iter()
                .for_each(|&buffer| self.buffers[buffer].offset += vertices.len() as u64 * stride(buffer));
            draw.count(Counter::Captured(captured.stream), written);
            draw.count(Counter::CaptureNeeded(captured.stream), needed as u64);
        }
    }
}
