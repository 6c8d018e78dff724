//! Reads that sum a query up: its first row, how many rows it has, whether it has any.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures::{TryStreamExt, future};

use crate::cql::read::{Leading, Selection};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Table;
use crate::table::builder::Pending;
use crate::table::core::TableCore;
use crate::table::read::options::read_options;
use crate::table::read::output::{Output, Picks, output_options};
use crate::table::read::query::{Query, Source};
use crate::table::read::scan::ScanStream;

/// A read of a query's first row. Awaiting it gives an `Option<R>`.
#[must_use = "a read does nothing until it is awaited"]
pub struct First<'a, T, R = T> {
    core: &'a TableCore,
    query: Query,
    output: Output<R>,
    table: PhantomData<fn() -> T>,
}

impl<'a, T, R> First<'a, T, R> {
    pub(crate) fn new(core: &'a TableCore, mut query: Query, output: Output<R>) -> Self {
        query.limit = Some(query.limit.unwrap_or(1).min(1));
        Self { core, query, output, table: PhantomData }
    }

    fn giving<Q>(self, output: Output<Q>) -> First<'a, T, Q> {
        First::new(self.core, self.query, output)
    }

    read_options!(query.options);
}

impl<'a, T: Table> First<'a, T> {
    output_options!(First<'a, T>);
}

impl<'a, T, R: Send + 'static> IntoFuture for First<'a, T, R> {
    type Output = Result<Option<R>>;
    type IntoFuture = Pending<'a, Option<R>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { core, query, output: Output { picks, decode }, .. } = self;
        Box::pin(core.operation(query.verb).run(async move {
            let mut first = None;
            let mut collect = |picks: &Picks, cells: &[Option<&[u8]>]| {
                picks.decode(&core.layout, cells, decode).map(|row| first = Some(row))
            };
            core.read_all(query, picks, &mut collect).await?;
            Ok(first)
        }))
    }
}

/// A read of whether a query has any row. Awaiting it gives a `bool`.
#[must_use = "a read does nothing until it is awaited"]
pub struct Exists<'a> {
    pub(crate) core: &'a TableCore,
    pub(crate) query: Query,
}

impl Exists<'_> {
    read_options!(query.options);
}

impl<'a> IntoFuture for Exists<'a> {
    type Output = Result<bool>;
    type IntoFuture = Pending<'a, bool>;

    fn into_future(self) -> Self::IntoFuture {
        let first = First::<(), ()>::new(self.core, self.query, Output::nothing()).into_future();
        Box::pin(async { Ok(first.await?.is_some()) })
    }
}

/// A count of a query's rows. Awaiting it gives a `u64`.
///
/// In a partition it sends `SELECT COUNT(..)`, and so it does for a whole table without static columns on ScyllaDB 2026.1
/// and later, which counts on all shards at once. If that takes over 5 seconds, and in all other cases, it pages through the rows' keys, so that
/// no request outlasts the server's timeout however large the table is.
#[must_use = "a read does nothing until it is awaited"]
pub struct Count<'a> {
    pub(crate) core: &'a Arc<TableCore>,
    pub(crate) query: Query,
}

impl Count<'_> {
    read_options!(query.options);
}

impl<'a> IntoFuture for Count<'a> {
    type Output = Result<u64>;
    type IntoFuture = Pending<'a, u64>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { core, mut query } = self;
        query.verb = "count";
        if let Source::Partition(slice) = &mut query.source {
            slice.reversed = false;
        }
        if !query.is_scan() {
            return Box::pin(core.operation(query.verb).run(count_rows(core, query)));
        }
        Box::pin(async move {
            if let Source::Ring(range) = &query.source
                && core.executor.server.counts_in_parallel()
                && is_countable_by_server(&query)
                && query.fault.is_none()
                // The parallel count goes wrong on partitions that have only static cells.
                && core.has_static_columns(&query.options.start(&core.executor)).await.is_ok_and(|has| !has)
            {
                let mut at_once =
                    Query { options: query.options, ..Query::new("count", Ok(Source::Ring(range.clone()))) };
                at_once.options.server_timeout.get_or_insert(LONGEST_COUNT_AT_ONCE);
                match core.operation(query.verb).run(count_rows(core, at_once)).await {
                    Err(error) if error.is_transient() => {}
                    count => return count,
                }
            }
            ScanStream::new(core, query, Output::nothing(), None).try_fold(0, |count, ()| future::ok(count + 1)).await
        })
    }
}

const LONGEST_COUNT_AT_ONCE: Duration = Duration::from_secs(5);

fn is_countable_by_server(query: &Query) -> bool {
    query.filters.is_empty() && query.limit.is_none()
}

async fn count_rows(core: &TableCore, query: Query) -> Result<u64> {
    let (on_server, mut count) = (is_countable_by_server(&query), 0_u64);
    let picks = Picks::of(Selection::of(if on_server { Leading::Count } else { Leading::Key }));
    let mut add = |_: &Picks, cells: &[Option<&[u8]>]| {
        count = count.saturating_add(if on_server { counted(cells)? } else { 1 });
        Ok(())
    };
    core.read_all(query, picks, &mut add).await?;
    Ok(count)
}

fn counted(cells: &[Option<&[u8]>]) -> Result<u64> {
    let bytes = cells.first().copied().flatten().and_then(|bytes| bytes.try_into().ok());
    bytes.map(u64::from_be_bytes).ok_or_else(|| Error::new(ErrorKind::Decode, "the server's reply is not a count"))
}
