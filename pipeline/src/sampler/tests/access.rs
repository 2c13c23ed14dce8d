use ash::vk::{self, Format as F};

use super::*;
use crate::format::reference::number;

fn at(coordinates: [i32; 3]) -> Lane {
    let [x, y, z] = coordinates.map(|index| index as u32);
    Lane {
        coordinates: [x, y, z, 0],
        ..Lane::default()
    }
}

fn arrayed(method: Method) -> Operation {
    Operation {
        arrayed: true,
        ..Operation::new(method, Dim::D2)
    }
}

fn access(operation: Operation, image: &ImageDescriptor, inputs: &[Lane]) -> Vec<[u32; 4]> {
    run(operation, image, &SamplerDescriptor::default(), inputs)
}

#[test]
fn fetches_are_bounded_and_swizzled() {
    use vk::ComponentSwizzle as S;
    let random = &mut Random(3);
    let image = Image::new(F::R16G16_SINT, [9, 6, 2], false, 3, random);
    let components = vk::ComponentMapping {
        r: S::G,
        g: S::ONE,
        b: S::R,
        a: S::IDENTITY,
    };
    let view = ViewTable::new(ViewInfo {
        components,
        ..image.info()
    });
    let indices = [0, 0, 1, 1, 2, 3, 8, 9, -1, i32::MIN];
    let inputs: Vec<Lane> = (0..2000)
        .map(|_| Lane {
            lod: random.pick(&indices) as u32,
            ..at([(); 3].map(|()| random.pick(&indices)))
        })
        .collect();
    for (lane, result) in inputs
        .iter()
        .zip(access(arrayed(Method::Fetch), view.descriptor(), &inputs))
    {
        let level = lane.lod as usize;
        let position = [0, 1, 2].map(|axis| i64::from(lane.coordinates[axis]));
        let inside = level < 3 && (0..3).all(|axis| position[axis] < image.size(level)[axis]);
        let [red, green, ..] = if inside { image.texel(level, position) } else { [0.0; 4] };
        assert_eq!(result.map(|bits| number(image.format, bits)), [green, 1.0, red, 1.0]);
    }
}

#[test]
fn writes_land_in_their_texels_alone_and_read_back() {
    for format in [
        F::R8_UINT,
        F::R16_UINT,
        F::R8G8B8A8_UINT,
        F::R32G32_UINT,
        F::R32G32B32A32_UINT,
    ] {
        let image = Image::new(format, [12, 3, 2], false, 1, &mut Random(4));
        let view = ViewTable::new(image.info());
        let mut expected = image.bytes.clone();
        // The first eight lanes are in a row; of the others, the last four are beyond it.
        let inputs: Vec<Lane> = (0..16)
            .map(|x| Lane {
                texel: [1, 2, 3, 4].map(|it| it + 8 * x as u32),
                ..at([x, 1, 1])
            })
            .collect();
        access(arrayed(Method::Write), view.descriptor(), &inputs);
        let bytes = image.format.bytes as usize;
        for (x, lane) in inputs[..12].iter().enumerate() {
            let packed = pack_clear_value(image.format, lane.texel);
            expected[(4 * 13 + x) * bytes..][..bytes].copy_from_slice(&bytemuck::bytes_of(&packed)[..bytes]);
        }
        assert_eq!(image.bytes, expected, "{format:?}");
        for (x, result) in access(arrayed(Method::Read), view.descriptor(), &inputs)[..12]
            .iter()
            .enumerate()
        {
            assert_eq!(result.map(f64::from), image.texel(0, [x as i64, 1, 1]), "{format:?}");
        }
    }
}

#[test]
fn samples_are_slices() {
    let image = Image::new(F::R32_UINT, [3, 2, 4], false, 1, &mut Random(5));
    let levels = vec![Level {
        depth: 1,
        ..image.levels[0]
    }];
    let sample_pitch = image.levels[0].slice_pitch;
    let view = ViewTable::new(ViewInfo {
        levels,
        samples: 4,
        sample_pitch,
        ..image.info()
    });
    let inputs = [3, 4].map(|sample| Lane {
        sample,
        ..at([2, 1, 0])
    });
    let results = access(
        Operation {
            multisampled: true,
            ..Operation::new(Method::Fetch, Dim::D2)
        },
        view.descriptor(),
        &inputs,
    );
    assert_eq!([results[0][0], results[1][0]], [image.texel(0, [2, 1, 3])[0] as u32, 0]);
}

#[test]
fn texel_buffers_end_where_they_say() {
    let data = [1u32, 2, 3, 4, 5, 6, 7, 8, 9];
    let buffer = ImageDescriptor::texel_buffer(Format::of(F::R32G32B32_UINT).unwrap(), data.as_ptr() as u64, 2);
    let results = access(
        Operation::new(Method::Fetch, Dim::Buffer),
        &buffer,
        &[at([1, 0, 0]), at([2, 0, 0])],
    );
    assert_eq!(results, [[4, 5, 6, 1], [0, 0, 0, 1]]);
}

#[test]
fn addresses_reach_beyond_four_gigabytes() {
    let level = Level {
        address: 0x1000,
        slice_pitch: 1 << 31,
        row_pitch: 1 << 17,
        width: 16384,
        height: 16384,
        depth: 4,
    };
    let info = Image::new(F::R64_UINT, [1; 3], false, 1, &mut Random(0)).info();
    let view = ViewTable::new(ViewInfo {
        levels: vec![level],
        ..info
    });
    let results = access(
        arrayed(Method::Address),
        view.descriptor(),
        &[at([1, 2, 3]), at([1, 2, 4])],
    );
    assert_eq!((&results[0][..3], results[1][2]), (&[0x8004_1008, 1, 1][..], 0));
}

#[test]
fn queries_describe_the_view_and_null_gives_zero() {
    let image = Image::new(F::R8_UNORM, [20, 20, 12], false, 4, &mut Random(6));
    let view = ViewTable::new(image.info());
    let inputs = [Lane {
        lod: 3,
        ..Lane::default()
    }];
    let cubes = Operation {
        dim: Dim::Cube,
        ..arrayed(Method::QuerySize)
    };
    assert_eq!(access(cubes, view.descriptor(), &inputs)[0][..3], [2, 2, 2]);
    assert_eq!(
        access(arrayed(Method::QueryLevels), view.descriptor(), &inputs)[0][0],
        4
    );
    for method in [
        Method::QuerySize,
        Method::Fetch,
        Method::Address,
        Method::Sample(Lod::Implicit),
    ] {
        assert_eq!(access(arrayed(method), &ImageDescriptor::default(), &inputs), [[0; 4]]);
    }
}
