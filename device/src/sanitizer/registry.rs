//! Knows the buffers, images, views and memory of a device by their addresses, which are all that commands and
//! descriptors hold.
//!
//! A resource is *live* from its binding until it is destroyed or its memory is freed. It is then *dead* for as long as
//! the quarantine keeps it.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ash::vk;
use parking_lot::{RwLock, RwLockWriteGuard};
use pipeline::sampler::ImageDescriptor;
use rustc_hash::FxHashMap;

use super::objects::{DestroyedView, Kind, Object, Resource};
use super::quarantine::{Quarantine, Remains, Weight};
use super::ranges::Ranges;
use super::written::Written;
use crate::buffer::Buffer;
use crate::image::{Image, ImageView};
use crate::memory::{ALIGNMENT, Memory, Source};

/// What the entry points tell of each object's life. An object must not move between two calls.
#[derive(Default)]
pub struct Registry {
    state: RwLock<State>,
    /// Counts changes. What was looked up holds until the next.
    generation: AtomicU64,
}

#[derive(Default)]
struct State {
    /// By the address of the driver's object.
    entries: FxHashMap<usize, Entry>,
    live: Ranges<Live>,
    dead: Ranges<Arc<Resource>>,
    /// By the identity in their descriptors.
    destroyed_views: FxHashMap<u64, Arc<DestroyedView>>,
    quarantine: Quarantine,
}

struct Entry {
    object: Arc<Object>,
    /// Those of a buffer or an image.
    resources: Vec<Arc<Resource>>,
    /// That of memory whose every write the driver sees.
    written: Option<Arc<Written>>,
}

/// A live resource.
#[derive(Clone)]
pub(super) struct Live {
    pub resource: Arc<Resource>,
    /// `None` if it may have been written at any time.
    pub written: Option<Arc<Written>>,
}

fn address_of<T>(object: &T) -> usize {
    std::ptr::from_ref(object).addr()
}

impl State {
    fn entry(&mut self, address: usize) -> &mut Entry {
        self.entries.entry(address).or_insert_with(|| Entry {
            object: Object::new(address),
            resources: Vec::new(),
            written: None,
        })
    }

    fn bury(&mut self, remains: Remains) {
        remains.object.is_gone.store(true, Relaxed);
        for resource in &remains.resources {
            if self.live.remove(&resource.range, resource.number).is_some() {
                self.dead.insert(&resource.range, resource.number, resource.clone());
            }
        }
        for released in self.quarantine.add(remains) {
            self.forget(&released);
        }
    }

    fn forget(&mut self, remains: &Remains) {
        for resource in &remains.resources {
            self.dead.remove(&resource.range, resource.number);
        }
        for identity in &remains.identities {
            self.destroyed_views.remove(identity);
        }
        // Another object may have the address of freed memory by now.
        let is_own = |entry: &Entry| Arc::ptr_eq(&entry.object, &remains.object);
        if self.entries.get(&remains.object.address).is_some_and(is_own) {
            self.entries.remove(&remains.object.address);
        }
    }
}

impl Registry {
    /// Starts a new generation, and gives its number.
    fn change(&self) -> (RwLockWriteGuard<'_, State>, u64) {
        let state = self.state.write();
        (state, self.generation.fetch_add(1, Release) + 1)
    }

    /// Gives an object the name that reports use.
    pub fn set_name<T>(&self, object: &T, name: Option<String>) {
        *self.state.write().entry(address_of(object)).object.name.lock() = name;
    }

    /// Notes that new memory holds nothing defined. Without this call, or if others can write to it, all counts as written.
    pub fn add_undefined_memory(&self, memory: &Memory) {
        if matches!(memory.source(), Source::Allocator | Source::Mapping) {
            let written = Written::new(memory.addresses(), 1).map(Arc::new);
            self.state.write().entry(address_of(memory)).written = written;
        }
    }

