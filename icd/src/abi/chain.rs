//! `pNext` chains.

use ash::vk::{self, TaggedStructure};

/// The structures chained to one that the application passed.
///
/// Valid usage makes every such chain *well formed*: each `pNext` is null, or leads to a live structure of the type
/// that its `sType` tells.
pub trait Chain: TaggedStructure + Sized {
    /// Each chained structure, this one excluded.
    ///
    /// # Safety
    /// The chain must be well formed.
    unsafe fn links(&self) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
        let next = |link: *const vk::BaseOutStructure<'static>| {
            // SAFETY: a tagged structure starts with `sType` and `pNext`, and so does every link of its chain.
            let next = unsafe { (*link).p_next };
            (!next.is_null()).then_some(next)
        };
        std::iter::successors(next(std::ptr::from_ref(self).cast()), move |&link| next(link))
    }

    /// The first chained structure of a type.
    ///
    /// # Safety
    /// The chain must be well formed.
    unsafe fn find<T: TaggedStructure>(&self) -> Option<&T> {
        // SAFETY: the caller's promise.
        unsafe {
            self.links()
                .find(|&link| (*link).s_type == T::STRUCTURE_TYPE)
                .map(|link| &*link.cast())
        }
    }

    /// The first chained structure of a type, to be filled in.
    ///
    /// # Safety
    /// The chain must be well formed, and that of an output structure.
    unsafe fn find_mut<T: TaggedStructure>(&mut self) -> Option<&mut T> {
        // SAFETY: the caller's promise.
        unsafe { self.find_output() }
    }

    /// An output structure in the chain of an input structure.
    ///
    /// # Safety
    /// The chain must be well formed. The specification must have the driver write this structure, and no other
    /// reference to it may be in use.
    unsafe fn find_output<'a, T: TaggedStructure>(&self) -> Option<&'a mut T> {
        // SAFETY: the caller's promise.
        unsafe {
            self.links()
                .find(|&link| (*link).s_type == T::STRUCTURE_TYPE)
                .map(|link| &mut *link.cast())
        }
    }
}

impl<T: TaggedStructure> Chain for T {}
