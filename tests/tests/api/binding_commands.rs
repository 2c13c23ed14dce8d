//! The newer commands that bind descriptors and constants: by structure, by template, and embedded in a layout.

use swiftlet_tests::ash::{ext, khr};
use swiftlet_tests::*;
use vk::{DescriptorSetLayoutCreateFlags as LayoutFlags, DescriptorType as Type};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

fn binding(number: u32, kind: Type) -> vk::DescriptorSetLayoutBinding<'static> {
    vk::DescriptorSetLayoutBinding::default()
        .binding(number)
        .descriptor_type(kind)
        .descriptor_count(1)
        .stage_flags(STAGE)
}

fn set_layout(
    gpu: &Gpu,
    flags: LayoutFlags,
    bindings: &[vk::DescriptorSetLayoutBinding<'_>],
) -> vk::DescriptorSetLayout {
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(flags)
        .bindings(bindings);
    let mut support = vk::DescriptorSetLayoutSupport::default();
    // SAFETY: the description outlives the calls.
    unsafe {
        gpu.device.get_descriptor_set_layout_support(&info, &mut support);
        assert_eq!(support.supported, vk::TRUE);
        gpu.own(
            gpu.device.create_descriptor_set_layout(&info, None).unwrap(),
            ash::Device::destroy_descriptor_set_layout,
        )
    }
}

/// A compute pipeline with these sets, and its layout.
fn kernel(
    gpu: &Gpu,
    source: &str,
    flags: vk::PipelineCreateFlags,
    sets: &[vk::DescriptorSetLayout],
) -> (vk::Pipeline, vk::PipelineLayout) {
    let device = &gpu.device;
    let shader = comp(source);
    let mut code = vk::ShaderModuleCreateInfo::default().code(&shader.words);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(STAGE)
        .name(c"main")
        .push_next(&mut code);
    // SAFETY: the descriptions outlive the calls.
    unsafe {
        let layout = device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(sets), None);
        let layout = gpu.own(layout.unwrap(), ash::Device::destroy_pipeline_layout);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(flags)
            .stage(stage)
            .layout(layout);
        let pipelines = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            .unwrap();
        (gpu.own(pipelines[0], ash::Device::destroy_pipeline), layout)
    }
}

#[test]
fn structures_bind_a_set_with_its_dynamic_offset_and_push_constants() {
    let gpu = Gpu::new();
    let words = gpu.zeroed(20);
    let bindings = gpu.bindings(&[words.range(Type::STORAGE_BUFFER_DYNAMIC, 0, 4)]);
    let shader = comp(
        "layout(binding = 0) buffer B { uint word; };
        layout(push_constant) uniform P { layout(offset = 8) uint value; };
        void main() { word = value; }",
    );
    let pipeline = gpu.compute(&shader, bindings);
    let sets = [bindings.set];
    let bind = vk::BindDescriptorSetsInfoKHR::default()
        .stage_flags(STAGE)
        .layout(bindings.layout);
    let push = vk::PushConstantsInfoKHR::default()
        .stage_flags(vk::ShaderStageFlags::ALL)
        .layout(bindings.layout);
    let commands = gpu.extension(khr::maintenance6::Device::new);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline.handle);
        commands.cmd_bind_descriptor_sets2(cmd.raw, &bind.descriptor_sets(&sets).dynamic_offsets(&[16]));
        commands.cmd_push_constants2(cmd.raw, &push.offset(8).values(&7u32.to_ne_bytes()));
        cmd.dispatch([1; 3]);
    });
    assert_eq!(words.read::<u32>(), [0, 0, 0, 0, 7]);
}

