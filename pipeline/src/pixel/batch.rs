//! The loops of a pixel routine over its list.

use reactor::{Bool, Int, Label, Long, Var, do_while, for_range, jump, jump_if, lanes};

use crate::raster::fragments::{Fragments, PartTable, Places, Unit, primitives_at};
use crate::raster::tile::BLOCK_BYTES;
use crate::raster::{BlockList, PixelBlock};
use crate::routine::field;

/// A loop, unless there is one round.
pub fn repeat(rounds: u32, body: impl FnOnce(Int)) {
    if rounds == 1 {
        body(0.into())
    } else {
        for_range(0, rounds, 1, body)
    }
}

/// A range of a list that is not empty, counted in pixels. It holds whole entries and fills the lanes.
#[derive(Clone, Copy)]
pub struct Batch {
    /// The address of the [`BlockList`].
    list: Long,
    start: Int,
    end: Int,
    /// If a block has more pixels than there are lanes.
    parts: Option<PartTable>,
}

impl Batch {
    /// The first `pixels` of a list.
    pub fn new(list: Long, pixels: Int) -> Self {
        Self {
            list,
            start: 0.into(),
            end: pixels,
            parts: (lanes() < Unit::Block.pixels()).then(PartTable::new),
        }
    }

    /// The pixels of which every batch may have a multiple.
    pub fn step() -> usize {
        lanes().max(Unit::Block.pixels())
    }

    /// Cuts the batch into batches of at most this many pixels.
    pub fn for_each_batch(self, pixels: usize, body: impl FnOnce(Batch)) {
        let start = Var::uniform(self.start);
        do_while(|| {
            let end = (start.get() + pixels as u32).min_u(self.end);
            body(Batch {
                start: start.get(),
                end,
                ..self
            });
            start.set(end);
            end.lt_u(self.end)
        });
    }

    /// Runs `body` once for each set of lanes, without a look at the list.
    pub fn for_each_step(self, body: impl FnOnce()) {
        let left = Var::uniform(self.end - self.start);
        do_while(|| {
            body();
            left.update(|left| left - lanes() as u32);
            left.get().ne(0)
        });
    }

    /// The addresses of the first entry and of the one after the last, and the bytes that fill the lanes.
    fn entries(self, unit: Unit) -> (Var<Long>, Long, usize) {
        let entries: Long = field!(self.list, BlockList, blocks).load();
        let bytes_per_pixel = size_of::<PixelBlock>() / unit.pixels();
        let [start, end] = [self.start, self.end].map(|pixel| entries + pixel.extend_u() * bytes_per_pixel);
        (Var::uniform(start), end, lanes().max(unit.pixels()) * bytes_per_pixel)
    }

    /// Gives `body` the address of each entry that starts a set of lanes, or that several share.
    fn for_each_entry(self, unit: Unit, body: impl FnOnce(Long)) {
        let (entry, end, step) = self.entries(unit);
        do_while(|| {
            let first = entry.get();
            body(first);
            entry.set(first + step);
            entry.get().lt_u(end)
        });
    }

    /// Gives `body` the fragments of each set of lanes.
    pub fn for_each(self, unit: Unit, body: impl FnOnce(Fragments)) {
        self.for_each_entry(unit, |first| {
            let primitives = primitives_at(first, unit);
            let visit = |places| body(Fragments::load(self.list, first, primitives, places));
            match self.parts.filter(|_| unit == Unit::Block) {
                Some(parts) => for_range(0, BLOCK_BYTES, lanes() as u32 * 4, |offset| visit(parts.places(offset))),
                None => visit(Places::new(unit)),
            }
        });
    }

    /// As [`Batch::for_each`], but so that what depends on a primitive alone serves many fragments. Where a block is
    /// several sets of lanes, `body` gets all of them at once.
    pub fn for_each_sharing_primitives(self, unit: Unit, body: impl FnOnce(&[Fragments])) {
        let load = |first, primitives: &[Long], pixel| {
            Fragments::load(self.list, first, primitives.to_vec(), Places::from_pixel(unit, pixel))
        };
        if unit == Unit::Block && self.parts.is_none() {
            return self.for_each_by_primitive(|first, primitives| body(&[load(first, primitives, 0)]));
        }
        self.for_each_entry(unit, |first| {
            let primitives = primitives_at(first, unit);
            let parts = (0..unit.pixels()).step_by(lanes());
            body(&Vec::from_iter(parts.map(|pixel| load(first, &primitives, pixel))));
        });
    }

    /// As [`Batch::for_each_entry`] for blocks, with an inner loop for as long as their primitives stay the same.
    fn for_each_by_primitive(self, body: impl FnOnce(Long, &[Long])) {
        let unit = Unit::Block;
        let (entry, end, step) = self.entries(unit);
        let [other_primitive, same_primitive, done] = [(); 3].map(|()| Label::new());
        other_primitive.bind();
        let primitives = primitives_at(entry.get(), unit);
        same_primitive.bind();
        let first = entry.get();
        body(first, &primitives);
        entry.set(first + step);
        jump_if(entry.get().ge_u(end), done);
        let next = primitives_at(entry.get(), unit).into_iter().zip(primitives);
        let is_same = next.fold(Bool::from(true), |all, (next, own)| all & next.eq(own));
        jump_if(is_same, same_primitive);
        jump(other_primitive);
        done.bind();
    }
}
