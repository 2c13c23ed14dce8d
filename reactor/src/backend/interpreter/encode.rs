//! Writes the instructions. A jump costs as much as any other, so blocks are laid out to need few.

use interpreter::Opcode;

use super::allocate::Frame;
use super::listing::{Ending, ListedBlock, Listing, Operand};
use super::moves;
use crate::ir::Block;

/// The most empty blocks in a row that a jump skips. They may form a loop.
const MOST_SKIPPED: usize = 8;

/// Blocks are known by their indices in the listing.
struct Encoder<'a> {
    listing: &'a Listing,
    frame: &'a Frame,
    /// For each block, all but its jumps.
    bodies: Vec<Vec<u32>>,
    code: Vec<u32>,
    /// The words of `code` that name a block, and are to name its first instruction.
    targets: Vec<usize>,
}

pub(super) fn run(listing: &Listing, frame: &Frame) -> Vec<u32> {
    let mut encoder = Encoder {
        listing,
        frame,
        bodies: listing.blocks.iter().map(|block| body(listing, frame, block)).collect(),
        code: Vec::new(),
        targets: Vec::new(),
    };
    let layout = encoder.layout();
    let mut starts = vec![0; listing.blocks.len()];
    for (place, &block) in layout.iter().enumerate() {
        starts[block] = encoder.code.len() as u32;
        encoder.code.extend_from_slice(&encoder.bodies[block]);
        encoder.ending(block, layout.get(place + 1).copied());
    }
    let Encoder { mut code, targets, .. } = encoder;
    targets
        .into_iter()
        .for_each(|word| code[word] = starts[code[word] as usize]);
    code
}

fn body(listing: &Listing, frame: &Frame, block: &ListedBlock) -> Vec<u32> {
    let mut code = Vec::new();
    for instruction in &block.instructions {
        code.push(instruction.opcode as u32);
        code.extend(instruction.result.map(|result| frame.offset(result)));
        code.extend(instruction.operands.iter().map(|&operand| match operand {
            Operand::Place(place) => frame.offset(place),
            Operand::Number(number) => number,
            Operand::Slot(offset) => frame.slots as u32 + offset,
        }));
    }
    if let Ending::Jump(_, moves) = &block.ending {
        moves::encode(listing, frame, moves, &mut code);
    }
    code
}

impl Encoder<'_> {
    /// The first block with something to do that control reaches from a label.
    fn destination(&self, label: Block) -> usize {
        let mut block = self.listing.indices[label.index()];
        for _ in 0..MOST_SKIPPED {
            match self.listing.blocks[block].ending {
                Ending::Jump(next, _) if self.bodies[block].is_empty() => block = self.listing.indices[next.index()],
                _ => break,
            }
        }
        block
    }

    /// The blocks that control still reaches, with the cold ones last.
    fn layout(&self) -> Vec<usize> {
        let blocks = &self.listing.blocks;
        let mut is_reached = vec![false; blocks.len()];
        let mut stack = vec![0];
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                let labels = blocks[block].ending.targets().iter();
                stack.extend(labels.map(|&label| self.destination(label)));
            }
        }
        let mut layout: Vec<usize> = (0..blocks.len()).filter(|&block| is_reached[block]).collect();
        layout[1..].sort_by_key(|&block| blocks[block].is_cold);
        layout
    }

    fn ending(&mut self, block: usize, next: Option<usize>) {
        let last_target = match self.listing.blocks[block].ending {
            Ending::Return(value) => return self.code.extend([Opcode::Return as u32, self.frame.offset(value)]),
            Ending::Jump(label, _) => self.destination(label),
            Ending::Branch(mut test, labels) => {
                let [mut taken, mut other] = labels.map(|label| self.destination(label));
                if Some(taken) == next {
                    (test, taken, other) = (test.negated(), other, taken);
                }
                self.code.push(test.opcodes()[1] as u32);
                self.code.extend(test.sides.map(|side| self.frame.offset(side)));
                self.target(taken);
                other
            }
        };
        if Some(last_target) != next {
            self.code.push(Opcode::Jump as u32);
            self.target(last_target);
        }
    }

    fn target(&mut self, block: usize) {
        self.targets.push(self.code.len());
        self.code.push(block as u32);
    }
}
