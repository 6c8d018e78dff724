//! Conditions: what they mean, and the `IF` clause that says so.
//!
//! A condition sees what a read sees. The server's `IF` differs in two ways: to it a null that reads as a default or as
//! empty is null, and a missing row is a row of nulls, which an `UPDATE` then creates.

use std::cmp::Ordering;

use super::Write;
use crate::codec::{AsRead, Cells, CqlValue, Layout, elements};
use crate::cql::write::{Guard, Part, Test};
use crate::error::{Error, Result};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, WhenNull};

#[derive(Debug)]
pub(crate) struct Condition {
    pub column: usize,
    test: Test,
    /// One value, or any number for `In`.
    operands: Cells,
    as_read: AsRead,
}

/// An `IF` clause and the values for its markers.
pub(crate) struct BoundGuard {
    pub guard: Guard,
    pub values: Cells,
}

impl BoundGuard {
    pub(crate) fn bare(guard: Guard) -> Self {
        Self { guard, values: Cells::default() }
    }
}

impl Condition {
    pub(crate) fn new<V: CqlValue>(layout: &Layout, column: usize, test: Test, operands: Cells) -> Result<Self> {
        let ColumnSpec { name, ty, .. } = &layout.columns()[column];
        if test.is_of_order() && operands.get(0).is_none() {
            return Err(Error::invalid(format!("column `{name}`: nothing is less or greater than null or empty")));
        }
        Ok(Self { column, test, operands, as_read: AsRead::of::<V>(ty) })
    }

    /// Whether the condition holds for a value, by the server's rules.
    fn holds_for(&self, ty: &CqlType, value: Option<&[u8]>) -> bool {
        let mut orderings = self.operands.iter().map(|operand| match (value, operand) {
            (Some(value), Some(operand)) => Some(ty.compare(value, operand)),
            (None, None) => Some(Ordering::Equal),
            _ => None,
        });
        orderings.any(|ordering| match self.test {
            Test::Eq | Test::In => ordering == Some(Ordering::Equal),
            Test::Ne => ordering != Some(Ordering::Equal),
            Test::Lt => ordering.is_some_and(Ordering::is_lt),
            Test::Le => ordering.is_some_and(Ordering::is_le),
            Test::Gt => ordering.is_some_and(Ordering::is_gt),
            Test::Ge => ordering.is_some_and(Ordering::is_ge),
            Test::NotNull => value.is_some(),
            Test::Always => true,
        })
    }

    /// Whether the condition holds for what a column stores.
    pub(crate) fn holds(&self, layout: &Layout, stored: Option<&[u8]>) -> bool {
        let column = &layout.columns()[self.column];
        let is_least = self.test.is_of_order() && column.is_multi_cell() && column.ty.is_collection();
        let seen = layout.seen(self.column, stored).or(is_least.then_some(elements::EMPTY));
        self.holds_for(&column.ty, seen.map(|seen| self.as_read.apply(&column.ty, seen)).as_deref())
    }

    /// Whether the condition, as it is sent, holds for a null. A list has no room for a null, so `In` goes without.
    fn sent_holds_for_null(&self, layout: &Layout) -> bool {
        self.test != Test::In && self.holds_for(&layout.columns()[self.column].ty, None)
    }

    /// Whether both servers take the condition as a clause, and compare values as we do.
    pub(crate) fn can_be_sent(&self, layout: &Layout) -> bool {
        let (column, values) = (&layout.columns()[self.column], || self.operands.iter().flatten());
        let is_listable = || values().next().is_some() && !column.is_multi_cell();
        let is_changed =
            |value| (self.test == Test::In || column.ty.is_collection()) && column.ty.has_mapped_address(value);
        !self.as_read.may_differ() && (self.test != Test::In || is_listable()) && !values().any(is_changed)
    }

    fn bind(&self, layout: &Layout, values: &mut Cells) {
        if self.test != Test::In {
            return values.push(self.operands.get(0));
        }
        let list = CqlType::List(Box::new(layout.columns()[self.column].ty.clone()));
        values.push(Some(&elements::join(&list, self.operands.iter().flatten())));
    }
}

/// A column that is null only when the row is missing. ScyllaDB sends its value back, so a small one is best.
fn witness(layout: &Layout) -> Option<usize> {
    let may_be_large = |column: &ColumnSpec| {
        column.ty.is_freezable() || matches!(column.ty, CqlType::Text | CqlType::Blob | CqlType::Vector(..))
    };
    let required = Part::Row.columns(&layout.spec).filter(|(_, column)| column.when_null == WhenNull::Error);
    required.min_by_key(|(_, column)| may_be_large(column)).map(|(index, _)| index)
}

pub(crate) fn unguardable() -> Error {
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
    pub(crate) fn misjudged_nulls(&self) -> impl Iterator<Item = usize> {
        let columns = self.conditions.iter().map(|condition| condition.column);
        columns.filter(|column| self.accepts_null(*column) && !self.sent_accepts_null(*column))
    }

    pub(crate) fn check_conditions(&self) -> Result<()> {
        self.direct_guard().map(drop)
    }

    /// The clause for a write that has not read its row. It never lets through what the call forbids.
    pub(crate) fn direct_guard(&self) -> Result<BoundGuard> {
        if self.conditions.is_empty() {
            return Ok(BoundGuard::bare(if self.needs_row() { Guard::Exists } else { Guard::None }));
        }
        let layout = self.layout();
        let (mut tests, mut values) = (Vec::new(), Cells::default());
        let (mut rules_out_missing_row, mut has_witness) = (false, false);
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
                has_witness |= spec.when_null == WhenNull::Error;
            }
        }
        // Even where it rules nothing out, the witness lets a rejection tell a null from a missing row on both servers.
        match witness(layout) {
            _ if has_witness || !self.needs_row() => {}
            Some(column) => tests.push((column, Test::NotNull)),
            None if rules_out_missing_row => {}
            None => return Err(unguardable()),
        }
        Ok(BoundGuard { guard: Guard::Columns(tests), values })
    }
}
