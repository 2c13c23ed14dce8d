//! Whole routines: arguments, calls, the stack, saved code, size, and misuse of the builder.

use swiftlet_reactor::{self as reactor, Backend, Error, Float, Function, Int, Label, Long, Routine, Var};

use crate::harness::{compile, run};

#[test]
fn six_arguments_pass_through_a_call_to_another_routine() {
    for backend in Backend::available() {
        let digits = compile(backend, 4, |args: [Long; 6]| {
            reactor::ret(args.into_iter().reduce(|sum, arg| sum * 10 + arg).unwrap())
        });
        let reversed = compile(backend, 16, |[a, b, c, d, e, f]| {
            reactor::ret(reactor::call(digits.entry().addr().into(), &[f, e, d, c, b, a]) * 10 + f);
        });
        // SAFETY: neither routine touches memory.
        assert_eq!(unsafe { reversed.call([1, 2, 3, 4, 5, 6]) }, 6_543_216, "{backend}");
    }
}

#[test]
fn an_unassigned_variable_starts_as_zero_and_lasts_from_round_to_round() {
    for backend in Backend::available() {
        let routine = compile(backend, 4, |[]| {
            let last = Var::uniform(Int::from(0));
            reactor::for_range(1, 4, 1, |round| {
                let digits = Var::<Int>::unassigned(false);
                digits.update(|digits| digits * 10 + round);
                last.set(digits.get());
            });
            reactor::ret(last.get().extend_u());
        });
        assert_eq!(run::<u8, 0>(&routine, []), 123, "{backend}");
    }
}

#[test]
fn a_constant_is_still_known_after_a_label_that_nothing_jumps_to() {
    let routine = reactor::compile("labels", 4, |[skips]| {
        let [unused, used] = [(); 2].map(|()| Label::new());
        let value = Var::uniform(Int::from(1));
        unused.bind_last();
        assert_eq!(value.get().as_constant(), Some(1));
        reactor::jump_if(skips.ne(0), used);
        value.set(2);
        used.bind_last();
        reactor::ret(value.get().extend_u());
    })
    .unwrap();
    // SAFETY: the routine touches no memory.
    assert_eq!([0, 1].map(|skips| unsafe { routine.call([skips]) }), [2, 1]);
}

#[test]
fn clamping_to_constants_takes_nan_to_the_lower_one() {
    let values = [
        f32::NAN,
        -f32::NAN,
        -0.0,
        -3.0,
        0.75,
        3.0,
        f32::INFINITY,
        f32::NEG_INFINITY,
    ];
    let cases: [(f32, [f32; 8]); 3] = [
        (0.0, [0.0, 0.0, 0.0, 0.0, 0.75, 1.0, 1.0, 0.0]),
        (0.5, [0.5, 0.5, 0.5, 0.5, 0.75, 1.0, 1.0, 0.5]),
        (-1.0, [-1.0, -1.0, -0.0, -1.0, 0.75, 1.0, 1.0, -1.0]),
    ];
    for backend in Backend::available() {
        for (low, expected) in cases {
            let routine = compile(backend, 8, |[data]| {
                let lanes = data.at(0).consecutive();
                lanes.store(lanes.load::<Float>().clamp(low, 1.0));
            });
            let mut data = values;
            run(&routine, [&mut data]);
            assert_eq!(data.map(f32::to_bits), expected.map(f32::to_bits), "{backend}");
        }
    }
}

#[test]
fn saved_code_runs_at_another_address() {
    for backend in Backend::available() {
        let first = compile(backend, 8, |[data]| {
            data.at(0)
                .consecutive()
                .store(reactor::lane_index().to_float_s() * data.at(0).load::<Float>() + 0.5);
        });
        let second = Routine::load_for(backend, "copy", first.code()).unwrap();
        drop(first);
        let mut data = [2f32; 8];
        run(&second, [&mut data]);
        assert_eq!(data, [0.5, 2.5, 4.5, 6.5, 8.5, 10.5, 12.5, 14.5], "{backend}");
    }
}

