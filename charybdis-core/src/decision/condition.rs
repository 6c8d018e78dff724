//! The conditions that a caller gives a write.
//!
//! A condition sees what a read sees. The server's `IF` differs in two ways: to it a null that reads as a default or as
//! empty is null, and a missing row is a row of nulls, which an `UPDATE` then creates.

use std::cmp::Ordering;

use crate::codec::{AsRead, Cells, CqlValue, Layout, elements};
use crate::cql::write::Test;
use crate::error::{Error, Result};
use crate::spec::{ColumnSpec, CqlType};

#[derive(Debug)]
pub(super) struct Condition {
    pub column: usize,
    pub test: Test,
    /// One value, or any number for `In`.
    operands: Cells,
    as_read: AsRead,
}

impl Condition {
    pub(super) fn new<V: CqlValue>(layout: &Layout, column: usize, test: Test, operands: Cells) -> Result<Self> {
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
    pub(super) fn holds(&self, layout: &Layout, stored: Option<&[u8]>) -> bool {
        let column = &layout.columns()[self.column];
        let is_least = self.test.is_of_order() && column.is_multi_cell() && column.ty.is_collection();
        let seen = layout.seen(self.column, stored).or(is_least.then_some(elements::EMPTY));
        self.holds_for(&column.ty, seen.map(|seen| self.as_read.apply(&column.ty, seen)).as_deref())
    }

    /// Whether the condition, as it is sent, holds for a null. A list has no room for a null, so `In` goes without.
    pub(super) fn sent_holds_for_null(&self, layout: &Layout) -> bool {
        self.test != Test::In && self.holds_for(&layout.columns()[self.column].ty, None)
    }

    /// Whether both servers take the condition as a clause, and compare values as we do.
    pub(super) fn can_be_sent(&self, layout: &Layout) -> bool {
        let (column, values) = (&layout.columns()[self.column], || self.operands.iter().flatten());
        let is_listable = || values().next().is_some() && !column.is_multi_cell();
        let is_changed =
            |value| (self.test == Test::In || column.ty.is_collection()) && column.ty.has_mapped_address(value);
        !self.as_read.may_differ() && (self.test != Test::In || is_listable()) && !values().any(is_changed)
    }

    pub(super) fn bind(&self, layout: &Layout, values: &mut Cells) {
        if self.test != Test::In {
            return values.push(self.operands.get(0));
        }
        let list = CqlType::List(Box::new(layout.columns()[self.column].ty.clone()));
        values.push(Some(&elements::join(&list, self.operands.iter().flatten())));
    }
}
