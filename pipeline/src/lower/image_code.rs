//! An image operation and a lane count as one number, which generated code can hand to a helper.

use crate::sampler::{Dim, Lod, Method, Operation};

const DIMS: [Dim; 5] = [Dim::D1, Dim::D2, Dim::D3, Dim::Cube, Dim::Buffer];

fn methods() -> impl Iterator<Item = Method> {
    use Method::*;
    let samples = [Lod::Implicit, Lod::Bias, Lod::Explicit, Lod::Zero, Lod::Gradients].map(Sample);
    let gathers = (0..8).map(|index| Gather {
        channel: index % 4,
        offsets: index >= 4,
    });
    let others = [
        Fetch,
        Read,
        Write,
        Address,
        QuerySize,
        QueryLevels,
        QuerySamples,
        QueryLod,
    ];
    samples.into_iter().chain(gathers).chain(others)
}

pub(super) fn encode(operation: &Operation, lanes: usize) -> u64 {
    let Operation {
        method,
        dim,
        arrayed,
        multisampled,
        compare,
        offset,
        min_lod,
        mixed,
        residency,
        prefetch,
        channels,
    } = *operation;
    let method = methods()
        .position(|each| each == method)
        .expect("every method is listed");
    let dim = DIMS
        .iter()
        .position(|&each| each == dim)
        .expect("every dimensionality is listed");
    let flags = [
        arrayed,
        multisampled,
        compare,
        offset,
        min_lod,
        mixed,
        residency,
        prefetch,
    ]
    .iter()
    .rev()
    .fold(0, |bits, &on| bits << 1 | on as u8);
    u64::from_le_bytes([method as u8, dim as u8, flags, channels, lanes as u8, 0, 0, 0])
}

pub(super) fn decode(code: u64) -> (Operation, usize) {
    let [method, dim, flags, channels, lanes, ..] = code.to_le_bytes();
    let [
        arrayed,
        multisampled,
        compare,
        offset,
        min_lod,
        mixed,
        residency,
        prefetch,
    ] = std::array::from_fn(|bit| flags >> bit & 1 != 0);
    let method = methods().nth(method.into()).expect("made by `encode`");
    let dim = DIMS[usize::from(dim)];
    (
        Operation {
            method,
            dim,
            arrayed,
            multisampled,
            compare,
            offset,
            min_lod,
            mixed,
            residency,
            prefetch,
            channels,
        },
        lanes.into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_survive_encoding() {
        for (method, dim) in methods().zip(DIMS.into_iter().cycle()) {
            let operation = Operation {
                arrayed: true,
                offset: true,
                channels: 5,
                ..Operation::new(method, dim)
            };
            assert_eq!(decode(encode(&operation, 32)), (operation, 32));
        }
    }
}
