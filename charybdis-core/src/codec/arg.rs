//! What a call accepts where it needs a column's value.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bytes::Bytes;

use super::value::{Ascii, Counter, CqlValue, Encoded, ValueError, VecSet, encode_list, encode_set, encode_text};
use crate::spec::CqlType;

/// An argument that stands for a value of type `V`: the value, a reference to it, a `&str` for a `String`, or a slice or
/// array for a `Vec` or a set. For an `Option`, a bare value or an `Option` of a reference does too.
#[diagnostic::on_unimplemented(message = "this column holds `{V}`, not `{Self}`", label = "expected `{V}`")]
pub trait Arg<V>: Encodes<V> {}

#[diagnostic::do_not_recommend]
impl<V, A: Encodes<V>> Arg<V> for A where dyn Prefer<V, Same = ()>: Prefer<A, Same = ()> {}

/// Holds for all types, and only guides inference. A bare `None` could be an `Option<String>` or an `Option<&str>`; asked
/// for `<dyn Prefer<V> as Prefer<A>>::Same`, the compiler makes `A` the same as `V` if it can.
pub trait Prefer<V> {
    type Same;
}

impl<T: ?Sized, V> Prefer<V> for T {
    type Same = ();
}

/// Encodes an argument as a value of type `V`.
pub trait Encodes<V> {
    fn encode_arg(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>;

    /// Encodes arguments that together stand for a `Vec<V>`.
    #[inline]
    fn encode_args(items: &[Self], ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>
    where
        Self: Sized,
    {
        encode_list(items.iter(), Self::encode_arg, ty, out)
    }
}

impl<V: CqlValue> Encodes<V> for V {
    #[inline]
    fn encode_arg(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        self.encode(ty, out)
    }

    #[inline]
    fn encode_args(items: &[Self], ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        V::encode_vec(items, ty, out)
    }
}

/// Lets each type on the right stand for the type on the left, by a function that it dereferences to fit.
macro_rules! stands_for {
    ($generics:tt $value:ty: $($arg:ty),+ => $encode:expr) => {
        $(stands_for!(@one $generics $value, $arg, $encode);)+
    };
    (@one [$($generics:tt)*] $value:ty, $arg:ty, $encode:expr) => {
        impl<$($generics)*> Encodes<$value> for $arg {
            #[inline]
            fn encode_arg(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
                $encode(self, ty, out)
            }
        }
    };
}

/// The same, and for an `Option` of the type on the left as well.
macro_rules! stands_for_some {
    ($generics:tt $value:ty: $($arg:ty),+ => $encode:expr) => {
        stands_for!($generics $value: $($arg),+ => $encode);
        stands_for!($generics Option<$value>: $($arg),+ => $encode);
    };
}

macro_rules! slices_stand_for {
    ([$($generics:tt)*] $value:ty => $encode:expr) => {
        stands_for_some!([$($generics)*] $value: &[A] => $encode);
        stands_for_some!([$($generics)*, const N: usize] $value: [A; N], &[A; N] => $encode);
    };
}

#[inline]
fn encode_as_vec<V, A: Encodes<V>>(
    items: impl AsRef<[A]>,
    ty: &CqlType,
    out: &mut Vec<u8>,
) -> Result<Encoded, ValueError> {
    A::encode_args(items.as_ref(), ty, out)
}

#[inline]
fn encode_as_set<V, A: Encodes<V>>(
    items: impl AsRef<[A]>,
    ty: &CqlType,
    out: &mut Vec<u8>,
) -> Result<Encoded, ValueError> {
    encode_set(items.as_ref().iter(), A::encode_arg, ty, out)
}

stands_for!([V: CqlValue] V: &V => V::encode);
stands_for!([V: CqlValue] Option<V>: V, &V => V::encode);
stands_for!([] Counter: i64 => i64::encode);
stands_for_some!([] String: &str, &&str => encode_text);
stands_for_some!([] Box<str>: &str => encode_text);
stands_for_some!([] Arc<str>: &str => encode_text);
stands_for_some!([] Ascii: &str => encode_text);
stands_for_some!([] Bytes: &[u8] => encode_as_vec::<u8, u8>);
stands_for_some!([const N: usize] Bytes: &[u8; N] => encode_as_vec::<u8, u8>);
slices_stand_for!([V, A: Encodes<V>] Vec<V> => encode_as_vec::<V, A>);
slices_stand_for!([V, A: Encodes<V>] BTreeSet<V> => encode_as_set::<V, A>);
slices_stand_for!([V, A: Encodes<V>] VecSet<V> => encode_as_set::<V, A>);
slices_stand_for!([V, A: Encodes<V>, S] HashSet<V, S> => encode_as_set::<V, A>);

/// Lets an `Option` of each type on the right stand for an `Option` of the type on the left.
macro_rules! options_stand_for {
    ($([$($generics:tt)*] $value:ty: $arg:ty;)+) => {$(
        stands_for!([$($generics)*] Option<$value>: Option<$arg> => encode_optional::<$value, _>);
    )+};
}

#[inline]
fn encode_optional<V, A: Encodes<V>>(arg: &Option<A>, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
    arg.as_ref().map_or(Ok(Encoded::Null), |arg| arg.encode_arg(ty, out))
}

options_stand_for! {
    [V: CqlValue] V: &V;
    [] String: &str;
    [] Box<str>: &str;
    [] Arc<str>: &str;
    [] Ascii: &str;
    [] Bytes: &[u8];
    [V: CqlValue] Vec<V>: &[V];
}
