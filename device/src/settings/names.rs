//! The names of the variables and debug flags, so that a misspelt one does not go unnoticed.

const PREFIX: &str = "SWIFTLET_";

const VARIABLES: &[&str] = &[
    "SWIFTLET_ACCEPT",
    "SWIFTLET_BACKEND",
    "SWIFTLET_CACHE",
    "SWIFTLET_CAPTURE",
    "SWIFTLET_CAPTURE_FRAMES",
    "SWIFTLET_CAPTURE_FROM",
    "SWIFTLET_CAPTURE_NAME",
    "SWIFTLET_CAPTURE_SIZE",
    "SWIFTLET_CHECK",
    "SWIFTLET_CLOCK",
    "SWIFTLET_CONFORMANCE_VERSION",
    "SWIFTLET_DEBUG",
    "SWIFTLET_DIFF",
    "SWIFTLET_GITHUB",
    "SWIFTLET_IDENTITY",
    "SWIFTLET_JOURNAL",
    "SWIFTLET_JSON",
    "SWIFTLET_LOG",
    "SWIFTLET_OUTLIERS",
    "SWIFTLET_REFERENCE",
    "SWIFTLET_STOP_AFTER",
    "SWIFTLET_TOLERANCE",
    "SWIFTLET_UPDATE",
    "SWIFTLET_MEMORY",
    "SWIFTLET_REPORT",
    "SWIFTLET_PROFILE",
    "SWIFTLET_STRICT",
    "SWIFTLET_THREADS",
    "SWIFTLET_TIMEOUT",
    "SWIFTLET_TRACE",
];

const DEBUG_FLAGS: &[&str] = &[
    "asm",
    "ir",
    "perf",
    "serial",
    "shader-ir",
    "tasks",
    "time",
    "no-contract",
    "no-copies",
    "no-dead-code",
    "no-early-exits",
    "no-halves",
    "no-matrices",
    "no-offsets",
    "no-packets",
    "no-planes",
    "no-promote",
    "no-sections",
    "no-simplify",
    "no-specialize",
    "no-tables",
    "no-tails",
    "no-unroll",
];

/// Warns of each `SWIFTLET_*` variable and each debug flag that means nothing to the driver.
pub fn warn_of_unknown_names() {
    for (name, _) in std::env::vars_os() {
        let mut name = name.to_string_lossy().into_owned();
        // Windows ignores the case of a variable's name.
        if cfg!(windows) {
            name.make_ascii_uppercase();
        }
        let is_ours = name
            .get(..PREFIX.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(PREFIX));
        if is_ours && let Some(nearest) = correction(&name, VARIABLES) {
            log::warn!("the variable {name:?} is unknown and has no effect; the nearest valid name is {nearest}");
        }
    }
    for flag in reactor::debug::flags() {
        if let Some(nearest) = correction(flag, DEBUG_FLAGS) {
            log::warn!(
                "the SWIFTLET_DEBUG flag {flag:?} is unknown and has no effect; the nearest valid one is {nearest}"
            );
        }
    }
}

/// The valid name that is most like `name`, unless that is valid itself.
fn correction(name: &str, valid: &[&'static str]) -> Option<&'static str> {
    if valid.contains(&name) {
        return None;
    }
    let distance = |other: &&str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    valid.iter().copied().min_by_key(distance)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::*;

    fn sources(path: &Path) -> String {
        match path.read_dir() {
            Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
            Err(_) if path.ends_with("settings/names.rs") => String::new(),
            Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
        }
    }

    #[test]
    fn the_lists_hold_the_names_that_the_driver_reads() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let text = ["icd", "device", "pipeline", "pipeline/compiler", "reactor"]
            .map(|name| sources(&root.join(name).join("src")))
            .concat();
        // The first arguments of some functions, where those are strings.
        let arguments = |calls: &[&str], prefix: &str| -> BTreeSet<String> {
            let rests = calls.iter().flat_map(|call| text.split(call).skip(1));
            let strings = rests.filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
            strings.map(|name| format!("{prefix}{name}")).collect()
        };
        let set = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<BTreeSet<_>>();

        let mut variables = arguments(&["variable(", "path(", "var_os(", "var("], "");
        variables.retain(|name| name.starts_with(PREFIX));
        assert_eq!(variables, set(VARIABLES));

        let mut flags = arguments(&["debug::enabled(", "debug::dump(", "(debug.dump)("], "");
        flags.extend(arguments(&["pass_enabled(", "is_enabled(", "passes.run("], "no-"));
        assert_eq!(flags, set(DEBUG_FLAGS));
    }
}
