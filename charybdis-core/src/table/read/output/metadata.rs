//! A row's remaining TTL and write time.

use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use super::Picked;
use crate::codec::Layout;
use crate::cql::read::{Leading, Selection, Selector};
use crate::error::Result;
use crate::model::Table;
use crate::spec::{ColumnKind, CqlType};

/// A row, with what the server knows about its cells.
///
/// The servers tell nothing about keys, counters and unfrozen collections, and static columns do not belong to the row.
/// So both facts come from the other columns that hold a value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WithMetadata<T> {
    /// The row.
    pub row: T,
    /// When the last of its cells expires, or the row does under ScyllaDB's per-row TTL.
    pub expires: Expiry,
    /// The timestamp of its newest cell; `None` if no column can tell.
    pub written_at: Option<SystemTime>,
}

/// What remains of a row's lifetime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expiry {
    /// The row expires after this many whole seconds.
    In(Duration),
    /// The row has no TTL.
    Never,
    /// No column can tell (see [`WithMetadata`]), or the struct lacks the column of a per-row TTL.
    Unknown,
}

/// Every column, then the write time and the TTL of each column that has them.
pub(crate) fn selection(layout: &Layout) -> Selection {
    let telling = layout.columns().iter().enumerate().filter(|(_, column)| {
        column.kind == ColumnKind::Regular && !column.is_multi_cell() && column.ty != CqlType::Counter
    });
    let extra = telling.flat_map(|(column, _)| [Selector::WriteTime(column), Selector::Ttl(column)]).collect();
    Selection { leading: Leading::Row, extra }
}

/// ScyllaDB takes a moment that is longer ago for a mistake, and keeps the row.
const OLDEST_EXPIRY: Duration = Duration::from_hours(24 * 365 * 5);

/// What the column of a per-row TTL says, by the client's clock. A number in it counts seconds.
fn row_expiry(row: &Picked<'_>, column: &str) -> Expiry {
    let Some(index) = row.layout.spec.position(column) else { return Expiry::Unknown };
    let stored = row.cells.get(index).copied().flatten().unwrap_or_default();
    let since_epoch = match row.layout.columns()[index].ty {
        CqlType::Timestamp => stored.try_into().ok().map(u64::from_be_bytes).map(Duration::from_millis),
        CqlType::BigInt => stored.try_into().ok().map(u64::from_be_bytes).map(Duration::from_secs),
        _ => stored.try_into().ok().map(u32::from_be_bytes).map(|seconds| Duration::from_secs(seconds.into())),
    };
    let is_negative = stored.first().is_some_and(|byte| byte.cast_signed() < 0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match since_epoch.filter(|moment| !is_negative && now.saturating_sub(*moment) < OLDEST_EXPIRY) {
        Some(moment) => Expiry::In(Duration::from_secs(moment.saturating_sub(now).as_secs())),
        None => Expiry::Never,
    }
}

pub(crate) fn decode<T: Table>(row: &mut Picked<'_>) -> Result<WithMetadata<T>> {
    let (mut newest, mut expires) = (None, Expiry::Unknown);
    let (pairs, _) = row.cells.get(row.layout.columns().len()..).unwrap_or_default().as_chunks();
    for [written, ttl] in pairs {
        let Some(written) = written.and_then(|bytes| bytes.try_into().ok()).map(i64::from_be_bytes) else { continue };
        newest = newest.max(Some(written));
        let seconds = ttl.and_then(|bytes| bytes.try_into().ok()).map(i32::from_be_bytes);
        let left = seconds.map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0)));
        expires = match (expires, left) {
            (Expiry::Never, _) | (_, None) => Expiry::Never,
            (Expiry::In(other), Some(left)) => Expiry::In(other.max(left)),
            (Expiry::Unknown, Some(left)) => Expiry::In(left),
        };
    }
    if let Some(column) = &*row.layout.expiry_column.read().unwrap_or_else(PoisonError::into_inner) {
        expires = match (row_expiry(row, column), expires) {
            (Expiry::In(of_row), Expiry::In(of_cells)) => Expiry::In(of_row.min(of_cells)),
            (Expiry::Never, of_cells) => of_cells,
            (of_row, _) => of_row,
        };
    }
    let written_at = newest.and_then(|microseconds| {
        let distance = Duration::from_micros(microseconds.unsigned_abs());
        let epoch = SystemTime::UNIX_EPOCH;
        if microseconds < 0 { epoch.checked_sub(distance) } else { epoch.checked_add(distance) }
    });
    Ok(WithMetadata { row: row.layout.decode_row(row.cells)?, expires, written_at })
}
