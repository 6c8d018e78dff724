//! The values bound to a raw statement.

use crate::codec::{Cells, CqlValue, Encoded, Sealed, ValueError};
use crate::error::{Error, ErrorKind, Result};
use crate::spec::CqlType;

/// A value that [`bind`](super::Cql::bind) takes: a [`CqlValue`], a reference to one, a `&str`, a slice of values, or
/// an `Option` or `Vec` of references. The compiler works out `IS_BORROWED`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no CQL type, so it cannot be bound")]
pub trait Bind<const IS_BORROWED: bool> {
    #[doc(hidden)]
    const SEALED: Sealed;

    #[doc(hidden)]
    type Owned: CqlValue;

    #[doc(hidden)]
    fn into_owned(self) -> Self::Owned;
}

#[diagnostic::do_not_recommend]
impl<V: CqlValue> Bind<false> for V {
    const SEALED: Sealed = Sealed;

    type Owned = V;

    fn into_owned(self) -> V {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<B: ToOwned<Owned: CqlValue> + ?Sized> Bind<true> for &B {
    const SEALED: Sealed = Sealed;

    type Owned = B::Owned;

    fn into_owned(self) -> B::Owned {
        self.to_owned()
    }
}

#[diagnostic::do_not_recommend]
impl<B: ToOwned<Owned: CqlValue> + ?Sized> Bind<true> for Option<&B> {
    const SEALED: Sealed = Sealed;

    type Owned = Option<B::Owned>;

    fn into_owned(self) -> Self::Owned {
        self.map(B::to_owned)
    }
}

#[diagnostic::do_not_recommend]
impl<B: ToOwned + ?Sized> Bind<true> for Vec<&B>
where
    Vec<B::Owned>: CqlValue,
{
    const SEALED: Sealed = Sealed;

    type Owned = Vec<B::Owned>;

    fn into_owned(self) -> Self::Owned {
        self.into_iter().map(B::to_owned).collect()
    }
}

/// A value that waits for the server to say the type of its marker.
pub(super) trait Unencoded: Send + Sync {
    fn check(&self, marker: &CqlType) -> Result<(), String>;
    fn put(&self, marker: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>;
}

impl<V: CqlValue> Unencoded for V {
    fn check(&self, marker: &CqlType) -> Result<(), String> {
        V::cql_type().check_against(marker)
    }

    fn put(&self, marker: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.encode(marker, out)
    }
}

pub(super) fn encode(values: &[Box<dyn Unencoded>], markers: &[(String, CqlType)]) -> Result<Cells> {
    if values.len() != markers.len() {
        let (markers, values) = (markers.len(), values.len());
        return Err(Error::invalid(format!(
            "each `?` needs one value: the statement has {markers}, and the call binds {values}"
        )));
    }
    let mut cells = Cells::with_capacity(16 * values.len());
    for (number, (value, (name, ty))) in (1..).zip(values.iter().zip(markers)) {
        let checked = value.check(ty).map_err(ValueError::new);
        let encoded = checked.and_then(|()| cells.push_with(|out| value.put(ty, out)));
        encoded
            .map_err(|fault| fault.into_error(ErrorKind::InvalidRequest, format_args!("value {number} (`{name}`)")))?;
    }
    Ok(cells)
}
