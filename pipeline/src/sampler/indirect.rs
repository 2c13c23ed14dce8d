//! Image instructions as routines of their own, for descriptors whose keys are not known when a shader is compiled.

use std::mem::offset_of;

use reactor::{Address, Bool, Int, Long};

use super::operation::{Method, Operands, Operation, Output};
use super::{Descriptors, Variant, emit};

/// The job of an image routine. It is followed by the operands that the operation has, one vector each, which the
/// results replace.
#[repr(C, align(64))]
pub struct ImageJob {
    /// A bit for each lane.
    active: u64,
    /// The addresses of [`Descriptors`].
    image: u64,
    sampler: u64,
    cache: u64,
}

const HEADER: usize = size_of::<ImageJob>();
const DESCRIPTORS: [usize; 3] = [
    offset_of!(ImageJob, image),
    offset_of!(ImageJob, sampler),
    offset_of!(ImageJob, cache),
];

fn vector(job: Long, index: usize) -> Address {
    job.at(HEADER + index * 4 * reactor::lanes()).consecutive()
}

/// The results that are passed back: the low words, then the high ones.
fn result_words(operation: &Operation) -> Vec<usize> {
    let wanted = |word: &usize| operation.channels >> (word % 4) & 1 != 0;
    match operation.method {
        Method::Write => Vec::new(),
        Method::Address => (0..3).collect(),
        Method::Fetch | Method::Read => (0..8).filter(wanted).collect(),
        _ => (0..4).filter(wanted).collect(),
    }
}

/// Generates the whole body of a routine that [`call`] can call from a routine of the same number of lanes.
pub fn emit_routine(variant: &Variant, job: Long) {
    let [image, sampler, cache] = DESCRIPTORS.map(|offset| job.at(offset).constant().load());
    let mut count = 0;
    let operands = Operands::zero().map(&variant.operation, |_| {
        count += 1;
        vector(job, count - 1).load()
    });
    let active = Bool::from_mask(job.at(offset_of!(ImageJob, active)).load::<Long>());
    let output = emit(variant, Descriptors { image, sampler, cache }, &operands, active);
    for (index, word) in result_words(&variant.operation).into_iter().enumerate() {
        vector(job, index).store([output.texel, output.high][word / 4][word % 4]);
    }
}

/// Generates a call to the routine at the uniform address `routine`, made by [`emit_routine`] for this operation
/// and for the keys of these descriptors.
pub fn call(
    routine: Long,
    operation: &Operation,
    descriptors: Descriptors,
    operands: &Operands,
    active: Bool,
) -> Output {
    let arguments = operands.words(operation);
    let results = result_words(operation);
    let job = reactor::stack_slot(HEADER + arguments.len().max(results.len()) * 4 * reactor::lanes());
    for (index, &argument) in arguments.iter().enumerate() {
        vector(job, index).store(argument);
    }
    let uniform = operands.give_uniform_result(operation);
    job.at(offset_of!(ImageJob, active)).store((active | uniform).to_mask());
    for (offset, address) in DESCRIPTORS
        .into_iter()
        .zip([descriptors.image, descriptors.sampler, descriptors.cache])
    {
        job.at(offset).store(address);
    }
    reactor::call(routine, &[job]);
    let mut words = [[Int::from(0); 4]; 2];
    for (index, word) in results.into_iter().enumerate() {
        let value: Int = vector(job, index).load();
        words[word / 4][word % 4] = if uniform { value.extract(0) } else { value };
    }
    Output {
        texel: words[0],
        high: words[1],
    }
}
