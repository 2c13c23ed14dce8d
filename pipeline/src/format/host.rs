//! Packing on the host, with the same bits as generated code.

use reactor::{Function, Int, Long};

use super::{Format, pack};

/// The words of a texel for a clear value, given as 32-bit patterns (`VkClearColorValue::uint32`). Depth and
/// stencil go in element 0, with the format of their aspect. A 64-bit channel takes elements 0 and 1.
pub fn pack_clear_value(format: &Format, value: [u32; 4]) -> [u32; 4] {
    if format.widest_channel() == 64 {
        return value;
    }
    let mut packed = [0; 4];
    // Constants fold while a routine is built, so the generator itself does the arithmetic and nothing is compiled.
    Function::build("clear value", 4, |[]: [Long; 0]| {
        for (slot, word) in packed.iter_mut().zip(pack(format, value.map(Int::from))) {
            *slot = word.as_constant().expect("arithmetic on constants folds") as u32;
        }
    });
    packed
}
