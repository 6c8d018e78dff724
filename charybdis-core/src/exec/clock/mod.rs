//! Makes writes take effect in the order in which they were awaited.
//!
//! The server orders writes by their timestamps. A write that may be repeated is stamped here, from an estimate of the
//! nodes' clock, so a copy that arrives late cannot outrank a later write. A conditional write or a list append takes
//! its coordinator's clock. Either kind gets a timestamp between the true times at which its call began and ended, and
//! above those that this process gave its partition before.

pub(super) mod offset;
mod partitions;

use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use offset::{MAX_SKEW, Offset};
use partitions::{Partitions, Slots};
use tokio::time::sleep;

use super::request::Request;
use super::{BatchType, Bound, Call, polling};
use crate::cql::Effect;
use crate::error::{Error, ErrorKind, Result};

/// An estimate of this age is still used, and renewed in the background.
const RENEWED_AFTER: Duration = Duration::from_secs(3);
/// An estimate of this age is renewed before it is used.
pub(super) const STALE_AFTER: Duration = Duration::from_secs(15);
/// The monotonic clock stops while a machine is suspended, which shows as the wall clock moving ahead of it.
const SUSPEND_SIGN: Duration = Duration::from_millis(5);
/// How far, in microseconds, a stamp may be ahead of the least that the nodes' clock can read when its call ends. Word
/// of that end takes longer to reach the server through another process.
const HANDOVER: i64 = 200;
/// A timer takes a millisecond or two, however few microseconds it is set for.
const TOO_SHORT_TO_SLEEP: i64 = 250;

#[derive(Debug, Clone, Copy)]
pub(super) struct Estimate {
    /// Of the node whose clock stamps follow.
    pub reference: Offset,
    pub any_node: Offset,
    pub made_at: (Instant, SystemTime),
}

impl Estimate {
    /// `None` if the machine may have been suspended since, or its clock was stepped.
    pub(super) fn age(&self, now: Instant) -> Option<Duration> {
        let (age, wall_age) = (now - self.made_at.0, self.made_at.1.elapsed().unwrap_or_default());
        Some(age).filter(|age| age.abs_diff(wall_age) < SUSPEND_SIGN)
    }
}

pub(super) struct Clock {
    start: Instant,
    estimate: RwLock<Option<Estimate>>,
    partitions: Partitions,
}

/// A write request on its way.
pub(super) struct Ordered {
    /// `None` leaves it to the coordinator.
    pub timestamp: Option<i64>,
    effect: Effect,
    slots: Slots,
}

impl Clock {
    pub(super) fn new() -> Self {
        Self { start: Instant::now(), estimate: RwLock::default(), partitions: Partitions::default() }
    }

    /// A time on this process's monotonic clock, to which offsets are added.
    pub(super) fn micros(&self, time: Instant) -> i64 {
        time.saturating_duration_since(self.start).as_micros() as i64
    }

