//! The typed handle on one table.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::core::TableCore;
use super::hook::Hooks;
use crate::error::Result;
use crate::exec::Executor;
use crate::model::Table;
use crate::spec::TableSpec;

/// Reads and writes the rows of one table, or reads those of one view.
///
/// Get one from [`Database::table`](crate::Database::table) at startup and keep it: clones are cheap and share their
/// prepared statements. Each verb returns a builder that does nothing until it is awaited.
pub struct TableManager<T> {
    pub(crate) core: Arc<TableCore>,
    pub(crate) hooks: Hooks,
    row: PhantomData<fn() -> T>,
}

impl<T: Table> TableManager<T> {
    /// Opens a table that exists. `spec` is `T`'s, perhaps under another name.
    pub(crate) async fn open(executor: Arc<Executor>, keyspace: Arc<str>, spec: TableSpec) -> Result<Self> {
        let core = TableCore::open(executor, keyspace, spec, T::encode_defaults).await?;
        Ok(Self { core: Arc::new(core), hooks: Hooks::default(), row: PhantomData })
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

impl<T> TableManager<T> {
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
        Self { core: Arc::clone(&self.core), hooks: self.hooks.clone(), row: PhantomData }
    }
}

impl<T> fmt::Debug for TableManager<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableManager({}.{})", self.keyspace(), self.name())
    }
}
