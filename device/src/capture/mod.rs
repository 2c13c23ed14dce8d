//! Capturing frames: they are counted, the chosen ones are saved, and the process may end after some.
//!
//! [`Sources`] says what counts as a frame. Those of one name in one process are a *series*, and are numbered from 0.

mod file;
mod picture;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

pub use self::file::{Compression, FileError};
pub use self::picture::Picture;
use crate::image::Surface;
use crate::journal::{self, Event, Process};
use crate::settings::{CaptureSettings, SeriesName, Size, Sources};
use crate::transfer::{Direction, Region, as_surface};

/// The frames of each series so far. It stays locked while one is saved, so that stopping cuts none off.
static COUNTS: Mutex<BTreeMap<SeriesName, u64>> = Mutex::new(BTreeMap::new());

/// The part of a frame's name that tells it from the others of its series. Without a number it is the last.
pub fn label(number: Option<u64>) -> String {
    number.map_or("last".into(), |number| format!("{number:06}"))
}

/// Counts an image as a frame if the settings say so. `picture` is called only if it is to be saved.
///
/// A failure to save it is logged, and the program carries on.
pub fn frame(settings: &CaptureSettings, source: Sources, size: [u32; 2], picture: impl FnOnce() -> Picture) {
    if !settings.sources.contains(source) || settings.size.is_some_and(|wanted| wanted != Size(size)) {
        return;
    }
    let mut counts = COUNTS.lock();
    let count = counts.entry(settings.name.clone()).or_default();
    let number = *count;
    *count += 1;

    let by_number = settings.frames.contains(number).then_some(Some(number));
    let numbers = Vec::from_iter(by_number.into_iter().chain(settings.frames.last.then_some(None)));
    if let Some(folder) = settings.folder.as_ref().filter(|_| !numbers.is_empty())
        && let Err(error) = save(folder, &settings.name, &numbers, &picture())
    {
        log::error!("SWIFTLET_CAPTURE: cannot write frame {number} in {folder:?}: {error}");
    }
    if settings.stop_after.is_some_and(|limit| *count == limit.get()) {
        stop();
    }
}

/// Offers a box of an image as a frame, with its slices one below the other.
///
/// # Safety
/// The image must be alive, and nothing may be writing to the box.
pub unsafe fn image(settings: &CaptureSettings, source: Sources, region: &Region) {
    let [columns, rows, slices] = region.size;
    if region.size.contains(&0) {
        return;
    }
    frame(settings, source, [columns, rows], || {
        let format = region.surface.format;
        let row_bytes = columns as usize * format.bytes as usize;
        let mut texels = Vec::new();
        let mut append = |slice: Surface| {
            for row in 0..rows {
                let start = slice.block_address(0, row, 0) as *const u8;
                // SAFETY: the row is one of the box, in ordinary memory that nothing writes to.
                texels.extend_from_slice(unsafe { std::slice::from_raw_parts(start, row_bytes) });
            }
        };
        let [x, y, first] = region.origin;
        for slice in first..first + slices {
            // SAFETY: the caller's promise, and a region lies within its surface.
            unsafe {
                as_surface(
                    &region.surface,
                    [x, y, slice],
                    [columns, rows],
                    Direction::ToMemory,
                    &mut append,
                );
            }
        }
        Picture::new(format, [columns, rows * slices], texels)
    });
}

/// Offers the bytes of a buffer as a frame.
pub(crate) fn bytes(settings: &CaptureSettings, bytes: &[u8]) {
    if let Some((format, size)) = Picture::shape_of_bytes(bytes.len()) {
        frame(settings, Sources::BUFFER, size, || {
            Picture::new(format, size, bytes.to_vec())
        });
    }
}

fn save(folder: &Path, series: &SeriesName, numbers: &[Option<u64>], picture: &Picture) -> io::Result<()> {
    let png = picture.to_png(Compression::Fast).map_err(io::Error::other)?;
    std::fs::create_dir_all(folder)?;
    for &number in numbers {
        let file = std::path::absolute(folder.join(file_name(series, number)))?;
        system::file::replace(&file, &png)?;
        let series = series.as_str().into();
        journal::record(Event::Frame { series, number, file });
    }
    Ok(())
}

fn file_name(series: &SeriesName, number: Option<u64>) -> PathBuf {
    let Process { id, since } = Process::current();
    // A file that the journal names must outlast a later process with the same id.
    let process = if journal::is_open() {
        format!("{id}.{since}")
    } else {
        id.to_string()
    };
    format!("{}-{process}-{}.png", series.as_str(), label(number)).into()
}

/// Ends the process at once. Its exit handlers would pull memory from under the threads that are still running.
fn stop() -> ! {
    crate::profiling::write_all();
    journal::record(Event::Stop);
    // SAFETY: the function has no requirements.
    unsafe { libc::_exit(0) }
}
