//! `VkPipelineCache` and `SWIFTLET_CACHE`: a warm start compiles nothing, and data that is not sound is never run.

use std::path::PathBuf;

use swiftlet_tests::*;

/// Makes the driver print a line for each shader that it reads and each routine that it generates.
const TIME: (&str, &str) = ("SWIFTLET_DEBUG", "time");

/// The shaders that were read and the routines that were generated.
fn compiled(stderr: &str) -> (usize, usize) {
    (stderr.matches(": read ").count(), stderr.matches(" nodes, ").count())
}

/// As [`compiled`], for each run of a [`Work`].
fn compiled_by_run(output: &ChildOutput) -> Vec<(usize, usize)> {
    output.stderr.split("next run\n").skip(1).map(compiled).collect()
}

/// A dispatch, and one pipeline that draws with one sampler after another, each of which takes a routine of its own.
struct Work([Shader; 3]);

const BOTH: &[vk::Filter] = &[vk::Filter::NEAREST, vk::Filter::LINEAR];

impl Work {
    fn new() -> Self {
        let lookup = "layout(binding = 0) uniform sampler2D image; layout(location = 0) out vec4 color;
            void main() { color = texture(image, vec2(0.375, 0.5)); }";
        Self([adder().constant(3, 5), fullscreen(), frag(lookup)])
    }

    /// Runs on a new device with a pipeline cache, checks the results, and returns the cache's data.
    fn run(&self, initial: &[u8], filters: &[vk::Filter], flags: vk::PipelineCreateFlags) -> Vec<u8> {
        eprintln!("next run");
        let gpu = Gpu::new();
        let [adder, vertex, fragment] = &self.0;
        let cache = new_cache(&gpu, initial);
        let number = gpu.buffer(&[1u32]);
        let pipeline = gpu
            .try_compute(adder, gpu.bindings(&[number.storage()]), cache)
            .unwrap();
        gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
        assert_eq!(number.read::<u32>(), [6]);

        let image = gpu.image(vk::Format::R32_SFLOAT, 2, 1).write(&[8f32, 16.0]);
        let target = gpu.image(vk::Format::R32_SFLOAT, 1, 1);
        let pass = Pass::new(&[target]);
        let mut state = Graphics::new(&pass, &[vertex, fragment]);
        (state.cache, state.flags) = (cache, flags);
        for &filter in filters {
            let sampler = gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::REPEAT));
            gpu.run_draw(&pass, &state, &[image.sampled(sampler)], 3);
            assert_eq!(
                target.read::<f32>(),
                [if filter == vk::Filter::LINEAR { 10.0 } else { 8.0 }]
            );
        }
        data_of(&gpu, cache)
    }

    fn run_all(&self, initial: &[u8]) -> Vec<u8> {
        self.run(initial, BOTH, vk::PipelineCreateFlags::empty())
    }
}

#[test]
fn a_pipeline_cache_spares_all_compiling_even_of_variants() {
    let output = child(&[TIME], || {
        let work = Work::new();
        let data = work.run_all(&[]);
        assert_eq!(
            work.run(&data, BOTH, vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED),
            data
        );
        let partial = work.run(&[], &BOTH[..1], vk::PipelineCreateFlags::empty());
        assert_eq!(work.run_all(&partial), data);
    });
    let [(shaders, routines), warm, partial, completed] = compiled_by_run(&output)[..] else {
        panic!("{output:?}")
    };
    // A variant that the cache lacks takes its own shader and its own routine.
    assert_eq!(
        (shaders, warm, partial, completed),
        (3, (0, 0), (3, routines - 1), (1, 1))
    );
}

#[test]
fn damaged_pipeline_cache_data_is_compiled_again() {
    let output = child(&[TIME], || {
        let work = Work::new();
        let data = work.run_all(&[]);
        assert_eq!(work.run_all(&data[..data.len() - 1]), data);
        for index in [20, 40, 100, data.len() / 2, data.len() - 1] {
            let mut damaged = data.clone();
            damaged[index] ^= 0xff;
            assert_eq!(work.run_all(&damaged), data);
        }
    });
    let runs = compiled_by_run(&output);
    assert!(runs.len() == 7 && !runs.contains(&(0, 0)), "{runs:?}");
}

