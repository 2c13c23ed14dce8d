//! Each source of a mapping.

use registry::SpirvResourceTypeFlagsEXT as Kinds;

use super::*;

const NUMBERS: [u32; 8] = [10, 11, 12, 13, 14, 15, 16, 17];

#[test]
fn each_kind_of_index_leads_to_its_buffers() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let bench = Bench::new(&gpu).with_numbers(&NUMBERS);
        let [low, high] = words(gpu.buffer(&[0u32, 2, 6, 0, 5, 3]));
        let indirect = registry::DescriptorMappingSourceIndirectIndexEXT {
            heap_offset: SLOT,
            push_offset: 8,
            address_offset: 4,
            heap_index_stride: SLOT,
            heap_array_stride: SLOT,
            ..Default::default()
        };
        let listed = registry::DescriptorMappingSourceIndirectIndexArrayEXT {
            heap_offset: SLOT,
            push_offset: 8,
            address_offset: 4,
            heap_index_stride: SLOT,
            ..Default::default()
        };
        // The array is the second binding of the mapping, which moves it on by one element.
        for (mut mapping, expected) in [
            (Mapping::slots(0, 1), [12, 13, 14, 15]),
            (pushed(0, 1), [14, 15, 16, 17]),
            (Mapping::indirect_index(0, indirect), [14, 15, 16, 17]),
            (Mapping::indirect_index_array(0, listed), [17, 11, 16, 14]),
        ] {
            mapping.0.binding_count = 2;
            let array = "layout(binding = 1) buffer B { uint n; } all[4];";
            let shader = each(array, "all[nonuniformEXT(ID)].n * 100 + all[2].n", &[mapping]);
            assert_eq!(
                bench.run(&shader, &[0, 3, low, high]),
                expected.map(|n| n * 100 + expected[2])
            );
        }
    });
}

#[test]
fn a_uniform_buffer_may_be_push_data_heap_data_or_an_address() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    bench.heaps.resources.write(&Vec::from_iter(100..132u32));
    let [low, high] = words(gpu.buffer(&[20u32, 21, 22, 23]));
    let [list_low, list_high] = words(gpu.buffer(&[0, gpu.buffer(&[30u32, 31, 32, 33]).address()]));
    let push = [low, high, list_low, list_high, 32, 5, 6, 7];
    let in_heap = registry::DescriptorMappingSourceHeapDataEXT {
        heap_offset: 16,
        push_offset: 16,
    };
    let indirect = registry::DescriptorMappingSourceIndirectAddressEXT {
        push_offset: 8,
        address_offset: 8,
    };
    for (mapping, expected) in [
        (Mapping::push_data_offset(0, 16), [32, 5, 6, 7]),
        (Mapping::heap_data(0, in_heap), [112, 113, 114, 115]),
        (Mapping::push_address_offset(0, 0), [20, 21, 22, 23]),
        (Mapping::indirect_address(0, indirect), [30, 31, 32, 33]),
    ] {
        let shader = each("layout(binding = 0) uniform U { uvec4 v; };", "v[ID]", &[mapping]);
        assert_eq!(bench.run(&shader, &push), expected);
    }
}

#[test]
fn an_address_is_followed_only_where_the_shader_uses_it() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    let counter = gpu.buffer(&[5u32]);
    let [low, high] = words(counter);
    let shader = each(
        "layout(binding = 0) buffer Counter { uint count; };
        layout(binding = 1) uniform Absent { uint absent; };
        uint work() {
            if (ID < 2) atomicAdd(count, 1); else atomicAdd(count, 10);
            return count == 0 ? absent : 1;
        }",
        "work()",
        &[Mapping::push_address_offset(0, 0), Mapping::push_address_offset(1, 8)],
    );
    assert_eq!(bench.run(&shader, &[low, high, 64, 0]), [1; 4]);
    assert_eq!(counter.read::<u32>(), [27]);
}

