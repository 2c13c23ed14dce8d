//! Scenes that move pixels with no shader.

use super::stage::{RGBA8, noise};
use super::{Group, Output, Prepared, Scene};
use crate::*;

pub const SCENES: &[Scene] = &[
    Scene::new("transfer", Group::Transfer, Output::Exact, round_trip),
    Scene::new("mipmaps", Group::Transfer, Output::Pixels, mipmaps),
];

const SIDE: u32 = 2048;
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

fn random_texels(gpu: &Gpu) -> Buffer<'_> {
    gpu.buffer(&noise().take((SIDE * SIDE) as usize).collect::<Vec<_>>())
}

/// Uploads 16 MiB to an image and reads it back.
fn round_trip(gpu: &Gpu) -> Prepared<'_> {
    let source = random_texels(gpu);
    let image = gpu.image(RGBA8, SIDE, SIDE);
    let result = gpu.zeroed(source.size);
    Prepared::buffer(result, move || {
        Box::new(move |cmd, _| {
            cmd.upload(source, image, image.region(COLOR, 0));
            cmd.barrier();
            cmd.download(image, result, image.region(COLOR, 0));
        })
    })
}

/// Fills a mip chain with linear blits. Level 2 is the one checked.
fn mipmaps(gpu: &Gpu) -> Prepared<'_> {
    let source = random_texels(gpu);
    let image = gpu.image_with(image_info(RGBA8, SIDE, SIDE).mip_levels(SIDE.ilog2() + 1));
    gpu.submit(|cmd| cmd.upload(source, image, image.region(COLOR, 0)));
    let corners = |level: u32| {
        [
            vk::Offset3D::default(),
            vk::Offset3D {
                x: SIDE as i32 >> level,
                y: SIDE as i32 >> level,
                z: 1,
            },
        ]
    };
    let frame = move |cmd: &Cmd<'_>, _| {
        for level in 1..image.info.mip_levels {
            let blit = vk::ImageBlit {
                src_subresource: image.region(COLOR, level - 1).image_subresource,
                src_offsets: corners(level - 1),
                dst_subresource: image.region(COLOR, level).image_subresource,
                dst_offsets: corners(level),
            };
            let handle = image.handle;
            let layout = vk::ImageLayout::GENERAL;
            // SAFETY: the command buffer is recording, and the image has both levels.
            unsafe {
                cmd.device
                    .cmd_blit_image(cmd.raw, handle, layout, handle, layout, &[blit], vk::Filter::LINEAR)
            };
            cmd.barrier();
        }
    };
    Prepared {
        start: Box::new(move || Box::new(frame)),
        read: Box::new(move || image.read_level::<[u8; 4]>(COLOR, 2).into_flattened()),
    }
}
