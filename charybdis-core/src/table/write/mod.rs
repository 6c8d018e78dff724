//! Carries out writes: `commit` drives the [decision](crate::decision), with `observe` for its reads and `send` for its
//! statements.

mod commit;
mod hooks;
mod observe;
mod send;
mod side_tables;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use commit::{Compute, commit, leave_out_superseded_statics};
pub(crate) use hooks::{Hooks, Moment, UntypedHook};

use super::builder::Pending;
use super::core::TableCore;
use super::ttl::Ttl;
use crate::codec::Cells;
use crate::decision::{Verb, Write};
use crate::error::{Error, Result};
use crate::exec::{BatchType, Options};

/// A [`Write`] with the table, hooks and options that it is carried out with.
pub struct TableWrite<'a> {
    pub(crate) table: &'a TableCore,
    pub(crate) hooks: &'a Hooks,
    pub(crate) options: Options,
    pub(crate) write: Write<'a>,
    /// The first mistake in building the write, kept for the await.
    mistake: Option<Error>,
}

impl<'a> TableWrite<'a> {
    pub(crate) fn new(table: &'a TableCore, hooks: &'a Hooks, verb: Verb, cells: Result<Cells>) -> Self {
        let (cells, mistake) = cells.map_or_else(|error| (Cells::default(), Some(error)), |cells| (cells, None));
        Self { table, hooks, options: Options::default(), write: Write::new(&table.target, verb, cells), mistake }
    }

    /// Runs a step of building the write, and keeps its error for the await.
    pub(crate) fn build(&mut self, step: impl FnOnce(&mut Write<'a>) -> Result<()>) {
        if self.mistake.is_none() {
            self.mistake = step(&mut self.write).err();
        }
    }

    pub(crate) fn set_ttl(&mut self, ttl: Ttl) {
        self.build(|write| ttl.seconds().map(|seconds| write.ttl = Some(seconds)));
    }

    pub(crate) fn set_timestamp(&mut self, time: SystemTime) {
        let micros = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => i64::try_from(after.as_micros()),
            Err(before) => i64::try_from(before.duration().as_micros()).map(|micros| -micros),
        };
        let micros = micros.map_err(|_| Error::invalid("the timestamp does not fit 64-bit microseconds"));
        self.build(|write| micros.map(|micros| write.timestamp = Some(micros)));
    }

    /// Refuses what cannot work, before any hook runs or anything is sent.
    pub(crate) fn check(&mut self) -> Result<()> {
        self.mistake.take().map_or_else(|| self.write.check(), Err)
    }

    /// Names the row for its lock.
    fn row_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.table.keyspace, &self.table.spec().name).hash(&mut hasher);
        self.key(self.layout().key_len).for_each(|cell| cell.hash(&mut hasher));
        hasher.finish()
    }

    /// The future of an awaited builder.
    pub(crate) fn start(mut self) -> Pending<'a, ()> {
        Box::pin(self.table.operation(self.verb.name).run(async move { self.run(None).await }))
    }

    /// Checks the write and carries it out between its hooks. With `compute`, its values come from its stored row.
    pub(crate) async fn run(&mut self, compute: Option<&mut Compute<'_>>) -> Result<()> {
        self.check()?;
        self.is_computed = compute.is_some();
        if !self.is_computed {
            self.hooks.before(self).await?;
        }
        let call = self.table.executor.call(&self.options);
        let outcome = commit(&call, std::slice::from_mut(self), BatchType::Unlogged, compute).await;
        if !matches!(outcome, Ok(false)) {
            self.hooks.after(self, outcome.as_ref().err()).await;
        }
        outcome.map(drop)
    }
}

impl<'a> Deref for TableWrite<'a> {
    type Target = Write<'a>;

    fn deref(&self) -> &Write<'a> {
        &self.write
    }
}

impl DerefMut for TableWrite<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.write
    }
}