#[test]
fn variables_of_one_binding_are_told_apart_by_their_kind() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu).with_numbers(&[1, 20]);
    bench.heaps.image(2, Type::SAMPLED_IMAGE, row(&gpu, &[300.0]));
    let kinds = [
        Kinds::READ_ONLY_STORAGE_BUFFER,
        Kinds::READ_WRITE_STORAGE_BUFFER,
        Kinds::SAMPLED_IMAGE,
    ];
    let mappings = Vec::from_iter((0..).zip(kinds).map(|(slot, kind)| {
        let mut mapping = Mapping::slots(0, slot);
        mapping.0.resource_mask = kind;
        mapping
    }));
    let shader = each(
        "layout(binding = 0) readonly buffer A { uint a; };
        layout(binding = 0) buffer B { uint b; };
        layout(binding = 0) uniform texture2D c;",
        "a + b + texelFetch(c, ivec2(0), 0).x",
        &mappings,
    );
    assert_eq!(bench.run(&shader, &[]), [321; 4]);
}

#[test]
fn a_combined_image_sampler_has_two_indices_one_packed_index_or_an_embedded_sampler() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let bench = Bench::new(&gpu);
        for (slot, texels) in [(1, [1.0, 2.0]), (2, [3.0, 4.0])] {
            bench.heaps.image(slot, Type::SAMPLED_IMAGE, row(&gpu, &texels));
        }
        bench.heaps.sampler(0, nearest(REPEAT)).sampler(3, nearest(CLAMP));
        let white = nearest(vk::SamplerAddressMode::CLAMP_TO_BORDER).border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE);
        let two = registry::DescriptorMappingSourcePushIndexEXT {
            heap_index_stride: SLOT,
            sampler_push_offset: 4,
            sampler_heap_index_stride: SLOT,
            ..Default::default()
        };
        let packed = registry::DescriptorMappingSourcePushIndexEXT {
            use_combined_image_sampler_index: vk::TRUE,
            ..two
        };
        let embedded = registry::DescriptorMappingSourcePushIndexEXT {
            embedded_sampler: (&raw const white).cast(),
            ..two
        };
        let indirect = registry::DescriptorMappingSourceIndirectIndexEXT {
            heap_index_stride: SLOT,
            use_combined_image_sampler_index: vk::TRUE,
            sampler_heap_index_stride: SLOT,
            ..Default::default()
        };
        let indirect_embedded = registry::DescriptorMappingSourceIndirectIndexEXT {
            embedded_sampler: embedded.embedded_sampler,
            ..indirect
        };
        let address = words(gpu.buffer(&[3u32 << 20 | 2]));
        for (mapping, push, expected) in [
            (Mapping::push_index(0, two), [1, 0], [1, 2, 1, 2]),
            (Mapping::push_index(0, two), [2, 3], [3, 4, 4, 4]),
            (Mapping::push_index(0, packed), [3 << 20 | 1, 0], [1, 2, 2, 2]),
            (Mapping::push_index(0, embedded), [2, 0], [3, 4, 1, 1]),
            (Mapping::indirect_index(0, indirect), address, [3, 4, 4, 4]),
            (Mapping::indirect_index(0, indirect_embedded), address, [3, 4, 1, 1]),
        ] {
            let sample = "textureLod(image, vec2(0.25 + 0.5 * ID, 0.5), 0).x";
            let shader = each("layout(binding = 0) uniform sampler2D image;", sample, &[mapping]);
            assert_eq!(bench.run(&shader, &push), expected);
        }
    });
}

#[test]
fn each_invocation_may_choose_its_own_image_and_sampler() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    for (slot, texels) in [(0, [1.0, 2.0]), (1, [3.0, 4.0])] {
        bench.heaps.image(slot, Type::SAMPLED_IMAGE, row(&gpu, &texels));
    }
    bench.heaps.sampler(4, nearest(REPEAT)).sampler(5, nearest(CLAMP));
    let shader = each(
        "layout(binding = 0) uniform texture2D images[];
        layout(binding = 1) uniform sampler samplers[];",
        "textureLod(nonuniformEXT(sampler2D(images[ID % 2], samplers[ID / 2])), vec2(1.25, 0.5), 0).x",
        &[Mapping::slots(0, 0), Mapping::slots(1, 4)],
    );
    assert_eq!(bench.run(&shader, &[]), [1, 3, 2, 4]);
}
