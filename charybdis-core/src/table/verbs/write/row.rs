//! The verbs that write a whole row.

use crate::codec::Key;
use crate::decision::{Assigns, Mutation, Requires, Verb};
use crate::model::{ExpiringTable, RowTable, Settable, Table};
use crate::table::builder::Pending;
use crate::table::manager::TableManager;
use crate::table::ttl::Ttl;

pub(crate) const INSERT: Verb =
    Verb { name: "insert", mutation: Mutation::Row(Assigns::NonNull), requires: Requires::NoRow };
pub(crate) const UPSERT: Verb =
    Verb { name: "upsert", mutation: Mutation::Row(Assigns::All), requires: Requires::Nothing };
pub(crate) const UPSERT_NON_NULL: Verb =
    Verb { name: "upsert", mutation: Mutation::Row(Assigns::NonNull), requires: Requires::Nothing };
const UPDATE: Verb = Verb { name: "update", mutation: Mutation::Row(Assigns::All), requires: Requires::Row };
const TOUCH: Verb = Verb { name: "touch", mutation: Mutation::Edit, requires: Requires::Row };

impl<T: Table> TableManager<T> {
    /// Writes a new row, and never overwrites one.
    ///
    /// Sends `INSERT .. IF NOT EXISTS`, which costs a Paxos round. A `None` is left unset, so it writes no tombstone.
    /// The row lives for [`ttl`](Insert::ttl), else for the table's default.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// if let Err(error) = messages.insert(&message).ttl(Duration::from_secs(3600)).await {
    ///     let taken_by: Option<Message> = error.existing();
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists), with the row in [`existing`](crate::Error::existing), or
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn insert(&self, row: &T) -> Insert<'_, T>
    where
        T: RowTable,
    {
        Insert::new(self.write(INSERT, self.core.layout.encode_row(row)))
    }

    /// Writes a row whether or not one has its key. This is the fast path.
    ///
    /// Sends one plain `INSERT`, which is retried inside the deadline. A `None` clears its column, except that a static
    /// column is written only when it holds a value. The row lives for [`ttl`](Upsert::ttl), else for the table's default.
    /// It reads nothing, so a column that `T` does not declare keeps its old lifetime, and such a field of a user-defined
    /// value is erased.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.upsert(&message).await?;
    /// messages.upsert(&message).consistency(Consistency::One).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown) if no attempt was acknowledged and one may have applied.
    pub fn upsert(&self, row: &T) -> Upsert<'_, T>
    where
        T: RowTable,
    {
        Upsert::new(self.write(UPSERT, self.core.layout.encode_row(row)))
    }

    /// Replaces an existing row, and never creates one.
    ///
    /// Sends `UPDATE .. IF EXISTS`, or `IF` with the call's conditions, which costs a Paxos round. The row keeps what
    /// remains of its lifetime, which costs a read first unless the table is `#[cql(never_expires)]`. Columns and fields
    /// that `T` does not declare keep their values and expire with the row; that costs a read of the row if it expires
    /// or has user-defined values.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let edited = Message { body: "hello".into(), ..message };
    /// messages.update(&edited).if_eq(Message::AUTHOR, "ada").await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound); under conditions [`ConditionFailed`](crate::ErrorKind::ConditionFailed)
    /// instead, with the values in [`current`](crate::Error::current); or
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn update(&self, row: &T) -> Update<'_, T>
    where
        T: RowTable,
    {
        Update::new(self.write(UPDATE, self.core.layout.encode_row(row)))
    }

    /// Gives an existing row a new lifetime, counted from now.
    ///
    /// Reads the row, columns that `T` does not declare included. Then writes it back with `UPDATE .. USING TTL ? .. IF`
    /// each column is as it was read, which costs a Paxos round, and tries again if one is not.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// messages.touch(("lobby", 7), Duration::from_secs(3600)).await?;
    /// messages.touch(("lobby", 8), Ttl::Never).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`update`](Self::update).
    pub fn touch(&self, key: impl Key<T::KeyColumns>, ttl: impl Into<Ttl>) -> Touch<'_, T>
    where
        T: ExpiringTable,
    {
        let mut write = self.write(TOUCH, self.core.layout.encode_key(&key));
        write.edits.may_be_empty = true;
        write.set_ttl(ttl.into());
        Touch::new(write)
    }
}

write_builder! {
    /// The builder of [`TableManager::insert`].
    Insert<T>
}

impl<T> Insert<'_, T> {
    ttl_setter! {
        /// Sets the row's lifetime, in place of the table's default.
    }
    serial_setter!(write.options);
}

impl<'a, T: Table> Insert<'a, T> {
    /// Makes a taken key an answer and not an error. Awaiting gives `None` if the row was written, else the row that has
    /// the key, which after [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown) may be the caller's own earlier attempt.
    ///
    /// # Errors
    /// [`Decode`](crate::ErrorKind::Decode) if that row does not fit `T`, or `OutcomeUnknown`.
    pub fn or_existing(self) -> Pending<'a, Option<T>> {
        let mut write = self.write;
        Box::pin(write.table.operation(write.verb.name).run(async move {
            match write.run(None).await {
                Ok(()) => Ok(None),
                Err(error) => error.decode_existing().unwrap_or(Err(error)).map(Some),
            }
        }))
    }
}

write_builder! {
    /// The builder of [`TableManager::upsert`].
    Upsert<T>
}

impl<T> Upsert<'_, T> {
    ttl_setter! {
        /// Sets the row's lifetime, in place of the table's default.
    }
    timestamp_setter!();

    /// Leaves a column as it is where the row has `None` or an empty collection, and so writes no tombstones. A value
    /// that is left keeps its old lifetime too, so keep this to rows that are new or that never expire.
    pub fn skip_nulls(mut self) -> Self {
        self.write.verb = UPSERT_NON_NULL;
        self
    }
}

write_builder! {
    /// The builder of [`TableManager::update`].
    Update<T>
}

impl<T> Update<'_, T> {
    ttl_setter! {
        /// Renews the whole row for this long.
    }
    if_exists_setter! {
        /// Requires the row to exist, as every update does.
    }
    condition_setters!(Settable);
}

write_builder! {
    /// The builder of [`TableManager::touch`].
    Touch<T>
}

impl<T> Touch<'_, T> {
    condition_setters!(Settable);
}
