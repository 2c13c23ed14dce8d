//! The pipelines or shader objects that generated commands choose from.

use std::sync::Arc;

use compiler::Shader;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::pipelines::Pipeline;
use crate::{Error, Result};

/// What an execution set holds at one index.
#[derive(Clone)]
pub enum Member {
    /// A pipeline.
    Pipeline(Arc<Pipeline>),
    /// The shader of a shader object.
    Shader(Arc<Shader>),
}

/// An indirect execution set. The program may change members while a queue uses others.
#[derive(Default)]
pub struct ExecutionSet(RwLock<FxHashMap<u32, Member>>);

impl ExecutionSet {
    /// Puts a member at an index.
    pub fn set(&self, index: u32, member: Member) {
        self.0.write().insert(index, member);
    }

    pub(super) fn pipeline(&self, index: u32) -> Result<Arc<Pipeline>> {
        match self.0.read().get(&index) {
            Some(Member::Pipeline(pipeline)) => Ok(pipeline.clone()),
            _ => Err(missing("pipeline", index)),
        }
    }

    pub(super) fn shader(&self, index: u32) -> Result<Arc<Shader>> {
        match self.0.read().get(&index) {
            Some(Member::Shader(shader)) => Ok(shader.clone()),
            _ => Err(missing("shader", index)),
        }
    }
}

fn missing(kind: &str, index: u32) -> Error {
    Error::invalid(format!(
        "generated commands chose {kind} {index}, which their execution set lacks"
    ))
}
