//! The program's allocation callbacks.
//!
//! They give the memory that handles point to. What an object holds beyond that comes from the driver's own heap,
//! since workers allocate and free it, and Vulkan lets a callback run only inside the program's own commands.
//!
//! Each command has a *current* allocator: its `pAllocator`, or else that of the device or instance that it is called
//! on. Creating a handle uses that one, so entry points need not pass it along.

use std::cell::Cell;
use std::ffi::c_void;

use ash::vk::{self, SystemAllocationScope as Scope};
use device::Result;

use super::convert::FromAbi;

thread_local! {
    static CURRENT: Cell<Allocator> = const { Cell::new(Allocator::DRIVER) };
}

#[derive(Clone, Copy)]
struct Callbacks {
    user_data: *mut c_void,
    allocate: unsafe extern "system" fn(*mut c_void, usize, usize, Scope) -> *mut c_void,
    free: unsafe extern "system" fn(*mut c_void, *mut c_void),
}

impl Callbacks {
    fn new(given: &vk::AllocationCallbacks) -> Option<Self> {
        Some(Self {
            user_data: given.p_user_data,
            allocate: given.pfn_allocation?,
            free: given.pfn_free?,
        })
    }
}

/// Where handles get their memory. As a parameter of an entry point, it takes `pAllocator` and makes that current.
#[derive(Clone, Copy)]
pub struct Allocator(Option<Callbacks>);

impl FromAbi<*const vk::AllocationCallbacks<'_>> for Allocator {
    unsafe fn from_abi(given: *const vk::AllocationCallbacks<'_>) -> Self {
        // SAFETY: the caller's promise.
        if let Some(given) = unsafe { given.as_ref() } {
            Self(Callbacks::new(given)).make_current();
        }
        Self::current()
    }
}

impl Allocator {
    /// The driver's own heap.
    pub const DRIVER: Self = Self(None);

    /// The allocator of the running command.
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Makes this the allocator for the rest of the running command.
    pub fn make_current(self) {
        CURRENT.set(self);
    }

    /// Whether it calls the program.
    pub fn has_callbacks(self) -> bool {
        self.0.is_some()
    }

    /// Moves a value to new memory, for a handle of this type. If the program has none to give, the value is dropped.
    pub(super) fn place<T>(self, handle_type: vk::ObjectType, value: T) -> Result<*mut T> {
        let Some(callbacks) = self.0 else {
            return Ok(Box::into_raw(Box::new(value)));
        };
        let scope = match handle_type {
            vk::ObjectType::INSTANCE | vk::ObjectType::PHYSICAL_DEVICE => Scope::INSTANCE,
            vk::ObjectType::DEVICE | vk::ObjectType::QUEUE => Scope::DEVICE,
            _ => Scope::OBJECT,
        };
        // SAFETY: valid usage: the callbacks work for as long as what they were given for lives.
        let memory = unsafe { (callbacks.allocate)(callbacks.user_data, size_of::<T>(), align_of::<T>(), scope) };
        if memory.is_null() {
            return Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY.into());
        }
        // SAFETY: the memory is new, and has the size and alignment of a `T`.
        unsafe { memory.cast::<T>().write(value) };
        Ok(memory.cast())
    }

    /// Takes a value back, and frees its memory.
    ///
    /// # Safety
    /// `placed` must have come from [`Self::place`] of this allocator, and is dead afterwards.
    pub(super) unsafe fn take<T>(self, placed: *mut T) -> T {
        let Some(callbacks) = self.0 else {
            // SAFETY: the caller's promise.
            return *unsafe { Box::from_raw(placed) };
        };
        // SAFETY: the caller's promise; the value is moved out before its memory is freed.
        unsafe {
            let value = placed.read();
            (callbacks.free)(callbacks.user_data, placed.cast());
            value
        }
    }
}
