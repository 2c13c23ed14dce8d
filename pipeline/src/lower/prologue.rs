//! What a routine does once, before it runs a shader any number of times: it finds its scratch memory, fills in
//! constant tables, and checks the sizes of uniform buffers.
//!
//! Scratch memory holds, in order: tallies, a margin, shared memory, a margin, padded copies of uniform buffers, the private
//! variables of each subgroup, the values that each subgroup keeps across barriers, and a margin. The margins take
//! the accesses to shared memory and tables that are out of bounds, so that those need a clamp but no branch.

use std::collections::BTreeMap;
use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::analysis::Linears;
use compiler::ir::{Op, Program, Space, Type, Variable, Word};
use reactor::{Int, Long, Var, for_range, if_cold};

use super::descriptor::Sets;
use super::memory::{MARGIN, Tallies};
use super::specialization::{ShaderKey, Specialization};
use crate::context::Context;

/// Scratch memory that starts a multiple of this is aligned for any vector.
const ALIGNMENT: usize = 64;

/// The offsets of the parts of scratch memory.
pub(super) struct ScratchLayout {
    copies: usize,
    private: usize,
    pub saved: usize,
    pub size: usize,
}

impl ScratchLayout {
    /// The layout for `invocations` with private variables at once, and `saved` bytes kept across barriers.
    pub fn new(shader: &Shader, invocations: usize, saved: usize) -> ScratchLayout {
        let info = shader.info();
        let copies = 2 * MARGIN + (shader.shared_size() as usize).next_multiple_of(ALIGNMENT);
        let extents: usize = info
            .fixed_extents
            .values()
            .map(|&size| (size as usize).next_multiple_of(ALIGNMENT))
            .sum();
        let private = copies + extents;
        let start = private + (info.private_size as usize * invocations).next_multiple_of(ALIGNMENT);
        ScratchLayout {
            copies,
            private,
            saved: start,
            size: start + saved + MARGIN,
        }
    }
}

/// The part of a shader's code that is best kept out of the loop around it.
pub struct Prologue<'a> {
    pub(super) shader: &'a Shader,
    pub(super) specialization: &'a Specialization,
    pub(super) context: Long,
    pub(super) sets: Sets<'a>,
    pub(super) scratch: Long,
    pub(crate) shared: Long,
    pub(super) private: Long,
    /// For each of `ShaderInfo::fixed_extents`, an address at which all those bytes can be read.
    pub(super) fixed: BTreeMap<(u32, u32), Long>,
    /// For each private variable, whether it is a table of constants. All lanes share one copy of those.
    pub(super) is_table: Vec<bool>,
    /// For each value, whether anything reads it.
    pub(super) used: Vec<bool>,
    /// For each output word, the number of instructions that write it.
    pub(super) stores: [u32; Word::COUNT],
    pub(super) linears: Linears<'a>,
    pub(super) tallies: Tallies,
}

impl<'a> Prologue<'a> {
    /// Generates the prologue here. `context` and `bindings` are as in [`super::Environment`].
    pub fn new(key: &'a ShaderKey, context: Long, bindings: Long) -> Self {
        let shader = key.shader;
        let specialization = &key.specialization;
        let field = |offset: usize| context.at(offset).constant().load::<Long>();
        let program = shader.program();
        let mut used = vec![false; program.value_count()];
        program.body.for_each_use(&mut |value| used[value.index()] = true);
        let memory = field(offset_of!(Context, scratch));
        let tallies = Tallies::new(shader, &used, memory);
        let scratch = memory + tallies.bytes();
        let layout = ScratchLayout::new(shader, 0, 0);
        let sets = Sets {
            shader,
            bindings,
            zeros: field(offset_of!(Context, zeros)),
            embedded_samplers: super::heap::embed_samplers(shader),
        };
        let mut copy = scratch + layout.copies;
        let fixed = shader
            .info()
            .fixed_extents
            .iter()
            .map(|(&(resource, element), &extent)| {
                let (address, size) = sets.buffer(resource.into(), element.into(), false);
                let start = padded(address, size, extent, copy);
                copy += (extent as usize).next_multiple_of(ALIGNMENT);
                ((resource, element), start)
            });
        let tables = tables(program);
        let mut stores = [0; Word::COUNT];
        program.body.for_each_inst(&mut |inst| {
            if let Op::Output(word) = inst.op {
                stores[word.index()] += 1;
            }
        });
        let prologue = Prologue {
            shader,
            specialization,
            context,
            sets,
            scratch,
            shared: scratch + MARGIN,
            private: scratch + layout.private,
            fixed: fixed.collect(),
            is_table: tables.iter().map(Option::is_some).collect(),
            used,
            stores,
            linears: Linears::new(program),
            tallies,
        };
        for (index, table) in tables.iter().enumerate() {
            for (&offset, &word) in table.iter().flatten() {
                prologue
                    .variable(prologue.private, Variable(index as u32))
                    .at(offset)
                    .store(Int::from(word));
            }
        }
        prologue
    }

    /// Generates `body`, which runs so many invocations of a compute shader, with tallies for its atomics. Both give the
    /// scratch memory that they need.
    pub(crate) fn with_tallies(mut self, invocations: Long, body: impl FnOnce(&Self) -> usize) -> usize {
        self.tallies.open(self.sets, invocations);
        let scratch = body(&self);
        self.tallies.close(self.sets);
        self.tallies.bytes() + scratch
    }

    /// The address of enough zeros for any one access.
    pub fn zeros(&self) -> Long {
        self.sets.zeros
    }

    /// The address of a variable among the private memory of some lanes.
    pub(super) fn variable(&self, private: Long, variable: Variable) -> Long {
        private + self.shader.info().private_offsets[&variable] as usize * reactor::lanes()
    }
}

/// The address of a buffer's first `extent` bytes: its own, or if it is too short that of a copy padded with zeros.
fn padded(address: Long, size: Int, extent: u32, copy: Long) -> Long {
    let start = Var::uniform(address);
    if_cold(size.lt_u(extent), || {
        for_range(0, extent, 1, |index| {
            copy.at(index)
                .store_bytes(1, address.at(index).masked(index.lt_u(size)).load_bytes(1))
        });
        start.set(copy);
    });
    start.get()
}

/// For each variable in which every word only ever takes one constant, those words by their offsets.
fn tables(program: &Program) -> Vec<Option<BTreeMap<u32, u32>>> {
    let mut tables = vec![Some(BTreeMap::new()); program.variables.len()];
    program.body.for_each_inst(&mut |inst| {
        inst.matrix_variables()
            .for_each(|variable| tables[variable.index()] = None);
        let Op::Store(Space::Private(variable)) = inst.op else {
            return;
        };
        let table = &mut tables[variable.index()];
        let ty = program.ty(inst.args[1]);
        let size = program.variables[variable.index()].size;
        let mut record = || {
            let offset = program.as_constant(inst.args[0])?;
            let mut bits = program.as_constant(inst.args[1])?;
            if ty == Type::F16 {
                bits = half::f16::from_bits(bits as u16).to_f32().to_bits().into();
            }
            for (offset, word) in (offset..offset + u64::from(ty.bytes()))
                .step_by(4)
                .zip([bits, bits >> 32])
            {
                let fits = offset + 4 <= size.into();
                (fits && *table.as_mut()?.entry(offset as u32).or_insert(word as u32) == word as u32).then_some(())?;
            }
            Some(())
        };
        if record().is_none() {
            *table = None;
        }
    });
    tables
}
