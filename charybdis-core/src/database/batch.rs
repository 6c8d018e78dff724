//! Where batches start.

use super::Database;
use crate::table::{Batch, CounterBatch};

impl Database {
    /// Starts a batch of writes that take effect together, on any tables opened on these connections.
    ///
    /// Sends one logged `BATCH`. If a write is conditional, the batch costs a Paxos round and must keep to one partition.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// db.batch().with(messages.upsert(&message)).with(messages.delete(("drafts", 7))).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if two writes change one row and no timestamps order them, or if
    /// the batch is too large. Otherwise the error of the first write that is ruled out, or
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn batch(&self) -> Batch<'_> {
        Batch::new(&self.executor)
    }

    /// Starts a batch of counter increments.
    ///
    /// Sends one `COUNTER BATCH`, and never sends it twice. It is not atomic.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let view = |page| stats.increment(page, Stats::VIEWS, 1);
    /// db.counter_batch().with(view("/home")).with(view("/about")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`increment`](crate::TableManager::increment).
    pub fn counter_batch(&self) -> CounterBatch<'_> {
        CounterBatch::new(&self.executor)
    }
}
