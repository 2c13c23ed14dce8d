//! Remembering the storage images through which shaders can write the blocks of a compressed image.
//!
//! The shadow of such an image has to be refreshed before it is sampled, and a barrier need not name the image.
//! Almost no set has such a view, and then this costs one load.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::image::ImageView;

/// Views by the address of the descriptor that holds them.
#[derive(Default)]
pub(super) struct BlockViews(OnceLock<Mutex<FxHashMap<usize, Weak<ImageView>>>>);

impl BlockViews {
    /// Notes what a descriptor now holds: `None` for anything but such a view.
    #[inline]
    pub fn set(&self, descriptor: usize, view: Option<Arc<ImageView>>) {
        match (view, self.0.get()) {
            (Some(view), _) => {
                drop(self.0.get_or_init(Mutex::default).lock().insert(descriptor, Arc::downgrade(&view)))
            }
            (None, Some(views)) => drop(views.lock().remove(&descriptor)),
            (None, None) => {}
        }
    }

    #[inline]
    pub fn get(&self, descriptor: usize) -> Option<Arc<ImageView>> {
        self.0.get()?.lock().get(&descriptor)?.upgrade()
    }

    /// Adds those of another set.
    #[inline]
    pub fn extend(&self, other: &Self) {
        if let Some(views) = other.0.get() {
            let views = views.lock().clone();
            self.0.get_or_init(Mutex::default).lock().extend(views);
        }
    }

    /// The views that still exist. One that several descriptors hold comes several times.
    pub fn views(&self) -> Vec<Arc<ImageView>> {
        self.0.get().map_or(Vec::new(), |views| views.lock().values().filter_map(Weak::upgrade).collect())
    }
}
