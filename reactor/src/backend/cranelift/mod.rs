//! The portable back end: translates a scheduled program, node by node, to Cranelift's IR.
//!
//! A scalar `Bool` is an `i8` that is 0 or 1, and a mask an `i32x4` of all ones or zeros. Vectors are cast where they
//! are used. Constants are made again at each use; see [`constants`].

mod constants;
mod long;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{I8, I32, I32X4, I64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, ExternalName, InstBuilder, LibCall, MemFlagsData, Value,
};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget, binemit};
use rustc_hash::FxHashMap;

use self::constants::Pool;
use super::native::MachineCode;
use crate::Error;
use crate::ir::{Block, Exit, Function, Id, Op, Type};
use crate::opt::Program;

fn failed(error: impl std::fmt::Debug) -> Error {
    Error::Codegen(format!("{error:?}"))
}

fn finish(builder: isa::Builder) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(failed)?;
    }
    builder.finish(settings::Flags::new(flags)).map_err(failed)
}

pub(super) fn host() -> Result<&'static dyn TargetIsa, Error> {
    static HOST: LazyLock<Result<OwnedTargetIsa, Error>> =
        LazyLock::new(|| finish(cranelift_native::builder().map_err(failed)?));
    HOST.as_deref().map_err(failed)
}

pub(super) fn foreign(triple: &str) -> Result<OwnedTargetIsa, Error> {
    let triple = triple
        .parse()
        .map_err(|error| Error::Codegen(format!("bad target {triple:?}: {error}")))?;
    finish(isa::lookup(triple).map_err(failed)?)
}

pub(super) fn fingerprint() -> String {
    let Ok(isa) = host() else { return String::new() };
    let flags: Vec<String> = isa.isa_flags().iter().map(ToString::to_string).collect();
    // Code that calls `fused_single` holds its address, which is only good in this process.
    let helper = if isa.has_native_fma() {
        0
    } else {
        (fused_single as *const ()).addr()
    };
    format!("{} {} {helper:x}", isa.triple(), flags.join(" "))
}

extern "C" fn fused_single(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

extern "C" fn fused_double(a: f64, b: f64, c: f64) -> f64 {
    libm::fma(a, b, c)
}

pub(super) fn compile(program: &Program, isa: &dyn TargetIsa) -> Result<MachineCode, Error> {
    let mut context = Context::new();
    context.func.signature = signature(isa, 6);
    let pool = Translator::new(program, isa, &mut context.func).translate();
    let compiled = context
        .compile(isa, &mut Default::default())
        .map_err(|error| failed(error.inner))?;
    let mut bytes = compiled.code_buffer().to_vec();
    let instruction_bytes = bytes.len();
    let pool_start = pool.append_to(&mut bytes);
    for reloc in compiled.buffer.relocs() {
        if Pool::link(reloc, pool_start, &mut bytes) {
            continue;
        }
        let helper = match (reloc.kind, &reloc.target) {
            (binemit::Reloc::Abs8, FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call))) => match call {
                LibCall::FmaF32 => fused_single as *const (),
                LibCall::FmaF64 => fused_double as *const (),
                _ => return Err(Error::Codegen(format!("this processor has no instruction for {call}"))),
            },
            _ => return Err(failed(reloc)),
        };
        bytes[reloc.offset as usize..][..8].copy_from_slice(&(helper.addr() as u64).to_ne_bytes());
    }
    let frame_bytes = compiled
        .buffer
        .frame_layout()
        .map_or(0, |frame| frame.frame_to_fp_offset as usize);
    Ok(MachineCode {
        instruction_bytes,
        bytes,
        frame_bytes,
    })
}

fn signature(isa: &dyn TargetIsa, arguments: usize) -> clif::Signature {
    let (params, returns) = (vec![AbiParam::new(I64); arguments], vec![AbiParam::new(I64)]);
    clif::Signature {
        params,
        returns,
        call_conv: isa.default_call_conv(),
    }
}

fn scalar_type(ty: Type) -> clif::Type {
    match ty {
        Type::Bool => I8,
        Type::Long => I64,
        _ => I32,
    }
}

struct Translator<'a> {
    program: &'a Program,
    function: &'a Function,
    isa: &'a dyn TargetIsa,
    cursor: FuncCursor<'a>,
    values: Vec<Option<Value>>,
    /// For each node, how many of its uses have not been translated.
    uses: Vec<u32>,
    block: Block,
    blocks: Vec<clif::Block>,
    pool: Pool,
    /// The 16-bit halves of the factors that this block has taken apart.
    halves: FxHashMap<(Id, bool), [Value; 2]>,
    slots: clif::StackSlot,
    /// Eight bytes for masked-off lanes to access.
    sink: clif::StackSlot,
    /// Room for two vectors whose lanes are read one by one.
    lanes: [clif::StackSlot; 2],
    /// Whether Cranelift's x86 instructions, which need SSE4.1, are there.
    x86: bool,
}

