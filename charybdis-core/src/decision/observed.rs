//! What a write can ask to have read, and what it has learned.

use std::sync::Arc;

use super::lifetime::Lifetime;
use crate::codec::{Cells, Layout};
use crate::spec::{TableFacts, TableSpec};

/// Something to read before a write is sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Read {
    /// The table's views and indexes, for [`Observed::catalog`].
    Catalog,
    /// Whether the table has a default TTL, for [`Observed::has_default_ttl`].
    DefaultTtl,
    /// The row, or for a partition's key the static columns, for [`Observed::record_row`].
    Row(RowRead),
    /// The lifetime of one column, or of one element of a set or a map, for [`Observed::record_cell_lifetime`].
    CellLifetime { column: usize, element: Option<Vec<u8>> },
}

/// How much of a row to read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RowRead {
    pub values: Values,
    pub lifetime: bool,
    /// Whether the read must see every conditional write. Otherwise it is at a quorum.
    pub serial: bool,
}

/// Which of a row's values to read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Values {
    #[default]
    None,
    /// The struct's columns.
    Declared,
    /// Also the columns that the struct does not declare, as the table has them now.
    All,
}

/// The result of a [`RowRead`] that found its row.
#[derive(Debug, Default)]
pub(crate) struct FoundRow {
    pub cells: Cells,
    /// The table with its undeclared columns after the declared ones, if the cells include any.
    pub spec: Option<Arc<TableSpec>>,
    pub lifetime: Option<Lifetime>,
}

/// All that a write has learned since it began, or since the server last rejected it.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    pub catalog: Option<Arc<TableFacts>>,
    pub has_default_ttl: Option<bool>,
    /// Whether an earlier write that gave the row a lifetime was left unanswered, and may still land.
    pub lifetime_in_doubt: bool,
    /// Whether the request was rejected, so that only a serial read can tell what to do.
    pub was_rejected: bool,
    /// The declared columns of the reply to that request, if they tell why this write was rejected.
    pub rejecting_row: Option<Cells>,
    /// How much of the row has been read.
    pub(super) read: RowRead,
    pub(super) is_missing: bool,
    pub(super) row: FoundRow,
    pub(super) has_read_cell_lifetime: bool,
}

impl Observed {
    /// Adds the result of a read of the row.
    pub(crate) fn record_row(&mut self, read: RowRead, found: Option<FoundRow>) {
        self.is_missing = found.is_none();
        let found = found.unwrap_or_default();
        // What was read at a quorum may be older than what a serial read shows.
        if read.values != Values::None || read.serial {
            (self.read.values, self.row.cells, self.row.spec) = (read.values, found.cells, found.spec);
        }
        if read.lifetime || read.serial {
            (self.read.lifetime, self.row.lifetime, self.has_read_cell_lifetime) =
                (read.lifetime, found.lifetime, false);
        }
        self.read.serial |= read.serial;
    }

    pub(crate) fn record_cell_lifetime(&mut self, lifetime: Lifetime) {
        (self.row.lifetime, self.has_read_cell_lifetime) = (Some(lifetime), true);
    }

    /// How much of the row has been read.
    pub(crate) fn extent(&self) -> RowRead {
        self.read
    }

    /// The row's cells, if its values were read. Those of a missing row are all null.
    pub(super) fn cells(&self) -> Option<&Cells> {
        (self.read.values != Values::None).then_some(&self.row.cells)
    }

    /// The cells of the struct's columns; none if the row is missing.
    pub(crate) fn declared_cells<'a>(&'a self, layout: &Layout) -> impl Iterator<Item = Option<&'a [u8]>> + use<'a> {
        self.row.cells.iter().take(layout.columns().len())
    }
}
