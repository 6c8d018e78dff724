//! Several writes as one request.

use std::sync::Arc;

use super::{Delete, DeletePartition, Increment, Insert, Patch, Touch, Update, Upsert};
use crate::decision::{Write, batch};
use crate::error::{Error, Result};
use crate::exec::{BatchType, Executor, Operation, Options};
use crate::table::builder::{Pending, call_options};
use crate::table::write::{TableWrite, commit, leave_out_superseded_statics};

/// The protocol's limit.
const MAX_WRITES: usize = 65_535;

/// A builder that can go into a [`Batch`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go into a batch",
    note = "a batch takes `insert`, `upsert`, `update`, `patch`, `touch` and deletes, not awaited; increments go into \
            `counter_batch`"
)]
pub trait BatchWrite<'a> {
    #[doc(hidden)]
    fn into_write(self) -> TableWrite<'a>;
}

macro_rules! batch_writes {
    ($($name:ident<$($parameter:ident),+>),+) => {$(
        impl<'a, $($parameter),+> BatchWrite<'a> for $name<'a, $($parameter),+> {
            fn into_write(self) -> TableWrite<'a> {
                self.write
            }
        }
    )+};
}

batch_writes!(Insert<T>, Upsert<T>, Update<T>, Touch<T>, Patch<T, Scope>, Delete<T>, DeletePartition<T>);

/// Writes that take effect together. [`Database::batch`](crate::Database::batch) starts one.
///
/// Awaiting sends `BEGIN BATCH`: all the writes happen or none does, though a reader may see one partition change
/// before another. If any write is conditional (`insert`, `update`, `patch`, `touch`, or one with conditions), all must
/// be on one partition of one table, and all are rejected if one is.
///
/// A batch buys atomicity, not speed: for many rows use [`upsert_all`](crate::TableManager::upsert_all).
///
/// # Errors
/// - [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if two writes change the same row at the same
///   timestamp, which would mix their cells; if a write sets its own consistency or timeout; or, on ScyllaDB, if it has more rows of one
///   partition than the table's views can follow.
/// - The rejection of the first write that is ruled out.
/// - [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
#[must_use = "nothing is written until this is awaited"]
pub struct Batch<'a> {
    executor: &'a Arc<Executor>,
    kind: BatchType,
    writes: Vec<TableWrite<'a>>,
    options: Options,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(executor: &'a Arc<Executor>) -> Self {
        Self { executor, kind: BatchType::Logged, writes: Vec::new(), options: Options::default() }
    }

    /// Adds a write.
    pub fn with(mut self, write: impl BatchWrite<'a>) -> Self {
        self.writes.push(write.into_write());
        self
    }

    /// Adds each of several writes.
    pub fn with_all(self, writes: impl IntoIterator<Item: BatchWrite<'a>>) -> Self {
        writes.into_iter().fold(self, Self::with)
    }

    /// Skips the server's batch log. That is faster, but a failure can then leave some partitions written and not others.
    pub fn unlogged(mut self) -> Self {
        self.kind = BatchType::Unlogged;
        self
    }

    call_options!(options);
    serial_setter!(options);

    fn check(&mut self) -> Result<()> {
        if self.writes.len() > MAX_WRITES {
            return Err(Error::invalid(format!("the batch is over the limit of {MAX_WRITES} writes")));
        }
        for write in &mut self.writes {
            write.check().map_err(|error| write.table.operation(write.verb.name).failed(error))?;
            if !Arc::ptr_eq(&write.table.executor, self.executor) {
                return Err(Error::invalid("a write's table was opened on other connections than the batch's"));
            }
            if write.options != Options::default() {
                return Err(Error::invalid("a batch has one consistency and one timeout; set them on the batch"));
            }
        }
        // Increments add up in any order.
        if matches!(self.kind, BatchType::Counter) {
            return Ok(());
        }
        batch::check(&self.untyped())?;
        leave_out_superseded_statics(&mut self.writes)
    }

    fn untyped(&self) -> Vec<&Write<'a>> {
        self.writes.iter().map(|write| &write.write).collect()
    }

    async fn commit(&mut self) -> Result<()> {
        let (call, untyped) = (self.executor.call(&self.options), self.untyped());
        for indexes in batch::by_partition(&untyped) {
            let writes: Vec<_> = indexes.iter().map(|index| untyped[*index]).collect();
            if !writes.iter().all(|write| write.deletes()) {
                batch::check_views(&writes, &*self.writes[indexes[0]].table.facts(&call).await?)?;
            }
        }
        commit(&call, &mut self.writes, self.kind, None).await.map(drop)
    }

    async fn run(mut self) -> Result<()> {
        self.check()?;
        for write in &self.writes {
            write.hooks.before(write).await?;
        }
        let outcome = self.commit().await;
        for write in &self.writes {
            write.hooks.after(write, outcome.as_ref().err()).await;
        }
        outcome
    }
}

impl<'a> IntoFuture for Batch<'a> {
    type Output = Result<()>;
    type IntoFuture = Pending<'a, ()>;

    fn into_future(self) -> Self::IntoFuture {
        let keyspace = self.writes.first().map_or("", |write| &write.table.keyspace);
        Box::pin(Operation { verb: "batch", keyspace, table: "" }.run(self.run()))
    }
}

/// Increments sent as one request. [`Database::counter_batch`](crate::Database::counter_batch) starts one.
///
/// Awaiting sends `BEGIN COUNTER BATCH`, and never sends it twice. It is not atomic across partitions.
///
/// # Errors
/// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown), after which any of the increments may have happened.
#[must_use = "nothing is written until this is awaited"]
pub struct CounterBatch<'a> {
    batch: Batch<'a>,
}

impl<'a> CounterBatch<'a> {
    pub(crate) fn new(executor: &'a Arc<Executor>) -> Self {
        Self { batch: Batch { kind: BatchType::Counter, ..Batch::new(executor) } }
    }

    /// Adds an increment.
    pub fn with<T>(mut self, increment: Increment<'a, T>) -> Self {
        self.batch.writes.push(increment.write);
        self
    }

    call_options!(batch.options);
}

impl<'a> IntoFuture for CounterBatch<'a> {
    type Output = Result<()>;
    type IntoFuture = Pending<'a, ()>;

    fn into_future(self) -> Self::IntoFuture {
        self.batch.into_future()
    }
}
