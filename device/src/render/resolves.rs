//! Which resolve targets are up to date, so that a pass need only resolve what it changes.
//!
//! That is known only within one submission, and only while nothing else may have written to either image.

use std::ops::Range;

use ash::vk;

use super::attachments::{Rect, RenderTarget, RenderTargets};
use crate::image::Surface;
use crate::memory::overlap;

/// The resolves that are remembered.
const MOST_RESOLVES: usize = 16;

#[derive(PartialEq)]
struct Resolve {
    /// The multisampled attachment, and where it is resolved to.
    surfaces: [Surface; 2],
    mode: vk::ResolveModeFlags,
    area: Rect,
    layers: u32,
    view_mask: u32,
}

impl Resolve {
    fn of(targets: &RenderTargets, target: &RenderTarget) -> Option<Self> {
        let resolve = target.resolve.as_ref()?;
        Some(Self {
            surfaces: [target.surface, resolve.surface],
            mode: resolve.mode,
            area: targets.area,
            layers: targets.layers,
            view_mask: targets.view_mask,
        })
    }
}

/// The resolves that would change nothing if they were done again.
#[derive(Default)]
pub struct Resolves(Vec<Resolve>);

impl Resolves {
    /// Whether all resolves of a pass are among them.
    pub fn cover(&self, targets: &RenderTargets) -> bool {
        let mut resolves = targets.list.iter().filter_map(|target| Resolve::of(targets, target));
        resolves.all(|resolve| self.0.contains(&resolve))
    }

    /// Notes the end of a pass.
    pub fn add(&mut self, targets: &RenderTargets) {
        for surface in targets.surfaces() {
            self.forget(&surface.memory());
        }
        if targets.images.is_none() {
            return;
        }
        let kept = targets.list.iter().filter(|target| target.keep);
        self.0.extend(kept.filter_map(|target| Resolve::of(targets, target)));
        self.0.drain(..self.0.len().saturating_sub(MOST_RESOLVES));
    }

    /// Notes a write to some memory.
    #[inline]
    pub fn forget(&mut self, written: &Range<u64>) {
        let is_written = |surface: &Surface| overlap(&surface.memory(), written);
        self.0.retain(|resolve| !resolve.surfaces.iter().any(is_written));
    }
}
