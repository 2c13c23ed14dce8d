//! What passes between stages: 32-bit words in one numbered space, and the system values that a stage supplies.
//!
//! A 64-bit value takes two words, low half first. A 16-bit value is widened to 32 bits.

use serde::{Deserialize, Serialize};

use super::Type;

/// The number of user locations, of per-vertex and of per-patch data each.
///
/// It is one more than the usual 32, since OpenGL layers keep a location for transform feedback.
pub const LOCATIONS: u32 = 33;
/// The number of clip distances, and of cull distances.
pub const DISTANCES: u32 = 8;

/// The number of a word of stage input or output. Four words from a multiple of 4 are a *slot*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Word(pub u32);

impl Word {
    /// Four words.
    pub const POSITION: Word = Word(LOCATIONS * 4);
    /// [`DISTANCES`] words.
    pub const CLIP_DISTANCE: Word = Word::POSITION.plus(4);
    /// [`DISTANCES`] words.
    pub const CULL_DISTANCE: Word = Word::CLIP_DISTANCE.plus(DISTANCES);
    pub const POINT_SIZE: Word = Word::CULL_DISTANCE.plus(DISTANCES);
    /// Also an input word of fragment shaders, as are the next two.
    pub const LAYER: Word = Word::POINT_SIZE.plus(1);
    pub const VIEWPORT_INDEX: Word = Word::POINT_SIZE.plus(2);
    /// A geometry output and fragment input. Other stages read [`SystemValue::PrimitiveId`].
    pub const PRIMITIVE_ID: Word = Word::POINT_SIZE.plus(3);
    /// The words below this belong to a vertex.
    pub const VERTEX_END: Word = Word::POINT_SIZE.plus(4);
    pub const FRAG_DEPTH: Word = Word::VERTEX_END;
    /// The output. The input is [`SystemValue::SampleMask`].
    pub const SAMPLE_MASK: Word = Word::FRAG_DEPTH.plus(1);
    pub const STENCIL_REF: Word = Word::FRAG_DEPTH.plus(2);
    /// Four words: the colour at location 0, index 1.
    pub const SECOND_COLOR: Word = Word::FRAG_DEPTH.plus(4);
    /// The words from here on belong to a patch, beginning with its user locations.
    pub const PATCH: Word = Word::SECOND_COLOR.plus(4);
    /// Four words.
    pub const TESS_LEVEL_OUTER: Word = Word::PATCH.plus(LOCATIONS * 4);
    /// Two words.
    pub const TESS_LEVEL_INNER: Word = Word::TESS_LEVEL_OUTER.plus(4);
    /// The number of words.
    pub const COUNT: usize = Word::TESS_LEVEL_INNER.plus(4).index();

    /// A component of a user location.
    pub const fn location(location: u32, component: u32) -> Word {
        Word(location * 4 + component)
    }

    /// A component of a per-patch user location.
    pub const fn patch(location: u32, component: u32) -> Word {
        Word::PATCH.plus(location * 4 + component)
    }

    /// The word `count` further on.
    pub const fn plus(self, count: u32) -> Word {
        Word(self.0 + count)
    }

    /// The position in a table of [`Word::COUNT`] entries.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether the word belongs to a patch.
    pub const fn is_patch(self) -> bool {
        self.0 >= Word::PATCH.0
    }
}

/// A set of words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WordSet([u64; Word::COUNT.div_ceil(64)]);

impl WordSet {
    /// Adds a word.
    pub fn insert(&mut self, word: Word) {
        self.0[word.index() / 64] |= 1 << (word.0 % 64);
    }

    /// Whether a word is in the set.
    pub fn contains(&self, word: Word) -> bool {
        self.0
            .get(word.index() / 64)
            .is_some_and(|bits| bits >> (word.0 % 64) & 1 != 0)
    }

    /// The words in rising order.
    pub fn iter(&self) -> impl Iterator<Item = Word> + use<> {
        (0..).step_by(64).zip(self.0).flat_map(|(first, bits)| {
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rests
                .take_while(|&bits| bits != 0)
                .map(move |bits| Word(first + bits.trailing_zeros()))
        })
    }

    /// The words from `first` up to `end`.
    pub fn range(first: Word, end: Word) -> WordSet {
        let below = |word: Word, index: usize| !u64::MAX.unbounded_shl(word.0.saturating_sub(index as u32 * 64));
        WordSet(std::array::from_fn(|index| below(end, index) & !below(first, index)))
    }

    /// The number of words below `word`.
    pub fn rank(&self, word: Word) -> usize {
        self.intersection(&WordSet::range(Word(0), word)).len()
    }

    /// The words that are not in the other set.
    pub fn without(&self, other: &WordSet) -> WordSet {
        WordSet(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Whether there is no word.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The words in either set.
    pub fn union(&self, other: &WordSet) -> WordSet {
        WordSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// The words in both sets.
    pub fn intersection(&self, other: &WordSet) -> WordSet {
        WordSet(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl FromIterator<Word> for WordSet {
    fn from_iter<I: IntoIterator<Item = Word>>(words: I) -> WordSet {
        let mut set = WordSet::default();
        words.into_iter().for_each(|word| set.insert(word));
        set
    }
}

/// A built-in input that no earlier stage writes. A number in brackets is the component.
///
/// The front end derives the rest: `GlobalInvocationId`, `WorkgroupSize`, the subgroup masks, `DeviceIndex` (0) and
/// `HelperInvocation` (`Op::IsHelper`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SystemValue {
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    InvocationId,
    PrimitiveId,
    PatchVertices,
    TessCoord(u8),
    FragCoord(u8),
    PointCoord(u8),
    FrontFacing,
    SampleId,
    SamplePosition(u8),
    SampleMask,
    LocalInvocationId(u8),
    LocalInvocationIndex,
    WorkgroupId(u8),
    NumWorkgroups(u8),
    SubgroupId,
    NumSubgroups,
    LaunchSize(u8),
    /// Where a ray tracing shader is to go on; see [`super::tracing`].
    Continuation,
    SubgroupSize,
    SubgroupInvocation,
}

impl SystemValue {
    /// The type of the value.
    pub fn ty(self) -> Type {
        use SystemValue::*;
        match self {
            TessCoord(_) | FragCoord(_) | PointCoord(_) | SamplePosition(_) => Type::F32,
            FrontFacing => Type::Bool,
            _ => Type::I32,
        }
    }
}
