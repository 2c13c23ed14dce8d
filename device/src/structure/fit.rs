//! Fits a tree to its primitives: copies them into the leaves, and works out the bounds from the bottom up.

use bytemuck::Zeroable;
use pipeline::ray::structure::{Instance, Kind, MAX_DEPTH, Node, OPAQUE, UNIT, WIDTH, row, tag};

use super::bounds::{Bounds, Vector, greater, lesser};
use super::input::{Input, Name, triangle_bounds};
use super::layout::{Layout, Place, leaf_capacity};
use super::parallel::for_each_run;
use super::split::Item;
use super::tree::Branch;
use crate::{Engine, Result};

/// About the primitives in the leaves of one node, for sharing out the work.
const PRIMITIVES_PER_NODE: usize = 16;

/// A structure that is being written.
pub(super) struct Fitting<'a> {
    pub place: Place,
    pub layout: Layout,
    pub input: &'a Input,
    /// In a build, the new nodes and the primitives in their order. An update keeps those that are there.
    pub fresh: Option<(&'a [Branch], &'a [Item])>,
}

impl Fitting<'_> {
    /// # Safety
    /// The place must be live memory in no other use, with room for the layout. Unless there is a fresh tree of that
    /// layout, it must hold one. `level_ends` are that tree's.
    pub unsafe fn run(&self, engine: &Engine, level_ends: &[u32; MAX_DEPTH]) -> Result<()> {
        let first_node = self.place.at(self.layout.node_offset(0));
        // SAFETY: the caller's promise. Any bytes are a node.
        let nodes: &mut [Node] = unsafe { std::slice::from_raw_parts_mut(first_node, self.layout.nodes) };
        for level in (0..MAX_DEPTH).rev() {
            let start = level.checked_sub(1).map_or(0, |above| level_ends[above] as usize);
            let end = level_ends[level] as usize;
            let (own, below) = nodes[start..].split_at_mut(end - start);
            let first_below = self.layout.node_place(end);
            let node_at = |place: u32| &below[(place - first_below) as usize / (size_of::<Node>() / UNIT)];
            for_each_run(engine, own, (end - start) * PRIMITIVES_PER_NODE, |first, run| {
                for (index, node) in run.iter_mut().enumerate() {
                    // SAFETY: the caller's promise, and each leaf is under only one node.
                    unsafe {
                        self.link(start + first + index, node);
                        self.fit(node, node_at);
                    }
                }
            })?;
        }
        Ok(())
    }

    /// The words of a leaf.
    fn leaf(&self, place: u32, count: usize) -> *mut [u32] {
        let words = count * self.layout.leaves.size() / 4;
        std::ptr::slice_from_raw_parts_mut(self.place.at(place as usize * UNIT), words)
    }

    /// In a build, gives a node its children, and its leaves the names of their primitives.
    ///
    /// # Safety
    /// The node's leaves must be live memory in no other use.
    unsafe fn link(&self, index: usize, node: &mut Node) {
        let Some((branches, items)) = self.fresh else { return };
        let layout = self.layout;
        let branch = &branches[index];
        let mut first_item = branch.first_item as usize;
        let mut next_node = branch.first_node as usize;
        for (slot, count) in branch.counts.into_iter().enumerate() {
            let count = count as usize;
            let tag = |kind| tag::of(slot, kind, !layout.is_top());
            (node.tags[slot], node.places[slot]) = if count == 0 {
                (tag::EMPTY, 0)
            } else if count > leaf_capacity(layout.leaves) {
                next_node += 1;
                (tag(Kind::Node), layout.node_place(next_node - 1))
            } else {
                let place = (layout.leaf_offset(first_item) / UNIT) as u32;
                // SAFETY: the caller's promise.
                write_names(unsafe { &mut *self.leaf(place, count) }, &items[first_item..][..count]);
                (tag(layout.leaves), place)
            };
            first_item += count;
        }
    }

    /// Fills in a node's leaves and its bounds.
    ///
    /// # Safety
    /// The node's leaves must be live memory in no other use, and have their names.
    unsafe fn fit<'a>(&self, node: &mut Node, node_at: impl Fn(u32) -> &'a Node) {
        for slot in 0..WIDTH {
            let place = node.places[slot];
            let bounds = match node.tags[slot] {
                tag::EMPTY => Bounds::EMPTY,
                tag if tag::is_node(tag) => node_bounds(node_at(place)),
                _ => {
                    // SAFETY: the caller's promise. A leaf starts with the number of its primitives.
                    let count = unsafe { (*self.leaf(place, 1))[row::COUNT] } as usize;
                    // SAFETY: as above.
                    self.fill(unsafe { &mut *self.leaf(place, count) }, count)
                }
            };
            for (axis, sides) in node.bounds.iter_mut().enumerate() {
                sides[0][slot] = bounds.low[axis];
                sides[1][slot] = bounds.high[axis];
            }
        }
    }

    /// Copies the primitives that a leaf names into it. Gives their bounds.
    fn fill(&self, leaf: &mut [u32], count: usize) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        for lane in 0..count {
            let name = Name {
                geometry: leaf[row::GEOMETRY * count + lane] & !OPAQUE,
                primitive: leaf[row::PRIMITIVE * count + lane],
            };
            bounds.include(&match self.layout.leaves {
                Kind::Triangles => self.fill_triangle(&mut leaf[row::CORNERS * count + lane..], count, name),
                Kind::Instance => self.fill_instance(leaf, name),
                _ => {
                    leaf[row::CORNERS] = 0;
                    self.input.bounds(name)
                }
            });
            leaf[row::GEOMETRY * count + lane] = self.input.geometry_word(name);
        }
        bounds
    }

    #[inline(always)]
    fn fill_triangle(&self, rows: &mut [u32], stride: usize, name: Name) -> Bounds {
        let corners = self.input.triangle(name).filter(|corners| !is_on_an_axis(corners));
        let written = corners.unwrap_or([[f32::NAN; 4]; 3]);
        for coordinate in 0..9 {
            rows[coordinate * stride] = written[coordinate / 3][coordinate % 3].to_bits();
        }
        corners.as_ref().map_or(Bounds::EMPTY, triangle_bounds)
    }

    fn fill_instance(&self, leaf: &mut [u32], name: Name) -> Bounds {
        let inactive = Instance {
            count: 1,
            index: name.primitive,
            ..Instance::zeroed()
        };
        let (instance, bounds) = self.input.instance(name).unwrap_or((inactive, Bounds::EMPTY));
        leaf.copy_from_slice(bytemuck::cast_slice(&[instance]));
        bounds
    }
}

