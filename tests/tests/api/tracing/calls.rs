//! Shaders keep their state while they trace rays and call others.

use std::fmt::Write;

use super::*;

/// A closest-hit shader that traces again until `payload.left` is 0, and then counts the levels on the way back.
pub fn recursion(levels: &str) -> Tracing {
    let payload = "struct Payload { uint left; float sum; };";
    let start = generation(&format!(
        "{payload} layout(location = 0) rayPayloadEXT Payload payload;
        void main() {{ payload = Payload({levels}, 0); trace(0.25, 0, 0, 0); results[ID] = payload.sum; }}"
    ));
    let hit = closest_hit(&format!(
        "{payload} layout(location = 1) rayPayloadInEXT Payload payload;
        layout(location = 0) rayPayloadEXT Payload inner;
        void main() {{
            inner = Payload(payload.left - 1, 0);
            if (inner.left > 0) trace(0.25, 0, 0, 0);
            payload.sum = inner.sum + gl_HitTEXT;
        }}"
    ));
    Tracing::new(&[&[&start], &[&hit]])
}

#[test]
fn traces_nest_31_deep() {
    let gpu = Gpu::new();
    let world = gpu.world(&[triangles(&[triangle(0.0, 2.0)], true)]).address;
    let mut state = recursion("1 + ID % 31");
    state.recursion_depth = 31;
    let expected: Vec<f32> = (0..100).map(|id| 2.0 * (1 + id % 31) as f32).collect();
    assert_eq!(run(&gpu, &state, world, 100), expected);
}

#[test]
fn callable_shaders_pass_their_data_on_as_deep_as_the_stack_allows() {
    let gpu = Gpu::new();
    let start = generation(
        "layout(location = 0) callableDataEXT uvec2 data;
        void main() { data = uvec2(200 * ID, 0); executeCallableEXT(0, 0); results[ID] = data.y; }",
    );
    let step = callable(
        "layout(location = 0) callableDataInEXT uvec2 data;
        void main() { if (data.x > 0) { data.y += data.x--; executeCallableEXT(0, 0); } }",
    );
    let mut state = Tracing::new(&[&[&start], &[&step]]);
    state.dynamic = vec![vk::DynamicState::RAY_TRACING_PIPELINE_STACK_SIZE_KHR];
    let bench = Bench::new(&gpu, &state, 0, 4);
    let Tracer { commands, pipeline, .. } = &bench.tracer;
    // SAFETY: the pipeline has these groups, and the command buffer is recording.
    let results = bench.try_record(|cmd| unsafe {
        let size = |group| {
            commands.get_ray_tracing_shader_group_stack_size(pipeline.handle, group, vk::ShaderGroupShaderKHR::GENERAL)
        };
        assert!(size(0) > 0 && size(1) > 0);
        commands.cmd_set_ray_tracing_pipeline_stack_size(cmd.raw, (size(0) + 601 * size(1)) as u32);
        cmd.trace(&bench.tracer, [4, 1, 1]);
    });
    assert_eq!(results.unwrap(), [0.0, 20100.0, 80200.0, 180300.0]);
}

#[test]
fn values_of_every_type_arrays_and_queries_outlive_a_call() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let layers: Vec<_> = (0..20).map(|x| triangle(x as f32, 1.0 + x as f32)).collect();
        let world = gpu.world(&[triangles(&layers, false)]).address;
        let start = generation(
            "layout(location = 0) callableDataEXT float data;
            void main() {
                const float table[] = { 3, 1, 4, 1, 5, 9, 2, 6 };
                float16_t half_value = float16_t(ID) / 4.0hf;
                int8_t byte_value = -int8_t(ID);
                uint64_t long_value = uint64_t(ID) << 40;
                double double_value = double(ID) / 8;
                bool is_odd = ID % 2 == 1;
                float array[300];
                for (uint i = 0; i < 300; i++) array[i] = i * ID;
                rayQueryEXT query;
                rayQueryInitializeEXT(query, WORLD, 0, 0xff, vec3(ID + 0.25, 0.25, 0), 0, vec3(0, 0, 1), 99);
                data = table[ID % 8];
                while (rayQueryProceedEXT(query)) {
                    executeCallableEXT(ID % 2, 0);
                    rayQueryConfirmIntersectionEXT(query);
                }
                float parts[] = {
                    data, half_value, byte_value, float(long_value >> 39), float(double_value), float(is_odd),
                    array[uint(data) + 200], table[uint(data) % 8], rayQueryGetIntersectionTEXT(query, true)
                };
                for (int i = 0; i < 9; i++) results[9 * ID + i] = parts[i];
            }",
        );
        let add = |amount| {
            callable(&format!(
                "layout(location = 0) callableDataInEXT float x; void main() {{ x += {amount}; }}"
            ))
        };
        let state = Tracing::new(&[&[&start], &[&add(1)], &[&add(2)]]);
        let results = Bench::new(&gpu, &state, world, 9 * 20).run(20);
        const TABLE: [f32; 8] = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.0, 6.0];
        for (id, parts) in results.chunks(9).enumerate() {
            let (n, odd) = (id as f32, (id % 2) as f32);
            let data = TABLE[id % 8] + 1.0 + odd;
            let element = (data + 200.0) * n;
            let expected = [
                data,
                n / 4.0,
                -n,
                2.0 * n,
                n / 8.0,
                odd,
                element,
                TABLE[data as usize % 8],
                n + 1.0,
            ];
            assert_eq!(parts, expected, "invocation {id}");
        }
    });
}

