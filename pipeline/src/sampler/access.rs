//! The instructions that name one texel by integers: fetching, reading, writing and taking its address.
//!
//! Out of bounds, a texel reads as all-zero bytes and a write is dropped.

use reactor::{Address, Bool, Int, Long, if_else, lane_index};

use super::operation::{Dim, Method, Operands, Operation, Output};
use super::prefetch::{Layout, prefetch};
use super::surface::{Location, Offset, Surface};
use super::view::View;
use crate::format::memory::{load_texel, load_texel_quads, store_texel, store_texel_quads};
use crate::format::{self, Format, Words};

/// Each lane's texel.
pub(super) struct Access {
    view: View,
    surface: Surface,
    offset: Offset,
    /// See [`Location::in_block`].
    in_block: Int,
    inside: Bool,
}

impl Access {
    pub fn new(operation: &Operation, operands: &Operands, view: View) -> Access {
        let mut inside = Bool::from(true);
        let mut surface = view.base;
        if operation.method == Method::Fetch && !operation.multisampled && operation.dim != Dim::Buffer {
            inside = operands.lod.lt_u(view.level_count());
            if view.state.min_lod {
                inside &= operands.lod.ge_s(view.min_lod().to_int_s());
            }
            surface = view.level(inside.select(operands.lod, 0), false);
        }
        let axes = operation.axes();
        let mut position = [Int::from(0); 3];
        let mut place = |axis: usize, index: Int| {
            position[axis] = index;
            inside &= index.lt_u(surface.size[axis]);
        };
        for axis in 0..axes {
            place(
                axis,
                operands.coordinates[axis]
                    + if operation.offset {
                        operands.offsets[0][axis]
                    } else {
                        0.into()
                    },
            );
        }
        if operation.arrayed && axes < 3 {
            place(2, operands.coordinates[axes]);
        }
        if operation.prefetch && operation.dim == Dim::D2 && !operation.multisampled {
            let layer = surface.advance(surface.along(2, position[2].min_u(surface.size[2] - 1)));
            prefetch(&layer, [position[0], position[1]], Layout::Close);
        }
        let Location { mut offset, in_block } = surface.locate(position);
        if operation.multisampled {
            inside &= operands.sample.lt_u(view.samples());
            offset = offset + view.sample_pitch().times(operands.sample);
        }
        Access {
            view,
            surface,
            offset,
            in_block,
            inside,
        }
    }

    fn format(&self) -> &'static Format {
        self.surface.format
    }

    /// Where each lane's texel is in memory, and whether it is in bounds and resident.
    fn memory(&self) -> (Address, Bool) {
        self.surface.memory_at(self.offset, self.inside)
    }

    /// The lanes whose texel is in bounds, but not resident.
    pub fn lacks_memory(&self) -> Bool {
        self.inside & !self.memory().1
    }

    /// Whether each quad has four texels in a row, all in `mask`, and if so where they start. Compute shaders
    /// mostly walk along rows, and vector accesses are several times as quick as gathers and scatters.
    fn rows(&self, mask: Bool) -> Option<(Bool, Vec<Address>)> {
        let bytes = self.format().bytes;
        let Offset::Small(offset) = self.offset else {
            return None;
        };
        if offset.is_uniform() || self.surface.is_compressed() || !matches!(bytes, 4 | 8 | 16) {
            return None;
        }
        let in_row = offset.eq(offset.shuffle_quads([0; 4]) + (lane_index() & 3) * bytes);
        let start = |lane: usize| self.surface.address(Offset::Small(offset.extract(lane as u32)));
        Some((
            (in_row & mask).all(),
            (0..reactor::lanes()).step_by(4).map(start).collect(),
        ))
    }

    /// The texel, through the view's swizzle. A storage image may change while the routine runs.
    pub fn read(&self, storage: bool) -> Output {
        let format = self.format();
        let buffer = self.view.state.buffer;
        let address = self.surface.address(self.offset).masked(self.inside);
        let address = if storage { address } else { address.invariant() };
        let gather = || match buffer {
            true => load_texel(address, format.bytes),
            // An image always has a first texel, and loads are quicker without a mask.
            false => {
                let offset = self.offset.or(self.inside, self.surface.start());
                let words = self.surface.load_texel(
                    Location {
                        offset,
                        in_block: self.in_block,
                    },
                    !storage,
                );
                words.iter().map(|&word| self.inside.select(word, 0)).collect()
            }
        };
        let words: Words = match self.rows(self.inside).filter(|_| storage || buffer) {
            Some((in_rows, quads)) => if_else(
                in_rows,
                || load_texel_quads(&quads, format.bytes).to_vec(),
                || gather().to_vec(),
            )
            .into(),
            None => gather(),
        };
        let mut output = Output::from(self.view.swizzle(format::unpack(format, &words)));
        if format.widest_channel() == 64 {
            output.high = std::array::from_fn(|channel| self.view.source(channel).map_or(0.into(), |_| words[1]));
        }
        output
    }

    pub fn write(&self, texel: [Int; 4], active: Bool) {
        let format = self.format();
        let (address, resident) = self.memory();
        let mask = resident & active;
        let words = if format.widest_channel() == 64 {
            texel[..].into()
        } else {
            format::pack(format, texel)
        };
        let scatter = || store_texel(address.masked(mask), format.bytes, &words);
        match self.rows(mask) {
            Some((in_rows, quads)) => if_else(
                in_rows,
                || store_texel_quads(&quads, format.bytes, &words[..format.words()]),
                scatter,
            ),
            None => scatter(),
        }
    }

    /// See [`Output::address`]. Only formats that have atomics give addresses, since those must be aligned.
    pub fn address(&self) -> Output {
        let (address, resident) = self.memory();
        let address: Long = address.pointer();
        let valid = resident & self.format().has_atomics();
        Output::from([address.low(), address.high(), valid.to_int(), 0.into()])
    }
}
