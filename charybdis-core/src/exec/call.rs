//! Sends requests under one deadline, and retries those that it safely can.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use scylla::deserialize::row::DeserializeRow;
use scylla::response::PagingState;
use scylla::statement::batch::BatchType;
use scylla::statement::{Consistency, SerialConsistency};
use tokio::time::{Instant, sleep, timeout_at};

use super::attempt::Attempt;
use super::failure::Failure;
use super::prepared::{Bound, Prepared, Values};
use super::request::Request;
use super::routing::Route;
use super::rows::Rows;
use super::{Executor, trace};
use crate::codec::Cells;
use crate::codec::cells::MAX_REQUEST_BYTES;
use crate::cql::Effect;
use crate::error::{Error, Result};
use crate::spec::name::Literal;

/// What one call overrides.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Options {
    pub consistency: Option<Consistency>,
    pub serial: Option<SerialConsistency>,
    pub timeout: Option<Duration>,
}

/// The quorum of the replicas that take part in Paxos rounds at this consistency.
fn quorum_of(serial: SerialConsistency) -> Consistency {
    match serial {
        SerialConsistency::Serial => Consistency::Quorum,
        SerialConsistency::LocalSerial => Consistency::LocalQuorum,
    }
}

impl Options {
    /// For upkeep that must see every acknowledged write, whatever the default consistency.
    pub(crate) fn at_quorum(executor: &Executor) -> Self {
        Self { consistency: Some(quorum_of(executor.defaults.serial)), ..Self::default() }
    }

    /// For the tables that each node keeps for itself.
    pub(crate) fn system() -> Self {
        Self { consistency: Some(Consistency::One), ..Self::default() }
    }
}

/// The requests of one operation, which share a deadline.
#[derive(Clone)]
pub(crate) struct Call<'a> {
    pub executor: &'a Arc<Executor>,
    /// `None` is the default for reads or for writes, as each request needs.
    pub consistency: Option<Consistency>,
    pub serial: SerialConsistency,
    pub started: Instant,
    pub deadline: Instant,
    pub route: Route,
    /// A plain write's timestamp, if [one was claimed](Self::claim_timestamp) for it.
    pub timestamp: Option<i64>,
}

/// Stands for a timeout too long for the clock to add.
const PRACTICALLY_NEVER: Duration = Duration::from_secs(86_400 * 365);

/// Endless jittered pauses that double from `first` up to about `longest`.
pub(crate) fn backoff(first: Duration, longest: Duration) -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new().with_jitter().with_min_delay(first).with_max_delay(longest).without_max_times().build()
}

/// The pauses between looks at something that another node or process is doing.
pub(crate) fn polling() -> impl Iterator<Item = Duration> {
    backoff(Duration::from_millis(10), Duration::from_millis(200))
}

impl Executor {
    /// Starts the clock of one operation.
    pub(crate) fn call(self: &Arc<Self>, options: &Options) -> Call<'_> {
        let started = Instant::now();
        Call {
            executor: self,
            started,
            consistency: options.consistency,
            serial: options.serial.unwrap_or(self.defaults.serial),
            deadline: started + options.timeout.unwrap_or(self.defaults.timeout).min(PRACTICALLY_NEVER),
            route: Route::Usual,
            timestamp: None,
        }
    }
}

