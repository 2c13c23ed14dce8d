//! Makes the leaf of an instance.

use std::array::from_fn;

use ash::vk;
use pipeline::ray::structure::{ALIGNMENT, Header, Instance, Node, UNIT, WIDTH};

use super::bounds::{Bounds, Transform};
use super::fit::child_bounds;
use super::layout::Layout;

/// The leaf and the bounds of an instance. Without a built structure, or with a flat transform, no ray meets it.
///
/// # Safety
/// The address must be that of live memory for a structure.
pub(super) unsafe fn place(
    given: &vk::AccelerationStructureInstanceKHR,
    index: u32,
    address: u64,
) -> (Instance, Bounds) {
    let structure = address.next_multiple_of(ALIGNMENT);
    let object_to_world: Transform = bytemuck::cast(given.transform.matrix);
    let world_to_object = inverse(&object_to_world);
    let mut bounds = Bounds::EMPTY;
    // SAFETY: the caller's promise.
    if let (Some(root), Some(_)) = (unsafe { root(structure) }, world_to_object) {
        // The boxes of the root's children give a closer fit than that around them all, once they are turned.
        let children = (0..WIDTH).map(|slot| child_bounds(root, slot));
        for child in children.filter(Bounds::has_points) {
            bounds.include(&child.transformed(&object_to_world));
        }
    }
    let mask = given.instance_custom_index_and_mask.high_8();
    let offset_and_flags = given.instance_shader_binding_table_record_offset_and_flags;
    let instance = Instance {
        count: 1,
        index,
        geometry: 0,
        mask: mask.into(),
        world_to_object: world_to_object.unwrap_or_default(),
        structure,
        flags: offset_and_flags.high_8().into(),
        custom_index: given.instance_custom_index_and_mask.low_24(),
        object_to_world,
        table_offset: offset_and_flags.low_24(),
        unused: Default::default(),
    };
    let is_visible = mask != 0 && bounds.has_points();
    (instance, if is_visible { bounds } else { Bounds::EMPTY })
}

/// The root of a bottom-level structure, if that is what the memory holds.
///
/// # Safety
/// The address must be the aligned one of live memory for a structure, which does not change during `'a`.
unsafe fn root<'a>(structure: u64) -> Option<&'a Node> {
    // SAFETY: the caller's promise, and a built structure has the root that its header names.
    unsafe {
        let header = &*(structure as *const Header);
        let is_bottom = Layout::of(header).is_some_and(|layout| !layout.is_top());
        is_bottom.then(|| &*((structure + u64::from(header.root) * UNIT as u64) as *const Node))
    }
}

/// The columns of a transform's inverse, if it has one.
fn inverse(transform: &Transform) -> Option<[[f32; 4]; 4]> {
    let at = |row: usize, column: usize| f64::from(transform[row % 3][column % 3]);
    let cofactor = |row: usize, column: usize| {
        at(row + 1, column + 1) * at(row + 2, column + 2) - at(row + 1, column + 2) * at(row + 2, column + 1)
    };
    let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
    let columns: [[f64; 3]; 3] = from_fn(|column| from_fn(|row| cofactor(column, row) / determinant));
    let moved = |row: usize| {
        (0..3).fold(0.0, |sum, axis| {
            sum - columns[axis][row] * f64::from(transform[axis][3])
        })
    };
    let [x, y, z] = columns;
    // Adding zero makes a negative zero positive.
    let narrowed = |[x, y, z]: [f64; 3]| [x, y, z, 0.0].map(|value| value as f32 + 0.0);
    let inverse = [x, y, z, from_fn(moved)].map(narrowed);
    inverse
        .as_flattened()
        .iter()
        .all(|value| value.is_finite())
        .then_some(inverse)
}
