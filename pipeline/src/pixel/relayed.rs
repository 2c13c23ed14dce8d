//! What one pass of a pixel routine leaves for the next, in a record for each set of lanes.

use compiler::Shader;
use compiler::ir::{SystemValue, Usage, Word};
use reactor::{Address, Float, Int, Long};

use super::inputs::Inputs;
use super::packing::{MOST_RELAYED, needs_mask};
use crate::lower::{InterpolationPoint, Outputs, Stage};
use crate::relay::Record;
use crate::vertex::draw_value;

/// The slots of a record: the shader's inputs and later its outputs, then the covered lanes if the shader needs them.
pub struct Slots {
    words: Vec<Word>,
    system_values: Vec<SystemValue>,
    outputs: usize,
    has_coverage: bool,
}

impl Slots {
    pub fn new(shader: &Shader) -> Self {
        use SystemValue::*;
        let info = shader.info();
        let is_of_fragment = |value: &SystemValue| {
            matches!(
                value,
                FragCoord(_) | PointCoord(_) | FrontFacing | SampleId | SamplePosition(_) | SampleMask
            )
        };
        Self {
            words: info.inputs.iter().take(MOST_RELAYED).collect(),
            system_values: info.system_values.iter().copied().filter(is_of_fragment).collect(),
            outputs: info.outputs.len(),
            has_coverage: needs_mask(shader) || info.usage.intersects(Usage::DISCARD | Usage::SUBGROUPS),
        }
    }

    /// The number of slots.
    pub fn count(&self) -> usize {
        self.outputs.max(self.words.len() + self.system_values.len()) + usize::from(self.has_coverage)
    }

    /// Where a record has [`crate::raster::fragments::Fragments::covered_bits`], less the lanes that were discarded.
    pub fn covered_bits(&self, record: Record) -> Option<Address> {
        self.has_coverage.then(|| record.vector(self.count() - 1))
    }

    /// Fills some records. Each input is done for all of them before the next, while its vertices' values are at hand.
    pub fn fill(&self, parts: &mut [(Record, Inputs)]) {
        for (record, inputs) in &*parts {
            if let Some(bits) = self.covered_bits(*record) {
                bits.store(inputs.fragments.covered_bits);
            }
        }
        for (slot, &value) in (self.words.len()..).zip(&self.system_values) {
            for (record, inputs) in &mut *parts {
                record.vector(slot).store(inputs.system_value(value));
            }
        }
        for (slot, &word) in self.words.iter().enumerate() {
            for (record, inputs) in &mut *parts {
                record.vector(slot).store(inputs.input(word));
            }
        }
    }
}

/// The outputs of a shader, each with its slot unless it is a constant.
#[derive(Default)]
pub struct KeptOutputs {
    outputs: Outputs,
    slots: Vec<Option<usize>>,
}

impl KeptOutputs {
    pub fn load(&self, record: Record) -> Outputs {
        let load = |slot| record.vector(slot).load();
        self.outputs.map(|index, value| self.slots[index].map_or(value, load))
    }
}

/// The fragment shader's view of a record.
pub struct Relayed<'a> {
    slots: &'a Slots,
    record: Record,
    draw: Long,
    /// The source of all that has no slot. A shader that [is detached](super::packing::is_detached) needs none.
    rest: Option<&'a mut dyn Stage>,
    /// The values that the shader was given from slots.
    loaded: Vec<(Int, usize)>,
}

impl<'a> Relayed<'a> {
    pub fn new(slots: &'a Slots, record: Record, draw: Long, rest: Option<&'a mut dyn Stage>) -> Self {
        Self {
            slots,
            record,
            draw,
            rest,
            loaded: Vec::new(),
        }
    }

    /// Leaves the outputs in the record. An input that the shader only passes on stays where it is.
    pub fn keep(&self, outputs: Outputs) -> KeptOutputs {
        let source = |value: Int| {
            self.loaded
                .iter()
                .find(|loaded| loaded.0 == value)
                .map(|loaded| loaded.1)
        };
        let taken: Vec<usize> = outputs.iter().filter_map(|(_, value)| source(value)).collect();
        let mut free = (0..).filter(|slot| !taken.contains(slot));
        let mut store = |value: Int| free.next().inspect(|&slot| self.record.vector(slot).store(value));
        let slot = |(_, value): (Word, Int)| match value.as_constant() {
            Some(_) => None,
            None => source(value).or_else(|| store(value)),
        };
        let slots = outputs.iter().map(slot).collect();
        KeptOutputs { outputs, slots }
    }

    fn load(&mut self, slot: usize) -> Int {
        let value = self.record.vector(slot).load();
        self.loaded.push((value, slot));
        value
    }

    fn rest(&mut self) -> &mut dyn Stage {
        *self.rest.as_mut().expect("a detached shader reads only slots")
    }
}

impl Stage for Relayed<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match self.slots.system_values.iter().position(|&own| own == value) {
            Some(index) => self.load(self.slots.words.len() + index),
            None => draw_value(self.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        match self.slots.words.iter().position(|&own| own == word) {
            Some(slot) => self.load(slot),
            None => self.rest().input(word),
        }
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        self.rest().input_at(vertex, first, index)
    }

    fn interpolate(&mut self, word: Word, place: InterpolationPoint) -> Float {
        self.rest().interpolate(word, place)
    }

    fn attachment_layer(&mut self) -> Int {
        self.rest().attachment_layer()
    }
}
