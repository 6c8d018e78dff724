//! What a write must read before it can be sent, and whether what it read rules it out.

use super::Decision;
use super::observed::{Read, RowRead, Values};
use super::write::Requires;
use crate::cql::write::{EditOp, Part};
use crate::error::{Error, Result};
use crate::spec::CqlType;

impl Decision<'_> {
    /// The next thing to read; `None` once the write knows enough.
    pub(super) fn next_read(self) -> Result<Option<Read>> {
        let Self { write, observed, .. } = self;
        if let Some(rejection) = observed.rejecting_row.as_ref().and_then(|reply| write.rejection_shown_by(reply)) {
            return Err(rejection);
        }
        if observed.catalog.is_none() && self.needs_catalog() {
            return Ok(Some(Read::Catalog));
        }
        // An operator can give a table a default TTL although its struct says that rows never expire.
        if observed.has_default_ttl.is_none() && write.spec().never_expires && write.updates_row() {
            return Ok(Some(Read::DefaultTtl));
        }
        let (mut needed, done) = (self.needed(), observed.read);
        match self.rejection() {
            Some(rejection) if done.serial => return Err(rejection),
            // A quorum read is enough to go ahead on, since the statement is guarded by it. It is not enough to refuse on.
            Some(_) => needed.serial = true,
            None => {}
        }
        if needed.serial && !done.serial {
            return Ok(Some(Read::Row(RowRead { values: needed.values.max(Values::Declared), ..needed })));
        }
        let values = if needed.values > done.values { needed.values } else { Values::None };
        let rest = RowRead { values, lifetime: needed.lifetime && !done.lifetime, serial: false };
        Ok(if rest == RowRead::default() { self.cell_lifetime_read() } else { Some(Read::Row(rest)) })
    }

    /// How much of its row the write needs, as far as can be told from what it has read.
    pub(super) fn needed(self) -> RowRead {
        let Self { write, observed, .. } = self;
        let lifetime = self.keeps_lifetime();
        // In these cases the server's answer to the statement does not settle the call, so the read must.
        let serial = write.is_conditional()
            && (observed.was_rejected
                || write.is_computed
                || (lifetime && observed.lifetime_in_doubt)
                || !write.conditions.iter().all(|condition| condition.can_be_sent(write.layout()))
                || (write.updates_row() && Part::Row.columns(write.spec()).next().is_none()));
        let values = match self.rewrites_row() {
            true => Values::All,
            false if write.is_computed || self.needs_values() => Values::Declared,
            false => Values::None,
        };
        RowRead { values, lifetime, serial }
    }

    fn needs_values(self) -> bool {
        let (write, layout) = (self.write, self.write.layout());
        let is_blind = write.may_create_row();
        let mut columns = layout.key_len..layout.columns().len();
        !is_blind && (write.edits.need_stored(layout) || columns.any(|column| self.depends_on_stored(column)))
    }

    /// Whether what the write sends is worked out from what this column stores, so that it must be read and guarded.
    pub(super) fn depends_on_stored(self, column: usize) -> bool {
        self.edits_here(column) || self.keeps_unknown_fields(column) || self.write.side_row_depends_on(column)
    }

    /// Whether a column's edits are applied to the value that was read, and the result is sent whole.
    pub(super) fn edits_here(self, column: usize) -> bool {
        let write = self.write;
        write.edits.of(column).any(|edit| {
            let ty = &write.spec().columns[column].ty;
            let may_miss = edit.removes_from_list(ty) && write.target.server.reencodes_list_elements();
            write.is_conditional() && (self.is_indexed_collection(column) || (may_miss && ty.has_several_encodings()))
        })
    }

    /// Whether the write replaces a user-defined value, which may have fields that its struct does not declare.
    pub(super) fn keeps_unknown_fields(self, column: usize) -> bool {
        let write = self.write;
        if !write.layout().has_udts || !write.is_conditional() {
            return false;
        }
        match write.spec().columns.get(column).map(|column| &column.ty) {
            Some(ty) if matches!(write.assigned(column), Some(Some(_))) => ty.holds_udt(),
            Some(CqlType::Map(_, value)) => write.edits.of(column).any(|it| it.op == EditOp::Add) && value.holds_udt(),
            _ => false,
        }
    }

    /// The write's error, if the row as it was read rules the write out.
    fn rejection(self) -> Option<Error> {
        let Self { write, observed, .. } = self;
        if observed.is_missing && write.needs_row() {
            return Some(write.rejected_by(None));
        }
        let cells = observed.cells()?;
        let is_taken = write.verb.requires == Requires::NoRow && !observed.is_missing;
        let holds =
            write.conditions.iter().all(|condition| condition.holds(write.layout(), cells.get(condition.column)));
        (is_taken || !holds).then(|| write.rejected_by(Some(cells)))
    }
}
