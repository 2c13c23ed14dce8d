//! Writes instructions on real registers as bytes, and places the constants after them.

use iced_x86::{Code, Encoder, IcedError, Instruction, OpKind, Register};

use super::inst::{Cc, Size};
use super::opcodes::step;
use crate::backend::native::MachineCode;

#[derive(Clone, Copy)]
pub(super) struct MemoryOperand {
    /// `RIP` stands for the start of the constants.
    pub base: Register,
    pub index: Register,
    pub scale: u8,
    pub displacement: i32,
    pub broadcast: bool,
}

impl MemoryOperand {
    pub fn new(base: Register, displacement: i32) -> MemoryOperand {
        MemoryOperand {
            base,
            index: Register::None,
            scale: 1,
            displacement,
            broadcast: false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Real {
    Reg(u8, Size),
    Mem(MemoryOperand),
    Imm(OpKind, i64),
    /// A mask register, and whether it zeroes. It takes no position among the operands.
    Mask(u8, bool),
}

impl Real {
    pub fn byte(value: usize) -> Real {
        Real::Imm(OpKind::Immediate8, value as i64)
    }

    /// The same register under another name.
    pub fn resized(self, size: Size) -> Real {
        if let Real::Reg(number, _) = self {
            Real::Reg(number, size)
        } else {
            self
        }
    }

    /// The same place, some bytes on.
    pub fn plus(self, bytes: usize) -> Real {
        let Real::Mem(place) = self else {
            unreachable!("only memory has an offset")
        };
        Real::Mem(MemoryOperand {
            displacement: place.displacement + bytes as i32,
            ..place
        })
    }

    /// The same place, plus a scalar register times `scale`.
    pub fn indexed(self, index: Real, scale: u8) -> Real {
        let (Real::Mem(place), Real::Reg(number, _)) = (self, index) else {
            unreachable!("a register indexes memory")
        };
        Real::Mem(MemoryOperand {
            index: register(number, Size::Qword),
            scale,
            ..place
        })
    }
}

pub(super) fn register(number: u8, size: Size) -> Register {
    let first = match size {
        // `ah` to `bh` come before `spl`.
        Size::Byte if number >= 4 => Register::AH,
        Size::Byte => Register::AL,
        Size::Word => Register::AX,
        Size::Dword => Register::EAX,
        Size::Qword => Register::RAX,
        Size::Xmm => Register::XMM0,
        Size::Ymm => Register::YMM0,
        Size::Zmm => Register::ZMM0,
        Size::K => Register::K0,
    };
    first + u32::from(number)
}

#[derive(Clone, Copy)]
pub(super) struct Label(pub usize);

pub(super) struct Assembler {
    encoder: Encoder,
    length: usize,
    labels: Vec<Option<usize>>,
    /// Where the 32-bit distances to labels, and to the constants, are.
    jumps: Vec<(usize, Label)>,
    constants: Vec<usize>,
    error: Option<String>,
}

impl Assembler {
    /// Starts with the labels up to `labels`, unbound.
    pub fn new(labels: usize) -> Self {
        let (jumps, constants, error) = Default::default();
        Self {
            encoder: Encoder::new(64),
            length: 0,
            labels: vec![None; labels],
            jumps,
            constants,
            error,
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = Some(self.length);
    }

    pub fn emit(&mut self, code: Code, operands: &[Real]) {
        self.emit_with_lock(code, operands, false);
    }

    pub fn emit_with_lock(&mut self, code: Code, operands: &[Real], lock: bool) {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        instruction.set_has_lock_prefix(lock);
        let mut position = 0;
        let mut after_displacement = 0;
        for &operand in operands {
            match operand {
                Real::Reg(number, size) => instruction.set_op_register(position, register(number, size)),
                Real::Mem(place) => {
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(place.base);
                    instruction.set_memory_index(place.index);
                    instruction.set_memory_index_scale(place.scale.into());
                    instruction.set_memory_displacement64(i64::from(place.displacement) as u64);
                    // 1 asks for the shortest displacement that fits.
                    instruction.set_memory_displ_size(if place.base == Register::RIP {
                        8
                    } else {
                        u32::from(place.displacement != 0)
                    });
                    instruction.set_is_broadcast(place.broadcast);
                }
                Real::Imm(kind, value) => {
                    instruction.set_op_kind(position, kind);
                    instruction.set_immediate_i64(position, value);
                    after_displacement = 1;
                }
                Real::Mask(number, zeroing) => {
                    instruction.set_op_mask(register(number, Size::K));
                    instruction.set_zeroing_masking(zeroing);
                    continue;
                }
            }
            position += 1;
        }
        self.write(&instruction);
        if instruction.memory_base() == Register::RIP {
            // Only vector instructions read constants, and `vblendvps` puts its last register where an immediate goes.
            let register_byte = instruction.op_count() == 4 && instruction.op3_kind() == OpKind::Register;
            self.constants
                .push(self.length - 4 - after_displacement - usize::from(register_byte));
        }
    }

    fn write(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, self.length as u64) {
            Ok(length) => self.length += length,
            Err(error) => self.fail(instruction.code(), &error),
        }
    }

    #[cold]
    fn fail(&mut self, code: Code, error: &IcedError) {
        self.error.get_or_insert(format!("{code:?}: {error}"));
        self.length += 16;
    }

    /// Jumps if `cc` holds, or always.
    pub fn jump(&mut self, cc: Option<Cc>, target: Label) {
        let near = self.labels[target.0].filter(|&start| self.length - start < 126);
        let (always, conditional) = if near.is_some() {
            (Code::Jmp_rel8_64, Code::Jo_rel8_64)
        } else {
            (Code::Jmp_rel32_64, Code::Jo_rel32_64)
        };
        let code = cc.map_or(always, |cc| step(conditional, 3 * usize::from(cc.0)));
        match Instruction::with_branch(code, near.unwrap_or(0) as u64) {
            Ok(instruction) => self.write(&instruction),
            Err(error) => self.fail(code, &error),
        }
        self.jumps.extend(near.is_none().then_some((self.length - 4, target)));
    }

    pub fn finish(mut self, pool: &[u32], frame_bytes: usize) -> Result<MachineCode, String> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut bytes = self.encoder.take_buffer();
        let start = bytes.len().next_multiple_of(64);
        // Both kinds were encoded as if their target were at 0.
        let jumps = self
            .jumps
            .iter()
            .map(|&(at, label)| (at, self.labels[label.0].expect("every label is bound")));
        for (at, target) in jumps.chain(self.constants.iter().map(|&at| (at, start))) {
            let field = bytes[at..].first_chunk_mut().expect("the field is inside the code");
            *field = (i32::from_le_bytes(*field) + target as i32).to_le_bytes();
        }
        bytes.resize(start, 0xcc);
        bytes.extend(pool.iter().flat_map(|word| word.to_le_bytes()));
        Ok(MachineCode {
            bytes,
            instruction_bytes: self.length,
            frame_bytes,
        })
    }
}
