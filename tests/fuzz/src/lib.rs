//! Takes any bytes as far through the shader compiler as they go: the reader, the passes, and a stage's routine down to
//! machine code. A compute shader is also run, between guard bytes.
//!
//! The header's generator word, which the reader ignores, chooses all that a module cannot: see [`Choices`].

mod mutate;
mod resources;
mod routines;

use compiler::ir::ShaderStage;
use compiler::shader::{Constants, EntryPoint, Error, Options, Shader, Source};

pub use mutate::mutate;
use resources::Resources;

/// The word of the header that holds the [`Choices`].
const CHOICES: usize = 2;
const OP_ENTRY_POINT: u32 = 15;
/// SPIR-V's numbers of two execution models.
const TASK_MODEL: u32 = 5364;
const MESH_MODEL: u32 = 5365;

/// The digits of a number, each of which picks from a list. Zero picks the first of each.
struct Choices(u32);

impl Choices {
    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        let index = self.0 as usize % from.len();
        self.0 /= from.len() as u32;
        from[index]
    }
}

/// The instructions after the header, as far as their word counts lead.
fn instructions(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = words.get(5..).unwrap_or_default();
    std::iter::from_fn(move || rest.split_off(..(*rest.first()? as usize >> 16).max(1)))
}

const RAY_GENERATION_MODEL: u32 = 5313;

/// The stage and the name of the first entry point.
fn entry_point(words: &[u32]) -> Option<(ShaderStage, String)> {
    let entry = instructions(words).find(|instruction| instruction[0] & 0xffff == OP_ENTRY_POINT)?;
    let name = bytemuck::cast_slice::<u32, u8>(entry.get(3..)?)
        .split(|&byte| byte == 0)
        .next()?;
    // Most execution models are numbered as the stages are, in two runs.
    let stage = match (entry[1], entry[1].checked_sub(RAY_GENERATION_MODEL)) {
        (TASK_MODEL, _) => ShaderStage::Task,
        (MESH_MODEL, _) => ShaderStage::Mesh,
        (_, Some(number @ 0..6)) => ShaderStage::ALL[ShaderStage::FIRST_TRACING + number as usize],
        (model, _) => ShaderStage::ALL[model.min(5) as usize],
    };
    Some((stage, String::from_utf8_lossy(name).into_owned()))
}

/// Gives the first few specialisation constants one value, or none.
fn constants(value: Option<u32>) -> Constants {
    let bytes = value.map(u32::to_le_bytes);
    Constants::new(bytes.iter().flat_map(|bytes| (0..4).map(|id| (id, &bytes[..]))))
}

/// What the driver may use of an application's stack.
const CALLERS_STACK: usize = 256 << 10;

fn compile(words: &[u32]) -> Result<(), Error> {
    let (stage, name) = entry_point(words).unwrap_or((ShaderStage::Compute, "main".into()));
    let mut choices = Choices(words.get(CHOICES).copied().unwrap_or(0));
    let options = Options {
        check: choices.pick(&[false, false, false, true]),
        subgroup_size: choices.pick(&[None, None, Some(4), Some(32)]),
        ..Options::default()
    };
    let entry = EntryPoint {
        words: words.into(),
        name: name.into(),
        stage,
        layout: Resources::layout(),
        options,
    };
    let source = Source::new(
        entry,
        constants(choices.pick(&[None, Some(0), Some(1), Some(u32::MAX)])),
    );
    let draft = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(CALLERS_STACK);
        join(
            thread
                .spawn_scoped(scope, || source.draft(drop).inspect(Shader::finish))
                .map(|thread| thread.join()),
        )
    });
    let shader = draft.map_or_else(|| source.compile(), Ok)?;
    routines::generate(&shader, Resources::new(&shader, &mut choices), &mut choices);
    Ok(())
}

/// Gives the error of a module that is refused. Any other failure is a fault of the driver's, and panics.
pub fn exercise(bytes: &[u8]) -> Result<(), Error> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
    let thread = std::thread::Builder::new()
        .stack_size(Shader::STACK_SIZE)
        .spawn(move || compile(&words));
    join(thread.map(|thread| thread.join()))
}

fn join<T>(outcome: std::io::Result<std::thread::Result<T>>) -> T {
    outcome
        .expect("starting a thread")
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mutants_of_the_demo_are_compiled_or_refused() {
        let modules = [
            &include_bytes!("../../shaders/demo/scene.vert.spv")[..],
            include_bytes!("../../shaders/demo/scene.frag.spv"),
        ];
        for module in modules {
            assert_eq!(exercise(module), Ok(()));
            let outcomes: Vec<_> = (0..40)
                .filter_map(|seed| mutate(module, seed))
                .map(|it| exercise(&it))
                .collect();
            assert!(outcomes.iter().any(Result::is_ok) && outcomes.iter().any(Result::is_err));
        }
    }
}
