//! Judges what one worker's shaders do to buffers and images: whether those are alive, whether what is read has been
//! written, and whether workgroups race.

use std::ops::Range;

use compiler::Shader;
use compiler::ir::probe::Action;
use pipeline::context::Event;
use pipeline::sampler::ImageDescriptor;

use super::Sanitizer;
use super::lookups::{Found, Lookups};
use super::races::{RaceFinder, Side};
use super::report::{Fault, Report};

#[derive(Default)]
pub(super) struct Accesses {
    lookups: Lookups,
    /// `None` outside a dispatch that is followed.
    pub race_finder: Option<RaceFinder>,
}

/// The lanes of an event that are not helper invocations.
fn real_lanes(event: &Event) -> impl Iterator<Item = usize> {
    event.lanes().filter(|&lane| !event.is_helper(lane))
}

fn bytes_at(address: u64, count: u32) -> Range<u64> {
    address..address.saturating_add(count.into())
}

/// Such a block is in its descriptor set, which may lie where a host pointer has been imported and freed.
fn is_inline_block(shader: &Shader, resource: u32) -> bool {
    let declared = shader.resources().get(resource as usize);
    let binding = declared.and_then(|declared| shader.layout().binding(declared.set, declared.binding));
    binding.is_some_and(|binding| binding.is_inline_block())
}

/// One lane's access to bytes of a live buffer.
struct Access<'a> {
    event: &'a Event<'a>,
    lane: usize,
    action: Action,
    address: u64,
    bytes: u32,
    digest: u32,
}

impl Access<'_> {
    /// `place` tells where the bytes are, as the shader sees them.
    #[inline]
    fn judge(
        &self,
        sanitizer: &Sanitizer,
        found: &Found,
        race_finder: Option<&mut RaceFinder>,
        place: impl Fn(&Report) -> String,
    ) {
        let Self {
            event, lane, action, ..
        } = *self;
        let range = bytes_at(self.address, self.bytes);
        let subject = |report: &Report| format!("{} bytes at {}, in {}", self.bytes, place(report), found.describe());
        if action.reads() && found.is_unwritten(&range) {
            let report = Report::of(event, lane);
            sanitizer.report(&report, Fault::Uninitialised, || report.unwritten(&subject(&report)));
        }
        if action.writes() {
            found.mark(&range);
        }
        let Some(race_finder) = race_finder else { return };
        let report = Report::of(event, lane);
        let own = Side {
            probe: report.probe,
            invocation: report.invocation,
        };
        if let Some(other) = race_finder.access(own, action, self.address, self.bytes, self.digest) {
            sanitizer.report(&report, Fault::Race, || report.buffer_race(&subject(&report), other));
        }
    }
}

impl Accesses {
    /// For `Check::Bound`.
    pub fn bound(&mut self, sanitizer: &Sanitizer, event: &Event, action: Action, bytes: u32) {
        let bound_range = |lane| bytes_at(event.address(lane, 4), event.detail(lane, 6));
        let binding = |report: &Report, lane| report.binding(event.detail(lane, 0), event.detail(lane, 1));
        let mut lanes = real_lanes(event).peekable();
        while let Some(&first) = lanes.peek() {
            let range = bound_range(first);
            let found = self.lookups.find(&sanitizer.registry, range.clone());
            if let Some(dead) = &found.dead
                && !is_inline_block(event.shader, event.detail(first, 0))
            {
                let report = Report::of(event, first);
                sanitizer.report(&report, Fault::UseAfterFree, || {
                    report.gone(&binding(&report, first), &dead.describe())
                });
            }
            let is_of_interest = found.live.is_some() && (self.race_finder.is_some() || !found.is_settled());
            while let Some(lane) = lanes.next_if(|&lane| bound_range(lane) == range) {
                let offset = event.detail(lane, 2);
                let address = range.start + u64::from(offset);
                if !is_of_interest || address + u64::from(bytes) > range.end {
                    continue;
                }
                let access = Access {
                    event,
                    lane,
                    action,
                    address,
                    bytes,
                    digest: event.detail(lane, 3),
                };
                access.judge(sanitizer, found, self.race_finder.as_mut(), |report| {
                    format!("offset {offset} of {}", binding(report, lane))
                });
            }
        }
    }

