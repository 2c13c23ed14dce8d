//! The decorations that can change a result, gathered for each id and struct member. All others are ignored.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::error::{Problem, Result};
use super::reader::{Id, Instruction};

macro_rules! decorations {
    (flags { $($flag:ident: $flag_name:ident),* $(,)? } numbers { $($number:ident: $number_name:ident),* $(,)? }) => {
        /// The decorations of one id or member.
        #[derive(Clone, Copy, Debug, Default)]
        pub(super) struct Decorations {
            $(pub $flag: bool,)*
            $(pub $number: Option<u32>,)*
        }

        impl Decorations {
            const NONE: Self = Self { $($flag: false,)* $($number: None,)* };

            /// `words` are the decoration and its operands. Gives `None` for a decoration that is ignored.
            fn parse(words: &[u32]) -> Result<Option<Self>> {
                let mut parsed = Self::NONE;
                let operand = || words.get(1).copied().ok_or(Problem::TooFewOperands(words.len() + 1));
                match Decoration::from_u32(words[0]) {
                    $(Some(Decoration::$flag_name) => parsed.$flag = true,)*
                    $(Some(Decoration::$number_name) => parsed.$number = Some(operand()?),)*
                    _ => return Ok(None),
                }
                Ok(Some(parsed))
            }

            /// Adds the decorations of `other`, which win where both have a number.
            pub fn merge(&mut self, other: &Self) {
                $(self.$flag |= other.$flag;)*
                $(self.$number = other.$number.or(self.$number);)*
            }
        }
    };
}

decorations! {
    flags {
        block: Block, buffer_block: BufferBlock, row_major: RowMajor, no_perspective: NoPerspective, flat: Flat,
        patch: Patch, centroid: Centroid, sample: Sample, invariant: Invariant, volatile: Volatile,
        coherent: Coherent, aliased: Aliased, no_contraction: NoContraction, per_primitive: PerPrimitiveEXT,
        per_vertex: PerVertexKHR, relaxed_precision: RelaxedPrecision, non_writable: NonWritable,
    }
    numbers {
        spec_id: SpecId, array_stride: ArrayStride, matrix_stride: MatrixStride, built_in: BuiltIn, stream: Stream,
        location: Location, component: Component, index: Index, binding: Binding, set: DescriptorSet, offset: Offset,
        xfb_buffer: XfbBuffer, xfb_stride: XfbStride, rounding: FPRoundingMode, fast_math: FPFastMathMode,
        input_attachment: InputAttachmentIndex, array_stride_id: ArrayStrideIdEXT, offset_id: OffsetIdEXT,
    }
}

/// Stands for the id itself where a member index is expected.
const WHOLE: u32 = u32::MAX;

/// The decorations of a module.
#[derive(Default)]
pub(super) struct DecorationTable(FxHashMap<(Id, u32), Decorations>);

impl DecorationTable {
    pub fn of(&self, id: Id) -> &Decorations {
        self.of_member(id, WHOLE)
    }

    pub fn of_member(&self, id: Id, member: u32) -> &Decorations {
        self.0.get(&(id, member)).unwrap_or(&Decorations::NONE)
    }

    /// Takes note of an annotation instruction.
    pub fn record(&mut self, instruction: &Instruction) -> Result<()> {
        match (instruction.op, instruction.operands) {
            (Op::Decorate | Op::DecorateId, [id, words @ ..]) => self.decorate(*id, WHOLE, words)?,
            (Op::MemberDecorate | Op::MemberDecorateIdEXT, [id, member, words @ ..]) => {
                self.decorate(*id, *member, words)?
            }
            (Op::GroupDecorate, [group, targets @ ..]) => {
                let group = *self.of(*group);
                targets.iter().for_each(|&id| self.add(id, WHOLE, &group));
            }
            (Op::GroupMemberDecorate, [group, targets @ ..]) => {
                let (pairs, []) = targets.as_chunks() else {
                    return Err(Problem::TooFewOperands(instruction.operands.len()).into());
                };
                let group = *self.of(*group);
                pairs.iter().for_each(|&[id, member]| self.add(id, member, &group));
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, id: Id, member: u32, words: &[u32]) -> Result<()> {
        if let Some(decorations) = Decorations::parse(words)? {
            self.add(id, member, &decorations);
        }
        Ok(())
    }

    fn add(&mut self, id: Id, member: u32, decorations: &Decorations) {
        self.0.entry((id, member)).or_default().merge(decorations);
    }
}
