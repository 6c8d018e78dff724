//! Read, change, compare-and-set, and again if the row changed meanwhile.

use futures::future::BoxFuture;
use scylla::statement::batch::BatchType;

use crate::codec::{Cells, Key, Layout, RawRow};
use crate::error::{Error, Result};
use crate::model::{RowTable, Table};
use crate::table::builder::{Pending, call_options};
use crate::table::manager::TableManager;
use crate::table::write::{Action, Basis, Outcome, Write, contention_pauses, kept_changing, send};

impl<T: Table> TableManager<T> {
    /// Changes a row by a function of its current value, without losing a concurrent change. Awaiting gives the new row.
    ///
    /// Reads the row serially, runs `change`, and sends `UPDATE` of the columns that changed `IF` every column is as it
    /// was read. If one is not, it starts again after a jittered pause, so `change` may run several times. If nothing
    /// changed, nothing is written. The row keeps what remains of its lifetime.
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
    pub fn try_modify<F, E>(&self, key: impl Key<T::KeyColumns>, change: F) -> TryModify<'_, T, F>
    where
        T: RowTable,
        F: FnMut(&mut T) -> Result<(), E> + Send,
        E: From<Error> + Send,
    {
        TryModify { write: self.modification(key), change, row: std::marker::PhantomData }
    }

    fn modification(&self, key: impl Key<T::KeyColumns>) -> Write<'_> {
        self.write(Action::Modify { changed: Vec::new() }, self.core.layout.encode_key(&key))
    }
}

macro_rules! modify_builder {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[must_use = "nothing is written until this is awaited"]
        pub struct $name<'a, T, F> {
            write: Write<'a>,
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
        let Self { write, mut change, .. } = self;
        Box::pin(async move {
            let (operation, mut last) = (write.table.operation("modify"), None);
            let mut step = |layout: &Layout, stored: &Cells| {
                let mut row: T = layout.decode_row(&stored.iter().collect::<RawRow<'_>>())?;
                let before = layout.encode_row(&row)?;
                let verdict = change(&mut row);
                let after = verdict.is_ok().then(|| layout.encode_row(&row)).transpose()?;
                last = Some(verdict.map(|()| row));
                Ok(after.map(|after| (before, after)))
            };
            operation.run(compare_and_set(write, &mut step)).await?;
            last.unwrap_or_else(|| Err(kept_changing().into()))
        })
    }
}

/// Gives a stored row's encoding before and after the user's change; `None` if the user refused.
type Step<'a> = dyn FnMut(&Layout, &Cells) -> Result<Option<(Cells, Cells)>> + Send + 'a;

async fn compare_and_set(mut write: Write<'_>, step: &mut Step<'_>) -> Result<()> {
    write.check()?;
    let (table, layout, key) = (write.table, write.layout(), write.cells.clone());
    let call = table.executor.call(&write.options);
    let turn = call.take_turn(write.row_hash()).await?;
    let mut pauses = contention_pauses();
    let outcome = loop {
        let stored = table.read_stored(&call.serially(), &key).await?.ok_or_else(|| write.rejected_by(None))?;
        let Some((before, after)) = step(layout, &stored.cells)? else { return Ok(()) };
        let changed: Vec<usize> = (0..after.len()).filter(|&column| before.get(column) != after.get(column)).collect();
        if changed.first().is_some_and(|&column| column < layout.key_len) {
            return Err(Error::invalid(
                "the function changed the row's key; insert the new row and delete the old one",
            ));
        }
        if changed.is_empty() && !write.has_ttl() {
            return Ok(());
        }
        (write.cells, write.action) = (after, Action::Modify { changed });
        write.hooks.before(&write).await?;
        let Some(plan) = write.plan_now(&call, Basis::Stored(stored)).await.transpose() else { continue };
        match send(&call, std::iter::once(plan), BatchType::Unlogged).await {
            Ok(Outcome::Rejected(_)) if call.pause(&mut pauses).await => {}
            Ok(Outcome::Rejected(_)) => return Err(kept_changing()),
            sent => break sent.map(drop),
        }
    };
    drop(turn);
    write.hooks.after(&write, outcome.as_ref().err()).await;
    outcome
}
