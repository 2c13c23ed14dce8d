//! What an entry point may take in place of a C parameter, and give in place of a C result.
//!
//! | C | Rust |
//! |---|---|
//! | anything | itself |
//! | `VkBool32` | `bool` |
//! | `VkPipelineBindPoint` | `BindPoint` |
//! | `*const T`, `*mut T` | `&T`, `&mut T`, or an `Option` of it |
//! | a handle declared with `object!` | `&T`, `Arc<T>`, or an `Option` of either |
//! | `*const VkAllocationCallbacks` | `Allocator` |
//! | `VkDevice` | `&Device`, `&Arc<Device>`, `&LogicalDevice` |
//! | `VkCommandBuffer` | `&mut CommandBuffer` |
//! | `VkQueue`, `VkInstance`, `VkPhysicalDevice` | `&Queue`, `&Instance`, `&PhysicalDevice` |
//! | result `VkResult` | `()`, `vk::Result`, `Result<()>`, `Result<vk::Result>` |
//! | no result | `()`, `Result<()>` |

use ash::vk;
use device::Error;
use device::stages::BindPoint;

/// A parameter that can be made from the C type `A`.
pub trait FromAbi<A> {
    /// Converts the argument.
    ///
    /// # Safety
    /// The argument must follow valid usage, and the result must not outlive the call.
    unsafe fn from_abi(argument: A) -> Self;
}

impl<T> FromAbi<T> for T {
    unsafe fn from_abi(argument: T) -> Self {
        argument
    }
}

impl FromAbi<vk::Bool32> for bool {
    unsafe fn from_abi(argument: vk::Bool32) -> Self {
        argument != vk::FALSE
    }
}

impl FromAbi<vk::PipelineBindPoint> for BindPoint {
    #[inline]
    unsafe fn from_abi(argument: vk::PipelineBindPoint) -> Self {
        Self::new(argument).unwrap_or_else(|error| abandon(error))
    }
}

impl<T> FromAbi<*const T> for Option<&T> {
    unsafe fn from_abi(argument: *const T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { argument.as_ref() }
    }
}

impl<T> FromAbi<*mut T> for Option<&mut T> {
    unsafe fn from_abi(argument: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { argument.as_mut() }
    }
}

impl<T> FromAbi<*const T> for &T {
    unsafe fn from_abi(argument: *const T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { argument.as_ref() }.unwrap_or_else(|| null::<T>())
    }
}

impl<T> FromAbi<*mut T> for &mut T {
    unsafe fn from_abi(argument: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { argument.as_mut() }.unwrap_or_else(|| null::<T>())
    }
}

/// Abandons a command that was given null for a `T` that it needs.
#[cold]
pub fn null<T>() -> ! {
    let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
    abandon(Error::invalid(format!("a required {name} is null")))
}

/// Ends the running command, which logs the error and returns its code.
#[cold]
pub(super) fn abandon(error: Error) -> ! {
    std::panic::resume_unwind(Box::new(error))
}

/// A result that can be returned as the C type `A`.
pub trait IntoAbi<A> {
    /// Converts the result, and logs it if it is an error.
    fn into_abi(self) -> A;
}

/// A C result type.
pub trait Outcome {
    /// What a command returns when it failed with this code.
    fn failed(code: vk::Result) -> Self;
}

impl<T> IntoAbi<T> for T {
    fn into_abi(self) -> T {
        self
    }
}

impl IntoAbi<vk::Result> for () {
    fn into_abi(self) -> vk::Result {
        vk::Result::SUCCESS
    }
}

impl IntoAbi<vk::Result> for device::Result<()> {
    fn into_abi(self) -> vk::Result {
        self.map(|()| vk::Result::SUCCESS).into_abi()
    }
}

impl IntoAbi<vk::Result> for device::Result<vk::Result> {
    fn into_abi(self) -> vk::Result {
        self.unwrap_or_else(|error| error.report())
    }
}

impl IntoAbi<()> for device::Result<()> {
    fn into_abi(self) {
        let _: vk::Result = self.into_abi();
    }
}

impl Outcome for vk::Result {
    fn failed(code: vk::Result) -> Self {
        code
    }
}

macro_rules! default_outcomes {
    ($($ty:ty),*) => {$(
        impl Outcome for $ty {
            fn failed(_: vk::Result) -> Self {}
        }
    )*};
    ($($ty:ty = $value:expr),*) => {$(
        impl Outcome for $ty {
            fn failed(_: vk::Result) -> Self {
                $value
            }
        }
    )*};
}

default_outcomes!(());
default_outcomes!(u32 = 0, u64 = 0, vk::PFN_vkVoidFunction = None);