#[test]
fn large_stack_slots_are_aligned_and_apart() {
    for backend in Backend::available() {
        let routine = compile(backend, 4, |[]| {
            let slots = [4, 300_000, 64].map(reactor::stack_slot);
            slots[0].at(0).store(Int::from(1));
            slots[2].at(60).store(Int::from(2));
            reactor::for_range(0, 300_000, 4, |offset| slots[1].at(offset).store(Int::from(4)));
            let sum = slots.map(|slot| slot.at(if slot == slots[0] { 0 } else { 60 }).load::<Int>());
            reactor::ret((sum[0] + sum[1] + sum[2]).extend_u() + ((slots[1] | slots[2]) & 63));
        });
        assert_eq!(run::<u8, 0>(&routine, []), 7, "{backend}");
    }
}

#[test]
fn long_routines_compile_on_a_small_stack() {
    let compile_and_run = || {
        let routine = reactor::compile("long", 4, |[data]| {
            let value = Var::uniform(data.at(0).load::<Int>());
            for step in 0..3000 {
                reactor::if_then(value.get().ne(step), || value.update(|value| (value ^ 1) * 3));
            }
            reactor::ret(value.get().extend_u());
        });
        run(&routine.unwrap(), [&mut [5u32]])
    };
    let result = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(compile_and_run)
        .unwrap()
        .join()
        .unwrap();
    assert_eq!(
        result,
        (0..3000)
            .fold(5u32, |value, step| if value != step {
                (value ^ 1).wrapping_mul(3)
            } else {
                value
            })
            .into()
    );
}

#[test]
fn labels_may_be_bound_out_of_order() {
    for backend in Backend::available() {
        let routine = compile(backend, 4, |[data]| {
            let (value, [first, second]) = (Var::uniform(Long::from(0)), [(); 2].map(|()| Label::new()));
            reactor::jump(first);
            second.bind();
            reactor::ret(value.get() + 1);
            first.bind();
            value.set(data.at(0).load::<Long>() * 3);
            reactor::branch(value.get().ne(0), second, second);
        });
        assert_eq!(run(&routine, [&mut [5u64]]), 16, "{backend}");
    }
}

#[test]
fn constants_fold_and_uniformity_is_inferred() {
    Function::build("fold", 8, |[pointer]| {
        let uniform = pointer.low();
        let varying = reactor::lane_index();
        assert_eq!((Int::from(6) * 7).to_float_s().as_constant(), Some(42.0));
        assert_eq!(reactor::math::exp2(Float::from(10.0)).as_constant(), Some(1024.0));
        assert_eq!(varying.reduce(|a, b| a + b).as_constant(), Some(28));
        assert_eq!(uniform + varying, varying + uniform);
        assert_eq!((uniform + 3 - 3) * 1, uniform);
        assert!((uniform * uniform).is_uniform() && !(uniform * varying).is_uniform());
    });
}

#[test]
fn misuse_is_an_error_that_names_the_rule() {
    type Generator = fn([Long; 1]);
    let cases: [(&str, Generator); 5] = [
        ("uniform condition", |[a]| {
            reactor::if_then(reactor::lane_index().eq(a.low()), || {})
        }),
        ("uniform variable", |[a]| {
            Var::uniform(a.low()).set(reactor::lane_index())
        }),
        ("never bound", |_| reactor::jump(Label::new())),
        ("1 MiB", |_| _ = reactor::stack_slot(usize::MAX)),
        ("definition", |[a]| {
            let mut escaped = a;
            reactor::if_then(a.ne(0), || escaped = a.at(0).load());
            reactor::ret(escaped);
        }),
    ];
    for (rule, body) in cases {
        let error = reactor::compile("wrong", 4, body).unwrap_err();
        assert!(
            matches!(&error, Error::Malformed { reason, .. } if reason.contains(rule)),
            "{error}"
        );
    }
}

