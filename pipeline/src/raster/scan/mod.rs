//! The scan routine: which samples of a tile each primitive covers, after the early tests.

mod survey;

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, Var, do_while, if_then, while_loop};

use self::survey::{Part, open_blocks};
use super::depth_stencil::{Fragments, Tests};
use super::tile::{BLOCK_BYTES, BLOCK_ROW_BYTES, Pixels, TILE, lane_position};
use super::{Edge, PixelBlock, Primitive, Shape};
use crate::draw::DrawArguments;
use crate::routine::{RoutineKey, field};
use crate::state::MAX_SAMPLES;
use crate::vertex::layout::WORDS;

/// How many primitives ahead are prefetched. This many entries can be read after the end of a list.
pub const AHEAD: usize = 8;

/// Rows of up to this many blocks are scanned whole.
const NARROW: i32 = 4;

/// Where the samples of a pixel are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Samples {
    pub count: u32,
    /// X and Y in sixteenths of a pixel.
    pub locations: [[u8; 2]; MAX_SAMPLES],
}

impl Samples {
    /// A sample's distance from the centre of its pixel.
    pub fn offset(&self, sample: u32) -> [f32; 2] {
        self.locations[sample as usize].map(|sixteenths| f32::from(sixteenths) / 16.0 - 0.5)
    }
}

/// All that the code of a scan routine depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScanKey {
    pub shape: Shape,
    pub samples: Samples,
    /// The samples that may be covered.
    pub sample_mask: u32,
    pub tests: Tests,
    /// Whether anything wants the blocks.
    pub output: bool,
}

/// The primitives to scan, the tile that they touch, and the list of blocks being written.
#[repr(C)]
#[derive(Debug)]
pub struct ScanJob {
    pub draw: *const DrawArguments,
    /// The addresses of at least one [`Primitive`]. Advanced by the routine.
    pub list: *const u64,
    pub list_end: *const u64,
    pub planes: *mut u8,
    /// The first pixel.
    pub origin: [u32; 2],
    /// The first and the last row of the tile's band, which the box of each primitive reaches into.
    pub rows: [u32; 2],
    /// Advanced by the routine.
    pub next: *mut PixelBlock,
    /// The routine stops after the primitive that takes `next` past this. A tile's blocks and one more must fit there.
    pub limit: *mut PixelBlock,
    /// Room for the routine: for each row of blocks, a bit for those that a wide primitive is scanned over.
    pub open: [u32; TILE as usize / 4],
}

/// One edge function over the pixels of a block.
struct Walker {
    /// The value at sample 0 of the first block's pixels.
    start: Int,
    /// The change from one pixel to the next in x and in y.
    steps: [Int; 2],
    /// What was shifted out of `start`.
    fraction: Int,
}

impl Walker {
    fn new([a, b]: [Int; 2], c: Long, corner: [Int; 2], samples: &Samples) -> Self {
        let [x, y] = [0, 1].map(|axis| ((corner[axis] << 4) + u32::from(samples.locations[0][axis])).extend_u());
        let exact = c + a.extend_s() * x + b.extend_s() * y;
        // Further out than this, the sign is the same all over the tile.
        let value = exact.shr_s(4).clamp_s(-(1i64 << 30), 1i64 << 30).low();
        let [lane_x, lane_y] = lane_positions();
        Self {
            start: a * lane_x + b * lane_y + value,
            steps: [a, b],
            fraction: exact.low() & 15,
        }
    }

    /// What to add to go from sample 0 to another.
    fn to_sample(&self, samples: &Samples, sample: u32) -> Int {
        let [x, y] = [0, 1]
            .map(|axis| i32::from(samples.locations[sample as usize][axis]) - i32::from(samples.locations[0][axis]));
        if [x, y] == [0, 0] {
            0.into()
        } else {
            (self.fraction + self.steps[0] * x + self.steps[1] * y).shr_s(4)
        }
    }
}

/// Moves the values of edge functions on by one block.
fn step(values: &[Var<Int>], walkers: &[Walker], axis: usize) {
    values
        .iter()
        .zip(walkers)
        .for_each(|(value, walker)| value.update(|value| value + (walker.steps[axis] << 2)));
}

fn lane_positions() -> [Int; 2] {
    [0, 1].map(|axis| Int::from_fn(|lane| lane_position(lane)[axis] as i32))
}

