//! Reads and writes the side tables around a request, as [the decision](crate::decision) plans it.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{BoxFuture, try_join_all};

use super::send::{Reply, RowRequest};
use super::{Hooks, TableWrite, commit};
use crate::Consistency;
use crate::codec::Cells;
use crate::cql::Effect;
use crate::decision::{Assigns, Mutation, Requires, SidePlan, SideRow, SideView, SideWrite, Stamps, Statements, Verb};
use crate::error::{ErrorKind, Result};
use crate::exec::{BatchType, Call, token_of};
use crate::table::core::TableCore;

/// A delete of a range holds the side rows of at most this many rows in memory. The rest are left to a sweep.
const MOST_ROWS_OF_A_RANGE: usize = 100_000;
const ROWS_PER_STEP: usize = 500;
/// No write takes this many microseconds from its side row to its own.
const LONGEST_WRITE: i64 = 3_600_000_000;

const SET_CELL: Verb = Verb { name: "patch", mutation: Mutation::Edit, requires: Requires::Nothing };
const INSERT_ROW: Verb = Verb { name: "upsert", mutation: Mutation::Row(Assigns::All), requires: Requires::Nothing };
const DELETE_ROW: Verb = Verb { name: "delete", mutation: Mutation::Delete, requires: Requires::Nothing };

/// A row of a user's table that a request writes.
struct Written<'a> {
    write: &'a TableWrite<'a>,
    plan: &'a SidePlan,
    key: Cells,
    replaced: Vec<SideRow>,
}

/// Sends a request between its writes to side tables. Boxed by hand, since those take the path that calls it.
pub(super) fn around<'a>(
    call: &'a Call<'_>,
    writes: &'a [TableWrite<'_>],
    ready: &'a [Statements],
    request: RowRequest<'a>,
) -> BoxFuture<'a, Result<Reply>> {
    Box::pin(async move {
        let plans = || writes.iter().zip(ready.iter().map(|statements| &statements.side));
        let rows = rows_written(call, plans().filter(|(_, plan)| !plan.is_empty())).await?;
        let mut stamps = Stamps { before: call.claim_timestamp(request.members).await?, after: None };
        let new_rows = || plans().flat_map(|(write, plan)| plan.rows.iter().map(move |row| (write, row)));
        store(call, new_rows().map(|(write, row)| (write, write.before_row(row, stamps))).collect()).await?;

        let is_stamped_here = request.members.iter().all(|member| member.statement.effect == Effect::Write);
        let at_risk = new_rows().filter(|_| !is_stamped_here);
        let mut unanswered = Unanswered(
            at_risk.map(|(write, row)| (Arc::clone(&write.table.side_tables[row.table]), row.cells.clone())).collect(),
        );
        let reply = request.send(&Call { timestamp: Some(stamps.before), ..call.clone() }).await;
        let settled = async {
            if !is_stamped_here {
                stamps.after = Some(call.claim_timestamp(request.members).await?);
            }
            for rows in rows.chunks(ROWS_PER_STEP) {
                settle(call, rows, stamps).await?;
            }
            Result::<()>::Ok(())
        };
        match &reply {
            Ok(Reply::Applied) if let Err(error) = settled.await => {
                tracing::warn!(%error, "the row was written, but its lookups may keep old values until they are swept");
            }
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {}
            _ => unanswered.0.clear(),
        }
        reply
    })
}

/// The side rows of a write that may still land with a new timestamp. Dropping it stores them with a row marker, which
/// other writes leave alone for [`LONGEST_WRITE`].
struct Unanswered(Vec<(Arc<TableCore>, Cells)>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        let (rows, Ok(runtime)) = (std::mem::take(&mut self.0), tokio::runtime::Handle::try_current()) else { return };
        for (table, cells) in rows {
            runtime.spawn(async move {
                let mut insert = TableWrite::new(&table, Hooks::NONE, INSERT_ROW, Ok(cells));
                insert.ttl = Some(0);
                insert.run(None).await
            });
        }
    }
}

