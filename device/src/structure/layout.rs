//! Where the parts of a structure lie in its memory.

use pipeline::ray::structure::{ALIGNMENT, Header, Instance, Kind, MAX_DEPTH, Node, UNIT, WIDTH};

use crate::buffer::BufferRange;
use crate::memory;
use crate::{Error, Result};

/// The most bytes that are lost before a structure's aligned start.
const PADDING: u64 = ALIGNMENT - memory::ALIGNMENT;

/// The most primitives in a leaf.
pub(super) fn leaf_capacity(kind: Kind) -> usize {
    if kind == Kind::Triangles { WIDTH } else { 1 }
}

/// The counts that decide a structure's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub leaves: Kind,
    pub primitives: usize,
    pub nodes: usize,
}

impl Layout {
    /// The largest structure of this many primitives.
    ///
    /// A node has fewer than eight children only if all are leaves, and it has more primitives than fit in one leaf.
    /// Each other node adds seven children to the tree.
    pub fn largest(leaves: Kind, primitives: usize) -> Layout {
        let sevenths = if leaves == Kind::Triangles { 1 } else { 4 };
        Layout {
            leaves,
            primitives,
            nodes: primitives * sevenths / 7 + 1,
        }
    }

    /// The layout that a header describes; `None` if it is not that of a structure.
    pub fn of(header: &Header) -> Option<Layout> {
        let kinds: &[Kind] = match header.signature {
            Header::TOP => &[Kind::Instance],
            Header::BOTTOM => &[Kind::Triangles, Kind::Box],
            _ => &[],
        };
        let layout = Layout {
            leaves: *kinds.iter().find(|&&kind| kind as u32 == header.leaves)?,
            primitives: header.primitives as usize,
            nodes: header.level_ends[MAX_DEPTH - 1] as usize,
        };
        (layout.nodes > 0 && header.root == layout.node_place(0)).then_some(layout)
    }

    /// The header, given how many nodes there are down to each level.
    pub fn header(&self, level_ends: [u32; MAX_DEPTH]) -> Header {
        Header {
            signature: if self.is_top() { Header::TOP } else { Header::BOTTOM },
            root: self.node_place(0),
            leaves: self.leaves as u32,
            primitives: self.primitives as u32,
            level_ends,
            unused: Default::default(),
        }
    }

    pub fn is_top(&self) -> bool {
        self.leaves == Kind::Instance
    }

    /// The offset of the leaf that starts with this primitive, in the order of the tree.
    pub fn leaf_offset(&self, primitive: usize) -> usize {
        size_of::<Header>() + primitive * self.leaves.size()
    }

    pub fn node_offset(&self, node: usize) -> usize {
        self.leaf_offset(self.primitives).next_multiple_of(align_of::<Node>()) + node * size_of::<Node>()
    }

    pub fn node_place(&self, node: usize) -> u32 {
        (self.node_offset(node) / UNIT) as u32
    }

    /// The bytes from the header to the last node.
    pub fn bytes(&self) -> usize {
        self.node_offset(self.nodes)
    }

    /// The size to create a structure with.
    pub fn size(&self) -> u64 {
        self.bytes() as u64 + PADDING
    }

    /// The number of instances.
    pub fn instances(&self) -> usize {
        if self.is_top() { self.primitives } else { 0 }
    }
}

/// The memory of a structure, from its aligned start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(BufferRange);

impl Place {
    pub(super) fn new(range: BufferRange) -> Place {
        let padding = range.address.next_multiple_of(ALIGNMENT) - range.address;
        Place(BufferRange {
            address: range.address + padding,
            size: range.size.saturating_sub(padding),
        })
    }

    /// The address by which shaders and instances name the structure.
    pub fn address(self) -> u64 {
        self.0.address
    }

    /// The address of a `T` at an offset.
    pub(super) fn at<T>(self, offset: usize) -> *mut T {
        self.0.pointer().wrapping_add(offset).cast()
    }

    /// Fails unless a structure of this layout fits.
    pub(super) fn require_room(self, layout: Layout) -> Result<()> {
        if layout.bytes() as u64 <= self.0.size {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the acceleration structure at {:#x} has room for {} bytes, and needs {}",
            self.address(),
            self.0.size,
            layout.bytes()
        )))
    }

    /// The layout of the structure that is here, which lies within the place.
    ///
    /// # Safety
    /// The memory must be alive.
    pub(super) unsafe fn layout(self) -> Result<Layout> {
        let has_header = self.0.size >= size_of::<Header>() as u64;
        // SAFETY: the caller's promise; the place is aligned, and any bytes are a header.
        let layout = has_header.then(|| Layout::of(unsafe { &*self.at(0) })).flatten();
        let layout = layout.ok_or_else(|| {
            let address = self.address();
            Error::invalid(format!("the acceleration structure at {address:#x} has not been built"))
        })?;
        self.require_room(layout).map(|()| layout)
    }

    /// The instances of the structure that is here.
    pub(super) fn instances(self, layout: Layout) -> *mut [Instance] {
        std::ptr::slice_from_raw_parts_mut(self.at(layout.leaf_offset(0)), layout.instances())
    }

    /// Copies the structure that is here. It never has gaps, so a compacting copy is the same.
    ///
    /// # Safety
    /// The memory of both places must be alive, and the destination in no other use.
    pub unsafe fn copy_to(self, destination: Place) -> Result<()> {
        // SAFETY: the caller's promise.
        let layout = unsafe { self.layout() }?;
        destination.require_room(layout)?;
        // SAFETY: the caller's promise, and both have room for the layout.
        unsafe { destination.at::<u8>(0).copy_from(self.at(0), layout.bytes()) };
        Ok(())
    }
}
