//! The elements of an encoded list, set or map. A map's are key, value, key, value and so on.

use super::value::ValueError;
use super::wire::Reader;
use crate::spec::CqlType;

/// A collection with no elements.
pub(crate) const EMPTY: &[u8] = &[0; 4];

/// How many elements make one entry.
pub(crate) fn entry_len(ty: &CqlType) -> usize {
    if matches!(ty, CqlType::Map(..)) { 2 } else { 1 }
}

/// Takes a collection apart.
pub(crate) fn split<'a>(ty: &CqlType, bytes: &'a [u8]) -> Result<Vec<&'a [u8]>, ValueError> {
    if !ty.is_collection() {
        return Err(ValueError::wrong_type("a collection", ty));
    }
    let mut reader = Reader(bytes);
    let elements = (0..reader.count()? * entry_len(ty)).map(|_| reader.element()).collect::<Result<_, _>>()?;
    reader.finish().map(|()| elements)
}

/// Puts a collection together. A set or a map is sorted as the server sorts it, and of equal keys the last is kept.
pub(crate) fn join(ty: &CqlType, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let items: Vec<_> = items.into_iter().collect();
    let items: Vec<&[u8]> = items.iter().map(AsRef::as_ref).collect();
    let entries = entries(ty, &items);
    let mut out = Vec::with_capacity(4 + items.iter().map(|item| 4 + item.len()).sum::<usize>());
    out.extend_from_slice(&(entries.len() as u32).to_be_bytes());
    for item in entries.into_iter().flatten() {
        out.extend_from_slice(&(item.len() as u32).to_be_bytes());
        out.extend_from_slice(item);
    }
    out
}

/// As [`join`], but refuses a map with equal keys.
pub(crate) fn join_distinct(ty: &CqlType, items: &[&[u8]]) -> Result<Vec<u8>, ValueError> {
    let joined = join(ty, items);
    if matches!(ty, CqlType::Map(..)) && Reader(&joined).count()? < items.len() / 2 {
        return Err(ValueError::new("two keys of the map are equal once stored, so one entry would be lost"));
    }
    Ok(joined)
}

/// Groups elements into entries, in the order in which the server stores them.
pub(super) fn entries<'i, 'a>(ty: &CqlType, items: &'i [&'a [u8]]) -> Vec<&'i [&'a [u8]]> {
    let mut entries: Vec<_> = items.chunks_exact(entry_len(ty)).collect();
    if let CqlType::Set(key) | CqlType::Map(key, _) = ty {
        entries.reverse();
        entries.sort_by(|a, b| key.compare(a[0], b[0]));
        entries.dedup_by(|a, b| key.compare(a[0], b[0]).is_eq());
    }
    entries
}
