//! The usual form of a pixel routine: a batch of fragments goes through one loop that interpolates, one for each
//! section of the shader, and one that tests and writes.

use compiler::ir::Usage;
use reactor::Int;

use super::batch::Batch;
use super::packing::is_detached;
use super::relayed::{KeptOutputs, Relayed, Slots};
use super::{Shading, Unit, shade};
use crate::lower::{Prologue, Sections, Stage};
use crate::relay::{Record, Relay};

struct Passes<'a> {
    shading: &'a Shading<'a>,
    slots: Slots,
    relay: Relay,
}

pub(super) fn run(shading: &Shading, all: Batch, prologue: &Prologue) {
    let mut sections = Sections::new(prologue);
    let slots = Slots::new(sections.shader());
    let relay = Relay::new(slots.count(), &sections, Batch::step());
    let passes = Passes { shading, slots, relay };
    all.for_each_batch(passes.relay.capacity, |batch| {
        shading.for_each_unit(|unit| passes.interpolate(batch, unit));
        let mut outputs = KeptOutputs::default();
        for section in 0..sections.count() {
            outputs = passes.shade(batch, &mut sections, section);
        }
        shading.for_each_unit(|unit| passes.finish(batch, unit, &outputs));
    });
}

impl Passes<'_> {
    fn interpolate(&self, batch: Batch, unit: Unit) {
        let next = self.relay.records();
        batch.for_each_sharing_primitives(unit, |parts| {
            let with_record = |fragments| (next(), self.shading.inputs_of_pixels(fragments));
            self.slots.fill(&mut Vec::from_iter(parts.iter().map(with_record)));
        });
    }

    /// Runs a section of the shader. Only the last has outputs.
    fn shade(&self, batch: Batch, sections: &mut Sections, section: usize) -> KeptOutputs {
        let shading = self.shading;
        let next = self.relay.records();
        let mut outputs = KeptOutputs::default();
        if is_detached(sections.shader().info()) {
            batch.for_each_step(|| outputs = self.shade_record(sections, section, next(), None));
            return outputs;
        }
        // The routine of such a shader takes one kind of list.
        let unit = if shading.packing.has_quads() {
            Unit::Quad
        } else {
            Unit::Block
        };
        batch.for_each(unit, |fragments| {
            let mut inputs = shading.inputs_of_pixels(&fragments);
            outputs = self.shade_record(sections, section, next(), Some(&mut inputs));
        });
        outputs
    }

    fn shade_record(
        &self,
        sections: &mut Sections,
        section: usize,
        record: Record,
        rest: Option<&mut dyn Stage>,
    ) -> KeptOutputs {
        let rest = rest.map(|rest| rest as &mut dyn Stage);
        let mut stage = Relayed::new(&self.slots, record, self.shading.draw, rest);
        let bits = self.slots.covered_bits(record);
        let covered = bits.map_or(true.into(), |bits| bits.load::<Int>().gt_s(0));
        let mut outputs = KeptOutputs::default();
        self.shading.if_covered(covered, || {
            let outcome = shade(sections, section, record.for_shader, &mut stage, covered);
            if section + 1 < sections.count() {
                return;
            }
            outputs = stage.keep(outcome.outputs);
            if let Some(bits) = bits.filter(|_| sections.shader().info().usage.contains(Usage::DISCARD)) {
                bits.store(outcome.discarded.select(Int::from(0), bits.load::<Int>()));
            }
        });
        outputs
    }

    fn finish(&self, batch: Batch, unit: Unit, outputs: &KeptOutputs) {
        let next = self.relay.records();
        batch.for_each(unit, |mut fragments| {
            let record = next();
            if let Some(bits) = self.slots.covered_bits(record) {
                fragments.covered_bits = bits.load();
            }
            let inputs = self.shading.inputs_of_pixels(&fragments);
            self.shading
                .finish(&inputs, &outputs.load(record), inputs.coverage.clone());
        });
    }
}
