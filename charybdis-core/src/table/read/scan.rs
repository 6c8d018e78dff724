//! Reads token ranges side by side, and keeps track of which rows have been handed out.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::{fmt, vec};

use futures::Stream;
use futures::future::try_join_all;
use tokio::sync::mpsc::Sender;

use super::output::{Decode, Output};
use super::page_size::PageSize;
use super::paging::checkpoint::Checkpoint;
use super::paging::envelope;
use super::paging::envelope::{CheckKey, Fingerprint};
use super::query::token_range::{Position, TokenRange};
use super::query::{Query, Source};
use super::reader::{CheckedQuery, Reader, Steps};
use super::stream::{Decoded, Feed, row_stream};
use crate::codec::{Cells, Layout};
use crate::error::{Error, Result};
use crate::exec::{Call, Cluster, Route};
use crate::table::core::TableCore;

/// By default a scan runs this many requests for each of Cassandra's nodes, or one for each of ScyllaDB's shards.
const REQUESTS_PER_NODE: usize = 4;
const DEFAULT_REQUESTS: (usize, usize) = (8, 64);
/// More ranges than requests keep all requests busy until the end.
const RANGES_PER_REQUEST: usize = 2;
/// The size on the wire of all pages that are being read at once.
const BYTES_IN_FLIGHT: usize = 6 << 20;

/// The rows of a scan, in no particular order and in bounded memory. It behaves as a [`RowStream`](crate::table::RowStream)
/// does, and can also say how far it has come.
#[must_use = "a stream does nothing until it is polled"]
pub struct ScanStream<R> {
    feed: Feed<ScanPage<R>>,
    rows: vec::IntoIter<Result<R>>,
    /// Where `rows` came from.
    origin: Option<Origin>,
    /// What is left of each range, before `rows`.
    left: Vec<Option<TokenRange>>,
    layout: Arc<Layout>,
    fingerprint: Fingerprint,
}

struct ScanPage<R> {
    rows: Decoded<R>,
    origin: Origin,
}

struct Origin {
    /// `None` for the first page, which is read from all ranges as one.
    range: Option<usize>,
    /// The primary keys of the page's rows, one after another.
    keys: Cells,
    ends_range: bool,
}

impl Origin {
    /// Takes all but the last `unread` rows of the page off what is left.
    fn settle(&self, layout: &Layout, left: &mut [Option<TokenRange>], unread: usize) {
        let ranges = self.range.map_or(0..left.len(), |range| range..range + 1);
        let last_read = self.keys.len().checked_sub((unread + 1) * layout.key_len);
        let reached =
            last_read.map(|start| Position::of_row(layout, (start..self.keys.len()).map(|cell| self.keys.get(cell))));
        for range in left.get_mut(ranges).unwrap_or_default() {
            match &reached {
                _ if self.ends_range && unread == 0 => *range = None,
                Some(reached) => *range = range.take().and_then(|range| range.rest_after(reached)),
                None => {}
            }
        }
    }
}

impl<R: Send + 'static> ScanStream<R> {
    pub(crate) fn new(
        core: &Arc<TableCore>,
        mut query: Query,
        output: Output<R>,
        checkpoint: Option<(Checkpoint, CheckKey)>,
    ) -> Self {
        let fingerprint = envelope::fingerprint(core, &query);
        let whole = if let Source::Ring(span) = &query.source { span.clone() } else { TokenRange::WHOLE };
        let (mut ranges, is_whole) = (vec![whole.clone()], checkpoint.is_none());
        if let Some((checkpoint, check_key)) = checkpoint {
            query.change(|query| match query.limit {
                Some(_) => Err(Error::invalid("a scan with a limit cannot be resumed; read it by `page`")),
                None => checkpoint.open(&core.layout, fingerprint, &whole, check_key).map(|left| ranges = left),
            });
        }
        let cluster = core.executor.cluster();
        // The first rows in the table's order are the cheapest way to a limit, and the same every time.
        let workers = if query.limit.is_some() { 1 } else { query.concurrency.unwrap_or_else(|| requests(&cluster)) };
        if query.limit.is_none() {
            let mut cuts = whole.even_cuts(workers * RANGES_PER_REQUEST);
            cuts.extend(cluster.ownership_boundaries(&core.keyspace, &core.spec().name));
            ranges = ranges.into_iter().flat_map(|range| range.cut(&cuts)).collect();
        }
        let left: Vec<_> = ranges.into_iter().map(Some).collect();
        let ranges = left.clone();
        let (layout, core) = (Arc::clone(&core.layout), Arc::clone(core));
        let feed = Feed::new(|pages| async move {
            let (verb, limit, Output { picks, decode }) = (query.verb, query.limit, output);
            let scan = async {
                let (query, _) = query.check(&core.layout, picks)?;
                let page_bytes = BYTES_IN_FLIGHT / workers;
                let size = PageSize::sharing(&core.executor.server, page_bytes);
                let mut scan = Scan { core: &core, query, ranges, next: AtomicUsize::new(0), size, limit, verb };
                if is_whole && limit.is_none() {
                    scan.begin(whole, decode, &pages).await?;
                }
                try_join_all((0..workers).map(|_| scan.work(decode, &pages))).await.map(drop)
            };
            core.operation(verb).run(scan).await
        });
        Self { feed, rows: Vec::new().into_iter(), origin: None, left, layout, fingerprint }
    }
}

