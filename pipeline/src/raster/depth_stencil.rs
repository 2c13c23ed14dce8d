//! The depth bounds, stencil and depth tests, for the routine of the early tests and for the pixel routine.

use ash::vk;
use reactor::{Bool, Float, Int, Long};

use super::Primitive;
use super::fragments::Fragments;
use super::tile::Planes;
use crate::draw::{Constants, DrawArguments, StencilValues, Viewport};
use crate::format::{Numeric, channel_mask, pack, unpack};
use crate::routine::field;
use crate::state::GraphicsState;

/// The tests to run. The default runs none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tests {
    depth: Option<DepthTest>,
    stencil: Option<(Planes, [StencilOps; 2])>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct DepthTest {
    planes: Planes,
    compare: vk::CompareOp,
    write: bool,
    bounds: bool,
    clamp: bool,
    /// Packing does this for the other formats.
    clamp_float_to_unit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct StencilOps {
    compare: vk::CompareOp,
    fail: vk::StencilOp,
    depth_fail: vk::StencilOp,
    pass: vk::StencilOp,
}

impl StencilOps {
    fn new(face: &vk::StencilOpState) -> Self {
        let op = |op| {
            if face.write_mask & 0xff == 0 {
                vk::StencilOp::KEEP
            } else {
                op
            }
        };
        Self {
            compare: face.compare_op,
            fail: op(face.fail_op),
            depth_fail: op(face.depth_fail_op),
            pass: op(face.pass_op),
        }
    }

    fn writes(&self) -> bool {
        [self.fail, self.depth_fail, self.pass] != [vk::StencilOp::KEEP; 3]
    }
}

/// One sample of the fragments under test.
pub(crate) struct Tested<'a> {
    pub fragments: &'a Fragments,
    pub sample: Int,
    pub depth: Float,
    /// The reference that the shader exported.
    pub reference: Option<Int>,
}

impl Tests {
    /// The tests that `state` asks for on these attachments.
    pub fn new(state: &GraphicsState, depth: Option<Planes>, stencil: Option<Planes>) -> Self {
        let tests = &state.depth_stencil;
        let depth = depth
            .filter(|_| tests.depth_test || tests.bounds_test)
            .map(|planes| DepthTest {
                planes,
                compare: if tests.depth_test {
                    tests.depth_compare
                } else {
                    vk::CompareOp::ALWAYS
                },
                write: tests.depth_test && tests.depth_write,
                bounds: tests.bounds_test,
                clamp: state.raster.depth_clamp,
                clamp_float_to_unit: state.clamps_depth_to_unit && planes.format.numeric == Numeric::Sfloat,
            });
        let faces = [&tests.front, &tests.back].map(StencilOps::new);
        Self {
            depth,
            stencil: stencil.filter(|_| tests.stencil_test).map(|planes| (planes, faces)),
        }
    }

    /// Whether the depth attachment is read, and whether the stencil attachment is.
    pub fn reads(&self) -> [bool; 2] {
        [self.depth.is_some(), self.stencil.is_some()]
    }

    /// Whether the depth attachment may be written, and whether the stencil attachment may.
    pub fn writes(&self) -> [bool; 2] {
        [
            self.depth.is_some_and(|depth| depth.write),
            self.stencil
                .is_some_and(|(_, faces)| faces.iter().any(StencilOps::writes)),
        ]
    }

    /// Tests that write nothing and reject only what these would reject without a trace, even if earlier fragments of
    /// the same draw have not been written yet.
    pub fn preview(&self) -> Self {
        use vk::CompareOp as C;
        let monotonic = |depth: &DepthTest| !depth.write || !matches!(depth.compare, C::NOT_EQUAL | C::ALWAYS);
        let depth = self.depth.filter(|depth| monotonic(depth) && !self.writes()[1]);
        Self {
            depth: depth.map(|depth| DepthTest {
                write: false,
                bounds: false,
                ..depth
            }),
            stencil: None,
        }
    }

