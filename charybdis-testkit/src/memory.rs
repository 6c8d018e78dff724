//! A repository that keeps its rows in memory.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use charybdis_core::__private::{
    Cells, Layout, Pointers, RawRow, already_exists, check_page_size, compare, cursor_after, key_before, not_found,
};
use charybdis_core::model::{ColumnKind, LookupKey, Order, RowTable, TableSpec};
use charybdis_core::table::{Cursor, Page, RowChange};
use charybdis_core::{Error, ErrorKind, Repository, Result};

/// A [`Repository`] for unit tests, which needs no server and answers as one would.
///
/// Rows go through the same encoding as on a server, so they read back the same: in clustering order, with shared
/// static columns, and with times cut to milliseconds. They never expire, and no hooks run.
pub struct MemoryRepository<T> {
    spec: TableSpec,
    layout: Arc<Layout>,
    lookups: Vec<Pointers>,
    partitions: Mutex<HashMap<Cells, Partition>>,
    row: PhantomData<fn() -> T>,
}

#[derive(Default)]
struct Partition {
    /// The value of each static column that has one, by its index in the table.
    statics: HashMap<usize, Vec<u8>>,
    /// In clustering order. Their static cells are not used.
    rows: Vec<Cells>,
}

impl<T: RowTable> MemoryRepository<T> {
    /// Makes an empty repository.
    ///
    /// # Errors
    /// [`InvalidRequest`](ErrorKind::InvalidRequest) if a server would not take `T` as a table.
    pub fn new() -> Result<Self> {
        let spec = T::spec();
        spec.validate()?;
        let layout = Arc::new(Layout::of::<T>(spec.clone())?);
        Ok(Self { lookups: Pointers::of_each(&spec)?, spec, layout, partitions: Mutex::default(), row: PhantomData })
    }

    fn partitions(&self) -> MutexGuard<'_, HashMap<Cells, Partition>> {
        self.partitions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on the partition that a row or key begins with.
    fn in_partition<R>(&self, cells: &Cells, work: impl FnOnce(&mut Partition) -> R) -> R {
        work(self.partitions().entry(cells.iter().take(self.spec.partition_key().len()).collect()).or_default())
    }

    /// Orders two rows by primary key: as a partition stores them, or else ascending.
    fn order(&self, a: &Cells, b: &Cells, as_stored: bool) -> Ordering {
        let parts = self.spec.primary_key().iter().zip(a.iter().zip(b.iter()));
        parts.fold(Ordering::Equal, |so_far, (column, (a, b))| {
            let ordering = compare(&column.ty, a.unwrap_or_default(), b.unwrap_or_default());
            let reversed = as_stored && column.kind == ColumnKind::Clustering(Order::Desc);
            so_far.then(if reversed { ordering.reverse() } else { ordering })
        })
    }

    fn find(&self, partition: &Partition, key: &Cells) -> Result<usize, usize> {
        partition.rows.binary_search_by(|row| self.order(row, key, true))
    }

    fn with_statics(&self, partition: &Partition, row: &Cells) -> Cells {
        let cells =
            self.spec.columns.iter().zip(row.iter()).enumerate().map(|(index, (column, cell))| match column.kind {
                ColumnKind::Static => partition.statics.get(&index).map(Vec::as_slice),
                _ => cell,
            });
        cells.collect()
    }

    /// Encodes a row, within the limits of its indexes and lookups.
    fn encode(&self, row: &T) -> Result<Cells> {
        let cells = self.layout.encode_row(row)?;
        self.layout.check_indexed(|column| cells.get(column))?;
        for lookup in &self.lookups {
            lookup.pointer_to(|column| cells.get(column)).iter().try_for_each(|it| lookup.check(it))?;
        }
        Ok(cells)
    }

