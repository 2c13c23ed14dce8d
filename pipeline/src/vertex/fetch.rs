//! The vertex routine: fetches attributes, runs the vertex shader, and stores its outputs.

use ash::vk;
use compiler::Shader;
use compiler::ir::{LOCATIONS, SystemValue, Word};
use reactor::{Int, Long, for_range, lanes};
use smallvec::SmallVec;

use super::attributes::{Fetcher, Input};
use super::{Destination, draw_value, environment, lanes_for, prefetch_output};
use crate::draw::DrawArguments;
use crate::format::Format;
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
    /// The instance of each vertex. Unless the key mixes instances, the first stands for all.
    pub instances: *const u32,
    pub count: u32,
    pub output: *mut u8,
}

/// All that the code of a vertex routine depends on.
#[derive(Hash)]
pub struct VertexKey<'a> {
    shader: ShaderKey<'a>,
    /// The attributes that the shader reads.
    attributes: SmallVec<[Input; 8]>,
    /// Whether lanes may differ in their instance. If not, what depends only on the instance is computed once.
    mixes_instances: bool,
    destination: Destination,
}

impl<'a> VertexKey<'a> {
    /// The key of a shader with these inputs.
    pub fn new(key: ShaderKey<'a>, input: &VertexInput, destination: Destination, mixes_instances: bool) -> Self {
        let inputs = &key.shader.info().inputs;
        let attributes = (0..LOCATIONS)
            .zip(input.attributes)
            .filter(|&(_, a)| a.format != vk::Format::UNDEFINED);
        let used = attributes.filter(|&(location, attribute)| {
            let words = Format::of(attribute.format).map_or(0, |format| format.words().max(4) as u32);
            (0..words).any(|word| inputs.contains(Word::location(location, word)))
        });
        let divisor = |attribute: Attribute| input.divisors[attribute.binding as usize % MAX_VERTEX_INPUTS];
        let attributes: SmallVec<[Input; 8]> = used
            .map(|(location, attribute)| Input {
                location,
                attribute,
                divisor: divisor(attribute),
            })
            .collect();
        let reads_instance = key.shader.info().reads(SystemValue::InstanceIndex)
            || attributes.iter().any(|input| input.divisor.is_some());
        Self {
            shader: key,
            attributes,
            mixes_instances: mixes_instances && reads_instance,
            destination,
        }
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
        let indices: Long = field!(job, VertexJob, indices).load();
        let instances: Long = field!(job, VertexJob, instances).load();
        let output = field!(job, VertexJob, output).load::<Long>();
        let stride = self.destination.layout.stride();
        let bindings = field!(draw, DrawArguments, bindings).load();
        let prologue = Prologue::new(&self.shader, context, bindings);
        let mut sections = Sections::new(&prologue);
        let relay = Relay::new(0, &sections, lanes());
        let last = sections.count() - 1;
        let mut shade = |section: usize, record: Record, first: Int| {
            let from_list = |list: Long| list.at(first * 4).invariant().consecutive().load();
            let fetcher = Fetcher {
                draw,
                zeros: prologue.zeros(),
                index: from_list(indices),
                instance: if self.mixes_instances {
                    from_list(instances)
                } else {
                    instances.at(0).constant().load()
                },
            };
            let words = fetcher.fetch(&self.attributes);
            let mut stage = Vertices { fetcher, words };
            let Environment { active, helpers, .. } = environment(shader, context, draw, first, count);
            let outputs = sections
                .emit(section, record.for_shader, active, helpers, &mut stage)
                .outputs;
            if section == last {
                let batch = output.at(first * stride).pointer();
                prefetch_output(batch, stride as usize);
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
    fetcher: Fetcher,
    words: Vec<(Word, Int)>,
}

impl Stage for Vertices {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::VertexIndex => self.fetcher.index,
            SystemValue::InstanceIndex => self.fetcher.instance,
            _ => draw_value(self.fetcher.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        self.words
            .iter()
            .find(|&&(fetched, _)| fetched == word)
            .map_or(0.into(), |&(_, value)| value)
    }
}
