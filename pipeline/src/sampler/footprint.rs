//! The ellipse that a pixel covers in an image, for anisotropic filtering.
//!
//! The two gradients are the columns of a matrix J that maps a circle on the screen to this ellipse. They are its axes
//! only if it lies along the screen's. In general the axes are the eigenvectors of J Jᵀ, and their squared lengths its
//! eigenvalues (Heckbert, "Fundamentals of Texture Mapping and Image Warping").

use reactor::Float;

/// An ellipse, in texels.
pub(super) struct Ellipse {
    /// The squared length of the major axis.
    pub major_squared: Float,
    /// The length of the major axis over that of the minor one. NaN for a point.
    pub elongation: Float,
    /// The major axis as a vector. Not finite for a circle, which has none.
    pub major_axis: [Float; 2],
}

impl Ellipse {
    /// Takes the change of the texel coordinates `u` and `v` along the screen's x and y.
    pub fn new([[u_x, v_x], [u_y, v_y]]: [[Float; 2]; 2]) -> Ellipse {
        let along_u = u_x.mul_add(u_x, u_y * u_y);
        let along_v = v_x.mul_add(v_x, v_y * v_y);
        let skew = u_x.mul_add(v_x, u_y * v_y);
        let half_difference = (along_u - along_v) * 0.5;
        // The eigenvalues lie this far on either side of their mean.
        let spread = half_difference.mul_add(half_difference, skew * skew).sqrt();
        let major_squared = (along_u + along_v).mul_add(0.5, spread);
        let product_of_axes = u_x.mul_add(v_y, -(u_y * v_x)).abs();

        // Of the two ways to write the eigenvector, this takes the one in which nothing cancels.
        let larger = spread + half_difference.abs();
        let is_wide = half_difference.ge(0.0);
        let direction = [is_wide.select(larger, skew), is_wide.select(skew, larger)];
        let stretch = (major_squared / larger.mul_add(larger, skew * skew)).sqrt();
        Ellipse {
            major_squared,
            elongation: major_squared / product_of_axes,
            major_axis: direction.map(|component| component * stretch),
        }
    }
}
