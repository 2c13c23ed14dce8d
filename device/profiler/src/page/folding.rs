//! Long lists show their first rows. A checkbox unfolds more, and the rest is left out.

use std::fmt::{self, Write};

/// How much of a list a page has.
pub struct Folding {
    pub unfolded: usize,
    pub most: usize,
}

impl Folding {
    /// The class of the row at a place in the list.
    pub fn class(&self, place: usize) -> &'static str {
        if place < self.unfolded { "" } else { "folded" }
    }

    /// What follows a list with this many rows, in the same section.
    pub fn write_ending(&self, out: &mut String, rows: usize) -> fmt::Result {
        if let folded @ 1.. = rows.min(self.most).saturating_sub(self.unfolded) {
            write!(out, r#"<label><input type="checkbox"> Show {folded} more</label>"#)?;
        }
        if let omitted @ 1.. = rows.saturating_sub(self.most) {
            write!(
                out,
                r#"<p class="note folded">{omitted} more are only in the file of counts.</p>"#
            )?;
        }
        Ok(())
    }
}
