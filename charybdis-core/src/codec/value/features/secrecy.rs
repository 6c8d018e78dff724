use secrecy::zeroize::Zeroize;
use secrecy::{ExposeSecret, SecretBox, SecretSlice, SecretString};

use crate::codec::value::{CqlValue, Encoded, ListItem, Shape, ValueError, scalar, scalars};
use crate::spec::CqlType;

scalar!(SecretString, Text, |value, out| out.extend_from_slice(value.expose_secret().as_bytes()), |bytes| {
    scalars::text(bytes).map(Self::from)
});

scalar!(SecretSlice<u8>, Blob, |value, out| out.extend_from_slice(value.expose_secret()), |bytes| {
    Ok(Self::new(bytes.into()))
});

impl<T: CqlValue + Zeroize> CqlValue for SecretBox<T> {
    const SHAPE: Shape = T::SHAPE.wrapped();

    fn cql_type() -> CqlType {
        T::cql_type()
    }

    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.expose_secret().encode(ty, out)
    }

    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        T::decode(ty, bytes).map(|secret| Self::new(Box::new(secret)))
    }
}

impl<T: CqlValue + Zeroize> ListItem for SecretBox<T> {}
