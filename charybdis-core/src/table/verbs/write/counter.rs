//! The verbs of counter tables.

use std::marker::PhantomData;

use super::delete::DELETE;
use crate::codec::Cells;
use crate::codec::{Counter, Key};
use crate::cql::write::Part;
use crate::decision::{Edits, Mutation, Requires, Verb, Write};
use crate::error::Result;
use crate::model::{Column, CounterTable, Table};
use crate::table::builder::{Pending, call_options};
use crate::table::manager::TableManager;
use crate::table::write::TableWrite;

const INCREMENT: Verb = Verb { name: "increment", mutation: Mutation::Edit, requires: Requires::Nothing };

impl<T: Table> TableManager<T> {
    /// Adds `step`, which may be negative, to a counter. A counter that was never written is 0.
    ///
    /// Sends `UPDATE .. SET c = c + ?`, and never sends it twice.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// stats.increment("/home", Stats::VIEWS, 1).and(Stats::LIKES, -1).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown). Calling again may then count twice.
    pub fn increment<M>(
        &self,
        key: impl Key<T::KeyColumns>,
        counter: Column<T, Counter, M>,
        step: i64,
    ) -> Increment<'_, T>
    where
        T: CounterTable,
    {
        Increment::new(self.write(INCREMENT, self.core.layout.encode_key(&key))).and(counter, step)
    }

    /// Takes a row's counters back to 0, so that they can be used again. Static counters stay.
    ///
    /// Sends a `SELECT` and then an `UPDATE` that subtracts what it read, so an increment made meanwhile survives. So
    /// does another process's reset of the same row, which takes the counters below 0.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// stats.reset("/home").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn reset(&self, key: impl Key<T::KeyColumns>) -> Reset<'_, T>
    where
        T: CounterTable,
    {
        let mut write = self.write(Verb { name: "reset", ..INCREMENT }, self.core.layout.encode_key(&key));
        write.edits.may_be_empty = true;
        Reset { write, row: PhantomData }
    }

    /// Removes a row of counters for good: what the server makes of later increments to its key is undefined.
    ///
    /// Sends `DELETE`.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// stats.retire("/old-page").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn retire(&self, key: impl Key<T::KeyColumns>) -> Retire<'_, T>
    where
        T: CounterTable,
    {
        Retire::new(self.write(Verb { name: "retire", ..DELETE }, self.core.layout.encode_key(&key)))
    }
}

write_builder! {
    /// The builder of [`TableManager::increment`].
    Increment<T>
}

impl<T> Increment<'_, T> {
    /// Adds to another counter of the same row, in the same statement.
    pub fn and<M>(mut self, counter: Column<T, Counter, M>, step: i64) -> Self {
        self.write.build(|write| write.edits.increment(write.layout(), counter.index, step));
        self
    }
}

write_builder! {
    /// The builder of [`TableManager::retire`].
    Retire<T>
}

/// The builder of [`TableManager::reset`].
#[must_use = "nothing is written until this is awaited"]
pub struct Reset<'a, T> {
    write: TableWrite<'a>,
    row: PhantomData<fn() -> T>,
}

impl<T> Reset<'_, T> {
    call_options!(write.options);
}

impl<'a, T> IntoFuture for Reset<'a, T> {
    type Output = Result<()>;
    type IntoFuture = Pending<'a, ()>;

    fn into_future(self) -> Self::IntoFuture {
        let mut write = self.write;
        Box::pin(write.table.operation(write.verb.name).run(async move { write.run(Some(&mut subtract_counts)).await }))
    }
}

fn subtract_counts(write: &mut Write<'_>, stored: &Cells) -> Result<bool> {
    let layout = write.layout();
    write.edits = Edits::default();
    for (column, _) in Part::Row.columns(&layout.spec) {
        let Counter(count) = layout.decode_value(column, stored.get(column))?;
        write.edits.increment(layout, column, count.wrapping_neg())?;
    }
    Ok(stored.len() > 0 && !write.edits.is_empty())
}
