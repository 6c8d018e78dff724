//! A plan as text, as CQL and as JSON.

use std::fmt;

use super::plan::{ChangeKind, HazardKind, NoteKind, Plan};

impl Plan {
    /// The statements, each ending in a semicolon and a line break. A blocked plan gives only comments that say why.
    pub fn to_cql(&self) -> String {
        if !self.is_blocked() {
            return self.changes.iter().map(|change| format!("{};\n", change.cql)).collect();
        }
        let reasons = self.blockers.iter().map(|blocker| format!("{}: {}", blocker.object, blocker.problem));
        // A line break in a column's name would end the comment.
        reasons.map(|reason| format!("-- blocked: {}\n", reason.replace(char::is_control, " "))).collect()
    }

    /// A JSON object with `status`, `applied`, `changes`, `blockers` and `notes`.
    pub fn to_json(&self) -> String {
        let Self { changes, blockers, notes, applied } = self;
        let status = self.status();
        let json = serde_json::json!({
            "status": status, "applied": applied, "changes": changes, "blockers": blockers, "notes": notes,
        });
        format!("{json:#}")
    }

    fn write_object(&self, object: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{object}")?;
        for change in self.changes.iter().filter(|change| change.object == object) {
            let sign = if change.kind == ChangeKind::Drop { '-' } else { '+' };
            writeln!(f, "  {sign} {}\n      {};", change.summary, change.cql)?;
            change
                .hazards
                .iter()
                .try_for_each(|hazard| writeln!(f, "      hazard {}: {}", hazard.kind, hazard.detail))?;
        }
        for blocker in self.blockers.iter().filter(|blocker| blocker.object == object) {
            writeln!(f, "  ! {}\n      remedy: {}", blocker.problem, blocker.remedy)?;
        }
        for note in self.notes.iter().filter(|note| note.object == object) {
            let sign = if matches!(note.kind, NoteKind::Kept | NoteKind::AlreadyGone) { '=' } else { '~' };
            writeln!(f, "  {sign} {}", note.detail)?;
        }
        Ok(())
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changed = self.changes.iter().map(|change| &change.object);
        let blocked = self.blockers.iter().map(|blocker| &blocker.object);
        let mut shown = std::collections::BTreeSet::new();
        for object in changed.chain(blocked).chain(self.notes.iter().map(|note| &note.object)) {
            if shown.insert(object) {
                self.write_object(object, f)?;
            }
        }
        if !shown.is_empty() {
            writeln!(f)?;
        }
        let drift = format!("Not in sync: {} left as found.", count(self.drifts(), "difference"));
        if self.is_empty() {
            return f.write_str(if self.drifts() == 0 { "In sync: nothing to do." } else { &drift });
        }
        write!(f, "{}, {}", count(self.changes.len(), "change"), count(self.hazards().count(), "hazard"))?;
        if self.is_blocked() {
            write!(f, ", {}", count(self.blockers.len(), "blocker"))?;
        }
        f.write_str(if self.applied { ". Applied." } else { ". Nothing was applied." })?;
        if self.drifts() == 0 { Ok(()) } else { write!(f, " {drift}") }
    }
}

/// Its name as in JSON, such as `index-build`.
impl fmt::Display for HazardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heck::AsKebabCase(format!("{self:?}")).fmt(f)
    }
}
