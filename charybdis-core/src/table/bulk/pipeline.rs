//! Moves a bulk write's rows from its input, through the window, to the server.

use std::future::poll_fn;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered, StreamExt};

use super::batch::{BatchLimits, Sent};
use super::outcome::{Progress, Unwritten};
use super::window::Window;
use crate::decision::rejection::already_exists;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Options;
use crate::table::core::TableCore;
use crate::table::write::TableWrite;

/// Requests in flight for each node, unless the call says otherwise.
const REQUESTS_PER_NODE: usize = 32;
/// Rows to take from a ready input before letting other tasks run, the driver's among them.
const ROWS_PER_POLL: usize = 512;
/// So many refused rows mean that the fault is not in the rows, and their errors take memory.
const MAX_REFUSALS: usize = 10_000;
/// A conditional write is not retried, so one lost reply says little about the cluster. So many in a row do.
const MAX_UNKNOWN_IN_A_ROW: usize = 8;
/// How much memory the rows that `AlreadyExists` errors hold may take together.
const MAX_EXISTING_BYTES: usize = 16 << 20;

pub(crate) type ProgressCallback<'a> = Box<dyn FnMut(Progress) + Send + 'a>;

/// The settings of a bulk write.
pub(crate) struct Pipeline<'a> {
    pub table: &'a TableCore,
    pub options: Options,
    pub(crate) limits: BatchLimits,
    pub(crate) concurrency: Option<usize>,
    pub(crate) on_progress: Option<ProgressCallback<'a>>,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(table: &'a TableCore) -> Self {
        Self {
            table,
            options: Options::default(),
            limits: BatchLimits::quiet(table),
            concurrency: None,
            on_progress: None,
        }
    }

    /// Writes all of the input and gives the number of rows.
    pub(crate) async fn write_all(self, mut input: BoxStream<'a, Result<TableWrite<'a>>>) -> Result<usize> {
        let (progress, unwritten) = self.run(&mut input).await;
        unwritten.into_result(progress.written)
    }

    pub(crate) async fn run(self, input: &mut BoxStream<'a, Result<TableWrite<'a>>>) -> (Progress, Unwritten) {
        self.table.learn_tablets().await;
        let executor = &self.table.executor;
        let nodes = executor.cluster().node_count();
        let most_in_flight = self.concurrency.unwrap_or(REQUESTS_PER_NODE * nodes.clamp(1, 16)).max(1);
        let mut run = Run {
            window: Window::new(self.table, self.limits),
            in_flight: FuturesUnordered::new(),
            most_in_flight,
            allowed_in_flight: most_in_flight,
            overloads: executor.health.overloads(),
            calm_requests: 0,
            refusals: 0,
            unknown_in_a_row: 0,
            existing_bytes: 0,
            exists_without_row: None,
            taken: 0,
            input_ended: false,
            stopped_by: None,
            progress: Progress::default(),
            unwritten: Unwritten::default(),
            settings: self,
        };
        poll_fn(|context| run.poll(input, context)).await;
        run.finish()
    }
}

struct Run<'a> {
    settings: Pipeline<'a>,
    window: Window<'a>,
    in_flight: FuturesUnordered<BoxFuture<'a, Sent>>,
    most_in_flight: usize,
    allowed_in_flight: usize,
    /// The executor's count of overload replies when it was last looked at.
    overloads: usize,
    /// How many requests have ended since `allowed_in_flight` was last set.
    calm_requests: usize,
    refusals: usize,
    unknown_in_a_row: usize,
    existing_bytes: usize,
    /// The error that all rows share which exist, once `MAX_EXISTING_BYTES` is reached.
    exists_without_row: Option<Error>,
    taken: usize,
    input_ended: bool,
    /// The kind of failure that made going on pointless.
    stopped_by: Option<ErrorKind>,
    progress: Progress,
    unwritten: Unwritten,
}

