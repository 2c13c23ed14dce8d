//! The names of shaders, and the time that compiling takes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use compiler::Shader;
use compiler::shader::Source;
use profiler::{Compilation, CompilePhase, Fingerprint, ShaderUse, Span, shortened};
use system::clock::monotonic;

use super::Profiler;
use crate::cache::{self, SharedCache};
use crate::pool::Moment;

/// Bytes of names that are remembered.
const NAME_MEMORY: usize = 16 << 20;
/// The names of resources and functions that a shader keeps.
const MOST_IDENTIFIERS: usize = 6;

/// What is known of each shader, by its hash.
pub(super) struct Shaders(SharedCache<[u8; 32], Arc<profiler::Shader>>);

impl Default for Shaders {
    fn default() -> Self {
        Self(cache::shared(NAME_MEMORY, |_, shader| {
            let names = shader.identifiers.iter().chain(&shader.source).chain([&shader.entry]);
            size_of::<profiler::Shader>() + names.map(|name| size_of::<String>() + name.len()).sum::<usize>()
        }))
    }
}

impl Profiler {
    /// Remembers the names in a module, which the shader that is made from it does not keep.
    pub fn learn_names(&self, source: &Source) {
        if self.shaders.0.contains_key(source.hash()) {
            return;
        }
        let names = compiler::spirv::names(&source.entry().words);
        let kept = |name: &str| shortened(name).to_owned();
        let identifiers = names.identifiers.iter().take(MOST_IDENTIFIERS);
        let shader = profiler::Shader {
            entry: kept(&source.entry().name),
            source: names.source.as_deref().map(kept),
            identifiers: identifiers.map(|name| kept(name)).collect(),
            ..Default::default()
        };
        self.shaders.0.insert(*source.hash(), Arc::new(shader));
    }

    pub(super) fn describe(&self, shader: &Shader) -> ShaderUse {
        ShaderUse {
            stage: format!("{:?}", shader.stage()),
            fingerprint: Fingerprint::of([shader.hash()]),
            instructions: shader.info().length,
            shader: self.shaders.0.get(shader.hash()).unwrap_or_default(),
        }
    }

    /// Notes that this thread has just optimised the shader with this hash.
    pub fn add_optimising(self: &Arc<Self>, hash: &[u8; 32], time: Duration) {
        let end = monotonic();
        let time = time.as_nanos() as u64;
        let start = end.saturating_sub(time);
        self.add_compilation(CompilePhase::Optimising, Some(hash), Span { start, end }, time);
    }

    fn add_compilation(self: &Arc<Self>, phase: CompilePhase, hash: Option<&[u8; 32]>, span: Span, time: u64) {
        if let Some(shader) = hash.and_then(|hash| self.shaders.0.get(hash)) {
            shader.compile_time.fetch_add(time, Relaxed);
        }
        let shader = hash.map(|hash| Fingerprint::of([hash]));
        self.change(|profile| {
            profile.add_compilation(Compilation {
                phase,
                shader,
                span,
                time,
            })
        });
    }
}

/// Runs a phase of the compiler, for the shader with this hash if there is one.
pub(crate) fn compiling<T>(
    profiler: Option<&Arc<Profiler>>,
    phase: CompilePhase,
    shader: Option<&[u8; 32]>,
    compile: impl FnOnce() -> T,
) -> T {
    let started = profiler.map(|profiler| (profiler, Moment::now()));
    let outcome = compile();
    if let Some((profiler, start)) = started {
        let end = Moment::now();
        profiler.add_compilation(phase, shader, end.span_since(start), end.effort_since(start));
    }
    outcome
}

/// Waits for code, or makes it, without that counting as the effort of the command that needs it.
pub(crate) fn off_the_clock<T>(profiler: Option<&Arc<Profiler>>, wait: impl FnOnce() -> T) -> T {
    let start = profiler.map(|_| Moment::now());
    let outcome = wait();
    start.inspect(|start| start.count_since_as(0));
    outcome
}
