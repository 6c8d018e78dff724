//! How one field is compared and changed: as a whole, or key by key.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::MapDelta;
use crate::codec::{CqlValue, MapValue, Shape, VecMap};
use crate::error::Result;

/// Takes the changes of a delta.
pub trait Changes {
    /// Gives a column a whole value.
    fn set<V: CqlValue>(&mut self, column: usize, value: &V) -> Result<()>;

    /// Puts the keys of a map that have a value, and removes the others.
    fn edit_map<K: CqlValue, V: CqlValue>(&mut self, column: usize, entries: &[(&K, Option<&V>)]) -> Result<()>;
}

/// Counts changes.
pub(super) struct Tally(pub usize);

impl Changes for Tally {
    fn set<V: CqlValue>(&mut self, _: usize, _: &V) -> Result<()> {
        self.0 += 1;
        Ok(())
    }

    fn edit_map<K: CqlValue, V: CqlValue>(&mut self, _: usize, entries: &[(&K, Option<&V>)]) -> Result<()> {
        self.0 += entries.len();
        Ok(())
    }
}

/// Picks a [`Differ`] by a fact about the field's type, since a derive cannot see through aliases.
pub enum ByKey<const IS_MAP: bool> {}

/// Whether a delta changes a field of this shape key by key.
pub const fn has_entries(shape: Shape) -> bool {
    shape.has_entries
}

/// Checks, at compile time, a field that has a serde function of its own.
#[track_caller]
pub const fn check_is_no_map(shape: Shape) {
    assert!(
        !shape.has_entries,
        "a delta changes a map by key, which a serde function for the whole map cannot say; remove the attribute, or \
         wrap the map in a newtype to have it replaced whole"
    );
}

/// A way to compare and change a field of type `V`.
pub trait Differ<V> {
    type Change: Clone + PartialEq;

    fn diff(old: &V, new: &V) -> Option<Self::Change>;
    fn is_empty(change: &Self::Change) -> bool;
    fn apply(change: &Self::Change, field: &mut V);
    fn write(change: &Self::Change, column: usize, changes: &mut impl Changes) -> Result<()>;

    /// What a null in a patch's body stands for, if the field may be cleared.
    fn cleared() -> Option<Self::Change>;

    /// The same, for a field with this default.
    fn reset_to(default: V) -> Option<Self::Change>;
}

/// Whether a field is unchanged. That is `==`, but floats go by what is stored: NaN is NaN, and -0.0 is not 0.0.
#[expect(clippy::eq_op, reason = "a value that differs from itself holds a NaN")]
fn is_same<V: CqlValue + PartialEq>(a: &V, b: &V) -> bool {
    if !V::SHAPE.has_float {
        return a == b;
    }
    let (ty, mut bytes) = (V::cql_type(), Vec::new());
    let mut encode = |value: &V| value.encode(&ty, &mut bytes).map(|_| bytes.len());
    match (encode(a), encode(b)) {
        (Ok(middle), Ok(_)) => ty.compare(&bytes[..middle], &bytes[middle..]).is_eq() && (a == b || a != a),
        _ => a == b,
    }
}

impl<V: CqlValue + Clone + PartialEq> Differ<V> for ByKey<false> {
    type Change = V;

    fn diff(old: &V, new: &V) -> Option<V> {
        (!is_same(old, new)).then(|| new.clone())
    }

    fn is_empty(_: &V) -> bool {
        false
    }

    fn apply(change: &V, field: &mut V) {
        field.clone_from(change);
    }

    fn write(change: &V, column: usize, changes: &mut impl Changes) -> Result<()> {
        changes.set(column, change)
    }

    fn cleared() -> Option<V> {
        V::decode(&V::cql_type(), None).ok()
    }

    fn reset_to(default: V) -> Option<V> {
        Some(default)
    }
}

