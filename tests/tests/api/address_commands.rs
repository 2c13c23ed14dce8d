//! `VK_KHR_device_address_commands`. No library has its types yet, so they are spelt out here from the specification.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use swiftlet_tests::*;

/// `VkDeviceAddressRangeKHR`: an address and a size.
type Range = [u64; 2];
/// `VkStridedDeviceAddressRangeKHR`: an address, a size and a stride.
type Strided = [u64; 3];

/// A structure of the extension: its `sType`, no chain, and its members.
#[repr(C)]
struct Tagged<T>(i32, *const c_void, T);

fn tagged<T>(offset: i32, members: T) -> Tagged<T> {
    Tagged(1_000_318_000 + offset, null(), members)
}

/// Members in C's order.
#[repr(C)]
struct Members<A, B, C = (), D = (), E = ()>(A, B, C, D, E);

/// A range, no flags, and one more word. In a structure that lacks that word, it is padding.
fn range_and<R>(offset: i32, range: R, word: u32) -> Tagged<Members<R, u32, u32>> {
    tagged(offset, Members(range, 0, word, (), ()))
}

/// Bytes of a buffer.
fn part(buffer: Buffer<'_>, bytes: std::ops::Range<u64>) -> Range {
    [buffer.address() + bytes.start, bytes.end - bytes.start]
}

fn strided([address, size]: Range, stride: u64) -> Strided {
    [address, size, stride]
}

/// Records a command by its name, with arguments that have exactly its parameters' types.
macro_rules! record {
    ($gpu:expr, $cmd:expr, $name:expr $(, $argument:expr => $ty:ty)*) => {{
        let name: &CStr = $name;
        let call = |command: unsafe extern "system" fn(vk::CommandBuffer $(, $ty)*)| {
            // SAFETY: the command buffer is recording, and the arguments outlive the call.
            unsafe { command($cmd.raw $(, $argument)*) }
        };
        // SAFETY: the type is the command's.
        call(unsafe { $gpu.command(name) })
    }};
}

#[test]
fn memory_is_filled_updated_and_copied_by_its_address() {
    let gpu = Gpu::new();
    let [first, second] = [(); 2].map(|()| gpu.zeroed(24));
    gpu.submit(|cmd| {
        record!(gpu, cmd, c"vkCmdFillMemoryKHR", &part(first, 4..20) => &Range, 0 => u32, 7 => u32);
        cmd.barrier();
        record!(gpu, cmd, c"vkCmdUpdateMemoryKHR", &part(first, 8..24) => &Range, 0 => u32, 8 => u64, &[1, 2, 3] => &[u32; 3]);
        cmd.barrier();
        // A destination may be larger than its source.
        let regions = [(4..12, 0..12), (12..20, 16..24)];
        let regions = regions.map(|(from, to)| tagged(0, Members(part(first, from), 0u32, part(second, to), 0u32, ())));
        record!(gpu, cmd, c"vkCmdCopyMemoryKHR", &tagged(1, Members(2u32, regions.as_ptr(), (), (), ())) => &_);
    });
    assert_eq!(
        [first.read::<u32>(), second.read()],
        [[0, 7, 1, 2, 7, 0], [7, 1, 0, 0, 2, 7]]
    );
}

