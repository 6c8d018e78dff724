//! The values that reads bind beside those of columns.

use crate::codec::{Cells, elements};
use crate::cql::read::Select;
use crate::spec::CqlType;

/// Adds the list of an `IN ?`.
pub(crate) fn push_list<'a>(values: &mut Cells, items: impl Iterator<Item = &'a [u8]>) {
    values.push(Some(&elements::join(&CqlType::List(Box::new(CqlType::Blob)), items)));
}

/// Each part after its length.
pub(crate) fn tuple<'a>(parts: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    parts.fold(Vec::new(), |mut bytes, part| {
        bytes.extend_from_slice(&(part.len() as u32).to_be_bytes());
        bytes.extend_from_slice(part);
        bytes
    })
}

/// Adds `LIMIT ?`, unless the number is too great for it.
pub(crate) fn limit(shape: &mut Select, values: &mut Cells, rows: usize) {
    if let Ok(rows) = i32::try_from(rows) {
        shape.limited = true;
        values.push(Some(&rows.to_be_bytes()));
    }
}
