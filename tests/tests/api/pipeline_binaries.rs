//! `VK_KHR_pipeline_binary`: a pipeline from binaries needs no module and runs saved code, and other data is refused.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use registry::Handle as _;
use swiftlet_tests::*;

/// Makes the driver print a line for each shader that it reads and each routine that it generates.
const TIME: (&str, &str) = ("SWIFTLET_DEBUG", "time");

/// The shaders that were read and the routines that were generated, after each line `next run`.
fn compiled_by_run(output: &ChildOutput) -> Vec<(usize, usize)> {
    let count = |run: &str| (run.matches(": read ").count(), run.matches(" nodes, ").count());
    output.stderr.split("next run\n").skip(1).map(count).collect()
}

/// The key and the data of a binary.
type Stored = (registry::PipelineBinaryKeyKHR, Vec<u8>);

/// The extension's commands.
struct Binaries {
    device: registry::Device,
    create: registry::PFN_vkCreatePipelineBinariesKHR,
    destroy: registry::PFN_vkDestroyPipelineBinaryKHR,
    get_data: registry::PFN_vkGetPipelineBinaryDataKHR,
    get_key: registry::PFN_vkGetPipelineKeyKHR,
    release: registry::PFN_vkReleaseCapturedPipelineDataKHR,
}

impl Binaries {
    fn new(gpu: &Gpu) -> Self {
        // SAFETY: each field has the type of its command.
        unsafe {
            Self {
                device: in_registry(gpu.device.handle()),
                create: gpu.command(c"vkCreatePipelineBinariesKHR"),
                destroy: gpu.command(c"vkDestroyPipelineBinaryKHR"),
                get_data: gpu.command(c"vkGetPipelineBinaryDataKHR"),
                get_key: gpu.command(c"vkGetPipelineKeyKHR"),
                release: gpu.command(c"vkReleaseCapturedPipelineDataKHR"),
            }
        }
    }

    fn handles(
        &self,
        info: registry::PipelineBinaryCreateInfoKHR,
    ) -> (Vec<registry::PipelineBinaryKHR>, registry::Result) {
        let mut out = registry::PipelineBinaryHandlesInfoKHR::default();
        // SAFETY: the first call counts the handles that the second has room for.
        unsafe {
            assert_eq!(
                (self.create)(self.device, &info, null(), &mut out),
                registry::Result::SUCCESS
            );
            let mut handles = vec![registry::PipelineBinaryKHR::null(); out.pipeline_binary_count as usize];
            out.pipeline_binaries = handles.as_mut_ptr();
            let outcome = (self.create)(self.device, &info, null(), &mut out);
            (handles, outcome)
        }
    }

    /// The binaries of a pipeline, which then gives up what it has captured.
    fn save(&self, pipeline: Pipeline) -> Vec<Stored> {
        let pipeline = in_registry(pipeline.handle);
        let (handles, outcome) = self.handles(registry::PipelineBinaryCreateInfoKHR {
            pipeline,
            ..Default::default()
        });
        assert_eq!(outcome, registry::Result::SUCCESS);
        let info = registry::ReleaseCapturedPipelineDataInfoKHR {
            pipeline,
            ..Default::default()
        };
        // SAFETY: the pipeline has captured its data.
        let released = unsafe { (self.release)(self.device, &info, null()) };
        assert_eq!(released, registry::Result::SUCCESS);
        handles.into_iter().map(|handle| self.take(handle)).collect()
    }

    /// Reads a binary and destroys it.
    fn take(&self, pipeline_binary: registry::PipelineBinaryKHR) -> Stored {
        let info = registry::PipelineBinaryDataInfoKHR {
            pipeline_binary,
            ..Default::default()
        };
        let mut key = registry::PipelineBinaryKeyKHR::default();
        let mut size = 0;
        // SAFETY: the binary is alive until the end, and the data has the room that is given.
        unsafe {
            let mut get =
                |size: &mut usize, data: *mut u8| (self.get_data)(self.device, &info, &mut key, size, data.cast());
            assert_eq!(get(&mut size, null_mut()), registry::Result::SUCCESS);
            let mut data = vec![0; size];
            size -= 1;
            assert_eq!(
                get(&mut size, data.as_mut_ptr()),
                registry::Result::ERROR_NOT_ENOUGH_SPACE_KHR
            );
            assert_eq!(size, data.len());
            assert_eq!(get(&mut size, data.as_mut_ptr()), registry::Result::SUCCESS);
            (self.destroy)(self.device, pipeline_binary, null());
            (key, data)
        }
    }

