//! The bulk verbs and their builders.

pub(crate) mod source;

use std::marker::PhantomData;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use futures::stream::{BoxStream, StreamExt};

use super::bulk::source::{RowItem, Source};
use super::write::delete::DELETE;
use super::write::row::{INSERT, UPSERT, UPSERT_NON_NULL};
use crate::codec::Key;
use crate::decision::Verb;
use crate::error::Result;
use crate::model::{ExpiringTable, RowTable, Table};
use crate::table::builder::Pending;
use crate::table::bulk::batch::BatchLimits;
use crate::table::bulk::outcome::{Outcomes, Progress};
use crate::table::bulk::pipeline::Pipeline;
use crate::table::manager::TableManager;
use crate::table::ttl::Ttl;
use crate::table::write::TableWrite;
use crate::{Consistency, SerialConsistency};

impl<T: Table> TableManager<T> {
    /// Upserts the rows of any iterator or stream, in bounded memory. Awaiting gives their number.
    ///
    /// Sends unlogged batches of `INSERT`s, grouped by partition and by replica, several at once, and fewer at once
    /// while the server is overloaded. Rows with one key take effect in the order given. It is not atomic.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let written = messages.upsert_all(&many).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Any row's failure fails the call, and [`unwritten`](crate::Error::unwritten) says which rows are not known to be
    /// written. A row that is refused does not stop the others; a request that fails until its deadline does.
    pub fn upsert_all<'a, Form, S>(&'a self, rows: S) -> UpsertAll<'a, T, S::Item>
    where
        T: RowTable,
        S: Source<'a, Form, Item: RowItem<T>>,
    {
        UpsertAll { rows: Rows::new(self, rows.into_items()), skip_nulls: false }
    }

    /// Inserts the rows of any iterator or stream. Awaiting gives each row's own outcome.
    ///
    /// Sends `INSERT .. IF NOT EXISTS` for each row, so each costs a Paxos round; partitions are written concurrently,
    /// and the rows of one partition in order.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let outcomes = messages.insert_all(&many).await;
    /// let inserted = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Each row fails as [`insert`](Self::insert) does. The call stops taking rows once a request reaches its deadline, 8
    /// outcomes in a row are unknown, or 10,000 rows are invalid; [`Outcomes::unread_from`] then says where.
    pub fn insert_all<'a, Form, S>(&'a self, rows: S) -> InsertAll<'a, T, S::Item>
    where
        T: RowTable,
        S: Source<'a, Form, Item: RowItem<T>>,
    {
        let mut rows = Rows::new(self, rows.into_items());
        rows.pipeline.limits = BatchLimits::ONE_ROW;
        InsertAll { rows }
    }

    /// Deletes the rows with the keys of any iterator or stream. Awaiting gives the number of keys.
    ///
    /// Sends unlogged batches of `DELETE`s, as [`upsert_all`](Self::upsert_all) does.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.delete_all((0..1000).map(|seq| ("lobby", seq))).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`upsert_all`](Self::upsert_all).
    pub fn delete_all<'a, Form, S>(&'a self, keys: S) -> DeleteAll<'a, T>
    where
        T: RowTable,
        S: Source<'a, Form, Item: Key<T::KeyColumns> + 'a>,
    {
        let writes = keys.into_items().map(|key| self.write(DELETE, self.core.layout.encode_key(&key)));
        DeleteAll { pipeline: Pipeline::new(&self.core), writes: writes.boxed(), timestamp: None, row: PhantomData }
    }
}

type PerRow<'a, T, V> = Option<Box<dyn FnMut(&T) -> V + Send + 'a>>;

/// Rows, and the settings of the writes to be made of them.
struct Rows<'a, T, Item> {
    manager: &'a TableManager<T>,
    pipeline: Pipeline<'a>,
    items: BoxStream<'a, Item>,
    ttl: PerRow<'a, T, Ttl>,
    timestamp: PerRow<'a, T, SystemTime>,
}

impl<'a, T: Table, Item: RowItem<T> + 'a> Rows<'a, T, Item> {
    fn into_writes(self, verb: Verb) -> (Pipeline<'a>, BoxStream<'a, Result<TableWrite<'a>>>) {
        let Self { manager, pipeline, items, mut ttl, mut timestamp } = self;
        let writes = items.map(move |item| {
            item.with_row(|row| {
                let mut write = manager.write(verb.clone(), manager.core.layout.encode_row(row));
                ttl.iter_mut().for_each(|ttl| write.set_ttl(ttl(row)));
                timestamp.iter_mut().for_each(|timestamp| write.set_timestamp(timestamp(row)));
                write
            })
        });
        (pipeline, writes.boxed())
    }
}

impl<'a, T, Item> Rows<'a, T, Item> {
    fn new(manager: &'a TableManager<T>, items: BoxStream<'a, Item>) -> Self {
        Self { manager, pipeline: Pipeline::new(&manager.core), items, ttl: None, timestamp: None }
    }
}

macro_rules! pipeline_setters {
    ($($field:ident).+) => {
        /// Sets how many replicas must answer, in place of the database's default.
        pub fn consistency(mut self, consistency: Consistency) -> Self {
            self.$($field).+.options.consistency = Some(consistency);
            self
        }

        /// Sets the deadline of each request with its retries, in place of the database's default.
        pub fn timeout(mut self, timeout: Duration) -> Self {
            self.$($field).+.options.timeout = Some(timeout);
            self
        }

        /// Sets the most requests in flight. The default is 32 for each node, up to 512.
        pub fn concurrency(mut self, requests: usize) -> Self {
            self.$($field).+.concurrency = Some(requests);
            self
        }

        /// Calls `report` each time a request ends.
        pub fn on_progress(mut self, report: impl FnMut(Progress) + Send + 'a) -> Self {
            self.$($field).+.on_progress = Some(Box::new(report));
            self
        }
    };
}

