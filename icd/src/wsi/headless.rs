//! `VK_EXT_headless_surface`: a window that nobody sees.

use ash::vk;
use device::Result;

use super::{Frame, Presenter, Window};

pub struct Headless;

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
