//! Who the device says that it is.

use ash::vk;
use device::Result;
use device::settings::variable;

/// Rises when a release changes any result that Vulkan defines. The changelog then says which, and why.
const RESULTS_VERSION: u32 = 2;

/// The driver's description of itself.
pub fn driver_info() -> String {
    let version = env!("CARGO_PKG_VERSION");
    let back_end = reactor::Backend::current();
    format!("{version}, {back_end} back end, results version {RESULTS_VERSION}")
}

/// The numbers that Khronos assigns. We have none, so they are 0 unless the user chooses others.
#[derive(Clone, Copy)]
pub struct Identity {
    pub vendor: u32,
    pub device: u32,
    pub conformance: vk::ConformanceVersion,
}

impl Identity {
    /// Reads `SWIFTLET_IDENTITY` and `SWIFTLET_CONFORMANCE_VERSION`.
    pub fn from_env() -> Result<Self> {
        let ids = variable("SWIFTLET_IDENTITY", "swiftlet or swiftshader", |text| match text {
            "swiftlet" => Some((0, 0)),
            "swiftshader" => Some((0x1AE0, 0xC0DE)),
            _ => None,
        })?;
        let conformance = variable("SWIFTLET_CONFORMANCE_VERSION", "four numbers such as 1.4.5.5", |text| {
            let numbers: Option<Vec<u8>> = text.split('.').map(|number| number.parse().ok()).collect();
            let [major, minor, subminor, patch] = numbers?.try_into().ok()?;
            Some(vk::ConformanceVersion {
                major,
                minor,
                subminor,
                patch,
            })
        })?;
        let (vendor, device) = ids.unwrap_or_default();
        Ok(Self {
            vendor,
            device,
            conformance: conformance.unwrap_or_default(),
        })
    }
}
