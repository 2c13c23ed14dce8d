//! Work that uses what the program has destroyed is reported by name, and the program carries on.
//!
//! Without the sanitizer these bugs may kill the process, so they run only with it. Each runs first as its correct twin,
//! which destroys after the work.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use swiftlet_tests::*;

use super::resources::*;
use super::{Planted, checked};

/// Large enough to be unmapped when it is freed.
const LARGE: usize = 1 << 20;
const GONE: &str = "destroyed buffer \"victim\" in freed memory \"heap\"";

fn victim(gpu: &Gpu) -> Buffer<'_> {
    let buffer = unwritten(gpu, LARGE, "victim");
    gpu.submit(|cmd| fill(cmd, buffer, 0, vk::WHOLE_SIZE));
    buffer
}

/// The messages from work that is recorded twice, with `destroy` called before it is submitted or else after.
fn submit(gpu: &Gpu, is_early: bool, record: impl Fn(&Cmd<'_>), destroy: impl Fn()) -> Vec<String> {
    gpu.submit(|cmd| {
        for _ in 0..2 {
            record(cmd);
            cmd.barrier();
        }
        if is_early {
            destroy();
        }
    });
    if !is_early {
        destroy();
    }
    gpu.messages()
}

/// The report of a planted shader's first invocation.
fn shader_report(planted: &Planted, what: &str) -> String {
    format!(
        "use after free in pipeline \"planted\", compute shader at {}: \
         invocation (0, 0, 0) of workgroup (0, 0, 0) {what}",
        planted.place("// bug")
    )
}

#[test]
fn commands_that_use_a_destroyed_buffer_are_reported() {
    checked(|gpu| {
        let mut uses = readers(gpu);
        uses.push((
            ": a transfer writes to",
            Box::new(|cmd, buffer| fill(cmd, buffer, 0, 1 << 19)),
        ));
        for (words, record) in uses {
            let [twin, bug] = [false, true].map(|is_early| {
                let buffer = victim(gpu);
                let destroy = || release(&gpu.device, buffer.handle, buffer.memory);
                submit(gpu, is_early, |cmd| record(cmd, buffer), destroy)
            });
            assert_eq!((twin, bug), (vec![], vec![format!("use after free{words} {GONE}")]));
        }
    });
}

#[test]
fn shaders_that_use_a_destroyed_buffer_are_reported() {
    checked(|gpu| {
        let planted = Planted::compute("1", "void main() {\n data[200000] += 1; // bug\n}");
        let [twin, bug] = [false, true].map(|is_early| {
            let buffer = victim(gpu);
            let pipeline = planted.pipeline(gpu, &[buffer.storage()]);
            let destroy = || release(&gpu.device, buffer.handle, buffer.memory);
            submit(gpu, is_early, |cmd| cmd.bind(pipeline).dispatch([1; 3]), destroy)
        });
        assert_eq!(twin, [""; 0]);
        let expected = ["reads", "writes"].map(|does| format!("{does} set 0, binding 0, which leads to {GONE}"));
        assert_eq!(bug, expected.map(|what| shader_report(&planted, &what)));
    });
}

#[test]
fn a_destroyed_view_of_a_buffer_is_reported() {
    checked(|gpu| {
        let body = "layout(binding = 1) uniform usamplerBuffer texels;
            void main() {
                data[0] = texelFetch(texels, 1).x; // bug
            }";
        let planted = Planted::compute("1", body);
        let (source, result) = (gpu.buffer(&[3u32, 4]), gpu.zeroed(4));
        name(gpu, source.handle, "source");
        let [twin, bug] = [false, true].map(|is_early| {
            let info = vk::BufferViewCreateInfo::default().buffer(source.handle).range(8);
            // SAFETY: the buffer is bound.
            let view = unsafe { gpu.device.create_buffer_view(&info.format(vk::Format::R32_UINT), None) }.unwrap();
            name(gpu, view, "words");
            let mut texels = Binding::new(vk::DescriptorType::UNIFORM_TEXEL_BUFFER);
            texels.texels.push(view);
            let pipeline = planted.pipeline(gpu, &[result.storage(), texels]);
            result.write(&[0u32]);
            // SAFETY: the view is alive.
            let destroy = || unsafe { gpu.device.destroy_buffer_view(view, None) };
            submit(gpu, is_early, |cmd| cmd.bind(pipeline).dispatch([1; 3]), destroy)
        });
        let what = "reads set 0, binding 1, which leads to destroyed view \"words\" of buffer \"source\"";
        assert_eq!((twin, bug), (vec![], vec![shader_report(&planted, what)]));
        assert_eq!(result.read::<u32>(), [4]);
    });
}

/// A cleared image, and what destroys each of its view, itself and its memory.
fn doomed_image<'g>(gpu: &'g Gpu, label: &str) -> (Image<'g>, impl Fn(usize) + 'g) {
    let mut image = gpu.image(RGBA, 256, 256);
    let device = &gpu.device;
    // SAFETY: the new image is bound once, to memory that is large enough.
    let memory = unsafe {
        image.handle = device.create_image(&image.info, None).unwrap();
        let memory = allocate(gpu, sized(device.get_image_memory_requirements(image.handle).size));
        device.bind_image_memory(image.handle, memory, 0).unwrap();
        let info = vk::ImageViewCreateInfo::default().image(image.handle).format(RGBA);
        let info = info
            .view_type(vk::ImageViewType::TYPE_2D)
            .subresource_range(image.range());
        image.view = device.create_image_view(&info, None).unwrap();
        memory
    };
    name(gpu, image.handle, label);
    name(gpu, image.view, &format!("{label} view"));
    gpu.submit(|cmd| {
        cmd.transition(
            image.handle,
            image.range(),
            vk::ImageLayout::UNDEFINED,
            vk::ImageLayout::GENERAL,
        );
        cmd.render(&Pass::new(&[image]), || {});
    });
    // SAFETY: each is destroyed once.
    let destroy = move |part| unsafe {
        match part {
            0 => device.destroy_image_view(image.view, None),
            1 => device.destroy_image(image.handle, None),
            _ => device.free_memory(memory, None),
        }
    };
    (image, destroy)
}