    fn decode(&self, partition: &Partition, row: &Cells) -> Result<T> {
        self.layout.decode_row(&self.with_statics(partition, row).iter().collect::<RawRow<'_>>())
    }

    /// Stores a row. A null in a static column clears it only if `clears_statics`.
    fn store(&self, partition: &mut Partition, row: Cells, clears_statics: bool) {
        for (index, _) in self.spec.columns.iter().enumerate().filter(|(_, column)| column.kind == ColumnKind::Static) {
            if let Some(value) = row.get(index) {
                partition.statics.insert(index, value.to_vec());
            } else if clears_statics {
                partition.statics.remove(&index);
            }
        }
        match self.find(partition, &row) {
            Ok(index) => partition.rows[index] = row,
            Err(index) => partition.rows.insert(index, row),
        }
    }

    /// Stores a row unless `refuse`, given what is stored under its key, has an error.
    fn write(&self, row: &T, refuse: impl FnOnce(Option<Cells>) -> Option<Error>) -> Result<()> {
        let row = self.encode(row)?;
        self.in_partition(&row.clone(), |partition| {
            let stored =
                self.find(partition, &row).ok().map(|index| self.with_statics(partition, &partition.rows[index]));
            refuse(stored).map_or(Ok(()), Err).map(|()| self.store(partition, row, false))
        })
    }

    fn read(&self, key: &T::Key) -> Result<Option<T>> {
        let key = self.layout.encode_key(key)?;
        self.in_partition(&key, |partition| {
            self.find(partition, &key).ok().map(|index| self.decode(partition, &partition.rows[index])).transpose()
        })
    }

    fn read_partition(&self, partition: &T::PartitionKey, size: usize, cursor: Option<Cursor>) -> Result<Page<T>> {
        let key = self.layout.encode_key(partition)?;
        let after = cursor.map(|cursor| key_before::<T>(&self.layout, key.clone(), &cursor)).transpose()?;
        self.in_partition(&key, |partition| {
            let start =
                after.map_or(0, |after| partition.rows.partition_point(|row| self.order(row, &after, true).is_le()));
            let rest = &partition.rows[start..];
            let rows = rest.iter().take(size).map(|row| self.decode(partition, row)).collect::<Result<_>>()?;
            Ok(Page::new(rows, (rest.len() > size).then(|| cursor_after(&self.layout, &rest[size - 1]))))
        })
    }
}

#[async_trait]
impl<T: RowTable> Repository<T> for MemoryRepository<T> {
    async fn get(&self, key: &T::Key) -> Result<Option<T>> {
        self.read(key)
    }

    async fn get_all(&self, keys: &[T::Key]) -> Result<Vec<Option<T>>> {
        keys.iter().map(|key| self.read(key)).collect()
    }

    async fn exists(&self, key: &T::Key) -> Result<bool> {
        Ok(self.read(key)?.is_some())
    }

    async fn first(&self, partition: &T::PartitionKey) -> Result<Option<T>> {
        Ok(self.read_partition(partition, 1, None)?.rows.pop())
    }

    async fn select(&self, partition: &T::PartitionKey) -> Result<Vec<T>> {
        Ok(self.read_partition(partition, usize::MAX, None)?.rows)
    }

    async fn page(&self, partition: &T::PartitionKey, size: usize, cursor: Option<Cursor>) -> Result<Page<T>> {
        check_page_size(size)?;
        self.read_partition(partition, size, cursor)
    }

    async fn lookup(&self, key: LookupKey<'_, T>) -> Result<Vec<T>> {
        let lookup = &self.lookups[key.index()];
        let wanted = key.encode(lookup)?;
        let matches = |row: &Cells| lookup.matches(&self.layout, &wanted, &row.iter().collect::<RawRow<'_>>());
        let partitions = self.partitions();
        let all = partitions.values().flat_map(|partition| partition.rows.iter().map(move |row| (partition, row)));
        let mut found: Vec<_> = all.filter(|(_, row)| matches(row)).collect();
        found.sort_by(|(_, a), (_, b)| self.order(a, b, false));
        found.into_iter().map(|(partition, row)| self.decode(partition, row)).collect()
    }

    async fn insert(&self, row: &T) -> Result<()> {
        self.write(row, |stored| stored.map(|stored| already_exists(&self.layout, Some(&stored))))
    }

    async fn upsert(&self, row: &T) -> Result<()> {
        self.write(row, |_| None)
    }

    async fn update(&self, row: &T) -> Result<()> {
        self.write(row, |stored| stored.is_none().then(not_found))
    }

    async fn modify(&self, key: &T::Key, change: RowChange<'_, T>) -> Result<T> {
        let key = self.layout.encode_key(key)?;
        self.in_partition(&key, |partition| {
            let index = self.find(partition, &key).map_err(|_| not_found())?;
            let mut row = self.decode(partition, &partition.rows[index])?;
            change(&mut row)?;
            let changed = self.encode(&row)?;
            if self.order(&changed, &key, true).is_ne() {
                return Err(Error::new(ErrorKind::InvalidRequest, "the function changed the row's key"));
            }
            self.store(partition, changed, true);
            Ok(row)
        })
    }

    async fn delete(&self, key: &T::Key) -> Result<()> {
        let key = self.layout.encode_key(key)?;
        self.in_partition(&key, |partition| partition.rows.retain(|row| self.order(row, &key, true).is_ne()));
        Ok(())
    }

    async fn delete_partition(&self, partition: &T::PartitionKey) -> Result<()> {
        self.partitions().remove(&self.layout.encode_key(partition)?);
        Ok(())
    }
}
