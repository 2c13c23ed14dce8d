//! The verifier, and the machines against each other. The tests of `reactor` check the results themselves.

use crate::machine::machines;
use crate::{Invalid, Kind, Opcode, Program};

const FRAME: u32 = 4096;
/// Where the registers start that tests fill, and how many vectors of 64 lanes there are.
const FIRST: u32 = 256;
const VECTORS: u32 = 8;
const WORDS: usize = VECTORS as usize * 64;
/// The scalar register of the first constant, which is zero.
const ZERO: u32 = 48;

fn load(lanes: usize, code: &[u32]) -> Result<Program, Invalid> {
    Program::load(&Program::assemble(lanes, FRAME, &[0], code))
}

#[test]
fn the_verifier_names_what_is_wrong() {
    let [jump, finish, add, splat] = [Opcode::Jump, Opcode::Return, Opcode::Add32, Opcode::Splat].map(|it| it as u32);
    let cases: [(&[u32], Option<Invalid>); 11] = [
        (&[add, FRAME - 8, FRAME - 4, 0, finish, 0], None),
        (&[add, FRAME - 7, 0, 0, finish, 0], Some(Invalid::Register(1))),
        (&[add, 0, FRAME - 3, 0, finish, 0], Some(Invalid::Register(2))),
        (&[add, 0, 0, u32::MAX, finish, 0], Some(Invalid::Register(3))),
        (&[splat, FRAME - 256, 0, jump, 0], None),
        (&[splat, FRAME - 255, 0, jump, 0], Some(Invalid::Register(1))),
        (&[splat, 0, 0, jump, 1], Some(Invalid::Target(4))),
        (&[jump, 2], Some(Invalid::Target(1))),
        (&[finish, 0, Opcode::ALL.len() as u32], Some(Invalid::Opcode(2))),
        (&[finish, 0, add, 0, 0], Some(Invalid::Truncated)),
        (&[finish, 0, add, 0, 0, 0], Some(Invalid::Unfinished)),
    ];
    for (code, expected) in cases {
        assert_eq!(load(64, code).err(), expected, "{code:?}");
    }
    assert_eq!(load(64, &[]).err(), Some(Invalid::Unfinished));
    assert_eq!(load(12, &[finish, 0]).err(), Some(Invalid::Lanes(12)));
    for bytes in [55, Program::MAX_FRAME as u32 + 1] {
        let program = Program::assemble(4, bytes, &[0], &[finish, 0]);
        assert_eq!(Program::load(&program).err(), Some(Invalid::Frame(bytes)));
    }
    let whole = Program::assemble(4, FRAME, &[0], &[finish, 0]);
    assert!((0..whole.len()).all(|length| Program::load(&whole[..length]).is_err()));
    assert_eq!(Program::load(&[0; 64]).err(), Some(Invalid::Version(0)));
}

/// A word that is often at an edge, as an integer or a float. No float or double made of such words is a NaN with a
/// payload, whose fate is open.
fn sample(random: &mut fastrand::Rng) -> u32 {
    let whole = random.i32(-9..9) as f32;
    let floats = [
        whole,
        whole + 0.5,
        random.f32() * 7e4,
        f32::INFINITY,
        2147483648.0,
        1e-40,
        3e-7,
    ];
    let float = random.choice(floats).unwrap().to_bits();
    let choices = [
        0,
        0x8000_8000,
        random.u32(..70),
        random.u32(..) & !(1 << 23),
        float,
        float,
    ];
    random.choice(choices).unwrap() ^ u32::from(random.bool()) << 31
}

