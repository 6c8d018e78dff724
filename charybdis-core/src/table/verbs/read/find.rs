//! Reads through a secondary index.

use super::select::Select;
use crate::codec::{Arg, CollectionValue, CqlValue, Key, MapValue};
use crate::error::Result;
use crate::model::{Column, EntriesIndexed, Indexed, KeysIndexed, Table};
use crate::spec::{ColumnKind, ColumnSpec, IndexTarget};
use crate::table::manager::TableManager;
use crate::table::read::query::filter::{Filter, Sent};
use crate::table::read::query::predicate::{Predicate, operand, refusal};
use crate::table::read::query::slice::Slice;
use crate::table::read::query::token_range::TokenRange;
use crate::table::read::query::{Query, Source};
use crate::table::read::stream::RowStream;

/// The state of a [`Select`] through an index.
#[derive(Debug)]
pub enum ByIndex {}

/// What `find_by` looks for in a column of type `V`: an [`Arg`] for its value or, in a collection, for an element.
/// The compiler works out `IS_ELEMENT`.
#[diagnostic::on_unimplemented(
    message = "this column holds `{V}`, so it cannot be searched for `{Self}`",
    label = "expected the column's value, or an element if it is a collection"
)]
pub trait Term<V, const IS_ELEMENT: bool> {
    #[doc(hidden)]
    type Sought;

    #[doc(hidden)]
    fn as_arg(&self) -> &dyn Arg<Self::Sought>;
}

#[diagnostic::do_not_recommend]
impl<V, A: Arg<V>> Term<V, false> for A {
    type Sought = V;

    fn as_arg(&self) -> &dyn Arg<V> {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<V: CollectionValue, A: Arg<V::Item>> Term<V, true> for A {
    type Sought = V::Item;

    fn as_arg(&self) -> &dyn Arg<V::Item> {
        self
    }
}

impl<T: Table> TableManager<T> {
    /// Reads the rows with a value in an indexed column, or with an element in an indexed list or set, or with a value
    /// in an indexed map. Awaiting gives them all, in the table's order; see [`Select`] for streams and pages.
    ///
    /// Sends `SELECT .. WHERE column = ?` or `CONTAINS ?`. ScyllaDB's global indexes lag, so a row that was just written
    /// can be missing; a row that no longer matches is never returned.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let by_ada: Vec<Message> = messages.find_by(Message::AUTHOR, "ada").limit(100).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`IndexBuilding`](crate::ErrorKind::IndexBuilding) until a new index is complete.
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) for `None` and, without
    /// [`stored_only`](Select::stored_only), for the column's default, since an index holds no nulls.
    pub fn find_by<V: CqlValue, M: Indexed, const IS_ELEMENT: bool>(
        &self,
        column: Column<T, V, M>,
        value: impl Term<V, IS_ELEMENT>,
    ) -> Select<'_, T, ByIndex> {
        if IS_ELEMENT {
            return self.find::<V>(column.index, IndexTarget::Values, |spec| Predicate::contains(spec, value.as_arg()));
        }
        self.find::<V>(column.index, IndexTarget::Whole, |spec| match operand(spec, &spec.ty, value.as_arg())? {
            Some(value) => Ok(Predicate::equal(&value)),
            None => Err(refusal(spec, "an index holds no nulls; use `scan().eq(..)` to find `None`")),
        })
    }

    /// As [`find_by`](Self::find_by), for the rows whose map has a key. Sends `CONTAINS KEY ?`.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let voted_on = messages.find_by_key(Message::VOTES, "ada").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`find_by`](Self::find_by).
    pub fn find_by_key<V: MapValue, M: KeysIndexed>(
        &self,
        column: Column<T, V, M>,
        key: impl Arg<V::Key>,
    ) -> Select<'_, T, ByIndex> {
        self.find::<V>(column.index, IndexTarget::Keys, |spec| Predicate::contains_key(spec, &key))
    }

    /// As [`find_by`](Self::find_by), for the rows whose map has a value under a key. Sends `column[?] = ?`.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let voted_up = messages.find_by_entry(Message::VOTES, "ada", 1).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`find_by`](Self::find_by).
    pub fn find_by_entry<V: MapValue, M: EntriesIndexed>(
        &self,
        column: Column<T, V, M>,
        key: impl Arg<V::Key>,
        value: impl Arg<V::Value>,
    ) -> Select<'_, T, ByIndex> {
        self.find::<V>(column.index, IndexTarget::Entries, |spec| Predicate::has_entry(spec, &key, &value))
    }

    fn find<V: CqlValue>(
        &self,
        column: usize,
        target: IndexTarget,
        predicate: impl FnOnce(&ColumnSpec) -> Result<Predicate>,
    ) -> Select<'_, T, ByIndex> {
        let mut query = Query::new("find_by", Ok(Source::Ring(TokenRange::WHOLE)));
        query.index = Some(target);
        Select::<T, ByIndex>::new(&self.core, query).with(|query, layout| {
            let spec = layout.column(column)?;
            let sent = if spec.kind == ColumnKind::Regular { Sent::Always } else { Sent::AcrossPartitions };
            let predicate = predicate(spec)?;
            predicate.check_fits_key(spec)?;
            let mut filter = Filter::new::<V>(layout, column, predicate)?;
            filter.sent = sent;
            query.filters.push(filter);
            Ok(())
        })
    }
}

impl<T: Table, R: Send + 'static> Select<'_, T, ByIndex, R> {
    /// Searches one partition only, which a local index requires.
    pub fn within(self, partition: impl Key<T::PartitionColumns>) -> Self {
        self.with(|query, layout| {
            query.source = Source::Partition(Slice::of(layout.encode_key(&partition)?));
            Ok(())
        })
    }

    /// Allows a search for a column's default. It finds the rows that store that value, and misses those where the
    /// column is null, such as rows written before it was added.
    pub fn stored_only(mut self) -> Self {
        self.query.filters.iter_mut().for_each(|filter| filter.accepts_null = false);
        self
    }

    /// Gives the rows one by one, in the table's order. The deadline applies to each request.
    pub fn stream(self) -> RowStream<R> {
        self.ordered_stream()
    }
}
