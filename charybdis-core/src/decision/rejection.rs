//! The error of a rejected write, and typed access to the row that caused it.

use std::any::TypeId;
use std::sync::Arc;

use super::write::{Requires, Write};
use crate::codec::{Cells, CqlValue, Layout, RawRow};
use crate::cql::write::Part;
use crate::error::{Error, ErrorKind};
use crate::model::{Column, Table};

/// The row that made the server reject a write.
struct RejectingRow {
    layout: Arc<Layout>,
    /// A cell for every column; those that are not `known` are null.
    cells: Cells,
    /// The columns that may be asked for; `None` for all.
    known: Option<Vec<usize>>,
}

fn with_row(error: Error, layout: &Arc<Layout>, row: Option<&Cells>, known: Option<Vec<usize>>) -> Error {
    match row {
        Some(cells) => error.with_detail(RejectingRow { layout: Arc::clone(layout), cells: cells.clone(), known }),
        None => error,
    }
}

/// The error of an `insert` that met this row.
pub fn already_exists(layout: &Arc<Layout>, row: Option<&Cells>) -> Error {
    with_row(Error::new(ErrorKind::AlreadyExists, "a row with this key exists"), layout, row, None)
}

/// The error of a write that needs a row and has none.
pub fn not_found() -> Error {
    Error::new(ErrorKind::NotFound, "no row has this key")
}

pub(crate) fn is_rejection(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound | ErrorKind::ConditionFailed)
}

impl Write<'_> {
    /// The error for a write that this stored row, or the lack of one, rules out.
    pub(super) fn rejected_by(&self, row: Option<&Cells>) -> Error {
        let tested: Vec<usize> = self.conditions.iter().map(|condition| condition.column).collect();
        match self.verb.requires {
            Requires::NoRow => already_exists(&self.target.layout, row),
            _ if tested.is_empty() => not_found(),
            _ => {
                let error = Error::new(ErrorKind::ConditionFailed, "a condition does not hold, or no row has this key");
                with_row(error, &self.target.layout, row, Some(tested))
            }
        }
    }

    /// The error that the server's reply to an unread write stands for; `None` if the server may have misjudged a null,
    /// or left out part of the row.
    pub(super) fn rejection_shown_by(&self, reply: &Cells) -> Option<Error> {
        let is_insert = self.verb.requires == Requires::NoRow;
        let has_no_bytes =
            |column: usize| reply.get(column) != self.spec().columns[column].ty.present(reply.get(column));
        // Cassandra reports the existing row's static columns as null.
        if (is_insert && self.layout().has_statics)
            || self.misjudged_nulls().any(|column| reply.get(column).is_none())
            || self.conditions.iter().any(|condition| has_no_bytes(condition.column))
        {
            return None;
        }
        // ScyllaDB gives a missing row as nulls, so only a value shows that there is a row.
        let shows_row = match is_insert {
            true => reply.get(0).is_some(),
            false => self.is_on_statics() || Part::Row.columns(self.spec()).any(|(i, _)| reply.get(i).is_some()),
        };
        Some(self.rejected_by(shows_row.then_some(reply)))
    }
}

impl Error {
    /// About how much memory the error takes for the row that it holds.
    pub(crate) fn rejecting_row_size(&self) -> usize {
        self.detail::<RejectingRow>().map_or(0, |row| 2 * size_of::<RejectingRow>() + row.cells.byte_len())
    }

    fn rejecting_row<T: Table>(&self) -> Option<&RejectingRow> {
        self.detail::<RejectingRow>().filter(|row| row.layout.row_type == TypeId::of::<T>())
    }

    /// The row that made an `insert` fail with [`AlreadyExists`](ErrorKind::AlreadyExists).
    ///
    /// `None` for any other error, for another table's type, or if the stored row does not fit `T`.
    pub fn existing<T: Table>(&self) -> Option<T> {
        self.decode_existing()?.ok()
    }

    pub(crate) fn decode_existing<T: Table>(&self) -> Option<Result<T, Error>> {
        let row = self.rejecting_row::<T>().filter(|row| row.known.is_none())?;
        Some(row.layout.decode_row(&row.cells.iter().collect::<RawRow<'_>>()))
    }

    /// The value that a rejected write met: in a column of its conditions for
    /// [`ConditionFailed`](ErrorKind::ConditionFailed), in any column for [`AlreadyExists`](ErrorKind::AlreadyExists).
    ///
    /// `None` if the row is missing, and for any other error or column.
    pub fn current<T: Table, V: CqlValue, M>(&self, column: Column<T, V, M>) -> Option<V> {
        let row = self.rejecting_row::<T>()?;
        row.known.as_ref().is_none_or(|known| known.contains(&column.index)).then_some(())?;
        row.layout.decode_value(column.index, row.cells.get(column.index)).ok()
    }
}
