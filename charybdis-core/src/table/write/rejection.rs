//! The error of a rejected write, and typed access to what stood in its way.

use std::any::TypeId;
use std::sync::Arc;

use super::{Action, Write};
use crate::codec::{Cells, CqlValue, Layout, RawRow};
use crate::cql::write::Part;
use crate::error::{Error, ErrorKind};
use crate::exec::Rows;
use crate::model::{Column, Table};

struct Obstacle {
    layout: Arc<Layout>,
    row_type: TypeId,
    /// A cell for every column; those that are not `known` are null.
    cells: Cells,
    /// The columns that may be asked for; `None` for all.
    known: Option<Vec<usize>>,
}

impl Obstacle {
    fn new(layout: &Arc<Layout>, row_type: TypeId, row: Option<&Cells>, known: Option<Vec<usize>>) -> Option<Self> {
        row.map(|cells| Self { layout: Arc::clone(layout), row_type, cells: cells.clone(), known })
    }
}

fn row_exists(obstacle: Option<Obstacle>) -> Error {
    Error::new(ErrorKind::AlreadyExists, "a row with this key exists").with_detail(obstacle)
}

/// The error of an `insert` that met this row.
pub fn already_exists<T: Table>(layout: &Arc<Layout>, row: &Cells) -> Error {
    row_exists(Obstacle::new(layout, TypeId::of::<T>(), Some(row), None))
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
    pub(crate) fn rejected_by(&self, row: Option<&Cells>) -> Error {
        let obstacle = |known| Obstacle::new(&self.table.layout, self.row_type, row, known);
        let tested: Vec<usize> = self.conditions.iter().map(|condition| condition.column).collect();
        match self.action {
            Action::Insert => row_exists(obstacle(None)),
            _ if tested.is_empty() => not_found(),
            _ => Error::new(ErrorKind::ConditionFailed, "a condition does not hold, or no row has this key")
                .with_detail(obstacle(Some(tested))),
        }
    }

    /// The error for the server's rejection; `None` if the server may have misjudged a null, or left out part of the row.
    ///
    /// The servers send different columns in different orders, so each is found by name.
    pub(crate) fn rejected_in(&self, reply: &Rows) -> Option<Error> {
        // Cassandra reports the existing row's static columns as null.
        if matches!(self.action, Action::Insert) && Part::Statics.columns(self.table.spec()).next().is_some() {
            return None;
        }
        if self.may_meet_false_nulls() && reply.keyspace_with_null_udt().is_some() {
            return None;
        }
        let places: Vec<_> = self.layout().columns().iter().map(|column| reply.position(&column.name)).collect();
        let mut first: Option<Cells> = None;
        // A reply that cannot be walked only costs the detail: the rejection itself is certain.
        let _ = reply.for_each(|row| {
            first.get_or_insert_with(|| places.iter().map(|place| row.get((*place)?).copied().flatten()).collect());
            Ok(())
        });
        let cells = first.unwrap_or_default();
        let is_empty =
            |column: usize| cells.get(column) != self.layout().columns()[column].ty.present(cells.get(column));
        if self.misjudged_nulls().any(|column| cells.get(column).is_none())
            || self.conditions.iter().any(|condition| is_empty(condition.column))
        {
            return None;
        }
        // ScyllaDB gives a missing row as nulls, so only a value shows that there is a row.
        let shown = match self.action {
            Action::Insert => cells.get(0).is_some(),
            Action::PatchStatic => true,
            _ => Part::Row.columns(self.table.spec()).any(|(column, _)| cells.get(column).is_some()),
        };
        Some(self.rejected_by(shown.then_some(&cells)))
    }
}

impl Error {
    fn obstacle<T: Table>(&self) -> Option<&Obstacle> {
        self.detail::<Option<Obstacle>>()?.as_ref().filter(|obstacle| obstacle.row_type == TypeId::of::<T>())
    }

    /// The row that made an `insert` fail with [`AlreadyExists`](ErrorKind::AlreadyExists).
    ///
    /// `None` for any other error, for another table's type, or if the stored row does not fit `T`.
    pub fn existing<T: Table>(&self) -> Option<T> {
        self.decode_existing()?.ok()
    }

    pub(crate) fn decode_existing<T: Table>(&self) -> Option<Result<T, Error>> {
        let obstacle = self.obstacle::<T>().filter(|obstacle| obstacle.known.is_none())?;
        Some(obstacle.layout.decode_row(&obstacle.cells.iter().collect::<RawRow<'_>>()))
    }

    /// The value that a rejected write met: in a column of its conditions for
    /// [`ConditionFailed`](ErrorKind::ConditionFailed), in any column for [`AlreadyExists`](ErrorKind::AlreadyExists).
    ///
    /// `None` if the row is missing, and for any other error or column.
    pub fn current<T: Table, V: CqlValue, M>(&self, column: Column<T, V, M>) -> Option<V> {
        let obstacle = self.obstacle::<T>()?;
        obstacle.known.as_ref().is_none_or(|known| known.contains(&column.index)).then_some(())?;
        obstacle.layout.decode_value(column.index, obstacle.cells.get(column.index)).ok()
    }
}
