//! Renders the README's picture through the driver, with no Vulkan loader.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use swiftlet_tests::{Gpu, demo};

/// Render a lit, textured scene through Swiftlet.
#[derive(Parser)]
struct Arguments {
    /// The PNG file to write
    #[arg(default_value = "demo.png")]
    output: PathBuf,
}

fn main() -> Result<()> {
    let Arguments { output } = Arguments::parse();
    demo::render(&Gpu::new(), &demo::compiled_shaders()).save(&output)?;
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("vk_swiftshader_icd.json");
    println!("Wrote {}. To run other programs on Swiftlet:", output.display());
    println!("export VK_ICD_FILENAMES='{}'", manifest.display());
    Ok(())
}