#[test]
fn descriptors_are_pushed_by_structure_and_by_template() {
    let gpu = Gpu::new();
    let pushed = set_layout(
        &gpu,
        LayoutFlags::PUSH_DESCRIPTOR_KHR,
        &[binding(0, Type::STORAGE_BUFFER)],
    );
    let sets = [set_layout(&gpu, LayoutFlags::empty(), &[]), pushed];
    let source = "layout(set = 1, binding = 0) buffer B { uint word; }; void main() { word++; }";
    let (pipeline, layout) = kernel(&gpu, source, Default::default(), &sets);
    let buffers = [10u32, 20, 30].map(|word| gpu.buffer(&[word]));
    let [first, second, third] = buffers.map(|buffer| buffer.storage().buffers);
    let writes = [vk::WriteDescriptorSet::default()
        .descriptor_type(Type::STORAGE_BUFFER)
        .buffer_info(&first)];
    let entries = [vk::DescriptorUpdateTemplateEntry::default()
        .descriptor_type(Type::STORAGE_BUFFER)
        .descriptor_count(1)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
        .descriptor_update_entries(&entries)
        .pipeline_bind_point(COMPUTE)
        .pipeline_layout(layout)
        .set(1);
    let older = gpu.extension(khr::push_descriptor::Device::new);
    let newer = gpu.extension(khr::maintenance6::Device::new);
    // SAFETY: recording, and the data is what the template describes.
    gpu.submit(|cmd| unsafe {
        let template = cmd.device.create_descriptor_update_template(&info, None).unwrap();
        gpu.own(template, ash::Device::destroy_descriptor_update_template);
        cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline);
        let push = vk::PushDescriptorSetInfoKHR::default()
            .stage_flags(STAGE)
            .layout(layout)
            .set(1);
        newer.cmd_push_descriptor_set2(cmd.raw, &push.descriptor_writes(&writes));
        cmd.dispatch([1; 3]);
        older.cmd_push_descriptor_set_with_template(cmd.raw, template, layout, 1, second.as_ptr().cast());
        cmd.dispatch([1; 3]);
        let push = vk::PushDescriptorSetWithTemplateInfoKHR {
            p_data: third.as_ptr().cast(),
            ..Default::default()
        };
        newer.cmd_push_descriptor_set_with_template2(
            cmd.raw,
            &push.descriptor_update_template(template).layout(layout).set(1),
        );
        cmd.dispatch([1; 3]);
    });
    assert_eq!(buffers.map(|buffer| buffer.read::<u32>()[0]), [11, 21, 31]);
}

/// A descriptor buffer that holds, at `offset`, a set of a storage buffer and a sampled image.
fn descriptor_buffer<'g>(
    gpu: &'g Gpu,
    set: vk::DescriptorSetLayout,
    offset: usize,
    buffer: Buffer<'_>,
    image: Image<'_>,
) -> Buffer<'g> {
    let extension = gpu.extension(ext::descriptor_buffer::Device::new);
    let range = vk::DescriptorAddressInfoEXT::default()
        .address(buffer.address())
        .range(buffer.size as u64);
    let view = image.storage().images[0];
    let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    // SAFETY: the layout and the resources are alive, and each descriptor gets a place of its own size.
    unsafe {
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
        );
        let mut bytes = vec![0; offset + extension.get_descriptor_set_layout_size(set) as usize];
        for (number, kind, data, size) in [
            (
                0,
                Type::STORAGE_BUFFER,
                vk::DescriptorDataEXT {
                    p_storage_buffer: &range,
                },
                sizes.storage_buffer_descriptor_size,
            ),
            (
                1,
                Type::SAMPLED_IMAGE,
                vk::DescriptorDataEXT { p_sampled_image: &view },
                sizes.sampled_image_descriptor_size,
            ),
        ] {
            let start = offset + extension.get_descriptor_set_layout_binding_offset(set, number) as usize;
            extension.get_descriptor(
                &vk::DescriptorGetInfoEXT::default().ty(kind).data(data),
                &mut bytes[start..][..size],
            );
        }
        let descriptors = gpu.buffer_with(bytes.len(), vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT);
        descriptors.write(&bytes);
        descriptors
    }
}

