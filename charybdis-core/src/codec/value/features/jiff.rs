use jiff::{SignedDuration, Timestamp, civil};

use crate::codec::value::scalars::UnixMillis;
use crate::codec::value::{CqlDuration, Date, Time, converted};

converted!(Timestamp as UnixMillis, |value| UnixMillis::from_nanos(value.as_nanosecond())?, |stored| {
    Self::from_duration(SignedDuration::from_millis(stored.0)).ok()
});

converted!(
    civil::Date as Date,
    |value| Date::new(value.year().into(), value.month().unsigned_abs(), value.day().unsigned_abs())?,
    |stored| {
        let (year, month, day) = stored.ymd();
        year.try_into().ok().and_then(|year| Self::new(year, month.cast_signed(), day.cast_signed()).ok())
    }
);

converted!(
    civil::Time as Time,
    |value| Time::from_nanos(value.duration_since(Self::MIN).as_nanos() as u64)?,
    |stored| Self::MIN.checked_add(std::time::Duration::from_nanos(stored.nanos())).ok()
);

converted!(SignedDuration as CqlDuration, |value| CqlDuration::from_nanos(value.as_nanos())?, |stored| {
    Some(Self::from_nanos(stored.nanos()?))
});
