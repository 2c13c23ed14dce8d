//! Heaps and push data in command buffers, and shaders that come from binaries.

use ash::ext::shader_object;

use super::*;

/// Stores the number that the first word of the push data names, at the place that the second names.
fn copier() -> Shader {
    let shader = comp(&format!(
        "{HEADER}
        layout(push_constant) uniform P {{ uint slot, place; }};
        layout(binding = 0) buffer B {{ uint number; }};
        void main() {{ results[place] = number; }}"
    ));
    shader.mapped(&[pushed(0, 0), Mapping::slots(9, RESULTS)])
}

#[test]
fn each_draw_samples_the_image_that_its_push_data_or_its_heap_has() {
    let gpu = Gpu::new();
    let [heaps, others] = [(); 2].map(|()| gpu.heaps());
    let bytes = gpu.image(vk::Format::R8_UNORM, 1, 1).write(&[255u8]);
    heaps.image(0, Type::SAMPLED_IMAGE, row(&gpu, &[20.0]));
    heaps.image(1, Type::SAMPLED_IMAGE, bytes);
    others.image(1, Type::SAMPLED_IMAGE, row(&gpu, &[300.0]));
    let shader = frag(
        "layout(push_constant) uniform P { uint slot, column; };
        layout(binding = 0) uniform sampler2D image;
        layout(location = 0) out float color;
        void main() {
            if (uint(gl_FragCoord.x) != column) discard;
            color = textureLod(image, vec2(0.5), 0).x;
        }",
    );
    let target = gpu.image(vk::Format::R32_SFLOAT, 4, 1);
    let pass = Pass::new(&[target]);
    let state = Graphics::new(&pass, &[&fullscreen(), &shader.mapped(&[pushed(0, 0)])]);
    let pipeline = gpu.graphics(&state, Bindings::NONE);
    heaps.sampler(0, nearest(CLAMP)).sampler(1, nearest(CLAMP));
    others.sampler(1, nearest(CLAMP));
    gpu.submit(|cmd| {
        heaps.bind(cmd);
        cmd.render(&pass, || {
            for data in [[0u32, 0], [1, 1]] {
                heaps.push(cmd, 0, &data);
                cmd.bind(pipeline).draw(3, 1);
            }
            others.bind(cmd).push(cmd, 4, &[2u32]);
            cmd.draw(3, 1);
            shortened(others, SLOT).bind(cmd).push(cmd, 4, &[3u32]);
            cmd.draw(3, 1);
        });
    });
    assert_eq!(target.read::<f32>(), [20.0, 1.0, 300.0, 0.0]);
}

fn shortened(mut heaps: Heaps<'_>, size: u32) -> Heaps<'_> {
    heaps.size = size;
    heaps
}

#[test]
fn a_secondary_inherits_heaps_and_sets_may_come_in_between() {
    let gpu = Gpu::new();
    let Bench { heaps, results, .. } = Bench::new(&gpu).with_numbers(&[10, 11, 12]);
    let pipeline = gpu.compute(&copier(), Bindings::NONE);
    let with_set = comp("layout(binding = 0) buffer B { uint n[]; }; void main() { n[3] = 7; }");
    let with_set = gpu.compute(&with_set, gpu.bindings(&[results.storage()]));
    let [resources, samplers] = heaps.bind_infos();
    let inherited = registry::CommandBufferInheritanceDescriptorHeapInfoEXT {
        resource_heap_bind_info: &resources,
        sampler_heap_bind_info: &samplers,
        ..Default::default()
    };
    let inheritance = vk::CommandBufferInheritanceInfo {
        p_next: (&raw const inherited).cast(),
        ..Default::default()
    };
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .level(vk::CommandBufferLevel::SECONDARY);
    let copy = |cmd: &Cmd<'_>, slot: u32, place: u32| {
        heaps.push(cmd, 0, &[slot, place]);
        cmd.bind(pipeline).dispatch([1; 3]);
    };
    // SAFETY: the descriptions outlive the calls, and the secondary is ended before it runs.
    unsafe {
        let secondary = gpu
            .device
            .allocate_command_buffers(&info.command_buffer_count(1))
            .unwrap()[0];
        let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
        gpu.device.begin_command_buffer(secondary, &begin).unwrap();
        copy(&Cmd::new(&gpu, secondary), 2, 0);
        gpu.device.end_command_buffer(secondary).unwrap();
        gpu.submit(|cmd| {
            heaps.bind(cmd);
            gpu.device.cmd_execute_commands(cmd.raw, &[secondary]);
            copy(cmd, 0, 1);
            cmd.bind(with_set).dispatch([1; 3]);
            heaps.bind(cmd);
            copy(cmd, 1, 2);
        });
    }
    assert_eq!(results.read::<u32>(), [12, 10, 11, 7]);
}

