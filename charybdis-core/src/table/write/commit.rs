//! The one loop that carries out writes: a single call, `modify`, a batch, and each request of a bulk write.

use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use tokio::time::{sleep_until, timeout};

use super::TableWrite;
use super::observe::Knowledge;
use super::send::{Reply, send};
use crate::codec::Cells;
use crate::decision::rejection::is_rejection;
use crate::decision::{Context, Observed, Step, Write, batch, decide};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{BatchType, Call, RowLock, Rows, backoff};

/// How long the other `modify` calls on a row wait for one whose hook is running. Going ahead would only make that one
/// start again, but the hook may itself be waiting for them.
const HOOK_PATIENCE: Duration = Duration::from_millis(250);

/// Fills a write in from its row, which has no cells if it is missing. `false` means that there is nothing to write.
pub(crate) type Compute<'a> = dyn FnMut(&mut Write<'_>, &Cells) -> Result<bool> + Send + 'a;

/// Carries out checked writes as one request. `false` means that `compute` found nothing to write.
pub(crate) async fn commit(
    call: &Call<'_>,
    writes: &mut [TableWrite<'_>],
    kind: BatchType,
    mut compute: Option<&mut Compute<'_>>,
) -> Result<bool> {
    let is_conditional = writes.iter().any(|write| write.is_conditional());
    let mut state = State { call, known: Vec::new(), locks: Vec::new(), hook_queue: None, pauses: None };
    if is_conditional || compute.is_some() {
        Box::pin(state.lock(writes)).await?;
    }
    loop {
        let context = Context { is_conditional, now: Instant::now(), deadline: call.deadline.into_std() };
        let mut ready = SmallVec::<_, 1>::with_capacity(writes.len());
        for index in 0..writes.len() {
            let step = match state.known.get(index) {
                Some(known) => decide(&writes[index], &known.observed, &context),
                None => decide(&writes[index], &Observed::default(), &context),
            };
            match step {
                Ok(Step::Send(statements)) => ready.push(statements),
                Ok(Step::Read(read)) => {
                    Box::pin(state.knowledge(writes)[index].read(call, &writes[index], read)).await?
                }
                Ok(Step::WaitUntil(time)) => Box::pin(sleep_until(time.into())).await,
                Ok(Step::Compute) => {
                    if !Box::pin(state.compute(writes, index, compute.as_deref_mut())).await? {
                        return Ok(false);
                    }
                }
                // The error to give is that of the first write that is ruled out, so the earlier ones are read first.
                Err(error) if is_rejection(&error) && !state.is_first_rejection(writes, index, ready.len()) => break,
                Err(error) => return Err(error),
            }
        }
        if ready.len() < writes.len() {
            continue;
        }
        let changes_lifetime = writes.iter().any(|write| write.ttl.is_some());
        state.locks.iter_mut().for_each(|lock| lock.is_changing_lifetime = changes_lifetime);
        let reply = send(call, writes, &state.known, &mut ready, kind).await;
        if !reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutcomeUnknown) {
            state.locks.iter_mut().for_each(|lock| lock.is_changing_lifetime = false);
        }
        if is_conditional {
            call.executor.health.note_conditional_write(context.now.elapsed());
        }
        match reply? {
            Reply::Applied => return Ok(true),
            Reply::Rejected(reply) => Box::pin(state.start_again(writes, reply)).await?,
        }
    }
}

/// Lets the last value for each static column win, as it would if the writes were awaited in order.
pub(crate) fn leave_out_superseded_statics(writes: &mut [TableWrite<'_>]) -> Result<()> {
    if writes.iter().any(|write| write.layout().has_statics) {
        writes.iter_mut().for_each(|write| write.superseded.clear());
        for (index, column) in batch::superseded_statics(&writes.iter().map(|it| &it.write).collect::<Vec<_>>())? {
            writes[index].superseded.push(column);
        }
    }
    Ok(())
}

/// What one request holds between its steps. A plain write that reads nothing allocates none of it.
struct State<'a> {
    call: &'a Call<'a>,
    /// One for each write, or none until something is learned.
    known: Vec<Knowledge>,
    locks: Vec<RowLock<'a>>,
    /// The lock on which computed writes with hooks queue. No other call waits for it.
    hook_queue: Option<RowLock<'a>>,
    pauses: Option<Box<dyn Iterator<Item = Duration> + Send>>,
}

impl State<'_> {
    fn knowledge(&mut self, writes: &[TableWrite<'_>]) -> &mut [Knowledge] {
        if self.known.is_empty() {
            self.known = writes.iter().map(Knowledge::new).collect();
        }
        &mut self.known
    }

    async fn lock(&mut self, writes: &[TableWrite<'_>]) -> Result<()> {
        if let [write] = writes
            && write.is_computed
            && !write.hooks.is_empty()
            && self.hook_queue.is_none()
        {
            self.hook_queue = Some(self.call.lock_row(!write.row_hash()).await?);
        }
        let mut rows: SmallVec<_, 1> = writes.iter().map(TableWrite::row_hash).collect();
        rows.sort_unstable();
        rows.dedup();
        for row in rows {
            self.locks.push(self.call.lock_row(row).await?);
        }
        Ok(())
    }

    /// Whether the writes before this one are known to pass, of which `ready` are ready to send. If not, the next pass
    /// reads their rows.
    fn is_first_rejection(&mut self, writes: &[TableWrite<'_>], index: usize, ready: usize) -> bool {
        let earlier = &mut self.knowledge(writes)[..index];
        let were_read = earlier.iter().all(|known| known.observed.was_rejected);
        earlier.iter_mut().for_each(|known| known.observed.was_rejected = true);
        were_read && ready == index
    }

    /// Computes a write from its row and runs its `before` hooks; `false` if there is nothing to write.
    async fn compute(
        &mut self,
        writes: &mut [TableWrite<'_>],
        index: usize,
        compute: Option<&mut Compute<'_>>,
    ) -> Result<bool> {
        let row: Cells = self.known[index].observed.declared_cells(writes[index].layout()).collect();
        if !compute.map_or(Ok(false), |compute| compute(&mut writes[index].write, &row))? {
            return Ok(false);
        }
        writes[index].computed_from = Some(row);
        let mut hooks = pin!(writes[index].hooks.before(&writes[index]));
        if let Poll::Ready(verdict) = futures::poll!(&mut hooks) {
            return verdict.map(|()| true);
        }
        // A hook may wait for anything, even for a write to this row, so it does so without the row's lock.
        self.locks.clear();
        match timeout(HOOK_PATIENCE, &mut hooks).await {
            Ok(verdict) => verdict?,
            Err(_) => {
                self.hook_queue = None;
                hooks.await?;
            }
        }
        self.known.clear();
        self.lock(writes).await.map(|()| true)
    }

    /// A rejected request wrote nothing, so it is safe to forget what was read and to find out why.
    async fn start_again(&mut self, writes: &[TableWrite<'_>], reply: Rows) -> Result<()> {
        let lost_a_race = self.known.iter().any(|known| known.observed.extent().serial);
        let pauses = || Box::new(backoff(Duration::from_millis(4), Duration::from_millis(250))) as _;
        if lost_a_race && !self.call.pause(self.pauses.get_or_insert_with(pauses)).await {
            let message = "other writers kept changing the row until the deadline; nothing was written";
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        for (known, write) in self.knowledge(writes).iter_mut().zip(writes) {
            known.note_rejection(write, (writes.len() == 1).then_some(&reply));
        }
        Ok(())
    }
}
