//! A sampler's descriptor as generated code sees it.

use std::mem::offset_of;

use ash::vk;
use reactor::{Address, Float, Int, Long};

use super::descriptor::SamplerDescriptor;
use super::key::SamplerState;
use crate::format::{Format, Texel};

#[derive(Clone, Copy)]
pub(super) struct Sampler {
    pub state: SamplerState,
    descriptor: Address,
}

impl Sampler {
    pub fn new(state: SamplerState, descriptor: Long) -> Sampler {
        Sampler {
            state,
            descriptor: Address::from(descriptor).constant(),
        }
    }

    pub fn bias(&self) -> Option<Float> {
        self.state
            .biased
            .then(|| self.descriptor.at(offset_of!(SamplerDescriptor, bias)).load())
    }

    pub fn min_lod(&self) -> Float {
        self.descriptor.at(offset_of!(SamplerDescriptor, min_lod)).load()
    }

    pub fn max_lod(&self) -> Float {
        self.descriptor.at(offset_of!(SamplerDescriptor, max_lod)).load()
    }

    /// The border colour within a format's range, if any of the first `axes` axes can reach it.
    pub fn border(&self, format: &Format, axes: usize) -> Option<Texel> {
        let channel = |channel: usize| {
            let value: Int = self
                .descriptor
                .at(offset_of!(SamplerDescriptor, border) + 4 * channel)
                .load();
            format
                .normalized_range()
                .map_or(value, |(low, high)| value.as_float().clamp(low, high).to_bits())
        };
        self.state.address[..axes]
            .contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .then(|| std::array::from_fn(channel))
    }
}
