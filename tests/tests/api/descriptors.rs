//! The ways of getting descriptors and push constants to a shader.

use swiftlet_tests::ash::{ext, khr};
use swiftlet_tests::*;
use vk::{DescriptorSetLayoutCreateFlags as LayoutFlags, DescriptorType as Type};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

/// Copies the words of the two buffers at binding 1 to the buffer at binding 0.
const GATHER: &str = "
    layout(binding = 0) buffer Out { uint results[]; };
    layout(binding = 1) buffer In { uint word; } inputs[2];
    void main() { results[0] = inputs[0].word; results[1] = inputs[1].word; }";

fn binding(number: u32, ty: Type, count: u32) -> vk::DescriptorSetLayoutBinding<'static> {
    let binding = vk::DescriptorSetLayoutBinding::default()
        .binding(number)
        .stage_flags(vk::ShaderStageFlags::ALL);
    binding.descriptor_type(ty).descriptor_count(count)
}

fn gather_bindings() -> [vk::DescriptorSetLayoutBinding<'static>; 2] {
    [binding(0, Type::STORAGE_BUFFER, 1), binding(1, Type::STORAGE_BUFFER, 2)]
}

fn whole(buffer: Buffer) -> vk::DescriptorBufferInfo {
    buffer.storage().buffers[0]
}

fn write(set: vk::DescriptorSet, number: u32, buffers: &[vk::DescriptorBufferInfo]) -> vk::WriteDescriptorSet<'_> {
    vk::WriteDescriptorSet::default()
        .dst_set(set)
        .dst_binding(number)
        .descriptor_type(Type::STORAGE_BUFFER)
        .buffer_info(buffers)
}

/// A compute pipeline with one set of any layout.
struct Kernel<'g> {
    gpu: &'g Gpu,
    set_layouts: [vk::DescriptorSetLayout; 1],
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl<'g> Kernel<'g> {
    fn new(gpu: &'g Gpu, source: &str, set: vk::DescriptorSetLayoutCreateInfo) -> Self {
        let in_buffer = set.flags.contains(LayoutFlags::DESCRIPTOR_BUFFER_EXT);
        let flags = if in_buffer {
            vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT
        } else {
            Default::default()
        };
        let (pipeline, layout, set_layout) = gpu.compute_with_flags(&comp(source), &set, flags);
        Self {
            gpu,
            set_layouts: [set_layout],
            layout,
            pipeline,
        }
    }

    fn pool(&self, max_sets: u32) -> vk::DescriptorPool {
        let types = [
            Type::STORAGE_BUFFER,
            Type::INLINE_UNIFORM_BLOCK,
            Type::MUTABLE_EXT,
            Type::COMBINED_IMAGE_SAMPLER,
        ];
        let sizes = types.map(|ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count: 64,
        });
        let mut inline = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(1);
        let info = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET);
        // SAFETY: the description outlives the call.
        let pool = unsafe {
            self.gpu
                .device
                .create_descriptor_pool(&info.max_sets(max_sets).pool_sizes(&sizes).push_next(&mut inline), None)
        };
        self.gpu.own(pool.unwrap(), ash::Device::destroy_descriptor_pool)
    }

    fn set(&self, variable_count: u32) -> vk::DescriptorSet {
        let counts = [variable_count];
        let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&counts);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool(1))
            .set_layouts(&self.set_layouts);
        // SAFETY: the description outlives the call.
        unsafe { self.gpu.device.allocate_descriptor_sets(&info.push_next(&mut counts)) }.unwrap()[0]
    }

    fn update(&self, writes: &[vk::WriteDescriptorSet], copies: &[vk::CopyDescriptorSet]) {
        // SAFETY: the sets are idle.
        unsafe { self.gpu.device.update_descriptor_sets(writes, copies) };
    }

    fn run_with(&self, bind: impl FnOnce(&Cmd)) {
        self.gpu.submit(|cmd| {
            // SAFETY: recording.
            unsafe { cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, self.pipeline) };
            bind(cmd);
            cmd.dispatch([1, 1, 1]);
        });
    }

    fn run(&self, set: vk::DescriptorSet) {
        // SAFETY: recording.
        self.run_with(|cmd| unsafe {
            cmd.device
                .cmd_bind_descriptor_sets(cmd.raw, COMPUTE, self.layout, 0, &[set], &[])
        });
    }
}

