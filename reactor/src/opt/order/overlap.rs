//! Brings independent work forward into the waits of long chains.
//!
//! A processor looks only a few dozen vector instructions ahead, and a shader's chains are longer than that. So this pass
//! follows a clock. The oldest node goes next unless it would wait for its operands longer than the processor can
//! cover. A later one that is ready then goes first, as long as few registers hold values that were made early.

use std::cmp::Reverse;

use super::{Capabilities, Graph};
use crate::ir::{Addressing, Node, Op, Packed, PairOp, Type};

/// The clock counts the times that an instruction could start.
const TICKS_PER_CYCLE: u32 = 3;
/// The longest wait that a processor covers by itself.
const COVERED_TICKS: u32 = 9 * TICKS_PER_CYCLE;
/// How many nodes ahead of the oldest the pass looks, which keeps it linear.
const WINDOW: usize = 128;
/// A node takes a register early only if its chain is at most this many cycles shorter than that of the oldest.
const LEEWAY: u32 = 16;

/// What a node costs on a typical core.
#[derive(Clone, Copy)]
struct Cost {
    instructions: u32,
    /// The cycles until its result is there, and those for which it keeps the divider.
    latency: u32,
    division: u32,
}

fn cost(node: &Node, lanes: u32) -> Cost {
    use {self::Packed::*, Op::*};
    let is_by_lanes = |layout| node.varying && !matches!(layout, Addressing::Consecutive | Addressing::Broadcast);
    let (instructions, latency, division) = match node.op {
        FDiv | Pairs(PairOp::Div) => (1, 11, 4),
        Quotient => (7, 12, 0),
        Sqrt | Pairs(PairOp::Sqrt) => (1, 14, 5),
        Load(access) | Store(access) if is_by_lanes(access.layout) => (2 * lanes, 20, 0),
        LoadQuads(_) => (lanes / 4, 8, 0),
        Load(_) => (1, 5, 0),
        Extract | Splat | FromMask | MulHighS | MulHighU => (2, 6, 0),
        Fma | Mul | Round(_) | ToInt | RoundToInt | FromInt | FromHalf | ToHalf(_) | Pairs(_) => (1, 4, 0),
        FAdd | FSub | FMul | Permute | Pick | Any | All | ToMask => (1, 3, 0),
        Op::Packed(Mul16 | MulHighU16 | MulHighS16 | MulRound16 | MulAdd16 | MulAdd8) => (1, 3, 0),
        FMin | FMax | FCmp(_) | Select | Shuffle(_) => (1, 2, 0),
        _ => (1, 1, 0),
    };
    Cost {
        instructions,
        latency,
        division,
    }
}

#[derive(Clone, Copy)]
struct State {
    cost: Cost,
    /// Its place in the order that the pass was given.
    rank: usize,
    /// Whether it is a constant or a plain load, which goes just before its first user.
    is_leaf: bool,
    is_placed: bool,
    /// How many nodes it still waits for, and how many arguments still name it.
    waiting: u32,
    uses: u32,
    /// When its operands are there.
    ready_at: u32,
    /// The cycles that the longest chain from it to the block's end takes.
    height: u32,
    /// The registers that it took by going early, less those that it freed.
    advance: i32,
}

struct Scheduler<'a> {
    graph: &'a Graph<'a>,
    given: &'a [usize],
    states: Vec<State>,
    /// A bit for each rank whose node can go next.
    ready: Vec<u64>,
    /// The stores that can go next. They wait for nothing, since they free a register and nothing waits for them.
    stores: Vec<usize>,
    now: u32,
    divider_free_at: u32,
    /// The sum of `advance` over the nodes that are still ahead of their turn, and its limit.
    advance: i32,
    most_advance: i32,
    order: Vec<usize>,
}

/// Gives the numbers of the nodes in their new order.
pub(super) fn run(graph: &Graph, given: &[usize], target: Capabilities) -> Vec<usize> {
    let mut scheduler = Scheduler::new(graph, given, target);
    for (rank, &oldest) in given.iter().enumerate() {
        while !scheduler.states[oldest].is_placed && !scheduler.states[oldest].is_leaf {
            let next = scheduler.stores.pop().unwrap_or_else(|| scheduler.choose(rank));
            scheduler.issue(next);
        }
        scheduler.advance -= std::mem::take(&mut scheduler.states[oldest].advance);
    }
    scheduler.order
}

impl<'a> Scheduler<'a> {
    fn new(graph: &'a Graph, given: &'a [usize], target: Capabilities) -> Self {
        let function = graph.function;
        let state = |number: usize| {
            let id = graph.nodes[number].id;
            let node = &function[id];
            let is_plain_load = matches!(node.op, Op::Load(access)
                if matches!(access.layout, Addressing::Consecutive | Addressing::Broadcast));
            State {
                cost: cost(node, function.lanes as u32),
                rank: 0,
                is_leaf: (is_plain_load || function.is_cheap_to_remake(id)) && !graph.after(number).is_empty(),
                is_placed: false,
                waiting: graph.before(number).len() as u32,
                uses: graph.nodes[number].uses,
                ready_at: 0,
                height: 0,
                advance: 0,
            }
        };
        let mut scheduler = Scheduler {
            graph,
            given,
            states: (0..given.len()).map(state).collect(),
            ready: vec![0; given.len().div_ceil(64)],
            stores: Vec::new(),
            now: 0,
            divider_free_at: 0,
            advance: 0,
            most_advance: target.vector_registers as i32 * 3 / 8,
            order: Vec::with_capacity(given.len()),
        };
        for (rank, &number) in given.iter().enumerate().rev() {
            let rest = graph
                .after(number)
                .iter()
                .map(|&later| scheduler.states[later].height)
                .max();
            let state = &mut scheduler.states[number];
            state.rank = rank;
            state.height = rest.unwrap_or(0) + state.cost.latency;
        }
        for number in (0..given.len()).filter(|&number| graph.before(number).is_empty()) {
            scheduler.make_ready(number);
        }
        scheduler
    }

