//! Compares the code for random structured programs with a reference, at every width and on every back end.

mod generator;
mod reference;

use std::sync::Arc;

use compiler::Shader;
use compiler::ir::{ShaderInfo, ShaderStage, Usage, verify};
use compiler::layout::{BindingInfo, DescriptorType, PipelineLayout, SetLayout};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reactor::Backend;

use super::{ComputeJob, ComputeKey, Grid, WorkgroupLayout};
use crate::context::{Context, Runtime};
use crate::descriptor::{BUFFER_SIZE, Bindings, BoundSet, BufferDescriptor};
use crate::lower::{ShaderKey, Specialization};
use crate::routine::Routine;
use generator::Generator;

const SIZES: [[u32; 3]; 10] = [
    [1, 1, 1],
    [4, 2, 1],
    [8, 8, 1],
    [16, 3, 1],
    [64, 1, 1],
    [50, 1, 1],
    [5, 3, 2],
    [2, 2, 4],
    [32, 2, 1],
    [12, 4, 1],
];
/// Bytes around each buffer that must stay as they are.
const GUARD: usize = 256;

fn run(shader: &Shader, backend: Backend, groups: u32, buffers: &[Vec<u8>; 3]) -> [Vec<u8>; 3] {
    let mut guarded = buffers
        .clone()
        .map(|bytes| [&[0xee; GUARD][..], &bytes, &[0xee; GUARD]].concat());
    let descriptors = guarded.each_mut().map(|bytes| BufferDescriptor {
        address: bytes[GUARD..].as_mut_ptr() as u64,
        size: (bytes.len() - 2 * GUARD) as u64,
    });
    let mut bindings = Bindings::EMPTY;
    bindings.sets[0] = BoundSet {
        data: descriptors.as_ptr().cast(),
        size: 3 * BUFFER_SIZE,
        ..BoundSet::EMPTY
    };
    let (layout, grid) = (
        WorkgroupLayout::new(shader.info(), groups, backend),
        Grid {
            base: [0; 3],
            count: [groups, 1, 1],
        },
    );
    let shader = ShaderKey {
        shader,
        specialization: Specialization::general(),
    };
    let routine = Routine::generate(&ComputeKey { shader, layout }).unwrap();
    let mut context = Context::new(Arc::new(Runtime::new(Arc::default()).unwrap()));
    let mut job = ComputeJob {
        bindings: &raw const bindings,
        grid,
        first: 0,
        items: layout.items(grid.count),
    };
    // SAFETY: the descriptors are those of live buffers.
    unsafe { routine.run(&mut job, &mut context) }.unwrap();
    guarded.map(|bytes| {
        assert!(
            bytes[..GUARD]
                .iter()
                .chain(&bytes[bytes.len() - GUARD..])
                .all(|&byte| byte == 0xee)
        );
        bytes[GUARD..bytes.len() - GUARD].to_vec()
    })
}

fn check(seed: u32, barriers: bool, parts: u32) {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8));
    let size = SIZES[rng.next_u32() as usize % SIZES.len()];
    let groups = [1, 3, 6, 21][rng.next_u32() as usize % 4];
    let (program, stride) = Generator::program(&mut rng, size, barriers, parts);
    verify(&program).unwrap();

    // The input, the end of the output and some counters are out of bounds for part of the invocations.
    let output = (size.iter().product::<u32>() * groups * stride).saturating_sub(rng.next_u32() % 4 * 4);
    let mut buffers = [vec![0; 1500], vec![0; output as usize], vec![0; 120]];
    buffers.iter_mut().for_each(|bytes| rng.fill_bytes(bytes));
    let mut expected = buffers.clone();
    for id in 0..groups {
        reference::Workgroup {
            program: &program,
            size,
            id,
            count: groups,
            buffers: &mut expected,
        }
        .run();
    }

    let ty = DescriptorType::StorageBuffer;
    let stride = BUFFER_SIZE;
    let set = SetLayout::new((0..3).map(|number| BindingInfo {
        number,
        ty,
        count: 1,
        stride,
    }));
    let subgroup_size = 4 << (rng.next_u32() % 5);
    let usage = if seed.is_multiple_of(3) {
        Usage::SUBGROUPS
    } else {
        Usage::empty()
    };
    // Some pass for very long shaders.
    let length = if seed.is_multiple_of(7) { 1 << 20 } else { 0 };
    let info = ShaderInfo {
        length,
        stage: ShaderStage::Compute,
        local_size: size,
        subgroup_size,
        usage,
        ..Default::default()
    };
    let shader = Shader::from_program(program, info, PipelineLayout::of_sets(vec![set.map(Arc::new)]));
    for backend in Backend::available() {
        let layout = WorkgroupLayout::new(shader.info(), groups, backend);
        let same = run(&shader, backend, groups, &buffers) == expected;
        assert!(
            same,
            "seed {seed}, {groups} workgroups, {layout:?}:\n{}",
            shader.program()
        );
    }
}

#[test]
fn random_programs_match_the_reference() {
    (0..60).for_each(|seed| check(seed, false, 1));
}

#[test]
fn random_programs_with_barriers_match_the_reference() {
    (0..60).for_each(|seed| check(seed, true, 1));
}

#[test]
fn random_programs_in_sections_match_the_reference() {
    (0..20).for_each(|seed| check(seed, false, 4));
}
