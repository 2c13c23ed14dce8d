//! Boxes along the axes. Their vectors have a fourth element, so that each operation becomes one SIMD instruction.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

/// x, y, z, and one more number that takes no part.
pub(super) type Vector = [f32; 4];

/// An affine transform, by row and then column.
pub(super) type Transform = [[f32; 4]; 3];

#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Bounds {
    pub low: Vector,
    pub high: Vector,
}

/// Unlike `f32::min`, this has the same result for zeros of either sign on all processors. A NaN in `new` gives `old`.
#[inline(always)]
pub(super) fn lesser(new: f32, old: f32) -> f32 {
    if new < old { new } else { old }
}

/// See [`lesser`].
#[inline(always)]
pub(super) fn greater(new: f32, old: f32) -> f32 {
    if new > old { new } else { old }
}

/// Combines two vectors element by element.
#[inline(always)]
pub(super) fn zip(a: Vector, b: Vector, combine: impl Fn(f32, f32) -> f32) -> Vector {
    [
        combine(a[0], b[0]),
        combine(a[1], b[1]),
        combine(a[2], b[2]),
        combine(a[3], b[3]),
    ]
}

impl Bounds {
    /// Contains nothing. Its centre is NaN.
    pub const EMPTY: Bounds = Bounds {
        low: [f32::INFINITY; 4],
        high: [f32::NEG_INFINITY; 4],
    };

    #[inline(always)]
    pub fn point(point: Vector) -> Bounds {
        Bounds {
            low: point,
            high: point,
        }
    }

    /// Grows to contain `other`, whose NaNs are ignored.
    #[inline(always)]
    pub fn include(&mut self, other: &Bounds) {
        self.low = zip(other.low, self.low, lesser);
        self.high = zip(other.high, self.high, greater);
    }

    /// Twice the centre, which orders boxes just as well.
    #[inline(always)]
    pub fn doubled_centre(&self) -> Vector {
        zip(self.low, self.high, |low, high| low + high)
    }

    #[inline(always)]
    pub fn size(&self) -> Vector {
        zip(self.high, self.low, |high, low| high - low)
    }

    /// Half the area of the surface, to which the share of rays that meet the box is proportional.
    #[inline(always)]
    pub fn half_area(&self) -> f32 {
        let [x, y, z, _] = self.size();
        x * y + (x + y) * z
    }

    /// The axis along which the box is longest.
    #[inline(always)]
    pub fn longest_axis(&self) -> usize {
        let [x, y, z, _] = self.size();
        if z > greater(x, y) { 2 } else { usize::from(y > x) }
    }

    /// Whether the box contains any point. With a NaN it does not.
    pub fn has_points(&self) -> bool {
        (0..3).all(|axis| self.low[axis] <= self.high[axis])
    }

    /// A box around the transformed one, with room for the rounding of rays that are transformed the other way.
    pub fn transformed(&self, transform: &Transform) -> Bounds {
        const ROUNDING: f32 = 8.0 * f32::EPSILON;
        let mut result = Bounds::point([0.0; 4]);
        for (axis, row) in transform.iter().enumerate() {
            let [mut low, mut high, mut magnitude] = [row[3], row[3], row[3].abs()];
            // A factor of zero would make a NaN of an endless box.
            for column in (0..3).filter(|&column| row[column] != 0.0) {
                let [a, b] = [self.low[column] * row[column], self.high[column] * row[column]];
                low += lesser(a, b);
                high += greater(a, b);
                magnitude += greater(a.abs(), b.abs());
            }
            result.low[axis] = low - magnitude * ROUNDING;
            result.high[axis] = high + magnitude * ROUNDING;
        }
        result
    }
}

/// A point times a transform.
pub(super) fn transform_point(transform: &Transform, [x, y, z, _]: Vector) -> Vector {
    from_fn(|axis| {
        transform
            .get(axis)
            .map_or(0.0, |row| row[0] * x + row[1] * y + row[2] * z + row[3])
    })
}