fn gather(gpu: &Gpu, flags: LayoutFlags) -> Kernel<'_> {
    Kernel::new(
        gpu,
        GATHER,
        vk::DescriptorSetLayoutCreateInfo::default()
            .flags(flags)
            .bindings(&gather_bindings()),
    )
}

#[test]
fn each_dispatch_keeps_its_own_dynamic_offset_and_constants() {
    let gpu = Gpu::new();
    let input = gpu.buffer(&(0..256).collect::<Vec<u32>>());
    let out = gpu.zeroed(12);
    let shader = comp(
        "layout(binding = 0) buffer Out { uint results[]; };
        layout(binding = 1) uniform In { uint word; };
        layout(push_constant) uniform Push { uint index; layout(offset = 124) uint added; };
        void main() { results[index] = word + added; }",
    );
    let pipeline = gpu.compute(
        &shader,
        gpu.bindings(&[out.storage(), input.range(Type::UNIFORM_BUFFER_DYNAMIC, 256, 4)]),
    );
    gpu.submit(|cmd| {
        cmd.bind(pipeline).push(&[1000u32; 32]);
        (0..3).for_each(|index: u32| {
            cmd.bind_set(pipeline, &[index * 256])
                .push(&[index])
                .dispatch([1, 1, 1])
        });
    });
    assert_eq!(out.read::<u32>(), [1064, 1128, 1192]);
}

#[test]
fn writes_and_copies_run_on_into_the_next_binding() {
    let gpu = Gpu::new();
    let kernel = gather(&gpu, LayoutFlags::empty());
    let out = gpu.zeroed(8);
    let written = kernel.set(0);
    let copied = kernel.set(0);
    let copy = vk::CopyDescriptorSet::default()
        .src_set(written)
        .dst_set(copied)
        .descriptor_count(3);
    kernel.update(
        &[write(
            written,
            0,
            &[out, gpu.buffer(&[5u32]), gpu.buffer(&[6u32])].map(whole),
        )],
        &[copy],
    );
    kernel.run(copied);
    assert_eq!(out.read::<u32>(), [5, 6]);
}

#[test]
fn a_template_writes_strided_and_null_descriptors() {
    let gpu = Gpu::robust();
    let kernel = gather(&gpu, LayoutFlags::empty());
    let out = gpu.buffer(&[9u32, 9]);
    let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
    let data = [null, whole(out), whole(gpu.buffer(&[4u32]))];
    let size = size_of::<vk::DescriptorBufferInfo>();
    let entry = vk::DescriptorUpdateTemplateEntry::default()
        .descriptor_type(Type::STORAGE_BUFFER)
        .stride(2 * size);
    let entries = [
        entry.descriptor_count(1).offset(size),
        entry.dst_binding(1).descriptor_count(2),
    ];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_update_entries(&entries);
    let set = kernel.set(0);
    // SAFETY: the data is what the entries describe.
    unsafe {
        let template = gpu
            .device
            .create_descriptor_update_template(&info.descriptor_set_layout(kernel.set_layouts[0]), None);
        let template = gpu.own(template.unwrap(), ash::Device::destroy_descriptor_update_template);
        gpu.device
            .update_descriptor_set_with_template(set, template, data.as_ptr().cast());
    }
    kernel.run(set);
    assert_eq!(out.read::<u32>(), [0, 4]);
}

