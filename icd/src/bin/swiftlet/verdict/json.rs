//! The verdict as JSON. `docs/verdicts.md` describes it.

use serde_json::{Value, json};

use super::report::Report;
use super::{Ending, Verdict};
use crate::reference::{Compared, Comparison};

/// Rises when a member is removed or changes its meaning.
const VERSION: u32 = 1;

pub fn of(verdict: &Verdict) -> Value {
    let ending = match verdict.ending {
        Ending::Exited(status) if status.code().is_none() => "signalled",
        Ending::Exited(_) => "exited",
        Ending::Interrupted(_) => "interrupted",
        Ending::Stopped => "stopped",
        Ending::Unknown => "unknown",
    };
    let process = |(id, program): &(u32, String)| json!({"id": id, "program": program});
    json!({
        "version": VERSION,
        "passed": verdict.passes(),
        "ending": ending,
        "exit_code": verdict.ending.status().and_then(|status| status.code()),
        "processes": Value::from_iter(verdict.processes.iter().map(process)),
        "reports": Value::from_iter(verdict.reports.iter().map(report)),
        "unused_patterns": verdict.unused_patterns,
        "comparison": verdict.comparison.as_ref().map(comparison),
    })
}

fn report(report: &Report) -> Value {
    let (file, line) = report.place().unzip();
    json!({
        "kind": report.kind(),
        "message": report.message,
        "file": file,
        "line": line,
        "count": report.count,
        "processes": report.processes,
        "accepted_by": report.accepted_by,
    })
}

fn comparison(comparison: &Comparison) -> Value {
    json!({
        "passed": comparison.passes(),
        "updated": comparison.update.is_some(),
        "page": comparison.page.as_ref().map(|page| page.to_string_lossy()),
        "frames": Value::from_iter(comparison.frames.iter().map(frame)),
    })
}

fn frame(frame: &Compared) -> Value {
    let difference = frame.state.difference().map(|difference| {
        json!({
            "pixels": difference.pixels,
            "changed": difference.changed,
            "outliers": difference.outliers,
            "largest": difference.largest,
            "at": difference.at,
        })
    });
    json!({"name": frame.name.to_string(), "state": frame.state.word(), "difference": difference})
}
