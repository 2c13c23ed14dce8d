//! Every lane-wise operation against a scalar reference, with varying, uniform and constant operands.

use half::f16;
use swiftlet_reactor::{Int, Long};

use crate::harness::{Random, Scalar, compile, distinct_configurations, run};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Varying,
    Uniform,
    Constant(u64),
}

/// An operation with its types erased, so that the checker is compiled once.
struct Operation<'a> {
    name: &'a str,
    samplers: Vec<fn(&mut Random) -> u64>,
    constants: Vec<fn(u64) -> Long>,
    generate: &'a dyn Fn(&[Long]) -> Long,
    /// Gives the right result if the given one is wrong.
    object: &'a dyn Fn(&[u64], u64) -> Option<u64>,
}

fn forms(operation: &Operation, random: &mut Random) -> Vec<Vec<Form>> {
    let count = operation.samplers.len();
    let mut forms = vec![vec![Form::Varying; count], vec![Form::Uniform; count]];
    for _ in 0..6 * count {
        let form = |sample: &fn(&mut Random) -> u64| {
            let constant = Form::Constant(sample(random));
            random.pick(&[Form::Varying, Form::Uniform, constant, constant])
        };
        forms.push(operation.samplers.iter().map(form).collect());
    }
    forms
}

fn check(operation: Operation) {
    let mut random = Random::new(1);
    for (backend, lanes) in distinct_configurations() {
        let forms = forms(&operation, &mut random);
        let routine = compile(backend, lanes, |[input, output]| {
            for (row, forms) in forms.iter().enumerate() {
                let operand = |(index, form): (usize, &Form)| match *form {
                    Form::Varying => input.at(index * lanes * 8).consecutive().load(),
                    Form::Uniform => input.at(index * lanes * 8).load(),
                    Form::Constant(bits) => operation.constants[index](bits),
                };
                let operands: Vec<Long> = forms.iter().enumerate().map(operand).collect();
                output
                    .at(row * lanes * 8)
                    .consecutive()
                    .store((operation.generate)(&operands));
            }
        });
        for _ in 0..60 {
            let mut input: Vec<u64> = (0..operation.samplers.len() * lanes)
                .map(|i| operation.samplers[i / lanes](&mut random))
                .collect();
            let mut output = vec![0; forms.len() * lanes];
            run(&routine, [&mut input, &mut output]);
            for (at, &found) in output.iter().enumerate() {
                let forms = &forms[at / lanes];
                let operand = |(index, form): (usize, &Form)| match *form {
                    Form::Varying => input[index * lanes + at % lanes],
                    Form::Uniform => input[index * lanes],
                    Form::Constant(bits) => bits,
                };
                let operands: Vec<u64> = forms.iter().enumerate().map(operand).collect();
                if let Some(right) = (operation.object)(&operands, found) {
                    panic!(
                        "{} of {operands:x?} ({forms:x?}) on {backend} × {lanes}: {found:x}, not {right:x}",
                        operation.name
                    );
                }
            }
        }
    }
}

fn widen<T: Scalar>(_like: T, handle: T::Handle) -> Long {
    T::widen(handle)
}

fn object<T: Scalar>(right: T, found: u64) -> Option<u64> {
    (!right.matches(T::decode(found)) || T::decode(found).encode() != found).then(|| right.encode())
}

/// `(operands) { generator => reference; ... }`: both sides name the same operands, as handles and as scalars.
macro_rules! check {
    ($operands:tt { $($generator:expr => $reference:expr;)* }) => {
        $(check!(@one $operands $generator, $reference);)*
    };
    (@one ($($name:ident: $ty:ty),*) $generator:expr, $reference:expr) => {{
        let reference = |bits: &[u64]| {
            let mut bits = bits.iter();
            $(let $name = <$ty>::decode(*bits.next().unwrap());)*
            $reference
        };
        check(Operation {
            name: stringify!($generator),
            samplers: vec![$(|random| <$ty>::sample(random).encode()),*],
            constants: vec![$(|bits| <$ty>::widen(<$ty>::decode(bits).into())),*],
            generate: &|longs| {
                let mut longs = longs.iter();
                $(let $name = <$ty>::narrow(*longs.next().unwrap());)*
                widen(reference(&[0; 4]), $generator)
            },
            object: &|operands, found| object(reference(operands), found),
        })
    }};
}

