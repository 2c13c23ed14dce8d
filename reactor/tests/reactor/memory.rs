//! Loads, stores and atomics.

use swiftlet_reactor::{self as reactor, Address, AtomicOp, Backend, Bool, Float, Int, Long};

use crate::harness::{Random, Scalar, compile, distinct_configurations, run};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Uniform,
    Consecutive,
    Offsets,
    Pointers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mask {
    None,
    Uniform,
    Varying,
}

/// Offsets this large have their top bit set, and must still count as positive.
const BIAS: u64 = 0xc000_0000;

fn address(shape: Shape, mask: Mask, base: Long, offsets: Long, bits: Long) -> Address {
    let first = u32::load(offsets.at(0));
    let each = u32::load(offsets.at(0).consecutive());
    let address = match shape {
        Shape::Uniform => base.at(first),
        Shape::Consecutive => base.at(first).consecutive(),
        Shape::Offsets => base.at(each),
        Shape::Pointers => (base + each.extend_u()).at(0),
    };
    match mask {
        Mask::None => address.at(3),
        Mask::Uniform => address.at(3).masked((bits & 1).ne(0)),
        Mask::Varying => address.at(3).masked(Bool::from_mask(bits)),
    }
}

fn check_access(backend: Backend, lanes: usize, shape: Shape, mask: Mask, bytes: usize, random: &mut Random) {
    let routine = compile(backend, lanes, |[base, offsets, bits, values]| {
        let address = address(shape, mask, base, offsets, bits);
        let values = values.at(0).consecutive();
        let new: Long = values.load();
        values.store(if bytes == 8 {
            address.load()
        } else {
            address.load_bytes(bytes as u32).extend_u()
        });
        if bytes == 8 {
            address.store(new)
        } else {
            address.store_bytes(bytes as u32, new.low())
        }
    });
    for bits in [0, !0, random.bits(), random.bits(), 1 << (lanes - 1)] {
        let is_on = |lane: usize| mask == Mask::None || bits >> if mask == Mask::Uniform { 0 } else { lane } & 1 == 1;
        let mut memory: Vec<u8> = (0..1200).map(|_| random.bits() as u8).collect();
        let mut values: Vec<u64> = (0..lanes).map(|_| random.bits()).collect();
        // Lanes that are off point far from any allocation of this test.
        let per_lane = matches!(shape, Shape::Offsets | Shape::Pointers);
        let wild = |lane| if per_lane { !is_on(lane) } else { !(0..lanes).any(is_on) };
        let offsets: Vec<u64> = (0..lanes)
            .map(|lane| {
                if wild(lane) {
                    64
                } else {
                    BIAS + 8 * random.below(40) as u64
                }
            })
            .collect();
        let place = |lane: usize| {
            let step = if shape == Shape::Consecutive { lane * bytes } else { 0 };
            (offsets[if per_lane { lane } else { 0 }] - BIAS) as usize + step + 3
        };
        let (mut loaded, mut stored) = (vec![0; lanes], memory.clone());
        for lane in (0..lanes).filter(|&lane| is_on(lane)) {
            loaded[lane] = memory[place(lane)..][..bytes]
                .iter()
                .rev()
                .fold(0, |sum, &byte| sum << 8 | u64::from(byte));
            stored[place(lane)..][..bytes].copy_from_slice(&values[lane].to_le_bytes()[..bytes]);
        }
        let base = (memory.as_mut_ptr() as u64).wrapping_sub(BIAS);
        // SAFETY: the lanes that are on stay inside `memory`, and the other buffers hold one `u64` per lane.
        unsafe { routine.call([base, offsets.as_ptr() as u64, bits, values.as_mut_ptr() as u64]) };
        let case = format!("{backend} × {lanes}, {shape:?}, {mask:?} mask {bits:x}, {bytes} bytes");
        assert_eq!(values, loaded, "{case}");
        assert!(memory == stored, "{case}");
    }
}

#[test]
fn every_shape_size_and_mask() {
    let mut random = Random::new(4);
    for (backend, lanes) in distinct_configurations() {
        for shape in [Shape::Uniform, Shape::Consecutive, Shape::Offsets, Shape::Pointers] {
            for mask in [Mask::None, Mask::Uniform, Mask::Varying] {
                [1, 2, 4, 8]
                    .into_iter()
                    .for_each(|bytes| check_access(backend, lanes, shape, mask, bytes, &mut random));
            }
        }
    }
}

#[test]
fn quads_and_broadcasts() {
    for (backend, lanes) in distinct_configurations() {
        let routine = compile(backend, lanes, |[input, output]| {
            let quads =
                |base: Long, step| -> Vec<Address> { (0..lanes / 4).map(|quad| base.at(quad * step)).collect() };
            let sum = reactor::load_quads::<Float>(&quads(input, 20)) + input.at(4).load_quad::<Float>();
            let scale = input.at(8).constant().load::<Float>() * input.at(12).load::<Float>();
            reactor::store_quads(
                &quads(output, 32),
                sum * scale + input.at(4).invariant().load::<Float>(),
            );
        });
        let (mut input, mut output): (Vec<f32>, _) = ((0..80).map(|i| i as f32).collect(), vec![-1.0; 2 * lanes]);
        run(&routine, [&mut input, &mut output]);
        let expected = |i: usize| {
            if i % 8 < 4 {
                (i / 8 * 5 + 2 * (i % 8) + 1) as f32 * 6.0 + 1.0
            } else {
                -1.0
            }
        };
        assert_eq!(
            output,
            (0..2 * lanes).map(expected).collect::<Vec<_>>(),
            "{backend} × {lanes}"
        );
    }
}

