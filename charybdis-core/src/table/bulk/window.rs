//! The rows that a bulk write holds, and how they are grouped into requests.
//!
//! Each partition has a queue, and at most one request in flight. With no key twice in a request, that keeps
//! writes to one row in the order given and never mixes their cells.

use std::collections::{HashMap, VecDeque};

use quick_cache::DefaultHashBuilder;
use smallvec::SmallVec;

use super::batch::{BatchLimits, BulkBatch};
use crate::exec::{Cluster, Replica, token_of};
use crate::table::core::TableCore;
use crate::table::write::TableWrite;

/// The window is full at this many rows or bytes, counting those in flight. The more it holds, the more rows of a
/// partition it finds in an input that is not sorted.
const MAX_ROWS: usize = 32_768;
const MAX_BYTES: usize = 16 << 20;
/// Beyond this, a row of a batch costs the server no less. A queue sends more only if they piled up while it waited.
const ROWS_WORTH_A_REQUEST: usize = 100;

/// Of the requests for tablets that are not known, so many, and then every other one, hold a single partition.
const FIRST_LESSONS: usize = 32;

struct Row<'a> {
    write: TableWrite<'a>,
    index: usize,
    bytes: usize,
}

#[derive(Default)]
struct Queue<'a> {
    rows: SmallVec<Box<Row<'a>>, 2>,
    bytes: usize,
    busy: bool,
    /// Whether its last request ended at a repeated key, so that its length says little about its next one.
    repeats_keys: bool,
}

/// The first rows of a queue, which can share a request.
struct Front {
    rows: usize,
    bytes: usize,
    ends_at_repeat: bool,
}

pub(crate) struct Window<'a> {
    table: &'a TableCore,
    cluster: Cluster<'a>,
    limits: BatchLimits,
    queues: HashMap<i64, Queue<'a>, DefaultHashBuilder>,
    /// Queues that fill a request by themselves. Here and in `waiting`, a queue that has since been sent is passed over.
    full: VecDeque<i64>,
    /// The other idle queues, oldest first, by where they go.
    waiting: VecDeque<(Option<Replica>, VecDeque<i64>)>,
    rows: usize,
    bytes: usize,
    /// How many requests have been taken whose coordinator was not known.
    unrouted: usize,
}

impl<'a> Window<'a> {
    pub(crate) fn new(table: &'a TableCore, limits: BatchLimits) -> Self {
        let cluster = table.executor.cluster();
        let (full, waiting) = Default::default();
        Self { table, cluster, limits, queues: HashMap::default(), full, waiting, rows: 0, bytes: 0, unrouted: 0 }
    }

    /// Whether there is no room for more rows, or no use for them before so many requests have been taken.
    pub(crate) fn has_enough(&self, requests: usize) -> bool {
        self.rows >= MAX_ROWS || self.bytes >= MAX_BYTES || self.full.len() >= requests
    }

