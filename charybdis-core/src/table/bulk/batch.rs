//! One request of a bulk write: how large it may be, where it goes, and sending it.

use std::sync::Arc;

use scylla::cluster::ClusterState;
use scylla::routing::Shard;
use scylla::statement::batch::BatchType;
use uuid::Uuid;

use super::pipeline::not_sent;
use crate::codec::Cells;
use crate::error::{Error, ErrorKind};
use crate::exec::Options;
use crate::table::core::TableCore;
use crate::table::write::{Write, commit, resolve_statics};

/// The node and shard that coordinate a partition's writes; `None` while a tablet's replicas are not known.
pub(crate) type Destination = Option<(Uuid, Option<Shard>)>;

impl TableCore {
    pub(crate) fn destination(&self, cluster: &ClusterState, token: i64) -> Destination {
        let (node, shard) = self.executor.first_replica(cluster, &self.keyspace, &self.spec().name, token)?;
        Some((node.host_id, shard))
    }

    /// An upper estimate of the size that the server measures for a row: each cell and element carries its own times.
    pub(crate) fn stored_size(&self, cells: &Cells) -> usize {
        let elements = self.layout.multi_cell.iter().filter_map(|column| cells.get(*column)?.first_chunk());
        let elements = elements.map(|count| u32::from_be_bytes(*count) as usize);
        let elements = elements.fold(0, usize::saturating_add).min(cells.byte_len());
        cells.byte_len() + 20 * (cells.len() + 1) + 40 * elements
    }
}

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
    pub writes: Vec<Write<'a>>,
    /// Each write's place in the input.
    pub places: Vec<usize>,
    /// The partitions that wait for this request.
    pub tokens: Vec<i64>,
    pub bytes: usize,
}

/// A request that has ended.
pub(crate) struct Sent {
    pub tokens: Vec<i64>,
    pub rows: usize,
    pub bytes: usize,
    pub failures: Vec<(usize, Arc<Error>)>,
}

impl BulkBatch<'_> {
    pub(crate) async fn send(mut self, options: Options) -> Sent {
        let mut sent = Sent { tokens: self.tokens, rows: self.writes.len(), bytes: self.bytes, failures: Vec::new() };
        let mut next = 0;
        while let Some(write) = self.writes.get(next) {
            match write.hooks.before(write).await {
                Ok(()) => next += 1,
                Err(veto) => {
                    self.writes.remove(next);
                    sent.failures.push((self.places.remove(next), Arc::new(veto)));
                }
            }
        }
        let Some(table) = self.writes.first().map(|write| write.table) else { return sent };
        let (mut most_rows, mut fatal) = (self.writes.len(), None);
        if most_rows > sent.tokens.len() {
            match table.rows_per_request(&table.executor.call(&options)).await {
                Ok(rows) => most_rows = most_rows.div_ceil(most_rows.div_ceil(rows)),
                Err(error) => fatal = Some(Arc::new(error)),
            }
        }
        // A refused part is halved until the rows at fault stand alone. First parts go first, to keep the order.
        let starts = (0..self.writes.len()).step_by(most_rows);
        let mut parts = Vec::from_iter(starts.rev().map(|start| start..self.writes.len().min(start + most_rows)));
        while let Some(part) = parts.pop() {
            let writes = &mut self.writes[part.clone()];
            let outcome = match (&fatal, resolve_statics(writes)) {
                (Some(error), _) => Err(Arc::clone(error)),
                (None, Ok(())) => {
                    commit(&table.executor.call(&options), writes, BatchType::Unlogged).await.map_err(Arc::new)
                }
                (None, refused) => refused.map_err(Arc::new),
            };
            match outcome.as_ref().map_err(|error| error.kind()) {
                Err(ErrorKind::InvalidRequest) if part.len() > 1 => {
                    let middle = part.start + part.len() / 2;
                    parts.extend([middle..part.end, part.start..middle]);
                    continue;
                }
                Ok(()) | Err(ErrorKind::InvalidRequest) => {}
                // Each later part would wait out a deadline of its own.
                Err(kind) => drop(fatal.get_or_insert_with(|| Arc::new(not_sent(kind)))),
            }
            for write in &*writes {
                write.hooks.after(write, outcome.as_ref().err().map(Arc::as_ref)).await;
            }
            if let Err(error) = outcome {
                sent.failures.extend(self.places[part].iter().map(|place| (*place, Arc::clone(&error))));
            }
        }
        sent
    }
}
