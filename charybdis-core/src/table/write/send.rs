//! Sends the statements of some writes as one request.

use std::sync::Arc;

use super::observe::Knowledge;
use super::{TableWrite, side_tables};
use crate::codec::Cells;
use crate::cql::Effect;
use crate::cql::write::WriteStatement;
use crate::decision::Statements;
use crate::error::Result;
use crate::exec::{BatchType, Bound, Call, Members, Prepared, Rows};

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
    if members.is_empty() {
        return Ok(Reply::Applied);
    }
    let request = RowRequest { members: &members, kind };
    match ready.iter().all(|statements| statements.side.is_empty()) {
        true => request.send(call).await,
        false => side_tables::around(call, writes, ready, request).await,
    }
}

/// The request to the user's tables.
#[derive(Clone, Copy)]
pub(super) struct RowRequest<'a> {
    pub members: &'a [Bound<'a>],
    kind: BatchType,
}

impl RowRequest<'_> {
    pub(super) async fn send(self, call: &Call<'_>) -> Result<Reply> {
        let is_conditional = self.members.iter().any(|member| member.statement.effect == Effect::Conditional);
        let reply = call.batch(if is_conditional { BatchType::Unlogged } else { self.kind }, self.members).await?;
        Ok(if !is_conditional || reply.applied()? { Reply::Applied } else { Reply::Rejected(reply) })
    }
}
