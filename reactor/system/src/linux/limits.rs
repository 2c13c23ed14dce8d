//! The limits of the machine, the container and the process.

use rustix::process::{Resource, getrlimit};

use super::control_group::ControlGroups;

/// The resource limits that mappings count against, each with the field of `/proc/self/status` that shows its use.
const ADDRESS_SPACE_LIMITS: [(Resource, &str); 2] = [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")];

/// A field of a file in `/proc` that is given in KiB, in bytes.
fn bytes_in(path: &str, field: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    let kibibytes = text
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? << 10)
}

fn tightest(limits: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    limits.into_iter().flatten().min()
}

/// The bytes of memory that this process could have if nothing else used any.
pub fn total_memory() -> u64 {
    let info = rustix::system::sysinfo();
    let machine = info.totalram * u64::from(info.mem_unit);
    let container = ControlGroups::of_this_process().memory_limit();
    let address_space = tightest(ADDRESS_SPACE_LIMITS.map(|(resource, _)| getrlimit(resource).current));
    tightest([container, address_space]).map_or(machine, |limit| limit.min(machine))
}

/// The bytes of memory that this process could still take without swapping, reclaimable caches included.
pub fn available_memory() -> u64 {
    let machine = bytes_in("/proc/meminfo", "MemAvailable:");
    let container = ControlGroups::of_this_process().memory_left();
    tightest([machine, container, address_space_left()]).unwrap_or(u64::MAX)
}

/// The bytes that this process may still map, if there is a limit.
pub fn address_space_left() -> Option<u64> {
    tightest(ADDRESS_SPACE_LIMITS.map(|(resource, field)| {
        let limit = getrlimit(resource).current?;
        Some(limit.saturating_sub(bytes_in("/proc/self/status", field).unwrap_or(0)))
    }))
}

/// The threads that this user or container may have in all, if there is a limit.
pub fn threads() -> Option<u64> {
    tightest([
        getrlimit(Resource::Nproc).current,
        ControlGroups::of_this_process().thread_limit(),
    ])
}