    /// Notes that bytes of memory can be written unseen from now on. `size` may reach past the end.
    pub fn expose(&self, memory: &Memory, offset: u64, size: u64) {
        let start = memory.addresses().start.saturating_add(offset);
        let state = self.state.read();
        let entry = state.entries.get(&address_of(memory));
        if let Some(written) = entry.and_then(|entry| entry.written.as_ref()) {
            written.mark(&(start..start.saturating_add(size)));
        }
    }

    /// Notes a write that is no command's. The bytes may reach past the end of the resource that they start in.
    pub fn note_written(&self, bytes: Range<u64>) {
        let first = bytes.start..bytes.start.saturating_add(1);
        for Live { resource, written } in self.state.read().live.containing(&first) {
            let within = bytes.start..bytes.end.min(resource.range.end);
            written.iter().for_each(|written| written.mark(&within));
        }
    }

    /// Adds a buffer that has just been bound to `memory`, or is sparse.
    pub fn add_buffer(&self, buffer: &Buffer, memory: Option<&Memory>) {
        let range = buffer.address()..buffer.address() + buffer.size();
        self.add(address_of(buffer), Kind::Buffer, range, memory, false);
    }

    /// Adds an image, or the plane of a disjoint one, that has just been bound to `memory`, or is sparse.
    pub fn add_image(&self, image: &Image, aspect: vk::ImageAspectFlags, memory: Option<&Memory>) {
        if let Some(range) = image.bound_memory(aspect) {
            let is_opaque = image.private_memory().is_some();
            self.add(address_of(image), Kind::Image, range, memory, is_opaque);
        }
    }

    /// What an opaque resource holds does not depend on what its memory held, nor on any mapping of that.
    fn add(&self, address: usize, kind: Kind, range: Range<u64>, memory: Option<&Memory>, is_opaque: bool) {
        let (mut state, number) = self.change();
        let memory_entry = memory.map(|memory| &*state.entry(address_of(memory)));
        let memory_object = memory_entry.map(|entry| entry.object.clone());
        let written = match memory_entry.and_then(|entry| entry.written.clone()) {
            Some(_) if is_opaque => Written::new(range.clone(), ALIGNMENT).map(Arc::new),
            of_memory => of_memory,
        };
        let entry = state.entry(address);
        let resource = Arc::new(Resource {
            object: entry.object.clone(),
            kind,
            range: range.clone(),
            number,
            memory: memory_object,
            is_in_host_memory: memory.is_some_and(|memory| memory.source() == Source::Application),
        });
        entry.resources.push(resource.clone());
        state.live.insert(&range, number, Live { resource, written });
    }

    /// Notes that the program destroys a buffer.
    pub fn destroy_buffer(&self, buffer: Arc<Buffer>) {
        let sparse_size = buffer.sparse_range().map(|_| buffer.size());
        self.destroy_resource(buffer, sparse_size);
    }

    /// Notes that the program destroys an image.
    pub fn destroy_image(&self, image: Arc<Image>) {
        let sparse_size = (image.info().is_sparse()).then(|| image.memory_size(vk::ImageAspectFlags::NONE));
        self.destroy_resource(image, sparse_size);
    }

    fn destroy_resource(&self, resource: Arc<impl Any + Send + Sync>, sparse_size: Option<u64>) {
        let weight = sparse_size.map_or(Weight::OBJECT, |addresses| Weight {
            addresses,
            ..Weight::SCARCE
        });
        let (mut state, generation) = self.change();
        let entry = state.entry(address_of(&*resource));
        let remains = Remains {
            object: entry.object.clone(),
            _held: resource,
            weight,
            resources: entry.resources.clone(),
            identities: Vec::new(),
            generation,
        };
        state.bury(remains);
    }

    /// Notes that the program destroys a view of an image.
    pub fn destroy_image_view(&self, view: Arc<ImageView>) {
        let types = [vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::STORAGE_IMAGE];
        let descriptors = types.map(|ty| *view.descriptor(ty));
        let image = address_of(view.image());
        self.destroy_view(view, image, &descriptors);
    }

