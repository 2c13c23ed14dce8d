//! The surfaces that this driver made, by their handles.
//!
//! A surface belongs to an instance, and the loader's instance spans all installed drivers. So:
//!
//! - We are handed surfaces that are not ours, such as those of `VK_KHR_display`, and must not look inside them.
//! - We are asked to make one for every window, also by programs that will use another driver. If that failed, their
//!   call would fail, so a surface touches its window system only when it is first used.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use ash::vk;
use device::Result;
use parking_lot::Mutex;

use super::{Presenter, Window, lost};
use crate::abi::{Object, object};

type Opener = Box<dyn FnOnce() -> Result<Arc<dyn Window>> + Send>;

/// What a `VkSurfaceKHR` of ours stands for.
pub struct Surface(LazyLock<Result<Arc<dyn Window>>, Opener>);

object!(vk::SurfaceKHR => Surface);

static SURFACES: Mutex<BTreeSet<vk::SurfaceKHR>> = Mutex::new(BTreeSet::new());

/// Makes a surface, whose window `open` gives when it is first needed.
pub(super) fn create<W: Window + 'static>(open: impl FnOnce() -> Result<W> + Send + 'static) -> vk::SurfaceKHR {
    let opener: Opener = Box::new(|| Ok(Arc::new(open()?)));
    let handle = Object::create(Surface(LazyLock::new(opener)));
    SURFACES.lock().insert(handle);
    handle
}

/// Destroys a surface, if it is ours.
pub(super) fn destroy(handle: vk::SurfaceKHR) {
    // Closing a window calls its window system, which is no work to do under the lock.
    let is_ours = SURFACES.lock().remove(&handle);
    if is_ours {
        // SAFETY: a handle that was listed is alive, and no thread can find it any more.
        unsafe { handle.destroy() };
    }
}

/// The window of any surface.
pub(super) fn window(handle: vk::SurfaceKHR) -> Result<Arc<dyn Window>> {
    // SAFETY: a handle is alive while it is listed, and the lock keeps it so.
    let surface = SURFACES.lock().get(&handle).map(|ours| unsafe { ours.arc() });
    match surface {
        Some(surface) => LazyLock::force(&surface.0).clone(),
        None => Ok(Arc::new(Foreign)),
    }
}

/// A surface that is not ours. Programs ask every device about it before they choose one, so queries succeed.
struct Foreign;

impl Window for Foreign {
    fn is_supported(&self) -> Result<bool> {
        Ok(false)
    }

    fn composite_alpha(&self) -> vk::CompositeAlphaFlagsKHR {
        vk::CompositeAlphaFlagsKHR::OPAQUE
    }

    fn presenter(&self, _: vk::Extent2D, _: bool) -> Result<Box<dyn Presenter>> {
        Err(lost("it was not made by Swiftlet, which lacks that kind of surface"))
    }
}
