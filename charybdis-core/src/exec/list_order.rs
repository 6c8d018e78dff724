//! Keeps appends to a list in the order in which they were awaited.
//!
//! Cassandra orders an element by the millisecond and a counter, of which plain and conditional writes each have their
//! own. So an append waits out the millisecond in which a write of the other kind ended.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

const TICK: Duration = Duration::from_millis(1);

pub(crate) struct ListOrder {
    start: Instant,
    /// For plain and for conditional writes, the microseconds from `start` until the last one is a tick old.
    settled: [AtomicU64; 2],
}

impl ListOrder {
    pub(super) fn new() -> Self {
        Self { start: Instant::now(), settled: Default::default() }
    }

    /// Notes the end of a write that may have put elements in a list.
    pub(crate) fn note_write(&self, is_conditional: bool) {
        let settled = (self.start.elapsed() + TICK).as_micros() as u64;
        self.settled[usize::from(is_conditional)].fetch_max(settled, Relaxed);
    }

    pub(crate) async fn wait_to_append(&self, is_conditional: bool) {
        let settled = self.start + Duration::from_micros(self.settled[usize::from(!is_conditional)].load(Relaxed));
        if settled > Instant::now() {
            sleep_until(settled).await;
        }
    }
}
