//! What the tests share: the configurations, seeded inputs, and a way to move any type through memory.

use swiftlet_reactor::{Address, Backend, Bool, Double, Float, Function, Int, Long, Routine, Value};

/// Every back end, at every width.
pub fn configurations() -> impl Iterator<Item = (Backend, usize)> {
    Backend::available()
        .into_iter()
        .flat_map(|backend| [4, 8, 16, 32, 64].map(|lanes| (backend, lanes)))
}

/// Every back end at each width of its registers, and split over two. The interpreter takes 32 lanes as it does 64.
pub fn distinct_configurations() -> impl Iterator<Item = (Backend, usize)> {
    configurations().filter(|&(backend, lanes)| match backend {
        Backend::Interpreter => matches!(lanes, 4 | 16 | 64),
        _ => lanes <= 2 * backend.preferred_lanes(),
    })
}

/// Compiles a routine, and at Cranelift's narrowest width checks that it compiles for AArch64 too.
pub fn compile<const N: usize>(backend: Backend, lanes: usize, body: impl FnOnce([Long; N])) -> Routine {
    let function = Function::build("test", lanes, body);
    #[cfg(feature = "jit")]
    if (backend, lanes) == (Backend::Cranelift, 4) {
        function.clone().cross_compile("aarch64-unknown-linux-gnu").unwrap();
    }
    function.compile(backend).unwrap()
}

/// Runs a routine whose arguments are these buffers.
pub fn run<T, const N: usize>(routine: &Routine, buffers: [&mut [T]; N]) -> u64 {
    // SAFETY: each test sizes its buffers for the routine that it built.
    unsafe { routine.call(buffers.map(|buffer| buffer.as_mut_ptr() as u64)) }
}

/// A seeded stream of bits.
pub struct Random(proptest::test_runner::TestRng);

impl Random {
    pub fn new(seed: u8) -> Self {
        Self(proptest::test_runner::TestRng::from_seed(
            proptest::test_runner::RngAlgorithm::ChaCha,
            &[seed; 32],
        ))
    }

    pub fn bits(&mut self) -> u64 {
        proptest::prelude::Rng::next_u64(&mut self.0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A Rust scalar and the handle that stands for it. In memory, each lane has 8 bytes.
pub trait Scalar: Copy + std::fmt::Debug {
    type Handle: Value + From<Self>;

    /// A value that is often at an edge.
    fn sample(random: &mut Random) -> Self;
    fn encode(self) -> u64;
    fn decode(bits: u64) -> Self;
    fn widen(handle: Self::Handle) -> Long;
    fn narrow(long: Long) -> Self::Handle;

    fn matches(self, other: Self) -> bool {
        self.encode() == other.encode()
    }

    fn load(address: Address) -> Self::Handle {
        Self::narrow(address.load())
    }
}

impl Scalar for bool {
    type Handle = Bool;

    fn sample(random: &mut Random) -> Self {
        random.below(2) == 1
    }
    fn encode(self) -> u64 {
        self.into()
    }
    fn decode(bits: u64) -> Self {
        bits != 0
    }
    fn widen(handle: Bool) -> Long {
        handle.to_int().extend_u()
    }
    fn narrow(long: Long) -> Bool {
        long.low().ne(0)
    }
}

macro_rules! integer {
    ($scalar:ty, $handle:ty, $widen:expr, $narrow:expr) => {
        impl Scalar for $scalar {
            type Handle = $handle;

            fn sample(random: &mut Random) -> Self {
                let bits = random.bits() as Self;
                let power = 1 << random.below(Self::BITS as usize);
                let top = 1 << (Self::BITS - 1);
                let small = random.below(70) as Self;
                let halves = [
                    0x8000_8000,
                    0x7fff_8000,
                    0xff7f_ff80,
                    bits & 0x83ff,
                    bits | 0x7c00,
                ];
                let halves = random.pick(&halves);
                random.pick(&[
                    0,
                    1,
                    !0,
                    top,
                    top - 1,
                    small,
                    !small,
                    power,
                    power - 1,
                    halves,
                    bits / power,
                    bits,
                    bits,
                ])
            }
            fn encode(self) -> u64 {
                self.into()
            }
            fn decode(bits: u64) -> Self {
                bits as Self
            }
            fn widen(handle: $handle) -> Long {
                $widen(handle)
            }
            fn narrow(long: Long) -> $handle {
                $narrow(long)
            }
        }
    };
}

integer!(u32, Int, Int::extend_u, Long::low);
integer!(u64, Long, std::convert::identity, std::convert::identity);

macro_rules! float {
    ($scalar:ty, $bits:ty, $handle:ty, $cast:ident) => {
        impl Scalar for $scalar {
            type Handle = $handle;

            fn sample(random: &mut Random) -> Self {
                let any = Self::from_bits(random.bits() as $bits);
                let half = random.below(12) as Self / 2.0;
                let scaled = random.bits() as u32 as Self * (2.0 as Self).powi(random.below(100) as i32 - 60);
                let limit = random.pick(&[
                    65504.0,
                    65520.0,
                    2147483648.0,
                    4294967296.0,
                    9223372036854775808.0,
                ]);
                let magnitude = random.pick(&[
                    0.0,
                    1.0,
                    Self::INFINITY,
                    Self::NAN,
                    any,
                    half,
                    half,
                    limit,
                    scaled,
                    scaled,
                ]);
                if bool::sample(random) {
                    magnitude
                } else {
                    -magnitude
                }
            }
            fn encode(self) -> u64 {
                self.to_bits().into()
            }
            fn decode(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            fn widen(handle: $handle) -> Long {
                <$bits>::widen(handle.to_bits())
            }
            fn narrow(long: Long) -> $handle {
                <$bits>::narrow(long).$cast()
            }
            fn matches(self, other: Self) -> bool {
                self.to_bits() == other.to_bits() || (self.is_nan() && other.is_nan())
            }
        }
    };
}

float!(f32, u32, Float, as_float);
float!(f64, u64, Double, as_double);
