//! The statements of a write that has read all that it needs.

use std::ops::Bound;

use smallvec::SmallVec;

use super::Decision;
use super::guard::BoundGuard;
use super::lifetime::Renewal;
use super::side_tables::SidePlan;
use super::write::{Assigns, Mutation};
use crate::codec::{Cells, elements};
use crate::cql::write::{Guard, Named, Part, Test, WriteStatement};
use crate::error::Result;
use crate::spec::TableSpec;

/// What to send for one write.
#[derive(Debug, Default)]
pub(crate) struct Statements {
    /// Each with its values. The one with the `IF` clause, if any, comes first.
    pub list: SmallVec<(WriteStatement, Cells), 1>,
    /// Whether the write's own cells go before the first statement's values, which saves copying a row.
    pub starts_with_row: bool,
    /// The parts that are written without type hints, and whose types the request must therefore check.
    pub unhinted: SmallVec<Part, 3>,
    pub side: SidePlan,
}

impl<'a> Decision<'a> {
    /// The table whose columns the statements name: with the undeclared ones, if the row was read with any.
    pub(super) fn stored_spec(self) -> &'a TableSpec {
        self.observed.row.spec.as_deref().unwrap_or(self.write.spec())
    }

    /// What a column stored when the row was read.
    pub(super) fn stored(self, column: usize) -> Option<&'a [u8]> {
        self.observed.cells()?.get(column)
    }

    pub(super) fn statements(self, renewal: Renewal) -> Result<Statements> {
        let (write, mut out) = (self.write, Statements::default());
        match &write.verb.mutation {
            Mutation::Row(assigns) if !write.updates_row() => self.insert(assigns, renewal, &mut out)?,
            Mutation::Row(_) | Mutation::Edit => self.update(renewal, &mut out)?,
            Mutation::Delete => self.delete(&[], &mut out)?,
            Mutation::DeleteRange { start, end } => {
                self.delete(&[(start, Test::Ge, Test::Gt), (end, Test::Le, Test::Lt)], &mut out)?;
            }
            Mutation::Truncate => out.list.push((WriteStatement::Truncate, Cells::default())),
        }
        out.side = write.side_plan(self.observed.cells(), renewal)?;
        Ok(out)
    }

    /// Whether the statements have a marker for a timestamp.
    fn is_stamped(self) -> bool {
        !self.context.is_conditional && !self.write.layout().has_counters
    }

    fn new_values(self) -> Cells {
        Cells::with_capacity(self.write.cells.byte_len() + 16)
    }

    /// Binds a TTL, or else leaves it unset: ScyllaDB refuses a null one.
    fn bind_ttl(ttl: Option<i32>, values: &mut Cells) {
        values.push_or_unset(ttl.map(i32::to_be_bytes).as_ref().map(|ttl| &ttl[..]));
    }

    fn bind_timestamp(self, values: &mut Cells) {
        if self.is_stamped() {
            values.push_or_unset(self.write.timestamp.map(i64::to_be_bytes).as_ref().map(|micros| &micros[..]));
        }
    }

    /// Whether a statement on this part can have type hints. If it cannot, the request checks the part's types.
    fn takes_hints(self, part: Part, leaves_unset: bool, out: &mut Statements) -> bool {
        let takes = !leaves_unset || self.write.target.server.takes_unset_under_type_hint();
        out.unhinted.extend((!takes).then_some(part));
        takes
    }

    fn insert(self, assigns: &Assigns, renewal: Renewal, out: &mut Statements) -> Result<()> {
        let write = self.write;
        let writes_every_cell = matches!(assigns, Assigns::All) || write.cells.iter().all(|cell| cell.is_some());
        out.starts_with_row = writes_every_cell && !write.layout().has_statics;
        let mut values = Cells::default();
        if !out.starts_with_row {
            values = self.new_values();
            values.extend(write.key(write.layout().key_len));
            for (column, _) in Part::Row.columns(write.spec()) {
                match write.assigned(column) {
                    Some(value) => values.push(value),
                    None if write.side_row_needs_null(column) => values.push(None),
                    None => values.push_or_unset(None),
                }
            }
        }
        let hinted = self.takes_hints(Part::Row, values.has_unset_from(0), out);
        Self::bind_ttl(renewal.ttl, &mut values);
        self.bind_timestamp(&mut values);
        let guard = if write.is_conditional() { Guard::NotExists } else { Guard::None };
        out.list.push((WriteStatement::Insert { hinted, stamped: self.is_stamped(), guard }, values));
        self.update_statics(renewal, BoundGuard::NONE, out)
    }

    fn delete(self, limits: &[(&Bound<Vec<u8>>, Test, Test)], out: &mut Statements) -> Result<()> {
        let (mut values, mut bounds) = (self.new_values(), Vec::new());
        self.bind_timestamp(&mut values);
        values.extend(self.write.cells.iter());
        for (limit, inclusive, exclusive) in limits {
            let (test, value) = match limit {
                Bound::Included(value) => (inclusive, value),
                Bound::Excluded(value) => (exclusive, value),
                Bound::Unbounded => continue,
            };
            bounds.push(*test);
            values.push(Some(value));
        }
        let BoundGuard { guard, values: operands } = self.guard()?;
        values.extend(operands.iter());
        let key_len = self.write.cells.len();
        out.list.push((WriteStatement::Delete { key_len, bounds, stamped: self.is_stamped(), guard }, values));
        Ok(())
    }

    fn update(self, renewal: Renewal, out: &mut Statements) -> Result<()> {
        let (write, mut guard) = (self.write, self.guard()?);
        let has_regular_columns = Part::Row.columns(self.stored_spec()).next().is_some();
        // With every column unset, the statement writes nothing and still carries the guard.
        if write.changes_part(Part::Row) || (write.updates_row() && has_regular_columns) {
            self.update_part(Part::Row, renewal, std::mem::replace(&mut guard, BoundGuard::NONE), out)?;
        } else if guard.guard == Guard::Exists {
            // No statement can test a row that has no cell of its own, so its existence rests on the serial read.
            guard = BoundGuard::NONE;
        }
        self.update_statics(renewal, guard, out)?;
        if renewal.rewrites_row {
            let mut values: Cells = write.key(write.layout().key_len).collect();
            Self::bind_ttl(renewal.ttl, &mut values);
            out.list.push((WriteStatement::Marker, values));
        }
        Ok(())
    }

    /// Writes the static columns that change. The first statement carries the guard, even if it changes nothing.
    fn update_statics(self, of_row: Renewal, mut guard: BoundGuard, out: &mut Statements) -> Result<()> {
        for part in [Part::Statics, Part::ExpiringStatics] {
            let carries_guard = guard.guard != Guard::None && part.columns(self.write.spec()).next().is_some();
            if carries_guard || self.write.changes_part(part) {
                self.update_part(
                    part,
                    self.renewal_of(part, of_row),
                    std::mem::replace(&mut guard, BoundGuard::NONE),
                    out,
                )?;
            }
        }
        Ok(())
    }

    fn update_part(self, part: Part, renewal: Renewal, guard: BoundGuard, out: &mut Statements) -> Result<()> {
        let (write, table, mut values) = (self.write, self.stored_spec(), self.new_values());
        let (layout, counters) = (write.layout(), write.layout().has_counters);
        let guard = if guard.guard == Guard::None { self.list_guard(part) } else { guard };
        if !counters {
            Self::bind_ttl(renewal.ttl, &mut values);
            self.bind_timestamp(&mut values);
        }
        let is_written = |&column: &usize| write.changes(column) || write.side_row_depends_on(column);
        let named = match renewal.rewrites_row || counters {
            true => Named::ALL,
            false => Named::covering(table, part.columns(table).map(|(column, _)| column).filter(is_written)),
        };
        let (mut edits, first_column) = (Vec::new(), values.len());
        for (column, _) in part.columns(table).filter(|(column, _)| named.includes(table, *column)) {
            let (stored, is_edited) = (self.stored(column), write.edits.of(column).next().is_some());
            let carried = stored.filter(|_| renewal.rewrites_row);
            match (write.assigned(column), stored) {
                (Some(Some(value)), Some(stored)) if self.keeps_unknown_fields(column) => {
                    values.push(Some(&layout.keep_unknown_fields(column, value, stored)?));
                }
                (Some(value), _) => values.push(value),
                _ if write.side_row_depends_on(column) => values.push(stored),
                _ if self.edits_here(column) || (is_edited && carried.is_some()) => {
                    values.push(Some(&write.edits.applied_to(layout, column, stored.unwrap_or(elements::EMPTY))?));
                }
                _ if is_edited || counters => edits.extend(write.edits.of(column)),
                _ => values.push_or_unset(carried),
            }
        }
        for edit in &edits {
            values.push(Some(&edit.operand_for(layout, self.stored(edit.column))?));
        }
        // A counter that was dropped cannot come back with another type.
        let hinted = !counters && self.takes_hints(part, values.has_unset_from(first_column), out);
        let key = write.key(part.key(table).len());
        values.extend(key.clone());
        values.extend(guard.values.iter());
        let (stamped, shapes) = (self.is_stamped(), edits.iter().map(|edit| (edit.column, edit.op)).collect());
        out.list
            .push((WriteStatement::Update { part, named, edits: shapes, hinted, stamped, guard: guard.guard }, values));
        // ScyllaDB's indexes follow an edit rightly only where the collection gets a tombstone with it.
        edits.dedup_by_key(|edit| edit.column);
        for edit in edits.iter().filter(|edit| self.is_indexed_collection(edit.column)) {
            out.list.push((WriteStatement::OldTombstone { column: edit.column }, key.clone().collect()));
        }
        Ok(())
    }
}
