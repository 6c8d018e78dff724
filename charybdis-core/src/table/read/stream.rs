//! Rows that a task of their own reads ahead.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, vec};

use futures::Stream;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::Instrument;

use crate::error::{Error, ErrorKind, Result};
use crate::table::builder::Pending;

/// How many finished pages wait for the consumer.
const PAGES_AHEAD: usize = 1;

/// The rows of one reply, each of which may have failed to decode.
pub(crate) type Decoded<R> = Vec<Result<R>>;

/// The consumer's end of a task that produces pages. The task starts when it is first polled, and stops with it.
pub(crate) struct Feed<P> {
    pages: mpsc::Receiver<P>,
    unstarted: Option<Pending<'static, ()>>,
    task: Option<JoinHandle<Result<()>>>,
}

impl<P> Feed<P> {
    pub(crate) fn new<F>(produce: impl FnOnce(mpsc::Sender<P>) -> F) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let (sender, pages) = mpsc::channel(PAGES_AHEAD);
        Self { pages, unstarted: Some(Box::pin(produce(sender).in_current_span())), task: None }
    }

    /// The next page. The producer's error comes after its last page, and ends the feed.
    pub(crate) fn poll_page(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<P>>> {
        if let Some(producer) = self.unstarted.take() {
            self.task = Some(tokio::spawn(producer));
        }
        if let Some(page) = ready!(self.pages.poll_recv(cx)) {
            return Poll::Ready(Some(Ok(page)));
        }
        let Some(task) = &mut self.task else { return Poll::Ready(None) };
        let outcome = ready!(Pin::new(task).poll(cx));
        self.task = None;
        Poll::Ready(match outcome.map_err(|stopped| stopped.try_into_panic()) {
            Ok(outcome) => outcome.err().map(Err),
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Some(Err(Error::new(ErrorKind::Unavailable, "the runtime shut down during the read"))),
        })
    }
}

impl<P> Drop for Feed<P> {
    fn drop(&mut self) {
        self.task.iter().for_each(JoinHandle::abort);
    }
}

/// The rows of a read, in bounded memory. It borrows nothing, fetches the next page while you work on this one, and
/// stops when it is dropped.
///
/// A failed request is retried from where it started, so no row is skipped or repeated. If it keeps failing, its error
/// is the last item. A row that does not decode is an error in that row's place, and the stream goes on.
#[must_use = "a stream does nothing until it is polled"]
pub struct RowStream<R> {
    rows: vec::IntoIter<Result<R>>,
    feed: Feed<Decoded<R>>,
}

impl<R> RowStream<R> {
    pub(crate) fn new<F>(produce: impl FnOnce(mpsc::Sender<Decoded<R>>) -> F) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self { rows: Vec::new().into_iter(), feed: Feed::new(produce) }
    }
}

impl<R> Stream for RowStream<R> {
    type Item = Result<R>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<R>>> {
        loop {
            if let Some(row) = self.rows.next() {
                return Poll::Ready(Some(row));
            }
            let Some(page) = ready!(self.feed.poll_page(cx)?) else { return Poll::Ready(None) };
            self.rows = page.into_iter();
        }
    }
}

/// Gives a `Stream` of rows what its users need without the `futures` crate.
macro_rules! row_stream {
    ($stream:ident) => {
        impl<R> $stream<R> {
            /// The next row, or `None` at the end. Dropping the future loses no row.
            pub async fn next(&mut self) -> Option<Result<R>> {
                futures::StreamExt::next(self).await
            }

            /// As [`next`](Self::next), for `while let Some(row) = rows.try_next().await?`.
            pub async fn try_next(&mut self) -> Result<Option<R>> {
                self.next().await.transpose()
            }
        }

        impl<R> Unpin for $stream<R> {}

        impl<R> fmt::Debug for $stream<R> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($stream)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use row_stream;

row_stream!(RowStream);
