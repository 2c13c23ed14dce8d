//! ETC2 and EAC blocks, after the chapter "ETC2 Compressed Texture Image Formats" of the Khronos Data Format
//! Specification. A block is one big-endian 64-bit word and numbers its texels by column; results here are by row.

/// The small and the large luminance step of each table of the individual and differential modes.
const LUMINANCE_STEPS: [[i32; 2]; 8] = [
    [2, 8],
    [5, 17],
    [9, 29],
    [13, 42],
    [18, 60],
    [24, 80],
    [33, 106],
    [47, 183],
];

/// The distances of the T and H modes.
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];

/// The positive half of each EAC modifier table. The negative half is the one's complement of it.
const EAC_STEPS: [[i32; 4]; 16] = [
    [2, 5, 8, 14],
    [2, 6, 9, 12],
    [1, 4, 7, 12],
    [1, 3, 5, 12],
    [2, 5, 7, 11],
    [2, 6, 8, 10],
    [3, 6, 7, 10],
    [2, 4, 7, 10],
    [1, 5, 7, 9],
    [1, 4, 7, 9],
    [1, 3, 7, 9],
    [1, 4, 6, 9],
    [2, 3, 6, 9],
    [0, 1, 2, 9],
    [3, 5, 7, 8],
    [2, 4, 6, 8],
];

#[derive(Clone, Copy)]
struct Word(u64);

impl Word {
    /// Bits `high` down to `low`.
    fn bits(self, high: usize, low: usize) -> i32 {
        ((self.0 >> low) & ((2 << (high - low)) - 1)) as i32
    }

    fn bit(self, position: usize) -> i32 {
        self.bits(position, position)
    }
}

/// The block's own number for a texel.
fn by_column(texel: usize) -> usize {
    texel % 4 * 4 + texel / 4
}

/// Widens a channel of `bits` to 8 by repeating its high bits.
fn widen(value: i32, bits: u32) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn shade(color: [i32; 3], step: i32) -> [u8; 4] {
    let [r, g, b] = color.map(|channel| (channel + step).clamp(0, 255) as u8);
    [r, g, b, 255]
}

/// Decodes a colour block. With `punch_through`, the bit that otherwise selects the differential mode says whether
/// the block is opaque.
pub fn color(block: u64, punch_through: bool) -> [[u8; 4]; 16] {
    let word = Word(block);
    let opaque = !punch_through || word.bit(33) == 1;
    let base = [63, 55, 47].map(|high| word.bits(high, high - 4));
    let moved: [i32; 3] = std::array::from_fn(|c| base[c] + (word.bits(58 - 8 * c, 56 - 8 * c) << 29 >> 29));

    // A channel that the differential mode would push out of range selects one of the other modes.
    let mut palettes = if !punch_through && word.bit(33) == 0 {
        let colors = [63, 59].map(|high| [high, high - 8, high - 16].map(|high| widen(word.bits(high, high - 3), 4)));
        luminance_palettes(word, colors, true)
    } else {
        match moved.iter().position(|channel| !(0..32).contains(channel)) {
            None => luminance_palettes(
                word,
                [base, moved].map(|color| color.map(|value| widen(value, 5))),
                opaque,
            ),
            Some(0) => [t_palette(word); 2],
            Some(1) => [h_palette(word); 2],
            Some(_) => return planar(word),
        }
    };
    if !opaque {
        palettes.iter_mut().for_each(|palette| palette[2] = [0; 4]);
    }
    std::array::from_fn(|texel| {
        let half = if word.bit(32) == 1 { texel / 8 } else { texel % 4 / 2 };
        let number = by_column(texel);
        palettes[half][(word.bit(16 + number) << 1 | word.bit(number)) as usize]
    })
}

/// The colours of the two halves of a block in the individual or differential mode.
fn luminance_palettes(word: Word, colors: [[i32; 3]; 2], opaque: bool) -> [[[u8; 4]; 4]; 2] {
    std::array::from_fn(|half| {
        let [small, large] = LUMINANCE_STEPS[word.bits(39 - 3 * half, 37 - 3 * half) as usize];
        let small = if opaque { small } else { 0 };
        [small, large, -small, -large].map(|step| shade(colors[half], step))
    })
}

