//! Control flow, on uniform conditions. Structured helpers and raw labels mix freely; a loop must be entered through
//! one label only. Code that cannot be reached is dropped.

use super::{Bool, Builder, Int, Long, Value, Var, require, with};
use crate::ir::{Block, Exit, Id};

/// A place to jump to. It is bound once, before or after the jumps.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Label(Block);

impl Label {
    /// A label that is not bound yet.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Label {
        Label(with(|builder| builder.function.add_block(false)))
    }

    /// A label of code that rarely runs, and is kept out of the way.
    pub fn cold() -> Label {
        Label(with(|builder| builder.function.add_block(true)))
    }

    /// Puts the label here; the code before it falls through.
    pub fn bind(self) {
        let unbound = with(|builder| builder.function[self.0].exit == Exit::Open && builder.function.current != self.0);
        require(unbound, "a label is bound twice");
        if unbound {
            with(|builder| builder.end_block(Exit::Jump(self.0), self.0));
        }
    }

    /// As [`Label::bind`], after the last jump to the label. If there was none, variables keep their very values.
    pub fn bind_last(self) {
        with(|builder| {
            if builder.function[self.0].predecessors.is_empty() {
                let current = builder.function.current;
                builder.variables.only_predecessor.insert(self.0, current);
            }
        });
        self.bind();
    }
}

impl Builder {
    fn end_block(&mut self, exit: Exit, next: Block) {
        let from = std::mem::replace(&mut self.function.current, next);
        self.function.blocks[from.index()].exit = exit;
        for &target in exit.successors() {
            self.function.blocks[target.index()].predecessors.push(from);
        }
    }
}

/// Ends the block; whatever follows is unreachable until a label is bound.
fn leave(exit: Exit) {
    let next = Label::new();
    with(|builder| builder.end_block(exit, next.0));
}

fn branch_exit(condition: Bool, if_true: Label, if_false: Label) -> Exit {
    require(condition.is_uniform(), "a branch needs a uniform condition");
    if if_true == if_false {
        Exit::Jump(if_true.0)
    } else {
        Exit::Branch(condition.0, [if_true.0, if_false.0])
    }
}

/// Branches, and continues at `if_true`, to which nothing else may jump.
fn enter_if(condition: Bool, if_true: Label, if_false: Label) {
    let exit = branch_exit(condition, if_true, if_false);
    with(|builder| {
        builder
            .variables
            .only_predecessor
            .insert(if_true.0, builder.function.current);
        builder.end_block(exit, if_true.0);
    });
}

/// Goes to `target`.
pub fn jump(target: Label) {
    leave(Exit::Jump(target.0));
}

/// Goes to one of two labels.
pub fn branch(condition: Bool, if_true: Label, if_false: Label) {
    leave(branch_exit(condition, if_true, if_false));
}

/// Goes to `target` if `condition` holds, and otherwise carries on.
pub fn jump_if(condition: Bool, target: Label) {
    if condition.as_constant() != Some(false) {
        enter_if(!condition, Label::new(), target);
    }
}

/// Returns a uniform value from the routine.
pub fn ret(value: impl Into<Long>) {
    let value = value.into();
    require(value.is_uniform(), "a routine returns a uniform value");
    leave(Exit::Return(value.0));
}

fn conditional(condition: Bool, label: fn() -> Label, body: impl FnOnce()) {
    match condition.as_constant() {
        Some(true) => body(),
        Some(false) => {}
        None => {
            let end = Label::new();
            enter_if(condition, label(), end);
            body();
            end.bind();
        }
    }
}

/// Runs `body` if `condition` holds. For a constant condition, code that cannot run is not even generated.
pub fn if_then(condition: Bool, body: impl FnOnce()) {
    conditional(condition, Label::new, body);
}

/// As [`if_then`], for a condition that rarely holds.
pub fn if_cold(condition: Bool, body: impl FnOnce()) {
    conditional(condition, Label::cold, body);
}

/// Runs one of two bodies and gives its result.
pub fn if_else<T: Merge>(condition: Bool, if_true: impl FnOnce() -> T, if_false: impl FnOnce() -> T) -> T {
    if_else_with(&mut (), condition, |_| if_true(), |_| if_false())
}

