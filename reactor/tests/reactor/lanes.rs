//! Operations that cross lanes.

use swiftlet_reactor::{self as reactor, Bool, Int, Long};

use crate::harness::{Random, Scalar, compile, configurations, run};

/// Patterns with an instruction of their own, and then arbitrary ones.
fn patterns(lanes: usize, random: &mut Random) -> Vec<Vec<usize>> {
    let quads = [
        [0, 4, 1, 5],
        [6, 2, 7, 3],
        [1, 0, 3, 2],
        [3, 1, 4, 6],
        [0, 5, 2, 7],
        [4, 1, 0, 7],
        [5; 4],
    ];
    let in_quads = |quad: [usize; 4]| {
        (0..lanes)
            .map(|i| (i & !3) + quad[i % 4] % 4 + quad[i % 4] / 4 * lanes)
            .collect()
    };
    let rules: [&dyn Fn(usize) -> usize; 6] = [
        &|i| 2 * i,
        &|i| i / 2 + i % 2 * lanes,
        &|i| i ^ (lanes / 2),
        &|i| i + 3,
        &|_| 0,
        &|i| i ^ 4,
    ];
    let mut patterns: Vec<Vec<usize>> = quads.map(in_quads).into();
    patterns.extend(rules.map(|rule| (0..lanes).map(rule).collect()));
    patterns.extend([lanes, 2 * lanes].map(|limit| (0..lanes).map(|_| random.below(limit)).collect()));
    patterns
}

fn check_moves<T: Scalar>() {
    let mut random = Random::new(2);
    for (backend, lanes) in configurations() {
        let patterns = patterns(lanes, &mut random);
        let routine = compile(backend, lanes, |[input, output]| {
            let [a, b] = [0, 1].map(|row| T::load(input.at(row * lanes * 8).consecutive()));
            let indices = u32::load(input.at(2 * lanes * 8).consecutive());
            let mut results: Vec<T::Handle> = patterns
                .iter()
                .map(|from| reactor::shuffle2(a, b, |i| from[i]))
                .collect();
            results.extend([reactor::permute(a, indices), reactor::extract(a, indices.extract(1))]);
            results.extend([0, 2, lanes as u32 - 1].map(|lane| reactor::extract(b, lane)));
            results.extend(reactor::transpose_quads([a, b, b, a]));
            for (row, result) in results.into_iter().enumerate() {
                output.at(row * lanes * 8).consecutive().store(T::widen(result));
            }
        });
        for _ in 0..8 {
            let mut input: Vec<u64> = (0..2 * lanes).map(|_| T::sample(&mut random).encode()).collect();
            let indices: Vec<usize> = (0..lanes).map(|_| random.below(1000)).collect();
            input.extend(indices.iter().map(|&index| index as u64));
            let mut sources = patterns.clone();
            sources.extend([
                indices.iter().map(|index| index % lanes).collect(),
                vec![indices[1] % lanes; lanes],
            ]);
            sources.extend([0, 2, lanes - 1].map(|lane| vec![lanes + lane; lanes]));
            sources.extend((0..4).map(|row| {
                (0..lanes)
                    .map(|i| [0, lanes, lanes, 0][i % 4] + (i & !3) + row)
                    .collect()
            }));
            let mut output = vec![0; sources.len() * lanes];
            run(&routine, [&mut input, &mut output]);
            for (found, sources) in output.chunks(lanes).zip(&sources) {
                let expected: Vec<u64> = sources.iter().map(|source| input[source % (2 * lanes)]).collect();
                assert_eq!(found, expected, "{backend} × {lanes}, {sources:?}");
            }
        }
    }
}

#[test]
fn shuffles_permutes_and_extracts() {
    check_moves::<u32>();
    check_moves::<f32>();
    check_moves::<u64>();
    check_moves::<f64>();
    check_moves::<bool>();
}

