//! Stack memory whose size is only known at run time.

use std::mem::MaybeUninit;

/// The most bytes of a frame.
pub(crate) const MAX_BYTES: usize = 32 << 20;

/// Calls its argument with the address of a frame, whose contents are arbitrary.
pub(crate) type Lender = fn(&mut dyn FnMut(*mut u8) -> u64) -> u64;

#[repr(align(64))]
struct Frame<const BYTES: usize>(MaybeUninit<[u8; BYTES]>);

#[inline(never)]
fn lend<const BYTES: usize>(body: &mut dyn FnMut(*mut u8) -> u64) -> u64 {
    let mut frame = MaybeUninit::<Frame<BYTES>>::uninit();
    let start = frame.as_mut_ptr().cast::<u8>();
    // SAFETY: this does nothing. As far as the compiler knows it fills the frame, so reading that is defined.
    unsafe { std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags)) };
    body(start)
}

/// What lends frames of at least `bytes`, unless that is over [`MAX_BYTES`].
pub(crate) fn lender(bytes: usize) -> Option<Lender> {
    macro_rules! by_powers_of_two {
        ($($log:literal)*) => { [$((1 << $log, lend::<{ 1 << $log }> as Lender)),*] };
    }
    let lenders: [(usize, Lender); _] = by_powers_of_two!(12 13 14 15 16 17 18 19 20 21 22 23 24 25);
    let (_, lender) = lenders.into_iter().find(|&(size, _)| size >= bytes)?;
    Some(lender)
}
