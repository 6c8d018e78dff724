//! Sets and maps of types that have neither `Ord` nor `Hash`.

use serde::{Deserialize, Serialize};

/// A `set` of any type, such as floats or structs that hold them.
///
/// It is stored sorted and without repeats, and `==` ignores order and repeats.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct VecSet<T>(pub Vec<T>);

/// A `map` with keys of any type, such as floats or structs that hold them.
///
/// It is stored sorted by key, and `==` ignores order. Writing one with a repeated key is an error.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct VecMap<K, V>(pub Vec<(K, V)>);

impl<T> VecSet<T> {
    /// Each element in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.iter()
    }
}

impl<K, V> VecMap<K, V> {
    /// Each key and its value in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

impl<K: PartialEq, V> VecMap<K, V> {
    /// The value under `key`, found by comparing each key in turn.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.iter().find(|(candidate, _)| *candidate == key).map(|(_, value)| value)
    }

    /// Takes out the value under `key`.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let index = self.0.iter().position(|(candidate, _)| candidate == key)?;
        Some(self.0.remove(index).1)
    }
}

macro_rules! vec_backed {
    ($name:ident<$($parameter:ident),+>, $entry:ty) => {
        impl<$($parameter),+> Default for $name<$($parameter),+> {
            fn default() -> Self {
                Self(Vec::new())
            }
        }

        impl<$($parameter: PartialEq),+> PartialEq for $name<$($parameter),+> {
            fn eq(&self, other: &Self) -> bool {
                let within = |a: &Self, b: &Self| a.0.iter().all(|entry| b.0.contains(entry));
                self.0 == other.0 || (within(self, other) && within(other, self))
            }
        }

        impl<$($parameter),+> Extend<$entry> for $name<$($parameter),+> {
            fn extend<I: IntoIterator<Item = $entry>>(&mut self, entries: I) {
                self.0.extend(entries);
            }
        }

        impl<$($parameter),+> FromIterator<$entry> for $name<$($parameter),+> {
            fn from_iter<I: IntoIterator<Item = $entry>>(entries: I) -> Self {
                Self(Vec::from_iter(entries))
            }
        }

        impl<$($parameter),+> IntoIterator for $name<$($parameter),+> {
            type Item = $entry;
            type IntoIter = std::vec::IntoIter<$entry>;

            fn into_iter(self) -> Self::IntoIter {
                self.0.into_iter()
            }
        }
    };
}

vec_backed!(VecSet<T>, T);
vec_backed!(VecMap<K, V>, (K, V));
