//! What the draws of a pass touch besides its attachments. It decides which other passes they may run with.

use std::ops::Range;

use compiler::ir::{ShaderStage, Usage};
use pipeline::descriptor::Bindings;
use pipeline::lower::bound_images;

use crate::stages::Shaders;
use crate::state::Draw;

/// The image descriptors that are looked at for one pass. With more, it has enough work to run by itself.
const MOST_IMAGES: usize = 1024;

/// A summary of the draws of a pass.
#[derive(Default)]
pub struct Footprint<'a> {
    /// An address within each image that may be read.
    images: Vec<u64>,
    /// Whether there are more images than are listed.
    is_incomplete: bool,
    /// Whether a draw may write to a buffer or a storage image.
    pub has_side_effects: bool,
    /// The most work for one fragment, in the units of `ShaderInfo::cost`.
    pub fragment_cost: u64,
    /// Whether a fragment shader can tell which fragments run together.
    pub sees_subgroups: bool,
    /// What the last draw that was looked at used.
    latest: Option<(&'a Shaders, &'a Bindings)>,
}

impl<'a> Footprint<'a> {
    /// Adds a draw. Returns whether that may have changed anything.
    ///
    /// # Safety
    /// The draw's sets must be alive.
    #[inline]
    pub unsafe fn add(&mut self, draw: &Draw<'a>) -> bool {
        let same_sets = |bindings: &Bindings| {
            let mut pairs = bindings.sets.iter().zip(&draw.bindings.sets);
            pairs.all(|(earlier, set)| earlier.data == set.data)
        };
        match self.latest {
            Some((shaders, bindings)) if std::ptr::eq(shaders, draw.shaders) => {
                if !self.is_known() || same_sets(bindings) {
                    return false;
                }
            }
            _ => self.add_shaders(draw.shaders),
        }
        self.latest = Some((draw.shaders, draw.bindings));
        if self.is_known() {
            // SAFETY: the caller's promise.
            unsafe { self.add_images(draw) };
        }
        true
    }

    /// Makes the next draw count as different from those before it.
    pub fn forget_latest(&mut self) {
        self.latest = None;
    }

    fn add_shaders(&mut self, shaders: &Shaders) {
        let usage: Usage = shaders.iter().map(|shader| shader.info().usage).collect();
        self.has_side_effects |= usage.contains(Usage::SIDE_EFFECTS);
        self.is_incomplete |= usage.contains(Usage::INDEXED_IMAGES);
        if let Some(fragment) = shaders.get(ShaderStage::Fragment) {
            self.sees_subgroups |= fragment.info().usage.contains(Usage::SUBGROUPS);
            self.fragment_cost = self.fragment_cost.max(fragment.info().cost.unwrap_or(u64::MAX));
        }
    }

    /// # Safety
    /// The draw's sets must be alive.
    unsafe fn add_images(&mut self, draw: &Draw) {
        for shader in draw.shaders.iter() {
            // SAFETY: the caller's promise.
            self.images.extend(unsafe { bound_images(shader, draw.bindings) });
        }
        self.is_incomplete = self.images.len() > MOST_IMAGES;
    }

    /// Whether the draws write only their attachments, and all images that they read are known.
    pub fn is_known(&self) -> bool {
        !self.has_side_effects && !self.is_incomplete
    }

    /// How many images are listed so far.
    pub fn image_count(&self) -> usize {
        self.images.len()
    }

    /// Whether any of the listed images from `first` on is one of these, which are given by their memory.
    pub fn reads(&self, first: usize, images: &[Range<u64>]) -> bool {
        let is_read = |image: &Range<u64>| self.images[first..].iter().any(|address| image.contains(address));
        images.iter().any(is_read)
    }
}
