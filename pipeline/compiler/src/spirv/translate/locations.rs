//! Assigns the scalars of an input or output variable to words, and records their interpolation and capture.

use spirv::BuiltIn;

use super::builtin;
use super::types::{Kind, Shape, TypeInfo, natural_size};
use crate::ir::io::LOCATIONS;
use crate::ir::{Interpolation, Sampling, ShaderInfo, ShaderStage, Type, Word, XfbOutput};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Error, Result, require};

/// Where a scalar comes from or goes to.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// A 64-bit scalar takes the next word too.
    Word(Word),
    /// A component of a built-in input.
    BuiltIn(BuiltIn, u32),
    /// An element of a built-in array that has no meaning.
    Nothing,
}

/// One scalar of a variable.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// In natural layout.
    pub offset: u32,
    pub ty: Type,
    pub signed: bool,
    pub source: Source,
}

/// Walks the type of one variable, without its per-vertex array.
pub(super) struct Assigner<'a> {
    pub info: &'a mut ShaderInfo,
    pub output: bool,
    /// Whether the entry point has the `Xfb` mode.
    pub captures: bool,
    pub leaves: Vec<Leaf>,
    pub invariant: bool,
    /// Whether the variable belongs to the primitives of a mesh, rather than to its vertices.
    pub per_primitive: bool,
    /// The next free location.
    pub location: Option<u32>,
    /// The next component of the current built-in.
    pub component: u32,
    /// The next offset in the transform feedback buffer, while inside something that is captured.
    pub capture: Option<u32>,
}

