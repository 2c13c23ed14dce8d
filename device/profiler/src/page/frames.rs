//! The chart of frames.

use std::fmt::{self, Write};

use super::text::{percent, time};
use crate::frames::Frame;
use crate::sums::Sums;

/// The chart has room for at least this many bars, so that few are not wide.
const LEAST_BARS: usize = 40;
/// The scale ends at no more than this many times the work of the frame that nine in ten stay below.
const HEADROOM: u64 = 2;

pub fn write(out: &mut String, sums: &Sums) -> fmt::Result {
    let frames = &sums.frames;
    let mut times: Vec<u64> = frames.kept.iter().map(|frame| frame.amount.time).collect();
    times.sort_unstable();
    let Some(&longest) = times.last() else { return Ok(()) };
    let top = longest.min(HEADROOM * times[times.len() * 9 / 10]).max(1);

    let (heading, noun, reason) = match frames.are_presented {
        true => ("Frames", "Frame", ""),
        false => ("Submissions", "Submission", "The program has not presented. "),
    };
    write!(
        out,
        r#"<section id="frames"><h2>{heading}</h2><p class="note">{reason}"#
    )?;
    if frames.count > times.len() as u64 {
        write!(out, "These are the first and the latest, {} in all. ", times.len())?;
    }
    writeln!(
        out,
        r#"The median takes <b>{}</b> of work, and the longest <b>{}</b>.
<span class="legend"><i class="geometry"></i>geometry <i></i>other work <i class="compile"></i>had to compile</span></p>
<div class="card"><small>{}</small><div class="chart">"#,
        time(times[times.len() / 2] as f64),
        time(longest as f64),
        time(top as f64),
    )?;
    for frame in &frames.kept {
        write_bar(out, frame, noun, top)?;
    }
    out.push_str(&"<span></span>".repeat(LEAST_BARS.saturating_sub(times.len())));
    writeln!(out, "</div></div></section>")
}

fn write_bar(out: &mut String, frame: &Frame, noun: &str, top: u64) -> fmt::Result {
    let Frame { number, amount, .. } = frame;
    let height = percent(amount.time.min(top), top);
    let geometry = height * percent(amount.geometry_time, amount.time) / 100.0;
    let details = format!(
        "{noun} {number}\nWork: {}\nOn the queue: {}\nCompiling: {}\nDraws: {}\nVertices: {}\nFragments: {}",
        time(amount.time as f64),
        time(frame.queue_time as f64),
        time(frame.compile_time as f64),
        amount.counts.draws,
        amount.counts.vertices,
        amount.counts.fragments,
    );
    let class = if frame.compile_time > 0 { "compiled" } else { "" };
    writeln!(
        out,
        r#"<span class="{class}" title="{details}"><i style="height:{:.1}%"></i><i class="geometry" style="height:{geometry:.1}%"></i></span>"#,
        height - geometry,
    )
}
