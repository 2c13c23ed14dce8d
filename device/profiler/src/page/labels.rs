//! The tree of debug labels.

use std::fmt::{self, Write};

use super::columns;
use super::folding::Folding;
use super::text::Name;
use crate::sums::Sums;

const ROWS: Folding = Folding {
    unfolded: 25,
    most: 500,
};

pub fn write(out: &mut String, sums: &Sums) -> fmt::Result {
    let labels = sums.labels.rows();
    let totals = sums.labels.totals();
    let whole = sums.frames.total.amount.time;

    // The costliest are shown. A label costs no less than one inside it, and the sort is stable, so parents come first.
    let mut ranked: Vec<usize> = (1..labels.len()).filter(|&label| totals[label].time > 0).collect();
    if ranked.is_empty() {
        return Ok(());
    }
    ranked.sort_by(|&a, &b| totals[b].time.cmp(&totals[a].time));
    let mut children = vec![Vec::new(); labels.len()];
    for (place, &label) in ranked.iter().take(ROWS.most).enumerate().rev() {
        children[labels[label].parent.0 as usize].push((label, ROWS.class(place)));
    }

    writeln!(
        out,
        r#"<section id="labels"><h2>Debug labels</h2><p class="note">Each includes the labels inside it.</p>
<table><tr><th class="left">Label</th>{}</tr>"#,
        columns::HEADINGS
    )?;
    let mut waiting: Vec<_> = children[0].iter().map(|&label| (label, 0)).collect();
    while let Some(((label, class), depth)) = waiting.pop() {
        let name = Name(&labels[label].name);
        write!(
            out,
            r#"<tr class="{class}"><td class="left name" style="--depth:{depth}">{name}</td>"#
        )?;
        columns::write(out, &totals[label], whole)?;
        writeln!(out, "</tr>")?;
        waiting.extend(children[label].iter().map(|&child| (child, depth + 1)));
    }
    writeln!(out, "</table>")?;
    ROWS.write_ending(out, ranked.len())?;
    writeln!(out, "</section>")
}
