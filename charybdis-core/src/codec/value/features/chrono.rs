use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};

use crate::codec::value::scalars::UnixMillis;
use crate::codec::value::{CqlDuration, Date, Time, converted};

/// `chrono` counts days from the year 1.
const DAYS_TO_1970: i32 = 719_163;

converted!(DateTime<Utc> as UnixMillis, |value| UnixMillis(value.timestamp_millis()), |stored| {
    Self::from_timestamp_millis(stored.0)
});

converted!(NaiveDate as Date, |value| Date::from_unix_days(value.num_days_from_ce() - DAYS_TO_1970), |stored| {
    stored.unix_days().checked_add(DAYS_TO_1970).and_then(Self::from_num_days_from_ce_opt)
});

converted!(
    NaiveTime as Time,
    |value| Time::new(value.hour() as u8, value.minute() as u8, value.second() as u8, value.nanosecond())?,
    |stored| {
        let (hour, minute, second, nanosecond) = stored.hms_nano();
        Self::from_hms_nano_opt(hour.into(), minute.into(), second.into(), nanosecond)
    }
);

converted!(
    TimeDelta as CqlDuration,
    |value| CqlDuration::from_nanos(value.num_nanoseconds().map_or(i128::MAX, i128::from))?,
    |stored| Some(Self::nanoseconds(stored.nanos()?))
);