#[test]
fn embedded_samplers_need_no_room_in_a_descriptor_buffer() {
    const OFFSET: u64 = 256;
    let gpu = Gpu::new();
    let in_buffer = LayoutFlags::DESCRIPTOR_BUFFER_EXT;
    let resources = set_layout(
        &gpu,
        in_buffer,
        &[binding(0, Type::STORAGE_BUFFER), binding(1, Type::SAMPLED_IMAGE)],
    );
    let [nearest, linear] = [vk::Filter::NEAREST, vk::Filter::LINEAR].map(|filter| {
        let samplers = [gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::REPEAT))];
        let flags = in_buffer | LayoutFlags::EMBEDDED_IMMUTABLE_SAMPLERS_EXT;
        set_layout(&gpu, flags, &[binding(0, Type::SAMPLER).immutable_samplers(&samplers)])
    });
    let source = "layout(set = 0, binding = 0) buffer B { vec2 results; };
        layout(set = 0, binding = 1) uniform texture2D image;
        layout(set = 1, binding = 0) uniform sampler nearest;
        layout(set = 2, binding = 0) uniform sampler linear;
        void main() {
            results.x = textureLod(sampler2D(image, nearest), vec2(0.375), 0).x;
            results.y = textureLod(sampler2D(image, linear), vec2(0.375), 0).x;
        }";
    let (pipeline, layout) = kernel(
        &gpu,
        source,
        vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT,
        &[resources, nearest, linear],
    );
    let results = gpu.zeroed(8);
    let image = gpu.image(vk::Format::R32_SFLOAT, 2, 1).write(&[4f32, 8.0]);
    let descriptors = descriptor_buffer(&gpu, resources, OFFSET as usize, results, image);
    let bound = vk::DescriptorBufferBindingInfoEXT::default().address(descriptors.address());
    let offsets = vk::SetDescriptorBufferOffsetsInfoEXT::default()
        .stage_flags(STAGE)
        .layout(layout);
    let embedded = vk::BindDescriptorBufferEmbeddedSamplersInfoEXT::default()
        .stage_flags(STAGE)
        .layout(layout);
    let older = gpu.extension(ext::descriptor_buffer::Device::new);
    let newer = gpu.extension(khr::maintenance6::Device::new);
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline);
        older.cmd_bind_descriptor_buffers(
            cmd.raw,
            &[bound.usage(vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT)],
        );
        newer.cmd_set_descriptor_buffer_offsets2(cmd.raw, &offsets.buffer_indices(&[0]).offsets(&[OFFSET]));
        older.cmd_bind_descriptor_buffer_embedded_samplers(cmd.raw, COMPUTE, layout, 1);
        newer.cmd_bind_descriptor_buffer_embedded_samplers2(cmd.raw, &embedded.set(2));
        cmd.dispatch([1; 3]);
    });
    assert_eq!(results.read::<f32>(), [4.0, 5.0]);
}

#[test]
fn a_descriptor_is_updated_after_its_set_was_bound() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let bindings = [binding(0, Type::STORAGE_BUFFER)];
    let flags = [vk::DescriptorBindingFlags::UPDATE_AFTER_BIND];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let layout = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(LayoutFlags::UPDATE_AFTER_BIND_POOL)
        .bindings(&bindings);
    let sizes = [vk::DescriptorPoolSize {
        ty: Type::STORAGE_BUFFER,
        descriptor_count: 1,
    }];
    let pool = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
    let [early, late] = [(); 2].map(|()| gpu.zeroed(4));
    // SAFETY: the descriptions outlive the calls, and the set allows an update until the submission.
    gpu.submit(|cmd| unsafe {
        let layout = device
            .create_descriptor_set_layout(&layout.push_next(&mut flags), None)
            .unwrap();
        let layouts = [gpu.own(layout, ash::Device::destroy_descriptor_set_layout)];
        let pool = device
            .create_descriptor_pool(&pool.max_sets(1).pool_sizes(&sizes), None)
            .unwrap();
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(gpu.own(pool, ash::Device::destroy_descriptor_pool));
        let sets = device.allocate_descriptor_sets(&info.set_layouts(&layouts)).unwrap();
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[0])
            .descriptor_type(Type::STORAGE_BUFFER);
        let source = "layout(binding = 0) buffer B { uint word; }; void main() { word = 7; }";
        let (pipeline, layout) = kernel(&gpu, source, Default::default(), &layouts);

        device.update_descriptor_sets(&[write.buffer_info(&early.storage().buffers)], &[]);
        device.cmd_bind_pipeline(cmd.raw, COMPUTE, pipeline);
        device.cmd_bind_descriptor_sets(cmd.raw, COMPUTE, layout, 0, &sets, &[]);
        cmd.dispatch([1; 3]);
        device.update_descriptor_sets(&[write.buffer_info(&late.storage().buffers)], &[]);
    });
    assert_eq!([early, late].map(|buffer| buffer.read::<u32>()[0]), [0, 7]);
}
