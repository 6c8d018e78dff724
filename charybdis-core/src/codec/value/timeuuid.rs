//! UUIDs that sort by time.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::scalars::unix_nanos;
use super::{ValueError, exactly, scalar};
use crate::codec::compare::{timeuuid_rank, uuid_ticks};

/// A UUID counts ticks of 100 ns from October 1582, in 60 bits.
const TICKS_TO_1970: u64 = 0x01b2_1dd2_1381_4000;
const LAST_TICK: u64 = (1 << 60) - 1;

/// The value of a `timeuuid` column: a version 1 UUID. It sorts as the server sorts it, by time first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Uuid")]
pub struct Timeuuid(Uuid);

impl Timeuuid {
    /// Makes a unique value for this moment, greater than every one that this process has made this way.
    pub fn now() -> Self {
        static LATEST: AtomicU64 = AtomicU64::new(0);
        static PROCESS: LazyLock<[u8; 8]> = LazyLock::new(random_tail);
        LATEST.fetch_max(ticks(SystemTime::now()), Relaxed);
        Self::new(LATEST.fetch_add(1, Relaxed), *PROCESS)
    }

    /// Makes a unique value for `time`. Times before 1582 or after 5236 count as those limits.
    pub fn at(time: SystemTime) -> Self {
        Self::new(ticks(time), random_tail())
    }

    /// The least value for `time`, as the bound of a range. It is not unique.
    pub fn min_at(time: SystemTime) -> Self {
        Self::new(ticks(time), [0x80; 8])
    }

    /// The greatest value for `time`, as the bound of a range. It is not unique.
    pub fn max_at(time: SystemTime) -> Self {
        Self::new(ticks(time), [0x7f; 8])
    }

    /// The time that it was made for, to 100 ns.
    pub fn time(&self) -> SystemTime {
        let ticks = uuid_ticks(self.0.as_u64_pair().0);
        let distance = ticks.abs_diff(TICKS_TO_1970);
        let distance = Duration::new(distance / 10_000_000, (distance % 10_000_000) as u32 * 100);
        // Only Windows cannot go back to 1582.
        if ticks < TICKS_TO_1970 {
            UNIX_EPOCH.checked_sub(distance).unwrap_or(UNIX_EPOCH)
        } else {
            UNIX_EPOCH + distance
        }
    }

    fn new(ticks: u64, tail: [u8; 8]) -> Self {
        Self(Uuid::from_fields(ticks as u32, (ticks >> 32) as u16, (ticks >> 48) as u16 & 0x0fff | 0x1000, &tail))
    }
}

fn ticks(time: SystemTime) -> u64 {
    (unix_nanos(time).div_euclid(100) + i128::from(TICKS_TO_1970)).clamp(0, LAST_TICK.into()) as u64
}

/// A random clock sequence and node. The multicast bit says that the node is no network card's address.
fn random_tail() -> [u8; 8] {
    let mut tail = Uuid::new_v4().as_u64_pair().1.to_be_bytes();
    tail[2] |= 1;
    tail
}

scalar!(Timeuuid, TimeUuid, |value, out| out.extend_from_slice(value.0.as_bytes()), |bytes| {
    Uuid::from_bytes(exactly(bytes)?).try_into()
});

impl Ord for Timeuuid {
    fn cmp(&self, other: &Self) -> Ordering {
        timeuuid_rank(self.0).cmp(&timeuuid_rank(other.0))
    }
}

impl PartialOrd for Timeuuid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl TryFrom<Uuid> for Timeuuid {
    type Error = ValueError;

    fn try_from(uuid: Uuid) -> Result<Self, ValueError> {
        match uuid.get_version_num() {
            1 => Ok(Self(uuid)),
            version => Err(ValueError::new(format!("a timeuuid is a version 1 UUID, not version {version}"))),
        }
    }
}

impl From<Timeuuid> for Uuid {
    fn from(timeuuid: Timeuuid) -> Self {
        timeuuid.0
    }
}

impl FromStr for Timeuuid {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Uuid::parse_str(text).map_err(|error| ValueError::new("the text is not a UUID").caused_by(error))?.try_into()
    }
}

impl fmt::Display for Timeuuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Timeuuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
