//! The one path to the driver. Every statement is prepared, routed, retried, classified and traced here, and only this
//! module knows the cluster's nodes, tablets and health.

pub(crate) mod agreement;
mod attempt;
mod cache;
mod call;
pub(crate) mod catalog;
mod clock;
mod cluster;
mod datacenter;
mod failure;
mod health;
mod hedge;
mod locks;
mod monitor;
mod paxos;
mod prepared;
pub(crate) mod readiness;
mod redact;
mod request;
mod routing;
mod rows;
mod sharing;
mod tablets;
mod trace;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use quick_cache::sync::Cache;
use scylla::client::execution_profile::ExecutionProfileHandle;
use scylla::client::session::Session;
use scylla::policies::retry::FallthroughRetryPolicy;
use scylla::statement::{Consistency, SerialConsistency};
use tokio::sync::Semaphore;
use tokio::time::Instant;

pub(crate) use cache::StatementCache;
pub(crate) use call::{Call, Options, backoff, polling};
use catalog::CatalogSlot;
pub(crate) use cluster::{Cluster, Replica};
pub(crate) use failure::met_too_many_tombstones;
use health::Health;
pub(crate) use locks::RowLock;
use locks::RowLocks;
use monitor::Monitor;
pub(crate) use prepared::{Bound, Members, Prepared};
use routing::Router;
pub(crate) use routing::{Route, token_of};
pub(crate) use rows::Rows;
pub(crate) use scylla::response::PagingState;
pub(crate) use scylla::statement::batch::BatchType;
pub(crate) use trace::Operation;

use crate::cql::{Effect, ServerInfo};
use crate::error::Result;

/// Bounds what is remembered about keyspaces and tables, of which a service may have one for each tenant.
const REMEMBERED_OBJECTS: usize = 4096;

/// How long after a migration a node may still lack what it found. `system_schema` lists a change a moment before the
/// schema's version shows it, so the nodes can agree while some are behind.
const SCHEMA_LAG: Duration = Duration::from_secs(5);

/// What a call uses unless it says otherwise.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Defaults {
    pub read: Consistency,
    pub write: Consistency,
    pub serial: SerialConsistency,
    pub timeout: Duration,
    /// `None` scales with the cluster.
    pub max_in_flight: Option<usize>,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            read: Consistency::LocalQuorum,
            write: Consistency::LocalQuorum,
            serial: SerialConsistency::Serial,
            timeout: Duration::from_secs(30),
            max_in_flight: None,
        }
    }
}

/// A driver session with our rules around it. Every handle on the same connections shares one.
pub(crate) struct Executor {
    session: Arc<Session>,
    pub server: ServerInfo,
    pub defaults: Defaults,
    /// The statements that users wrote themselves, by their text.
    pub raw_statements: Cache<(String, Effect), Arc<Prepared>>,
    /// By keyspace.
    catalogs: Cache<String, Arc<CatalogSlot>>,
    /// The tables that are known to have their Paxos table, by qualified name.
    paxos_tables: Cache<String, ()>,
    /// When a migration last found the schema as declared.
    migrated_at: Mutex<Option<Instant>>,
    pub row_locks: RowLocks,
    /// The driver has no limit of its own, and fails every call on a connection that runs out of stream ids.
    in_flight: Semaphore,
    pub health: Health,
    monitor: Arc<Monitor>,
    hedge_budget: hedge::Budget,
    shared_reads: sharing::SharedReads,
    router: Arc<Router>,
    read_profile: ExecutionProfileHandle,
    write_profile: ExecutionProfileHandle,
}

impl Executor {
    /// Wraps a session and finds out which server it talks to.
    pub(crate) async fn new(
        session: Arc<Session>,
        defaults: Defaults,
        datacenter: Option<String>,
    ) -> Result<Arc<Self>> {
        let profile = session.get_default_execution_profile_handle().to_profile();
        let balancer = Arc::clone(profile.get_load_balancing_policy());
        let (datacenter, balancer) = datacenter::settle(&session, balancer, datacenter).await?;
        let router = Router::new(balancer, datacenter);
        // Deadlines and retries are ours: the driver reports only its last attempt, which hides writes that applied.
        let ours = || profile.to_builder().request_timeout(None).retry_policy(Arc::new(FallthroughRetryPolicy));
        let first_replica = Route::FirstReplica.policy(&router, 0);
        let writes = ours().speculative_execution_policy(None).load_balancing_policy(first_replica);
        let write_profile = writes.build().into_handle();
        let nodes = session.get_cluster_state().get_nodes_info().len();
        let max_in_flight = defaults.max_in_flight.unwrap_or(1024 * nodes.clamp(1, 16));
        let mut executor = Arc::new(Self {
            monitor: Monitor::new(Arc::clone(&session), write_profile.clone(), Arc::clone(&router)),
            hedge_budget: hedge::Budget::default(),
            shared_reads: sharing::SharedReads::default(),
            session,
            server: ServerInfo::cassandra(),
            defaults,
            raw_statements: Cache::new(cache::CAPACITY),
            catalogs: Cache::new(REMEMBERED_OBJECTS),
            paxos_tables: Cache::new(REMEMBERED_OBJECTS),
            migrated_at: Mutex::default(),
            row_locks: RowLocks::default(),
            in_flight: Semaphore::new(max_in_flight.clamp(1, Semaphore::MAX_PERMITS)),
            health: Health::default(),
            read_profile: ours().load_balancing_policy(Arc::clone(&router) as _).build().into_handle(),
            write_profile,
            router,
        });
        let server = executor.identify_server().await?;
        // Nothing else holds it yet.
        Arc::get_mut(&mut executor).into_iter().for_each(|executor| executor.server = server.clone());
        Ok(executor)
    }

    async fn identify_server(self: &Arc<Self>) -> Result<ServerInfo> {
        let call = self.call(&Options::system());
        let tables = call.unprepared(ServerInfo::SYSTEM_TABLES, Effect::Read).await?.typed::<(String,)>()?;
        if !tables.iter().any(|(name,)| ServerInfo::is_scylla_table(name)) {
            return Ok(ServerInfo::cassandra());
        }
        let features =
            call.unprepared(ServerInfo::SCYLLA_FEATURES, Effect::Read).await?.typed::<(Option<String>,)>()?;
        Ok(ServerInfo::scylla(features.first().and_then(|(text,)| text.as_deref()).unwrap_or_default()))
    }

    /// For [`Database::session`](crate::Database::session), which hands it to the user.
    pub(crate) fn session_for_user(&self) -> &Arc<Session> {
        &self.session
    }

    pub(crate) fn note_migration(&self) {
        *self.migrated_at.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    fn schema_may_be_spreading(&self) -> bool {
        self.migrated_at.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < SCHEMA_LAG)
    }

    fn profile_for(&self, effect: Effect) -> &ExecutionProfileHandle {
        if effect == Effect::Read { &self.read_profile } else { &self.write_profile }
    }

    fn consistency_for(&self, effect: Effect) -> Consistency {
        if effect == Effect::Read { self.defaults.read } else { self.defaults.write }
    }
}
