//! The table of all entry points, and the look-ups that the loader makes in it.

use crate::abi::entry::Entry;

/// Every module's rows.
const TABLES: &[&[Entry]] = &[
    crate::private_data::ENTRY_POINTS,
    crate::resource::binding::ENTRY_POINTS,
    crate::resource::buffer::ENTRY_POINTS,
    crate::resource::descriptor_buffer::ENTRY_POINTS,
    crate::resource::descriptor_set::ENTRY_POINTS,
    crate::resource::descriptor_update::ENTRY_POINTS,
    crate::resource::format::ENTRY_POINTS,
    crate::resource::host_copy::ENTRY_POINTS,
    crate::resource::image::ENTRY_POINTS,
    crate::resource::memory::ENTRY_POINTS,
    crate::resource::sampler::ENTRY_POINTS,
    crate::resource::transfer::ENTRY_POINTS,
    crate::sync::ENTRY_POINTS,
    crate::wsi::present::ENTRY_POINTS,
    crate::wsi::surface::ENTRY_POINTS,
    crate::wsi::swapchain::ENTRY_POINTS,
];
