//! The C boundary.
//!
//! An entry point is an ordinary private function, listed in its module's [`entry_points!`] table. The table wraps it
//! in an `extern "system"` function with the signature that Vulkan declares, which converts each argument to the type
//! that the function asks for ([`convert`]), catches panics, and logs the error that it returns.
//!
//! Every `unsafe` block of this crate that cites *valid usage* relies on the application keeping the rules of the
//! specification: handles are alive, pointers lead to as many valid items as their counts say, and what must be
//! externally synchronised is. That is also why entry points that take raw pointers are not public.

mod allocator;
pub mod chain;
pub mod convert;
#[cfg(debug_assertions)]
pub mod coverage;
pub mod entry;
pub mod handle;
pub mod newer;
pub mod newest;
pub mod private_values;

use std::ffi::{CStr, c_char};

use ash::vk;

pub use allocator::Allocator;
pub use chain::Chain;
pub(crate) use entry::entry_points;
pub use handle::Object;
pub(crate) use handle::object;

/// An array that the application passes. A null pointer is an empty one.
///
/// # Safety
/// Unless null, `items` must point to `count` items that outlive `'a`.
pub unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if items.is_null() || count == 0 {
        &[]
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(items, count as usize) }
    }
}

/// An array that the application wants filled. A null pointer is an empty one.
///
/// # Safety
/// Unless null, `items` must point to `count` items that nothing else uses during `'a`.
pub unsafe fn slice_mut<'a, T>(items: *mut T, count: u32) -> &'a mut [T] {
    if items.is_null() || count == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(items, count as usize) }
}

/// A string that the application passes. A null pointer is an empty one.
///
/// # Safety
/// Unless null, `text` must be terminated and outlive `'a`.
pub unsafe fn string<'a>(text: *const c_char) -> std::borrow::Cow<'a, str> {
    if text.is_null() {
        "".into()
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(text) }.to_string_lossy()
    }
}

/// Copies text into a fixed-size C string, cutting it short if need be.
pub fn write_string(out: &mut [c_char], text: &str) {
    let length = text.len().min(out.len() - 1);
    out[..length].copy_from_slice(bytemuck::cast_slice(&text.as_bytes()[..length]));
    out[length..].fill(0);
}

/// Answers a count-then-fill query, with `write` storing each item so that it can keep `sType` and `pNext`.
///
/// # Safety
/// Unless null, `out` must point to `*count` items.
pub unsafe fn enumerate_with<T, O>(
    items: impl IntoIterator<Item = T>,
    count: &mut u32,
    out: *mut O,
    mut write: impl FnMut(&mut O, T),
) -> vk::Result {
    let mut items = items.into_iter();
    if out.is_null() {
        *count = items.count() as u32;
        return vk::Result::SUCCESS;
    }
    // SAFETY: the caller's promise.
    let out = unsafe { slice_mut(out, *count) };
    *count = out
        .iter_mut()
        .zip(&mut items)
        .map(|(out, item)| write(out, item))
        .count() as u32;
    if items.next().is_some() {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    }
}

/// Answers a count-then-fill query for plain items.
///
/// # Safety
/// Unless null, `out` must point to `*count` items.
pub unsafe fn enumerate<T: Copy>(items: impl IntoIterator<Item = T>, count: &mut u32, out: *mut T) -> vk::Result {
    // SAFETY: the caller's promise.
    unsafe { enumerate_with(items, count, out, |out, item| *out = item) }
}