    /// Tests the lanes in `mask`, updates the attachments, and gives the lanes that pass.
    pub(crate) fn run(&self, draw: Long, tested: &Tested, mut mask: Bool) -> Bool {
        let Tested { fragments, sample, .. } = *tested;
        let pixels = &fragments.pixels;
        let constants: Long = field!(draw, DrawArguments, constants).load();
        let mut depth_passes = Bool::from(true);
        let mut new_depth = None;
        if let Some(test) = self.depth {
            let format = test.planes.format;
            let stored = pixels.load(test.planes, sample)[0];
            if test.bounds {
                let bound = |index: usize| field!(constants, Constants, depth_bounds).at(index * 4).load::<Float>();
                let stored = unpack(format, &[stored])[0].as_float();
                mask &= stored.ge(bound(0)) & stored.le(bound(1));
            }
            let depth = if test.clamp {
                clamp_depth(draw, tested.depth, fragments.flags())
            } else {
                tested.depth
            };
            let depth = if test.clamp_float_to_unit {
                depth.clamp(0.0, 1.0)
            } else {
                depth
            };
            let new = pack(format, [depth.to_bits(); 4])[0];
            depth_passes = if format.numeric == Numeric::Sfloat {
                compare(
                    test.compare,
                    depth,
                    stored.as_float(),
                    |a, b| a.lt(b),
                    |a, b| a.le(b),
                    |a, b| a.eq(b),
                )
            } else {
                compare_integers(test.compare, new, stored & channel_mask(format, 1)[0])
            };
            new_depth = test.write.then_some((test.planes, new));
        }
        if let Some((planes, faces)) = self.stencil {
            mask &= test_stencil(constants, planes, faces, tested, mask, depth_passes);
        }
        mask &= depth_passes;
        if let Some((planes, new)) = new_depth {
            pixels.store(planes, sample, mask, &[new]);
        }
        mask
    }
}

fn clamp_depth(draw: Long, depth: Float, flags: Int) -> Float {
    let viewports: Long = field!(draw, DrawArguments, viewports).load();
    let range = viewports
        .at(flags & !Primitive::BACK_FACING)
        .at(std::mem::offset_of!(Viewport, depth_range));
    depth.clamp(
        range.invariant().load::<Float>(),
        range.at(4).invariant().load::<Float>(),
    )
}

fn test_stencil(
    constants: Long,
    planes: Planes,
    faces: [StencilOps; 2],
    tested: &Tested,
    mask: Bool,
    depth_passes: Bool,
) -> Bool {
    let Tested { fragments, sample, .. } = *tested;
    let back = (fragments.flags() & Primitive::BACK_FACING).ne(0);
    let value = |offset: usize| {
        let front = field!(constants, Constants, stencil).at(offset);
        if back.is_uniform() {
            let face = (fragments.flags() & Primitive::BACK_FACING) * size_of::<StencilValues>() as u32;
            return front.at(face).load::<Int>();
        }
        back.select(front.at(size_of::<StencilValues>()).load::<Int>(), front.load::<Int>())
    };
    let reference = tested
        .reference
        .map_or(value(std::mem::offset_of!(StencilValues, reference)), |bits| {
            bits & 0xff
        });
    let compare_mask = value(std::mem::offset_of!(StencilValues, compare_mask));
    let write_mask = value(std::mem::offset_of!(StencilValues, write_mask));
    let stored = fragments.pixels.load(planes, sample)[0] & 0xff;

    let [front_passes, back_passes] =
        faces.map(|face| compare_integers(face.compare, reference & compare_mask, stored & compare_mask));
    let passes = back.select(back_passes, front_passes);
    if faces.iter().any(StencilOps::writes) {
        let apply = |op| match op {
            vk::StencilOp::ZERO => Int::from(0),
            vk::StencilOp::REPLACE => reference,
            vk::StencilOp::INCREMENT_AND_CLAMP => (stored + 1).min_s(0xff),
            vk::StencilOp::DECREMENT_AND_CLAMP => (stored - 1).max_s(0),
            vk::StencilOp::INVERT => !stored,
            vk::StencilOp::INCREMENT_AND_WRAP => stored + 1,
            vk::StencilOp::DECREMENT_AND_WRAP => stored - 1,
            _ => stored,
        };
        let [front_new, back_new] = faces.map(|face| {
            passes.select(
                depth_passes.select(apply(face.pass), apply(face.depth_fail)),
                apply(face.fail),
            )
        });
        let new = stored ^ (stored ^ back.select(back_new, front_new)) & write_mask;
        fragments.pixels.store(planes, sample, mask, &[new]);
    }
    passes
}

fn compare_integers(op: vk::CompareOp, a: Int, b: Int) -> Bool {
    compare(op, a, b, |a, b| a.lt_s(b), |a, b| a.le_s(b), |a, b| a.eq(b))
}

type Relation<T> = fn(T, T) -> Bool;

fn compare<T>(op: vk::CompareOp, a: T, b: T, less: Relation<T>, at_most: Relation<T>, equal: Relation<T>) -> Bool {
    match op {
        vk::CompareOp::NEVER => false.into(),
        vk::CompareOp::LESS => less(a, b),
        vk::CompareOp::EQUAL => equal(a, b),
        vk::CompareOp::LESS_OR_EQUAL => at_most(a, b),
        vk::CompareOp::GREATER => less(b, a),
        vk::CompareOp::NOT_EQUAL => !equal(a, b),
        vk::CompareOp::GREATER_OR_EQUAL => at_most(b, a),
        _ => true.into(),
    }
}
