//! What a command buffer has bound to one bind point, and the snapshots of it that draws and dispatches keep.

use std::alloc::Layout;
use std::ptr::NonNull;

use bumpalo::Bump;
use compiler::heap::Heap;
use compiler::layout::DESCRIPTOR_ALIGNMENT;
use pipeline::context::Origin;
use pipeline::descriptor::{Bindings, BoundSet, MAX_SETS, PUSH_CONSTANT_SIZE};
use pipeline::heap::{self, MAX_HEAP_SIZE};

use super::{DescriptorSet, SetLayout, SetWriter};
use crate::buffer::BufferRange;

const ALIGNMENT: usize = DESCRIPTOR_ALIGNMENT as usize;

/// A snapshot is the push constants in use followed by the [`Bindings`]. With at least this many bytes of constants,
/// a routine that reads all [`PUSH_CONSTANT_SIZE`] stays within the snapshot.
const FEWEST_CONSTANTS: usize = PUSH_CONSTANT_SIZE
    .saturating_sub(size_of::<Bindings>())
    .next_multiple_of(ALIGNMENT);

/// The sets or heaps, and the push constants, of one bind point while commands are recorded.
///
/// Every method must be given the same arena, which must be neither reset nor dropped while this state or its
/// snapshots are in use. Sets numbered past [`MAX_SETS`] and constants past [`PUSH_CONSTANT_SIZE`] are ignored.
#[derive(Clone)]
pub struct BindingState {
    sets: [BoundSet; MAX_SETS],
    constants: [u8; PUSH_CONSTANT_SIZE],
    constants_in_use: usize,
    /// The set that holds push descriptors, which later pushes build on.
    pushed: Option<u32>,
    /// Whether heaps have taken the place of the sets.
    has_heaps: bool,
    origin: *const Origin,
    snapshot: Option<NonNull<Bindings>>,
}

// SAFETY: the pointers lead into the command buffer's own arena, or to descriptors that are only read.
unsafe impl Send for BindingState {}
// SAFETY: nothing is written through a shared reference to it.
unsafe impl Sync for BindingState {}

impl Default for BindingState {
    fn default() -> Self {
        Self {
            sets: [BoundSet::EMPTY; MAX_SETS],
            constants: [0; PUSH_CONSTANT_SIZE],
            constants_in_use: FEWEST_CONSTANTS,
            pushed: None,
            has_heaps: false,
            origin: std::ptr::null(),
            snapshot: None,
        }
    }
}

impl BindingState {
    /// Binds a set with its own dynamic offsets, or nothing.
    #[inline]
    pub fn bind_set(&mut self, arena: &Bump, index: u32, set: Option<&DescriptorSet>, dynamic_offsets: &[u32]) {
        let mut bound = set.map_or(BoundSet::EMPTY, DescriptorSet::bound);
        if !dynamic_offsets.is_empty() {
            bound.dynamic_offsets = arena.alloc_slice_copy(dynamic_offsets).as_ptr();
            bound.dynamic_count = dynamic_offsets.len() as u32;
        }
        self.bind(index, bound);
    }

    /// Binds the set that lies at `address` in a descriptor buffer.
    pub fn bind_address(&mut self, index: u32, layout: &SetLayout, address: u64) {
        self.bind(
            index,
            BoundSet {
                data: address as *const u8,
                size: layout.placement().size(),
                ..BoundSet::EMPTY
            },
        );
    }

    /// Binds a descriptor heap, which unbinds all sets.
    pub fn bind_heap(&mut self, heap: Heap, range: BufferRange) {
        if !self.has_heaps {
            self.sets = [BoundSet::EMPTY; MAX_SETS];
            self.pushed = None;
            self.has_heaps = true;
        }
        self.sets[heap::set_of(heap)] = match range.size {
            0 => BoundSet::EMPTY,
            size => BoundSet {
                data: range.pointer(),
                size: size.min(MAX_HEAP_SIZE.into()) as u32,
                ..BoundSet::EMPTY
            },
        };
        self.snapshot = None;
    }