impl Call<'_> {
    /// The same deadline at another consistency.
    pub(crate) fn at(&self, consistency: Consistency) -> Self {
        Self { consistency: Some(consistency), ..self.clone() }
    }

    /// The same deadline, for a read that sees every write acknowledged where the call's Paxos rounds run.
    pub(crate) fn at_quorum(&self) -> Self {
        self.at(quorum_of(self.serial))
    }

    pub(crate) fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// The same deadline, for a read that sees every conditional write. It goes where the partition's writes go, since
    /// Paxos rounds from several coordinators get in each other's way.
    pub(crate) fn serially(&self) -> Self {
        let consistency = match self.serial {
            SerialConsistency::Serial => Consistency::Serial,
            SerialConsistency::LocalSerial => Consistency::LocalSerial,
        };
        Self { route: Route::FirstReplica, ..self.at(consistency) }
    }

    /// Waits for something that changes nothing, until the deadline.
    pub(crate) async fn within_deadline<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        timeout_at(self.deadline, wait).await.map_err(|_| Failure::not_sent_in_time().into_error(false))
    }

    /// Sleeps for the next pause; false, at once, if the deadline would pass first.
    pub(crate) async fn pause(&self, pauses: &mut impl Iterator<Item = Duration>) -> bool {
        let Some(pause) = pauses.next().filter(|pause| Instant::now() + *pause < self.deadline) else { return false };
        sleep(pause).await;
        true
    }

    /// Prepares a statement on a declared table.
    pub(crate) async fn prepare(&self, text: &str, effect: Effect) -> Result<Prepared> {
        self.prepare_as(text, effect, true).await
    }

    /// As [`prepare`](Self::prepare), but gives the statement as text rather than wait for a silent node.
    pub(super) async fn prepare_promptly(&self, text: String, effect: Effect) -> Result<Prepared> {
        let prepared = self.unless_a_node_is_silent(self.prepare(&text, effect)).await;
        prepared.unwrap_or_else(|| Ok(Prepared::as_text(text, effect)))
    }

    /// Prepares a statement that a user wrote.
    pub(crate) async fn prepare_raw(&self, text: &str, effect: Effect) -> Result<Prepared> {
        self.prepare_as(text, effect, false).await
    }

    pub(super) async fn prepare_as(&self, text: &str, effect: Effect, is_declared: bool) -> Result<Prepared> {
        let executor = self.executor;
        let mut statement = self
            .retrying(Effect::Read, is_declared, |_| async {
                let prepared = timeout_at(self.deadline, Box::pin(executor.session.prepare(text))).await;
                prepared
                    .map_err(|_| Failure::not_sent_in_time())?
                    .map_err(|e| Failure::of(e.into(), effect, &str::to_owned).into())
            })
            .await?;
        statement.set_execution_profile_handle(Some(executor.profile_for(effect).clone()));
        statement.set_consistency(executor.consistency_for(effect));
        statement.set_serial_consistency(Some(executor.defaults.serial));
        statement.set_is_idempotent(effect == Effect::Read);
        Ok(Prepared::new(statement, effect, is_declared))
    }

    /// Runs a write, or a read whose result is known to be small.
    pub(crate) async fn execute(&self, statement: &Prepared, values: &Cells) -> Result<Rows> {
        Ok(self.run(Request::Unpaged(statement, Values::of(values)), statement.effect).await?.0)
    }

    /// Reads a page of at most `size` rows. Only the absence of a next state ends a read: a page may be short or empty.
    pub(crate) async fn page(
        &self,
        statement: &Arc<Prepared>,
        values: &Cells,
        size: usize,
        state: &PagingState,
    ) -> Result<(Rows, Option<PagingState>)> {
        // A user's own statement may select something that must differ between calls, such as `uuid()`.
        if statement.is_declared && state.as_bytes_slice().is_none() {
            return self.shared_read(statement, values, Some(size)).await;
        }
        self.run(Request::page(statement, Values::of(values), size, state), statement.effect).await
    }

    /// Runs statements as one batch, which goes where its first statement would. One statement is sent as it is.
    pub(crate) async fn batch(&self, kind: BatchType, members: &[Bound<'_>]) -> Result<Rows> {
        let request = match members {
            [only] => Request::Unpaged(&only.statement, only.all_values()),
            _ if members.iter().map(|member| member.all_values().byte_len()).sum::<usize>() > MAX_REQUEST_BYTES => {
                return Err(Error::invalid("the batch is over the limit of 16 MiB for one request"));
            }
            _ => Request::Batch(kind, members),
        };
        let effect = members.iter().map(|member| member.statement.effect).max().unwrap_or(Effect::Write);
        Ok(self.run(request, effect).await?.0)
    }

    /// Runs a statement without values that is not worth preparing, such as DDL.
    pub(crate) async fn unprepared(&self, text: &str, effect: Effect) -> Result<Rows> {
        Ok(self.run(Request::Unprepared(text), effect).await?.0)
    }

    /// Reads one keyspace's rows of a table in `system_schema`, given a `SELECT` without its `WHERE`.
    pub(crate) async fn schema_rows<R: for<'a> DeserializeRow<'a, 'a>>(
        &self,
        select: &str,
        keyspace: &str,
    ) -> Result<Vec<R>> {
        self.unprepared(&format!("{select} WHERE keyspace_name = {}", Literal(keyspace)), Effect::Read).await?.typed()
    }

    pub(super) async fn run(&self, request: Request<'_>, effect: Effect) -> Result<(Rows, Option<PagingState>)> {
        let consistency = self.consistency.unwrap_or_else(|| self.executor.consistency_for(effect));
        if effect == Effect::Conditional
            && let Some((statement, values)) = request.first()
        {
            self.ensure_paxos_table(statement, values).await?;
        }
        trace::request(request.text(), consistency);
        let read = request.first().map(|(statement, _)| statement).filter(|_| effect == Effect::Read);
        let is_declared = request.first().is_some_and(|(statement, _)| statement.is_declared);
        loop {
            let may_hide_udts = read.is_some_and(|it| it.reads_udts) && self.executor.server.hides_growing_udts();
            let started = may_hide_udts.then(Instant::now);
            let ordered = self.order(request, effect).await?;
            let timestamp = ordered.as_ref().and_then(|ordered| ordered.timestamp);
            let attempt = Attempt { call: self, request, effect, consistency, timestamp };
            let reply = self.retrying(effect, is_declared, |made| attempt.make(made)).await;
            if let Some(ordered) = ordered {
                self.finish(ordered).await;
            }
            let reply = reply??;
            read.map_or(Ok(()), |read| reply.0.check_types(&read.expected))?;
            if let Some(started) = started
                && let Some(keyspace) = reply.0.keyspace_with_null_udt()
                && !Box::pin(self.was_undisturbed_since(keyspace, started)).await?
            {
                continue;
            }
            return Ok(reply);
        }
    }

    async fn retrying<T, F>(&self, effect: Effect, is_declared: bool, attempt: impl Fn(usize) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Box<Failure>>>,
    {
        let (mut made, mut may_have_applied, mut pauses) = (0, false, None);
        loop {
            let failure = match attempt(made).await {
                Ok(done) => return Ok(done),
                Err(failure) => failure,
            };
            made += 1;
            if failure.is_overload() {
                self.executor.health.note_overload();
            }
            may_have_applied |= failure.uncertain && effect != Effect::Read;
            let pauses =
                pauses.get_or_insert_with(|| Box::new(backoff(Duration::from_millis(10), Duration::from_secs(1))));
            let node_lags = is_declared && failure.misses_object() && self.executor.schema_may_be_spreading();
            if !(node_lags || failure.allows_another(made, effect)) || !Box::pin(self.pause(pauses)).await {
                return Err(failure.into_error(may_have_applied));
            }
        }
    }
}
