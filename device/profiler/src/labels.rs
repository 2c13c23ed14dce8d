//! The tree of debug labels, and the labels that are open on a queue.

use std::sync::Arc;

use crate::amount::Amount;
use crate::table::Table;

const MOST_LABELS: usize = 4096;
/// The labels directly under one, after which new ones share a row. A program may put a frame's number in a label.
const MOST_CHILDREN: u32 = 256;
const MOST_OPEN: usize = 32;
/// The bytes of a name that are kept.
const LONGEST_NAME: usize = 200;

/// As much of a name as is kept.
pub fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

/// A label at one place in the tree. The default stands for work outside any label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

#[derive(Clone, Default)]
pub(crate) struct Label {
    pub name: Arc<str>,
    pub parent: LabelId,
    children: u32,
    /// Without the work of the labels inside it.
    pub own: Amount,
}

/// The root comes first, and each label after its parent.
#[derive(Clone)]
pub(crate) struct Labels(Table<(LabelId, Arc<str>), Label>);

impl Labels {
    pub fn new() -> Self {
        Self(Table::new(vec![Label::default()], MOST_LABELS))
    }

    pub fn rows(&self) -> &[Label] {
        &self.0.rows
    }

    pub fn get(&self, id: LabelId) -> &Label {
        &self.0.rows[id.0 as usize]
    }

    pub fn charge(&mut self, id: LabelId, amount: &Amount) {
        self.0.rows[id.0 as usize].own += amount;
    }

    /// The label of this name inside another. Once the tree is full, that is the other itself.
    pub fn child(&mut self, parent: LabelId, name: &str) -> LabelId {
        let mut key = (parent, Arc::from(shortened(name)));
        if let Some(number) = self.0.find(&key) {
            return LabelId(number);
        }
        let children = &mut self.0.rows[parent.0 as usize].children;
        if *children < MOST_CHILDREN {
            *children += 1;
        } else {
            key.1 = "Further labels".into();
        }
        let make = |(_, name): &(LabelId, Arc<str>)| Label {
            name: name.clone(),
            parent,
            ..Label::default()
        };
        self.0.find_or_add(key, make).map_or(parent, LabelId)
    }

    /// The labels from the outermost to this one.
    pub fn path(&self, id: LabelId) -> Vec<LabelId> {
        let outwards = std::iter::successors(Some(id), |&id| Some(self.get(id).parent));
        let mut path: Vec<_> = outwards.take_while(|&id| id != LabelId::default()).collect();
        path.reverse();
        path
    }

    /// The names along a [path](Self::path).
    pub fn names(&self, id: LabelId) -> Vec<&str> {
        self.path(id).into_iter().map(|id| &*self.get(id).name).collect()
    }

    /// For each row, its work with that of the labels inside it.
    pub fn totals(&self) -> Vec<Amount> {
        let mut totals: Vec<_> = self.rows().iter().map(|label| label.own).collect();
        for (number, label) in self.rows().iter().enumerate().skip(1).rev() {
            let total = totals[number];
            totals[label.parent.0 as usize] += &total;
        }
        totals
    }
}

/// What a label was put on. Each scope ends its own labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LabelScope {
    Queue,
    Commands,
}

/// The labels that are open on one queue. They outlast command buffers and submissions.
#[derive(Default)]
pub struct LabelStack {
    open: Vec<(LabelScope, LabelId)>,
    /// For each scope, the open labels that there was no room for.
    ignored: [u64; 2],
}

impl LabelStack {
    /// The label that work belongs to now.
    pub fn innermost(&self) -> LabelId {
        self.open.last().map_or_else(LabelId::default, |&(_, id)| id)
    }

    /// Opens the label that `child_of` finds inside the innermost one.
    pub fn begin(&mut self, scope: LabelScope, child_of: impl FnOnce(LabelId) -> LabelId) {
        let ignored = &mut self.ignored[scope as usize];
        if self.open.len() == MOST_OPEN || *ignored > 0 {
            *ignored += 1;
        } else {
            self.open.push((scope, child_of(self.innermost())));
        }
    }

    /// Closes the innermost label of a scope, if it has one.
    pub fn end(&mut self, scope: LabelScope) {
        let ignored = &mut self.ignored[scope as usize];
        if *ignored > 0 {
            *ignored -= 1;
        } else if let Some(place) = self.open.iter().rposition(|&(own, _)| own == scope) {
            self.open.remove(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbered_labels_come_to_share_a_row_and_keep_what_is_inside() {
        let mut labels = Labels::new();
        let mut shadow = LabelId::default();
        for frame in 0..10_000 {
            let outer = labels.child(LabelId::default(), &format!("frame {frame}"));
            shadow = labels.child(outer, "shadow");
        }
        assert_eq!(labels.names(shadow), ["Further labels", "shadow"]);
        assert_eq!(labels.rows().len(), 1 + 2 * 257);
    }

    #[test]
    fn labels_that_nest_too_deeply_still_end_in_order() {
        let mut stack = LabelStack::default();
        stack.end(LabelScope::Commands);
        (0..100).for_each(|_| stack.begin(LabelScope::Commands, |parent| LabelId(parent.0 + 1)));
        assert_eq!(stack.innermost(), LabelId(32));
        stack.end(LabelScope::Queue);
        (0..98).for_each(|_| stack.end(LabelScope::Commands));
        assert_eq!(stack.innermost(), LabelId(2));
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        assert_eq!(shortened(&"€".repeat(100)), "€".repeat(66));
    }
}
