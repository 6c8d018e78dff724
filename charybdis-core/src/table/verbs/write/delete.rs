//! The verbs that remove rows.

use std::ops::Bound::Unbounded;

use crate::codec::{Cells, Key};
use crate::decision::{Mutation, Requires, Verb};
use crate::model::{RowTable, Settable, Table};
use crate::table::manager::TableManager;

pub(crate) const DELETE: Verb = Verb { name: "delete", mutation: Mutation::Delete, requires: Requires::Nothing };
pub(super) const DELETE_PARTITION: Verb = Verb {
    name: "delete_partition",
    mutation: Mutation::DeleteRange { start: Unbounded, end: Unbounded },
    requires: Requires::Nothing,
};
const TRUNCATE: Verb = Verb { name: "truncate", mutation: Mutation::Truncate, requires: Requires::Nothing };

impl<T: Table> TableManager<T> {
    /// Removes a row. A row that is already missing is no error.
    ///
    /// Sends one plain `DELETE`; with conditions, `DELETE .. IF`, which costs a Paxos round.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.delete(("lobby", 7)).await?;
    /// messages.delete(("lobby", 8)).if_eq(Message::AUTHOR, "ada").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown); with conditions, also as for [`update`](Self::update).
    pub fn delete(&self, key: impl Key<T::KeyColumns>) -> Delete<'_, T>
    where
        T: RowTable,
    {
        Delete::new(self.write(DELETE, self.core.layout.encode_key(&key)))
    }

    /// Removes every row of a partition, and its static columns.
    ///
    /// Sends one plain `DELETE`, which writes one tombstone however many rows there are.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.delete_partition("lobby").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn delete_partition(&self, partition: impl Key<T::PartitionColumns>) -> DeletePartition<'_, T>
    where
        T: RowTable,
    {
        DeletePartition::new(self.write(DELETE_PARTITION, self.core.layout.encode_key(&partition)))
    }

    /// Removes every row of the table. Every node must be up.
    ///
    /// Sends `TRUNCATE`, and never twice. Pointers in the table's lookups stay until they are [swept](Self::sweep_lookup).
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.truncate().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) on a view, or
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn truncate(&self) -> Truncate<'_, T> {
        Truncate::new(self.write(TRUNCATE, Ok(Cells::default())))
    }
}

write_builder! {
    /// The builder of [`TableManager::delete`].
    Delete<T>
}

impl<T> Delete<'_, T> {
    timestamp_setter!();
    if_exists_setter! {
        /// Makes a missing row a [`NotFound`](crate::ErrorKind::NotFound) error.
    }
    condition_setters!(Settable);
}

write_builder! {
    /// The builder of [`TableManager::delete_partition`].
    DeletePartition<T>
}

impl<T> DeletePartition<'_, T> {
    timestamp_setter!();
}

write_builder! {
    /// The builder of [`TableManager::truncate`].
    Truncate<T>
}
