//! What device memory needs from the operating system.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, SealFlags};

/// From this size on, huge pages save more in faults and TLB misses than they waste in untouched bytes.
const SMALLEST_HUGE_MAPPING: u64 = 4 << 20;

/// Pages that are committed when first touched.
pub(super) struct Mapping(MmapRaw);

impl Mapping {
    pub fn private(size: u64) -> io::Result<Self> {
        let map = MmapRaw::from(MmapOptions::new().len(size as usize).no_reserve_swap().map_anon()?);
        if size >= SMALLEST_HUGE_MAPPING {
            // Only a hint, which a kernel without huge pages refuses.
            let _ = map.advise(Advice::HugePage);
        }
        Ok(Self(map))
    }

    pub fn shared(file: &OwnedFd, size: u64) -> io::Result<Self> {
        MmapOptions::new().len(size as usize).map_raw(file).map(Self)
    }

    pub fn address(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }
}

/// A file in memory that cannot shrink, so that no other process can make our mapping of it fault.
pub(super) fn shared_file(size: u64) -> io::Result<OwnedFd> {
    let file = rustix::fs::memfd_create("swiftlet", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    rustix::fs::ftruncate(&file, size)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK)?;
    Ok(file)
}

pub(super) fn file_size(file: BorrowedFd<'_>) -> io::Result<u64> {
    Ok(rustix::fs::fstat(file)?.st_size as u64)
}

/// The size of a page, to which imported host pointers are aligned.
pub fn page_size() -> u64 {
    rustix::param::page_size() as u64
}

/// The machine's memory, or the container's limit if that is less.
pub(super) fn total_memory() -> u64 {
    let info = rustix::system::sysinfo();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = group_limit(Path::new("/sys/fs/cgroup"), &groups);
    (info.totalram * u64::from(info.mem_unit)).min(limit.unwrap_or(u64::MAX))
}

/// The memory that could be used without swapping, reclaimable caches included.
pub(super) fn available_memory() -> u64 {
    let text = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let kibibytes = text.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.strip_suffix("kB"));
    kibibytes.and_then(|number| number.trim().parse::<u64>().ok()).map_or(u64::MAX, |number| number << 10)
}

/// The tightest memory limit on the control groups that `membership` lists and on their ancestors, in either version
/// of the hierarchy.
fn group_limit(root: &Path, membership: &str) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("", "memory.max"),
            "memory" => ("memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| std::fs::read_to_string(root.join(mount).join(group).join(file)).ok();
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_on_an_ancestor_group_counts() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("pod/job")).unwrap();
        std::fs::write(root.path().join("pod/job/memory.max"), "max\n").unwrap();
        assert_eq!(group_limit(root.path(), "0::/pod/job\n"), None);
        std::fs::write(root.path().join("pod/memory.max"), "1048576\n").unwrap();
        assert_eq!(group_limit(root.path(), "3:cpu:/other\n0::/pod/job\n"), Some(1 << 20));
    }
}
