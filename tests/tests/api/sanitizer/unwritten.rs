//! Reads of buffers, images and attachments that were never written are reported, and no others.

use swiftlet_tests::*;

use super::resources::*;
use super::{Planted, assert_reported, checked, off_and_on};

const NOTHING: &str = "where nothing has been written";

/// A shader that copies word 16 of binding 1.
fn reader() -> Planted {
    let body = "layout(binding = 1) buffer Source { uint words[]; };
        void main() {
            data[0] = words[16]; // bug
        }";
    Planted::compute("1", body)
}

fn first_invocation(planted: &Planted) -> String {
    format!(
        "uninitialised read in pipeline \"planted\", compute shader at {}: invocation (0, 0, 0) of workgroup (0, 0, 0)",
        planted.place("// bug")
    )
}

#[test]
fn commands_that_read_an_unwritten_buffer_are_reported() {
    off_and_on(|gpu| {
        for (words, record) in readers(gpu) {
            let buffer = kept(gpu, unwritten(gpu, 64, "fresh"));
            gpu.submit(|cmd| record(cmd, buffer));
            assert_reported(
                gpu.messages(),
                &format!("uninitialised read{words} buffer \"fresh\", {NOTHING}"),
            );

            let twin = kept(gpu, unwritten(gpu, 64, "filled"));
            gpu.submit(|cmd| {
                fill(cmd, twin, 0, 64);
                record(cmd, twin);
            });
            assert_eq!(gpu.messages(), [""; 0]);
        }
    });
}

#[test]
fn a_shader_that_reads_unwritten_bytes_is_reported() {
    off_and_on(|gpu| {
        let buffer = kept(gpu, unwritten(gpu, 256, "gappy"));
        gpu.submit(|cmd| {
            [(0, 64), (68, 188)]
                .iter()
                .for_each(|&(offset, size)| fill(cmd, buffer, offset, size))
        });
        let planted = reader();
        let subject = "4 bytes at offset 64 of set 0, binding 1, in buffer \"gappy\"";
        let expected = format!("{} reads {subject}, {NOTHING}", first_invocation(&planted));
        assert_reported(planted.run(gpu, &[buffer.storage()]), &expected);

        let body = "layout(buffer_reference) buffer Words { uint at[]; };
            layout(binding = 1) buffer Pointer { Words words; };
            void main() {
                atomicAdd(words.at[16], 1); // bug
            }";
        let planted = Planted::compute("1", body);
        let subject = format!("4 bytes at address {:#x}, in buffer \"gappy\"", buffer.address() + 64);
        let expected = format!("{} updates {subject}, {NOTHING}", first_invocation(&planted));
        assert_reported(
            planted.run(gpu, &[gpu.buffer(&[buffer.address()]).storage()]),
            &expected,
        );
    });
}

#[test]
fn every_way_to_write_a_buffer_counts() {
    checked(|gpu| {
        let fresh = |label| kept(gpu, unwritten(gpu, 256, label));
        let device = &gpu.device;

        let mapped = fresh("mapped");
        // SAFETY: the mapping has the word.
        unsafe {
            let word = device.map_memory(mapped.memory, 64, 4, vk::MemoryMapFlags::empty());
            word.unwrap().cast::<u32>().write(0);
            device.unmap_memory(mapped.memory);
        }

        let mut zeroing = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::from_raw(
            registry::MemoryAllocateFlags::ZERO_INITIALIZE_EXT.bits(),
        ));
        let zeroed = kept(
            gpu,
            buffer_in(gpu, allocate(gpu, sized(256).push_next(&mut zeroing)), 256, "zeroed"),
        );

        let [updated, stored, queried, downloaded] = ["updated", "stored", "queried", "downloaded"].map(fresh);
        let writer = gpu.compute(
            &comp("layout(binding = 0) buffer B { uint words[]; }; void main() { words[16] = 1; }"),
            gpu.bindings(&[stored.storage()]),
        );
        let image = gpu.image(RGBA, 8, 8).write(&[0u32; 64]);
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
        // SAFETY: recording, with a new pool of one query.
        gpu.submit(|cmd| unsafe {
            let pool = device.create_query_pool(&info.query_count(1), None).unwrap();
            gpu.own(pool, ash::Device::destroy_query_pool);
            device.cmd_reset_query_pool(cmd.raw, pool, 0, 1);
            device.cmd_write_timestamp(cmd.raw, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
            device.cmd_copy_query_pool_results(cmd.raw, pool, 0, 1, queried.handle, 64, 4, vk::QueryResultFlags::WAIT);
            device.cmd_update_buffer(cmd.raw, updated.handle, 64, &[0; 4]);
            cmd.bind(writer).dispatch([1; 3]);
            cmd.download(image, downloaded, image.region(vk::ImageAspectFlags::COLOR, 0));
        });
        let alias = buffer_in(gpu, stored.memory, 128, "alias");
        gpu.own(alias.handle, ash::Device::destroy_buffer);

        let mut buffers = vec![mapped, zeroed, updated, stored, queried, downloaded, alias];
        if cfg!(target_os = "linux") {
            let types = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(types);
            let memory = allocate(gpu, sized(256).push_next(&mut export));
            buffers.push(kept(gpu, buffer_in(gpu, memory, 256, "exported")));
        }
        let planted = reader();
        for buffer in buffers {
            assert_eq!(planted.run(gpu, &[buffer.storage()]), [""; 0]);
        }
    });
}