fn new_cache(gpu: &Gpu, initial: &[u8]) -> vk::PipelineCache {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(initial);
    // SAFETY: the data outlives the call.
    let cache = unsafe { gpu.device.create_pipeline_cache(&info, None) }.unwrap();
    gpu.own(cache, ash::Device::destroy_pipeline_cache)
}

fn data_of(gpu: &Gpu, cache: vk::PipelineCache) -> Vec<u8> {
    // SAFETY: the cache lasts as long as the `Gpu`.
    unsafe { gpu.device.get_pipeline_cache_data(cache) }.unwrap()
}

/// Adds its constant 3 to a number.
fn adder() -> Shader {
    comp(
        "layout(constant_id = 3) const uint step = 0; layout(binding = 0) buffer B { uint n; };
         void main() { atomicAdd(n, step); }",
    )
}

#[test]
fn a_pipeline_cache_takes_no_code_of_other_pipelines() {
    let gpu = Gpu::new();
    let adder = adder();
    let sum = gpu.zeroed(4);
    let size_of_own_cache = |step| {
        let cache = new_cache(&gpu, &[]);
        let pipeline = gpu.try_compute(&adder.clone().constant(3, step), gpu.bindings(&[sum.storage()]), cache);
        gpu.submit(|cmd| cmd.bind(pipeline.unwrap()).dispatch([1; 3]));
        data_of(&gpu, cache).len()
    };
    let sizes: Vec<usize> = (1001..=1020).map(size_of_own_cache).collect();
    assert_eq!(sum.read::<u32>(), [(1001..=1020).sum::<u32>()]);
    assert!(sizes[19] < sizes[0] * 3 / 2, "{sizes:?}");
}

#[test]
fn each_of_several_pipeline_caches_has_all_that_its_own_draw_needs_and_no_more() {
    let output = child(&[TIME], || {
        let vertex = fullscreen();
        let fragment = frag(
            "layout(constant_id = 0) const uint value = 0; layout(location = 0) out uint color;
             void main() { color = value; }",
        );
        let draw = |gpu: &Gpu, initial: &[u8], depth_test: vk::CompareOp| {
            let value = depth_test.as_raw() as u32;
            let target = gpu.image(vk::Format::R32_UINT, 1, 1);
            let depth = gpu.image(vk::Format::D32_SFLOAT, 1, 1);
            let pass = Pass::new(&[target]).depth(depth);
            let mut state = Graphics::new(&pass, &[&vertex, &fragment.clone().constant(0, value)]);
            state.depth_stencil.depth_compare_op = depth_test;
            state.cache = new_cache(gpu, initial);
            gpu.run_draw(&pass, &state, &[], 3);
            assert_eq!(target.read::<u32>(), [value]);
            data_of(gpu, state.cache)
        };
        // The depth test is part of the routine that scans, which needs no shader.
        let gpu = Gpu::new();
        let [_, second] = [vk::CompareOp::NOT_EQUAL, vk::CompareOp::LESS].map(|test| draw(&gpu, &[], test));
        assert_eq!(second.len(), draw(&Gpu::new(), &[], vk::CompareOp::LESS).len());
        eprintln!("next run");
        draw(&Gpu::new(), &second, vk::CompareOp::LESS);
    });
    assert_eq!(compiled_by_run(&output), [(0, 0)]);
}

