//! What the passes make of small programs.

pub(crate) mod interpreter;
mod random;
mod writer;

use self::writer::{Writer, done, leave};
use crate::ir::BinaryOp::*;
use crate::ir::fold::{fold, from_float};
use crate::ir::*;

fn optimised(mut program: Program) -> Program {
    super::optimise(&mut program, false, |_| true);
    program
}

/// Checks the optimised program's text, in which values are numbered as they appear.
#[track_caller]
fn assert_becomes(body: impl FnOnce(&mut Writer), expected: &str) {
    let text = optimised(Writer::program(body)).to_string();
    let mut names = Vec::new();
    let mut rename = |word: &str| {
        let name = word.trim_start_matches('(').trim_end_matches([',', ':']);
        if name
            .strip_prefix('v')
            .is_none_or(|number| number.parse::<u32>().is_err())
        {
            return word.to_owned();
        }
        if !names.contains(&name.to_owned()) {
            names.push(name.to_owned());
        }
        word.replace(
            name,
            &format!("v{}", names.iter().position(|known| known == name).unwrap()),
        )
    };
    let lines: Vec<String> = text
        .lines()
        .skip(1)
        .map(|line| line.split_whitespace().map(&mut rename).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        lines,
        expected.trim().lines().map(str::trim).collect::<Vec<_>>(),
        "\n{}",
        lines.join("\n")
    );
}

#[test]
fn equal_values_merge_and_unused_ones_go() {
    let body = |w: &mut Writer| {
        let a = w.read(0, Type::I32);
        let b = w.read(1, Type::I32);
        let _unused = w.read(2, Type::I32);
        let first = w.binary(IMul, a, b);
        let second = w.binary(IMul, b, a);
        let sum = w.binary(IAdd, first, second);
        w.write(0, sum);
        let again = w.read(0, Type::I32);
        w.write(1, again);
    };
    assert_becomes(
        body,
        "v0: I32 = Load(Buffer) 0, 0, 0
         v1: I32 = Load(Buffer) 0, 0, 4
         v2: I32 = IMul v0, v1
         v3: I32 = IAdd v2, v2
         Store(Buffer) 0, 0, 0, v3
         v4: I32 = Load(Buffer) 0, 0, 0
         Store(Buffer) 0, 0, 4, v4
         return",
    );
}

#[test]
fn an_early_exit_becomes_a_select() {
    let body = |w: &mut Writer| {
        let result = w.program.new_variable(4);
        let zero = w.int(0);
        let ten = w.int(10);
        let x = w.read(0, Type::I32);
        w.scope(|w, exit| {
            let small = w.less(x, ten);
            w.when(small, |w| {
                w.store(result, zero, ten);
                leave(exit)
            });
            let doubled = w.binary(IAdd, x, x);
            w.store(result, zero, doubled);
            done()
        });
        let value = w.load(result, zero);
        w.write(0, value);
    };
    assert_becomes(
        body,
        "v0: I32 = Load(Buffer) 0, 0, 0
         v1: Bool = ULt v0, 10
         v2: I32 = IAdd v0, v0
         v3: I32 = Select v1, 10, v2
         Store(Buffer) 0, 0, 0, v3
         return",
    );
}

#[test]
fn a_large_loop_is_unrolled_only_if_much_of_it_folds() {
    let stays_a_loop = |mixes_its_counter: bool| {
        let program = optimised(Writer::program(|w| {
            let count = w.int(20);
            w.repeat(count, |w, index, _| {
                let mix = |w: &mut Writer, start| {
                    (0..16).fold(start, |value, _| {
                        let shifted = w.with(UShr, value, 3);
                        let product = w.with(IMul, value, 0x9e37_79b1);
                        w.binary(Xor, product, shifted)
                    })
                };
                let first = if mixes_its_counter { index } else { w.read(0, Type::I32) };
                let second = w.read(1, Type::I32);
                let [first, second] = [first, second].map(|start| mix(w, start));
                let sum = w.binary(IAdd, first, second);
                w.write(1, sum);
                done()
            });
        }));
        program.body.nodes.iter().any(|node| matches!(node, Node::Loop(_)))
    };
    assert_eq!([true, false].map(stays_a_loop), [false, true]);
}

#[test]
fn unrolling_promotes_an_array_and_decides_branches() {
    let body = |w: &mut Writer| {
        let array = w.program.new_variable(12);
        let one = w.int(1);
        let three = w.int(3);
        let x = w.read(0, Type::I32);
        w.repeat(three, |w, index, _| {
            let value = w.binary(IMul, x, index);
            w.store(array, index, value);
            done()
        });
        w.repeat(three, |w, index, [_, next]| {
            let skips = w.value(Op::Compare(CompareOp::IEq), &[index, one], Type::Bool);
            w.when(skips, |_| leave(next));
            let value = w.load(array, index);
            w.write(1, value);
            done()
        });
    };
    assert_becomes(
        body,
        "v0: I32 = Load(Buffer) 0, 0, 0
         v1: I32 = IMul v0, 2
         Store(Buffer) 0, 0, 4, 0
         Store(Buffer) 0, 0, 4, v1
         return",
    );
}

#[test]
fn a_long_loop_stays_and_learns_its_length() {
    let program = optimised(Writer::program(|w| {
        let count = w.int(200);
        w.repeat(count, |w, index, _| {
            w.write(0, index);
            done()
        });
    }));
    assert!(
        matches!(&program.body.nodes[..], [Node::Loop(node)] if node.max_trips == Some(201)),
        "{program}"
    );
    assert_eq!(program.variables, []);
}

