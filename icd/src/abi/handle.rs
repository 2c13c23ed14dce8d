//! Handles. Each is the address of its object.

use std::sync::Arc;

use ash::vk::Handle;
use device::guest::AUDIENCE;

use super::convert::{FromAbi, null};
use super::private_values;

/// A non-dispatchable handle: one count of an `Arc`, so that recorded commands and views can hold others.
pub trait Object: Handle + Copy {
    /// What the handle stands for.
    type Target;

    /// A handle for a new object, or for one more count of an `Arc`.
    fn create(object: impl Into<Arc<Self::Target>>) -> Self {
        Self::from_raw(Arc::into_raw(object.into()) as u64)
    }

    /// The object, or `None` for the null handle.
    ///
    /// # Safety
    /// The handle must be null or stay alive during `'a`.
    unsafe fn try_get<'a>(self) -> Option<&'a Self::Target> {
        // SAFETY: the caller's promise.
        unsafe { (self.as_raw() as *const Self::Target).as_ref() }
    }

    /// The object. The null handle abandons the command with an error.
    ///
    /// # Safety
    /// As for [`Object::try_get`].
    unsafe fn get<'a>(self) -> &'a Self::Target {
        // SAFETY: the caller's promise.
        unsafe { self.try_get() }.unwrap_or_else(|| null::<Self>())
    }

    /// A new count of the object, or `None` for the null handle.
    ///
    /// # Safety
    /// The handle must be null or alive.
    unsafe fn try_arc(self) -> Option<Arc<Self::Target>> {
        let address = self.as_raw() as *const Self::Target;
        // SAFETY: a live handle came from `Arc::into_raw`, and keeps its own count.
        (!address.is_null()).then(|| unsafe {
            Arc::increment_strong_count(address);
            Arc::from_raw(address)
        })
    }

    /// A new count of the object. The null handle abandons the command with an error.
    ///
    /// # Safety
    /// As for [`Object::try_arc`].
    unsafe fn arc(self) -> Arc<Self::Target> {
        // SAFETY: the caller's promise.
        unsafe { self.try_arc() }.unwrap_or_else(|| null::<Self>())
    }

    /// Gives up the handle's count. The null handle is ignored.
    ///
    /// # Safety
    /// The handle must be null or alive, and is dead afterwards.
    unsafe fn destroy(self) {
        if !self.is_null() {
            private_values::forget(self.as_raw());
            // SAFETY: a live handle came from `Arc::into_raw`.
            drop(unsafe { Arc::from_raw(self.as_raw() as *const Self::Target) });
        }
    }
}

/// A handle that the application has given up.
pub struct GivenUp<H>(H);

impl<H: Object> FromAbi<H> for GivenUp<H> {
    unsafe fn from_abi(handle: H) -> Self {
        Self(handle)
    }
}

/// The whole of `vkDestroy*` or `vkFree*` for an [`Object`]: `PFN_vkDestroyBuffer => handle::destroy::<vk::Buffer>`.
pub fn destroy<H: Object>(_: ash::vk::Device, handle: GivenUp<H>, _: super::Allocator) {
    // SAFETY: only an entry point makes a `GivenUp`, of a handle that is null or alive and is not used again.
    unsafe { handle.0.destroy() }
}

/// Declares what a non-dispatchable handle stands for: `object!(vk::Fence => Fence);`.
macro_rules! object {
    ($handle:ty => $target:ty) => {
        impl $crate::abi::Object for $handle {
            type Target = $target;
        }
        $crate::abi::object!(@parameter $handle, &$target, get);
        $crate::abi::object!(@parameter $handle, Option<&$target>, try_get);
        $crate::abi::object!(@parameter $handle, std::sync::Arc<$target>, arc);
        $crate::abi::object!(@parameter $handle, Option<std::sync::Arc<$target>>, try_arc);
    };
    (@parameter $handle:ty, $parameter:ty, $method:ident) => {
        impl $crate::abi::convert::FromAbi<$handle> for $parameter {
            unsafe fn from_abi(handle: $handle) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $crate::abi::Object::$method(handle) }
            }
        }
    };
}
pub(crate) use object;

/// What a dispatchable handle points to: a word that the loader overwrites, then the object.
#[repr(C)]
pub struct Dispatchable<T> {
    loader: std::cell::UnsafeCell<usize>,
    /// The instance that it belongs to, as [`AUDIENCE`] knows it.
    audience: u64,
    object: T,
}

impl<T> Dispatchable<T> {
    /// What the loader expects to find in its word.
    const MAGIC: usize = 0x01CD_C0DE;

    /// A handle for a new object.
    pub fn create<H: Handle>(object: T) -> H {
        H::from_raw(Box::into_raw(Box::new(Self {
            loader: Self::MAGIC.into(),
            audience: AUDIENCE.get(),
            object,
        })) as u64)
    }

    /// The address of the object. The null handle abandons the command with an error.
    pub fn address<H: Handle>(handle: H) -> *mut T {
        match handle.as_raw() {
            0 => null::<H>(),
            raw => (raw as usize + std::mem::offset_of!(Self, object)) as *mut T,
        }
    }

    /// Takes the object back; `None` for the null handle.
    ///
    /// # Safety
    /// The handle must be null or a live one from [`Self::create`], and is dead afterwards.
    pub unsafe fn destroy(handle: impl Handle) -> Option<T> {
        let raw = handle.as_raw();
        private_values::forget(raw);
        // SAFETY: the caller's promise.
        (raw != 0).then(|| unsafe { Box::from_raw(raw as *mut Self) }.object)
    }
}

/// Sends this thread's messages to the instance that a dispatchable handle belongs to.
///
/// # Safety
/// The handle must be null or alive.
#[inline]
pub unsafe fn address_messages(handle: impl Handle) {
    // SAFETY: the caller's promise; the header is the same for every type of object.
    if let Some(header) = unsafe { (handle.as_raw() as *const Dispatchable<()>).as_ref() } {
        AUDIENCE.set(header.audience);
    }
}

/// Lets entry points take a dispatchable handle's object, or a part of it.
macro_rules! dispatchable {
    ($handle:ty => $target:ty, $parameter:ty, |$object:ident| $part:expr) => {
        impl $crate::abi::convert::FromAbi<$handle> for $parameter {
            unsafe fn from_abi(handle: $handle) -> Self {
                let $object = $crate::abi::handle::Dispatchable::<$target>::address(handle);
                // SAFETY: the caller's promise.
                unsafe { $part }
            }
        }
    };
}
pub(crate) use dispatchable;
