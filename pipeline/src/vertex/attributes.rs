//! Fetches vertex attributes. One that does not lie wholly within its buffer reads as zeros.
//!
//! The attributes of a binding are fetched together, 16 bytes of each lane's element at a time, after one check of
//! bounds. Only a vector of vertices that comes near the end of a buffer checks and loads each attribute by itself.

use std::mem::offset_of;

use compiler::ir::{SystemValue, Word};
use reactor::{Int, Long, if_else, lanes, load_slots};

use super::draw_value;
use crate::draw::{DrawArguments, VertexBuffer};
use crate::format::memory::load_texel;
use crate::format::{Format, unpack};
use crate::routine::field;
use crate::state::Attribute;

/// The bytes that are loaded at a time.
const SLOT: u64 = 16;

/// An attribute that a shader reads. Its format is known.
#[derive(Clone, Copy, Hash)]
pub(super) struct Input {
    pub location: u32,
    pub attribute: Attribute,
    /// That of its binding, if that has an element for each instance.
    pub divisor: Option<u32>,
}

impl Input {
    fn format(&self) -> &'static Format {
        Format::of(self.attribute.format).expect("a key has only attributes of known formats")
    }

    /// The byte offset in an element of the attribute's end.
    fn end(&self) -> u64 {
        u64::from(self.attribute.offset) + u64::from(self.format().bytes)
    }

    /// The byte offset in an element of each of the attribute's words.
    fn word_offsets(&self) -> impl Iterator<Item = u64> {
        (u64::from(self.attribute.offset)..self.end()).step_by(4)
    }
}

/// The vertices in the lanes.
pub(super) struct Fetcher {
    pub draw: Long,
    /// The address of enough zeros for any attribute.
    pub zeros: Long,
    pub index: Int,
    pub instance: Int,
}

impl Fetcher {
    /// The value of each word of the inputs.
    pub fn fetch(&self, inputs: &[Input]) -> Vec<(Word, Int)> {
        let mut inputs = inputs.to_vec();
        inputs.sort_by_key(|input| (input.attribute.binding, input.attribute.offset));
        let mut fetched = Vec::new();
        for inputs in inputs.chunk_by(|a, b| a.attribute.binding == b.attribute.binding) {
            for (input, words) in inputs.iter().zip(self.elements(&inputs[0]).load(inputs)) {
                let values = match input.format().widest_channel() {
                    64 => words,
                    _ => unpack(input.format(), &words).into(),
                };
                fetched.extend((0..).map(|word| Word::location(input.location, word)).zip(values));
            }
        }
        fetched
    }

    /// Those of an input's binding.
    fn elements(&self, input: &Input) -> Elements {
        let base_instance = draw_value(self.draw, SystemValue::BaseInstance);
        let number = match input.divisor {
            None => self.index,
            Some(0) => base_instance,
            Some(1) => self.instance,
            Some(divisor) => (self.instance - base_instance).div_u(divisor) + base_instance,
        };
        let binding = input.attribute.binding;
        let bindings: Int = field!(self.draw, DrawArguments, vertex_buffer_count).load();
        let buffers: Long = field!(self.draw, DrawArguments, vertex_buffers).load();
        let bound = buffers + binding as usize * size_of::<VertexBuffer>();
        let buffer = bindings.gt_u(binding).select(bound, self.zeros);
        Elements {
            address: buffer.at(offset_of!(VertexBuffer, address)).constant().load(),
            size: buffer.at(offset_of!(VertexBuffer, size)).constant().load(),
            stride: buffer.at(offset_of!(VertexBuffer, stride)).constant().load(),
            number,
            zeros: self.zeros,
        }
    }
}

/// Each lane's element of a vertex buffer.
struct Elements {
    address: Long,
    size: Long,
    /// The low half of the buffer's, so that no offset wraps.
    stride: Int,
    number: Int,
    zeros: Long,
}

impl Elements {
    /// The words of each of the inputs, which are sorted by offset. Bits beyond an attribute's end are arbitrary.
    fn load(&self, inputs: &[Input]) -> Vec<Vec<Int>> {
        let one_by_one = || inputs.iter().map(|input| self.load_checked(input)).collect();
        if self.number.is_uniform() {
            return one_by_one();
        }
        let slots = Slots::cover(inputs);
        let is_inside = self.number.lt_u(self.count_within(slots.end())).all();
        if_else(is_inside, || self.load_slots(inputs, &slots), one_by_one)
    }

    /// The byte offset of an element.
    fn offset(&self, number: Int) -> Long {
        number.extend_u() * self.stride.extend_u()
    }

    /// How many elements have their first `bytes` within the buffer, up to the most that a word can count.
    fn count_within(&self, bytes: u64) -> Int {
        let last = (self.size - bytes).div_u(self.stride.extend_u());
        let count = self
            .stride
            .eq(0)
            .select(Int::from(u32::MAX), (last + 1).min_u(u32::MAX).low());
        self.size.ge_u(bytes).select(count, 0)
    }

    fn load_checked(&self, input: &Input) -> Vec<Int> {
        let offset = self.offset(self.number);
        let is_inside = (offset + input.end()).le_u(self.size);
        let attribute = self.address + offset + input.attribute.offset;
        let place = match self.number.is_uniform() {
            true => is_inside.select(attribute, self.zeros).at(0).constant(),
            false => attribute.at(0).masked(is_inside).invariant(),
        };
        load_texel(place, input.format().bytes).to_vec()
    }

    fn load_slots(&self, inputs: &[Input], slots: &Slots) -> Vec<Vec<Int>> {
        let element = |lane: u32| self.address + self.offset(self.number.extract(lane));
        let elements: Vec<Long> = (0..lanes() as u32).map(element).collect();
        let load = |&start: &u64| load_slots(|lane| elements[lane].at(start as usize).invariant());
        let loaded: Vec<[Int; 4]> = slots.starts.iter().map(load).collect();
        let word = |offset: u64| {
            let (slot, word) = slots.find(offset).expect("the slots cover all words");
            loaded[slot][word]
        };
        let words = |input: &Input| input.word_offsets().map(word).collect();
        inputs.iter().map(words).collect()
    }
}

/// The runs of 16 bytes that are loaded of an element.
struct Slots {
    starts: Vec<u64>,
}

impl Slots {
    /// Few slots that hold all words of the inputs. They end with the last attribute, if there is room before it.
    fn cover(inputs: &[Input]) -> Self {
        let end = inputs.iter().map(Input::end).max().unwrap_or(0);
        let mut slots = Self { starts: Vec::new() };
        for offset in inputs.iter().flat_map(Input::word_offsets) {
            if slots.find(offset).is_none() {
                let overhang = (offset + SLOT).saturating_sub(end);
                slots.starts.push(offset - overhang.min(offset) / 4 * 4);
            }
        }
        slots
    }

    /// The slot that holds the word at a byte offset, and which of its words that is.
    fn find(&self, offset: u64) -> Option<(usize, usize)> {
        let word = |start: u64| (0..4).find(|word| start + 4 * *word as u64 == offset);
        let mut starts = self.starts.iter().enumerate();
        starts.find_map(|(slot, &start)| Some((slot, word(start)?)))
    }

    fn end(&self) -> u64 {
        self.starts.iter().max().map_or(0, |start| start + SLOT)
    }
}