/// Runs some instructions between a load and a store of all the test's registers.
fn run_on_each_machine(lanes: usize, instructions: &[u32], registers: [u32; WORDS]) -> Vec<[u32; WORDS]> {
    let copy = |opcode: Opcode| {
        let vector = move |start| [opcode as u32, FIRST + start, 0, ZERO, start];
        (0..VECTORS * 256).step_by(4 * lanes.max(16)).flat_map(vector)
    };
    let mut code = Vec::from_iter(copy(Opcode::LoadWords));
    code.extend(instructions);
    code.extend(copy(Opcode::StoreWords).chain([Opcode::Return as u32, 0]));
    let mut program = load(lanes, &code).unwrap();
    let run = |machine| {
        let mut registers = registers;
        program.machine = machine;
        // SAFETY: the program touches only the array.
        unsafe { program.run([registers.as_mut_ptr() as u64, 0, 0, 0, 0, 0]) };
        registers
    };
    machines(lanes).into_iter().map(run).collect()
}

/// Whether two words are the same, but for the sign of a NaN.
fn is_alike((a, b): (&u32, &u32)) -> bool {
    a == b || a << 1 == b << 1 && f32::from_bits(*a).is_nan()
}

#[test]
fn all_machines_compute_the_same() {
    let mut random = fastrand::Rng::with_seed(1);
    for (&opcode, lanes) in Opcode::ALL
        .iter()
        .flat_map(|opcode| [4, 16, 32, 64].map(|lanes| (opcode, lanes)))
    {
        let mut kinds = Vec::new();
        opcode.describe(lanes, &mut kinds);
        if opcode.reaches_memory() || kinds.contains(&Kind::Target) || opcode == Opcode::AddressOfSlot {
            continue;
        }
        for _ in 0..20 {
            let mut instruction = vec![opcode as u32];
            instruction.extend(kinds.iter().enumerate().map(|(index, kind)| match kind {
                Kind::Number => random.u32(..) >> random.choice([0, 26]).unwrap(),
                _ if index == 0 => FIRST,
                _ => FIRST + 256 * random.u32(1..VECTORS),
            }));
            let registers = std::array::from_fn(|_| sample(&mut random));
            let results = run_on_each_machine(lanes, &instruction, registers);
            for result in &results {
                let differing = result.iter().zip(&results[0]).position(|pair| !is_alike(pair));
                assert_eq!(differing, None, "{opcode:?} × {lanes}");
            }
        }
    }
}

#[test]
fn every_machine_masks_loads_and_stores() {
    let mut random = fastrand::Rng::with_seed(2);
    for mask in [0, u64::MAX, 0xffff_0000_8001_7ffe, random.u64(..)] {
        let mut before: [u32; WORDS] = std::array::from_fn(|_| random.u32(..));
        before[..2].copy_from_slice(&[mask as u32, (mask >> 32) as u32]);
        let vector = |index: u32| FIRST + 256 * index;
        // The mask is in vector 0, and memory starts as a copy of the registers.
        let instructions: [&[u32]; 5] = [
            &[Opcode::LoadMasked as u32, vector(1), 0, ZERO, 2 * 256, FIRST],
            &[Opcode::StoreMasked as u32, vector(3), 0, ZERO, 4 * 256, FIRST],
            &[Opcode::LoadWords as u32, vector(4), 0, ZERO, 4 * 256],
            &[
                Opcode::MergeQuad as u32,
                vector(5) + 16,
                0,
                ZERO,
                6 * 256 + 16,
                FIRST,
                4,
            ],
            &[Opcode::LoadWords as u32, vector(6), 0, ZERO, 6 * 256],
        ];
        let mut expected = before;
        for lane in 0..64 {
            let is_on = mask >> lane & 1 != 0;
            expected[64 + lane] = if is_on { before[2 * 64 + lane] } else { 0 };
            expected[4 * 64 + lane] = before[if is_on { 3 } else { 4 } * 64 + lane];
            expected[6 * 64 + lane] = before[if is_on && lane / 4 == 1 { 5 } else { 6 } * 64 + lane];
        }
        for result in run_on_each_machine(64, &instructions.concat(), before) {
            assert_eq!(result, expected, "{mask:x}");
        }
    }
}
