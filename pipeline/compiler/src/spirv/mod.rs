//! The SPIR-V front end: words, to a checked module, to shader IR.

mod decorations;
mod error;
mod features;
pub(crate) mod grammar;
mod limits;
mod mappings;
mod module;
mod names;
mod reader;
mod translate;

pub use error::{Error, Problem, Site};
pub use features::FEATURES;
pub use limits::Limit;
pub use mappings::map_variables;
pub use names::{Names, names};
pub(crate) use translate::{Request, Translation, translate};

/// Checks what does not depend on an entry point: the header, each instruction's operands, the range of ids, the
/// layout of functions and blocks, capabilities and extensions. It takes one pass over the words.
pub fn check(words: &[u32]) -> Result<(), Error> {
    module::Module::parse(words).map(drop)
}
