//! The precision of the transcendental functions, against double precision.

use std::f64::consts::PI;

use swiftlet_reactor::{Backend, Float, math};

use crate::harness::{Random, Scalar, compile, run};

/// The function's results, which every back end must agree on.
fn evaluate(function: impl Fn(Float, Float) -> Float, inputs: &[(f32, f32)]) -> Vec<f32> {
    let on = |backend| {
        let routine = compile(backend, 4, |[x, y]| {
            let x = x.at(0).consecutive();
            let y = y.at(0).consecutive();
            x.store(function(x.load(), y.load()));
        });
        let one = |&(x, y): &(f32, f32)| {
            let mut lanes = [x; 4];
            run(&routine, [&mut lanes, &mut [y; 4]]);
            lanes[3]
        };
        inputs.iter().map(one).collect::<Vec<f32>>()
    };
    let mut results: Vec<Vec<f32>> = Backend::available().into_iter().map(on).collect();
    assert!(
        results
            .iter()
            .all(|other| other.iter().zip(&results[0]).all(|(a, b)| a.matches(*b)))
    );
    results.swap_remove(0)
}

fn ulp(value: f64) -> f64 {
    value.abs().max(f32::MIN_POSITIVE.into()).log2().floor().exp2() * f64::from(f32::EPSILON)
}

/// Evenly spaced points of the range, and points of every magnitude in it.
fn points(low: f64, high: f64) -> impl Iterator<Item = f32> {
    let even = (0..=20_000).map(move |i| (low + (high - low) * f64::from(i) / 20_000.0) as f32);
    let spread = (0..=u32::MAX)
        .step_by(99_991)
        .map(f32::from_bits)
        .filter(|x| x.is_normal());
    even.chain(spread.filter(move |&x| (low..=high).contains(&x.into())))
}

/// `tolerance` takes the input and the exact result.
fn check(function: fn(Float) -> Float, exact: fn(f64) -> f64, range: [f64; 2], tolerance: impl Fn(f64, f64) -> f64) {
    let inputs: Vec<(f32, f32)> = points(range[0], range[1]).map(|x| (x, 0.0)).collect();
    for (found, (x, _)) in evaluate(|x, _| function(x), &inputs).into_iter().zip(inputs) {
        let exact = exact(x.into());
        assert!(
            (f64::from(found) - exact).abs() <= tolerance(x.into(), exact),
            "at {x:e}: {found:e}, not {exact:e}"
        );
    }
}

/// A tolerance in units in the last place.
fn ulps(count: f64) -> impl Fn(f64, f64) -> f64 {
    move |_, exact| count * ulp(exact)
}

#[test]
fn trigonometric() {
    check(math::sin, f64::sin, [-PI, PI], ulps(1.5));
    check(math::cos, f64::cos, [-PI, PI], ulps(1.5));
    check(math::sin, f64::sin, [-2.5e7, 2.5e7], |_, _| 2e-7);
    check(math::cos, f64::cos, [-2.5e7, 2.5e7], |_, _| 2e-7);
    for function in [math::sin, math::cos] {
        check(function, |_| 0.0, [f32::MIN.into(), f32::MAX.into()], |_, _| 1.0);
    }
    check(math::tan, f64::tan, [-1e4, 1e4], ulps(3.5));
}

#[test]
fn inverse_trigonometric() {
    check(math::asin, f64::asin, [-1.0, 1.0], ulps(1.0));
    check(math::acos, f64::acos, [-1.0, 1.0], ulps(3.0));
    for range in [[-4.0, 4.0], [-1e30, 1e30]] {
        check(math::atan, f64::atan, range, ulps(1.5));
        check(|y| math::atan2(y, (-0.75).into()), |y| y.atan2(-0.75), range, ulps(2.0));
        check(
            |x| math::atan2((-3.0).into(), x),
            |x| (-3f64).atan2(x),
            range,
            ulps(2.0),
        );
    }
}

#[test]
fn exponential_and_logarithmic() {
    for range in [[-2.0, 2.0], [-87.0, 88.0]] {
        check(math::exp2, f64::exp2, range, ulps(1.5));
        check(math::exp, f64::exp, range, ulps(2.0));
    }
    for range in [[0.1, 8.0], [1e-37, 1e38]] {
        check(math::log2, f64::log2, range, ulps(2.5));
        check(math::log, f64::ln, range, ulps(1.5));
    }
}

