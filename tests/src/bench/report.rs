//! The benchmark's figures as a Markdown table.

use super::measure::Figures;
use super::simulation::Outcome;
use super::{Group, Scene};

/// One scene's figures, or the reason there are none, for each driver. The first driver is the subject.
pub struct Row {
    /// The scene.
    pub scene: &'static Scene,
    /// One for each driver.
    pub cells: Vec<Result<Figures, String>>,
}

impl Row {
    /// The best of the other drivers' figures, divided by the subject's.
    fn ratio(&self, figure: fn(&Figures) -> f64) -> Option<f64> {
        let best = self.cells[1..].iter().flatten().map(figure).reduce(f64::min)?;
        Some(best / figure(self.cells[0].as_ref().ok()?))
    }

    /// The time of the best peer over that of the first driver.
    pub fn speed_up(&self) -> Option<f64> {
        self.ratio(|figures| figures.time)
    }

    /// The row of the table.
    pub fn line(&self) -> String {
        let cell = |cell: &Result<Figures, String>| match cell {
            Ok(figures) => format!("{:.3} ({:.0})", figures.time, figures.first_frame),
            Err(_) => "failed".to_owned(),
        };
        let speed_up = self.speed_up().map_or_else(String::new, |ratio| format!("{ratio:.2}"));
        line(self.scene.name, self.cells.iter().map(cell), &speed_up)
    }
}

fn line(first: &str, cells: impl Iterator<Item = String>, last: &str) -> String {
    format!(
        "| {first:18} |{} {last:>8} |",
        cells.map(|cell| format!(" {cell:>18} |")).collect::<String>()
    )
}

/// The two lines above the table's rows.
pub fn header(names: &[&str]) -> String {
    let titles = line(
        "ms a frame (first)",
        names.iter().map(|&name| name.to_owned()),
        "speed-up",
    );
    format!(
        "{titles}\n{}",
        line("---", names.iter().map(|_| "---:".to_owned()), "---:")
    )
}

/// The geometric mean, if there are any ratios.
fn mean(ratios: Vec<f64>) -> Option<f64> {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
}

/// Geometric means of the subject's ratios to the best other driver, and its worst speed-up.
pub fn summary(rows: &[Row]) -> String {
    let group = |group| {
        mean(
            rows.iter()
                .filter(|row| row.scene.group == group)
                .filter_map(Row::speed_up)
                .collect(),
        )
    };
    let overall = |figure: fn(&Figures) -> f64| mean(rows.iter().filter_map(|row| row.ratio(figure)).collect());
    let figures = [
        ("drawing", group(Group::Drawing)),
        ("compute", group(Group::Compute)),
        ("rays", group(Group::Rays)),
        ("transfer", group(Group::Transfer)),
        ("pipelines", group(Group::Pipelines)),
        ("worst", rows.iter().filter_map(Row::speed_up).reduce(f64::min)),
        ("first frame", overall(|figures| figures.first_frame)),
        ("start-up", overall(|figures| figures.start_up)),
        ("memory", overall(|figures| figures.memory)),
    ];
    let known = figures
        .into_iter()
        .filter_map(|(name, ratio)| Some(format!("{name} {:.2}x", ratio?)));
    known.collect::<Vec<_>>().join(", ")
}

/// For each pair of rows, the subject's figures for the second divided by those for the first.
pub fn growth(rows: &[Row]) -> String {
    let line = |[small, large]: &[Row; 2]| {
        let from = small.cells[0].as_ref().ok()?;
        let to = large.cells[0].as_ref().ok()?;
        let time = to.time / from.time;
        let first_frame = to.first_frame / from.first_frame;
        let name = large.scene.name;
        let memory = to.memory - from.memory;
        Some(format!(
            "{name}: a frame {time:.1}x, the first {first_frame:.1}x, memory {memory:+.0} MiB"
        ))
    };
    rows.as_chunks()
        .0
        .iter()
        .filter_map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// For each scene that times the creation of pipelines, the share that passes before the subject gets any commands.
pub fn leads(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let Figures { lead, time, .. } = row.cells[0].as_ref().ok()?;
        Some(format!(
            "\n{}: {lead:.1} ms ({:.1}%) before the submission",
            row.scene.name,
            100.0 * lead / time
        ))
    };
    rows.iter()
        .filter(|row| row.scene.group == Group::Pipelines)
        .filter_map(line)
        .collect()
}

/// The numbers of cores that scenes are simulated on.
pub const SIMULATED_CORES: [u32; 2] = [16, 64];
/// The milliseconds of work from which a scene counts towards the simulation's mean.
const LONG_FRAME: f64 = 5.0;

/// The table of each scene's simulated speed-ups on [`SIMULATED_CORES`], and their means.
pub fn simulation(rows: &[(&Scene, Vec<Outcome>)]) -> String {
    let titles = SIMULATED_CORES.iter().map(|cores| format!("{cores} cores"));
    let mut lines = vec![
        line("simulated speed-up", titles, "ms"),
        line("---", SIMULATED_CORES.iter().map(|_| "---:".to_owned()), "---:"),
    ];
    for (scene, outcomes) in rows {
        let cells = outcomes.iter().map(|outcome| format!("{:.1}", outcome.typical));
        lines.push(line(scene.name, cells, &format!("{:.2}", outcomes[0].work)));
    }
    let long = rows.iter().filter(|(_, outcomes)| outcomes[0].work > LONG_FRAME);
    let column = |index: usize| mean(long.clone().map(|(_, outcomes)| outcomes[index].typical).collect());
    let means =
        (0..SIMULATED_CORES.len()).map(|index| column(index).map_or_else(String::new, |mean| format!("{mean:.1}")));
    lines.push(line(&format!("mean above {LONG_FRAME} ms"), means, ""));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_against_the_best_peer_that_ran() {
        let all = |time| {
            Ok(Figures {
                start_up: time,
                first_frame: time,
                lead: 0.5,
                time,
                memory: time,
            })
        };
        let row = |name, cells| Row {
            scene: Scene::named(name).unwrap(),
            cells,
        };
        let rows = [
            row("blur", vec![all(1.0), all(9.0), all(2.0)]),
            row("lit", vec![all(1.0), Err("hung".into()), all(8.0)]),
        ];
        assert_eq!(
            summary(&rows),
            "drawing 4.00x, worst 2.00x, first frame 4.00x, start-up 4.00x, memory 4.00x"
        );
        assert_eq!(growth(&rows), "lit: a frame 1.0x, the first 1.0x, memory +0 MiB");
        assert_eq!(leads(&rows), "");
        assert_eq!(
            leads(&[row("pipelines", vec![all(20.0)])]),
            "\npipelines: 0.5 ms (2.5%) before the submission"
        );
    }
}
