//! Adds the probes that tell the sanitizer which buffers and images a shader touches, and what it writes there.
//!
//! Without `Options::check` nothing here emits anything.

use spirv::Op;

use super::Translator;
use super::memory::Member;
use super::pointer::offset_after;
use super::scalar::{Scalar, Scalars};
use crate::ir::probe::{Action, Check};
use crate::ir::{ImageKind, ShaderStage, Space, Type, Word};
use crate::spirv::module::Module;
use crate::spirv::reader::Instruction;

/// Where the fields of a float lie in its highest word.
#[derive(Clone, Copy)]
struct Fields {
    sign: u32,
    exponent: u32,
    /// The highest bit of the fraction. In a NaN that arithmetic has made, no other is set.
    quiet: u32,
}

impl Fields {
    fn of(bits: u32) -> Self {
        let (sign, exponent, quiet) = match bits {
            16 => (0x8000, 0x7C00, 0x200),
            64 => (1 << 31, 0x7FF0_0000, 0x8_0000),
            _ => (1 << 31, 0x7F80_0000, 0x40_0000),
        };
        Self { sign, exponent, quiet }
    }
}

/// The values that a module has among its constants, and so is taken to write on purpose.
#[derive(Clone, Copy, Default)]
pub(super) struct Intended {
    infinity: bool,
    nan: bool,
}

impl Intended {
    /// Integers count too, since some languages can spell these values only as bits.
    pub fn by(module: &Module) -> Self {
        let is_constant = |instruction: &&Instruction| matches!(instruction.op, Op::Constant | Op::SpecConstant);
        let mut intended = Self::default();
        for constant in module.globals().iter().filter(is_constant) {
            let width = module.definition(constant.ty).and_then(|ty| ty.operand(0));
            let (Ok(width), Some(highest)) = (width, constant.operands.last()) else {
                continue;
            };
            let Fields { sign, exponent, quiet } = Fields::of(width);
            intended.infinity |= highest & !sign == exponent;
            intended.nan |= highest & !sign == exponent | quiet;
        }
        intended
    }
}

/// The offset and the bytes of each stretch that `places` cover without a gap.
fn stretches(places: &[Member]) -> Vec<(u32, u32)> {
    let mut places: Vec<_> = places.iter().map(|place| (place.0, place.1.bytes())).collect();
    places.sort_unstable();
    places.dedup_by(|next, stretch| {
        let is_adjacent = stretch.0.checked_add(stretch.1) == Some(next.0);
        if is_adjacent {
            stretch.1 += next.1;
        }
        is_adjacent
    });
    places
}

impl<'a> Translator<'a> {
    /// Tells of a load or an atomic. Stores are told by [`Self::tell_store`], with their values.
    pub(super) fn tell_access(&self, space: Space, address: &[Scalar<'a>], places: &[Member], action: Action) {
        for (offset, bytes) in stretches(places) {
            let mut start = Scalars::from_slice(address);
            if let Some(last) = start.last_mut() {
                *last = offset_after(space, *last, offset);
            }
            self.tell_bytes(space, &start, bytes, action, self.emitter.int(0));
        }
    }

    /// Tells of the store of one scalar.
    pub(super) fn tell_store(&self, space: Space, address: &[Scalar<'a>], value: Scalar<'a>) {
        if self.request.options.check && matches!(space, Space::Buffer | Space::Physical) {
            self.tell_bytes(space, address, value.ty.bytes(), Action::Write, self.digest(value));
            self.check_finite(value);
        }
    }

    fn tell_bytes(&self, space: Space, address: &[Scalar<'a>], bytes: u32, action: Action, digest: Scalar<'a>) {
        match (space, address) {
            (Space::Buffer, &[resource, element, offset]) => {
                let details = [resource, element, offset, digest];
                self.probe(Check::Bound(bytes), action, self.always(), &details);
            }
            (Space::Physical, &[address]) => {
                let [low, high] = address.halves();
                self.probe(Check::Addressed(bytes), action, self.always(), &[low, high, digest]);
            }
            _ => {}
        }
    }

    /// A word that is the same for equal values, and most likely differs for others.
    fn digest(&self, value: Scalar<'a>) -> Scalar<'a> {
        let bits = match value.ty {
            Type::Bool => value.select(self.emitter.int(1), 0),
            ty if ty.is_float() => value.to_bits(),
            _ => value,
        };
        if bits.ty == Type::I64 {
            let [low, high] = bits.halves();
            low + high * 0x2545_F491
        } else {
            bits.resize(Type::I32, false)
        }
    }

    /// Tells of an image instruction. `handle` is its resource and array element.
    pub(super) fn tell_image(&self, kind: ImageKind, handle: &[Scalar<'a>], action: Action) {
        use ImageKind::*;
        let is_query = matches!(kind, Size | Levels | Samples | QueryLod);
        self.probe(Check::Image { is_query }, action, self.always(), handle);
    }

    /// Tells of the last value of an output word, if that is an alpha which lets the attachment show through.
    pub(super) fn tell_output(&self, word: Word, value: Scalar<'a>) {
        let is_alpha = self.info.stage == ShaderStage::Fragment && word == Word::location(0, 3);
        if self.request.options.check && is_alpha && value.ty == Type::F32 {
            self.probe(Check::Translucent, Action::Read, value.less(1.0), &[]);
        }
    }

    /// Checks a value that is about to leave the shader.
    pub(super) fn check_finite(&self, value: Scalar<'a>) {
        if !self.request.options.check || !value.ty.is_float() {
            return;
        }
        let Fields { sign, exponent, quiet } = Fields::of(value.ty.bits());
        let highest = match value.ty {
            Type::F64 => value.to_bits().halves()[1],
            _ => value.to_bits().resize(Type::I32, false),
        };
        let int = |word| self.emitter.int(word);
        let magnitude = highest & int(!sign);
        let is_reported = |bits, is_intended: bool| match is_intended {
            true => !self.always(),
            false => magnitude.equals(int(bits)),
        };
        let is_infinite = is_reported(exponent, self.intended.infinity);
        let is_nan = is_reported(exponent | quiet, self.intended.nan);
        let details = [highest, is_nan.select(int(1), 0)];
        self.probe(Check::NonFinite, Action::Write, is_infinite | is_nan, &details);
    }
}