#[test]
fn a_push_builds_on_the_last_without_changing_it() {
    let gpu = Gpu::new();
    let kernel = gather(&gpu, LayoutFlags::PUSH_DESCRIPTOR_KHR);
    let none = vk::DescriptorSet::null();
    let [first, second, five, six, seven] = [0u32, 0, 5, 6, 7].map(|word| gpu.buffer(&[word; 2]));
    let push = khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: recording.
    kernel.run_with(|cmd| unsafe {
        push.cmd_push_descriptor_set(
            cmd.raw,
            COMPUTE,
            kernel.layout,
            0,
            &[write(none, 0, &[first, five, six].map(whole))],
        );
        cmd.dispatch([1, 1, 1]);
        push.cmd_push_descriptor_set(
            cmd.raw,
            COMPUTE,
            kernel.layout,
            0,
            &[write(none, 0, &[second, seven].map(whole))],
        );
    });
    assert_eq!([first, second].map(|out| out.read::<u32>()), [[5, 6], [7, 6]]);
}

#[test]
fn a_descriptor_buffer_holds_a_set() {
    let gpu = Gpu::new();
    let kernel = gather(&gpu, LayoutFlags::DESCRIPTOR_BUFFER_EXT);
    let out = gpu.zeroed(8);
    let extension = ext::descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
    let mut properties = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
    let (descriptors, mut bytes) = (gpu.buffer_with(1024, usage), [0; 1024]);
    // SAFETY: each descriptor is made from a live buffer, and bound while recording.
    unsafe {
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut properties),
        );
        let size = properties.storage_buffer_descriptor_size;
        for (number, element, buffer) in [(0, 0, out), (1, 0, gpu.buffer(&[5u32])), (1, 1, gpu.buffer(&[6u32]))] {
            let offset = extension.get_descriptor_set_layout_binding_offset(kernel.set_layouts[0], number) as usize;
            let range = vk::DescriptorAddressInfoEXT::default()
                .address(buffer.address())
                .range(buffer.size as u64);
            let info = vk::DescriptorGetInfoEXT::default()
                .ty(Type::STORAGE_BUFFER)
                .data(vk::DescriptorDataEXT {
                    p_storage_buffer: &range,
                });
            extension.get_descriptor(&info, &mut bytes[256 + offset + element * size..][..size]);
        }
        descriptors.write(&bytes);
        let buffers = [vk::DescriptorBufferBindingInfoEXT::default()
            .address(descriptors.address())
            .usage(usage)];
        kernel.run_with(|cmd| {
            extension.cmd_bind_descriptor_buffers(cmd.raw, &buffers);
            extension.cmd_set_descriptor_buffer_offsets(cmd.raw, COMPUTE, kernel.layout, 0, &[0], &[256]);
        });
    }
    assert_eq!(out.read::<u32>(), [5, 6]);
}

#[test]
fn inline_mutable_and_variable_bindings_share_a_set() {
    let gpu = Gpu::new();
    let source = "
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) buffer Out { uint results[]; };
        layout(binding = 3) uniform Inline { uint unused, index; };
        layout(binding = 8) buffer In { uint word; } inputs[];
        void main() { results[0] = inputs[index].word; }";
    let bindings = [
        binding(8, Type::MUTABLE_EXT, 50),
        binding(3, Type::INLINE_UNIFORM_BLOCK, 8),
        binding(0, Type::STORAGE_BUFFER, 1),
    ];
    let variable = vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT | vk::DescriptorBindingFlags::PARTIALLY_BOUND;
    let flags = [variable, Default::default(), Default::default()];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let lists =
        [vk::MutableDescriptorTypeListEXT::default().descriptor_types(&[Type::STORAGE_BUFFER, Type::SAMPLED_IMAGE])];
    let mut lists = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .bindings(&bindings)
        .push_next(&mut flags)
        .push_next(&mut lists);
    let kernel = Kernel::new(&gpu, source, info);
    let out = gpu.zeroed(4);
    let set = kernel.set(3);
    let mut index = vk::WriteDescriptorSetInlineUniformBlock::default().data(&[2, 0, 0, 0]);
    let inline = write(set, 3, &[])
        .descriptor_type(Type::INLINE_UNIFORM_BLOCK)
        .dst_array_element(4)
        .descriptor_count(4);
    let results = [whole(out)];
    let input = [whole(gpu.buffer(&[77u32]))];
    kernel.update(
        &[
            write(set, 0, &results),
            inline.push_next(&mut index),
            write(set, 8, &input).dst_array_element(2),
        ],
        &[],
    );
    kernel.run(set);
    assert_eq!(out.read::<u32>(), [77]);
}

