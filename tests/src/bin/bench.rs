//! Runs the benchmark's scenes on several drivers in turn, each run in a new process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use swiftlet_tests::bench::measure::{Figures, measure};
use swiftlet_tests::bench::report::{self, Row};
use swiftlet_tests::bench::simulation::{Outcome, Record};
use swiftlet_tests::bench::{Group, Scene};

/// In a run's folder: its figures, and then the scene's result.
const RESULT_FILE: &str = "result";
/// How long frames are run.
const DURATION: Duration = Duration::from_millis(400);
/// The same for a simulation. Workers that outnumber the cores take many frames until each has touched its memory.
const SIMULATED_DURATION: Duration = Duration::from_millis(1500);

/// Time Vulkan drivers side by side, and check their results against the second driver's.
#[derive(Parser)]
struct Arguments {
    /// The subject, then its peers
    #[arg(value_name = "NAME=MANIFEST", value_parser = Contender::parse, required_unless_present = "replay")]
    drivers: Vec<Contender>,
    /// Run only these scenes
    #[arg(long, value_delimiter = ',', value_parser = Scene::named)]
    only: Vec<&'static Scene>,
    /// Run the pairs of scenes that show what ten times the work costs
    #[arg(long, conflicts_with = "only")]
    scaling: bool,
    /// Runs of each scene, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Compare the subject with itself at these numbers of workers, such as 2,1
    #[arg(long, value_delimiter = ',')]
    workers: Vec<u32>,
    /// Simulate the subject on 16 and 64 cores, from the measured times of its tasks
    #[arg(long, conflicts_with_all = ["workers", "scaling", "warm", "output"])]
    simulate: bool,
    /// Simulate what any program wrote to stderr under SWIFTLET_DEBUG=tasks, with a core for each of its workers
    #[arg(long, value_name = "FILE", num_args = 1.., exclusive = true)]
    replay: Vec<PathBuf>,
    /// Fill each driver's disk cache with one run beforehand; otherwise caches are empty
    #[arg(long)]
    warm: bool,
    /// Write benchmark.md and benchmark.svg in this folder
    #[arg(long)]
    output: Option<PathBuf>,
    /// Measure one scene on one driver in this process, and write the figures and the result to this file
    #[arg(long, hide = true, requires = "only")]
    child: Option<PathBuf>,
}

#[derive(Clone)]
struct Contender {
    name: String,
    manifest: PathBuf,
    workers: Option<u32>,
}

impl Contender {
    fn parse(text: &str) -> Result<Self> {
        let (name, manifest) = text.split_once('=').context("expected NAME=MANIFEST")?;
        Ok(Self {
            name: name.into(),
            manifest: Path::new(manifest).canonicalize()?,
            workers: None,
        })
    }

    /// The command that runs a scene, and leaves its caches and its result in `folder`.
    fn command(&self, scene: &Scene, folder: &Path) -> Result<Command> {
        let mut command = Command::new("timeout");
        command
            .arg("120")
            .arg(std::env::current_exe()?)
            .arg(format!("driver={}", self.manifest.display()));
        command
            .args(["--only", scene.name, "--child"])
            .arg(folder.join(RESULT_FILE))
            .env("XDG_CACHE_HOME", folder)
            .env_remove("RUST_BACKTRACE");
        command.envs(self.workers.map(|count| ("SWIFTLET_THREADS", count.to_string())));
        Ok(command)
    }

    /// Runs a scene in a new process, with its caches in `folder`.
    fn run(&self, scene: &Scene, folder: &Path, warm: bool) -> Result<(Figures, Vec<u8>)> {
        let mut command = self.command(scene, folder)?;
        stderr_of(command.envs(warm.then(|| ("SWIFTLET_CACHE", folder.join("swiftlet")))))?;
        let bytes = std::fs::read(folder.join(RESULT_FILE))?;
        let (figures, result) = bytes.split_at(size_of::<Figures>());
        Ok((bytemuck::pod_read_unaligned(figures), result.to_vec()))
    }

    fn round(&self, scene: &Scene, warm: bool) -> Result<(Figures, Vec<u8>)> {
        let folder = tempfile::tempdir()?;
        if warm {
            self.run(scene, folder.path(), warm)?;
        }
        self.run(scene, folder.path(), warm)
    }

    /// Records the tasks of a scene with a worker for each of these cores, and replays them.
    fn simulate(&self, scene: &Scene, cores: u32) -> Result<Outcome> {
        let folder = tempfile::tempdir()?;
        let mut command = self.command(scene, folder.path())?;
        command.arg("--simulate").env("SWIFTLET_THREADS", cores.to_string());
        let stderr = stderr_of(command.env("SWIFTLET_DEBUG", "tasks"))?;
        Ok(Record::parse(&stderr)?.simulate())
    }
}

/// Runs a command, which must succeed.
fn stderr_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{}: {}", output.status, stderr.trim());
    Ok(stderr)
}

