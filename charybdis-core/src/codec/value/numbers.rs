//! Integers, floats and counters.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CqlValue, Encoded, Shape, ValueError, exactly, required, scalar};
use crate::codec::varint;
use crate::spec::CqlType;

macro_rules! big_endian {
    ($rust:ty, $cql:ident $(, $($more:tt)*)?) => {
        scalar!(
            $rust,
            $cql,
            |value, out| out.extend_from_slice(&value.to_be_bytes()),
            |bytes| exactly(bytes).map(Self::from_be_bytes)
            $(, $($more)*)?
        );
    };
}

/// A number that a vector stores with no length before it. These loops compile to bulk byte swaps.
macro_rules! packed {
    ($($rust:ty => $cql:ident $shape:ident),+) => {$(
        big_endian!($rust, $cql,
            const SHAPE: Shape = Shape::$shape;

            #[inline]
            fn encode_vector(items: &[Self], _: &CqlType, out: &mut Vec<u8>) -> Result<(), ValueError> {
                out.extend(items.iter().flat_map(|item| item.to_be_bytes()));
                Ok(())
            }

            #[inline]
            fn decode_vector(_: &CqlType, bytes: &[u8]) -> Result<Vec<Self>, ValueError> {
                match bytes.as_chunks() {
                    (items, []) => Ok(items.iter().map(|item| Self::from_be_bytes(*item)).collect()),
                    _ => Err(ValueError::malformed()),
                }
            }
        );
    )+};
}

big_endian!(i8, TinyInt);
big_endian!(i16, SmallInt);
packed!(i32 => Int SCALAR, i64 => BigInt SCALAR, f32 => Float FLOAT, f64 => Double FLOAT);

#[inline]
fn narrow<Wide, Narrow: TryFrom<Wide>>(wide: Wide) -> Result<Narrow, ValueError> {
    Narrow::try_from(wide).map_err(|_| ValueError::out_of_range(std::any::type_name::<Narrow>()))
}

// An unsigned integer is stored in the next wider signed type, which keeps its value and its order.
scalar!(u16, Int, |value, out| out.extend_from_slice(&i32::from(*value).to_be_bytes()), |bytes| {
    narrow(i32::from_be_bytes(exactly(bytes)?))
});
scalar!(u32, BigInt, |value, out| out.extend_from_slice(&i64::from(*value).to_be_bytes()), |bytes| {
    narrow(i64::from_be_bytes(exactly(bytes)?))
});
scalar!(u64, VarInt, |value, out| varint::put_i128(i128::from(*value), out), |bytes| narrow(varint::to_i128(bytes)?));
scalar!(i128, VarInt, |value, out| varint::put_i128(*value, out), |bytes| varint::to_i128(bytes));
scalar!(u128, VarInt, |value, out| varint::put_u128(*value, out), |bytes| varint::to_u128(bytes));

impl CqlValue for u8 {
    const VEC_SHAPE: Shape = Shape::SCALAR;

    fn cql_type() -> CqlType {
        CqlType::SmallInt
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        i16::from(*self).encode(ty, out)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        narrow(i16::decode(ty, bytes)?)
    }

    fn vec_type() -> CqlType {
        CqlType::Blob
    }

    #[inline]
    fn encode_vec(items: &[Self], _: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        out.extend_from_slice(items);
        Ok(Encoded::Value)
    }

    #[inline]
    fn decode_vec(_: &CqlType, bytes: Option<&[u8]>) -> Result<Vec<Self>, ValueError> {
        required(bytes).map(<[u8]>::to_vec)
    }
}

/// The value of a `counter` column. One that was never incremented reads as 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counter(pub i64);

impl CqlValue for Counter {
    const SHAPE: Shape = Shape::COUNTER;

    fn cql_type() -> CqlType {
        CqlType::Counter
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.0.encode(ty, out)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        Ok(Self(Option::<i64>::decode(ty, bytes)?.unwrap_or(0)))
    }
}

impl From<i64> for Counter {
    fn from(count: i64) -> Self {
        Self(count)
    }
}

impl From<Counter> for i64 {
    fn from(counter: Counter) -> Self {
        counter.0
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
