//! Rounding toward zero, flushing denormals, and atomics on halves.

use swiftlet_tests::*;

/// Applies an instruction to pairs of floats of one width, under an execution mode. Each is given by its bits.
/// `%a` and `%b` are the operands, `%n` the bits of `%a` as a 64-bit integer, and `%d` those bits as a double.
/// `%aa` and `%bb` are vectors of an operand twice.
fn apply(mode: &str, width: u32, instruction: &str, pairs: &[[u64; 2]]) -> Vec<u64> {
    let resize = if width == 64 { "OpCopyObject" } else { "OpUConvert" };
    let text = format!(
        r#"OpCapability Shader
        OpCapability Int64
        OpCapability Int16
        OpCapability Float16
        OpCapability Float64
        OpCapability {mode}
        OpExtension "SPV_KHR_float_controls"
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %group
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %main {mode} {width}
        OpDecorate %group BuiltIn WorkgroupId
        OpDecorate %pairs ArrayStride 16
        OpDecorate %Block Block
        OpMemberDecorate %Block 0 Offset 0
        OpDecorate %data Binding 0
        OpDecorate %data DescriptorSet 0
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %u16 = OpTypeInt 16 0
        %u32 = OpTypeInt 32 0
        %u64 = OpTypeInt 64 0
        %f16 = OpTypeFloat 16
        %f32 = OpTypeFloat 32
        %f64 = OpTypeFloat 64
        %two = OpTypeVector %f{width} 2
        %uvec3 = OpTypeVector %u32 3
        %pair = OpTypeVector %u64 2
        %pairs = OpTypeRuntimeArray %pair
        %Block = OpTypeStruct %pairs
        %block_pointer = OpTypePointer StorageBuffer %Block
        %word_pointer = OpTypePointer StorageBuffer %u64
        %group_pointer = OpTypePointer Input %uvec3
        %data = OpVariable %block_pointer StorageBuffer
        %group = OpVariable %group_pointer Input
        %zero = OpConstant %u32 0
        %one = OpConstant %u32 1
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %id = OpLoad %uvec3 %group
        %x = OpCompositeExtract %u32 %id 0
        %first = OpAccessChain %word_pointer %data %zero %x %zero
        %second = OpAccessChain %word_pointer %data %zero %x %one
        %n = OpLoad %u64 %first
        %m = OpLoad %u64 %second
        %a_bits = {resize} %u{width} %n
        %b_bits = {resize} %u{width} %m
        %a = OpBitcast %f{width} %a_bits
        %b = OpBitcast %f{width} %b_bits
        %d = OpBitcast %f64 %n
        %aa = OpCompositeConstruct %two %a %a
        %bb = OpCompositeConstruct %two %b %b
        %result = {instruction}
        %bits = OpBitcast %u{width} %result
        %wide = {resize} %u64 %bits
        OpStore %first %wide
        OpReturn
        OpFunctionEnd"#
    );
    let gpu = Gpu::new();
    let data = gpu.buffer(pairs);
    let shader = assemble(vk::ShaderStageFlags::COMPUTE, "1.3", &text);
    gpu.run_compute(&shader, &[data.storage()], [pairs.len() as u32, 1, 1]);
    data.read::<[u64; 2]>().iter().map(|pair| pair[0]).collect()
}

fn singles<const N: usize>(values: [f32; N]) -> [u64; N] {
    values.map(|value| value.to_bits().into())
}

fn doubles<const N: usize>(values: [f64; N]) -> [u64; N] {
    values.map(f64::to_bits)
}

const RTZ: &str = "RoundingModeRTZ";

#[test]
fn sums_round_toward_zero() {
    let pairs = [
        [1.0, -1e-30],
        [-1.0, -1e-7],
        [f32::MAX, f32::MAX],
        [f32::INFINITY, 1.0],
        [1.0, 2.0],
    ]
    .map(singles);
    let expected = singles([1f32.next_down(), -1.0, f32::MAX, f32::INFINITY, 3.0]);
    assert_eq!(apply(RTZ, 32, "OpFAdd %f32 %a %b", &pairs), expected);
    let pairs = [[1e-300, 1.0], [1.0, -2e-16], [f64::MIN, f64::MAX]].map(doubles);
    assert_eq!(
        apply(RTZ, 64, "OpFSub %f64 %a %b", &pairs),
        doubles([(-1f64).next_up(), 1.0, f64::MIN])
    );
    // 1 less the least denormal, and twice the largest half.
    assert_eq!(
        apply(RTZ, 16, "OpFAdd %f16 %a %b", &[[0x3c00, 0x8001], [0x7bff; 2]]),
        [0x3bff, 0x7bff]
    );
}

