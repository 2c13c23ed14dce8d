//! What sets processors with one back end apart. It changes the code, but never a result.

/// The traits of the processor that we run on.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Processor {
    /// A division of 16 floats keeps the divider for 11 cycles, as on Intel's cores. AMD's take 3 to 6.
    pub slow_divider: bool,
    /// Its own gather beats a load for each lane. That holds from Sapphire Rapids on; microcode slows those before it.
    pub quick_gathers: bool,
    /// One instruction adds products of 16-bit integers to a sum (VNNI).
    pub summed_products: bool,
}

#[cfg(target_arch = "x86_64")]
impl Processor {
    /// The traits for AVX-512 or for AVX2, unless the processor lacks those instructions.
    pub fn detect(evex: bool) -> Option<Processor> {
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let is_intel = std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu";
        let is_available = has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt")
            && (!evex || has!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"));
        is_available.then(|| Processor {
            slow_divider: evex && is_intel,
            quick_gathers: evex && is_intel && has!("avx512fp16"),
            summed_products: if evex { has!("avx512vnni") } else { has!("avxvnni") },
        })
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Processor {
    pub fn detect(_evex: bool) -> Option<Processor> {
        None
    }
}
