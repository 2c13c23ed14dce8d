//! Cuts a module into instructions and checks each against the grammar, so that later code may index the operands that
//! the grammar requires.

use spirv::Op;

use super::error::{Error, Problem, Result, Site};
use super::grammar;
use super::limits::Limit;

/// A result id.
pub(super) type Id = u32;

const HEADER_WORDS: usize = 5;

/// One instruction whose operands match its pattern.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'a> {
    pub op: Op,
    pub offset: u32,
    /// The result type, or 0.
    pub ty: Id,
    /// The result id, or 0.
    pub result: Id,
    /// The words after the result type and id.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Checks `words`, the words after the first one, against the pattern of `op`.
    pub fn new(op: Op, offset: u32, words: &'a [u32], bound: u32) -> Result<Self> {
        let pattern = grammar::pattern(op).ok_or(Problem::UnsupportedInstruction)?.as_bytes();
        check_operands(pattern, words, bound)?;
        let (ty, result, skipped) = match pattern.first() {
            Some(b'T') => (words[0], words[1], 2),
            Some(b'R') => (0, words[0], 1),
            _ => (0, 0, 0),
        };
        Ok(Self {
            op,
            offset,
            ty,
            result,
            operands: &words[skipped..],
        })
    }

    pub fn site(&self) -> Site {
        Site {
            opcode: self.op as u16,
            offset: self.offset,
        }
    }

    /// An operand that the grammar leaves optional, but the context requires.
    pub fn operand(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .ok_or_else(|| Problem::TooFewOperands(self.operands.len()).into())
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> (String, &'a [u32]) {
        let words = self.operands.get(index..).unwrap_or_default();
        let bytes: Vec<u8> = words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .take_while(|&byte| byte != 0)
            .collect();
        let rest = words.get(bytes.len() / 4 + 1..).unwrap_or_default();
        (String::from_utf8_lossy(&bytes).into_owned(), rest)
    }
}

fn check_operands(pattern: &[u8], words: &[u32], bound: u32) -> Result<()> {
    let mut rest = words;
    let mut optional = false;
    for (index, &kind) in pattern.iter().enumerate() {
        match kind {
            b'?' => optional = true,
            b'*' => {}
            _ if pattern.get(index + 1) == Some(&b'*') => {
                while !rest.is_empty() {
                    rest = skip_operand(kind, rest, bound)?;
                }
            }
            _ if !rest.is_empty() => rest = skip_operand(kind, rest, bound)?,
            _ if optional => break,
            _ => return Err(Problem::TooFewOperands(words.len()).into()),
        }
    }
    if rest.is_empty() {
        Ok(())
    } else {
        Err(Problem::TooManyOperands(words.len()).into())
    }
}

fn skip_operand(kind: u8, words: &[u32], bound: u32) -> Result<&[u32]> {
    match kind {
        b's' => {
            let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
            Ok(&words[last.ok_or(Problem::UnterminatedString)? + 1..])
        }
        b'l' => Ok(&words[1..]),
        _ if (1..bound).contains(&words[0]) => Ok(&words[1..]),
        _ => Err(Problem::IdOutOfRange { id: words[0], bound }.into()),
    }
}

/// The instructions of a module, in order.
pub(super) struct Reader<'a> {
    words: &'a [u32],
    offset: usize,
    /// Every id is below this.
    pub bound: u32,
}

impl<'a> Reader<'a> {
    /// Checks the header.
    pub fn new(words: &'a [u32]) -> Result<Self> {
        let &[magic, version, _generator, bound, _schema] = words
            .first_chunk::<HEADER_WORDS>()
            .ok_or(Problem::ShortHeader(words.len()))?;
        if magic != spirv::MAGIC_NUMBER {
            return Err(Problem::Magic(magic).into());
        }
        let [_, minor, major, _] = version.to_le_bytes();
        if major != 1 || minor > 6 {
            return Err(Problem::Version(major, minor).into());
        }
        Limit::ModuleSize.check(words.len() as u64)?;
        Limit::IdBound.check(bound.into())?;
        Ok(Self {
            words,
            offset: HEADER_WORDS,
            bound,
        })
    }

    /// Where the next instruction starts, or `None` at the end of the module.
    pub fn next_site(&self) -> Option<Site> {
        self.words.get(self.offset).map(|&word| Site {
            opcode: word as u16,
            offset: self.offset as u32,
        })
    }

    /// Reads the instruction at `next_site`.
    pub fn read(&mut self) -> Result<Instruction<'a>> {
        let rest = &self.words[self.offset..];
        let count = (rest[0] >> 16) as usize;
        if count == 0 {
            return Err(Problem::ZeroWordCount.into());
        }
        let words = rest.get(1..count).ok_or(Problem::Truncated {
            needed: count,
            left: rest.len(),
        })?;
        let op = Op::from_u32(rest[0] & 0xffff).ok_or_else(|| Error::from(Problem::UnsupportedInstruction))?;
        let instruction = Instruction::new(op, self.offset as u32, words, self.bound)?;
        self.offset += count;
        Ok(instruction)
    }
}
