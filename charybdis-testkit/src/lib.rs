//! A real ScyllaDB or Cassandra server for tests, with nothing started by hand.
//!
//! ```no_run
//! # async fn test() -> Result<(), Box<dyn std::error::Error>> {
//! let db = charybdis_testkit::database().await?; // a `Database` on a fresh keyspace
//! # Ok(()) }
//! ```
//!
//! The server is the first of these that is there:
//!
//! 1. the nodes in `CHARYBDIS_NODES`, given as `host[:port],..` or as a URL with a login;
//! 2. ScyllaDB from a `scylla` program, named by `CHARYBDIS_SCYLLA` or found on the `PATH`;
//! 3. a ScyllaDB container, if a container engine answers and the default feature `container` is on;
//! 4. Apache Cassandra 5.0, installed once into the user's cache folder, which needs JDK 25 and Maven.
//!
//! A server that the test kit starts is shared by all tests and processes, listens on loopback only, and exits with
//! its data a minute after its last user, however that one ended.
//!
//! [`private_server`] and [`cluster`] give nodes that a test may kill, freeze and restart. They run on the `scylla`
//! program if there is one, and else on Cassandra. [`scylla_cluster`] gives any [`Topology`] of datacenters and racks.
//! [`MemoryRepository`] needs no server.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `CHARYBDIS_NODES` | your own nodes | |
//! | `CHARYBDIS_SCYLLA` | the path of a `scylla` program | `scylla` on the `PATH` |
//! | `CHARYBDIS_SERVER` | `scylladb` or `cassandra`, to start that one or fail | whichever can run |
//! | `CHARYBDIS_TABLETS` | `true` or `false`: whether test keyspaces use tablets | as the library chooses |
//! | `CHARYBDIS_SCYLLA_TAG` | the tag of the `scylladb/scylla` image | `2026.2` |
//! | `CHARYBDIS_IDLE_SECONDS` | how long a server outlives its last user | `60` |
//! | `CHARYBDIS_CACHE_DIR` | where data, logs and Cassandra go | `charybdis` in the user's cache folder |

mod cassandra;
#[cfg(feature = "tls")]
mod certificates;
mod cluster;
mod configuration;
#[cfg(feature = "container")]
mod container;
mod endpoint;
mod engine;
mod error;
mod files;
mod instance;
mod keeper;
mod keyspaces;
mod layout;
mod lease;
mod memory;
mod profile;
mod progress;
mod random;
mod readiness;
mod release;
mod scylla;
#[cfg(feature = "tls")]
mod secured;
mod server;
mod settings;
mod topology;

use charybdis_core::Database;
use tokio::sync::OnceCell;

pub use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::error::Context;
pub use crate::error::{Error, Result};
pub use crate::memory::MemoryRepository;
use crate::profile::Profile;
#[cfg(feature = "tls")]
pub use crate::secured::SecuredServer;
pub use crate::server::Server;
pub use crate::topology::Topology;

/// A [`Database`] on a fresh keyspace of the shared [`server`].
///
/// # Errors
/// Fails, saying what to install or set, if no server can be found or started.
pub async fn database() -> Result<Database> {
    server().await?.database().await
}

/// The server that all tests share, started if need be. It stays up for as long as this process lives.
///
/// # Errors
/// Fails, saying what to install or set, if no server can be found or started.
pub async fn server() -> Result<Server> {
    static SHARED: OnceCell<Server> = OnceCell::const_new();
    SHARED.get_or_try_init(|| Box::pin(choose_server())).await.cloned()
}

async fn choose_server() -> Result<Server> {
    if let Some(nodes) = settings::nodes()? {
        return Server::on_own_nodes(&nodes).await;
    }
    match Engine::for_shared_server().await? {
        (engine, None) => start_shared(engine).await,
        (last_resort, Some(advice)) => start_shared(last_resort).await.context(advice),
    }
}

async fn start_shared(engine: Engine) -> Result<Server> {
    Ok(Server::start(&engine, &Profile::shared()).await?.0)
}

/// The shared local Cassandra node, whatever [`server`] would choose: for a test that needs Cassandra itself.
///
/// # Errors
/// Fails if JDK 25 or Maven is missing, or the node does not start.
pub async fn cassandra_server() -> Result<Server> {
    static SHARED: OnceCell<Server> = OnceCell::const_new();
    SHARED.get_or_try_init(|| Box::pin(start_shared(Engine::Cassandra))).await.cloned()
}

/// Whether a `scylla` program is at hand and `CHARYBDIS_SERVER` allows it, so that [`scylla_cluster`] can run and the
/// other local servers are ScyllaDB. Nothing is started.
///
/// # Errors
/// Fails if `CHARYBDIS_SCYLLA` names no program, or `CHARYBDIS_SERVER` no server.
pub fn has_native_scylla() -> Result<bool> {
    Ok(Engine::native_scylla()?.is_some())
}

/// Three local nodes, all up, for this caller alone. Other callers on the machine wait until it is dropped.
///
/// On ScyllaDB each node is in a rack of its own.
///
/// # Errors
/// Fails, saying what to install or set, if neither a `scylla` program nor Cassandra starts.
pub async fn cluster() -> Result<Cluster> {
    Box::pin(Cluster::several(Engine::native()?, Profile::cluster())).await
}

/// Like [`cluster`], but always ScyllaDB, with the datacenters, racks and shards of your choice.
///
/// # Errors
/// Fails if the topology has no nodes or a bad name, if there is no `scylla` program, or if a node does not start.
pub async fn scylla_cluster(topology: Topology) -> Result<Cluster> {
    topology.validate()?;
    Box::pin(Cluster::several(Engine::required_scylla()?, Profile::custom(topology))).await
}

/// One local node that this caller alone uses, and may kill and restart. It is node 0.
///
/// # Errors
/// Fails, saying what to install or set, if neither a `scylla` program nor Cassandra starts.
pub async fn private_server() -> Result<Cluster> {
    Box::pin(Cluster::single(Profile::private())).await
}

/// Like [`private_server`], but tuned for measuring, with 4 GB of memory.
///
/// # Errors
/// Fails, saying what to install or set, if neither a `scylla` program nor Cassandra starts.
pub async fn benchmark_server() -> Result<Cluster> {
    Box::pin(Cluster::single(Profile::benchmark())).await
}

/// Like [`cluster`], but tuned for measuring, with 2 GB of memory for each node.
///
/// # Errors
/// Fails, saying what to install or set, if neither a `scylla` program nor Cassandra starts.
pub async fn benchmark_cluster() -> Result<Cluster> {
    Box::pin(Cluster::several(Engine::native()?, Profile::benchmark_cluster())).await
}

/// A local node that demands TLS, a client certificate and a password. Shared like [`server`].
///
/// # Errors
/// Fails, saying what to install or set, if neither a `scylla` program nor Cassandra starts.
#[cfg(feature = "tls")]
pub async fn secured_server() -> Result<SecuredServer> {
    static SECURED: OnceCell<SecuredServer> = OnceCell::const_new();
    SECURED.get_or_try_init(|| Box::pin(SecuredServer::start())).await.cloned()
}
