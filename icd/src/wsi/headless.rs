//! `VK_EXT_headless_surface`: a window that nobody sees.

use ash::vk;
use device::Result;

use super::{Frame, Presenter, Window, registry};
use crate::abi::{Allocator, entry_points};

entry_points! {
    PFN_vkCreateHeadlessSurfaceEXT => create_headless ["VK_EXT_headless_surface"];
}

fn create_headless(_: vk::Instance, _: &vk::HeadlessSurfaceCreateInfoEXT, _: Allocator, out: &mut vk::SurfaceKHR) {
    *out = registry::create(|| Ok(Headless));
}

struct Headless;

impl Window for Headless {
    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED
    }

    fn presenter(&self, _: vk::Extent2D, _: bool) -> Result<Box<dyn Presenter>> {
        Ok(Box::new(Self))
    }
}

impl Presenter for Headless {
    fn show(&mut self, _: &Frame<'_>) -> Result<()> {
        Ok(())
    }
}