    pub(crate) fn push(&mut self, write: TableWrite<'a>, index: usize) {
        let token = token_of(write.key(self.table.layout.partition_len));
        let bytes = self.table.stored_size(&write.cells);
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes);
        let queue = self.queues.entry(token).or_default();
        let (was_empty, was_full) = (queue.rows.is_empty(), queue.fills(&self.limits));
        queue.rows.push(Box::new(Row { write, index, bytes }));
        queue.bytes += bytes;
        if !queue.busy && (was_empty || (!was_full && queue.fills(&self.limits))) {
            self.list(token);
        }
    }

    /// Queues an idle queue that has rows.
    fn list(&mut self, token: i64) {
        if self.queues.get(&token).is_some_and(|queue| queue.fills(&self.limits)) {
            return self.full.push_back(token);
        }
        let coordinator = self.table.coordinator(&self.cluster, token);
        match self.waiting.iter_mut().find(|(known, _)| *known == coordinator) {
            Some((_, tokens)) => tokens.push_back(token),
            None => self.waiting.push_back((coordinator, VecDeque::from([token]))),
        }
    }

    /// The next request that more rows could not make any better.
    pub(crate) fn take_full(&mut self) -> Option<BulkBatch<'a>> {
        while let Some(token) = self.full.pop_front() {
            if let Some(queue) = self.queues.get_mut(&token).filter(|queue| !queue.busy) {
                let mut request = BulkBatch::default();
                queue.move_into(&mut request, token, queue.front(&self.limits));
                return Some(request);
            }
        }
        None
    }

    /// A request of the oldest rows of the next coordinator, each of which gets an equal share.
    pub(crate) fn take_oldest(&mut self) -> Option<BulkBatch<'a>> {
        while let Some((coordinator, mut tokens)) = self.waiting.pop_front() {
            // The driver learns a tablet's replicas only from a request that is not a batch.
            self.unrouted += usize::from(coordinator.is_none());
            let teaches = coordinator.is_none() && (self.unrouted < FIRST_LESSONS || self.unrouted.is_multiple_of(2));
            let partitions = if teaches { 1 } else { self.limits.partitions };
            let mut request = BulkBatch::default();
            while let Some(&token) = tokens.front() {
                if let Some(queue) = self.queues.get_mut(&token).filter(|queue| !queue.busy) {
                    let front = queue.front(&self.limits);
                    let fits = request.tokens.len() < partitions
                        && request.writes.len() + front.rows <= self.limits.rows
                        && request.bytes + front.bytes <= self.limits.mixed_bytes;
                    if !fits && !request.writes.is_empty() {
                        break;
                    }
                    queue.move_into(&mut request, token, front);
                }
                tokens.pop_front();
            }
            if !tokens.is_empty() {
                self.waiting.push_back((coordinator, tokens));
            }
            if !request.writes.is_empty() {
                return Some(request);
            }
        }
        None
    }

    /// Frees the room and the queues of a request that has ended.
    pub(crate) fn release(&mut self, tokens: &[i64], rows: usize, bytes: usize) {
        (self.rows, self.bytes) = (self.rows - rows, self.bytes - bytes);
        self.cluster = self.table.executor.cluster();
        for token in tokens {
            match self.queues.get_mut(token) {
                Some(queue) if !queue.rows.is_empty() => {
                    queue.busy = false;
                    self.list(*token);
                }
                _ => drop(self.queues.remove(token)),
            }
        }
        // An input of full queues never takes from `waiting`, which would otherwise grow with it.
        if self.waiting.iter().map(|(_, tokens)| tokens.len()).sum::<usize>() > 2 * MAX_ROWS {
            let mut listed = std::collections::HashSet::new();
            for (_, tokens) in &mut self.waiting {
                tokens.retain(|token| self.queues.get(token).is_some_and(|queue| !queue.busy) && listed.insert(*token));
            }
        }
    }

    /// The indexes of the rows that were never sent.
    pub(crate) fn into_unsent(self) -> impl Iterator<Item = usize> {
        self.queues.into_values().flat_map(|queue| queue.rows).map(|row| row.index)
    }
}

impl<'a> Queue<'a> {
    fn fills(&self, limits: &BatchLimits) -> bool {
        !self.rows.is_empty()
            && !self.repeats_keys
            && (self.rows.len() >= limits.rows.min(ROWS_WORTH_A_REQUEST) || self.bytes >= limits.partition_bytes)
    }

    /// The rows up to the limits, or to a key that is already among them.
    fn front(&self, limits: &BatchLimits) -> Front {
        let (mut sorted, mut bytes, mut ends_at_repeat) = (SmallVec::<&TableWrite<'_>, 16>::new(), 0, false);
        for row in self.rows.iter().take(limits.rows) {
            let search = match sorted.last() {
                Some(greatest) if greatest.compare_rows(&row.write).is_lt() => Err(sorted.len()),
                _ => sorted.binary_search_by(|earlier| earlier.compare_rows(&row.write)),
            };
            ends_at_repeat = search.is_ok();
            match search {
                Err(index) if sorted.is_empty() || bytes + row.bytes <= limits.partition_bytes => {
                    sorted.insert(index, &row.write);
                }
                _ => break,
            }
            bytes += row.bytes;
        }
        Front { rows: sorted.len(), bytes, ends_at_repeat }
    }

    fn move_into(&mut self, request: &mut BulkBatch<'a>, token: i64, front: Front) {
        request.writes.reserve(front.rows);
        request.indexes.reserve(front.rows);
        for row in self.rows.drain(..front.rows) {
            request.indexes.push(row.index);
            request.writes.push(row.write);
        }
        request.tokens.push(token);
        request.bytes += front.bytes;
        self.bytes -= front.bytes;
        (self.busy, self.repeats_keys) = (true, front.ends_at_repeat);
    }
}
