//! Programs as bytes, and the checks that they pass before they can run.
//!
//! | Words | Hold |
//! |---|---|
//! | 4 | The version of the format, the lanes, the bytes of the frame, and the number of constants |
//! | 2 for each constant | Its value |
//! | The rest | The instructions |

use std::fmt;

use crate::frame::{self, with_frame};
use crate::machine::{Machine, machines};
use crate::{Kind, Opcode};

const VERSION: u32 = 1;
const HEADER_WORDS: usize = 4;

/// How many arguments a program takes. They are the first scalar registers, and its constants are the next.
pub const ARGUMENTS: usize = 6;

/// The bit that tells a program's [`Program::entry`] from the address of a function, which never has it.
const PROGRAM_TAG: u64 = 1 << 63;

/// Why some bytes are no program.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Invalid {
    #[error("it is cut short")]
    Truncated,
    #[error("its format has version {0}, not {VERSION}")]
    Version(u32),
    #[error("it has {0} lanes")]
    Lanes(u32),
    #[error("its frame of {0} bytes is too large, or too small for its constants")]
    Frame(u32),
    #[error("word {0} is no opcode")]
    Opcode(usize),
    #[error("word {0} names a register outside the frame")]
    Register(usize),
    #[error("word {0} leads to no instruction")]
    Target(usize),
    #[error("control can run past its last instruction")]
    Unfinished,
}

/// A routine that has been verified.
pub struct Program {
    words: Box<[u32]>,
    /// The index of the first instruction in `words`.
    start: usize,
    lanes: usize,
    frame_bytes: usize,
    pub(crate) machine: Machine,
}

impl Program {
    /// The most bytes that a program's frame may have.
    pub const MAX_FRAME: usize = frame::MAX_BYTES;

    /// The bytes of a program.
    pub fn assemble(lanes: usize, frame_bytes: u32, constants: &[u64], code: &[u32]) -> Vec<u8> {
        let header: [u32; HEADER_WORDS] = [VERSION, lanes as u32, frame_bytes, constants.len() as u32];
        let pieces: [&[u8]; 3] = [
            bytemuck::cast_slice(&header),
            bytemuck::cast_slice(constants),
            bytemuck::cast_slice(code),
        ];
        pieces.concat()
    }

    /// Verifies a program, whatever the bytes are.
    pub fn load(bytes: &[u8]) -> Result<Program, Invalid> {
        let (words, []) = bytes.as_chunks() else {
            return Err(Invalid::Truncated);
        };
        let words: Box<[u32]> = words.iter().copied().map(u32::from_ne_bytes).collect();
        let &[version, lanes, frame_bytes, constants] = words.first_chunk().ok_or(Invalid::Truncated)?;
        if version != VERSION {
            return Err(Invalid::Version(version));
        }
        if !matches!(lanes, 4 | 8 | 16 | 32 | 64) {
            return Err(Invalid::Lanes(lanes));
        }
        let least_bytes = (ARGUMENTS + constants as usize) * size_of::<u64>();
        if !(least_bytes..=Self::MAX_FRAME).contains(&(frame_bytes as usize)) {
            return Err(Invalid::Frame(frame_bytes));
        }
        let start = HEADER_WORDS + 2 * constants as usize;
        let [lanes, frame_bytes] = [lanes, frame_bytes].map(|number| number as usize);
        let code = words.get(start..).ok_or(Invalid::Truncated)?;
        verify(code, lanes, frame_bytes)?;
        Ok(Program {
            words,
            start,
            lanes,
            frame_bytes,
            machine: machines(lanes)[0],
        })
    }

    /// What [`Program::load`] was given.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The target with which another program calls this one, as long as it stays where it is.
    pub fn entry(&self) -> u64 {
        std::ptr::from_ref(self).expose_provenance() as u64 | PROGRAM_TAG
    }

