//! Tuples.

use super::{CqlValue, Encoded, ListItem, Shape, ValueError, required};
use crate::codec::wire;
use crate::codec::wire::Reader;
use crate::spec::CqlType;

#[inline]
fn field_types<const N: usize>(ty: &CqlType) -> Result<&[CqlType; N], ValueError> {
    let types = if let CqlType::Tuple(types) = ty { types.as_slice().try_into().ok() } else { None };
    types.ok_or_else(|| ValueError::wrong_type(&format!("a tuple of {N}"), ty))
}

macro_rules! tuples {
    ($($v:ident $i:tt)+;) => {
        impl<$($v: CqlValue),+> CqlValue for ($($v,)+) {
            const SHAPE: Shape = Shape::SCALAR$(.with_field($v::SHAPE))+;

            fn cql_type() -> CqlType {
                CqlType::Tuple(vec![$($v::cql_type()),+])
            }

            #[inline]
            fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
                let types = field_types::<{ [$($i),+].len() }>(ty)?;
                $(wire::put_part(out, |out| self.$i.encode(&types[$i], out))?;)+
                Ok(Encoded::Value)
            }

            #[inline]
            fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
                let types = field_types::<{ [$($i),+].len() }>(ty)?;
                let mut reader = Reader(required(bytes)?);
                Ok(($($v::decode(&types[$i], types[$i].present(reader.field()?))?,)+))
            }
        }

        impl<$($v: CqlValue),+> ListItem for ($($v,)+) {}
    };
    ($($v:ident $i:tt)+; $next_v:ident $next_i:tt $($rest:tt)*) => {
        tuples!($($v $i)+;);
        tuples!($($v $i)+ $next_v $next_i; $($rest)*);
    };
}

tuples!(V0 0; V1 1 V2 2 V3 3 V4 4 V5 5 V6 6 V7 7 V8 8 V9 9 V10 10 V11 11);