#[test]
fn a_constant_table_is_filled_before_the_loop_that_reads_it() {
    let program = optimised(Writer::program(|w| {
        let table = w.program.new_variable(12);
        let count = w.read(0, Type::I32);
        w.repeat(count, |w, index, _| {
            for entry in [[0, 7], [1, 8], [2, 9]] {
                let [at, value] = entry.map(|number| w.int(number));
                w.store(table, at, value);
            }
            let value = w.load(table, index);
            w.write(0, value);
            done()
        });
    }));
    let is_store = |node: &Node| {
        matches!(
            node,
            Node::Inst(Inst {
                op: Op::Store(Space::Private(_)),
                ..
            })
        )
    };
    assert_eq!(
        program.body.nodes.iter().filter(|node| is_store(node)).count(),
        3,
        "{program}"
    );
    assert_eq!([1, 3].map(|count| interpreter::run(&program, &[count])), [[7], [9]]);
}

/// Computes `(x * 1 + 0) * y + z` and `x / 5`.
fn float_formulas(w: &mut Writer, flags: Flags) {
    let [x, y, z] = [0, 1, 2].map(|index| w.read(index, Type::F32));
    let [zero, one, five] = [0.0, 1.0, 5.0].map(|value| w.float(value));
    w.flags = flags;
    let sum = [(FMul, one), (FAdd, zero), (FMul, y), (FAdd, z)]
        .into_iter()
        .fold(x, |a, (op, b)| w.binary(op, a, b));
    let quotient = w.binary(FDiv, x, five);
    w.write(0, sum);
    w.write(1, quotient);
}

fn operations(program: &Program) -> Vec<Op> {
    let mut ops = Vec::new();
    program
        .body
        .for_each_inst(&mut |inst| ops.extend(inst.op.is_arithmetic().then(|| inst.op.clone())));
    ops
}

#[test]
fn float_arithmetic_is_cheapened_only_where_allowed() {
    let ops = |flags, invariant| {
        let mut program = Writer::program(|w| float_formulas(w, flags));
        super::optimise(&mut program, invariant, |_| true);
        operations(&program)
    };
    assert_eq!(ops(Flags::empty(), false), [Op::Fma, Op::Binary(FDiv)]);
    assert_eq!(ops(Flags::empty(), true), [FMul, FAdd, FDiv].map(Op::Binary));
    for flags in [Flags::EXACT, Flags::PRESERVE_SPECIALS] {
        assert_eq!(ops(flags, false), [FMul, FAdd, FMul, FAdd, FDiv].map(Op::Binary));
    }
}

#[test]
fn quotients_stay_divisions_and_a_small_power_is_multiplied_out() {
    let program = optimised(Writer::program(|w| {
        let [x, y, z] = [0, 1, 2].map(|index| w.read(index, Type::F32));
        let five = w.float(5.0);
        for (index, (op, a, b)) in (0..).zip([(FDiv, x, z), (FDiv, y, z), (Pow, x, five)]) {
            let result = w.binary(op, a, b);
            w.write(index, result);
        }
    }));
    assert_eq!(operations(&program), [FDiv, FDiv, FMul, FMul, FMul].map(Op::Binary));
    let results = interpreter::run(&program, &[3f32, 5.0, 4.0].map(f32::to_bits));
    assert_eq!(results, [0.75f32, 1.25, 243.0].map(f32::to_bits));
}

#[test]
fn division_by_a_constant_is_exact_without_dividing() {
    let edges = [
        641,
        1000,
        65537,
        0x7fff_ffff,
        0x8000_0000,
        0x8000_0001,
        0xffff_fff9,
        0xffff_fffe,
        u32::MAX,
    ];
    for divisor in (1..70).chain(edges) {
        let program = optimised(Writer::program(|w| {
            let x = w.read(0, Type::I32);
            for (index, op) in (0..).zip([UDiv, URem, SDiv, SRem]) {
                let result = w.with(op, x, divisor);
                w.write(index, result);
            }
        }));
        assert!(
            !operations(&program)
                .iter()
                .any(|op| matches!(op, Op::Binary(UDiv | URem | SDiv | SRem)))
        );
        let top = u32::MAX / divisor * divisor;
        for x in [0, 1, divisor - 1, divisor, divisor.wrapping_neg(), top - 1, top]
            .into_iter()
            .chain(edges)
        {
            let a = x as i32;
            let b = divisor as i32;
            let expected = [
                x / divisor,
                x % divisor,
                a.wrapping_div(b) as u32,
                a.wrapping_rem(b) as u32,
            ];
            assert_eq!(interpreter::run(&program, &[x, 0, 0, 0]), expected, "{x} / {divisor}");
        }
    }
}

#[test]
fn narrowing_rounds_once() {
    let just_above_a_tie = 1.0 + 1.0 / 2048.0 + 1e-12;
    assert_eq!(from_float(Type::F16, just_above_a_tie), 0x3c01);
    let toward_zero = |value: f32| {
        fold(
            &Op::FConvert(Rounding::TowardZero),
            Type::F32,
            &[value.to_bits().into()],
            Type::F16,
        )
    };
    assert_eq!(
        [1.0009, -1e9, f32::INFINITY].map(toward_zero),
        [0x3c00, 0xfbff, 0x7c00].map(Some)
    );
}
