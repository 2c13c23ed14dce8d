//! Ranges of addresses in which other pages can appear.
//!
//! A range is a *placeholder*, of which each block is split off and replaced by a view of its own. A placeholder cannot
//! be read, and a view cannot be replaced in one step. So a handler catches each access to a block without a view. It
//! waits for any change in progress, and puts a view of zeros there if there is still none.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use windows_sys::Win32::Foundation::EXCEPTION_ACCESS_VIOLATION;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::Memory::{
    MEM_PRESERVE_PLACEHOLDER, MEM_RELEASE, MEM_RESERVE, MEM_RESERVE_PLACEHOLDER, MEMORY_MAPPED_VIEW_ADDRESS,
    PAGE_NOACCESS, UnmapViewOfFileEx, VirtualAlloc2, VirtualFree,
};
use windows_sys::Win32::System::SystemServices::{EXCEPTION_EXECUTE_FAULT, MEM_COALESCE_PLACEHOLDERS};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::AliasablePages;
use crate::aliasing::{BLOCK, check_blocks};
use crate::windows::thread::pin_library;
use crate::windows::{check, check_pointer};

/// The views in one range.
struct Views {
    end: usize,
    /// The addresses of the blocks that have one.
    blocks: BTreeSet<usize>,
    /// The block that all others show until they are mapped.
    zeros: AliasablePages,
}

/// All ranges, by their first address.
fn ranges() -> MutexGuard<'static, BTreeMap<usize, Views>> {
    static RANGES: Mutex<BTreeMap<usize, Views>> = Mutex::new(BTreeMap::new());
    RANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Views {
    /// Puts placeholders in the place of the views among some addresses.
    fn remove(&mut self, addresses: Range<usize>) -> io::Result<()> {
        self.blocks.extract_if(addresses, |_| true).try_for_each(|block| {
            let view = MEMORY_MAPPED_VIEW_ADDRESS { Value: block as _ };
            // SAFETY: the view is ours, and a range lends out no reference to its bytes.
            check(unsafe { UnmapViewOfFileEx(view, MEM_PRESERVE_PLACEHOLDER) })
        })
    }
}

/// Puts a view of the block at `offset` in `pages` at an address.
///
/// # Safety
/// The address must start a block of a range, which has no view there.
unsafe fn add_view(block: usize, pages: &AliasablePages, offset: usize) -> io::Result<()> {
    // SAFETY: the caller's promise. Splitting fails just where the block is a placeholder of its own already.
    unsafe {
        VirtualFree(block as _, BLOCK, MEM_RELEASE | MEM_PRESERVE_PLACEHOLDER);
        pages.alias_at(block as _, offset..offset + BLOCK)
    }
}

/// Whether an address is in a range, and can now be accessed.
fn make_accessible(address: usize) -> bool {
    let block = address - address % BLOCK;
    let mut ranges = ranges();
    let nearest = ranges.range_mut(..=address).next_back();
    let Some((_, views)) = nearest.filter(|(_, views)| address < views.end) else {
        return false;
    };
    // SAFETY: the block is in this range, and has no view.
    views.blocks.contains(&block) || unsafe { add_view(block, &views.zeros, 0) }.is_ok() && views.blocks.insert(block)
}

unsafe extern "system" fn handle_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes a whole description.
    let record = unsafe { &*(*exception).ExceptionRecord };
    let [kind, address, ..] = record.ExceptionInformation;
    let is_access = record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION && kind != EXCEPTION_EXECUTE_FAULT as usize;
    if is_access && make_accessible(address) {
        EXCEPTION_CONTINUE_EXECUTION
    } else {
        EXCEPTION_CONTINUE_SEARCH
    }
}

/// Addresses that can all be read and written. Each block of them holds zeros, or is an alias.
pub struct AddressRange {
    start: usize,
    size: usize,
}

impl AddressRange {
    /// Whole blocks of zeros, which cost nothing but address space. One more readable block follows them.
    pub fn new(size: usize) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        pin_library()?;
        // SAFETY: the library is pinned, so the handler stays valid.
        HANDLER.call_once(|| _ = unsafe { AddVectoredExceptionHandler(true.into(), Some(handle_exception)) });

        let zeros = AliasablePages::new(BLOCK)?;
        let padded = size.saturating_add(BLOCK);
        // SAFETY: the system chooses the address, so no other mapping is touched.
        let start = check_pointer(unsafe {
            VirtualAlloc2(
                GetCurrentProcess(),
                std::ptr::null(),
                padded,
                MEM_RESERVE | MEM_RESERVE_PLACEHOLDER,
                PAGE_NOACCESS,
                std::ptr::null_mut(),
                0,
            )
        })? as usize;
        let views = Views {
            end: start + padded,
            blocks: BTreeSet::new(),
            zeros,
        };
        ranges().insert(start, views);
        Ok(Self { start, size })
    }

    /// The first byte, which starts a block.
    pub fn address(&self) -> *mut u8 {
        self.start as _
    }

    /// Makes some blocks an alias of as many at `offset` in `pages`. Other threads may go on using the rest.
    pub fn map(&self, blocks: Range<usize>, pages: &AliasablePages, offset: usize) -> io::Result<()> {
        self.change(blocks, |views, addresses| {
            for block in addresses.clone().step_by(BLOCK) {
                // SAFETY: the block is in this range, and its view has just been removed.
                unsafe { add_view(block, pages, offset + (block - addresses.start)) }?;
                views.blocks.insert(block);
            }
            Ok(())
        })
    }

    /// Makes some blocks zeros again.
    pub fn unmap(&self, blocks: Range<usize>) -> io::Result<()> {
        self.change(blocks, |_, _| Ok(()))
    }

    /// Removes the views of some blocks, and lets `add` give their addresses others before any access goes on.
    fn change(
        &self,
        blocks: Range<usize>,
        add: impl FnOnce(&mut Views, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        let addresses = self.start + blocks.start..self.start + blocks.end;
        let mut ranges = ranges();
        let views = ranges.get_mut(&self.start).expect("listed until the drop");
        views.remove(addresses.clone())?;
        add(views, addresses)
    }
}

impl Drop for AddressRange {
    fn drop(&mut self) {
        let Some(mut views) = ranges().remove(&self.start) else {
            return;
        };
        let _ = views.remove(self.start..views.end);
        // SAFETY: the placeholders are ours, and their owner is gone. Joining them fails just where there is only one.
        unsafe {
            VirtualFree(
                self.start as _,
                views.end - self.start,
                MEM_RELEASE | MEM_COALESCE_PLACEHOLDERS,
            );
            VirtualFree(self.start as _, 0, MEM_RELEASE);
        }
    }
}
