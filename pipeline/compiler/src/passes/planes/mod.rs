//! Transposes arrays in shared memory, so that neighbouring invocations access neighbouring words.
//!
//! Where each invocation has a `vec4` or a row of its own, the lanes of an access lie some words apart, and have to be
//! shuffled into a register. Such an array is moved to the end of shared memory, as that many *planes*: word `i` goes to
//! place `i / planes` of plane `i % planes`. No shader can tell, since every access that may touch the array follows it.

mod survey;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use self::survey::{Access, Term, Tile, shared_offset};
use crate::ir::analysis::{Analysis, Fact, Premises, Reach};
use crate::ir::{BinaryOp, Block, Inst, Node, Op, Program, SystemValue, Type, Value};

/// Layouts are judged by the accesses of this many invocations, the first of a workgroup.
const LANES: u32 = 8;
/// Each plane starts on a cache line, of this many words.
const LINE_WORDS: u32 = 16;
/// The most layouts that are tried for a tile.
const MAX_CANDIDATES: usize = 4;

/// The instructions, roughly, of a gather or scatter, and of finding planes and places at run time.
const SCATTER_COST: u64 = 24;
const DIVISION_COST: u64 = 8;

/// Returns whether anything changed. `simplify` has to follow.
pub(super) fn run(program: &mut Program) -> bool {
    // The sanitizer's reports give the offsets that the shader has.
    if program.shared_size == 0 || !program.probes.is_empty() {
        return false;
    }
    let Some(tiles) = survey::tiles(program) else {
        return false;
    };
    let lanes = first_lanes(program);
    let mut moves = FxHashMap::default();
    let interface_size = program.interface_size;
    for tile in tiles.iter().filter(|tile| tile.bytes.start >= interface_size) {
        if let Some(layout) = best_layout(tile, &lanes, program.shared_size) {
            program.shared_size = layout.end();
            moves.extend(tile.accesses.iter().map(|access| (access.number, (access, layout))));
        }
    }
    if moves.is_empty() {
        return false;
    }
    let mut body = std::mem::take(&mut program.body);
    rewrite(program, &mut body, &moves, &mut 0);
    program.body = body;
    true
}

/// What the first invocations of a workgroup have in common.
fn first_lanes(program: &Program) -> Analysis {
    let [width, height, _] = program.local_size.map(|size| size.max(1));
    let each = |id: &dyn Fn(u32) -> u32| Fact::exactly(&(0..LANES).map(id).collect::<Vec<_>>());
    let system_value = |value| match value {
        SystemValue::LocalInvocationId(0) => each(&|index| index % width),
        SystemValue::LocalInvocationId(1) => each(&|index| index / width % height),
        SystemValue::LocalInvocationId(_) => each(&|index| index / width / height),
        SystemValue::LocalInvocationIndex | SystemValue::SubgroupInvocation => each(&|index| index),
        _ => Fact::constant(0),
    };
    let premises = Premises {
        reach: Reach::Lanes,
        system_value: &system_value,
        is_table: &vec![false; program.variables.len()],
    };
    Analysis::new(program, premises)
}

/// Where the words of a tile go.
#[derive(Clone, Copy)]
struct Layout {
    /// The offsets of the first word, before and after.
    old_start: u32,
    new_start: u32,
    planes: u32,
    /// The words from one plane to the next.
    pitch: u32,
}

impl Layout {
    fn new(tile: &Tile, planes: u32, free: u32) -> Layout {
        let words = (tile.bytes.len() as u32).div_ceil(4);
        Layout {
            old_start: tile.bytes.start,
            new_start: free.next_multiple_of(4 * LINE_WORDS),
            planes,
            pitch: words.div_ceil(planes).next_multiple_of(LINE_WORDS),
        }
    }

    fn end(self) -> u32 {
        self.new_start + 4 * self.planes * self.pitch
    }

    /// The new number of a word.
    fn word(self, old: u32) -> u32 {
        old % self.planes * self.pitch + old / self.planes
    }

    /// The word that an access is at when all its terms are zero.
    fn first_word(self, access: &Access) -> u32 {
        (access.reach.start - self.old_start) / 4
    }

    /// Whether a term moves along a plane, and never to another.
    fn keeps_plane(self, term: &Term) -> bool {
        term.factor.is_multiple_of(4 * self.planes)
    }

    /// Whether the other terms of an access can take it past the last plane, so that it needs a division.
    fn wraps(self, access: &Access) -> bool {
        let across = access.terms.iter().filter(|term| !self.keeps_plane(term));
        let words: u32 = across.map(|term| term.factor / 4 * term.bound).sum();
        self.first_word(access) % self.planes + words >= self.planes
    }
}