/// As [`if_else`], for a condition that rarely holds.
pub fn if_else_cold<T: Merge>(condition: Bool, rare: impl FnOnce() -> T, usual: impl FnOnce() -> T) -> T {
    let rare = || {
        if condition.as_constant().is_none() {
            with(|Builder { function, .. }| function.blocks[function.current.index()].cold = true);
        }
        rare()
    };
    if_else(condition, rare, usual)
}

/// As [`if_else`], for bodies that both need `state` mutably.
pub fn if_else_with<S: ?Sized, T: Merge>(
    state: &mut S,
    condition: Bool,
    if_true: impl FnOnce(&mut S) -> T,
    if_false: impl FnOnce(&mut S) -> T,
) -> T {
    match condition.as_constant() {
        Some(true) => return if_true(state),
        Some(false) => return if_false(state),
        None => {}
    }
    let otherwise = Label::new();
    let end = Label::new();
    with(|builder| {
        builder
            .variables
            .only_predecessor
            .insert(otherwise.0, builder.function.current)
    });
    enter_if(condition, Label::new(), otherwise);
    let first = if_true(state);
    with(|builder| builder.end_block(Exit::Jump(end.0), otherwise.0));
    let second = if_false(state);
    end.bind();
    first.merge(second)
}

/// What the bodies of [`if_else`] may give: values, and tuples, arrays, vectors and options of them.
pub trait Merge {
    /// Joins the first body's result with the second's, which has the same shape. A structure merges its fields.
    fn merge(self, other: Self) -> Self;
}

impl<T: Value> Merge for T {
    fn merge(self, other: T) -> T {
        let args: [Id; 2] = [self.id(), other.id()];
        if args[0] == args[1] {
            return self;
        }
        T::from_id(with(|Builder { function, .. }| {
            let varying = args.iter().any(|&arg| function[arg].varying);
            function.add_phi(function.current, T::TYPE, varying, &args)
        }))
    }
}

impl Merge for () {
    fn merge(self, (): ()) {}
}

impl<T: Merge + Copy, const N: usize> Merge for [T; N] {
    fn merge(self, other: Self) -> Self {
        std::array::from_fn(|index| self[index].merge(other[index]))
    }
}

impl<T: Merge> Merge for Vec<T> {
    fn merge(self, other: Self) -> Self {
        require(
            self.len() == other.len(),
            "both bodies of a conditional must give the same shape",
        );
        self.into_iter().zip(other).map(|(a, b)| a.merge(b)).collect()
    }
}

impl<T: Merge> Merge for Option<T> {
    fn merge(self, other: Self) -> Self {
        Vec::from_iter(self).merge(Vec::from_iter(other)).pop()
    }
}

macro_rules! merge_tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Merge),*> Merge for ($($name,)*) {
            fn merge(self, other: Self) -> Self {
                ($(self.$index.merge(other.$index),)*)
            }
        }
    )*};
}

merge_tuples!((A 0, B 1)(A 0, B 1, C 2)(A 0, B 1, C 2, D 3));

/// Runs `body` once, and again for as long as it gives true.
pub fn do_while(body: impl FnOnce() -> Bool) {
    let top = Label::new();
    top.bind();
    jump_if(body(), top);
}

/// Runs `body` for as long as `condition` gives true. The condition is generated twice, before the loop and at its
/// end, so that invariant loads in the body can leave the loop.
pub fn while_loop(mut condition: impl FnMut() -> Bool, body: impl FnOnce()) {
    if_then(condition(), || {
        do_while(|| {
            body();
            condition()
        });
    });
}

/// Runs `body` for `start`, `start + step` and so on, while that is below `end` as a signed number.
pub fn for_range(start: impl Into<Int>, end: impl Into<Int>, step: impl Into<Int>, body: impl FnOnce(Int)) {
    let counter = Var::uniform(start.into());
    let end = end.into();
    let step = step.into();
    while_loop(
        || counter.get().lt_s(end),
        || {
            let index = counter.get();
            body(index);
            counter.set(index + step);
        },
    );
}

/// Runs `body` with the uniform number of each lane that is set in `mask`, in ascending order.
pub fn for_each_lane(mask: Bool, body: impl FnOnce(Int)) {
    let remaining = Var::uniform(mask.to_mask());
    while_loop(
        || remaining.get().ne(0),
        || {
            let bits = remaining.get();
            body(bits.trailing_zeros().low());
            remaining.set(bits & (bits - 1));
        },
    );
}
