//! Chooses cases of the Vulkan CTS and has `deqp-runner` run them against the list of known failures.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

const KNOWN_FAILURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cts/known-failures.txt");
const UNRELIABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cts/unreliable.txt");
const UNDEFINED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cts/strict.txt");
/// Groups that random draws leave out.
const UNDRAWN: [&str; 4] = ["video", "graphicsfuzz", "fuzz", "crash_test"];

/// Run cases of the Vulkan CTS in parallel, and fail on any result that is not a known failure.
#[derive(Parser)]
struct Arguments {
    /// The deqp-vk program
    #[arg(long)]
    deqp: PathBuf,
    /// Patterns of case names, such as 'dEQP-VK.api.smoke.*'
    #[arg(required_unless_present = "caselist")]
    patterns: Vec<String>,
    /// A file of case names, or a folder of such files
    #[arg(long)]
    caselist: Vec<PathBuf>,
    /// A file of case names to leave out
    #[arg(long)]
    except: Vec<PathBuf>,
    /// Run this many cases, drawn at random from those chosen
    #[arg(long)]
    draw: Option<usize>,
    /// The seed of the draw
    #[arg(long, default_value_t = 0, requires = "draw")]
    seed: u64,
    /// Run one part of several, counted from 1
    #[arg(long, value_name = "PART/PARTS", default_value = "1/1", value_parser = parse_shard)]
    shard: (usize, usize),
    /// The driver's manifest
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../vk_swiftshader_icd.json"))]
    manifest: PathBuf,
    /// The folder for results.csv, failures.csv and the logs
    #[arg(long, default_value = "target/cts")]
    output: PathBuf,
    /// Further options of `deqp-runner run`, such as --jobs 4 --timeout 120
    #[arg(last = true)]
    runner: Vec<OsString>,
}

fn parse_shard(text: &str) -> Result<(usize, usize)> {
    let (part, parts) = text.split_once('/').context("expected PART/PARTS")?;
    let part = part.parse()?;
    let parts = parts.parse()?;
    ensure!((1..=parts).contains(&part), "the part must be from 1 to {parts}");
    Ok((part, parts))
}

/// Calls `found` with each case named in a file, or in the files under a folder.
fn read_cases(path: &Path, found: &mut dyn FnMut(&str)) -> Result<()> {
    if path.is_dir() {
        return std::fs::read_dir(path)?.try_for_each(|entry| read_cases(&entry?.path(), found));
    }
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    text.lines()
        .map(str::trim)
        .filter(|line| line.starts_with("dEQP-VK."))
        .for_each(found);
    Ok(())
}

/// A set of cases that does not depend on the order in which they are offered.
struct Selection {
    /// The size and seed of a draw, which keeps the cases with the lowest hashes.
    draw: Option<(usize, u64)>,
    kept: BTreeSet<(u64, String)>,
}

