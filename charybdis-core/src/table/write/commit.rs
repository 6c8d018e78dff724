//! Carries writes out: hooks, reads, lookup pointers, the request itself, and again if the row changed meanwhile.

use std::slice;
use std::time::Duration;

use scylla::statement::batch::BatchType;
use smallvec::SmallVec;

use super::Write;
use super::lifetime::Lifetime;
use super::observe::{Basis, Stored};
use super::plan::Plan;
use super::rejection::is_rejection;
use crate::codec::Cells;
use crate::cql::Effect;
use crate::cql::write::{Part, WriteStatement};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Bound, Call, Rows, Turn, backoff};
use crate::table::builder::Pending;
use crate::table::core::TableCore;
use crate::table::verbs::lookup;

/// What the server made of a request.
pub(crate) enum Outcome {
    Applied,
    Rejected(Rows),
}

/// The pauses between attempts on a contended row.
pub(crate) fn contention_pauses() -> impl Iterator<Item = Duration> {
    backoff(Duration::from_millis(4), Duration::from_millis(250))
}

pub(crate) fn kept_changing() -> Error {
    Error::new(ErrorKind::Timeout, "other writers kept changing the row until the deadline; nothing was written")
}

impl<'a> Write<'a> {
    /// The future of an awaited builder.
    pub(crate) fn start(mut self) -> Pending<'a, ()> {
        Box::pin(self.table.operation(self.verb()).run(async move { self.run().await }))
    }

    /// Checks the write and carries it out between its hooks.
    pub(crate) async fn run(&mut self) -> Result<()> {
        self.check()?;
        self.hooks.before(self).await?;
        let call = self.table.executor.call(&self.options);
        let mut outcome = if self.needs_catalog() { Box::pin(self.heed_catalog(&call, false)).await } else { Ok(()) };
        if outcome.is_ok() {
            outcome = commit(&call, slice::from_ref(self), BatchType::Unlogged).await;
        }
        self.hooks.after(self, outcome.as_ref().err()).await;
        outcome
    }

    /// Plans a conditional write that is sent next; `None` if the row that was read has expired, so that another may
    /// have taken its place.
    pub(crate) async fn plan_now(&self, call: &Call<'_>, mut basis: Basis) -> Result<Option<Plan<'_>>> {
        if let (Basis::Lifetime(lifetime) | Basis::Stored(Stored { lifetime, .. }), None) = (&mut basis, self.ttl)
            && matches!(lifetime, Lifetime::Seconds(_))
        {
            Box::pin(lifetime.settle(call)).await;
            if lifetime.is_over() {
                return Ok(None);
            }
        }
        self.plan(&basis, false).map(Some)
    }
}

/// Waits for the turn of each row whose write needs it.
async fn take_turns<'a>(call: &Call<'a>, writes: &[Write<'_>]) -> Result<Vec<Turn<'a>>> {
    let mut rows: SmallVec<_, 1> = writes.iter().filter(|write| write.takes_turns()).map(Write::row_hash).collect();
    rows.sort_unstable();
    rows.dedup();
    let mut turns = Vec::new();
    for row in rows {
        turns.push(call.take_turn(row).await?);
    }
    Ok(turns)
}

/// Carries out checked writes as one request.
pub(crate) async fn commit(call: &Call<'_>, writes: &[Write<'_>], kind: BatchType) -> Result<()> {
    let conditional = writes.iter().any(Write::is_conditional);
    let takes_turns = conditional && writes.iter().any(Write::takes_turns);
    let _turns = if takes_turns { Box::pin(take_turns(call, writes)).await? } else { Vec::new() };
    if writes.iter().any(Write::reads_first) {
        return match conditional {
            true => Box::pin(commit_after_reading(call, writes, false)).await,
            false => Box::pin(commit_plainly_after_reading(call, writes, kind)).await,
        };
    }
    let plans = writes.iter().map(|write| write.plan(&Basis::Unread, !conditional));
    match send(call, plans, if conditional { BatchType::Unlogged } else { kind }).await? {
        Outcome::Applied => Ok(()),
        Outcome::Rejected(reply) => {
            explain(writes, &reply)?;
            Box::pin(commit_after_reading(call, writes, true)).await
        }
    }
}

