//! Waits for indexes and views to be built, and records that they are, where every role can see it.

use super::stored::Stored;
use super::wanted::{Bookkeeping, Wanted};
use super::{Migrator, SchemaMode};
use crate::Consistency;
use crate::codec::Cells;
use crate::cql::read::{Leading, Select, Selection};
use crate::cql::{Effect, ServerInfo, Statement};
use crate::error::{ErrorKind, Result};
use crate::exec::readiness::Build;
use crate::exec::{Call, PagingState, polling, readiness};
use crate::spec::TableSpec;

/// The declared indexes and views that exist, each with the table that it is built from.
fn declared(server: &ServerInfo, wanted: &Wanted<'_>, stored: &Stored) -> Vec<(Build, TableSpec)> {
    let mut builds = Vec::new();
    for table in wanted.tables.iter().map(|table| &table.spec) {
        builds.extend(table.base.as_ref().map(|base| (Build::View(table.name.clone()), (**base).clone())));
        let indexes = stored.indexes_of(&table.name);
        let indexes = indexes.filter(|index| table.indexes.iter().any(|it| index.serves(server, &table.name, it)));
        builds.extend(indexes.map(|index| (Build::Index(index.name.clone()), table.clone())));
    }
    builds
}

impl Migrator<'_> {
    /// Gives builds a moment, which is enough on a small table, whichever process began them. It cannot fail: reading
    /// an unfinished one does.
    pub(super) async fn await_builds(self, wanted: &Wanted<'_>, stored: &Stored) {
        let (waiting, mut built) = (self.within(self.settings.build_wait), Vec::new());
        for (build, base) in declared(&self.executor.server, wanted, stored) {
            let view = build.view(&self.executor.server);
            if stored.build_records.iter().any(|record| Some(&record.view) == view.as_ref() && record.says_built()) {
                continue;
            }
            match self.await_build(&waiting, &build, &base).await {
                Ok(()) => built.extend(view.map(Bookkeeping::BuiltView)),
                Err(error) => tracing::warn!(%error, "going on before {build} is known to be built"),
            }
        }
        // A node that was not asked may still be building.
        let may_record = self.settings.mode == SchemaMode::Apply && self.executor.cluster().is_fully_connected();
        if may_record
            && !built.is_empty()
            && let Err(error) = self.keep_books(built).await
        {
            tracing::debug!(%error, "could not record that indexes and views are built");
        }
    }

    async fn await_build(self, waiting: &Call<'_>, build: &Build, base: &TableSpec) -> Result<()> {
        let mut pauses = polling();
        loop {
            match readiness::ask_nodes(&self.reading(), self.keyspace, build).await {
                Err(error) if error.kind() == ErrorKind::IndexBuilding && waiting.pause(&mut pauses).await => {}
                // With no row from before it, there is nothing to build.
                Err(error) if error.kind() == ErrorKind::Unauthorized && self.is_empty(waiting, base).await? => {
                    return Ok(());
                }
                outcome => return outcome,
            }
        }
    }

    async fn is_empty(self, call: &Call<'_>, table: &TableSpec) -> Result<bool> {
        let keys = Select { selection: Selection::of(Leading::Key), ..Select::default() };
        let keys = call.prepare(&keys.render(self.keyspace, table), Effect::Read).await?.into();
        let (rows, more) = call.at(Consistency::All).page(&keys, &Cells::default(), 1, &PagingState::start()).await?;
        Ok(rows.len() == 0 && more.is_none())
    }
}