macro_rules! integers {
    ($test:ident, $u:ty, $s:ty, $wide_u:ty, $wide_s:ty) => {
        #[test]
        fn $test() {
            check!((a: $u, b: $u) {
                a + b => a.wrapping_add(b);
                a - b => a.wrapping_sub(b);
                a * b => a.wrapping_mul(b);
                a.mul_high_u(b) => ((a as $wide_u * b as $wide_u) >> <$u>::BITS) as $u;
                a.mul_high_s(b) => ((a as $s as $wide_s * b as $s as $wide_s) >> <$u>::BITS) as $u;
                a.div_u(b) => a / b.max(1);
                a.rem_u(b) => a.checked_rem(b).unwrap_or(a);
                a.div_s(b) => if b == 0 { a } else { (a as $s).wrapping_div(b as $s) as $u };
                a.rem_s(b) => if b == 0 { a } else { (a as $s).wrapping_rem(b as $s) as $u };
                a & b => a & b;
                a | b => a | b;
                a ^ b => a ^ b;
                a & !b => a & !b;
                a.min_u(b) => a.min(b);
                a.max_u(b) => a.max(b);
                a.min_s(b) => (a as $s).min(b as $s) as $u;
                a.max_s(b) => (a as $s).max(b as $s) as $u;
                a.eq(b) => a == b;
                a.ne(b) => a != b;
                a.lt_u(b) => a < b;
                a.le_u(b) => a <= b;
                a.gt_u(b) => a > b;
                !a.ge_u(b) => a < b;
                a.lt_s(b) => (a as $s) < b as $s;
                a.le_s(b) => a as $s <= b as $s;
                !a.gt_s(b) => a as $s <= b as $s;
                a.ge_s(b) => a as $s >= b as $s;
                (a & b).eq(0) => a & b == 0;
                (a & b).ne(0) => a & b != 0;
            });
            check!((a: $u, count: u32) {
                a << count => a.wrapping_shl(count);
                a >> count => a.wrapping_shr(count);
                a.shr_s(count) => (a as $s).wrapping_shr(count) as $u;
            });
            check!((a: $u) {
                !a => !a;
                -a => a.wrapping_neg();
                a.abs() => (a as $s).unsigned_abs();
                a.leading_zeros() => a.leading_zeros() as $u;
                a.trailing_zeros() => a.trailing_zeros() as $u;
                a.count_ones() => a.count_ones() as $u;
                a.to_float_s() => a as $s as f32;
                a.to_float_u() => a as f32;
                a.to_double_s() => a as $s as f64;
                a.to_double_u() => a as f64;
                a.div_u(7) + a.div_u(10) + a.div_s(-3) => (a / 7 + a / 10).wrapping_add((a as $s / -3) as $u);
                a.rem_u(509) + a.rem_s(-1000) => (a % 509).wrapping_add((a as $s % -1000) as $u);
                a << 13 | a >> (<$u>::BITS - 13) => a.rotate_left(13);
                (a >> 8) ^ (a << (<$u>::BITS - 8)) => a.rotate_right(8);
                (a << (<$u>::BITS / 2)) + (a >> (<$u>::BITS / 2)) => a.rotate_left(<$u>::BITS / 2);
                a << 13 | a >> 18 => a << 13 | a >> 18;
                ((a >> 5) >> 29) + ((a << 3) << 4) => (a >> 5 >> 29).wrapping_add(a << 7);
            });
            check!((c: bool, a: $u, b: $u) {
                c.select(a, b) => if c { a } else { b };
                (!c).select(a + b, a) => if c { a } else { a.wrapping_add(b) };
                c.select(a - b, 0) => if c { a.wrapping_sub(b) } else { 0 };
                c & a.lt_u(b) => c && a < b;
            });
            check!((a: $u, b: $u, c: $u) {
                (a & b) | c => (a & b) | c;
                !(a ^ (b | !c)) => !(a ^ (b | !c));
                (a & b) | (!a & c) => (a & b) | (!a & c);
                a + (b << 2) + c => a.wrapping_add(b << 2).wrapping_add(c);
            });
        }
    };
}

integers!(int, u32, i32, u64, i64);
integers!(long, u64, i64, u128, i128);

