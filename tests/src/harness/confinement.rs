//! Linux's means to make resources scarce.

use std::fmt::Debug;
use std::process::Command;

use super::child::{ChildOutput, child_under, is_child};

/// As [`child`](super::child()), in a mount namespace with a mock of a control group, whose files the shell commands `set_up` write.
/// `None` on a system that gives no such namespace.
pub fn child_in_container<T: Debug>(set_up: &str, body: impl FnOnce() -> T) -> Option<ChildOutput> {
    let unshare = ["unshare", "--map-root-user", "--mount"];
    let is_possible = || {
        Command::new(unshare[0])
            .args(&unshare[1..])
            .arg("true")
            .status()
            .unwrap()
            .success()
    };
    if !is_child() && !is_possible() {
        eprintln!("skipped: this system gives no mount namespace");
        return None;
    }
    let mock = format!(
        r#"set -e; mount -t tmpfs mock /sys/fs/cgroup
        cd /sys/fs/cgroup; echo 0::/ >membership; {set_up}; cd "$OLDPWD"
        mount --bind /sys/fs/cgroup/membership /proc/$$/cgroup; exec "$@""#
    );
    Some(child_under(&[&unshare[..], &["sh", "-c", &mock, "sh"]].concat(), body))
}

/// Runs `body` under a resource limit.
pub fn limited<T>(resource: libc::__rlimit_resource_t, limit: u64, body: impl FnOnce() -> T) -> T {
    let mut before = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the calls use nothing but the structures that they are given.
    unsafe {
        libc::getrlimit(resource, &mut before);
        assert_eq!(
            libc::setrlimit(
                resource,
                &libc::rlimit {
                    rlim_cur: limit,
                    ..before
                }
            ),
            0
        );
        let result = body();
        libc::setrlimit(resource, &before);
        result
    }
}
