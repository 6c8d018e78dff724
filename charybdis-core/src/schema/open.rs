//! Checks that a keyspace has a table as declared, without changing anything and mostly without reading the schema.

use std::sync::Arc;
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

use super::declared::Schema;
use super::stored::{Stored, StoredTable};
use super::wanted::Wanted;
use super::{Migrator, diff};
use crate::error::{Error, ErrorKind, Result};
use crate::spec::TableSpec;

/// How long a schema that was read is taken to still have its tables. One that was dropped meanwhile fails to prepare.
const TRUSTED_FOR: Duration = Duration::from_secs(60);
/// A service may have a keyspace for each tenant.
const REMEMBERED_KEYSPACES: usize = 256;

/// A keyspace's schema at one moment.
#[derive(Debug)]
pub(crate) struct SchemaAt {
    pub(super) stored: Stored,
    pub read_at: Instant,
}

impl SchemaAt {
    pub(crate) fn has_default_ttl(&self, table: &str) -> bool {
        self.stored.tables.get(table).map(StoredTable::default_ttl).is_some_and(|seconds| seconds > 0)
    }
}

/// The schema that was last read of each keyspace.
#[derive(Debug)]
pub(crate) struct LastRead(Cache<String, Arc<SchemaAt>>);

impl Default for LastRead {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED_KEYSPACES))
    }
}

impl LastRead {
    pub(super) fn remember(&self, keyspace: &str, schema: Arc<SchemaAt>) {
        self.0.insert(keyspace.to_owned(), schema);
    }

    pub(crate) fn forget(&self) {
        self.0.clear();
    }
}

impl Migrator<'_> {
    /// Gives a schema in which the table needs no migration.
    pub(crate) async fn require_fit(self, spec: &TableSpec) -> Result<Arc<SchemaAt>> {
        let schema = Schema::new().spec(spec.clone());
        let wanted = Wanted::new(&schema)?;
        let recent = self.settings.last_read.0.get(self.keyspace).filter(|it| it.read_at.elapsed() < TRUSTED_FOR);
        if let Some(recent) = recent
            && self.survey_of(&wanted, Arc::clone(&recent)).await?.plan.is_empty()
        {
            return Ok(recent);
        }
        let survey = self.settled_survey(&wanted, false).await?;
        let Stored { keyspace, namesake, .. } = &survey.schema.stored;
        if keyspace.is_none() {
            return Err(Error::new(ErrorKind::Schema, diff::missing_keyspace(self.keyspace, namesake.as_deref())));
        }
        survey.plan.require_empty("`open` changes nothing, so run `migrate` first").map(|_| survey.schema)
    }
}