/// Fails with the rejection of a lone write, if the reply is enough to tell it.
fn explain(writes: &[Write<'_>], reply: &Rows) -> Result<()> {
    let [write] = writes else { return Ok(()) };
    write.rejected_in(reply).map_or(Ok(()), Err)
}

/// Nothing guards such a read: it only tells how the elements to change are spelt.
async fn commit_plainly_after_reading(call: &Call<'_>, writes: &[Write<'_>], kind: BatchType) -> Result<()> {
    let mut plans = Vec::new();
    for write in writes {
        plans.push(write.plan(&write.observe(call, false).await?, true));
    }
    send(call, plans.into_iter(), kind).await.map(drop)
}

async fn commit_after_reading(call: &Call<'_>, writes: &[Write<'_>], mut careful: bool) -> Result<()> {
    let mut pauses = contention_pauses();
    'attempts: loop {
        let mut bases = SmallVec::<Basis, 1>::new();
        for write in writes {
            match write.observe(call, careful).await {
                // An earlier write may be ruled out too, and comes first.
                Err(error) if !careful && !bases.is_empty() && is_rejection(&error) => {
                    careful = true;
                    continue 'attempts;
                }
                basis => bases.push(basis?),
            }
        }
        let (mut plans, rests_on_read) =
            (SmallVec::<_, 1>::new(), bases.iter().any(|basis| matches!(basis, Basis::Stored(_))));
        for (write, basis) in writes.iter().zip(bases) {
            let Some(plan) = write.plan_now(call, basis).await? else { continue 'attempts };
            plans.push(plan);
        }
        let Outcome::Rejected(reply) = send(call, plans.into_iter().map(Ok), BatchType::Unlogged).await? else {
            return Ok(());
        };
        if !rests_on_read {
            explain(writes, &reply)?;
        }
        // A rejected request wrote nothing, so it is safe to find out why and to plan again.
        if careful && !call.pause(&mut pauses).await {
            return Err(kept_changing());
        }
        careful = true;
    }
}

/// Sends plans as one request: first their lookup pointers, so that no stored row is ever without one.
pub(crate) async fn send<'a>(
    call: &Call<'_>,
    plans: impl ExactSizeIterator<Item = Result<Plan<'a>>>,
    kind: BatchType,
) -> Result<Outcome> {
    let (mut statements, mut pointers) = (SmallVec::with_capacity(plans.len()), Vec::new());
    let (mut has_lists, mut appends, mut unhinted) = (false, false, Vec::<(&TableCore, Part)>::new());
    for plan in plans {
        let mut plan = plan?;
        if plan.write.may_overflow_a_key() {
            Box::pin(plan.write.check_view_keys(call)).await?;
        }
        pointers.append(&mut plan.pointers);
        has_lists |= plan.write.table.layout.has_lists;
        appends |= plan.appends();
        plan.bind(call, &mut statements).await?;
        for part in plan.unhinted {
            if !unhinted.iter().any(|(table, known)| std::ptr::eq(*table, plan.write.table) && *known == part) {
                unhinted.push((plan.write.table, part));
            }
        }
    }
    for (table, part) in unhinted {
        let statement = table.write_statement(call, &WriteStatement::TypeCheck(part)).await?;
        statements.push(Bound { statement, row: None, values: Cells::default() });
    }
    if !pointers.is_empty() {
        Box::pin(lookup::write_pointers(call, pointers)).await?;
    }
    if statements.is_empty() {
        return Ok(Outcome::Applied);
    }
    let conditional = statements.iter().any(|bound| bound.statement.effect == Effect::Conditional);
    let list_order = (has_lists && !call.executor.server.orders_appends()).then_some(&call.executor.list_order);
    if let Some(order) = list_order.filter(|_| appends) {
        Box::pin(order.wait_to_append(conditional)).await;
    }
    let reply = call.batch(kind, &statements).await?;
    list_order.inspect(|order| order.note_write(conditional));
    Ok(if !conditional || reply.applied()? { Outcome::Applied } else { Outcome::Rejected(reply) })
}
