use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use charybdis_core::{Database, DatabaseBuilder, Replication};

use crate::endpoint::{Endpoint, list};
use crate::engine::Engine;
use crate::error::{Context, Result};
use crate::instance::Instance;
use crate::keyspaces::{self, Owner};
use crate::lease::Lease;
use crate::profile::Profile;
use crate::release::Release;
use crate::{progress, settings};

/// A running server that tests create keyspaces on. Cheap to clone, and usable from any runtime.
#[derive(Clone)]
pub struct Server {
    members: Arc<Members>,
    release: Arc<Release>,
    tablets: Option<bool>,
    owner: Owner,
    /// `None` on the user's own nodes.
    _lease: Option<Lease>,
}

/// All that changes when a node is added.
struct Members {
    nodes: Vec<SocketAddr>,
    logs: Vec<PathBuf>,
    endpoint: Endpoint,
    replication: Replication,
}

impl Members {
    fn of(instance: &Instance) -> Self {
        let layout = instance.layout();
        let (nodes, logs): (Vec<_>, _) =
            layout.nodes().map(|node| (layout.cql_address(node), layout.log(node))).unzip();
        Self { endpoint: instance.endpoint(&nodes), nodes, logs, replication: layout.profile.topology.replication() }
    }
}

impl Server {
    pub(crate) async fn start(engine: &Engine, profile: &Profile) -> Result<(Self, Instance)> {
        let tablets = settings::tablets()?;
        let (instance, db) = Instance::acquire(engine, profile).await?;
        let server = Self {
            members: Arc::new(Members::of(&instance)),
            release: Arc::new(Release::of(&db).await),
            tablets,
            owner: instance.owner,
            _lease: Some(instance.lease.clone()),
        };
        server.announce(&profile.name);
        Ok((server, instance))
    }

    pub(crate) async fn on_own_nodes(setting: &str) -> Result<Self> {
        let (tablets, endpoint) = (settings::tablets()?, Endpoint::parse(setting));
        let db = progress::while_waiting("connecting to CHARYBDIS_NODES", endpoint.connect_lightly(None))
            .await
            .context("cannot use the nodes in CHARYBDIS_NODES: correct it, or unset it to have a server started")?;
        let nodes = (db.session().get_cluster_state().get_nodes_info().iter())
            .map(|node| SocketAddr::new(node.address.ip(), node.address.port()))
            .collect();
        let server = Self {
            members: Arc::new(Members { nodes, logs: Vec::new(), endpoint, replication: Replication::factor(1) }),
            release: Arc::new(Release::of(&db).await),
            tablets,
            owner: Owner::random(),
            _lease: None,
        };
        server.announce("CHARYBDIS_NODES");
        keyspaces::sweep(db.session(), None).await;
        Ok(server)
    }

    fn announce(&self, kind: &str) {
        progress::say(&format!("using {} ({kind}) at {}", self.description(), list(self.nodes())));
    }

    /// Takes in a node that was added.
    pub(crate) fn follow(&mut self, instance: &Instance) {
        self.members = Arc::new(Members::of(instance));
    }

    /// Whether the server is ScyllaDB rather than Apache Cassandra.
    pub fn is_scylla(&self) -> bool {
        self.release.is_scylla
    }

    /// The product and its version as the server reports it, such as `ScyllaDB 2026.2.5` or `Apache Cassandra 5.0.9`.
    pub fn description(&self) -> &str {
        &self.release.description
    }

    /// The CQL address of each node.
    pub fn nodes(&self) -> &[SocketAddr] {
        &self.members.nodes
    }

    /// A keyspace name that nobody else uses. The keyspace is not created; once it is, it is swept like the others.
    ///
    /// The name leaves room for a suffix of nine characters, and is swept with one too.
    pub fn fresh_keyspace_name(&self) -> String {
        keyspaces::fresh_name(self.owner)
    }

    /// The URL of `keyspace` on this server, with its login, as a child process would give it to `Database::connect`.
    pub fn url(&self, keyspace: &str) -> String {
        self.members.endpoint.url(Some(keyspace))
    }

    /// A builder that has all it needs to reach this server, and no keyspace. It has `.tablets(..)` set if
    /// `CHARYBDIS_TABLETS` is.
    pub fn builder(&self) -> DatabaseBuilder {
        self.tablets.into_iter().fold(self.members.endpoint.builder(), DatabaseBuilder::tablets)
    }

    /// A new connection to a fresh keyspace. It has three copies of each row on a [`cluster`](crate::cluster), one in
    /// each rack on a [`scylla_cluster`](crate::scylla_cluster), and else one.
    ///
    /// # Errors
    /// Fails if the server is gone or refuses `CREATE KEYSPACE`.
    pub async fn database(&self) -> Result<Database> {
        self.create_keyspace(self.members.replication.clone()).await
    }

    /// Like [`database`](Self::database), with `factor` copies in every datacenter.
    ///
    /// # Errors
    /// Fails if the server is gone or refuses `CREATE KEYSPACE`.
    pub async fn database_with_replication(&self, factor: u32) -> Result<Database> {
        self.create_keyspace(Replication::factor(factor)).await
    }

    async fn create_keyspace(&self, replication: Replication) -> Result<Database> {
        let builder = self.builder().keyspace(self.fresh_keyspace_name()).replication(replication);
        builder.await.context(format!("cannot create a test keyspace at {}", list(self.nodes())))
    }

    /// The log of each node, in the order of [`nodes`](Self::nodes). Empty for the nodes in `CHARYBDIS_NODES`.
    pub fn log_files(&self) -> &[PathBuf] {
        &self.members.logs
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("nodes", &self.nodes()).finish_non_exhaustive()
    }
}
