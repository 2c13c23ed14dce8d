//! The image and sampler state that a routine is generated for.

use std::hash::{Hash, Hasher};

use compiler::Shader;
use compiler::ir::{ImageUse, ResourceKind};
use smallvec::SmallVec;

use super::prologue::ScratchLayout;
use crate::descriptor::Bindings;
use crate::sampler::{ImageKey, SamplerKey};

/// The part of a routine's key that stands for its shader, with the samplers that are inlined in it.
#[derive(Clone)]
pub struct ShaderKey<'a> {
    pub shader: &'a Shader,
    pub specialization: Specialization,
}

impl ShaderKey<'_> {
    /// The scratch memory that a graphics shader needs in the routine that is being generated.
    pub(crate) fn scratch(&self) -> usize {
        ScratchLayout::new(self.shader, reactor::lanes(), 0).size
    }
}

impl Hash for ShaderKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.shader.hash(), &self.specialization).hash(state);
    }
}

/// The keys of the descriptors that a shader names by constants, in the order of `ShaderInfo::image_uses`.
///
/// It is part of a routine's key. A routine is valid for any bindings that [`Specialization::read`] to the same value,
/// and the one for [`Specialization::general`] for all bindings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization {
    keys: SmallVec<[(ImageKey, SamplerKey); 4]>,
    /// Whether buffers may have [holes](crate::sparse::Holes), so that each write must look for them.
    pub expects_holes: bool,
}

impl Specialization {
    /// Assumes nothing: each image instruction calls a routine that is looked up as the shader runs.
    pub fn general() -> Specialization {
        Specialization::default()
    }

    /// Whether this is [`Specialization::general`], as it always is for a shader without images.
    pub fn is_general(&self) -> bool {
        self.keys.is_empty()
    }

    /// The state of the descriptors that are bound now.
    ///
    /// # Safety
    /// The memory of the bound sets or heaps must be alive.
    pub unsafe fn read(shader: &Shader, bindings: &Bindings) -> Specialization {
        if shader.layout().mapped.is_some() {
            // SAFETY: the caller's promise.
            return unsafe { Self::read_heaps(shader, bindings) };
        }
        let locate = |(resource, element): (u32, u32), is_sampler: bool| {
            let resource = shader.resources().get(resource as usize)?;
            let binding = super::descriptor::binding_of(shader, resource).filter(|binding| element < binding.count)?;
            let within = super::descriptor::image_part(resource, binding, is_sampler)?;
            let start = binding.offset + element * binding.stride;
            (start + binding.stride <= bindings.sets[resource.set as usize].size)
                .then_some((resource.set, start + within))
        };
        let keys = |image_use: &ImageUse| {
            let image = locate(image_use.image, false);
            let sampler = image_use.sampler.and_then(|at| locate(at, true));
            // SAFETY: the caller keeps the sets alive.
            unsafe {
                (
                    image
                        .map(|(set, offset)| bindings.read(set, offset))
                        .unwrap_or_default(),
                    sampler
                        .map(|(set, offset)| SamplerKey::at_start(bindings.read(set, offset)))
                        .unwrap_or_default(),
                )
            }
        };
        Specialization {
            keys: shader.info().image_uses.iter().map(keys).collect(),
            expects_holes: false,
        }
    }

    /// # Safety
    /// The memory of the bound heaps must be alive.
    unsafe fn read_heaps(shader: &Shader, bindings: &Bindings) -> Specialization {
        let locate = |(resource, element): (u32, u32), kind| {
            let resource = shader.resources().get(resource as usize)?;
            Some((resource.place.as_ref().filter(|_| resource.kind == kind)?, element))
        };
        let keys = |image_use: &ImageUse| {
            let image = locate(image_use.image, ResourceKind::Image);
            let sampler = image_use.sampler.and_then(|at| locate(at, ResourceKind::Sampler));
            // SAFETY: the caller keeps the heaps alive.
            unsafe {
                let image = image.map(|(place, element)| bindings.image_in_heap(place, element).key);
                let sampler = sampler.map(|(place, element)| bindings.sampler_in_heap(place, element).key());
                (image.unwrap_or_default(), sampler.unwrap_or_default())
            }
        };
        Specialization {
            keys: shader.info().image_uses.iter().map(keys).collect(),
            expects_holes: false,
        }
    }

    pub(super) fn keys(&self, shader: &Shader, image_use: ImageUse) -> Option<(ImageKey, SamplerKey)> {
        self.keys
            .get(shader.info().image_uses.binary_search(&image_use).ok()?)
            .copied()
    }
}