fn t_palette(word: Word) -> [[u8; 4]; 4] {
    let first = [
        word.bits(60, 59) << 2 | word.bits(57, 56),
        word.bits(55, 52),
        word.bits(51, 48),
    ]
    .map(|c| widen(c, 4));
    let second = [word.bits(47, 44), word.bits(43, 40), word.bits(39, 36)].map(|c| widen(c, 4));
    let distance = DISTANCES[(word.bits(35, 34) << 1 | word.bit(32)) as usize];
    [
        shade(first, 0),
        shade(second, distance),
        shade(second, 0),
        shade(second, -distance),
    ]
}

fn h_palette(word: Word) -> [[u8; 4]; 4] {
    let first = [
        word.bits(62, 59),
        word.bits(58, 56) << 1 | word.bit(52),
        word.bit(51) << 3 | word.bits(49, 47),
    ];
    let second = [word.bits(46, 43), word.bits(42, 39), word.bits(38, 35)];
    // The order of the two colours is the lowest bit of the distance.
    let distance = DISTANCES[(word.bit(34) << 2 | word.bit(32) << 1 | i32::from(first >= second)) as usize];
    let [first, second] = [first, second].map(|color| color.map(|channel| widen(channel, 4)));
    [
        shade(first, distance),
        shade(first, -distance),
        shade(second, distance),
        shade(second, -distance),
    ]
}

fn planar(word: Word) -> [[u8; 4]; 16] {
    let color = |r, g, b| [widen(r, 6), widen(g, 7), widen(b, 6)];
    let origin = color(
        word.bits(62, 57),
        word.bit(56) << 6 | word.bits(54, 49),
        word.bit(48) << 5 | word.bits(44, 43) << 3 | word.bits(41, 39),
    );
    let right = color(
        word.bits(38, 34) << 1 | word.bit(32),
        word.bits(31, 25),
        word.bits(24, 19),
    );
    let below = color(word.bits(18, 13), word.bits(12, 6), word.bits(5, 0));
    std::array::from_fn(|texel| {
        let x = texel as i32 % 4;
        let y = texel as i32 / 4;
        let channel = |c: usize| (x * (right[c] - origin[c]) + y * (below[c] - origin[c]) + 4 * origin[c] + 2) >> 2;
        shade([0, 1, 2].map(channel), 0)
    })
}

/// The modifier of each texel of an EAC block, before it is multiplied.
fn eac_modifiers(word: Word) -> [i32; 16] {
    let steps = EAC_STEPS[word.bits(51, 48) as usize];
    std::array::from_fn(|texel| {
        let low = 45 - 3 * by_column(texel);
        let step = steps[word.bits(low + 1, low) as usize];
        if word.bit(low + 2) == 1 { step } else { !step }
    })
}

/// Decodes the alpha block of RGBA ETC2.
pub fn alpha(block: u64) -> [u8; 16] {
    let word = Word(block);
    eac_modifiers(word).map(|modifier| (word.bits(63, 56) + modifier * word.bits(55, 52)).clamp(0, 255) as u8)
}

/// Decodes one 11-bit channel to the bits of a 16-bit normalised number.
pub fn channel(block: u64, signed: bool) -> [u16; 16] {
    let word = Word(block);
    let multiplier = (word.bits(55, 52) * 8).max(1);
    eac_modifiers(word).map(|modifier| {
        if signed {
            let base = i32::from(word.bits(63, 56) as i8).max(-127);
            let value = (base * 8 + modifier * multiplier).clamp(-1023, 1023);
            ((value.abs() << 5 | value.abs() >> 5) * value.signum()) as u16
        } else {
            let value = (word.bits(63, 56) * 8 + 4 + modifier * multiplier).clamp(0, 2047);
            (value << 5 | value >> 6) as u16
        }
    })
}
