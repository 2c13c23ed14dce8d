//! How a shaded vertex lies in memory.
//!
//! A vertex is a row of 16-byte slots. The first is its projection: x and y in subpixels, each above 8 bits of flags,
//! then depth and one over `w`. The second is its position in clip space. The words that later stages read follow,
//! packed. The flags of x are an [`Outcode`]; those of y tell which clip and cull distances are negative.

use compiler::ir::{DISTANCES, Word, WordSet};
use reactor::{Address, Bool, Float, Int, Long, store_slots};

use crate::draw::{Constants, DrawArguments, GUARD_BAND, SUBPIXELS, Viewport};
use crate::routine::field;

bitflags::bitflags! {
    /// Where a vertex is in relation to the view volume. A primitive whose vertices share a bit other than
    /// [`Outcode::CLIP`] is invisible.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Outcode: u32 {
        const LEFT = 1;
        const RIGHT = 1 << 1;
        const ABOVE = 1 << 2;
        const BELOW = 1 << 3;
        const NEAR = 1 << 4;
        const FAR = 1 << 5;
        const BEHIND = 1 << 6;
        /// The projection cannot be used as it is.
        const CLIP = 1 << 7;
    }
}

impl Outcode {
    /// Those of a vertex that is beside the viewport.
    pub const SIDES: Self = Self::LEFT.union(Self::RIGHT).union(Self::ABOVE).union(Self::BELOW);
}

/// The byte offset of the position in clip space.
pub const POSITION: u32 = 16;
/// The byte offset of the first other word.
pub const WORDS: u32 = 32;

/// The words that a vertex holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexLayout {
    first: WordSet,
    rest: WordSet,
}

impl VertexLayout {
    /// The words of `first` lie where they would without `rest`, so their reader needs to know nothing else.
    pub fn new(first: &WordSet, rest: &WordSet) -> Self {
        let packed =
            WordSet::range(Word(0), Word::VERTEX_END).without(&WordSet::range(Word::POSITION, Word::CLIP_DISTANCE));
        Self {
            first: first.intersection(&packed),
            rest: rest.intersection(&packed).without(first),
        }
    }

    /// The bytes of a vertex.
    pub fn stride(&self) -> u32 {
        WORDS + ((self.first.len() + self.rest.len()) as u32 * 4).next_multiple_of(16)
    }

    /// The byte offset of a word, if it is held.
    pub fn offset(&self, word: Word) -> Option<u32> {
        if (Word::POSITION..Word::CLIP_DISTANCE).contains(&word) {
            Some(POSITION + (word.0 - Word::POSITION.0) * 4)
        } else if self.first.contains(word) {
            Some(WORDS + self.first.rank(word) as u32 * 4)
        } else {
            self.rest
                .contains(word)
                .then(|| WORDS + (self.first.len() + self.rest.rank(word)) as u32 * 4)
        }
    }

    /// Generates the stores of a vertex for each lane, at `address(lane)`. Words without a value are zero. The
    /// projection is made if `draw`, the `DrawArguments`, is given.
    pub fn store(&self, value: impl Fn(Word) -> Option<Int>, draw: Option<Long>, address: impl Fn(usize) -> Address) {
        let word = |word| value(word).unwrap_or(0.into());
        let position = [0, 1, 2, 3].map(|component| word(Word::POSITION.plus(component)));
        if let Some(draw) = draw {
            let distances = |first: Word| {
                (0..DISTANCES)
                    .filter_map(|index| value(first.plus(index)))
                    .collect::<Vec<_>>()
            };
            let distances = [Word::CLIP_DISTANCE, Word::CULL_DISTANCE].map(distances);
            store_slots(project(draw, position.map(Int::as_float), distances), &address);
        }
        store_slots(position, |lane| address(lane).at(POSITION));
        let words: Vec<Int> = self.first.iter().chain(self.rest.iter()).map(word).collect();
        for (slot, words) in words.chunks(4).enumerate() {
            let words = std::array::from_fn(|index| words[index.min(words.len() - 1)]);
            store_slots(words, |lane| address(lane).at(WORDS as usize + slot * 16));
        }
    }
}

/// The first slot, for the first viewport.
fn project(draw: Long, [x, y, z, w]: [Float; 4], [clip_distances, cull_distances]: [Vec<Int>; 2]) -> [Int; 4] {
    let viewport: Long = field!(draw, DrawArguments, viewports).load();
    let constants: Long = field!(draw, DrawArguments, constants).load();
    let to_window = |axis: usize, value: Float| {
        let scale = field!(viewport, Viewport, scale).at(axis * 4).load::<Float>();
        value.mul_add(scale, field!(viewport, Viewport, offset).at(axis * 4).load::<Float>())
    };
    let inverse_w = 1.0 / w;
    // A true division, so that a vertex on the far plane has exactly the far depth.
    let window = [to_window(0, x * inverse_w), to_window(1, y * inverse_w)];
    let depth = to_window(2, z / w);

    let near = w * field!(constants, Constants, near).load::<Float>();
    let tests = [
        (Outcode::LEFT, x.lt(-w)),
        (Outcode::RIGHT, x.gt(w)),
        (Outcode::ABOVE, y.lt(-w)),
        (Outcode::BELOW, y.gt(w)),
        (Outcode::NEAR, z.lt(near)),
        (Outcode::FAR, z.gt(w)),
        (Outcode::BEHIND, !w.gt(0.0)),
    ];
    let outcode =
        flags(tests.map(|(code, test)| (code.bits(), test))) & field!(constants, Constants, outcode_mask).load::<Int>();

    let negative = |distance: &Int| distance.as_float().lt(0.0);
    let [low, high] = GUARD_BAND.map(|pixels| pixels * SUBPIXELS as f32);
    let usable = window.iter().fold(!depth.is_nan(), |usable, &value| {
        usable & value.ge(low) & value.le(high)
    });
    let cut = (outcode & (Outcode::NEAR | Outcode::FAR | Outcode::BEHIND).bits()).ne(0);
    let clip = clip_distances
        .iter()
        .fold(cut | !usable, |clip, distance| clip | negative(distance));
    let distances = clip_distances.iter().chain(&cull_distances).take(8);
    let signs = flags(
        distances
            .enumerate()
            .map(|(index, distance)| (1 << index, negative(distance))),
    );
    let [x, y] = window.map(|value| value.round_to_int() << 8);
    [
        x | clip.select(outcode | Outcode::CLIP.bits(), outcode),
        y | signs,
        depth.to_bits(),
        inverse_w.to_bits(),
    ]
}

fn flags(tests: impl IntoIterator<Item = (u32, Bool)>) -> Int {
    tests
        .into_iter()
        .fold(Int::from(0), |flags, (bit, test)| test.select(flags | bit, flags))
}
