//! The mapping between Rust types and the bytes that the server stores.

mod big;
mod calendar;
mod collections;
mod duration;
mod error;
mod features;
mod macros;
mod numbers;
pub(crate) mod scalars;
mod shape;
mod stored_as;
mod timeuuid;
mod tuple;
mod unordered;
mod vector;

pub use big::{Decimal, Varint};
pub use calendar::{Date, Time};
pub use collections::{CollectionValue, ListItem, ListValue, MapValue, SetValue};
pub(crate) use collections::{encode_list, encode_set};
pub use duration::CqlDuration;
pub use error::ValueError;
#[cfg(feature = "json")]
pub use features::json::Json;
use macros::{as_text, converted, scalar};
pub use numbers::Counter;
pub use scalars::Ascii;
pub(crate) use scalars::encode_text;
pub use shape::Shape;
pub use stored_as::StoredAs;
pub use timeuuid::Timeuuid;
pub use unordered::{VecMap, VecSet};
pub use vector::Vector;

use crate::spec::CqlType;

/// A Rust type that a column can hold.
///
/// Derive it for a newtype or an enum, derive `Udt` for a struct, or implement [`StoredAs`] for anything else.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no CQL type",
    note = "derive `CqlValue` for a newtype or an enum, derive `Udt` for a struct, or implement `StoredAs`"
)]
pub trait CqlValue: Sized + Send + Sync + 'static {
    /// What the derives need to know about the type at compile time.
    #[doc(hidden)]
    const SHAPE: Shape = Shape::SCALAR;

    /// The CQL type that stores this type.
    fn cql_type() -> CqlType;

    /// Appends the value's bytes, without a length. `ty` is the server's form of [`cql_type`](Self::cql_type): its
    /// user-defined types may have more fields, in another order.
    #[doc(hidden)]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>;

    /// Reads a value from its bytes, or from a null.
    #[doc(hidden)]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError>;

    /// The shape of a `Vec<Self>`. This and the three hooks below let `u8` make its `Vec` a blob.
    #[doc(hidden)]
    const VEC_SHAPE: Shape = Shape::list(Self::SHAPE);

    #[doc(hidden)]
    fn vec_type() -> CqlType {
        CqlType::List(Box::new(Self::cql_type()))
    }

    #[doc(hidden)]
    #[inline]
    fn encode_vec(items: &[Self], ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        encode_list(items.iter(), Self::encode, ty, out)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_vec(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Vec<Self>, ValueError> {
        collections::decode_items(ty, bytes, Vec::with_capacity)
    }

    /// Appends the elements of a vector, whose type is `item`. Numbers do it in bulk.
    #[doc(hidden)]
    #[inline]
    fn encode_vector(items: &[Self], item: &CqlType, out: &mut Vec<u8>) -> Result<(), ValueError> {
        vector::encode_each(items, item, out)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_vector(item: &CqlType, bytes: &[u8]) -> Result<Vec<Self>, ValueError> {
        vector::decode_each(item, bytes)
    }
}

impl<V: CqlValue> CqlValue for Option<V> {
    const SHAPE: Shape = Shape::option(V::SHAPE);

    fn cql_type() -> CqlType {
        V::cql_type()
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.as_ref().map_or(Ok(Encoded::Null), |value| value.encode(ty, out))
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        bytes.map(|bytes| V::decode(ty, Some(bytes))).transpose()
    }
}

/// Refuses a null.
#[inline]
pub(crate) fn required(bytes: Option<&[u8]>) -> Result<&[u8], ValueError> {
    bytes.ok_or_else(|| ValueError::new("it is null; read it into an `Option`"))
}

/// The bytes of a type that always has `N` of them.
#[inline]
fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N], ValueError> {
    bytes.try_into().map_err(|_| ValueError::new(format!("the stored value has {} bytes, not {N}", bytes.len())))
}

/// Whether encoding wrote a value or found none.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoded {
    Value,
    Null,
}
