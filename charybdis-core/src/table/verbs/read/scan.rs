//! Reads of a whole table.

use super::endings::Count;
use super::select::Select;
use crate::codec::{Arg, CollectionValue, CqlValue, MapValue};
use crate::error::{Error, Result};
use crate::model::{Column, Table};
use crate::spec::{ColumnSpec, CqlType};
use crate::table::manager::TableManager;
use crate::table::read::paging::checkpoint::Checkpoint;
use crate::table::read::paging::envelope::check_key;
use crate::table::read::query::bounds::Bounds;
use crate::table::read::query::filter::Filter;
use crate::table::read::query::predicate::{Predicate, refusal};
use crate::table::read::query::token_range::TokenRange;
use crate::table::read::query::{Query, Source};
use crate::table::read::scan::ScanStream;

/// Each request holds a page in memory.
const MAX_CONCURRENCY: usize = 1024;

/// The state of a [`Select`] over a whole table.
#[derive(Debug)]
pub enum WholeTable {}

impl<T: Table> TableManager<T> {
    /// Reads the whole table. Use [`stream`](Select::stream) unless it is small: awaiting gives all rows in a `Vec`.
    ///
    /// Sends `SELECT .. WHERE TOKEN(..) > ? AND TOKEN(..) <= ?` for many ranges at once, each to a replica that owns
    /// it, so the rows come in no particular order, and the deadline applies to each request. With a limit or by page
    /// it reads one range at a time, in the table's order. A filter may add `ALLOW FILTERING`: the server still reads
    /// every row.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// use futures::TryStreamExt;
    ///
    /// let mut popular = messages.scan().range(Message::LIKES, 100..).stream();
    /// while let Some(message) = popular.try_next().await? {
    ///     println!("{}", message.body);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn scan(&self) -> Select<'_, T, WholeTable> {
        Select::new(&self.core, Query::new("scan", Ok(Source::Ring(TokenRange::WHOLE))))
    }

    /// Counts the rows of the whole table, which reads all of it.
    ///
    /// Sends `SELECT COUNT(..)` or [scans](Self::scan) the keys, as [`Count`] describes.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let rows: u64 = messages.count().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn count(&self) -> Count<'_> {
        self.scan().count()
    }
}

impl<T: Table, R: Send + 'static> Select<'_, T, WholeTable, R> {
    fn filter<V: CqlValue>(self, column: usize, by: impl FnOnce(&ColumnSpec) -> Result<Predicate>) -> Self {
        self.with(|query, layout| {
            let mut filter = Filter::new::<V>(layout, column, by(layout.column(column)?)?)?;
            filter.share_with_server(layout, &query.filters);
            query.filters.push(filter);
            Ok(())
        })
    }

    /// Keeps the rows whose field has this value, which may be `None`, an empty collection or the field's default.
    pub fn eq<V: CqlValue, M>(self, column: Column<T, V, M>, value: impl Arg<V>) -> Self {
        self.is_in(column, [value])
    }

    /// Keeps the rows whose field has one of these values.
    pub fn is_in<V: CqlValue, M>(self, column: Column<T, V, M>, values: impl IntoIterator<Item = impl Arg<V>>) -> Self {
        self.filter::<V>(column.index, |column| Predicate::one_of(column, values))
    }

    /// Keeps the rows whose field is in a range, such as `10..20`. `None` is not.
    pub fn range<V: CqlValue, M>(self, column: Column<T, V, M>, range: impl Bounds<V>) -> Self {
        self.filter::<V>(column.index, |column| match column.ty {
            CqlType::Duration => Err(refusal(column, "durations have no order")),
            _ => Predicate::between(column, &range),
        })
    }

    /// Keeps the rows whose list or set has this element, or whose map has this value.
    pub fn contains<V: CollectionValue, M>(self, column: Column<T, V, M>, element: impl Arg<V::Item>) -> Self {
        self.filter::<V>(column.index, |column| Predicate::contains(column, &element))
    }

    /// Keeps the rows whose map has this key.
    pub fn contains_key<V: MapValue, M>(self, column: Column<T, V, M>, key: impl Arg<V::Key>) -> Self {
        self.filter::<V>(column.index, |column| Predicate::contains_key(column, &key))
    }

    /// Reads only part `index` of `count`, counted from 0. The parts share no row, together have every row, and are
    /// the same in every process, whatever nodes it sees.
    pub fn shard(self, index: usize, count: usize) -> Self {
        self.with(|query, _| {
            if index >= count {
                return Err(Error::invalid(format!("there is no shard {index} of {count}; shards count from 0")));
            }
            query.source = Source::Ring(TokenRange::shard(index, count));
            Ok(())
        })
    }

    /// Sets how many requests run at once, from 1 to 1024. The default grows with the cluster, from 8 to 64.
    pub fn concurrency(self, requests: usize) -> Self {
        self.with(|query, _| {
            if !(1..=MAX_CONCURRENCY).contains(&requests) {
                return Err(Error::invalid(format!("concurrency is from 1 up to the limit of {MAX_CONCURRENCY}")));
            }
            query.concurrency = Some(requests);
            Ok(())
        })
    }

    /// Gives the rows one by one, in bounded memory.
    pub fn stream(self) -> ScanStream<R> {
        self.resume(None)
    }

    /// As [`stream`](Self::stream), but only for the rows that an earlier run of the same scan had not handed out at
    /// its [`checkpoint`](ScanStream::checkpoint). `None` starts from the beginning.
    ///
    /// # Errors
    /// The stream's first item is [`InvalidCursor`](crate::ErrorKind::InvalidCursor) for another scan's checkpoint, and
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if the scan has a limit, which no checkpoint keeps count of.
    pub fn resume(self, checkpoint: impl Into<Option<Checkpoint>>) -> ScanStream<R> {
        let checkpoint = checkpoint.into().map(|checkpoint| (checkpoint, check_key::<T> as _));
        ScanStream::new(self.core, self.query, self.output, checkpoint)
    }
}
