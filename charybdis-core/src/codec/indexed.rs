//! Refuses a value that is too long to be the key of an index.
//!
//! ScyllaDB reports one as the failure of a replica, which would pass for a fault that is worth waiting out.

use super::elements;
use super::layout::{Layout, MAX_KEY_BYTES};
use crate::error::{Error, Result};
use crate::spec::{CqlType, IndexTarget};

/// An entry is indexed as a tuple, in which the key and the value each follow their length.
const ENTRY_OVERHEAD: usize = 8;

impl Layout {
    /// Checks what `values_of` says is written to each column, as a whole or as more elements.
    pub fn check_indexed<'a, I: IntoIterator<Item = &'a [u8]>>(&self, values_of: impl Fn(usize) -> I) -> Result<()> {
        let table = &self.spec;
        for index in &table.indexes {
            let Some(column) = table.position(&index.column) else { continue };
            let mut values = values_of(column).into_iter();
            let ty = &table.columns[column].ty;
            if values.any(|value| value.len() > MAX_KEY_BYTES && longest_key(ty, index.target, value) > MAX_KEY_BYTES) {
                let name = &index.column;
                let message = format!("column `{name}`: an indexed value is over the limit of {MAX_KEY_BYTES} bytes");
                return Err(Error::invalid(message));
            }
        }
        Ok(())
    }
}

/// The length of the longest key that an index makes of a value.
fn longest_key(ty: &CqlType, target: IndexTarget, value: &[u8]) -> usize {
    if target == IndexTarget::Whole {
        return value.len();
    }
    let parts = elements::split(ty, value).unwrap_or_default();
    let lengths = parts.chunks(elements::entry_len(ty)).map(|item| match (target, item) {
        (IndexTarget::Entries, [key, value]) => key.len() + value.len() + ENTRY_OVERHEAD,
        (IndexTarget::Keys, [part, _]) | (_, [.., part]) => part.len(),
        (_, []) => 0,
    });
    lengths.max().unwrap_or_default()
}