fn load_edges(primitive: Address, shape: Shape) -> Vec<([Int; 2], Long)> {
    let edge = |index: usize| primitive.at(offset_of!(Primitive, edges) + index * size_of::<Edge>());
    let normal = |index| [offset_of!(Edge, a), offset_of!(Edge, b)].map(|offset| edge(index).at(offset).load::<Int>());
    let constant = |index| edge(index).at(offset_of!(Edge, c)).load::<Long>();
    match shape {
        Shape::Triangle => (0..3).map(|index| (normal(index), constant(index))).collect(),
        Shape::Parallelogram => vec![
            (normal(0), constant(0)),
            (normal(1), constant(1)),
            (normal(0).map(|step| -step), edge(2).load()),
            (normal(1).map(|step| -step), constant(2)),
        ],
    }
}

/// The value of a plane, given as its three floats, at a distance from the primitive's origin.
pub fn evaluate(plane: [Float; 3], [x, y]: [Float; 2]) -> Float {
    plane[1].mul_add(x, plane[2].mul_add(y, plane[0]))
}

impl RoutineKey for ScanKey {
    type Job = ScanJob;
    const NAME: &str = "scan";

    /// A block is one vector.
    fn lanes(&self) -> usize {
        16
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        const ENTRY_BYTES: usize = size_of::<u64>();
        let draw: Long = field!(job, ScanJob, draw).load();
        let list_slot = job.at(offset_of!(ScanJob, list));
        let next_slot = job.at(offset_of!(ScanJob, next));
        let entry = Var::uniform(list_slot.load::<Long>());
        let next = Var::uniform(next_slot.load::<Long>());
        do_while(|| {
            // The primitives of a tile lie all over the workers' arenas.
            let ahead = entry.get().at(AHEAD * ENTRY_BYTES).load::<Long>();
            (0..size_of::<Primitive>())
                .step_by(64)
                .for_each(|line| ahead.at(line).prefetch());
            scan_primitive(self, draw, job, entry.get().at(0).load(), next);
            entry.update(|entry| entry + ENTRY_BYTES);
            let has_more = entry.get().lt_u(field!(job, ScanJob, list_end).load::<Long>());
            has_more & next.get().le_u(field!(job, ScanJob, limit).load::<Long>())
        });
        next_slot.store(next.get());
        list_slot.store(entry.get());
        0
    }
}

