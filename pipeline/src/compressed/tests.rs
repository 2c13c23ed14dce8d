//! Generated decoders and the cache against the host's decoders, and the fixtures for that.

use ash::vk;
use reactor::{Int, Long, compile, lane_index};

use super::host::{MAX_DECODED_BYTES, decode_block};
use super::lookup::{Lookup, Wanted};
use super::{BlockCache, astc, inline};
use crate::format::memory::load_texel;
use crate::format::reference::Random;
use crate::format::{Codec, Format, Numeric, TexelLayout};

pub(crate) fn compressed_formats() -> impl Iterator<Item = &'static Format> {
    Format::all().iter().filter(|format| format.is_compressed())
}

fn texel_count(format: &Format) -> usize {
    (format.block[0] * format.block[1]) as usize
}

/// The packed rows of a block's texels. `bcdec_rs` is the reference for the formats that generated code decodes.
pub(crate) fn decoded(format: &'static Format, block: &[u8]) -> Vec<u8> {
    let TexelLayout::Compressed { codec, .. } = format.layout else {
        panic!("{} has no blocks", format.name)
    };
    let signed = format.numeric == Numeric::Snorm;
    let mut out = vec![0; texel_count(format) * format.decoded().bytes as usize];
    match codec {
        Codec::Bc1Rgb | Codec::Bc1Rgba => bcdec_rs::bc1(block, &mut out, 16),
        Codec::Bc2 => bcdec_rs::bc2(block, &mut out, 16),
        Codec::Bc3 => bcdec_rs::bc3(block, &mut out, 16),
        Codec::Bc4 => bcdec_rs::bc4(block, &mut out, 4, signed),
        Codec::Bc5 => bcdec_rs::bc5(block, &mut out, 8, signed),
        _ => decode_block(
            format,
            std::array::from_fn(|byte| block.get(byte).copied().unwrap_or(0)),
            &mut out,
        ),
    }
    if codec == Codec::Bc1Rgb {
        out.chunks_mut(4).for_each(|texel| texel[3] = 255);
    }
    out
}

fn random_bytes(random: &mut Random) -> [u8; 16] {
    bytemuck::cast([(); 4].map(|()| random.bits()))
}

/// A random block whose texels are not all equal, as those of most random ASTC blocks are.
pub(crate) fn random_block(format: &'static Format, random: &mut Random) -> Vec<u8> {
    loop {
        let block = random_bytes(random)[..format.bytes as usize].to_vec();
        let texels = decoded(format, &block);
        if texels
            .chunks(format.decoded().bytes as usize)
            .any(|texel| !texels.starts_with(texel))
        {
            return block;
        }
    }
}

/// Any bytes are a block that a program may upload.
#[test]
fn every_block_decodes_to_all_of_its_texels() {
    let random = &mut Random(0);
    for format in compressed_formats().filter(|format| inline::decoder(format).is_none()) {
        let length = texel_count(format) * format.decoded().bytes as usize;
        for _ in 0..2000 {
            let (block, mut results) = (random_bytes(random), [[0; MAX_DECODED_BYTES], [255; MAX_DECODED_BYTES]]);
            results.iter_mut().for_each(|out| decode_block(format, block, out));
            assert_eq!(results[0][..length], results[1][..length], "{} {block:x?}", format.name);
        }
    }
}

#[test]
fn astc_channels_round_toward_zero_to_halves() {
    for channel in 0..u16::MAX {
        let value = |bits: u16| half::f16::from_bits(bits).to_f32() * 65536.0;
        let bits = astc::to_half(channel);
        assert!(
            (value(bits)..value(bits + 1)).contains(&f32::from(channel)),
            "{channel}"
        );
    }
    assert_eq!(astc::to_half(u16::MAX), half::f16::ONE.to_bits());
}

