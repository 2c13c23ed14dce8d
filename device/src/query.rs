//! Query pools.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ash::vk;
use pipeline::sparse::Holes;
use smallvec::SmallVec;

use crate::clock::Timestamps;
use crate::state::{Counter, Counters};
use crate::{Error, Result};

/// A pool of queries of one type.
pub struct QueryPool {
    ty: vk::QueryType,
    statistics: vk::QueryPipelineStatisticFlags,
    /// Values for each query.
    width: usize,
    values: Vec<AtomicU64>,
    available: Vec<AtomicBool>,
}

impl QueryPool {
    /// A pool of unavailable queries.
    pub fn new(ty: vk::QueryType, count: u32, statistics: vk::QueryPipelineStatisticFlags) -> Result<Self> {
        let width = match ty {
            vk::QueryType::OCCLUSION | vk::QueryType::TIMESTAMP | vk::QueryType::PRIMITIVES_GENERATED_EXT => 1,
            vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => 1,
            vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR
            | vk::QueryType::ACCELERATION_STRUCTURE_SIZE_KHR
            | vk::QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR
            | vk::QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => 1,
            vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => 2,
            vk::QueryType::PIPELINE_STATISTICS => statistics.as_raw().count_ones() as usize,
            _ => return Err(Error::invalid(format!("queries of type {ty:?} are not supported"))),
        };
        Ok(Self {
            ty,
            statistics,
            width,
            values: zeros(count as usize * width)?,
            available: zeros(count as usize)?,
        })
    }

    /// The queries of a range that exist.
    pub fn range(&self, first: u32, count: u32) -> Range<usize> {
        let end = (first as usize + count as usize).min(self.available.len());
        (first as usize).min(end)..end
    }

    fn values(&self, query: usize) -> &[AtomicU64] {
        &self.values[query * self.width..][..self.width]
    }

    /// Makes queries unavailable.
    pub fn reset(&self, queries: Range<usize>) {
        for query in queries {
            self.available[query].store(false, Ordering::SeqCst);
            self.values(query)
                .iter()
                .for_each(|value| value.store(0, Ordering::Relaxed));
        }
    }

    /// Whether all these queries have their results.
    pub fn are_available(&self, queries: Range<usize>) -> bool {
        self.available[queries]
            .iter()
            .all(|available| available.load(Ordering::SeqCst))
    }

    /// Gives the first query its result, and the others, which stand for further views, zero.
    pub(crate) fn finish(&self, queries: Range<usize>, counters: &Counters, stream: u32, timestamps: &mut Timestamps) {
        let counted = |list: &[Counter]| list.iter().map(|&counter| counters.get(counter)).collect();
        let mut result: SmallVec<[u64; 11]> = match self.ty {
            vk::QueryType::TIMESTAMP => [timestamps.read()].into_iter().collect(),
            vk::QueryType::OCCLUSION => counted(&[Counter::SamplesPassed]),
            vk::QueryType::PRIMITIVES_GENERATED_EXT => counted(&[Counter::Generated(stream)]),
            vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT => counted(&[Counter::MeshPrimitives]),
            vk::QueryType::PIPELINE_STATISTICS => (0..u32::BITS)
                .filter(|bit| self.statistics.as_raw() >> bit & 1 != 0)
                .map(|bit| counters.get(Counter::Statistic(bit)))
                .collect(),
            _ => counted(&[Counter::Captured(stream), Counter::CaptureNeeded(stream)]),
        };
        for query in queries {
            for (value, result) in self.values(query).iter().zip(&mut result) {
                value.store(std::mem::take(result), Ordering::Relaxed);
            }
            self.available[query].store(true, Ordering::SeqCst);
        }
    }

    /// Gives a query a result that was not counted.
    pub(crate) fn set(&self, query: usize, result: u64) {
        if let Some(value) = self.values(query).first() {
            value.store(result, Ordering::Relaxed);
        }
        self.available[query].store(true, Ordering::SeqCst);
    }

    /// Writes results, `stride` bytes apart, as far as `out` reaches and not in holes. Returns whether all were available.
    pub fn read(
        &self,
        queries: Range<usize>,
        out: &mut [u8],
        stride: usize,
        flags: vk::QueryResultFlags,
        holes: &Holes,
    ) -> bool {
        let size = if flags.contains(vk::QueryResultFlags::TYPE_64) {
            8
        } else {
            4
        };
        let mut all = true;
        for (index, query) in queries.enumerate() {
            let mut write = |position: usize, value: u64| {
                let start = index.saturating_mul(stride).saturating_add(position * size);
                if let Some(out) = out.get_mut(start..).and_then(|rest| rest.get_mut(..size))
                    && !holes.contains(out.as_ptr() as u64)
                {
                    out.copy_from_slice(&value.to_le_bytes()[..size]);
                }
            };
            let available = self.available[query].load(Ordering::SeqCst);
            all &= available;
            if available || flags.contains(vk::QueryResultFlags::PARTIAL) {
                self.values(query)
                    .iter()
                    .enumerate()
                    .for_each(|(at, value)| write(at, value.load(Ordering::Relaxed)));
            }
            if flags.contains(vk::QueryResultFlags::WITH_AVAILABILITY) {
                write(self.width, available.into());
            }
        }
        all
    }
}

fn zeros<T: Default>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    items.resize_with(count, T::default);
    Ok(items)
}
