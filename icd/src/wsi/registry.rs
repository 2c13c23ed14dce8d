//! The surfaces that this driver made, by their handles.
//!
//! A surface belongs to an instance, and the loader's instance spans all installed drivers. So:
//!
//! - We are handed surfaces that are not ours, such as those of `VK_KHR_display`, and must not look inside them.
//! - We are asked to make one for every window, also by programs that will use another driver. If that failed, their
//!   call would fail, so a surface touches its window system only when it is first used.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use ash::vk::{self, Handle};
use device::Result;
use parking_lot::Mutex;

use super::{Presenter, Window, lost};

type Opener = Box<dyn FnOnce() -> Result<Arc<dyn Window>> + Send>;
type Surface = LazyLock<Result<Arc<dyn Window>>, Opener>;

static SURFACES: Mutex<BTreeMap<vk::SurfaceKHR, Arc<Surface>>> = Mutex::new(BTreeMap::new());

/// Makes a surface, whose window `open` gives when it is first needed.
pub(super) fn create<W: Window + 'static>(open: impl FnOnce() -> Result<W> + Send + 'static) -> vk::SurfaceKHR {
    let opener: Opener = Box::new(|| Ok(Arc::new(open()?)));
    let surface = Arc::new(Surface::new(opener));
    let handle = vk::SurfaceKHR::from_raw(Arc::as_ptr(&surface) as u64);
    SURFACES.lock().insert(handle, surface);
    handle
}

/// Destroys a surface, if it is ours.
pub(super) fn destroy(handle: vk::SurfaceKHR) {
    let surface = SURFACES.lock().remove(&handle);
    // Closing a window calls its window system, which is no work to do under the lock.
    drop(surface);
}

/// The window of any surface.
pub(super) fn window(handle: vk::SurfaceKHR) -> Result<Arc<dyn Window>> {
    let surface = SURFACES.lock().get(&handle).cloned();
    match surface {
        Some(surface) => LazyLock::force(&surface).clone(),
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
