//! Converts Rust values to the bytes that the server stores and back, and compares those bytes. Nothing here does I/O.

pub(crate) mod arg;
pub(crate) mod cells;
mod compare;
pub(crate) mod elements;
mod encodings;
mod indexed;
pub(crate) mod json_check;
pub(crate) mod key;
pub(crate) mod layout;
mod unknown_fields;
pub(crate) mod value;
mod varint;
pub(crate) mod wire;

pub use arg::Arg;
pub use cells::{Cells, RawRow};
pub(crate) use encodings::AsRead;
pub use key::{Key, KeyColumns};
pub use layout::{Layout, RowDecoder, RowEncoder};
#[cfg(feature = "json")]
pub use value::Json;
pub use value::{
    Ascii, CollectionValue, Counter, CqlDuration, CqlValue, Date, Decimal, Encoded, ListValue, MapValue, SetValue,
    Shape, StoredAs, Time, Timeuuid, ValueError, Varint, VecMap, VecSet, Vector,
};

/// A type that other crates cannot name. A trait with a constant of it can be implemented only here.
#[derive(Debug)]
pub struct Sealed;