    /// For `Check::Addressed`. An address that is in no buffer is left to [`Self::refuse_addresses`].
    pub fn addressed(&mut self, sanitizer: &Sanitizer, event: &Event, action: Action, bytes: u32) {
        for lane in real_lanes(event) {
            let address = event.address(lane, 0);
            let Some(buffer) = self.lookups.buffer(&sanitizer.registry, &bytes_at(address, bytes)) else {
                continue;
            };
            let access = Access {
                event,
                lane,
                action,
                address,
                bytes,
                digest: event.detail(lane, 2),
            };
            let found = self.lookups.find(&sanitizer.registry, buffer);
            access.judge(sanitizer, found, self.race_finder.as_mut(), |_| {
                format!("address {address:#x}")
            });
        }
    }

    /// For `Check::Address`. Gives a bit for each lane whose address is in no live buffer.
    pub fn refuse_addresses(&mut self, sanitizer: &Sanitizer, event: &Event, bytes: u32) -> u64 {
        let registry = &sanitizer.registry;
        let wanted = |lane| bytes_at(event.address(lane, 0), bytes);
        let is_refused = |&lane: &usize| self.lookups.buffer(registry, &wanted(lane)).is_none();
        let refused = event.lanes().filter(is_refused).fold(0, |bits, lane| bits | 1 << lane);
        if let Some(lane) = real_lanes(event).find(|lane| refused >> lane & 1 != 0) {
            let (report, wanted) = (Report::of(event, lane), wanted(lane));
            match registry.dead(&wanted) {
                Some(dead) => sanitizer.report(&report, Fault::UseAfterFree, || {
                    report.gone(
                        &format!("{bytes} bytes at address {:#x}", wanted.start),
                        &dead.describe(),
                    )
                }),
                None => sanitizer.report(&report, Fault::OutOfBounds, || {
                    report.stray(&wanted, registry.buffer_before(wanted.start))
                }),
            }
        }
        refused
    }

    /// For `Check::Image`. Without an action, the instruction only asks about the image.
    pub fn image(&mut self, sanitizer: &Sanitizer, event: &Event, action: Option<Action>) {
        let mut last = None;
        for lane in real_lanes(event) {
            let address = event.address(lane, 2);
            if last.replace(address) != Some(address)
                && let Some(descriptor) = event.image(lane).filter(|descriptor| descriptor.address() != 0)
            {
                self.view(sanitizer, event, lane, action, &descriptor);
            }
        }
    }

    /// A view counts as a whole, since which texels a sampler reads is not known here.
    fn view(
        &mut self,
        sanitizer: &Sanitizer,
        event: &Event,
        lane: usize,
        action: Option<Action>,
        view: &ImageDescriptor,
    ) {
        let registry = &sanitizer.registry;
        let report = Report::of(event, lane);
        let binding = || report.binding(event.detail(lane, 0), event.detail(lane, 1));
        let report_gone = |describe: &dyn Fn() -> String| {
            sanitizer.report(&report, Fault::UseAfterFree, || report.gone(&binding(), &describe()));
        };
        if let Some(destroyed) = self.lookups.destroyed_view(registry, view.identity()) {
            report_gone(&|| destroyed.describe());
        }
        let mut found = self.lookups.find(registry, view.memory());
        if let Some(dead) = &found.dead {
            report_gone(&|| dead.describe());
        }
        let (Some(action), Some(end)) = (action, found.live.as_ref().map(|live| live.range.end)) else {
            return;
        };
        if view.is_mipmapped() {
            // The other levels follow the first.
            found = self.lookups.find(registry, view.address()..end);
        }
        if action.reads() && found.is_all_unwritten() {
            sanitizer.report(&report, Fault::Uninitialised, || {
                report.unwritten(&format!("{}, a view of {}", binding(), found.describe()))
            });
        }
        if action.writes() {
            found.mark_all();
        }
    }
}
