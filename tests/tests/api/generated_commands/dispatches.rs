//! Sequences that dispatch.

use ash::ext;

use super::*;

const DISPATCH: Token = Token::Action(Kind::DISPATCH, 3);

/// Each workgroup adds `factor` times the sum of the other two push constants to the number that the first names.
fn adder(gpu: &Gpu, bindings: Bindings, factor: u32) -> Pipeline {
    let shader = comp(
        "layout(constant_id = 0) const uint factor = 0;
        layout(push_constant) uniform P { uint place, generated, inherited; };
        layout(binding = 0) buffer B { uint sums[]; };
        void main() { atomicAdd(sums[place], factor * (generated + inherited)); }",
    );
    gpu.compute(&shader.constant(0, factor), bindings)
}

#[test]
fn sequences_that_an_earlier_command_writes_choose_pipelines_and_constants() {
    let gpu = Gpu::new();
    let sums = gpu.zeroed(16);
    let bindings = gpu.bindings(&[sums.storage()]);
    let pipelines = [1, 10].map(|factor| adder(&gpu, bindings, factor));
    let tokens = [Token::Pipeline, Token::SequenceIndex(0), Token::Push(1, 1), DISPATCH];
    let words = [
        [1u32, 9, 1, 1, 1, 1],
        [1, 9, 2, 2, 1, 1],
        [0, 9, 3, 1, 3, 2],
        [0, 9, 4, 1, 1, 1],
    ];
    let mut sequences =
        Sequences::new(&gpu, Stages::COMPUTE, bindings, &tokens, &[0; 24]).choosing_pipelines(&pipelines);
    let count = gpu.zeroed(4);
    sequences.info.sequence_count_address = count.address();
    gpu.submit(|cmd| {
        // SAFETY: recording.
        unsafe {
            cmd.device
                .cmd_update_buffer(cmd.raw, sequences.data.handle, 0, bytemuck::cast_slice(&words));
            cmd.device.cmd_fill_buffer(cmd.raw, count.handle, 0, 4, 3);
        }
        cmd.barrier();
        sequences.execute(cmd.bind(pipelines[0]).push(&[0u32, 0, 100]));
    });
    assert_eq!(sums.read::<u32>(), [1010, 2 * 1020, 6 * 103, 0]);
}

