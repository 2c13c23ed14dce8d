//! Writing and copying descriptors.
//!
//! An update that runs past the end of a binding continues in the next one. One that runs past the end of the set
//! stops there.

use std::marker::PhantomData;

use pipeline::descriptor::IMAGE_SIZE;

use super::SetLayout;

/// The bytes of a set, with the layout that describes them.
#[derive(Clone, Copy)]
pub struct SetWriter<'a> {
    layout: &'a SetLayout,
    data: *mut u8,
    size: u32,
}

/// One array element of a binding.
pub struct Slot<'a> {
    address: *mut u8,
    size: u32,
    /// Whether the layout supplies the sampler, so that an update's own must be ignored.
    pub has_immutable_sampler: bool,
    set: PhantomData<SetWriter<'a>>,
}

impl Slot<'_> {
    /// Stores a descriptor, or a part of one, at a byte offset in the element. What does not fit is left out.
    #[inline]
    pub fn store(&self, offset: u32, bytes: &[u8]) {
        if offset as usize + bytes.len() <= self.size as usize {
            // SAFETY: the range is inside the element, and so inside the set.
            unsafe {
                self.address
                    .add(offset as usize)
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
        }
    }
}

impl<'a> SetWriter<'a> {
    /// # Safety
    /// `size` bytes at `data` must be writable for `'a`.
    pub(super) unsafe fn new(layout: &'a SetLayout, data: *mut u8, size: u32) -> Self {
        Self { layout, data, size }
    }

    /// The elements from one on, through the following bindings. Those of an inline uniform block are its bytes.
    #[inline]
    pub fn slots(self, binding: u32, mut element: u32) -> impl Iterator<Item = Slot<'a>> {
        let bindings = self.layout.placement().bindings();
        let mut position = self.layout.placement().position(binding).unwrap_or(bindings.len());
        std::iter::from_fn(move || {
            while let Some(past) = element.checked_sub(bindings.get(position)?.count) {
                (position, element) = (position + 1, past);
            }
            let binding = &bindings[position];
            let offset = binding.offset + element * binding.stride;
            element += 1;
            (offset + binding.stride <= self.size).then(|| Slot {
                address: self.data.wrapping_add(offset as usize),
                size: binding.stride,
                has_immutable_sampler: !self.layout.immutable_samplers(position).is_empty(),
                set: PhantomData,
            })
        })
    }

    /// Writes bytes of an inline uniform block.
    pub fn write_inline(self, binding: u32, offset: u32, bytes: &[u8]) {
        self.slots(binding, offset)
            .zip(bytes)
            .for_each(|(slot, &byte)| slot.store(0, &[byte]));
    }

    /// Copies `count` elements, each place given as a binding and an element. Immutable samplers stay as they are.
    pub fn copy(self, to: (u32, u32), source: SetWriter<'_>, from: (u32, u32), count: u32) {
        for (to, from) in self
            .slots(to.0, to.1)
            .zip(source.slots(from.0, from.1))
            .take(count as usize)
        {
            let size = if to.has_immutable_sampler { IMAGE_SIZE } else { to.size };
            // SAFETY: both elements are inside their sets and at least this large.
            unsafe { to.address.copy_from(from.address, size.min(from.size) as usize) };
        }
    }

    pub(super) fn write_immutable_samplers(self) {
        for (position, binding) in self.layout.placement().bindings().iter().enumerate() {
            for (sampler, slot) in self
                .layout
                .immutable_samplers(position)
                .iter()
                .zip(self.slots(binding.number, 0))
            {
                slot.store(IMAGE_SIZE, bytemuck::bytes_of(sampler));
            }
        }
    }
}