fn write_names(leaf: &mut [u32], items: &[Item]) {
    let count = items.len();
    for (lane, item) in items.iter().enumerate() {
        leaf[row::COUNT * count + lane] = count as u32;
        leaf[row::PRIMITIVE * count + lane] = item.name().primitive;
        leaf[row::GEOMETRY * count + lane] = item.name().geometry;
    }
}

/// Whether a triangle is a line along an axis, or a point. Rounding could give that some area, which Vulkan forbids.
#[inline(always)]
fn is_on_an_axis([a, b, c]: &[Vector; 3]) -> bool {
    let is_flat = |axis: usize| u32::from((a[axis] == b[axis]) & (a[axis] == c[axis]));
    is_flat(0) + is_flat(1) + is_flat(2) >= 2
}

/// The bounds of one child of a node.
pub(super) fn child_bounds(node: &Node, slot: usize) -> Bounds {
    let side = |side: usize| {
        let [x, y, z] = &node.bounds;
        [x[side][slot], y[side][slot], z[side][slot], 0.0]
    };
    Bounds {
        low: side(0),
        high: side(1),
    }
}

fn node_bounds(node: &Node) -> Bounds {
    let mut bounds = Bounds::EMPTY;
    for (axis, [lows, highs]) in node.bounds.iter().enumerate() {
        bounds.low[axis] = lows.iter().copied().fold(f32::INFINITY, lesser);
        bounds.high[axis] = highs.iter().copied().fold(f32::NEG_INFINITY, greater);
    }
    bounds
}
