//! Splits a list of primitives in two, by a plane across one axis.
//!
//! The plane is chosen from a sample of a long list. So the upper levels of a tree cost little more than moving the
//! primitives, and the time of a build is nearly proportional to their number.

use bytemuck::{Pod, Zeroable};

use super::bounds::{Bounds, Vector, greater, lesser, zip};
use super::input::Name;

/// How planes are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quality {
    /// Through the middle of the longest axis.
    Fast,
    /// For the least surface area on either side, weighted by the leaves there (after Wald, "On fast Construction of
    /// SAH-based Bounding Volume Hierarchies").
    Good,
}

/// The primitives that a fast split looks at, in a list of at least twice as many.
const FAST_SAMPLES: usize = 16;
/// The same for a good split, which still looks at one in [`GOOD_MOST_STRIDE`].
const GOOD_SAMPLES: usize = 64;
const GOOD_MOST_STRIDE: usize = 32;
/// A list of up to this many primitives is sorted into fewer bins.
const SHORT_LIST: usize = 48;

/// A primitive during a build: its bounds, with its name in their fourth elements.
#[repr(transparent)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Item(Bounds);

impl Item {
    /// Makes the bits of a name a normal number. Some processors are slow on the others.
    const NORMAL: u32 = 1 << 30;

    #[inline(always)]
    pub fn new(mut bounds: Bounds, name: Name) -> Item {
        bounds.low[3] = f32::from_bits(name.geometry | Self::NORMAL);
        bounds.high[3] = f32::from_bits(name.primitive | Self::NORMAL);
        Item(bounds)
    }

    #[inline(always)]
    pub fn name(&self) -> Name {
        Name {
            geometry: self.0.low[3].to_bits() ^ Self::NORMAL,
            primitive: self.0.high[3].to_bits() ^ Self::NORMAL,
        }
    }

    #[inline(always)]
    fn doubled_centre(&self, axis: usize) -> f32 {
        self.0.low[axis % 4] + self.0.high[axis % 4]
    }
}

/// How a list has been split. Neither side is empty.
pub(super) struct Split {
    /// The primitives of the first side.
    pub first: usize,
    /// For each side, how much it would gain from being split in turn.
    pub weights: [f32; 2],
}

/// Primitives whose doubled centre lies below `position` go first. Inactive ones never do.
struct Plane {
    axis: usize,
    position: f32,
    /// The areas of the sides, where they are known.
    areas: Option<[f32; 2]>,
}

/// Reorders at least two primitives into two sides. `weight` is that of them all.
pub(super) fn split(items: &mut [Item], weight: f32, quality: Quality, leaf_capacity: usize) -> Split {
    let stride = match quality {
        Quality::Fast => (items.len() / FAST_SAMPLES).max(1),
        Quality::Good => (items.len() / GOOD_SAMPLES).clamp(1, GOOD_MOST_STRIDE),
    };
    let centres = centre_bounds(items, stride);
    let best = match quality {
        Quality::Fast => None,
        Quality::Good if items.len() <= SHORT_LIST => least_cost::<6>(items, stride, &centres, leaf_capacity),
        Quality::Good => least_cost::<16>(items, stride, &centres, leaf_capacity),
    };
    let plane = best.unwrap_or_else(|| middle(&centres));
    let mut first = partition(items, &plane);
    let length = items.len();
    let is_split = |first: usize| (1..length).contains(&first);
    if let Some(weights) = plane.areas.filter(|_| is_split(first)) {
        return Split { first, weights };
    }
    if !is_split(first) && stride > 1 {
        first = partition(items, &middle(&centre_bounds(items, 1)));
    }
    by_count(if is_split(first) { first } else { length / 2 }, length, weight)
}

/// Splits at least two primitives into halves, for a tree that must not get much deeper.
pub(super) fn halve(items: &mut [Item]) -> Split {
    let axis = centre_bounds(items, 1).longest_axis();
    let position = |item: &Item| lesser(item.doubled_centre(axis), f32::INFINITY);
    let name = |item: &Item| (item.name().geometry, item.name().primitive);
    items.sort_unstable_by(|a, b| position(a).total_cmp(&position(b)).then(name(a).cmp(&name(b))));
    let first = items.len() / 2;
    Split {
        first,
        weights: [first as f32, (items.len() - first) as f32],
    }
}

/// A split whose sides share the weight by their lengths.
fn by_count(first: usize, length: usize, weight: f32) -> Split {
    let each = weight / length as f32;
    Split {
        first,
        weights: [each * first as f32, each * (length - first) as f32],
    }
}

