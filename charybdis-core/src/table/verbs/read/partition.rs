//! Reads in one partition.

use std::cmp::Ordering;
use std::marker::PhantomData;

use super::endings::{Exists, First};
use super::select::Select;
use crate::codec::{Arg, Cells, Key, Layout, RowEncoder};
use crate::error::Result;
use crate::model::{Clustering, Column, NoClustering, Table};
use crate::spec::ColumnSpec;
use crate::table::manager::TableManager;
use crate::table::read::output::Output;
use crate::table::read::query::bounds::Bounds;
use crate::table::read::query::predicate::Predicate;
use crate::table::read::query::slice::Slice;
use crate::table::read::query::{Query, Source};
use crate::table::read::stream::RowStream;

/// The state of a [`Select`] in one partition. `Next` marks the clustering column that can be restricted next.
#[derive(Debug)]
pub struct InPartition<Next>(PhantomData<Next>);

/// Marks the column that a `select` can restrict when `Next` is the next clustering column: that column itself.
#[diagnostic::on_unimplemented(
    message = "cannot restrict `{Self}` here: the next clustering column is `{Next}`",
    label = "clustering columns are restricted in the key's order, and none after a range",
    note = "to search by a column outside the clustering key, use `find_by` on an index, or `scan()`"
)]
pub trait RestrictableAt<Next> {
    /// The marker of the clustering column after it.
    type After;
}

#[diagnostic::do_not_recommend]
impl<M: Clustering> RestrictableAt<M> for M {
    type After = M::Next;
}

impl<T: Table> TableManager<T> {
    /// Reads the rows of one partition, in their clustering order. Awaiting gives them all; see [`Select`] for
    /// restrictions, streams and pages.
    ///
    /// Sends `SELECT .. WHERE partition = ?`, and follows it to its last page.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let recent: Vec<Message> = messages.select("lobby").range(Message::SEQ, 100..).await?;
    /// let page = messages.select("lobby").page(50, None).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn select(&self, partition: impl Key<T::PartitionColumns>) -> Select<'_, T, InPartition<T::FirstClustering>> {
        Select::new(&self.core, Query::in_partition("select", self.core.layout.encode_key(&partition)))
    }

    /// Reads the first row of a partition, in its clustering order. Awaiting gives `None` if it has no rows.
    ///
    /// Sends `SELECT .. WHERE partition = ?` for one row.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let newest: Option<Message> = messages.first("lobby").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn first(&self, partition: impl Key<T::PartitionColumns>) -> First<'_, T> {
        First::new(&self.core, Query::in_partition("first", self.core.layout.encode_key(&partition)), Output::row())
    }

    /// Tells whether there is a row with this primary key.
    ///
    /// Sends `SELECT key .. WHERE key = ?`.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let is_there: bool = messages.exists(("lobby", 7)).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn exists(&self, key: impl Key<T::KeyColumns>) -> Exists<'_> {
        let layout = &self.core.layout;
        let row = layout.encode_key(&key).map(|key| {
            let predicates = key.iter().flatten().skip(layout.partition_len).map(Predicate::equal).collect();
            Source::Partition(Slice { predicates, ..Slice::of(key.iter().take(layout.partition_len).collect()) })
        });
        Exists { core: &self.core, query: Query::new("exists", row) }
    }
}

impl Query {
    pub(crate) fn in_partition(verb: &'static str, partition: Result<Cells>) -> Self {
        Self::new(verb, partition.map(|partition| Source::Partition(Slice::of(partition))))
    }
}

impl<'a, T: Table, Next, R: Send + 'static> Select<'a, T, InPartition<Next>, R> {
    fn with_slice<S>(self, change: impl FnOnce(&mut Slice, &Layout) -> Result<()>) -> Select<'a, T, S, R> {
        self.with(|query, layout| match &mut query.source {
            Source::Partition(slice) => change(slice, layout),
            Source::Ring(_) => Ok(()),
        })
    }

    fn restrict<S>(self, column: usize, by: impl FnOnce(&ColumnSpec) -> Result<Predicate>) -> Select<'a, T, S, R> {
        self.with_slice(|slice, layout| {
            let column = layout.column(column)?;
            let predicate = by(column)?;
            predicate.check_fits_key(column).map(|()| slice.predicates.push(predicate))
        })
    }

    fn beside(self, side: Ordering, key: impl Key<T::ClusteringColumns>) -> Self {
        self.with_slice(|slice, layout| {
            let mut full = slice.partition.clone();
            key.put_key(&mut RowEncoder::new(layout.spec.clustering_key(), &mut full))?;
            layout.check_key(&full)?;
            slice.keep(layout, side, full.iter().skip(layout.partition_len).collect());
            Ok(())
        })
    }

    /// Keeps the rows with this value in the next clustering column.
    pub fn eq<V, M: RestrictableAt<Next>>(
        self,
        column: Column<T, V, M>,
        value: impl Arg<V>,
    ) -> Select<'a, T, InPartition<M::After>, R> {
        self.is_in(column, [value])
    }

    /// Keeps the rows with one of these values in the next clustering column. The rows still come in clustering order.
    ///
    /// Lists may have any length. ScyllaDB takes 100 combinations of values at once, so more take several requests.
    pub fn is_in<V, M: RestrictableAt<Next>>(
        self,
        column: Column<T, V, M>,
        values: impl IntoIterator<Item = impl Arg<V>>,
    ) -> Select<'a, T, InPartition<M::After>, R> {
        self.restrict(column.index, |column| Predicate::one_of(column, values))
    }

    /// Keeps the rows whose next clustering column is in a range, such as `10..20`. No later column can be restricted.
    pub fn range<V, M: RestrictableAt<Next>>(
        self,
        column: Column<T, V, M>,
        range: impl Bounds<V>,
    ) -> Select<'a, T, InPartition<NoClustering>, R> {
        self.restrict(column.index, |column| Predicate::between(column, &range))
    }

    /// Keeps the rows that follow this whole clustering key in the table's order, also when reading in reverse. On a
    /// descending column those have the smaller values. No row needs to have the key. It takes up to one request for
    /// each clustering column.
    pub fn after_in_table_order(self, key: impl Key<T::ClusteringColumns>) -> Self {
        self.beside(Ordering::Greater, key)
    }

    /// Keeps the rows that precede this whole clustering key in the table's order. On a descending column those have the
    /// greater values. With [`reverse`](Self::reverse), the nearest comes first.
    pub fn before_in_table_order(self, key: impl Key<T::ClusteringColumns>) -> Self {
        self.beside(Ordering::Less, key)
    }

    /// Reads against the clustering order, from the last row to the first.
    pub fn reverse(self) -> Self {
        self.with_slice(|slice, _| {
            slice.reversed = true;
            Ok(())
        })
    }

    /// Gives the rows one by one, in order. The deadline applies to each request.
    pub fn stream(self) -> RowStream<R> {
        self.ordered_stream()
    }
}
