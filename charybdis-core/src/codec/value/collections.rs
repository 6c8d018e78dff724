//! Lists, sets and maps.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use super::{CqlValue, Encoded, Shape, ValueError, VecMap, VecSet};
use crate::codec::wire::Reader;
use crate::codec::{elements, wire};
use crate::spec::CqlType;

/// A Rust type that is stored as a list, a set or a map.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a list, a set or a map")]
pub trait CollectionValue: CqlValue {
    /// An element of the list or set, or a value of the map.
    type Item: CqlValue;
}

/// A Rust type that is stored as a list.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list",
    note = "only a `Vec` or `VecDeque` has its elements in a sequence, and a `Vec<u8>` is a blob"
)]
pub trait ListValue: CqlValue {
    /// An element.
    type Item: CqlValue;
}

/// A Rust type that is stored as a set.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set",
    note = "a set is a `BTreeSet`, `HashSet` or `VecSet`"
)]
pub trait SetValue: CqlValue {
    /// An element.
    type Item: CqlValue;
}

/// A Rust type that is stored as a map.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a map",
    note = "a map is a `BTreeMap`, `HashMap` or `VecMap`"
)]
pub trait MapValue: CqlValue {
    /// A key.
    type Key: CqlValue;
    /// A value.
    type Value: CqlValue;
}

/// A type whose `Vec` is a list: any but `u8`.
#[doc(hidden)]
pub trait ListItem: CqlValue {}

/// Appends one element, and gives the range of its bytes in `out`.
#[inline]
fn put_element(
    out: &mut Vec<u8>,
    encode: impl FnOnce(&mut Vec<u8>) -> Result<Encoded, ValueError>,
) -> Result<std::ops::Range<usize>, ValueError> {
    let start = out.len() + 4;
    match wire::put_part(out, encode)? {
        Encoded::Value => Ok(start..out.len()),
        Encoded::Null => Err(ValueError::new("a collection cannot hold a null")),
    }
}

#[inline]
pub(crate) fn encode_list<'a, A: 'a>(
    items: impl ExactSizeIterator<Item = &'a A>,
    encode: impl Fn(&A, &CqlType, &mut Vec<u8>) -> Result<Encoded, ValueError>,
    ty: &CqlType,
    out: &mut Vec<u8>,
) -> Result<Encoded, ValueError> {
    let CqlType::List(item_type) = ty else { return Err(ValueError::wrong_type("a list", ty)) };
    out.extend_from_slice(&wire::length(items.len())?);
    for item in items {
        put_element(out, |out| encode(item, item_type, out))?;
    }
    Ok(Encoded::Value)
}

#[inline]
pub(crate) fn encode_set<'a, A: 'a>(
    items: impl ExactSizeIterator<Item = &'a A>,
    encode: impl Fn(&A, &CqlType, &mut Vec<u8>) -> Result<Encoded, ValueError>,
    ty: &CqlType,
    out: &mut Vec<u8>,
) -> Result<Encoded, ValueError> {
    let CqlType::Set(item_type) = ty else { return Err(ValueError::wrong_type("a set", ty)) };
    encode_sorted(items, ty, item_type, out, |item, out| put_element(out, |out| encode(item, item_type, out)))
}

#[inline]
fn encode_map<'a, K: CqlValue, V: CqlValue>(
    entries: impl ExactSizeIterator<Item = (&'a K, &'a V)>,
    ty: &CqlType,
    out: &mut Vec<u8>,
) -> Result<Encoded, ValueError> {
    let CqlType::Map(key_type, value_type) = ty else { return Err(ValueError::wrong_type("a map", ty)) };
    encode_sorted(entries, ty, key_type, out, |(key, value), out| {
        let range = put_element(out, |out| key.encode(key_type, out))?;
        put_element(out, |out| value.encode(value_type, out)).map(|_| range)
    })
}

/// Appends entries in the server's order, so that equal collections have equal bytes and, in a key, one token.
/// `put` appends an entry and gives the range of its key.
#[inline]
fn encode_sorted<E>(
    entries: impl ExactSizeIterator<Item = E>,
    ty: &CqlType,
    key_type: &CqlType,
    out: &mut Vec<u8>,
    put: impl Fn(E, &mut Vec<u8>) -> Result<std::ops::Range<usize>, ValueError>,
) -> Result<Encoded, ValueError> {
    let start = out.len();
    out.extend_from_slice(&wire::length(entries.len())?);
    let (mut previous, mut is_sorted) = (None, true);
    for entry in entries {
        let key = put(entry, out)?;
        if is_sorted && let Some(previous) = previous.replace(key.clone()) {
            is_sorted = key_type.compare(&out[previous], &out[key]).is_lt();
        }
    }
    if !is_sorted {
        sort(ty, out, start)?;
    }
    Ok(Encoded::Value)
}

