//! Every way in which a structure's descriptor reaches a shader.

use swiftlet_tests::ash::{ext::descriptor_buffer, khr::push_descriptor};
use vk::DescriptorSetLayoutCreateFlags as LayoutFlags;

use super::queries::DEPTH;
use super::*;

const STRUCTURE: vk::DescriptorType = vk::DescriptorType::ACCELERATION_STRUCTURE_KHR;
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
/// What the shader finds in two worlds, a null descriptor, and one beyond the array.
const EXPECTED: [f32; 4] = [2.0, 5.0, 0.0, 0.0];

/// A pipeline whose only binding is an array of three structures, each of which one invocation traces.
struct Tracer<'g> {
    gpu: &'g Gpu,
    pipeline: Pipeline,
    worlds: [Structure<'g>; 2],
}

impl<'g> Tracer<'g> {
    fn new(gpu: &'g Gpu, kind: vk::DescriptorType, flags: LayoutFlags) -> Self {
        let shader = comp(&format!(
            "#extension GL_EXT_buffer_reference : require
            #extension GL_EXT_nonuniform_qualifier : require
            {DEPTH}
            layout(local_size_x = 4) in;
            layout(binding = 0) uniform accelerationStructureEXT worlds[3];
            layout(buffer_reference) buffer Depths {{ float all[]; }};
            layout(push_constant) uniform Given {{ Depths depths; }};
            void main() {{
                uint id = gl_LocalInvocationID.x;
                depths.all[id] = depth(worlds[nonuniformEXT(id)], 0);
            }}"
        ));
        let stages = vk::ShaderStageFlags::ALL;
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(kind);
        let binding = [binding.descriptor_count(3).stage_flags(stages)];
        let lists = [vk::MutableDescriptorTypeListEXT::default().descriptor_types(&[STRUCTURE])];
        let mut mutable = vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(flags)
            .bindings(&binding);
        if kind != STRUCTURE {
            info = info.push_next(&mut mutable);
        }
        let push = [vk::PushConstantRange::default().stage_flags(stages).size(8)];
        let mut bindings = gpu.bindings(&[]);
        // SAFETY: the descriptions outlive the calls.
        unsafe {
            let set_layout = gpu.device.create_descriptor_set_layout(&info, None).unwrap();
            bindings.set_layout = gpu.own(set_layout, ash::Device::destroy_descriptor_set_layout);
            let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&push);
            let layout = gpu
                .device
                .create_pipeline_layout(&info.set_layouts(&[set_layout]), None);
            bindings.layout = gpu.own(layout.unwrap(), ash::Device::destroy_pipeline_layout);
        }
        Tracer {
            gpu,
            pipeline: gpu.compute(&shader, bindings),
            worlds: [2.0, 5.0].map(|t| gpu.world(&[opaque(&[facing(0.0, t)])])),
        }
    }

    fn handles(&self) -> [vk::AccelerationStructureKHR; 3] {
        [self.worlds[0].handle, self.worlds[1].handle, Default::default()]
    }

    /// Runs the shader, after `bind` has recorded what binds its set.
    fn run(&self, bind: impl FnOnce(&Cmd<'_>, vk::PipelineLayout)) -> Vec<f32> {
        let depths = self.gpu.buffer(&[-1f32; 4]);
        let layout = self.pipeline.bindings.layout;
        let address = depths.address().to_ne_bytes();
        // SAFETY: recording, and the layout has these push constants.
        self.gpu.submit(|cmd| unsafe {
            cmd.device.cmd_bind_pipeline(cmd.raw, COMPUTE, self.pipeline.handle);
            cmd.device
                .cmd_push_constants(cmd.raw, layout, vk::ShaderStageFlags::ALL, 0, &address);
            bind(cmd, layout);
            cmd.dispatch([1; 3]);
        });
        depths.read()
    }
}

