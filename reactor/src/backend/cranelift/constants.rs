//! Constant vectors.
//!
//! On x86 an instruction can read its last operand from memory, but Cranelift loads each of its own constants into a
//! register first. So those operands are plain loads, which it does fold, from a pool that follows the code.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, ExternalName, GlobalValueData, InstBuilder, MemFlagsData, Value};
use cranelift_codegen::{FinalizedMachReloc, FinalizedRelocTarget};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::ir::{Id, Op, Type};

const VECTOR_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Pool {
    bytes: Vec<u8>,
    offsets: FxHashMap<[u32; 4], i32>,
    /// Its address, if the current block has found that.
    address: Option<Value>,
}

fn symbol() -> ExternalName {
    ExternalName::testcase("pool")
}

impl Pool {
    pub fn forget_address(&mut self) {
        self.address = None;
    }

    fn offset(&mut self, words: [u32; 4]) -> i32 {
        *self.offsets.entry(words).or_insert_with(|| {
            self.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
            (self.bytes.len() - VECTOR_BYTES) as i32
        })
    }

    /// Puts the pool after the code, and gives its offset.
    pub fn append_to(self, code: &mut Vec<u8>) -> usize {
        let start = code.len().next_multiple_of(VECTOR_BYTES);
        code.resize(start, 0);
        code.extend(self.bytes);
        start
    }

    /// Resolves a relocation if it names the pool, and tells whether it did.
    pub fn link(reloc: &FinalizedMachReloc, start: usize, code: &mut [u8]) -> bool {
        let names_pool =
            reloc.kind == Reloc::X86CallPCRel4 && reloc.target == FinalizedRelocTarget::ExternalName(symbol());
        if names_pool {
            let distance = start as i64 + reloc.addend - i64::from(reloc.offset);
            code[reloc.offset as usize..][..4].copy_from_slice(&(distance as i32).to_le_bytes());
        }
        names_pool
    }
}

impl Translator<'_> {
    /// The lanes of a constant vector; those of a mask are all ones or zeros.
    pub(super) fn constant_words(&self, id: Id) -> Option<[u32; 4]> {
        let node = &self.function[id];
        let lanes = match node.op {
            Op::Vector(table) => std::array::from_fn(|lane| self.function[table][lane] as u32),
            Op::Splat => [self.function.as_constant(node.args[0])? as u32; 4],
            _ => return None,
        };
        Some(if node.ty == Type::Bool {
            lanes.map(u32::wrapping_neg)
        } else {
            lanes
        })
    }

    /// A constant in a register.
    pub(super) fn words(&mut self, ty: clif::Type, words: [u32; 4]) -> Value {
        let bytes = words.map(u32::to_le_bytes);
        let constant = self.cursor.func.dfg.constants.insert(bytes.as_flattened().into());
        self.ins().vconst(ty, constant)
    }

    /// A constant as the last operand of the next instruction.
    pub(super) fn last_words(&mut self, ty: clif::Type, words: [u32; 4]) -> Value {
        if !self.x86 {
            return self.words(ty, words);
        }
        let address = self.pool.address.unwrap_or_else(|| {
            let pool = self.cursor.func.create_global_value(GlobalValueData::Symbol {
                name: symbol(),
                offset: 0.into(),
                colocated: true,
                tls: false,
            });
            self.ins().symbol_value(I64, pool)
        });
        self.pool.address = Some(address);
        let offset = self.pool.offset(words);
        self.ins().load(ty, MemFlagsData::trusted(), address, offset)
    }

    /// A vector as the last operand of the next instruction.
    pub(super) fn last_operand(&mut self, id: Id, ty: clif::Type) -> Value {
        match self.constant_words(id) {
            Some(words) if words != [0; 4] => self.last_words(ty, words),
            _ => self.vector(id, ty),
        }
    }
}
