//! Divisions that share a divisor, which a back end may make from one reciprocal.

use std::hint::black_box;

use swiftlet_reactor::{Backend, Float, FloatMode};

use crate::harness::{Random, compile, run};

const LANES: usize = 16;

/// Checks each division with the same numbers in all lanes, since one odd lane makes the whole register take the divider.
fn check(divisions: &[(f32, f32)]) {
    for backend in Backend::available() {
        let routine = compile(backend, LANES, |[rows]| {
            let row = |index: usize| rows.at(4 * LANES * index).consecutive();
            let divisor: Float = row(3).load();
            (0..3).for_each(|index| row(index).store(row(index).load::<Float>() / divisor));
        });
        for enter in [FloatMode::enter, FloatMode::flushing] {
            let _mode = enter();
            for &(a, b) in divisions {
                let mut rows = [a, -a, a, b].map(|number| [number; LANES]);
                run(&routine, [&mut rows]);
                for (found, a) in [(rows[0][0], a), (rows[1][LANES - 1], -a), (rows[2][1], a)] {
                    let right = black_box(a) / black_box(b);
                    let agrees = found.to_bits() == right.to_bits() || (found.is_nan() && right.is_nan());
                    assert!(agrees, "{a:e} / {b:e} on {backend}: {found:e}, not {right:e}");
                }
            }
        }
    }
}

#[test]
fn quotients_are_right_for_every_pair_of_exponents() {
    let mut random = Random::new(1);
    let mut float = |exponent: u32| {
        let any = random.bits() as u32;
        let fraction = random.pick(&[0, !0, any, any]);
        f32::from_bits(exponent << 23 | (fraction & 0x007f_ffff) | (any & 1 << 31))
    };
    let exponents = (0..256).flat_map(|a| (0..256).map(move |b| (a, b)));
    check(&Vec::from_iter(exponents.map(|(a, b)| (float(a), float(b)))));
}

#[test]
fn quotients_close_to_halfway_between_two_floats_are_rounded_right() {
    let mut random = Random::new(2);
    let mut division = || {
        // `midpoint * divisor` is one away from a multiple of 2²⁵.
        let divisor = (random.bits() >> 40) | (1 << 23) | 1;
        let refine = |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(divisor.wrapping_mul(inverse)));
        let midpoint = (0..4).fold(divisor, refine).wrapping_mul(random.pick(&[1, u64::MAX])) % (1 << 25);
        (((midpoint * divisor + 1) >> 25) as f32, divisor as f32)
    };
    check(&Vec::from_iter((0..20_000).map(|_| division())));
}