    /// Runs the program.
    ///
    /// # Safety
    /// Every access and call that it makes with these arguments must be valid.
    pub unsafe fn run(&self, arguments: [u64; ARGUMENTS]) -> u64 {
        let (constants, code) = self.words[HEADER_WORDS..].split_at(self.start - HEADER_WORDS);
        // SAFETY: the frame has the size that the constants and the code were verified for, and the machine is the one
        // for these lanes. The caller answers for accesses and calls.
        with_frame(self.frame_bytes, &mut |frame| unsafe {
            let registers = frame.cast::<[u64; ARGUMENTS]>();
            registers.write(arguments);
            let after = registers.add(1).cast::<u32>();
            after.copy_from_nonoverlapping(constants.as_ptr(), constants.len());
            (self.machine)(code.as_ptr(), frame, self.lanes, call)
        })
    }
}

/// Calls a function of the host, or another program.
///
/// # Safety
/// The target must be an `extern "C"` function or the entry of a live program, which is safe to call so.
unsafe fn call(target: u64, arguments: [u64; ARGUMENTS]) -> u64 {
    type Function = extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;
    let address = std::ptr::with_exposed_provenance::<Program>((target & !PROGRAM_TAG) as usize);
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: the caller's promise. In each of our calling conventions, a function ignores arguments that it lacks.
    unsafe {
        match target & PROGRAM_TAG {
            0 => std::mem::transmute::<*const Program, Function>(address)(a, b, c, d, e, f),
            _ => (*address).run(arguments),
        }
    }
}

/// Gives `visit` the index of each instruction, its opcode, and the kinds of its operands.
fn walk(
    code: &[u32],
    lanes: usize,
    mut visit: impl FnMut(usize, Opcode, &[Kind]) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut kinds = Vec::new();
    let mut start = 0;
    while let Some(&word) = code.get(start) {
        let opcode = *Opcode::ALL.get(word as usize).ok_or(Invalid::Opcode(start))?;
        kinds.clear();
        opcode.describe(lanes, &mut kinds);
        let end = start + 1 + kinds.len();
        if end > code.len() {
            return Err(Invalid::Truncated);
        }
        visit(start, opcode, &kinds)?;
        start = end;
    }
    Ok(())
}

fn verify(code: &[u32], lanes: usize, frame_bytes: usize) -> Result<(), Invalid> {
    let mut is_start = vec![false; code.len()];
    let mut targets = Vec::new();
    let mut last = None;
    walk(code, lanes, |start, opcode, kinds| {
        is_start[start] = true;
        last = Some(opcode);
        for (index, &kind) in (start + 1..).zip(kinds) {
            let is_outside = |reach| code[index] as usize + reach > frame_bytes;
            if kind.reach(lanes).is_some_and(is_outside) {
                return Err(Invalid::Register(index));
            }
            targets.extend((kind == Kind::Target).then_some(index));
        }
        Ok(())
    })?;
    let is_stray = |&index: &usize| is_start.get(code[index] as usize) != Some(&true);
    if let Some(index) = targets.into_iter().find(is_stray) {
        return Err(Invalid::Target(index));
    }
    match last {
        Some(Opcode::Jump | Opcode::Return) => Ok(()),
        _ => Err(Invalid::Unfinished),
    }
}

/// Lists the instructions. A register is a letter for its size and its offset.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let code = &self.words[self.start..];
        let mut lines = String::new();
        let listed = walk(code, self.lanes, |start, opcode, kinds| {
            let operand = |(kind, word): (&Kind, &u32)| match kind {
                Kind::Vector => format!("v{word}"),
                Kind::Part => format!("p{word}"),
                Kind::Quad => format!("q{word}"),
                Kind::Long => format!("l{word}"),
                Kind::Word => format!("w{word}"),
                Kind::Number => format!("{word:#x}"),
                Kind::Target => format!("@{word}"),
            };
            let operands: Vec<String> = kinds.iter().zip(&code[start + 1..]).map(operand).collect();
            lines += &format!("{start:6}  {opcode:?} {}\n", operands.join(", "));
            Ok(())
        });
        listed.map_err(|_| fmt::Error)?;
        f.write_str(&lines)
    }
}