fn scan_primitive(key: &ScanKey, draw: Long, job: Long, address: Long, next: Var<Long>) {
    let primitive = address.at(0).invariant();
    let pair = |offset: usize| [0, 2].map(|half| primitive.at(offset + half).load_bytes(2));
    let tile = [0, 4].map(|offset| field!(job, ScanJob, origin).at(offset).load::<Int>());
    let min = pair(offset_of!(Primitive, min));
    let max = pair(offset_of!(Primitive, max));
    let origin = pair(offset_of!(Primitive, origin)).map(|half| half.sign_extend(16));
    let [top, bottom] = [0, 4].map(|offset| field!(job, ScanJob, rows).at(offset).load::<Int>());
    let corner = [min[0].max_s(tile[0]) & !3, min[1].max_s(top) & !3];
    let last = [max[0].min_s(tile[0] + (TILE - 1)), max[1].min_s(bottom)];
    let depth = [0, 4, 8].map(|offset| primitive.at(offset_of!(Primitive, depth) + offset).load::<Float>());
    let flags = primitive.at(offset_of!(Primitive, flags)).load::<Int>();
    let edges = load_edges(primitive, key.shape);
    let walkers: Vec<_> = edges
        .into_iter()
        .map(|(normal, c)| Walker::new(normal, c, corner, &key.samples))
        .collect();
    for corner in (0..3).filter(|_| key.output) {
        let vertex = primitive.at(offset_of!(Primitive, vertices) + corner * 4).load::<Int>();
        (address + vertex.extend_s()).at(WORDS).prefetch();
    }
    let planes: Long = field!(job, ScanJob, planes).load();

    // Lanes count their pixels from the primitive's origin, for the bounding box and the depth plane alike.
    let lanes = lane_positions();
    let from_origin = |axis: usize| lanes[axis] + (corner[axis] - origin[axis]);
    let in_box = |axis: usize, pixel: Int| (pixel + (origin[axis] - min[axis])).le_u(max[axis] - min[axis]);

    // Lines and slanted triangles fill little of their box.
    let is_wide = (last[0] - corner[0]).ge_s(4 * NARROW);
    let part = Part {
        tile,
        corner,
        last,
        walkers: &walkers,
    };
    if_then(is_wide, || part.survey(key, job));

    let rows: Vec<_> = walkers.iter().map(|walker| Var::varying(walker.start)).collect();
    let block_y = Var::uniform(corner[1]);
    let y = Var::varying(from_origin(1));
    do_while(|| {
        let values: Vec<_> = rows.iter().map(|row| Var::varying(row.get())).collect();
        let block_x = Var::uniform(corner[0]);
        let x = Var::varying(from_origin(0));
        let last_x = Var::uniform(last[0]);
        if_then(is_wide, || {
            let open = open_blocks(job, block_y.get() - tile[1]).load::<Int>();
            // With none open, the last comes before the first.
            let [first, last] = [open.trailing_zeros(), 31 - open.leading_zeros()].map(|block| block << 2);
            for (value, walker) in values.iter().zip(&walkers) {
                value.update(|value| value + walker.steps[0] * first);
            }
            x.update(|x| x + first);
            block_x.update(|x| x + first);
            last_x.set(corner[0] + last);
        });
        let row = block_y.get();
        let row_y = y.get();
        let row_offset = (row - tile[1]) * (BLOCK_ROW_BYTES / 4) - tile[0] * (BLOCK_BYTES / 4);
        while_loop(
            || block_x.get().le_s(last_x.get()),
            || {
                let offset = row_offset + block_x.get() * (BLOCK_BYTES / 4);
                let pixels = Pixels::consecutive(planes.at(offset));
                let distance = [x.get(), row_y].map(Int::to_float_s);
                let inside = in_box(0, x.get()) & in_box(1, row_y);
                let samples = (0..key.samples.count).filter(|sample| key.sample_mask >> sample & 1 != 0);
                let covered = samples.map(|sample| {
                    let at_sample = values
                        .iter()
                        .zip(&walkers)
                        .map(|(value, w)| value.get() + w.to_sample(&key.samples, sample));
                    (
                        sample,
                        at_sample.fold(Int::from(0), |signs, value| signs | value).ge_s(0) & inside,
                    )
                });
                let covered: Vec<_> = covered.collect();
                // With one sample, testing an empty block costs less than a branch that is hard to predict.
                let any = covered
                    .iter()
                    .fold(Bool::from(false), |any, &(_, mask)| any | mask)
                    .any();
                if_then(any | (key.samples.count == 1), || {
                    let mut coverage = [Long::from(0); MAX_SAMPLES / 4];
                    for (sample, mask) in covered {
                        let depth = evaluate(depth, displace(distance, key.samples.offset(sample)));
                        let fragments = Fragments {
                            pixels: &pixels,
                            sample: sample.into(),
                            depth,
                            flags,
                            reference: None,
                        };
                        coverage[sample as usize / 4] |=
                            key.tests.run(draw, &fragments, mask).to_mask() << (sample % 4 * 16);
                    }
                    if key.output {
                        append(next, address, block_x.get() | row << 16, offset, coverage);
                    }
                });
                step(&values, &walkers, 0);
                x.update(|x| x + 4);
                block_x.update(|x| x + 4);
            },
        );
        step(&rows, &walkers, 1);
        y.update(|y| y + 4);
        block_y.update(|y| y + 4);
        block_y.get().le_s(last[1])
    });
}

/// A position moved by a constant.
pub fn displace(position: [Float; 2], offset: [f32; 2]) -> [Float; 2] {
    [0, 1].map(|axis| {
        if offset[axis] == 0.0 {
            position[axis]
        } else {
            position[axis] + offset[axis]
        }
    })
}

/// Writes a block, and keeps it if it has a sample.
fn append(next: Var<Long>, primitive: Long, position: Int, offset: Int, coverage: [Long; MAX_SAMPLES / 4]) {
    let block = next.get();
    block.at(offset_of!(PixelBlock, primitive)).store(primitive);
    block.at(offset_of!(PixelBlock, position)).store(position);
    block.at(offset_of!(PixelBlock, offset)).store(offset);
    for (index, &bits) in coverage.iter().enumerate() {
        block.at(offset_of!(PixelBlock, coverage) + index * 8).store(bits);
    }
    next.set(
        (coverage[0] | coverage[1])
            .ne(0)
            .select(block + size_of::<PixelBlock>(), block),
    );
}