#[test]
fn a_copy_between_unwritten_buffers_is_reported_only_once_its_result_is_read() {
    checked(|gpu| {
        let [old, new] = ["old", "new"].map(|label| kept(gpu, unwritten(gpu, 16, label)));
        gpu.submit(|cmd| copy(cmd, old, new));
        assert_eq!(gpu.messages(), [""; 0]);
        let mapped = gpu.zeroed(16);
        gpu.submit(|cmd| copy(cmd, new, mapped));
        let expected = format!("uninitialised read: a transfer reads from buffer \"new\", {NOTHING}");
        assert_eq!(gpu.messages(), [expected]);
    });
}

#[test]
fn an_unwritten_member_of_a_structure_may_be_loaded_with_the_others() {
    checked(|gpu| {
        let buffer = kept(gpu, unwritten(gpu, 16, "particle"));
        gpu.submit(|cmd| fill(cmd, buffer, 0, 12));
        let body = "struct Particle { uvec3 place; uint padding; };
            layout(binding = 1) buffer Source { Particle particle; };
            void main() { Particle own = particle; data[0] = own.place.x; }";
        assert_eq!(Planted::compute("1", body).run(gpu, &[buffer.storage()]), [""; 0]);
    });
}

#[test]
fn an_image_that_was_never_written_is_reported() {
    off_and_on(|gpu| {
        let body = "layout(binding = 1) uniform sampler2D picture;
            void main() {
                data[0] = uint(textureLod(picture, vec2(0.5), 1).r); // bug
            }";
        let planted = Planted::compute("1", body);
        let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
        let new_image = |levels| gpu.image_with(image_info(RGBA, 4, 4).mip_levels(levels));
        let color = vk::ImageAspectFlags::COLOR;

        let [cleared, stored, from_host] = [1; 3].map(new_image);
        gpu.submit(|cmd| cmd.render(&Pass::new(&[cleared]), || {}));
        let store = "layout(binding = 0, rgba8) uniform image2D to; void main() { imageStore(to, ivec2(0), vec4(1)); }";
        gpu.run_compute(&comp(store), &[stored.storage()], [1; 3]);
        let texels = [0u32; 16];
        let region = from_host.region(color, 0);
        let regions = [vk::MemoryToImageCopyEXT::default()
            .host_pointer(texels.as_ptr().cast())
            .image_subresource(region.image_subresource)
            .image_extent(region.image_extent)];
        let info = vk::CopyMemoryToImageInfoEXT::default()
            .dst_image(from_host.handle)
            .regions(&regions);
        let host_copy = gpu.extension(ash::ext::host_image_copy::Device::new);
        // SAFETY: the texels fill the region.
        unsafe { host_copy.copy_memory_to_image(&info.dst_image_layout(vk::ImageLayout::GENERAL)) }.unwrap();
        let second_level = new_image(2).write_level(color, 1, &[0u32; 4]);
        let (mapped, _) = gpu.aliased_image(image_info(RGBA, 4, 4).tiling(vk::ImageTiling::LINEAR));
        for twin in [cleared, stored, from_host, second_level, mapped] {
            assert_eq!(planted.run(gpu, &[twin.sampled(sampler)]), [""; 0]);
        }

        let fresh = new_image(2);
        name(gpu, fresh.handle, "fresh");
        let subject = "set 0, binding 1, a view of image \"fresh\"";
        let expected = format!("{} reads {subject}, {NOTHING}", first_invocation(&planted));
        assert_reported(planted.run(gpu, &[fresh.sampled(sampler)]), &expected);

        name(gpu, second_level.handle, "half");
        second_level.read::<u32>();
        let expected = format!("uninitialised read: a transfer reads from image \"half\", {NOTHING}");
        assert_reported(gpu.messages(), &expected);
    });
}

#[test]
fn a_draw_that_depends_on_an_unwritten_attachment_is_reported() {
    off_and_on(|gpu| {
        let white = frag(
            "layout(push_constant) uniform Style { float alpha; };
            layout(location = 0) out vec4 color;
            void main() { color = vec4(1, 1, 1, alpha); }",
        );
        // With an alpha, it blends.
        let draw = |pass: &Pass<'_>, alpha: Option<f32>| {
            let mut state = Graphics::new(pass, &[&fullscreen(), &white]);
            if alpha.is_some() {
                state.blends[0] = ALPHA_BLEND;
            }
            let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
            gpu.name(pipeline, c"white");
            gpu.submit(|cmd| cmd.render(pass, || cmd.bind(pipeline).push(&[alpha.unwrap_or(0.5)]).draw(3, 1)));
            gpu.messages()
        };
        let named = |format, label| {
            let image = gpu.image(format, 4, 4);
            name(gpu, image.handle, label);
            image
        };
        let report =
            |what, label| format!("uninitialised read in pipeline \"white\": {what} image {label:?}, {NOTHING}");

        let color = named(RGBA, "color");
        let loading = Pass::new(&[color]).load();
        assert_eq!(draw(&loading, None), [""; 0]);
        assert_eq!(draw(&loading, Some(0.5)), [""; 0]);
        assert_eq!(
            draw(
                &Pass::new(&[color]).depth(named(vk::Format::D32_SFLOAT, "cleared")),
                Some(0.5)
            ),
            [""; 0]
        );
        assert_eq!(draw(&Pass::new(&[named(RGBA, "covered")]).load(), Some(1.0)), [""; 0]);

        let fresh = Pass::new(&[named(RGBA, "fresh")]).load();
        assert_reported(draw(&fresh, Some(0.5)), &report("a draw blends with", "fresh"));
        let with_depth = Pass::new(&[color]).depth(named(vk::Format::D32_SFLOAT, "depth")).load();
        assert_reported(draw(&with_depth, None), &report("a draw tests depth against", "depth"));
    });
}
