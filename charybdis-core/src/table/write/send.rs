//! Sends the statements of some writes as one request, after their side rows, so that no row is ever without those.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{BoxFuture, try_join_all};

use super::observe::Knowledge;
use super::{TableWrite, commit};
use crate::codec::Cells;
use crate::cql::Effect;
use crate::cql::write::WriteStatement;
use crate::decision::Statements;
use crate::error::Result;
use crate::exec::{BatchType, Bound, Call, Members, Prepared, Rows, token_of};

pub(super) enum Reply {
    Applied,
    Rejected(Rows),
}

/// `ready` has the statements of each write, and is used up.
pub(super) async fn send(
    call: &Call<'_>,
    writes: &[TableWrite<'_>],
    known: &[Knowledge],
    ready: &mut [Statements],
    kind: BatchType,
) -> Result<Reply> {
    let (mut members, mut type_checks) = (Members::with_capacity(writes.len()), Vec::<Arc<Prepared>>::new());
    for (index, (write, statements)) in writes.iter().zip(&mut *ready).enumerate() {
        let mut row = statements.starts_with_row.then_some(&write.cells);
        for (shape, values) in &mut statements.list {
            let statement = Knowledge::statement(known.get(index), call, write.table, shape).await?;
            members.push(Bound { statement, row: row.take(), values: std::mem::take(values) });
        }
        for &part in &statements.unhinted {
            let check =
                Knowledge::statement(known.get(index), call, write.table, &WriteStatement::TypeCheck(part)).await?;
            if !type_checks.iter().any(|earlier| Arc::ptr_eq(earlier, &check)) {
                type_checks.push(check);
            }
        }
    }
    members.extend(type_checks.into_iter().map(|statement| Bound { statement, row: None, values: Cells::new() }));
    if ready.iter().any(|statements| !statements.side_rows.is_empty()) {
        store_side_rows(call, writes, ready).await?;
    }
    if members.is_empty() {
        return Ok(Reply::Applied);
    }
    let is_conditional = members.iter().any(|member| member.statement.effect == Effect::Conditional);
    let reply = call.batch(if is_conditional { BatchType::Unlogged } else { kind }, &members).await?;
    Ok(if !is_conditional || reply.applied()? { Reply::Applied } else { Reply::Rejected(reply) })
}

/// Side rows that share a coordinator and a request.
struct SideBatch<'a> {
    /// The write that its first row is for, and that row's side table.
    owner: (&'a TableWrite<'a>, usize),
    rows: Vec<TableWrite<'a>>,
    bytes: usize,
}

/// Stores side rows in as few batches as the server logs no warning for. Boxed by hand, since it is recursive.
fn store_side_rows<'a>(
    call: &'a Call<'_>,
    writes: &'a [TableWrite<'_>],
    ready: &mut [Statements],
) -> BoxFuture<'a, Result<()>> {
    let (cluster, (most_partitions, most_bytes)) = (call.executor.cluster(), call.executor.server.quiet_batch());
    let (mut batches, mut open_batches) = (Vec::<SideBatch<'_>>::new(), HashMap::new());
    for (write, statements) in writes.iter().zip(ready) {
        for row in statements.side_rows.drain(..) {
            let table = &*write.table.side_tables[row.table];
            let coordinator = table.coordinator(&cluster, token_of(row.cells.iter().take(table.layout.partition_len)));
            let (can_share, bytes) = (coordinator.is_some(), table.stored_size(&row.cells));
            let has_room =
                |batch: &SideBatch<'_>| batch.rows.len() < most_partitions && batch.bytes + bytes <= most_bytes;
            let open = open_batches.entry(coordinator).or_insert(batches.len());
            if !(can_share && batches.get(*open).is_some_and(has_room)) {
                *open = batches.len();
                batches.push(SideBatch { owner: (write, row.table), rows: Vec::new(), bytes: 0 });
            }
            batches[*open].rows.push(TableWrite::side_row(table, row.cells));
            batches[*open].bytes += bytes;
        }
    }
    let store = move |SideBatch { owner: (write, table), mut rows, .. }: SideBatch<'a>| async move {
        commit(call, &mut rows, BatchType::Unlogged, None).await.map_err(|error| write.side_table_failed(table, error))
    };
    let all = try_join_all(batches.into_iter().map(store));
    Box::pin(async move { all.await.map(drop) })
}
