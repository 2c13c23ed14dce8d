//! The table of all entry points, and the look-ups that the loader makes in it.

use crate::abi::entry::Entry;

/// Every module's rows.
const TABLES: &[&[Entry]] = &[
    crate::private_data::ENTRY_POINTS,
    crate::sync::ENTRY_POINTS,
];
