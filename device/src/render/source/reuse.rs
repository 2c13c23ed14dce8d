//! Finds the corners that share a vertex, so that it is shaded once.
//!
//! Both ways turn each corner from an index into the byte offset of a shaded vertex, and list the indices to shade.

/// Numbers all vertices from the least index to the greatest, unless those are more than the corners.
///
/// Shading a few vertices for nothing is cheaper than finding the repeats.
pub fn number_range(corners: &mut [u32], stride: u32, to_shade: &mut Vec<u32>) -> bool {
    // Indices that differ in the top bit would not be close anyway, and signed extremes vectorise better.
    let extremes = |(low, high): (i32, i32), &index: &u32| (low.min(index as i32), high.max(index as i32));
    let (low, high) = corners.iter().fold((i32::MAX, i32::MIN), extremes);
    let distance = high.abs_diff(low);
    if distance as usize >= corners.len() {
        return false;
    }
    let first = low.cast_unsigned();
    to_shade.extend((0..distance + 1).map(|vertex| first.wrapping_add(vertex)));
    for corner in corners {
        *corner = corner.wrapping_sub(first) * stride;
    }
    true
}

/// Remembers where the vertices of recent indices are. It has an entry for each value of an index's low half.
#[derive(Default)]
pub struct VertexTable {
    /// The high half of the index below the generation, then the byte offset of the vertex.
    entries: Vec<[u32; 2]>,
    /// Entries of other generations are void. Those of generation 0 were never written.
    generation: u16,
}

impl VertexTable {
    const ENTRIES: usize = 1 << 16;

    /// Forgets all vertices. This comes before the first use.
    pub fn clear(&mut self) {
        if self.entries.is_empty() || self.generation == u16::MAX {
            // Fresh zeros take no memory until they are used.
            (self.entries, self.generation) = (vec![[0; 2]; Self::ENTRIES], 0);
        }
        self.generation += 1;
    }

    /// Numbers the vertices that are not remembered, from the byte offset `next` on.
    pub fn number(&mut self, corners: &mut [u32], mut next: u32, stride: u32, to_shade: &mut Vec<u32>) {
        let entries = &mut self.entries[..Self::ENTRIES];
        let generation = u32::from(self.generation) << 16;
        to_shade.resize(corners.len(), 0);
        let mut count = 0;
        // Which indices are new is hard to predict, so there is no branch.
        for corner in corners {
            let index = *corner;
            let tag = generation | index >> 16;
            let entry = &mut entries[index as usize % Self::ENTRIES];
            let is_new = entry[0] != tag;
            *corner = std::hint::select_unpredictable(is_new, next, entry[1]);
            *entry = [tag, *corner];
            to_shade[count] = index;
            count += usize::from(is_new);
            next += std::hint::select_unpredictable(is_new, stride, 0);
        }
        to_shade.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The offsets of some corners, and the indices to shade.
    fn number(table: &mut VertexTable, mut corners: Vec<u32>, next: u32) -> [Vec<u32>; 2] {
        let mut to_shade = Vec::new();
        table.number(&mut corners, next, 16, &mut to_shade);
        [corners, to_shade]
    }

    #[test]
    fn the_table_remembers_vertices_until_another_takes_their_entry() {
        let mut table = VertexTable::default();
        table.clear();
        assert_eq!(number(&mut table, vec![0, 9, 0], 0), [vec![0, 16, 0], vec![0, 9]]);
        assert_eq!(
            number(&mut table, vec![9, 0x1_0000, 0], 640),
            [vec![16, 640, 656], vec![0x1_0000, 0]]
        );
    }

    #[test]
    fn no_number_of_generations_brings_a_vertex_back() {
        let mut table = VertexTable::default();
        table.clear();
        number(&mut table, vec![7], 32);
        (0..u16::MAX).for_each(|_| table.clear());
        assert_eq!(number(&mut table, vec![7], 0), [vec![0], vec![7]]);
    }
}