#[test]
fn booleans() {
    check!((a: bool, b: bool) {
        a & b => a & b;
        a | b => a | b;
        a ^ b => a ^ b;
        a.eq(b) => a == b;
        !(a & b) => !(a & b);
        !(a | b) & (a ^ true) => !(a | b);
    });
    check!((c: bool, a: bool, b: bool) { c.select(a, b) => if c { a } else { b }; });
}

#[test]
fn widths_and_casts() {
    check!((a: u32) {
        a.extend_s() => a as i32 as u64;
        a.extend_u() => u64::from(a);
        a.as_float() => f32::from_bits(a);
        a.sign_extend(8) => a as i8 as u32;
        a.half_to_float().to_bits() => f16::from_bits(a as u16).to_f32().to_bits();
    });
    check!((a: u64) {
        a.low() => a as u32;
        a.high() => (a >> 32) as u32;
    });
    check!((a: u32, b: u32) { Long::join(a, b) => u64::from(a) | u64::from(b) << 32; });
    // Here the halves of an operand lie apart, where those that the checker loads lie together.
    check!((a: u32, b: u32) {
        a.extend_u() * b.extend_u() => u64::from(a) * u64::from(b);
        Long::join(a, b).shr_s(35) => ((i64::from(b) << 32 | i64::from(a)) >> 35) as u64;
        a.lt_u(b).select(a.extend_u(), b.extend_s()) => if a < b { a.into() } else { b as i32 as u64 };
    });
    check!((a: u32, b: u64) {
        a.extend_s() * b => (a as i32 as u64).wrapping_mul(b);
        a.extend_u() * b => u64::from(a).wrapping_mul(b);
        a.extend_s() << 40 ^ b => u64::from(a) << 40 ^ b;
        a.lt_s(0).select(b + 1, a.extend_u()) => if (a as i32) < 0 { b.wrapping_add(1) } else { a.into() };
    });
    check!((a: f64) { a.to_float() => a as f32; });
    check!((a: f32) {
        a.to_double() => f64::from(a);
        a.round_to_int() => if a.abs() < 2147483648.0 { a.round_ties_even() as i32 as u32 } else { 1 << 31 };
        a.to_half() => u32::from(f16::from_f32(a).to_bits());
        a.to_half_toward_zero() => u32::from(half_toward_zero(a));
    });
}

fn half_toward_zero(value: f32) -> u16 {
    if value.is_nan() {
        return f16::from_f32(value).to_bits();
    }
    let fits = |bits: u16| bits <= 0x7c00 && f16::from_bits(bits).to_f32() <= value.abs();
    let magnitude = (0..15).rev().fold(
        0,
        |bits, bit| if fits(bits | 1 << bit) { bits | 1 << bit } else { bits },
    );
    magnitude | u16::from(value.is_sign_negative()) << 15
}

macro_rules! floats {
    ($test:ident, $f:ty) => {
        #[test]
        fn $test() {
            check!((a: $f, b: $f) {
                a + b => a + b;
                a - b => a - b;
                -a + b => b - a;
                a * b => a * b;
                a / b => a / b;
                a.min(b) => if a < b { a } else { b };
                a.max(b) => if a > b { a } else { b };
                a.copysign(b) => a.copysign(b);
                a.eq(b) => a == b;
                a.ne(b) => a != b;
                a.lt(b) => a < b;
                a.le(b) => a <= b;
                !a.gt(b) => a.partial_cmp(&b).is_none_or(|order| order.is_le());
                !a.ge(b) => a.partial_cmp(&b).is_none_or(|order| order.is_lt());
                a.unordered(b) => a.is_nan() || b.is_nan();
                !a.unordered(b) => !a.is_nan() && !b.is_nan();
                a.lt(b).select(a * b, a) => if a < b { a * b } else { a };
            });
            check!((a: $f) {
                -a => -a;
                a.abs() => a.abs();
                a.sqrt() => a.sqrt();
                a.floor() => a.floor();
                a.ceil() => a.ceil();
                a.trunc() => a.trunc();
                a.round_even() => a.round_ties_even();
                a.is_infinite() => a.is_infinite();
                a.to_int_s() => if a.abs() < 2147483648.0 { a as i32 as u32 } else { 1 << 31 };
                a.to_int_saturating_s() => a as i32 as u32;
                a.to_long_saturating_s() => a as i64 as u64;
                a.to_int_u() => a as u32;
                a.to_long_s() => if a.abs() < 9223372036854775808.0 { a as i64 as u64 } else { 1 << 63 };
                a.to_long_u() => a as u64;
            });
            const FMA: fn($f, $f, $f) -> $f = libm::Libm::<$f>::fma;
            check!((a: $f, b: $f, c: $f) {
                a.mul_add(b, c) => FMA(a, b, c);
                (-a).mul_add(b, c) => FMA(-a, b, c);
                a.mul_add(b, -c) => FMA(a, b, -c);
                a.mul_add(-b, -c) => FMA(a, -b, -c);
                (a * a).mul_add(b + c, c) => FMA(a * a, b + c, c);
                a.lt(b).select(a.mul_add(b, c), c) => if a < b { FMA(a, b, c) } else { c };
            });
        }
    };
}

