//! Puts off simple loads until their values are used, as long as memory cannot change in between.
//!
//! A product of tiles uses more values than there are registers. A value that is loaded early would be copied to the
//! stack, though it could as well be read from where it is.

use compiler::ir::{Flags, Inst, Node, Op, Space, Type, Value};
use reactor::{Address, Float};

use super::access::{Access, Bounds};
use super::layout::is_consecutive;
use super::load_words;
use crate::lower::emitter::Emitter;
use crate::lower::value::Val;

/// A load that has not been done yet.
#[derive(Clone, Copy)]
pub(super) struct Late {
    /// It can be read without any further check.
    pub address: Address,
    /// The type as memory holds it.
    pub ty: Type,
    /// Whether the lanes have consecutive words. The arithmetic on floats takes those straight from memory.
    pub is_vector: bool,
}

impl Late {
    fn load(self) -> Val {
        match self.ty {
            Type::F32 => self.address.load::<Float>().into(),
            ty => load_words(self.address, ty),
        }
    }
}

impl Access {
    /// The access as a single load, if it is one.
    pub(super) fn as_late(&self, ty: Type) -> Option<Late> {
        let &[piece] = &self.pieces[..] else { return None };
        if self.is_uniform() {
            return Some(Late {
                address: self.scalar(self.offsets.lanes, piece, self.zeros, self.max()),
                ty,
                is_vector: false,
            });
        }
        let (Some((first, pattern, max)), Bounds::Padded(_)) = (&self.offsets.affine, self.bounds) else {
            return None;
        };
        (piece.bytes == 4 && is_consecutive(pattern, 4)).then(|| Late {
            address: self.scalar(*first, piece, self.zeros, *max).consecutive(),
            ty,
            is_vector: true,
        })
    }
}

/// Whether loads can be moved past an instruction.
fn leaves_memory(inst: &Inst) -> bool {
    let is_access = matches!(inst.op, Op::Load(_) | Op::Store(Space::Private(_)));
    inst.op.is_pure() || is_access && !inst.flags.contains(Flags::VOLATILE)
}

impl Emitter<'_> {
    /// Notes where the result of a load is. It is read at once if it cannot wait.
    pub(super) fn load_late(&mut self, inst: &Inst, late: Late) {
        let result = inst.results[0];
        if self.carrier.has_home(result) || inst.flags.contains(Flags::VOLATILE) {
            self.set_loaded(result, late.load());
        } else {
            self.deferred.late.insert(result, late);
        }
    }

    /// Does the loads that cannot be put off past a node.
    pub(in crate::lower) fn load_before(&mut self, node: &Node) {
        match node {
            _ if self.deferred.late.is_empty() => {}
            Node::Inst(inst) if leaves_memory(inst) => inst.args.iter().for_each(|&arg| self.load_for_use(arg)),
            _ => self.load_all_late(),
        }
    }

    fn load_for_use(&mut self, value: Value) {
        let Some(&late) = self.deferred.late.get(&value) else {
            return;
        };
        self.set_loaded(value, late.load());
        if !(late.is_vector && late.ty == Type::F32) {
            self.deferred.late.remove(&value);
        }
    }

    /// Does all loads that were put off. Those that nothing needs any more cost nothing.
    pub(in crate::lower) fn load_all_late(&mut self) {
        for (value, late) in std::mem::take(&mut self.deferred.late) {
            self.set_loaded(value, late.load());
        }
    }
}