    /// Notes that the program destroys a view of a buffer.
    pub fn destroy_buffer_view(&self, view: Arc<impl Any + Send + Sync>, buffer: &Buffer, descriptor: ImageDescriptor) {
        self.destroy_view(view, address_of(buffer), &[descriptor]);
    }

    fn destroy_view(&self, view: Arc<impl Any + Send + Sync>, viewed: usize, descriptors: &[ImageDescriptor]) {
        let (mut state, generation) = self.change();
        let object = state.entry(address_of(&*view)).object.clone();
        let destroyed = Arc::new(DestroyedView {
            object: object.clone(),
            viewed: (state.entries.get(&viewed)).and_then(|entry| entry.resources.first().cloned()),
        });
        let identities = descriptors.iter().map(ImageDescriptor::identity);
        let identities: Vec<_> = identities.filter(|&identity| identity != 0).collect();
        for &identity in &identities {
            state.destroyed_views.insert(identity, destroyed.clone());
        }
        state.bury(Remains {
            object,
            _held: view,
            weight: Weight::OBJECT,
            resources: Vec::new(),
            identities,
            generation,
        });
    }

    /// Notes that the program frees memory. Its addresses stay usable, and may hold anything.
    pub fn free_memory(&self, memory: &Memory) {
        let weight = match memory.source() {
            Source::Allocator => Weight::of_memory(Weight::OBJECT.memory + memory.size()),
            Source::Mapping => Weight {
                addresses: memory.size(),
                ..Weight::MAPPING
            },
            Source::File => Weight::of_memory(Weight::SCARCE.memory + memory.size()),
            Source::Application => Weight::OBJECT,
        };
        let held = memory.retire();
        let (mut state, generation) = self.change();
        let address = address_of(memory);
        let object = (state.entries.remove(&address)).map_or_else(|| Object::new(address), |entry| entry.object);
        let is_bound = |resource: &Arc<Resource>| resource.memory.as_ref().is_some_and(|it| Arc::ptr_eq(it, &object));
        let addresses = memory.addresses();
        let within = state.live.starting_in(&addresses).map(|live| live.resource.clone());
        let resources = within.filter(is_bound).collect();
        state.bury(Remains {
            object,
            _held: held,
            weight,
            resources,
            identities: Vec::new(),
            generation,
        });
    }

    #[inline]
    pub(super) fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    /// Keeps all that is destroyed from now on, until [`Self::end_submission`] is given the result.
    pub(super) fn begin_submission(&self) -> u64 {
        let mut state = self.state.write();
        let generation = self.generation();
        state.quarantine.begin_submission(generation);
        generation
    }

    pub(super) fn end_submission(&self, generation: u64) {
        self.state.write().quarantine.end_submission(generation);
    }

    /// The live resources that hold all of `bytes`, nearest first.
    pub(super) fn live(&self, bytes: &Range<u64>) -> Vec<Live> {
        self.state.read().live.containing(bytes).cloned().collect()
    }

    /// The dead resource that last held all of `bytes`.
    pub(super) fn dead(&self, bytes: &Range<u64>) -> Option<Arc<Resource>> {
        let state = self.state.read();
        state.dead.containing(bytes).max_by_key(|dead| dead.number).cloned()
    }

    pub(super) fn destroyed_view(&self, identity: u64) -> Option<Arc<DestroyedView>> {
        self.state.read().destroyed_views.get(&identity).cloned()
    }

    /// A live buffer that holds all of `bytes`.
    pub(super) fn buffer_containing(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        first_buffer(self.state.read().live.containing(bytes))
    }

    /// The live buffer that an address has most likely run off the end of.
    pub(super) fn buffer_before(&self, address: u64) -> Option<Range<u64>> {
        first_buffer(self.state.read().live.before(address))
    }
}

fn first_buffer<'a>(mut resources: impl Iterator<Item = &'a Live>) -> Option<Range<u64>> {
    let buffer = resources.find(|live| live.resource.kind == Kind::Buffer)?;
    Some(buffer.resource.range.clone())
}
