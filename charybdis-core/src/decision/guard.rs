//! The `IF` clause of a conditional write.

use super::Decision;
use super::condition::Condition;
use super::write::Write;
use crate::codec::{Cells, Layout};
use crate::cql::write::{Guard, Part, Test};
use crate::error::{Error, Result};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, WhenNull};

/// An `IF` clause and the values for its markers.
pub(super) struct BoundGuard {
    pub guard: Guard,
    pub values: Cells,
}

impl BoundGuard {
    pub(super) const NONE: Self = Self::bare(Guard::None);

    const fn bare(guard: Guard) -> Self {
        Self { guard, values: Cells::new() }
    }
}

impl Decision<'_> {
    /// After a read, the clause requires the bytes that the statements rest on: values encoded anew need not match them.
    pub(super) fn guard(self) -> Result<BoundGuard> {
        let (write, table) = (self.write, self.stored_spec());
        let Some(stored) = self.observed.cells().filter(|_| write.is_conditional()) else {
            return write.unread_guard();
        };
        let (declared, rewrites_row) = (write.spec().columns.len(), self.rewrites_row());
        let is_tested = |column| write.conditions.iter().any(|condition| condition.column == column);
        let is_input = |column| (write.is_computed && column < declared) || self.depends_on_stored(column);
        let is_carried = |column: usize| {
            rewrites_row && table.columns[column].kind == ColumnKind::Regular && write.assigned(column).is_none()
        };
        let outside_key = write.layout().key_len..table.columns.len();
        let compared: Vec<usize> = outside_key.filter(|&i| is_tested(i) || is_input(i) || is_carried(i)).collect();
        let mut tests: Vec<_> = compared.iter().map(|column| (*column, Test::Eq)).collect();
        let live = Part::Row.columns(table).map(|(column, _)| column).filter(|i| stored.get(*i).is_some());
        if write.needs_row() && !live.clone().any(|column| compared.contains(&column)) {
            // These tests would hold for a missing row too, and the servers do not agree on adding `IF EXISTS`.
            let is_exact_input = |column: &usize| is_input(*column) && !self.keeps_unknown_fields(*column);
            match live.min_by_key(|column| stored.get(*column).map(<[u8]>::len)) {
                _ if compared.is_empty() => return Ok(BoundGuard::bare(Guard::Exists)),
                Some(column) => tests.push((column, Test::NotNull)),
                None if !write.conditions.is_empty() => return Err(unguardable()),
                None if write.is_computed || compared.iter().any(is_exact_input) => {}
                None => return Ok(BoundGuard::bare(Guard::Exists)),
            }
        }
        let values = compared.iter().map(|column| stored.get(*column)).collect();
        Ok(BoundGuard { guard: Guard::Columns(tests), values })
    }

    /// For a statement of a conditional request that needs no guard: one that always holds, if the server would
    /// otherwise not read a list that the statement removes from.
    pub(super) fn list_guard(self, part: Part) -> BoundGuard {
        let Write { target, edits, .. } = self.write;
        let removes =
            |(column, spec): &(usize, &ColumnSpec)| edits.of(*column).any(|it| it.removes_from_list(&spec.ty));
        let is_needed = self.context.is_conditional && !target.server.reads_lists_unasked();
        let list = part.columns(self.write.spec()).filter(|_| is_needed).find(removes);
        BoundGuard::bare(list.map_or(Guard::None, |(column, _)| Guard::Columns(vec![(column, Test::Always)])))
    }
}

/// A column that is null only when the row is missing. ScyllaDB sends its value back, so a small one is best.
fn required_column(layout: &Layout) -> Option<usize> {
    let may_be_large = |column: &ColumnSpec| {
        column.ty.is_freezable() || matches!(column.ty, CqlType::Text | CqlType::Blob | CqlType::Vector(..))
    };
    let required = Part::Row.columns(&layout.spec).filter(|(_, column)| column.when_null == WhenNull::Error);
    required.min_by_key(|(_, column)| may_be_large(column)).map(|(index, _)| index)
}

fn unguardable() -> Error {
    Error::invalid(
        "these conditions also hold for a missing row, and the table has no required column to tell it apart; \
         add one, or use `modify`",
    )
}

impl Write<'_> {
    fn on(&self, column: usize) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(move |condition| condition.column == column)
    }

    /// Whether a null in the column meets the call's conditions on it.
    fn accepts_null(&self, column: usize) -> bool {
        self.on(column).all(|condition| condition.holds(self.layout(), None))
    }

    /// Whether a null in the column meets those conditions as they are sent.
    fn sent_accepts_null(&self, column: usize) -> bool {
        self.on(column).all(|condition| condition.sent_holds_for_null(self.layout()))
    }

    /// The columns in which a null makes the server reject a write that it should take.
    pub(super) fn misjudged_nulls(&self) -> impl Iterator<Item = usize> {
        let columns = self.conditions.iter().map(|condition| condition.column);
        columns.filter(|column| self.accepts_null(*column) && !self.sent_accepts_null(*column))
    }

    /// The clause for a write that has not read its row. It never lets through what the call forbids.
    pub(super) fn unread_guard(&self) -> Result<BoundGuard> {
        if self.conditions.is_empty() {
            return Ok(BoundGuard::bare(if self.needs_row() { Guard::Exists } else { Guard::None }));
        }
        let layout = self.layout();
        let (mut tests, mut values) = (Vec::new(), Cells::default());
        let (mut rules_out_missing_row, mut tests_required_column) = (false, false);
        for condition in &self.conditions {
            let column = condition.column;
            tests.push((column, condition.test));
            condition.bind(layout, &mut values);
            let mut passes_null = self.sent_accepts_null(column);
            if passes_null && !self.accepts_null(column) {
                passes_null = false;
                if !tests.contains(&(column, Test::NotNull)) {
                    tests.push((column, Test::NotNull));
                }
            }
            let spec = &layout.columns()[column];
            if !passes_null && spec.kind == ColumnKind::Regular {
                rules_out_missing_row = true;
                tests_required_column |= spec.when_null == WhenNull::Error;
            }
        }
        // Even where it rules nothing out, the required column lets a rejection tell a null from a missing row on both servers.
        match required_column(layout) {
            _ if tests_required_column || !self.needs_row() => {}
            Some(column) => tests.push((column, Test::NotNull)),
            None if rules_out_missing_row => {}
            None => return Err(unguardable()),
        }
        Ok(BoundGuard { guard: Guard::Columns(tests), values })
    }
}
