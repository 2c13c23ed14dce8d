//! Small draws whose result a test can spell out as text.

use std::sync::LazyLock;

use ash::vk;

use super::{Binding, Cmd, FullState, Gpu, Pass, Route, Shader, frag, vert};

const SIZE: u32 = 4;

static SHADERS: LazyLock<[Shader; 2]> = LazyLock::new(|| {
    let vertex = "layout(location = 0) in vec3 place;
        layout(location = 0) out uint number;
        void main() {
            gl_Position = vec4(place.xy / 2 - 1, place.z, 1);
            gl_PointSize = 1;
            number = gl_VertexIndex + 1;
        }";
    let fragment = "layout(location = 0) flat in uint number;
        layout(location = 0) out uint color;
        void main() { color = number; }";
    [vert(vertex), frag(fragment)]
});

/// A draw to 4 × 4 pixels, each of which takes the number of its primitive's provoking vertex, counted from 1.
///
/// The vertex shader gets `vec3 place` at location 0, and passes `uint number` on at location 0.
#[derive(Clone)]
pub struct Sketch<'g> {
    gpu: &'g Gpu,
    /// An `R32_UINT` attachment, and a `D32_SFLOAT` one that takes every fragment's depth.
    pub pass: Pass<'g>,
    /// The shaders and the state.
    pub state: FullState,
    /// X and Y in pixels, and Z.
    pub vertices: Vec<[f32; 3]>,
    /// If there are any, the draw is indexed.
    pub indices: Vec<u16>,
    /// The descriptors.
    pub bindings: Vec<Binding>,
}

impl<'g> Sketch<'g> {
    /// One clockwise triangle that covers every pixel.
    pub const WHOLE: [[f32; 2]; 3] = [[0.0, 0.0], [8.0, 0.0], [0.0, 8.0]];

    /// A list of triangles at depth 0.5, whose corners are given in pixels.
    pub fn new(gpu: &'g Gpu, corners: &[[f32; 2]]) -> Self {
        let [color, depth] = [vk::Format::R32_UINT, vk::Format::D32_SFLOAT].map(|format| gpu.image(format, SIZE, SIZE));
        let pass = Pass::new(&[color]).depth(depth);
        let mut state = FullState::new(&pass, &SHADERS.each_ref());
        state.core = state.core.vertex_buffer(12, &[(vk::Format::R32G32B32_SFLOAT, 0)]);
        state.core.depth_stencil.depth_compare_op = vk::CompareOp::ALWAYS;
        let vertices = corners.iter().map(|&[x, y]| [x, y, 0.5]).collect();
        Self {
            gpu,
            pass,
            state,
            vertices,
            indices: Vec::new(),
            bindings: Vec::new(),
        }
    }

    /// A copy with a change to its state.
    pub fn with(&self, change: impl FnOnce(&mut FullState)) -> Self {
        let mut copy = self.clone();
        change(&mut copy.state);
        copy
    }

    /// A copy with another topology.
    pub fn topology(&self, topology: vk::PrimitiveTopology) -> Self {
        self.with(|state| state.core.assembly.topology = topology)
    }

    /// A copy that has `shader` for its stage.
    pub fn shader(&self, shader: Shader) -> Self {
        self.with(|state| {
            state.core.shaders.retain(|other| other.stage != shader.stage);
            state.core.shaders.push(shader);
        })
    }

    /// Runs the pass, in which `draws` records once everything is bound.
    pub fn run(&self, route: Route, draws: impl FnOnce(&Cmd<'_>)) {
        let gpu = self.gpu;
        let prepared = gpu.prepare(route, &self.pass, &self.state, gpu.bindings(&self.bindings));
        gpu.submit(|cmd| {
            cmd.vertices(&[gpu.buffer(&self.vertices)]);
            if !self.indices.is_empty() {
                cmd.indices(gpu.buffer(&self.indices), vk::IndexType::UINT16);
            }
            cmd.render(&self.pass, || draws(cmd.apply(&prepared)));
        });
    }

    /// Records the draw of all vertices or indices.
    pub fn draw(&self, cmd: &Cmd<'_>) {
        match self.indices.len() {
            0 => cmd.draw(self.vertices.len() as u32, 1),
            count => cmd.draw_indexed(count as u32, 1),
        }
    }

    /// The pixels of the last run: a word for each row from the top, with a dot for 0.
    pub fn picture(&self) -> String {
        let symbol = |&number: &u32| {
            if number == 0 {
                '.'
            } else {
                char::from_digit(number, 36).unwrap_or('?')
            }
        };
        let pixels = self.pass.colors[0].image.read::<u32>();
        let rows: Vec<String> = pixels
            .chunks(SIZE as usize)
            .map(|row| row.iter().map(symbol).collect())
            .collect();
        rows.join(" ")
    }

    /// Checks that the draw gives this [`picture`](Self::picture) by every route.
    #[track_caller]
    pub fn assert_shows(&self, picture: &str) {
        for route in Route::ALL {
            self.run(route, |cmd| self.draw(cmd));
            assert_eq!(
                self.picture(),
                picture,
                "{route:?}, {:?}",
                self.state.core.assembly.topology
            );
        }
    }

    /// Checks that the draw leaves these depths in the top row by every route. The attachment starts at 1.
    #[track_caller]
    pub fn assert_depths(&self, expected: [f32; SIZE as usize]) {
        for route in Route::ALL {
            self.run(route, |cmd| self.draw(cmd));
            let depths = self.pass.depth.unwrap().image.read::<[f32; 1]>().concat();
            let close = depths
                .iter()
                .zip(expected)
                .all(|(depth, expected)| (depth - expected).abs() < 1e-5);
            assert!(
                close,
                "{route:?} gave {:?}, not {expected:?}",
                &depths[..expected.len()]
            );
        }
    }
}
