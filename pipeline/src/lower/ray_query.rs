//! Ray queries. Each is a [`Walk`] in private memory, where those of a set of lanes lie one behind the other.
//! A ray tracing shader that suspends has them in its frame.

use compiler::ir::Inst;
use compiler::ir::ray::RayOp;
use compiler::ir::tracing::FramePart;
use reactor::{Int, Long, for_range, lane_index, lanes};

use super::emitter::Emitter;
use super::value::Val;
use crate::ray::{RayLanes, Walk, Walks};

impl Emitter<'_> {
    /// The walks of a query, whose number may differ between lanes and may be anything.
    fn walks(&mut self, query: Int) -> Walks {
        let offset = query.min_u(self.program.ray_queries - 1) * size_of::<Walk>() as u32;
        let (first, offsets) = match self.program.frame.query_offset {
            Some(start) => {
                let (controls, frames) = self.stage.frame(FramePart::Control);
                (controls + start, frames + offset)
            }
            None => (
                self.private + self.prologue.shader.info().query_offset as usize * lanes(),
                offset * lanes() as u32 + lane_index() * size_of::<Walk>() as u32,
            ),
        };
        Walks {
            addresses: first + offsets.extend_u(),
            staging: self.staging(),
        }
    }

    pub(super) fn ray_query(&mut self, inst: &Inst, op: RayOp) {
        let Some(&query) = inst.args.first() else {
            // Lanes that are off read their walks too.
            let count = self.program.ray_queries;
            return for_range(0, count, 1, |query| self.walks(query).reset(true.into()));
        };
        let walks = self.walks(self.get(query).int());
        match op {
            RayOp::ResetAll => unreachable!("it has no arguments"),
            RayOp::Start => walks.start(&self.ray(inst), self.mask),
            RayOp::Confirm => walks.confirm(self.mask),
            RayOp::Generate => walks.generate(self.get(inst.args[1]).float(), self.mask),
            RayOp::Terminate => walks.terminate(self.mask),
            RayOp::Proceed => self.set(inst.results[0], walks.proceed(self.prologue.context, self.mask).into()),
            RayOp::Read(field) => {
                let bits = walks.read(field, self.prologue.zeros());
                let ty = self.program.ty(inst.results[0]);
                self.set(inst.results[0], Val::from_words(ty, &[bits]));
            }
        }
    }

    /// The arguments of [`RayOp::Start`].
    fn ray(&self, inst: &Inst) -> RayLanes {
        let arg = |index: usize| self.get(inst.args[index]);
        let vector = |first: usize| [0, 1, 2].map(|axis| arg(first + axis).float());
        RayLanes {
            structure: arg(1).long(),
            flags: arg(2).int(),
            cull_mask: arg(3).int(),
            origin: vector(4),
            t_min: arg(7).float(),
            direction: vector(8),
            t_max: arg(11).float(),
        }
    }

    /// The address in the descriptor of an acceleration structure.
    pub(super) fn structure_address(&mut self, inst: &Inst) -> Long {
        let keys = [0, 1].map(|index| self.get(inst.args[index]).int());
        let halves = self.for_each_key(&keys, self.mask, 2, |this, keys, _| {
            let address = this.prologue.sets.structure(keys[0], keys[1]);
            vec![address.low(), address.high()]
        });
        Long::join(halves[0], halves[1])
    }
}