#[test]
fn images_are_copied_from_and_to_addresses() {
    /// `VkDeviceMemoryImageCopyKHR`.
    #[repr(C)]
    struct Region(
        Range,
        u32,
        [u32; 2],
        vk::ImageSubresourceLayers,
        vk::ImageLayout,
        [i32; 3],
        [u32; 3],
    );
    let gpu = Gpu::new();
    let image = gpu.image(vk::Format::R32_UINT, 3, 2).write(&[9u32; 6]);
    let source = gpu.buffer(&[0u32, 1, 2, 3, 4, 5, 6]);
    let destination = gpu.zeroed(20);
    let layers = image.region(vk::ImageAspectFlags::COLOR, 0).image_subresource;
    gpu.submit(|cmd| {
        for (name, range, row_length, x) in [
            (c"vkCmdCopyMemoryToImageKHR", part(source, 4..28), 4, 1),
            (c"vkCmdCopyImageToMemoryKHR", part(destination, 4..20), 0, 0),
        ] {
            let layout = vk::ImageLayout::GENERAL;
            let region = tagged(
                2,
                Region(range, 0, [row_length, 0], layers, layout, [x, 0, 0], [2, 2, 1]),
            );
            record!(gpu, cmd, name, &tagged(3, Members(image.handle, 1u32, &region, (), ())) => &_);
            cmd.barrier();
        }
    });
    assert_eq!(image.read::<u32>(), [9, 1, 2, 9, 5, 6]);
    assert_eq!(destination.read::<u32>(), [0, 9, 1, 9, 5]);
}

/// A point for each pixel of the top row.
fn points(gpu: &Gpu) -> Sketch<'_> {
    Sketch::new(gpu, &[0.5, 1.5, 2.5, 3.5].map(|x| [x, 0.5])).topology(vk::PrimitiveTopology::POINT_LIST)
}

fn top_row(sketch: &Sketch, route: Route, draws: impl FnOnce(&Cmd<'_>)) -> String {
    sketch.run(route, draws);
    sketch.picture()[..4].into()
}

#[test]
fn indices_and_vertices_are_bound_by_their_addresses() {
    let gpu = Gpu::new();
    let sketch = points(&gpu);
    let indices = gpu.buffer(&[1u16, 3, 2, 1]);
    let indexed = top_row(&sketch, Route::Pipeline, |cmd| {
        // The third index is past the range, and so is 0.
        record!(gpu, cmd, c"vkCmdBindIndexBuffer3KHR", &range_and(7, part(indices, 2..6), 0) => &_);
        cmd.draw_indexed(3, 1);
    });
    assert_eq!(indexed, "1.34");
    let places = part(gpu.buffer(&sketch.vertices), 12..48);
    for (sets_stride, stride, picture) in [(vk::FALSE, 0, ".12."), (vk::TRUE, 24, ".1.2")] {
        let info = tagged(8, Members(sets_stride, strided(places, stride), 0u32, (), ()));
        let drawn = top_row(&sketch, Route::ShaderObjects, |cmd| {
            record!(gpu, cmd, c"vkCmdBindVertexBuffers3KHR", 0 => u32, 1 => u32, &info => &_);
            cmd.draw(2, 1);
        });
        assert_eq!(drawn, picture);
    }
}

/// `VkDrawIndirectCount2InfoKHR`.
fn counted(list: Strided, count: Buffer<'_>, limit: u32) -> Tagged<Members<Strided, u32, Range, u32, u32>> {
    tagged(10, Members(list, 0, part(count, 4..8), 0, limit))
}

#[test]
fn indirect_draws_are_read_from_addresses() {
    let gpu = Gpu::new();
    let mut sketch = points(&gpu);
    sketch.indices = vec![3, 2, 1, 0];
    let list = gpu.buffer(&[2, 0, 1, 3].map(|first| [1u32, 1, first, 0, 0, 9]));
    let list = strided(part(list, 24..96), 24);
    let count = gpu.buffer(&[9u32, 2]);
    for (name, picture) in [
        (c"vkCmdDrawIndirect2KHR", "12.4"),
        (c"vkCmdDrawIndexedIndirect2KHR", "1.34"),
    ] {
        let draw = |cmd: &Cmd<'_>| record!(gpu, cmd, name, &range_and(9, list, 3) => &_);
        assert_eq!(top_row(&sketch, Route::Pipeline, draw), picture);
    }
    for (name, limit, picture) in [
        (c"vkCmdDrawIndirectCount2KHR", 3, "12.."),
        (c"vkCmdDrawIndirectCount2KHR", 1, "1..."),
        (c"vkCmdDrawIndexedIndirectCount2KHR", 3, "..34"),
    ] {
        let draw = |cmd: &Cmd<'_>| record!(gpu, cmd, name, &counted(list, count, limit) => &_);
        assert_eq!(top_row(&sketch, Route::Pipeline, draw), picture);
    }
}

#[test]
fn grids_of_meshes_are_read_from_addresses() {
    let gpu = Gpu::new();
    let total = gpu.zeroed(4);
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 1, 1)]);
    let counter = mesh(
        "layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out;
        layout(binding = 0) buffer B { uint total; };
        void main() { atomicAdd(total, 1); SetMeshOutputsEXT(0, 0); }",
    );
    let pipeline = gpu.graphics(&Graphics::new(&pass, &[&counter]), gpu.bindings(&[total.storage()]));
    let list = strided(
        part(gpu.buffer(&[[1u32, 1, 1, 9], [5, 2, 1, 9], [5, 5, 4, 9]]), 0..48),
        16,
    );
    let count = gpu.buffer(&[9u32, 2]);
    gpu.submit(|cmd| {
        cmd.bind(pipeline).render(&pass, || {
            record!(gpu, cmd, c"vkCmdDrawMeshTasksIndirect2EXT", &range_and(9, list, 3) => &_);
            record!(gpu, cmd, c"vkCmdDrawMeshTasksIndirectCount2EXT", &counted(list, count, 3) => &_);
        });
    });
    assert_eq!(total.read::<u32>(), [111 + 11]);
}

