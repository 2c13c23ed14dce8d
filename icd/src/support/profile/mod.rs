//! `SWIFTLET_PROFILE`: lowers what the driver advertises to a profile in Khronos's Vulkan Profiles format.
//!
//! A profile names an API version and *blocks* of capabilities, which [`document`] finds. Each other module reads one
//! subject from those blocks, and fills in what Vulkan requires where they are silent. A query is answered as it is
//! without a profile and then lowered, so a profile cannot add what the driver lacks.

mod document;
mod features;
mod formats;
mod images;
mod limit_row;
mod limit_table;
mod limits;
mod memory;
mod names;
mod queues;

use std::ffi::OsStr;
use std::fmt::Display;
use std::sync::Arc;

use ash::vk;
use device::{Error, Result};

use self::features::Offered;
use self::formats::Formats;
use self::limits::Limits;
use super::API_VERSION;
use crate::abi::Chain;

/// The device that a profile describes. Its methods take the names of limits as Vulkan spells them.
pub struct Profile {
    /// The value of the setting, quoted.
    label: String,
    pub api_version: u32,
    offered: Offered,
    limits: Limits,
    pub formats: Formats,
    pub queue_families: Vec<vk::QueueFamilyProperties>,
    /// Empty if the profile lists none.
    pub memory_types: Vec<vk::MemoryPropertyFlags>,
}

impl Profile {
    /// Reads the profile that `SWIFTLET_PROFILE` names, if it is set.
    pub fn from_env() -> Result<Option<Arc<Self>>> {
        let Some(setting) = std::env::var_os("SWIFTLET_PROFILE").filter(|value| !value.is_empty()) else {
            return Ok(None);
        };
        let refuse = |cause| {
            let reason = format!("SWIFTLET_PROFILE is {setting:?}: {cause:#}");
            Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason)
        };
        Ok(Some(Arc::new(Self::read(&setting).map_err(refuse)?)))
    }

    fn read(setting: &OsStr) -> anyhow::Result<Self> {
        let listing = document::read(setting, features::driver_has)?;
        let api_version = listing.api_version.min(API_VERSION);
        let offered = Offered::read(&listing, api_version)?;
        let limits = Limits::read(&listing, &offered)?;
        Ok(Self {
            label: format!("{setting:?}"),
            api_version,
            formats: Formats::read(&listing, &offered, &limits)?,
            queue_families: queues::read(&listing, &offered, &limits)?,
            memory_types: memory::read(&listing)?,
            offered,
            limits,
        })
    }

    /// Whether it has the extension, feature or version (such as `1.2`) of this name.
    pub fn has(&self, name: &str) -> bool {
        self.offered.has(name)
    }

    /// One component of a limit. The driver's own may be lower.
    pub fn limit(&self, name: &str, component: usize) -> u64 {
        self.limits.get(name)[component] as u64
    }

    /// The size of the subgroups of a shader that asks for none.
    pub fn subgroup_size(&self) -> u32 {
        self.limit("subgroupSize", 0) as u32
    }

    /// Lowers the answer to `vkGetPhysicalDeviceProperties2`.
    ///
    /// # Safety
    /// The chain of `out` must be well formed, and filled in.
    pub unsafe fn lower_properties(&self, out: &mut vk::PhysicalDeviceProperties2) {
        out.properties.api_version = self.api_version;
        // SAFETY: each link is a structure of the type that its `sType` tells.
        unsafe {
            self.limits.lower(std::ptr::from_mut(out).cast());
            out.links().for_each(|link| self.limits.lower(link));
        }
    }

    /// Fails with `code` if the program needs more than a limit allows. There is a value for each component.
    pub fn check(&self, limit: &str, needed: &[u64], code: vk::Result) -> Result<()> {
        for (component, &needed) in needed.iter().enumerate() {
            let allowed = self.limit(limit, component);
            if needed > allowed {
                return Err(self.refusal(
                    code,
                    format!("limits {limit} to {allowed}, and the program needs {needed}"),
                ));
            }
        }
        Ok(())
    }

    /// Fails if a compute shader's workgroups are too large.
    pub fn check_workgroup(&self, shader: &compiler::Shader) -> Result<()> {
        if shader.stage() != compiler::ir::ShaderStage::Compute {
            return Ok(());
        }
        let size = shader.info().local_size.map(u64::from);
        let code = vk::Result::ERROR_UNKNOWN;
        self.check("maxComputeWorkGroupSize", &size, code)?;
        self.check("maxComputeWorkGroupInvocations", &[size.iter().product()], code)
    }

    /// Fails if the profile lacks one of the extensions that a program enables.
    pub fn check_extensions(&self, enabled: &[&str]) -> Result<()> {
        let lacking = enabled.iter().filter(|name| !self.has(name));
        let lacking: Vec<_> = lacking.map(|name| name.to_string()).collect();
        self.refuse_lacking(vk::Result::ERROR_EXTENSION_NOT_PRESENT, &lacking)
    }

    /// Fails with `code` if there are names of what the profile lacks.
    pub(super) fn refuse_lacking(&self, code: vk::Result, names: &[String]) -> Result<()> {
        match names {
            [] => Ok(()),
            _ => Err(self.refusal(code, format!("lacks {}", names.join(", ")))),
        }
    }

    /// The error for a program that goes beyond the profile. `predicate` completes a sentence about the profile.
    pub fn refusal(&self, code: vk::Result, predicate: impl Display) -> Error {
        Error::new(code, format!("the profile {} {predicate}", self.label))
    }
}