#[test]
fn gathers_of_quads_with_shared_and_own_offsets() {
    for (backend, lanes) in distinct_configurations() {
        let routine = compile(backend, lanes, |[input, output]| {
            let lane = reactor::lane_index();
            let gathers = [(0, lane * 6), (100, lane * lane), (7, lane * 6)].map(|(start, offsets)| reactor::Gather {
                start: input.at(start).invariant(),
                offsets,
            });
            for (row, word) in reactor::gather_slots(&gathers).into_iter().flatten().enumerate() {
                output.at(4 * lanes * row).consecutive().store(word);
            }
        });
        let mut input: Vec<u32> = (0..1050u32).map(|at| at.wrapping_mul(0x9e37_79b1)).collect();
        let bytes: Vec<u8> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut output = vec![0u32; 12 * lanes];
        run(&routine, [&mut input, &mut output]);
        for (index, word) in output.iter().enumerate() {
            let (row, lane) = (index / lanes, index % lanes);
            let start = [lane * 6, 100 + lane * lane, 7 + lane * 6][row / 4] + row % 4 * 4;
            assert_eq!(word.to_le_bytes(), bytes[start..][..4], "{backend} × {lanes}");
        }
    }
}

#[test]
fn quads_of_halves_as_integers_and_floats() {
    for (backend, lanes) in distinct_configurations() {
        let routine = compile(backend, lanes, |[input, output]| {
            let load = |step: usize| {
                let quads: Vec<Address> = (0..lanes / 4).map(|quad| input.at(quad * step).invariant()).collect();
                reactor::load_half_quads(&quads)
            };
            output.at(0).consecutive().store(load(16));
            output
                .at(4 * lanes)
                .consecutive()
                .store(load(6).half_to_float().to_int_s());
        });
        // The halves for 1024, 1025 and so on.
        let mut input: Vec<u32> = (0x6400..0x6500)
            .step_by(2)
            .map(|half| half | (half + 1) << 16)
            .collect();
        let mut output = vec![0u32; 2 * lanes];
        run(&routine, [&mut input, &mut output]);
        let row = |first: u32, step: u32| (0..lanes as u32).map(move |lane| first + lane / 4 * step + lane % 4);
        assert_eq!(
            output,
            Vec::from_iter(row(0x6400, 8).chain(row(1024, 3))),
            "{backend} × {lanes}"
        );
    }
}

#[test]
fn only_some_quads_are_stored() {
    for (backend, lanes) in distinct_configurations() {
        let stored = lanes / 16..lanes / 8 + 1;
        let routine = compile(backend, lanes, |[output]| {
            let quads: Vec<Address> = (0..lanes / 4).map(|quad| output.at(quad * 16)).collect();
            reactor::store_some_quads(&quads, stored.clone(), reactor::lane_index());
        });
        let mut output = vec![-1; lanes];
        run(&routine, [&mut output]);
        let expected = |lane: usize| if stored.contains(&(lane / 4)) { lane as i32 } else { -1 };
        assert_eq!(output, Vec::from_iter((0..lanes).map(expected)), "{backend} × {lanes}");
    }
}

fn combine(op: AtomicOp, old: i64, value: i64) -> i64 {
    match op {
        AtomicOp::Add => old + value,
        AtomicOp::Sub => old - value,
        AtomicOp::And => old & value,
        AtomicOp::Or => old | value,
        AtomicOp::Xor => old ^ value,
        AtomicOp::MinS => old.min(value),
        AtomicOp::MaxS => old.max(value),
        AtomicOp::MinU => (old as u64).min(value as u64) as i64,
        AtomicOp::MaxU => (old as u64).max(value as u64) as i64,
        AtomicOp::Exchange => value,
    }
}

#[test]
fn atomics_give_the_old_value_and_leave_the_new() {
    use AtomicOp::*;
    for backend in Backend::available() {
        for op in [Add, Sub, And, Or, Xor, MinS, MinU, MaxS, MaxU, Exchange] {
            let routine = compile(backend, 4, |[data]| {
                let value: Long = data.at(16).load();
                data.at(16).store(data.at(0).atomic(op, value.low()).extend_s());
                reactor::ret(data.at(8).atomic(op, value));
            });
            for (old, value) in [(12, 10), (-7, 9), (3, -100)] {
                let mut data = [i64::from(old as u32), old, value];
                assert_eq!(run(&routine, [&mut data]) as i64, old, "{backend} {op:?}");
                let new = combine(op, old, value);
                assert_eq!(data, [i64::from(new as u32), new, old], "{backend} {op:?}");
            }
        }
        let routine = compile(backend, 4, |[data]| {
            data.at(4096).prefetch();
            let missed = data.at(0).compare_exchange(Int::from(4), Int::from(9));
            let hit = data.at(8).compare_exchange(Long::from(6), Long::from(-1));
            reactor::fence();
            data.at(16).atomic_store(missed.extend_u() * 10 + hit);
            reactor::ret(data.at(16).atomic_load::<Long>());
        });
        let mut data = [5i64, 6, 0];
        assert_eq!((run(&routine, [&mut data]), data), (56, [5, -1, 56]), "{backend}");
    }
}

