//! The order in which a strict device runs the commands of a submission.
//!
//! The commands are cut into *units*: a dispatch, a launch, a transfer, or a recorded *group* such as a whole render
//! pass. Units change places, also between command buffers, but none passes a *fixed* one. Every unit is fixed that
//! holds anything but plain work: a barrier, an event, a query, or the start or end of conditional rendering.

use std::sync::Arc;

use super::recording::{Command, Recording};
use crate::stages::BindPoint;
use crate::strict::Seed;

/// All the commands of some recordings and of those that they execute, in an order that Vulkan allows.
pub(super) fn reordered(recordings: &[Arc<Recording>], seed: Seed) -> Vec<&Command> {
    let mut sorter = Sorter {
        seed,
        ..Sorter::default()
    };
    recordings.iter().for_each(|recording| sorter.add_all(recording));
    // A rendering that is never resumed leaves its group open.
    sorter.place_fixed_unit();
    sorter.placed
}

#[derive(Default)]
struct Sorter<'a> {
    seed: Seed,
    /// The commands up to the last fixed unit, in their new order.
    placed: Vec<&'a Command>,
    /// The units since then.
    movable: Vec<Vec<&'a Command>>,
    /// The unit that is being read.
    unit: Vec<&'a Command>,
    is_fixed: bool,
    open_groups: u32,
    /// The latest pipeline of each bind point. Each unit starts with them, so that messages name the right one.
    pipelines: [Option<&'a Command>; BindPoint::COUNT],
}

impl<'a> Sorter<'a> {
    fn add_all(&mut self, recording: &'a Recording) {
        for command in recording.commands() {
            match command {
                Command::Execute(secondary) => self.add_all(secondary),
                Command::BeginGroup => self.open_groups += 1,
                Command::EndGroup => self.open_groups = self.open_groups.saturating_sub(1),
                Command::Pipeline(pipeline) => {
                    self.pipelines[pipeline.shaders().0 as usize] = Some(command);
                    if !self.unit.is_empty() {
                        self.unit.push(command);
                    }
                }
                _ => self.add(command),
            }
            if self.open_groups == 0 && !self.unit.is_empty() {
                self.end_unit();
            }
        }
    }

    fn add(&mut self, command: &'a Command) {
        if self.unit.is_empty() {
            self.unit.extend(self.pipelines.iter().flatten());
        }
        self.unit.push(command);
        self.is_fixed |= match command {
            Command::Dispatch(_) | Command::Launch(_) | Command::Transfer(_) | Command::Generated(_) => false,
            Command::BeginRendering(_) | Command::EndRendering | Command::Clear(_) => false,
            Command::Draw(..) | Command::DrawIndirect(..) | Command::BeginCapture(_) | Command::EndCapture(_) => false,
            // Vulkan orders the calls on query pools. Those that do plain work are recorded in a group.
            Command::Call(_) | Command::Build(..) => self.open_groups == 0,
            _ => true,
        };
    }

    fn end_unit(&mut self) {
        if std::mem::take(&mut self.is_fixed) {
            self.place_fixed_unit();
        } else {
            self.movable.push(std::mem::take(&mut self.unit));
        }
    }

    /// Places the movable units, and after them the one that is being read.
    fn place_fixed_unit(&mut self) {
        for index in self.seed.order(self.movable.len() as u64) {
            self.placed.extend(&self.movable[index as usize]);
        }
        self.movable.clear();
        self.placed.append(&mut self.unit);
    }
}
