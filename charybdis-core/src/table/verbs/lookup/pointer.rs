//! Which pointer a row needs, and writing it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures::stream::{FuturesUnordered, TryStreamExt};
use scylla::statement::batch::BatchType;

use crate::codec::Cells;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Members, token_of};
use crate::model::pointers::Pointers;
use crate::spec::{LookupSpec, TableSpec};
use crate::table::bulk::BatchLimits;
use crate::table::core::TableCore;
use crate::table::write::{Action, Basis, Write};

/// One lookup of a table.
pub(crate) struct LookupCore {
    pub name: String,
    /// The table of pointers.
    pub table: Arc<TableCore>,
    pub(crate) pointers: Pointers,
    /// The comment of its table once it points at every row.
    pub(crate) filled_comment: String,
    pub(crate) known_filled: AtomicBool,
}

impl LookupCore {
    pub(crate) fn new(spec: &LookupSpec, base: &TableSpec, table: TableCore) -> Self {
        let pointers = Pointers::new(spec, base, Arc::clone(&table.layout));
        let filled_comment = LookupSpec::comment(&base.name, true);
        Self {
            name: spec.name.clone(),
            table: Arc::new(table),
            pointers,
            filled_comment,
            known_filled: AtomicBool::new(false),
        }
    }

    /// What the write gives each of the lookup's columns outside the key.
    fn assignments<'a>(&self, write: &'a Write<'_>) -> impl Iterator<Item = (usize, Option<Option<&'a [u8]>>)> + Clone {
        let outside_key = self.pointers.columns.iter().copied().filter(|column| *column >= write.layout().key_len);
        outside_key.map(|column| (column, write.assigned(column)))
    }

    /// Whether the write sets some of the lookup's columns, so that its pointer depends on what the others store.
    pub(crate) fn needs_stored(&self, write: &Write<'_>) -> bool {
        let mut assignments = self.assignments(write);
        !matches!(write.action, Action::Insert)
            && assignments.clone().any(|(_, value)| value.is_none())
            && assignments.clone().any(|(_, value)| value.is_some())
            && assignments.all(|(_, value)| value != Some(None))
    }

    /// Whether the write's pointer depends on what this column stores.
    pub(crate) fn reads_stored(&self, write: &Write<'_>, column: usize) -> bool {
        self.assignments(write).any(|assignment| assignment == (column, None)) && self.needs_stored(write)
    }

    /// Whether an insert must write its null in this column, so that the lookup's columns all come from one write.
    pub(crate) fn needs_null(&self, write: &Write<'_>, column: usize) -> bool {
        let mut columns = self.assignments(write).map(|(column, _)| column);
        matches!(write.action, Action::Insert) && columns.clone().count() > 1 && columns.any(|ours| ours == column)
    }

    /// The pointer that must be stored before the write; none if the row's pointer cannot change.
    pub(crate) fn pointer_for(&self, write: &Write<'_>, stored: Option<&Cells>) -> Result<Option<Cells>> {
        // A lookup of key columns alone has a pointer for every row.
        let may_create = matches!(write.action, Action::Insert | Action::Upsert { .. } | Action::Patch { blind: true });
        let needed = may_create || self.assignments(write).any(|(_, value)| value.is_some());
        let cell = |column| match write.assigned(column) {
            _ if column < write.layout().key_len => write.cells.get(column),
            Some(value) => value,
            None => stored?.get(column),
        };
        let pointer = if needed { self.pointers.pointer_to(cell) } else { None };
        pointer.iter().try_for_each(|pointer| self.pointers.check(pointer)).map_err(|error| self.blame(error))?;
        Ok(pointer)
    }

    /// The write that stores a pointer.
    pub(crate) fn upsert(&self, pointer: Cells) -> Write<'_> {
        Write::internal(&self.table, Action::Upsert { skip_nulls: false }, pointer)
    }

    /// Makes a pointer's failure that of its row's write, which is then certain not to have been sent.
    fn blame(&self, error: Error) -> Error {
        let kind = if error.kind() == ErrorKind::OutcomeUnknown { ErrorKind::Unavailable } else { error.kind() };
        let message = format!("the row was not written, since lookup `{}` failed ({})", self.name, error.message());
        error.with_kind(kind).with_message(message)
    }
}

/// Stores pointers, in as few quiet batches as their coordinators allow.
pub(crate) async fn write_pointers(call: &Call<'_>, pointers: Vec<(&LookupCore, Cells)>) -> Result<()> {
    let cluster = call.executor.session.get_cluster_state();
    let writes: Vec<_> = pointers.into_iter().map(|(lookup, pointer)| (lookup, lookup.upsert(pointer))).collect();
    let mut batches: Vec<(&LookupCore, Members<'_>, usize)> = Vec::new();
    let mut open_batches = HashMap::new();
    for (lookup, write) in &writes {
        let (table, pointer) = (&lookup.table, &write.cells);
        let (limits, size) = (BatchLimits::quiet(table), table.stored_size(pointer));
        let destination = table.destination(&cluster, token_of(pointer.iter().take(table.layout.partition_len)));
        let open = open_batches.entry(destination).or_insert(batches.len());
        let fits = |(_, members, bytes): &(_, Members<'_>, usize)| {
            destination.is_some() && members.len() < limits.partitions && bytes + size <= limits.mixed_bytes
        };
        if !batches.get(*open).is_some_and(fits) {
            *open = batches.len();
            batches.push((lookup, Members::new(), 0));
        }
        write
            .plan(&Basis::Unread, true)?
            .bind(call, &mut batches[*open].1)
            .await
            .map_err(|error| lookup.blame(error))?;
        batches[*open].2 += size;
    }
    let mut sending = FuturesUnordered::new();
    for (lookup, members, _) in &batches {
        sending.push(async { call.batch(BatchType::Unlogged, members).await.map_err(|error| lookup.blame(error)) });
    }
    while sending.try_next().await?.is_some() {}
    Ok(())
}
