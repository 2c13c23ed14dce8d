//! The passes between the builder and the back ends.
//!
//! Folding and value numbering happen whenever a node is made ([`fold`]). Each pass builds a new function from the live
//! nodes of the last, and so folds again.

mod expand;
mod fold;
mod masks;
mod order;
mod place;
mod split;
mod tidy;

use std::fmt;

use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Id};

/// What the passes need to know of a back end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    /// The 32-bit lanes in a vector register.
    pub lanes: usize,
    pub vector_registers: usize,
    pub mask_registers: bool,
    /// Whether one instruction rounds a float to the nearest integer and converts it.
    pub rounding_conversion: bool,
    pub half_conversions: bool,
    pub leading_zeros: bool,
    pub rotations: bool,
    /// It multiplies 64-bit lanes.
    pub long_products: bool,
    /// The smallest element, in bytes, that consecutive accesses can mask.
    pub masked_bytes: u8,
    /// Dividing a whole register takes far longer than [`Op::Quotient`](crate::ir::Op::Quotient), which it has.
    pub slow_divider: bool,
}

/// A function in which each value is one register, and each node that is needed has its place.
///
/// Scalars are `Bool`, `Int` or `Long`; vectors are masks or 32-bit lanes, whose type only says how they were made.
/// Lane-wise operations have all-scalar or all-vector operands. No edge goes from a branch to a join.
pub(crate) struct Program {
    pub function: Function,
    pub cfg: Cfg,
    /// For each block, its nodes in order, without phis.
    pub code: Vec<Vec<Id>>,
    /// For each node, its block.
    pub homes: Vec<Block>,
    /// For each node, how many arguments and exits name it.
    pub uses: Vec<u32>,
}

/// Lowers and schedules a function, or says which rule it breaks.
pub(crate) fn lower(mut function: Function, target: Capabilities) -> Result<Program, String> {
    let verify = |function: &Function, typed| {
        if cfg!(debug_assertions) {
            function.verify(typed)
        } else {
            Ok(())
        }
    };
    if let Some(fault) = function.fault.take() {
        return Err(fault);
    }
    verify(&function, true)?;
    let uses = tidy::run(&mut function)?;
    function = expand::run(&function, &uses, target);
    verify(&function, true)?;
    let uses = tidy::run(&mut function)?;
    function = split::run(&function, &uses, target);
    verify(&function, false)?;
    let uses = tidy::count_uses(&mut function);
    let cfg = Cfg::new(&function);
    let homes = place::run(&function, &cfg, &uses)?;
    let code = order::run(&function, &homes, &uses, target);
    Ok(Program {
        function,
        cfg,
        code,
        homes,
        uses,
    })
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.function.write(
            f,
            self.cfg
                .order
                .iter()
                .map(|&block| (block, &self.code[block.index()][..])),
        )
    }
}
