//! The calls that are ready to run, gathered by the code that they need.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::frames::Frame;

pub(super) struct Queues {
    queues: Vec<Vec<Frame>>,
    /// The numbers of those that are not empty.
    ready: BinaryHeap<Reverse<u32>>,
}

impl Queues {
    pub fn new(count: u32) -> Self {
        Self {
            queues: vec![Vec::new(); count as usize],
            ready: BinaryHeap::new(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, number: u32, frame: Frame) {
        let queue = &mut self.queues[number as usize];
        if queue.is_empty() {
            self.ready.push(Reverse(number));
        }
        queue.push(frame);
    }

    /// The lowest number of a queue that is not empty.
    pub fn first(&self) -> Option<u32> {
        self.ready.peek().map(|first| first.0)
    }

    /// Moves all the calls of the [first](Self::first) queue to `frames`, in the order of their arrival.
    pub fn take_first(&mut self, frames: &mut Vec<Frame>) {
        frames.clear();
        if let Some(Reverse(number)) = self.ready.pop() {
            std::mem::swap(frames, &mut self.queues[number as usize]);
        }
    }
}
