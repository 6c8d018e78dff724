//! The patterns that most value types follow.

/// Implements `CqlValue` for a type with no parts, from a way to write it and a way to read bytes that are not null.
macro_rules! scalar {
    ($rust:ty, $cql:ident, |$value:ident, $out:ident| $encode:expr, |$bytes:ident| $decode:expr $(, $($more:tt)*)?) => {
        impl $crate::codec::CqlValue for $rust {
            fn cql_type() -> $crate::spec::CqlType {
                $crate::spec::CqlType::$cql
            }

            #[inline]
            fn encode(
                &self,
                _: &$crate::spec::CqlType,
                $out: &mut Vec<u8>,
            ) -> Result<$crate::codec::Encoded, $crate::codec::ValueError> {
                let $value = self;
                $encode;
                Ok($crate::codec::Encoded::Value)
            }

            #[inline]
            fn decode(_: &$crate::spec::CqlType, bytes: Option<&[u8]>) -> Result<Self, $crate::codec::ValueError> {
                let $bytes = $crate::codec::value::required(bytes)?;
                $decode
            }

            $($($more)*)?
        }

        impl $crate::codec::value::ListItem for $rust {}
    };
}
pub(super) use scalar;

/// Implements `CqlValue` for a type by conversions to and from another. Reading gives `None` if out of range.
macro_rules! converted {
    ($rust:ty as $via:ty, |$value:ident| $to:expr, |$stored:ident| $from:expr) => {
        const _: () = {
            use $crate::codec::{CqlValue, Encoded, Shape, ValueError};
            use $crate::spec::CqlType;

            impl CqlValue for $rust {
                const SHAPE: Shape = <$via>::SHAPE;

                fn cql_type() -> CqlType {
                    <$via>::cql_type()
                }

                #[inline]
                fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
                    let $value = self;
                    <$via>::encode(&$to, ty, out)
                }

                #[inline]
                fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
                    let $stored = <$via>::decode(ty, bytes)?;
                    Option::ok_or_else($from, || ValueError::out_of_range(stringify!($rust)))
                }
            }

            impl $crate::codec::value::ListItem for $rust {}
        };
    };
}
pub(super) use converted;

/// Gives types that have `Display` and `FromStr` the same text for `Debug` and serde.
macro_rules! as_text {
    ($($rust:ty),+) => {$(
        impl std::fmt::Debug for $rust {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $rust {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $rust {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(super) use as_text;
