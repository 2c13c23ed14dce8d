//! Which vertex each corner gets, and what that reads from vertex buffers.

use swiftlet_tests::*;

/// Draws indexed points with a state that has no pass yet, and gives the `N` words that each captures.
fn capture<const N: usize>(
    gpu: &Gpu,
    state: impl FnOnce(&Pass<'_>) -> Graphics<'static>,
    buffers: &[Buffer<'_>],
    (indices, instances): (&[u32], u32),
) -> Vec<[u32; N]> {
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 1, 1)]);
    let mut state = state(&pass).topology(vk::PrimitiveTopology::POINT_LIST);
    state.raster.rasterizer_discard_enable = vk::TRUE;
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    let captured = gpu.feedback_buffer(N * indices.len() * instances as usize);
    let index_buffer = gpu.buffer(indices);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline).vertices(buffers);
            cmd.indices(index_buffer, vk::IndexType::UINT32);
            gpu.capture(cmd, &[captured], None, || {
                cmd.draw_indexed(indices.len() as u32, instances)
            });
        });
    });
    captured.read::<u32>().as_chunks().0.to_vec()
}

#[test]
fn scattered_and_repeated_indices_reach_their_own_vertex_and_instance() {
    let gpu = Gpu::new();
    let shader = vert(
        "layout(location = 0) in uint of_instance;
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uvec3 seen;
        void main() { gl_PointSize = 1; seen = uvec3(gl_VertexIndex, gl_InstanceIndex, of_instance); }",
    );
    let state = |pass: &Pass<'_>| {
        let mut state = Graphics::new(pass, &[&shader]).vertex_buffer(4, &[(vk::Format::R32_UINT, 0)]);
        state.vertex_bindings[0].input_rate = vk::VertexInputRate::INSTANCE;
        state
    };
    // The last instance of each draw is beyond the buffer.
    for (count, instances) in [(5, 301), (200, 5), (9000, 3)] {
        let of_instances = gpu.buffer(&Vec::from_iter(1..instances));
        let mut random = fastrand::Rng::with_seed(count);
        // Some indices differ only in their high halves.
        let indices = Vec::from_iter((0..count).map(|_| random.u32(..700) * 3 + random.u32(..8) / 7 * 65536));
        let seen = |instance: u32| {
            indices
                .iter()
                .map(move |&index| [index, instance, (instance + 1) % instances])
        };
        let expected = Vec::from_iter((0..instances).flat_map(seen));
        let captured = capture::<3>(&gpu, state, &[of_instances], (&indices, instances));
        assert!(captured == expected, "{instances} instances of {count} indices");
    }
}

#[test]
fn each_attribute_of_an_element_is_read_until_it_leaves_the_buffer() {
    const STRIDE: usize = 36;
    const ELEMENTS: usize = 41;
    let gpu = Gpu::new();
    let shader = vert(
        "layout(location = 0) in uvec3 a;
        layout(location = 1) in uint b;
        layout(location = 2) in uint c;
        layout(location = 3) in uvec2 d;
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint seen[7];
        void main() { gl_PointSize = 1; seen = uint[](a.x, a.y, a.z, b, c, d.x, d.y); }",
    );
    let attributes = [
        (vk::Format::R32G32B32_UINT, 8),
        (vk::Format::R8_UINT, 21),
        (vk::Format::R16_UINT, 0),
        (vk::Format::R32G32_UINT, 24),
    ];
    // For each word: its offset, its bytes, and the end of its attribute.
    let words = [
        (8, 4, 20),
        (12, 4, 20),
        (16, 4, 20),
        (21, 1, 22),
        (0, 2, 2),
        (24, 4, 32),
        (28, 4, 32),
    ];
    let state = |pass: &Pass<'_>| Graphics::new(pass, &[&shader]).vertex_buffer(STRIDE as u32, &attributes);
    let mut random = fastrand::Rng::with_seed(3);
    for last_element in [0, 4, 20, 28, 32] {
        let bytes = Vec::from_iter((0..(ELEMENTS - 1) * STRIDE + last_element).map(|_| random.u8(1..)));
        let element = |index: &u32| {
            words.map(|(offset, length, end)| {
                let attribute = bytes.get(*index as usize * STRIDE..).and_then(|rest| rest.get(..end));
                let word = attribute.map_or(&[][..], |attribute| &attribute[offset..][..length]);
                word.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
            })
        };
        // The second offset wraps to the start of the buffer in 32 bits.
        for beyond in [ELEMENTS as u32, 1 << 30] {
            let indices = Vec::from_iter((0..ELEMENTS as u32).chain([beyond]));
            let captured = capture::<7>(&gpu, state, &[gpu.buffer(&bytes)], (&indices, 1));
            assert_eq!(
                captured,
                Vec::from_iter(indices.iter().map(element)),
                "{last_element} bytes"
            );
        }
    }
}
