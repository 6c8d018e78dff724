//! Code of the user's that runs around every change to a table.

use std::marker::PhantomData;
use std::ops::Bound;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::manager::TableManager;
use super::write::{Moment, UntypedHook};
use crate::codec::{Cells, CqlValue, Layout, RawRow};
use crate::cql::write::Part;
use crate::decision::{Assigns, Mutation, Requires, Write};
use crate::error::{BoxError, Error, ErrorKind, Result};
use crate::model::{Column, Table};

/// A change to a table, as a [`Hook`] sees it.
///
/// A row is given as it will read back: without its `#[cql(skip)]` fields, and with times cut to milliseconds. Its
/// static fields belong to the partition, and except under `modify` one that is `None` or empty is not written.
#[non_exhaustive]
pub enum Change<T: Table> {
    /// This row is written, by `insert`, `upsert`, `update`, `modify` or their bulk forms.
    Row(T),
    /// Part of the row with this key changes, by `patch`, `touch`, `increment` or `reset`, or by an `upsert` whose
    /// `skip_nulls` leaves a column as it is.
    Patch(T::Key),
    /// Static columns of this partition change, by `patch_static`.
    PatchStatic(T::PartitionKey),
    /// The row with this key goes, by `delete`, `delete_all` or `retire`.
    Delete(T::Key),
    /// These rows of a partition go, by `delete_range`.
    DeleteRange(DeletedRange<T>),
    /// This partition goes, by `delete_partition`.
    DeletePartition(T::PartitionKey),
    /// Every row goes.
    Truncate,
}

/// The rows that a `delete_range` removes.
pub struct DeletedRange<T: Table> {
    /// Their partition.
    pub partition: T::PartitionKey,
    layout: Arc<Layout>,
    /// The columns of the key that have one value.
    prefix: Cells,
    /// The bounds on the column after them.
    ends: [Bound<Vec<u8>>; 2],
}

impl<T: Table> DeletedRange<T> {
    /// The least and the greatest value that these rows can have in a column.
    ///
    /// # Errors
    /// [`Decode`](ErrorKind::Decode) if the column's type cannot read back a value that it encoded.
    pub fn bounds<V: CqlValue, M>(&self, column: Column<T, V, M>) -> Result<(Bound<V>, Bound<V>)> {
        let decode = |value| self.layout.decode_value(column.index, Some(value));
        let [start, end] = self.ends.each_ref().map(|end| match (self.prefix.get(column.index), end) {
            (Some(value), _) => decode(value).map(Bound::Included),
            (None, Bound::Included(value)) if column.index == self.prefix.len() => decode(value).map(Bound::Included),
            (None, Bound::Excluded(value)) if column.index == self.prefix.len() => decode(value).map(Bound::Excluded),
            _ => Ok(Bound::Unbounded),
        });
        Ok((start?, end?))
    }
}

/// Code that runs around every change made through a [`TableManager`], in batches and bulk writes too. Implement the
/// methods that you need as `async fn`s. Their time does not count toward the call's deadline, except under `modify`
/// and `reset`. While a hook waits, the row is not locked, so the hook may read and write the same row.
pub trait Hook<T: Table>: Send + Sync + 'static {
    /// Runs before anything is sent; under `modify`, before each attempt. An error vetoes the change: the call fails
    /// with [`Vetoed`](ErrorKind::Vetoed), with that error as its source.
    fn before(&self, change: &Change<T>) -> impl Future<Output = Result<(), BoxError>> + Send {
        let _ = change;
        async { Ok(()) }
    }

    /// Runs once the server has acknowledged the change.
    fn after(&self, change: &Change<T>) -> impl Future<Output = ()> + Send {
        let _ = change;
        async {}
    }

    /// Runs instead of `after` when the change [may or may not](ErrorKind::OutcomeUnknown) have happened: the place to
    /// drop a cached copy.
    fn after_unknown(&self, change: &Change<T>) -> impl Future<Output = ()> + Send {
        let _ = change;
        async {}
    }
}

impl<T: Table> TableManager<T> {
    /// Adds a hook to this handle and to the clones made of it from now on. Hooks run in the order they were added.
    #[must_use]
    pub fn with_hook(mut self, hook: impl Hook<T>) -> Self {
        self.hooks = self.hooks.and(Arc::new(Typed(hook, PhantomData)));
        self
    }
}

struct Typed<H, T>(H, PhantomData<fn() -> T>);

impl<T: Table, H: Hook<T>> UntypedHook for Typed<H, T> {
    fn call<'a>(&'a self, moment: Moment, write: &'a Write<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let change = Change::of(write)?;
            match moment {
                Moment::Before => self.0.before(&change).await.map_err(|reason| {
                    Error::new(ErrorKind::Vetoed, "a hook refused the change; its reason is the source")
                        .with_source(reason)
                })?,
                Moment::After => self.0.after(&change).await,
                Moment::AfterUnknown => self.0.after_unknown(&change).await,
            }
            Ok(())
        })
    }
}

impl<T: Table> Change<T> {
    fn of(write: &Write<'_>) -> Result<Self> {
        let (layout, cells) = (write.layout(), &write.cells);
        let key = || layout.decode_key::<T::KeyColumns>(cells);
        let partition = || layout.decode_key::<T::PartitionColumns>(cells);
        // Such a write leaves stored values that it does not know, so it cannot tell what the row will be.
        let skips_a_column = || {
            write.verb.requires != Requires::NoRow
                && Part::Row.columns(&layout.spec).any(|(i, _)| cells.get(i).is_none())
        };
        Ok(match &write.verb.mutation {
            Mutation::Row(Assigns::NonNull) if skips_a_column() => Self::Patch(key()?),
            Mutation::Row(_) => Self::Row(layout.decode_row(&cells.iter().collect::<RawRow<'_>>())?),
            Mutation::Edit if write.is_on_statics() => Self::PatchStatic(partition()?),
            Mutation::Edit => Self::Patch(key()?),
            Mutation::Delete => Self::Delete(key()?),
            Mutation::DeleteRange { .. } if write.deletes_partition() => Self::DeletePartition(partition()?),
            Mutation::DeleteRange { start, end } => Self::DeleteRange(DeletedRange {
                partition: partition()?,
                layout: Arc::clone(&write.target.layout),
                prefix: cells.clone(),
                ends: [start.clone(), end.clone()],
            }),
            Mutation::Truncate => Self::Truncate,
        })
    }
}
