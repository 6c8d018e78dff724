//! Values that are the same to a reader and differ in their bytes, which is where the server may tell them apart.

use std::borrow::Cow;
use std::net::Ipv6Addr;

use super::elements;
use super::value::{CqlValue, Encoded};
use super::wire::Reader;
use crate::spec::CqlType;

impl CqlType {
    /// Whether an encoded value is an address such as `::ffff:10.0.0.1`, or a collection of such. Cassandra turns it
    /// into `10.0.0.1` in every collection that it is sent, the list of an `IN ?` included.
    pub(crate) fn has_mapped_address(&self, value: &[u8]) -> bool {
        let element_types = match self {
            Self::Inet => {
                return <[u8; 16]>::try_from(value).is_ok_and(|it| Ipv6Addr::from(it).to_ipv4_mapped().is_some());
            }
            Self::List(item) | Self::Set(item) => [item, item],
            Self::Map(key, value) => [key, value],
            Self::Vector(item, _) => {
                let is_mapped = |element: &[u8]| item.has_mapped_address(element);
                return Reader(value).vector_elements(item).is_ok_and(|all| all.into_iter().any(is_mapped));
            }
            _ => return false,
        };
        let elements = elements::split(self, value).unwrap_or_default();
        element_types.into_iter().cycle().zip(elements).any(|(ty, element)| ty.has_mapped_address(element))
    }
}

type Reencode = fn(&CqlType, &[u8]) -> Option<Vec<u8>>;

/// Gives a stored value the bytes of what a read makes of it. They differ where a user-defined type has a null that
/// reads as a default, or a field that the struct lacks.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct AsRead(Option<Reencode>);

impl AsRead {
    /// For values of type `ty` that are read as a `V`.
    pub(crate) fn of<V: CqlValue>(ty: &CqlType) -> Self {
        let reencode: Reencode = |ty, stored| {
            let mut bytes = Vec::new();
            let encoded = V::decode(ty, Some(stored)).ok()?.encode(ty, &mut bytes).ok()?;
            (encoded == Encoded::Value).then_some(bytes)
        };
        Self(ty.holds_udt().then_some(reencode))
    }

    /// Whether the server's comparisons can differ from a reader's.
    pub(crate) fn may_differ(self) -> bool {
        self.0.is_some()
    }

    /// A value that cannot be read stays as it is.
    pub(crate) fn apply<'a>(self, ty: &CqlType, stored: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.and_then(|reencode| reencode(ty, stored)).map_or(Cow::Borrowed(stored), Cow::Owned)
    }
}
