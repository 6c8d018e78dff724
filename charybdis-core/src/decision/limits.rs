//! Refuses what the server would fail on, store changed, or leave out of an index or a view.

use super::Decision;
use crate::codec::layout::MAX_KEY_BYTES;
use crate::cql::write::EditOp;
use crate::error::{Error, Result};
use crate::spec::ViewKey;

impl Decision<'_> {
    /// Whether the write must know the table's views and indexes. Reading them also waits out a migration, during which
    /// a condition on a user-defined type could meet a false null.
    pub(super) fn needs_catalog(self) -> bool {
        let write = self.write;
        let tests_udt = || write.conditions.iter().any(|it| write.spec().columns[it.column].ty.holds_udt());
        let may_overflow_a_key = write.cells.byte_len() + write.edits.assigned_bytes() > MAX_KEY_BYTES / 2;
        write.target.server.needs_catalog()
            && (write.edits.change_a_collection() || tests_udt() || (may_overflow_a_key && !write.deletes()))
    }

    /// Whether the column is a collection with an index, from which ScyllaDB could drop elements on an edit.
    pub(super) fn is_indexed_collection(self, column: usize) -> bool {
        let name = &self.stored_spec().columns[column].name;
        self.observed.catalog.as_ref().is_some_and(|catalog| catalog.indexed_collections.contains(name))
    }

    pub(super) fn check_limits(self) -> Result<()> {
        self.check_indexed_values()?;
        self.check_addresses()?;
        let Some(catalog) = &self.observed.catalog else { return Ok(()) };
        self.check_plain_edits(catalog.has_cdc)?;
        // ScyllaDB stores such a row and leaves it out of the view, with or without an error.
        match catalog.views.iter().find(|key| self.overflows(key)) {
            Some(ViewKey { view, .. }) => {
                Err(Error::invalid(format!("the row's key in `{view}` is over the limit of {MAX_KEY_BYTES} bytes")))
            }
            None => Ok(()),
        }
    }

    fn check_indexed_values(self) -> Result<()> {
        let write = self.write;
        if write.cells.byte_len() <= MAX_KEY_BYTES && write.edits.is_empty() {
            return Ok(());
        }
        write.layout().check_indexed(|column| {
            let additions = write.edits.of(column).filter(|edit| edit.op != EditOp::Remove);
            write.assigned(column).flatten().into_iter().chain(additions.map(|edit| &edit.operand[..]))
        })
    }

    fn check_addresses(self) -> Result<()> {
        let write = self.write;
        for &column in
            write.layout().address_collections.iter().filter(|_| !write.target.server.keeps_mapped_addresses())
        {
            let spec = &write.spec().columns[column];
            let whole = if spec.is_key() { write.cells.get(column) } else { write.assigned(column).flatten() };
            let is_changed = whole.is_some_and(|whole| spec.ty.has_mapped_address(whole))
                || write.edits.of(column).any(|edit| edit.has_mapped_address(&spec.ty));
            if is_changed {
                return Err(Error::invalid(format!(
                    "column `{}`: in a collection, Cassandra changes an IPv4-mapped address; call `to_canonical` on it",
                    spec.name
                )));
            }
        }
        Ok(())
    }

    /// A plain edit of an indexed collection needs a second statement with an old timestamp, which is not always allowed.
    fn check_plain_edits(self, has_cdc: bool) -> Result<()> {
        let write = self.write;
        let setting = match (has_cdc, self.context.is_conditional) {
            _ if write.is_conditional() => return Ok(()),
            (true, _) => "under CDC",
            (false, true) => "in a conditional batch",
            (false, false) => return Ok(()),
        };
        let is_unsafe =
            |column: &usize| write.edits.of(*column).next().is_some() && self.is_indexed_collection(*column);
        match write.layout().multi_cell.iter().copied().find(is_unsafe) {
            Some(column) => Err(Error::invalid(format!(
                "column `{}`: {setting}, ScyllaDB would lose index entries on this edit; `set` the whole value, or make \
                 the patch conditional (not `blind`, and for `patch_static` with a condition)",
                write.spec().columns[column].name
            ))),
            None => Ok(()),
        }
    }

    fn overflows(self, key: &ViewKey) -> bool {
        let write = self.write;
        // Each part follows its length. With a null among them, the row is not in the view.
        let size = |name: &String| match write.spec().position(name) {
            Some(column) if column < write.layout().key_len => Some(write.cells.get(column)?.len()),
            Some(column) => Some(write.assigned(column)??.len()),
            // An index sorts by the row's token.
            None => Some(size_of::<i64>()),
        };
        let total =
            |part: &[String]| part.iter().map(|name| Some(size_of::<u16>() + size(name)?)).sum::<Option<usize>>();
        total(&key.partition).zip(total(&key.clustering)).is_some_and(|(a, b)| a.max(b) > usize::from(u16::MAX))
    }
}
