//! What a keyspace's schema holds that no struct declares, for calls that must avoid a fault of ScyllaDB's.
//!
//! A catalog is trusted for a moment after the schema's version was last confirmed. That is safe during our own
//! migrations, because they give notice: before a change that matters here, the migration creates a type whose name
//! begins with [`NOTICE_PREFIX`], waits for [`NOTICE_PERIOD`], makes the change, and drops the type. A call that needs
//! the catalog meanwhile waits until the notice is gone. A type serves as the notice since every role can list types.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::try_join;
use scylla::statement::Consistency;
use tokio::time::Instant;
use uuid::Uuid;

use super::failure::Failure;
use super::{Call, Executor, Route, backoff};
use crate::cql::stored_index::{IndexRow, StoredIndex};
use crate::cql::{Effect, ServerInfo};
use crate::error::Result;
use crate::spec::{IndexTarget, TableFacts, ViewKey};

pub(crate) const NOTICE_PREFIX: &str = "charybdis_notice_";
/// How long a migration waits between giving notice and making its change.
pub(crate) const NOTICE_PERIOD: Duration = Duration::from_secs(1);
/// Shorter than the notice period, which leaves a write time to reach the server.
const TRUSTED_FOR: Duration = Duration::from_millis(750);
/// An older notice was left by a process that died.
const NOTICE_LIFETIME: Duration = Duration::from_secs(15);

/// A keyspace's tables, and a span of time in which no migration of ours changes them.
pub(crate) struct Catalog {
    tables: Arc<HashMap<String, Arc<TableFacts>>>,
    /// `None` while a notice is up, since a notice expires without a change of version.
    version: Option<Uuid>,
    since: Instant,
    until: Instant,
}

impl Catalog {
    pub(crate) fn table(&self, name: &str) -> Arc<TableFacts> {
        self.tables.get(name).cloned().unwrap_or_default()
    }
}

/// The latest catalog of one keyspace.
#[derive(Default)]
pub(super) struct CatalogSlot {
    latest: RwLock<Option<Arc<Catalog>>>,
    /// Calls that find the catalog out of date share one renewal.
    renewing: tokio::sync::Mutex<()>,
}

impl CatalogSlot {
    fn latest(&self) -> Option<Arc<Catalog>> {
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn valid_at(&self, time: Instant) -> Option<Arc<Catalog>> {
        self.latest().filter(|catalog| time < catalog.until)
    }
}

/// A notice that a migration gave.
pub(crate) struct Notice {
    pub name: String,
    age: Duration,
}

impl Notice {
    pub(crate) fn has_expired(&self) -> bool {
        self.age > NOTICE_LIFETIME
    }
}

impl Executor {
    fn catalog_slot(&self, keyspace: &str) -> Arc<CatalogSlot> {
        let Ok(slot) = self.catalogs.get_or_insert_with(keyspace, || Ok::<_, !>(Arc::default()));
        slot
    }

    /// Forgets all that was learned about the schema, after this process may have changed it.
    pub(crate) fn forget_schema(&self) {
        self.raw_statements.clear();
        self.catalogs.clear();
        self.paxos_tables.clear();
    }
}

impl Call<'_> {
    /// The keyspace's catalog as it is now; `None` on a server that needs none.
    pub(crate) async fn catalog(&self, keyspace: &str) -> Result<Option<Arc<Catalog>>> {
        if !self.executor.server.needs_catalog() {
            return Ok(None);
        }
        let (slot, now) = (self.executor.catalog_slot(keyspace), Instant::now());
        match slot.valid_at(now) {
            Some(catalog) => Ok(Some(catalog)),
            None => self.renew_catalog(&slot, keyspace, now).await.map(Some),
        }
    }

    /// Whether no migration of ours has been changing the keyspace at any time from `start` until now.
    pub(super) async fn was_undisturbed_since(&self, keyspace: &str, start: Instant) -> Result<bool> {
        Ok(self.catalog(keyspace).await?.is_none_or(|catalog| catalog.since <= start))
    }

