//! The names of routines for `SWIFTLET_DEBUG=perf`, which tell their shader and pipeline as the report does.

use std::borrow::Cow;
use std::sync::Arc;

use compiler::Shader;
use profiler::{Fingerprint, shortened};

use super::owners::{Owner, ShaderHash};
use crate::cache::{self, SharedCache};

/// Bytes of titles that are remembered.
const CAPACITY: usize = 16 << 20;

/// For each shader, the first pipeline that was bound with it. Later ones share its routines.
pub(crate) struct Titles(SharedCache<ShaderHash, Arc<str>>);

impl Titles {
    /// `None` unless routines are named for `perf`.
    pub(super) fn if_wanted() -> Option<Self> {
        reactor::debug::enabled("perf").then(|| Self(cache::shared(CAPACITY, |_, title| title.len())))
    }

    /// Takes note of a pipeline that is bound.
    pub fn add<'a>(&self, name: Option<&str>, shaders: impl Iterator<Item = &'a Shader> + Clone) {
        let hashes = shaders.map(Shader::hash);
        for hash in hashes.clone().filter(|&hash| !self.0.contains_key(hash)) {
            let name = name.map(|name| format!(" ({})", shortened(name))).unwrap_or_default();
            let title = format!(" of pipeline {}{name}", Fingerprint::of(hashes.clone()));
            self.0.insert(*hash, title.into());
        }
    }

    /// The name of a routine of some kind.
    pub(super) fn of(titles: Option<&Self>, kind: &'static str, owner: Owner) -> Cow<'static, str> {
        let Some((titles, shader)) = titles.zip(owner) else {
            return kind.into();
        };
        let pipeline = titles.0.get(&shader).unwrap_or_default();
        format!("{kind} {}{pipeline}", Fingerprint::of([&shader])).into()
    }
}
