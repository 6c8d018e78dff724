use std::fmt;
use std::fs::File;
use std::ops::Deref;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::instance::Instance;
use crate::lease::NodeState;
use crate::profile::Profile;
use crate::server::Server;
use crate::{files, progress, readiness, settings};

/// Local nodes that one holder has to itself, and may stop, kill, freeze and start. Nodes count from 0.
///
/// It has every method of [`Server`]. Keep it in a variable for the whole test: once it is dropped the next caller
/// gets the nodes, all up again, and its keyspaces are swept.
#[must_use = "the nodes pass to the next caller when this is dropped"]
pub struct Cluster {
    server: Server,
    instance: Instance,
    _lock: File,
}

impl Cluster {
    /// One node, with a lock of its own.
    pub(crate) async fn single(profile: Profile) -> Result<Self> {
        Self::acquire(&Engine::native()?, &profile, &profile.name).await
    }

    /// Clusters of all kinds share one lock, since a small machine cannot run two under load.
    pub(crate) async fn several(engine: Engine, profile: Profile) -> Result<Self> {
        Self::acquire(&engine, &profile, "cluster").await
    }

    async fn acquire(engine: &Engine, profile: &Profile, lock_name: &str) -> Result<Self> {
        let cache = settings::cache_folder()?;
        let waiting = format!("waiting for another test to finish with the {lock_name} nodes");
        let lock = progress::while_waiting(&waiting, files::lock(&cache, lock_name)).await?;
        let (server, instance) = Server::start(engine, profile).await?;
        Ok(Self { server, instance, _lock: lock })
    }

    /// Ends a node at once, as `kill -9` does, and returns when its process is gone.
    ///
    /// # Errors
    /// Fails if there is no such node. One that is already down is left so.
    pub async fn kill(&self, node: usize) -> Result<()> {
        self.instance.lease.kill(self.existing(node)?).await
    }

    /// Shuts a node down in good order, so that it tells its peers, and returns when its process is gone.
    ///
    /// # Errors
    /// Fails if there is no such node. One that is already down is left so.
    pub async fn stop(&self, node: usize) -> Result<()> {
        self.instance.lease.stop(self.existing(node)?).await
    }

    /// Starts a node again, at the same address and with its data, or thaws it. Returns when it serves and the running
    /// nodes see each other.
    ///
    /// # Errors
    /// Fails if there is no such node, or with the end of its log if it does not start.
    pub async fn start(&self, node: usize) -> Result<()> {
        let nodes = [self.existing(node)?];
        progress::while_waiting(&format!("starting node {node}"), readiness::start(&self.instance, &nodes)).await?;
        Ok(())
    }

    /// Stops a node and starts it with further environment variables, such as a preloaded library's that shifts its clock. It
    /// has them until it next stops, so [`stop`](Self::stop) it before the test ends.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    pub async fn restart_with(&self, node: usize, variables: &[(&str, &str)]) -> Result<()> {
        self.stop(node).await?;
        let layout = self.instance.layout();
        let usual = layout.environment(node)?;
        let further = variables.iter().map(|(name, value)| format!("\0{name}={value}"));
        layout.set_environment(node, &further.fold(usual.clone(), |all, one| all + &one))?;
        // Put back as soon as it is launched, since a test that is killed while the node starts could not do so.
        let launched = self.instance.lease.start(node).await;
        layout.set_environment(node, &usual).and(launched)?;
        self.start(node).await
    }

    /// Halts a node with `SIGSTOP`. Its connections stay open and nothing answers, as in a long pause of its machine.
    ///
    /// # Errors
    /// Fails if there is no such node, and on Windows. One that is down or already frozen is left so.
    pub async fn freeze(&self, node: usize) -> Result<()> {
        self.instance.lease.freeze(self.existing(node)?).await
    }

    /// Lets a frozen node go on with `SIGCONT`, and returns when the running nodes see each other. The node first
    /// carries out the requests that waited in its sockets.
    ///
    /// # Errors
    /// Fails if there is no such node. One that is not frozen is left as it is.
    pub async fn thaw(&self, node: usize) -> Result<()> {
        match self.instance.lease.state(self.existing(node)?).await? {
            NodeState::Frozen => self.start(node).await,
            NodeState::Running | NodeState::Down => Ok(()),
        }
    }

    /// Starts one more ScyllaDB node, and returns its number once it has joined. Tablets move to it afterwards.
    ///
    /// The datacenter and the rack may be new. The next holder gets a new cluster, without this node.
    ///
    /// # Errors
    /// Fails on Cassandra, while a node is down or frozen, or with the end of the node's log if it does not start.
    pub async fn add_node(&mut self, datacenter: &str, rack: &str) -> Result<usize> {
        let node = self.instance.add_node(datacenter, rack).await?;
        self.server.follow(&self.instance);
        self.start(node).await?;
        Ok(node)
    }

    fn existing(&self, node: usize) -> Result<usize> {
        match self.nodes().len() {
            count if node < count => Ok(node),
            count => Err(Error::new(format!("there is no node {node}: the {count} nodes count from 0"))),
        }
    }
}

impl Deref for Cluster {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("nodes", &self.nodes()).finish_non_exhaustive()
    }
}
