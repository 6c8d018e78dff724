//! What recent replies say about the cluster's load.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Health {
    overloads: AtomicUsize,
    slow_conditional_micros: AtomicU64,
}

impl Health {
    pub(super) fn note_overload(&self) {
        self.overloads.fetch_add(1, Relaxed);
    }

    /// How many replies so far have said that the server is overloaded.
    pub(crate) fn overloads(&self) -> usize {
        self.overloads.load(Relaxed)
    }

    pub(crate) fn note_conditional_write(&self, took: Duration) {
        let (known, micros) = (self.slow_conditional_micros.load(Relaxed), took.as_micros() as u64);
        self.slow_conditional_micros.store(micros.max(known - known / 32), Relaxed);
    }

    /// How long the slowest of the last few dozen conditional writes took.
    pub(crate) fn slow_conditional_write(&self) -> Duration {
        Duration::from_micros(self.slow_conditional_micros.load(Relaxed))
    }
}
