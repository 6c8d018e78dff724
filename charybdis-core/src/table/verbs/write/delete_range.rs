//! The verb that removes a range of a partition's rows.

use std::marker::PhantomData;
use std::ops::Bound::{self, Unbounded};

use super::BatchWrite;
use super::delete::DELETE_PARTITION;
use crate::codec::{Arg, Cells, Key, Layout};
use crate::decision::{Mutation, Verb};
use crate::error::{Error, Result};
use crate::model::{Column, NoClustering, RowTable, Table};
use crate::table::builder::{Pending, call_options};
use crate::table::manager::TableManager;
use crate::table::read::query::bounds::Bounds;
use crate::table::verbs::read::partition::RestrictableAt;
use crate::table::write::TableWrite;

impl<T: Table> TableManager<T> {
    /// Removes the rows of a partition that [`eq`](DeleteRange::eq) and [`range`](DeleteRange::range) pick out. Static
    /// columns stay.
    ///
    /// Sends one plain `DELETE`, which writes one tombstone however many rows there are.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.delete_range("lobby").range(Message::SEQ, ..100).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if nothing narrows the range (use
    /// [`delete_partition`](Self::delete_partition) for that), or [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn delete_range(&self, partition: impl Key<T::PartitionColumns>) -> DeleteRange<'_, T, T::FirstClustering>
    where
        T: RowTable,
    {
        let verb = Verb { name: "delete_range", ..DELETE_PARTITION };
        DeleteRange { write: self.write(verb, self.core.layout.encode_key(&partition)), types: PhantomData }
    }
}

/// The builder of [`TableManager::delete_range`]. `Next` marks the clustering column that can be restricted next.
#[must_use = "nothing is written until this is awaited"]
pub struct DeleteRange<'a, T, Next> {
    write: TableWrite<'a>,
    types: PhantomData<fn() -> (T, Next)>,
}

impl<'a, T, Next> DeleteRange<'a, T, Next> {
    /// Narrows to the rows with this value in the next clustering column.
    pub fn eq<V, M: RestrictableAt<Next>>(
        mut self,
        column: Column<T, V, M>,
        value: impl Arg<V>,
    ) -> DeleteRange<'a, T, M::After> {
        self.write.build(|write| {
            write.layout().encode_value(column.index, &value, &mut write.cells)?;
            write.layout().check_key(&write.cells)
        });
        DeleteRange { write: self.write, types: PhantomData }
    }

    /// Narrows to the rows whose next clustering column is in a range, such as `..cutoff`.
    pub fn range<V, M: RestrictableAt<Next>>(
        mut self,
        column: Column<T, V, M>,
        range: impl Bounds<V>,
    ) -> DeleteRange<'a, T, NoClustering> {
        self.write.build(|write| {
            let (layout, (start, end)) = (write.layout(), range.ends());
            write.verb.mutation = Mutation::DeleteRange {
                start: encoded(layout, column.index, start)?,
                end: encoded(layout, column.index, end)?,
            };
            Ok(())
        });
        DeleteRange { write: self.write, types: PhantomData }
    }

    timestamp_setter!();
    call_options!(write.options);
}

fn encoded<V>(layout: &Layout, column: usize, bound: Bound<&dyn Arg<V>>) -> Result<Bound<Vec<u8>>> {
    let (Bound::Included(value) | Bound::Excluded(value)) = bound else { return Ok(Unbounded) };
    let mut cells = Cells::default();
    layout.encode_value(column, value, &mut cells)?;
    Ok(bound.map(|_| cells.get(0).unwrap_or_default().to_vec()))
}

impl<'a, T, Next> BatchWrite<'a> for DeleteRange<'a, T, Next> {
    fn into_write(mut self) -> TableWrite<'a> {
        self.write.build(|write| match write.deletes_partition() {
            true => Err(Error::invalid("nothing narrows the range; to remove every row, use `delete_partition`")),
            false => Ok(()),
        });
        self.write
    }
}

impl<'a, T, Next> IntoFuture for DeleteRange<'a, T, Next> {
    type Output = Result<()>;
    type IntoFuture = Pending<'a, ()>;

    fn into_future(self) -> Self::IntoFuture {
        self.into_write().start()
    }
}
