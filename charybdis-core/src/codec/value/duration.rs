//! Durations.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Shape, ValueError, converted, scalar};
use crate::codec::wire;
use crate::codec::wire::Reader;

/// The value of a `duration` column. Its parts stay apart, since months and days vary in length.
///
/// Writing one whose parts have different signs is an error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CqlDuration {
    /// Whole months.
    pub months: i32,
    /// Whole days.
    pub days: i32,
    /// The rest.
    pub nanoseconds: i64,
}

impl CqlDuration {
    /// A fixed length of time.
    pub(super) fn from_nanos(nanos: i128) -> Result<Self, ValueError> {
        let nanoseconds =
            nanos.try_into().map_err(|_| ValueError::new("the duration is over the limit of 292 years"))?;
        Ok(Self { months: 0, days: 0, nanoseconds })
    }

    /// Its length, if that is fixed.
    pub(super) fn nanos(self) -> Result<i64, ValueError> {
        if self.months != 0 || self.days != 0 {
            return Err(ValueError::new("the duration has months or days, which vary in length; use `CqlDuration`"));
        }
        Ok(self.nanoseconds)
    }

    fn write(self, out: &mut Vec<u8>) -> Result<(), ValueError> {
        let parts = [self.months.into(), self.days.into(), self.nanoseconds];
        if parts.iter().any(|part| *part < 0) && parts.iter().any(|part| *part > 0) {
            return Err(ValueError::new("the months, days and nanoseconds of a duration must have the same sign"));
        }
        for part in parts {
            // The sign goes in the lowest bit, so that small negative numbers stay short.
            wire::put_vint((part << 1 ^ part >> 63).cast_unsigned(), out);
        }
        Ok(())
    }

    fn read(bytes: &[u8]) -> Result<Self, ValueError> {
        let mut reader = Reader(bytes);
        let mut part = || reader.vint().map(|bits| (bits >> 1).cast_signed() ^ -(bits & 1).cast_signed());
        let narrow = |part: i64| i32::try_from(part).map_err(|_| ValueError::malformed());
        let duration = Self { months: narrow(part()?)?, days: narrow(part()?)?, nanoseconds: part()? };
        reader.finish().map(|()| duration)
    }
}

scalar!(
    CqlDuration,
    Duration,
    |value, out| value.write(out)?,
    |bytes| Self::read(bytes),
    const SHAPE: Shape = Shape::DURATION;
);

converted!(Duration as CqlDuration, |value| CqlDuration::from_nanos(value.as_nanos().cast_signed())?, |stored| {
    u64::try_from(stored.nanos()?).ok().map(Self::from_nanos)
});
