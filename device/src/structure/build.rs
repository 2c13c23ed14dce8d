//! Builds and updates, as commands give them.

use ash::vk::AccelerationStructureBuildRangeInfoKHR as RangeInfo;
use parking_lot::Mutex;
use pipeline::ray::structure::{Header, Kind, MAX_DEPTH};

use super::fit::Fitting;
use super::input::{Geometry, Input, Resolve};
use super::layout::{Layout, Place, leaf_capacity};
use super::parallel::{GRAIN, for_each_run};
use super::split::{Item, Quality};
use super::tree::Tree;
use crate::memory::ALIGNMENT;
use crate::{Engine, Error, Result};

/// Builds of up to this many primitives run side by side, each on one worker.
const SMALL_BUILD: usize = 16 * GRAIN;

/// Which primitives of each geometry a build takes.
pub enum Ranges {
    Direct(Vec<RangeInfo>),
    /// They are read when the build runs.
    Indirect {
        address: u64,
        stride: u32,
    },
}

/// A build or an update of one structure.
pub struct Build {
    pub is_top: bool,
    pub geometries: Vec<Geometry>,
    pub ranges: Ranges,
    pub quality: Quality,
    /// In an update, the structure that it starts from.
    pub source: Option<Place>,
    pub destination: Place,
    /// The address of [`Sizes::build_scratch`] bytes.
    pub scratch: u64,
    /// Only on the host, where instances name their structures by handles.
    pub resolve: Option<Resolve>,
}

/// The memory that a build needs, in bytes.
pub struct Sizes {
    pub structure: u64,
    pub build_scratch: u64,
    pub update_scratch: u64,
}

impl Sizes {
    /// For a build of up to this many primitives.
    pub fn new(is_top: bool, has_boxes: bool, primitives: u64) -> Sizes {
        Sizes {
            structure: Layout::largest(leaf_kind(is_top, has_boxes), primitives as usize).size(),
            build_scratch: primitives * size_of::<Item>() as u64 + ALIGNMENT,
            // An update needs none, but programs make a buffer of this size.
            update_scratch: ALIGNMENT,
        }
    }
}

fn leaf_kind(is_top: bool, has_boxes: bool) -> Kind {
    match (is_top, has_boxes) {
        (true, _) => Kind::Instance,
        (false, true) => Kind::Box,
        (false, false) => Kind::Triangles,
    }
}

/// Runs builds that do not depend on each other.
///
/// # Safety
/// All the memory and structures that they name must be alive, and what they write in no other use.
pub unsafe fn build_all(engine: &Engine, builds: &[Build]) -> Result<()> {
    let mut small = Vec::new();
    for build in builds {
        // SAFETY: the caller's promise.
        let input = unsafe { build.input(engine) }?;
        if input.count <= SMALL_BUILD && builds.len() > 1 {
            small.push((build, input));
        } else {
            // SAFETY: the caller's promise.
            unsafe { build.run(engine, &input) }?;
        }
    }
    let outcome = Mutex::new(Ok(()));
    engine.pool.for_each(small.len(), |_, index| {
        let (build, input) = &small[index];
        // SAFETY: the caller's promise.
        if let Err(error) = engine.pool.narrowed(1, || unsafe { build.run(engine, input) }) {
            *outcome.lock() = Err(error);
        }
    });
    outcome.into_inner()
}

impl Build {
    /// # Safety
    /// As for [`build_all`], while the result is used.
    unsafe fn input(&self, engine: &Engine) -> Result<Input> {
        let kinds = || self.geometries.iter().map(|geometry| geometry.shape.kind());
        let kind = leaf_kind(self.is_top, kinds().next() == Some(Kind::Box));
        if let Some(index) = kinds().position(|other| other != kind) {
            let reason = format!("geometry {index} is of the wrong type for its acceleration structure");
            return Err(Error::invalid(reason));
        }
        let range = |index: usize| match self.ranges {
            Ranges::Direct(ref ranges) => ranges.get(index).copied().unwrap_or_default(),
            // SAFETY: the caller's promise: there is a range for each geometry.
            Ranges::Indirect { address, stride } => unsafe {
                ((address + index as u64 * u64::from(stride)) as *const RangeInfo).read_unaligned()
            },
        };
        let ranges: Vec<RangeInfo> = (0..self.geometries.len()).map(range).collect();
        // SAFETY: the caller's promise.
        let mut input = unsafe { Input::new(kind, &self.geometries, &ranges, self.resolve) }?;
        input.check_instances(engine);
        Ok(input)
    }

    /// # Safety
    /// As for [`build_all`].
    unsafe fn run(&self, engine: &Engine, input: &Input) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.source {
                Some(source) => self.update(engine, input, source),
                None => self.build(engine, input),
            }
        }
    }

    /// # Safety
    /// As for [`build_all`].
    unsafe fn build(&self, engine: &Engine, input: &Input) -> Result<()> {
        if self.scratch == 0 && input.count > 0 {
            return Err(Error::invalid(
                "the build of an acceleration structure has no scratch memory",
            ));
        }
        let scratch = self.scratch.max(1).next_multiple_of(ALIGNMENT);
        // SAFETY: the caller's promise: the scratch memory has room for this many, and any bytes are an item.
        let items = unsafe { std::slice::from_raw_parts_mut(scratch as *mut Item, input.count) };
        for_each_run(engine, items, input.count, |first, run| {
            for (item, name) in run.iter_mut().zip(input.names_from(first)) {
                *item = Item::new(input.bounds(name), name);
            }
        })?;
        let tree = Tree::new(engine, items, self.quality, leaf_capacity(input.kind))?;
        let layout = Layout {
            leaves: input.kind,
            primitives: input.count,
            nodes: tree.branches.len(),
        };
        let place = self.destination;
        place.require_room(layout)?;
        let fitting = Fitting {
            place,
            layout,
            input,
            fresh: Some((&tree.branches, items)),
        };
        let gap = layout.leaf_offset(input.count)..layout.node_offset(0);
        // SAFETY: the caller's promise, and there is room for the layout.
        unsafe {
            place.at::<u8>(gap.start).write_bytes(0, gap.len());
            // If the build is stopped, rays on other queues must not follow half of a tree.
            (*place.at::<Header>(0)).signature = 0;
            fitting.run(engine, &tree.level_ends)?;
            place.at::<Header>(0).write(layout.header(tree.level_ends));
        }
        Ok(())
    }

    /// # Safety
    /// As for [`build_all`].
    unsafe fn update(&self, engine: &Engine, input: &Input, source: Place) -> Result<()> {
        // SAFETY: the caller's promise.
        let layout = unsafe { source.layout() }?;
        if layout.primitives != input.count || layout.leaves != input.kind && input.count > 0 {
            return Err(Error::invalid(format!(
                "an update has {} primitives ({:?}), but its acceleration structure was built with {} ({:?})",
                input.count, input.kind, layout.primitives, layout.leaves
            )));
        }
        let place = self.destination;
        let fitting = Fitting {
            place,
            layout,
            input,
            fresh: None,
        };
        // SAFETY: the caller's promise, and the destination holds the structure before it is fitted.
        unsafe {
            if source.address() != place.address() {
                source.copy_to(place)?;
            }
            let level_ends: [u32; MAX_DEPTH] = (*place.at::<Header>(0)).level_ends;
            fitting.run(engine, &level_ends)
        }
    }
}
