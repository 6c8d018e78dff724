//! Runs one process's conditional writes to a row one at a time.
//!
//! No condition can test a TTL, so only this keeps a call from writing back a lifetime that another has just changed.
//! It also spares the calls Paxos rounds that must fail.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::Call;
use crate::error::Result;

/// Far longer than a server works on a request.
const DOUBT_LASTS: Duration = Duration::from_secs(60);
/// Rows share these slots, which bounds their memory. A row that is wrongly in doubt only costs a larger write.
const DOUBT_SLOTS: u64 = 4096;

/// The locks of rows, each under the hash of its table and key.
#[derive(Default)]
pub(crate) struct RowLocks(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each lock that is in use, and how many calls hold it or wait for it.
    locks: HashMap<u64, (Arc<tokio::sync::Mutex<()>>, usize)>,
    in_doubt_until: HashMap<u64, Instant>,
}

impl RowLocks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a write that changes the row's lifetime was left unanswered a moment ago, and may still land.
    pub(crate) fn is_lifetime_in_doubt(&self, row: u64) -> bool {
        self.state().in_doubt_until.get(&(row % DOUBT_SLOTS)).is_some_and(|until| Instant::now() < *until)
    }
}

/// The lock of one row, held until it is dropped.
pub(crate) struct RowLock<'a> {
    locks: &'a RowLocks,
    row: u64,
    /// Set while a write that changes the row's lifetime is unanswered. Dropping the lock then puts the row in doubt.
    pub is_changing_lifetime: bool,
    _held: Option<OwnedMutexGuard<()>>,
}

impl<'a> Call<'a> {
    /// Waits for the lock of the row with this hash. Whoever needs several takes them in ascending order.
    pub(crate) async fn lock_row(&self, row: u64) -> Result<RowLock<'a>> {
        let locks = &self.executor.row_locks;
        let mutex = {
            let mut state = locks.state();
            let (mutex, users) = state.locks.entry(row).or_default();
            *users += 1;
            Arc::clone(mutex)
        };
        // Made before the wait, so that a call which is dropped there is counted out again.
        let mut lock = RowLock { locks, row, is_changing_lifetime: false, _held: None };
        lock._held = Some(self.within_deadline(mutex.lock_owned()).await?);
        Ok(lock)
    }
}

impl Drop for RowLock<'_> {
    fn drop(&mut self) {
        let mut state = self.locks.state();
        if self.is_changing_lifetime {
            state.in_doubt_until.insert(self.row % DOUBT_SLOTS, Instant::now() + DOUBT_LASTS);
        }
        match state.locks.get_mut(&self.row) {
            Some((_, users)) if *users > 1 => *users -= 1,
            _ => drop(state.locks.remove(&self.row)),
        }
    }
}
