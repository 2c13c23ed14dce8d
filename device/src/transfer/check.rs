//! Tells the sanitizer what a transfer reads and writes.

use super::{Step, Transfer};
use crate::Engine;
use crate::sanitizer::{CommandChecks, Effect, Use};

impl Transfer {
    /// Whether it gives its destination defined contents.
    fn defines(&self) -> bool {
        use Step::*;
        self.cost() > 0
            && matches!(
                self.0,
                Update { .. } | Copy { .. } | Fill { .. } | Blit(..) | Resolve(_)
            )
    }

    /// Checks the transfer of a command. Returns whether it is safe to do.
    pub(crate) fn check(&self, checks: &mut CommandChecks) -> bool {
        if !self.defines() {
            return true;
        }
        let source = match self.0 {
            Step::Update { .. } => 0..0,
            _ => self.source(),
        };
        let [reads, writes] = match checks.is_empty_move(source.clone(), self.destination()) {
            true => [Effect::Needs; 2],
            false => [Effect::Reads, Effect::Writes],
        };
        let may_read = checks.memory(Use::new("a transfer reads from"), reads, source);
        let may_write = checks.memory(Use::new("a transfer writes to"), writes, self.destination());
        may_read && may_write
    }

    /// Tells the sanitizer, if it is on, that the host does this transfer.
    pub fn note_host_write(&self, engine: &Engine) {
        if let Some(registry) = engine.registry().filter(|_| self.defines()) {
            registry.note_written(self.destination());
        }
    }
}
