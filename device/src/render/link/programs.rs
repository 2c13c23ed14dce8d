//! Finds the program of each draw of a pass, and links only those that are new.

use std::sync::Arc;

use compiler::Shader;
use pipeline::lower::Specialization;
use pipeline::pixel::plan::Figure;

use super::Program;
use super::code::Backlog;
use super::linker::{Identity, Linker};
use super::window::Window;
use crate::Engine;
use crate::cache::{self, LocalCache};
use crate::render::attachments::RenderTargets;
use crate::state::{Draw, DrawRange};

/// The programs of one pass.
pub struct Programs<'a> {
    known: LocalCache<Identity, Option<Arc<Program>>>,
    last: Option<Last<'a>>,
    pub backlog: Backlog<'a>,
}

struct Last<'a> {
    draw: Draw<'a>,
    identity: Identity,
    found: Option<(Arc<Program>, Arc<Window>)>,
}

/// Instances with fewer indices than this share the vectors of the vertex routine.
const SMALL_INSTANCE: u32 = 192;
/// Bytes of programs that a pass remembers.
const PROGRAM_MEMORY: usize = 4 << 20;

impl Default for Programs<'_> {
    fn default() -> Self {
        let known = cache::local(PROGRAM_MEMORY, |_, _| size_of::<Program>());
        Self {
            known,
            last: None,
            backlog: Backlog::default(),
        }
    }
}

impl<'a> Programs<'a> {
    /// Makes the next draw read its descriptors again.
    pub fn forget_bindings(&mut self) {
        self.last = None;
    }

    /// The program and viewports of a draw; `None` if it can have no effect.
    pub fn find(
        &mut self,
        engine: &Engine,
        targets: &RenderTargets,
        (draw, range): (&Draw<'a>, DrawRange),
        counted: bool,
        captured: bool,
    ) -> Option<(Arc<Program>, Arc<Window>)> {
        let snapshots = [
            std::ptr::from_ref(draw.shaders) as usize,
            std::ptr::from_ref(draw.state) as usize,
        ];
        let small_instances = range.instances > 1 && range.count < SMALL_INSTANCE;
        let same_sets =
            |last: &Draw| (last.bindings.sets.iter().zip(&draw.bindings.sets)).all(|(a, b)| a.data == b.data);
        let last = self.last.as_mut().filter(|last| {
            (last.identity.snapshots, last.identity.counted, last.identity.captured) == (snapshots, counted, captured)
                && last.identity.small_instances == small_instances
                && same_sets(&last.draw)
        });
        if let Some(last) = last {
            if !std::ptr::eq(last.draw.viewports, draw.viewports) || !std::ptr::eq(last.draw.scissors, draw.scissors) {
                last.draw = *draw;
                last.found = last
                    .found
                    .take()
                    .map(|(program, _)| with_window(program, targets, draw));
            }
            return last.found.clone();
        }

        // SAFETY: the application keeps the sets of a draw alive while it executes.
        let specialize = |shader: &Arc<Shader>| unsafe { Specialization::read(shader, draw.bindings) };
        let specializations =
            std::array::from_fn(|stage| draw.shaders.0[stage].as_ref().map(specialize).unwrap_or_default());
        let identity = Identity {
            snapshots,
            counted,
            captured,
            small_instances,
            specializations,
        };
        let program = match self.known.get(&identity) {
            Some(program) => program.clone(),
            None => {
                let program = Linker::new(engine, draw, &identity)
                    .link(targets, &mut self.backlog)
                    .map(Arc::new);
                self.known.insert(identity.clone(), program.clone());
                program
            }
        };
        let found = program.map(|program| with_window(program, targets, draw));
        self.last
            .insert(Last {
                draw: *draw,
                identity,
                found,
            })
            .found
            .clone()
    }
}

fn with_window(program: Arc<Program>, targets: &RenderTargets, draw: &Draw) -> (Arc<Program>, Arc<Window>) {
    let confined = program
        .rasterizer
        .as_ref()
        .is_some_and(|rasterizer| rasterizer.figure != Figure::Point);
    let window = Window::new(
        targets.area,
        draw.viewports,
        draw.scissors,
        program.raster.depth_negative_one_to_one,
        confined,
    );
    (program, Arc::new(window))
}