    /// Binds a new set in the arena that holds the layout's immutable samplers and what was pushed to this set
    /// before. The caller writes the pushed descriptors, if any.
    pub fn push_set<'a>(&'a mut self, arena: &'a Bump, index: u32, layout: &'a SetLayout) -> SetWriter<'a> {
        self.bind_new(arena, index, layout, true)
    }

    /// Binds a set that consists of the layout's immutable samplers.
    pub fn bind_embedded_samplers(&mut self, arena: &Bump, index: u32, layout: &SetLayout) {
        self.bind_new(arena, index, layout, false);
    }

    fn bind_new<'a>(&'a mut self, arena: &'a Bump, index: u32, layout: &'a SetLayout, push: bool) -> SetWriter<'a> {
        let size = layout.placement().size();
        let data = arena
            .alloc_slice_fill_copy(size as usize / ALIGNMENT, 0u128)
            .as_mut_ptr()
            .cast::<u8>();
        if let Some(old) = self
            .sets
            .get(index as usize)
            .filter(|_| push && self.pushed == Some(index))
        {
            // SAFETY: the old set is in the arena too, and neither is shorter than the count.
            unsafe { data.copy_from_nonoverlapping(old.data, old.size.min(size) as usize) };
        }
        self.bind(
            index,
            BoundSet {
                data,
                size,
                ..BoundSet::EMPTY
            },
        );
        if push {
            self.pushed = Some(index);
        }
        // SAFETY: the arena keeps these `size` bytes for `'a`.
        let writer = unsafe { SetWriter::new(layout, data, size) };
        writer.write_immutable_samplers();
        writer
    }

    #[inline]
    fn bind(&mut self, index: u32, set: BoundSet) {
        if self.has_heaps {
            self.has_heaps = false;
            self.snapshot = None;
        }
        if self.pushed == Some(index) {
            self.pushed = None;
        }
        if let Some(slot) = self.sets.get_mut(index as usize).filter(|slot| **slot != set) {
            *slot = set;
            self.snapshot = None;
        }
    }

    /// Changes push constants. `extent` is where the last range of the pipeline layout ends.
    #[inline]
    pub fn push_constants(&mut self, extent: u32, offset: u32, values: &[u8]) {
        let end = offset as usize + values.len();
        if let Some(bytes) = self.constants.get_mut(offset as usize..end) {
            bytes.copy_from_slice(values);
            let in_use = end
                .max(extent as usize)
                .next_multiple_of(ALIGNMENT)
                .min(PUSH_CONSTANT_SIZE);
            self.constants_in_use = self.constants_in_use.max(in_use);
            self.snapshot = None;
        }
    }

    /// Tells the sanitizer which pipeline and shaders later commands belong to.
    pub(crate) fn set_origin(&mut self, origin: *const Origin) {
        self.origin = origin;
        self.snapshot = None;
    }

    /// What is bound now, in the arena. The same address comes back until something changes.
    ///
    /// # Safety
    /// Every call must give the same arena, which is not reset in between.
    #[inline]
    pub(crate) unsafe fn snapshot<'a>(&mut self, arena: &'a Bump) -> &'a Bindings {
        let snapshot = self.snapshot.unwrap_or_else(|| self.copy_to(arena));
        self.snapshot = Some(snapshot);
        // SAFETY: it was written to this arena, which has not been reset since, and is never changed.
        unsafe { snapshot.as_ref() }
    }

    fn copy_to(&self, arena: &Bump) -> NonNull<Bindings> {
        let constants = &self.constants[..self.constants_in_use];
        let layout = Layout::from_size_align(constants.len() + size_of::<Bindings>(), ALIGNMENT);
        let start = arena.alloc_layout(layout.expect("a snapshot is a few hundred bytes"));
        // SAFETY: the allocation holds both parts, and the first one's length keeps the second aligned.
        unsafe {
            start
                .as_ptr()
                .copy_from_nonoverlapping(constants.as_ptr(), constants.len());
            let bindings = start.add(constants.len()).cast::<Bindings>();
            bindings.write(Bindings {
                push_constants: start.as_ptr(),
                sets: self.sets,
                origin: self.origin,
            });
            if self.has_heaps {
                // Draws whose sets are at the same addresses count as having the same descriptors. With heaps, push
                // data chooses those too, so its address stands in for one more set.
                (*bindings.as_ptr()).sets[MAX_SETS - 1].data = start.as_ptr();
            }
            bindings
        }
    }
}