#[test]
fn hyperbolic() {
    for range in [[-2.0, 2.0], [-88.0, 88.0]] {
        check(math::sinh, f64::sinh, range, ulps(3.0));
        check(math::cosh, f64::cosh, range, ulps(2.0));
    }
    for end in [4.0, 1e38] {
        check(math::tanh, f64::tanh, [-end, end], ulps(3.0));
        check(math::asinh, f64::asinh, [-end, end], ulps(3.0));
        check(math::acosh, f64::acosh, [1.0, end], ulps(3.0));
    }
    check(math::atanh, f64::atanh, [-0.999, 0.999], ulps(3.0));
}

#[test]
fn powers() {
    let exponents = [-200.5, -3.3, 1.0 / 2.2, 2.2, 37.0, 240.0];
    let inputs: Vec<_> = exponents
        .iter()
        .flat_map(|&y| points(0.01, 4.0).map(move |x| (x, y)))
        .collect();
    for (found, (x, y)) in evaluate(math::pow, &inputs).into_iter().zip(inputs) {
        let exact = f64::from(x).powf(y.into());
        let tolerance = (1.5 + f64::from(y.abs()) / 32.0) * ulp(exact);
        let is_close = (f64::from(found) - exact).abs() <= tolerance;
        let is_flushed = found == 0.0 && exact < f32::MIN_POSITIVE.into();
        assert!(
            is_close || is_flushed || found == exact as f32,
            "{x} to the {y} is {exact:e}, not {found:e}"
        );
    }
}

