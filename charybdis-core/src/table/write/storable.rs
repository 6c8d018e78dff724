//! Refuses the values that the server would fail on, or store changed.

use super::Write;
use crate::cql::write::EditOp;
use crate::error::{Error, Result};
use crate::model::layout::MAX_KEY_BYTES;

impl Write<'_> {
    pub(super) fn check_storable(&self) -> Result<()> {
        self.check_indexed_values()?;
        self.check_index_keys()?;
        if self.table.executor.server.keeps_mapped_addresses() { Ok(()) } else { self.check_addresses() }
    }

    fn check_indexed_values(&self) -> Result<()> {
        if self.cells.byte_len() <= MAX_KEY_BYTES && self.edits.is_empty() {
            return Ok(());
        }
        self.layout().check_indexed(|column| {
            let additions = self.edits.of(column).filter(|edit| edit.op != EditOp::Remove);
            self.assigned(column).flatten().into_iter().chain(additions.map(|edit| &edit.operand[..]))
        })
    }

    /// ScyllaDB sorts a global index by token and primary key, and a local one by value and clustering key.
    fn check_index_keys(&self) -> Result<()> {
        let (layout, spec) = (self.layout(), self.table.spec());
        let is_small = self.cells.byte_len() <= MAX_KEY_BYTES / 2 && self.edits.is_empty();
        if is_small || self.deletes() || !self.table.executor.server.indexes_by_whole_key() {
            return Ok(());
        }
        for (index, column) in spec.indexes.iter().filter_map(|it| Some((it, spec.position(&it.column)?))) {
            let value = if column < layout.key_len { self.cells.get(column) } else { self.assigned(column).flatten() };
            let Some(value) = value.or_else(|| Some(&self.edits.of(column).next()?.operand[..])) else { continue };
            let (leading, first) =
                if index.local { (value.len(), layout.partition_len) } else { (size_of::<i64>(), 0) };
            let rest = (first..layout.key_len).filter(|key| *key != column).filter_map(|key| self.cells.get(key));
            // Each further part follows its length.
            if leading + rest.map(|part| size_of::<u16>() + part.len()).sum::<usize>() > MAX_KEY_BYTES {
                let parts =
                    if index.local { "its value and the clustering key" } else { "the partition and clustering keys" };
                return Err(Error::invalid(format!(
                    "column `{}` has an index, so {parts} together must stay under the limit of {MAX_KEY_BYTES} bytes",
                    index.column
                )));
            }
        }
        Ok(())
    }

    fn check_addresses(&self) -> Result<()> {
        for &column in &self.layout().address_collections {
            let spec = &self.layout().columns()[column];
            let whole = if spec.is_key() { self.cells.get(column) } else { self.assigned(column).flatten() };
            let is_changed = whole.is_some_and(|whole| spec.ty.has_mapped_address(whole))
                || self.edits.of(column).any(|edit| edit.has_mapped_address(&spec.ty));
            if is_changed {
                return Err(Error::invalid(format!(
                    "column `{}`: in a collection, Cassandra changes an IPv4-mapped address; call `to_canonical` on it",
                    spec.name
                )));
            }
        }
        Ok(())
    }
}
