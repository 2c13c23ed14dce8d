//! A card for each pass, with its target and its heat map.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use super::folding::Folding;
use super::text::{Name, count, count_of, overdraw, percent, time};
use super::{columns, pipelines};
use crate::passes::{Pass, PassId, PassKey};
use crate::picture::{Picture, SCALE};
use crate::sums::Sums;

const CARDS: Folding = Folding { unfolded: 6, most: 100 };
/// The pipelines that one card lists.
const MOST_SHARES: usize = 4;

/// The title of a pass, which leads to its card.
pub fn link(sums: &Sums, id: PassId) -> String {
    let title = Name(sums.passes.title(id, &sums.labels));
    format!(r##"<a href="#pass-{}">{title}</a>"##, id.0)
}

/// The attributes that give an image the shape of an area, within a box.
pub fn fitted(area: [u32; 2], room: [u32; 2]) -> String {
    let [across, down] = [0, 1].map(|axis| f64::from(room[axis]) / f64::from(area[axis]));
    let [width, height] = area.map(|pixels| (f64::from(pixels) * across.min(down)).round().max(4.0));
    format!(r#"width="{width}" height="{height}""#)
}

/// A class for each target, so that the page holds it once however often it shows, and the colours of the scale.
pub fn write_styles(out: &mut String, sums: &Sums) -> fmt::Result {
    let stops = SCALE.map(|[red, green, blue]| format!("rgb({red} {green} {blue})"));
    writeln!(
        out,
        ".scale {{ background: linear-gradient(90deg, {}) }}",
        stops.join(", ")
    )?;
    for (id, pass) in sums.passes.rows() {
        if let Some(target) = pass.picture.as_ref().and_then(|picture| picture.images.target.as_ref()) {
            writeln!(out, ".target-{} {{ background-image: url({target}) }}", id.0)?;
        }
    }
    Ok(())
}

pub fn write(out: &mut String, sums: &Sums) -> fmt::Result {
    let mut passes: Vec<_> = sums.passes.rows().collect();
    if passes.is_empty() {
        return Ok(());
    }
    passes.sort_by_key(|(_, pass)| Reverse(pass.amount.time));
    writeln!(
        out,
        r#"<section id="passes"><h2>Passes</h2>
<p class="note">The figures add up all runs of a pass. The pictures are of one run, and leave out its geometry.</p>"#
    )?;
    for (place, &(id, pass)) in passes.iter().take(CARDS.most).enumerate() {
        let class = CARDS.class(place);
        writeln!(
            out,
            r#"<article class="card pass {class}" id="pass-{}"><div class="facts">"#,
            id.0
        )?;
        write_facts(out, sums, id, pass)?;
        writeln!(out, "</div>")?;
        if let Some(picture) = &pass.picture {
            write_picture(out, id, picture)?;
        }
        writeln!(out, "</article>")?;
    }
    CARDS.write_ending(out, passes.len())?;
    writeln!(out, "</section>")
}

fn write_facts(out: &mut String, sums: &Sums, id: PassId, pass: &Pass) -> fmt::Result {
    let Pass { amount, runs, .. } = pass;
    let counts = &amount.counts;
    writeln!(out, "<h3>{}</h3>", Name(sums.passes.title(id, &sums.labels)))?;
    if id != PassId::FURTHER {
        writeln!(out, r#"<p class="note">{}</p>"#, attachments(&pass.key))?;
    }
    write!(out, "{}<dl>", columns::bar(amount, sums.frames.total.amount.time))?;
    let figures = [
        ("Work", time(amount.time as f64)),
        ("Runs", count(*runs)),
        ("Each", time(amount.time as f64 / *runs as f64)),
        ("Draws", count(counts.draws)),
        ("Vertices", count(counts.vertices)),
        ("Fragments", count(counts.fragments)),
        ("Shaded", count(counts.shaded_fragments)),
        ("Overdraw", overdraw(counts)),
    ];
    for (name, figure) in figures {
        write!(out, "<div><dt>{name}</dt><dd>{figure}</dd></div>")?;
    }
    write!(out, "</dl><ul>")?;
    let mut shares = Vec::from_iter(&pass.shares);
    shares.sort_by_key(|&(_, &time)| Reverse(time));
    for (&pipeline, &time) in shares.into_iter().take(MOST_SHARES) {
        let share = percent(time, amount.time);
        write!(
            out,
            "<li><span>{share:.0}%</span>{}</li>",
            pipelines::link(sums, pipeline)
        )?;
    }
    writeln!(out, "</ul>")
}

fn attachments(key: &PassKey) -> String {
    let [width, height] = key.size;
    let mut parts = vec![format!("{width} × {height}")];
    for (number, noun) in [(key.samples, "sample"), (key.layers, "layer")] {
        if number > 1 {
            parts.push(count_of(number.into(), noun));
        }
    }
    parts.extend(key.formats.iter().map(|format| format.to_string()));
    parts.join(" · ")
}

fn write_picture(out: &mut String, id: PassId, picture: &Picture) -> fmt::Result {
    let [width, height] = picture.area;
    let size = fitted(picture.area, [340, 240]);
    let images = &*picture.images;
    let caption = match images.target {
        Some(_) => format!("The render area, {width} × {height}"),
        None => "The pass stores nothing".into(),
    };
    writeln!(
        out,
        r#"<figure><svg class="target-{}" {size} role="img" aria-label="The target"></svg>
<figcaption>{caption}</figcaption></figure>
<figure><img class="heat" {size} alt="The heat map" src="{}">
<figcaption>0 <span class="scale"></span> {} for a pixel</figcaption></figure>"#,
        id.0,
        images.heat,
        time(images.top),
    )
}