impl Assigner<'_> {
    /// Assigns a variable or a member. `inherited` includes its `own` decorations.
    pub fn declare(&mut self, ty: &TypeInfo, offset: u32, own: &Decorations, inherited: &Decorations) -> Result<()> {
        self.location = own.location.or(self.location);
        self.component = 0;
        self.invariant |= self.output && own.invariant;
        self.per_primitive |= own.per_primitive || own.built_in.is_some_and(|number| !builtin::is_per_vertex(number));
        let outer = self.capture;
        self.capture = own.offset.filter(|_| self.captures && self.output).or(outer);
        self.assign(ty, offset, inherited)?;
        self.capture = self.capture.filter(|_| outer.is_some());
        Ok(())
    }

    fn assign(&mut self, ty: &TypeInfo, offset: u32, decorations: &Decorations) -> Result<()> {
        self.capture = self
            .capture
            .map(|at| at.checked_next_multiple_of(ty.alignment).unwrap_or(at));
        match &ty.kind {
            Kind::Scalar { .. }
            | Kind::Sequence {
                shape: Shape::Vector, ..
            } => self.vector(ty, offset, decorations)?,
            Kind::Sequence { element, length, .. } => {
                let (block, blocks) = element.innermost();
                for index in 0..*length {
                    let mut decorations = *decorations;
                    // Each block of an array is captured to a buffer of its own.
                    if block.is_block() {
                        decorations.xfb_buffer =
                            decorations.xfb_buffer.map(|first| first.saturating_add(index * blocks));
                    }
                    self.assign(element, offset + index * element.size, &decorations)?;
                }
            }
            Kind::Struct(members) => {
                for member in members {
                    let mut inherited = Decorations {
                        component: None,
                        ..*decorations
                    };
                    inherited.merge(&member.decorations);
                    inherited.xfb_buffer = inherited.xfb_buffer.max(decorations.xfb_buffer);
                    self.declare(
                        &member.ty,
                        offset + member.natural_offset,
                        &member.decorations,
                        &inherited,
                    )?;
                }
                self.capture = self
                    .capture
                    .map(|at| at.checked_next_multiple_of(ty.alignment).unwrap_or(at));
            }
            Kind::Pointer { .. } if ty.alignment == 8 => self.vector(ty, offset, decorations)?,
            _ => {
                return Err(Error::invalid(
                    "an input or output has a type that cannot pass between stages",
                ));
            }
        }
        Ok(())
    }

    fn vector(&mut self, vector: &TypeInfo, offset: u32, decorations: &Decorations) -> Result<()> {
        let (ty, signed) = vector.component().unwrap_or((Type::I64, false));
        let width = natural_size(ty) / 4;
        let first = decorations
            .built_in
            .is_none()
            .then(|| self.locate(vector.scalars * width, decorations))
            .transpose()?;
        for index in 0..vector.scalars {
            let source = match (first, decorations.built_in) {
                (Some(first), _) => Source::Word(first.plus(index * width)),
                (_, number) => self.next_of_builtin(number.unwrap_or(0), ty)?,
            };
            if let Source::Word(word) = source {
                (0..width).try_for_each(|half| self.describe(word.plus(half), ty, decorations))?;
            }
            self.leaves.push(Leaf {
                offset: offset + index * width * 4,
                ty,
                signed,
                source,
            });
        }
        Ok(())
    }

    /// Takes the locations for `words` words, and returns the first of those.
    fn locate(&mut self, words: u32, decorations: &Decorations) -> Result<Word> {
        let location = self
            .location
            .ok_or_else(|| Error::invalid("an input or output has no Location"))?;
        let component = decorations.component.unwrap_or(0);
        require(component < 4, "a Component is beyond 3")?;
        let next = location.saturating_add((component + words).div_ceil(4));
        require(next <= LOCATIONS, "an input or output lies beyond the last Location")?;
        self.location = Some(next);
        if decorations.index == Some(1) && self.output && self.info.stage == ShaderStage::Fragment {
            require(next == 1, "only Location 0 has an Index 1")?;
            return Ok(Word::SECOND_COLOR.plus(component));
        }
        let has_patches = matches!(
            self.info.stage,
            ShaderStage::TessellationControl | ShaderStage::TessellationEvaluation
        );
        Ok(if decorations.patch && has_patches {
            Word::patch(location, component)
        } else {
            Word::location(location, component)
        })
    }

    fn next_of_builtin(&mut self, number: u32, ty: Type) -> Result<Source> {
        let builtin = BuiltIn::from_u32(number).ok_or_else(|| Error::unsupported("built-in", number))?;
        let component = self.component;
        self.component += 1;
        self.info.fragment.sample_rate |= matches!(builtin, BuiltIn::SampleId | BuiltIn::SamplePosition);
        self.info.fragment.pixel_rate |= matches!(
            builtin,
            BuiltIn::SampleMask | BuiltIn::FragDepth | BuiltIn::FragStencilRefEXT
        );
        match builtin::words(builtin, self.info.stage, self.output) {
            Some((first, count)) if component < count && ty.bits() <= 32 => Ok(Source::Word(first.plus(component))),
            Some(_) if builtin == BuiltIn::SampleMask => Ok(Source::Nothing),
            Some(_) => Err(Error::invalid("a built-in has too many or too wide components")),
            None if self.output => Err(Error::unsupported("the built-in output", builtin)),
            None => Ok(Source::BuiltIn(builtin, component)),
        }
    }

    fn describe(&mut self, word: Word, ty: Type, decorations: &Decorations) -> Result<()> {
        if self.info.stage == ShaderStage::Fragment && !self.output {
            let sampling = match decorations {
                Decorations { sample: true, .. } => Sampling::Sample,
                Decorations { centroid: true, .. } => Sampling::Centroid,
                _ => Sampling::Center,
            };
            let flat = decorations.flat
                || decorations.per_primitive
                || decorations.per_vertex
                || !matches!(ty, Type::F16 | Type::F32);
            self.info.fragment.sample_rate |= decorations.sample;
            self.info.interpolation.insert(
                word,
                Interpolation {
                    flat,
                    no_perspective: decorations.no_perspective || word >= Word::LINEAR_BARYCENTRIC,
                    sampling,
                },
            );
        }
        let buffer = decorations.xfb_buffer.unwrap_or(0);
        if let Some(stride) = decorations.xfb_stride.filter(|_| self.captures && self.output)
            && let Some(slot) = self.info.xfb_strides.get_mut(buffer as usize)
        {
            *slot = stride;
        }
        if let Some(offset) = self.capture {
            let stream = decorations.stream.unwrap_or(0);
            require(
                buffer < 4 && stream < 4 && offset < 1 << 16,
                "an XfbBuffer, Stream or Offset is out of range",
            )?;
            self.info.xfb_outputs.push(XfbOutput {
                word,
                stream,
                buffer,
                offset,
            });
            self.capture = Some(offset + 4);
        }
        Ok(())
    }
}