    /// Makes binaries of stored data, and calls `create` with the structure that names them.
    fn load<T>(&self, stored: &[Stored], create: impl FnOnce(*const c_void) -> T) -> Result<T, registry::Result> {
        let keys = Vec::from_iter(stored.iter().map(|&(key, _)| key));
        let data = Vec::from_iter(stored.iter().map(|(_, data)| registry::PipelineBinaryDataKHR {
            data_size: data.len(),
            data: data.as_ptr().cast_mut().cast(),
        }));
        let list = registry::PipelineBinaryKeysAndDataKHR {
            binary_count: stored.len() as u32,
            pipeline_binary_keys: keys.as_ptr(),
            pipeline_binary_data: data.as_ptr(),
        };
        let (handles, outcome) = self.handles(registry::PipelineBinaryCreateInfoKHR {
            keys_and_data_info: &list,
            ..Default::default()
        });
        let info = registry::PipelineBinaryInfoKHR {
            binary_count: handles.len() as u32,
            pipeline_binaries: handles.as_ptr(),
            ..Default::default()
        };
        let created = (outcome == registry::Result::SUCCESS).then(|| create((&raw const info).cast()));
        for handle in handles {
            // SAFETY: a pipeline does not need its binaries once it is created.
            unsafe { (self.destroy)(self.device, handle, null()) };
        }
        created.ok_or(outcome)
    }

    /// The key of a pipeline, or the global one.
    fn key(&self, pipeline: Option<&vk::ComputePipelineCreateInfo>) -> Vec<u8> {
        let info = pipeline.map(|pipeline| registry::PipelineCreateInfoKHR {
            next: std::ptr::from_ref(pipeline).cast_mut().cast(),
            ..Default::default()
        });
        let mut key = registry::PipelineBinaryKeyKHR::default();
        // SAFETY: the description outlives the call.
        let outcome = unsafe { (self.get_key)(self.device, info.as_ref().map_or(null(), |info| info), &mut key) };
        assert_eq!(outcome, registry::Result::SUCCESS);
        key.key[..key.key_size as usize].to_vec()
    }
}

fn capture_flag() -> registry::PipelineCreateFlags2CreateInfo {
    registry::PipelineCreateFlags2CreateInfo {
        flags: registry::PipelineCreateFlags2::CAPTURE_DATA_KHR,
        ..Default::default()
    }
}

/// A compute pipeline that adds to a number.
struct Adder<'g> {
    gpu: &'g Gpu,
    number: Buffer<'g>,
    bindings: Bindings,
}

impl<'g> Adder<'g> {
    fn new(gpu: &'g Gpu) -> Self {
        let number = gpu.buffer(&[1u32]);
        let bindings = gpu.bindings(&[number.storage()]);
        Self { gpu, number, bindings }
    }

    fn module(&self, step: u32) -> vk::ShaderModule {
        let shader = comp(&format!(
            "layout(binding = 0) buffer B {{ uint n; }}; void main() {{ n += {step}; }}"
        ));
        let info = vk::ShaderModuleCreateInfo::default().code(&shader.words);
        // SAFETY: the words outlive the call.
        let module = unsafe { self.gpu.device.create_shader_module(&info, None) };
        self.gpu.own(module.unwrap(), ash::Device::destroy_shader_module)
    }

    fn describe(&self, module: vk::ShaderModule) -> vk::ComputePipelineCreateInfo<'static> {
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(self.bindings.layout)
    }

    fn create(&self, module: vk::ShaderModule, p_next: *const c_void) -> Pipeline {
        let info = vk::ComputePipelineCreateInfo {
            p_next,
            ..self.describe(module)
        };
        // SAFETY: the description outlives the call.
        let handles = unsafe {
            self.gpu
                .device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Pipeline {
            handle: self.gpu.own(handles.unwrap()[0], ash::Device::destroy_pipeline),
            bind_point: vk::PipelineBindPoint::COMPUTE,
            bindings: self.bindings,
        }
    }

    /// The binaries of a pipeline that has never run.
    fn capture(&self, step: u32) -> Vec<Stored> {
        let flags = capture_flag();
        Binaries::new(self.gpu).save(self.create(self.module(step), (&raw const flags).cast()))
    }

    /// What one dispatch of a pipeline from binaries makes of 1.
    fn run(&self, stored: &[Stored]) -> Result<u32, registry::Result> {
        let pipeline = Binaries::new(self.gpu).load(stored, |next| self.create(vk::ShaderModule::null(), next))?;
        self.number.write(&[1u32]);
        self.gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
        Ok(self.number.read::<u32>()[0])
    }
}

#[test]
fn a_compute_pipeline_has_its_machine_code_before_it_has_run() {
    let output = child(&[TIME], || {
        let stored = Adder::new(&Gpu::new()).capture(5);
        eprintln!("next run");
        assert_eq!(Adder::new(&Gpu::new()).run(&stored), Ok(6));
    });
    assert_eq!(compiled_by_run(&output), [(0, 0)]);
}

