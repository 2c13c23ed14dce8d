//! `pNext` chains.

use ash::vk::{self, TaggedStructure};

/// The structures chained to one that the application passed.
///
/// The methods are safe because this crate only ever holds Vulkan structures whose `pNext` is null or, by valid
/// usage, the application's well-formed chain.
pub trait Chain: TaggedStructure + Sized {
    /// Each chained structure, this one excluded.
    fn links(&self) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
        // SAFETY: a tagged structure starts with `sType` and `pNext`, and so does every link of its chain.
        let next =
            |link: *const vk::BaseOutStructure<'static>| Some(unsafe { (*link).p_next }).filter(|p| !p.is_null());
        std::iter::successors(next(std::ptr::from_ref(self).cast()), move |&link| next(link))
    }

    /// The first chained structure of a type.
    fn find<T: TaggedStructure>(&self) -> Option<&T> {
        // SAFETY: a link's `sType` tells its type.
        self.links().find_map(|link| unsafe { ((*link).s_type == T::STRUCTURE_TYPE).then(|| &*link.cast()) })
    }

    /// The first chained structure of a type, to be filled in.
    fn find_mut<T: TaggedStructure>(&mut self) -> Option<&mut T> {
        // SAFETY: a link's `sType` tells its type, and the chain of an output structure is ours to write.
        unsafe { self.find_output() }
    }

    /// An output structure in the chain of an input structure.
    ///
    /// # Safety
    /// The specification must have the driver write this structure, and no other reference to it may be in use.
    unsafe fn find_output<'a, T: TaggedStructure>(&self) -> Option<&'a mut T> {
        // SAFETY: a link's `sType` tells its type; the rest is the caller's promise.
        self.links().find_map(|link| unsafe { ((*link).s_type == T::STRUCTURE_TYPE).then(|| &mut *link.cast()) })
    }
}

impl<T: TaggedStructure> Chain for T {}
