//! Lays out the blocks and the frame, and gives each instruction the registers that the allocator chose.
//!
//! The frame is aligned to 64 bytes. From `rsp` up it holds the scratch space, the spill slots, the homes of
//! values that pass between segments, and the routine's stack slots; above it are the saved registers, which `rbp`
//! finds again.

use iced_x86::{Code, OpKind, Register};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output, VReg};
use smallvec::SmallVec;

use super::assembler::{Assembler, Label, MemoryOperand, Real, register};
use super::inst::Size::Qword;
use super::inst::*;
use super::{gathers, sequences};
use crate::backend::MachineCode;

const SPILLS: i32 = Scratch::BYTES * Scratch::COUNT as i32;
const PAGE: i32 = 4096;
const RSP: Real = Real::Reg(4, Qword);
const RBP: Real = Real::Reg(5, Qword);

struct Encoder {
    isa: Isa,
    asm: Assembler,
    saved: Vec<u8>,
    /// Where the homes and the stack slots start, and where those end.
    homes: i32,
    slots: i32,
    end: i32,
    /// The vectors that this block has put in the scratch space.
    scratch: [Option<VReg>; Scratch::COUNT],
}

/// A block of a segment, with its registers.
struct Allocated<'a> {
    listing: &'a Listing,
    output: &'a Output,
    block: Block,
    /// Numbered over all segments.
    successors: SmallVec<[usize; 2]>,
}

impl Allocated<'_> {
    fn items(&self) -> impl Iterator<Item = InstOrEdit<'_>> {
        self.output.block_insts_and_edits(self.listing, self.block)
    }
}

fn join<'a>(segments: &'a [Listing], outputs: &'a [Output]) -> Vec<Allocated<'a>> {
    let count = |total: &mut usize, segment: &Listing| Some(std::mem::replace(total, *total + segment.blocks.len()));
    let firsts: Vec<usize> = segments.iter().scan(0, count).collect();
    let mut blocks = Vec::new();
    for ((listing, output), first) in segments.iter().zip(outputs).zip(&firsts) {
        for (index, block) in listing.blocks.iter().enumerate() {
            let successors = match listing.insts[block.insts.end - 1].kind {
                Kind::Leave(segment) => SmallVec::from_slice(&[firsts[segment as usize]]),
                _ => block.successors.iter().map(|next| first + next.index()).collect(),
            };
            blocks.push(Allocated {
                listing,
                output,
                block: Block::new(index),
                successors,
            });
        }
    }
    blocks
}

pub(super) fn run(
    segments: &[Listing],
    outputs: &[Output],
    pool: &[u32],
    [home_bytes, slot_bytes]: [u32; 2],
) -> Result<MachineCode, String> {
    let moved = outputs
        .iter()
        .flat_map(|output| &output.edits)
        .map(|(_, Edit::Move { to, .. })| to);
    let places = outputs.iter().flat_map(|output| &output.allocs).chain(moved);
    let scalars = places
        .filter_map(|place| place.as_reg())
        .filter(|reg| reg.class() == SCALAR);
    let used = scalars.fold(0u16, |used, reg| used | 1 << reg.hw_enc());
    let saved = CALLEE_SAVED
        .into_iter()
        .filter(|number| used >> number & 1 == 1)
        .collect();
    let after = |start: i32, bytes: u32| start + bytes.next_multiple_of(64) as i32;
    let homes = after(
        SPILLS,
        outputs
            .iter()
            .map(|output| 8 * output.num_spillslots as u32)
            .max()
            .unwrap_or(0),
    );
    let slots = after(homes, home_bytes);
    let blocks = join(segments, outputs);
    let asm = Assembler::new(blocks.len());
    let mut encoder = Encoder {
        isa: segments[0].isa,
        asm,
        saved,
        homes,
        slots,
        end: after(slots, slot_bytes),
        scratch: Default::default(),
    };

    // A block that is only a jump forward is left out, and stands for its target.
    let mut targets: Vec<usize> = (0..blocks.len()).collect();
    let is_bare = |index: usize| blocks[index].successors.len() == 1 && blocks[index].items().nth(1).is_none();
    for index in (0..targets.len()).rev().filter(|&index| is_bare(index)) {
        let next = blocks[index].successors[0];
        if next > index || !is_bare(next) {
            targets[index] = targets[next];
        }
    }
    let mut order: Vec<usize> = (0..targets.len()).filter(|&index| targets[index] == index).collect();
    order.sort_by_key(|&index| blocks[index].listing.blocks[blocks[index].block.index()].cold);

    for (position, &index) in order.iter().enumerate() {
        let block @ Allocated { listing, output, .. } = &blocks[index];
        encoder.asm.bind(Label(index));
        let successors: SmallVec<[usize; 2]> = block.successors.iter().map(|&next| targets[next]).collect();
        encoder.scratch = Default::default();
        for item in block.items() {
            match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => encoder.copy(from, to),
                InstOrEdit::Inst(id) => match &listing.insts[id.index()] {
                    Inst {
                        kind: Kind::Jump | Kind::Leave(_),
                        ..
                    } => encoder.leave(None, &successors, order.get(position + 1)),
                    &Inst {
                        kind: Kind::Branch(cc), ..
                    } => encoder.leave(Some(cc), &successors, order.get(position + 1)),
                    inst => encoder.inst(inst.kind, listing.args(inst), output.inst_allocs(id)),
                },
            }
        }
    }
    encoder.asm.finish(pool, slots as usize)
}

