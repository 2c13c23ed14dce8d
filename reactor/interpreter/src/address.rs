//! Memory at an address that a program has computed, which need not be aligned.

use std::ptr::with_exposed_provenance_mut;

use bytemuck::Pod;

#[inline(always)]
pub fn pointer<T>(address: u64) -> *mut T {
    with_exposed_provenance_mut(address as usize)
}

/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub unsafe fn read<T: Pod>(address: u64) -> T {
    // SAFETY: the caller's promise.
    unsafe { pointer::<T>(address).read_unaligned() }
}

/// # Safety
/// The bytes must be writable.
#[inline(always)]
pub unsafe fn write<T: Pod>(address: u64, value: T) {
    // SAFETY: the caller's promise.
    unsafe { pointer::<T>(address).write_unaligned(value) }
}

/// The address of element `index` of an array of `T`.
#[inline(always)]
pub fn element<T>(start: u64, index: usize) -> u64 {
    start.wrapping_add((index * size_of::<T>()) as u64)
}

/// Asks for the cache line at any address.
#[inline(always)]
pub fn prefetch(address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(pointer::<i8>(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
