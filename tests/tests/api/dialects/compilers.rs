//! What Slang and glslang make of HLSL gives the same results with and without reflection and debug information.

use vk::ShaderStageFlags as Stage;

use super::*;

const COMPUTE: &str = "struct Pair { uint low; uint high; };
    [[vk::binding(0)]] RWStructuredBuffer<Pair> pairs;
    [[vk::binding(1)]] RWByteAddressBuffer totals;
    groupshared uint squares[2];
    uint triangular(uint n) { uint sum = 0; for (uint i = 1; i <= n; i++) sum += i; return sum; }
    [numthreads(2, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
        squares[id.x] = (id.x + 3) * (id.x + 3);
        GroupMemoryBarrierWithGroupSync();
        uint before;
        totals.InterlockedAdd(4, triangular(squares[1 - id.x]), before);
        if (id.x == 0) { Pair pair = { squares[0], squares[1] }; pairs[0] = pair; }
    }";

const VERTEX: &str = "struct Corner { float4 place : SV_Position; float2 uv : TEXCOORD0; };
    Corner main(uint index : SV_VertexID) {
        Corner corner;
        corner.uv = float2(index & 2, (index << 1) & 2);
        corner.place = float4(corner.uv * 2 - 1, 0, 1);
        return corner;
    }";

const FRAGMENT: &str = "[[vk::binding(0)]] cbuffer Light { float4 tint; };
    float4 main(float2 uv : TEXCOORD0) : SV_Target {
        if (uv.x > uv.y) discard;
        return float4(uv, ddx(uv.x), 1) * tint;
    }";

/// Compiles the function `main` with Slang and more `slangc` arguments.
#[cfg(target_os = "linux")]
fn slang(stage: Stage, source: &str, arguments: &[&str]) -> Shader {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shader.hlsl"), source).unwrap();
    let mut slangc = servers::python_client("slang_compile.py");
    slangc.args([
        "shader.hlsl",
        "-target",
        "spirv",
        "-entry",
        "main",
        "-stage",
        &format!("{stage:?}").to_lowercase(),
    ]);
    let output = slangc.args(arguments).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Shader::new(stage, bytemuck::pod_collect_to_vec(&output.stdout))
}

/// Checks the three shaders under each list of arguments, which must leave the given text in some module.
fn assert_results(compile: fn(Stage, &str, &[&str]) -> Shader, variants: &[(&[&str], &str)]) {
    let gpu = Gpu::new();
    for &(arguments, mark) in variants {
        let shaders = [
            (Stage::COMPUTE, COMPUTE),
            (Stage::VERTEX, VERTEX),
            (Stage::FRAGMENT, FRAGMENT),
        ]
        .map(|(stage, source)| compile(stage, source, arguments));
        let has_mark = |shader: &Shader| String::from_utf8_lossy(bytemuck::cast_slice(&shader.words)).contains(mark);
        assert!(shaders.iter().any(has_mark), "{arguments:?} left no {mark:?}");
        assert_eq!(run(&gpu, &shaders[0]), [9, 16, 0, 45 + 136], "{arguments:?}");

        let target = gpu.image(vk::Format::R32G32B32A32_SFLOAT, 2, 2);
        let pass = Pass::new(&[target]);
        let tint = gpu.bindings(&[gpu.buffer(&[4f32, 8.0, 2.0, 5.0]).uniform()]);
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&shaders[1], &shaders[2]]), tint);
        gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
        let expected = [
            [1.0, 2.0, 1.0, 5.0],
            [0.0; 4],
            [1.0, 6.0, 1.0, 5.0],
            [3.0, 6.0, 1.0, 5.0],
        ];
        assert_eq!(target.read::<[f32; 4]>(), expected, "{arguments:?}");
    }
}

#[test]
fn glslang() {
    let variants: [(&[&str], _); 5] = [
        (&["-g0"], "main"),
        (&["-fhlsl_functionality1"], "SPV_GOOGLE_hlsl_functionality1"),
        (&["-g"], "triangular(uint n)"),
        (&["-gVS"], "NonSemantic.Shader.DebugInfo.100"),
        (&["-gVS", "-Od", "-fhlsl_functionality1"], "SV_POSITION"),
    ];
    assert_results(hlsl, &variants);
}

#[cfg(target_os = "linux")]
#[test]
fn slang_with_reflection() {
    let variants: [(&[&str], _); 4] = [
        (&["-g0"], "main"),
        (&["-fspv-reflect"], "SPV_GOOGLE_user_type"),
        (&["-g2"], "NonSemantic.Shader.DebugInfo.100"),
        (&["-g3", "-O0", "-fspv-reflect"], "triangular(uint n)"),
    ];
    assert_results(slang, &variants);
}

#[cfg(target_os = "linux")]
#[test]
fn slang_ray_query() {
    let source = "[[vk::binding(0)]] RaytracingAccelerationStructure world;
        [[vk::binding(1)]] RWStructuredBuffer<float4> hits;
        void skip_the_first(inout RayQuery<RAY_FLAG_NONE> query) {
            while (query.Proceed()) {
                if (query.CandidatePrimitiveIndex() > 0) query.CommitNonOpaqueTriangleHit();
            }
        }
        [numthreads(2, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            RayDesc ray = { float3(id.x + 0.25, 0.5, 0), 0, float3(0, 0, -1), 100 };
            RayQuery<RAY_FLAG_NONE> query;
            query.TraceRayInline(world, RAY_FLAG_NONE, 0xff, ray);
            skip_the_first(query);
            if (query.CommittedStatus() == COMMITTED_TRIANGLE_HIT) {
                hits[id.x] = float4(query.CommittedRayT(), query.CommittedPrimitiveIndex(), query.CommittedTriangleBarycentrics());
            }
        }";
    let gpu = Gpu::new();
    let corners = [2.0, 4.0, 3.0].map(|t: f32| [[0.0, 0.0, -t], [1.0, 0.0, -t], [0.0, 1.0, -t]]);
    let world = gpu.world(&[Geometry::Triangles {
        corners: corners.into(),
        is_opaque: false,
    }]);
    for arguments in [&["-O1"][..], &["-O0", "-g2"]] {
        let hits = gpu.zeroed(32);
        let shader = slang(Stage::COMPUTE, source, arguments);
        gpu.run_compute(&shader, &[world.binding(), hits.storage()], [1; 3]);
        assert_eq!(
            hits.read::<[f32; 4]>(),
            [[3.0, 2.0, 0.25, 0.5], [0.0; 4]],
            "{arguments:?}"
        );
    }
}
