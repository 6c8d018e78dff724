//! Removes the pointers whose rows have changed or gone.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures::stream::{self, StreamExt, TryStreamExt};

use super::OpenLookup;
use crate::codec::{Cells, CqlValue, RawRow, Timeuuid};
use crate::cql::Effect;
use crate::cql::read::Selector;
use crate::decision::{RowRead, Values};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Executor, Options};
use crate::model::{Lookup, Table};
use crate::spec::CqlType;
use crate::table::builder::Pending;
use crate::table::manager::TableManager;
use crate::table::verbs::write::delete::DELETE;
use crate::table::write::{Hooks, TableWrite};

const POINTERS_PER_STEP: usize = 500;
const CHECKS_IN_FLIGHT: usize = 16;

impl<T: Table> TableManager<T> {
    /// Removes a lookup's stale pointers. Awaiting gives their number.
    ///
    /// A write removes the pointers that it replaces, but a refused, failed or racing write, a `truncate` or raw CQL can leave
    /// one behind. That never gives a wrong answer, but keeps an old value, so sweep now and then. It scans the pointers, reads their rows, and sends a `DELETE .. USING TIMESTAMP`
    /// for each stale pointer as of its own write time, so that one written again meanwhile survives.
    ///
    /// ```no_run
    #[doc = example_setup!()]
    /// let removed = messages.sweep_lookup(Message::BY_SLUG).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Any read or write that fails until its deadline. It is safe to run again.
    pub fn sweep_lookup<C>(&self, lookup: Lookup<T, C>) -> SweepLookup<'_> {
        SweepLookup { lookup: OpenLookup { base: &self.core, index: lookup.index }, age: Duration::from_secs(3600) }
    }
}

/// The builder of [`TableManager::sweep_lookup`].
#[must_use = "nothing is swept until this is awaited"]
pub struct SweepLookup<'a> {
    lookup: OpenLookup<'a>,
    age: Duration,
}

impl SweepLookup<'_> {
    /// Leaves pointers younger than this; by default an hour. A young pointer's row may be about to be written, so it
    /// must be longer than any write can take.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.age = age;
        self
    }

    async fn run(self) -> Result<usize> {
        let (base, pointers) = (self.lookup.base, self.lookup.table());
        let Some(cutoff) = server_time(&base.executor).await?.checked_sub(self.age) else { return Ok(0) };
        let (options, columns) = (Options::at_quorum(&base.executor), pointers.layout.columns().len());
        let scan = pointers.scan_cells("sweep_lookup", options, vec![Selector::WriteTime(columns - 1)]);
        let (mut steps, mut swept) = (scan.try_ready_chunks(POINTERS_PER_STEP), 0);
        while let Some(step) = steps.try_next().await.map_err(|error| error.1)? {
            let written = |pointer: &Cells| {
                // Only its row marker is left, whose time cannot be read.
                let Some(written) = pointer.get(columns) else { return Some(cutoff) };
                let micros = u64::from_be_bytes(written.try_into().ok()?);
                UNIX_EPOCH.checked_add(Duration::from_micros(micros)).filter(|written| *written <= cutoff)
            };
            let old: Vec<_> =
                step.into_iter().filter_map(|pointer| written(&pointer).map(|at| (pointer, at))).collect();
            let keys: Vec<_> =
                old.iter().map(|(pointer, _)| self.lookup.pointers().target(&base.layout, pointer)).collect();
            let mut live = vec![false; old.len()];
            let mut check = |index: usize, row: &[Option<&[u8]>]| {
                live[index] = self.lookup.pointers().matches(&base.layout, &old[index].0, row);
                Ok(())
            };
            base.get_cells(&base.executor.call(&options), &keys, &mut check).await?;
            let removals: Vec<_> =
                (0..old.len()).filter(|i| !live[*i]).map(|i| self.remove(&old[i].0, old[i].1, &keys[i])).collect();
            let mut removals = stream::iter(removals).buffer_unordered(CHECKS_IN_FLIGHT);
            while let Some(removed) = removals.try_next().await? {
                swept += usize::from(removed);
            }
        }
        Ok(swept)
    }

    /// A conditional write of unknown outcome can surface long after its pointer; only a serial read settles it.
    async fn remove(&self, pointer: &Cells, written: SystemTime, key: &Cells) -> Result<bool> {
        let (base, pointers) = (self.lookup.base, self.lookup.table());
        let read = RowRead { values: Values::Declared, lifetime: false, serial: true };
        let row = base.read_declared(&base.executor.call(&Options::default()).serially(), key, read).await?;
        if row.is_some_and(|row| {
            self.lookup.pointers().matches(&base.layout, pointer, &row.cells.iter().collect::<RawRow<'_>>())
        }) {
            return Ok(false);
        }
        let key: Cells = pointer.iter().take(pointers.layout.key_len).collect();
        let mut delete = TableWrite::new(pointers, Hooks::NONE, DELETE, Ok(key.clone()));
        delete.set_timestamp(written);
        delete.run(None).await?;
        let mut is_gone = true;
        if pointer.get(pointers.layout.key_len).is_none() {
            let mut found = |_, _: &[Option<&[u8]>]| {
                is_gone = false;
                Ok(())
            };
            pointers.get_cells(&base.executor.call(&Options::at_quorum(&base.executor)), &[key], &mut found).await?;
        }
        Ok(is_gone)
    }
}

impl<'a> IntoFuture for SweepLookup<'a> {
    type Output = Result<usize>;
    type IntoFuture = Pending<'a, usize>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.lookup.base.operation("sweep_lookup").run(self.run()))
    }
}

/// The clock that stamped the pointers, which ours may be far from.
async fn server_time(executor: &Arc<Executor>) -> Result<SystemTime> {
    let unreadable = || Error::new(ErrorKind::Decode, "the server did not tell its time");
    let reply = executor.call(&Options::system()).unprepared("SELECT now() FROM system.local", Effect::Read).await?;
    let now = reply
        .single(|row| Timeuuid::decode(&CqlType::TimeUuid, row.first().copied().flatten()).map_err(|_| unreadable()))?;
    Ok(now.ok_or_else(unreadable)?.time())
}
