//! Removes the copies of cooperative matrices.
//!
//! The reader gives each matrix value a private variable, so each load and store of a matrix is a copy, and a product
//! comes with about six. `readers` has instructions read a matrix where it was copied from. `writers` has them write it
//! where it is copied to, and removes those whose result nothing reads.

mod readers;
mod writers;

use crate::ir::Program;

pub(super) fn run(program: &mut Program) {
    let mut has_matrices = false;
    program
        .body
        .for_each_inst(&mut |inst| has_matrices |= inst.matrix().is_some());
    if !has_matrices {
        return;
    }
    writers::run(program);
    readers::run(program);
    writers::run(program);
    // An array of matrices is seen to be unread only once the copies out of it are gone.
    writers::run(program);
}