    fn node(&self, number: usize) -> &'a Node {
        &self.graph.function[self.graph.nodes[number].id]
    }

    fn make_ready(&mut self, number: usize) {
        let State {
            rank,
            is_leaf,
            ready_at,
            ..
        } = self.states[number];
        if is_leaf {
            self.release_followers(number, ready_at);
        } else if matches!(self.node(number).op, Op::Store(_) | Op::StoreQuads) {
            self.stores.push(number);
        } else {
            self.ready[rank / 64] |= 1 << (rank % 64);
        }
    }

    fn release_followers(&mut self, number: usize, done_at: u32) {
        for &later in self.graph.after(number) {
            let state = &mut self.states[later];
            state.ready_at = state.ready_at.max(done_at);
            state.waiting -= 1;
            if state.waiting == 0 {
                self.make_ready(later);
            }
        }
    }

    /// The ranks of the ready nodes from `oldest`, as far as the pass looks.
    fn candidates(&self, oldest: usize) -> impl Iterator<Item = usize> {
        let words = self.ready.iter().enumerate().skip(oldest / 64);
        let ranks = words.take(WINDOW / 64 + 1).flat_map(|(index, &word)| {
            let rest = |&bits: &u64| Some(bits & (bits - 1)).filter(|&bits| bits != 0);
            let words = std::iter::successors(Some(word).filter(|&bits| bits != 0), rest);
            words.map(move |bits| 64 * index + bits.trailing_zeros() as usize)
        });
        ranks.take_while(move |rank| rank - oldest <= WINDOW)
    }

    fn start(&self, number: usize) -> u32 {
        let state = &self.states[number];
        let divider_free_at = if state.cost.division > 0 {
            self.divider_free_at
        } else {
            0
        };
        state.ready_at.max(divider_free_at)
    }

    /// How long the processor would have nothing to do if this node went next.
    fn stall(&self, number: usize) -> u32 {
        self.start(number).saturating_sub(self.now + COVERED_TICKS)
    }

    /// How many more registers would be taken after this node.
    fn growth(&self, number: usize) -> i32 {
        let change = |&operand: &usize| match self.states[operand] {
            State {
                is_placed: true,
                uses: 1,
                ..
            } => -i32::from(self.takes_register(operand)),
            State {
                is_placed: false,
                uses: 2..,
                ..
            } => i32::from(self.takes_register(operand)),
            _ => 0,
        };
        i32::from(self.takes_register(number)) + self.graph.operands(number).iter().map(change).sum::<i32>()
    }

    fn takes_register(&self, number: usize) -> bool {
        match self.states[number].is_leaf {
            true => self.graph.nodes[number].weighs,
            false => self.node(number).ty != Type::Void,
        }
    }

    /// Takes the node that goes next from among the ready ones.
    fn choose(&mut self, oldest: usize) -> usize {
        let mut number = self.given[oldest];
        if self.stall(number) > 0 {
            let least_height = self.states[number].height.saturating_sub(LEEWAY);
            let may_go_early = |&other: &usize| {
                let growth = self.growth(other);
                let is_urgent = self.states[other].height >= least_height;
                other == number || growth <= 0 || (is_urgent && self.advance + growth <= self.most_advance)
            };
            let candidates = self
                .candidates(oldest)
                .map(|rank| self.given[rank])
                .filter(may_go_early);
            let best = candidates.min_by_key(|&other| (self.stall(other), Reverse(self.states[other].height)));
            number = best.expect("the oldest node is ready");
        }
        let rank = self.states[number].rank;
        if rank != oldest {
            self.states[number].advance = self.growth(number);
            self.advance += self.states[number].advance;
        }
        self.ready[rank / 64] &= !(1 << (rank % 64));
        self.now += self.stall(number);
        number
    }

    fn issue(&mut self, number: usize) {
        let cost = self.states[number].cost;
        let start = self.start(number).max(self.now);
        if cost.division > 0 {
            self.divider_free_at = start + cost.division * TICKS_PER_CYCLE;
        }
        self.now += cost.instructions;
        self.place(number);
        // What follows a store does not wait for its value.
        let done_at = if self.node(number).ty == Type::Void {
            0
        } else {
            start + cost.latency * TICKS_PER_CYCLE
        };
        self.release_followers(number, done_at);
    }

    /// Appends a node, after any leaves that it needs.
    fn place(&mut self, number: usize) {
        for &earlier in self.graph.before(number) {
            if !self.states[earlier].is_placed {
                self.place(earlier);
            }
        }
        for &operand in self.graph.operands(number) {
            self.states[operand].uses -= 1;
        }
        self.states[number].is_placed = true;
        self.order.push(number);
    }
}