/// The rows that the writes are about, with the side rows that they replace.
async fn rows_written<'a>(
    call: &Call<'_>,
    plans: impl Iterator<Item = (&'a TableWrite<'a>, &'a SidePlan)>,
) -> Result<Vec<Written<'a>>> {
    let (mut rows, mut rows_of_ranges) = (Vec::new(), Vec::new());
    for (write, plan) in plans {
        let (table, key_len) = (write.table, write.layout().key_len);
        let Mutation::DeleteRange { start, end } = &write.verb.mutation else {
            rows.push(Written { write, plan, key: write.key(key_len).collect(), replaced: Vec::new() });
            continue;
        };
        let selection = table.target.side_selection();
        let mut found = |cells: Cells| {
            let replaced = plan.replaced_rows(SideView { target: &table.target, selection: &selection, cells: &cells });
            rows_of_ranges.push(Written { write, plan, key: cells.iter().take(key_len).collect(), replaced });
        };
        let reading = reading(call);
        let read =
            table.range_cells(&reading, &selection, &write.cells, [start, end], MOST_ROWS_OF_A_RANGE, &mut found);
        unless_forbidden(read.await)?;
    }
    let mut before = Vec::new();
    let mut note = |index: usize, row: SideView<'_>| before.push((index, rows[index].plan.replaced_rows(row)));
    let wanted = (0..rows.len()).filter(|index| !rows[*index].plan.replaces.is_empty()).collect();
    unless_forbidden(read_rows(call, &rows, wanted, &mut note).await)?;
    before.into_iter().for_each(|(index, replaced)| rows[index].replaced = replaced);
    rows.append(&mut rows_of_ranges);
    Ok(rows)
}

/// A role that may only write leaves its old side rows to a sweep.
fn unless_forbidden(read: Result<()>) -> Result<()> {
    read.or_else(|error| if error.kind() == ErrorKind::Unauthorized { Ok(()) } else { Err(error) })
}

/// The call, at a consistency that reads take and that needs no more replicas than its write.
fn reading<'a>(call: &Call<'a>) -> Call<'a> {
    call.at(match call.consistency.unwrap_or(call.executor.defaults.write) {
        Consistency::Any => Consistency::One,
        Consistency::EachQuorum => Consistency::LocalQuorum,
        readable => readable,
    })
}

