//! The rows of the entry point table, and the wrappers behind them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;
use device::Error;
use device::guest::AUDIENCE;
use system::race_detector::Unwatched;

use super::Allocator;
use super::convert::{FromAbi, IntoAbi, Outcome};

/// Declares a module's `ENTRY_POINTS`, which `dispatch` lists. A row is ash's type of the command, the function, and
/// what provides it: the core version and any extensions.
///
/// ```text
/// entry_points! {
///     PFN_vkCreateBuffer => create_buffer [1.0];
///     PFN_vkMapMemory2KHR => map_memory2 [1.4, "VK_KHR_map_memory2"];
///     PFN_vkGetMemoryFdKHR => get_memory_fd ["VK_KHR_external_memory_fd"];
/// }
/// ```
///
/// The names follow: a core version provides the name without a vendor tag, and an extension the name with its own.
/// A name that ends in `NV`, or that only one extension provides, has no other form.
macro_rules! entry_points {
    ($($signature:ident => $function:path [$($provider:literal),+];)*) => {
        pub const ENTRY_POINTS: &[$crate::abi::entry::Entry] = &[$($crate::abi::entry::Entry {
            signature: stringify!($signature),
            providers: &[$(concat!($provider)),+],
            resolve: || {
                let (level, mut wrapper) = $crate::abi::entry::Handler::wrap($function);
                // Never runs. It fixes the wrapper's C types as those that Vulkan declares.
                if let Some(declared) = None::<$crate::abi::newer::commands::$signature> {
                    wrapper = declared;
                }
                (level, wrapper as *const ())
            },
        }),*];
    };
}
pub(crate) use entry_points;

/// One command, under all its names.
pub struct Entry {
    /// The name of its `PFN_` type.
    pub signature: &'static str,
    /// Core versions, such as `1.2`, and names of extensions.
    pub providers: &'static [&'static str],
    /// Its level and address.
    pub resolve: fn() -> (Level, *const ()),
}

/// What a command is dispatched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}

/// A command's first parameter, which tells its level.
pub trait First {
    const LEVEL: Level = Level::Global;

    /// Sends the command's messages to its instance, and gives it its first allocator.
    ///
    /// # Safety
    /// A handle must be null or alive.
    unsafe fn enter(&self) {
        AUDIENCE.set(0);
        Allocator::DRIVER.make_current();
    }
}

impl<T> First for *const T {}
impl<T> First for *mut T {}

macro_rules! levels {
    ($($handle:ident: $level:ident),*) => {$(
        impl First for vk::$handle {
            const LEVEL: Level = Level::$level;

            #[inline]
            unsafe fn enter(&self) {
                // SAFETY: the caller's promise.
                unsafe { super::handle::enter(*self) }
            }
        }
    )*};
}

levels!(Instance: Instance, PhysicalDevice: PhysicalDevice, Device: Device, Queue: Device, CommandBuffer: Device);

/// Runs a command. A panic ends it with an error in the log. Then the program hears what the driver's threads have said.
#[inline]
pub fn guard<T: Outcome>(command: impl FnOnce() -> T) -> T {
    let _unwatched = Unwatched::enter();
    let outcome = catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|payload| T::failed(report_panic(&*payload)));
    crate::listeners::deliver_mail();
    outcome
}

#[cold]
fn report_panic(payload: &(dyn std::any::Any + Send)) -> vk::Result {
    payload
        .downcast_ref::<Error>()
        .map_or_else(|| Error::from_panic(payload).report(), Error::report)
}

/// A function with the parameters `P` that can stand behind the C signature `S`.
pub trait Handler<S, P> {
    /// The level of the command and its C function.
    fn wrap(self) -> (Level, S);
}

macro_rules! handlers {
    () => {};
    ($a0:ident $p0:ident $($a:ident $p:ident)*) => {
        #[allow(non_snake_case)]
        impl<F, R, C, $a0, $p0, $($a, $p),*> Handler<unsafe extern "system" fn($a0, $($a),*) -> C, (R, $p0, $($p),*)> for F
        where
            F: Fn($p0, $($p),*) -> R + Copy,
            R: IntoAbi<C>,
            C: Outcome,
            $a0: First,
            $p0: FromAbi<$a0>,
            $($p: FromAbi<$a>,)*
        {
            fn wrap(self) -> (Level, unsafe extern "system" fn($a0, $($a),*) -> C) {
                unsafe extern "system" fn wrapper<F, R, C, $a0, $p0, $($a, $p),*>($a0: $a0, $($a: $a),*) -> C
                where
                    F: Fn($p0, $($p),*) -> R + Copy,
                    R: IntoAbi<C>,
                    C: Outcome,
                    $a0: First,
                    $p0: FromAbi<$a0>,
                    $($p: FromAbi<$a>,)*
                {
                    const { assert!(size_of::<F>() == 0) };
                    #[cfg(debug_assertions)]
                    super::coverage::note_call(wrapper::<F, R, C, $a0, $p0, $($a, $p),*> as *const ());
                    // SAFETY: `F` has no bytes, and `wrap` was given a value of it that can be copied.
                    let function: F = unsafe { std::mem::zeroed() };
                    // SAFETY: valid usage: the first argument is null or alive.
                    unsafe { $a0.enter() };
                    // SAFETY: the arguments follow valid usage, and are used only during the call.
                    guard(|| unsafe { function($p0::from_abi($a0), $($p::from_abi($a)),*) }.into_abi())
                }
                ($a0::LEVEL, wrapper::<F, R, C, $a0, $p0, $($a, $p),*>)
            }
        }
        handlers!($($a $p)*);
    };
}

handlers!(A1 P1 A2 P2 A3 P3 A4 P4 A5 P5 A6 P6 A7 P7 A8 P8 A9 P9 A10 P10 A11 P11);
