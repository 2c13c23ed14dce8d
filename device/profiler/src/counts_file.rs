//! The counts as JSON. The file holds no time, so the same work gives the same bytes.

use serde::Serialize;

use crate::amount::Counts;
use crate::labels::LabelId;
use crate::sums::Sums;

/// It changes when a field goes or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct File<'a> {
    version: u32,
    frames_end_with: &'static str,
    frame_count: u64,
    total: Counts,
    peak: Counts,
    pipelines: Vec<Pipeline<'a>>,
    passes: Vec<Pass<'a>>,
    labels: Vec<Label<'a>>,
    frames: Vec<Frame>,
}

#[derive(Serialize)]
struct Pipeline<'a> {
    kind: &'static str,
    id: Option<String>,
    name: Option<&'a str>,
    counts: Counts,
}

#[derive(Serialize)]
struct Pass<'a> {
    number: u32,
    label: Vec<&'a str>,
    size: [u32; 2],
    samples: u32,
    layers: u32,
    formats: &'a [&'static str],
    counts: Counts,
}

#[derive(Serialize)]
struct Label<'a> {
    path: Vec<&'a str>,
    counts: Counts,
}

#[derive(Serialize)]
struct Frame {
    number: u64,
    counts: Counts,
}

pub(crate) fn render(sums: &Sums) -> String {
    let Sums { frames, labels, .. } = sums;
    let pipelines = sums.pipelines.rows().map(|(_, row)| Pipeline {
        kind: row.pipeline.kind.name(),
        id: (!row.pipeline.is_fixed()).then(|| row.pipeline.fingerprint.to_string()),
        name: row.pipeline.name.as_deref(),
        counts: row.amount.counts,
    });
    let passes = sums.passes.rows().map(|(id, pass)| Pass {
        number: id.0,
        label: labels.names(pass.key.label),
        size: pass.key.size,
        samples: pass.key.samples,
        layers: pass.key.layers,
        formats: &pass.key.formats,
        counts: pass.amount.counts,
    });
    let labelled = (0..).zip(labels.totals()).skip(1).map(|(number, total)| Label {
        path: labels.names(LabelId(number)),
        counts: total.counts,
    });
    let kept = frames.kept.iter().map(|frame| Frame {
        number: frame.number,
        counts: frame.amount.counts,
    });
    let file = File {
        version: VERSION,
        frames_end_with: if frames.are_presented { "present" } else { "submission" },
        frame_count: frames.count,
        total: frames.total.amount.counts,
        peak: frames.peak,
        pipelines: pipelines.filter(|row| row.counts != Counts::default()).collect(),
        passes: passes.collect(),
        labels: labelled.collect(),
        frames: kept.collect(),
    };
    serde_json::to_string_pretty(&file).expect("these are plain data") + "\n"
}
