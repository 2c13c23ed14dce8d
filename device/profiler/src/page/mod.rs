//! The report: one page of HTML with no script, which loads nothing.
//!
//! Every string that comes from a program goes through [`text::Name`], and none goes into an attribute.

mod columns;
mod folding;
mod frames;
mod labels;
mod passes;
mod pipelines;
mod text;

use std::fmt::{self, Write};

use self::text::{Name, count, count_of, overdraw, time};
use crate::sums::{Process, Sums};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
"#;

pub(crate) fn render(sums: &Sums) -> String {
    let mut page = String::from(HEAD);
    write_page(&mut page, sums).expect("writing to a string cannot fail");
    page
}

fn write_page(out: &mut String, sums: &Sums) -> fmt::Result {
    let program = html_escape::encode_text(&sums.process.program);
    writeln!(out, "<title>Profile of {program}</title>")?;
    writeln!(out, "<style>\n{}", include_str!("style.css"))?;
    passes::write_styles(out, sums)?;
    writeln!(out, "</style>\n<main>")?;
    write_summary(out, sums)?;
    frames::write(out, sums)?;
    pipelines::write(out, sums)?;
    passes::write(out, sums)?;
    labels::write(out, sums)?;
    write_compiling(out, sums)?;
    writeln!(out, "</main>")
}

fn write_summary(out: &mut String, sums: &Sums) -> fmt::Result {
    let Process { id, back_end, .. } = &sums.process;
    let program = Name(&sums.process.program);
    let workers = count_of(sums.process.workers as u64, "worker");
    let version = env!("CARGO_PKG_VERSION");
    writeln!(out, "<header><h1>Profile of {program}</h1>")?;
    writeln!(
        out,
        r#"<p class="note">Swiftlet {version} · {back_end} · {workers} · process {id}</p></header>"#
    )?;

    let frames = &sums.frames;
    let counts = &frames.total.amount.counts;
    let unit = if frames.are_presented { "Frames" } else { "Submissions" };
    let figures = [
        (unit, count(frames.count)),
        ("Work", time(frames.total.amount.time as f64)),
        ("Compiling", time(frames.total.compile_time as f64)),
        ("Draws", count(counts.draws)),
        ("Dispatches", count(counts.dispatches)),
        ("Vertices", count(counts.vertices)),
        ("Fragments", count(counts.fragments)),
        ("Overdraw", overdraw(counts)),
    ];
    write!(out, r#"<dl class="figures">"#)?;
    for (name, figure) in figures {
        write!(out, "<div><dt>{name}</dt><dd>{figure}</dd></div>")?;
    }
    writeln!(out, "</dl>")?;
    pipelines::write_costliest(out, sums)
}

fn write_compiling(out: &mut String, sums: &Sums) -> fmt::Result {
    writeln!(
        out,
        r#"<section id="compiling"><h2>Compiling</h2>
<p class="note">This time is not part of the work above. What a cache held was not compiled.</p>
<table><tr><th class="left">Phase</th><th>Of</th><th>Time</th></tr>"#
    )?;
    let phases = [
        ("Reading SPIR-V", "shader"),
        ("Optimising", "shader"),
        ("Generating machine code", "routine"),
    ];
    for ((phase, noun), total) in phases.into_iter().zip(sums.compiling) {
        writeln!(
            out,
            r#"<tr><td class="left">{phase}</td><td>{}</td><td><b>{}</b></td></tr>"#,
            count_of(total.runs, noun),
            time(total.time as f64),
        )?;
    }
    writeln!(out, "</table></section>")
}