#[test]
fn a_destroyed_image_is_reported_as_a_texture_and_as_a_target() {
    checked(|gpu| {
        let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
        let cases: [(&[usize], &str); 5] = [
            (&[], ""),
            (&[0], "destroyed view \"# view\" of image \"#\""),
            (&[1], "destroyed image \"#\""),
            (&[2], "image \"#\" in freed memory \"heap\""),
            (
                &[0, 1, 2],
                "destroyed view \"# view\" of destroyed image \"#\" in freed memory \"heap\"",
            ),
        ];
        for (index, (early_parts, description)) in cases.into_iter().enumerate() {
            // A shader's instruction is reported once, so each case has its own.
            let body = format!(
                "layout(binding = 1) uniform sampler2D picture;
                void main() {{
                    data[{index}] = uint(textureLod(picture, vec2(0.5), 0).r); // bug
                }}"
            );
            let planted = Planted::compute("1", &body);
            let label = format!("picture {index}");
            let (image, destroy) = doomed_image(gpu, &label);
            let pipeline = planted.pipeline(gpu, &[gpu.zeroed(32).storage(), image.sampled(sampler)]);
            let record = |cmd: &Cmd<'_>| {
                cmd.bind(pipeline).dispatch([1; 3]);
                cmd.barrier();
                cmd.render(&Pass::new(&[image]), || {});
            };
            let messages = submit(gpu, true, record, || early_parts.iter().copied().for_each(&destroy));
            (0..3).filter(|part| !early_parts.contains(part)).for_each(&destroy);

            let description = description.replace('#', &label);
            let expected = [
                shader_report(
                    &planted,
                    &format!("reads set 0, binding 1, which leads to {description}"),
                ),
                format!("use after free: a rendering draws to {description}"),
            ];
            assert_eq!(messages, expected[..if early_parts.is_empty() { 0 } else { 2 }]);
        }
    });
}

