//! Shuffles. The fewer places the lanes of a part come from, the cheaper its instruction.

use interpreter::{Opcode, PART_LANES};
use smallvec::SmallVec;

use super::listing::{Operand, Operands, Place};
use super::select::Selector;
use crate::ir::{Id, Op};

/// A node, and one of its lanes.
type Source = (Id, usize);
/// For each lane of a part, an index into two parts laid end to end.
type Indices = [u8; PART_LANES];

/// How many shuffles are looked through.
const DEPTH: usize = 4;

fn numbers(indices: Indices) -> [Operand; 4] {
    let (words, _) = indices.as_chunks();
    [0, 1, 2, 3].map(|word| Operand::Number(u32::from_ne_bytes(words[word])))
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, id: Id) -> Place {
        let sources = |depth| -> SmallVec<[Source; 64]> {
            let lanes = 0..self.lanes.max(PART_LANES);
            lanes.map(|lane| self.source(id, lane % self.lanes, depth)).collect()
        };
        let direct = sources(1);
        let (opcode, operands) = (self.splat_parts(&sources(DEPTH)))
            .or_else(|| self.alike_in_parts(&direct))
            .or_else(|| self.by_parts(&direct))
            .unwrap_or_else(|| {
                let words = direct[..self.lanes]
                    .iter()
                    .map(|&(id, lane)| self.lane(id, lane).into());
                (Opcode::Collect, words.collect())
            });
        self.compute_vector(opcode, operands)
    }

    /// Where a lane of a node was up to `depth` shuffles earlier.
    fn source(&self, id: Id, lane: usize, depth: usize) -> Source {
        let node = &self.function[id];
        match node.op {
            Op::Shuffle(table) if depth > 0 => {
                let source = self.function[table][lane] as usize;
                self.source(node.args[source / self.lanes], source % self.lanes, depth - 1)
            }
            _ => (id, lane),
        }
    }

    /// If each part is one word.
    fn splat_parts(&self, sources: &[Source]) -> Option<(Opcode, Operands)> {
        let word = |part: &[Source]| {
            let mut words = part.iter().map(|&(id, lane)| self.lane(id, lane));
            let first = words.next()?;
            words.all(|word| word == first).then_some(Operand::from(first))
        };
        let words = sources.chunks(PART_LANES).map(word).collect::<Option<_>>()?;
        Some((Opcode::SplatParts, words))
    }

    /// If no lane leaves its part, and all parts do the same.
    fn alike_in_parts(&self, sources: &[Source]) -> Option<(Opcode, Operands)> {
        let first = sources[0].0;
        let second = sources.iter().map(|source| source.0).find(|&id| id != first);
        let is_like_first_part = |(lane, &source): (usize, &Source)| {
            let (id, from) = sources[lane % PART_LANES];
            from < PART_LANES && source == (id, from + lane / PART_LANES * PART_LANES)
        };
        if !sources.iter().enumerate().all(is_like_first_part) {
            return None;
        }
        let index = |(id, lane): Source| (lane + usize::from(id != first) * PART_LANES) as u8;
        let stays_in_quads = (0..self.lanes).all(|lane| sources[lane].1 / 4 == lane / 4);
        let opcode = match stays_in_quads {
            true => Opcode::ShuffleInQuads,
            false => Opcode::ShuffleInParts,
        };
        let inputs = [first, second.unwrap_or(first)].map(|id| self.vector(id).into());
        let indices = numbers(std::array::from_fn(|lane| index(sources[lane])));
        Some((opcode, inputs.into_iter().chain(indices).collect()))
    }

    /// If each part takes from no more than two.
    fn by_parts(&self, sources: &[Source]) -> Option<(Opcode, Operands)> {
        let mut operands = Operands::new();
        for part in sources.chunks(PART_LANES) {
            let mut inputs = SmallVec::<[Place; 2]>::new();
            let mut indices = Indices::default();
            for (index, &(id, lane)) in indices.iter_mut().zip(part) {
                let input = self.vector(id).at(lane / PART_LANES * PART_LANES);
                if !inputs.contains(&input) {
                    inputs.push(input);
                }
                let side = inputs.iter().take(2).position(|&known| known == input)?;
                *index = (side * PART_LANES + lane % PART_LANES) as u8;
            }
            operands.extend([inputs[0], inputs[inputs.len() - 1]].map(Operand::from));
            operands.extend(numbers(indices));
        }
        Some((Opcode::ShuffleParts, operands))
    }
}
