//! Window systems.
//!
//! A `VkSurfaceKHR` is a [`Window`], and a swapchain is ordinary images plus the [`Presenter`] that copies one of them
//! to that window. Each window system is one file that has its entry points and implements the two traits. It touches
//! its system only when a surface is first used.

mod capture;
mod frame;
pub mod headless;
#[cfg(target_os = "macos")]
pub mod metal;
#[cfg(target_os = "macos")]
mod objective_c;
pub mod present;
mod registry;
#[cfg(target_os = "linux")]
mod shared_pixels;
pub mod surface;
pub mod swapchain;
mod timing;
#[cfg(target_os = "linux")]
pub mod wayland;
#[cfg(windows)]
pub mod win32;
#[cfg(target_os = "linux")]
pub mod x11;

use ash::vk;
use device::{Error, Result};

use frame::Frame;

/// Somewhere to show frames.
trait Window: Send + Sync {
    /// The current size, or `None` where the swapchain decides it.
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }

    /// Whether frames of eight bits a channel can be shown here.
    fn is_supported(&self) -> Result<bool> {
        Ok(true)
    }

    /// The ways in which the window system can treat alpha.
    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR;

    /// Whether a frame should be shown before `vkQueuePresentKHR` returns, and not later by a worker.
    fn presents_in_call(&self) -> bool {
        false
    }

    /// What shows frames of this size.
    fn presenter(&self, extent: vk::Extent2D, opaque: bool) -> Result<Box<dyn Presenter>>;
}

/// One swapchain's link to its window.
trait Presenter: Send {
    /// Shows a frame. Its pixels are no longer needed when this returns.
    fn show(&mut self, frame: &Frame<'_>) -> Result<()>;
}

/// The error for a window system that failed.
fn lost(cause: impl std::fmt::Display) -> Error {
    Error::new(
        vk::Result::ERROR_SURFACE_LOST_KHR,
        format!("the surface is lost: {cause}"),
    )
}