#[test]
fn atomics_lose_no_update_between_threads() {
    use std::sync::atomic::AtomicU32;
    for backend in Backend::available() {
        let routine = compile(backend, 4, |[data]| {
            reactor::for_range(0, 20_001, 1, |_| {
                data.at(0).atomic(AtomicOp::Add, Int::from(1));
                data.at(4).atomic(AtomicOp::Xor, Int::from(6));
            });
        });
        let data = [0, 0].map(AtomicU32::new);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                // SAFETY: the routine only makes atomic accesses to the two words.
                scope.spawn(|| unsafe { routine.call([data.as_ptr() as u64]) });
            }
        });
        assert_eq!(data.map(AtomicU32::into_inner), [60_003, 6], "{backend}");
    }
}

#[test]
fn invariant_loads_stay_below_their_guards() {
    for backend in Backend::available() {
        let routine = compile(backend, 8, |[pointer, count]| {
            let sum = reactor::Var::uniform(Int::from(0));
            reactor::for_range(0, count.low(), 1, |index| {
                let term = reactor::if_else(pointer.ne(0), || pointer.at(0).invariant().load(), || index);
                sum.update(|sum| sum + term);
            });
            reactor::for_range(4, count.low(), 1, |_| {
                sum.update(|sum| sum + pointer.at(0).invariant().load::<Int>())
            });
            reactor::ret(sum.get().extend_u());
        });
        let value = 7u32;
        // SAFETY: the pointer is null only where the routine does not follow it.
        let results = [[0, 4], [&raw const value as u64, 6]].map(|args| unsafe { routine.call(args) });
        assert_eq!(results, [6, 56], "{backend}");
    }
}

#[test]
fn a_scatter_may_store_its_own_offsets() {
    for (backend, lanes) in distinct_configurations() {
        let routine = compile(backend, lanes, |[offsets, output]| {
            let offsets: Int = offsets.at(0).consecutive().load();
            output.at(offsets).store(offsets);
        });
        let ascending: Vec<u32> = (0..lanes as u32).map(|lane| 4 * lane).collect();
        let (mut offsets, mut output): (Vec<u32>, _) = (ascending.iter().rev().copied().collect(), vec![1; lanes]);
        run(&routine, [&mut offsets, &mut output]);
        assert_eq!(output, ascending, "{backend} × {lanes}");
    }
}

#[test]
fn a_lane_that_was_stored_is_read_back_until_something_overwrites_it() {
    for (backend, lanes) in distinct_configurations() {
        let routine = compile(backend, lanes, |[row, alias]| {
            row.at(0)
                .store_for_lanes(reactor::lane_index() + row.at(0).load::<Int>());
            let before = row.at(8).load::<Int>();
            alias.at(8).store_for_lanes(reactor::lane_index() + 50);
            reactor::ret((before * 100 + row.at(12).load::<Int>()).extend_u());
        });
        let mut row = vec![7u32; lanes + 2];
        // SAFETY: the routine touches only the row.
        let result = unsafe { routine.call([row.as_mut_ptr() as u64; 2]) };
        assert_eq!(result, 951, "{backend} × {lanes}");
    }
}

#[test]
fn quads_that_are_written_back_change_only_in_the_mask() {
    for (backend, lanes) in distinct_configurations() {
        // Quads in a row, and all at one address, where the last wins with what it loaded.
        for (step, stored) in [
            (16, 0..4.min(lanes / 4)),
            (16, lanes / 4 - 1..lanes / 4),
            (0, 0..lanes / 4),
        ] {
            let routine = compile(backend, lanes, |[data, bits]| {
                let quads = Vec::from_iter((0..lanes / 4).map(|quad| data.at(quad * step)));
                let old = reactor::load_quads::<Int>(&quads);
                let merged = Bool::from_mask(bits).select(reactor::lane_index(), old);
                reactor::store_some_quads(&quads, stored.clone(), merged);
            });
            let bits = 0x5a3c_9617_e8b4_d269u64;
            let mut expected = vec![99; lanes];
            for lane in 4 * stored.start..4 * stored.end {
                expected[lane / 4 * step / 4 + lane % 4] = if bits >> lane & 1 != 0 { lane as u32 } else { 99 };
            }
            let mut data = vec![99u32; lanes];
            // SAFETY: the routine touches only these words.
            unsafe { routine.call([data.as_mut_ptr() as u64, bits]) };
            assert_eq!(data, expected, "{backend} × {lanes}, {stored:?}");
        }
    }
}
