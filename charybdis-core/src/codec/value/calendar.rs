//! Dates and times of day that need no other crate.

use std::fmt;
use std::str::FromStr;

use super::{ValueError, as_text, exactly, scalar};

/// The value of a `date` column: a day of the Gregorian calendar. As text it is `2024-02-29`.
///
/// It covers every date that the server can store. For arithmetic, use the `chrono`, `time` or `jiff` feature.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i32);

const DAYS_IN_400_YEARS: i64 = 146_097;

fn is_leap(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

fn month_lengths(year: i64) -> [u8; 12] {
    [31, 28 + u8::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
}

/// The days from the start of 1970 to the start of `year`.
fn days_to(year: i64) -> i64 {
    let leap_years_before =
        |year: i64| (year - 1).div_euclid(4) - (year - 1).div_euclid(100) + (year - 1).div_euclid(400);
    365 * (year - 1970) + leap_years_before(year) - leap_years_before(1970)
}

impl Date {
    /// The date with this year, month and day.
    ///
    /// # Errors
    /// Fails if there is no such day, or if it is over five million years away.
    pub fn new(year: i32, month: u8, day: u8) -> Result<Self, ValueError> {
        let lengths = month_lengths(year.into());
        match lengths.get(..usize::from(month)) {
            Some([earlier @ .., length]) if (1..=*length).contains(&day) => {
                let into_year: i64 = earlier.iter().copied().chain([day - 1]).map(i64::from).sum();
                i32::try_from(days_to(year.into()) + into_year).map(Self).map_err(|_| ValueError::out_of_range("date"))
            }
            _ => Err(ValueError::new("the calendar has no such month or day")),
        }
    }

    /// The date that many days after 1 January 1970, or before it if negative.
    pub const fn from_unix_days(days: i32) -> Self {
        Self(days)
    }

    /// The days since 1 January 1970.
    pub const fn unix_days(self) -> i32 {
        self.0
    }

    /// The year, the month and the day.
    pub fn ymd(self) -> (i32, u8, u8) {
        let days = i64::from(self.0);
        // The estimate from the mean length of a year is at most one off.
        let mut year = 1971 + (days * 400).div_euclid(DAYS_IN_400_YEARS);
        while days_to(year) > days {
            year -= 1;
        }
        let (mut month, mut left) = (1, days - days_to(year));
        for length in month_lengths(year).map(i64::from) {
            if left < length {
                break;
            }
            (month, left) = (month + 1, left - length);
        }
        (year as i32, month, left as u8 + 1)
    }
}

// The server counts days without a sign, with 1970 in the middle.
scalar!(Date, Date, |value, out| out.extend_from_slice(&(value.0 ^ i32::MIN).to_be_bytes()), |bytes| {
    exactly(bytes).map(|bytes| Self(i32::from_be_bytes(bytes) ^ i32::MIN))
});

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.ymd();
        write!(f, "{}{:04}-{month:02}-{day:02}", if year < 0 { "-" } else { "" }, year.unsigned_abs())
    }
}

impl FromStr for Date {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parts = || {
            let (rest, day) = text.trim().rsplit_once('-')?;
            let (year, month) = rest.rsplit_once('-')?;
            // A shorter year is more likely a date in another order.
            year.get(3..4)?;
            Some((year.parse().ok()?, month.parse().ok()?, day.parse().ok()?))
        };
        let (year, month, day) = parts().ok_or_else(|| ValueError::new("expected a date such as 2024-02-29"))?;
        Self::new(year, month, day)
    }
}

/// The value of a `time` column: a time of day, to the nanosecond. As text it is `23:59:59.5`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

const NANOS_IN_A_SECOND: u64 = 1_000_000_000;

impl Time {
    /// The time with these parts.
    ///
    /// # Errors
    /// Fails if a part is out of range. There are no leap seconds.
    pub fn new(hour: u8, minute: u8, second: u8, nanosecond: u32) -> Result<Self, ValueError> {
        if minute > 59 || second > 59 || u64::from(nanosecond) >= NANOS_IN_A_SECOND {
            return Err(ValueError::out_of_range("time"));
        }
        let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
        Self::from_nanos(seconds * NANOS_IN_A_SECOND + u64::from(nanosecond))
    }

    /// The time that many nanoseconds after midnight.
    ///
    /// # Errors
    /// Fails if that is a day or more.
    pub fn from_nanos(nanos: u64) -> Result<Self, ValueError> {
        if nanos < 86_400 * NANOS_IN_A_SECOND { Ok(Self(nanos)) } else { Err(ValueError::out_of_range("time")) }
    }

    /// The nanoseconds since midnight.
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The hour, the minute, the second and the nanosecond.
    pub const fn hms_nano(self) -> (u8, u8, u8, u32) {
        let seconds = self.0 / NANOS_IN_A_SECOND;
        ((seconds / 3600) as u8, (seconds / 60 % 60) as u8, (seconds % 60) as u8, (self.0 % NANOS_IN_A_SECOND) as u32)
    }
}

scalar!(Time, Time, |value, out| out.extend_from_slice(&value.0.to_be_bytes()), |bytes| {
    Self::from_nanos(u64::from_be_bytes(exactly(bytes)?))
});

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hour, minute, second, nanosecond) = self.hms_nano();
        let fraction = format!(".{nanosecond:09}");
        write!(f, "{hour:02}:{minute:02}:{second:02}{}", fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl FromStr for Time {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parts = || {
            let (hour, rest) = text.trim().split_once(':')?;
            let (minute, rest) = rest.split_once(':').unwrap_or((rest, "0"));
            let (second, fraction) = rest.split_once('.').unwrap_or((rest, "0"));
            let is_fraction = (1..=9).contains(&fraction.len()) && fraction.bytes().all(|byte| byte.is_ascii_digit());
            let nanosecond = is_fraction.then(|| format!("{fraction:0<9}"))?.parse().ok()?;
            Some(Self::new(hour.parse().ok()?, minute.parse().ok()?, second.parse().ok()?, nanosecond))
        };
        parts().unwrap_or_else(|| Err(ValueError::new("expected a time such as 23:59:59.5")))
    }
}

as_text!(Date, Time);
