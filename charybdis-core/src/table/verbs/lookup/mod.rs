//! Lookup tables: a table's rows under another key.
//!
//! A lookup's table holds pointers, not copies. A writer stores the pointer before the row, so no row is ever without
//! one. A reader checks each pointer against its row, so a stale one is never followed. Only a sweep removes pointers.

mod fill;
mod read;
mod sweep;

pub use fill::FillLookup;
pub use read::LookUp;
pub use sweep::SweepLookup;

use std::sync::Arc;

use crate::model::pointers::Pointers;
use crate::table::core::TableCore;

/// One lookup of an open table.
#[derive(Clone, Copy)]
pub(crate) struct OpenLookup<'a> {
    pub base: &'a Arc<TableCore>,
    /// Its index among the spec's lookups.
    pub index: usize,
}

impl<'a> OpenLookup<'a> {
    /// The table of pointers.
    fn table(self) -> &'a Arc<TableCore> {
        &self.base.side_tables[self.index]
    }

    pub(crate) fn pointers(self) -> &'a Pointers {
        &self.base.target.lookups[self.index]
    }
}
