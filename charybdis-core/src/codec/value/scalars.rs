//! Text, blobs, booleans, addresses, UUIDs and timestamps.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{CqlValue, Encoded, ListItem, ValueError, converted, exactly, required, scalar};
use crate::spec::CqlType;

#[inline]
pub(crate) fn text(bytes: &[u8]) -> Result<&str, ValueError> {
    str::from_utf8(bytes).map_err(|_| ValueError::new("the stored text is not UTF-8"))
}

/// Appends text that stands for a `text` or an `ascii` value.
#[inline]
pub(crate) fn encode_text(text: &str, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
    if matches!(ty, CqlType::Ascii) {
        check_ascii(text)?;
    }
    out.extend_from_slice(text.as_bytes());
    Ok(Encoded::Value)
}

fn check_ascii(text: &str) -> Result<(), ValueError> {
    if text.is_ascii() { Ok(()) } else { Err(ValueError::new("the text has a character outside ASCII")) }
}

scalar!(String, Text, |value, out| out.extend_from_slice(value.as_bytes()), |bytes| text(bytes).map(Self::from));
scalar!(Box<str>, Text, |value, out| out.extend_from_slice(value.as_bytes()), |bytes| text(bytes).map(Self::from));
scalar!(Arc<str>, Text, |value, out| out.extend_from_slice(value.as_bytes()), |bytes| text(bytes).map(Self::from));
scalar!(Ascii, Ascii, |value, out| out.extend_from_slice(value.as_bytes()), |bytes| text(bytes)?.parse());
scalar!(Bytes, Blob, |value, out| out.extend_from_slice(value), |bytes| Ok(Self::copy_from_slice(bytes)));
scalar!(bool, Boolean, |value, out| out.push(u8::from(*value)), |bytes| exactly(bytes).map(|[byte]| byte != 0));
scalar!(Uuid, Uuid, |value, out| out.extend_from_slice(value.as_bytes()), |bytes| exactly(bytes).map(Self::from_bytes));
scalar!(Ipv4Addr, Inet, |value, out| out.extend_from_slice(&value.octets()), |bytes| exactly(bytes).map(Self::from));
scalar!(Ipv6Addr, Inet, |value, out| out.extend_from_slice(&value.octets()), |bytes| exactly(bytes).map(Self::from));
scalar!(
    IpAddr,
    Inet,
    |value, out| match value {
        Self::V4(address) => out.extend_from_slice(&address.octets()),
        Self::V6(address) => out.extend_from_slice(&address.octets()),
    },
    |bytes| <[u8; 4]>::try_from(bytes).map(Self::from).or_else(|_| exactly::<16>(bytes).map(Self::from))
);

/// A `timestamp` as it is stored.
#[derive(Clone, Copy)]
pub(super) struct UnixMillis(pub i64);

impl UnixMillis {
    /// Rounds towards the past, so that order is kept on both sides of 1970.
    #[inline]
    pub(super) fn from_nanos(nanos: i128) -> Result<Self, ValueError> {
        nanos.div_euclid(1_000_000).try_into().map(Self).map_err(|_| ValueError::out_of_range("timestamp"))
    }
}

scalar!(UnixMillis, Timestamp, |value, out| out.extend_from_slice(&value.0.to_be_bytes()), |bytes| {
    exactly(bytes).map(|bytes| Self(i64::from_be_bytes(bytes)))
});

converted!(SystemTime as UnixMillis, |value| UnixMillis::from_nanos(unix_nanos(*value))?, |stored| {
    let distance = Duration::from_millis(stored.0.unsigned_abs());
    if stored.0 < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }
});

/// Nanoseconds since 1970, negative before it.
#[inline]
pub(super) fn unix_nanos(time: SystemTime) -> i128 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    }
}

impl<const N: usize> CqlValue for [u8; N] {
    fn cql_type() -> CqlType {
        CqlType::Blob
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        u8::encode_vec(self, ty, out)
    }

    #[inline]
    fn decode(_: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        exactly(required(bytes)?)
    }
}

impl<const N: usize> ListItem for [u8; N] {}

/// The value of an `ascii` column. Make one with `parse` or `try_from`, which refuse other characters.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Ascii(String);

impl TryFrom<String> for Ascii {
    type Error = ValueError;

    fn try_from(text: String) -> Result<Self, ValueError> {
        check_ascii(&text).map(|()| Self(text))
    }
}

impl FromStr for Ascii {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        text.to_owned().try_into()
    }
}

impl From<Ascii> for String {
    fn from(text: Ascii) -> Self {
        text.0
    }
}

impl Deref for Ascii {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Ascii {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
