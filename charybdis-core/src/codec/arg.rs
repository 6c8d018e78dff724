//! What a call accepts where it needs a column's value.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use bytes::Bytes;

use super::value::{Ascii, Counter, CqlValue, Encoded, ValueError, VecSet, encode_list, encode_set, encode_text};
use crate::spec::CqlType;

/// An argument that stands for a value of type `V`: the value, a reference to it, a `&str` for a `String`, a slice or
/// array for a `Vec` or a set, or a bare value for an `Option`.
#[diagnostic::on_unimplemented(message = "this column holds `{V}`, not `{Self}`", label = "expected `{V}`")]
pub trait Arg<V> {
    #[doc(hidden)]
    fn encode_arg(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>;

    /// Encodes arguments that together stand for a `Vec<V>`.
    #[doc(hidden)]
    #[inline]
    fn encode_args(items: &[Self], ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError>
    where
        Self: Sized,
    {
        encode_list(items.iter(), Self::encode_arg, ty, out)
    }
}

#[diagnostic::do_not_recommend]
impl<V: CqlValue> Arg<V> for V {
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
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Arg<$value> for $arg {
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
fn encode_as_vec<V, A: Arg<V>>(items: impl AsRef<[A]>, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
    A::encode_args(items.as_ref(), ty, out)
}

#[inline]
fn encode_as_set<V, A: Arg<V>>(items: impl AsRef<[A]>, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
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
slices_stand_for!([V, A: Arg<V>] Vec<V> => encode_as_vec::<V, A>);
slices_stand_for!([V, A: Arg<V>] BTreeSet<V> => encode_as_set::<V, A>);
slices_stand_for!([V, A: Arg<V>] VecSet<V> => encode_as_set::<V, A>);
slices_stand_for!([V, A: Arg<V>, S] HashSet<V, S> => encode_as_set::<V, A>);
