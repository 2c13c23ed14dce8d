//! Fills constant tables once.
//!
//! To index a constant array, compilers store it to a variable right before each use. Where that happens in a loop, and
//! each place in the variable only ever gets one constant, the stores move to the start of the program. A load that
//! came before them had no defined result.

use std::collections::BTreeMap;

use crate::ir::{Block, Inst, Node, Op, Program, Space, Value, Variable};

/// The value stored at each offset.
pub(super) type Entries = BTreeMap<Value, Value>;

#[derive(Clone, Default)]
struct Table {
    entries: Entries,
    varies: bool,
    filled_in_loop: bool,
    /// Without a load at a dynamic offset the variable is no table, and `promote` deals with it.
    indexed: bool,
}

impl Table {
    fn moves(&self) -> bool {
        self.indexed && self.filled_in_loop && !self.varies
    }
}

pub(super) fn run(program: &mut Program) {
    let mut tables = vec![Table::default(); program.variables.len()];
    survey(program, &program.body, false, &mut tables);
    let mut stores = Vec::new();
    for (table, variable) in tables.iter().zip(0..).filter(|(table, _)| table.moves()) {
        let op = Op::Store(Space::Private(Variable(variable)));
        stores.extend(
            table
                .entries
                .iter()
                .map(|(&offset, &value)| (0, Inst::new(op.clone(), &[offset, value], &[]))),
        );
    }
    if !stores.is_empty() {
        remove_stores(&mut program.body, &tables);
        super::insert(&mut program.body, stores);
    }
}

/// For each variable in which every place only ever gets one constant, those constants.
pub(super) fn constant_entries(program: &Program) -> Vec<Option<Entries>> {
    let mut tables = vec![Table::default(); program.variables.len()];
    survey(program, &program.body, false, &mut tables);
    let entries = |table: Table| (!table.varies).then_some(table.entries);
    tables.into_iter().map(entries).collect()
}

fn survey(program: &Program, block: &Block, in_loop: bool, tables: &mut [Table]) {
    let is_constant = |value: &Value| program.as_constant(*value).is_some();
    for node in &block.nodes {
        match node {
            Node::Inst(Inst {
                op: Op::Load(Space::Private(variable)),
                args,
                ..
            }) => {
                tables[variable.index()].indexed |= !is_constant(&args[0]);
            }
            Node::Inst(Inst {
                op: Op::Store(Space::Private(variable)),
                args,
                ..
            }) => {
                let table = &mut tables[variable.index()];
                table.filled_in_loop |= in_loop;
                table.varies = table.varies
                    || !args.iter().all(is_constant)
                    || *table.entries.entry(args[0]).or_insert(args[1]) != args[1];
            }
            Node::Inst(inst) => {
                for variable in inst.matrix_variables() {
                    tables[variable.index()].varies = true;
                }
            }
            _ => node
                .blocks()
                .for_each(|inner| survey(program, inner, in_loop || matches!(node, Node::Loop(_)), tables)),
        }
    }
}

fn remove_stores(block: &mut Block, tables: &[Table]) {
    block.nodes.retain_mut(|node| {
        node.blocks_mut().for_each(|inner| remove_stores(inner, tables));
        !matches!(node, Node::Inst(Inst { op: Op::Store(Space::Private(variable)), .. }) if tables[variable.index()].moves())
    });
}
