//! What a write must store in the tables that are kept beside the user's: for each lookup, a pointer to the row.
//!
//! The rest of the decision knows these tables only through the methods on [`Write`] here.

use super::write::{Requires, Write};
use crate::codec::Cells;
use crate::error::{Error, ErrorKind, Result};
use crate::model::pointers::Pointers;

/// A row to upsert in a side table before the write itself is sent.
#[derive(Debug)]
pub(crate) struct SideRow {
    /// The table's index in [`TableSpec::side_tables`](crate::spec::TableSpec::side_tables).
    pub table: usize,
    pub cells: Cells,
}

impl Write<'_> {
    /// Refuses a plain write whose side rows would depend on what is stored, which it cannot guard.
    pub(super) fn check_side_tables(&self) -> Result<()> {
        match self.target.lookups.iter().find(|lookup| !self.is_conditional() && self.sets_part_of(lookup)) {
            None => Ok(()),
            Some(Pointers { name, .. }) => Err(Error::invalid(format!(
                "this write sets only some columns of lookup `{name}`; set them all, or use `patch` without `blind`"
            ))),
        }
    }

    /// Whether a side row depends on what this column stores. The write then also writes that value back, so that a
    /// racing plain write cannot combine with it into a key that has no pointer.
    pub(super) fn side_row_depends_on(&self, column: usize) -> bool {
        let depends = |lookup| self.assignments(lookup).any(|it| it == (column, None)) && self.sets_part_of(lookup);
        self.target.lookups.iter().any(depends)
    }

    /// Whether an insert must write its null in this column. Left unset, the column could keep a racing write's value,
    /// and the row get a key that has no pointer.
    pub(super) fn side_row_needs_null(&self, column: usize) -> bool {
        let shares_key = |lookup| {
            let mut columns = self.assignments(lookup).map(|(column, _)| column);
            columns.clone().count() > 1 && columns.any(|ours| ours == column)
        };
        self.verb.requires == Requires::NoRow && self.target.lookups.iter().any(shares_key)
    }

    /// The rows that must be stored first, given the row as it was read.
    pub(super) fn side_rows(&self, stored: Option<&Cells>) -> Result<Vec<SideRow>> {
        let cell = |column| match self.assigned(column) {
            _ if column < self.layout().key_len => self.cells.get(column),
            Some(value) => value,
            None => stored?.get(column),
        };
        let mut rows = Vec::new();
        for (table, lookup) in self.target.lookups.iter().enumerate() {
            // A lookup of key columns alone has a pointer for every row.
            let may_change = self.may_create_row() || self.assignments(lookup).any(|(_, value)| value.is_some());
            if let Some(cells) = may_change.then(|| lookup.pointer_to(cell)).flatten() {
                lookup.check(&cells).map_err(|error| self.side_table_failed(table, error))?;
                rows.push(SideRow { table, cells });
            }
        }
        Ok(rows)
    }

    /// Makes a side row's failure that of this write, which is then certain not to have been sent.
    pub(crate) fn side_table_failed(&self, table: usize, error: Error) -> Error {
        let kind = if error.kind() == ErrorKind::OutcomeUnknown { ErrorKind::Unavailable } else { error.kind() };
        let name = &self.target.lookups[table].name;
        let message = format!("the row was not written, since lookup `{name}` failed ({})", error.message());
        error.with_kind(kind).with_message(message)
    }

    /// What the write gives each of a lookup's columns outside the primary key.
    fn assignments(&self, lookup: &Pointers) -> impl Iterator<Item = (usize, Option<Option<&[u8]>>)> + Clone {
        let outside_key = lookup.columns.iter().copied().filter(|column| *column >= self.layout().key_len);
        outside_key.map(|column| (column, self.assigned(column)))
    }

    /// Whether the write gives values to some of a lookup's columns and leaves the others as they are.
    fn sets_part_of(&self, lookup: &Pointers) -> bool {
        let mut assignments = self.assignments(lookup);
        self.verb.requires != Requires::NoRow
            && assignments.clone().any(|(_, value)| value.is_none())
            && assignments.clone().any(|(_, value)| value.is_some())
            && assignments.all(|(_, value)| value != Some(None))
    }
}
