//! The verdict in words, for the end of a log.

use super::{Ending, Verdict};
use crate::reference::{Comparison, NO_FRAMES};
use crate::words::counted;

/// The most reports, and the most frames, that get a line each.
const MOST_LISTED: usize = 50;

/// Lines that each start with the command's name. The last says whether the run has passed.
pub fn text(verdict: &Verdict, wanted_update: bool) -> String {
    let mut lines = Vec::new();
    match verdict.ending {
        Ending::Stopped => lines.push("the program was stopped after its frames".into()),
        Ending::Interrupted(_) => lines.push("the program was interrupted".into()),
        Ending::Exited(_) | Ending::Unknown => {}
    }
    describe_reports(verdict, &mut lines);
    if let Some(comparison) = &verdict.comparison {
        describe_frames(comparison, wanted_update, &mut lines);
    }
    lines.push(conclusion(verdict));
    let line = |line: &String| format!("swiftlet: {}\n", on_one_line(line));
    lines.iter().map(line).collect()
}

/// A program's names must not start lines of their own, or steer the terminal.
fn on_one_line(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    text.chars().map(escape).collect()
}

fn list(items: Vec<String>, lines: &mut Vec<String>) {
    lines.extend(items.iter().take(MOST_LISTED).map(|item| format!("  {item}")));
    if items.len() > MOST_LISTED {
        lines.push(format!("  and {} more, which --json lists", items.len() - MOST_LISTED));
    }
}

fn describe_reports(verdict: &Verdict, lines: &mut Vec<String>) {
    if verdict.processes.is_empty() {
        lines.push("no process used the driver, so nothing was checked".into());
        return;
    }
    let accepted = match verdict.reports.len() - verdict.unaccepted().count() {
        0 => String::new(),
        count => format!(", {count} accepted"),
    };
    let reports = counted(verdict.reports.len(), "report");
    let processes = counted(verdict.processes.len(), "process");
    lines.push(format!("{reports} from {processes}{accepted}"));
    let items = verdict.unaccepted().map(|report| match report.count {
        1 => report.message.clone(),
        count => format!("{} ({count} times)", report.message),
    });
    list(items.collect(), lines);
    let unused = verdict.unused_patterns.iter();
    lines.extend(unused.map(|pattern| format!("no report matches the accepted pattern: {pattern}")));
}

fn describe_frames(comparison: &Comparison, wanted_update: bool, lines: &mut Vec<String>) {
    let folder = comparison.folder.display();
    if comparison.has_no_frames() {
        lines.push(NO_FRAMES.into());
    } else if comparison.update.is_none() || comparison.page.is_some() {
        lines.push(format!("compared with {folder}: {}", comparison.tally()));
        let items = comparison
            .mismatches()
            .map(|frame| format!("{}: {}", frame.name, frame.state));
        list(items.collect(), lines);
        lines.extend(comparison.page.iter().map(|page| format!("see {}", page.display())));
    }
    match comparison.update {
        Some(update) => lines.push(format!("updated {folder}: {update}")),
        None if wanted_update => lines.push(format!("{folder} is not updated from a run that went wrong")),
        None if !comparison.passes() && !comparison.has_no_frames() => {
            lines.push("if these frames are right, run again with --update".into());
        }
        None => {}
    }
}

fn conclusion(verdict: &Verdict) -> String {
    if verdict.passes() {
        return "passed".into();
    }
    let mut causes = Vec::from_iter(
        verdict
            .ending
            .failure()
            .map(|status| format!("the program ended with {status}")),
    );
    let reports = verdict.unaccepted().count();
    causes.extend((reports > 0).then(|| counted(reports, "report")));
    match &verdict.comparison {
        Some(comparison) if comparison.has_no_frames() => causes.push("no frames".into()),
        Some(comparison) if !comparison.passes() => causes.push(counted(comparison.mismatches().count(), "frame")),
        _ => {}
    }
    format!("FAILED: {}", causes.join(", "))
}