fn spill_offset(place: Allocation) -> i32 {
    SPILLS + 8 * place.index() as i32
}

fn real(place: Allocation, size: Size) -> Real {
    place.as_reg().map_or_else(
        || Real::Mem(MemoryOperand::new(Register::RSP, spill_offset(place))),
        |reg| Real::Reg(reg.hw_enc() as u8, size),
    )
}

fn number(place: Allocation) -> u8 {
    place.as_reg().expect("the operand asked for a register").hw_enc() as u8
}

impl Encoder {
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

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let (load, store, size) = self
            .isa
            .moves(from.as_reg().or(to.as_reg()).expect("one side is a register").class());
        self.asm.emit(
            if to.is_reg() { load } else { store },
            &[real(to, size), real(from, size)],
        );
    }

    fn place(&self, mem: Mem, mut next: impl FnMut() -> Allocation) -> MemoryOperand {
        let (base, start) = match mem.base {
            Base::Register(_) => (register(number(next()), Qword), 0),
            Base::Pool => (Register::RIP, 0),
            Base::Homes => (Register::RSP, self.homes),
            Base::Slots => (Register::RSP, self.slots),
            Base::Scratch => (Register::RSP, 0),
        };
        let (index, scale) = mem.index.map_or((Register::None, 1), |(index, scale)| {
            (
                register(
                    number(next()),
                    if index.class() == SCALAR { Qword } else { self.isa.size },
                ),
                scale,
            )
        });
        MemoryOperand {
            base,
            index,
            scale,
            displacement: start + mem.displacement,
            broadcast: mem.broadcast,
        }
    }

    fn inst(&mut self, kind: Kind, args: &[Arg], allocations: &[Allocation]) {
        if let (
            Kind::LayOut,
            &[
                Arg::Mem(
                    to @ Mem {
                        base: Base::Scratch, ..
                    },
                ),
                Arg::Use(vector, _),
            ],
        ) = (kind, args)
            && self.scratch[(to.displacement / Scratch::BYTES) as usize].replace(vector) == Some(vector)
        {
            return;
        }
        let mut allocations = allocations.iter().copied();
        let mut next = || allocations.next().expect("each operand has an allocation");
        let mut operands: SmallVec<[Real; 8]> = SmallVec::new();
        for &arg in args {
            operands.push(match arg {
                Arg::Def(_, size) | Arg::Early(_, size) | Arg::Use(_, size) | Arg::Any(_, size) => real(next(), size),
                Arg::Tied(_, _, size) => real([next(), next()][1], size),
                Arg::Mem(mem) => Real::Mem(self.place(mem, &mut next)),
                Arg::Imm(kind, value) => Real::Imm(kind, value),
                Arg::Merging(_) => Real::Mask(number(next()), false),
                Arg::Zeroing(_) => Real::Mask(number(next()), true),
                Arg::FixedUse(..) | Arg::FixedDef(..) | Arg::FixedEarly(..) => {
                    next();
                    continue;
                }
            });
        }
        let asm = &mut self.asm;
        let isa = self.isa;
        match kind {
            Kind::Plain(code) => asm.emit(code, &operands),
            Kind::Locked(code) => asm.emit_with_lock(code, &operands, true),
            Kind::Idiom(code) => asm.emit(code, &[operands[0]; 3]),
            Kind::Entry => self.prologue(),
            Kind::Return => self.epilogue(),
            Kind::Call => {
                asm.emit(Code::VEX_Vzeroupper, &[]);
                asm.emit(Code::Call_rm64, &operands);
            }
            Kind::LayOut => sequences::lay_out(asm, isa, &operands),
            Kind::Gather(access) => gathers::gather(asm, isa, access, &operands),
            Kind::MaskedGather => sequences::masked_gather(asm, isa, &operands),
            Kind::MaskedStore => sequences::masked_store(asm, isa, &operands),
            Kind::Scatter(access) => gathers::scatter(asm, isa, access, &operands),
            Kind::AtomicLoop(op) => sequences::atomic_loop(asm, op, &operands),
            Kind::Jump | Kind::Branch(_) | Kind::Leave(_) => unreachable!("the layout handles these"),
        }
    }

    fn prologue(&mut self) {
        let asm = &mut self.asm;
        let immediate = |value: i32| Real::Imm(OpKind::Immediate32to64, value.into());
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
        asm.emit(Code::Retnq, &[]);
    }
}
