//! Merging pipeline caches, and what creation reports of them.

use swiftlet_tests::*;

fn cache(gpu: &Gpu) -> vk::PipelineCache {
    // SAFETY: the description outlives the call.
    gpu.own(
        unsafe { gpu.device.create_pipeline_cache(&Default::default(), None) }.unwrap(),
        ash::Device::destroy_pipeline_cache,
    )
}

#[test]
fn a_merged_cache_serves_the_pipelines_of_each_source_on_another_device() {
    let shader = comp(
        "layout(constant_id = 0) const uint step = 0; layout(binding = 0) buffer B { uint n; }; void main() { n += step; }",
    );
    let adders = [1, 20].map(|step| shader.clone().constant(0, step));
    let run = |gpu: &Gpu, adder: &Shader, total: Buffer<'_>, cache| {
        let pipeline = gpu.try_compute(adder, gpu.bindings(&[total.storage()]), cache).unwrap();
        gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
    };
    let output = child(&[("SWIFTLET_DEBUG", "time")], || {
        let first = Gpu::new();
        let sources = adders.each_ref().map(|adder| {
            let cache = cache(&first);
            run(&first, adder, first.zeroed(4), cache);
            cache
        });
        let second = Gpu::new();
        let merged = cache(&first);
        // SAFETY: the caches are alive, and the data outlives the call.
        let loaded = unsafe {
            first.device.merge_pipeline_caches(merged, &sources).unwrap();
            let data = first.device.get_pipeline_cache_data(merged).unwrap();
            second
                .device
                .create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(&data), None)
        };
        let loaded = second.own(loaded.unwrap(), ash::Device::destroy_pipeline_cache);
        eprintln!("second device");
        let total = second.zeroed(4);
        adders.iter().for_each(|adder| run(&second, adder, total, loaded));
        total.read::<u32>()
    });
    assert_eq!(output.value, "[21]");
    let (first, second) = output.stderr.split_once("second device").unwrap();
    assert_eq!(
        [first, second].map(|log| log.matches(" nodes, ").count()),
        [2, 0],
        "routines generated"
    );
}

#[test]
fn creation_feedback_is_filled_in() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 1, 1)]);
    let mut feedback = vk::PipelineCreationFeedback::default();
    let info = vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    let mut state = Graphics::new(&pass, &[&fullscreen()]);
    state.next = Some((&raw const info).cast());
    gpu.graphics(&state, gpu.bindings(&[]));
    assert_eq!(
        feedback.flags,
        vk::PipelineCreationFeedbackFlags::VALID,
        "there is no cache to hit"
    );
    assert!(feedback.duration > 0);
}

#[test]
fn a_pipeline_that_asks_for_robustness_and_no_protected_access_reads_zeros_past_its_buffer() {
    let gpu = Gpu::new();
    let robustness = vk::PipelineRobustnessCreateInfoEXT::default()
        .storage_buffers(vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2);
    let shader = frag(
        "layout(binding = 0) readonly buffer B { uint n[]; };
        layout(location = 0) out uint color;
        void main() { color = n[int(gl_FragCoord.x)]; }",
    );
    let mut sketch = Sketch::new(&gpu, &Sketch::WHOLE).shader(shader).with(|state| {
        state.core.flags = vk::PipelineCreateFlags::NO_PROTECTED_ACCESS_EXT;
        state.core.next = Some((&raw const robustness).cast());
    });
    sketch.bindings = vec![
        gpu.buffer(&[1u32, 2, 3, 4])
            .range(vk::DescriptorType::STORAGE_BUFFER, 0, 8),
    ];
    sketch.run(Route::Pipeline, |cmd| sketch.draw(cmd));
    assert_eq!(sketch.picture(), "12.. 12.. 12.. 12..");
}
