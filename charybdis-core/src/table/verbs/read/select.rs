//! The builder of every read of many rows, and the ways to get its result.

use std::marker::PhantomData;
use std::sync::Arc;

use super::endings::{Count, Exists, First};
use crate::codec::Layout;
use crate::error::Result;
use crate::model::Table;
use crate::table::builder::Pending;
use crate::table::core::TableCore;
use crate::table::read::options::read_options;
use crate::table::read::output::{Output, Picks, output_options};
use crate::table::read::page_size::PageSize;
use crate::table::read::paging::envelope::check_key;
use crate::table::read::paging::page::{Cursor, Page, PageRequest};
use crate::table::read::query::Query;
use crate::table::read::reader::Reader;
use crate::table::read::scan::ScanStream;
use crate::table::read::stream::RowStream;

/// A read of many rows of table `T`, each of which becomes an `R`. Awaiting it gives a `Vec<R>`.
///
/// `S` says where the rows come from, and with that how they can be restricted: [`InPartition`](super::InPartition)
/// for `select`, [`ByIndex`](super::ByIndex) for `find_by` and [`WholeTable`](super::WholeTable) for `scan`.
#[must_use = "a read does nothing until it is awaited"]
pub struct Select<'a, T, S, R = T> {
    pub(crate) core: &'a Arc<TableCore>,
    pub(crate) query: Query,
    pub(crate) output: Output<R>,
    state: PhantomData<fn() -> (T, S)>,
}

impl<'a, T: Table, S> Select<'a, T, S> {
    pub(crate) fn new(core: &'a Arc<TableCore>, query: Query) -> Self {
        Self { core, query, output: Output::row(), state: PhantomData }
    }

    output_options!(Select<'a, T, S>);
}

impl<'a, T: Table, S, R: Send + 'static> Select<'a, T, S, R> {
    fn giving<Q>(self, output: Output<Q>) -> Select<'a, T, S, Q> {
        Select { core: self.core, query: self.query, output, state: PhantomData }
    }

    /// Changes the query, and keeps an error for the await.
    pub(crate) fn with<Z>(mut self, change: impl FnOnce(&mut Query, &Layout) -> Result<()>) -> Select<'a, T, Z, R> {
        self.query.change(|query| change(query, &self.core.layout));
        Select { core: self.core, query: self.query, output: self.output, state: PhantomData }
    }

    read_options!(query.options);

    /// Stops after this many rows. With [`page`](Self::page), it counts the rows of all pages together.
    pub fn limit(mut self, rows: usize) -> Self {
        self.query.limit = Some(rows);
        self
    }

    /// Leaves out the rows that do not fit their struct, where otherwise the first of them fails the call. They count
    /// toward neither a limit nor a page's size. Each is logged as a warning, and a page has their errors in
    /// [`skipped`](Page::skipped).
    pub fn skip_undecodable(mut self) -> Self {
        self.query.options.skips_undecodable = true;
        self
    }

    /// Reads only the first row. Awaiting gives `None` if there is none.
    pub fn first(self) -> First<'a, T, R> {
        First::new(self.core, self.query, self.output)
    }

    /// Counts the rows.
    pub fn count(self) -> Count<'a> {
        Count { core: self.core, query: self.query }
    }

    /// Tells whether there is any row, and reads no more than its key.
    pub fn exists(self) -> Exists<'a> {
        Exists { core: self.core, query: self.query }
    }

    /// Reads `size` rows, from the start or from the cursor of the page before. The size may change between pages.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) unless the size is from 1 to 10,000, and
    /// [`InvalidCursor`](crate::ErrorKind::InvalidCursor) if the cursor is not from the same query.
    pub fn page(self, size: usize, cursor: Option<Cursor>) -> Pending<'a, Page<R>> {
        let Self { core, query, output: Output { picks, decode }, .. } = self;
        let request = PageRequest { size, cursor, check_key: check_key::<T> };
        Box::pin(core.operation(query.verb).run(async move {
            let mut rows = Vec::new();
            let mut collect = |picks: &Picks, cells: &[Option<&[u8]>]| {
                picks.decode(&core.layout, cells, decode).map(|row| rows.push(row))
            };
            let (next, skipped) = core.read_page(query, picks, request, &mut collect).await?;
            Ok(Page { rows, next, skipped })
        }))
    }

    /// The rows in order, read by one request at a time.
    pub(crate) fn ordered_stream(self) -> RowStream<R> {
        let (core, query, Output { picks, decode }) = (Arc::clone(self.core), self.query, self.output);
        RowStream::new(|pages| async move {
            let (operation, layout, limit) = (core.operation(query.verb), &*core.layout, query.limit);
            let read = async {
                let (query, source) = query.check(layout, picks)?;
                let size = PageSize::streamed(&core.executor.server);
                let mut reader = Reader::new(&core, &query, source.into_steps(layout), size, limit);
                while !reader.is_done() && !pages.is_closed() {
                    let mut rows = Vec::new();
                    let mut visit = |cells: &[Option<&[u8]>]| {
                        rows.push(query.stream_item(layout, cells, decode, operation)?);
                        Ok(())
                    };
                    reader.read_page(&query.options.start(&core.executor), &mut visit).await?;
                    pages.send(rows).await.ok();
                }
                Ok(())
            };
            operation.run(read).await
        })
    }
}

impl<'a, T, S, R: Send + 'static> IntoFuture for Select<'a, T, S, R> {
    type Output = Result<Vec<R>>;
    type IntoFuture = Pending<'a, Vec<R>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { core, query, output, .. } = self;
        if query.is_scan() {
            return Box::pin(futures::TryStreamExt::try_collect(ScanStream::new(core, query, output, None)));
        }
        let Output { picks, decode } = output;
        Box::pin(core.operation(query.verb).run(async move {
            let mut rows = Vec::new();
            let mut collect = |picks: &Picks, cells: &[Option<&[u8]>]| {
                picks.decode(&core.layout, cells, decode).map(|row| rows.push(row))
            };
            core.read_all(query, picks, &mut collect).await?;
            Ok(rows)
        }))
    }
}
