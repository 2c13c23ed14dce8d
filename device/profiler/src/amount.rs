//! The quantities that are measured.

use std::ops::AddAssign;

use serde::Serialize;

macro_rules! counts {
    ($($(#[$meaning:meta])* $name:ident,)*) => {
        /// Numbers that follow from a program's commands alone, whatever the back end and the number of workers.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        pub struct Counts {
            $($(#[$meaning])* pub $name: u64,)*
        }

        impl Counts {
            /// Each count with its name.
            pub(crate) fn named(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name),)*].into_iter()
            }

            #[inline]
            fn combined(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
                Self { $($name: combine(self.$name, other.$name),)* }
            }
        }
    };
}

counts! {
    /// Instances of dynamic rendering, and subpasses.
    renderings,
    /// The pixels of their render areas, in all layers and views.
    pixels,
    draws,
    /// Vertices or indices, of all instances and views.
    vertices,
    /// What the last vertex stage gave the rasteriser, before culling and clipping.
    primitives,
    /// The pixels that primitives covered, before any test.
    fragments,
    /// Those left for a fragment shader by tests that can run before it.
    shaded_fragments,
    dispatches,
    /// Of dispatches, and of the first stage of draws of meshes.
    workgroups,
    /// Commands that trace rays with a pipeline.
    launches,
    /// Of compute and ray generation shaders.
    invocations,
    /// Acceleration structures that were built or updated.
    builds,
    /// Regions that were copied, filled, cleared, blitted or resolved.
    transfers,
    /// What those wrote.
    transferred_bytes,
}

impl Counts {
    /// The greater of each count.
    pub(crate) fn max(&self, other: &Self) -> Self {
        self.combined(other, u64::max)
    }

    /// The fragments for each pixel, if anything was rendered.
    pub(crate) fn overdraw(&self) -> Option<f64> {
        (self.pixels > 0).then(|| self.fragments as f64 / self.pixels as f64)
    }
}

impl AddAssign<&Self> for Counts {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        *self = self.combined(other, u64::saturating_add);
    }
}

/// Some work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    /// The time that threads spent on it, added up.
    pub time: u64,
    /// The part of that which made and binned primitives.
    pub geometry_time: u64,
    pub counts: Counts,
}

impl AddAssign<&Self> for Amount {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        self.time += other.time;
        self.geometry_time += other.geometry_time;
        self.counts += &other.counts;
    }
}

/// A stretch of time on the monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// The span that changes no other in a [union](Self::union).
    pub const NONE: Self = Self {
        start: u64::MAX,
        end: 0,
    };

    /// From the earlier start to the later end.
    pub fn union(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }

    pub fn length(self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::NONE
    }
}