impl<'a> Run<'a> {
    fn poll(&mut self, input: &mut BoxStream<'a, Result<TableWrite<'a>>>, context: &mut Context<'_>) -> Poll<()> {
        let input_is_ready = self.take_rows(input, context);
        // While rows keep coming, waiting makes better batches. Once they stall or the server runs short of work, it
        // only holds them back.
        while self.stopped_by.is_none() && self.in_flight.len() < self.allowed_in_flight {
            let waits = input_is_ready && self.in_flight.len() >= self.allowed_in_flight / 4;
            let request = self.window.take_full().or_else(|| if waits { None } else { self.window.take_oldest() });
            let Some(request) = request else { break };
            self.in_flight.push(Box::pin(request.send(self.settings.options)));
        }
        if self.in_flight.is_empty() && (self.input_ended || self.stopped_by.is_some()) {
            return Poll::Ready(());
        }
        let mut more_to_do = input_is_ready;
        while let Poll::Ready(Some(sent)) = self.in_flight.poll_next_unpin(context) {
            self.settle(sent);
            more_to_do = true;
        }
        if more_to_do {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// Takes some rows; true if more could be taken right away.
    fn take_rows(&mut self, input: &mut BoxStream<'a, Result<TableWrite<'a>>>, context: &mut Context<'_>) -> bool {
        // Rows that are encoded long before they can be sent drop out of the processor's cache meanwhile.
        let wanted = self.allowed_in_flight.saturating_sub(self.in_flight.len()) + 1;
        for _ in 0..ROWS_PER_POLL {
            if self.input_ended || self.stopped_by.is_some() || self.window.has_enough(wanted) {
                return false;
            }
            let Poll::Ready(next) = input.poll_next_unpin(context) else { return false };
            let Some(write) = next else {
                self.input_ended = true;
                return false;
            };
            match write.and_then(|mut write| write.check().map(|()| write)) {
                Ok(write) => self.window.push(write, self.taken),
                Err(error) => self.fail(self.taken, error),
            }
            self.taken += 1;
        }
        true
    }

    fn settle(&mut self, sent: Sent) {
        self.window.release(&sent.tokens, sent.rows, sent.bytes);
        self.progress.written += sent.rows - sent.failures.len();
        let is_unknown = sent.failures.iter().any(|(_, error)| error.kind() == ErrorKind::OutcomeUnknown);
        self.unknown_in_a_row = if is_unknown { self.unknown_in_a_row + 1 } else { 0 };
        if is_unknown && sent.timed_out {
            self.stopped_by.get_or_insert(ErrorKind::OutcomeUnknown);
        }
        sent.failures.into_iter().for_each(|(index, error)| self.fail(index, error));
        self.adapt_to_load();
        if let Some(report) = &mut self.settings.on_progress {
            report(self.progress);
        }
    }

    /// Halves the requests in flight on overload, and adds one after each round without. Adding one for each request
    /// would undo the halving before the next replies could repeat it.
    fn adapt_to_load(&mut self) {
        let overloads = self.settings.table.executor.health.overloads();
        self.calm_requests += 1;
        if std::mem::replace(&mut self.overloads, overloads) != overloads {
            (self.allowed_in_flight, self.calm_requests) = ((self.allowed_in_flight / 2).max(1), 0);
        } else if self.calm_requests >= self.allowed_in_flight {
            (self.allowed_in_flight, self.calm_requests) = ((self.allowed_in_flight + 1).min(self.most_in_flight), 0);
        }
    }

    fn fail(&mut self, index: usize, mut error: Error) {
        use ErrorKind::{AlreadyExists, Decode, InvalidRequest, OutcomeUnknown, Vetoed};
        let goes_on = match error.kind() {
            AlreadyExists => {
                self.existing_bytes += error.rejecting_row_size();
                if self.existing_bytes > MAX_EXISTING_BYTES {
                    let layout = &self.settings.table.layout;
                    error = self.exists_without_row.get_or_insert_with(|| already_exists(layout, None)).clone();
                }
                true
            }
            OutcomeUnknown => self.settings.limits.rows == 1 && self.unknown_in_a_row < MAX_UNKNOWN_IN_A_ROW,
            InvalidRequest | Vetoed | Decode => {
                self.refusals += 1;
                self.refusals <= MAX_REFUSALS
            }
            _ => false,
        };
        if !goes_on {
            self.stopped_by.get_or_insert(error.kind());
        }
        self.progress.failed += 1;
        self.unwritten.rows.push((index, error));
    }

    fn finish(mut self) -> (Progress, Unwritten) {
        if let Some(kind) = self.stopped_by {
            let not_sent = not_sent(kind);
            self.unwritten.rows.extend(self.window.into_unsent().map(|index| (index, not_sent.clone())));
            self.unwritten.unread_from = (!self.input_ended).then_some(self.taken);
        }
        self.unwritten.rows.sort_unstable_by_key(|(index, _)| *index);
        (self.progress, self.unwritten)
    }
}

pub(crate) fn not_sent(kind: ErrorKind) -> Error {
    let kind = if kind == ErrorKind::OutcomeUnknown { ErrorKind::Unavailable } else { kind };
    Error::new(kind, "not sent, since the bulk write gave up after another row's failure")
}
