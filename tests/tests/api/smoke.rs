//! The shortest paths through the driver.

use swiftlet_tests::*;

fn doubled() -> Vec<u32> {
    let gpu = Gpu::new();
    let numbers = gpu.buffer(&[1u32, 2, 3]);
    let shader = comp("layout(binding = 0) buffer B { uint n[]; }; void main() { n[gl_WorkGroupID.x] *= 2; }");
    gpu.run_compute(&shader, &[numbers.storage()], [3, 1, 1]);
    numbers.read()
}

#[test]
fn a_dispatch_writes_a_buffer() {
    assert_eq!(doubled(), [2, 4, 6]);
}

#[test]
fn a_draw_samples_a_texture() {
    let gpu = Gpu::new();
    let texels = [[255u8, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [1, 2, 3, 4]];
    let texture = gpu.image(vk::Format::R8G8B8A8_UNORM, 2, 2).write(&texels);
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let target = gpu.image(vk::Format::R8G8B8A8_UNORM, 2, 2);
    let pass = Pass::new(&[target]);
    let shader = frag(
        "layout(binding = 0) uniform sampler2D t;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() { color = texture(t, uv); }",
    );
    gpu.run_draw(
        &pass,
        &Graphics::new(&pass, &[&fullscreen(), &shader]),
        &[texture.sampled(sampler)],
        3,
    );
    assert_eq!(target.read::<[u8; 4]>(), texels);
}

#[test]
fn a_healthy_run_prints_nothing_with_any_number_of_workers() {
    for output in children(&[&[("SWIFTLET_THREADS", "1")], &[("SWIFTLET_THREADS", "3")]], doubled) {
        assert_eq!((output.value.as_str(), output.stderr.as_str()), ("[2, 4, 6]", ""));
    }
}
