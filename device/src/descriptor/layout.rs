//! Layouts as the API has them: the compiler's placement, plus what only writing and binding need.

use std::sync::Arc;

use ash::vk;
use compiler::layout::{self, Binding, BindingInfo, DESCRIPTOR_ALIGNMENT, DescriptorType};
use pipeline::descriptor::descriptor_type;
use pipeline::sampler::SamplerDescriptor;

use crate::{Error, Result};

/// The most bytes in an inline uniform block.
pub const MAX_INLINE_BLOCK_SIZE: u32 = 4096;

/// One binding of a set layout that is being created.
#[derive(Clone, Default)]
pub struct LayoutBinding<'a> {
    /// The binding number.
    pub number: u32,
    /// The type of descriptor.
    pub ty: vk::DescriptorType,
    /// Array elements, or bytes of an inline uniform block.
    pub count: u32,
    /// Whether each set chooses its own count, up to `count`.
    pub variable: bool,
    /// What a mutable descriptor may hold.
    pub mutable_types: &'a [vk::DescriptorType],
    /// One for each element, or none.
    pub immutable_samplers: Vec<SamplerDescriptor>,
}

impl LayoutBinding<'_> {
    /// What there is to place. `None` for a type that the driver does not have.
    fn info(&self) -> Option<BindingInfo> {
        let (ty, mut stride) = descriptor_type(self.ty)?;
        if ty == DescriptorType::Mutable && !self.mutable_types.is_empty() {
            stride = self
                .mutable_types
                .iter()
                .try_fold(0, |largest, &ty| Some(descriptor_type(ty)?.1.max(largest)))?;
        }
        Some(BindingInfo {
            number: self.number,
            ty,
            count: self.count,
            stride,
        })
    }
}

/// A descriptor set layout.
pub struct SetLayout {
    placement: Arc<layout::SetLayout>,
    /// In the order of the placement's bindings.
    immutable_samplers: Vec<Vec<SamplerDescriptor>>,
    variable: bool,
}

impl SetLayout {
    /// Fails if a type is unknown or the set would be too large.
    pub fn new(mut bindings: Vec<LayoutBinding<'_>>) -> Result<Self> {
        bindings.sort_by_key(|binding| binding.number);
        let info = |binding: &LayoutBinding| {
            let LayoutBinding { number, ty, .. } = *binding;
            let unknown = || Error::invalid(format!("binding {number} has the unsupported type {ty:?}"));
            binding.info().ok_or_else(unknown)
        };
        let placement = layout::SetLayout::new(bindings.iter().map(info).collect::<Result<Vec<_>>>()?);
        let too_large = || {
            format!(
                "a descriptor set may have at most {} bytes",
                layout::SetLayout::MAX_SIZE
            )
        };
        let placement = placement.ok_or_else(|| Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, too_large()))?;
        Ok(Self {
            placement: Arc::new(placement),
            variable: bindings.last().is_some_and(|binding| binding.variable),
            immutable_samplers: bindings.into_iter().map(|binding| binding.immutable_samplers).collect(),
        })
    }

    /// Where the bindings are.
    pub fn placement(&self) -> &Arc<layout::SetLayout> {
        &self.placement
    }

    /// The largest count that the variable binding could have been given; 0 if there is none.
    pub fn max_variable_count(&self) -> u32 {
        let room = |last: &Binding| (layout::SetLayout::MAX_SIZE - last.offset) / last.stride;
        let limit = |last: &Binding| {
            if last.is_inline_block() {
                MAX_INLINE_BLOCK_SIZE
            } else {
                u32::MAX
            }
        };
        self.variable_binding().map_or(0, |last| room(last).min(limit(last)))
    }

    /// The binding whose count each set chooses.
    fn variable_binding(&self) -> Option<&Binding> {
        self.placement.bindings().last().filter(|_| self.variable)
    }

    /// Bytes of a set whose variable binding, if it has one, has this many elements.
    pub(super) fn size(&self, variable_count: u32) -> u32 {
        self.variable_binding().map_or(self.placement.size(), |last| {
            (last.offset + variable_count.min(last.count) * last.stride).next_multiple_of(DESCRIPTOR_ALIGNMENT)
        })
    }

    /// The immutable samplers of the binding at a position in the placement.
    pub(super) fn immutable_samplers(&self, position: usize) -> &[SamplerDescriptor] {
        &self.immutable_samplers[position]
    }
}

/// A pipeline layout.
pub struct PipelineLayout {
    sets: Vec<Option<Arc<SetLayout>>>,
    push_constant_extent: u32,
}

impl PipelineLayout {
    /// Sets may be left out, as in pipeline libraries.
    pub fn new(sets: Vec<Option<Arc<SetLayout>>>, push_constants: &[vk::PushConstantRange]) -> Self {
        let ends = push_constants
            .iter()
            .map(|range| range.offset.saturating_add(range.size));
        Self {
            sets,
            push_constant_extent: ends.max().unwrap_or(0),
        }
    }

    /// The layout as the shader compiler takes it.
    pub fn placement(&self) -> layout::PipelineLayout {
        let sets = self
            .sets
            .iter()
            .map(|set| set.as_ref().map(|set| set.placement.clone()));
        layout::PipelineLayout::of_sets(sets.collect())
    }

    /// The layout of one set.
    pub fn set(&self, index: u32) -> Option<&SetLayout> {
        self.sets.get(index as usize)?.as_deref()
    }

    /// Where the last push constant range ends.
    pub fn push_constant_extent(&self) -> u32 {
        self.push_constant_extent
    }
}
