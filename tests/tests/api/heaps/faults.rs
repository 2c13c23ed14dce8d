//! Shaders that leave their heaps, and mappings and commands that are wrong.

use super::*;

const BUFFERS: &str = "layout(binding = 0) buffer B { uint n; } all[];";
const IMAGES: &str = "layout(binding = 0) uniform sampler2D all[];";

/// Heaps whose results are in slot 0, and which are bound up to slot 3. Slots 2 to 4 hold what `write` puts there.
fn short<'g>(gpu: &'g Gpu, write: impl Fn(Heaps<'g>, u32)) -> Bench<'g> {
    let mut bench = Bench::new(gpu);
    bench.heaps.storage(0, bench.results);
    (2..5).for_each(|slot| write(bench.heaps, slot));
    bench.heaps.size = 4 * SLOT;
    bench
}

/// As `each`, with binding 0 at a pushed slot, for [`short`] heaps.
fn near_the_end(declarations: &str, value: &str) -> Shader {
    each(declarations, value, &[]).mapped(&[pushed(0, 0), Mapping::slots(9, 0)])
}

#[test]
fn a_descriptor_past_the_end_of_its_heap_is_null() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let buffers = short(&gpu, |heaps, slot| _ = heaps.storage(slot, gpu.buffer(&[slot])));
        let images = short(&gpu, |heaps, slot| {
            let image = row(&gpu, &[slot as f32]);
            heaps
                .image(slot, Type::SAMPLED_IMAGE, image)
                .sampler(slot, nearest(CLAMP));
        });
        for (bench, declaration, value) in [
            (buffers, BUFFERS, "all[#].n"),
            (images, IMAGES, "textureLod(all[#], vec2(0), 0).x"),
        ] {
            let varying = near_the_end(declaration, &value.replace('#', "nonuniformEXT(ID)"));
            assert_eq!(bench.run(&varying, &[2]), [2, 3, 0, 0]);
            let constant = near_the_end(declaration, &value.replace('#', "0"));
            // The last of these is slot 2 if its offset wraps.
            for (slot, expected) in [(3, 3), (4, 0), (u32::MAX, 0), (2 + (1 << 26), 0)] {
                assert_eq!(bench.run(&constant, &[slot]), [expected; 4]);
            }
        }
    });
}

#[test]
fn another_kind_of_descriptor_or_unwritten_bytes_are_null() {
    let gpu = Gpu::new();
    let bench = Bench::new(&gpu);
    bench.heaps.resources.write(&[0xccu8; 256]);
    bench.heaps.storage(0, gpu.buffer(&[7u32]));
    bench.heaps.image(1, Type::SAMPLED_IMAGE, row(&gpu, &[8.0]));
    let run = |declaration, value| bench.run(&each(declaration, value, &[Mapping::slots(0, 0)]), &[]);
    assert_eq!(run(BUFFERS, "all[nonuniformEXT(ID)].n"), [7, 0, 0, 0]);
    assert_eq!(
        run(IMAGES, "texelFetch(all[nonuniformEXT(ID)], ivec2(0), 0).x"),
        [0, 8, 0, 0]
    );
    assert_eq!(run(IMAGES, "texelFetch(all[2], ivec2(0), 0).x"), [0; 4]);
}

#[test]
fn the_sanitizer_names_the_heap_and_the_binding() {
    child(&[("SWIFTLET_CHECK", "1"), ("SWIFTLET_THREADS", "1")], || {
        let gpu = Gpu::new();
        let assert_reports = |ending: &str| {
            let messages = gpu.messages();
            assert!(matches!(&messages[..], [it] if it.ends_with(ending)), "{messages:#?}");
        };
        let bench = short(&gpu, |heaps, slot| _ = heaps.storage(slot, gpu.buffer(&[slot])));
        assert_eq!(bench.run(&near_the_end(BUFFERS, "all[ID % 2].n"), &[2]), [2, 3, 2, 3]);
        assert_eq!(gpu.messages(), [""; 0]);
        bench.run(&near_the_end(BUFFERS, "all[ID % 2].n"), &[3]);
        assert_reports(
            "reads a descriptor of 16 bytes at offset 256 of the resource heap, which has 256 bytes, \
             for set 0, binding 0, element 1",
        );
        bench.run(&near_the_end(&BUFFERS.replace("[]", "[1]"), "all[ID % 2].n"), &[2]);
        assert_reports("reads descriptor 1 of set 0, binding 0, which has 1");
        Bench::new(&gpu).with_numbers(&[1]).run(&direct::far_reader(), &[]);
        assert_reports("reads a descriptor of 16 bytes far outside the resource heap, which has 1024 bytes");
    });
}

#[test]
fn a_mapping_that_is_missing_or_does_not_fit_is_named() {
    let gpu = Gpu::new();
    let assert_refused = |shader: Shader, reason: &str| {
        assert!(
            gpu.try_compute(&shader, Bindings::NONE, vk::PipelineCache::null())
                .is_err()
        );
        let messages = gpu.messages();
        assert!(matches!(&messages[..], [it] if it.contains(reason)), "{messages:#?}");
    };
    for (mapping, fault) in [
        (Mapping::slots(1, 0), "has no mapping"),
        (
            Mapping::push_data_offset(0, 0),
            "has a mapping whose source cannot hold its type",
        ),
        (
            Mapping::shader_record_index(0, Default::default()),
            "is mapped to a shader record",
        ),
    ] {
        assert_refused(
            each(BUFFERS, "all[0].n", &[mapping]),
            &format!("set 0, binding 0 {fault}"),
        );
    }
    let unflagged = Shader {
        mappings: None,
        ..direct::far_reader()
    };
    assert_refused(unflagged, "is not created with the flag");
}

#[test]
fn too_much_push_data_and_capturing_an_image_are_refused() {
    let gpu = Gpu::new();
    let heaps = gpu.heaps();
    assert!(gpu.try_submit(|cmd| _ = heaps.push(cmd, 252, &[0u32; 2])).is_err());
    let image = in_registry(row(&gpu, &[0.0]).handle);
    // SAFETY: the type is the command's, and the data has no bytes.
    let outcome = unsafe {
        let capture: registry::PFN_vkGetImageOpaqueCaptureDataEXT = gpu.command(c"vkGetImageOpaqueCaptureDataEXT");
        capture(in_registry(gpu.device.handle()), 1, &image, &mut Default::default())
    };
    assert_eq!(outcome, registry::Result::ERROR_FEATURE_NOT_PRESENT);
    let messages = gpu.messages();
    assert!(messages[0].contains("8 bytes are pushed at 252"), "{messages:#?}");
    assert!(messages[1].contains("descriptorHeapCaptureReplay"), "{messages:#?}");
}
