//! Points a new lookup at the rows that were there before it.

use futures::{StreamExt, TryStreamExt, future};

use super::OpenLookup;
use crate::codec::Cells;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Options;
use crate::model::{Lookup, Table};
use crate::schema::{Migrator, SchemaMode, Settings};
use crate::table::builder::Pending;
use crate::table::bulk::Pipeline;
use crate::table::manager::TableManager;
use crate::table::write::TableWrite;

impl<T: Table> TableManager<T> {
    /// Points a lookup at every existing row, after which it can be read. Awaiting gives the number of pointers.
    ///
    /// Run it once for a lookup that was added to an existing table, when no process without the lookup writes any
    /// more. It is safe beside other writes, and to run again. It scans the table, writes the pointers in bulk, and
    /// then marks the lookup's table by an `ALTER TABLE`, which goes the way of a migration.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.fill_lookup(Message::BY_SLUG).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Any read or write that fails until its deadline. The lookup then stays as it was.
    /// [`Schema`](ErrorKind::Schema), at once, if it is not marked yet and the mode is [`SchemaMode::Verify`].
    pub fn fill_lookup<C>(&self, lookup: Lookup<T, C>) -> FillLookup<'_> {
        FillLookup { lookup: OpenLookup { base: &self.core, index: lookup.index }, settings: &self.settings }
    }
}

/// The builder of [`TableManager::fill_lookup`].
#[must_use = "nothing is written until this is awaited"]
pub struct FillLookup<'a> {
    lookup: OpenLookup<'a>,
    settings: &'a Settings,
}

impl FillLookup<'_> {
    async fn run(self) -> Result<usize> {
        let Self { lookup, settings } = self;
        let (base, executor) = (lookup.base, &lookup.base.executor);
        let is_marked = base.is_lookup_filled(&executor.call(&Options::default()), lookup.index).await?;
        if !is_marked && settings.mode == SchemaMode::Verify {
            let message = "marking the lookup as filled takes DDL, which `SchemaMode::Verify` forbids; run `fill_lookup` \
                           where the schema is applied";
            return Err(Error::new(ErrorKind::Schema, message));
        }
        let mut pipeline = Pipeline::new(lookup.table());
        pipeline.options = Options::at_quorum(executor);
        let pointers = base.scan_cells("fill_lookup", pipeline.options, Vec::new()).try_filter_map(|row: Cells| {
            let pointer = lookup.pointers().pointer_to(|column| row.get(column));
            future::ok(pointer.map(|pointer| TableWrite::side_row(lookup.table(), &pointer, 0)))
        });
        let written = pipeline.write_all(pointers.boxed()).await?;
        let (migrator, table) =
            (Migrator { executor, keyspace: &base.keyspace, settings }, &lookup.table().spec().name);
        if !is_marked {
            Box::pin(migrator.mark_lookup_filled(table, &base.spec().name)).await?;
        }
        if !base.spec().never_expires {
            Box::pin(migrator.let_pointers_expire(table)).await;
        }
        Ok(written)
    }
}

impl<'a> IntoFuture for FillLookup<'a> {
    type Output = Result<usize>;
    type IntoFuture = Pending<'a, usize>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.lookup.base.operation("fill_lookup").run(self.run()))
    }
}