floats!(float, f32);
floats!(double, f64);

/// Applies `f` to the fields of `bits` bits, taken as signed or not.
fn fields(bits: u32, signed: bool, a: u32, b: u32, f: impl Fn(i64, i64) -> i64) -> u32 {
    let field = |word: u32, at: u32| {
        let top = word << (32 - bits - at);
        if signed {
            i64::from(top as i32 >> (32 - bits))
        } else {
            i64::from(top >> (32 - bits))
        }
    };
    (0..32 / bits)
        .map(|i| (f(field(a, i * bits), field(b, i * bits)) as u32 & ((1 << bits) - 1)) << (i * bits))
        .sum()
}

#[test]
fn packed() {
    let product = |a: u32, b: u32| i32::from(a as i16) * i32::from(b as i16);
    check!((a: u32, b: u32) {
        a.add16(b) => fields(16, false, a, b, |x, y| x + y);
        a.sub16(b) => fields(16, false, a, b, |x, y| x - y);
        a.add_sat_u16(b) => fields(16, false, a, b, |x, y| (x + y).min(0xffff));
        a.sub_sat_u16(b) => fields(16, false, a, b, |x, y| (x - y).max(0));
        a.mul16(b) => fields(16, false, a, b, |x, y| x * y);
        a.mul_high_u16(b) => fields(16, false, a, b, |x, y| (x * y) >> 16);
        a.mul_high_s16(b) => fields(16, true, a, b, |x, y| (x * y) >> 16);
        a.mul_round16(b) => fields(16, true, a, b, |x, y| (x * y + 0x4000) >> 15);
        a.min_s16(b) => fields(16, true, a, b, i64::min);
        a.min_u16(b) => fields(16, false, a, b, i64::min);
        a.max_s16(b) => fields(16, true, a, b, i64::max);
        a.max_u16(b) => fields(16, false, a, b, i64::max);
        a.mul_add16(b) => product(a, b).wrapping_add(product(a >> 16, b >> 16)) as u32;
        a + a.mul_add16(b) + (b.mul_add16(b) + a.mul_add16(a)) => [(a, b), (b, b), (a, a)]
            .iter()
            .flat_map(|&(x, y)| [product(x, y), product(x >> 16, y >> 16)])
            .fold(a, u32::wrapping_add_signed);
        a.mul_add8(b) => fields(16, true, a, b, |x, y| {
            ((x & 0xff) * i64::from(y as i8) + (x >> 8 & 0xff) * (y >> 8)).clamp(-0x8000, 0x7fff)
        });
        a.add_sat_u8(b) => fields(8, false, a, b, |x, y| (x + y).min(0xff));
        a.sub_sat_u8(b) => fields(8, false, a, b, |x, y| (x - y).max(0));
        a.average_u8(b) => fields(8, false, a, b, |x, y| (x + y + 1) >> 1);
    });
    check!((a: u32) {
        a.shl16(3) => fields(16, false, a, 0, |x, _| x << 3);
        a.shr_u16(9) => fields(16, false, a, 0, |x, _| x >> 9);
        a.shr_s16(15) => fields(16, true, a, 0, |x, _| x >> 15);
        a.shuffle_bytes([3, Int::ZERO_BYTE, 0, 0]) => u32::from_le_bytes([(a >> 24) as u8, 0, a as u8, a as u8]);
    });
}
