//! Cube maps: choosing a face, and footprints that reach over its edges.

use reactor::{Bool, Float, Int, Var, if_cold, if_else};

use super::blend::{Blender, Values};
use super::corners::Corners;
use super::surface::Surface;
use super::wrap::{Axis, Filter};

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub struct Face {
    is_y: Bool,
    is_z: Bool,
    /// The sign bit of the major coordinate.
    sign: Int,
    /// One half over the magnitude of the major coordinate.
    scale: Float,
    across: [Float; 2],
}

impl Face {
    /// Ties go to z, and then to y.
    pub fn select(direction: [Float; 3]) -> Face {
        let [x, y, z] = direction.map(Float::abs);
        let is_z = z.ge(x.max(y));
        let is_y = !is_z & y.ge(x);
        let sign = is_z
            .select(direction[2], is_y.select(direction[1], direction[0]))
            .to_bits()
            & i32::MIN;
        let mut face = Face {
            is_y,
            is_z,
            sign,
            scale: 0.5 / x.max(y).max(z),
            across: [x; 2],
        };
        let [s, t, _] = face.orient(direction);
        face.across = [s, t];
        face
    }

    /// A vector's components along the face's s and t, and out of it.
    fn orient(&self, [x, y, z]: [Float; 3]) -> [Float; 3] {
        let signed = |value: Float| (value.to_bits() ^ self.sign).as_float();
        let s = self.is_y.select(x, signed(self.is_z.select(x, -z)));
        let t = self.is_y.select(signed(z), -y);
        [s, t, signed(self.is_z.select(z, self.is_y.select(y, x)))]
    }

    /// The layer within the cube.
    pub fn index(&self) -> Int {
        self.is_z.select(Int::from(4), self.is_y.select(Int::from(2), 0)) + (self.sign >> 31)
    }

    /// The normalised coordinates on the face.
    pub fn coordinates(&self) -> [Float; 2] {
        self.across.map(|across| across.mul_add(self.scale, 0.5))
    }

    /// The derivative of [`Face::coordinates`], from that of the direction.
    pub fn derivative(&self, change: [Float; 3]) -> [Float; 2] {
        let [s, t, major] = self.orient(change);
        let shrink = major * (self.scale * -2.0);
        [
            self.across[0].mul_add(shrink, s) * self.scale,
            self.across[1].mul_add(shrink, t) * self.scale,
        ]
    }
}

/// For each face, the signed axis (x is 1, y 2, z 3) along its s, along its t and out of it.
const AXES: [[i32; 3]; 6] = [
    [-3, -2, 1],
    [3, -2, -1],
    [1, 3, 2],
    [1, -3, -2],
    [1, -2, 3],
    [-1, -2, -3],
];

/// What lies over an edge, numbered 2 x axis + (1 at the far end): the face, its edge that is shared, and whether the
/// two faces run along it in opposite directions.
fn neighbour(face: usize, edge: usize) -> (u32, u32, bool) {
    let crossed = AXES[face][edge / 2];
    let along = AXES[face][1 - edge / 2];
    let outward = if edge % 2 == 1 { crossed } else { -crossed };
    let next = 2 * (outward.unsigned_abs() - 1) + u32::from(outward < 0);
    let axes = AXES[next as usize];
    let axis = usize::from(axes[0].abs() == along.abs());
    (
        next,
        2 * axis as u32 + u32::from(axes[axis] == AXES[face][2]),
        axes[1 - axis] != along,
    )
}

/// Moves a texel that is one step outside its face to the face next to it. One beyond a corner lands beside it.
fn cross_edge(face: Int, [x, y]: [Int; 2], last: Int) -> [Int; 3] {
    let beyond_x = x.gt_u(last);
    let beyond_y = y.gt_u(last);
    let by_edge = |entry: fn((u32, u32, bool)) -> u32| {
        let [left, right, top, bottom] = [0, 1, 2, 3].map(|edge| {
            Int::from(
                (0..6)
                    .map(|face| entry(neighbour(face, edge)) << (5 * face))
                    .sum::<u32>(),
            )
        });
        beyond_x.select(x.lt_s(0).select(left, right), y.lt_s(0).select(top, bottom)) >> (face * 5)
    };
    let place = by_edge(|(face, edge, _)| face << 2 | edge);
    let reversed = (by_edge(|(_, _, reversed)| reversed.into()) & 1).ne(0);
    let along = beyond_x.select(y, x).clamp_s(0, last);
    let along = reversed.select(last - along, along);
    let across = (place & 1).ne(0).select(last, 0);
    let on_y = (place & 2).ne(0);
    let moved = [on_y.select(along, across), on_y.select(across, along), place >> 2 & 7];
    let kept = [x, y, face];
    std::array::from_fn(|axis| (beyond_x | beyond_y).select(moved[axis], kept[axis]))
}

/// Reads the four texels around a point of a face, and gives them with the fractions to blend them by. `cube` is the
/// layer of the first face.
pub fn read_seamless(
    surface: &Surface,
    blender: &Blender,
    axes: &[Axis],
    [cube, face]: [Int; 2],
    filter: Filter,
) -> (Vec<Values>, [Int; 2]) {
    let last = surface.size[0].min_s(surface.size[1]) - 1;
    let far = (last << 8).to_float_s();
    let fixed = [0, 1].map(|axis| {
        // The nearest texel is on the face, even where rounding has put the coordinate just off it.
        let reach = if let Filter::Mixed(linear) = filter {
            linear.select(Float::from(128.0), 0.0)
        } else {
            128.0.into()
        };
        axes[axis]
            .position(last + 1, filter)
            .clamp(-reach, far + reach)
            .round_to_int()
    });
    let [x, y] = fixed.map(|fixed| fixed.shr_s(8));
    let positions = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]];
    let locate = |[x, y, face]: [Int; 3]| surface.locate([x, y, (cube + face).min_u(surface.size[2] - 1)]);
    let edge_x = x.ge_u(last);
    let edge_y = y.ge_u(last);
    let any_edge = (edge_x | edge_y).any();
    let locations = if_else(
        !any_edge,
        || positions.map(|[x, y]| locate([x, y, face])),
        || positions.map(|position| locate(cross_edge(face, position, last))),
    );
    let texels = Corners::at(surface, &locations, any_edge).read(blender);
    if blender.format.is_integer() {
        return (texels, fixed);
    }

    // No texel lies beyond a corner: the mean of the three that meet there stands in for it.
    let variable = |&value: &Int| Var::new(value, !value.is_uniform());
    let variables: Vec<Vec<_>> = texels
        .iter()
        .map(|values| values.iter().map(variable).collect())
        .collect();
    if_cold((edge_x & edge_y).any(), || {
        for (tap, [x, y]) in positions.into_iter().enumerate() {
            for (part, variable) in variables[tap].iter().enumerate() {
                let mean = blender.mean_of_three([1, 2, 3].map(|other| texels[tap ^ other][part]));
                variable.set((x.gt_u(last) & y.gt_u(last)).select(mean, texels[tap][part]));
            }
        }
    });
    (
        variables
            .iter()
            .map(|values| values.iter().map(|variable| variable.get()).collect())
            .collect(),
        fixed,
    )
}