impl<'a> Translator<'a> {
    fn new(program: &'a Program, isa: &'a dyn TargetIsa, output: &'a mut clif::Function) -> Self {
        let function = &program.function;
        let mut slot = |bytes| {
            output.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, bytes, 4))
        };
        // Cranelift aligns its frame to 16 bytes; the rest is done by hand.
        let slots = slot(function.slot_bytes + 48);
        let sink = slot(8);
        let lanes = [16; 2].map(slot);
        let blocks = function.blocks.iter().map(|_| output.dfg.make_block()).collect();
        let values = vec![None; function.nodes.len()];
        Self {
            program,
            function,
            isa,
            uses: program.uses.clone(),
            block: Block::ENTRY,
            pool: Pool::default(),
            halves: FxHashMap::default(),
            lanes,
            cursor: FuncCursor::new(output),
            values,
            blocks,
            slots,
            sink,
            x86: isa.has_x86_pshufb_lowering() && isa.has_blendv_lowering(I32X4),
        }
    }

    fn translate(mut self) -> Pool {
        let program = self.program;
        let function = self.function;
        for _ in 0..6 {
            self.cursor.func.dfg.append_block_param(self.blocks[0], I64);
        }
        for &block in &program.cfg.order {
            let output = self.blocks[block.index()];
            self.cursor.func.layout.append_block(output);
            if function[block].cold {
                self.cursor.func.layout.set_cold(output);
            }
            self.cursor.goto_bottom(output);
            self.block = block;
            self.pool.forget_address();
            self.halves.clear();
            for &phi in &function[block].phis {
                let ty = if function[phi].varying {
                    I32X4
                } else {
                    scalar_type(function[phi].ty)
                };
                self.values[phi.index()] = Some(self.cursor.func.dfg.append_block_param(output, ty));
            }
            for &id in &program.code[block.index()] {
                self.values[id.index()] = self.node(id);
                function[id].operands().for_each(|arg| self.uses[arg.index()] -= 1);
            }
            self.exit(block);
        }
        self.pool
    }

    fn exit(&mut self, block: Block) {
        let function = self.function;
        let pass = |this: &mut Self, target: Block| -> (clif::Block, Vec<BlockArg>) {
            let value = |arg: Id| {
                if function[arg].varying {
                    this.vector(arg, I32X4)
                } else {
                    this.value(arg)
                }
                .into()
            };
            let args = function.edge_args(block, target).map(value).collect();
            (this.blocks[target.index()], args)
        };
        match function[block].exit {
            Exit::Jump(target) => {
                let (target, args) = pass(self, target);
                self.ins().jump(target, &args)
            }
            Exit::Branch(condition, mut targets) => {
                let (condition, is_negated) = self.condition(condition);
                targets.rotate_left(is_negated.into());
                let [a, b] = targets.map(|target| pass(self, target));
                self.ins().brif(condition, a.0, &a.1, b.0, &b.1)
            }
            Exit::Return(value) => {
                let value = self.value(value);
                self.ins().return_(&[value])
            }
            Exit::Open => unreachable!("reachable blocks are closed"),
        };
    }

    /// A scalar `Bool` or its opposite, and whether it is the opposite.
    fn condition(&mut self, id: Id) -> (Value, bool) {
        match self.function[id].op {
            Op::Not => (self.value(self.function[id].args[0]), true),
            _ => (self.value(id), false),
        }
    }

    /// Whether the current node is probably the last to need a value, and so can overwrite it.
    fn dies(&self, id: Id) -> bool {
        let header = |block: Block| self.program.cfg.header[block.index()];
        self.uses[id.index()] == 1 && header(self.program.homes[id.index()]) == header(self.block)
    }

    fn node(&mut self, id: Id) -> Option<Value> {
        let node = &self.function[id];
        match node.op {
            Op::Const(_) | Op::Vector(_) => None,
            Op::Splat if self.function.as_constant(node.args[0]).is_some() => None,
            op if op.has_effect() || op.memory().is_some() => self.memory(node),
            _ if node.varying => Some(self.vector_node(node)),
            _ => Some(self.scalar_node(node)),
        }
    }

    fn ins(&mut self) -> clif::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn value(&mut self, id: Id) -> Value {
        let node = &self.function[id];
        match (self.values[id.index()], node.op) {
            (Some(value), _) => value,
            (None, Op::Const(bits)) => self.ins().iconst(scalar_type(node.ty), bits as i64),
            (None, _) => self.words(I32X4, self.constant_words(id).expect("only constants have no value")),
        }
    }

    fn vector(&mut self, id: Id, ty: clif::Type) -> Value {
        let value = self.value(id);
        self.cast(value, ty)
    }

    fn cast(&mut self, value: Value, ty: clif::Type) -> Value {
        if self.cursor.func.dfg.value_type(value) == ty {
            return value;
        }
        self.ins()
            .bitcast(ty, MemFlagsData::new().with_endianness(clif::Endianness::Little), value)
    }
}
