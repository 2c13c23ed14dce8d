//! Workgroups that wait for each other finish, whatever their size, the back end and the number of workers.

use swiftlet_tests::*;

/// Each of these is short enough to share its lanes with others, if nothing tells against that.
const SIZES: [[u32; 2]; 5] = [[1, 1], [2, 3], [4, 1], [8, 8], [64, 1]];
const GROUPS: u32 = 300;

const HEADER: &str = "
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x_id = 0, local_size_y_id = 1) in;
    layout(binding = 0) coherent buffer State { uint total, lock, next, serving; uint sums[]; };
    layout(binding = 1, r32ui) coherent uniform uimage2D turn;
    #define FIRST (gl_LocalInvocationIndex == 0)
    #define GROUP gl_WorkGroupID.x
";

/// Runs kernels in which each workgroup adds one to `total`, by a plain load and store.
fn assert_each_group_counts(groups: u32, sizes: &[[u32; 2]], kernels: &[&str]) {
    let settings = back_ends().into_iter().flat_map(|back_end| {
        ["1", "5"].map(|workers| {
            [
                ("SWIFTLET_BACKEND", back_end),
                ("SWIFTLET_THREADS", workers),
                ("SWIFTLET_TIMEOUT", "120"),
            ]
        })
    });
    let settings = Vec::from_iter(settings);
    children(&Vec::from_iter(settings.iter().map(|setting| &setting[..])), || {
        let gpu = Gpu::new();
        for kernel in kernels {
            let shader = comp(&format!("{HEADER}{kernel}"));
            for &[x, y] in sizes {
                let state = gpu.zeroed(16 + 4 * groups as usize);
                let turn = gpu.image(vk::Format::R32_UINT, 1, 1).write(&[0u32]);
                let sized = shader.clone().constant(0, x).constant(1, y);
                gpu.run_compute(&sized, &[state.storage(), turn.storage()], [groups, 1, 1]);
                assert_eq!(state.read::<u32>()[0], groups, "{x} by {y}: {kernel}");
            }
        }
    });
}

#[test]
fn locks() {
    let spin = "void main() {
        if (!FIRST) return;
        while (atomicCompSwap(lock, 0, 1) != 0) {}
        total++;
        atomicExchange(lock, 0);
    }";
    let ticket = "void main() {
        if (!FIRST) return;
        uint ticket = atomicAdd(next, 1);
        for (bool mine = false; !mine;) mine = atomicOr(serving, 0) == ticket;
        total++;
        atomicAdd(serving, 1);
    }";
    let across_barriers = "void main() {
        if (FIRST) while (atomicExchange(lock, 1) != 0) {}
        barrier();
        if (gl_LocalInvocationIndex == gl_WorkGroupSize.x * gl_WorkGroupSize.y - 1) total++;
        memoryBarrierBuffer();
        barrier();
        if (FIRST) atomicExchange(lock, 0);
    }";
    assert_each_group_counts(GROUPS, &SIZES, &[spin, ticket, across_barriers]);
}

#[test]
fn turns() {
    let by_load = "void main() { if (FIRST) { while (total != GROUP) {} total = GROUP + 1; } }";
    let by_image = "void main() {
        if (!FIRST) return;
        while (imageLoad(turn, ivec2(0)).x != GROUP) {}
        total++;
        imageStore(turn, ivec2(0), uvec4(GROUP + 1));
    }";
    let look_back = "void main() {
        if (!FIRST) return;
        const uint PARTIAL = 1u << 30, COMPLETE = 1u << 31;
        uint part = atomicAdd(next, 1), sum = 1;
        atomicExchange(sums[part], PARTIAL | 1);
        for (uint before = part; before > 0;) {
            uint seen = atomicLoad(sums[before - 1], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
            if (seen == 0) continue;
            sum += seen % PARTIAL;
            before = seen >= COMPLETE ? 0 : before - 1;
        }
        while (part > 0 && sums[part - 1] < COMPLETE) {}
        atomicExchange(sums[part], COMPLETE | sum);
        if (part == gl_NumWorkGroups.x - 1) total = sum;
    }";
    assert_each_group_counts(GROUPS, &SIZES, &[by_load, by_image, look_back]);
}

#[test]
fn a_lock_in_a_kernel_that_runs_in_sections() {
    let rounds: String = (0..700)
        .map(|i| format!("x = x * 3u + (y ^ {i}u); y += x >> 3;\n"))
        .collect();
    let kernel = format!(
        "void main() {{
            uint x = GROUP, y = 1;
            {rounds}
            if (!FIRST) return;
            while (atomicCompSwap(lock, 0, 1) != 0) {{}}
            total++;
            sums[GROUP] = x + y;
            atomicExchange(lock, 0);
        }}"
    );
    assert_each_group_counts(8192, &[[4, 1]], &[&kernel]);
}

/// Two workgroups walk along a row of flags from both ends. The one that comes second to a flag must see the message
/// of the first, although the first leaves the flag as it was.
#[test]
fn an_atomic_that_changes_nothing_still_releases() {
    const ROUNDS: usize = 64;
    const FLAGS: usize = 256;
    let source = format!(
        "#pragma use_vulkan_memory_model
        #extension GL_KHR_memory_scope_semantics : require
        #define ORDERED gl_ScopeDevice, gl_StorageSemanticsBuffer, \\
            gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible
        layout(binding = 0) buffer Arrivals {{ uint arrivals; }};
        layout(binding = 1) buffer Flags {{ uint flags[]; }};
        layout(binding = 2) devicecoherent buffer Messages {{ uvec4 messages[][4]; }};
        layout(binding = 3) buffer Seen {{ uint seen[][{FLAGS}]; }};
        void main() {{
            for (uint round = 0; round < {ROUNDS}; round++) {{
                atomicAdd(arrivals, 1);
                while (atomicAdd(arrivals, 0) < 2 * round + 2) {{}}
                for (uint step = 0; step < {FLAGS}; step++) {{
                    uint place = gl_WorkGroupID.x == 0 ? step : {FLAGS} - 1 - step;
                    uint at = round * {FLAGS} + place;
                    if (gl_WorkGroupID.x == 0) {{
                        messages[at][0].x = 1;
                        seen[2 * round][place] = atomicOr(flags[at], 0, ORDERED);
                    }} else {{
                        atomicAdd(flags[at], 1, ORDERED);
                        seen[2 * round + 1][place] = messages[at][0].x;
                    }}
                }}
            }}
        }}"
    );
    child(&[("SWIFTLET_THREADS", "2"), ("SWIFTLET_TIMEOUT", "120")], || {
        let gpu = Gpu::new();
        let buffers = [4, 4, 64, 8].map(|bytes| gpu.zeroed(bytes * ROUNDS * FLAGS));
        gpu.run_compute(&comp(&source), &buffers.map(|buffer| buffer.storage()), [2, 1, 1]);
        for round in buffers[3].read::<[[u32; FLAGS]; 2]>() {
            let [flags, messages] = round;
            assert!(flags.iter().zip(messages).all(|(flag, message)| flag | message == 1));
        }
    });
}
