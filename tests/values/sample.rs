//! Random values of every type, about half of them edge values.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bigdecimal::BigDecimal;
use bytes::Bytes;
use charybdis_core::prelude::*;
use charybdis_core::uuid::{Builder, Version};
use charybdis_core::{Ascii, BoxError, CqlDuration, Date, Decimal, StoredAs, Time, Varint, VecMap, VecSet};
use fastrand::Rng;
use num_bigint::BigInt;

pub trait Sample: Sized {
    fn sample(rng: &mut Rng) -> Self;
}

pub fn any<T: Sample>(rng: &mut Rng) -> T {
    T::sample(rng)
}

fn few<T: Sample, C: FromIterator<T>>(rng: &mut Rng) -> C {
    (0..rng.usize(..4)).map(|_| any(rng)).collect()
}

fn edge_or<T, const N: usize>(rng: &mut Rng, edges: [T; N], other: impl FnOnce(&mut Rng) -> T) -> T {
    edges.into_iter().nth(rng.usize(..2 * N)).unwrap_or_else(|| other(rng))
}

fn between(rng: &mut Rng, least: i64, greatest: i64) -> i64 {
    edge_or(rng, [least, greatest, 0, (-1).max(least)], |rng| rng.i64(least..=greatest))
}

macro_rules! samples {
    (|$rng:ident| $($(<$($t:ident $(: $bound:path)?),+>)? for $ty:ty = $make:expr;)+) => {$(
        impl$(<$($t: Sample $(+ $bound)?),+>)? Sample for $ty {
            fn sample($rng: &mut Rng) -> Self {
                $make
            }
        }
    )+};
}

macro_rules! integers {
    ($($ty:ident)+) => {
        samples!(|rng| $(for $ty = edge_or(rng, [0, 1, !0, 127, $ty::MIN, $ty::MAX], |rng| rng.$ty(..) >> rng.u32(..$ty::BITS));)+);
    };
}

macro_rules! floats {
    ($($ty:ident $bits:ident)+) => {
        samples!(|rng| $(for $ty = edge_or(
            rng,
            [0.0, -0.0, $ty::INFINITY, $ty::NEG_INFINITY, $ty::MIN, $ty::MAX, $ty::from_bits(1)],
            |rng| Some($ty::from_bits(rng.$bits(..))).filter(|float| !float.is_nan()).unwrap_or(0.1),
        );)+);
    };
}

integers!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128);
floats!(f32 u32 f64 u64);

trait Hashable: Eq + Hash {}
impl<T: Eq + Hash> Hashable for T {}

#[derive(CqlValue, Debug, Clone, PartialEq)]
#[cql(rename_all = "kebab-case")]
pub enum Status {
    OnHold,
    #[cql(rename = "")]
    Blank,
    #[cql(fallback)]
    Other(String),
}

#[derive(CqlValue, Debug, Clone, PartialEq)]
pub struct Wrapper<T>(pub T);

#[derive(Udt, Debug, Clone, PartialEq)]
pub struct Point {
    pub x: f64,
    pub label: Option<String>,
}

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "Select")]
pub struct Route {
    r#from: Point,
    #[cql(rename = "Via \"points\"")]
    via: Vec<Point>,
    r#type: Option<BTreeSet<u8>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Letter(pub char);

impl StoredAs for Letter {
    type Stored = u32;

    fn to_stored(&self) -> Result<u32, BoxError> {
        Ok(self.0.into())
    }

