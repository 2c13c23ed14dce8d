//! The routine of a compute shader, which runs a range of workgroups.
//!
//! The workgroups that run together (see [`Layout`]) are one *item*. Items are numbered along x, then y, then z.

use std::mem::offset_of;

use compiler::Shader;
use reactor::{Function, Int, Label, Long, Routine, Var, do_while, jump_if, ret};

pub use crate::lower::workgroup::Layout;
use crate::lower::workgroup::{self, Placement};
use crate::lower::{Prologue, Specialization};

/// The workgroups of a dispatch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// The number of workgroups in each direction.
    pub count: [u32; 3],
}

impl Layout {
    /// The number of items in a dispatch.
    pub fn items(&self, count: [u32; 3]) -> u64 {
        (u64::from(count[0].div_ceil(self.pack)) * u64::from(count[1])).saturating_mul(count[2].into())
    }

    /// The number of lanes that an item occupies.
    pub fn invocations(&self) -> u64 {
        u64::from(self.subgroups() * self.lanes)
    }
}

/// All that a compute routine depends on.
#[derive(Hash)]
pub struct Key<'a>(&'a [u8; 32], &'a Specialization, Layout);

impl<'a> Key<'a> {
    /// The key of what [`generate`] makes from these.
    pub fn new(shader: &'a Shader, specialization: &'a Specialization, layout: Layout) -> Self {
        Key(shader.hash(), specialization, layout)
    }
}

/// Compiles `fn(context, &Bindings, &Grid, first item, number of items) -> u64`.
///
/// The routine returns the scratch memory that it needs in its context. With no items it does nothing else, and any
/// context will do.
pub fn generate(shader: &Shader, specialization: &Specialization, layout: Layout) -> Result<Routine, reactor::Error> {
    let function = Function::build("compute", layout.lanes as usize, |[context, bindings, grid, first, items]| {
        let (end, mut scratch) = (Label::new(), 0);
        jump_if(items.eq(0), end);
        let prologue = Prologue::new(shader, specialization, context, bindings);
        let field = |offset: usize| [0, 4, 8].map(|axis| grid.at(offset + axis).constant().load::<Int>());
        let (base, count) = (field(offset_of!(Grid, base)), field(offset_of!(Grid, count)));
        let (columns, rows) = ((count[0].extend_u() + (layout.pack - 1)).div_u(layout.pack), count[1].extend_u());
        let row = first.div_u(columns);
        let start = [first.rem_u(columns) * layout.pack, row.rem_u(rows), row.div_u(rows)];
        let (place, left) = (start.map(|start| Var::uniform(start.low())), Var::<Long>::uniform(items));
        do_while(|| {
            let [x, y, z] = place.map(Var::get);
            let placement = Placement { id: [base[0] + x, base[1] + y, base[2] + z], count, remaining: count[0] - x };
            scratch = workgroup::emit(&prologue, layout, placement);
            let row_ends = placement.remaining.le_u(layout.pack);
            let plane_ends = row_ends & (y + 1).eq(count[1]);
            place[0].set(row_ends.select(Int::from(0), x + layout.pack));
            place[1].set(plane_ends.select(Int::from(0), y + row_ends.to_int()));
            place[2].set(z + plane_ends.to_int());
            left.update(|left| left - 1);
            left.get().ne(0)
        });
        end.bind();
        ret(scratch);
    });
    function.compile(layout.backend)
}
