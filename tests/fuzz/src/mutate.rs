//! Changes a module an instruction at a time, which gets past the reader far more often than changing bytes does.

use fastrand::Rng;

use super::{CHOICES, instructions};

const BOUND: usize = 3;
const EDGES: [u32; 16] = [
    0,
    1,
    2,
    3,
    4,
    8,
    16,
    32,
    64,
    257,
    1024,
    0x1_0000,
    0x7f80_0000,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];

/// A changed module, or `None` if it is the turn of the fuzzer's own mutations.
pub fn mutate(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (words, mut rng) = (
        bytemuck::pod_collect_to_vec::<u8, u32>(bytes),
        Rng::with_seed(seed.into()),
    );
    let mut header = words.get(..5)?.to_vec();
    let mut body: Vec<Vec<u32>> = instructions(&words).map(<[u32]>::to_vec).collect();
    // Later instructions are more often code than names.
    let at = rng.choice(0..body.len())?.max(rng.choice(0..body.len())?);
    let opcode = |instruction: &[u32]| instruction[0] & 0xffff;
    let alike = |instruction: &&Vec<u32>| instruction.len() == body[at].len();
    let similar = rng.choice(body.iter().filter(alike).collect::<Vec<_>>())?.clone();
    let other = rng.usize(..body.len());
    let operand = rng.choice(1..body[at].len()).unwrap_or(0);
    match rng.u32(..14) {
        0 | 1 => body[at][operand] = similar[operand],
        2 => body[at][operand] = body[at][operand].wrapping_add_signed(rng.i32(-4..=4)),
        3 => body[at][operand] = rng.u32(..=header[BOUND]),
        4 => body[at][operand] = rng.choice(EDGES)?,
        5 => body[at][0] = opcode(&similar),
        6 => body[at][0] = body[at][0].wrapping_add_signed(rng.i32(-12..=12)),
        7 => drop(body.remove(at)),
        8 => {
            let moved = body.remove(at);
            body.insert(other.min(body.len()), moved);
        }
        9 => {
            // A copy, which defines a new id if the instruction has a type and a result.
            let mut copy = body[at].clone();
            if let Some(result) = copy.get_mut(2).filter(|_| rng.bool()) {
                (*result, header[BOUND]) = (header[BOUND], header[BOUND].wrapping_add(1));
            }
            body.insert(other.max(at), copy);
        }
        10 if rng.bool() => body[at].push(rng.u32(..=header[BOUND])),
        10 => body[at].truncate(operand.max(1)),
        11 => header[CHOICES] = rng.u32(..),
        _ => return None,
    }
    body.iter_mut()
        .for_each(|instruction| instruction[0] = (instruction.len() as u32) << 16 | opcode(instruction));
    Some(bytemuck::cast_slice(&[header, body.concat()].concat()).to_vec())
}
