//! Packing on the host, with the same bits as generated code.

use super::Format;

/// The words of a texel for a clear value, given as 32-bit patterns (`VkClearColorValue::uint32`). Depth and
/// stencil go in element 0, with the format of their aspect.
pub fn pack_clear_value(_format: &Format, _value: [u32; 4]) -> [u32; 4] {
    todo!()
}