impl<R> ScanStream<R> {
    /// Marks every row handed out so far as done. Take it after you have dealt with those rows, store it, and give it
    /// to [`resume`](crate::table::Select::resume) after a crash or an error: that scan reads exactly the other rows.
    pub fn checkpoint(&self) -> Checkpoint {
        let mut left = self.left.clone();
        if let Some(origin) = &self.origin {
            origin.settle(&self.layout, &mut left, self.rows.len());
        }
        Checkpoint::new(self.fingerprint, left.into_iter().flatten())
    }
}

impl<R> Stream for ScanStream<R> {
    type Item = Result<R>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<R>>> {
        let this = self.get_mut();
        loop {
            if let Some(row) = this.rows.next() {
                return Poll::Ready(Some(row));
            }
            if let Some(origin) = this.origin.take() {
                origin.settle(&this.layout, &mut this.left, 0);
            }
            let Some(page) = ready!(this.feed.poll_page(cx)?) else { return Poll::Ready(None) };
            (this.rows, this.origin) = (page.rows.into_iter(), Some(page.origin));
        }
    }
}

row_stream!(ScanStream);

fn requests(cluster: &Cluster<'_>) -> usize {
    let (fewest, most) = DEFAULT_REQUESTS;
    cluster.shard_counts().map(|shards| shards.unwrap_or(REQUESTS_PER_NODE)).sum::<usize>().clamp(fewest, most)
}

/// What the workers of one scan share.
struct Scan<'a> {
    core: &'a TableCore,
    query: CheckedQuery,
    /// In the ring's order, in which they are also taken. That keeps a checkpoint short.
    /// `None` for one that has been read.
    ranges: Vec<Option<TokenRange>>,
    next: AtomicUsize,
    size: PageSize,
    limit: Option<usize>,
    verb: &'static str,
}

impl Scan<'_> {
    /// Reads one page of all ranges as one, which for a small table is all of it.
    async fn begin<R: Send>(
        &mut self,
        whole: TokenRange,
        decode: Decode<R>,
        pages: &Sender<ScanPage<R>>,
    ) -> Result<()> {
        let mut reader = Reader::new(self.core, &self.query, Steps::default(), self.size, None);
        reader.steps.read_range_first(&self.core.layout, whole);
        let page = self.read_page(&mut reader, None, Route::Usual, decode).await?;
        self.size = reader.page_size();
        page.origin.settle(&self.core.layout, &mut self.ranges, 0);
        _ = pages.send(page).await;
        if self.ranges.iter().any(Option::is_some) {
            self.core.learn_tablets().await;
        }
        Ok(())
    }

    /// Reads ranges until none is left.
    async fn work<R: Send>(&self, decode: Decode<R>, pages: &Sender<ScanPage<R>>) -> Result<()> {
        let mut reader = Reader::new(self.core, &self.query, Steps::default(), self.size, self.limit);
        while !reader.is_at_limit() {
            let range = self.next.fetch_add(1, Relaxed);
            let Some(span) = self.ranges.get(range) else { break };
            let Some(span) = span else { continue };
            reader.steps.read_range_first(&self.core.layout, span.clone());
            let route = self.route(range, span);
            loop {
                if pages.send(self.read_page(&mut reader, Some(range), route.clone(), decode).await?).await.is_err() {
                    return Ok(());
                }
                if reader.is_done() {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn read_page<R: Send>(
        &self,
        reader: &mut Reader<'_>,
        range: Option<usize>,
        route: Route,
        decode: Decode<R>,
    ) -> Result<ScanPage<R>> {
        let Self { core, query, .. } = self;
        let (layout, operation) = (&*core.layout, core.operation(self.verb));
        let (mut rows, mut keys) = (Vec::new(), Cells::default());
        let mut visit = |cells: &[Option<&[u8]>]| {
            rows.push(query.stream_item(layout, cells, decode, operation)?);
            keys.extend(cells.iter().copied().take(layout.key_len));
            Ok(())
        };
        reader.read_page(&Call { route, ..query.options.start(&core.executor) }, &mut visit).await?;
        Ok(ScanPage { rows, origin: Origin { range, keys, ends_range: reader.is_done() && !reader.is_at_limit() } })
    }

    /// Neighbouring ranges go to different replicas.
    fn route(&self, range: usize, span: &TokenRange) -> Route {
        let cluster = self.core.executor.cluster();
        let replicas: Vec<_> = cluster.replicas(&self.core.keyspace, &self.core.spec().name, span.end).collect();
        replicas.get(range % replicas.len().max(1)).cloned().map_or(Route::Usual, Route::To)
    }
}
