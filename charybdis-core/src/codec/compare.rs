//! The order in which the server sorts encoded values.

use std::cmp::Ordering;
use std::ops::Bound;

use uuid::Uuid;

use super::varint::Scientific;
use super::wire::Reader;
use super::{elements, varint};
use crate::spec::CqlType;

impl CqlType {
    /// Compares two encoded values as the server does. Bytes that are no value of the type sort first.
    pub(crate) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let pair = Pair(a, b);
        match self {
            Self::Ascii | Self::Text | Self::Blob | Self::Inet | Self::Date | Self::Time | Self::Duration => a.cmp(b),
            Self::Boolean => pair.by_rank(|[byte]| byte != 0),
            Self::TinyInt => pair.by_rank(i8::from_be_bytes),
            Self::SmallInt => pair.by_rank(i16::from_be_bytes),
            Self::Int => pair.by_rank(i32::from_be_bytes),
            Self::BigInt | Self::Counter | Self::Timestamp => pair.by_rank(i64::from_be_bytes),
            Self::Float => pair.by_rank(|bytes| float_rank(f32::from_be_bytes(bytes).into())),
            Self::Double => pair.by_rank(|bytes| float_rank(f64::from_be_bytes(bytes))),
            Self::Uuid => pair.by_rank(|bytes| uuid_rank(Uuid::from_bytes(bytes))),
            Self::TimeUuid => pair.by_rank(|bytes| timeuuid_rank(Uuid::from_bytes(bytes))),
            Self::VarInt => pair.by(|bytes| (!bytes.is_empty()).then_some(bytes), |a, b| varint::compare(a, b)),
            Self::Decimal => pair.by(decimal, Scientific::compare),
            Self::List(item) | Self::Set(item) => pair.by_elements(self, &[item]),
            Self::Map(key, value) => pair.by_elements(self, &[key, value]),
            Self::Vector(item, _) => {
                pair.by(|bytes| Reader(bytes).vector_elements(item).ok(), |a, b| lexicographic(&[item], a, b))
            }
            Self::Tuple(items) => pair.by_fields(items.iter()),
            Self::Udt(udt) => pair.by_fields(udt.fields.iter().map(|field| &field.ty)),
        }
    }

    /// Whether an encoded value lies in a range.
    pub(crate) fn lies_between(&self, value: &[u8], low: &Bound<Vec<u8>>, high: &Bound<Vec<u8>>) -> bool {
        [(low, Ordering::Greater), (high, Ordering::Less)].into_iter().all(|(end, inside)| match end {
            Bound::Included(end) => self.compare(value, end) != inside.reverse(),
            Bound::Excluded(end) => self.compare(value, end) == inside,
            Bound::Unbounded => true,
        })
    }
}

struct Pair<'a>(&'a [u8], &'a [u8]);

impl<'a> Pair<'a> {
    /// Keeps the order total when a side cannot be parsed, since sorting may panic otherwise.
    fn by<T>(self, parse: impl Fn(&'a [u8]) -> Option<T>, compare: impl Fn(&T, &T) -> Ordering) -> Ordering {
        match (parse(self.0), parse(self.1)) {
            (Some(a), Some(b)) => compare(&a, &b),
            (None, None) => self.0.cmp(self.1),
            (a, b) => a.is_some().cmp(&b.is_some()),
        }
    }

    fn by_rank<const N: usize, R: Ord>(self, rank: impl Fn([u8; N]) -> R) -> Ordering {
        self.by(|bytes| bytes.try_into().ok().map(&rank), R::cmp)
    }

    fn by_elements(self, ty: &CqlType, element_types: &[&CqlType]) -> Ordering {
        let sorted = |bytes| Some(elements::entries(ty, &elements::split(ty, bytes).ok()?).concat());
        self.by(sorted, |a, b| lexicographic(element_types, a, b))
    }

    fn by_fields<'t>(self, types: impl Iterator<Item = &'t CqlType> + Clone) -> Ordering {
        let fields = |bytes| {
            let mut reader = Reader(bytes);
            let mut fields = types.clone().map(|_| reader.field().ok()).collect::<Option<Vec<_>>>()?;
            // Fields that were added to the type since it was read.
            while !reader.0.is_empty() {
                fields.push(reader.field().ok()?);
            }
            fields.truncate(fields.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
            Some(fields)
        };
        self.by(fields, |a, b| {
            let types = types.clone().chain(std::iter::repeat(&CqlType::Blob));
            let mut orders = types.zip(a.iter().zip(b)).map(|(ty, fields)| match fields {
                (Some(a), Some(b)) => ty.compare(a, b),
                (a, b) => a.is_some().cmp(&b.is_some()),
            });
            orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        })
    }
}

/// Compares element by element, with `types` repeating.
fn lexicographic(types: &[&CqlType], a: &[&[u8]], b: &[&[u8]]) -> Ordering {
    let mut orders = types.iter().cycle().zip(a.iter().zip(b)).map(|(ty, (a, b))| ty.compare(a, b));
    orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
}

fn decimal(bytes: &[u8]) -> Option<Scientific> {
    let (scale, unscaled) = bytes.split_first_chunk()?;
    Some(Scientific::new(unscaled, i32::from_be_bytes(*scale)))
}

/// Negative zero is below zero, and all NaNs are one value above infinity.
fn float_rank(float: f64) -> i64 {
    match float.to_bits() as i64 {
        _ if float.is_nan() => i64::MAX,
        bits @ 0.. => bits,
        bits => bits ^ i64::MAX,
    }
}

/// The time in the first half of a version 1 UUID.
pub(super) fn uuid_ticks(high: u64) -> u64 {
    (high & 0x0fff) << 48 | (high >> 16 & 0xffff) << 32 | high >> 32
}

fn uuid_rank(uuid: Uuid) -> (usize, u64, u64) {
    let (version, (high, low)) = (uuid.get_version_num(), uuid.as_u64_pair());
    (version, if version == 1 { uuid_ticks(high) } else { high }, low)
}

/// The time, then the last eight bytes, each as a signed number.
pub(super) fn timeuuid_rank(uuid: Uuid) -> (u64, u64) {
    let (high, low) = uuid.as_u64_pair();
    (uuid_ticks(high), low ^ 0x8080_8080_8080_8080)
}
