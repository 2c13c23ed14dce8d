//! Why a module was refused, and where.

use std::fmt;

use spirv::Op;

use super::limits::Limit;

/// A refusal of a module. Its `Display` form is the one message that the user sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Problem, Option<Site>)>);

/// The instruction that an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub opcode: u16,
    /// In words from the start of the module.
    pub offset: u32,
}

/// What is wrong with a module. Names that come from the module are printed quoted and escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("the module has {0} words, fewer than its header needs")]
    ShortHeader(usize),
    #[error("the magic number is {0:#010x}, so this is not SPIR-V")]
    Magic(u32),
    #[error("version {0}.{1} is not supported (1.0 to 1.6 are)")]
    Version(u8, u8),
    #[error("the word count is zero")]
    ZeroWordCount,
    #[error("the module is truncated: the instruction has {needed} words, but only {left} remain")]
    Truncated { needed: usize, left: usize },
    #[error("the module is truncated: it ends {0}")]
    Unfinished(&'static str),
    #[error("trailing words follow the last function")]
    TrailingWords,
    #[error("wrong operand count: {0} words are too few")]
    TooFewOperands(usize),
    #[error("wrong operand count: {0} words are too many")]
    TooManyOperands(usize),
    #[error("a string is not terminated")]
    UnterminatedString,
    #[error("id %{id} is out of range (the bound is {bound})")]
    IdOutOfRange { id: u32, bound: u32 },
    #[error("id %{0} is defined twice")]
    Redefined(u32),
    #[error("id %{0} is not defined where it is used")]
    Undefined(u32),
    #[error("wrong type: %{id} must be {expected}")]
    WrongType { id: u32, expected: &'static str },
    #[error("wrong type: the operands and the result type do not fit the instruction")]
    Mismatch,
    #[error("the instruction is not supported")]
    UnsupportedInstruction,
    #[error("{kind} {name} is not supported")]
    Unsupported { kind: &'static str, name: String },
    #[error("the module has no {stage} entry point named {name:?}")]
    NoEntryPoint { name: String, stage: String },
    #[error("set {set}, binding {binding} {fault}")]
    Binding {
        set: u32,
        binding: u32,
        fault: &'static str,
    },
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{0}")]
    Limit(Limit),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What is wrong.
    pub fn problem(&self) -> &Problem {
        &self.0.0
    }

    /// The instruction at fault, unless the problem is with the header or the module as a whole.
    pub fn site(&self) -> Option<Site> {
        self.0.1
    }

    /// Blames `site`, unless a more precise place is already known.
    pub(crate) fn at(mut self, site: Site) -> Self {
        self.0.1.get_or_insert(site);
        self
    }

    pub(crate) fn invalid(reason: &'static str) -> Self {
        Problem::Invalid(reason).into()
    }

    pub(crate) fn wrong_type(id: u32, expected: &'static str) -> Self {
        Problem::WrongType { id, expected }.into()
    }

    pub(crate) fn unsupported(kind: &'static str, name: impl fmt::Debug) -> Self {
        Problem::Unsupported {
            kind,
            name: format!("{name:?}"),
        }
        .into()
    }
}

/// Refuses the module for `reason` unless `condition` holds.
pub(crate) fn require(condition: bool, reason: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::invalid(reason)) }
}

/// Refuses the module unless `condition`, which compares types, holds.
pub(crate) fn require_fit(condition: bool) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(Problem::Mismatch.into())
    }
}

impl From<Problem> for Error {
    #[cold]
    fn from(problem: Problem) -> Self {
        Self(Box::new((problem, None)))
    }
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        Problem::Limit(limit).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.site() {
            Some(site) => write!(f, "SPIR-V: {site}: {}", self.problem()),
            None => write!(f, "SPIR-V: {}", self.problem()),
        }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Op::from_u32(self.opcode.into()) {
            Some(op) => write!(f, "Op{op:?} at word {}", self.offset),
            None => write!(f, "opcode {} at word {}", self.opcode, self.offset),
        }
    }
}
