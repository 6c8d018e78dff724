//! Does the reads that a write asks for.

use std::sync::Arc;
use std::time::Instant;

use super::TableWrite;
use crate::codec::Cells;
use crate::cql::write::WriteStatement;
use crate::decision::{FoundRow, Lifetime, Observed, Read, RowRead, Values};
use crate::error::Result;
use crate::exec::{Call, Prepared, Route, Rows};
use crate::table::core::{StoredColumns, TableCore};

/// What one write has learned.
pub(super) struct Knowledge {
    pub observed: Observed,
    /// The columns that its row was read with, if they are more than the struct declares.
    columns: Option<Arc<StoredColumns>>,
}

impl Knowledge {
    pub(super) fn new(write: &TableWrite<'_>) -> Self {
        let mut observed = Observed::default();
        observed.lifetime_in_doubt = write.table.executor.row_locks.is_lifetime_in_doubt(write.row_hash());
        Self { observed, columns: None }
    }

    /// The prepared form of a statement that names the columns which the write knows of.
    pub(super) async fn statement(
        known: Option<&Self>,
        call: &Call<'_>,
        table: &TableCore,
        shape: &WriteStatement,
    ) -> Result<Arc<Prepared>> {
        match known.and_then(|known| known.columns.as_ref()) {
            Some(columns) => Box::pin(columns.statement(call, &table.keyspace, shape)).await,
            None => table.write_statement(call, shape).await,
        }
    }

    pub(super) async fn read(&mut self, call: &Call<'_>, write: &TableWrite<'_>, read: Read) -> Result<()> {
        let (table, key) = (write.table, write.key(write.layout().key_len));
        match read {
            Read::Catalog => self.observed.catalog = Some(table.facts(call).await?),
            Read::DefaultTtl => self.observed.has_default_ttl = Some(table.has_default_ttl(call).await?),
            Read::Row(read) => {
                let found = self.read_row(call, table, &key.collect(), read).await?;
                self.observed.record_row(read, found);
            }
            Read::CellLifetime { column, element } => {
                let shape = WriteStatement::ReadCellLifetime { column, of_element: element.is_some() };
                let statement = Self::statement(Some(self), call, table, &shape).await?;
                let mut values: Cells = element.iter().flat_map(|element| [Some(&element[..]); 2]).collect();
                values.extend(key);
                let found = timed_read(&quorum(call), &statement, &values, 0).await?;
                self.observed.record_cell_lifetime(found.and_then(|row| row.lifetime).unwrap_or(Lifetime::Unknown));
            }
        }
        Ok(())
    }

    async fn read_row(
        &mut self,
        call: &Call<'_>,
        table: &TableCore,
        key: &Cells,
        read: RowRead,
    ) -> Result<Option<FoundRow>> {
        let (quorum, serial) = (quorum(call), call.serially());
        let call = if read.serial { &serial } else { &quorum };
        let lifetime = async || table.read_declared(&quorum, key, RowRead { values: Values::None, ..read }).await;
        let (values, lifetime) = match read {
            RowRead { values: Values::None, .. } => return lifetime().await,
            RowRead { values: Values::Declared, .. } => {
                self.columns = None;
                return table.read_declared(call, key, read).await;
            }
            // `SELECT *` cannot also ask for a TTL.
            RowRead { lifetime: false, .. } => (table.read_all_columns(call, key).await?, Some(FoundRow::default())),
            // A serial read may finish a write, which the other read must then see.
            RowRead { serial: true, .. } => (table.read_all_columns(call, key).await?, lifetime().await?),
            _ => futures::try_join!(table.read_all_columns(call, key), lifetime())?,
        };
        let Some(((cells, columns), found)) = values.zip(lifetime) else { return Ok(None) };
        self.columns = Some(columns).filter(|columns| columns.spec.columns.len() > table.spec().columns.len());
        Ok(Some(FoundRow { cells, spec: self.columns.as_ref().map(|columns| Arc::clone(&columns.spec)), ..found }))
    }

    /// Forgets what was read. `reply` is the server's answer, if this write was alone in its request.
    pub(super) fn note_rejection(&mut self, write: &TableWrite<'_>, reply: Option<&Rows>) {
        // After a read of the values the guard tests those, and says nothing about the call's own conditions.
        let was_unread = self.observed.extent().values == Values::None;
        let may_have_false_null =
            |reply: &Rows| write.target.server.hides_growing_udts() && reply.keyspace_with_null_udt().is_some();
        *self = Self::new(write);
        self.observed.was_rejected = true;
        self.observed.rejecting_row = reply.filter(|reply| was_unread && !may_have_false_null(reply)).map(|reply| {
            // The servers send different columns in different orders, so each is found by name.
            let positions: Vec<_> =
                write.layout().columns().iter().map(|column| reply.position(&column.name)).collect();
            let mut first = None;
            // A reply that cannot be walked only costs the detail: the rejection itself is certain.
            let _ = reply.for_each(|row| {
                first.get_or_insert_with(|| positions.iter().map(|position| *row.get((*position)?)?).collect());
                Ok(())
            });
            first.unwrap_or_default()
        });
    }
}

impl TableCore {
    /// Reads the struct's columns of a row, its lifetime, or both. For a partition's key it reads the static columns.
    pub(crate) async fn read_declared(&self, call: &Call<'_>, key: &Cells, read: RowRead) -> Result<Option<FoundRow>> {
        let (shape, columns) = match read.values {
            Values::None => (WriteStatement::ReadLifetime, 0),
            _ if key.len() < self.layout.key_len => (WriteStatement::ReadStatics, self.layout.columns().len()),
            _ => (WriteStatement::ReadRow { lifetime: read.lifetime }, self.layout.columns().len()),
        };
        timed_read(call, &*self.write_statement(call, &shape).await?, key, columns).await
    }
}

/// Reads through the node that will coordinate the write, since it is that node's clock that counts.
fn quorum<'a>(call: &Call<'a>) -> Call<'a> {
    Call { route: Route::FirstReplica, ..call.at_quorum() }
}

/// Runs a read whose rows have this many columns' values, and then perhaps a lifetime.
async fn timed_read(call: &Call<'_>, statement: &Prepared, values: &Cells, columns: usize) -> Result<Option<FoundRow>> {
    let asked = Instant::now();
    let reply = call.execute(statement, values).await?;
    let now = Instant::now();
    // A Paxos round takes up to four round trips, and longer among racing writers.
    let margin = (4 * (now - asked)).max(2 * call.executor.health.slow_conditional_write());
    reply.single(|row| {
        let (cells, times) = row.split_at(columns.min(row.len()));
        let lifetime = (!times.is_empty()).then(|| Lifetime::of(times, now, margin));
        Ok(FoundRow { cells: cells.iter().copied().collect(), spec: None, lifetime })
    })
}
