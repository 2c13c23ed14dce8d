//! A compressed image gives the bits of an image that holds its decoded texels.

use super::super::key::ImageState;
use super::*;
use crate::compressed::tests::{compressed_formats, decoded, random_block};

/// Random blocks in the shape of `twin`, which gets their texels.
fn compress(format: &'static Format, twin: &mut Image, random: &mut Random) -> Image {
    let texel_bytes = twin.format.bytes as usize;
    let twin_start = twin.bytes.as_ptr() as u64;
    let [block_width, block_height] = format.block;
    let palette = [(); 13].map(|()| random_block(format, random));
    let mut bytes = Vec::new();
    let mut levels = Vec::new();
    for level in &twin.levels {
        let columns = level.width.div_ceil(block_width);
        let rows = level.height.div_ceil(block_height);
        let row_pitch = columns * format.bytes;
        levels.push(Level {
            address: bytes.len() as u64,
            row_pitch,
            slice_pitch: (row_pitch * rows).into(),
            ..*level
        });
        for index in 0..columns * rows * level.depth {
            let column = index % columns;
            let row = index / columns % rows;
            let slice = index / columns / rows;
            let block = &palette[random.below(palette.len())];
            bytes.extend(block);
            for (number, texel) in (0..).zip(decoded(format, block).chunks(texel_bytes)) {
                let x = column * block_width + number % block_width;
                let y = row * block_height + number / block_width;
                if x < level.width && y < level.height {
                    let slice_start = level.address - twin_start + u64::from(slice) * level.slice_pitch;
                    let start = slice_start as usize + (y * level.row_pitch) as usize + x as usize * texel_bytes;
                    twin.bytes[start..][..texel_bytes].copy_from_slice(texel);
                }
            }
        }
    }
    bytes.extend([0; IMAGE_PADDING as usize]);
    levels
        .iter_mut()
        .for_each(|level| level.address += bytes.as_ptr() as u64);
    Image {
        format,
        levels,
        is_3d: twin.is_3d,
        bytes,
    }
}

fn random_sampler(random: &mut Random) -> SamplerDescriptor {
    let mut mode = || vk::SamplerAddressMode::from_raw(random.below(5) as i32);
    let info = vk::SamplerCreateInfo::default()
        .address_mode_u(mode())
        .address_mode_v(mode())
        .address_mode_w(mode());
    let mut filter = || random.pick(&[vk::Filter::NEAREST, vk::Filter::LINEAR, vk::Filter::LINEAR]);
    let info = info.mag_filter(filter()).min_filter(filter());
    let info = info
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter().as_raw()))
        .max_lod(vk::LOD_CLAMP_NONE);
    let info = info.anisotropy_enable(random.below(4) == 0).max_anisotropy(4.0);
    SamplerDescriptor::new(&info, &SamplerExtras::default())
}

fn random_lane(method: Method, random: &mut Random) -> Lane {
    let offset = [(); 3].map(|()| random.below(9) as i32 - 4);
    if method == Method::Fetch {
        let coordinates = [28, 28, 4, 1].map(|limit| (random.below(limit) as i32 - 1) as u32);
        return Lane {
            coordinates,
            lod: random.below(4) as u32,
            offset,
            ..Lane::default()
        };
    }
    let gradients = [(); 2].map(|()| [(); 3].map(|()| random.within(-0.1, 0.1)));
    let at = Lane::at(&[(); 4].map(|()| random.within(-1.2, 1.2)));
    Lane {
        lod: random.within(-0.5, 2.5).to_bits(),
        gradients,
        offset,
        ..at
    }
}

#[test]
fn every_operation_reads_the_decoded_texels() {
    let gather = |offsets| Method::Gather { channel: 0, offsets };
    let cases = [
        (Method::Sample(Lod::Explicit), Dim::D1),
        (Method::Sample(Lod::Gradients), Dim::D2),
        (Method::Sample(Lod::Explicit), Dim::D3),
        (Method::Sample(Lod::Explicit), Dim::Cube),
        (gather(false), Dim::D2),
        (gather(true), Dim::D2),
        (gather(false), Dim::Cube),
        (Method::Fetch, Dim::D2),
        (Method::Fetch, Dim::D3),
    ];
    let random = &mut Random(0);
    let mut cases = cases.into_iter().cycle();
    // Each format meets four of the cases, and the formats of each family meet all between them.
    for format in compressed_formats().flat_map(|format| [format; 4]) {
        let (method, dim) = cases.next().unwrap();
        let size = match dim {
            Dim::D1 => [26, 1, 2],
            Dim::Cube => [17, 17, 12],
            _ => random.pick(&[[26, 19, 3], [32, 16, 4]]),
        };
        let mut twin = Image::new(format.decoded().vk, size, dim == Dim::D3, 3, random);
        let image = compress(format, &mut twin, random);
        let [table, twin_table] = [&image, &twin].map(|image| ViewTable::new(image.info()));
        let mut descriptor = *table.descriptor();
        descriptor.key = ImageState {
            large: random.below(4) == 0,
            ..descriptor.key.state()
        }
        .key();

        let offset = dim != Dim::Cube && method != gather(true) && random.below(2) == 0;
        let channels = format.channel_set();
        let operation = Operation {
            arrayed: dim != Dim::D3,
            offset,
            channels,
            ..Operation::new(method, dim)
        };
        let (sampler, inputs) = (random_sampler(random), [(); 192].map(|()| random_lane(method, random)));
        // The second half finds the blocks of the first in the cache.
        let inputs = [inputs, inputs].concat();
        let way = (random.pick(&[4, 8, 16, 32]), random.below(3) == 0);
        let results = run_as(way, operation, &descriptor, &sampler, &inputs);
        let expected = run_as(way, operation, twin_table.descriptor(), &sampler, &inputs);
        for (index, (result, expected)) in results.iter().zip(&expected).enumerate() {
            let wanted = (0..4).filter(|channel| channels >> channel & 1 != 0);
            for channel in wanted {
                let case = format_args!("{} {operation:?} {way:?} {:?}", format.name, inputs[index]);
                assert_eq!(result[channel], expected[channel], "{case}");
            }
        }
    }
}
