//! Keeps writes clear of the faults in ScyllaDB's indexes and views, going by the table's catalog.

use super::collision::by_partition;
use super::{Action, Write};
use crate::codec::layout::MAX_KEY_BYTES;
use crate::cql::ServerInfo;
use crate::error::{Error, Result};
use crate::exec::Call;
use crate::exec::catalog::{TableFacts, ViewKey};
use crate::table::core::TableCore;

impl TableFacts {
    fn rows_per_request(&self) -> usize {
        ServerInfo::rows_per_view_round(self.views.len(), !self.indexed_collections.is_empty())
    }
}

impl TableCore {
    /// Gives what the catalog says of this table to `read`; `None` on a server that needs no catalog.
    pub(crate) async fn facts<R>(&self, call: &Call<'_>, read: impl FnOnce(&TableFacts) -> R) -> Result<Option<R>> {
        Ok(call.catalog(&self.keyspace).await?.and_then(|catalog| catalog.table(&self.spec().name).map(read)))
    }

    /// How many rows of one partition a request may write, for the table's views and indexes to stay right.
    pub(crate) async fn rows_per_request(&self, call: &Call<'_>) -> Result<usize> {
        Ok(self.facts(call, TableFacts::rows_per_request).await?.unwrap_or(usize::MAX))
    }
}

impl Write<'_> {
    /// Whether the write cannot be planned without [`heed_catalog`](Self::heed_catalog).
    pub(crate) fn needs_catalog(&self) -> bool {
        let tests_udt = || self.conditions.iter().any(|it| self.layout().columns()[it.column].ty.holds_udt());
        self.table.executor.server.needs_catalog() && (self.edits.change_a_collection() || tests_udt())
    }

    /// Marks the edits of indexed collections. It also waits out a migration, during which a condition on a
    /// user-defined type could meet a false null.
    pub(crate) async fn heed_catalog(&mut self, call: &Call<'_>, in_conditional_request: bool) -> Result<()> {
        let table = self.table;
        let facts = table.facts(call, |facts| (facts.indexed_collections.clone(), facts.has_cdc)).await?;
        let (indexed, has_cdc) = facts.unwrap_or_default();
        for name in &indexed {
            let is_edited = table.spec().position(name).is_some_and(|column| self.edits.mark_indexed(column));
            // A plain edit is made safe by a second statement with an old timestamp.
            if is_edited && !self.is_conditional() && (has_cdc || in_conditional_request) {
                let place = if has_cdc { "under CDC" } else { "in a conditional batch" };
                return Err(Error::invalid(format!(
                    "column `{name}`: {place}, ScyllaDB would lose index entries on this edit; `set` the whole value, \
                     or make the patch conditional (not `blind`, and for `patch_static` with a condition)"
                )));
            }
        }
        Ok(())
    }

    /// Whether the write has enough bytes to need [`check_view_keys`](Self::check_view_keys).
    pub(crate) fn may_overflow_a_key(&self) -> bool {
        self.cells.byte_len() + self.edits.assigned_bytes() > MAX_KEY_BYTES / 2 && !self.deletes()
    }

    /// Refuses a row that is too long for the key of a view or an index, which ScyllaDB stores and leaves out there, with or
    /// without an error.
    pub(crate) async fn check_view_keys(&self, call: &Call<'_>) -> Result<()> {
        let overflowed = |facts: &TableFacts| Some(facts.views.iter().find(|key| self.overflows(key))?.view.clone());
        match self.table.facts(call, overflowed).await?.flatten() {
            Some(view) => {
                Err(Error::invalid(format!("the row's key in `{view}` is over the limit of {MAX_KEY_BYTES} bytes")))
            }
            None => Ok(()),
        }
    }

    fn overflows(&self, key: &ViewKey) -> bool {
        // Each part follows its length. With a null among them, the row is not in the view.
        let size = |name: &String| match self.table.spec().position(name) {
            Some(column) if column < self.layout().key_len => Some(self.cells.get(column)?.len()),
            Some(column) => Some(self.assigned(column)??.len()),
            // An index sorts by the row's token.
            None => Some(size_of::<i64>()),
        };
        let total =
            |part: &[String]| part.iter().map(|name| Some(size_of::<u16>() + size(name)?)).sum::<Option<usize>>();
        total(&key.partition).zip(total(&key.clustering)).is_some_and(|(a, b)| a.max(b) > usize::from(u16::MAX))
    }
}

/// Refuses a batch that would leave a view with rows that its table no longer has. An index is spared that, since each
/// row that it finds is checked.
pub(crate) async fn check_view_rounds(call: &Call<'_>, writes: &[Write<'_>]) -> Result<()> {
    for places in by_partition(writes) {
        let (table, members) = (writes[places[0]].table, || places.iter().map(|place| &writes[*place]));
        if members().all(Write::deletes) {
            continue;
        }
        // A range can hold any number of rows.
        let has_range = members().any(|write| matches!(write.action, Action::DeleteRange { .. }));
        let limit =
            table.facts(call, |facts| (facts.views.len() > facts.index_views).then(|| facts.rows_per_request()));
        let Some(limit) = limit.await?.flatten().filter(|limit| has_range || places.len() > *limit) else { continue };
        let what = if has_range { "a `delete_range` beside other writes".into() } else { format!("over {limit} rows") };
        return Err(Error::invalid(format!(
            "`{}` has a view, which ScyllaDB would leave stale after a batch with {what} in one partition; split the \
             batch, or use `upsert_all`",
            table.spec().name
        )));
    }
    Ok(())
}