#[test]
fn a_dispatch_its_condition_and_its_query_use_addresses() {
    let gpu = Gpu::new();
    let total = gpu.zeroed(4);
    let counter = comp("layout(binding = 0) buffer B { uint total; }; void main() { atomicAdd(total, 1); }");
    let pipeline = gpu.compute(&counter, gpu.bindings(&[total.storage()]));
    let words = gpu.buffer_with(20, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
    words.write(&[0u32, 2, 3, 1, 10]);
    let invocations = vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;
    let query = gpu.query(vk::QueryType::PIPELINE_STATISTICS, invocations);
    let results = gpu.zeroed(12);
    gpu.submit(|cmd| {
        query.count(cmd.bind(pipeline), 0, || {
            // The word of the condition, whether that is inverted, and the counts of workgroups.
            for (condition, inverted, counts) in [(0..4, 0, 4..16), (4..8, 0, 4..16), (0..4, 1, 8..20)] {
                record!(gpu, cmd, c"vkCmdBeginConditionalRendering2EXT", &range_and(12, part(words, condition), inverted) => &_);
                record!(gpu, cmd, c"vkCmdDispatchIndirect2KHR", &range_and(11, part(words, counts), 0) => &_);
                record!(gpu, cmd, c"vkCmdEndConditionalRenderingEXT");
            }
        });
        let flags = vk::QueryResultFlags::WAIT | vk::QueryResultFlags::WITH_AVAILABILITY;
        record!(gpu, cmd, c"vkCmdCopyQueryPoolResultsToMemoryKHR", query.pool => vk::QueryPool, 0 => u32, 1 => u32,
            &strided(part(results, 4..12), 8) => &Strided, 0 => u32, flags => vk::QueryResultFlags);
    });
    assert_eq!((total.read::<u32>(), results.read::<u32>()), (vec![36], vec![0, 36, 1]));
}

#[test]
fn transform_feedback_captures_to_and_counts_at_addresses() {
    let gpu = Gpu::new();
    let capturing = points(&gpu).shader(vert(
        "layout(location = 0) in vec3 place;
        layout(location = 0, xfb_buffer = 1, xfb_offset = 0) out uint number;
        void main() { gl_Position = vec4(place.xy / 2 - 1, place.z, 1); gl_PointSize = 1; number = gl_VertexIndex + 1; }",
    ));
    let [captured, counter] = [6, 2].map(|words| gpu.feedback_buffer(words));
    counter.write(&[0u32, 4]);
    let counter_info = range_and(13, part(counter, 4..8), 0);
    capturing.run(Route::Pipeline, |cmd| {
        let buffer_info = range_and(13, part(captured, 4..20), 0);
        record!(gpu, cmd, c"vkCmdBindTransformFeedbackBuffers2EXT", 1 => u32, 1 => u32, &buffer_info => &_);
        record!(gpu, cmd, c"vkCmdBeginTransformFeedback2EXT", 1 => u32, 1 => u32, &counter_info => &_);
        cmd.draw(4, 1);
        record!(gpu, cmd, c"vkCmdEndTransformFeedback2EXT", 1 => u32, 1 => u32, &counter_info => &_);
    });
    // The range has room for three vertices after the counter's one.
    assert_eq!(
        (captured.read::<u32>(), counter.read::<u32>()),
        (vec![0, 0, 1, 2, 3, 0], vec![0, 16])
    );
    let drawn = top_row(&points(&gpu), Route::Pipeline, |cmd| {
        record!(gpu, cmd, c"vkCmdDrawIndirectByteCount2EXT", 1 => u32, 0 => u32, &counter_info => &_, 8 => u32, 4 => u32);
    });
    assert_eq!(drawn, "12..");
}

#[test]
fn an_acceleration_structure_is_created_and_built_at_an_address() {
    type Info = Tagged<Members<u32, Range, u32, vk::AccelerationStructureTypeKHR>>;
    type Create =
        unsafe extern "system" fn(vk::Device, &Info, *const c_void, &mut vk::AccelerationStructureKHR) -> vk::Result;
    let gpu = Gpu::new();
    let structures = gpu.extension(ash::khr::acceleration_structure::Device::new);
    let storage = gpu.buffer_with(8192, vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR);
    storage.write(&[0u8; 8192]);
    // The second half, from where it is aligned as a structure must be.
    let start = (storage.address() + 4096).next_multiple_of(256) - storage.address();
    let range = part(storage, start..8192);
    let level = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;
    let mut structure = vk::AccelerationStructureKHR::null();
    let boxes = vk::AccelerationStructureGeometryAabbsDataKHR::default()
        .stride(24)
        .data(vk::DeviceOrHostAddressConstKHR {
            device_address: gpu.buffer(&[0f32, 0.0, 0.0, 1.0, 1.0, 1.0]).address(),
        });
    let geometries = [vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(vk::GeometryTypeKHR::AABBS)
        .geometry(vk::AccelerationStructureGeometryDataKHR { aabbs: boxes })];
    let scratch = vk::DeviceOrHostAddressKHR {
        device_address: gpu.zeroed(1 << 16).address(),
    };
    let build = vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(level)
        .geometries(&geometries);
    let one_box = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(1)];
    // SAFETY: the type is the command's, and one box takes less than the range and the scratch memory have.
    unsafe {
        let create: Create = gpu.command(c"vkCreateAccelerationStructure2KHR");
        let info = tagged(15, Members(0, range, 0, level, ()));
        assert_eq!(
            create(gpu.device.handle(), &info, null(), &mut structure),
            vk::Result::SUCCESS
        );
        let build = [build.scratch_data(scratch).dst_acceleration_structure(structure)];
        gpu.submit(|cmd| structures.cmd_build_acceleration_structures(cmd.raw, &build, &[&one_box]));
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(structure);
        assert_eq!(structures.get_acceleration_structure_device_address(&info), range[0]);
        structures.destroy_acceleration_structure(structure, None);
    }
    let is_written = Vec::from_iter(
        storage
            .read::<u8>()
            .chunks(4096)
            .map(|half| half.iter().any(|&byte| byte != 0)),
    );
    assert_eq!(is_written, [false, true]);
}
