//! Recording transfers, and the refreshes of shadows that shaders and attachments make necessary.

use std::sync::Arc;

use super::{CommandBuffer, Cost};
use crate::transfer::{self, Transfer};

impl CommandBuffer {
    /// Records a transfer.
    pub fn transfer(&mut self, transfer: Transfer) {
        // SAFETY: Vulkan has the application keep a command's memory alive until it has executed.
        self.record(Cost(100) + Cost::bytes(transfer.cost()), move |device| unsafe { transfer.execute(device) });
    }
}
