//! Which invocation runs in which lane.
//!
//! The lanes of a workgroup's subgroups are numbered through as *slots*, and each id is made of digits of the slot.
//! A shader that cannot tell may be *packed*: workgroups that are neighbours along x then run together, with their
//! rows side by side, so that global ids are consecutive across the routine however narrow a workgroup is. One
//! that waits can tell: a workgroup would never get past a lock that another in the same lanes holds.

use compiler::ir::analysis::Fact;
use compiler::ir::{DerivativeGroup, ShaderInfo, SystemValue, Usage};
use reactor::{Backend, Int, MAX_LANES};

use crate::lower::sections::LONG_LENGTH;
use crate::lower::suits_widest_lanes;

/// `slot / divisor % modulus * scale`.
#[derive(Clone, Copy)]
struct Digit {
    divisor: u32,
    modulus: u32,
    scale: u32,
}

/// A modulus that no digit reaches.
const UNBOUNDED: u32 = 1 << 30;

/// The most instructions, and loop parameters, of a shader that runs wider than one register.
const LIGHT_LENGTH: u32 = 600;
const LIGHT_CARRIED: u32 = 8;
/// The most instructions of a shader whose subgroups the processor overlaps by itself.
const SHORT_LENGTH: u32 = 64;

/// The lanes of a shader with ray queries. The more rays are traced together, the more of their steps overlap.
const RAY_LANES: u32 = 32;

/// The first round of each section is slow. So this many invocations of a shader over [`LONG_LENGTH`] run together,
/// if that leaves [`LONG_ITEMS`] in a row for the workers to share.
const LONG_SLOTS: u32 = 1024;
const LONG_ITEMS: u32 = 32;

/// The arrangement of a compute shader's invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkgroupLayout {
    pub(crate) backend: Backend,
    pub(crate) lanes: u32,
    /// The workgroups that run together.
    pub(crate) pack: u32,
    size: [u32; 3],
    quads: bool,
}

/// Whether a short shader spends its time in chains of arithmetic, whose state fits in registers four times.
fn has_room_for_four_chains(info: &ShaderInfo, backend: Backend) -> bool {
    // One word is the counter, which is a scalar. AVX-512 has twice the registers of the others.
    let most_words = if backend == Backend::Avx512 { 6 } else { 3 };
    info.length <= SHORT_LENGTH && info.chain_words.is_some_and(|words| words <= most_words)
}

/// Several registers for each value hide the latency of a long chain and share the scalar work, as long as they last.
fn best_width(info: &ShaderInfo, backend: Backend) -> u32 {
    let register = backend.preferred_lanes() as u32;
    let [row, rows, planes] = info.local_size;
    let is_light = info.length <= LIGHT_LENGTH && info.carried <= LIGHT_CARRIED && !info.usage.contains(Usage::IMAGES);
    let is_shared = info.usage.intersects(Usage::BARRIER | Usage::SHARED_MEMORY);
    let keeps_rows = |lanes: u32| row.is_multiple_of(lanes) || rows * planes == 1 || !is_shared;
    let wanted = match info.usage {
        usage if usage.contains(Usage::RAY_QUERIES) => RAY_LANES,
        _ if backend == Backend::Interpreter && suits_widest_lanes(info) => MAX_LANES as u32,
        _ if !is_light => register,
        usage if usage.contains(Usage::BARRIER) => (2 * register).max(16),
        // The lanes of a subgroup share one locked instruction, for which the cores pass a cache line around.
        usage if usage.contains(Usage::COUNTER) && info.length <= SHORT_LENGTH => 4 * register,
        _ if has_room_for_four_chains(info, backend) => 4 * register,
        usage if usage.contains(Usage::LOOPS) || info.length > SHORT_LENGTH => 2 * register,
        _ => register.max(8),
    };
    [wanted, wanted / 2]
        .into_iter()
        .find(|&lanes| lanes >= register && keeps_rows(lanes))
        .unwrap_or(register)
}

impl WorkgroupLayout {
    /// The best layout for a dispatch that is `columns` workgroups wide.
    pub fn new(info: &ShaderInfo, columns: u32, backend: Backend) -> WorkgroupLayout {
        let size = info.local_size.map(|size| size.max(1));
        let quads = info.derivative_group == Some(DerivativeGroup::Quads);
        let preferred = best_width(info, backend);
        if info.usage.contains(Usage::SUBGROUPS) {
            return WorkgroupLayout {
                backend,
                lanes: info.subgroup_size,
                pack: 1,
                size,
                quads,
            };
        }
        let invocations: u32 = size.iter().product();
        let plain = WorkgroupLayout {
            backend,
            lanes: preferred.min(invocations.next_power_of_two()).max(4),
            pack: 1,
            size,
            quads,
        };
        let can_tell = Usage::BARRIER | Usage::SHARED_MEMORY | Usage::QUADS | Usage::WAITS;
        if info.usage.intersects(can_tell) || !size[0].is_power_of_two() {
            return plain;
        }
        // Rays from several rows have more in common than those from one long row.
        if info.usage.contains(Usage::RAY_QUERIES) && plain.lanes == preferred {
            return plain;
        }
        let packed = WorkgroupLayout {
            backend,
            lanes: preferred,
            pack: (preferred / size[0]).max(1),
            size,
            quads: false,
        };
        let many = (LONG_SLOTS >> invocations.next_power_of_two().ilog2()).max(packed.pack);
        if info.length > LONG_LENGTH && columns >= many * LONG_ITEMS {
            return WorkgroupLayout { pack: many, ..packed };
        }
        // Consecutive ids are worth some idle lanes.
        let runs = |layout: WorkgroupLayout| u64::from(columns.div_ceil(layout.pack)) * u64::from(layout.subgroups());
        if 2 * runs(packed) <= 3 * runs(plain) && columns > 1 {
            packed
        } else {
            plain
        }
    }

