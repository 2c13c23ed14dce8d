//! Handles. Each is the address of its object.
//!
//! An object may outlive its handle, which the program's memory may not. So where the program has allocation callbacks,
//! a non-dispatchable handle leads to an [`Indirection`] in their memory, and that to the object.

use std::sync::Arc;

use ash::vk::{self, Handle};
use device::Result;
use device::guest::AUDIENCE;

use super::convert::{FromAbi, abandon, null};
use super::{Allocator, private_values};

/// What a handle that was made with allocation callbacks leads to.
struct Indirection<T> {
    /// From `Arc::into_raw`.
    object: *const T,
    allocator: Allocator,
}

/// Is set in a handle that leads to an [`Indirection`]. The contents of an `Arc` are aligned to more than this.
const INDIRECT: u64 = 1;

/// The indirection that a handle leads to, if it does.
fn indirection<H: Object>(handle: H) -> Option<*mut Indirection<H::Target>> {
    let raw = handle.as_raw();
    (raw & INDIRECT != 0).then_some((raw & !INDIRECT) as *mut _)
}

/// The address of a handle's object; null for the null handle.
///
/// # Safety
/// The handle must be null or alive.
#[inline]
unsafe fn address<H: Object>(handle: H) -> *const H::Target {
    match indirection(handle) {
        // SAFETY: the caller's promise.
        Some(indirection) => unsafe { (*indirection).object },
        None => handle.as_raw() as *const H::Target,
    }
}

/// A non-dispatchable handle: one count of an `Arc`, so that recorded commands and views can hold others.
pub trait Object: Handle + Copy {
    /// What the handle stands for.
    type Target;

    /// A handle for a new object, from the command's allocator. If that fails, the command is abandoned.
    fn create(object: impl Into<Arc<Self::Target>>) -> Self {
        Self::try_create(object).unwrap_or_else(|error| abandon(error))
    }

    /// A handle for a new object, from the command's allocator.
    fn try_create(object: impl Into<Arc<Self::Target>>) -> Result<Self> {
        let object = object.into();
        let allocator = Allocator::current();
        if !allocator.has_callbacks() {
            return Ok(Self::create_unasked(object));
        }
        let indirection = Indirection {
            object: Arc::as_ptr(&object),
            allocator,
        };
        let placed = allocator.place(Self::TYPE, indirection)?;
        // The handle now has this count.
        std::mem::forget(object);
        Ok(Self::from_raw(placed as u64 | INDIRECT))
    }

    /// A handle that the program neither creates nor destroys, so that any thread may do so.
    fn create_unasked(object: Arc<Self::Target>) -> Self {
        Self::from_raw(Arc::into_raw(object) as u64)
    }

    /// The object, or `None` for the null handle.
    ///
    /// # Safety
    /// The handle must be null or stay alive during `'a`.
    unsafe fn try_get<'a>(self) -> Option<&'a Self::Target> {
        // SAFETY: the caller's promise.
        unsafe { address(self).as_ref() }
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
        // SAFETY: the caller's promise.
        let address = unsafe { address(self) };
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
        if self.is_null() {
            return;
        }
        private_values::forget(self.as_raw());
        // SAFETY: a live handle has a count of its object, and any indirection came from its own allocator.
        unsafe {
            drop(Arc::from_raw(address(self)));
            if let Some(indirection) = indirection(self) {
                (*indirection).allocator.take(indirection);
            }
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

impl<H: Object> GivenUp<H> {
    /// A new count of the object, or `None` for the null handle.
    pub fn object(&self) -> Option<Arc<H::Target>> {
        // SAFETY: only an entry point makes a `GivenUp`, of a handle that is null or alive.
        unsafe { self.0.try_arc() }
    }

    /// Gives up the handle's count.
    pub fn destroy(self) {
        // SAFETY: as above, and the handle is not used again.
        unsafe { self.0.destroy() }
    }
}

/// The whole of `vkDestroy*` or `vkFree*` for an [`Object`]: `PFN_vkDestroyFence => handle::destroy::<vk::Fence>`.
pub fn destroy<H: Object>(_: vk::Device, handle: GivenUp<H>, _: Allocator) {
    handle.destroy();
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
    /// Where its memory came from, and that of the handles that are created on it without `pAllocator`.
    allocator: Allocator,
    object: T,
}

impl<T> Dispatchable<T> {
    /// What the loader expects to find in its word.
    const MAGIC: usize = 0x01CD_C0DE;

    /// A handle for a new object, from the command's allocator.
    pub fn create<H: Handle>(object: T) -> Result<H> {
        let allocator = Allocator::current();
        let whole = Self {
            loader: Self::MAGIC.into(),
            audience: AUDIENCE.get(),
            allocator,
            object,
        };
        Ok(H::from_raw(allocator.place(H::TYPE, whole)? as u64))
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
        let whole = raw as *mut Self;
        // SAFETY: the caller's promise.
        (raw != 0).then(|| unsafe { (*whole).allocator.take(whole) }.object)
    }
}

/// Starts a command on a dispatchable handle: messages go to its instance, and its allocator becomes current.
///
/// # Safety
/// The handle must be null or alive.
#[inline]
pub unsafe fn enter<H: Handle>(handle: H) {
    // SAFETY: the caller's promise; the header is the same for every type of object.
    if let Some(header) = unsafe { (handle.as_raw() as *const Dispatchable<()>).as_ref() } {
        AUDIENCE.set(header.audience);
        // Recording creates no handle, and every nanosecond of it counts.
        if H::TYPE != vk::ObjectType::COMMAND_BUFFER {
            header.allocator.make_current();
        }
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
