//! Reading the texels of compressed images.
//!
//! An image holds its blocks and nothing else. They are decoded when a texel is read, to [`Format::decoded`], so it
//! does not matter how they were written. There are two ways:
//!
//! - BC1 to BC5 take a few instructions for each texel, and generated code decodes them itself ([`inline`]).
//! - The other formats have too many modes for that. The [`host`] decodes whole blocks into a worker's [`BlockCache`],
//!   in which generated code finds them ([`lookup`]).
//!
//! [`Format::decoded`]: crate::format::Format::decoded

mod astc;
mod cache;
mod etc;
mod host;
pub(crate) mod inline;
pub(crate) mod lookup;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use cache::BlockCache;
