//! Set and pipeline layouts as the compiler sees them: where the bytes of each binding are.
//!
//! Bindings lie in the order of their numbers, each an array of equal elements, so a binding with a variable count
//! is last. Layouts hold no handles and no sampler state: immutable samplers, YCbCr conversions included, are
//! written into each set like any other. Equal layouts therefore compile to equal code, and can be hashed into keys.

use std::sync::Arc;

use crate::heap::Mapped;

/// Every descriptor's size, and its offset in its set, is a multiple of this.
pub const DESCRIPTOR_ALIGNMENT: u32 = 16;

/// What a binding holds. The names are Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    UniformBufferDynamic,
    StorageBufferDynamic,
    InputAttachment,
    InlineUniformBlock,
    /// An acceleration structure.
    Structure,
    Mutable,
}

/// Where one binding lies in its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The binding number.
    pub number: u32,
    /// The type of descriptor. A mutable descriptor starts at its element's first byte whatever it holds.
    pub ty: DescriptorType,
    /// Array elements, or bytes of an inline uniform block. With a variable count this is the upper bound, and
    /// the size of the bound set tells how many there are.
    pub count: u32,
    /// The byte offset of the first element. An inline uniform block's data is right there.
    pub offset: u32,
    /// Bytes from one element to the next.
    pub stride: u32,
    /// For a dynamic buffer, the index of its first element among the dynamic offsets of its set.
    pub dynamic_index: Option<u32>,
}

impl Binding {
    /// Whether the binding holds the data itself rather than descriptors.
    pub fn is_inline_block(&self) -> bool {
        self.ty == DescriptorType::InlineUniformBlock
    }
}

/// A binding to be placed by [`SetLayout::new`].
#[derive(Clone, Copy, Debug)]
pub struct BindingInfo {
    /// The binding number.
    pub number: u32,
    /// The type of descriptor.
    pub ty: DescriptorType,
    /// Array elements, or bytes of an inline uniform block.
    pub count: u32,
    /// Bytes of an element.
    pub stride: u32,
}

/// The bindings of one descriptor set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetLayout {
    bindings: Vec<Binding>,
    size: u32,
    dynamic_count: u32,
}

impl SetLayout {
    /// The largest set, in bytes. Offsets within one never overflow a signed 32-bit integer.
    pub const MAX_SIZE: u32 = 1 << 30;

    /// Places the bindings, given in any order. `None` if the set would exceed [`Self::MAX_SIZE`].
    pub fn new(bindings: impl IntoIterator<Item = BindingInfo>) -> Option<Self> {
        let mut infos: Vec<_> = bindings.into_iter().collect();
        infos.sort_by_key(|info| info.number);
        let mut layout = Self::default();
        for BindingInfo {
            number,
            ty,
            count,
            stride,
        } in infos
        {
            let is_dynamic = matches!(
                ty,
                DescriptorType::UniformBufferDynamic | DescriptorType::StorageBufferDynamic
            );
            let dynamic_index = is_dynamic.then_some(layout.dynamic_count);
            layout.bindings.push(Binding {
                number,
                ty,
                count,
                offset: layout.size,
                stride,
                dynamic_index,
            });
            let end = count
                .checked_mul(stride)?
                .checked_add(layout.size)
                .filter(|&end| end <= Self::MAX_SIZE)?;
            layout.size = end.next_multiple_of(DESCRIPTOR_ALIGNMENT);
            layout.dynamic_count += if is_dynamic { count } else { 0 };
        }
        Some(layout)
    }

    /// The bindings in the order of their numbers.
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// Where the binding with this number is in [`Self::bindings`].
    pub fn position(&self, number: u32) -> Option<usize> {
        // Most sets number their bindings from 0 without gaps.
        match self.bindings.get(number as usize) {
            Some(binding) if binding.number == number => Some(number as usize),
            _ => self
                .bindings
                .binary_search_by_key(&number, |binding| binding.number)
                .ok(),
        }
    }

    /// The binding with this number.
    pub fn binding(&self, number: u32) -> Option<&Binding> {
        self.position(number).map(|position| &self.bindings[position])
    }

    /// Bytes of a set, with a variable count at its upper bound.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// How many dynamic offsets binding the set takes.
    pub fn dynamic_count(&self) -> u32 {
        self.dynamic_count
    }
}

/// The sets that a shader may use. No set's placement depends on another's, so stages compiled against parts of a
/// layout fit together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PipelineLayout {
    /// The sets by number; `None` where a pipeline library left one out.
    pub sets: Vec<Option<Arc<SetLayout>>>,
    /// For a shader that uses [descriptor heaps](crate::heap) in place of sets: its variables, sorted by id.
    pub mapped: Option<Vec<Mapped>>,
}

impl PipelineLayout {
    /// The layout of these descriptor sets.
    pub fn of_sets(sets: Vec<Option<Arc<SetLayout>>>) -> Self {
        Self { sets, mapped: None }
    }

    /// The layout of a shader that uses descriptor heaps.
    pub fn of_heaps(mapped: Vec<Mapped>) -> Self {
        Self {
            sets: Vec::new(),
            mapped: Some(mapped),
        }
    }

    /// The binding that a shader variable's `DescriptorSet` and `Binding` decorations name.
    pub fn binding(&self, set: u32, binding: u32) -> Option<&Binding> {
        self.sets.get(set as usize)?.as_ref()?.binding(binding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use DescriptorType as T;

    #[test]
    fn bindings_are_placed_by_number() {
        let info = |number, ty, count, stride| BindingInfo {
            number,
            ty,
            count,
            stride,
        };
        let layout = SetLayout::new([
            info(7, T::StorageBufferDynamic, 1, 16),
            info(2, T::InlineUniformBlock, 20, 1),
            info(0, T::UniformBufferDynamic, 3, 16),
        ])
        .unwrap();
        let placed = |number| {
            layout
                .binding(number)
                .map(|binding| (binding.offset, binding.dynamic_index))
        };
        assert_eq!(
            [0, 1, 2, 7].map(placed),
            [Some((0, Some(0))), None, Some((48, None)), Some((80, Some(3)))]
        );
        assert_eq!((layout.size(), layout.dynamic_count()), (96, 4));
        assert_eq!(SetLayout::new([info(0, T::StorageBuffer, u32::MAX, 16)]), None);
    }
}