fn sort(ty: &CqlType, out: &mut Vec<u8>, start: usize) -> Result<(), ValueError> {
    let parts = elements::split(ty, &out[start..])?;
    let sorted = elements::join_distinct(ty, &parts)?;
    out.truncate(start);
    out.extend_from_slice(&sorted);
    Ok(())
}

/// Reads entries into a collection. A null is an empty one, since that is how the server stores it.
#[inline]
fn decode_entries<E, C: Extend<E>>(
    bytes: Option<&[u8]>,
    with_capacity: impl FnOnce(usize) -> C,
    read: impl Fn(&mut Reader<'_>) -> Result<E, ValueError>,
) -> Result<C, ValueError> {
    let Some(bytes) = bytes else { return Ok(with_capacity(0)) };
    let mut reader = Reader(bytes);
    let count = reader.count()?;
    let mut collection = with_capacity(count);
    for _ in 0..count {
        collection.extend([read(&mut reader)?]);
    }
    reader.finish().map(|()| collection)
}

#[inline]
pub(super) fn decode_items<T: CqlValue, C: Extend<T>>(
    ty: &CqlType,
    bytes: Option<&[u8]>,
    with_capacity: impl FnOnce(usize) -> C,
) -> Result<C, ValueError> {
    let (CqlType::List(item) | CqlType::Set(item)) = ty else {
        return Err(ValueError::wrong_type("a list or a set", ty));
    };
    decode_entries(bytes, with_capacity, |reader| T::decode(item, Some(reader.element()?)))
}

impl<T: CqlValue> CqlValue for Vec<T> {
    const SHAPE: Shape = T::VEC_SHAPE;

    fn cql_type() -> CqlType {
        T::vec_type()
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        T::encode_vec(self, ty, out)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        T::decode_vec(ty, bytes)
    }
}

impl<T: CqlValue> ListItem for Vec<T> {}

#[diagnostic::do_not_recommend]
impl<T: ListItem> ListValue for Vec<T> {
    type Item = T;
}

#[diagnostic::do_not_recommend]
impl<T: ListItem> CollectionValue for Vec<T> {
    type Item = T;
}

macro_rules! list_or_set {
    ([$($generics:tt)*] $rust:ty: $kind:ident, $cql:ident, $shape:ident, $encode:ident, $with_capacity:expr) => {
        impl<$($generics)*> CqlValue for $rust {
            const SHAPE: Shape = Shape::$shape(T::SHAPE);

            fn cql_type() -> CqlType {
                CqlType::$cql(Box::new(T::cql_type()))
            }

            #[inline]
            fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
                $encode(self.iter(), T::encode, ty, out)
            }

            #[inline]
            fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
                decode_items::<T, Self>(ty, bytes, $with_capacity)
            }
        }

        impl<$($generics)*> ListItem for $rust {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $kind for $rust {
            type Item = T;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> CollectionValue for $rust {
            type Item = T;
        }
    };
}

list_or_set!([T: CqlValue] VecDeque<T>: ListValue, List, list, encode_list, Self::with_capacity);
list_or_set!([T: CqlValue + Ord] BTreeSet<T>: SetValue, Set, set, encode_set, |_| Self::new());
list_or_set!([T: CqlValue] VecSet<T>: SetValue, Set, set, encode_set, |count| Self(Vec::with_capacity(count)));
list_or_set!(
    [T: CqlValue + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<T, S>:
    SetValue, Set, set, encode_set, |count| Self::with_capacity_and_hasher(count, S::default())
);

macro_rules! map {
    ([$($generics:tt)*] $rust:ty, $with_capacity:expr) => {
        impl<$($generics)*> CqlValue for $rust {
            const SHAPE: Shape = Shape::map(K::SHAPE, V::SHAPE);

            fn cql_type() -> CqlType {
                CqlType::Map(Box::new(K::cql_type()), Box::new(V::cql_type()))
            }

            #[inline]
            fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
                encode_map(self.iter(), ty, out)
            }

            #[inline]
            fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
                let CqlType::Map(key, value) = ty else { return Err(ValueError::wrong_type("a map", ty)) };
                decode_entries(bytes, $with_capacity, |reader| {
                    Ok((K::decode(key, Some(reader.element()?))?, V::decode(value, Some(reader.element()?))?))
                })
            }
        }

        impl<$($generics)*> ListItem for $rust {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> MapValue for $rust {
            type Key = K;
            type Value = V;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> CollectionValue for $rust {
            type Item = V;
        }
    };
}

map!([K: CqlValue + Ord, V: CqlValue] BTreeMap<K, V>, |_| Self::new());
map!([K: CqlValue, V: CqlValue] VecMap<K, V>, |count| Self(Vec::with_capacity(count)));
map!(
    [K: CqlValue + Eq + Hash, V: CqlValue, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>,
    |count| Self::with_capacity_and_hasher(count, S::default())
);
