//! Finds what `serde_json` writes and cannot read back: a float that becomes `null`, and too deep a nesting.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::{Error, Result};

/// The deepest nesting that `serde_json` reads.
const MAX_DEPTH: usize = 127;

/// A serializer that writes nothing, and fails on what would not be read back.
#[derive(Clone, Copy, Default)]
pub(crate) struct RequireReadable {
    depth: usize,
}

impl RequireReadable {
    fn deeper(self, levels: usize) -> Result<Self> {
        let depth = self.depth + levels;
        if depth <= MAX_DEPTH {
            Ok(Self { depth })
        } else {
            Err(Error::custom(format!("it nests over {MAX_DEPTH} deep")))
        }
    }
}

macro_rules! accept {
    ($($method:ident($($argument:ty),*))+) => {$(
        fn $method(self, $(_: $argument),*) -> Result<()> {
            Ok(())
        }
    )+};
}

macro_rules! open {
    ($($method:ident($($argument:ty),*) + $levels:literal)+) => {$(
        fn $method(self, $(_: $argument),*) -> Result<Self> {
            self.deeper($levels)
        }
    )+};
}

macro_rules! look_inside {
    ($($method:ident($($argument:ty),*) + $levels:literal)+) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* inner: &T) -> Result<()> {
            inner.serialize(self.deeper($levels)?)
        }
    )+};
}

macro_rules! compound {
    ($($kind:ident: $($method:ident($($argument:ty)?))+;)+) => {$(
        impl ser::$kind for RequireReadable {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? part: &T) -> Result<()> {
                part.serialize(*self)
            })+

            fn end(self) -> Result<()> {
                Ok(())
            }
        }
    )+};
}

type Name = &'static str;

impl Serializer for RequireReadable {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, value: f32) -> Result<()> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<()> {
        if value.is_finite() { Ok(()) } else { Err(Error::custom("it has a NaN or an infinity")) }
    }

    accept! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    open! {
        serialize_seq(Option<usize>) + 1 serialize_tuple(usize) + 1 serialize_tuple_struct(Name, usize) + 1
        serialize_map(Option<usize>) + 1 serialize_struct(Name, usize) + 1
        serialize_tuple_variant(Name, u32, Name, usize) + 2 serialize_struct_variant(Name, u32, Name, usize) + 2
    }

    look_inside! {
        serialize_some() + 0 serialize_newtype_struct(Name) + 0 serialize_newtype_variant(Name, u32, Name) + 1
    }
}

compound! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
