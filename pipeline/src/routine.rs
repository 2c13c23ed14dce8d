//! The typed interface to generated code.
//!
//! Each kind of routine has a [`RoutineKey`], which declares its job and generates its code. The host fills in the
//! job, and the generator reads it with [`field!`], so both sides follow one `#[repr(C)]` structure.

use std::collections::TryReserveError;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use compiler::Shader;
use reactor::{Backend, Error, Function, Long};

use crate::context::Context;

/// The address of a field of the `#[repr(C)]` structure at a pointer, which does not change while the routine runs.
macro_rules! field {
    ($pointer:expr, $type:ty, $($field:tt)+) => {
        $pointer.at(std::mem::offset_of!($type, $($field)+)).constant()
    };
}
pub(crate) use field;

/// All that the code of one kind of routine depends on.
///
/// What its `Hash` writes identifies the code, also in later processes, so it holds no address.
pub trait RoutineKey: Hash {
    /// The work of one call, as a `#[repr(C)]` structure.
    type Job;
    /// Tells this kind from all others, in caches and for profilers.
    const NAME: &'static str;

    /// The shader that the code is generated from, if there is one.
    fn shader(&self) -> Option<&Shader> {
        None
    }

    /// The lanes of the routine's vectors.
    fn lanes(&self) -> usize;

    /// The back end that compiles it.
    fn backend(&self) -> Backend {
        Backend::current()
    }

    /// Generates the routine, given the addresses of its job and of a [`Context`]. Returns the bytes of scratch memory
    /// that it needs in that context.
    fn emit(&self, job: Long, context: Long) -> usize;
}

/// The machine code of any kind of routine, as caches hold it.
#[derive(Debug)]
pub struct Code {
    machine: reactor::Routine,
    scratch: usize,
}

impl Code {
    /// Generates and compiles the routine for a key.
    pub fn generate<K: RoutineKey>(key: &K) -> Result<Self, Error> {
        Self::generate_named(K::NAME, key)
    }

    /// As [`Code::generate`], under a name for profilers that says more than the kind of routine.
    pub fn generate_named(name: &str, key: &impl RoutineKey) -> Result<Self, Error> {
        let mut scratch = 0;
        let function = Function::build(name, key.lanes(), |[job, context]| scratch = key.emit(job, context));
        Ok(Self {
            machine: function.compile(key.backend())?,
            scratch,
        })
    }

    /// The bytes that [`Code::restore`] takes: the size of the scratch memory, then the machine code.
    pub fn save(&self) -> Vec<u8> {
        [&self.scratch.to_le_bytes(), self.machine.code()].concat()
    }

    /// Loads what [`Code::save`] gave, in the same build and on the same back end.
    pub fn restore(name: &str, saved: &[u8]) -> Result<Self, Error> {
        let (scratch, machine) = saved
            .split_first_chunk()
            .ok_or_else(|| Error::Memory("the code is cut short".into()))?;
        Ok(Self {
            machine: reactor::Routine::load(name, machine)?,
            scratch: usize::from_le_bytes(*scratch),
        })
    }

    /// The bytes of machine code.
    pub fn size(&self) -> usize {
        self.machine.code().len()
    }

    /// The address that other generated code calls, with that of a job.
    pub fn entry(&self) -> *const u8 {
        self.machine.entry()
    }
}

/// A routine that runs jobs of one type.
pub struct Routine<Job> {
    code: Arc<Code>,
    job: PhantomData<fn(&mut Job)>,
}

impl<Job> Routine<Job> {
    /// Generates the routine for a key, without any cache.
    pub fn generate(key: &impl RoutineKey<Job = Job>) -> Result<Self, Error> {
        Ok(Self::new(key, Arc::new(Code::generate(key)?)))
    }

    /// The routine for a key, whose code a cache has kept.
    pub fn new(_: &impl RoutineKey<Job = Job>, code: Arc<Code>) -> Self {
        Self { code, job: PhantomData }
    }

    /// The bytes of scratch memory that it takes from its context.
    pub fn scratch(&self) -> usize {
        self.code.scratch
    }

    /// Runs a job. The result is 0 unless the job's type says otherwise. It fails if there is no scratch memory.
    ///
    /// # Safety
    /// The code must be that of the key, and the job must be as its type describes and suit the key. All memory that
    /// it leads to must be alive.
    #[inline]
    pub unsafe fn run(&self, job: &mut Job, context: &mut Context) -> Result<u64, NoScratch> {
        let bytes = self.code.scratch;
        context
            .reserve_scratch(bytes)
            .map_err(|_: TryReserveError| NoScratch(bytes))?;
        let arguments = [std::ptr::from_mut(job) as u64, std::ptr::from_mut(context) as u64];
        // SAFETY: every routine takes these two addresses, its scratch memory is there, and the rest is the caller's
        // promise.
        Ok(unsafe { self.code.machine.call(arguments) })
    }
}

/// The system did not give this many bytes for a shader's variables.
#[derive(Clone, Copy, Debug)]
pub struct NoScratch(pub usize);
