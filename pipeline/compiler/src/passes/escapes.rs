//! Makes the front end's output valid IR. SPIR-V lets a value be used wherever its definition dominates, which
//! includes the code after its construct; the IR does not. Such a value goes through a variable, which `promote` then
//! turns into results of the constructs in between.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Inst, Node, Op, Program, Space, Value, Variable};

/// The size of the variable that a value goes through.
pub(super) const HOME_SIZE: u32 = 8;

pub(super) fn run(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    let mut pass = Pass {
        hidden: vec![false; program.value_count()],
        homes: FxHashMap::default(),
        program,
    };
    pass.load_hidden(&mut body);
    if !pass.homes.is_empty() {
        pass.store_escaping(&mut body);
    }
    program.body = body;
}

struct Pass<'a> {
    program: &'a mut Program,
    /// By value: its block has ended.
    hidden: Vec<bool>,
    homes: FxHashMap<Value, Variable>,
}

impl Pass<'_> {
    fn load_hidden(&mut self, block: &mut Block) {
        let mut loads = Vec::new();
        for (index, node) in block.nodes.iter_mut().enumerate() {
            self.replace_hidden(node.args_mut(), index, &mut loads);
            node.blocks_mut().for_each(|inner| self.load_hidden(inner));
        }
        self.replace_hidden(block.exit.args_mut(), block.nodes.len(), &mut loads);
        block
            .nodes
            .iter()
            .flat_map(Node::results)
            .for_each(|value| self.hidden[value.index()] = true);
        super::insert(block, loads);
    }

    fn replace_hidden(&mut self, args: &mut [Value], index: usize, loads: &mut Vec<(usize, Inst)>) {
        for arg in args.iter_mut().filter(|arg| self.hidden[arg.index()]) {
            let home = *self
                .homes
                .entry(*arg)
                .or_insert_with(|| self.program.new_variable(HOME_SIZE));
            *arg = self.program.new_value(self.program.ty(*arg));
            loads.push((
                index,
                Inst::new(Op::Load(Space::Private(home)), &[self.program.int(0)], &[*arg]),
            ));
        }
    }

    fn store_escaping(&mut self, block: &mut Block) {
        let mut stores = Vec::new();
        for (index, node) in block.nodes.iter_mut().enumerate() {
            node.blocks_mut().for_each(|inner| self.store_escaping(inner));
            for value in node.results() {
                if let Some(&home) = self.homes.get(value) {
                    let store = Inst::new(Op::Store(Space::Private(home)), &[self.program.int(0), *value], &[]);
                    stores.push((index + 1, store));
                }
            }
        }
        super::insert(block, stores);
    }
}
