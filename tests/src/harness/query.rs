//! Query pools.

use ash::{ext::transform_feedback, vk};

use super::{Cmd, Gpu};

/// A pool with one query.
#[derive(Clone, Copy)]
pub struct Query<'g> {
    gpu: &'g Gpu,
    /// The pool.
    pub pool: vk::QueryPool,
}

impl Gpu {
    /// A pool whose one query is ready to begin. Only pipeline statistics need `statistics`.
    pub fn query(&self, kind: vk::QueryType, statistics: vk::QueryPipelineStatisticFlags) -> Query<'_> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(kind)
            .query_count(1)
            .pipeline_statistics(statistics);
        // SAFETY: the description outlives the call.
        let pool = self.own(
            unsafe { self.device.create_query_pool(&info, None) }.unwrap(),
            ash::Device::destroy_query_pool,
        );
        // SAFETY: recording, and the pool is new.
        self.submit(|cmd| unsafe { cmd.device.cmd_reset_query_pool(cmd.raw, pool, 0, 1) });
        Query { gpu: self, pool }
    }
}

impl Query<'_> {
    /// Counts what `work` records, in the given vertex stream if the kind of query has streams.
    pub fn count(&self, cmd: &Cmd<'_>, stream: u32, work: impl FnOnce()) {
        let indexed = self.gpu.extension(transform_feedback::Device::new);
        // SAFETY: recording, and the query has been reset.
        unsafe { (indexed.fp().cmd_begin_query_indexed_ext)(cmd.raw, self.pool, 0, Default::default(), stream) };
        work();
        // SAFETY: the query was begun above.
        unsafe { (indexed.fp().cmd_end_query_indexed_ext)(cmd.raw, self.pool, 0, stream) };
    }

    /// The `N` numbers of the query, or `None` if it is not available.
    pub fn results<const N: usize>(&self) -> Option<[u64; N]> {
        let mut results = [[0; N]];
        // SAFETY: the driver is told how much room there is.
        let outcome = unsafe {
            self.gpu
                .device
                .get_query_pool_results(self.pool, 0, &mut results, vk::QueryResultFlags::TYPE_64)
        };
        outcome.ok().map(|()| results[0])
    }
}
