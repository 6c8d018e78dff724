use time::{Duration, OffsetDateTime, UtcDateTime};

use crate::codec::value::scalars::UnixMillis;
use crate::codec::value::{CqlDuration, Date, Time, ValueError, converted};

const JULIAN_DAY_OF_1970: i32 = 2_440_588;

/// A time is read back in UTC, where the last hours of the year 9999 may not fit.
fn utc_nanos(time: &OffsetDateTime) -> Result<i128, ValueError> {
    let in_utc = time.checked_to_utc().ok_or_else(|| ValueError::new("in UTC it is outside the range of its type"))?;
    Ok(in_utc.unix_timestamp_nanos())
}

converted!(OffsetDateTime as UnixMillis, |value| UnixMillis::from_nanos(utc_nanos(value)?)?, |stored| {
    Self::from_unix_timestamp_nanos(i128::from(stored.0) * 1_000_000).ok()
});

converted!(UtcDateTime as UnixMillis, |value| UnixMillis::from_nanos(value.unix_timestamp_nanos())?, |stored| {
    Self::from_unix_timestamp_nanos(i128::from(stored.0) * 1_000_000).ok()
});

converted!(time::Date as Date, |value| Date::from_unix_days(value.to_julian_day() - JULIAN_DAY_OF_1970), |stored| {
    stored.unix_days().checked_add(JULIAN_DAY_OF_1970).and_then(|day| Self::from_julian_day(day).ok())
});

converted!(
    time::Time as Time,
    |value| Time::new(value.hour(), value.minute(), value.second(), value.nanosecond())?,
    |stored| {
        let (hour, minute, second, nanosecond) = stored.hms_nano();
        Self::from_hms_nano(hour, minute, second, nanosecond).ok()
    }
);

converted!(Duration as CqlDuration, |value| CqlDuration::from_nanos(value.whole_nanoseconds())?, |stored| {
    Some(Self::nanoseconds(stored.nanos()?))
});
