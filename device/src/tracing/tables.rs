//! Finds shader groups in the shader binding tables.

use bytemuck::{Pod, Zeroable};
use compiler::ir::ShaderStage;

use super::faults::Fault;
use crate::pipelines::{Handle, Members, Tracing};

/// The records of each table that a worker remembers.
const RECENT_RECORDS: usize = 32;

/// A shader binding table: records that each start with the handle of a group.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Table {
    /// The address of the first record, or 0.
    pub address: u64,
    /// The bytes of all records.
    pub size: u64,
    /// The bytes from one record to the next.
    pub stride: u64,
}

/// The arguments of a command that traces rays, laid out as `VkTraceRaysIndirectCommand2KHR`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Launch {
    /// The address and the size of the record of the ray generation shader.
    pub generation: [u64; 2],
    /// The records of miss shaders.
    pub miss: Table,
    /// The records of hit groups.
    pub hit: Table,
    /// The records of callable shaders.
    pub callable: Table,
    /// The invocations along each axis.
    pub size: [u32; 3],
    /// Means nothing.
    pub padding: u32,
}

/// What a record holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    members: Members,
    /// The address of what follows the handle.
    data: u64,
}

/// One shader of a record.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub shader: u32,
    /// The address of the record's data.
    pub data: u64,
}

impl Record {
    #[inline]
    pub fn callee(&self, stage: ShaderStage) -> Option<Callee> {
        let data = self.data;
        self.members.get(stage).map(|shader| Callee { shader, data })
    }
}

/// The tables of a launch, in the order of [`Tables::tables`].
#[derive(Clone, Copy)]
pub(super) enum TableKind {
    Generation,
    Miss,
    Hit,
    Callable,
}

const NAMES: [&str; 4] = ["ray generation", "miss", "hit", "callable"];

/// The tables of a launch, whose memory is alive.
#[derive(Clone)]
pub(super) struct Tables<'a> {
    pipeline: &'a Tracing,
    tables: [Table; NAMES.len()],
    /// For each table, the records that were read last, with their indices. Each worker has a copy of its own.
    recent: [[(u64, Record); RECENT_RECORDS]; NAMES.len()],
}

impl<'a> Tables<'a> {
    /// # Safety
    /// The tables of the launch must be readable during `'a`.
    pub unsafe fn new(pipeline: &'a Tracing, launch: &Launch) -> Self {
        let [address, size] = launch.generation;
        let stride = size;
        Self {
            pipeline,
            tables: [
                Table { address, size, stride },
                launch.miss,
                launch.hit,
                launch.callable,
            ],
            recent: [[(u64::MAX, Record::default()); _]; _],
        }
    }

    /// A record that was read lately.
    #[inline]
    pub fn recall(&self, kind: TableKind, index: u64) -> Option<&Record> {
        let (known, record) = &self.recent[kind as usize][index as usize % RECENT_RECORDS];
        (*known == index).then_some(record)
    }

    /// Reads a record, and remembers it.
    pub fn read(&mut self, kind: TableKind, index: u64) -> Result<Record, Fault> {
        let Table { address, size, stride } = self.tables[kind as usize];
        let table = NAMES[kind as usize];
        let size = if address == 0 { 0 } else { size };
        let end = index.saturating_mul(stride).saturating_add(size_of::<Handle>() as u64);
        if end > size {
            return Err(Fault::Outside { table, index, size });
        }
        let data = address.wrapping_add(end);
        // SAFETY: the handle lies within the table, which the caller of `new` keeps readable. Bytes need no alignment.
        let handle = unsafe { (data as *const Handle).sub(1).read() };
        let members = *self.pipeline.members(&handle).ok_or(Fault::Unknown { table, index })?;
        let record = Record { members, data };
        self.recent[kind as usize][index as usize % RECENT_RECORDS] = (index, record);
        Ok(record)
    }
}
