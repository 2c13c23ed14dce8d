//! Pipelines and their shaders, and the stand-ins for work that has none.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::amount::Amount;
use crate::table::Table;

const MOST_PIPELINES: usize = 4096;

/// Tells a shader or a set of shaders from others, and is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// From the hashes of shaders, in order. A set of one has the fingerprint of that shader.
    pub fn of<'a>(hashes: impl IntoIterator<Item = &'a [u8; 32]>) -> Self {
        let word = |hash: &[u8; 32]| u64::from_be_bytes(hash.as_chunks().0[0]);
        let mix = |mixed: u64, hash| mixed.rotate_left(7).wrapping_add(word(hash));
        Self(hashes.into_iter().fold(0, mix))
    }
}

impl Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:08x}", self.0 >> 32)
    }
}

/// What is known of a shader from its module.
#[derive(Default)]
pub struct Shader {
    pub entry: String,
    /// The name of its source file.
    pub source: Option<String>,
    /// Some names of its resources and functions.
    pub identifiers: Vec<String>,
    /// The time of reading and optimising it, and of generating its routines.
    pub compile_time: AtomicU64,
}

/// One stage of a pipeline.
pub struct ShaderUse {
    pub stage: String,
    pub fingerprint: Fingerprint,
    /// After optimising.
    pub instructions: u32,
    pub shader: Arc<Shader>,
}

/// What a row of the table of pipelines stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Graphics,
    Compute,
    RayTracing,
    /// Work that no pipeline does, under a title of ours.
    Fixed(&'static str),
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Graphics => "Graphics",
            Self::Compute => "Compute",
            Self::RayTracing => "Ray tracing",
            Self::Fixed(title) => title,
        }
    }
}

/// All pipelines with the same shaders and the same name.
pub struct Pipeline {
    pub kind: Kind,
    pub fingerprint: Fingerprint,
    /// Its name from `VK_EXT_debug_utils`.
    pub name: Option<String>,
    pub shaders: Vec<ShaderUse>,
}

impl Pipeline {
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.kind, Kind::Fixed(_))
    }

    /// What the trace and the page call it.
    pub(crate) fn title(&self) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None if self.is_fixed() => self.kind.name().into(),
            None => format!("{} {}", self.kind.name(), self.fingerprint),
        }
    }
}

/// A row of the table of pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PipelineId(pub u32);

impl PipelineId {
    pub const ATTACHMENTS: Self = Self(0);
    pub const TRANSFERS: Self = Self(1);
    pub const BUILDS: Self = Self(2);
    /// The time of a submission that nothing else accounts for.
    pub(crate) const REST: Self = Self(3);
    /// The pipelines that there is no room for.
    const FURTHER: Self = Self(4);

    /// The titles of the rows above.
    const TITLES: [&str; 5] = [
        "Clearing, loading, resolving and storing",
        "Transfers",
        "Builds of acceleration structures",
        "Preparing draws, and other commands",
        "Further pipelines",
    ];
}

#[derive(Clone)]
pub(crate) struct PipelineRow {
    pub pipeline: Arc<Pipeline>,
    pub amount: Amount,
}

impl From<Pipeline> for PipelineRow {
    fn from(pipeline: Pipeline) -> Self {
        Self {
            pipeline: Arc::new(pipeline),
            amount: Amount::default(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Pipelines(Table<(Fingerprint, Option<String>), PipelineRow>);

impl Pipelines {
    pub fn new() -> Self {
        let fixed = |title| Pipeline {
            kind: Kind::Fixed(title),
            fingerprint: Fingerprint(0),
            name: None,
            shaders: Vec::new(),
        };
        let rows = PipelineId::TITLES.map(|title| fixed(title).into());
        Self(Table::new(rows.into(), MOST_PIPELINES))
    }

    pub fn rows(&self) -> impl Iterator<Item = (PipelineId, &PipelineRow)> {
        (0..).map(PipelineId).zip(&self.0.rows)
    }

    pub fn get(&self, id: PipelineId) -> &Pipeline {
        &self.0.rows[id.0 as usize].pipeline
    }

    pub fn charge(&mut self, id: PipelineId, amount: &Amount) {
        self.0.rows[id.0 as usize].amount += amount;
    }

    pub fn find_or_add(
        &mut self,
        kind: Kind,
        key: (Fingerprint, Option<String>),
        shaders: impl FnOnce() -> Vec<ShaderUse>,
    ) -> PipelineId {
        let make = |(fingerprint, name): &(Fingerprint, Option<String>)| {
            PipelineRow::from(Pipeline {
                kind,
                fingerprint: *fingerprint,
                name: name.clone(),
                shaders: shaders(),
            })
        };
        self.0.find_or_add(key, make).map_or(PipelineId::FURTHER, PipelineId)
    }
}
