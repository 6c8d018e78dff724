//! Which TTL a write takes, and whether it must rewrite its whole row so that the row still expires as one.
//!
//! A TTL counts the server's whole seconds. Written back after the next second has begun, it gives the row one more,
//! so a row that is updated all the time would never expire. The read therefore also takes the server's clock, and a
//! write that could arrive in the next second waits for that second and subtracts it.

use std::time::{Duration, Instant, UNIX_EPOCH};

use super::observed::{Read, RowRead};
use super::{Decision, Step};
use crate::codec::wire::Reader;
use crate::codec::{CqlValue, Timeuuid, elements};
use crate::cql::write::Part;
use crate::spec::{ColumnSpec, CqlType};

const SECOND: Duration = Duration::from_secs(1);
/// The TTL of a cell that never expires.
const NEVER: Option<i32> = Some(0);

/// What remains of a stored row's lifetime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Endless,
    Seconds {
        left: i32,
        /// By this time the server's next second has certainly begun.
        next_second: Instant,
        /// How long the write may take to be applied.
        margin: Duration,
    },
    /// No cell that was asked holds a value.
    Unknown,
}

impl Lifetime {
    /// Reads the server's clock and then pairs of a cell's TTL and write time, from a reply that arrived at `now`.
    /// Another program may have left the cells with different lifetimes; the longest counts, so that none is shortened.
    pub(crate) fn of(cells: &[Option<&[u8]>], now: Instant, margin: Duration) -> Self {
        let Some((clock, pairs)) = cells.split_first() else { return Self::Unknown };
        let live = pairs.as_chunks().0.iter().filter(|[_, written]| written.is_some());
        let ttls: Option<Vec<i32>> = live.map(|[ttl, _]| seconds((*ttl)?)).collect();
        let Some(ttls) = ttls else { return Self::Endless };
        let Some(left) = ttls.into_iter().max() else { return Self::Unknown };

        let server_time = Timeuuid::decode(&CqlType::TimeUuid, *clock).map_or(UNIX_EPOCH, |now| now.time());
        let into_second = server_time.duration_since(UNIX_EPOCH).map_or(0, |since| since.subsec_millis());
        Self::Seconds {
            left: left.max(1),
            next_second: now + SECOND - Duration::from_millis(into_second.into()),
            margin: margin.clamp(Duration::from_millis(5), SECOND / 2),
        }
    }
}

/// Decodes a TTL, or the longest of a list of them. `None` if the list has none.
fn seconds(ttl: &[u8]) -> Option<i32> {
    let decode = |ttl: &[u8]| ttl.try_into().ok().map(i32::from_be_bytes);
    let mut list = Reader(ttl.get(4..)?);
    decode(ttl).or_else(|| std::iter::from_fn(|| list.part().ok()).filter_map(|ttl| decode(ttl?)).max())
}

/// The lifetime that a write gives what it writes.
#[derive(Clone, Copy)]
pub(super) struct Renewal {
    /// `None` is the table's default.
    pub ttl: Option<i32>,
    /// Whether every cell of the row, and its row marker, are written with that TTL.
    pub rewrites_row: bool,
}

/// Why the TTL to send is not known yet.
pub(super) enum NotYet {
    Before(Instant),
    /// The row that was read has expired, so another may have its key.
    Expired(RowRead),
}

impl From<NotYet> for Step {
    fn from(reason: NotYet) -> Self {
        match reason {
            NotYet::Before(next_second) => Self::WaitUntil(next_second),
            NotYet::Expired(read) => Self::Read(Read::Row(read)),
        }
    }
}

impl Decision<'_> {
    fn rows_expire(self) -> bool {
        !self.write.spec().never_expires || self.observed.has_default_ttl == Some(true)
    }

    /// Whether the write must give its cells what remains of the row's lifetime.
    pub(super) fn keeps_lifetime(self) -> bool {
        let write = self.write;
        let may_change_row = || (write.is_computed && write.computed_from.is_none()) || write.changes_part(Part::Row);
        write.updates_row() && write.ttl.is_none() && self.rows_expire() && may_change_row()
    }

    /// Whether the write rewrites its whole row. Until the row's lifetime is read, the table's default stands for it.
    pub(super) fn rewrites_row(self) -> bool {
        if !self.keeps_lifetime() {
            return self.write.updates_row() && self.write.ttl.is_some();
        }
        self.observed.lifetime_in_doubt
            || match self.observed.row.lifetime {
                Some(lifetime) => lifetime != Lifetime::Endless,
                None => self.default_ttl() > 0,
            }
    }

    fn default_ttl(self) -> u32 {
        self.write.spec().options.default_ttl.unwrap_or(0)
    }

    /// If the usual columns could not tell the row's lifetime, a read of another cell that can.
    pub(super) fn cell_lifetime_read(self) -> Option<Read> {
        if self.observed.row.lifetime != Some(Lifetime::Unknown) || self.observed.has_read_cell_lifetime {
            return None;
        }
        let server = &self.write.target.server;
        let read_of = |(column, spec): (usize, &ColumnSpec)| {
            let value = self.observed.cells()?.get(column)?;
            let element = match spec.ty {
                _ if !spec.is_multi_cell() || server.lists_ttls_of_cells() => None,
                CqlType::Set(_) | CqlType::Map(..) if server.tells_ttl_of_elements() => {
                    Some(elements::split(&spec.ty, value).ok()?.first()?.to_vec())
                }
                _ => return None,
            };
            Some(Read::CellLifetime { column, element })
        };
        Part::Row.columns(self.stored_spec()).find_map(read_of)
    }

    /// The lifetime for a write that has read all that it needs.
    pub(super) fn renewal(self) -> Result<Renewal, NotYet> {
        let ttl = match self.observed.row.lifetime.filter(|_| self.keeps_lifetime()) {
            None if self.write.updates_row() && !self.rows_expire() => NEVER,
            None | Some(Lifetime::Unknown) => self.write.ttl,
            Some(Lifetime::Endless) => NEVER,
            Some(Lifetime::Seconds { mut left, mut next_second, margin }) => {
                while next_second <= self.context.now {
                    (left, next_second) = (left - 1, next_second + SECOND);
                }
                if left < 1 {
                    return Err(NotYet::Expired(self.needed()));
                }
                if next_second < self.context.now + margin && next_second + margin < self.context.deadline {
                    return Err(NotYet::Before(next_second));
                }
                Some(left)
            }
        };
        Ok(Renewal { ttl, rewrites_row: self.rewrites_row() })
    }

    /// The lifetime of one part's columns. A static column that expires outlives the row that is written with it, and
    /// never gets less than the table's default, since other rows share it.
    pub(super) fn renewal_of(self, part: Part, of_row: Renewal) -> Renewal {
        let ttl = match (part, of_row.ttl) {
            (Part::Row, _) => return of_row,
            (Part::Statics, _) => NEVER,
            (Part::ExpiringStatics, Some(seconds @ 1..)) if seconds.unsigned_abs() <= self.default_ttl() => None,
            (Part::ExpiringStatics, ttl) => ttl,
        };
        Renewal { ttl, rewrites_row: false }
    }
}
