//! Coarse depth, also known as hierarchical Z: for each block of a tile, a bound on how far away its samples are.
//!
//! The scan routine skips a block if the primitive is farther than the bound everywhere in it. It tests a whole row of
//! blocks at once, one to a lane. When a primitive covers a block completely, the bound moves to the primitive's
//! farthest depth there.
//!
//! The bounds stay true as long as the depth test lets only nearer fragments write. The depth test would have rejected
//! every sample that is skipped, so no result changes.

use reactor::{Address, Bool, Float, Int, Long};

use super::depth_stencil::{Nearer, Tests};
use super::tile::BLOCKS;

/// The bounds of a tile, as [`Tests::distance`] gives them.
#[repr(C, align(64))]
pub struct CoarseDepth {
    bounds: [f32; BLOCKS],
    /// With `None`, the bounds mean nothing.
    nearer: Option<Nearer>,
}

impl Default for CoarseDepth {
    fn default() -> Self {
        Self {
            bounds: [f32::INFINITY; BLOCKS],
            nearer: None,
        }
    }
}

impl CoarseDepth {
    /// To be called when the depth buffer changes other than by a draw.
    pub fn forget(&mut self) {
        self.nearer = None;
    }

    /// The bounds for the scan routine of a draw with these early and late tests.
    #[inline]
    pub fn for_draw(&mut self, tests: &Tests) -> *mut f32 {
        match tests.nearer() {
            None if tests.writes()[0] => self.forget(),
            Some(nearer) if self.nearer != Some(nearer) => {
                *self = Self {
                    nearer: Some(nearer),
                    ..Self::default()
                }
            }
            _ => {}
        }
        self.bounds.as_mut_ptr()
    }
}

/// A primitive over a row of blocks.
pub(super) struct Row {
    /// The first of the row's bounds.
    pub bounds: Address,
    /// The least and the greatest depth that its plane has at the samples of each block.
    pub depths: [Float; 2],
    /// The blocks of which it covers all samples.
    pub covered: Bool,
    /// [`super::Primitive::flags`].
    pub flags: Int,
}

impl Row {
    /// Gives the blocks in which no sample can pass, and counts on the others being tested next.
    pub fn hidden(&self, draw: Long, tests: &Tests) -> Bool {
        let [least, greatest] = self.depths;
        let [near, far] = if tests.nearer() == Some(Nearer::Less) {
            [least, greatest]
        } else {
            [greatest, least]
        };
        let [near, far] = [near, far].map(|depth| tests.distance(draw, depth, self.flags));
        // Between finite depths there is no NaN, which clamping and rounding would take for a number.
        let finite = (greatest - least).lt(f32::INFINITY);
        let bounds = self.bounds.consecutive().load::<Float>();
        if tests.keeps_the_nearer() {
            self.bounds
                .consecutive()
                .store((self.covered & finite & far.lt(bounds)).select(far, bounds));
        }
        finite & near.gt(bounds)
    }
}