#[test]
fn an_immutable_sampler_overrides_the_written_one() {
    let gpu = Gpu::new();
    let source = "
        layout(binding = 0) buffer Out { float result; };
        layout(binding = 1) uniform sampler2D image;
        void main() { result = textureLod(image, vec2(0.5), 0).x; }";
    let [linear, nearest] = [vk::Filter::LINEAR, vk::Filter::NEAREST]
        .map(|filter| [gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::REPEAT))]);
    let bindings = [
        binding(0, Type::STORAGE_BUFFER, 1),
        binding(1, Type::COMBINED_IMAGE_SAMPLER, 1).immutable_samplers(&linear),
    ];
    let kernel = Kernel::new(
        &gpu,
        source,
        vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
    );
    let out = gpu.zeroed(4);
    let set = kernel.set(0);
    let image = gpu
        .image(vk::Format::R32_SFLOAT, 2, 1)
        .write(&[2f32, 4.0])
        .sampled(nearest[0]);
    kernel.update(
        &[
            write(set, 0, &[whole(out)]),
            write(set, 1, &[]).descriptor_type(image.kind).image_info(&image.images),
        ],
        &[],
    );
    kernel.run(set);
    assert_eq!(out.read::<f32>(), [3.0]);
}

#[test]
fn a_sampler_variable_reads_a_mutable_descriptor_of_either_type() {
    let gpu = Gpu::new();
    let source = "
        layout(binding = 0) buffer Out { vec2 result; };
        layout(binding = 1) uniform texture2D images[2];
        layout(binding = 1) uniform sampler samplers[2];
        #define READ(n) textureLod(sampler2D(images[0], samplers[n]), vec2(0.5), 0).x
        void main() { result = vec2(READ(0), READ(1)); }";
    let bindings = [binding(0, Type::STORAGE_BUFFER, 1), binding(1, Type::MUTABLE_EXT, 2)];
    let types = [Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER];
    let lists = [&[], &types[..]].map(|types| vk::MutableDescriptorTypeListEXT::default().descriptor_types(types));
    let mut lists = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .bindings(&bindings)
        .push_next(&mut lists);
    let kernel = Kernel::new(&gpu, source, info);
    let out = gpu.zeroed(8);
    let linear = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
    let set = kernel.set(0);
    let image = gpu
        .image(vk::Format::R32_SFLOAT, 2, 1)
        .write(&[2f32, 4.0])
        .sampled(linear);
    let [sampler, combined] = types.map(|ty| write(set, 1, &[]).descriptor_type(ty).image_info(&image.images));
    kernel.update(
        &[write(set, 0, &[whole(out)]), combined, sampler.dst_array_element(1)],
        &[],
    );
    kernel.run(set);
    assert_eq!(out.read::<f32>(), [3.0, 3.0]);
}

#[test]
fn a_full_pool_gives_all_sets_or_none() {
    let gpu = Gpu::new();
    let kernel = gather(&gpu, LayoutFlags::empty());
    let (pool, layouts) = (kernel.pool(3), [kernel.set_layouts[0]; 3]);
    // SAFETY: the sets are never in use.
    unsafe {
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
        let allocate = |count| {
            gpu.device
                .allocate_descriptor_sets(&info.set_layouts(&layouts[..count]))
        };
        let first = allocate(2).unwrap();
        assert_eq!(allocate(2), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        gpu.device.free_descriptor_sets(pool, &first[..1]).unwrap();
        assert!(allocate(2).is_ok() && allocate(1).is_err());
        gpu.device
            .reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty())
            .unwrap();
        assert!(allocate(3).is_ok());
    }
}
