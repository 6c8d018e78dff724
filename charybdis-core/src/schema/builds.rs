//! Waits for indexes and views to be built, and records that they are, where every role can see it.

use scylla::response::PagingState;
use scylla::statement::Consistency;

use super::stored::Stored;
use super::wanted::Wanted;
use super::{Migrator, SchemaMode, polling};
use crate::codec::Cells;
use crate::cql::ddl::OptionValue;
use crate::cql::read::{Leading, Select, Selection};
use crate::cql::{Effect, ServerInfo, Statement};
use crate::error::{ErrorKind, Result};
use crate::exec::readiness::{Build, BuildRecord};
use crate::exec::{Call, readiness};
use crate::spec::TableSpec;

/// The declared indexes and views that exist, each with the table that it is built from.
pub(super) fn declared(server: &ServerInfo, wanted: &Wanted<'_>, stored: &Stored) -> Vec<(Build, TableSpec)> {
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
    pub(super) async fn await_builds(self, builds: &[(Build, TableSpec)]) {
        if builds.is_empty() {
            return;
        }
        let records = BuildRecord::read_all(&self.reading(), self.keyspace).await.unwrap_or_default();
        let waiting = self.within(self.settings.build_wait);
        for (build, base) in builds {
            let view = build.view(&self.executor.server);
            if records.iter().any(|record| Some(&record.view) == view.as_ref() && record.says_built()) {
                continue;
            }
            match (self.await_build(&waiting, build, base).await, view) {
                (Err(error), _) => tracing::warn!(%error, "going on before {build} is known to be built"),
                (Ok(()), Some(view)) if self.settings.mode == SchemaMode::Apply => {
                    if let Err(error) = self.record_built(&view).await {
                        tracing::debug!(%error, "could not record that {build} is built");
                    }
                }
                (Ok(()), _) => {}
            }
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
        let keys = call.prepare(&keys.render(self.keyspace, table), Effect::Read).await?;
        let (rows, more) = call.at(Consistency::All).page(&keys, &Cells::default(), 1, &PagingState::start()).await?;
        Ok(rows.len() == 0 && more.is_none())
    }

    async fn record_built(self, view: &str) -> Result<()> {
        // A node that was not asked may still be building.
        let cluster = self.executor.session.get_cluster_state();
        if !cluster.replica_locator().unique_nodes_in_global_ring().iter().all(|node| node.is_connected()) {
            return Ok(());
        }
        // Read again, since every process that started together with this one has come here too.
        let records = BuildRecord::read_all(&self.reading(), self.keyspace).await?;
        let Some(record) = records.iter().find(|record| record.view == view && !record.says_built()) else {
            return Ok(());
        };
        let comment = [("comment", OptionValue::Text(record.comment_once_built()))];
        self.send(&self.ddl().set_options("MATERIALIZED VIEW", view, &comment)).await
    }
}
