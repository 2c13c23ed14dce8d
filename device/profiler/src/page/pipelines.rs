//! The table of pipelines. Few have names, so each shows its shaders and where it drew.

use std::cmp::Reverse;
use std::fmt::{self, Write};
use std::sync::atomic::Ordering::Relaxed;

use super::folding::Folding;
use super::text::{Name, count_of, percent, time};
use super::{columns, passes};
use crate::passes::{Pass, PassId};
use crate::pipelines::{Pipeline, PipelineId, PipelineRow, ShaderUse};
use crate::sums::Sums;

const ROWS: Folding = Folding { unfolded: 8, most: 100 };
/// The shaders and passes that one row lists.
const MOST_SHADERS: usize = 6;
const MOST_PASSES: usize = 4;

/// The pipelines that took time, the costliest first.
fn ranked(sums: &Sums) -> Vec<(PipelineId, &PipelineRow)> {
    let mut rows: Vec<_> = sums.pipelines.rows().filter(|(_, row)| row.amount.time > 0).collect();
    rows.sort_by_key(|(_, row)| Reverse(row.amount.time));
    rows
}

/// The title of a pipeline, which leads to its row.
pub fn link(sums: &Sums, id: PipelineId) -> String {
    let title = Name(sums.pipelines.get(id).title());
    format!(r##"<a href="#pipeline-{}">{title}</a>"##, id.0)
}

pub fn write_costliest(out: &mut String, sums: &Sums) -> fmt::Result {
    let Some((id, row)) = ranked(sums).into_iter().find(|(_, row)| !row.pipeline.is_fixed()) else {
        return Ok(());
    };
    writeln!(
        out,
        r#"<p id="costliest">The costliest pipeline is <b>{}</b>, with {:.1}% of the work.</p>"#,
        link(sums, id),
        percent(row.amount.time, sums.frames.total.amount.time),
    )
}

pub fn write(out: &mut String, sums: &Sums) -> fmt::Result {
    writeln!(
        out,
        r#"<section id="pipelines"><h2>Pipelines</h2>
<p class="note">Work is the processor time of all threads. Each picture shows where the pipeline drew.
<span class="legend"><i class="geometry"></i>geometry <i></i>other work</span></p>
<table><tr><th class="left" colspan="2">Pipeline</th>{}<th>Compiling</th></tr>"#,
        columns::HEADINGS
    )?;
    let rows = ranked(sums);
    for (place, &(id, PipelineRow { pipeline, amount })) in rows.iter().take(ROWS.most).enumerate() {
        let passes = passes_of(sums, id);
        let class = ROWS.class(place);
        write!(
            out,
            r#"<tr class="{class}" id="pipeline-{}"><td class="thumbnail">"#,
            id.0
        )?;
        write_footprint(out, id, &passes)?;
        write!(out, r#"</td><td class="left name">"#)?;
        write_description(out, pipeline)?;
        if !pipeline.is_fixed() && !passes.is_empty() {
            let links = passes.iter().take(MOST_PASSES).map(|&(id, _)| passes::link(sums, id));
            let more = if passes.len() > MOST_PASSES { ", …" } else { "" };
            write!(out, "<p>In {}{more}</p>", Vec::from_iter(links).join(", "))?;
        }
        write!(out, "</td>")?;
        columns::write(out, amount, sums.frames.total.amount.time)?;
        let shaders = pipeline.shaders.iter();
        let compiling: u64 = shaders.map(|used| used.shader.compile_time.load(Relaxed)).sum();
        writeln!(out, "<td>{}</td></tr>", time(compiling as f64))?;
    }
    writeln!(out, "</table>")?;
    ROWS.write_ending(out, rows.len())?;
    writeln!(out, "</section>")
}

/// The passes that a pipeline drew in, by its time in them.
fn passes_of(sums: &Sums, pipeline: PipelineId) -> Vec<(PassId, &Pass)> {
    let all = sums.passes.rows();
    let mut passes: Vec<_> = all.filter(|(_, pass)| pass.shares.contains_key(&pipeline)).collect();
    passes.sort_by_key(|(_, pass)| Reverse(pass.shares[&pipeline]));
    passes
}

fn write_footprint(out: &mut String, pipeline: PipelineId, passes: &[(PassId, &Pass)]) -> fmt::Result {
    for (id, pass) in passes {
        if let Some(picture) = &pass.picture
            && let Some(veil) = picture.images.footprints.get(&pipeline)
        {
            let size = passes::fitted(picture.area, [128, 80]);
            return write!(
                out,
                r#"<img class="target-{}" {size} alt="Where it drew" src="{veil}">"#,
                id.0
            );
        }
    }
    Ok(())
}

fn write_description(out: &mut String, pipeline: &Pipeline) -> fmt::Result {
    if pipeline.is_fixed() {
        return write!(out, "{}", pipeline.kind.name());
    }
    write!(out, "<b>{}</b>", Name(pipeline.title()))?;
    if pipeline.name.is_some() {
        write!(out, " <small>{} {}</small>", pipeline.kind.name(), pipeline.fingerprint)?;
    }
    for shader in pipeline.shaders.iter().take(MOST_SHADERS) {
        write_shader(out, shader)?;
    }
    match pipeline.shaders.len().saturating_sub(MOST_SHADERS) {
        0 => Ok(()),
        more => write!(out, "<p>and {}</p>", count_of(more as u64, "more shader")),
    }
}

fn write_shader(out: &mut String, used: &ShaderUse) -> fmt::Result {
    let ShaderUse { stage, shader, .. } = used;
    write!(out, "<p>{stage} <code>{}</code>", used.fingerprint)?;
    let entry = Some(&shader.entry).filter(|entry| !matches!(entry.as_str(), "" | "main"));
    for name in shader.source.iter().chain(entry) {
        write!(out, " <b>{}</b>", Name(name))?;
    }
    write!(out, " · {}", count_of(used.instructions.into(), "instruction"))?;
    if !shader.identifiers.is_empty() {
        let identifiers = Name(shader.identifiers.join(", "));
        write!(out, r#"<code class="identifiers" tabindex="0">{identifiers}</code>"#)?;
    }
    write!(out, "</p>")
}
