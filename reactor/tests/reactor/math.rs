//! The precision of the transcendental functions, against double precision.

use std::f64::consts::PI;

use swiftlet_reactor::{Backend, Float, math};

use crate::harness::{Random, Scalar, compile, run};

/// The function's results, which every back end must agree on.
fn evaluate(function: impl Fn(Float, Float) -> Float, inputs: &[(f32, f32)]) -> Vec<f32> {
    let on = |backend| {
        let routine = compile(backend, 4, |[x, y]| {
            let (x, y) = (x.at(0).consecutive(), y.at(0).consecutive());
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
    assert!(results.iter().all(|other| other.iter().zip(&results[0]).all(|(a, b)| a.matches(*b))));
    results.swap_remove(0)
}

fn ulp(value: f64) -> f64 {
    value.abs().max(f32::MIN_POSITIVE.into()).log2().floor().exp2() * f64::from(f32::EPSILON)
}

/// Evenly spaced points of the range, and points of every magnitude in it.
fn points(low: f64, high: f64) -> impl Iterator<Item = f32> {
    let even = (0..=20_000).map(move |i| (low + (high - low) * f64::from(i) / 20_000.0) as f32);
    let spread = (0..=u32::MAX).step_by(99_991).map(f32::from_bits).filter(|x| x.is_normal());
    even.chain(spread.filter(move |&x| (low..=high).contains(&x.into())))
}

/// `tolerance` takes the input and the exact result.
fn check(function: fn(Float) -> Float, exact: fn(f64) -> f64, range: [f64; 2], tolerance: impl Fn(f64, f64) -> f64) {
    let inputs: Vec<(f32, f32)> = points(range[0], range[1]).map(|x| (x, 0.0)).collect();
    for (found, (x, _)) in evaluate(|x, _| function(x), &inputs).into_iter().zip(inputs) {
        let exact = exact(x.into());
        assert!((f64::from(found) - exact).abs() <= tolerance(x.into(), exact), "at {x:e}: {found:e}, not {exact:e}");
    }
}

#[test]
fn trigonometric() {
    check(math::sin, f64::sin, [-PI, PI], |_, _| 2f64.powi(-19));
    check(math::cos, f64::cos, [-PI, PI], |_, _| 2f64.powi(-19));
    check(math::sin, f64::sin, [-1000.0, 1000.0], |_, _| 2f64.powi(-12));
    check(|x| math::sin(x).abs().max(math::cos(x).abs()), |_| 0.0, [-1e30, 1e30], |_, _| 1.0);
    check(math::tan, f64::tan, [-1.5, 1.5], |_, y| 256.0 * ulp(y));
    check(math::asin, f64::asin, [-1.0, 1.0], |_, y| 1024.0 * ulp(y));
    check(math::acos, f64::acos, [-1.0, 1.0], |_, y| 1024.0 * ulp(y));
    check(math::atan, f64::atan, [-1e30, 1e30], |_, y| 1024.0 * ulp(y));
    check(|y| math::atan2(y, (-0.7).into()), |y| y.atan2(-0.7), [-50.0, 50.0], |_, y| 1024.0 * ulp(y));
    check(|x| math::atan2((-2.0).into(), x), |x| (-2f64).atan2(x), [-50.0, 50.0], |_, y| 1024.0 * ulp(y));
}

#[test]
fn exponential_and_logarithmic() {
    let growing = |x: f64, y| (3.0 + 2.0 * x.abs()) * ulp(y);
    let logarithmic = |x: f64, y| if (0.5..=2.0).contains(&x) { 2f64.powi(-21) } else { 3.0 * ulp(y) };
    for range in [[-2.0, 2.0], [-87.0, 88.0]] {
        check(math::exp2, f64::exp2, range, growing);
        check(math::exp, f64::exp, range, growing);
        check(math::sinh, f64::sinh, range, |x, y| growing(x, y.hypot(1.0)));
        check(math::cosh, f64::cosh, range, growing);
        check(math::tanh, f64::tanh, range, |_, _| 2f64.powi(-21));
    }
    for range in [[0.1, 8.0], [1e-37, 1e38]] {
        check(math::log2, f64::log2, range, logarithmic);
        check(math::log, f64::ln, range, logarithmic);
        check(math::asinh, f64::asinh, range, |_, y| 4.0 * ulp(y.max(1.0)));
    }
    check(math::acosh, f64::acosh, [1.0, 1e6], |_, y| 4.0 * ulp(y.max(1.0)));
    check(math::atanh, f64::atanh, [-0.999, 0.999], |_, y| 4.0 * ulp(y.hypot(1.0)));
    check(|x| math::pow(x, 2.25.into()), |x| x.powf(2.25), [0.01, 100.0], |_, y| 32.0 * ulp(y));
    check(|x| math::pow(x, 37.0.into()), |x| x.powi(37), [0.2, 5.0], |_, y| 37.0 * ulp(y));
}

fn check_exact(function: impl Fn(Float, Float) -> Float, cases: &[(f32, f32, f32)]) {
    let inputs: Vec<(f32, f32)> = cases.iter().map(|&(x, y, _)| (x, y)).collect();
    for (found, case) in evaluate(function, &inputs).into_iter().zip(cases) {
        assert!(found.matches(case.2), "{case:?} gives {found}");
    }
}

#[test]
fn exact_and_special_values() {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    let unary = |function: fn(Float) -> Float, cases: &[(f32, f32)]| {
        check_exact(
            |x, _| function(x),
            &cases.iter().chain(&[(nan, nan)]).map(|&(x, y)| (x, 0.0, y)).collect::<Vec<_>>(),
        );
    };
    let powers = || (-126..128).map(|exponent| (exponent as f32, 2f64.powi(exponent) as f32));
    unary(math::exp2, &powers().chain([(128.0, infinity), (infinity, infinity), (-infinity, 0.0)]).collect::<Vec<_>>());
    unary(
        math::log2,
        &powers().map(|(x, y)| (y, x)).chain([(0.0, -infinity), (infinity, infinity), (-1.0, nan)]).collect::<Vec<_>>(),
    );
    unary(math::sin, &[(0.0, 0.0), (infinity, nan)]);
    unary(math::cos, &[(0.0, 1.0)]);
    unary(math::acos, &[(1.0, 0.0), (2.0, nan)]);
    unary(math::atan, &[(0.0, 0.0), (-infinity, -std::f32::consts::FRAC_PI_2)]);
    unary(math::tanh, &[(0.0, 0.0), (1000.0, 1.0), (-infinity, -1.0)]);
    unary(math::cosh, &[(0.0, 1.0), (-infinity, infinity)]);
    check_exact(math::atan2, &[(0.0, 0.0, 0.0), (0.0, -1.0, std::f32::consts::PI), (nan, 1.0, nan), (1.0, nan, nan)]);
    check_exact(
        math::pow,
        &[(0.0, 0.1, 0.0), (0.0, 0.0, 1.0), (1.0, 9.5, 1.0), (4.0, -1.5, 0.125), (infinity, 0.1, infinity)],
    );
}

#[test]
fn ldexp_undoes_frexp() {
    let mut random = Random::new(5);
    let cases: Vec<_> = (0..2000).map(|_| f32::sample(&mut random)).chain([1e-40]).map(|x| (x, 0.0, x)).collect();
    check_exact(|x, _| math::ldexp(math::frexp(x).0, math::frexp(x).1), &cases);
    check_exact(
        |x, _| math::frexp(x).0,
        &[(-12.0, 0.0, -0.75), (1.0, 0.0, 0.5), (2f32.powi(-100) / 2f32.powi(40), 0.0, 0.5)],
    );
    let cases =
        [(3.0, 4.0, 48.0), (2f32.powi(-120), 240.0, 2f32.powi(120)), (1.0, 1e9, f32::INFINITY), (-1.0, -1e9, -0.0)];
    check_exact(|x, y| math::ldexp(x, y.to_int_s()), &cases);
}
