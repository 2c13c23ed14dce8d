//! The typed builder. Handles name nodes of the function that this thread is building.

mod control;
mod float;
mod gather;
mod integer;
mod lanes;
mod memory;
mod packed;
mod slots;
mod value;
mod variable;

use std::cell::RefCell;

pub use control::*;
pub use gather::{Gather, gather_quads, gather_slots};
pub use lanes::*;
pub use memory::*;
pub use slots::{load_slots, store_slots};
pub use value::{Bool, Double, Float, Int, Long, Value};
pub use variable::Var;

use crate::ir::{Exit, Function, Id, Op, Type};

struct Builder {
    function: Function,
    variables: variable::Variables,
    /// The stack slot of [`gather`], once there is one.
    offset_rows: Option<Long>,
}

thread_local! {
    /// A stack, since a generator may compile another routine that it needs.
    static BUILDERS: RefCell<Vec<Builder>> = const { RefCell::new(Vec::new()) };
}

fn with<R>(action: impl FnOnce(&mut Builder) -> R) -> R {
    BUILDERS.with_borrow_mut(|stack| action(stack.last_mut().expect("no routine is being built on this thread")))
}

/// Gives access to the function being built.
pub(crate) fn edit<R>(action: impl FnOnce(&mut Function) -> R) -> R {
    with(|builder| action(&mut builder.function))
}

/// Finds or adds a floating node.
pub(crate) fn make<T: Value>(op: Op, args: &[Id]) -> T {
    T::from_id(with(|builder| builder.function.make(op, T::TYPE, args)))
}

/// Adds a load or an effect at the current position.
pub(crate) fn place(op: Op, ty: Type, varying: bool, args: &[Id]) -> Id {
    with(|builder| builder.function.add(op, ty, varying, args))
}

/// Makes compilation fail with `rule` unless `holds`.
fn require(holds: bool, rule: &str) {
    if !holds {
        with(|builder| _ = builder.function.fault.get_or_insert_with(|| rule.into()));
    }
}

/// Removes the innermost builder, even when a generator unwinds.
struct Scope;

impl Drop for Scope {
    fn drop(&mut self) {
        BUILDERS.with_borrow_mut(Vec::pop);
    }
}

impl Function {
    /// Records the routine that `body` describes, `lanes` wide (4, 8, 16, 32 or 64), with at most six arguments.
    pub fn build<const N: usize>(name: &str, lanes: usize, body: impl FnOnce([Long; N])) -> Function {
        const { assert!(N <= 6, "a routine takes at most six arguments") };
        let mut function = Function::new(name, lanes);
        function.add_block(false);
        // Unassigned variables read as these, which must precede every phi that they replace.
        for ty in [Type::Bool, Type::Int, Type::Long, Type::Float, Type::Double] {
            function.constant(ty, 0);
        }
        function.extend(|| {
            require(
                matches!(lanes, 4 | 8 | 16 | 32 | 64),
                "the lane count must be 4, 8, 16, 32 or 64",
            );
            body(std::array::from_fn(|index| make(Op::Param(index as u8), &[])));
            with(
                |Builder {
                     function, variables, ..
                 }| {
                    function.blocks[function.current.index()].exit = Exit::Return(function.constant(Type::Long, 0));
                    variables.complete(function);
                },
            );
        })
    }

    /// Runs `body` with this as the function being built.
    pub(crate) fn extend(self, body: impl FnOnce()) -> Function {
        BUILDERS.with_borrow_mut(|stack| {
            stack.push(Builder {
                function: self,
                variables: Default::default(),
                offset_rows: None,
            })
        });
        let _scope = Scope;
        body();
        edit(|function| std::mem::replace(function, Function::new("", 0)))
    }
}
