//! Deferred operations. No command is ever deferred: each has finished, on all workers, when it returns.

use ash::vk::{self, Handle};

use crate::abi::{Allocator, Object, entry_points, handle, object};

entry_points! {
    PFN_vkCreateDeferredOperationKHR => create ["VK_KHR_deferred_host_operations"];
    PFN_vkDestroyDeferredOperationKHR => handle::destroy::<vk::DeferredOperationKHR>
        ["VK_KHR_deferred_host_operations"];
    PFN_vkGetDeferredOperationMaxConcurrencyKHR => max_concurrency ["VK_KHR_deferred_host_operations"];
    PFN_vkGetDeferredOperationResultKHR => completed ["VK_KHR_deferred_host_operations"];
    PFN_vkDeferredOperationJoinKHR => completed ["VK_KHR_deferred_host_operations"];
}

/// What a `VkDeferredOperationKHR` stands for. It is always complete, so it has no state.
pub struct Operation;

object!(vk::DeferredOperationKHR => Operation);

fn create(_: vk::Device, _: Allocator, out: &mut vk::DeferredOperationKHR) {
    *out = Object::create(Operation);
}

/// Vulkan's answer for an operation that is complete.
fn max_concurrency(_: vk::Device, _: &Operation) -> u32 {
    0
}

fn completed(_: vk::Device, _: &Operation) -> vk::Result {
    vk::Result::SUCCESS
}

/// What a command that has succeeded returns, given the operation that it was offered.
pub fn outcome(operation: vk::DeferredOperationKHR) -> vk::Result {
    if operation.is_null() {
        vk::Result::SUCCESS
    } else {
        vk::Result::OPERATION_NOT_DEFERRED_KHR
    }
}