    pub(super) fn estimate(&self) -> Option<Estimate> {
        *self.estimate.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn set_estimate(&self, estimate: Estimate) {
        *self.estimate.write().unwrap_or_else(PoisonError::into_inner) = Some(estimate);
    }

    /// The least and the most that a clock with this offset can read at a time.
    fn reading(&self, offset: Offset, time: Instant) -> (i64, i64) {
        let now = self.micros(time);
        let offset = offset.at(now);
        (now + offset.low, now + offset.high)
    }

    /// A timestamp that is no earlier than the nodes' clock, and later than any that these partitions have had from here.
    fn claim(&self, slots: &Slots, estimate: Estimate, now: Instant) -> i64 {
        let Partitions { plain, conditional, .. } = &self.partitions;
        plain.claim(slots, self.reading(estimate.reference, now).1.max(conditional.of(slots) + 1))
    }

    /// Waits until a clock with this offset has certainly reached a time. A longer wait than skew can explain means that
    /// the nodes' clocks were set back, and would stop all writes for as long.
    async fn wait_until(&self, offset: Offset, micros: i64, deadline: tokio::time::Instant) -> bool {
        let now = Instant::now();
        match micros - self.reading(offset, now).0 {
            ..=0 => true,
            wait @ ..TOO_SHORT_TO_SLEEP => {
                while now.elapsed().as_micros() < wait.unsigned_abs().into() {
                    tokio::task::yield_now().await;
                }
                true
            }
            wait if wait > 10 * MAX_SKEW => {
                tracing::warn!(micros = wait, "the nodes' clocks were set back, so writes may lose to earlier ones");
                true
            }
            wait => {
                let wait = Duration::from_micros(wait.unsigned_abs());
                let is_in_time = now + wait < deadline.into_std();
                if is_in_time {
                    Box::pin(sleep(wait)).await;
                }
                is_in_time
            }
        }
    }
}

impl Call<'_> {
    /// The timestamp that these statements would get if they were sent now as a plain write. If they take the coordinator's
    /// clock, they get a later one.
    pub(crate) async fn claim_timestamp(&self, members: &[Bound<'_>]) -> Result<i64> {
        let (clock, (estimate, now)) = (&self.executor.monitor.clock, self.fresh_estimate().await?);
        Ok(clock.claim(&clock.partitions.slots_of(Request::Batch(BatchType::Unlogged, members)), estimate, now))
    }

    /// Stamps a write, or waits until its coordinator will stamp it late enough. `None` if it has no order.
    pub(super) async fn order(&self, request: Request<'_>, effect: Effect) -> Result<Option<Ordered>> {
        if matches!(effect, Effect::Read | Effect::Unordered) || request.first().is_none() {
            return Ok(None);
        }
        let (clock, (estimate, now)) = (&self.executor.monitor.clock, self.fresh_estimate().await?);
        let (Partitions { plain, conditional, .. }, slots) = (&clock.partitions, clock.partitions.slots_of(request));
        if effect == Effect::Write {
            let timestamp = self.timestamp.unwrap_or_else(|| clock.claim(&slots, estimate, now));
            return Ok(Some(Ordered { timestamp: Some(timestamp), effect, slots }));
        }
        let mut earlier = plain.of(&slots).max(if effect == Effect::Conditional { 0 } else { conditional.of(&slots) });
        if self.executor.server.stamps_by_millisecond() {
            // Another process's write may have ended in the millisecond in which this call began.
            earlier = earlier.max(clock.reading(estimate.reference, self.started.into_std()).1) / 1000 * 1000 + 999;
        }
        match clock.wait_until(estimate.any_node, earlier + 1, self.deadline).await {
            true => Ok(Some(Ordered { timestamp: None, effect, slots })),
            false => Err(Error::new(ErrorKind::Timeout, "timed out before the nodes' clocks passed an earlier write")),
        }
    }

    /// Makes sure that the writes which follow this one get later timestamps. It waits only if the stamp may still be
    /// ahead of the nodes' clock, as it can be while little is known of that.
    pub(super) async fn finish(&self, write: Ordered) {
        let clock = &self.executor.monitor.clock;
        let Some(estimate) = clock.estimate() else { return };
        if let Some(stamp) = write.timestamp {
            clock.wait_until(estimate.reference, stamp - HANDOVER, self.deadline).await;
        } else {
            let Partitions { plain, conditional, .. } = &clock.partitions;
            let latest = if write.effect == Effect::Conditional { conditional } else { plain };
            latest.raise(&write.slots, clock.reading(estimate.any_node, Instant::now()).1);
        }
    }

    async fn fresh_estimate(&self) -> Result<(Estimate, Instant)> {
        let (monitor, mut pauses) = (&self.executor.monitor, None);
        loop {
            let now = Instant::now();
            if let Some(estimate) = monitor.clock.estimate()
                && let Some(age) = estimate.age(now).filter(|age| *age < STALE_AFTER)
            {
                if age > RENEWED_AFTER {
                    monitor.survey_in_background();
                }
                return Ok((estimate, now));
            }
            if let Some(pauses) = &mut pauses
                && !Box::pin(self.pause(pauses)).await
            {
                return Err(Error::new(ErrorKind::Unavailable, "no node can be reached"));
            }
            Box::pin(self.within_deadline(monitor.renew_estimate())).await?;
            pauses.get_or_insert_with(|| Box::new(polling()));
        }
    }
}