impl<M: Map<Key: Clone, Value: Clone + PartialEq, Edits: Clone + PartialEq>> Differ<M> for ByKey<true> {
    type Change = MapDelta<M::Edits>;

    fn diff(old: &M, new: &M) -> Option<Self::Change> {
        let put = new.entries().filter(|&(key, value)| !old.find(key).is_some_and(|old| is_same(old, value)));
        let removed = old.entries().filter(|(key, _)| new.find(key).is_none()).map(|(key, _)| (key.clone(), None));
        let edits = put.map(|(key, value)| (key.clone(), Some(value.clone()))).chain(removed);
        Some(MapDelta::Entries(edits.collect())).filter(|change| !<Self as Differ<M>>::is_empty(change))
    }

    fn is_empty(change: &Self::Change) -> bool {
        matches!(change, MapDelta::Entries(edits) if M::edits(edits).next().is_none())
    }

    fn apply(change: &Self::Change, field: &mut M) {
        match change {
            MapDelta::Clear => *field = M::default(),
            MapDelta::Entries(edits) => M::edits(edits).for_each(|(key, value)| {
                field.remove_key(key);
                field.extend(value.map(|value| (key.clone(), value.clone())));
            }),
        }
    }

    fn write(change: &Self::Change, column: usize, changes: &mut impl Changes) -> Result<()> {
        match change {
            MapDelta::Clear => changes.set(column, &M::default()),
            MapDelta::Entries(edits) => changes.edit_map(column, &M::edits(edits).collect::<Vec<_>>()),
        }
    }

    fn cleared() -> Option<Self::Change> {
        Some(MapDelta::Clear)
    }

    fn reset_to(_: M) -> Option<Self::Change> {
        Some(MapDelta::Clear)
    }
}

/// What the Rust maps have in common.
pub trait Map: MapValue + Default + Extend<(Self::Key, Self::Value)> {
    /// The same kind of map, with `None` for a key to remove.
    type Edits: FromIterator<(Self::Key, Option<Self::Value>)>;

    fn entries(&self) -> impl Iterator<Item = (&Self::Key, &Self::Value)>;
    fn edits(edits: &Self::Edits) -> impl Iterator<Item = (&Self::Key, Option<&Self::Value>)>;
    fn find(&self, key: &Self::Key) -> Option<&Self::Value>;
    fn remove_key(&mut self, key: &Self::Key);
}

macro_rules! map {
    ([$($generics:tt)*] $map:ident<K, V $(, $hasher:ident)?>, $find:expr, $remove:expr) => {
        impl<$($generics)*> Map for $map<K, V $(, $hasher)?> {
            type Edits = $map<K, Option<V> $(, $hasher)?>;

            fn entries(&self) -> impl Iterator<Item = (&K, &V)> {
                self.iter()
            }

            fn edits(edits: &Self::Edits) -> impl Iterator<Item = (&K, Option<&V>)> {
                edits.iter().map(|(key, value)| (key, value.as_ref()))
            }

            fn find(&self, key: &K) -> Option<&V> {
                $find(self, key)
            }

            fn remove_key(&mut self, key: &K) {
                $remove(self, key);
            }
        }
    };
}

map!([K: CqlValue + Ord, V: CqlValue] BTreeMap<K, V>, Self::get, Self::remove);
map!([K: CqlValue + Eq + Hash, V: CqlValue, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>, Self::get, Self::remove);
map!([K: CqlValue + PartialEq, V: CqlValue] VecMap<K, V>, find_same, remove_same);

fn find_same<'a, K: CqlValue + PartialEq, V>(map: &'a VecMap<K, V>, key: &K) -> Option<&'a V> {
    map.iter().find(|(candidate, _)| is_same(*candidate, key)).map(|(_, value)| value)
}

fn remove_same<K: CqlValue + PartialEq, V>(map: &mut VecMap<K, V>, key: &K) {
    map.0.retain(|(candidate, _)| !is_same(candidate, key));
}