#[test]
fn thousands_of_pipelines_that_are_used_in_turn_are_compiled_once() {
    const PIPELINES: u32 = 4500;
    let output = child(&[TIME], || {
        let gpu = Gpu::new();
        let adder = adder();
        let sum = gpu.zeroed(4);
        let bindings = gpu.bindings(&[sum.storage()]);
        let create = |step| gpu.compute(&adder.clone().constant(3, step), bindings);
        let pipelines: Vec<Pipeline> = (0..PIPELINES).map(create).collect();
        for _ in 0..2 {
            eprintln!("next run");
            gpu.submit(|cmd| {
                pipelines
                    .iter()
                    .for_each(|&pipeline| cmd.bind(pipeline).dispatch([1; 3]))
            });
        }
        assert_eq!(sum.read::<u32>(), [PIPELINES * (PIPELINES - 1)]);
    });
    let routines: Vec<usize> = compiled_by_run(&output).iter().map(|run| run.1).collect();
    assert_eq!(routines, [PIPELINES as usize, 0]);
}

/// Samples through an array of descriptors that the shader indexes, and returns the data of its pipeline cache.
fn sample_by_index(initial: &[u8]) -> Vec<u8> {
    eprintln!("next run");
    let shader = comp(
        "layout(binding = 0) buffer B { float values[]; }; layout(binding = 1) uniform sampler2D images[2];
         void main() { values[gl_WorkGroupID.x] = textureLod(images[gl_WorkGroupID.x], vec2(0.375, 0.5), 0).r; }",
    );
    let gpu = Gpu::new();
    let cache = new_cache(&gpu, initial);
    let values = gpu.zeroed(8);
    let image = gpu.image(vk::Format::R32_SFLOAT, 2, 1).write(&[8f32, 16.0]);
    let sampled = |filter| image.sampled(gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::REPEAT)));
    let bindings = gpu.bindings(&[values.storage(), sampled(BOTH[0]).and(sampled(BOTH[1]))]);
    let pipeline = gpu.try_compute(&shader, bindings, cache).unwrap();
    gpu.submit(|cmd| cmd.bind(pipeline).dispatch([2, 1, 1]));
    assert_eq!(values.read::<f32>(), [8.0, 10.0]);
    data_of(&gpu, cache)
}

#[test]
fn a_pipeline_cache_holds_the_sampling_routines_that_a_shader_finds_as_it_runs() {
    let output = child(&[TIME], || sample_by_index(&sample_by_index(&[])).len());
    assert_eq!(compiled_by_run(&output), [(1, 3), (0, 0)]);
}

/// Switching a pass off makes another build, as far as saved code goes.
const OTHER_BUILD: (&str, &str) = ("SWIFTLET_DEBUG", "time,no-tables");

#[test]
fn pipeline_cache_data_of_another_build_is_ignored_even_under_our_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    let file = ("TEST_CACHE_FILE", path.to_str().unwrap());
    let outputs = children(&[&[OTHER_BUILD, file], &[TIME, file]], || {
        let work = Work::new();
        let file = std::env::var_os(file.0).unwrap();
        let own = work.run_all(&[]);
        match std::fs::read(&file) {
            Err(_) => std::fs::write(file, own).unwrap(),
            Ok(foreign) => {
                assert_ne!(foreign[..32], own[..32]);
                assert_eq!(work.run_all(&foreign), own);
                assert_eq!(work.run_all(&[&own[..32], &foreign[32..]].concat()), own);
            }
        }
    });
    let runs = compiled_by_run(&outputs[1]);
    assert_eq!(runs, [runs[0]; 3]);
}

/// A cache directory that does not exist yet.
struct Directory(tempfile::TempDir);

impl Directory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    /// What a new process with these variables compiles.
    fn run(&self, variables: &[(&str, &str)]) -> (usize, usize) {
        let path = self.path();
        let environment = [&[TIME, ("SWIFTLET_CACHE", path.to_str().unwrap())], variables].concat();
        let output = child(&environment, || Work::new().run_all(&[]).len());
        assert!(!output.stderr.contains("swiftlet:"), "{}", output.stderr);
        compiled(&output.stderr)
    }

    fn files(&self) -> Vec<PathBuf> {
        self.path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

#[test]
fn the_directory_serves_later_processes_of_the_same_build_and_back_end() {
    let directory = Directory::new();
    let cranelift = ("SWIFTLET_BACKEND", "cranelift");
    let cold = directory.run(&[cranelift]);
    assert_eq!((cold.0, directory.files().len()), (3, cold.0 + cold.1));
    assert_eq!(directory.run(&[cranelift]), (0, 0));
    assert_eq!(directory.run(&[cranelift, OTHER_BUILD]), cold);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        assert_eq!(directory.run(&[("SWIFTLET_BACKEND", "avx2")]), cold);
    }
    #[cfg(unix)]
    for path in directory.files().into_iter().chain([directory.path()]) {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "others can use {path:?}");
    }
}

