//! The vertex routine: fetches attributes, runs the vertex shader, and stores its outputs.

use std::mem::offset_of;

use ash::vk;
use compiler::Shader;
use compiler::ir::{LOCATIONS, SystemValue, Word};
use reactor::{Address, Int, Long, for_range, lanes};
use smallvec::SmallVec;

use super::{Destination, draw_value, environment, lanes_for};
use crate::draw::{DrawArguments, VertexBuffer};
use crate::format::memory::load_texel;
use crate::format::{Format, Words, unpack};
use crate::lower::{Environment, Prologue, Sections, ShaderKey, Stage};
use crate::relay::{Record, Relay};
use crate::routine::{RoutineKey, field};
use crate::state::{Attribute, MAX_VERTEX_INPUTS, VertexInput};

/// The vertices to shade.
#[repr(C)]
#[derive(Debug)]
pub struct VertexJob {
    pub draw: *const DrawArguments,
    pub indices: *const u32,
    pub instances: *const u32,
    pub count: u32,
    pub output: *mut u8,
}

/// All that the code of a vertex routine depends on.
#[derive(Hash)]
pub struct VertexKey<'a> {
    shader: ShaderKey<'a>,
    /// The attributes that the shader reads: location, source and divisor.
    attributes: SmallVec<[(u32, Attribute, Option<u32>); 8]>,
    /// Whether offsets into the vertex buffers need 64 bits, which halves the speed of fetching.
    large: bool,
    destination: Destination,
}

impl<'a> VertexKey<'a> {
    /// The key of a shader with these inputs.
    pub fn new(key: ShaderKey<'a>, input: &VertexInput, destination: Destination) -> Self {
        let inputs = &key.shader.info().inputs;
        let attributes = (0..LOCATIONS)
            .zip(input.attributes)
            .filter(|&(_, a)| a.format != vk::Format::UNDEFINED);
        let used = attributes.filter(|&(location, attribute)| {
            let words = Format::of(attribute.format).map_or(0, |format| format.words().max(4) as u32);
            (0..words).any(|word| inputs.contains(Word::location(location, word)))
        });
        let divisor = |attribute: Attribute| input.divisors[attribute.binding as usize % MAX_VERTEX_INPUTS];
        let attributes = used
            .map(|(location, attribute)| (location, attribute, divisor(attribute)))
            .collect();
        Self {
            shader: key,
            attributes,
            large: false,
            destination,
        }
    }

    /// The same key for a draw that has, or has no, vertex buffer of 4 GiB or more.
    pub fn with_large_buffers(self, large: bool) -> Self {
        Self { large, ..self }
    }
}

impl RoutineKey for VertexKey<'_> {
    type Job = VertexJob;
    const NAME: &'static str = "vertex";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        lanes_for(self.shader.shader)
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let shader = self.shader.shader;
        let draw: Long = field!(job, VertexJob, draw).load();
        let count: Int = field!(job, VertexJob, count).load();
        let lists: [Long; 2] = [
            field!(job, VertexJob, indices).load(),
            field!(job, VertexJob, instances).load(),
        ];
        let output = field!(job, VertexJob, output).load::<Long>();
        let stride = self.destination.layout.stride();
        let bindings = field!(draw, DrawArguments, bindings).load();
        let prologue = Prologue::new(&self.shader, context, bindings);
        let mut sections = Sections::new(&prologue);
        let relay = Relay::new(0, &sections, lanes());
        let last = sections.count() - 1;
        let mut shade = |section: usize, record: Record, first: Int| {
            let [index, instance] = lists.map(|list| list.at(first * 4).invariant().consecutive().load());
            let mut stage = Vertices {
                draw,
                zeros: prologue.zeros(),
                large: self.large,
                index,
                instance,
                words: Vec::new(),
            };
            self.attributes
                .iter()
                .for_each(|&(location, attribute, divisor)| stage.fetch(location, attribute, divisor));
            let Environment { active, helpers, .. } = environment(shader, context, draw, first, count);
            let outputs = sections
                .emit(section, record.for_shader, active, helpers, &mut stage)
                .outputs;
            if section == last {
                let batch = output.at(first * stride).pointer();
                let draw = self.destination.project.then_some(draw);
                let place = |lane| batch.at(lane * stride as usize);
                self.destination.layout.store(|word| outputs.get(word), draw, place);
            }
        };
        let mut shade_all = |start: Int, end: Int| {
            for section in 0..=last {
                let next = relay.records();
                for_range(start, end, lanes() as u32, |first| shade(section, next(), first));
            }
        };
        match relay.capacity as u32 {
            _ if last == 0 => shade_all(0.into(), count),
            step => for_range(0, count, step, |start| shade_all(start, (start + step).min_u(count))),
        }
        self.shader.scratch()
    }
}

struct Vertices {
    draw: Long,
    zeros: Long,
    large: bool,
    index: Int,
    instance: Int,
    words: Vec<(Word, Int)>,
}

impl Vertices {
    /// An attribute that does not lie wholly within its buffer reads as zeros.
    fn fetch(&mut self, location: u32, attribute: Attribute, divisor: Option<u32>) {
        let Some(format) = Format::of(attribute.format) else {
            return;
        };
        let base_instance = draw_value(self.draw, SystemValue::BaseInstance);
        let element = match divisor {
            None => self.index,
            Some(0) => base_instance,
            Some(1) => self.instance,
            Some(divisor) => (self.instance - base_instance).div_u(divisor) + base_instance,
        };
        let bound = field!(self.draw, DrawArguments, vertex_buffer_count)
            .load::<Int>()
            .gt_u(attribute.binding);
        let buffers: Long = field!(self.draw, DrawArguments, vertex_buffers).load();
        let buffer = buffers
            .at(attribute.binding as usize * size_of::<VertexBuffer>())
            .masked(bound)
            .constant();
        let fields = [
            offset_of!(VertexBuffer, address),
            offset_of!(VertexBuffer, size),
            offset_of!(VertexBuffer, stride),
        ];
        let [address, size, stride] = fields.map(|offset| buffer.at(offset).load::<Long>());

        let end = u64::from(attribute.offset) + u64::from(format.bytes);
        // Gathers are quicker without a mask, so the lanes outside read the first element, or zeros if there is none.
        let first = size.ge_u(end).select(address + attribute.offset, self.zeros);
        let (inside, place) = if self.large {
            let offset = element.extend_u() * stride.low().extend_u();
            let inside = offset.le_u(size - end) & size.ge_u(end);
            (inside, Address::from(first + inside.select(offset, Long::from(0))))
        } else {
            let last = (size - end).min_u(u32::MAX).low();
            // Offsets are 32 bits wide, so the product must not wrap.
            let fits = element.le_u(Int::from(u32::MAX).div_u(stride.low()));
            let offset = element * stride.low();
            let inside = fits & offset.le_u(last) & size.ge_u(end);
            (inside, first.at(inside.select(offset, 0)))
        };
        let words = load_texel(place.invariant(), format.bytes);
        let words: Words = words.into_iter().map(|word| inside.select(word, 0)).collect();
        let values = if format.widest_channel() == 64 {
            words
        } else {
            unpack(format, &words).into()
        };
        self.words
            .extend((0..).map(|word| Word::location(location, word)).zip(values));
    }
}

impl Stage for Vertices {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::VertexIndex => self.index,
            SystemValue::InstanceIndex => self.instance,
            _ => draw_value(self.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        self.words
            .iter()
            .find(|&&(fetched, _)| fetched == word)
            .map_or(0.into(), |&(_, value)| value)
    }
}
