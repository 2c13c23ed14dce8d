//! The state of one lowering, and the dispatch of instructions.

use std::mem::offset_of;

use compiler::ir::analysis::Analysis;
use compiler::ir::{Flags, Inst, InterpolateAt, Op, Program, Rounding, SystemValue, Type, Value, Word};
use reactor::{Backend, Bool, Int, Label, Long, Var, call, fence, for_each_lane, stack_slot};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arithmetic::evaluate;
use super::carry::Carrier;
use super::control::Frame;
use super::memory::{Deferred, Membership};
use super::prologue::Prologue;
use super::value::{Val, spread};
use super::workgroup::Regions;
use super::{InterpolationPoint, Outputs, Stage};
use crate::context::Context;
use crate::context::printf;

/// The longest print format that is kept whole.
const MAX_FORMAT: usize = 1024;

pub(super) struct Emitter<'a> {
    pub program: &'a Program,
    pub prologue: &'a Prologue<'a>,
    pub analysis: &'a Analysis,
    pub stage: &'a mut dyn Stage,
    /// For a value that is not varying, its lane 0.
    pub values: Vec<Option<Val>>,
    /// As `values`.
    pub system: FxHashMap<SystemValue, Int>,
    /// The lanes that are running.
    pub mask: Bool,
    /// Whether `mask` may be empty here. If so, uniform and affine values may be arbitrary.
    pub maybe_empty: bool,
    pub frames: Vec<Frame<'a>>,
    /// Where to go when the device stops.
    pub stopped: Label,
    /// `None` in a shader that cannot have any.
    pub helpers: Option<Var<Bool>>,
    pub discarded: Var<Bool>,
    /// For each resource and element, the first results of the instructions that prefetch its image.
    pub prefetchers: FxHashMap<(u32, u32), Vec<Value>>,
    outputs: Vec<(Word, Var<Int>)>,
    /// The private variables of these lanes.
    pub private: Long,
    /// The lanes in a row of a workgroup, if there are several rows in the routine.
    pub row: Option<usize>,
    /// The back end that the code should suit. It is right on any.
    pub backend: Backend,
    pub deferred: Deferred,
    pub carrier: Carrier<'a>,
    /// Only in a compute shader that is split at its barriers.
    pub regions: Option<Regions<'a>>,
}

impl<'a> Emitter<'a> {
    /// `values` is empty, or what an earlier section has left.
    pub fn new(
        prologue: &'a Prologue<'a>,
        analysis: &'a Analysis,
        stage: &'a mut dyn Stage,
        mut values: Vec<Option<Val>>,
    ) -> Self {
        let program = prologue.shader.program();
        values.resize(program.value_count(), None);
        Emitter {
            program,
            prologue,
            analysis,
            stage,
            values,
            system: FxHashMap::default(),
            prefetchers: FxHashMap::default(),
            mask: Bool::from(true),
            maybe_empty: false,
            frames: Vec::new(),
            stopped: Label::new(),
            helpers: None,
            discarded: Var::varying(Bool::from(false)),
            outputs: prologue
                .shader
                .info()
                .outputs
                .iter()
                .map(|word| (word, Var::varying(Int::from(0))))
                .collect(),
            private: prologue.private,
            row: None,
            backend: Backend::current(),
            deferred: Deferred::default(),
            carrier: Carrier::new(&[], 0.into()),
            regions: None,
        }
    }

    /// The value as `values` holds it.
    pub fn held(&self, value: Value) -> Val {
        match self.program.as_constant(value) {
            Some(bits) => Val::constant(self.program.ty(value), bits),
            None => self.values[value.index()].expect("a value is defined before it is used"),
        }
    }

    /// Lane 0 of a value.
    pub fn first(&self, value: Value) -> Val {
        self.held(value).extract(Int::from(0))
    }

    /// All lanes of a value.
    pub fn get(&self, value: Value) -> Val {
        match self.analysis.fact(value).pattern() {
            Some(pattern) => spread(self.held(value).int(), pattern).into(),
            None => self.held(value),
        }
    }

    /// A value in the form that `destination` is held in.
    pub fn get_as(&self, value: Value, destination: Value) -> Val {
        if self.analysis.fact(destination).is_varying() {
            self.get(value)
        } else {
            self.first(value)
        }
    }

    pub fn set(&mut self, value: Value, to: Val) {
        self.values[value.index()] = Some(to);
    }

    /// The running lanes that may have side effects.
    pub fn effect_mask(&self) -> Bool {
        self.helpers.map_or(self.mask, |helpers| self.mask & !helpers.get())
    }

    pub fn outputs(&self) -> Outputs {
        Outputs(self.outputs.iter().map(|&(word, var)| (word, var.get())).collect())
    }

    pub fn output(&self, word: Word) -> Var<Int> {
        self.outputs
            .iter()
            .find(|output| output.0 == word)
            .expect("found by the scan")
            .1
    }

    /// Turns lanes into helpers whose outputs are dropped.
    pub fn discard(&self, lanes: Bool) {
        self.helpers
            .into_iter()
            .chain([self.discarded])
            .for_each(|var| var.update(|earlier| earlier | lanes));
    }

    pub fn inst(&mut self, inst: &'a Inst, membership: Membership<'_, 'a>) {
        match inst.op {
            Op::Load(space) => self.load(inst, space, membership),
            Op::Store(space) => self.store(inst, space, membership),
            Op::Atomic(space, op) => self.atomic(inst, space, op),
            Op::Image(ref image) => self.image(inst, image),
            Op::Matrix(ref matrix) => self.matrix(inst, matrix),
            Op::Ray(op) => self.ray_query(inst, op),
            Op::Probe(index) => self.probe(inst, index),
            _ => match inst.results.first() {
                Some(&result) => {
                    let value = self.compute(inst, result);
                    self.set(result, value);
                }
                None => self.effect(inst),
            },
        }
    }