#[test]
fn the_directory_holds_the_sampling_routines_that_a_shader_finds_as_it_runs() {
    let directory = Directory::new();
    let path = directory.path();
    let environment = [TIME, ("SWIFTLET_CACHE", path.to_str().unwrap())];
    let outputs = children(&[&environment, &environment], || sample_by_index(&[]).len());
    assert_eq!(
        [compiled(&outputs[0].stderr), compiled(&outputs[1].stderr)],
        [(1, 3), (0, 0)]
    );
}

#[test]
fn a_directory_that_cannot_be_written_brings_one_warning() {
    let directory = Directory::new();
    child(&[("SWIFTLET_CACHE", directory.path().to_str().unwrap())], || {
        let gpu = Gpu::new();
        let adder = adder();
        // Unlike a lack of permission, this stops root too.
        std::fs::remove_dir(std::env::var_os("SWIFTLET_CACHE").unwrap()).unwrap();
        let sum = gpu.zeroed(4);
        (1..=5).for_each(|step| gpu.run_compute(&adder.clone().constant(3, step), &[sum.storage()], [1; 3]));
        assert_eq!(sum.read::<u32>(), [15]);
        let messages = gpu.messages();
        assert!(
            messages.len() == 1 && messages[0].contains("cannot write to SWIFTLET_CACHE"),
            "{messages:?}"
        );
    });
}

#[test]
fn files_that_are_cut_changed_or_swapped_are_replaced() {
    let directory = Directory::new();
    let cold = directory.run(&[]);
    let files = directory.files();
    let contents: Vec<_> = files.iter().map(|file| std::fs::read(file).unwrap()).collect();
    for (index, file) in files.iter().enumerate() {
        let mut bytes = contents[index].clone();
        match index % 3 {
            0 => bytes.truncate(bytes.len() - 1),
            1 => bytes[80] ^= 1,
            _ => bytes = contents[index - 1].clone(),
        }
        std::fs::write(file, bytes).unwrap();
    }
    assert_eq!([directory.run(&[]), directory.run(&[])], [cold, (0, 0)]);
}

#[test]
fn processes_fill_one_directory_side_by_side() {
    let directory = Directory::new();
    let name = std::thread::current().name().unwrap().to_owned();
    if is_child() {
        directory.run(&[]);
    }
    let most = std::thread::scope(|scope| {
        let start = || {
            std::thread::Builder::new()
                .name(name.clone())
                .spawn_scoped(scope, || directory.run(&[]))
        };
        [(); 3]
            .map(|()| start().unwrap())
            .map(|process| process.join().unwrap())
            .into_iter()
            .max()
            .unwrap()
    });
    assert!(most > (0, 0));
    assert_eq!(directory.run(&[]), (0, 0));
    assert!(
        directory
            .files()
            .iter()
            .all(|file| file.file_stem().unwrap().len() == 64),
        "a temporary file is left"
    );
}

#[test]
fn the_oldest_files_go_when_the_directory_is_full() {
    let directory = Directory::new();
    directory.run(&[]);
    directory
        .files()
        .iter()
        .for_each(|file| std::fs::remove_file(file).unwrap());
    let [older, old] = [0, 1].map(|second| {
        let path = directory.path().join(format!("{second}.swiftlet"));
        let file = std::fs::File::create(&path).unwrap();
        file.set_len(200 << 20).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(second))
            .unwrap();
        path
    });
    directory.run(&[]);
    assert_eq!((older.exists(), old.exists()), (false, true));
}