/// Reads the rows with the wanted indexes, and gives `found` each that exists.
async fn read_rows(
    call: &Call<'_>,
    rows: &[Written<'_>],
    wanted: Vec<usize>,
    found: &mut (dyn FnMut(usize, SideView<'_>) + Send),
) -> Result<()> {
    let runs: Vec<_> = wanted.chunk_by(|a, b| std::ptr::eq(rows[*a].write.table, rows[*b].write.table)).collect();
    for indexes in runs {
        let table = rows[indexes[0]].write.table;
        let keys: Vec<_> = indexes.iter().map(|index| rows[*index].key.clone()).collect();
        let (target, selection) = (&table.target, &table.target.side_selection());
        let mut visit = |key: usize, cells: &[Option<&[u8]>]| {
            found(indexes[key], SideView { target, selection, cells: &cells.iter().copied().collect() });
            Ok(())
        };
        table.get_selected(&reading(call), selection, &keys, &mut visit).await?;
    }
    Ok(())
}

/// Brings the side rows in line with rows that have been written.
async fn settle(call: &Call<'_>, rows: &[Written<'_>], stamps: Stamps) -> Result<()> {
    let must_read = |row: &Written<'_>| !row.replaced.is_empty() || (row.plan.may_expire && !row.plan.rows.is_empty());
    let (wanted, mut now) = ((0..rows.len()).filter(|index| must_read(&rows[*index])).collect(), HashMap::new());
    read_rows(call, rows, wanted, &mut |index, row| _ = now.insert(index, row.cells.clone())).await?;
    let mut writes = Vec::new();
    for (index, &Written { write, plan, ref replaced, .. }) in rows.iter().enumerate() {
        let (target, selection) = (write.target, &write.target.side_selection());
        let now = now.get(&index).map(|cells| SideView { target, selection, cells });
        writes.extend(replaced.iter().filter_map(|row| Some((write, write.remove(row.clone(), now, stamps)?))));
        for row in &plan.rows {
            let may_expire =
                now.is_some() && plan.may_expire && write.table.may_side_rows_expire(call, row.table).await;
            writes.extend(write.renew(row, now.filter(|_| may_expire), stamps).map(|renewal| (write, renewal)));
        }
    }
    store(call, writes).await
}

impl<'a> TableWrite<'a> {
    /// Stores a side row by its one cell. It has no row marker, unlike those of older versions, whose writes may land
    /// with any timestamp, so that removing the cell leaves theirs alone.
    pub(crate) fn side_row(table: &'a TableCore, row: &Cells, ttl: i32) -> Self {
        let mut write = Self::of_side_row(table, SET_CELL, row);
        write.build(|write| write.edits.set::<bool>(write.layout(), write.layout().key_len, &true));
        write.ttl = Some(ttl);
        write
    }

    fn of_side_row(table: &'a TableCore, verb: Verb, row: &Cells) -> Self {
        Self::new(table, Hooks::NONE, verb, Ok(row.iter().take(table.layout.key_len).collect()))
    }

    fn at(mut self, micros: i64) -> Self {
        self.timestamp = Some(micros);
        self
    }
}

/// Writes to side tables that share a coordinator and a request.
struct SideBatch<'a> {
    /// The write that its first row is for, and that row's side table.
    owner: (&'a TableWrite<'a>, usize),
    writes: Vec<TableWrite<'a>>,
    rows: usize,
    bytes: usize,
}

/// Sends writes to side tables in as few batches as the server logs no warning for.
async fn store<'a>(call: &Call<'_>, writes: Vec<(&'a TableWrite<'a>, SideWrite)>) -> Result<()> {
    let (cluster, (most_partitions, most_bytes)) = (call.executor.cluster(), call.executor.server.quiet_batch());
    let (mut batches, mut open_batches) = (Vec::<SideBatch<'_>>::new(), HashMap::new());
    for (write, side_write) in &writes {
        let (SideWrite::Store { row, .. } | SideWrite::Remove { row, .. }) = side_write;
        let table = &*write.table.side_tables[row.table];
        let coordinator = table.coordinator(&cluster, token_of(row.cells.iter().take(table.layout.partition_len)));
        let bytes = table.stored_size(&row.cells);
        let has_room = |batch: &SideBatch<'_>| batch.rows < most_partitions && batch.bytes + bytes <= most_bytes;
        let open = open_batches.entry(coordinator).or_insert(batches.len());
        if !batches.get(*open).is_some_and(has_room) {
            *open = batches.len();
            batches.push(SideBatch { owner: (write, row.table), writes: Vec::new(), rows: 0, bytes: 0 });
        }
        let batch = &mut batches[*open];
        (batch.rows, batch.bytes) = (batch.rows + 1, batch.bytes + bytes);
        match *side_write {
            SideWrite::Store { ttl, at, .. } => batch.writes.push(TableWrite::side_row(table, &row.cells, ttl).at(at)),
            SideWrite::Remove { at, .. } => {
                let mut clear = TableWrite::of_side_row(table, SET_CELL, &row.cells).at(at);
                clear.build(|write| write.edits.clear(write.layout(), write.layout().key_len));
                let old_marker = TableWrite::of_side_row(table, DELETE_ROW, &row.cells);
                batch.writes.extend([clear, old_marker.at(at.saturating_sub(LONGEST_WRITE))]);
            }
        }
    }
    let send = async |SideBatch { owner: (write, table), mut writes, .. }: SideBatch<'a>| {
        commit(call, &mut writes, BatchType::Unlogged, None)
            .await
            .map_err(|error| write.side_table_failed(table, error))
    };
    try_join_all(batches.into_iter().map(send)).await.map(drop)
}
