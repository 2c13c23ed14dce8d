//! The columns that the tables share.

use std::fmt::{self, Write};

use super::text::{bytes, count, count_of, percent, time};
use crate::amount::{Amount, Counts};

pub const HEADINGS: &str = r#"<th class="left share">Share</th><th>Work</th><th>Commands</th>
<th>Vertices</th><th>Fragments</th><th>Shaded</th>"#;

/// The cells under [`HEADINGS`], for some work out of a total time.
pub fn write(out: &mut String, amount: &Amount, total: u64) -> fmt::Result {
    let counts = &amount.counts;
    write!(
        out,
        r#"<td class="left">{}</td><td><b>{}</b></td><td>{}</td><td>{}</td><td>{}</td><td>{}</td>"#,
        bar(amount, total),
        time(amount.time as f64),
        commands(counts),
        count(counts.vertices),
        count(counts.fragments),
        count(counts.shaded_fragments),
    )
}

/// A share of a total time, with its geometry in another colour.
pub fn bar(amount: &Amount, total: u64) -> String {
    let share = percent(amount.time, total);
    let geometry = percent(amount.geometry_time, total);
    let parts = format!(
        r#"<i class="geometry" style="width:{geometry:.2}%"></i><i style="width:{:.2}%"></i>"#,
        share - geometry
    );
    format!(r#"<span class="meter"><span class="bar">{parts}</span><span>{share:.1}%</span></span>"#)
}

fn commands(counts: &Counts) -> String {
    let kinds = [
        (counts.draws, "draw"),
        (counts.dispatches, "dispatch"),
        (counts.launches, "launch"),
        (counts.builds, "build"),
        (counts.transfers, "transfer"),
    ];
    let present = kinds.into_iter().filter(|&(number, _)| number > 0);
    let mut lines: Vec<_> = present.map(|(number, noun)| count_of(number, noun)).collect();
    if lines.is_empty() {
        return "–".into();
    }
    if counts.invocations > 0 {
        lines.push(format!("<small>{}</small>", count_of(counts.invocations, "invocation")));
    }
    if counts.transferred_bytes > 0 {
        lines.push(format!("<small>{}</small>", bytes(counts.transferred_bytes)));
    }
    lines.join("<br>")
}
