//! Converts Rust values to the bytes that the server stores and back, and compares those bytes. Nothing here does I/O.

pub(crate) mod arg;
pub(crate) mod cells;
mod compare;
pub(crate) mod elements;
mod encodings;
mod indexed;
pub(crate) mod key;
pub(crate) mod layout;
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
