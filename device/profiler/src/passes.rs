//! Passes, gathered over all frames, and the pictures of some.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::amount::Amount;
use crate::labels::{LabelId, Labels};
use crate::picture::Picture;
use crate::pipelines::PipelineId;
use crate::table::Table;

const MOST_PASSES: usize = 1024;
const MOST_PICTURES: usize = 48;
/// The pipelines whose time a pass keeps apart.
const MOST_SHARES: usize = 256;

/// What makes two runs of a pass the same pass.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct PassKey {
    pub label: LabelId,
    /// It tells apart the steps of a chain of effects, whose targets are all alike.
    pub first_pipeline: Option<PipelineId>,
    /// Of the attachments.
    pub size: [u32; 2],
    pub samples: u32,
    pub layers: u32,
    pub formats: Vec<&'static str>,
}

/// A row of the table of passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassId(pub(crate) u32);

impl PassId {
    /// The passes that there is no room for.
    pub(crate) const FURTHER: Self = Self(0);
}

#[derive(Clone, Default)]
pub(crate) struct Pass {
    pub key: PassKey,
    pub amount: Amount,
    /// The time of each pipeline in it.
    pub shares: BTreeMap<PipelineId, u64>,
    pub runs: u64,
    /// The pixels that the latest picture covers, or will.
    pictured_area: u64,
    pub picture: Option<Arc<Picture>>,
}

impl Pass {
    /// Counts a run, and tells whether to take a picture of it.
    ///
    /// The first frames of a program are often empty, and which is the last is never known. So the picture is taken
    /// again each time the runs have doubled, unless only a smaller part is being redrawn.
    fn begin(&mut self, area: u64) -> bool {
        self.runs += 1;
        let is_due = self.runs.is_power_of_two() && area >= self.pictured_area.max(1);
        if is_due {
            self.pictured_area = area;
        }
        is_due
    }
}

#[derive(Clone)]
pub(crate) struct Passes(Table<PassKey, Pass>);

impl Passes {
    pub fn new() -> Self {
        Self(Table::new(vec![Pass::default()], MOST_PASSES))
    }

    /// Those that have run.
    pub fn rows(&self) -> impl Iterator<Item = (PassId, &Pass)> {
        (0..).map(PassId).zip(&self.0.rows).filter(|(_, pass)| pass.runs > 0)
    }

    pub fn get(&self, id: PassId) -> &Pass {
        &self.0.rows[id.0 as usize]
    }

    /// What the trace and the page call a pass.
    pub fn title(&self, id: PassId, labels: &Labels) -> String {
        match self.get(id).key.label {
            _ if id == PassId::FURTHER => "Further passes".into(),
            LabelId(0) => format!("Pass {}", id.0),
            label => format!("Pass {}: {}", id.0, labels.get(label).name),
        }
    }

    /// The row of a pass that is about to draw to `area` pixels, and whether its picture is due.
    pub fn begin(&mut self, key: PassKey, area: u64) -> (PassId, bool) {
        let make = |key: &PassKey| Pass {
            key: key.clone(),
            ..Pass::default()
        };
        let id = self.0.find_or_add(key, make).map_or(PassId::FURTHER, PassId);
        let is_due = self.0.rows[id.0 as usize].begin(area);
        (id, is_due && id != PassId::FURTHER)
    }

    pub fn charge(&mut self, id: PassId, pipeline: PipelineId, amount: &Amount) {
        let pass = &mut self.0.rows[id.0 as usize];
        pass.amount += amount;
        if pass.shares.len() < MOST_SHARES || pass.shares.contains_key(&pipeline) {
            *pass.shares.entry(pipeline).or_default() += amount.time;
        }
    }

    /// Gives a pass a new picture. If that makes too many, the cheapest pass loses its own.
    pub fn illustrate(&mut self, id: PassId, picture: Picture) {
        self.0.rows[id.0 as usize].picture = Some(Arc::new(picture));
        let mut pictured: Vec<_> = self.0.rows.iter_mut().filter(|pass| pass.picture.is_some()).collect();
        if pictured.len() > MOST_PICTURES {
            let cost = |pass: &Pass| {
                let in_picture = pass.picture.as_ref().map_or(0, |picture| picture.time);
                // The run that has just been pictured is not charged yet.
                pass.amount.time.max(in_picture)
            };
            pictured.sort_by_key(|pass| cost(pass));
            pictured[0].picture = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::HeatMap;

    #[test]
    fn pictures_get_ever_rarer_and_never_show_less() {
        let mut passes = Passes::new();
        let area = |run| if run == 8 { 10 } else { 100 };
        let pictured = (1..=100).filter(|&run| passes.begin(PassKey::default(), area(run)).1);
        assert_eq!(Vec::from_iter(pictured), [1, 2, 4, 16, 32, 64]);
    }

    #[test]
    fn the_costliest_passes_keep_their_pictures() {
        let mut passes = Passes::new();
        for width in 1..=2000 {
            let key = PassKey {
                size: [width, 1],
                ..PassKey::default()
            };
            if let (id, true) = passes.begin(key, 1) {
                let mut heat = HeatMap::new([1, 1]);
                heat.add(PipelineId::ATTACHMENTS, width.into(), [(0, 1)].into_iter());
                passes.illustrate(id, Picture::new(heat, None));
            }
        }
        let pictured = passes.rows().filter(|(_, pass)| pass.picture.is_some());
        assert!(pictured.map(|(_, pass)| pass.key.size[0]).eq(976..1024));
        assert_eq!(passes.get(PassId::FURTHER).runs, 2000 - 1023);
    }
}