impl Selection {
    fn offer(&mut self, case: &str) {
        let Some((size, seed)) = self.draw else {
            self.kept.insert((0, case.to_owned()));
            return;
        };
        if !case.split('.').any(|group| UNDRAWN.contains(&group)) {
            self.kept.insert((
                BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, case)),
                case.to_owned(),
            ));
        }
        if self.kept.len() > size {
            self.kept.pop_last();
        }
    }

    fn shard(self, (part, parts): (usize, usize)) -> Vec<String> {
        let sorted: BTreeSet<_> = self.kept.into_iter().map(|(_, case)| case).collect();
        sorted.into_iter().skip(part - 1).step_by(parts).collect()
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let existing = |path: &Path| {
        path.canonicalize()
            .with_context(|| format!("cannot find {}", path.display()))
    };
    let deqp = existing(&arguments.deqp)?;
    let manifest = existing(&arguments.manifest)?;
    std::fs::create_dir_all(&arguments.output)?;
    let output = existing(&arguments.output)?;
    // deqp-vk finds its data files from the working directory.
    let command = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(deqp.with_file_name("")).env("NODEVICE_SELECT", "1");
        command
            .env("VK_DRIVER_FILES", &manifest)
            .env("VK_ICD_FILENAMES", &manifest);
        command
    };

    let mut except = HashSet::new();
    arguments
        .except
        .iter()
        .try_for_each(|path| read_cases(path, &mut |case| except.extend([case.to_owned()])))?;
    let mut selection = Selection {
        draw: arguments.draw.map(|size| (size, arguments.seed)),
        kept: BTreeSet::new(),
    };
    let mut offer = |case: &str| {
        if !except.contains(case) {
            selection.offer(case);
        }
    };
    arguments
        .caselist
        .iter()
        .try_for_each(|path| read_cases(path, &mut offer))?;
    for pattern in &arguments.patterns {
        let listing = command(&deqp)
            .args(["--deqp-runmode=stdout-caselist", &format!("--deqp-case={pattern}")])
            .arg(format!("--deqp-log-filename={}", output.join("listing.qpa").display()))
            .output()
            .with_context(|| format!("cannot run {}", deqp.display()))?;
        ensure!(
            listing.status.success(),
            "cannot list {pattern}: {}",
            String::from_utf8_lossy(&listing.stderr)
        );
        String::from_utf8_lossy(&listing.stdout)
            .lines()
            .filter_map(|line| line.strip_prefix("TEST: "))
            .for_each(&mut offer);
    }
    let cases = selection.shard(arguments.shard);
    ensure!(!cases.is_empty(), "no case was chosen");
    let caselist = output.join("cases.txt");
    std::fs::write(&caselist, cases.join("\n") + "\n")?;

    let is_strict = std::env::var_os("SWIFTLET_STRICT").is_some_and(|seed| !seed.is_empty() && seed != "0");
    let status = command(Path::new("deqp-runner"))
        .args(["run", "--baseline", KNOWN_FAILURES, "--flakes", UNRELIABLE])
        .args(is_strict.then_some(UNDEFINED))
        .args([
            Path::new("--deqp"),
            &deqp,
            Path::new("--caselist"),
            &caselist,
            Path::new("--output"),
            &output,
        ])
        .args(&arguments.runner)
        .args(["--", "--deqp-log-images=disable", "--deqp-log-shader-sources=disable"])
        .status()
        .context("cannot run deqp-runner, which `cargo install deqp-runner` installs")?;
    Ok(if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(cases: impl Iterator<Item = u32>, draw: Option<(usize, u64)>, shard: (usize, usize)) -> Vec<String> {
        let mut selection = Selection {
            draw,
            kept: BTreeSet::new(),
        };
        cases.for_each(|n| selection.offer(&format!("dEQP-VK.{}.{n}", ["api", "video"][n as usize % 2])));
        selection.shard(shard)
    }

    #[test]
    fn a_draw_depends_only_on_its_seed_and_leaves_out_video() {
        let drawn = choose(0..200, Some((10, 1)), (1, 1));
        assert_eq!(drawn.iter().filter(|case| case.starts_with("dEQP-VK.api.")).count(), 10);
        assert_eq!(drawn, choose((0..200).rev(), Some((10, 1)), (1, 1)));
        assert_ne!(drawn, choose(0..200, Some((10, 2)), (1, 1)));
    }

    #[test]
    fn shards_hold_each_case_once() {
        let mut all = [1, 2, 3].map(|part| choose(0..10, None, (part, 3))).concat();
        all.sort();
        assert_eq!(all, choose(0..10, None, (1, 1)));
        assert!(parse_shard("0/3").is_err() && parse_shard("4/3").is_err());
    }

    #[test]
    fn every_known_failure_has_a_reason() {
        let lists = [KNOWN_FAILURES, UNRELIABLE].map(|list| std::fs::read_to_string(list).unwrap());
        for paragraph in lists.iter().flat_map(|list| list.split("\n\n")) {
            assert!(paragraph.starts_with("# "), "no reason for {paragraph}");
        }
    }
}
