//! Schema evolution: compare the structs with a keyspace, and add what it lacks.
//!
//! A [`Schema`] lists tables and views. [`Database::plan`](crate::Database::plan) compares it with the server and gives
//! a [`Plan`]; [`Database::migrate`](crate::Database::migrate) carries that out. With no server, a schema can be
//! [printed as DDL](Schema::to_cql) or [checked against a snapshot](Schema::check_against).

mod apply;
mod builds;
mod declared;
mod diff;
mod inspect;
#[cfg(feature = "cli")]
mod introspect;
mod lease;
pub(crate) mod ledger;
mod notice;
mod open;
mod plan;
mod report;
mod snapshot;
mod stored;
mod type_text;
mod wanted;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use apply::{Migrator, ensure_keyspace};
pub use declared::Schema;
pub use plan::{Blocker, BlockerKind, Change, ChangeKind, Hazard, HazardKind, Note, NoteKind, Plan, Status};

pub use crate::cql::dialect::Dialect;
use crate::spec::Replication;

/// What [`table`](crate::Database::table) and [`migrate`](crate::Database::migrate) may do to the schema.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaMode {
    /// Create what is missing.
    #[default]
    Apply,
    /// Send no DDL, and fail unless everything exists: for services whose schema a deploy step applies.
    Verify,
}

/// How a database may change its schema.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub replication: Option<Replication>,
    pub tablets: Option<bool>,
    pub mode: SchemaMode,
    /// Bounds each wait of a migration: for the lease, for one statement, for the nodes to agree.
    pub timeout: Duration,
    pub build_wait: Duration,
    /// Whether connecting leaves a missing keyspace to a later plan.
    pub keyspace_may_be_missing: bool,
    /// Shared by the clones of one database.
    pub last_read: Arc<open::LastRead>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            replication: None,
            tablets: None,
            mode: SchemaMode::default(),
            timeout: Duration::from_secs(120),
            build_wait: Duration::from_secs(10),
            keyspace_may_be_missing: false,
            last_read: Arc::default(),
        }
    }
}
