//! Gathers of a whole quad for each lane, which several addresses can share the offsets of.

use super::{Address, Int, Long, lanes, load_quads, require, stack_slot, transpose_quads, with};

/// The most gathers that are made together.
const MOST_GATHERS: usize = 8;

/// An address for each lane.
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    /// Uniform.
    pub start: Address,
    /// Unsigned bytes from the start.
    pub offsets: Int,
}

/// The stack memory from which offsets are read one by one. All gathers of a routine use it in turn.
fn offset_rows() -> Long {
    let rows = with(|builder| builder.offset_rows).unwrap_or_else(|| stack_slot(MOST_GATHERS * 4 * lanes()));
    with(|builder| builder.offset_rows = Some(rows));
    rows
}

/// Loads a quad for each lane and each of up to eight gathers, in four rounds.
///
/// Round `n` is for lane `n` of every quad. `load` is given the addresses of those lanes, and `combine` the round's
/// number and what was loaded for each gather. Neither may gather in this way itself.
pub fn gather_quads<T>(
    gathers: &[Gather],
    load: impl Fn(&[Address]) -> Int,
    mut combine: impl FnMut(usize, Vec<Int>) -> T,
) -> [T; 4] {
    require(gathers.len() <= MOST_GATHERS, "at most eight gathers are made together");
    let first_alike = |index: usize| {
        let is_alike = |other: &usize| gathers[*other].offsets.0 == gathers[index].offsets.0;
        (0..index).find(is_alike).unwrap_or(index)
    };
    let row = |index: usize| offset_rows().at(index * 4 * lanes());
    for index in (0..gathers.len()).filter(|&index| first_alike(index) == index) {
        row(index).store_for_lanes(gathers[index].offsets);
    }
    std::array::from_fn(|round| {
        let mut offsets: Vec<Vec<Int>> = vec![Vec::new(); gathers.len()];
        let mut loaded = Vec::new();
        for (index, gather) in gathers.iter().enumerate() {
            let offsets = &mut offsets[first_alike(index)];
            if offsets.is_empty() {
                let offset = |lane: usize| row(index).at(4 * lane).load::<Int>();
                offsets.extend((round..lanes()).step_by(4).map(offset));
            }
            let addresses: Vec<Address> = offsets.iter().map(|&offset| gather.start.at(offset)).collect();
            loaded.push(load(&addresses));
        }
        combine(round, loaded)
    })
}

/// For each of up to eight gathers, the four words at each lane's address. All 16 bytes must be readable.
pub fn gather_slots(gathers: &[Gather]) -> Vec<[Int; 4]> {
    let rounds = gather_quads(gathers, load_quads, |_, loaded| loaded);
    let words = |index: usize| transpose_quads(std::array::from_fn(|round| rounds[round][index]));
    (0..gathers.len()).map(words).collect()
}
