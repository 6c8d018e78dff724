//! Refuses the values that the server would fail on, or store changed.

use super::Write;
use crate::codec::layout::MAX_KEY_BYTES;
use crate::cql::write::EditOp;
use crate::error::{Error, Result};

impl Write<'_> {
    pub(crate) fn check_storable(&self) -> Result<()> {
        self.check_indexed_values()?;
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
