//! Meshes, textures and picture files that the benchmark and the demo share.

use std::f32::consts::{PI, TAU};
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result};
// Unlike the C library's, these give the same bits on every machine.
use libm::{cosf, sinf};

use crate::*;

/// A grid of quads. A vertex has a point on the unit sphere at location 0, and its place in the grid at location 1.
#[derive(Clone, Copy)]
pub struct Grid<'g> {
    vertices: Buffer<'g>,
    indices: Buffer<'g>,
}

impl<'g> Grid<'g> {
    /// A grid of `n` by `n` quads.
    pub fn new(gpu: &'g Gpu, n: u32) -> Self {
        let vertex = |index: u32| {
            let [s, t] = [index % (n + 1), index / (n + 1)].map(|step| step as f32 / n as f32);
            let ring = sinf(t * PI);
            [ring * cosf(s * TAU), -cosf(t * PI), ring * sinf(s * TAU), s, t]
        };
        let quad = |index: u32| [0, n + 1, 1, 1, n + 1, n + 2].map(|step| index + index / n + step);
        Self {
            vertices: gpu.buffer(&(0..(n + 1) * (n + 1)).map(vertex).collect::<Vec<_>>()),
            indices: gpu.buffer(&(0..n * n).map(quad).collect::<Vec<_>>()),
        }
    }

    /// The same triangles in a random order.
    pub fn scrambled(self) -> Self {
        let mut triangles = self.indices.read::<[u32; 3]>();
        let order = |triangle: &[u32; 3]| {
            triangle
                .iter()
                .fold(0, |hash, index| (hash ^ index).wrapping_mul(0x9e37_79b9))
        };
        triangles.sort_by_key(order);
        self.indices.write(&triangles);
        self
    }

    /// The state for drawing grids with `shaders` in `pass`.
    pub fn state(pass: &Pass<'_>, shaders: &[&Shader]) -> Graphics<'static> {
        let attributes = [(vk::Format::R32G32B32_SFLOAT, 0), (vk::Format::R32G32_SFLOAT, 12)];
        Graphics::new(pass, shaders).vertex_buffer(20, &attributes)
    }

    /// Binds the grid's buffers and returns its number of indices.
    pub fn bind(&self, cmd: &Cmd<'_>) -> u32 {
        cmd.vertices(&[self.vertices])
            .indices(self.indices, vk::IndexType::UINT32);
        self.indices.size as u32 / 4
    }
}

/// A square texture of four bytes a texel, with a box-filtered mip chain. `size` is a power of two.
pub fn mipmapped(gpu: &Gpu, format: vk::Format, size: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Image<'_> {
    let image = gpu.image_with(image_info(format, size, size).mip_levels(size.ilog2() + 1));
    let mut texels: Vec<_> = (0..size * size)
        .map(|index| texel(index % size, index / size))
        .collect();
    for level in 0..=size.ilog2() {
        image.write_level(vk::ImageAspectFlags::COLOR, level, &texels);
        let side = size as usize >> level;
        let half = size as usize >> (level + 1);
        let average = |index: usize| {
            let four = [0, 1, side, side + 1].map(|step| texels[index / half * 2 * side + index % half * 2 + step]);
            std::array::from_fn(|c| ((four.iter().map(|texel| u32::from(texel[c])).sum::<u32>() + 2) / 4) as u8)
        };
        texels = (0..half * half).map(average).collect();
    }
    image
}

/// A sampler that filters the results of comparing with a shadow map.
pub fn shadow_sampler(gpu: &Gpu) -> vk::Sampler {
    let linear = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    gpu.sampler(linear.compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL))
}

/// Rows of red, green, blue and alpha.
#[derive(Debug, PartialEq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: u32,
    /// The rows, from the top.
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// Writes a PNG file.
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut encoder = png::Encoder::new(BufWriter::new(file), self.width, self.pixels.len() as u32 / self.width);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }

    /// Reads a PNG file of eight-bit RGB or RGBA.
    pub fn load(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info()?;
        let mut bytes = vec![0; reader.output_buffer_size().context("the picture is too large")?];
        let info = reader.next_frame(&mut bytes)?;
        let pixel = |bytes: &[u8]| std::array::from_fn(|channel| *bytes.get(channel).unwrap_or(&255));
        Ok(Self {
            width: info.width,
            pixels: bytes.chunks(info.color_type.samples()).map(pixel).collect(),
        })
    }

    /// One pixel.
    pub fn at(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels[(y * self.width + x) as usize]
    }
}
