//! The words of a report.

use std::ops::Range;

use compiler::Shader;
use compiler::heap::{Place, Slots};
use compiler::ir::offset::OUTSIDE;
use compiler::ir::probe::{Action, Check, INVOCATION_WORDS, Probe};
use compiler::ir::{ShaderStage, Space};
use pipeline::context::{Event, Origin};

use super::races::Side;

/// The kinds of mistake that are reported.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    OutOfBounds,
    UseAfterFree,
    Uninitialised,
    Race,
    Barrier,
    NonFinite,
    BadInstance,
    UnknownGroup,
    Recursion,
}

impl Fault {
    fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds access",
            Self::UseAfterFree => "use after free",
            Self::Uninitialised => "uninitialised read",
            Self::Race => "data race",
            Self::Barrier => "divergent barrier",
            Self::NonFinite => "non-finite value",
            Self::BadInstance => "bad instance address",
            Self::UnknownGroup => "unknown shader group",
            Self::Recursion => "recursion too deep",
        }
    }
}

/// Gives the user a report. Every report passes through here.
///
/// `source` is the stage of a shader, and a place in it such as `blur.comp:13`.
pub(crate) fn publish(fault: Fault, pipeline: Option<&str>, source: Option<(&str, &str)>, what: &str) {
    let pipeline = pipeline.map_or(String::new(), |pipeline| format!(" in {pipeline}"));
    let source = source.map_or(String::new(), |(stage, place)| format!(", {stage} shader at {place}"));
    log::error!("{}{pipeline}{source}: {what}", fault.name());
}

/// One invocation at one probe. The methods give the end of a sentence about it.
#[derive(Clone, Copy)]
pub(super) struct Report<'a> {
    pub origin: &'a Origin,
    pub shader: &'a Shader,
    pub probe: u32,
    pub invocation: [u32; INVOCATION_WORDS],
}

/// What an access does, and did.
fn verb(action: Action) -> [&'static str; 2] {
    match action {
        Action::Read | Action::AtomicRead => ["reads", "read"],
        Action::Write | Action::AtomicWrite => ["writes", "wrote"],
        Action::AtomicUpdate => ["updates", "updated"],
    }
}

