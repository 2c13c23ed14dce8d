//! Lays out the blocks and the frame, and gives each instruction the registers that the allocator chose.
//!
//! The frame is aligned to 64 bytes. From `rsp` up it holds the scratch space, the spill slots and the routine's stack
//! slots; above it are the saved registers, which `rbp` finds again.

use iced_x86::{Code, OpKind, Register};
use smallvec::SmallVec;

use super::allocate::{self, Allocation, ArgRegisters, Move, Place, Step};
use super::assembler::{Assembler, Label, MemoryOperand, Real, register};
use super::inst::Size::Qword;
use super::inst::*;
use super::{gathers, quotient, sequences, windows};
use crate::backend::native::MachineCode;

const PAGE: i32 = 4096;
const RSP: Real = Real::Reg(4, Qword);
const RBP: Real = Real::Reg(5, Qword);

struct Encoder<'a> {
    isa: Isa,
    listing: &'a Listing,
    allocation: &'a Allocation,
    asm: Assembler,
    saved: Vec<u8>,
    /// Where the stack slots start and end.
    slots: i32,
    end: i32,
}

pub(super) fn run(
    listing: &Listing,
    allocation: &Allocation,
    pool: &[u32],
    slot_bytes: u32,
) -> Result<MachineCode, String> {
    let slots = (allocation.slots.end as u32).next_multiple_of(64);
    let mut encoder = Encoder {
        isa: listing.isa,
        listing,
        allocation,
        asm: Assembler::new(listing.blocks.len()),
        saved: callee_saved(allocation),
        slots: slots as i32,
        end: (slots + slot_bytes.next_multiple_of(64)) as i32,
    };
    let targets = jump_targets(listing, allocation);
    let mut order: Vec<usize> = (0..targets.len()).filter(|&index| targets[index] == index).collect();
    order.sort_by_key(|&index| listing.blocks[index].cold);
    for (position, &index) in order.iter().enumerate() {
        let successors = listing.blocks[index].successors.iter();
        let successors: SmallVec<[usize; 2]> = successors.map(|&next| targets[next]).collect();
        encoder.block(index, &successors, order.get(position + 1));
    }
    encoder.asm.finish(pool, slots as usize)
}

/// The numbers of the registers that the routine overwrites and must restore.
fn callee_saved(allocation: &Allocation) -> Vec<u8> {
    let moved_to = allocation.steps.iter().filter_map(|step| match step {
        Step::Move(Move {
            to: Place::Register(to),
            ..
        }) => Some(to),
        _ => None,
    });
    let used = allocation.registers.iter().flatten().flatten().chain(moved_to);
    let saved = used.filter(|register| register.is_callee_saved());
    let bits = saved.fold(0u16, |bits, register| bits | 1 << register.number());
    CALLEE_SAVED
        .into_iter()
        .filter(|number| bits >> number & 1 == 1)
        .collect()
}

/// Where a jump to each block goes. A block that is only a jump forward is left out, and stands for its target.
fn jump_targets(listing: &Listing, allocation: &Allocation) -> Vec<usize> {
    let mut targets: Vec<usize> = (0..listing.blocks.len()).collect();
    let is_bare = |index: usize| listing.blocks[index].successors.len() == 1 && allocation.blocks[index].len() == 1;
    for index in (0..targets.len()).rev().filter(|&index| is_bare(index)) {
        let next = listing.blocks[index].successors[0];
        if next > index || !is_bare(next) {
            targets[index] = targets[next];
        }
    }
    targets
}

fn real(place: Place, size: Size) -> Real {
    match place {
        Place::Register(register) => Real::Reg(register.number(), size),
        Place::Frame(offset) => Real::Mem(MemoryOperand::new(Register::RSP, offset)),
        Place::Constant(_) => unreachable!("a constant is only read into a register"),
    }
}

fn number(register: Option<allocate::Register>) -> u8 {
    register.expect("the operand asked for a register").number()
}

