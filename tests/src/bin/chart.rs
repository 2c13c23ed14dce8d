//! Prints the benchmark's kind of chart for speed-ups that were measured elsewhere.

use anyhow::{Context, Result};
use clap::Parser;

/// Prints an SVG chart of speed-ups
#[derive(Parser)]
struct Arguments {
    title: String,
    #[arg(required = true, value_name = "NAME=RATIO")]
    bars: Vec<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut bars = Vec::new();
    for bar in &arguments.bars {
        let parsed = bar
            .split_once('=')
            .and_then(|(name, ratio)| Some((name, ratio.parse().ok()?)));
        bars.push(parsed.with_context(|| format!("{bar:?} is not NAME=RATIO"))?);
    }
    print!("{}", swiftlet_tests::chart::speed_ups(&arguments.title, &bars));
    Ok(())
}
