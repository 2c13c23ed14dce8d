//! Mutable variables, turned into SSA as they are read (after Braun et al., "Simple and Efficient Construction of
//! Static Single Assignment Form"). The optimiser removes the phis that prove needless.

use std::marker::PhantomData;

use rustc_hash::FxHashMap;

use super::value::is_uniform;
use super::{Value, require, with};
use crate::ir::{Block, Function, Id, Type};

/// A value that can be assigned. Where control bypasses every assignment, even the first, it reads as zero.
#[derive(Clone, Copy, Debug)]
pub struct Var<T> {
    variable: Variable,
    marker: PhantomData<T>,
}

#[derive(Clone, Copy, Debug)]
struct Variable {
    number: usize,
    ty: Type,
    varying: bool,
}

impl<T: Value> Var<T> {
    /// A variable that only takes uniform values.
    pub fn uniform(initial: T) -> Self {
        Self::new(initial, false)
    }

    /// A variable that takes any value.
    pub fn varying(initial: T) -> Self {
        Self::new(initial, true)
    }

    /// A variable of either kind.
    pub fn new(initial: T, varying: bool) -> Self {
        let var = Self::unassigned(varying);
        var.set(initial);
        var
    }

    /// A variable that is zero when the routine starts, and keeps its value when control comes here again.
    pub fn unassigned(varying: bool) -> Self {
        let number = with(|builder| {
            builder.variables.values.push(FxHashMap::default());
            builder.variables.values.len() - 1
        });
        Self {
            variable: Variable {
                number,
                ty: T::TYPE,
                varying,
            },
            marker: PhantomData,
        }
    }

    /// The current value. That of a varying variable is uniform where it is known to be.
    pub fn get(self) -> T {
        T::from_id(with(|builder| {
            let block = builder.function.current;
            builder.variables.read(&mut builder.function, self.variable, block)
        }))
    }

    /// Assigns all lanes.
    pub fn set(self, value: impl Into<T>) {
        let value = value.into();
        require(
            self.variable.varying || is_uniform(value),
            "a uniform variable cannot take a varying value",
        );
        with(|builder| builder.variables.values[self.variable.number].insert(builder.function.current, value.id()));
    }

    /// Assigns `change` of the current value.
    pub fn update(self, change: impl FnOnce(T) -> T) {
        self.set(change(self.get()));
    }
}

#[derive(Default)]
pub(super) struct Variables {
    /// The latest value of each variable in each block, as far as it is known.
    values: Vec<FxHashMap<Block, Id>>,
    /// Phis that have no arguments yet.
    incomplete: Vec<(Id, Variable, Block)>,
    /// For blocks that will never have a second predecessor, the first.
    pub only_predecessor: FxHashMap<Block, Block>,
}

impl Variables {
    fn read(&mut self, function: &mut Function, variable: Variable, start: Block) -> Id {
        let mut block = start;
        let values = &mut self.values[variable.number];
        let value = loop {
            if let Some(&value) = values.get(&block) {
                break value;
            }
            match self.only_predecessor.get(&block) {
                Some(&predecessor) => block = predecessor,
                None if block == Block::ENTRY => break function.constant(variable.ty, 0),
                None => {
                    let phi = function.add_phi(block, variable.ty, variable.varying, &[]);
                    self.incomplete.push((phi, variable, block));
                    values.insert(block, phi);
                    break phi;
                }
            }
        };
        values.insert(start, value);
        value
    }

    /// Gives every phi its arguments, once all edges are known.
    pub fn complete(&mut self, function: &mut Function) {
        while let Some((phi, variable, block)) = self.incomplete.pop() {
            for predecessor in function[block].predecessors.clone() {
                let value = self.read(function, variable, predecessor);
                function.nodes[phi.index()].args.push(value);
            }
        }
    }
}
