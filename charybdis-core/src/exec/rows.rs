//! The rows of one reply.

use std::sync::Arc;

use scylla::cluster::Node;
use scylla::deserialize::row::{ColumnIterator, DeserializeRow};
use scylla::errors::DeserializationError;
use scylla::response::query_result::{QueryResult, QueryRowsResult};
use smallvec::SmallVec;

use super::failure::RETYPED_REMEDY;
use super::prepared::{decodes_as, described, holds_udt};
use crate::codec::RawRow;
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::spec::CqlType;

/// The rows of one reply; none if it was not that kind of reply.
#[derive(Clone)]
pub(crate) struct Rows(Option<Arc<QueryRowsResult>>);

fn malformed(source: impl Into<BoxError>) -> Error {
    Error::new(ErrorKind::Decode, "the server's reply does not have the expected form").with_source(source)
}

/// Not generic, so that the driver's iterator is inlined into this one loop.
fn take_cells<'a>(mut row: ColumnIterator<'a, 'a>, cells: &mut [Option<&'a [u8]>]) -> Result<(), DeserializationError> {
    for cell in cells {
        *cell = row.next().transpose()?.and_then(|column| column.slice).map(|slice| slice.as_slice());
    }
    Ok(())
}

impl Rows {
    pub(super) fn new(reply: QueryResult) -> Result<Self> {
        if !reply.is_rows() {
            return Ok(Self(None));
        }
        reply.into_rows_result().map(|rows| Self(Some(Arc::new(rows)))).map_err(malformed)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.as_deref().map_or(0, QueryRowsResult::rows_num)
    }

    /// The size of the rows on the wire.
    pub(crate) fn byte_len(&self) -> usize {
        self.0.as_deref().map_or(0, QueryRowsResult::rows_bytes_size)
    }

    /// The name and type of each column, as this reply gives them.
    pub(crate) fn columns(&self) -> Result<Vec<(String, CqlType)>> {
        self.0.as_ref().map_or(Ok(Vec::new()), |rows| described(rows.column_specs().as_slice()))
    }

    /// The node that sent the rows.
    pub(super) fn coordinator(&self) -> Option<&Arc<Node>> {
        Some(self.0.as_ref()?.request_coordinator().node())
    }

    /// Fails if a column has another type than it is to be decoded by, as after it was dropped and added again.
    pub(crate) fn check_types(&self, expected: &[Option<CqlType>]) -> Result<()> {
        let Some(rows) = &self.0 else { return Ok(()) };
        for (column, expected) in rows.column_specs().iter().zip(expected) {
            if let Some(expected) = expected.as_ref().filter(|expected| !decodes_as(column.typ(), expected)) {
                let message = format!("column `{}` is no longer {expected}; {RETYPED_REMEDY}", column.name());
                return Err(Error::new(ErrorKind::Schema, message));
            }
        }
        Ok(())
    }

    /// The keyspace of the rows, if one of them has a null in a column that holds a user-defined type.
    pub(crate) fn keyspace_with_null_udt(&self) -> Option<&str> {
        let columns = self.0.as_ref()?.column_specs().as_slice();
        let indexes: SmallVec<usize, 4> = (0..columns.len()).filter(|index| holds_udt(columns[*index].typ())).collect();
        let mut found = false;
        self.for_each(|cells| {
            found |= indexes.iter().any(|index| cells.get(*index) == Some(&None));
            Ok(())
        })
        .ok()?;
        columns.first().filter(|_| found).map(|column| column.table_spec().ks_name())
    }

    /// The index of a column in this reply's rows.
    pub(crate) fn position(&self, column: &str) -> Option<usize> {
        Some(self.0.as_ref()?.column_specs().get_by_name(column)?.0)
    }

    /// Gives each row's cells to `visit`, and stops at its first error.
    pub(crate) fn for_each<'a>(&'a self, mut visit: impl FnMut(&[Option<&'a [u8]>]) -> Result<()>) -> Result<()> {
        let Some(rows) = &self.0 else { return Ok(()) };
        let cells = &mut std::iter::repeat_n(None, rows.column_specs().len()).collect::<RawRow<'_>>()[..];
        for row in rows.rows::<ColumnIterator>().map_err(malformed)? {
            take_cells(row.map_err(malformed)?, cells).map_err(malformed)?;
            visit(cells)?;
        }
        Ok(())
    }

    /// Converts the row of a reply that has at most one.
    pub(crate) fn single<R>(&self, mut convert: impl FnMut(&[Option<&[u8]>]) -> Result<R>) -> Result<Option<R>> {
        let mut found = None;
        self.for_each(|cells| convert(cells).map(|row| found = Some(row)))?;
        Ok(found)
    }

    /// Decodes the rows by the driver's own types, for system tables.
    pub(crate) fn typed<R: for<'a> DeserializeRow<'a, 'a>>(&self) -> Result<Vec<R>> {
        let Some(rows) = &self.0 else { return Ok(Vec::new()) };
        rows.rows::<R>().map_err(malformed)?.collect::<Result<_, _>>().map_err(malformed)
    }

    /// Whether a conditional write was applied. On both servers that is the first cell of the first row; what else
    /// the reply holds differs between them.
    pub(crate) fn applied(&self) -> Result<bool> {
        let mut first = None;
        let walked = self.for_each(|cells| {
            first = first.or(Some(cells.first().copied().flatten()));
            Ok(())
        });
        match (walked, self.position("[applied]"), first) {
            (Ok(()), Some(0), Some(Some([flag]))) => Ok(*flag != 0),
            _ => {
                Err(Error::new(ErrorKind::OutcomeUnknown, "the server's reply does not say whether the write applied"))
            }
        }
    }
}