fn joined(numbers: impl Iterator<Item = u32>, separator: &str) -> String {
    numbers
        .map(|number| number.cast_signed().to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

impl<'a> Report<'a> {
    pub fn of(event: &Event<'a>, lane: usize) -> Self {
        let invocation = std::array::from_fn(|word| event.invocation(lane, word));
        Self {
            origin: event.origin,
            shader: event.shader,
            probe: event.probe,
            invocation,
        }
    }

    pub fn probe(&self) -> &Probe {
        &self.shader.program().probes[self.probe as usize]
    }

    /// Gives the user the whole report, given what the invocation does.
    pub fn publish(&self, fault: Fault, what: &str) {
        let (stage, who) = self.stage_and_invocation();
        let place = self.place();
        publish(
            fault,
            Some(&self.origin.pipeline),
            Some((stage, &place)),
            &format!("{who} {what}"),
        );
    }

    fn stage_and_invocation(&self) -> (&'static str, String) {
        let [a, b, c, d] = self.invocation;
        let in_workgroup = || format!("{} of workgroup ({b}, {c}, {d})", self.local(a));
        let launched = || format!("invocation ({a}, {b}, {c})");
        match self.shader.info().stage {
            ShaderStage::Vertex => ("vertex", format!("vertex {a} of instance {b}")),
            ShaderStage::TessellationControl => ("tessellation control", format!("invocation {a} of patch {b}")),
            ShaderStage::TessellationEvaluation => {
                let [u, v] = [b, c].map(f32::from_bits);
                ("tessellation evaluation", format!("point ({u}, {v}) of patch {a}"))
            }
            ShaderStage::Geometry => ("geometry", format!("invocation {a} of primitive {b}")),
            ShaderStage::Fragment => ("fragment", format!("fragment ({a}, {b})")),
            ShaderStage::Compute => ("compute", in_workgroup()),
            ShaderStage::Task => ("task", in_workgroup()),
            ShaderStage::Mesh => ("mesh", in_workgroup()),
            ShaderStage::RayGeneration => ("ray generation", launched()),
            ShaderStage::Intersection => ("intersection", launched()),
            ShaderStage::AnyHit => ("any-hit", launched()),
            ShaderStage::ClosestHit => ("closest-hit", launched()),
            ShaderStage::Miss => ("miss", launched()),
            ShaderStage::Callable => ("callable", launched()),
        }
    }

    fn local(&self, index: u32) -> String {
        let [x, y, _] = self.shader.info().local_size.map(|size| size.max(1));
        format!("invocation ({}, {}, {})", index % x, index / x % y, index / x / y)
    }

    fn place(&self) -> String {
        let Probe { word, position, .. } = *self.probe();
        match self.shader.program().strings.get(position.file as usize) {
            Some(file) if position.line > 0 => format!("{}:{}", file.escape_debug(), position.line),
            _ => format!("word {word}"),
        }
    }

    fn does(&self) -> &'static str {
        verb(self.probe().action)[0]
    }

    pub fn binding(&self, resource: u32, element: u32) -> String {
        let Some(declared) = self.shader.program().resources.get(resource as usize) else {
            return self.variable(resource);
        };
        match (declared.addressed_heap(), declared.place) {
            (Some(heap), Some(Place::HeapData(_))) => return heap.to_string(),
            (Some(heap), _) => return format!("the descriptor at offset {element} of {heap}"),
            (None, _) => {}
        }
        let element = if element == 0 {
            String::new()
        } else {
            format!(", element {element}")
        };
        self.variable(resource) + &element
    }

    fn variable(&self, resource: u32) -> String {
        match self.shader.program().resources.get(resource as usize) {
            Some(declared) => format!("set {}, binding {}", declared.set, declared.binding),
            None => "a null pointer".into(),
        }
    }

    /// A descriptor that is not wholly in its heap, or is misaligned.
    fn outside_heap(&self, [resource, element, offset, bytes, size]: [u32; 5]) -> String {
        let declared = self.shader.program().resources[resource as usize];
        let Some(Place::Descriptors(Slots { heap, .. })) = declared.place else {
            unreachable!("only a descriptor in a heap has this check");
        };
        let place = match offset {
            OUTSIDE => "far outside".into(),
            _ if !offset.is_multiple_of(bytes) => format!("at the misaligned offset {offset} of"),
            _ => format!("at offset {offset} of"),
        };
        let variable = match declared.addressed_heap() {
            Some(_) => String::new(),
            None => format!(", for {}", self.binding(resource, element)),
        };
        format!("a descriptor of {bytes} bytes {place} {heap}, which has {size} bytes{variable}")
    }

    /// For a check that the shader has made by itself.
    pub fn outside(&self, detail: impl Fn(usize) -> u32) -> String {
        let signed = |index| detail(index).cast_signed();
        let what = match self.probe().check {
            Check::Descriptor => {
                format!(
                    "descriptor {} of {}, which has {}",
                    signed(1),
                    self.variable(detail(0)),
                    detail(2)
                )
            }
            Check::Heap => self.outside_heap(std::array::from_fn(&detail)),
            Check::Index(space) => {
                let within = match space {
                    None => "an input or output".into(),
                    Some(Space::Private(_)) => "a private variable".into(),
                    Some(Space::Frame(_)) => "a payload, callable data or hit attributes".into(),
                    Some(Space::Physical) => "memory at a device address".into(),
                    Some(Space::Shared) => format!("shared memory, at offset {}", signed(2)),
                    Some(Space::PushConstant) => format!("push constants, at offset {}", signed(2)),
                    Some(Space::Buffer) if detail(4) == OUTSIDE => self.binding(detail(2), detail(3)),
                    Some(Space::Buffer) => format!("{}, at offset {}", self.binding(detail(2), detail(3)), detail(4)),
                };
                format!("index {} of {} elements in {within}", signed(0), detail(1))
            }
            Check::Buffer(bytes) => {
                let binding = self.binding(detail(0), detail(1));
                let size = detail(3);
                let place = if detail(2) == OUTSIDE {
                    "far outside".into()
                } else {
                    format!("at offset {} of", detail(2))
                };
                format!("{bytes} bytes {place} {binding}, which has {size} bytes")
            }
            Check::Texel(count) => {
                let list = |first, separator| joined((first..first + count as usize).map(&detail), separator);
                let binding = self.binding(detail(0), detail(1));
                match [("level", 8), ("sample", 10)]
                    .into_iter()
                    .find(|&(_, at)| detail(at) >= detail(at + 1))
                {
                    Some((name, at)) => format!("{name} {} of {binding}, which has {}", signed(at), detail(at + 1)),
                    None => format!(
                        "texel ({}) of {binding}, whose size is {}",
                        list(2, ", "),
                        list(5, " by ")
                    ),
                }
            }
            check => unreachable!("the host judges {check:?}"),
        };
        format!("{} {what}", self.does())
    }

    /// For device addresses that are in no buffer.
    pub fn stray(&self, bytes: &Range<u64>, before: Option<Range<u64>>) -> String {
        let hint = before.map_or(String::new(), |buffer| {
            format!(
                ": it is at offset {} from one of {} bytes",
                bytes.start - buffer.start,
                buffer.end - buffer.start
            )
        });
        let address = bytes.start;
        let count = bytes.end - bytes.start;
        format!(
            "{} {count} bytes at address {address:#x}, which is in no buffer{hint}",
            self.does()
        )
    }

    /// For something that the program has destroyed, which the shader knows as `subject`.
    pub fn gone(&self, subject: &str, description: &str) -> String {
        format!("{} {subject}, which leads to {description}", self.does())
    }

    pub fn unwritten(&self, subject: &str) -> String {
        format!("{} {subject}, where nothing has been written", self.does())
    }

    pub fn buffer_race(&self, subject: &str, Side { probe, invocation }: Side) -> String {
        let earlier = Report {
            probe,
            invocation,
            ..*self
        };
        let (_, other) = earlier.stage_and_invocation();
        let did = verb(earlier.probe().action)[1];
        let place = earlier.place();
        format!(
            "{} {subject}, which {other} {did} at {place} in the same dispatch",
            self.does()
        )
    }

    pub fn outside_shared(&self, offset: u32) -> String {
        let size = self.shader.program().shared_size;
        format!(
            "{} offset {offset} of shared memory, which has {size} bytes",
            self.does()
        )
    }

    pub fn uninitialised(&self, offset: u32) -> String {
        format!(
            "{} offset {offset} of shared memory, which nothing has written yet",
            self.does()
        )
    }

    pub fn race(&self, offset: u32, invocation: u32, probe: u32) -> String {
        let earlier = Report { probe, ..*self };
        let other = self.local(invocation);
        let did = verb(earlier.probe().action)[1];
        let place = earlier.place();
        format!(
            "{} offset {offset} of shared memory, which {other} {did} at {place} with no barrier between",
            self.does()
        )
    }

    pub fn divergence(&self, arrived: usize) -> String {
        let all: u32 = self.shader.info().local_size.iter().product();
        format!("does not reach a barrier at which {arrived} of {all} invocations wait")
    }
}