/// Visits one of every `stride` primitives. Which one varies, so that no pattern of a mesh is missed.
#[inline(always)]
fn for_each_sample(items: &[Item], stride: usize, mut visit: impl FnMut(&Bounds)) {
    /// 2³² over the golden ratio, whose multiples spread most evenly.
    const STEP: u32 = 0x9e37_79b9;
    if stride == 1 {
        return items.iter().for_each(|item| visit(&item.0));
    }
    let mut phase = 0u32;
    for run in items.chunks_exact(stride) {
        phase = phase.wrapping_add(STEP);
        visit(&run[((u64::from(phase) * stride as u64) >> 32) as usize].0);
    }
}

fn centre_bounds(items: &[Item], stride: usize) -> Bounds {
    let mut centres = Bounds::EMPTY;
    for_each_sample(items, stride, |item| {
        centres.include(&Bounds::point(item.doubled_centre()));
    });
    centres
}

fn middle(centres: &Bounds) -> Plane {
    let axis = centres.longest_axis();
    Plane {
        axis,
        position: 0.5 * (centres.low[axis] + centres.high[axis]),
        areas: None,
    }
}

/// The primitives whose centres lie in each of some equal slices of an axis.
#[derive(Clone, Copy)]
struct Bins<const BINS: usize> {
    bounds: [Bounds; BINS],
    counts: [u32; BINS],
}

/// Sorts a sample into the bins of all three axes. An inactive primitive goes into the last.
fn fill_bins<const BINS: usize>(items: &[Item], stride: usize, centres: &Bounds) -> [Bins<BINS>; 3] {
    /// Adding this leaves the nearest integer in the low bits.
    const TO_INTEGER: f32 = (1 << 23) as f32;
    let empty = Bins {
        bounds: [Bounds::EMPTY; BINS],
        counts: [0; BINS],
    };
    let mut axes = [empty; 3];
    let scale: Vector = zip([BINS as f32; 4], centres.size(), |bins, size| bins / size);
    for_each_sample(items, stride, |item| {
        let offsets = zip(item.doubled_centre(), centres.low, |centre, low| centre - low);
        let positions = zip(offsets, scale, |offset, scale| {
            greater(lesser(offset * scale - 0.5, BINS as f32 - 1.0), 0.0) + TO_INTEGER
        });
        for (bins, position) in axes.iter_mut().zip(positions) {
            let bin = usize::from(position.to_bits() as u8);
            bins.bounds[bin].include(item);
            bins.counts[bin] += stride as u32;
        }
    });
    axes
}

/// The best of the planes between bins, if any has primitives on both sides.
fn least_cost<const BINS: usize>(
    items: &[Item],
    stride: usize,
    centres: &Bounds,
    leaf_capacity: usize,
) -> Option<Plane> {
    let leaves = |count: u32| ((count + leaf_capacity as u32 - 1) >> leaf_capacity.ilog2()) as f32;
    // The area and the cost of the bins so far. Without primitives, that cost is NaN.
    let sweep = |(bounds, count): &mut (Bounds, u32), bins: &Bins<BINS>, bin: usize| {
        bounds.include(&bins.bounds[bin]);
        *count += bins.counts[bin];
        let area = bounds.half_area();
        (area, area * leaves(*count))
    };
    let mut least = f32::INFINITY;
    let mut best = None;
    for (axis, bins) in fill_bins::<BINS>(items, stride, centres).iter().enumerate() {
        let mut above = [(0.0, 0.0); BINS];
        let mut sum = (Bounds::EMPTY, 0);
        (1..BINS).rev().for_each(|bin| above[bin] = sweep(&mut sum, bins, bin));
        sum = (Bounds::EMPTY, 0);
        for (bin, (area_above, cost_above)) in above.into_iter().enumerate().skip(1) {
            let (area_below, cost_below) = sweep(&mut sum, bins, bin - 1);
            if cost_below + cost_above < least {
                least = cost_below + cost_above;
                best = Some((axis, bin, [area_below, area_above]));
            }
        }
    }
    best.map(|(axis, bin, areas)| Plane {
        axis,
        position: centres.low[axis] + centres.size()[axis] * (bin as f32 / BINS as f32),
        areas: Some(areas),
    })
}

/// Moves the primitives below a plane to the front, and counts them. Every step swaps, so that none has a branch.
fn partition(items: &mut [Item], plane: &Plane) -> usize {
    let mut below = 0;
    for index in 0..items.len() {
        let is_below = items[index].doubled_centre(plane.axis) < plane.position;
        items.swap(index, below);
        below += usize::from(is_below);
    }
    below
}