#[test]
fn variables_that_change_places_in_a_loop_keep_their_values() {
    // The moves that close the loop form cycles, among registers alone or through spill slots.
    const ROUNDS: usize = 5;
    for (backend, count) in Backend::available()
        .into_iter()
        .flat_map(|backend| [2, 7, 40].map(|n| (backend, n)))
    {
        let lanes = backend.preferred_lanes();
        let routine = compile(backend, lanes, |[data]| {
            let row = |index: usize| data.at(4 * lanes * index);
            let variables = |index| {
                let (word, words): (Int, Int) = (row(index).load(), row(index).consecutive().load());
                (Var::uniform(word), Var::varying(words), Var::varying((words & 1).ne(0)))
            };
            let variables: Vec<_> = (0..count).map(variables).collect();
            reactor::for_range(0, ROUNDS as i32, 1, |_| {
                let mut values: Vec<_> = variables.iter().map(|(a, b, c)| (a.get(), b.get(), c.get())).collect();
                values.rotate_left(1);
                for ((a, b, c), (word, words, is_odd)) in variables.iter().zip(values) {
                    a.set(word);
                    b.set(words);
                    c.set(is_odd);
                }
            });
            for (index, (word, words, is_odd)) in variables.iter().enumerate() {
                let result = is_odd.get().select(words.get() + word.get(), words.get());
                row(index).consecutive().store(result);
            }
        });
        let mut data: Vec<u32> = (0..(count * lanes) as u32).map(|word| word * word / 3).collect();
        let result = |row: &[u32]| -> Vec<u32> { row.iter().map(|word| word + word % 2 * row[0]).collect() };
        let mut expected: Vec<u32> = data.chunks(lanes).flat_map(result).collect();
        expected.rotate_left(ROUNDS % count * lanes);
        run(&routine, [&mut data]);
        assert_eq!(data, expected, "{backend}, {count} variables");
    }
}

#[test]
fn masks_combine_alike_whichever_are_negated() {
    type Comparison = (fn(Int, Int) -> reactor::Bool, fn(u32, u32) -> bool);
    let comparisons: [Comparison; 3] = [
        (|a, b| a.eq(b), |a, b| a == b),
        (|a, b| a.ne(b), |a, b| a != b),
        (|a, b| a.lt_u(b), |a, b| a < b),
    ];
    for backend in Backend::available() {
        let lanes = 2 * backend.preferred_lanes();
        let pairs = || {
            comparisons
                .iter()
                .flat_map(|first| comparisons.iter().map(move |second| (first, second)))
        };
        let routine = compile(backend, lanes, |[data, results]| {
            let words: Int = data.at(0).consecutive().load();
            let masks = pairs().flat_map(|(first, second)| {
                let [a, b] = [first.0(words, 1.into()), second.0(words, 2.into())];
                [a & b, a | b]
            });
            for (index, mask) in masks.enumerate() {
                let result = mask.select(Int::from(4), 8) + mask.any().to_int() + mask.all().to_int();
                results.at(4 * lanes * index).consecutive().store(result);
            }
        });
        for (first_word, period) in [(0, 1), (1, 1), (2, 1), (0, 4)] {
            let mut words: Vec<u32> = (0..lanes as u32).map(|lane| first_word + lane % period).collect();
            let mut expected = Vec::new();
            for (first, second) in pairs() {
                for combine in [|a, b| a & b, |a, b| a | b] as [fn(bool, bool) -> bool; 2] {
                    let mask = || words.iter().map(|&word| combine(first.1(word, 1), second.1(word, 2)));
                    let tests = u32::from(mask().any(|is_on| is_on)) + u32::from(mask().all(|is_on| is_on));
                    expected.extend(mask().map(|is_on| if is_on { 4 + tests } else { 8 + tests }));
                }
            }
            let mut results = vec![0; expected.len()];
            run(&routine, [&mut words, &mut results]);
            assert_eq!(results, expected, "{backend}");
        }
    }
}

#[test]
fn the_interpreter_loads_only_bytecode() {
    let load = |code: &[u8]| Routine::load_for(Backend::Interpreter, "saved", code);
    for backend in Backend::available() {
        let routine = compile(backend, 4, |[number]| reactor::ret(number + 1));
        let code = routine.code();
        assert_eq!(load(code).is_ok(), backend == Backend::Interpreter, "{backend}");
        assert!(matches!(load(&code[..code.len() - 4]), Err(Error::Bytecode { .. })));
    }
}