    /// The invocations that run together.
    pub(crate) fn slots(&self) -> u32 {
        self.size.iter().product::<u32>() * self.pack
    }

    pub(crate) fn subgroups(&self) -> u32 {
        self.slots().div_ceil(self.lanes)
    }

    /// Whether each subgroup has invocations of all the workgroups that run together.
    pub(super) fn mixes_all(&self) -> bool {
        self.pack == 1 || self.size[0] * self.pack <= self.lanes
    }

    /// The lanes in a row, if a subgroup has several.
    pub(super) fn row(&self) -> Option<usize> {
        let row = self.size[0] * self.pack;
        (!row.is_multiple_of(self.lanes) && row < self.slots() && !self.quads).then_some(row as usize)
    }

    /// Whether subgroups that are `distance` apart have the same local ids along x.
    pub(super) fn are_in_same_columns(&self, distance: u32) -> bool {
        !self.quads && (distance * self.lanes).is_multiple_of(self.size[0])
    }

    /// Whether a value is the slot itself.
    pub(super) fn is_slot(&self, value: SystemValue) -> bool {
        matches!(
            self.digits(value)[..],
            [Digit {
                divisor: 1,
                modulus: UNBOUNDED,
                scale: 1
            }]
        )
    }

    /// The digits of a value, or of what a lane adds to it.
    fn digits(&self, value: SystemValue) -> Vec<Digit> {
        let [x, y, _] = self.size;
        let pack = self.pack;
        let digit = |divisor: u32, modulus: u32, scale| {
            let modulus = if divisor * modulus >= self.slots() {
                UNBOUNDED
            } else {
                modulus
            };
            (modulus > 1 && divisor < self.slots()).then_some(Digit {
                divisor,
                modulus,
                scale,
            })
        };
        let digits = match value {
            SystemValue::LocalInvocationId(0) if self.quads => [digit(1, 2, 1), digit(4, x.div_ceil(2), 2)],
            SystemValue::LocalInvocationId(1) if self.quads => [digit(2, 2, 1), digit(2 * x, y.div_ceil(2), 2)],
            SystemValue::LocalInvocationId(0) => [digit(1, x, 1), None],
            SystemValue::LocalInvocationId(1) => [digit(x * pack, y, 1), None],
            SystemValue::LocalInvocationId(_) => [digit(x * pack * y, self.slots(), 1), None],
            SystemValue::LocalInvocationIndex if pack == 1 && !self.quads => [digit(1, self.slots(), 1), None],
            SystemValue::LocalInvocationIndex => {
                let axis = |(axis, scale): (u8, u32)| {
                    let digits = self.digits(SystemValue::LocalInvocationId(axis));
                    digits.into_iter().map(move |digit| Digit {
                        scale: digit.scale * scale,
                        ..digit
                    })
                };
                return [(0, 1), (1, x), (2, x * y)].into_iter().flat_map(axis).collect();
            }
            SystemValue::WorkgroupId(0) if pack > 1 => [digit(x, pack, 1), None],
            SystemValue::SubgroupId => [digit(self.lanes, self.slots(), 1), None],
            SystemValue::SubgroupInvocation => [
                Some(Digit {
                    divisor: 1,
                    modulus: self.lanes,
                    scale: 1,
                }),
                None,
            ],
            _ => [None; 2],
        };
        digits.into_iter().flatten().collect()
    }

    /// Whether a value is the same for all the invocations that run together.
    pub(super) fn is_common(&self, value: SystemValue) -> bool {
        self.digits(value).is_empty()
    }

    /// What the slot contributes to a value.
    pub(super) fn evaluate(&self, value: SystemValue, slot: Int) -> Int {
        self.digits(value).into_iter().fold(
            Int::from(0),
            |sum,
             Digit {
                 divisor,
                 modulus,
                 scale,
             }| {
                let quotient = slot.div_u(divisor);
                sum + if modulus == UNBOUNDED {
                    quotient
                } else {
                    quotient.rem_u(modulus)
                } * scale
            },
        )
    }

    /// What is known about [`WorkgroupLayout::evaluate`] in any subgroup.
    pub(super) fn fact(&self, value: SystemValue) -> Fact {
        let digits = self.digits(value);
        let of_slot = |slot: u32| {
            digits
                .iter()
                .map(|digit| slot / digit.divisor % digit.modulus * digit.scale)
                .sum()
        };
        let of_subgroup = |index| {
            Fact::exactly(
                &(index * self.lanes..(index + 1) * self.lanes)
                    .map(of_slot)
                    .collect::<Vec<_>>(),
            )
        };
        (1..self.subgroups()).fold(of_subgroup(0), |fact, index| fact.join(&of_subgroup(index)))
    }
}
