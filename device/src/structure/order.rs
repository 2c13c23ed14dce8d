//! The orders in which rays visit the children of a node.

use std::array::from_fn;

use pipeline::ray::structure::{Node, WIDTH, tag};

/// An octant has a bit for each axis along which its rays go backward. This is the one of all three.
const OPPOSITE: usize = 0b111;

/// Sorts the children of a node by their centres, along the diagonal of each octant.
pub(super) fn write_orders(node: &mut Node) {
    let centres = node
        .bounds
        .map(|[low, high]| from_fn::<f32, WIDTH, _>(|slot| low[slot] + high[slot]));
    let mut orders = [0; WIDTH];
    for octant in 0..=OPPOSITE / 2 {
        let [x, y] = [0, 1].map(|axis| if octant >> axis & 1 == 0 { 1.0 } else { -1.0 });
        let keys: [i32; WIDTH] =
            from_fn(|slot| key(x * centres[0][slot] + y * centres[1][slot] + centres[2][slot], slot));
        let mut turns = [0u32; WIDTH];
        for other in keys {
            turns = from_fn(|slot| turns[slot] + u32::from(other < keys[slot]));
        }
        for (slot, turn) in turns.into_iter().enumerate() {
            let turn = turn as usize % WIDTH;
            orders[turn] |= (slot as u32) << tag::order_shift(octant);
            orders[WIDTH - 1 - turn] |= (slot as u32) << tag::order_shift(octant ^ OPPOSITE);
        }
    }
    node.tags = from_fn(|slot| node.tags[slot] & tag::CHILD | orders[slot]);
}

/// An integer that rises with a child's position, and differs from those of the other slots.
#[inline(always)]
fn key(position: f32, slot: usize) -> i32 {
    // The centre of an empty box is a NaN, whose bits depend on the processor.
    let bits = if position.is_nan() {
        0
    } else {
        position.to_bits().cast_signed()
    };
    let rising = bits ^ (bits >> 31 & i32::MAX);
    rising & !(WIDTH as i32 - 1) | slot as i32
}
