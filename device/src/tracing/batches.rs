//! Cuts a launch into boxes of neighbouring invocations.

/// The invocations of a batch. More of them fill lanes better, and fewer stay in a core's caches.
const LARGEST: u64 = 256;
/// A small launch has batches as small as this, so that it has enough of them for many workers.
const SMALLEST: u64 = 64;
const ENOUGH_BATCHES: u64 = 256;

pub(super) struct Batches {
    /// Of the launch.
    pub size: [u32; 3],
    /// Of one batch.
    extent: [u32; 3],
}

fn volume(extent: [u32; 3]) -> u64 {
    extent
        .iter()
        .fold(1, |volume, &side| volume.saturating_mul(side.into()))
}

impl Batches {
    /// Batches of no more than `most` invocations, as far as possible of the same extent along each axis.
    pub fn new(size: [u32; 3], most: u64) -> Self {
        let wanted = (volume(size) / ENOUGH_BATCHES).clamp(SMALLEST, LARGEST).min(most);
        let mut extent = [1; 3];
        while 2 * volume(extent) <= wanted
            && let Some(axis) = (0..3)
                .filter(|&axis| extent[axis] < size[axis])
                .min_by_key(|&axis| extent[axis])
        {
            extent[axis] *= 2;
        }
        Self { size, extent }
    }

    /// The most invocations of one batch.
    pub fn length(&self) -> usize {
        volume(self.extent) as usize
    }

    fn counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.size[axis].div_ceil(self.extent[axis]))
    }

    pub fn count(&self) -> usize {
        volume(self.counts()) as usize
    }

    /// The launch ids of a batch, x first.
    pub fn invocations(&self, batch: usize) -> impl Iterator<Item = [u32; 3]> {
        let [columns, rows, _] = self.counts().map(|count| count as usize);
        let place = [batch % columns, batch / columns % rows, batch / columns / rows];
        let along = move |axis: usize| {
            let first = place[axis] as u32 * self.extent[axis];
            first..first + self.extent[axis].min(self.size[axis] - first)
        };
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_hold_each_invocation_once() {
        for (size, most) in [([300, 230, 1], 999), ([1, 1, 70], 999), ([5, 9, 7], 20), ([3, 1, 1], 0)] {
            let batches = Batches::new(size, most);
            assert!(batches.length() as u64 <= most.max(1));
            let mut ids: Vec<_> = (0..batches.count()).flat_map(|at| batches.invocations(at)).collect();
            assert!(ids.iter().all(|id| (0..3).all(|axis| id[axis] < size[axis])));
            assert_eq!(ids.len() as u64, volume(size));
            ids.sort_unstable();
            ids.dedup();
            assert_eq!(ids.len() as u64, volume(size));
        }
    }
}
