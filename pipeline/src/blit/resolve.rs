//! Resolving: one texel from several samples.

use std::mem::offset_of;

use ash::vk::ResolveModeFlags as Mode;
use reactor::{Int, Long};
use smallvec::smallvec;

use super::rows::for_each_run;
use crate::format::{Format, Numeric, Texel, Words, pack, unpack};
use crate::routine::RoutineKey;

/// All that the code of a resolve depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResolveKey {
    /// The format of the aspect, in both images.
    pub format: &'static Format,
    pub samples: u32,
    /// Integer formats take sample zero in place of the average.
    pub mode: Mode,
}

/// The argument of a resolve routine. Addresses are those of the rectangle's first texel.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ResolveJob {
    pub source: u64,
    pub source_row_pitch: u64,
    pub sample_pitch: u64,
    pub destination: u64,
    pub destination_row_pitch: u64,
    pub width: u32,
    pub rows: u32,
}

impl RoutineKey for ResolveKey {
    type Job = ResolveJob;
    const NAME: &str = "resolve";

    fn lanes(&self) -> usize {
        super::LANES
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        emit_resolve(self, job);
        0
    }
}

/// Generates the body of a resolve routine, whose first argument is the address of a [`ResolveJob`].
pub(super) fn emit_resolve(key: &ResolveKey, job: Long) {
    let long = |field: usize| job.at(field).constant().load::<Long>();
    let int = |field: usize| job.at(field).constant().load::<Int>();
    let samples = if takes_first(key.format, key.mode) {
        1
    } else {
        key.samples
    };
    for_each_run(
        int(offset_of!(ResolveJob, width)),
        int(offset_of!(ResolveJob, rows)),
        |run| {
            let row = |start, pitch| long(start) + long(pitch) * run.y.extend_u();
            let source = row(offset_of!(ResolveJob, source), offset_of!(ResolveJob, source_row_pitch));
            let rows: Vec<Long> = (0..samples)
                .map(|sample| source + long(offset_of!(ResolveJob, sample_pitch)) * sample)
                .collect();
            let words = resolve(key.format, key.mode, &run.load(&rows, key.format.bytes));
            let destination = row(
                offset_of!(ResolveJob, destination),
                offset_of!(ResolveJob, destination_row_pitch),
            );
            run.store(destination, key.format.bytes, &words);
        },
    );
}

fn takes_first(format: &Format, mode: Mode) -> bool {
    !matches!(mode, Mode::MIN | Mode::MAX) && (mode != Mode::AVERAGE || format.is_integer())
}

/// The words of the texel that a power of two of samples resolve to. sRGB is averaged as linear values.
pub fn resolve(format: &Format, mode: Mode, samples: &[Words]) -> Words {
    if samples.len() == 1 || takes_first(format, mode) {
        return samples[0].clone();
    }
    if mode == Mode::AVERAGE && format.is_unorm8() {
        let mean = |bytes: fn(Int) -> Int| {
            let half = Int::from(samples.len() as u32 / 2 * 0x0001_0001);
            samples
                .iter()
                .fold(half, |sum, words| sum + bytes(words[0]))
                .shr_u16(samples.len().ilog2())
        };
        return smallvec![mean(|word| word & 0x00ff_00ff) | mean(|word| word.shr_u16(8)) << 8];
    }
    pack(format, combine(format, mode, samples))
}

/// The channels that a power of two of samples resolve to. Means are taken in pairs, so equal samples stay exact.
pub(super) fn combine(format: &Format, mode: Mode, samples: &[Words]) -> Texel {
    if let [words] = samples {
        return unpack(format, words);
    }
    let (first, second) = samples.split_at(samples.len() / 2);
    let first = combine(format, mode, first);
    let second = combine(format, mode, second);
    std::array::from_fn(|channel| {
        let a = first[channel];
        let b = second[channel];
        match (mode, format.numeric) {
            (Mode::MIN, Numeric::Uint) => a.min_u(b),
            (Mode::MAX, Numeric::Uint) => a.max_u(b),
            (Mode::MIN, Numeric::Sint) => a.min_s(b),
            (Mode::MAX, Numeric::Sint) => a.max_s(b),
            (Mode::MIN, _) => a.as_float().min(b.as_float()).to_bits(),
            (Mode::MAX, _) => a.as_float().max(b.as_float()).to_bits(),
            _ => a.as_float().mul_add(0.5, b.as_float() * 0.5).to_bits(),
        }
    })
}
