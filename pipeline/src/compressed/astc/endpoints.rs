//! The colour endpoint modes of the LDR profile.

/// How many colour values a mode takes.
pub fn value_count(mode: u32) -> usize {
    (mode as usize / 4 + 1) * 2
}

/// The two endpoints that a mode makes of its values. `None` for the HDR modes.
pub fn decode(mode: u32, values: &[u8]) -> Option<[[u32; 4]; 2]> {
    let v: [i32; 8] = std::array::from_fn(|index| values.get(index).map_or(0, |&value| value.into()));
    let grey = |luminance, alpha| [luminance, luminance, luminance, alpha];
    let scaled = |alpha| [(v[0] * v[3]) >> 8, (v[1] * v[3]) >> 8, (v[2] * v[3]) >> 8, alpha];
    let direct = |index: usize| [v[2 * index], v[2 * index + 1]];
    let offset = |index: usize| base_and_sum(v[2 * index], v[2 * index + 1]);
    let endpoints = match mode {
        0 => [grey(v[0], 255), grey(v[1], 255)],
        1 => {
            let base = v[0] >> 2 | v[1] & 0xC0;
            [grey(base, 255), grey(base + (v[1] & 0x3F), 255)]
        }
        4 => [grey(v[0], v[2]), grey(v[1], v[3])],
        5 => [0, 1].map(|end| grey(offset(0)[end], offset(1)[end])),
        6 => [scaled(255), [v[0], v[1], v[2], 255]],
        8 => ordered([direct(0), direct(1), direct(2), [255; 2]]),
        9 => ordered([offset(0), offset(1), offset(2), [255; 2]]),
        10 => [scaled(v[4]), [v[0], v[1], v[2], v[5]]],
        12 => ordered([0, 1, 2, 3].map(direct)),
        13 => ordered([0, 1, 2, 3].map(offset)),
        _ => return None,
    };
    Some(endpoints.map(|color| color.map(|channel| channel.clamp(0, 255) as u32)))
}

/// A base, which borrows its top bit from the offset, and the base plus the signed 6-bit offset.
fn base_and_sum(base: i32, offset: i32) -> [i32; 2] {
    let base = base >> 1 | offset & 0x80;
    [base, base + (offset << 25 >> 26)]
}

/// Endpoints from the two values of each channel. A pair stored brighter end first is swapped, and has red and green
/// pulled halfway to blue.
fn ordered(channels: [[i32; 2]; 4]) -> [[i32; 4]; 2] {
    let [first, second] = [0, 1].map(|end| channels.map(|pair| pair[end]));
    let brightness = |color: [i32; 4]| color[0] + color[1] + color[2];
    if brightness(second) >= brightness(first) {
        [first, second]
    } else {
        [second, first].map(|[r, g, b, a]| [(r + b) >> 1, (g + b) >> 1, b, a])
    }
}
