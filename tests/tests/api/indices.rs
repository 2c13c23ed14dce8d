//! An index that is out of bounds never comes back into its buffer, however its product with the stride overflows.

use swiftlet_tests::*;

const LANES: usize = 32;
/// The words of the buffer that is indexed. Each starts as its own number plus one.
const WORDS: usize = 1024;

const HEADER: &str = "
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_nonuniform_qualifier : require
    layout(local_size_x = 32) in;
    layout(push_constant) uniform Push { int a, b; };
    layout(binding = 0) buffer Results { uint results[]; };
    #define ID int(gl_LocalInvocationIndex)
";

/// Indices around each end of an array, each power of two at which a product can wrap, and each end of an `int`.
fn wild_indices() -> Vec<i32> {
    let powers = [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31].map(|shift| 1i32 << shift);
    let multiples = powers
        .into_iter()
        .flat_map(|power| [1, -1, 3, 15].map(|factor| power.wrapping_mul(factor)));
    let centres = multiples.chain([0, 60, 250, 1015, 357_913_942]);
    centres.flat_map(|centre| [centre, centre.wrapping_sub(9)]).collect()
}

/// What each invocation adds to an index, in GLSL and in Rust.
type Shape = (&'static str, fn(i32) -> i32);

/// How the lanes of an index relate: equal, consecutive, descending, far apart, and scattered.
const SHAPES: [Shape; 5] = [
    ("0", |_| 0),
    ("ID", |id| id),
    ("-ID", |id| -id),
    ("ID * 0x8000000", |id| id.wrapping_mul(0x800_0000)),
    ("int(results[ID])", |id| id * 7 % 32),
];

/// Reads and then writes `place`, in which `I` stands for `a` plus each shape, for each pair of `a` and `b`.
/// `word` gives the number of the word that it means, in arithmetic that does not overflow.
fn assert_reaches(members: &str, place: &str, pairs: &[[i32; 2]], word: impl Fn(i64, i64) -> Option<i64>) {
    let gpu = Gpu::new();
    let numbered = Vec::from_iter(1..=WORDS as u32);
    let results = gpu.zeroed(4 * LANES);
    let data = gpu.buffer(&numbered);
    let bindings = gpu.bindings(&[results.storage(), data.storage()]);
    for (shape, offset_of) in SHAPES {
        let shader = comp(&format!(
            "{HEADER} struct Row {{ uint cells[4]; }}; layout(binding = 1) buffer Data {{ {members} }};
            void main() {{ int I = a + {shape}; uint old = {place}; barrier(); {place} = 0; results[ID] = old; }}"
        ));
        let pipeline = gpu.compute(&shader, bindings);
        for &[a, b] in pairs {
            results.write(&Vec::from_iter((0..LANES as i32).map(offset_of)));
            data.write(&numbered);
            gpu.submit(|cmd| cmd.bind(pipeline).push(&[a, b]).dispatch([1; 3]));
            let reached = |id| word(a.wrapping_add(offset_of(id)).into(), b.into());
            let words = Vec::from_iter((0..LANES as i32).map(|id| reached(id).filter(|&at| at < WORDS as i64)));
            let read = Vec::from_iter(words.iter().map(|word| word.map_or(0, |word| word as u32 + 1)));
            assert_eq!(
                results.read::<u32>(),
                read,
                "{place} with I = {a:#x} + {shape} and b = {b:#x}"
            );
            let mut left = numbered.clone();
            words.into_iter().flatten().for_each(|word| left[word as usize] = 0);
            assert!(
                data.read::<u32>() == left,
                "writing {place} with I = {a:#x} + {shape} and b = {b:#x}"
            );
        }
    }
}

fn singles() -> Vec<[i32; 2]> {
    wild_indices().into_iter().map(|a| [a, 0]).collect()
}

#[test]
fn an_index_reaches_its_element_or_nothing() {
    on_each_back_end(|| {
        assert_reaches("uvec4 list[];", "list[I].y", &singles(), |i, _| {
            (i >= 0).then_some(4 * i + 1)
        });
        assert_reaches("uint list[];", "list[I + 3]", &singles(), |i, _| {
            (i >= -3).then_some(i + 3)
        });
    });
}

#[test]
fn a_negative_index_does_not_reach_the_members_before_its_array() {
    on_each_back_end(|| {
        let members = "uint header[16]; uint list[][3];";
        assert_reaches(members, "list[I][2]", &singles(), |i, _| (i >= 0).then_some(18 + 3 * i));
    });
}

#[test]
fn a_large_constant_in_an_index_counts_in_full() {
    let word = |i: i64, _| {
        Some(i64::from((i as i32).wrapping_add(0x1000_0002)))
            .filter(|&i| i >= 0)
            .map(|i| 4 * i)
    };
    assert_reaches("uvec4 list[];", "list[I + 0x10000002].x", &singles(), word);
}

#[test]
fn the_indices_of_nested_arrays_do_not_add_up_to_a_wrap() {
    on_each_back_end(|| {
        let outer = [0, 5, 0x0800_0000, 0x0f00_0000, 0x0fff_fff0, 0x1000_0000, i32::MAX - 40];
        let inner = [0, 3, 0x0400_0000, 0x2000_0000, 0x3c00_0000, 0x4000_0000, i32::MIN];
        let pairs = Vec::from_iter(outer.into_iter().flat_map(|a| inner.map(|b| [a, b])));
        let word = |i: i64, b: i64| (i >= 0 && b >= 0).then_some(4 * i + b);
        assert_reaches("Row rows[];", "rows[I].cells[b]", &pairs, word);
    });
}

#[test]
fn the_high_half_of_a_64_bit_index_counts() {
    let gpu = Gpu::new();
    let module = "OpCapability Shader \n OpCapability Int64 \n OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" \n OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %List ArrayStride 8 \n OpDecorate %Block Block \n OpMemberDecorate %Block 0 Offset 0
        OpDecorate %data DescriptorSet 0 \n OpDecorate %data Binding 0
        %void = OpTypeVoid \n %fn = OpTypeFunction %void \n %uint = OpTypeInt 32 0 \n %long = OpTypeInt 64 0
        %0 = OpConstant %uint 0 \n %List = OpTypeRuntimeArray %long \n %Block = OpTypeStruct %List
        %to_block = OpTypePointer StorageBuffer %Block \n %to_long = OpTypePointer StorageBuffer %long
        %data = OpVariable %to_block StorageBuffer \n %main = OpFunction %void None %fn \n %entry = OpLabel
        %first = OpAccessChain %to_long %data %0 %0 \n %index = OpLoad %long %first
        %chosen = OpAccessChain %to_long %data %0 %index \n %value = OpLoad %long %chosen
        OpStore %first %value \n OpReturn \n OpFunctionEnd";
    let shader = assemble(vk::ShaderStageFlags::COMPUTE, "1.3", module);
    for (index, expected) in [
        (1, 7),
        (1 << 32 | 1, 0),
        (1 << 61 | 1, 0),
        (i64::MIN + 1, 0),
        (1 << 29 | 1, 0),
    ] {
        let data = gpu.buffer(&[index, 7]);
        gpu.run_compute(&shader, &[data.storage()], [1; 3]);
        assert_eq!(data.read::<i64>()[0], expected, "index {index:#x}");
    }
}

#[test]
fn uniform_buffers_texel_buffers_atomics_and_descriptors_do_not_wrap() {
    let shader = comp(&format!(
        "{HEADER}
        layout(binding = 1) uniform Constants {{ uvec4 constants[64]; }};
        layout(binding = 2, rgba32ui) uniform uimageBuffer texels;
        layout(binding = 3) buffer Counters {{ uint counters[]; }} banks[];
        void main() {{
            results[ID] = constants[a + ID].x + imageLoad(texels, a + ID).x + atomicOr(banks[0].counters[a + ID], 0)
                + banks[nonuniformEXT(a + ID / 16)].counters[0];
        }}"
    ));
    let gpu = Gpu::new();
    let (results, ones) = (gpu.zeroed(4 * LANES), gpu.buffer(&[1u32; 256]));
    let texels = ones.texels(vk::DescriptorType::STORAGE_TEXEL_BUFFER, vk::Format::R32G32B32A32_UINT);
    let bindings = gpu.bindings(&[
        results.storage(),
        ones.uniform(),
        texels,
        ones.storage().and(ones.storage()),
    ]);
    let pipeline = gpu.compute(&shader, bindings);
    for (first, expected) in [(0, 4), (1 << 28, 0), (1 << 30, 0), (i32::MIN, 0), (-(1 << 28), 0)] {
        gpu.submit(|cmd| cmd.bind(pipeline).push(&[first, 0]).dispatch([1; 3]));
        assert_eq!(results.read::<u32>(), [expected; LANES], "from {first:#x}");
    }
}

#[test]
fn the_sanitizer_reports_an_index_whose_offset_would_wrap() {
    child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        for index in [0x1000_0000, -1] {
            let shader = comp(&format!(
                "layout(binding = 0) buffer B {{ int index; uvec4 list[]; }}; void main() {{ list[index].x = {index}; }}"
            ));
            let before = [index, 0, 0, 0, 5, 6, 7, 8];
            let data = gpu.buffer(&before);
            gpu.run_compute(&shader, &[data.storage()], [1; 3]);
            assert_eq!(data.read::<i32>(), before);
            let messages = gpu.messages();
            let ending = format!("writes index {index} of 1 elements in set 0, binding 0");
            assert!(
                matches!(&messages[..], [message] if message.ends_with(&ending)),
                "{messages:#?}"
            );
        }
    });
}
