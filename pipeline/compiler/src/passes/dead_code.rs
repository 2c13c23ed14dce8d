//! Removes instructions, constructs, results, loop parameters and variables that nothing with an effect depends on.
//!
//! Values and constructs are the vertices of a graph in which each points at what it needs; what the effects reach is
//! live. A loop that may never end counts as an effect.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Exit, Flags, Inst, Node, Op, Program, Space, Value, Values, Variable, VariableData};

pub(super) fn run(program: &mut Program) {
    let root = program.value_count() as u32;
    let mut graph = Graph {
        first_edge: vec![NO_EDGE; root as usize + 1],
        edges: Vec::with_capacity(root as usize * 3),
        root,
        targets: vec![Construct::default(); program.label_count()],
    };
    graph.block(&program.body, root, &[]);
    let mut sweep = Sweep {
        live: graph.reach(),
        construct: root as usize,
        kept: vec![Default::default(); program.label_count()],
        variables: FxHashMap::default(),
    };
    sweep.block(&mut program.body, &[]);

    let mut variables = vec![VariableData { size: 0 }; sweep.variables.len()];
    for (old, new) in sweep.variables {
        variables[new.index()] = program.variables[old.index()].clone();
    }
    program.variables = variables;
}

fn must_stay(inst: &Inst) -> bool {
    inst.op.has_effect() || inst.flags.contains(Flags::VOLATILE)
}

const NO_EDGE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Construct<'a> {
    vertex: u32,
    results: &'a [Value],
    params: &'a [Value],
}

/// The vertices are the values, the root, and then the constructs in program order.
struct Graph<'a> {
    first_edge: Vec<u32>,
    /// Where an edge leads, and the next edge from the same vertex.
    edges: Vec<(u32, u32)>,
    root: u32,
    targets: Vec<Construct<'a>>,
}

impl<'a> Graph<'a> {
    fn needs(&mut self, from: u32, to: u32) {
        let next = std::mem::replace(&mut self.first_edge[from as usize], self.edges.len() as u32);
        self.edges.push((to, next));
    }

    fn flows(&mut self, receivers: &[Value], args: &[Value]) {
        receivers
            .iter()
            .zip(args)
            .for_each(|(receiver, arg)| self.needs(receiver.0, arg.0));
    }

    fn block(&mut self, block: &'a Block, parent: u32, yields: &[Value]) {
        for node in &block.nodes {
            match node {
                Node::Inst(inst) => self.inst(inst, parent),
                _ => self.construct(node, parent),
            }
        }
        match &block.exit {
            Exit::Yield(args) => self.flows(yields, args),
            Exit::Break(label, args) | Exit::Continue(label, args) => {
                let target = self.targets[label.index()];
                self.needs(target.vertex, parent);
                self.flows(
                    if matches!(block.exit, Exit::Break(..)) {
                        target.results
                    } else {
                        target.params
                    },
                    args,
                );
            }
            Exit::Return => self.needs(self.root, parent),
        }
    }

    /// A value needs no edge to its construct: it only leaves that as a result, or with a jump.
    fn inst(&mut self, inst: &Inst, parent: u32) {
        let user = if must_stay(inst) {
            self.needs(self.root, parent);
            self.root
        } else {
            let Some((first, others)) = inst.results.split_first() else {
                return;
            };
            others.iter().for_each(|other| self.needs(other.0, first.0));
            first.0
        };
        inst.args.iter().for_each(|arg| self.needs(user, arg.0));
    }

    fn construct(&mut self, node: &'a Node, parent: u32) {
        let vertex = self.first_edge.len() as u32;
        self.first_edge.push(NO_EDGE);
        self.needs(vertex, parent);
        let results = node.results();
        results.iter().for_each(|result| self.needs(result.0, vertex));
        match node {
            Node::If(node) => self.needs(vertex, node.condition.0),
            Node::Loop(node) => {
                self.targets[node.label.index()] = Construct {
                    vertex,
                    results,
                    params: &node.params,
                };
                self.flows(&node.params, &node.initial);
                if node.max_trips.is_none() {
                    self.needs(self.root, vertex);
                }
            }
            Node::Scope(node) => {
                self.targets[node.label.index()] = Construct {
                    vertex,
                    results,
                    params: &[],
                }
            }
            Node::Inst(_) => {}
        }
        node.blocks().for_each(|inner| self.block(inner, vertex, results));
    }

    fn reach(&self) -> Vec<bool> {
        let mut live = vec![false; self.first_edge.len()];
        let mut pending = vec![self.root];
        while let Some(vertex) = pending.pop() {
            let mut edge = self.first_edge[vertex as usize];
            while let Some(&(to, next)) = self.edges.get(edge as usize) {
                if !std::mem::replace(&mut live[to as usize], true) {
                    pending.push(to);
                }
                edge = next;
            }
        }
        live
    }
}

struct Sweep {
    live: Vec<bool>,
    /// The vertex of the last construct that was entered.
    construct: usize,
    /// By label: which results and which parameters stay.
    kept: Vec<[Vec<bool>; 2]>,
    variables: FxHashMap<Variable, Variable>,
}

fn keep(values: &mut Values, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

impl Sweep {
    fn prune(&self, values: &mut Values) -> Vec<bool> {
        let kept: Vec<bool> = values.iter().map(|value| self.live[value.index()]).collect();
        keep(values, &kept);
        kept
    }

    fn block(&mut self, block: &mut Block, yielded: &[bool]) {
        block.nodes.retain_mut(|node| self.node(node));
        match &mut block.exit {
            Exit::Yield(args) => keep(args, yielded),
            Exit::Break(label, args) => keep(args, &self.kept[label.index()][0]),
            Exit::Continue(label, args) => keep(args, &self.kept[label.index()][1]),
            Exit::Return => {}
        }
    }

    /// Returns whether the node stays.
    fn node(&mut self, node: &mut Node) -> bool {
        let vertex = self.construct + 1;
        let yielded = match node {
            Node::Inst(inst) => return self.inst(inst),
            Node::If(node) => self.prune(&mut node.results),
            Node::Scope(node) => {
                self.kept[node.label.index()][0] = self.prune(&mut node.results);
                self.kept[node.label.index()][0].clone()
            }
            Node::Loop(node) => {
                self.kept[node.label.index()] = [self.prune(&mut node.results), self.prune(&mut node.params)];
                keep(&mut node.initial, &self.kept[node.label.index()][1]);
                Vec::new()
            }
        };
        self.construct = vertex;
        node.blocks_mut().for_each(|inner| self.block(inner, &yielded));
        self.live[vertex]
    }

    fn inst(&mut self, inst: &mut Inst) -> bool {
        let stays = must_stay(inst) || inst.results.first().is_some_and(|result| self.live[result.index()]);
        match &mut inst.op {
            Op::Load(space) | Op::Store(space) if stays => self.renumber(space),
            Op::Matrix(matrix) if stays => {
                for place in &mut matrix.places {
                    self.renumber(&mut place.space);
                }
            }
            _ => {}
        }
        stays
    }

    fn renumber(&mut self, space: &mut Space) {
        if let Space::Private(variable) = space {
            let next = Variable(self.variables.len() as u32);
            *variable = *self.variables.entry(*variable).or_insert(next);
        }
    }
}