#[test]
fn generated_decoders_match_the_reference_for_every_pair_of_endpoints() {
    let random = &mut Random(1);
    for format in compressed_formats().filter(|format| !format.is_srgb()) {
        let Some(decode) = inline::decoder(format) else {
            continue;
        };
        let routine = compile("decode", 16, |[block, out]: [Long; 2]| {
            let words = load_texel(block.at(0), format.bytes);
            out.at(0).consecutive().store(decode(&words, lane_index()));
        })
        .unwrap();
        // The first two bytes count through the endpoints of a channel. Those of colours have few enough for chance.
        for endpoints in 0..=u16::MAX {
            let (mut block, mut words) = (random_bytes(random), [0u32; 16]);
            block[..2].copy_from_slice(&endpoints.to_le_bytes());
            // SAFETY: the routine reads one block and writes 16 words.
            unsafe { routine.call([block.as_ptr() as u64, words.as_mut_ptr() as u64]) };
            let expected = decoded(format, &block);
            for (word, texel) in words.iter().zip(expected.chunks(format.decoded().bytes as usize)) {
                assert_eq!(&word.to_le_bytes()[..texel.len()], texel, "{} {block:x?}", format.name);
            }
        }
    }
}

/// The texels that one call of a [`lookup_routine`] reads. With 32 lanes they take two requests.
const READS: usize = 128;

/// Takes an image, a cache, `READS` offsets of blocks and as many numbers of texels, and gives two rows of words.
fn lookup_routine(format: &'static Format, lanes: usize) -> reactor::Routine {
    compile("lookup", lanes, |[base, cache, input, output]: [Long; 4]| {
        let columns = |rows: Long, row: usize, first: usize| rows.at(4 * (row * READS + first)).consecutive();
        let want = |first| Wanted {
            block_offset: [columns(input, 0, first).load(), Int::from(0)],
            texel: columns(input, 1, first).load(),
        };
        let wanted: Vec<Wanted> = (0..READS).step_by(lanes).map(want).collect();
        for (index, words) in (Lookup { format, base, cache }).read(&wanted).into_iter().enumerate() {
            words
                .into_iter()
                .enumerate()
                .for_each(|(row, word)| columns(output, row, index * lanes).store(word));
        }
    })
    .unwrap()
}

/// Two formats read the same memory through one table, while single bits of it change.
#[test]
fn the_cache_gives_the_texels_that_memory_holds_now() {
    use vk::Format as F;
    const BLOCKS: usize = 1 << 14;
    let random = &mut Random(2);
    let cases = [
        ([F::BC6H_UFLOAT_BLOCK, F::BC6H_SFLOAT_BLOCK], 16),
        ([F::EAC_R11_UNORM_BLOCK, F::ETC2_R8G8B8_UNORM_BLOCK], 32),
        // Its table has an eighth of the slots that these blocks need, so the lanes of one request collide.
        ([F::ASTC_12X12_UNORM_BLOCK; 2], 64),
    ];
    for (formats, lanes) in cases {
        let formats = formats.map(|format| Format::of(format).unwrap());
        let routines = formats.map(|format| lookup_routine(format, lanes));
        let bytes = formats[0].bytes as usize;
        let palette = [(); 61].map(|()| random_block(formats[0], random));
        let mut memory: Vec<u8> = (0..BLOCKS).flat_map(|_| palette[random.below(61)].clone()).collect();
        let mut cache = BlockCache::default();
        for round in 0..30 {
            let reach = [3, 40, BLOCKS][round % 3];
            let offsets = [(); READS].map(|()| (random.below(reach) * bytes) as u32);
            // A first use, a hit, a change of one block, a hit, and the same in the other format.
            for step in 0..6 {
                let format = formats[step / 4];
                let routine = &routines[step / 4];
                if step == 2 {
                    memory[random.pick(&offsets) as usize + random.below(bytes)] ^= 1 << random.below(8);
                }
                let input = [offsets, [(); READS].map(|()| random.below(texel_count(format)) as u32)];
                let mut output = [[0u32; READS]; 2];
                let image = memory.as_ptr() as u64;
                let cache = &raw mut cache as u64;
                // SAFETY: the offsets are those of blocks of the image, and the arrays are as the routine takes them.
                unsafe { routine.call([image, cache, input.as_ptr() as u64, output.as_mut_ptr() as u64]) };
                for column in 0..READS {
                    let texels = decoded(format, &memory[offsets[column] as usize..][..bytes]);
                    let expected = texels
                        .chunks(format.decoded().bytes as usize)
                        .nth(input[1][column] as usize)
                        .unwrap();
                    let words = [output[0][column], output[1][column]];
                    let texel = &bytemuck::bytes_of(&words)[..expected.len()];
                    assert_eq!(
                        texel, expected,
                        "{}, round {round}, step {step}, column {column}",
                        format.name
                    );
                }
            }
        }
    }
}
