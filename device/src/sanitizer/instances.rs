//! Checks the addresses by which instances name their acceleration structures.

use pipeline::ray::structure::{ALIGNMENT, Header};

use super::{Fault, Sanitizer, publish};

impl Sanitizer {
    /// Whether an instance's address is that of a bottom-level structure. Each that is not is reported once.
    pub(crate) fn check_instance(&self, index: u32, address: u64) -> bool {
        let start = address.checked_next_multiple_of(ALIGNMENT).unwrap_or(u64::MAX);
        let header = start..start.saturating_add(size_of::<Header>() as u64);
        let fault = if self.registry.buffer_containing(&header).is_none() {
            "which is in no buffer"
        } else {
            // SAFETY: the aligned header lies in a buffer whose memory is alive.
            match unsafe { (*(start as *const Header)).signature } {
                Header::BOTTOM => return true,
                Header::TOP => "which is a top-level one",
                _ => "where none has been built",
            }
        };
        if self.reported_instances.lock().insert(address) {
            let what = format!("instance {index} of a build names the acceleration structure at {address:#x}, {fault}");
            publish(Fault::BadInstance, None, None, &what);
        }
        false
    }
}