#[test]
fn a_graphics_pipeline_has_the_code_that_it_has_drawn_with_and_can_generate_more() {
    let output = child(&[TIME], || {
        let lookup = frag(
            "layout(binding = 0) uniform sampler2D image; layout(location = 0) out vec4 color;
            void main() { color = texture(image, vec2(0.375, 0.5)); }",
        );
        let ignored = frag("void main() {}");
        let draw = |gpu: &Gpu, fragment: &Shader, filter, next| {
            eprintln!("next run");
            let image = gpu.image(vk::Format::R32_SFLOAT, 2, 1).write(&[8f32, 16.0]);
            let target = gpu.image(vk::Format::R32_SFLOAT, 1, 1);
            let pass = Pass::new(&[target]);
            let mut state = Graphics::new(&pass, &[&fullscreen(), fragment]);
            state.next = Some(next);
            let sampler = gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::REPEAT));
            let pipeline = gpu.graphics(&state, gpu.bindings(&[image.sampled(sampler)]));
            gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
            (pipeline, target.read::<f32>()[0])
        };
        let first = Gpu::new();
        let flags = capture_flag();
        let (pipeline, _) = draw(&first, &lookup, vk::Filter::NEAREST, (&raw const flags).cast());
        let stored = Binaries::new(&first).save(pipeline);
        assert_eq!(stored.len(), 2);
        let second = Gpu::new();
        for (filter, color) in [(vk::Filter::NEAREST, 8.0), (vk::Filter::LINEAR, 10.0)] {
            let drawn = Binaries::new(&second).load(&stored, |next| draw(&second, &ignored, filter, next).1);
            assert_eq!(drawn, Ok(color));
        }
    });
    let [(2, routines), warm, variant] = compiled_by_run(&output)[..] else {
        panic!("{output:?}")
    };
    // Binaries leave out the routines that need no shader.
    assert_eq!((warm, variant), ((0, routines - 2), (1, 1)));
}

#[test]
fn damaged_code_is_generated_again_and_a_damaged_module_is_refused() {
    let stored = Adder::new(&Gpu::new()).capture(7);
    let damaged_at = |place: usize| {
        let mut stored = stored.clone();
        stored[0].1[place] ^= 1;
        stored
    };
    let gpu = Gpu::new();
    let adder = Adder::new(&gpu);
    assert_eq!(adder.run(&damaged_at(stored[0].1.len() - 1)), Ok(8));
    assert_eq!(
        adder.run(&damaged_at(100)),
        Err(registry::Result::ERROR_INITIALIZATION_FAILED)
    );
    assert!(gpu.messages()[0].contains("pipeline binary is damaged"));
}

#[test]
fn keys_are_equal_only_for_equal_pipelines() {
    let keys = |step| {
        let gpu = Gpu::new();
        let adder = Adder::new(&gpu);
        let binaries = Binaries::new(&gpu);
        let of_pipeline = binaries.key(Some(&adder.describe(adder.module(step))));
        [binaries.key(None), of_pipeline, adder.capture(step)[0].0.key.to_vec()]
    };
    let [first, again, other] = [2, 2, 3].map(keys);
    assert_eq!(first, again);
    assert_eq!([0, 1, 2].map(|kind| first[kind] == other[kind]), [true, false, false]);
}

#[test]
fn the_global_key_tells_back_ends_apart() {
    let environments = Vec::from_iter(back_ends().into_iter().map(|name| [("SWIFTLET_BACKEND", name)]));
    let environments = Vec::from_iter(environments.iter().map(|environment| &environment[..]));
    let outputs = children(&environments, || Binaries::new(&Gpu::new()).key(None));
    let keys = std::collections::HashSet::<_>::from_iter(outputs.iter().map(|output| &output.value));
    assert_eq!(keys.len(), environments.len());
}

#[test]
fn a_binary_keeps_the_mappings_of_its_stage() {
    let gpu = Gpu::new();
    let binaries = Binaries::new(&gpu);
    let (heaps, number) = (gpu.heaps(), gpu.zeroed(4));
    heaps.storage(3, number);
    let shader = comp("layout(binding = 0) buffer B { uint number; }; void main() { number = 7; }");
    let code = vk::ShaderModuleCreateInfo::default().code(&shader.words);
    let mappings = [Mapping::slots(0, 3)];
    let mut source = Mapping::info(&mappings);
    source.next = (&raw const code).cast();
    let create = |source: *const c_void, next: *const c_void, flags| {
        let flags = registry::PipelineCreateFlags2CreateInfo {
            flags: registry::PipelineCreateFlags2::DESCRIPTOR_HEAP_EXT | flags,
            next,
            ..Default::default()
        };
        let mut info = vk::ComputePipelineCreateInfo::default();
        info.stage = info.stage.stage(shader.stage).name(c"main");
        (info.p_next, info.stage.p_next) = ((&raw const flags).cast(), source);
        // SAFETY: the description outlives the call.
        let created = unsafe { (gpu.device).create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Pipeline {
            handle: gpu.own(created.unwrap()[0], ash::Device::destroy_pipeline),
            bind_point: vk::PipelineBindPoint::COMPUTE,
            bindings: Bindings::NONE,
        }
    };
    let stored = binaries.save(create((&raw const source).cast(), null(), capture_flag().flags));
    let loaded = binaries.load(&stored, |list| create(null(), list, Default::default()));
    gpu.submit(|cmd| {
        heaps.bind(cmd);
        cmd.bind(loaded.unwrap()).dispatch([1; 3]);
    });
    assert_eq!(number.read::<u32>(), [7]);
}
