//! What happens to the attachments of a tile before and after its draws: loading, clearing, storing and resolving.

use pipeline::context::Context;
use pipeline::raster::tile::TileResolveJob;

use super::memory::{Region, TileMemory};
use crate::Result;
use crate::render::attachments::{Rect, RenderTarget, RenderTargets};
use crate::render::binning::bins;

/// With up to this many primitives, only the part of a tile that they reach is loaded and stored.
const FEW_PRIMITIVES: usize = 16;

/// How far a run of the tiles brings the attachments. Each goal includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// The queued work is done.
    Drawn,
    /// Tiles without work are cleared too.
    Stored,
    /// The resolves are done.
    Resolved,
    /// The pass ends, so not all attachments need be kept.
    Ended,
}

/// The blocks that some primitives reach, if they are few.
///
/// # Safety
/// The addresses must come from bins that have not been reset.
pub unsafe fn reach(primitives: &[u64]) -> Option<Rect> {
    if primitives.len() > FEW_PRIMITIVES {
        return None;
    }
    // SAFETY: the caller's promise.
    let boxes = primitives.iter().map(|&primitive| unsafe { bins::bounds(primitive) });
    let all = boxes.reduce(Rect::union).unwrap_or_default();
    Some(Rect {
        min: all.min.map(|pixel| pixel & !3),
        end: all.end.map(|pixel| (pixel + 3) & !3),
    })
}

/// One layer of a tile, in one run.
pub struct Contents<'a> {
    pub targets: &'a RenderTargets,
    /// Whether the load operations are still to do.
    pub first: bool,
    pub goal: Goal,
    /// The part of the tile that is in the render area.
    pub region: Region,
    /// What the work may touch, if that is known.
    pub reach: Option<Rect>,
    /// A bit for each attachment that the work touches.
    pub uses: u16,
    /// A bit for each attachment that it may change.
    pub writes: u16,
}

impl Contents<'_> {
    fn samples(&self) -> u32 {
        self.targets.samples.unwrap_or(1)
    }

    fn clear(&self, target: &RenderTarget) -> Option<[u32; 4]> {
        target.clear.filter(|_| self.first)
    }

    fn resolves(&self, target: &RenderTarget) -> bool {
        self.goal >= Goal::Resolved && target.resolve.is_some()
    }

    /// The part of an attachment that passes through the tile.
    fn part(&self, target: &RenderTarget) -> Region {
        let rest_is_resolved = self.first && self.targets.were_resolved;
        let needs_all = self.clear(target).is_some() || (self.resolves(target) && !rest_is_resolved);
        match self.reach {
            Some(reach) if !needs_all => Region {
                rect: self.region.rect.intersection(reach),
                ..self.region
            },
            _ => self.region,
        }
    }

    /// Makes the tile ready for its work.
    pub fn load(&self, memory: &mut TileMemory) {
        for target in &self.targets.list {
            let is_used = self.uses & target.bit != 0;
            match self.clear(target) {
                Some(words) if is_used => memory.fill(target.planes, self.samples(), None, words),
                // Undefined contents are loaded too, so that they don't depend on which worker has the tile.
                None if is_used || self.resolves(target) => {
                    memory.load(target.planes, &target.surface, self.part(target));
                }
                _ => {}
            }
        }
    }

    /// Brings the images up to date after the work.
    pub fn store(&self, memory: &mut TileMemory, context: &mut Context) -> Result<()> {
        for target in &self.targets.list {
            let clear = self.clear(target);
            let keep = target.keep || self.goal < Goal::Ended;
            let resolve = target.resolve.as_ref().filter(|_| self.resolves(target));
            let part = self.part(target);
            if let Some(words) = clear.filter(|_| self.uses & target.bit == 0) {
                let kept = keep.then_some(&target.surface);
                let resolved = resolve.map(|resolve| &resolve.surface);
                kept.into_iter()
                    .chain(resolved)
                    .for_each(|surface| part.fill(surface, words));
                continue;
            }
            if keep && (clear.is_some() || self.writes & target.bit != 0) {
                memory.store(target.planes, self.samples(), &target.surface, part);
            }
            if let Some(resolve) = resolve.filter(|_| !part.rect.is_empty()) {
                if let Some(routine) = &resolve.routine {
                    let planes = memory.reserve(0);
                    // SAFETY: the routine touches only this attachment's planes, which the tile has.
                    unsafe { routine.run(&mut TileResolveJob { planes }, context) }?;
                }
                memory.store(target.planes, 1, &resolve.surface, part);
            }
        }
        Ok(())
    }
}