    fn from_stored(code: u32) -> Result<Self, BoxError> {
        char::from_u32(code).map(Self).ok_or_else(|| format!("{code} is no letter").into())
    }
}

const LAST_NANO: i64 = 86_399_999_999_999;
/// Close to the years -9999 and 9999, which all three calendar crates cover.
const MILLIS: (i64, i64) = (-377_705_023_201_000, 253_402_207_200_000);

samples! { |rng|
    for bool = rng.bool();
    for String = edge_or(rng, ["".into(), "\0'\"?; --".into(), "é".repeat(100)], |rng| few::<Letter, Vec<_>>(rng).iter().map(|letter| letter.0).collect());
    for Box<str> = any::<String>(rng).into();
    for Arc<str> = any::<String>(rng).into();
    for Ascii = (0..rng.usize(..5)).map(|_| rng.char('\0'..='\x7f')).collect::<String>().parse().unwrap();
    for Bytes = any::<Vec<u8>>(rng).into();
    for [u8; 3] = [any(rng), any(rng), any(rng)];
    for Ipv4Addr = any::<u32>(rng).into();
    for Ipv6Addr = any::<u128>(rng).into();
    for IpAddr = if rng.bool() { Self::V4(any(rng)) } else { Self::V6(any(rng)) };
    for Uuid = edge_or(rng, [Self::nil(), Self::max(), Self::from_u64_pair(7, rng.clone().u64(..))], |rng| {
        if rng.bool() { any::<Timeuuid>(rng).into() } else { Self::from_u128(rng.u128(..)) }
    });
    for Timeuuid = {
        let high = edge_or(rng, [0, u64::MAX], |rng| rng.u64(..));
        let uuid = Uuid::from_u64_pair(high, any(rng));
        Builder::from_u128(uuid.as_u128()).with_version(Version::Mac).into_uuid().try_into().unwrap()
    };
    for SystemTime = {
        let millis: i64 = any(rng);
        let distance = Duration::from_millis(millis.unsigned_abs());
        if millis < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance }
    };
    for Date = Self::from_unix_days(any(rng));
    for Time = Self::from_nanos(between(rng, 0, LAST_NANO).cast_unsigned()).unwrap();
    for Duration = Self::from_nanos(any::<u64>(rng) >> 1);
    for CqlDuration = {
        let (months, days) = ((any::<u32>(rng) >> 1).cast_signed(), (any::<u32>(rng) >> 1).cast_signed());
        let nanoseconds = (any::<u64>(rng) >> 1).cast_signed();
        if rng.bool() { Self { months, days, nanoseconds } } else { Self { months: !months, days: !days, nanoseconds: !nanoseconds } }
    };
    for Varint = Self::from_be_bytes(&(0..[1, 2, 40][rng.usize(..3)]).map(|_| any(rng)).collect::<Vec<u8>>());
    for Decimal = {
        let unscaled = edge_or(rng, [0.into(), 1.into(), 10.into(), 100.into(), (-10).into()], any::<Varint>);
        Self::new(unscaled, edge_or(rng, [0, 1, 2], |rng| rng.i32(-120..120)))
    };
    for Status = edge_or(rng, [Self::OnHold, Self::Blank], |rng| Self::Other(format!("x{}", any::<String>(rng))));
    for Letter = Self(rng.char(..));
    for Point = Self { x: any(rng), label: any(rng) };
    for Route = Self { from: any(rng), via: any(rng), r#type: any(rng) };

    for BigInt = Self::from_signed_bytes_be(any::<Varint>(rng).as_be_bytes());
    for BigDecimal = Self::new(
        bigdecimal::num_bigint::BigInt::from_signed_bytes_be(&any::<BigInt>(rng).to_signed_bytes_be()),
        rng.i64(-50..50)
    );
    for rust_decimal::Decimal = Self::from_parts(any(rng), any(rng), any(rng), rng.bool(), rng.u32(..=28));
    for chrono::DateTime<chrono::Utc> = Self::from_timestamp_millis(between(rng, MILLIS.0, MILLIS.1)).unwrap();
    for chrono::NaiveDate = edge_or(rng, [Self::MIN, Self::MAX], |rng| any::<chrono::DateTime<chrono::Utc>>(rng).date_naive());
    for chrono::NaiveTime = Self::MIN + chrono::TimeDelta::nanoseconds(between(rng, 0, LAST_NANO));
    for chrono::TimeDelta = Self::nanoseconds(any(rng));
    for time::OffsetDateTime = Self::UNIX_EPOCH + time::Duration::milliseconds(between(rng, MILLIS.0, MILLIS.1));
    for time::UtcDateTime = any::<time::OffsetDateTime>(rng).into();
    for time::Date = edge_or(rng, [Self::MIN, Self::MAX], |rng| any::<time::OffsetDateTime>(rng).date());
    for time::Time = Self::MIDNIGHT + time::Duration::nanoseconds(between(rng, 0, LAST_NANO));
    for time::Duration = Self::nanoseconds(any(rng));
    for jiff::Timestamp = Self::from_millisecond(between(rng, MILLIS.0, MILLIS.1)).unwrap();
    for jiff::civil::Date = edge_or(rng, [Self::MIN, Self::MAX], |rng| jiff::civil::date(rng.i16(-9999..9999), rng.i8(1..=12), 28));
    for jiff::civil::Time = Self::MIN + any::<Duration>(rng);
    for jiff::SignedDuration = Self::from_nanos(any(rng));

    <T> for Option<T> = (rng.u8(..4) > 0).then(|| any(rng));
    <T> for Wrapper<T> = Self(any(rng));
    <T> for Json<T> = Self(any(rng));
    <T> for Vec<T> = few(rng);
    <T> for VecDeque<T> = few(rng);
    <T> for VecSet<T> = few(rng);
    <T: Ord> for BTreeSet<T> = few(rng);
    <T: Hashable> for HashSet<T> = few(rng);
    <K: Ord, V> for BTreeMap<K, V> = few::<(K, V), _>(rng);
    <K: Hashable, V> for HashMap<K, V> = few::<(K, V), _>(rng);
    <K: PartialEq, V> for VecMap<K, V> = few::<(K, V), Vec<_>>(rng).into_iter().fold(Self::default(), |mut map, (key, value)| {
        map.remove(&key);
        map.0.push((key, value));
        map
    });
    <A> for (A,) = (any(rng),);
    <A, B> for (A, B) = (any(rng), any(rng));
    <A, B, C> for (A, B, C) = (any(rng), any(rng), any(rng));
}

impl<T: Sample, const N: usize> Sample for Vector<T, N> {
    fn sample(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| any(rng)).into()
    }
}
