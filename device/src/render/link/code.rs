//! The routines that a pass asks for. Those that are missing are compiled together, just before they first run.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use pipeline::routine::{Routine, RoutineKey};

use crate::{Engine, Result};

/// A routine, which may be used once [`Backlog::finish`] has succeeded.
pub enum Wanted<Job> {
    Loaded(Routine<Job>),
    Awaited(Arc<OnceLock<Routine<Job>>>),
}

impl<Job> Deref for Wanted<Job> {
    type Target = Routine<Job>;

    fn deref(&self) -> &Routine<Job> {
        match self {
            Self::Loaded(routine) => routine,
            Self::Awaited(cell) => cell.get().expect("routines are compiled before draws run"),
        }
    }
}

type Compile<'a> = Box<dyn Fn(&Engine) -> Result<()> + Send + Sync + 'a>;

/// The routines that are still to be compiled.
#[derive(Default)]
pub struct Backlog<'a>(Vec<Compile<'a>>);

impl<'a> Backlog<'a> {
    /// The routine for a key. Ask for those that take longest first.
    pub fn want<K: RoutineKey + Send + Sync + 'a>(&mut self, engine: &Engine, key: K) -> Wanted<K::Job> {
        if let Some(routine) = engine.routines.get_loaded(&key) {
            return Wanted::Loaded(routine);
        }
        let cell = Arc::new(OnceLock::new());
        let wanted = Wanted::Awaited(cell.clone());
        self.0.push(Box::new(move |engine| {
            let routine = engine.routine(&key)?;
            cell.get_or_init(|| routine);
            Ok(())
        }));
        wanted
    }

    /// Compiles on all workers, even for a submission that otherwise needs none.
    pub fn finish(&mut self, engine: &Engine) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let backlog = std::mem::take(&mut self.0);
        let compile = |(): &mut (), index: usize| backlog[index](engine);
        let pool = &engine.pool;
        pool.install(|| pool.try_for_each(backlog.len(), drop, compile))?
    }
}
