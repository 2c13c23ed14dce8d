//! The sRGB transfer function in both directions.

use reactor::{Float, Int};

/// The linear value of an 8-bit code, which must be in 0 to 255.
pub fn decode(_code: Int) -> Float {
    todo!()
}

/// The 8-bit code nearest to a linear value, which is clamped first.
pub fn encode(_linear: Float) -> Int {
    todo!()
}
