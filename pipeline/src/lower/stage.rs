//! What a shader needs from the routine that it is part of.

use reactor::{Bool, Float, Int, Long};

use compiler::ir::tracing::FramePart;
use compiler::ir::{SystemValue, Word};

/// Where a fragment input is evaluated.
#[derive(Clone, Copy)]
pub enum InterpolationPoint {
    Centroid,
    Sample(Int),
    /// Pixels from the centre.
    Offset(Float, Float),
}

/// The stage-specific side of a shader. Words and system values are passed as their bits.
///
/// Methods are called in the middle of the shader's control flow, and take arguments that are arbitrary in lanes that
/// do not run. A stage implements those that its kind of shader can use; the others give zero and do nothing.
pub trait Stage {
    /// A system value, uniform where it can be; `FrontFacing` is true if not zero. Each is asked for once, before the
    /// shader's first instruction. `SubgroupSize` and `SubgroupInvocation` are never asked for.
    fn system_value(&mut self, value: SystemValue) -> Int;

    /// An input word.
    fn input(&mut self, _word: Word) -> Int {
        Int::from(0)
    }

    /// Input word `first + index` of a vertex or the patch. `index` is in range, and `vertex` may be anything. Both
    /// are usually constant.
    fn input_at(&mut self, _vertex: Int, _first: Word, _index: Int) -> Int {
        Int::from(0)
    }

    /// As [`Stage::input_at`], for an output of a tessellation control shader.
    fn load_output_at(&mut self, _vertex: Int, _first: Word, _index: Int) -> Int {
        Int::from(0)
    }

    /// Writes an output of a tessellation control shader in the lanes of `mask`. All invocations of a patch must be
    /// in one call of the shader, since a barrier generates no code there.
    fn store_output_at(&mut self, _vertex: Int, _first: Word, _index: Int, _value: Int, _mask: Bool) {}

    /// A fragment input at another place.
    fn interpolate(&mut self, _word: Word, _place: InterpolationPoint) -> Float {
        Float::from(0.0)
    }

    /// Reads an input attachment, given its `InputAttachmentIndex` if it has one, and whether its texels are integers.
    /// If this gives `None` it is read through its descriptor, at the integer part of `FragCoord` and at
    /// [`Stage::attachment_layer`].
    fn read_attachment(&mut self, _index: Option<u32>, _is_integer: bool, _sample: Option<Int>) -> Option<[Int; 4]> {
        None
    }

    /// The layer of input attachments that the fragments read.
    fn attachment_layer(&mut self) -> Int {
        Int::from(0)
    }

    /// For a ray tracing shader, where a part of all frames is, and each lane's offset there. Those of idle lanes are
    /// valid too. The memory has margins, and no invocation uses the frame at offset 0.
    fn frame(&mut self, _part: FramePart) -> (Long, Int) {
        unreachable!("the compiler allows frames only in the stages of ray tracing")
    }

    /// Emits a vertex in the lanes of `mask`. `outputs` has every word of `ShaderInfo::outputs`.
    fn emit_vertex(&mut self, _stream: u32, _outputs: &Outputs, _mask: Bool) {}

    /// Ends the strip in the lanes of `mask`.
    fn end_primitive(&mut self, _stream: u32, _mask: Bool) {}
}

/// The values of the output words that a shader writes.
#[derive(Clone, Debug, Default)]
pub struct Outputs(pub(super) Vec<(Word, Int)>);

impl Outputs {
    /// The bits of a word, uniform or varying; `None` if the shader never writes it.
    pub fn get(&self, word: Word) -> Option<Int> {
        self.0
            .binary_search_by_key(&word, |&(word, _)| word)
            .ok()
            .map(|index| self.0[index].1)
    }

    /// The same words, with what `change` makes of each one's position and value.
    pub fn map(&self, change: impl Fn(usize, Int) -> Int) -> Outputs {
        Outputs(
            self.iter()
                .enumerate()
                .map(|(index, (word, value))| (word, change(index, value)))
                .collect(),
        )
    }

    /// The words in rising order.
    pub fn iter(&self) -> impl Iterator<Item = (Word, Int)> + '_ {
        self.0.iter().copied()
    }
}
