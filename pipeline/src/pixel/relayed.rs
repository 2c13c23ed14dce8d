//! What the pass that interpolates leaves for the one that shades.

use compiler::ir::{ShaderInfo, SystemValue, Word};
use reactor::{Float, Int, Long};

use super::inputs::Inputs;
use super::packing::MOST_RELAYED;
use crate::lower::{InterpolationPoint, Stage};
use crate::relay::Record;
use crate::vertex::draw_value;

/// The inputs that have a slot in each record.
pub struct Slots {
    words: Vec<Word>,
    system_values: Vec<SystemValue>,
}

impl Slots {
    pub fn new(info: &ShaderInfo) -> Self {
        use SystemValue::*;
        let is_of_fragment = |value: &SystemValue| {
            matches!(
                value,
                FragCoord(_) | PointCoord(_) | FrontFacing | SampleId | SamplePosition(_) | SampleMask
            )
        };
        Self {
            words: info.inputs.iter().take(MOST_RELAYED).collect(),
            system_values: info.system_values.iter().copied().filter(is_of_fragment).collect(),
        }
    }

    /// The number of slots.
    pub fn count(&self) -> usize {
        self.words.len() + self.system_values.len()
    }

    /// Computes all the inputs into a record.
    pub fn fill(&self, record: Record, inputs: &mut Inputs) {
        for (slot, &word) in self.words.iter().enumerate() {
            record.vector(slot).store(inputs.input(word));
        }
        for (slot, &value) in (self.words.len()..).zip(&self.system_values) {
            record.vector(slot).store(inputs.system_value(value));
        }
    }
}

/// The fragment shader's view of a record.
pub struct Relayed<'a> {
    pub slots: &'a Slots,
    pub record: Record,
    pub draw: Long,
    /// The source of all that has no slot. A shader that [is detached](super::packing::is_detached) needs none.
    pub rest: Option<&'a mut dyn Stage>,
}

impl Relayed<'_> {
    fn rest(&mut self) -> &mut dyn Stage {
        *self.rest.as_mut().expect("a detached shader reads only slots")
    }
}

impl Stage for Relayed<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match self.slots.system_values.iter().position(|&own| own == value) {
            Some(index) => self.record.vector(self.slots.words.len() + index).load(),
            None => draw_value(self.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        match self.slots.words.iter().position(|&own| own == word) {
            Some(slot) => self.record.vector(slot).load(),
            None => self.rest().input(word),
        }
    }

    fn interpolate(&mut self, word: Word, place: InterpolationPoint) -> Float {
        self.rest().interpolate(word, place)
    }

    fn attachment_layer(&mut self) -> Int {
        self.rest().attachment_layer()
    }
}