#[test]
fn an_input_attachment_is_read_through_any_mapping() {
    let gpu = Gpu::new();
    let heaps = gpu.heaps();
    let target = row(&gpu, &[1.0, 2.0]);
    heaps.image(0, Type::INPUT_ATTACHMENT, target);
    let shader = frag(
        "layout(binding = 0, input_attachment_index = 0) uniform subpassInput earlier;
        layout(location = 0) out float color;
        void main() { color = subpassLoad(earlier).x * 10; }",
    );
    let pass = Pass::new(&[target]).load();
    for mapping in [Mapping::slots(0, 0), Mapping::indirect_index(0, Default::default())] {
        let state = Graphics::new(&pass, &[&fullscreen(), &shader.clone().mapped(&[mapping])]);
        let pipeline = gpu.graphics(&state, Bindings::NONE);
        let address = words(gpu.zeroed(4));
        gpu.submit(|cmd| {
            heaps.bind(cmd).push(cmd, 0, &address);
            cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1));
        });
    }
    assert_eq!(target.read::<f32>(), [100.0, 200.0]);
}

#[test]
fn the_binary_of_a_shader_object_keeps_the_mappings_that_it_uses_and_no_others() {
    let gpu = Gpu::new();
    let Bench { heaps, results, .. } = Bench::new(&gpu).with_numbers(&[10, 11]);
    let objects = gpu.extension(shader_object::Device::new);
    let stage = vk::ShaderStageFlags::COMPUTE;
    let create = |kind, code: &[u8], mappings: &[Mapping]| {
        let mappings = Mapping::info(mappings);
        let flags = vk::ShaderCreateFlagsEXT::from_raw(registry::ShaderCreateFlagsEXT::DESCRIPTOR_HEAP.bits());
        let mut info = vk::ShaderCreateInfoEXT::default()
            .flags(flags)
            .stage(stage)
            .name(c"main");
        info.p_next = (&raw const mappings).cast();
        // SAFETY: the description outlives the call, and the object is destroyed once.
        unsafe {
            let object = objects
                .create_shaders(&[info.code_type(kind).code(code)], None)
                .unwrap()[0];
            let owner = objects.clone();
            gpu.defer(move |_| owner.destroy_shader(object, None));
            (object, objects.get_shader_binary_data(object).unwrap())
        }
    };
    let Shader { words, mappings, .. } = copier();
    let binary = |mappings: &[Mapping]| create(vk::ShaderCodeTypeEXT::SPIRV, bytemuck::cast_slice(&words), mappings).1;
    let mut mappings = mappings.unwrap();
    let plain = binary(&mappings);
    mappings.reverse();
    mappings[0].0.binding_count = 3;
    mappings.push(Mapping::slots(5, 0));
    assert!(binary(&mappings) == plain);
    mappings[1] = pushed(0, 2);
    assert!(binary(&mappings) != plain);

    let (restored, _) = create(vk::ShaderCodeTypeEXT::BINARY, &plain, &[]);
    gpu.submit(|cmd| {
        heaps.bind(cmd).push(cmd, 0, &[1u32, 2]);
        // SAFETY: recording.
        unsafe { objects.cmd_bind_shaders(cmd.raw, &[stage], &[restored]) };
        cmd.dispatch([1; 3]);
    });
    assert_eq!(results.read::<u32>(), [0, 0, 11, 0]);
}
