//! Compute shaders: their ids, barriers, subgroups, atomics and types, and the bounds of their memory.

use swiftlet_tests::*;

const EXTENSIONS: &str = "
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_debug_printf : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    layout(binding = 0) buffer Results { uint results[]; };
    #define ID gl_GlobalInvocationID.x
";

fn kernel(source: &str) -> Shader {
    comp(&format!("{EXTENSIONS}{source}"))
}

/// Runs a kernel with `words` results at binding 0, followed by `more`.
fn results(gpu: &Gpu, shader: &Shader, words: usize, more: &[Binding], groups: [u32; 3]) -> Vec<u32> {
    let buffer = gpu.zeroed(4 * words);
    gpu.run_compute(shader, &[&[buffer.storage()], more].concat(), groups);
    buffer.read()
}

fn run(source: &str, words: usize, groups: u32) -> Vec<u32> {
    results(&Gpu::new(), &kernel(source), words, &[], [groups, 1, 1])
}

#[test]
fn every_invocation_runs_once_with_its_ids() {
    let gpu = Gpu::new();
    for (size, groups) in [
        ([1, 1, 1], [37, 2, 2]),
        ([4, 4, 2], [7, 2, 1]),
        ([5, 3, 2], [2, 1, 3]),
        ([1, 40, 1], [1, 2, 1]),
    ] {
        let [x, y, z] = size;
        let shader = kernel(&format!(
            "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
            void main() {{
                uvec3 all = gl_NumWorkGroups * gl_WorkGroupSize, id = gl_GlobalInvocationID;
                results[(id.z * all.y + id.y) * all.x + id.x] += 1 + gl_LocalInvocationIndex + 1000 * gl_WorkGroupID.x;
            }}"
        ));
        let [width, height, depth] = [0, 1, 2].map(|axis| size[axis] * groups[axis]);
        let expected = (0..width * height * depth).map(|at| {
            let id = [at % width, at / width % height, at / width / height];
            1 + (id[2] % z * y + id[1] % y) * x + id[0] % x + 1000 * (id[0] / x)
        });
        assert_eq!(
            results(&gpu, &shader, expected.len(), &[], groups),
            expected.collect::<Vec<_>>(),
            "{size:?}"
        );
    }
}

#[test]
fn barriers_in_a_loop_give_a_prefix_sum() {
    let sums = run(
        "layout(local_size_x = 200) in;
        shared uint sums[200];
        void main() {
            uint l = gl_LocalInvocationID.x, sum = ID;
            for (uint step = 1; step < 100 * gl_NumWorkGroups.x; step *= 2) {
                sums[l] = sum;
                barrier();
                if (l >= step) sum += sums[l - step];
                barrier();
            }
            results[ID] = sum;
        }",
        400,
        2,
    );
    assert_eq!(
        sums,
        (0..400).map(|id| (id / 200 * 200..=id).sum()).collect::<Vec<u32>>()
    );
}

