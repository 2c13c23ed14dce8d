//! Judges the memory that commands themselves read and write, as opposed to their shaders.

use std::ops::Range;

use ash::vk;
use rustc_hash::FxHashMap;

use super::Sanitizer;
use super::lookups::Lookups;
use super::objects::{Kind, Object};
use super::report::{Fault, publish};
use crate::buffer::BufferRange;
use crate::image::ImageView;

/// What a command does with the contents of some memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
    /// It needs the resource, but may leave its contents alone.
    Needs,
}

/// A command's use of a resource, in the words of a report.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pipeline: Option<&'a str>,
    /// The start of a sentence that ends with the resource.
    what: &'static str,
}

impl<'a> Use<'a> {
    /// A use such as "a transfer reads from".
    pub const fn new(what: &'static str) -> Self {
        Self { pipeline: None, what }
    }

    /// The same use, by the pipeline with this description.
    pub fn by(self, pipeline: Option<&'a str>) -> Self {
        Self { pipeline, ..self }
    }
}

/// The checks of the commands of one submission. While it lives, nothing that the program destroys really goes.
pub struct CommandChecks<'a> {
    sanitizer: &'a Sanitizer,
    lookups: Lookups,
    /// The registry's generation at the start.
    generation: u64,
    /// What has been used while it was alive: ranges of addresses, and the identities of views.
    used: FxHashMap<Range<u64>, &'static str>,
    used_views: FxHashMap<u64, &'static str>,
}

fn identity_of(view: &ImageView) -> u64 {
    view.descriptor(vk::DescriptorType::SAMPLED_IMAGE).identity()
}

impl<'a> CommandChecks<'a> {
    pub(super) fn new(sanitizer: &'a Sanitizer) -> Self {
        Self {
            sanitizer,
            lookups: Lookups::default(),
            generation: sanitizer.registry.begin_submission(),
            used: FxHashMap::default(),
            used_views: FxHashMap::default(),
        }
    }

    /// Checks a use of some addresses. Returns whether it is safe to touch them.
    pub fn memory(&mut self, how: Use, effect: Effect, range: Range<u64>) -> bool {
        if range.is_empty() {
            return true;
        }
        let sanitizer = self.sanitizer;
        let found = self.lookups.find(&sanitizer.registry, range.clone());
        if let Some(dead) = &found.dead {
            sanitizer.report_use(Fault::UseAfterFree, how, &dead.object, || dead.describe());
            return !dead.may_be_unmapped();
        }
        if effect == Effect::Writes {
            found.mark_all();
        }
        if effect == Effect::Reads
            && found.is_all_unwritten()
            && let Some(live) = &found.live
        {
            sanitizer.report_use(Fault::Uninitialised, how, &live.object, || {
                format!("{}, where nothing has been written", live.describe())
            });
        }
        self.used.entry(range).or_insert(how.what);
        true
    }

    /// As [`Self::memory`], for part of a buffer.
    pub fn buffer(&mut self, how: Use, effect: Effect, range: BufferRange) -> bool {
        self.memory(how, effect, range.address..range.address.saturating_add(range.size))
    }

    /// Checks a use of one aspect of an attachment.
    pub fn attachment(&mut self, how: Use, effect: Effect, view: &ImageView, aspect: vk::ImageAspectFlags) {
        let sanitizer = self.sanitizer;
        let identity = identity_of(view);
        let range = view.surface(aspect).memory();
        let Some(destroyed) = self.lookups.destroyed_view(&sanitizer.registry, identity) else {
            self.used_views.entry(identity).or_insert(how.what);
            self.memory(how, effect, range);
            return;
        };
        sanitizer.report_use(Fault::UseAfterFree, how, &destroyed.object, || destroyed.describe());
        if effect == Effect::Writes {
            self.lookups.find(&sanitizer.registry, range).mark_all();
        }
    }

    /// Whether an attachment exists, and it is certain that nothing has written it.
    pub fn is_unwritten(&mut self, view: &ImageView, aspect: vk::ImageAspectFlags) -> bool {
        let registry = &self.sanitizer.registry;
        self.lookups.destroyed_view(registry, identity_of(view)).is_none()
            && self.unwritten_kind(view.surface(aspect).memory()).is_some()
    }

    /// Whether a copy only moves what was never written to where nothing was, as when a resource is made again.
    /// A copy from an image to a buffer is more: the host is about to read it.
    pub fn is_empty_move(&mut self, from: Range<u64>, to: Range<u64>) -> bool {
        let kinds = self
            .unwritten_kind(from)
            .and_then(|from| Some((from, self.unwritten_kind(to)?)));
        kinds.is_some_and(|kinds| kinds != (Kind::Image, Kind::Buffer))
    }

    /// The kind of resource at some addresses, if none of those has been written.
    fn unwritten_kind(&mut self, range: Range<u64>) -> Option<Kind> {
        let found = self.lookups.find(&self.sanitizer.registry, range);
        let kind = found.live.as_ref()?.kind;
        found.is_all_unwritten().then_some(kind)
    }

    /// Reports what has been destroyed since a command used it. Call this before the program can learn that the
    /// commands so far have finished.
    pub fn settle(&mut self) {
        let sanitizer = self.sanitizer;
        let registry = &sanitizer.registry;
        if registry.generation() != self.generation {
            let report = |what, object: &Object, description: String| {
                sanitizer.report_use(Fault::UseAfterFree, Use::new(what), object, || {
                    format!("{description}, which went while the submission was running")
                });
            };
            for (&identity, what) in &self.used_views {
                if let Some(view) = self.lookups.destroyed_view(registry, identity) {
                    report(what, &view.object, view.describe());
                }
            }
            for (range, what) in &self.used {
                if let Some(dead) = &self.lookups.find(registry, range.clone()).dead {
                    report(what, &dead.object, dead.describe());
                }
            }
        }
        self.used.clear();
        self.used_views.clear();
    }
}

impl Drop for CommandChecks<'_> {
    fn drop(&mut self) {
        self.sanitizer.registry.end_submission(self.generation);
    }
}

impl Sanitizer {
    /// Reports a use once for each name, so that a mistake in every frame gives one report.
    fn report_use(&self, fault: Fault, how: Use, object: &Object, describe: impl FnOnce() -> String) {
        let key = (
            fault,
            how.what,
            how.pipeline.map(String::from),
            object.name.lock().clone(),
        );
        if self.reported_uses.lock().insert(key) {
            publish(fault, how.pipeline, None, &format!("{} {}", how.what, describe()));
        }
    }
}
