//! A table's plain verbs behind an object-safe trait.

use async_trait::async_trait;

use super::manager::TableManager;
use super::read::paging::page::{Cursor, Page};
use super::verbs::lookup::{LookUp, OpenLookup};
use crate::error::Result;
use crate::model::{LookupKey, RowTable};

/// The function that [`Repository::modify`] runs on a row. Its error is the call's, and nothing is written.
pub type RowChange<'a, T> = &'a mut (dyn FnMut(&mut T) -> Result<()> + Send);

/// The verbs of a [`TableManager`] without their options, so that a service can hold an `Arc<dyn Repository<User>>` and
/// its unit tests can hand it the test kit's `MemoryRepository`.
///
/// Each method sends and fails as the manager's verb of the same name.
#[async_trait]
pub trait Repository<T: RowTable>: Send + Sync {
    /// The row with this key.
    async fn get(&self, key: &T::Key) -> Result<Option<T>>;

    /// The row for each key, in the keys' order.
    async fn get_all(&self, keys: &[T::Key]) -> Result<Vec<Option<T>>>;

    /// Whether a row has this key.
    async fn exists(&self, key: &T::Key) -> Result<bool>;

    /// The first row of a partition.
    async fn first(&self, partition: &T::PartitionKey) -> Result<Option<T>>;

    /// Every row of a partition, in clustering order.
    async fn select(&self, partition: &T::PartitionKey) -> Result<Vec<T>>;

    /// One page of a partition's rows.
    async fn page(&self, partition: &T::PartitionKey, size: usize, cursor: Option<Cursor>) -> Result<Page<T>>;

    /// Every row under a lookup's key, such as `User::BY_EMAIL.key("ada@example.com")`.
    async fn lookup(&self, key: LookupKey<'_, T>) -> Result<Vec<T>>;

    /// Writes a new row, and never overwrites one.
    async fn insert(&self, row: &T) -> Result<()>;

    /// Writes a row whether or not one has its key.
    async fn upsert(&self, row: &T) -> Result<()>;

    /// Replaces an existing row, and never creates one.
    async fn update(&self, row: &T) -> Result<()>;

    /// Changes a row by a function of its current value, as [`TableManager::try_modify`] does, and gives the new row.
    async fn modify(&self, key: &T::Key, change: RowChange<'_, T>) -> Result<T>;

    /// Removes a row, if there is one.
    async fn delete(&self, key: &T::Key) -> Result<()>;

    /// Removes every row of a partition, and its static columns.
    async fn delete_partition(&self, partition: &T::PartitionKey) -> Result<()>;
}

#[async_trait]
impl<T: RowTable> Repository<T> for TableManager<T> {
    async fn get(&self, key: &T::Key) -> Result<Option<T>> {
        self.get(key).await
    }

    async fn get_all(&self, keys: &[T::Key]) -> Result<Vec<Option<T>>> {
        self.get_all(keys).await
    }

    async fn exists(&self, key: &T::Key) -> Result<bool> {
        self.exists(key).await
    }

    async fn first(&self, partition: &T::PartitionKey) -> Result<Option<T>> {
        self.first(partition).await
    }

    async fn select(&self, partition: &T::PartitionKey) -> Result<Vec<T>> {
        self.select(partition).await
    }

    async fn page(&self, partition: &T::PartitionKey, size: usize, cursor: Option<Cursor>) -> Result<Page<T>> {
        self.select(partition).page(size, cursor).await
    }

    async fn lookup(&self, key: LookupKey<'_, T>) -> Result<Vec<T>> {
        let lookup = OpenLookup { base: &self.core, index: key.index() };
        LookUp::new(lookup, key.encode(lookup.pointers())).await
    }

    async fn insert(&self, row: &T) -> Result<()> {
        self.insert(row).await
    }

    async fn upsert(&self, row: &T) -> Result<()> {
        self.upsert(row).await
    }

    async fn update(&self, row: &T) -> Result<()> {
        self.update(row).await
    }

    async fn modify(&self, key: &T::Key, change: RowChange<'_, T>) -> Result<T> {
        self.try_modify(key, change).await
    }

    async fn delete(&self, key: &T::Key) -> Result<()> {
        self.delete(key).await
    }

    async fn delete_partition(&self, partition: &T::PartitionKey) -> Result<()> {
        self.delete_partition(partition).await
    }
}