    fn int(&self, inst: &Inst, index: usize) -> Int {
        self.get(inst.args[index]).to_words(Type::I32)[0]
    }

    fn compute(&mut self, inst: &Inst, result: Value) -> Val {
        let ty = self.program.ty(result);
        let word = match inst.op {
            Op::Offset(op) => self.offset(inst, op),
            ref op if op.is_arithmetic() => {
                let args: SmallVec<[Val; 3]> = inst.args.iter().map(|&arg| self.get_as(arg, result)).collect();
                return match inst.flags.contains(Flags::UNROUNDED) {
                    true => evaluate(op, &args, Type::F32, Type::F32),
                    false => evaluate(op, &args, self.program.ty(inst.args[0]), ty),
                };
            }
            Op::System(value) => self.system[&value],
            Op::BufferSize => self.buffer_size(inst),
            Op::StructureAddress => return self.structure_address(inst).into(),
            Op::Input(word) => self.stage.input(word),
            Op::InputAt { first, count } => {
                self.stage
                    .input_at(self.int(inst, 0), first, self.int(inst, 1).min_u(count - 1))
            }
            Op::LoadOutputAt { first, count } => {
                self.stage
                    .load_output_at(self.int(inst, 0), first, self.int(inst, 1).min_u(count - 1))
            }
            Op::Interpolate { first, count, at } => self.interpolate(inst, first, count, at),
            Op::IsHelper => return self.helpers.map_or(Bool::from(false), Var::get).into(),
            Op::Clock => {
                return self
                    .call_helper(offset_of!(Context, clock), &[self.prologue.context])
                    .into();
            }
            _ => return self.across_lanes(inst),
        };
        Val::from_words(ty, &[word])
    }

    fn interpolate(&mut self, inst: &Inst, first: Word, count: u32, at: InterpolateAt) -> Int {
        let place = match at {
            InterpolateAt::Centroid => InterpolationPoint::Centroid,
            InterpolateAt::Sample => InterpolationPoint::Sample(self.int(inst, 1)),
            InterpolateAt::Offset => {
                InterpolationPoint::Offset(self.get(inst.args[1]).float(), self.get(inst.args[2]).float())
            }
        };
        let index = self.int(inst, 0).min_u(count - 1);
        let candidates = index
            .as_constant()
            .map_or(0..count, |index| index as u32..index as u32 + 1);
        candidates.fold(Int::from(0), |other, candidate| {
            index
                .eq(candidate)
                .select(self.stage.interpolate(first.plus(candidate), place).to_bits(), other)
        })
    }

    fn effect(&mut self, inst: &Inst) {
        match inst.op {
            Op::Output(word) => {
                let var = self.output(word);
                let value = self.int(inst, 0);
                let only = self.prologue.stores[word.index()] == 1;
                var.set(if only && self.is_outermost() {
                    value
                } else {
                    self.mask.select(value, var.get())
                });
            }
            Op::OutputAt { first, count } => {
                let vertex = self.int(inst, 0);
                let index = self.int(inst, 1).min_u(count - 1);
                let value = self.int(inst, 2);
                self.stage.store_output_at(vertex, first, index, value, self.mask);
            }
            Op::Discard => self.discard(self.mask),
            Op::EmitVertex(stream) => self.stage.emit_vertex(stream, &self.outputs(), self.mask),
            Op::EndPrimitive(stream) => self.stage.end_primitive(stream, self.mask),
            Op::Fence { device: true } => fence(),
            Op::Print(format) => self.print(inst, &self.program.strings[format as usize]),
            // One thread runs a whole workgroup, patch or tile, and its lanes keep in step.
            Op::Barrier | Op::Fence { device: false } | Op::BeginInterlock | Op::EndInterlock => {}
            _ => unreachable!("{:?} has a result", inst.op),
        }
    }

    /// Calls the helper at a field of the context.
    pub fn call_helper(&self, field: usize, args: &[Long]) -> Long {
        call(self.prologue.context.at(field).constant().load(), args)
    }

    fn print(&mut self, inst: &Inst, format: &str) {
        let format = &format.as_bytes()[..format.len().min(MAX_FORMAT)];
        // A slot is aligned to its size, and a list has to be aligned even when it is empty.
        let text = self.staging();
        let args = stack_slot(16 * inst.args.len().max(1));
        for_each_lane(self.effect_mask(), |lane| {
            for (index, chunk) in format.chunks(8).enumerate() {
                let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                text.at(8 * index).store(Long::from(bits));
            }
            for (index, &arg) in inst.args.iter().enumerate() {
                let value = self.get(arg).extract(lane);
                let ty = self.program.ty(arg);
                let (class, bits) = match value {
                    Val::Bool(value) => (32, value.to_int().extend_u()),
                    Val::Int(value) => (ty.bits().into(), value.extend_u()),
                    Val::Long(value) => (64, value),
                    _ => {
                        let wide = evaluate(&Op::FConvert(Rounding::NearestEven), &[value], ty, Type::F64);
                        (printf::FLOAT, wide.double().to_bits())
                    }
                };
                args.at(16 * index).store(Long::from(class));
                args.at(16 * index + 8).store(bits);
            }
            self.call_helper(
                offset_of!(Context, print),
                &[text, format.len().into(), args, inst.args.len().into()],
            );
        });
    }
}
