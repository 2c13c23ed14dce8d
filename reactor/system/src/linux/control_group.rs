//! A container's limits, from either version of Linux's control groups.

use std::path::{Path, PathBuf};

/// What one version calls the files of the memory controller.
struct MemoryFiles {
    limit: &'static str,
    usage: &'static str,
    /// The fields of `memory.stat` that count cached files, which the kernel gives up when memory is short.
    caches: [&'static str; 2],
}

const VERSION_1: MemoryFiles = MemoryFiles {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: ["total_active_file", "total_inactive_file"],
};
const VERSION_2: MemoryFiles = MemoryFiles {
    limit: "memory.max",
    usage: "memory.current",
    caches: ["active_file", "inactive_file"],
};

/// The groups that a process is in.
pub struct ControlGroups<'a> {
    root: &'a Path,
    /// A line for each hierarchy: its number, its controllers, and the path of the group.
    membership: String,
}

impl ControlGroups<'_> {
    pub fn of_this_process() -> Self {
        let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        Self {
            root: Path::new("/sys/fs/cgroup"),
            membership,
        }
    }

    /// The folders of the group in which a controller has the process, and of its ancestors, whose limits hold too.
    fn folders(&self, controller: &str) -> (Vec<PathBuf>, &'static MemoryFiles) {
        let group_of = |wanted: &str| {
            self.membership.lines().find_map(|line| {
                let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
                (controllers == wanted).then(|| Path::new(group.trim_start_matches('/')))
            })
        };
        let (mount, group, files) = match group_of(controller) {
            Some(group) => (self.root.join(controller), Some(group), &VERSION_1),
            None => (self.root.to_owned(), group_of(""), &VERSION_2),
        };
        let groups = group.into_iter().flat_map(Path::ancestors);
        (groups.map(|group| mount.join(group)).collect(), files)
    }

    pub fn thread_limit(&self) -> Option<u64> {
        let (folders, _) = self.folders("pids");
        folders.iter().filter_map(|folder| number(folder, "pids.max")).min()
    }

    pub fn memory_limit(&self) -> Option<u64> {
        let (folders, files) = self.folders("memory");
        folders.iter().filter_map(|folder| number(folder, files.limit)).min()
    }

    /// The bytes that may be added to what all the processes of the groups use.
    pub fn memory_left(&self) -> Option<u64> {
        let (folders, files) = self.folders("memory");
        let left = |folder: &PathBuf| {
            let limit = number(folder, files.limit)?;
            let usage = number(folder, files.usage).unwrap_or(0);
            Some(limit.saturating_sub(usage.saturating_sub(cached_bytes(folder, files))))
        };
        folders.iter().filter_map(left).min()
    }
}

/// The number in a file; `None` if the file is missing or says `max`.
fn number(folder: &Path, file: &str) -> Option<u64> {
    std::fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok()
}

fn cached_bytes(folder: &Path, files: &MemoryFiles) -> u64 {
    let statistics = std::fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let fields = statistics.lines().filter_map(|line| line.split_once(' '));
    let caches = fields.filter(|(name, _)| files.caches.contains(name));
    caches.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The memory limit, the memory left and the thread limit, in a mock of the hierarchy.
    fn limits(membership: &str, files: &[(&str, &str)]) -> [Option<u64>; 3] {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let groups = ControlGroups {
            root: root.path(),
            membership: membership.into(),
        };
        [groups.memory_limit(), groups.memory_left(), groups.thread_limit()]
    }

    #[test]
    fn an_ancestors_limits_and_use_count() {
        let files = [
            ("pod/job/memory.max", "max\n"),
            ("pod/memory.max", "1000\n"),
            ("pod/memory.current", "900\n"),
            (
                "pod/memory.stat",
                "anon 600\nfile 300\ninactive_file 150\nactive_file 50\n",
            ),
            ("pod/pids.max", "12\n"),
        ];
        assert_eq!(limits("0::/pod/job\n", &files[..1]), [None; 3]);
        assert_eq!(limits("3:cpu:/other\n0::/pod/job\n", &files), [1000, 300, 12].map(Some));
    }

    #[test]
    fn the_first_version_has_a_hierarchy_for_each_controller() {
        let files = [
            ("memory/job/memory.limit_in_bytes", "1000\n"),
            ("memory/job/memory.usage_in_bytes", "900\n"),
            ("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 40\n"),
            ("pids/pids.max", "5\n"),
        ];
        assert_eq!(
            limits("8:pids:/\n4:memory:/job\n0::/\n", &files),
            [1000, 140, 5].map(Some)
        );
    }
}
