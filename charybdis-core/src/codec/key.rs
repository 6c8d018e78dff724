//! Keys: what a call accepts as one, and how one is read back.

use super::arg::Arg;
use super::layout::{RowDecoder, RowEncoder};
use super::value::CqlValue;
use crate::codec::Sealed;
use crate::error::Result;

/// An argument that stands for a key whose columns have the types in the tuple `C`: one [`Arg`] for a key of one
/// column, else a tuple of them in the key's order, or a reference to such a tuple of values.
pub trait Key<C> {
    #[doc(hidden)]
    const SEALED: Sealed;

    #[doc(hidden)]
    fn put_key(&self, out: &mut RowEncoder<'_>) -> Result<()>;
}

/// [`Key`] seen from the columns' side. Only in this direction can a bound on `T::KeyColumns` tell generic code that
/// `&T::Key` is a key.
#[diagnostic::on_unimplemented(
    message = "`{K}` does not fit this key, whose columns are `{Self}`",
    label = "expected a value for each key column",
    note = "give a key of one column as a bare value, and a longer key as a tuple in the key's order"
)]
pub trait Takes<K> {
    fn encode(key: &K, out: &mut RowEncoder<'_>) -> Result<()>;
}

impl<C: Takes<K>, K> Key<C> for K {
    const SEALED: Sealed = Sealed;

    fn put_key(&self, out: &mut RowEncoder<'_>) -> Result<()> {
        C::encode(self, out)
    }
}

/// The types of a key's columns, as a tuple.
pub trait KeyColumns: Sized {
    /// The key as an owned value: the column's type for a key of one column, else the tuple.
    type Value: Key<Self> + Send + Sync + 'static;

    #[doc(hidden)]
    fn decode_key(row: &mut RowDecoder<'_>) -> Result<Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<V: CqlValue, A: Arg<V>> Takes<A> for (V,) {
    fn encode(key: &A, out: &mut RowEncoder<'_>) -> Result<()> {
        out.put::<V>(key)
    }
}

impl<V: CqlValue> KeyColumns for (V,) {
    type Value = V;

    fn decode_key(row: &mut RowDecoder<'_>) -> Result<V> {
        row.take()
    }
}

macro_rules! tuple_keys {
    ($v:ident $a:ident $i:tt;) => {};
    ($($v:ident $a:ident $i:tt)+;) => {
        impl<$($v: CqlValue, $a: Arg<$v>),+> Takes<($($a,)+)> for ($($v,)+) {
            fn encode(key: &($($a,)+), out: &mut RowEncoder<'_>) -> Result<()> {
                $(out.put::<$v>(&key.$i)?;)+
                Ok(())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($v: CqlValue, $a: Arg<$v>),+> Takes<&($($a,)+)> for ($($v,)+) {
            fn encode(key: &&($($a,)+), out: &mut RowEncoder<'_>) -> Result<()> {
                <Self as Takes<($($a,)+)>>::encode(key, out)
            }
        }

        impl<$($v: CqlValue),+> KeyColumns for ($($v,)+) {
            type Value = Self;

            fn decode_key(row: &mut RowDecoder<'_>) -> Result<Self> {
                Ok(($(row.take::<$v>()?,)+))
            }
        }
    };
    ($($v:ident $a:ident $i:tt)+; $next_v:ident $next_a:ident $next_i:tt $($rest:tt)*) => {
        tuple_keys!($($v $a $i)+;);
        tuple_keys!($($v $a $i)+ $next_v $next_a $next_i; $($rest)*);
    };
}

tuple_keys!(V0 A0 0; V1 A1 1 V2 A2 2 V3 A3 3 V4 A4 4 V5 A5 5 V6 A6 6 V7 A7 7 V8 A8 8 V9 A9 9 V10 A10 10 V11 A11 11);
