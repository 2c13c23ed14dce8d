//! `VK_GOOGLE_display_timing`: frames that wait for their time, and the record of when each was shown.
//!
//! Times are nanoseconds on the clock of timestamps. A frame counts as shown when the window system has it.

use std::collections::VecDeque;
use std::time::Duration;

use ash::vk;
use device::clock::FixedClock;
use system::clock;

use crate::abi::enumerate;

/// No window system tells us of its refreshes, so programs that pace themselves are given the most common rate.
pub const REFRESH_DURATION: u64 = 1_000_000_000 / 60;
/// The longest that a frame waits. A time that is further off is on another clock, and would stop the queue for good.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// The frames whose times are kept for a program that does not ask for them.
const MOST_KEPT: usize = 256;

/// Calls `show` no sooner than the program wants, and tells when that was.
pub fn show_on_time(wanted: vk::PresentTimeGOOGLE, show: impl FnOnce()) -> vk::PastPresentationTimingGOOGLE {
    let wait = Duration::from_nanos(wanted.desired_present_time.saturating_sub(clock::monotonic()));
    let wait = wait.min(LONGEST_WAIT);
    std::thread::sleep(wait);
    show();
    let actual = clock::monotonic();
    vk::PastPresentationTimingGOOGLE {
        present_id: wanted.present_id,
        desired_present_time: wanted.desired_present_time,
        actual_present_time: actual,
        earliest_present_time: actual.saturating_sub(wait.as_nanos() as u64),
        // At the earliest a frame is shown as soon as it is ready, which leaves no margin.
        present_margin: 0,
    }
}

/// Moves a fixed clock to the first refresh at which a frame may be shown, and tells when that is.
pub fn show_on_fixed_clock(clock: &FixedClock, wanted: vk::PresentTimeGOOGLE) -> vk::PastPresentationTimingGOOGLE {
    let actual = clock.advance(|now| {
        let latest = now + LONGEST_WAIT.as_nanos() as u64;
        let due = wanted.desired_present_time.clamp(now + 1, latest);
        due.next_multiple_of(REFRESH_DURATION)
    });
    vk::PastPresentationTimingGOOGLE {
        present_id: wanted.present_id,
        desired_present_time: wanted.desired_present_time,
        actual_present_time: actual,
        earliest_present_time: actual,
        present_margin: 0,
    }
}

/// The times of the frames that the program has not yet asked about, oldest first.
#[derive(Default)]
pub struct History(VecDeque<vk::PastPresentationTimingGOOGLE>);

impl History {
    /// Adds the latest frame.
    pub fn add(&mut self, timing: vk::PastPresentationTimingGOOGLE) {
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(timing);
    }

    /// Answers `vkGetPastPresentationTimingGOOGLE`, which reports each frame once.
    ///
    /// # Safety
    /// Unless null, `out` must point to `*count` items.
    pub unsafe fn report(&mut self, count: &mut u32, out: *mut vk::PastPresentationTimingGOOGLE) -> vk::Result {
        // SAFETY: the caller's promise.
        let outcome = unsafe { enumerate(self.0.iter().copied(), count, out) };
        if !out.is_null() {
            self.0.drain(..*count as usize);
        }
        outcome
    }
}
