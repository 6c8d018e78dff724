//! Vectors: sequences whose length is part of their type.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::{CqlValue, Encoded, ListItem, Shape, ValueError, required};
use crate::codec::wire;
use crate::codec::wire::Reader;
use crate::spec::{CqlType, MAX_DIMENSIONS};

/// The value of a `vector<T, N>` column, such as an embedding: exactly `N` elements, kept on the heap.
///
/// Make one with `from` an array or `try_from` a `Vec`, and use it as a slice.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<T>")]
pub struct Vector<T, const N: usize>(Vec<T>);

impl<T, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(items: [T; N]) -> Self {
        Self(items.into())
    }
}

impl<T, const N: usize> TryFrom<Vec<T>> for Vector<T, N> {
    type Error = ValueError;

    fn try_from(items: Vec<T>) -> Result<Self, ValueError> {
        if items.len() != N {
            return Err(ValueError::new(format!("the vector has {} elements, not {N}", items.len())));
        }
        Ok(Self(items))
    }
}

impl<T, const N: usize> From<Vector<T, N>> for Vec<T> {
    fn from(vector: Vector<T, N>) -> Self {
        vector.0
    }
}

impl<T: Default, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self(std::iter::repeat_with(T::default).take(N).collect())
    }
}

impl<T, const N: usize> Deref for Vector<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Vector<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

#[inline]
fn item_type(ty: &CqlType) -> Result<&CqlType, ValueError> {
    if let CqlType::Vector(item, _) = ty { Ok(item) } else { Err(ValueError::wrong_type("a vector", ty)) }
}

impl<T: CqlValue, const N: usize> CqlValue for Vector<T, N> {
    const SHAPE: Shape = Shape::SCALAR
        .with_element(T::SHAPE)
        .flawed_if(N == 0 || N > MAX_DIMENSIONS, "a vector has 1 to 16000 dimensions");

    fn cql_type() -> CqlType {
        CqlType::Vector(Box::new(T::cql_type()), u16::try_from(N).unwrap_or(u16::MAX))
    }

    #[inline]
    fn encode(&self, ty: &CqlType, out: &mut Vec<u8>) -> Result<Encoded, ValueError> {
        T::encode_vector(self, item_type(ty)?, out).map(|()| Encoded::Value)
    }

    #[inline]
    fn decode(ty: &CqlType, bytes: Option<&[u8]>) -> Result<Self, ValueError> {
        T::decode_vector(item_type(ty)?, required(bytes)?)?.try_into()
    }
}

impl<T: CqlValue, const N: usize> ListItem for Vector<T, N> {}

pub(super) fn encode_each<T: CqlValue>(items: &[T], ty: &CqlType, out: &mut Vec<u8>) -> Result<(), ValueError> {
    let is_packed = wire::packed_size(ty).is_some();
    for item in items {
        let start = out.len();
        if item.encode(ty, out)? == Encoded::Null {
            return Err(ValueError::new("a vector cannot hold a null"));
        }
        if !is_packed {
            // The size comes first, but how many bytes it takes is known only now.
            let size = out.len() - start;
            wire::put_vint(size as u64, out);
            out[start..].rotate_left(size);
        }
    }
    Ok(())
}

pub(super) fn decode_each<T: CqlValue>(ty: &CqlType, bytes: &[u8]) -> Result<Vec<T>, ValueError> {
    Reader(bytes).vector_elements(ty)?.into_iter().map(|item| T::decode(ty, Some(item))).collect()
}
