//! Read, change, compare-and-set, and again if the row changed meanwhile.

use futures::future::BoxFuture;

use crate::codec::{Cells, Key, RawRow};
use crate::decision::rejection::not_found;
use crate::decision::{Assigns, Mutation, Requires, Verb, Write};
use crate::error::{Error, Result};
use crate::model::{RowTable, Table};
use crate::table::builder::{Pending, call_options};
use crate::table::manager::TableManager;
use crate::table::write::TableWrite;

impl<T: Table> TableManager<T> {
    /// Changes a row by a function of its current value, without losing a concurrent change. Awaiting gives the new row.
    ///
    /// Reads the row serially, runs `change`, and sends `UPDATE` of the columns that changed `IF` every column is as it
    /// was read. If one is not, it starts again after a jittered pause, so `change` may run several times. Each try
    /// costs two Paxos rounds. If nothing changed, nothing is written. The row keeps what remains of its lifetime.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let liked = messages.modify(("lobby", 7), |message| message.likes += 1).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound); [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if `change`
    /// alters the key; [`Timeout`](crate::ErrorKind::Timeout) if other writers won until the deadline; or
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn modify<F: FnMut(&mut T) + Send>(&self, key: impl Key<T::KeyColumns>, change: F) -> Modify<'_, T, F>
    where
        T: RowTable,
    {
        Modify { write: self.modification(key), change, row: std::marker::PhantomData }
    }

    /// As [`modify`](Self::modify), with a function that can refuse. Its error is the call's, and nothing is written.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let unlike = |message: &mut Message| -> Result<(), charybdis_core::BoxError> {
    ///     if message.likes == 0 {
    ///         return Err("it has no likes".into());
    ///     }
    ///     message.likes -= 1;
    ///     Ok(())
    /// };
    /// let outcome = messages.try_modify(("lobby", 7), unlike).await;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// The function's own, and those of `modify`, converted by `From`.
    pub fn try_modify<F, E>(&self, key: impl Key<T::KeyColumns>, change: F) -> TryModify<'_, T, F>
    where
        T: RowTable,
        F: FnMut(&mut T) -> Result<(), E> + Send,
        E: From<Error> + Send,
    {
        TryModify { write: self.modification(key), change, row: std::marker::PhantomData }
    }

    fn modification(&self, key: impl Key<T::KeyColumns>) -> TableWrite<'_> {
        let verb =
            Verb { name: "modify", mutation: Mutation::Row(Assigns::Listed(Vec::new())), requires: Requires::Row };
        self.write(verb, self.core.layout.encode_key(&key))
    }
}

macro_rules! modify_builder {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[must_use = "nothing is written until this is awaited"]
        pub struct $name<'a, T, F> {
            write: TableWrite<'a>,
            change: F,
            row: std::marker::PhantomData<fn() -> T>,
        }

        impl<T, F> $name<'_, T, F> {
            ttl_setter! {
                /// Renews the whole row for this long, even if nothing else changes.
            }
            call_options!(write.options);
            serial_setter!(write.options);
        }
    };
}

modify_builder! {
    /// The builder of [`TableManager::modify`].
    Modify
}

modify_builder! {
    /// The builder of [`TableManager::try_modify`].
    TryModify
}

impl<'a, T: Table, F: FnMut(&mut T) + Send + 'a> IntoFuture for Modify<'a, T, F> {
    type Output = Result<T>;
    type IntoFuture = Pending<'a, T>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { write, mut change, row } = self;
        let change = move |row: &mut T| {
            change(row);
            Ok::<(), Error>(())
        };
        TryModify { write, change, row }.into_future()
    }
}

impl<'a, T, F, E> IntoFuture for TryModify<'a, T, F>
where
    T: Table,
    F: FnMut(&mut T) -> Result<(), E> + Send + 'a,
    E: From<Error> + Send + 'a,
{
    type Output = Result<T, E>;
    type IntoFuture = BoxFuture<'a, Result<T, E>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { mut write, mut change, .. } = self;
        Box::pin(async move {
            let mut last = None;
            let mut compute = |write: &mut Write<'_>, stored: &Cells| {
                let mut row: T = write.layout().decode_row(&stored.iter().collect::<RawRow<'_>>())?;
                let before = write.layout().encode_row(&row)?;
                match last.insert(change(&mut row).map(|()| row)) {
                    Ok(row) => assign_changes(write, &before, write.layout().encode_row(row)?),
                    Err(_) => Ok(false),
                }
            };
            write.table.operation(write.verb.name).run(write.run(Some(&mut compute))).await?;
            last.unwrap_or_else(|| Err(not_found().into()))
        })
    }
}

/// Has the write assign the columns that differ, and says whether that leaves it anything to do.
fn assign_changes(write: &mut Write<'_>, before: &Cells, after: Cells) -> Result<bool> {
    let changed: Vec<usize> = (0..after.len()).filter(|&column| before.get(column) != after.get(column)).collect();
    if changed.first().is_some_and(|&column| column < write.layout().key_len) {
        return Err(Error::invalid("the function changed the row's key; insert the new row and delete the old one"));
    }
    let has_work = !changed.is_empty() || write.ttl.is_some();
    (write.cells, write.verb.mutation) = (after, Mutation::Row(Assigns::Listed(changed)));
    Ok(has_work)
}