/// The layout that makes a tile's accesses cheapest, if that is not the one that it has. Bytes from `free` on are unused.
fn best_layout(tile: &Tile, lanes: &Analysis, free: u32) -> Option<Layout> {
    if !tile.accesses.iter().all(|access| access.is_word) {
        return None;
    }
    let words = (tile.bytes.len() as u32).div_ceil(4);
    let stride = |access: &Access| {
        let pattern = lanes.fact(access.offset).pattern()?;
        pattern.iter().map(|bytes| bytes / 4).find(|&words| words != 0)
    };
    let strides: BTreeSet<u32> = tile.accesses.iter().filter_map(stride).collect();
    let candidates = strides
        .into_iter()
        .filter(|stride| (2..=words / LANES).contains(stride));
    let counts = std::iter::once(1).chain(candidates.take(MAX_CANDIDATES));
    let layouts = counts.map(|planes| Layout::new(tile, planes, free));
    let best = layouts.min_by_key(|&layout| cost(tile, layout, lanes))?;
    (best.planes > 1).then_some(best)
}

/// The instructions, roughly, that an invocation spends on accessing a tile.
fn cost(tile: &Tile, layout: Layout, lanes: &Analysis) -> u64 {
    let of_access = |(index, access): (usize, &Access)| {
        let fact = lanes.fact(access.offset);
        let divides = layout.planes > 1 && layout.wraps(access);
        let division = if divides { DIVISION_COST } else { 0 };
        let keeps_shape = !divides || layout.planes.is_power_of_two();
        let moving = match fact.pattern() {
            Some(pattern) if keeps_shape => {
                let place = |bytes: &u32| layout.word(bytes / 4 % (layout.planes * layout.pitch));
                let together = if layout.planes == 1 { run_length(tile, index) } else { 1 };
                cost_of_places(&pattern.iter().map(place).collect(), together, access.is_load)
            }
            _ if fact.is_uniform() => 1,
            _ => SCATTER_COST,
        };
        (moving + division) * u64::from(access.weight)
    };
    tile.accesses.iter().enumerate().map(of_access).sum()
}

/// How many neighbouring words, up to four, an invocation accesses along with that of one access.
fn run_length(tile: &Tile, index: usize) -> u64 {
    /// How far the search goes in each direction, which keeps the pass linear.
    const WINDOW: usize = 32;
    let access = &tile.accesses[index];
    let key = |term: &Term| (term.value, term.factor);
    let is_neighbour = |other: &&Access| {
        other.is_load == access.is_load
            && other.reach.start.abs_diff(access.reach.start) < 16
            && other.terms.iter().map(key).eq(access.terms.iter().map(key))
    };
    let nearby = tile.accesses[index.saturating_sub(WINDOW)..].iter().take(2 * WINDOW);
    nearby.filter(is_neighbour).count().clamp(1, 4) as u64
}

/// The cost of moving a word between a register and these words of memory, as one of `together` neighbouring words.
fn cost_of_places(places: &BTreeSet<u32>, together: u64, is_load: bool) -> u64 {
    let count = places.len() as u64;
    match places.last() {
        Some(&last) if last < LANES && count == u64::from(LANES) => 1,
        Some(&last) if last < LANES && is_load => 2,
        _ => 2 * count.div_ceil(together),
    }
}

/// `next` is the number of the next access.
fn rewrite(program: &mut Program, block: &mut Block, moves: &FxHashMap<usize, (&Access, Layout)>, next: &mut usize) {
    let mut added = Vec::new();
    for (index, node) in block.nodes.iter_mut().enumerate() {
        node.blocks_mut().for_each(|inner| rewrite(program, inner, moves, next));
        if let Node::Inst(inst) = node
            && shared_offset(inst).is_some()
        {
            if let Some(&(access, layout)) = moves.get(next) {
                let mut sum = Arithmetic {
                    program,
                    insts: Vec::new(),
                };
                inst.args[0] = sum.offset(access, layout);
                added.extend(sum.insts.into_iter().map(|inst| (index, inst)));
            }
            *next += 1;
        }
    }
    super::insert(block, added);
}

/// The instructions for one new offset.
struct Arithmetic<'a> {
    program: &'a mut Program,
    insts: Vec<Inst>,
}

impl Arithmetic<'_> {
    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let result = self.program.new_value(Type::I32);
        self.insts.push(Inst::new(Op::Binary(op), &[a, b], &[result]));
        result
    }

    fn with_constant(&mut self, op: BinaryOp, a: Value, constant: u32) -> Value {
        let b = self.program.int(constant);
        self.binary(op, a, b)
    }

    fn add_multiple(&mut self, sum: Value, value: Value, factor: u32) -> Value {
        let product = self.with_constant(BinaryOp::IMul, value, factor);
        self.binary(BinaryOp::IAdd, sum, product)
    }

    fn offset(&mut self, access: &Access, layout: Layout) -> Value {
        let first = layout.first_word(access);
        let mut plane = self.program.int(first % layout.planes);
        let mut place = self.program.int(first / layout.planes);
        for term in &access.terms {
            if layout.keeps_plane(term) {
                place = self.add_multiple(place, term.value, term.factor / 4 / layout.planes);
            } else {
                plane = self.add_multiple(plane, term.value, term.factor / 4);
            }
        }
        if layout.wraps(access) {
            let carry = self.with_constant(BinaryOp::UDiv, plane, layout.planes);
            place = self.binary(BinaryOp::IAdd, place, carry);
            plane = self.with_constant(BinaryOp::URem, plane, layout.planes);
        }
        let word = self.add_multiple(place, plane, layout.pitch);
        let start = self.program.int(layout.new_start);
        self.add_multiple(start, word, 4)
    }
}
