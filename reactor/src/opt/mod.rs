//! The optimiser.
use crate::ir::*;
impl Function {
    pub(crate) fn make(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let varying = match op {
            Op::Extract | Op::Any | Op::All | Op::ToMask => false,
            Op::Vector(_) | Op::FromMask => true,
            _ => args.iter().any(|&arg| self[arg].varying),
        };
        self.intern(Node { op, ty, varying, args: args.into() })
    }
}
