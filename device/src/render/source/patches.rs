//! The phase before binning: runs control and task shaders, and cuts pieces by how much they ask for.
//!
//! A patch may become one primitive or thousands, and a task, which counts as a patch here, any number of meshes. Once
//! that is known, chunks get even work and bounded memory.

use parking_lot::Mutex;
use pipeline::context::Context;

use super::SourceMemory;
use crate::Result;
use crate::render::binning::Front;
use crate::render::binning::bins::Arena;
use crate::render::load::{CHUNK_BYTES, Load};
use crate::render::profile::Stopwatch;
use crate::render::queue::{Patches, Piece, Queue, QueuedDraw};

/// The most work of a piece that has several patches, in primitives.
const PIECE_WORK: u64 = 2048;

/// A stage whose shader chooses how much each patch comes to.
pub trait Amplifier {
    /// The words that the shader leaves for a patch.
    fn patch_words(&self) -> usize;

    /// Runs the shader, which leaves the words of each patch in `output`.
    fn run(&self, work: Amplification, output: &mut [u32]) -> Result<()>;

    /// What a patch comes to, given its words.
    fn load(&self, patch: &[u32]) -> Load;

    /// The chunks to spread a patch over, given its words.
    fn parts(&self, patch: &[u32]) -> u32;
}

/// The patches that an [`Amplifier`] runs on, and a worker's memory for that.
pub struct Amplification<'a> {
    pub draw: &'a QueuedDraw,
    pub piece: &'a Piece,
    pub context: &'a mut Context,
    pub memory: &'a mut SourceMemory,
    pub arena: &'a mut Arena,
}

/// One chunk of the queue, as it was cut before any amplifier had run.
pub struct Job<'a> {
    chunk: usize,
    /// Room for the chunk's patches, and where that starts among all the words.
    words: &'a mut [u32],
    first_word: usize,
    /// What replaces the chunk's pieces, once the job has run.
    pub pieces: Vec<(Piece, Load)>,
}

/// The words that the amplifier leaves for a piece.
fn words_of(queue: &Queue, piece: &Piece) -> usize {
    queue
        .amplifier(piece)
        .map_or(0, |(_, stage)| piece.primitives() as usize * stage.patch_words())
}

/// A job for each chunk. They share out `words`, which grows to hold all patches.
pub fn jobs<'a>(queue: &Queue, words: &'a mut Vec<u32>) -> Vec<Mutex<Job<'a>>> {
    let length = |chunk| queue.chunk(chunk).0.iter().map(|piece| words_of(queue, piece)).sum();
    let lengths: Vec<usize> = (0..queue.chunks()).map(length).collect();
    words.resize(words.len().max(lengths.iter().sum()), 0);

    let mut rest = &mut words[..];
    let mut first_word = 0;
    let mut jobs = Vec::new();
    for (chunk, length) in lengths.into_iter().enumerate() {
        let words = rest.split_off_mut(..length).expect("there is room for all patches");
        jobs.push(Mutex::new(Job {
            chunk,
            words,
            first_word,
            pieces: Vec::new(),
        }));
        first_word += length;
    }
    jobs
}

impl Job<'_> {
    pub fn run(&mut self, front: &mut Front, context: &mut Context, queue: &Queue) -> Result<()> {
        let stopwatch = queue.meter.as_deref().map(Stopwatch::for_chunk);
        let mut start = 0;
        for piece in queue.chunk(self.chunk).0 {
            let Some((draw, stage)) = queue.amplifier(piece) else {
                self.pieces.push((*piece, queue.load(piece)));
                continue;
            };
            if let Some(stopwatch) = &stopwatch {
                stopwatch.switch(draw.entry);
            }
            let words = &mut self.words[start..][..words_of(queue, piece)];
            front.control(context, (draw, stage), piece, words)?;
            cut(piece, stage, words, self.first_word + start, &mut self.pieces);
            start += words.len();
        }
        Ok(())
    }
}

/// Appends pieces of bounded load for the patches in `words`. A patch that exceeds the bound is a piece by itself.
fn cut(whole: &Piece, stage: &dyn Amplifier, words: &[u32], first_word: usize, pieces: &mut Vec<(Piece, Load)>) {
    let fits = |load: Load| load.work <= PIECE_WORK && load.bytes <= CHUNK_BYTES;
    for (index, patch) in words.chunks(stage.patch_words()).enumerate() {
        let load = stage.load(patch);
        match pieces.last_mut() {
            Some((piece, total)) if index > 0 && fits(*total + load) => {
                piece.patches.count += 1;
                *total = *total + load;
            }
            _ => {
                let word = (first_word + index * patch.len()) as u32;
                let patches = Patches {
                    first: index as u32,
                    count: 1,
                    word,
                    parts: stage.parts(patch),
                };
                pieces.push((Piece { patches, ..*whole }, load));
            }
        }
    }
}
