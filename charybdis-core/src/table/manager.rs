//! The typed handle on one table.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::core::{RowType, TableCore};
use super::write::{Hooks, TableWrite};
use crate::codec::Cells;
use crate::decision::Verb;
use crate::error::Result;
use crate::model::Table;
use crate::schema::{Migrator, Settings};
use crate::spec::TableSpec;

/// Reads and writes the rows of one table, or reads those of one view.
///
/// Get one from [`Database::open`](crate::Database::open) or [`Database::table`](crate::Database::table) at startup,
/// and keep it: clones are cheap and share their
/// prepared statements. Each verb returns a builder that does nothing until it is awaited.
pub struct TableManager<T> {
    pub(crate) core: Arc<TableCore>,
    pub(crate) hooks: Hooks,
    /// For the one verb that changes the schema, `fill_lookup`.
    pub(crate) settings: Arc<Settings>,
    row: PhantomData<fn() -> T>,
}

impl<T: Table> TableManager<T> {
    /// Opens a table if the keyspace has it as declared. `spec` is `T`'s, perhaps under another name.
    pub(crate) async fn open(migrator: Migrator<'_>, spec: &TableSpec) -> Result<Self> {
        let core =
            open_core(migrator, spec, RowType { id: TypeId::of::<T>(), encode_defaults: T::encode_defaults }).await?;
        Ok(Self { core, hooks: Hooks::default(), settings: Arc::new(migrator.settings.clone()), row: PhantomData })
    }

    /// The bytes that a row's values take as they are sent, key included. It sends nothing.
    ///
    /// Use it to size partitions or to compare models. On disk the server adds timestamps, and compresses.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if the row could not be written.
    pub fn encoded_len(&self, row: &T) -> Result<usize> {
        Ok(self.core.layout.encode_row(row)?.iter().flatten().map(<[u8]>::len).sum())
    }
}

async fn open_core(migrator: Migrator<'_>, spec: &TableSpec, row: RowType) -> Result<Arc<TableCore>> {
    let schema = migrator.require_fit(spec).await?;
    match TableCore::open(migrator.executor, &migrator.keyspace.into(), spec, row).await {
        Ok(core) => {
            core.note_default_ttl(schema.has_default_ttl(&spec.name), schema.read_at);
            Ok(Arc::new(core))
        }
        // If the table has changed since the schema was read, reading it again gives the better error.
        Err(error) => {
            migrator.settings.last_read.forget();
            migrator.require_fit(spec).await.and(Err(error))
        }
    }
}

impl<T> TableManager<T> {
    /// Starts a write of a row, or of as much of its key as the verb takes.
    pub(crate) fn write(&self, verb: Verb, cells: Result<Cells>) -> TableWrite<'_> {
        TableWrite::new(&self.core, &self.hooks, verb, cells)
    }

    /// The keyspace that holds the table.
    pub fn keyspace(&self) -> &str {
        &self.core.keyspace
    }

    /// The table's name.
    pub fn name(&self) -> &str {
        &self.core.spec().name
    }
}

impl<T> Clone for TableManager<T> {
    fn clone(&self) -> Self {
        Self {
            core: Arc::clone(&self.core),
            hooks: self.hooks.clone(),
            settings: Arc::clone(&self.settings),
            row: PhantomData,
        }
    }
}

impl<T> fmt::Debug for TableManager<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableManager({}.{})", self.keyspace(), self.name())
    }
}
