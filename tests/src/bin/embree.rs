//! Times the benchmark's ray scenes on a driver and on Embree, with the same triangles and rays and one thread each.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Parser;
use swiftlet_tests::Driver;
use swiftlet_tests::bench::rays::embree::Embree;
use swiftlet_tests::bench::rays::workload::{Task, Workload};
use swiftlet_tests::bench::rays::{SCALING, SCALING_WORKLOADS, SCENES, WORKLOADS};
use swiftlet_tests::bench::{Prepared, Scene};

/// Each scene is run for this long, and at least three times.
const DURATION: Duration = Duration::from_millis(800);

/// Time ray tracing and building beside Embree 3, and check the driver's hits against Embree's.
#[derive(Parser)]
struct Arguments {
    /// The driver's manifest
    manifest: PathBuf,
    /// Time builds of 100,000 and of a million triangles instead
    #[arg(long)]
    scaling: bool,
}

/// The least milliseconds that each contender takes. They take turns, so that a change in load hits all alike.
fn least_times(contenders: &[&dyn Fn()]) -> Vec<f64> {
    let mut least = vec![f64::INFINITY; contenders.len()];
    let began = Instant::now();
    for _ in (0..).take_while(|&round| round < 3 || began.elapsed() < DURATION) {
        for (contender, least) in contenders.iter().zip(&mut least) {
            let start = Instant::now();
            contender();
            *least = least.min(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    least
}

/// Prints a scene's row. For tracing, Embree's time with packets is the better of its two kinds.
fn compare(driver: &Driver, scene: &Scene, workload: &Workload) -> Result<()> {
    let embree = Embree::new(workload)?;
    let gpu = scene.open(driver);
    let Prepared { start, read } = (scene.prepare)(&gpu);
    let frame = start();
    let ours = || gpu.submit(|cmd| frame(cmd, 0));
    ours();
    let reference = embree.trace_singly();
    if let Some(difference) = scene.output.disagreement(&read(), bytemuck::cast_slice(&reference)) {
        bail!("{}: {difference}", scene.name);
    }
    let times = match workload.task {
        Task::BuildWell | Task::BuildFast => least_times(&[&ours, &|| embree.build()]),
        Task::Trace | Task::Occlude => least_times(&[
            &ours,
            &|| drop(embree.trace_singly()),
            &|| drop(embree.trace_packets(false)),
            &|| drop(embree.trace_packets(true)),
        ]),
    };
    let least = |times: &[f64]| times.iter().copied().reduce(f64::min);
    let packets = least(&times[2..]).map_or_else(String::new, |time| format!("{time:.2}"));
    let ratio = times[0] / least(&times[1..]).unwrap_or(f64::NAN);
    println!(
        "| {} | {:.2} | {:.2} | {packets} | {ratio:.2} |",
        scene.name, times[0], times[1]
    );
    Ok(())
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("SWIFTLET_THREADS", "1") };
    let driver = Box::leak(Box::new(Driver::from_manifest(&arguments.manifest)?));
    let (scenes, workloads) = match arguments.scaling {
        true => (SCALING, SCALING_WORKLOADS),
        false => (SCENES, WORKLOADS),
    };
    println!("| ms | Driver | Embree | Embree's packets | Over Embree's best |\n|---|---:|---:|---:|---:|");
    (scenes.iter().zip(workloads)).try_for_each(|(scene, workload)| compare(driver, scene, &workload()))
}