macro_rules! ttl_setters {
    () => {
        /// Sets every row's lifetime, in place of the table's default.
        pub fn ttl(self, ttl: impl Into<Ttl>) -> Self
        where
            T: ExpiringTable,
        {
            let ttl = ttl.into();
            self.ttl_by(move |_| ttl)
        }

        /// Sets each row's lifetime from the row.
        pub fn ttl_by<L: Into<Ttl>>(mut self, mut ttl: impl FnMut(&T) -> L + Send + 'a) -> Self
        where
            T: ExpiringTable,
        {
            self.rows.ttl = Some(Box::new(move |row| ttl(row).into()));
            self
        }
    };
}

/// The builder of [`TableManager::upsert_all`].
#[must_use = "nothing is written until this is awaited"]
pub struct UpsertAll<'a, T, Item> {
    rows: Rows<'a, T, Item>,
    skip_nulls: bool,
}

impl<'a, T, Item> UpsertAll<'a, T, Item> {
    ttl_setters!();

    /// Stamps the rows with this time, in place of the server's clock. So that rows with one key still take effect in
    /// order, each row is stamped one microsecond after the row before it.
    pub fn timestamp(self, time: SystemTime) -> Self {
        let mut next = time;
        self.timestamp_by(move |_| {
            let later = next.checked_add(Duration::from_micros(1)).unwrap_or(next);
            std::mem::replace(&mut next, later)
        })
    }

    /// Stamps each row with a time of its own, as a backfill does so as not to overwrite newer writes. The stamps then
    /// decide between rows with one key, so give such rows different ones.
    pub fn timestamp_by(mut self, time: impl FnMut(&T) -> SystemTime + Send + 'a) -> Self {
        self.rows.timestamp = Some(Box::new(time));
        self
    }

    /// As [`Upsert::skip_nulls`](crate::table::Upsert::skip_nulls).
    pub fn skip_nulls(mut self) -> Self {
        self.skip_nulls = true;
        self
    }

    pipeline_setters!(rows.pipeline);
}

impl<'a, T: Table, Item: RowItem<T> + 'a> IntoFuture for UpsertAll<'a, T, Item> {
    type Output = Result<usize>;
    type IntoFuture = Pending<'a, usize>;

    fn into_future(self) -> Self::IntoFuture {
        let (pipeline, writes) = self.rows.into_writes(if self.skip_nulls { UPSERT_NON_NULL } else { UPSERT });
        write_all("upsert_all", pipeline, writes)
    }
}

fn write_all<'a>(
    verb: &'static str,
    pipeline: Pipeline<'a>,
    writes: BoxStream<'a, Result<TableWrite<'a>>>,
) -> Pending<'a, usize> {
    Box::pin(pipeline.table.operation(verb).run(pipeline.write_all(writes)))
}

/// The builder of [`TableManager::insert_all`].
#[must_use = "nothing is written until this is awaited"]
pub struct InsertAll<'a, T, Item> {
    rows: Rows<'a, T, Item>,
}

impl<'a, T, Item> InsertAll<'a, T, Item> {
    ttl_setters!();

    /// Sets the consistency of the Paxos rounds, in place of the database's default.
    pub fn serial_consistency(mut self, consistency: SerialConsistency) -> Self {
        self.rows.pipeline.options.serial = Some(consistency);
        self
    }

    pipeline_setters!(rows.pipeline);
}

impl<'a, T: Table, Item: RowItem<T> + 'a> IntoFuture for InsertAll<'a, T, Item> {
    type Output = Outcomes;
    type IntoFuture = BoxFuture<'a, Outcomes>;

    fn into_future(self) -> Self::IntoFuture {
        let (pipeline, writes) = self.rows.into_writes(INSERT);
        insert_all(pipeline, writes)
    }
}

fn insert_all<'a>(
    pipeline: Pipeline<'a>,
    mut writes: BoxStream<'a, Result<TableWrite<'a>>>,
) -> BoxFuture<'a, Outcomes> {
    let operation = pipeline.table.operation("insert_all");
    Box::pin(operation.traced(async move {
        let (progress, unwritten) = pipeline.run(&mut writes).await;
        Outcomes::new(operation, progress.written, unwritten)
    }))
}

/// The builder of [`TableManager::delete_all`].
#[must_use = "nothing is written until this is awaited"]
pub struct DeleteAll<'a, T> {
    pipeline: Pipeline<'a>,
    writes: BoxStream<'a, TableWrite<'a>>,
    timestamp: Option<SystemTime>,
    row: PhantomData<fn() -> T>,
}

impl<'a, T> DeleteAll<'a, T> {
    /// Deletes only what was written up to this time.
    pub fn timestamp(mut self, time: SystemTime) -> Self {
        self.timestamp = Some(time);
        self
    }

    pipeline_setters!(pipeline);
}

impl<'a, T> IntoFuture for DeleteAll<'a, T> {
    type Output = Result<usize>;
    type IntoFuture = Pending<'a, usize>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { pipeline, writes, timestamp, .. } = self;
        let writes = writes.map(move |mut write| {
            timestamp.into_iter().for_each(|time| write.set_timestamp(time));
            Ok(write)
        });
        write_all("delete_all", pipeline, writes.boxed())
    }
}
