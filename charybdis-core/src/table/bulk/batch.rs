//! One request of a bulk write: how large it may be, and sending it.

use super::pipeline::not_sent;
use crate::decision::batch::rows_per_request;
use crate::error::{Error, ErrorKind};
use crate::exec::{BatchType, Options};
use crate::table::core::TableCore;
use crate::table::write::{TableWrite, commit, leave_out_superseded_statics};

/// How much one request may hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BatchLimits {
    pub rows: usize,
    /// For rows of one partition, which the server takes as one write.
    pub partition_bytes: usize,
    pub partitions: usize,
    /// For rows of several partitions.
    pub mixed_bytes: usize,
}

impl BatchLimits {
    /// The largest requests that the server logs no warning for.
    pub(crate) fn quiet(table: &TableCore) -> Self {
        let (partitions, mixed_bytes) = table.executor.server.quiet_batch();
        Self { rows: 500, partition_bytes: 256 << 10, partitions, mixed_bytes }
    }

    pub(crate) const ONE_ROW: Self = Self { rows: 1, partition_bytes: 0, partitions: 1, mixed_bytes: 0 };
}

/// Rows to send together. No two have the same key.
#[derive(Default)]
pub(crate) struct BulkBatch<'a> {
    pub writes: Vec<TableWrite<'a>>,
    /// Each write's index in the input.
    pub indexes: Vec<usize>,
    /// The partitions that wait for this request.
    pub tokens: Vec<i64>,
    pub bytes: usize,
}

/// A request that has ended.
pub(crate) struct Sent {
    pub tokens: Vec<i64>,
    pub rows: usize,
    pub bytes: usize,
    pub failures: Vec<(usize, Error)>,
    /// Whether it ran until its deadline.
    pub timed_out: bool,
}

impl BulkBatch<'_> {
    pub(crate) async fn send(mut self, options: Options) -> Sent {
        let mut sent = Sent {
            tokens: self.tokens,
            rows: self.writes.len(),
            bytes: self.bytes,
            failures: Vec::new(),
            timed_out: false,
        };
        let mut next = 0;
        while let Some(write) = self.writes.get(next) {
            match write.hooks.before(write).await {
                Ok(()) => next += 1,
                Err(veto) => {
                    self.writes.remove(next);
                    sent.failures.push((self.indexes.remove(next), veto));
                }
            }
        }
        let Some(table) = self.writes.first().map(|write| write.table) else { return sent };
        let (mut most_rows, mut fatal) = (self.writes.len(), None);
        if most_rows > sent.tokens.len() {
            match table.facts(&table.executor.call(&options)).await {
                Ok(facts) => most_rows = most_rows.div_ceil(most_rows.div_ceil(rows_per_request(&facts))),
                Err(error) => fatal = Some(error),
            }
        }
        // A refused part is halved until the rows at fault stand alone. First parts go first, to keep the order.
        let starts = (0..self.writes.len()).step_by(most_rows);
        let mut parts = Vec::from_iter(starts.rev().map(|start| start..self.writes.len().min(start + most_rows)));
        while let Some(part) = parts.pop() {
            let (writes, call) = (&mut self.writes[part.clone()], table.executor.call(&options));
            let outcome = match fatal.clone().map_or_else(|| leave_out_superseded_statics(writes), Err) {
                Ok(()) => commit(&call, writes, BatchType::Unlogged, None).await.map(drop),
                refused => refused,
            };
            sent.timed_out |= outcome.is_err() && call.remaining().is_zero();
            match outcome.as_ref().map_err(|error| error.kind()) {
                Err(ErrorKind::InvalidRequest) if part.len() > 1 => {
                    let middle = part.start + part.len() / 2;
                    parts.extend([middle..part.end, part.start..middle]);
                    continue;
                }
                Ok(()) | Err(ErrorKind::InvalidRequest) => {}
                // Each later part would wait out a deadline of its own.
                Err(kind) => drop(fatal.get_or_insert_with(|| not_sent(kind))),
            }
            for write in &*writes {
                write.hooks.after(write, outcome.as_ref().err()).await;
            }
            if let Err(error) = outcome {
                sent.failures.extend(self.indexes[part].iter().map(|index| (*index, error.clone())));
            }
        }
        sent
    }
}
