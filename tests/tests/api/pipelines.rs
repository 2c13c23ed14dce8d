//! Presets and dynamic state, libraries and shader objects.

use swiftlet_tests::*;

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;

fn white() -> Shader {
    frag("layout(location = 0) out vec4 color; void main() { color = vec4(1); }")
}

fn adder() -> Shader {
    comp("layout(constant_id = 3) const uint step = 0; layout(binding = 0) buffer B { uint n; }; void main() { n += step; }")
        .constant(3, 5)
}

#[test]
fn each_draw_keeps_the_state_it_was_recorded_with() {
    let gpu = Gpu::new();
    let target = gpu.image(RGBA8, 3, 1);
    let pass = Pass::new(&[target]);
    let mut state = Graphics::new(&pass, &[&fullscreen(), &white()]);
    state.dynamic = vec![vk::DynamicState::SCISSOR, vk::DynamicState::BLEND_CONSTANTS];
    state.blends[0] = state.blends[0]
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::CONSTANT_COLOR);
    state.blends[0].src_alpha_blend_factor = vk::BlendFactor::ONE;
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            for x in 0..3 {
                let pixel = vk::Rect2D {
                    offset: vk::Offset2D { x, y: 0 },
                    extent: vk::Extent2D { width: 1, height: 1 },
                };
                // SAFETY: the command buffer is recording.
                unsafe {
                    cmd.device.cmd_set_scissor(cmd.raw, 0, &[pixel]);
                    cmd.device
                        .cmd_set_blend_constants(cmd.raw, &[0, 1, 2, 3].map(|channel| f32::from(channel == x)));
                }
                cmd.bind(pipeline).draw(3, 1);
            }
        });
    });
    assert_eq!(
        target.read::<[u8; 4]>(),
        [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]]
    );
}

#[test]
fn linked_libraries_give_each_its_own_part() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
    let gpu = Gpu::new();
    let target = gpu.image(RGBA8, 2, 1);
    let bindings = gpu.bindings(&[]);
    let pass = Pass::new(&[target]);
    let library = |part, shaders: &[&Shader]| {
        let info = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
        let mut state = Graphics::new(&pass, shaders);
        (state.flags, state.next) = (vk::PipelineCreateFlags::LIBRARY_KHR, Some((&raw const info).cast()));
        if part == Parts::PRE_RASTERIZATION_SHADERS {
            state.scissors[0].extent.width = 1;
        }
        if part == Parts::FRAGMENT_OUTPUT_INTERFACE {
            state.blends[0].color_write_mask = vk::ColorComponentFlags::G;
        }
        gpu.graphics(&state, bindings).handle
    };
    let libraries = [
        library(Parts::FRAGMENT_OUTPUT_INTERFACE, &[]),
        library(Parts::PRE_RASTERIZATION_SHADERS, &[&fullscreen()]),
        library(Parts::FRAGMENT_SHADER, &[&white()]),
        library(Parts::VERTEX_INPUT_INTERFACE, &[]),
    ];
    let info = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    let mut state = Graphics::new(&pass, &[]);
    state.next = Some((&raw const info).cast());
    let linked = gpu.graphics(&state, bindings);
    gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(linked).draw(3, 1)));
    assert_eq!(target.read::<[u8; 4]>(), [[0, 255, 0, 0], [0; 4]]);
}

#[test]
fn a_shader_binary_keeps_its_specialisation_and_refuses_damage() {
    let gpu = Gpu::new();
    let objects = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
    let number = gpu.buffer(&[1u32]);
    let shader = adder();
    let bindings = gpu.bindings(&[number.storage()]);
    let layouts = [bindings.set_layout];
    let step = 7u32.to_ne_bytes();
    let entries = [vk::SpecializationMapEntry {
        constant_id: 3,
        offset: 0,
        size: 4,
    }];
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&step);
    let common = vk::ShaderCreateInfoEXT::default()
        .stage(shader.stage)
        .set_layouts(&layouts);
    let source = common
        .code_type(vk::ShaderCodeTypeEXT::SPIRV)
        .code(bytemuck::cast_slice(&shader.words))
        .name(c"main");
    // SAFETY: the descriptions outlive the calls, and the shaders the submission.
    unsafe {
        let first = objects
            .create_shaders(&[source.specialization_info(&constants)], None)
            .unwrap()[0];
        let mut binary = objects.get_shader_binary_data(first).unwrap();
        let second = objects.create_shaders(&[common.code(&binary)], None).unwrap()[0];
        gpu.submit(|cmd| {
            objects.cmd_bind_shaders(cmd.raw, &[shader.stage], &[second]);
            cmd.device.cmd_bind_descriptor_sets(
                cmd.raw,
                vk::PipelineBindPoint::COMPUTE,
                bindings.layout,
                0,
                &[bindings.set],
                &[],
            );
            cmd.dispatch([1; 3]);
        });
        *binary.last_mut().unwrap() ^= 1;
        let refused = objects
            .create_shaders(&[common.code(&binary)], None)
            .err()
            .map(|(_, code)| code);
        assert_eq!(refused, Some(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT));
        [first, second]
            .into_iter()
            .for_each(|shader| objects.destroy_shader(shader, None));
    }
    assert_eq!(number.read::<u32>(), [8]);
}

#[test]
fn each_specialisation_of_a_module_has_its_own_value() {
    let gpu = Gpu::new();
    let number = gpu.buffer(&[0u32]);
    let bindings = gpu.bindings(&[number.storage()]);
    let code = "layout(constant_id = 0) const uint digit = 0; layout(binding = 0) buffer B { uint n; };
                void main() { if (digit != 4) n = n * 10 + digit; }";
    let pipelines = [1, 2, 3, 4, 5, 6].map(|digit| gpu.compute(&comp(code).constant(0, digit), bindings));
    gpu.submit(|cmd| {
        for pipeline in pipelines {
            cmd.bind(pipeline).dispatch([1; 3]);
            cmd.barrier();
        }
    });
    assert_eq!(number.read::<u32>(), [12356]);
}

#[test]
fn a_bad_specialisation_is_refused_after_good_ones() {
    let gpu = Gpu::new();
    let (shader, bindings) = (
        comp("layout(local_size_x_id = 0) in; void main() {}"),
        gpu.bindings(&[]),
    );
    let is_accepted = |size| {
        gpu.try_compute(&shader.clone().constant(0, size), bindings, Default::default())
            .is_ok()
    };
    assert_eq!(
        [1, 2, 3, 5000, 4, 0].map(is_accepted),
        [true, true, true, false, true, false]
    );
    let [large, empty] = <[_; 2]>::try_from(gpu.messages()).unwrap();
    assert!(
        large.contains("1024 invocations") && empty.contains("no workgroup size"),
        "{large}; {empty}"
    );
}
