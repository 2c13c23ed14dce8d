//! Selects instructions that move values between lanes, and between scalars and vectors.

use iced_x86::Code;

use super::inst::Size::{Dword, Xmm, Ymm, Zmm};
use super::inst::*;
use super::opcodes::*;
use super::select::{Selector, Words};
use crate::ir::{Id, Node, Op};

/// Four 2-bit selectors as an immediate.
fn selectors(sources: [u32; 4]) -> Arg {
    Arg::byte(sources.iter().rev().fold(0, |bits, source| bits << 2 | source & 3))
}

impl Selector<'_> {
    pub fn splat(&mut self, output: VReg, scalar: Id) {
        let node = self.get(scalar);
        let word = match node.op {
            Op::Extract => match self.function.as_constant(node.args[1]) {
                Some(lane) => {
                    let vector = self.register(node.args[0]);
                    return self.shuffle(output, [vector; 2], &Words::from_elem(lane as u32, self.isa.lanes));
                }
                None => Some(self.stored_lane(node)),
            },
            _ => self.scalar_in_memory(scalar),
        };
        match word {
            Some(word) => self.emit_vector(BROADCASTSS, output, &[Arg::Mem(word)]),
            None => {
                let word = self.register(scalar);
                self.broadcast(output, word);
            }
        }
    }

    pub fn broadcast(&mut self, output: VReg, scalar: VReg) {
        if self.isa.evex {
            return self.emit_vector(PBROADCASTD_SCALAR, output, &[Arg::Use(scalar, Dword)]);
        }
        let low = self.temporary(VECTOR);
        self.emit(self.isa.narrow(MOVD_IN), &[Arg::Def(low, Xmm), Arg::Any(scalar, Dword)]);
        self.emit_vector(PBROADCASTD, output, &[Arg::Use(low, Xmm)]);
    }

    /// A vector in memory, so that its lanes can be read one by one.
    pub fn lay_out(&mut self, vector: Id) -> Mem {
        let mut register = self.register(vector);
        if register.is_constant() {
            register = self.temporary_vector(LOAD, &[Arg::Use(register, self.isa.size)]);
        }
        Mem::new(Base::Lanes(register), 0)
    }

    /// Where an `Extract` finds its lane in memory.
    fn stored_lane(&mut self, node: &Node) -> Mem {
        let vector = self.lay_out(node.args[0]);
        match self.function.as_constant(node.args[1]) {
            Some(lane) => Mem {
                displacement: 4 * lane as i32,
                ..vector
            },
            None => Mem {
                index: Some((self.register(node.args[1]), 4)),
                ..vector
            },
        }
    }

    pub fn extract(&mut self, output: VReg, node: &Node) {
        let output = Arg::Def(output, Dword);
        match self.function.as_constant(node.args[1]) {
            Some(lane @ 0..4) => {
                let args = [output, Arg::Use(self.register(node.args[0]), Xmm), Arg::byte(lane)];
                let (family, args) = if lane == 0 {
                    (MOVD_OUT, &args[..2])
                } else {
                    (PEXTRD, &args[..])
                };
                self.emit(self.isa.narrow(family), args);
            }
            _ => {
                let lane = self.stored_lane(node);
                self.emit(Code::Mov_r32_rm32, &[output, Arg::Mem(lane)]);
            }
        }
    }

    pub fn permute(&mut self, output: VReg, value: VReg, indices: VReg) {
        match self.isa.size {
            Xmm => self.emit_vector(PERMILPS, output, &[Arg::Use(value, Xmm), Arg::Any(indices, Xmm)]),
            size => self.emit(
                self.isa.permute(),
                &[Arg::Def(output, size), Arg::Use(indices, size), Arg::Any(value, size)],
            ),
        }
    }

    /// Lanes outside `mask` keep their index.
    pub fn pick(&mut self, output: VReg, node: &Node, mask: Option<Id>) {
        let [a, b, indices] = [0, 1, 2].map(|index| self.register(node.args[index]));
        if a == b && mask.is_none() {
            return self.permute(output, a, indices);
        }
        let mut args = vec![Arg::Tied(output, indices, Zmm), Arg::Use(a, Zmm), Arg::Any(b, Zmm)];
        args.extend(mask.map(|mask| Arg::Merging(self.register(mask))));
        self.emit(self.isa.code(PERMI2D), &args);
    }

    /// Picks lanes of the two inputs laid end to end.
    pub fn shuffle(&mut self, output: VReg, inputs: [VReg; 2], sources: &[u32]) {
        let lanes = self.isa.lanes as u32;
        let size = self.isa.size;
        let side = |source: u32| Arg::Use(inputs[(source / lanes) as usize], size);
        let last = |source: u32| Arg::Any(inputs[(source / lanes) as usize], size);
        let alone = sources.iter().all(|&source| source < lanes);
        let first: [u32; 4] = std::array::from_fn(|lane| sources[lane]);
        let within_quads = (0..).zip(sources).all(|(lane, source)| source % lanes / 4 == lane / 4);
        if within_quads
            && (0..)
                .zip(sources)
                .all(|(lane, &source)| source == first[lane as usize % 4] + (lane & !3))
        {
            let [a, b, c, d] = first;
            if alone {
                return self.emit_vector(PERMILPS_CONSTANT, output, &[last(a), selectors(first)]);
            } else if a / lanes == b / lanes && c / lanes == d / lanes {
                return self.emit_vector(SHUFPS, output, &[side(a), last(c), selectors(first)]);
            } else if a % 2 == 0 && b % 4 == a % 4 && [c, d] == [a + 1, b + 1] {
                return self.emit_vector(
                    if a % 4 == 0 { UNPCKLPS } else { UNPCKHPS },
                    output,
                    &[side(a), last(b)],
                );
            }
        }
        if sources.iter().all(|&source| source == 0) {
            return self.emit_vector(PBROADCASTD, output, &[Arg::Use(inputs[0], Xmm)]);
        }
        if (0..)
            .zip(sources)
            .all(|(lane, &source)| source == (sources[lane as usize & !3] & !3) + lane % 4)
        {
            let quad = |index: usize| sources[4 * index] / 4;
            if size == Ymm && !self.isa.evex {
                let args = [
                    Arg::Def(output, size),
                    side(0),
                    side(lanes),
                    Arg::byte(quad(0) | quad(1) << 4),
                ];
                return self.emit(Code::VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, &args);
            } else if size == Zmm && quad(0) / 4 == quad(1) / 4 && quad(2) / 4 == quad(3) / 4 {
                let args = [
                    Arg::Def(output, size),
                    side(sources[0]),
                    side(sources[8]),
                    selectors([0, 1, 2, 3].map(quad)),
                ];
                return self.emit(Code::EVEX_Vshuff32x4_zmm_k1z_zmm_zmmm512b32_imm8, &args);
            }
        }
        if alone && within_quads {
            let indices = self.constant_operand(sources, PERMILPS);
            self.emit_vector(PERMILPS, output, &[side(0), indices]);
        } else if alone {
            let indices = self.constant_vector(sources);
            self.permute(output, inputs[0], indices);
        } else if self.isa.evex {
            let indices = self.constant_vector(sources);
            self.emit(
                self.isa.code(PERMI2D),
                &[Arg::Tied(output, indices, size), side(0), side(lanes)],
            );
        } else {
            self.shuffle_and_blend(output, inputs, sources);
        }
    }

    fn shuffle_and_blend(&mut self, output: VReg, inputs: [VReg; 2], sources: &[u32]) {
        let lanes = self.isa.lanes as u32;
        let [a, b] = [0, 1].map(|side| {
            let own: Words = (0..)
                .zip(sources)
                .map(|(lane, source)| if source / lanes == side { source % lanes } else { lane })
                .collect();
            let mut placed = inputs[side as usize];
            if !own.iter().copied().eq(0..lanes) {
                let input = std::mem::replace(&mut placed, self.temporary(VECTOR));
                self.shuffle(placed, [input; 2], &own);
            }
            Arg::Use(placed, self.isa.size)
        });
        let from_second = sources
            .iter()
            .rev()
            .fold(0, |bits, source| (bits << 1) | (source / lanes));
        self.emit_vector(PBLENDD, output, &[a, b, Arg::byte(from_second)]);
    }

    /// The low 1 or 2 bytes of every lane, packed at the start of a register.
    pub fn compacted(&mut self, id: Id, bytes: u8) -> VReg {
        let value = self.input(id);
        let output = self.temporary(VECTOR);
        if self.isa.evex {
            let (family, size) = if bytes == 1 {
                (PMOVDB, Xmm)
            } else {
                (PMOVDW, self.isa.half())
            };
            self.emit(self.isa.code(family), &[Arg::Def(output, size), value]);
            return output;
        }
        let (quad, words) = match bytes {
            1 => ([0x0c08_0400; 4], [0, 4, 0, 4, 0, 4, 0, 4]),
            _ => ([0x0504_0100, 0x0d0c_0908, 0, 0], [0, 1, 4, 5, 0, 1, 4, 5]),
        };
        let indices = self.constant_operand(&quad.repeat(self.isa.lanes / 4), PSHUFB);
        let in_quads = self.temporary_vector(PSHUFB, &[value, indices]);
        if self.isa.size == Xmm {
            return in_quads;
        }
        self.shuffle(output, [in_quads; 2], &words);
        output
    }
}