fn simulate(subject: &Contender, scenes: Vec<&Scene>) -> Result<()> {
    let mut rows = Vec::new();
    // The figure of such a scene is its first frame, much of which passes on the program's thread.
    for scene in scenes.into_iter().filter(|scene| scene.group != Group::Pipelines) {
        let outcomes = report::SIMULATED_CORES.map(|cores| subject.simulate(scene, cores));
        let outcomes: Result<_> = outcomes.into_iter().collect();
        rows.push((
            scene,
            outcomes.with_context(|| format!("{} failed {}", subject.name, scene.name))?,
        ));
    }
    println!("{}", report::simulation(&rows));
    Ok(())
}

fn replay(file: &Path) -> Result<()> {
    let name = file.display();
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
    let record = Record::parse(&String::from_utf8_lossy(&bytes)).with_context(|| format!("cannot replay {name}"))?;
    let Outcome { work, typical, overall } = record.simulate();
    let cores = record.workers;
    println!(
        "{name}, simulated on {cores} cores: {typical:.1}x for a typical submission of {work:.2} ms, {overall:.1}x for all"
    );
    Ok(())
}

/// Takes the drivers in turn, so that a change in the machine's load hits all alike.
fn compare(scene: &'static Scene, arguments: &Arguments) -> Row {
    let mut runs: Vec<Result<(Vec<Figures>, Vec<u8>)>> =
        arguments.drivers.iter().map(|_| Ok(Default::default())).collect();
    for _ in 0..arguments.rounds {
        for (driver, run) in arguments.drivers.iter().zip(&mut runs) {
            let Ok((earlier, _)) = run else { continue };
            *run = driver
                .round(scene, arguments.warm)
                .map(|(figures, result)| ([&earlier[..], &[figures]].concat(), result));
        }
    }
    let reference = runs[1..].iter().flatten().next().map(|(_, result)| result);
    let cell = |run: &Result<(Vec<Figures>, Vec<u8>)>| {
        let (figures, result) = run.as_ref().map_err(|error| format!("{error:#}"))?;
        match reference {
            Some(reference) => scene.output.disagreement(result, reference).map_or(Ok(()), Err)?,
            None if scene.peerless => eprintln!("no peer can run {}, so its result is unchecked", scene.name),
            None => return Err("no peer ran, so the result is unchecked".into()),
        }
        Ok(Figures::median(figures))
    };
    Row {
        scene,
        cells: runs.iter().map(cell).collect(),
    }
}

fn main() -> Result<()> {
    let mut arguments = Arguments::parse();
    if !arguments.replay.is_empty() {
        return arguments.replay.iter().try_for_each(|file| replay(file));
    }
    let subject = arguments.drivers[0].clone();
    if let Some(file) = &arguments.child {
        let duration = if arguments.simulate {
            SIMULATED_DURATION
        } else {
            DURATION
        };
        let (figures, result) = measure(arguments.only[0], &subject.manifest, duration)?;
        return Ok(std::fs::write(file, [bytemuck::bytes_of(&figures), &result].concat())?);
    }
    let scenes = match &arguments.only[..] {
        _ if arguments.scaling => Scene::scaling().collect(),
        [] => Scene::all().collect(),
        only => only.to_vec(),
    };
    if arguments.simulate {
        ensure!(arguments.drivers.len() == 1, "--simulate takes one driver");
        return simulate(&subject, scenes);
    }
    if !arguments.workers.is_empty() {
        ensure!(arguments.drivers.len() == 1, "--workers takes one driver");
        let with = |&count| Contender {
            name: format!("{} on {count}", subject.name),
            workers: Some(count),
            ..subject.clone()
        };
        arguments.drivers = arguments.workers.iter().map(with).collect();
    }
    ensure!(
        arguments.drivers.len() > 1,
        "name a peer as well, or two numbers of --workers"
    );
    let names: Vec<_> = arguments.drivers.iter().map(|driver| driver.name.as_str()).collect();

    let mut table = report::header(&names);
    let mut rows = Vec::new();
    println!("{table}");
    for scene in scenes {
        let row = compare(scene, &arguments);
        println!("{}", row.line());
        table = format!("{table}\n{}", row.line());
        for (name, reason) in names
            .iter()
            .zip(&row.cells)
            .filter_map(|(name, cell)| Some((name, cell.as_ref().err()?)))
        {
            eprintln!("{name} failed {}: {reason}", scene.name);
        }
        rows.push(row);
    }
    let title = format!("{} against the best of {}", names[0], names[1..].join(", "));
    let summary = match arguments.scaling {
        true => format!("\n{}", report::growth(&rows)),
        false => format!("\n{title}: {}{}", report::summary(&rows), report::leads(&rows)),
    };
    println!("{summary}");
    if let Some(folder) = &arguments.output {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        std::fs::write(folder.join("benchmark.md"), format!("{table}\n{summary}\n"))?;
        let bars: Vec<_> = rows
            .iter()
            .filter_map(|row| Some((row.scene.name, row.speed_up()?)))
            .collect();
        std::fs::write(
            folder.join("benchmark.svg"),
            swiftlet_tests::chart::speed_ups(&title, &bars),
        )?;
    }
    let failed: Vec<_> = rows
        .iter()
        .filter(|row| row.cells[0].is_err())
        .map(|row| row.scene.name)
        .collect();
    ensure!(failed.is_empty(), "{} failed {}", names[0], failed.join(", "));
    Ok(())
}
