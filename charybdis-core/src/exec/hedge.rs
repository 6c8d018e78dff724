//! Decides when a request that is slow to be answered is sent to another node as well.
//!
//! Slowness alone starts a survey of the nodes. A copy goes out if that finds one of them silent, so a cluster that is
//! healthy, or overloaded throughout, gets almost none.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::Call;
use crate::cql::Effect;

/// A request that takes longer than this starts a survey.
pub(super) const SLOW: Duration = Duration::from_millis(50);
const BETWEEN_LOOKS: Duration = Duration::from_millis(150);
/// After this long a copy is paid for from the budget. One stalled shard or connection does not make its node silent.
const VERY_SLOW: Duration = Duration::from_millis(500);
/// A server gives up on a read after this long by default, so a longer silence means a lost reply.
const LONGEST_READ_SILENCE: Duration = Duration::from_secs(5);
/// The budget allows one copy for this many requests, and saves up for at most `MOST_COPIES`.
const REQUESTS_PER_COPY: usize = 100;
const MOST_COPIES: usize = 50;

/// Counts the requests that no copy has been paid with.
#[derive(Default)]
pub(super) struct Budget(AtomicUsize);

impl Budget {
    pub(super) fn note_request(&self) {
        if self.0.load(Relaxed) < REQUESTS_PER_COPY * MOST_COPIES {
            self.0.fetch_add(1, Relaxed);
        }
    }

    fn pay_for_copy(&self) -> bool {
        self.0.try_update(Relaxed, Relaxed, |requests| requests.checked_sub(REQUESTS_PER_COPY)).is_ok()
    }
}

impl Call<'_> {
    /// Ends when a slow request should be sent again, which one that must not run twice never should.
    pub(super) async fn until_hedge(&self, effect: Effect, sent: Instant) {
        let lost_after = ((self.deadline - sent) / 2).min(LONGEST_READ_SILENCE);
        let is_due = || {
            (effect == Effect::Read && sent.elapsed() > lost_after)
                || (effect <= Effect::Write
                    && sent.elapsed() > VERY_SLOW
                    && self.executor.monitor.nodes().len() > 1
                    && self.executor.hedge_budget.pay_for_copy())
        };
        while !is_due() {
            if timeout(BETWEEN_LOOKS, self.until_silence(sent)).await.is_ok() {
                return if effect > Effect::Write {
                    std::future::pending().await
                };
            }
        }
    }

    /// Starts a survey, and ends once a node has been found silent after this time.
    async fn until_silence(&self, after: Instant) {
        let monitor = &self.executor.monitor;
        if self.executor.cluster().node_count() > 1 {
            monitor.survey_in_background();
        }
        _ = monitor.silence_noticed.subscribe().wait_for(|noticed| *noticed > Some(after.into_std())).await;
    }

    /// Runs work that waits for every node, unless a node is silent or turns out to be.
    pub(super) async fn unless_a_node_is_silent<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        while !self.executor.router.has_silent_node() {
            match timeout(SLOW, &mut work).await {
                Ok(done) => return Some(done),
                Err(_) => self.executor.monitor.survey_in_background(),
            }
        }
        None
    }
}
