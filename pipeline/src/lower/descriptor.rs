//! Finds descriptors. Whatever a shader asks for, it gets one that fits its use, or else the null descriptor.

use ash::vk::DescriptorType;

use crate::descriptor::{IMAGE_SIZE, MAX_SETS, SAMPLER_SIZE};
use crate::ir::{Resource, ResourceKind};
use crate::layout::Binding;
use crate::shader::Shader;

/// The binding of a resource, if the layout has one of a type that the shader can take it for.
pub(super) fn binding_of<'a>(shader: &'a Shader, resource: &Resource) -> Option<&'a Binding> {
    use DescriptorType as T;
    let binding = shader.layout().binding(resource.set, resource.binding)?;
    let is_buffer = matches!(resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
    let fits = match binding.ty {
        T::MUTABLE_EXT => true,
        T::INLINE_UNIFORM_BLOCK => resource.kind == ResourceKind::UniformBuffer,
        T::UNIFORM_BUFFER | T::UNIFORM_BUFFER_DYNAMIC | T::STORAGE_BUFFER | T::STORAGE_BUFFER_DYNAMIC => is_buffer,
        _ => !is_buffer,
    };
    (fits && (resource.set as usize) < MAX_SETS).then_some(binding)
}

/// Where the image or the sampler is within an element of a binding, if it has one.
pub(super) fn image_part(resource: &Resource, binding: &Binding, is_sampler: bool) -> Option<u32> {
    let (offset, size) = match (resource.kind, is_sampler) {
        (ResourceKind::Image | ResourceKind::CombinedImageSampler, false) => (0, IMAGE_SIZE),
        (ResourceKind::CombinedImageSampler, true) => (IMAGE_SIZE, SAMPLER_SIZE),
        (ResourceKind::Sampler, true) => (binding.sampler_offset(), SAMPLER_SIZE),
        _ => return None,
    };
    (offset + size <= binding.stride).then_some(offset)
}
