//! Valid accesses work more than 4 GiB into a buffer or an image. Only the pages that a test uses are ever touched.

use swiftlet_tests::*;

const FAR: u64 = 1 << 32;
const SIZE: usize = FAR as usize + (1 << 20);
const R32: vk::Format = vk::Format::R32_UINT;

/// A buffer of over 4 GiB with some words at each of the given offsets.
fn sparse_words<'g>(gpu: &'g Gpu, contents: &[(u64, &[u32])]) -> Buffer<'g> {
    let buffer = gpu.buffer_with(SIZE, vk::BufferUsageFlags::empty());
    gpu.submit(|cmd| {
        for &(offset, words) in contents {
            // SAFETY: the command buffer is recording, and the words lie within the buffer.
            unsafe {
                cmd.device
                    .cmd_update_buffer(cmd.raw, buffer.handle, offset, bytemuck::cast_slice(words))
            };
        }
    });
    buffer
}

#[test]
fn vertices_instances_and_indices() {
    on_each_back_end(|| {
        const STRIDE: u32 = 2048;
        let shader = vert(
            "layout(location = 0) in uint of_vertex; layout(location = 1) in uint of_instance;
            layout(binding = 0) buffer Log { uint count; uint seen[]; };
            void main() { seen[atomicAdd(count, 1)] = of_vertex * 100 + of_instance; gl_PointSize = 1; }",
        );
        let gpu = Gpu::new();
        let middle = 1 << 20;
        let far = (1 << 21) + 1;
        let outside = (1 << 22) + 1;
        let at = |element: u32| u64::from(element) * u64::from(STRIDE);
        let indices = [1, middle, far, outside];
        let buffer = sparse_words(
            &gpu,
            &[(at(1), &[1]), (at(middle), &[2]), (at(far), &[3]), (FAR + 16, &indices)],
        );
        let log = gpu.zeroed(20);
        let pass = Pass::new(&[gpu.image(R32, 1, 1)]);
        let mut state = Graphics::new(&pass, &[&shader])
            .topology(vk::PrimitiveTopology::POINT_LIST)
            .vertex_buffer(STRIDE, &[(R32, 0)])
            .vertex_buffer(STRIDE, &[(R32, 0)]);
        state.vertex_bindings[1].input_rate = vk::VertexInputRate::INSTANCE;
        state.raster.rasterizer_discard_enable = vk::TRUE;
        let pipeline = gpu.graphics(&state, gpu.bindings(&[log.storage()]));
        let draw = |cmd: &Cmd<'_>| {
            cmd.bind(pipeline)
                .vertices(&[buffer, buffer])
                .indices(buffer, vk::IndexType::UINT32);
            // SAFETY: the command buffer is recording, inside a rendering.
            unsafe { cmd.device.cmd_draw_indexed(cmd.raw, 4, 1, (FAR / 4) as u32 + 4, 0, far) };
        };
        gpu.submit(|cmd| cmd.render(&pass, || draw(cmd)));
        let mut seen = log.read::<u32>().split_off(1);
        seen.sort_unstable();
        assert_eq!(seen, [3, 103, 203, 303]);
    });
}

#[test]
fn device_addresses_with_large_indices() {
    on_each_back_end(|| {
        let shader = comp(
            "#extension GL_EXT_buffer_reference : require
            layout(local_size_x = 32) in;
            layout(buffer_reference) buffer Words { uint at[]; };
            layout(push_constant) uniform Push { Words words; uint first, step; };
            layout(binding = 0) buffer Results { uint results[]; };
            void main() {
                uint id = gl_LocalInvocationIndex;
                words.at[first + id] = id + 1;
                words.at[64 + id * step] = id * 100;
                results[id] = words.at[first + id] + words.at[64 + id * step];
            }",
        );
        let gpu = Gpu::new();
        let buffer = sparse_words(&gpu, &[]);
        let results = gpu.zeroed(128);
        let copy = gpu.zeroed(128);
        let pipeline = gpu.compute(&shader, gpu.bindings(&[results.storage()]));
        // The consecutive words lie on both sides of the 4 GiB mark, and then of a multiple of it in the address space.
        for offset in [
            FAR - 40,
            (buffer.address() + 1024).next_multiple_of(FAR) - buffer.address() - 40,
        ] {
            let push = [buffer.address(), (offset / 4) | (FAR / 4 / 31) << 32];
            gpu.submit(|cmd| {
                cmd.bind(pipeline).push(&push).dispatch([1; 3]);
                cmd.barrier();
                let region = vk::BufferCopy {
                    src_offset: offset,
                    dst_offset: 0,
                    size: 128,
                };
                // SAFETY: the command buffer is recording, and the region lies within both buffers.
                unsafe {
                    cmd.device
                        .cmd_copy_buffer(cmd.raw, buffer.handle, copy.handle, &[region])
                };
            });
            assert_eq!(results.read::<u32>(), Vec::from_iter((0..32).map(|id| id * 101 + 1)));
            assert_eq!(copy.read::<u32>(), Vec::from_iter(1..=32));
        }
    });
}

#[test]
fn the_end_of_the_largest_storage_buffer() {
    on_each_back_end(|| {
        let shader = comp(
            "layout(local_size_x = 16) in;
            layout(binding = 0) buffer Results { uint results[]; };
            layout(binding = 1) buffer Large { uint header[4]; uint words[]; };
            void main() { results[gl_LocalInvocationIndex] = words[words.length() - 2 + gl_LocalInvocationIndex]; }",
        );
        let gpu = Gpu::new();
        let range = u64::from(gpu.properties().limits.max_storage_buffer_range);
        let start = SIZE as u64 - range - 256;
        let buffer = sparse_words(&gpu, &[(start + range - 8, &[5, 6, 7])]);
        let results = gpu.zeroed(16);
        let large = buffer.range(vk::DescriptorType::STORAGE_BUFFER, start, range);
        gpu.run_compute(&shader, &[results.storage(), large], [1; 3]);
        assert_eq!(results.read::<u32>(), [5, 6, 0, 0]);
    });
}
