//! Points a new lookup at the rows that were there before it.
//!
//! Whether that has been done is kept in the comment of the lookup's table, where any role can read it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::{StreamExt, TryStreamExt, future};

use super::LookupCore;
use crate::codec::Cells;
use crate::cql::Effect;
use crate::cql::ddl::{Ddl, OptionValue};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Options};
use crate::model::{Lookup, Table};
use crate::table::builder::Pending;
use crate::table::bulk::Pipeline;
use crate::table::core::TableCore;
use crate::table::manager::TableManager;

impl<T: Table> TableManager<T> {
    /// Points a lookup at every existing row, after which it can be read. Awaiting gives the number of pointers.
    ///
    /// Run it once for a lookup that was added to an existing table, when no process without the lookup writes any
    /// more. It is safe beside other writes, and to run again. It scans the table, writes the pointers in bulk, and
    /// then sends `ALTER TABLE` to mark the lookup's table.
    ///
    /// # Errors
    /// Any read or write that fails until its deadline. The lookup then stays as it was.
    pub fn fill_lookup<C>(&self, lookup: Lookup<T, C>) -> FillLookup<'_> {
        FillLookup { base: &self.core, lookup: &self.core.lookups[lookup.index] }
    }
}

/// The builder of [`TableManager::fill_lookup`].
#[must_use = "nothing is written until this is awaited"]
pub struct FillLookup<'a> {
    base: &'a Arc<TableCore>,
    lookup: &'a LookupCore,
}

impl FillLookup<'_> {
    async fn run(self) -> Result<usize> {
        let Self { base, lookup } = self;
        let (executor, options) = (&base.executor, Options::at_quorum(&base.executor));
        let pointers = base.scan_cells("fill_lookup", options, Vec::new()).try_filter_map(|row: Cells| {
            let pointer = lookup.pointers.pointer_to(|column| row.get(column));
            future::ok(pointer.map(|pointer| lookup.upsert(pointer)))
        });
        let mut pipeline = Pipeline::new(&lookup.table);
        pipeline.options = options;
        let written = pipeline.write_all(pointers.boxed()).await?;

        let call = executor.call(&Options::default());
        if !lookup.is_filled(&call).await? {
            let filled = [("comment", OptionValue::Text(lookup.filled_comment.clone()))];
            let ddl = Ddl { server: &executor.server, keyspace: &base.keyspace };
            call.unprepared(&ddl.set_options("TABLE", &lookup.table.spec().name, &filled), Effect::Write).await?;
            lookup.known_filled.store(true, Ordering::Relaxed);
        }
        Ok(written)
    }
}

impl<'a> IntoFuture for FillLookup<'a> {
    type Output = Result<usize>;
    type IntoFuture = Pending<'a, usize>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.base.operation("fill_lookup").run(self.run()))
    }
}

impl LookupCore {
    async fn is_filled(&self, call: &Call<'_>) -> Result<bool> {
        const COMMENT: &str = "SELECT comment FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?";
        if !self.known_filled.load(Ordering::Relaxed) {
            let call = call.at(crate::Consistency::One);
            let names: Cells = [&*self.table.keyspace, &self.table.spec().name]
                .map(|name| Some(name.as_bytes()))
                .into_iter()
                .collect();
            let comments = call
                .execute(&call.prepare(COMMENT, Effect::Read).await?, &names)
                .await?
                .typed::<(Option<String>,)>()?;
            let filled = comments.iter().any(|(comment,)| comment.as_ref() == Some(&self.filled_comment));
            self.known_filled.fetch_or(filled, Ordering::Relaxed);
        }
        Ok(self.known_filled.load(Ordering::Relaxed))
    }

    pub(crate) async fn require_filled(&self, call: &Call<'_>) -> Result<()> {
        if self.known_filled.load(Ordering::Relaxed) || Box::pin(self.is_filled(call)).await? {
            return Ok(());
        }
        let message = format!(
            "lookup `{}` was added to an existing table and may miss older rows; run `fill_lookup` once every writer has it",
            self.name
        );
        Err(Error::new(ErrorKind::LookupNotFilled, message))
    }
}