#[test]
fn products_round_toward_zero() {
    let pairs = [singles([1f32.next_up(), 1f32.next_down().next_down()])];
    assert_eq!(apply(RTZ, 32, "OpFMul %f32 %a %b", &pairs), singles([1f32.next_down()]));
    let pairs = [
        [1.0 + f64::EPSILON, 1.0 - f64::EPSILON],
        [f64::from_bits(3), 0.5],
        [1e300, -1e300],
    ]
    .map(doubles);
    assert_eq!(
        apply(RTZ, 64, "OpFMul %f64 %a %b", &pairs),
        doubles([1f64.next_down(), f64::from_bits(1), f64::MIN])
    );
}

#[test]
fn conversions_round_toward_zero() {
    let integers = [
        [(-0x1ff_ffffi64).cast_unsigned(), 0],
        [i64::MAX.cast_unsigned(), 0],
        [0; 2],
    ];
    let expected = singles([-33_554_430.0, 2f32.powi(63).next_down(), 0.0]);
    assert_eq!(apply(RTZ, 32, "OpConvertSToF %f32 %n", &integers), expected);
    assert_eq!(
        apply(RTZ, 64, "OpConvertUToF %f64 %n", &[[u64::MAX, 0]]),
        doubles([2f64.powi(64).next_down()])
    );
    assert_eq!(
        apply(
            RTZ,
            16,
            "OpFConvert %f16 %d",
            &[doubles([0.99999, 0.0]), doubles([1e9, 0.0])]
        ),
        [0x3bff, 0x7bff]
    );
}

#[test]
fn denormal_results_are_flushed_and_keep_their_sign() {
    for (width, least_normal, half) in [
        (16, 1 << 10, 0x3800),
        (32, 1 << 23, 0x3f00_0000),
        (64, 1 << 52, 0x3fe << 52),
    ] {
        let sign = 1 << (width - 1);
        let pairs = [
            [least_normal, half],
            [sign | least_normal, half],
            [2 * least_normal, half],
        ];
        let results = apply("DenormFlushToZero", width, &format!("OpFMul %f{width} %a %b"), &pairs);
        assert_eq!(results, [0, sign, least_normal], "{width} bits");
    }
}

#[test]
fn flushed_operands_do_not_grow_into_a_normal_result() {
    assert_eq!(
        apply(
            "DenormFlushToZero",
            16,
            "OpDot %f16 %aa %bb",
            &[[0x03f0, 0x3c00], [0x0400, 0x3c00]]
        ),
        [0, 0x0800]
    );
    assert_eq!(
        apply(
            "DenormFlushToZero",
            16,
            "OpExtInst %f16 %glsl Degrees %a",
            &[[0x03f0, 0]]
        ),
        [0]
    );
}

#[test]
fn degrees_of_a_half_take_a_factor_that_is_a_half() {
    // 1008 * 57.28125 is 57739.5, and with the exact factor 57754.1. Halves are 32 apart there.
    assert_eq!(
        apply(
            "DenormPreserve",
            16,
            "OpExtInst %f16 %glsl Degrees %a",
            &[[0x63e0, 0], [0x03f0, 0]]
        ),
        [0x7b0c, 0x1b0c]
    );
}

#[test]
fn atomics_on_halves_leave_their_neighbours_alone() {
    let gpu = Gpu::new();
    let halves = gpu.buffer(&[0u16, 0x1234, 0x4321, 0, 0, 0]);
    let shader = comp(
        "#extension GL_EXT_shader_atomic_float2 : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { float16_t h[]; };
        shared float16_t total;
        void main() {
            total = 0.0hf;
            barrier();
            atomicAdd(h[0], 1.0hf);
            atomicMax(h[3], float16_t(gl_GlobalInvocationID.x));
            atomicAdd(total, 2.0hf);
            barrier();
            atomicExchange(h[5], total);
        }",
    );
    gpu.run_compute(&shader, &[halves.storage()], [4, 1, 1]);
    // 32, 31 and 16.
    assert_eq!(halves.read::<u16>(), [0x5000, 0x1234, 0x4321, 0x4fc0, 0, 0x4c00]);
}

#[test]
fn denormal_results_are_kept_only_on_request() {
    let operands = [[f32::MIN_POSITIVE, -0.5].map(|value| u64::from(value.to_bits()))];
    assert_eq!(
        apply("RoundingModeRTE", 32, "OpFMul %f32 %a %b", &operands),
        [0x8000_0000]
    );
    assert_eq!(
        apply("DenormPreserve", 32, "OpFMul %f32 %a %b", &operands),
        [0x8040_0000]
    );
}

#[test]
fn denormal_operands_are_kept_only_on_request() {
    let operands = [[f32::MIN_POSITIVE / 2.0, 4.0].map(|value| u64::from(value.to_bits()))];
    assert_eq!(apply("RoundingModeRTE", 32, "OpFMul %f32 %a %b", &operands), [0]);
    assert_eq!(
        apply("DenormPreserve", 32, "OpFMul %f32 %a %b", &operands),
        [0x0100_0000]
    );
}
