//! Frames. A present ends one. Until a program first presents, each submission that does work counts as one.

use std::collections::VecDeque;

use crate::amount::{Amount, Counts, Span};

/// The first frames and the latest are kept.
const FIRST_KEPT: usize = 100;
const MOST_KEPT: usize = 500;

#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    /// Counted from 1.
    pub number: u64,
    pub amount: Amount,
    /// The time on the wall for which queues ran its submissions.
    pub queue_time: u64,
    pub compile_time: u64,
    /// From the start of its first submission to the end of its last.
    pub span: Span,
}

#[derive(Clone, Default)]
pub(crate) struct Frames {
    pub kept: VecDeque<Frame>,
    /// All frames and the open one, added up.
    pub total: Frame,
    /// The most that any frame had of each count.
    pub peak: Counts,
    pub count: u64,
    pub are_presented: bool,
    open: Frame,
}

impl Frames {
    /// Adds to the open frame.
    pub fn charge(&mut self, add: impl Fn(&mut Frame)) {
        add(&mut self.open);
        add(&mut self.total);
    }

    pub fn end_submission(&mut self) {
        if !self.are_presented && self.open.amount.counts != Counts::default() {
            self.close();
        }
    }

    /// Ends a frame, and returns it.
    pub fn present(&mut self) -> Frame {
        if !self.are_presented {
            *self = Self {
                total: self.total,
                open: self.total,
                are_presented: true,
                ..Self::default()
            };
        }
        self.close()
    }

    fn close(&mut self) -> Frame {
        self.count += 1;
        let frame = Frame {
            number: self.count,
            ..std::mem::take(&mut self.open)
        };
        self.peak = self.peak.max(&frame.amount.counts);
        if self.kept.len() == MOST_KEPT {
            self.kept.remove(FIRST_KEPT);
        }
        self.kept.push_back(frame);
        frame
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn submit(frames: &mut Frames, draws: u64) {
        frames.charge(|frame| frame.amount.counts.draws += draws);
        frames.end_submission();
    }

    #[test]
    fn the_first_present_gathers_all_submissions_before_it() {
        let mut frames = Frames::default();
        let draws = |frames: &Frames| Vec::from_iter(frames.kept.iter().map(|frame| frame.amount.counts.draws));
        [1, 0, 2].into_iter().for_each(|draws| submit(&mut frames, draws));
        assert_eq!(draws(&frames), [1, 2]);
        frames.present();
        [4, 8].into_iter().for_each(|draws| submit(&mut frames, draws));
        frames.present();
        assert_eq!(draws(&frames), [3, 12]);
    }

    #[test]
    fn the_peak_outlasts_its_frame() {
        let mut frames = Frames::default();
        (1..=2000).for_each(|number| submit(&mut frames, if number == 700 { 9 } else { 1 }));
        let numbers = frames.kept.iter().map(|frame| frame.number);
        assert!(numbers.eq((1..=100).chain(1601..=2000)));
        assert_eq!((frames.peak.draws, frames.total.amount.counts.draws), (9, 2008));
    }
}
