//! The routine of the early tests: takes from blocks the samples that fail the depth and stencil tests.

use std::mem::offset_of;

use reactor::{Int, Long, Var, do_while, ret};

use super::depth_stencil::{Tested, Tests};
use super::fragments::{Fragments, Places, Unit, displace, evaluate, primitives_at};
use super::scan::Samples;
use super::{BlockList, Coverage, PixelBlock, Primitive};
use crate::draw::DrawArguments;
use crate::routine::{RoutineKey, field};
use crate::state::MAX_SAMPLES;

/// All that the code of the early tests depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EarlyKey {
    pub samples: Samples,
    pub tests: Tests,
    /// Whether anything wants the blocks that pass.
    pub output: bool,
}

/// At least one block to test, and the list that those with a sample left are added to.
///
/// The routine returns the new length of that list.
#[repr(C)]
#[derive(Debug)]
pub struct EarlyJob {
    pub list: BlockList,
    pub end: *const PixelBlock,
    pub draw: *const DrawArguments,
    /// Has room for all the blocks. With several samples, the coverage of each goes to the same place of its own list.
    pub passed: *mut PixelBlock,
    pub passed_coverage: *mut Coverage,
    pub passed_count: u64,
}

impl RoutineKey for EarlyKey {
    type Job = EarlyJob;
    const NAME: &str = "early tests";

    /// A block is one vector.
    fn lanes(&self) -> usize {
        16
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        let list = job + offset_of!(EarlyJob, list);
        let block = Var::uniform(field!(list, BlockList, blocks).load::<Long>());
        let count = Var::uniform(field!(job, EarlyJob, passed_count).load::<Long>());
        do_while(|| {
            let primitives = primitives_at(block.get(), Unit::Block);
            let fragments = Fragments::load(list, block.get(), primitives, Places::new(Unit::Block));
            let draw = field!(job, EarlyJob, draw).load();
            let test = |sample| self.test(draw, &fragments, sample);
            let passed: Vec<Long> = (0..self.samples.count).map(test).collect();
            if self.output {
                append(job, block.get(), &passed, count);
            }
            block.update(|block| block + size_of::<PixelBlock>());
            block.get().lt_u(field!(job, EarlyJob, end).load::<Long>())
        });
        ret(count.get());
        0
    }
}

impl EarlyKey {
    /// A bit for each pixel in which a sample passes.
    fn test(&self, draw: Long, fragments: &Fragments, sample: u32) -> Long {
        let place = displace(fragments.centre(), self.samples.offset(sample));
        let tested = Tested {
            fragments,
            sample: sample.into(),
            depth: evaluate(fragments.plane(offset_of!(Primitive, depth)), place),
            reference: None,
        };
        let covered = fragments.covered(sample.into(), self.samples.count);
        self.tests.run(draw, &tested, covered).to_mask()
    }
}

/// Writes a block with the pixels that passed in each sample, and keeps it if there is one.
fn append(job: Long, block: Long, passed: &[Long], count: Var<Long>) {
    let place = count.get();
    let from = block.at(0).invariant();
    let to = field!(job, EarlyJob, passed).load::<Long>() + place * size_of::<PixelBlock>();
    let pixels = passed.iter().fold(Long::from(0), |pixels, &sample| pixels | sample);
    to.at(0).store(from.load::<Long>());
    to.at(PixelBlock::OFFSET)
        .store(from.at(PixelBlock::OFFSET).load::<Int>());
    to.at(PixelBlock::PIXELS).store(pixels.low());
    if passed.len() > 1 {
        to.at(PixelBlock::COVERAGE).store_bytes(2, place.low());
        let coverage = field!(job, EarlyJob, passed_coverage).load::<Long>() + place * size_of::<Coverage>();
        let mut words = [Long::from(0); MAX_SAMPLES / 4];
        for (sample, &pixels) in passed.iter().enumerate() {
            words[sample / 4] |= pixels << (sample as u32 % 4 * 16);
        }
        for (index, word) in words.into_iter().enumerate() {
            coverage.at(index * 8).store(word);
        }
    }
    count.set(pixels.ne(0).select(place + 1, place));
}
