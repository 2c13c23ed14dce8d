//! The flags in `SWIFTLET_DEBUG`, a comma-separated list that is read once.
//!
//! Reactor knows `ir` (print each routine's IR), `asm` (its machine code), `time` (how long each stage took) and
//! `perf` (name routines for the Linux profiler). Other crates add their own, such as `shader-ir` and `no-<pass>`.

use std::io::Write;
use std::sync::LazyLock;

static FLAGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let flags = std::env::var("SWIFTLET_DEBUG").unwrap_or_default();
    flags
        .split(',')
        .map(str::trim)
        .filter(|flag| !flag.is_empty())
        .map(String::from)
        .collect()
});

/// The flags that are set, whether or not they mean anything.
pub fn flags() -> impl Iterator<Item = &'static str> {
    FLAGS.iter().map(String::as_str)
}

/// Whether `flag` is set.
pub fn enabled(flag: &str) -> bool {
    FLAGS.iter().any(|set| set == flag)
}

/// Whether the optional pass `name` should run, which it does unless `no-<name>` is set.
pub fn pass_enabled(name: &str) -> bool {
    skipped_passes().all(|skipped| skipped != name)
}

/// The optional passes that are switched off.
pub fn skipped_passes() -> impl Iterator<Item = &'static str> {
    flags().filter_map(|set| set.strip_prefix("no-"))
}

/// Writes `text()` to standard error if `flag` is set. A stream that is closed or full is no reason to fail.
pub fn dump(flag: &str, text: impl FnOnce() -> String) {
    if enabled(flag) {
        let _ = std::io::stderr().write_all((text() + "\n").as_bytes());
    }
}
