//! The routines that a pass asks for. Those that are missing are compiled together, just before they first run.

use std::hash::Hash;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use compiler::Shader;
use reactor::Routine;

use crate::{Device, Result};

/// A routine, which may be used once [`Compiler::finish`] has succeeded.
pub enum Code {
    Loaded(Arc<Routine>),
    Wanted(Arc<OnceLock<Arc<Routine>>>),
}

impl Deref for Code {
    type Target = Routine;

    fn deref(&self) -> &Routine {
        match self {
            Code::Loaded(routine) => routine,
            Code::Wanted(cell) => cell.get().expect("routines are compiled before draws run"),
        }
    }
}

type Job<'a> = Box<dyn Fn(&Device) -> Result<()> + Send + Sync + 'a>;

/// The routines that are still to be compiled.
#[derive(Default)]
pub struct Compiler<'a> {
    jobs: Vec<Job<'a>>,
}

impl<'a> Compiler<'a> {
    /// The routine for a key, and the shader that it is generated from. Ask for those that take longest first.
    pub fn want<K: Hash + Send + Sync + 'a>(
        &mut self,
        device: &Device,
        shader: Option<&'a Shader>,
        key: K,
        generate: impl Fn(&K) -> Result<Routine, reactor::Error> + Send + Sync + 'a,
    ) -> Code {
        if let Some(routine) = device.cached_routine(&key) {
            return Code::Loaded(routine);
        }
        let cell = Arc::new(OnceLock::new());
        let code = Code::Wanted(cell.clone());
        self.jobs.push(Box::new(move |device| {
            let routine = device.shader_routine(shader, &key, || generate(&key))?;
            cell.get_or_init(|| routine);
            Ok(())
        }));
        code
    }

    /// Compiles on all workers, even for a submission that otherwise needs none.
    pub fn finish(&mut self, device: &Device) -> Result<()> {
        if self.jobs.is_empty() {
            return Ok(());
        }
        let (jobs, failure) = (std::mem::take(&mut self.jobs), OnceLock::new());
        let run = |_, job: usize| jobs[job](device).unwrap_or_else(|error| drop(failure.set(error)));
        device.pool.install(|| device.pool.for_each(jobs.len(), run))?;
        failure.into_inner().map_or(Ok(()), Err)
    }
}
