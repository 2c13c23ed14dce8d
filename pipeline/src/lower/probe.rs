//! The way from a probe in a running shader to the sanitizer on the host.
//!
//! A probe stores each of its words as a row of lanes, and makes one call for all the lanes that have something to tell.

use std::mem::offset_of;

use compiler::ir::Inst;
use compiler::ir::probe::{Check, INVOCATION_WORDS};
use reactor::{Bool, Int, Long, Var, if_cold, if_then, lanes};

use super::descriptor::Sets;
use super::emitter::Emitter;
use super::memory::MARGIN;
use crate::context::Context;
use crate::context::probe::{Call, END};
use crate::descriptor::Bindings;

impl Emitter<'_> {
    fn tell(&mut self, probe: u32, words: &[Int], mask: Bool) -> Long {
        let rows = self.staging();
        let stage = self.prologue.shader.info().stage as u8;
        words
            .iter()
            .enumerate()
            .for_each(|(row, &word)| rows.at(row * 4 * lanes()).consecutive().store(word));
        let call: u64 = bytemuck::cast(Call {
            probe,
            stage,
            width: lanes() as u8,
            rows: words.len() as u16,
        });
        let origin = self
            .prologue
            .sets
            .bindings
            .at(offset_of!(Bindings, origin))
            .constant()
            .load();
        let helpers = self.helpers.map_or(Bool::from(false), Var::get);
        let args = [
            self.prologue.context,
            origin,
            call.into(),
            rows,
            mask.to_mask(),
            helpers.to_mask(),
        ];
        self.call_helper(offset_of!(Context, inspect), &args)
    }

    /// Adds what `describe` finds for the resource and the array element that the details start with.
    fn tell_with_descriptor<const N: usize>(
        &mut self,
        probe: u32,
        words: &[Int],
        mask: Bool,
        describe: impl FnOnce(Sets, Int, Int) -> [Int; N],
    ) {
        if_then(mask.any(), || {
            let found = self.for_each_key(&words[INVOCATION_WORDS..][..2], mask, N, |this, keys, _| {
                describe(this.prologue.sets, keys[0], keys[1]).to_vec()
            });
            self.tell(probe, &[words, &found].concat(), mask);
        });
    }

    pub(super) fn probe(&mut self, inst: &Inst, index: u32) {
        let mask = self.mask & self.get(inst.args[0]).bool();
        let words: Vec<Int> = inst.args[1..].iter().map(|&arg| self.get(arg).int()).collect();
        let probe = self.program.probes[index as usize];
        match probe.check {
            Check::Address(_) => {
                let refused = Bool::from_mask(self.tell(index, &words, mask));
                // The first margin of scratch memory is there to take accesses that are out of bounds.
                let harmless = self.prologue.scratch + MARGIN / 2;
                harmless.at(0).store(Long::from(0));
                let address = Long::join(words[INVOCATION_WORDS], words[INVOCATION_WORDS + 1]);
                self.set(inst.results[0], refused.select(harmless, address).into());
            }
            Check::Addressed(_) | Check::Shared(_) | Check::Barrier | Check::SubgroupBarrier => {
                if_then(mask.any(), || _ = self.tell(index, &words, mask));
            }
            Check::Bound(_) => {
                self.tell_with_descriptor(index, &words, mask, |sets, resource, element| {
                    let (address, size) = sets.buffer(resource, element, probe.action.writes());
                    [address.low(), address.high(), size]
                });
            }
            Check::Image { .. } => self.tell_with_descriptor(index, &words, mask, |sets, resource, element| {
                let address = sets.image_or_sampler(resource, element, false);
                [address.low(), address.high()]
            }),
            _ => if_cold(mask.any(), || _ = self.tell(index, &words, mask)),
        }
    }

    /// Tells the sanitizer, if it is on, that the workgroup has ended.
    pub(super) fn end_workgroup(&mut self) {
        if !self.program.probes.is_empty() {
            self.tell(END, &[], false.into());
        }
    }
}
