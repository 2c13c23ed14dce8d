//! Memory for the registers of one call.

use std::mem::MaybeUninit;

/// The most bytes of a frame.
pub(crate) const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Calls `body` with the address of a frame, whose contents are arbitrary.
///
/// The sizes on the stack are graded, since taking it touches each page. A large frame is on the heap, so that the
/// caller's stack may be small.
#[inline]
pub(crate) fn with_frame(bytes: usize, body: &mut dyn FnMut(*mut u8) -> u64) -> u64 {
    match bytes.div_ceil(size_of::<Line>()) {
        ..=64 => on_stack::<64>(body),
        65..=256 => on_stack::<256>(body),
        257..=1024 => on_stack::<1024>(body),
        lines => lend(&mut Box::new_uninit_slice(lines), body),
    }
}

#[inline(never)]
fn on_stack<const LINES: usize>(body: &mut dyn FnMut(*mut u8) -> u64) -> u64 {
    lend(&mut [const { MaybeUninit::uninit() }; LINES], body)
}

#[inline(always)]
fn lend(frame: &mut [MaybeUninit<Line>], body: &mut dyn FnMut(*mut u8) -> u64) -> u64 {
    let start = frame.as_mut_ptr().cast::<u8>();
    // SAFETY: this does nothing. As far as the compiler knows it fills the frame, so reading that is defined.
    unsafe { std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags)) };
    body(start)
}
