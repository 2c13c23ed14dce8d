//! Sparse buffers.

use super::*;

const WORDS: usize = BLOCK as usize / 4;

/// The first word of each of some blocks.
fn first_words(buffer: SparseBuffer<'_>, count: usize) -> Vec<u32> {
    buffer.words(0, count * WORDS).into_iter().step_by(WORDS).collect()
}

/// A buffer whose second block alone has memory.
fn between_holes(gpu: &Gpu) -> SparseBuffer<'_> {
    SparseBuffer::new(gpu, 3).bind(&[blocks(1, 1, memory(gpu, 1), 0)])
}

#[test]
fn blocks_show_their_memory_however_often_it_is_bound() {
    let gpu = Gpu::new();
    let ordinary = gpu.buffer(&[7u32, 8, 9].map(|value| [value; WORDS]).concat());
    let binds = [blocks(0, 2, ordinary.memory, 1), blocks(3, 1, ordinary.memory, 1)];
    let buffer = SparseBuffer::new(&gpu, 4).bind(&binds);
    assert_eq!(first_words(buffer, 4), [8, 9, 0, 8]);

    // SAFETY: recording, and the range is within the buffer.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_fill_buffer(cmd.raw, buffer.handle, 2 * BLOCK, 2 * BLOCK, 0x0102)
    });
    assert_eq!(first_words(buffer, 4), [0x0102, 9, 0, 0x0102]);
    assert!(ordinary.read::<u32>() == [7, 0x0102, 9].map(|value| [value; WORDS]).concat());

    ordinary.write(&[5u32]);
    buffer.bind(&[
        blocks(0, 1, vk::DeviceMemory::null(), 0),
        blocks(2, 1, ordinary.memory, 0),
    ]);
    assert_eq!(first_words(buffer, 4), [0, 9, 5, 0x0102]);
}

#[test]
fn the_far_end_of_a_huge_buffer_has_memory() {
    let gpu = Gpu::new();
    let count = (32 << 30) / BLOCK;
    let ordinary = gpu.buffer(&[3u32; WORDS]);
    let buffer = SparseBuffer::new(&gpu, count).bind(&[blocks(count - 1, 1, ordinary.memory, 0)]);
    assert_eq!(buffer.words((count - 1) * BLOCK - 4, 2), [0, 3]);
}

/// Each invocation writes four words, and reads the first back. Those of invocation 15 lie across two blocks.
fn check_shader_writes(write: &str, written: u32) {
    let gpu = Gpu::new();
    let shader = comp(&format!(
        "#extension GL_EXT_buffer_reference : require
        #extension GL_EXT_scalar_block_layout : require
        layout(local_size_x = 32) in;
        layout(binding = 0) volatile buffer Words {{ uint words[]; }};
        layout(binding = 0, scalar) buffer Vectors {{ uvec2 skipped; uvec4 vectors[]; }};
        layout(binding = 1, r32ui) uniform uimageBuffer texels;
        layout(buffer_reference, scalar) buffer Pointer {{ uvec2 skipped; uvec4 vectors[]; }};
        layout(binding = 2) buffer Results {{ Pointer pointer; uint seen[]; }};
        void main() {{
            uint vector = {WORDS} / 4 - 16 + gl_LocalInvocationIndex;
            uint word = 2 + 4 * vector;
            {write}
            memoryBarrier();
            seen[gl_LocalInvocationIndex] = words[word];
        }}"
    ));
    let buffer = between_holes(&gpu);
    let whole = buffer.as_buffer();
    let results = gpu.zeroed(8 + 4 * 32);
    results.write(&[whole.address()]);
    let texels = whole.texels(vk::DescriptorType::STORAGE_TEXEL_BUFFER, vk::Format::R32_UINT);
    gpu.run_compute(&shader, &[whole.storage(), texels, results.storage()], [1; 3]);
    assert_eq!(results.read::<u32>()[2..], [[0; 16], [written; 16]].concat(), "{write}");
    assert_eq!(
        buffer.words(BLOCK - 4 * 62, 128),
        [vec![0; 62], vec![written; 66]].concat(),
        "{write}"
    );
}

#[test]
fn shaders_write_nothing_to_holes() {
    on_each_back_end(|| {
        let each_word = |statement| format!("for (int at = int(word); at < word + 4; at++) {statement};");
        check_shader_writes("vectors[vector] = uvec4(5);", 5);
        check_shader_writes("pointer.vectors[vector] = uvec4(6);", 6);
        check_shader_writes(&each_word("atomicAdd(words[at], 7)"), 7);
        check_shader_writes(&each_word("imageStore(texels, at, uvec4(8))"), 8);
        check_shader_writes(&each_word("imageAtomicAdd(texels, at, 9)"), 9);
    });
}

#[test]
fn captured_vertices_and_query_results_leave_holes_empty() {
    let gpu = Gpu::new();
    let buffer = between_holes(&gpu);
    let target = gpu.image(vk::Format::R8_UNORM, 1, 1);
    let pass = Pass::new(&[target]);
    let shader = vert(
        "layout(location = 0, xfb_offset = 0, xfb_stride = 256) out uint number;
        void main() { number = gl_VertexIndex + 1; gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }",
    );
    let state = Graphics::new(&pass, &[&shader]).topology(vk::PrimitiveTopology::POINT_LIST);
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    let query = gpu.query(vk::QueryType::OCCLUSION, Default::default());
    let whole = buffer.as_buffer();
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            query.count(cmd, 0, || {});
            gpu.capture(cmd, &[whole], None, || cmd.draw(3 * 256, 1));
        });
        let flags = vk::QueryResultFlags::WAIT | vk::QueryResultFlags::WITH_AVAILABILITY;
        for offset in [BLOCK + 4, 2 * BLOCK + 4] {
            // SAFETY: recording, and the query has ended.
            unsafe {
                (cmd.device).cmd_copy_query_pool_results(cmd.raw, query.pool, 0, 1, buffer.handle, offset, 8, flags)
            };
        }
    });
    let starts = [0, 1, 2].map(|block| buffer.words(block * BLOCK, 3));
    assert_eq!(starts, [[0; 3], [257, 0, 1], [0; 3]]);
}

#[test]
fn the_sanitizer_knows_the_addresses_of_a_sparse_buffer() {
    child(&[("SWIFTLET_CHECK", "1")], || {
        check_shader_writes("pointer.vectors[vector] = uvec4(6);", 6);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn scattered_blocks_leave_the_process_some_mappings() {
    /// Reaching a higher limit would take minutes.
    const HIGHEST_LIMIT: u64 = 1 << 17;
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
    let limit: u64 = limit.trim().parse().unwrap();
    child(&[], || {
        let gpu = Gpu::new();
        let count = limit.min(HIGHEST_LIMIT);
        let memory = memory(&gpu, 1);
        let binds: Vec<_> = (0..count).map(|block| blocks(block, 1, memory, 0)).collect();
        let outcome = SparseBuffer::new(&gpu, count).try_bind(&binds);
        let mappings = std::fs::read_to_string("/proc/self/maps").unwrap().lines().count() as u64;
        assert!(mappings < limit - limit / 10, "{mappings} mappings");
        if outcome.is_err() {
            assert!(gpu.messages().concat().contains("vm.max_map_count"));
        }
    });
}
