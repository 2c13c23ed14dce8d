//! Image instructions: finds their descriptors, and inlines or calls the code of [`crate::sampler`].

use std::mem::offset_of;

use compiler::ir::{Dimension, ImageInst, ImageKind, ImageUse, Inst, Role, SystemValue, Type};
use reactor::{Bool, Float, Int, Long, Var, while_loop};

use super::descriptor::KeyGroup;
use super::emitter::Emitter;
use super::value::{Val, first_lane, word_count};
use crate::context::Context;
use crate::sampler::{self, Descriptors, Dim, Lod, Method, Operands, Operation, Output, Variant};

/// Further reads of one image are mostly the taps of a filter, which lie in the same patches.
const MOST_PREFETCHERS: usize = 2;
/// The instructions of a shader that remember their levels, each of which takes up to 13 vectors of the stack.
const MOST_REMEMBERING: usize = 16;

/// One run of an image instruction.
#[derive(Clone, Copy)]
struct Run {
    descriptors: Descriptors,
    lanes: Bool,
    /// Whether some of the lanes have other images than the descriptors name. Uniform.
    is_mixed: Bool,
}

impl Emitter<'_> {
    pub(super) fn image(&mut self, inst: &Inst, image: &ImageInst) {
        let ty = inst
            .results
            .first()
            .map_or(Type::I32, |&result| self.program.ty(result));
        let words = match self.read_attachment(inst, image, ty) {
            Some(texel) => texel.to_vec(),
            None => {
                let keys = [
                    self.words(inst, image, Role::Image),
                    self.words(inst, image, Role::Sampler),
                ]
                .concat();
                let results = inst.results.len() * word_count(ty);
                self.for_each_group(&keys, self.mask, results, |this, group| {
                    this.image_with(inst, image, group, ty)
                })
            }
        };
        for (&result, words) in inst.results.iter().zip(words.chunks(word_count(ty))) {
            let value = Val::from_words(ty, words);
            let is_varying = self.analysis.fact(result).is_varying();
            self.set(
                result,
                if is_varying {
                    value
                } else {
                    value.extract(first_lane(self.mask))
                },
            );
        }
    }

    fn words(&self, inst: &Inst, image: &ImageInst, role: Role) -> Vec<Int> {
        image
            .args(&inst.args, role)
            .flat_map(|arg| self.get(arg).to_words(self.program.ty(arg)))
            .collect()
    }

    /// Reads an input attachment that the stage has at hand.
    fn read_attachment(&mut self, inst: &Inst, image: &ImageInst, ty: Type) -> Option<[Int; 4]> {
        let (resource, element) = ImageUse::of(self.program, inst, image)
            .filter(|_| image.dimension == Dimension::Subpass && !image.residency)?
            .image;
        let declared = self.program.resources.get(resource as usize);
        let index = declared.filter(|it| it.addressed_heap().is_none())?.input_attachment;
        let sample = self.words(inst, image, Role::Sample).first().copied();
        self.stage
            .read_attachment(index.map(|index| index.saturating_add(element)), ty.is_int(), sample)
    }

    /// The descriptors that uniform keys name.
    fn descriptors(&self, keys: &[Int]) -> Descriptors {
        let sets = self.prologue.sets;
        Descriptors {
            image: sets.image_or_sampler(keys[0], keys[1], false),
            sampler: if keys.len() > 2 {
                sets.image_or_sampler(keys[2], keys[3], true)
            } else {
                sets.zeros
            },
            cache: Context::image_cache(self.prologue.context),
        }
    }

    /// Runs the instruction for a group of lanes, and for any others that can join it. Gives the result and its lanes.
    fn image_with(&mut self, inst: &Inst, image: &ImageInst, group: KeyGroup, ty: Type) -> (Vec<Int>, Bool) {
        let mut operation = self.operation(inst, image);
        let mut operands = self.operands(inst, image);
        let descriptors = self.descriptors(&group.keys);
        let mut run = Run {
            descriptors,
            lanes: group.lanes,
            is_mixed: false.into(),
        };
        if operation.uses_sampler() && group.others.as_constant() != Some(false) {
            operation.mixed = true;
            operands.image = self.join_others(&mut run, &group);
        }
        let lanes = run.lanes;
        if image.kind.writes() {
            run.lanes &= self.effect_mask();
        }
        let output = self.run_image(inst, image, &operation, &operands, run);
        (self.image_result(inst, image, output, run.lanes, ty), lanes)
    }

    /// Adds to a run the lanes whose images can be mixed with its own, and gives each lane's name for its image.
    fn join_others(&self, run: &mut Run, group: &KeyGroup) -> Int {
        let leader = run.descriptors;
        let names = Var::varying(leader.name_of(&leader));
        let joined = Var::varying(Bool::from(false));
        let untried = Var::varying(group.others);
        while_loop(
            || untried.get().any(),
            || {
                let next = KeyGroup::first(group.all_keys, untried.get());
                let descriptors = self.descriptors(&next.keys);
                let joins = next.lanes & leader.can_lead(&descriptors);
                names.update(|names| joins.select(leader.name_of(&descriptors), names));
                joined.update(|joined| joined | joins);
                untried.set(next.others);
            },
        );
        run.lanes |= joined.get();
        run.is_mixed = joined.get().any();
        names.get()
    }

    fn image_result(&mut self, inst: &Inst, image: &ImageInst, output: Output, mask: Bool, ty: Type) -> Vec<Int> {
        match image.kind {
            ImageKind::Atomic(op) => {
                let (address, in_bounds) = output.address();
                let args: Vec<_> = image.args(&inst.args, Role::Texel).collect();
                self.atomic_at(address, mask & in_bounds, op, &args, inst)
            }
            _ if ty == Type::I64 => (0..4)
                .flat_map(|channel| [output.texel[channel], output.high[channel]])
                .collect(),
            _ => output.texel.to_vec(),
        }
    }

    fn run_image(
        &self,
        inst: &Inst,
        image: &ImageInst,
        operation: &Operation,
        operands: &Operands,
        run: Run,
    ) -> Output {
        let (descriptors, mask) = (run.descriptors, run.lanes);
        let prologue = self.prologue;
        let known =
            ImageUse::of(self.program, inst, image).and_then(|at| prologue.specialization.keys(prologue.shader, at));
        if let Some((image, sampler)) = known {
            let sampler = if operation.uses_sampler() {
                sampler
            } else {
                Default::default()
            };
            return sampler::emit(
                &Variant {
                    operation: *operation,
                    image,
                    sampler,
                },
                descriptors,
                operands,
                mask,
            );
        }
        let code = |mixed| {
            Long::from(super::image_code::encode(
                &Operation { mixed, ..*operation },
                reactor::lanes(),
            ))
        };
        let code = run.is_mixed.select(code(true), code(false));
        let image_key = descriptors.image.at(0).constant().load::<Int>().extend_u();
        let sampler_key = if operation.uses_sampler() {
            descriptors.sampler.at(0).constant().load()
        } else {
            Long::from(0)
        };
        let routine = self.call_helper(
            offset_of!(Context, find_image_routine),
            &[prologue.context, code, image_key, sampler_key],
        );
        sampler::call(routine, operation, descriptors, operands, mask)
    }

    /// Whether an instruction is among the first that read its image.
    fn prefetches(&mut self, inst: &Inst, image: &ImageInst) -> bool {
        if image.residency || !matches!(image.kind, ImageKind::Sample | ImageKind::Fetch | ImageKind::Read) {
            return false;
        }
        let Some((image, &result)) = ImageUse::of(self.program, inst, image).zip(inst.results.first()) else {
            return true;
        };
        let readers = self.prefetchers.entry(image.image).or_default();
        if readers.len() < MOST_PREFETCHERS && !readers.contains(&result) {
            readers.push(result);
        }
        readers.contains(&result)
    }

    /// Whether an instruction is among the first that choose their levels.
    fn remembers(&mut self, method: Method) -> bool {
        let chooses = matches!(method, Method::Sample(lod) if lod != Lod::Zero);
        self.deferred.level_choices += usize::from(chooses);
        chooses && self.deferred.level_choices <= MOST_REMEMBERING
    }

    fn operation(&mut self, inst: &Inst, image: &ImageInst) -> Operation {
        let is_zero = |role| {
            image
                .args(&inst.args, role)
                .all(|arg| self.program.as_constant(arg) == Some(0))
        };
        let dim = match image.dimension {
            Dimension::D1 => Dim::D1,
            Dimension::D2 | Dimension::Subpass => Dim::D2,
            Dimension::D3 => Dim::D3,
            Dimension::Cube => Dim::Cube,
            Dimension::Buffer => Dim::Buffer,
        };
        let four_offsets = image.args(&inst.args, Role::Offset).count() > 3;
        let method = match image.kind {
            ImageKind::Sample if image.has(Role::GradientX) => Method::Sample(Lod::Gradients),
            ImageKind::Sample if image.has(Role::Lod) && is_zero(Role::Lod) => Method::Sample(Lod::Zero),
            ImageKind::Sample if image.has(Role::Lod) => Method::Sample(Lod::Explicit),
            ImageKind::Sample if image.has(Role::Bias) => Method::Sample(Lod::Bias),
            ImageKind::Sample => Method::Sample(Lod::Implicit),
            ImageKind::Gather(channel) => Method::Gather {
                channel: channel as u8,
                offsets: four_offsets,
            },
            ImageKind::Fetch => Method::Fetch,
            ImageKind::Read => Method::Read,
            ImageKind::Write => Method::Write,
            ImageKind::Atomic(_) => Method::Address,
            ImageKind::Size => Method::QuerySize,
            ImageKind::Levels => Method::QueryLevels,
            ImageKind::Samples => Method::QuerySamples,
            ImageKind::QueryLod => Method::QueryLod,
        };
        let used = inst.results.iter().rev().fold(0, |bits, result| {
            bits << 1 | u8::from(self.prologue.used[result.index()])
        });
        Operation {
            method,
            dim,
            arrayed: image.arrayed || image.dimension == Dimension::Subpass,
            multisampled: image.multisampled,
            compare: image.has(Role::Dref),
            offset: !four_offsets && !is_zero(Role::Offset),
            min_lod: image.has(Role::MinLod),
            mixed: false,
            residency: image.residency,
            prefetch: self.prefetches(inst, image),
            remembers: self.remembers(method),
            channels: if matches!(method, Method::Sample(_) | Method::Fetch | Method::Read) {
                used
            } else {
                0xf
            },
        }
    }

    fn operands(&mut self, inst: &Inst, image: &ImageInst) -> Operands {
        fn padded<const N: usize>(words: &[Int]) -> [Int; N] {
            std::array::from_fn(|index| words.get(index).copied().unwrap_or(Int::from(0)))
        }
        let mut coordinates = self.words(inst, image, Role::Coordinate);
        if image.dimension == Dimension::Subpass {
            let pixel = |axis| self.system[&SystemValue::FragCoord(axis)].as_float().to_int_s();
            let [x, y] = self.stage.attachment_pixel([pixel(0), pixel(1)]);
            coordinates = vec![x, y, self.stage.attachment_layer()];
        }
        let words = |role| self.words(inst, image, role);
        let one = |role| padded::<1>(&words(role))[0];
        let gradient = |role| -> [Float; 3] { padded(&words(role)).map(Int::as_float) };
        let offsets = words(Role::Offset);
        let each = if offsets.len() > 3 { offsets.len() / 4 } else { 3 };
        Operands {
            coordinates: padded(&coordinates),
            lod: one(if image.has(Role::Lod) { Role::Lod } else { Role::Bias }),
            gradients: [gradient(Role::GradientX), gradient(Role::GradientY)],
            min_lod: one(Role::MinLod).as_float(),
            reference: one(Role::Dref).as_float(),
            offsets: std::array::from_fn(|index| padded(offsets.chunks(each).nth(index).unwrap_or_default())),
            sample: one(Role::Sample),
            image: 0.into(),
            texel: padded(&if image.kind == ImageKind::Write {
                words(Role::Texel)
            } else {
                Vec::new()
            }),
        }
    }
}