#[test]
fn what_is_destroyed_while_a_submission_runs_is_reported() {
    checked(|gpu| {
        let body = "layout(binding = 1) coherent volatile buffer Steps { uint step; };
            void main() {
                step = 1;
                while (step != 2) {}
                data[200000] = 1; // bug
            }";
        let planted = Planted::compute("1", body);
        let buffer = victim(gpu);
        let steps = kept(gpu, unwritten(gpu, 4, "steps"));
        // SAFETY: the mapping is aligned, outlasts the reference, and the host uses it only through that.
        let step = unsafe {
            let mapped = gpu.device.map_memory(steps.memory, 0, 4, vk::MemoryMapFlags::empty());
            AtomicU32::from_ptr(mapped.unwrap().cast())
        };
        step.store(0, SeqCst);
        let pipeline = planted.pipeline(gpu, &[buffer.storage(), steps.storage()]);
        let (device, handle, memory) = (&gpu.device, buffer.handle, buffer.memory);
        let sound = gpu.zeroed(16);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while step.load(SeqCst) != 1 {
                    std::thread::yield_now();
                }
                release(device, handle, memory);
                step.store(2, SeqCst);
            });
            gpu.submit(|cmd| {
                copy(cmd, buffer, sound);
                cmd.barrier();
                cmd.bind(pipeline).dispatch([1; 3]);
            });
        });
        let expected = [
            shader_report(&planted, &format!("writes set 0, binding 0, which leads to {GONE}")),
            format!("use after free: a transfer reads from {GONE}, which went while the submission was running"),
        ];
        assert_eq!(gpu.messages(), expected);
    });
}

#[test]
fn a_stale_descriptor_is_reported_only_if_used_and_stays_harmless_however_much_is_freed() {
    checked(|gpu| {
        let body = "layout(binding = 1) buffer Choices { uint words[]; } choices[2];
            void main() {
                choices[data[0]].words[200000] = 1; // bug
            }";
        let planted = Planted::compute("1", body);
        let (choice, stale) = (gpu.zeroed(4), victim(gpu));
        let choices = kept(gpu, victim(gpu)).storage().and(stale.storage());
        let pipeline = planted.pipeline(gpu, &[choice.storage(), choices]);
        release(&gpu.device, stale.handle, stale.memory);
        let dispatch = || gpu.submit(|cmd| cmd.bind(pipeline).dispatch([1; 3]));
        dispatch();
        assert_eq!(gpu.messages(), [""; 0]);

        choice.write(&[1u32]);
        // This is twice what the quarantine keeps.
        for _ in 0..16 {
            dispatch();
            for _ in 0..1024 {
                // SAFETY: the memory is new.
                unsafe { gpu.device.free_memory(allocate(gpu, sized(64 << 10)), None) };
            }
        }
        let what = format!("writes set 0, binding 1, element 1, which leads to {GONE}");
        assert_eq!(gpu.messages(), [shader_report(&planted, &what)]);
    });
}

#[test]
fn a_new_buffer_in_the_place_of_a_destroyed_one_is_not_reported() {
    checked(|gpu| {
        let old = victim(gpu);
        // SAFETY: no work uses the buffer.
        unsafe { gpu.device.destroy_buffer(old.handle, None) };
        let new = kept(gpu, buffer_in(gpu, old.memory, 4096, "new"));
        for (_, record) in readers(gpu) {
            gpu.submit(|cmd| record(cmd, new));
        }
        assert_eq!(gpu.messages(), [""; 0]);
    });
}

#[test]
fn a_copy_from_a_host_pointer_that_was_freed_is_left_out() {
    checked(|gpu| {
        let mut bytes = vec![7u8; 2 * LARGE];
        let start = bytes.as_ptr().align_offset(64 << 10);
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .host_pointer(bytes[start..].as_mut_ptr().cast());
        let memory = allocate(gpu, sized(LARGE as u64).push_next(&mut import));
        let staging = buffer_in(gpu, memory, LARGE, "victim");
        let [before, after] = [gpu.zeroed(16), gpu.zeroed(16)];
        gpu.submit(|cmd| copy(cmd, staging, before));
        assert_eq!((gpu.messages(), before.read::<u8>()), (vec![], vec![7; 16]));
        gpu.submit(|cmd| {
            copy(cmd, staging, after);
            release(&gpu.device, staging.handle, memory);
            drop(bytes);
        });
        let expected = format!("use after free: a transfer reads from {GONE}");
        assert_eq!((gpu.messages(), after.read::<u8>()), (vec![expected], vec![0; 16]));
    });
}