#[test]
fn subgroups_have_the_size_that_was_asked_for() {
    let gpu = Gpu::new();
    for size in [None, Some(4), Some(8), Some(32), Some(64)] {
        let source = "layout(local_size_x = 128) in;
            void main() {
                uint mirrored = subgroupShuffleXor(ID, gl_SubgroupSize - 1);
                if (ID % 2 == 1) {
                    uint count = subgroupBallotBitCount(subgroupBallot(true));
                    results[ID] = subgroupExclusiveAdd(1) + 100 * count + 10000 * mirrored + (subgroupElect() ? 50 : 0);
                }
            }";
        let shader = Shader {
            subgroup_size: size,
            ..kernel(source)
        };
        let size = size.unwrap_or(16);
        let odd = |id: u32| id % size / 2 + 50 * size + 10000 * (id ^ (size - 1)) + if id % size == 1 { 50 } else { 0 };
        assert_eq!(
            results(&gpu, &shader, 128, &[], [1; 3]),
            (0..128).map(|id| id % 2 * odd(id)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn rounds_of_64_bit_arithmetic_run_in_every_invocation() {
    on_each_back_end(|| {
        let hashes = run(
            "layout(local_size_x = 50) in;
            void main() {
                uint64_t state = ID;
                for (int round = 0; round < 24; round++) state = (state << 21 | state >> 43) * 0x2545f4914f6cdd1dul + 1;
                results[ID] = uint(state % 1000003);
            }",
            150,
            3,
        );
        let round = |state: u64, _| state.rotate_left(21).wrapping_mul(0x2545f4914f6cdd1d).wrapping_add(1);
        let hash = |id: u64| ((0..24).fold(id, round) % 1000003) as u32;
        assert_eq!(hashes, Vec::from_iter((0..150).map(hash)));
    });
}

#[test]
fn atomics_lose_no_update() {
    let gpu = Gpu::new();
    let shader = kernel(
        "layout(local_size_x = 64) in;
        layout(binding = 1) buffer Totals { uint64_t wide; float real; uint next; int least[4]; };
        shared uint count;
        void main() {
            if (gl_LocalInvocationID.x == 0) count = 0;
            barrier();
            atomicAdd(count, 2);
            barrier();
            results[atomicAdd(next, 1)] += count;
            atomicAdd(wide, uint64_t(ID) << 24);
            atomicAdd(real, 0.5);
            atomicMin(least[ID % 4], -int(ID));
        }",
    );
    let totals = gpu.zeroed(32);
    assert_eq!(
        results(&gpu, &shader, 6400, &[totals.storage()], [100, 1, 1]),
        [128; 6400]
    );
    assert_eq!(totals.read::<u64>()[0], (6399 * 3200) << 24);
    assert_eq!(totals.read::<f32>()[2], 3200.0);
    assert_eq!(totals.read::<i32>()[3..], [6400, -6396, -6397, -6398, -6399]);
}

#[test]
fn narrow_and_wide_types_wrap_and_round_at_their_width() {
    let words = run(
        "layout(local_size_x = 2) in;
        void main() {
            uint at = 6 * ID;
            results[at] = uint8_t(ID + 200) + uint8_t(100);
            results[at + 1] = uint(int(int16_t(ID + 32767) / int16_t(7)));
            results[at + 2] = uint(float16_t(2048 + 2 * ID) + float16_t(1));
            results[at + 3] = uint((uint64_t(ID + 3) * 0x100000001ul) >> 31);
            results[at + 4] = uint((double(ID) + 1e-10lf - double(ID)) * 1e12lf + 0.5lf);
            results[at + 5] = 7 / ID + 7 % ID;
        }",
        12,
        1,
    );
    assert_eq!(words, [44, 4681, 2048, 6, 100, 7, 45, -4681i32 as u32, 2052, 8, 100, 7]);
}

#[test]
fn accesses_outside_a_buffer_read_zero_and_write_nothing() {
    let gpu = Gpu::new();
    let shader = kernel(
        "layout(local_size_x = 32) in;
        layout(binding = 1) buffer Data { uint data[]; };
        layout(binding = 2) uniform Short { uvec4 near; uvec4 far[8]; };
        void main() {
            results[ID] = data[ID - 4] + data[ID * 0x1000001 + 100] + near.y + far[5].x + far[ID].y;
            data[ID + 12] = 0;
            atomicAdd(data[16 + ID * ID], 1);
        }",
    );
    let (data, uniforms) = (gpu.buffer(&[1u32; 128]), gpu.buffer(&[10u32; 64]));
    let bindings = [
        data.range(vk::DescriptorType::STORAGE_BUFFER, 64, 48),
        uniforms.range(vk::DescriptorType::UNIFORM_BUFFER, 0, 32),
    ];
    let expected = (0..32).map(|id| 10 + u32::from((4..16).contains(&id)) + if id == 0 { 10 } else { 0 });
    assert_eq!(
        results(&gpu, &shader, 32, &bindings, [1; 3]),
        expected.collect::<Vec<_>>()
    );
    assert_eq!(data.read::<u32>(), [1; 128]);
}

#[test]
fn wild_private_and_shared_indices_harm_nothing_else() {
    let words = run(
        "layout(local_size_x = 64) in;
        shared uint common_words[64];
        void main() {
            uint own[40], kept[40], wild = ID * 0x01234567 + 0x10000;
            for (uint i = 0; i < 39 + gl_NumWorkGroups.x; i++) kept[i] = i * ID;
            own[wild] = common_words[wild];
            common_words[wild] = own[wild + 1];
            common_words[ID + 100000 * gl_NumWorkGroups.x] = own[1000 * gl_NumWorkGroups.x];
            barrier();
            results[ID] = kept[ID % 40];
        }",
        64,
        1,
    );
    assert_eq!(words, (0..64).map(|id| id % 40 * id).collect::<Vec<_>>());
}

#[test]
fn each_invocation_may_choose_its_descriptor() {
    let gpu = Gpu::new();
    let shader = kernel(
        "layout(local_size_x = 20) in;
        layout(binding = 1) buffer Data { uint data[]; } inputs[2];
        void main() { results[ID] = inputs[nonuniformEXT(ID % 3)].data[ID / 10] + inputs[nonuniformEXT(ID % 3)].data.length(); }",
    );
    let inputs = gpu
        .buffer(&[10u32, 20])
        .storage()
        .and(gpu.buffer(&[30u32, 40, 50]).storage());
    let expected = (0..20).map(|id| [[12, 22], [33, 43], [0, 0]][id % 3][id / 10]);
    assert_eq!(
        results(&gpu, &shader, 20, &[inputs], [1; 3]),
        expected.collect::<Vec<_>>()
    );
}

#[test]
fn device_addresses_reach_their_buffers() {
    let gpu = Gpu::new();
    let shader = kernel(
        "layout(local_size_x = 32) in;
        layout(buffer_reference) buffer Pairs { uvec2 pairs[]; };
        layout(binding = 1) buffer Table { Pairs table[2]; };
        void main() {
            if (ID >= 27) return;
            uvec2 pair = table[0].pairs[ID];
            results[ID] = pair.x * pair.y;
            table[ID % 2].pairs[ID].y = 7;
        }",
    );
    let first = gpu.buffer(&(0..54).collect::<Vec<u32>>());
    let second = gpu.zeroed(216);
    let table = gpu.buffer(&[first.address(), second.address()]).storage();
    assert_eq!(
        results(&gpu, &shader, 27, &[table], [1; 3]),
        (0..27).map(|id| 2 * id * (2 * id + 1)).collect::<Vec<_>>()
    );
    assert_eq!(
        first.read::<u32>(),
        (0..54).map(|at| if at % 4 == 1 { 7 } else { at }).collect::<Vec<_>>()
    );
    assert_eq!(
        second.read::<u32>(),
        (0..54).map(|at| if at % 4 == 3 { 7 } else { 0 }).collect::<Vec<_>>()
    );
}

#[test]
fn a_constant_table_is_indexed_by_each_invocation() {
    let words = run(
        "layout(local_size_x = 24) in;
        const uint primes[20] = { 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71 };
        void main() { results[ID] = primes[ID * 7 % 20] * primes[gl_NumWorkGroups.x]; }",
        4,
        1,
    );
    assert_eq!(words, [6, 57, 141, 9]);
}

#[test]
fn an_endless_loop_ends_at_the_timeout() {
    let output = child(&[("SWIFTLET_TIMEOUT", "0.2")], || {
        let gpu = Gpu::new();
        let shader =
            kernel("layout(local_size_x = 64) in; void main() { while (results[0] == 0) barrier(); results[1] = 1; }");
        let pipeline = gpu.compute(&shader, gpu.bindings(&[gpu.zeroed(8).storage()]));
        let outcome = gpu.try_submit(|cmd| cmd.bind(pipeline).dispatch([1000, 1000, 1]));
        gpu.messages();
        outcome
    });
    assert_eq!(output.value, "Err(ERROR_DEVICE_LOST)");
}

#[test]
fn debug_printf_reaches_stderr() {
    let output = child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        let shader = kernel(
            r#"layout(local_size_x = 8) in; void main() { if (ID == 5) debugPrintfEXT("id %u at %1.1v2f", ID, vec2(ID, 0.5)); }"#,
        );
        results(&gpu, &shader, 1, &[], [1; 3]);
        gpu.messages().len()
    });
    assert!(output.stderr.contains("id 5 at 5.0, 0.5"), "{output:?}");
    assert_eq!(output.value, "1");
}

#[test]
fn debug_printf_needs_no_arguments() {
    let output = child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        let shader = kernel(r#"void main() { debugPrintfEXT("first"); debugPrintfEXT("second"); }"#);
        results(&gpu, &shader, 1, &[], [1; 3]);
        gpu.messages()
    });
    assert_eq!(output.value, r#"["first", "second"]"#);
}

#[test]
fn no_unroll_leaves_every_loop() {
    let outputs = children(
        &[
            &[("SWIFTLET_DEBUG", "shader-ir")],
            &[("SWIFTLET_DEBUG", "shader-ir,no-unroll")],
        ],
        || {
            // The array's index is found to be constant only late, which sets off another round of passes.
            let source = "void main() {
            uint list[2] = { ID, 2 }, one = 1;
            for (uint i = 0; i < 3; i++) results[i] = list[one] + i;
        }";
            assert_eq!(run(source, 3, 1), [2, 3, 4]);
        },
    );
    assert_eq!(
        Vec::from_iter(outputs.iter().map(|output| output.stderr.contains("loop L"))),
        [false, true]
    );
}