#[test]
fn a_template_writes_structures_to_plain_and_mutable_bindings() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    for ty in [STRUCTURE, vk::DescriptorType::MUTABLE_EXT] {
        let tracer = Tracer::new(&gpu, ty, LayoutFlags::empty());
        let layouts = [tracer.pipeline.bindings.set_layout];
        let sizes = [vk::DescriptorPoolSize::default().ty(ty).descriptor_count(3)];
        let entry = vk::DescriptorUpdateTemplateEntry::default().descriptor_type(STRUCTURE);
        let entries = [entry.descriptor_count(3).stride(8)];
        // SAFETY: the template describes the handles, and the set has room for them.
        let set = unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = gpu.own(
                device.create_descriptor_pool(&info, None).unwrap(),
                ash::Device::destroy_descriptor_pool,
            );
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            let set = device.allocate_descriptor_sets(&info.set_layouts(&layouts)).unwrap()[0];
            let info = vk::DescriptorUpdateTemplateCreateInfo::default()
                .descriptor_update_entries(&entries)
                .descriptor_set_layout(layouts[0]);
            let template = device.create_descriptor_update_template(&info, None).unwrap();
            device.update_descriptor_set_with_template(set, template, tracer.handles().as_ptr().cast());
            device.destroy_descriptor_update_template(template, None);
            set
        };
        // SAFETY: recording, and the set is of this layout.
        let found = tracer.run(|cmd, layout| unsafe {
            device.cmd_bind_descriptor_sets(cmd.raw, COMPUTE, layout, 0, &[set], &[]);
        });
        assert_eq!(found, EXPECTED, "{ty:?}");
    }
}

#[test]
fn structures_are_pushed() {
    let gpu = Gpu::new();
    let tracer = Tracer::new(&gpu, STRUCTURE, LayoutFlags::PUSH_DESCRIPTOR_KHR);
    let handles = tracer.handles();
    let mut list = vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&handles);
    let write = vk::WriteDescriptorSet::default().descriptor_type(STRUCTURE);
    let writes = [write.descriptor_count(3).push_next(&mut list)];
    let commands = gpu.extension(push_descriptor::Device::new);
    // SAFETY: recording, and the write fits the layout.
    let found =
        tracer.run(|cmd, layout| unsafe { commands.cmd_push_descriptor_set(cmd.raw, COMPUTE, layout, 0, &writes) });
    assert_eq!(found, EXPECTED);
}

#[test]
fn a_descriptor_buffer_holds_structures_but_cannot_capture_them() {
    let gpu = Gpu::new();
    let tracer = Tracer::new(&gpu, STRUCTURE, LayoutFlags::DESCRIPTOR_BUFFER_EXT);
    let commands = gpu.extension(descriptor_buffer::Device::new);
    let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
    // SAFETY: the physical device belongs to the instance.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    let descriptor = |acceleration_structure| {
        let mut bytes = vec![0; sizes.acceleration_structure_descriptor_size];
        let info = vk::DescriptorGetInfoEXT::default().ty(STRUCTURE);
        // SAFETY: the address is null or that of a structure, and there is room for its descriptor.
        unsafe { commands.get_descriptor(&info.data(vk::DescriptorDataEXT { acceleration_structure }), &mut bytes) };
        bytes
    };
    let bytes = [tracer.worlds[0].address, tracer.worlds[1].address, 0]
        .map(descriptor)
        .concat();
    let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
    let buffer = gpu.buffer_with(bytes.len(), usage);
    buffer.write(&bytes);
    let bound = [vk::DescriptorBufferBindingInfoEXT::default()
        .address(buffer.address())
        .usage(usage)];
    // SAFETY: recording, and the buffer holds a set of this layout.
    let found = tracer.run(|cmd, layout| unsafe {
        commands.cmd_bind_descriptor_buffers(cmd.raw, &bound);
        commands.cmd_set_descriptor_buffer_offsets(cmd.raw, COMPUTE, layout, 0, &[0], &[0]);
    });
    assert_eq!(found, EXPECTED);

    let info = vk::AccelerationStructureCaptureDescriptorDataInfoEXT::default();
    let info = info.acceleration_structure(tracer.worlds[0].handle);
    // SAFETY: the device says that captured data has no bytes.
    let captured = unsafe { commands.get_acceleration_structure_opaque_capture_descriptor_data(&info, &mut []) };
    assert_eq!(captured, Err(vk::Result::ERROR_FEATURE_NOT_PRESENT));
    assert_message(&gpu, "descriptorBufferCaptureReplay");
}
