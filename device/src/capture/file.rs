//! Pictures as PNG files.
//!
//! A picture that is not RGBA8 has a preview as its pixels, and its texels in a chunk of our own: one byte with the
//! chunk's version, the `VkFormat` in four little-endian bytes, and then the texels as a zlib stream.

use std::io::{self, Cursor, Read, Write};

use ash::vk;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use pipeline::format::Format;
pub use png::Compression;

use super::Picture;

/// The case of its letters says: optional, private, and to be dropped by an editor that changes the pixels.
const TEXELS_CHUNK: [u8; 4] = *b"swTX";
const TEXELS_VERSION: u8 = 1;
const SIGNATURE_BYTES: usize = 8;
/// A file that claims more pixels than this is damaged.
const MOST_PIXELS: u64 = 1 << 32;

/// Why a file cannot be made or understood.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Encoding(#[from] png::EncodingError),
    #[error("{0}")]
    Decoding(#[from] png::DecodingError),
    #[error("{0}")]
    Zlib(#[from] io::Error),
    #[error("it claims to have {0} by {1} pixels")]
    TooLarge(u32, u32),
    #[error("its texels are stored in version {0}, and this Swiftlet reads version {TEXELS_VERSION}")]
    Version(u8),
    #[error("its texels do not fit its size and format")]
    Texels,
}

impl Picture {
    /// The bytes of a PNG file from which [`Picture::from_png`] makes an equal picture.
    pub fn to_png(&self, compression: Compression) -> Result<Vec<u8>, FileError> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(compression);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.preview().as_flattened())?;
        if !self.is_rgba8() {
            let mut header = vec![TEXELS_VERSION];
            header.extend(self.format.vk.as_raw().to_le_bytes());
            let mut chunk = ZlibEncoder::new(header, flate2::Compression::fast());
            chunk.write_all(&self.texels)?;
            writer.write_chunk(png::chunk::ChunkType(TEXELS_CHUNK), &chunk.finish()?)?;
        }
        writer.finish()?;
        Ok(file)
    }

    /// Reads one of our files, or any other PNG file as RGBA8.
    pub fn from_png(file: &[u8]) -> Result<Self, FileError> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        let length = reader
            .output_buffer_size()
            .filter(|_| u64::from(width) * u64::from(height) < MOST_PIXELS)
            .ok_or(FileError::TooLarge(width, height))?;
        let mut samples = vec![0; length];
        let channels = reader.next_frame(&mut samples)?.color_type.samples();
        reader.finish()?;
        if let Some(chunk) = find_chunk(file, TEXELS_CHUNK) {
            return from_texels([width, height], chunk);
        }
        let pixel = |samples: &[u8]| match *samples {
            [grey] => [grey, grey, grey, u8::MAX],
            [grey, alpha] => [grey, grey, grey, alpha],
            _ => std::array::from_fn(|channel| *samples.get(channel).unwrap_or(&u8::MAX)),
        };
        let pixels = samples.chunks_exact(channels).map(pixel).collect();
        Ok(Self::rgba8([width, height], pixels))
    }
}

fn from_texels(size: [u32; 2], chunk: &[u8]) -> Result<Picture, FileError> {
    let (&version, rest) = chunk.split_first().ok_or(FileError::Texels)?;
    if version != TEXELS_VERSION {
        return Err(FileError::Version(version));
    }
    let (&format, stream) = rest.split_first_chunk().ok_or(FileError::Texels)?;
    let format = Format::of(vk::Format::from_raw(i32::from_le_bytes(format)))
        .filter(|format| format.plane_count() == 1 && format.block == [1, 1] && format.widest_channel() < 64)
        .ok_or(FileError::Texels)?;
    let length = u64::from(size[0]) * u64::from(size[1]) * u64::from(format.bytes);
    let mut texels = Vec::new();
    ZlibDecoder::new(stream).take(length + 1).read_to_end(&mut texels)?;
    if texels.len() as u64 != length {
        return Err(FileError::Texels);
    }
    Ok(Picture::new(format, size, texels))
}

/// The data of the first chunk of a type. `png` passes over those that it does not know.
fn find_chunk(file: &[u8], wanted: [u8; 4]) -> Option<&[u8]> {
    let mut rest = file.get(SIGNATURE_BYTES..)?;
    loop {
        let (&length, after_length) = rest.split_first_chunk()?;
        let (&kind, after_kind) = after_length.split_first_chunk()?;
        let (data, after_data) = after_kind.split_at_checked(u32::from_be_bytes(length) as usize)?;
        if kind == wanted {
            return Some(data);
        }
        let (_checksum, next) = after_data.split_first_chunk::<4>()?;
        rest = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(format: &'static Format) -> Picture {
        let blocks = (0..6 * format.bytes).map(|index| (index * 37) as u8).collect();
        Picture::new(format, [3, 2], blocks)
    }

    #[test]
    fn every_format_comes_back_with_all_its_bits() {
        for format in Format::all().iter().filter(|format| format.plane_count() == 1) {
            let picture = picture(format);
            let file = picture.to_png(Compression::Fast).unwrap();
            assert_eq!(Picture::from_png(&file).unwrap(), picture, "{}", format.name);
        }
    }

    #[test]
    fn a_reference_of_version_1_opens_whole() {
        let picture = Picture::from_png(include_bytes!("../../../tests/stored/reference-1.png")).unwrap();
        let values: Vec<_> = picture.texels().flat_map(|texel| picture.values(texel)).collect();
        assert_eq!((picture.format().name, values), ("R32_SFLOAT", vec![0.25, 7.5]));
    }

    #[test]
    fn a_file_that_is_cut_off_or_of_a_later_version_is_refused() {
        let format = Format::of(vk::Format::R32_SFLOAT).unwrap();
        let mut file = picture(format).to_png(Compression::Fast).unwrap();
        assert!((0..file.len()).all(|length| Picture::from_png(&file[..length]).is_err()));
        let chunk = file.windows(4).position(|name| name == TEXELS_CHUNK).unwrap();
        file[chunk + 4] = 2;
        assert!(matches!(Picture::from_png(&file), Err(FileError::Version(2))));
    }
}
