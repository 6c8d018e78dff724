//! What remains of a stored row's lifetime.
//!
//! A TTL counts the server's whole seconds. Written back after the next second has begun, it gives the row one more,
//! so a row that is updated all the time would never expire. The read therefore also takes the server's clock, and the
//! write steps around the turn of the second.

use std::time::{Duration, UNIX_EPOCH};

use tokio::time::{Instant, sleep_until};

use crate::codec::{CqlValue, Timeuuid};
use crate::exec::Call;
use crate::spec::CqlType;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Endless,
    Seconds(Countdown),
    /// No cell of the row can tell, so the table's default applies.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Countdown {
    pub left: i32,
    /// By this time the server's next second has certainly begun.
    next_second: Instant,
    /// A generous guess at how long the write will take to reach the server.
    delay: Duration,
}

impl Lifetime {
    /// Reads the server's clock and then pairs of a cell's TTL and write time, from a read that was sent at `asked`.
    /// Another program may have left the cells with different lifetimes; the longest counts, so that none is shortened.
    pub(crate) fn of(cells: &[Option<&[u8]>], asked: Instant) -> Self {
        let Some((clock, pairs)) = cells.split_first() else { return Self::Unknown };
        let live = pairs.as_chunks().0.iter().filter(|[_, written]| written.is_some());
        let ttls: Option<Vec<i32>> = live.map(|[ttl, _]| (*ttl)?.try_into().ok().map(i32::from_be_bytes)).collect();
        let Some(ttls) = ttls else { return Self::Endless };
        let Some(left) = ttls.into_iter().max() else { return Self::Unknown };

        let server_time = Timeuuid::decode(&CqlType::TimeUuid, *clock).map_or(UNIX_EPOCH, |now| now.time());
        let into_second = server_time.duration_since(UNIX_EPOCH).map_or(0, |since| since.subsec_millis());
        let now = Instant::now();
        Self::Seconds(Countdown {
            left: left.max(1),
            next_second: now + SECOND - Duration::from_millis(into_second.into()),
            delay: (4 * (now - asked)).clamp(Duration::from_millis(5), SECOND / 2),
        })
    }

    /// Such a lifetime must not be written, since a TTL of zero means never.
    pub(crate) fn is_over(&self) -> bool {
        matches!(self, Self::Seconds(countdown) if countdown.left < 1)
    }

    /// Brings the lifetime up to date for a write that is about to be sent. It never comes out too short.
    pub(crate) async fn settle(&mut self, call: &Call<'_>) {
        let Self::Seconds(countdown) = self else { return };
        countdown.advance_to(Instant::now());
        let turn = countdown.next_second;
        if turn < Instant::now() + countdown.delay && turn + countdown.delay < call.deadline {
            sleep_until(turn).await;
            countdown.advance_to(turn);
        }
    }
}

impl Countdown {
    fn advance_to(&mut self, time: Instant) {
        while self.next_second <= time {
            self.next_second += SECOND;
            self.left -= 1;
        }
    }
}
