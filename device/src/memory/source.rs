//! Where memory comes from, and how its addresses can outlast it. The sanitizer needs both.

use std::ops::Range;
use std::sync::Arc;

use super::{Allocation, Memory, Owner};

/// Where the bytes of some memory come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// The allocator.
    Allocator,
    /// A mapping of their own.
    Mapping,
    /// A file that other devices and processes may have too.
    File,
    /// A pointer of the application's.
    Application,
}

impl Memory {
    pub(crate) fn source(&self) -> Source {
        match self.block.owner {
            Owner::Allocator(_) => Source::Allocator,
            Owner::Pages(_) | Owner::Aliasable(_) => Source::Mapping,
            Owner::Shared(_) => Source::File,
            Owner::Application => Source::Application,
        }
    }

    /// Its addresses. Unlike [`Self::address`], this does not count as a use.
    pub(crate) fn addresses(&self) -> Range<u64> {
        let start = self.block.address as u64;
        start..start.saturating_add(self.size)
    }

    /// Gives the pages of a mapping back to the system. The result keeps the addresses usable, unless they are the
    /// application's.
    pub(crate) fn retire(&self) -> Arc<Allocation> {
        if let Owner::Aliasable(pages) = &self.block.owner {
            pages.forget_contents();
        }
        self.block.clone()
    }
}
