//! The loop that runs instructions, and the copies of it for each instruction set.

use crate::isa::{Isa, Portable};
#[cfg(target_arch = "x86_64")]
use crate::isa::{avx2::Avx2, avx512::Avx512};
use crate::operations::{Caller, execute};

/// Runs instructions in a frame, with some number of lanes.
///
/// # Safety
/// As for [`execute`].
pub(crate) type Machine = unsafe fn(code: *const u32, frame: *mut u8, lanes: usize, call: Caller) -> u64;

/// Stands for a lane count that is known only at run time.
const ANY: usize = 0;

/// Defines the machines of an instruction set. Where the lane count is a constant, the loops over parts unroll.
macro_rules! machine {
    ($(#[$features:meta])* $name:ident, $isa:ty) => {
        $(#[$features])*
        unsafe fn $name<const LANES: usize>(code: *const u32, frame: *mut u8, lanes: usize, call: Caller) -> u64 {
            // SAFETY: `machines` gives this out only where the processor has the instruction set, and for its own lane
            // count. The rest is the caller's promise.
            unsafe { execute(<$isa>::assume(), code, frame, if LANES == ANY { lanes } else { LANES }, call) }
        }
    };
}

machine!(portable, Portable);
machine!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    avx2,
    Avx2
);
machine!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,bmi1,bmi2,lzcnt,popcnt")]
    avx512,
    Avx512
);

/// The machines that this processor can run for a lane count, from the fastest.
pub(crate) fn machines(lanes: usize) -> Vec<Machine> {
    let mut machines = wide_machines(lanes);
    machines.push(portable::<ANY>);
    machines
}

#[cfg(target_arch = "x86_64")]
fn wide_machines(lanes: usize) -> Vec<Machine> {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let has_avx2 = has!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt");
    let has_avx512 = has_avx2 && has!("avx512f", "avx512vl", "avx512bw", "avx512dq");
    let [wider, narrower]: [Machine; 2] = match lanes {
        16 => [avx512::<16>, avx2::<16>],
        64 => [avx512::<64>, avx2::<64>],
        _ => [avx512::<ANY>, avx2::<ANY>],
    };
    let machines = [has_avx512.then_some(wider), has_avx2.then_some(narrower)];
    machines.into_iter().flatten().collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn wide_machines(_: usize) -> Vec<Machine> {
    Vec::new()
}