impl Encoder<'_> {
    /// Writes a block, which `next` follows.
    fn block(&mut self, index: usize, successors: &[usize], next: Option<&usize>) {
        let allocation = self.allocation;
        self.asm.bind(Label(index));
        for &step in &allocation.steps[allocation.blocks[index].clone()] {
            match step {
                Step::Move(step) => self.copy(step),
                Step::LayOut(offset, vector) => {
                    let places = [Place::Frame(offset), Place::Register(vector)];
                    sequences::lay_out(&mut self.asm, self.isa, &places.map(|place| real(place, self.isa.size)));
                }
                Step::Inst(index) => {
                    let inst = &self.listing.insts[index as usize];
                    match inst.kind {
                        Kind::Jump => self.leave(None, successors, next),
                        Kind::Branch(cc) => self.leave(Some(cc), successors, next),
                        _ => self.inst(inst, &allocation.registers[inst.args.start as usize..]),
                    }
                }
            }
        }
    }

    fn leave(&mut self, cc: Option<Cc>, successors: &[usize], next: Option<&usize>) {
        let mut last = successors[0];
        if let Some(cc) = cc {
            let (cc, taken, other) = if next == Some(&last) {
                (cc.negated(), successors[1], last)
            } else {
                (cc, last, successors[1])
            };
            self.asm.jump(Some(cc), Label(taken));
            last = other;
        }
        if next != Some(&last) {
            self.asm.jump(None, Label(last));
        }
    }

    fn copy(&mut self, Move { class, to, from }: Move) {
        let (load, store, size) = self.isa.moves(class);
        match (to, from) {
            (Place::Register(to), Place::Constant(constant)) => {
                self.inst(&self.listing.constants[&constant], &[[Some(to), None], [None; 2]]);
            }
            (Place::Register(_), _) => self.asm.emit(load, &[real(to, size), real(from, size)]),
            _ => self.asm.emit(store, &[real(to, size), real(from, size)]),
        }
    }

    fn address(&self, mem: Mem, [base, index]: ArgRegisters) -> MemoryOperand {
        let (base, start) = match mem.base {
            Base::Register(_) => (register(number(base), Qword), 0),
            Base::Pool => (Register::RIP, 0),
            Base::Slots => (Register::RSP, self.slots),
            Base::Lanes(vector) => (Register::RSP, self.allocation.slots.offset(vector)),
        };
        let (index, scale) = mem.index.map_or((Register::None, 1), |(value, scale)| {
            let size = match value.class() {
                SCALAR => Qword,
                _ if mem.has_half_index => self.isa.half(),
                _ => self.isa.size,
            };
            (register(number(index), size), scale)
        });
        MemoryOperand {
            base,
            index,
            scale,
            displacement: start + mem.displacement,
            broadcast: mem.broadcast,
        }
    }

    /// An argument as the instruction names it, if it does.
    fn operand(&self, arg: Arg, registers: ArgRegisters) -> Option<Real> {
        Some(match arg {
            Arg::Def(_, size) | Arg::Early(_, size) | Arg::Use(_, size) | Arg::Tied(_, _, size) => {
                Real::Reg(number(registers[0]), size)
            }
            Arg::Any(value, size) => real(self.allocation.slots.place(value, registers[0]), size),
            Arg::Mem(mem) => Real::Mem(self.address(mem, registers)),
            Arg::Imm(kind, value) => Real::Imm(kind, value),
            Arg::Merging(_) => Real::Mask(number(registers[0]), false),
            Arg::Zeroing(_) => Real::Mask(number(registers[0]), true),
            Arg::FixedUse(..) | Arg::FixedDef(..) | Arg::FixedEarly(..) => return None,
        })
    }

    /// `registers` starts with those of the instruction's arguments.
    fn inst(&mut self, inst: &Inst, registers: &[ArgRegisters]) {
        let args = self.listing.args(inst).iter().zip(registers);
        let operands: SmallVec<[Real; 8]> = args.filter_map(|(&arg, &held)| self.operand(arg, held)).collect();
        let asm = &mut self.asm;
        let isa = self.isa;
        match inst.kind {
            Kind::Plain(code) | Kind::Commutative(code) => asm.emit(code, &operands),
            Kind::Fused(fused) => asm.emit(isa.code(fused.family()), &operands),
            Kind::Nothing => {}
            Kind::Locked(code) => asm.emit_with_lock(code, &operands, true),
            Kind::Idiom(code) => asm.emit(code, &[operands[0]; 3]),
            Kind::Entry => self.prologue(),
            Kind::Return => self.epilogue(),
            Kind::Call => {
                asm.emit(Code::VEX_Vzeroupper, &[]);
                if cfg!(windows) {
                    windows::call(asm, operands[0]);
                } else {
                    asm.emit(Code::Call_rm64, &operands);
                }
            }
            Kind::LayOut => sequences::lay_out(asm, isa, &operands),
            Kind::Gather(access) => gathers::gather(asm, isa, access, &operands),
            Kind::NativeGather(family) => sequences::native_gather(asm, isa, family, &operands),
            Kind::Quotient => quotient::encode(asm, isa, &operands),
            Kind::MaskedStore => sequences::masked_store(asm, isa, &operands),
            Kind::Scatter(access) => gathers::scatter(asm, isa, access, &operands),
            Kind::AtomicLoop(op) => sequences::atomic_loop(asm, op, &operands),
            Kind::Jump | Kind::Branch(_) => unreachable!("the layout handles these"),
        }
    }

    fn prologue(&mut self) {
        let asm = &mut self.asm;
        let immediate = |value: i32| Real::Imm(OpKind::Immediate32to64, value.into());
        if cfg!(windows) {
            windows::enter(asm);
        }
        asm.emit(Code::Push_r64, &[RBP]);
        asm.emit(Code::Mov_r64_rm64, &[RBP, RSP]);
        self.saved
            .iter()
            .for_each(|&number| asm.emit(Code::Push_r64, &[Real::Reg(number, Qword)]));
        asm.emit(Code::And_rm64_imm32, &[RSP, immediate(-64)]);
        let mut rest = self.end;
        // Touching every page on the way down makes an overflow hit the guard page instead of leaping over it.
        let stride = PAGE - 128;
        while rest > stride {
            asm.emit(Code::Sub_rm64_imm32, &[RSP, immediate(stride)]);
            asm.emit(
                Code::Test_rm64_r64,
                &[Real::Mem(MemoryOperand::new(Register::RSP, 0)), RSP],
            );
            rest -= stride;
        }
        asm.emit(Code::Sub_rm64_imm32, &[RSP, immediate(rest)]);
    }

    fn epilogue(&mut self) {
        let asm = &mut self.asm;
        asm.emit(
            Code::Lea_r64_m,
            &[
                RSP,
                Real::Mem(MemoryOperand::new(Register::RBP, -8 * self.saved.len() as i32)),
            ],
        );
        self.saved
            .iter()
            .rev()
            .for_each(|&number| asm.emit(Code::Pop_r64, &[Real::Reg(number, Qword)]));
        asm.emit(Code::Pop_r64, &[RBP]);
        asm.emit(Code::VEX_Vzeroupper, &[]);
        if cfg!(windows) {
            windows::leave(asm);
        }
        asm.emit(Code::Retnq, &[]);
    }
}