#[test]
fn picks_stay_within_their_block() {
    let mut random = Random::new(4);
    for (backend, lanes) in configurations().filter(|&(_, lanes)| lanes >= 16) {
        let routine = compile(backend, lanes, |[input, output]| {
            let [a, b, index] = [0, 1, 2].map(|row| input.at(row * lanes * 4).consecutive().load::<Int>());
            let masked = index.lt_u(500).select(reactor::pick(b, a, index), index);
            for (row, result) in [reactor::pick(a, b, index), reactor::pick(a, a, index), masked]
                .into_iter()
                .enumerate()
            {
                output.at(row * lanes * 4).consecutive().store(result);
            }
        });
        let mut input: Vec<u32> = (0..3 * lanes).map(|_| random.below(1000) as u32).collect();
        let mut output = vec![0; 3 * lanes];
        run(&routine, [&mut input, &mut output]);
        for (lane, &index) in input[2 * lanes..].iter().enumerate() {
            let from =
                |rows: [usize; 2]| input[rows[index as usize / 16 % 2] * lanes + (lane & !15) + index as usize % 16];
            let expected = [
                from([0, 1]),
                from([0, 0]),
                if index < 500 { from([1, 0]) } else { index },
            ];
            assert_eq!(
                [0, 1, 2].map(|row| output[row * lanes + lane]),
                expected,
                "{backend} × {lanes}"
            );
        }
    }
}

#[test]
fn masks_and_reductions() {
    let mut random = Random::new(3);
    for (backend, lanes) in configurations() {
        let routine = compile(backend, lanes, |[data]| {
            let mask = Bool::from_mask(data.at(0).load::<Long>());
            let numbers = mask.select(reactor::lane_index(), -1);
            let on = numbers.ge_s(0);
            let flags = [on.any(), on.all(), (!mask).any(), mask.none()].map(Bool::to_int);
            let branched = reactor::if_else(
                on.all(),
                || Int::from(2),
                || reactor::if_else(on.any(), || 1.into(), || 0.into()),
            );
            let sums = [numbers.reduce(Int::max_s), numbers.reduce(|a, b| a + b), branched];
            for (index, result) in flags.into_iter().chain(sums).enumerate() {
                data.at(8 * index).store(result.extend_s());
            }
            reactor::ret(on.to_mask());
        });
        for bits in [0, !0, 1, 1 << (lanes - 1), !2, random.bits(), random.bits()] {
            let numbers = || (0..lanes as i64).map(|lane| if bits >> lane & 1 == 1 { lane } else { -1 });
            let any = i64::from(numbers().any(|n| n >= 0));
            let all = i64::from(numbers().all(|n| n >= 0));
            let mut data = [bits as i64; 7];
            assert_eq!(
                run(&routine, [&mut data]),
                bits & u64::MAX >> (64 - lanes),
                "{backend} × {lanes}"
            );
            let expected = [
                any,
                all,
                1 - all,
                1 - any,
                numbers().max().unwrap(),
                numbers().sum(),
                any + all,
            ];
            assert_eq!(data, expected, "{backend} × {lanes}, {bits:x}");
        }
    }
}

/// Extracts, gathers and scatters all read lanes from the same few bytes of the frame.
#[test]
fn lanes_are_read_from_the_right_vector_in_any_order() {
    for (backend, lanes) in configurations() {
        let routine = compile(backend, lanes, |[input, output]| {
            let [a, b]: [Int; 2] = [0, 1].map(|row| input.at(row * lanes * 4).consecutive().load());
            let last = lanes as u32 - 1;
            let row = |row: usize| output.at(row * lanes * 4);
            row(0).at(0).store(a.extract(last));
            row(1).at(b).store(b);
            row(0).at(4).store(a.extract(last - 1));
            row(2).store_for_lanes(input.at(b).masked(a.ne(101)).load_bytes(1));
            row(0).at(8).store(b.extract(last));
            row(3).at(b).store(a);
        });
        let a = 100..100 + lanes as u32;
        let b = (0..lanes as u32).rev().map(|lane| 4 * lane);
        let (mut input, mut output) = (a.clone().chain(b.clone()).collect::<Vec<_>>(), vec![0; 4 * lanes]);
        run(&routine, [&mut input, &mut output]);
        let mut expected = vec![0; lanes];
        expected[..3].copy_from_slice(&[a.end - 1, a.end - 2, 0]);
        expected.extend(b.rev().chain(a.clone().rev()).chain(a.rev()));
        expected[2 * lanes + 1] = 0;
        assert_eq!(output, expected, "{backend} × {lanes}");
    }
}