#[test]
fn sequences_obey_their_limit_and_conditional_rendering_with_or_without_preprocessing() {
    let gpu = Gpu::new();
    let sums = gpu.zeroed(4);
    let bindings = gpu.bindings(&[sums.storage()]);
    let pipeline = adder(&gpu, bindings, 1);
    let mut sequences = Sequences::new(
        &gpu,
        Stages::COMPUTE,
        bindings,
        &[DISPATCH],
        &[2, 1, 1, 3, 1, 1, 9, 9, 9],
    );
    sequences.info.max_sequence_count = 2;
    sequences.info.sequence_count_address = gpu.buffer(&[u32::MAX]).address();
    let zero = gpu.buffer_with(4, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
    zero.write(&[0u32]);
    let conditions = gpu.extension(ext::conditional_rendering::Device::new);
    let needs_info = registry::GeneratedCommandsMemoryRequirementsInfoEXT {
        indirect_commands_layout: sequences.info.indirect_commands_layout,
        max_sequence_count: 2,
        ..Default::default()
    };
    let mut needs = registry::MemoryRequirements2::default();
    // SAFETY: the types are the commands', and the command buffer is recording.
    gpu.submit(|cmd| unsafe {
        let ask: registry::PFN_vkGetGeneratedCommandsMemoryRequirementsEXT =
            gpu.command(c"vkGetGeneratedCommandsMemoryRequirementsEXT");
        ask(in_registry(gpu.device.handle()), &needs_info, &mut needs);
        cmd.bind(pipeline).push(&[0u32, 1, 0]);
        let preprocess: registry::PFN_vkCmdPreprocessGeneratedCommandsEXT =
            gpu.command(c"vkCmdPreprocessGeneratedCommandsEXT");
        preprocess(in_registry(cmd.raw), &sequences.info, in_registry(cmd.raw));
        sequences.execute_with(cmd, vk::TRUE);
        let condition = vk::ConditionalRenderingBeginInfoEXT::default().buffer(zero.handle);
        (conditions.fp().cmd_begin_conditional_rendering_ext)(cmd.raw, &condition);
        sequences.execute(cmd.push(&[0u32, 10, 0]));
        (conditions.fp().cmd_end_conditional_rendering_ext)(cmd.raw);
        sequences.execute(cmd.push(&[0u32, 100, 0]));
    });
    assert_eq!((needs.memory_requirements.size, sums.read::<u32>()), (0, vec![505]));
}

#[test]
fn an_index_that_the_execution_set_lacks_loses_the_device_and_is_named() {
    let gpu = Gpu::new();
    let bindings = gpu.bindings(&[gpu.zeroed(4).storage()]);
    let pipeline = adder(&gpu, bindings, 1);
    let sequences = Sequences::new(&gpu, Stages::COMPUTE, bindings, &[Token::Pipeline, DISPATCH], &[1; 4]);
    let sequences = sequences.choosing_pipelines(&[pipeline]);
    let outcome = gpu.try_submit(|cmd| sequences.execute(cmd.bind(pipeline)));
    assert_eq!(outcome, Err(vk::Result::ERROR_DEVICE_LOST));
    let messages = gpu.messages();
    assert!(
        messages[0].contains("pipeline 1, which their execution set lacks"),
        "{messages:?}"
    );
}

#[test]
fn a_million_sequences_take_little_memory() {
    child(&[], || {
        const COUNT: u32 = 1 << 20;
        let gpu = Gpu::new();
        let sums = gpu.zeroed(4);
        let bindings = gpu.bindings(&[sums.storage()]);
        let pipeline = adder(&gpu, bindings, 1);
        // Sequences past the end of their data are zeros, so all but the first dispatch nothing.
        let tokens = [Token::SequenceIndex(1), DISPATCH];
        let mut sequences = Sequences::new(&gpu, Stages::COMPUTE, bindings, &tokens, &[0, 1, 1, 1]);
        let run = |sequences: &Sequences| gpu.submit(|cmd| sequences.execute(cmd.bind(pipeline).push(&[0u32, 0, 7])));
        run(&sequences);
        let before = peak_memory();
        sequences.info.max_sequence_count = COUNT;
        run(&sequences);
        assert_eq!(sums.read::<u32>(), [14]);
        // Their snapshots add up to over 500 MiB.
        assert!(peak_memory() - before < 64 << 20);
    });
}

#[test]
fn sequences_choose_descriptors_in_a_heap_by_push_data() {
    let gpu = Gpu::new();
    let heaps = gpu.heaps();
    let buffers = [(); 2].map(|()| gpu.zeroed(4));
    heaps.storage(0, buffers[0]).storage(1, buffers[1]);
    let source = registry::DescriptorMappingSourcePushIndexEXT {
        heap_index_stride: Heaps::SLOT,
        ..Default::default()
    };
    let shader = comp(
        "layout(push_constant) uniform P { uint sequence, generated; };
        layout(binding = 0) buffer B { uint number; };
        void main() { number = generated; }",
    );
    let pipeline = gpu.compute(&shader.mapped(&[Mapping::push_index(0, source)]), Bindings::NONE);
    let tokens = [Token::SequenceIndex(0), Token::Push(1, 1), DISPATCH];
    let words = [0, 7, 1, 1, 1, 0, 8, 1, 1, 1];
    let sequences = Sequences::new(&gpu, Stages::COMPUTE, Bindings::NONE, &tokens, &words);
    gpu.submit(|cmd| {
        heaps.bind(cmd);
        sequences.execute(cmd.bind(pipeline));
    });
    assert_eq!(buffers.map(|buffer| buffer.read::<u32>()[0]), [7, 8]);
}
