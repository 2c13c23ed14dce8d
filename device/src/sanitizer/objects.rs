//! The objects of a program as reports name them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

/// A buffer, an image, a view or some memory.
pub(super) struct Object {
    /// That of the driver's object, which without allocation callbacks is its handle.
    pub address: usize,
    pub name: Mutex<Option<String>>,
    /// The program has destroyed or freed it.
    pub is_gone: AtomicBool,
    /// Work has used it since then, and since the quarantine last looked.
    pub is_still_used: AtomicBool,
}

impl Object {
    pub fn new(address: usize) -> Arc<Self> {
        Arc::new(Self {
            address,
            name: Mutex::new(None),
            is_gone: AtomicBool::new(false),
            is_still_used: AtomicBool::new(false),
        })
    }

    fn label(&self) -> String {
        let name = self.name.lock();
        (name.as_ref()).map_or_else(|| format!("{:#x}", self.address), |name| format!("{name:?}"))
    }
}

/// What a [`Resource`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Buffer,
    Image,
}

/// A buffer or an image at its addresses. A disjoint image has one for each plane.
pub(super) struct Resource {
    pub object: Arc<Object>,
    pub kind: Kind,
    pub range: Range<u64>,
    /// Resources that were bound later have higher ones.
    pub number: u64,
    /// `None` for a sparse resource.
    pub memory: Option<Arc<Object>>,
    /// Its memory is a pointer of the program's, which may be gone once that memory is freed.
    pub is_in_host_memory: bool,
}

impl Resource {
    /// Its memory, if that has been freed.
    fn freed_memory(&self) -> Option<&Arc<Object>> {
        self.memory.as_ref().filter(|memory| memory.is_gone.load(Relaxed))
    }

    /// Whether its addresses may lead nowhere.
    pub fn may_be_unmapped(&self) -> bool {
        self.is_in_host_memory && self.freed_memory().is_some()
    }

    /// Asks the quarantine to keep it for longer.
    pub fn note_use(&self) {
        for object in [&self.object].into_iter().chain(&self.memory) {
            object.is_still_used.store(true, Relaxed);
        }
    }

    /// Such as `destroyed buffer "staging" in freed memory "upload heap"`.
    pub fn describe(&self) -> String {
        let state = if self.object.is_gone.load(Relaxed) {
            "destroyed "
        } else {
            ""
        };
        let kind = match self.kind {
            Kind::Buffer => "buffer",
            Kind::Image => "image",
        };
        let memory =
            (self.freed_memory()).map_or(String::new(), |memory| format!(" in freed memory {}", memory.label()));
        format!("{state}{kind} {}{memory}", self.object.label())
    }
}

/// A view of an image or a buffer that has been destroyed.
pub(super) struct DestroyedView {
    pub object: Arc<Object>,
    pub viewed: Option<Arc<Resource>>,
}

impl DestroyedView {
    /// Asks the quarantine to keep it for longer, and what it views too.
    pub fn note_use(&self) {
        self.object.is_still_used.store(true, Relaxed);
        self.viewed.iter().for_each(|viewed| viewed.note_use());
    }

    /// Such as `destroyed view "all levels" of image "albedo"`.
    pub fn describe(&self) -> String {
        let viewed = (self.viewed.as_ref()).map_or(String::new(), |viewed| format!(" of {}", viewed.describe()));
        format!("destroyed view {}{viewed}", self.object.label())
    }
}