    /// Boxed by hand, since the requests that it sends are among those that can call it.
    fn renew_catalog<'a>(
        &'a self,
        slot: &'a CatalogSlot,
        keyspace: &'a str,
        needed_at: Instant,
    ) -> BoxFuture<'a, Result<Arc<Catalog>>> {
        Box::pin(async move {
            let _renewing = self.within_deadline(slot.renewing.lock()).await?;
            let mut pauses = backoff(Duration::from_millis(10), Duration::from_millis(100));
            loop {
                if let Some(catalog) = slot.valid_at(needed_at) {
                    return Ok(catalog);
                }
                let catalog = Arc::new(self.read_catalog(keyspace, slot.latest()).await?);
                *slot.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&catalog));
                if catalog.until <= needed_at && !self.pause(&mut pauses).await {
                    return Err(Failure::held_by_migration().into_error(false));
                }
            }
        })
    }

    async fn read_catalog(&self, keyspace: &str, previous: Option<Arc<Catalog>>) -> Result<Catalog> {
        let (call, asked) = (Call { route: Route::Usual, ..self.at(Consistency::One) }, Instant::now());
        let reply = call.unprepared(ServerInfo::SCHEMA_VERSION, Effect::Read).await?;
        let version = reply.typed::<(Option<Uuid>,)>()?.pop().and_then(|(version,)| version);
        if let Some(same) = previous.filter(|previous| version.is_some() && previous.version == version) {
            return Ok(Catalog { tables: Arc::clone(&same.tables), until: asked + TRUSTED_FOR, ..*same });
        }
        // Another node may have another version.
        let call = Call { route: reply.coordinator().map_or(Route::Usual, Route::to_node), ..call };
        let oldest = call.notices(keyspace).await?.iter().filter(|it| !it.has_expired()).map(|it| it.age).max();
        let since = Instant::now();
        let until = (asked + TRUSTED_FOR).checked_sub(oldest.unwrap_or_default()).unwrap_or(asked);
        let tables = Arc::new(call.read_tables(keyspace).await?);
        Ok(Catalog { tables, version: version.filter(|_| oldest.is_none()), since, until })
    }

    /// The notices in a keyspace, with their ages by the server's clock.
    pub(crate) async fn notices(&self, keyspace: &str) -> Result<Vec<Notice>> {
        const TYPES: &str = "SELECT type_name, WRITETIME(field_names), toUnixTimestamp(now()) FROM system_schema.types";
        let types = self.schema_rows::<(String, Option<i64>, i64)>(TYPES, keyspace).await?;
        let notices = types.into_iter().filter(|(name, ..)| name.starts_with(NOTICE_PREFIX));
        let notice = |(name, written, now): (String, Option<i64>, i64)| {
            let age = now.saturating_sub(written.unwrap_or_default() / 1000);
            Notice { name, age: Duration::from_millis(age.try_into().unwrap_or(0)) }
        };
        Ok(notices.map(notice).collect())
    }

    async fn read_tables(&self, keyspace: &str) -> Result<HashMap<String, Arc<TableFacts>>> {
        type Extensions = Option<BTreeMap<String, Vec<u8>>>;
        let server = &self.executor.server;
        let (listed, views, indexes) = try_join!(
            self.schema_rows::<(String, Extensions)>(
                "SELECT table_name, extensions FROM system_schema.tables",
                keyspace
            ),
            self.schema_rows::<(String, String)>(
                "SELECT view_name, base_table_name FROM system_schema.views",
                keyspace
            ),
            self.schema_rows::<IndexRow>(StoredIndex::SELECT, keyspace),
        )?;
        let mut tables = HashMap::<String, TableFacts>::new();
        for (name, extensions) in listed {
            let (facts, extensions) = (tables.entry(name).or_default(), extensions.unwrap_or_default());
            facts.has_cdc = ServerInfo::has_cdc(&extensions);
            facts.expiry_column = ServerInfo::expiry_column(&extensions);
        }
        let columns: Vec<(String, String, String)> = match views.is_empty() {
            true => Vec::new(),
            false => {
                self.schema_rows("SELECT table_name, kind, column_name FROM system_schema.columns", keyspace).await?
            }
        };
        for (view, base) in views {
            let key = |kind| columns.iter().filter(|it| it.0 == view && it.1 == kind).map(|it| it.2.clone()).collect();
            let base = tables.entry(base).or_default();
            base.views.push(ViewKey {
                view: view.clone(),
                partition: key("partition_key"),
                clustering: key("clustering"),
            });
            let expiry_column = base.expiry_column.clone();
            tables.entry(view).or_default().expiry_column = expiry_column;
        }
        for index in indexes.into_iter().map(|row| StoredIndex::new(server, row)) {
            let facts = tables.entry(index.table).or_default();
            // A vector index has no view, and is fed from a CDC log that the table's options do not show.
            facts.has_cdc |= !index.is_exact;
            facts.index_views += usize::from(index.is_exact);
            facts
                .indexed_collections
                .extend(index.spec.filter(|it| it.target != IndexTarget::Whole).map(|it| it.column));
        }
        Ok(tables.into_iter().map(|(name, facts)| (name, Arc::new(facts))).collect())
    }
}