#[test]
fn a_constant_exponent_gives_the_bits_of_a_variable_one() {
    let special = [
        0.0,
        -0.0,
        -2.0,
        1e-40,
        f32::MIN_POSITIVE,
        f32::MAX,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    for y in [0.001, 1.0 / 2.2, 0.989] {
        let inputs: Vec<(f32, f32)> = points(1e-37, 3e38).step_by(7).chain(special).map(|x| (x, y)).collect();
        let powers = evaluate(math::pow, &inputs);
        let cases: Vec<_> = inputs
            .iter()
            .zip(powers)
            .map(|(&(x, y), power)| (x, y, power))
            .collect();
        check_exact(|x, _| math::pow(x, y.into()), &cases);
    }
}

#[test]
fn a_power_that_a_float_can_hold_is_exact() {
    let mut cases: Vec<_> = points(1e-37, 3e38).map(|x| (x, 1.0, x)).collect();
    // Every such power is (root^degree)^(count / degree), for an odd root times a power of two.
    for root in (1..4096).step_by(2).map(f64::from) {
        let fitting = (0..16).filter(|&count| root.powi(count) < 16_777_216.0);
        for degree in fitting.clone().filter(|degree| degree.count_ones() == 1) {
            for (count, scale) in fitting
                .clone()
                .flat_map(|count| [1.0 / 128.0, 1.0, 8.0].map(|scale| (count, scale)))
            {
                let power = |exponent| (root * scale).powi(exponent) as f32;
                cases.push((power(degree), count as f32 / degree as f32, power(count)));
            }
        }
    }
    cases.extend((-126..128).map(|exponent| (2.0, exponent as f32, 2f64.powi(exponent) as f32)));
    cases.extend([
        (f32::MAX, 1.0, f32::MAX),
        (-3.0, 2.0, 9.0),
        (-2.0, 3.0, -8.0),
        (-2.0, -1.0, -0.5),
    ]);
    check_exact(math::pow, &cases);
}

fn check_exact(function: impl Fn(Float, Float) -> Float, cases: &[(f32, f32, f32)]) {
    let inputs: Vec<(f32, f32)> = cases.iter().map(|&(x, y, _)| (x, y)).collect();
    for (found, case) in evaluate(function, &inputs).into_iter().zip(cases) {
        assert!(found.matches(case.2), "{case:?} gives {found}");
    }
}

#[test]
fn exact_and_special_values() {
    let infinity = f32::INFINITY;
    let nan = f32::NAN;
    let unary = |function: fn(Float) -> Float, cases: &[(f32, f32)]| {
        check_exact(
            |x, _| function(x),
            &cases
                .iter()
                .chain(&[(nan, nan)])
                .map(|&(x, y)| (x, 0.0, y))
                .collect::<Vec<_>>(),
        );
    };
    let powers = || (-126..128).map(|exponent| (exponent as f32, 2f64.powi(exponent) as f32));
    unary(
        math::exp2,
        &powers()
            .chain([(128.0, infinity), (infinity, infinity), (-infinity, 0.0)])
            .collect::<Vec<_>>(),
    );
    unary(
        math::log2,
        &powers()
            .map(|(x, y)| (y, x))
            .chain([(0.0, -infinity), (infinity, infinity), (-1.0, nan)])
            .collect::<Vec<_>>(),
    );
    let e = std::f32::consts::E;
    let pi = std::f32::consts::PI;
    unary(
        math::exp,
        &[
            (0.0, 1.0),
            (-1e-10, 1.0),
            (1.0, e),
            (89.0, infinity),
            (infinity, infinity),
            (-infinity, 0.0),
        ],
    );
    unary(
        math::log,
        &[(1.0, 0.0), (0.0, -infinity), (infinity, infinity), (-1.0, nan)],
    );
    unary(
        math::sin,
        &[
            (0.0, 0.0),
            (-0.0, -0.0),
            (pi / 2.0, 1.0),
            (-pi / 2.0, -1.0),
            (infinity, nan),
        ],
    );
    unary(math::cos, &[(0.0, 1.0), (1e-4, 1.0), (pi, -1.0), (2.0 * pi, 1.0)]);
    unary(math::asin, &[(0.0, 0.0), (1.0, pi / 2.0), (2.0, nan)]);
    unary(math::acos, &[(1.0, 0.0), (0.0, pi / 2.0), (-1.0, pi), (2.0, nan)]);
    unary(math::atan, &[(0.0, 0.0), (1.0, pi / 4.0), (-infinity, -pi / 2.0)]);
    unary(
        math::sinh,
        &[(0.0, 0.0), (1e-20, 1e-20), (100.0, infinity), (-infinity, -infinity)],
    );
    unary(math::asinh, &[(0.0, 0.0), (-infinity, -infinity)]);
    unary(math::acosh, &[(1.0, 0.0), (0.5, nan), (infinity, infinity)]);
    unary(math::atanh, &[(0.0, 0.0), (-1.0, -infinity), (2.0, nan)]);
    unary(math::tanh, &[(0.0, 0.0), (1000.0, 1.0), (-infinity, -1.0)]);
    unary(math::cosh, &[(0.0, 1.0), (-infinity, infinity)]);
    check_exact(
        math::atan2,
        &[(0.0, 0.0, 0.0), (0.0, -1.0, pi), (nan, 1.0, nan), (1.0, nan, nan)],
    );
    check_exact(
        math::pow,
        &[
            (0.0, 0.1, 0.0),
            (0.0, 0.0, 1.0),
            (1.0, 9.5, 1.0),
            (4.0, -1.5, 0.125),
            (infinity, 0.1, infinity),
        ],
    );
    check_exact(
        math::pow,
        &[
            (infinity, 0.0, 1.0),
            (0.0, -1.0, infinity),
            (0.5, infinity, 0.0),
            (-1e-8, 2.2, 0.0),
        ],
    );
    check_exact(
        math::pow,
        &[
            (2.0, 128.0, infinity),
            (10.0, 1e9, infinity),
            (nan, 2.0, nan),
            (2.0, nan, nan),
        ],
    );
}

#[test]
fn zero_and_infinity_keep_their_size_under_the_smallest_exponent() {
    let (infinity, tiny) = (f32::INFINITY, f32::MIN_POSITIVE);
    check_exact(math::pow, &[(infinity, tiny, infinity), (infinity, -tiny, 0.0)]);
    check_exact(math::pow, &[(0.0, tiny, 0.0), (0.0, -tiny, infinity)]);
}

#[test]
fn ldexp_undoes_frexp() {
    let mut random = Random::new(5);
    let cases: Vec<_> = (0..2000)
        .map(|_| f32::sample(&mut random))
        .chain([1e-40])
        .map(|x| (x, 0.0, x))
        .collect();
    check_exact(|x, _| math::ldexp(math::frexp(x).0, math::frexp(x).1), &cases);
    check_exact(
        |x, _| math::frexp(x).0,
        &[
            (-12.0, 0.0, -0.75),
            (1.0, 0.0, 0.5),
            (2f32.powi(-100) / 2f32.powi(40), 0.0, 0.5),
        ],
    );
    let cases = [
        (3.0, 4.0, 48.0),
        (2f32.powi(-120), 240.0, 2f32.powi(120)),
        (1.0, 1e9, f32::INFINITY),
        (-1.0, -1e9, -0.0),
    ];
    check_exact(|x, y| math::ldexp(x, y.to_int_s()), &cases);
}
