//! Users' own types, stored through one that has a CQL type.

use std::any::type_name;

use super::{CqlValue, Encoded, ListItem, Shape, ValueError};
use crate::error::BoxError;
use crate::spec::CqlType;

/// Stores a type of your own as another type, which makes it a [`CqlValue`].
///
/// An error from either conversion fails the call, and is that error's [`source`](std::error::Error::source).
///
/// ```
/// use charybdis_core::{BoxError, StoredAs};
///
/// struct Endpoint(std::net::SocketAddr);
///
/// impl StoredAs for Endpoint {
///     type Stored = String;
///
///     fn to_stored(&self) -> Result<String, BoxError> {
///         Ok(self.0.to_string())
///     }
///
///     fn from_stored(text: String) -> Result<Self, BoxError> {
///         Ok(Self(text.parse()?))
///     }
/// }
/// ```
pub trait StoredAs: Sized + Send + Sync + 'static {
    /// The type that is stored in its place.
    type Stored: CqlValue;

    /// Converts a value that is about to be written.
    fn to_stored(&self) -> Result<Self::Stored, BoxError>;

    /// Converts a value that was read.
    fn from_stored(stored: Self::Stored) -> Result<Self, BoxError>;
}

#[diagnostic::do_not_recommend]
impl<T: StoredAs> CqlValue for T {
    const SHAPE: Shape = T::Stored::SHAPE.wrapped();

    fn cql_type() -> CqlType {
        T::Stored::cql_type()
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.to_stored().map_err(|error| refused(type_name::<T>(), "to_stored", error))?.encode(ty, out)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        T::from_stored(T::Stored::decode(ty, bytes)?).map_err(|error| refused(type_name::<T>(), "from_stored", error))
    }
}

impl<T: StoredAs> ListItem for T {}

#[cold]
fn refused(name: &str, conversion: &str, error: BoxError) -> ValueError {
    ValueError::new(format!("`{name}::{conversion}` refused the value; its error is the source")).caused_by(error)
}