/// Writes random statements on the variables `v[0]` to `v[3]`, in which `CALL` mixes up its argument.
struct Writer {
    state: u32,
    text: String,
}

impl Writer {
    fn below(&mut self, limit: u32) -> u32 {
        self.state = self.state.wrapping_mul(1664525).wrapping_add(1013904223);
        (self.state >> 16) % limit
    }

    fn block(&mut self, depth: u32, is_in_loop: bool) {
        self.text += "{\n";
        for _ in 0..2 + self.below(3) {
            self.statement(depth, is_in_loop);
        }
        self.text += "}\n";
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) {
        let [a, b] = [self.below(4), self.below(4)];
        let kind = self.below(if depth == 0 { 5 } else { 8 });
        let jump = ["break", "continue"][b as usize % 2];
        match kind {
            0 | 1 => writeln!(self.text, "CALL(v[{a}]);"),
            2 if is_in_loop => writeln!(self.text, "if (v[{a}] % 5 == 0) {jump};"),
            2 => writeln!(self.text, "if (v[{a}] % 17 == 0) return v[{b}];"),
            3 | 4 => writeln!(self.text, "v[{a}] = v[{a}] * 3 + v[{b}] + address.x;"),
            5 => write!(
                self.text,
                "for (uint i{depth} = 0, n = v[{a}] % 4; i{depth} < n; v[{b}] += i{depth}++)"
            ),
            _ => write!(self.text, "if (v[{a}] % 3 == 0)"),
        }
        .unwrap();
        if kind >= 5 {
            self.block(depth - 1, is_in_loop || kind == 5);
        }
        if kind == 7 {
            self.text += "else ";
            self.block(depth - 1, is_in_loop);
        }
    }
}

/// Checks that statements give the same whether `CALL` runs a callable shader or its arithmetic.
fn compare_with_inlined(gpu: &Gpu, mix: &Shader, statements: &str) {
    let results = |call: &str| {
        let start = generation(&format!(
            "layout(location = 0) callableDataEXT uint data;
            #define CALL(x) {{ {call} }}
            uint work() {{
                uvec4 v = ID * uvec4(1, 3, 5, 7) + uvec4(1, 2, 3, 4);
                {statements}
                return v.x ^ v.y ^ v.z ^ v.w;
            }}
            void main() {{ results[ID] = work() % 1000003; }}"
        ));
        run(gpu, &Tracing::new(&[&[&start], &[mix]]), 0, 70)
    };
    let called = results("data = x; executeCallableEXT(0, 0); x = data;");
    assert_eq!(called, results("x = x * 7 + 11 ^ x >> 3;"), "{statements}");
}

fn mixer() -> Shader {
    callable("layout(location = 0) callableDataInEXT uint x; void main() { x = x * 7 + 11 ^ x >> 3; }")
}

#[test]
fn calls_may_stand_anywhere_in_random_control_flow() {
    let (gpu, mix) = (Gpu::new(), mixer());
    for seed in 0..12 {
        let mut writer = Writer {
            state: seed,
            text: String::new(),
        };
        writer.block(3, false);
        compare_with_inlined(&gpu, &mix, &writer.text);
    }
}

#[test]
fn very_many_calls_may_each_be_skipped() {
    let step = |index: u32| {
        format!(
            "if (v[{}] % 3 == 0) CALL(v[{}]); v.x += v.w;\n",
            index % 4,
            index % 3 + 1
        )
    };
    let steps: String = (0..40).map(step).collect();
    let statements = format!("for (uint i = 0; i < 1 + ID % 3; i++) {{ {steps} }}");
    compare_with_inlined(&Gpu::new(), &mixer(), &statements);
}
