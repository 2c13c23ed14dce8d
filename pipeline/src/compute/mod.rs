//! The routine of a compute shader, which runs a range of workgroups.
//!
//! The workgroups that run together (see [`WorkgroupLayout`]) are one *item*. Items are numbered along x, then y,
//! then z.

#[cfg(test)]
mod tests;

use compiler::Shader;
use reactor::{Address, Backend, Int, Long, Var, do_while};

use crate::descriptor::Bindings;
pub use crate::lower::workgroup::WorkgroupLayout;
use crate::lower::workgroup::{self, Placement};
use crate::lower::{Prologue, ShaderKey};
use crate::routine::{RoutineKey, field};

/// The workgroups of a dispatch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// The number of workgroups in each direction.
    pub count: [u32; 3],
}

impl WorkgroupLayout {
    /// The number of items in a dispatch.
    pub fn items(&self, count: [u32; 3]) -> u64 {
        (u64::from(count[0].div_ceil(self.pack)) * u64::from(count[1])).saturating_mul(count[2].into())
    }

    /// The number of lanes that an item occupies.
    pub fn invocations(&self) -> u64 {
        u64::from(self.subgroups() * self.lanes)
    }
}

/// The items of a dispatch that one call runs, of which there is at least one.
#[repr(C)]
#[derive(Debug)]
pub struct ComputeJob {
    pub bindings: *const Bindings,
    pub grid: Grid,
    pub first: u64,
    pub items: u64,
}

/// All that a compute routine depends on.
#[derive(Hash)]
pub struct ComputeKey<'a> {
    pub shader: ShaderKey<'a>,
    pub layout: WorkgroupLayout,
}

impl RoutineKey for ComputeKey<'_> {
    type Job = ComputeJob;
    const NAME: &'static str = "compute";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        self.layout.lanes as usize
    }

    fn backend(&self) -> Backend {
        self.layout.backend
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let prologue = Prologue::new(&self.shader, context, field!(job, ComputeJob, bindings).load());
        let invocations = field!(job, ComputeJob, items).load::<Long>() * self.layout.invocations();
        prologue.with_tallies(invocations, |prologue| self.emit_items(prologue, job))
    }
}

impl ComputeKey<'_> {
    /// Generates the loop over the job's items, and gives the scratch memory that it needs.
    fn emit_items(&self, prologue: &Prologue, job: Long) -> usize {
        let axes = |triple: Address| [0, 1, 2].map(|axis| triple.at(axis * size_of::<u32>()).load::<Int>());
        let base = axes(field!(job, ComputeJob, grid.base));
        let count = axes(field!(job, ComputeJob, grid.count));
        let first: Long = field!(job, ComputeJob, first).load();
        let items: Long = field!(job, ComputeJob, items).load();
        let layout = self.layout;
        let mut scratch = 0;
        let columns = (count[0].extend_u() + (layout.pack - 1)).div_u(layout.pack);
        let rows = count[1].extend_u();
        let row = first.div_u(columns);
        let start = [first.rem_u(columns) * layout.pack, row.rem_u(rows), row.div_u(rows)];
        let place = start.map(|start| Var::uniform(start.low()));
        let left = Var::<Long>::uniform(items);
        do_while(|| {
            let [x, y, z] = place.map(Var::get);
            let placement = Placement {
                id: [base[0] + x, base[1] + y, base[2] + z],
                count,
                remaining: count[0] - x,
                draw_index: 0.into(),
                view: 0.into(),
            };
            scratch = workgroup::emit(prologue, layout, placement);
            let row_ends = placement.remaining.le_u(layout.pack);
            let plane_ends = row_ends & (y + 1).eq(count[1]);
            place[0].set(row_ends.select(Int::from(0), x + layout.pack));
            place[1].set(plane_ends.select(Int::from(0), y + row_ends.to_int()));
            place[2].set(z + plane_ends.to_int());
            left.update(|left| left - 1);
            left.get().ne(0)
        });
        scratch
    }
}
