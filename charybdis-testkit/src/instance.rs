//! Finds the running server of an engine and a profile in the cache folder, or launches one.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use charybdis_core::Database;
use serde::{Deserialize, Serialize};

use crate::endpoint::{ClientCertificates, Endpoint};
use crate::engine::Engine;
use crate::error::{Context, Error, Result};
use crate::keyspaces::{self, Owner};
use crate::layout::Layout;
use crate::lease::{Lease, NodeState};
use crate::profile::Profile;
use crate::{files, keeper, progress, readiness, scylla, settings};

/// Several versions of the test kit may share a cache: change this with `Record` or the keeper's protocol.
const SERVERS_FOLDER: &str = "servers-v2";
const RECORD_FILE: &str = "server.json";

/// What the process that launched a server leaves for those that come after it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) layout: Layout,
    pub(crate) certificates: Option<ClientCertificates>,
    keeper: keeper::Address,
}

impl Record {
    fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD_FILE)).ok()?).ok()
    }

    fn save(&self) -> Result<()> {
        let json = serde_json::to_string(self).context("the cache folder's path is not valid UTF-8")?;
        files::write(&self.layout.folder.join(RECORD_FILE), &json)
    }
}

/// A server that the test kit runs, kept alive by this value and its clones.
#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) engine: Engine,
    pub(crate) record: Record,
    pub(crate) lease: Lease,
    pub(crate) owner: Owner,
}

impl Instance {
    /// Returns, with a connection, once every node answers and the keyspaces of earlier users are gone.
    pub(crate) async fn acquire(engine: &Engine, profile: &Profile) -> Result<(Self, Database)> {
        let home = settings::cache_folder()?.join(SERVERS_FOLDER).join(engine.folder_name()).join(&profile.name);
        let (instance, db) = Self::find_or_launch(engine, profile, &home).await?;
        // One sweeper is enough, and the others need not wait for it.
        if let Some(_sweeping) = files::try_lock(&home, "sweep")? {
            keyspaces::sweep(db.session(), Some(&instance.lease)).await;
        }
        Ok((instance, db))
    }

    async fn find_or_launch(engine: &Engine, profile: &Profile, home: &Path) -> Result<(Self, Database)> {
        let description = format!("{engine} ({})", profile.name);
        let waiting = format!("waiting for another process to start {description}");
        let _starting = progress::while_waiting(&waiting, files::lock(home, "start")).await?;

        if let Some(running) = Self::find(engine, home).await {
            // Another profile is another topology, or one to which its last holder added a node.
            if running.layout().profile == *profile {
                match running.start_nodes(&description).await {
                    Ok(db) => return Ok((running, db)),
                    // A server that is merely slow may have other users.
                    Err(error) if running.all_running().await => return Err(error),
                    Err(error) => progress::say(&format!("replacing {description}: {error}")),
                }
            }
            running.lease.quit().await;
        }
        let launched = Self::launch(engine, profile, home).await?;
        match launched.start_nodes(&description).await {
            Ok(db) => Ok((launched, db)),
            Err(error) => {
                launched.lease.quit().await;
                Err(error)
            }
        }
    }

    /// Also deletes what servers that did not exit by themselves, as at a reboot, have left.
    async fn find(engine: &Engine, home: &Path) -> Option<Self> {
        for folder in fs::read_dir(home).ok()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()) {
            if let Some(record) = Record::load(&folder)
                && let Ok(instance) = Self::join(engine, record).await
            {
                return Some(instance);
            }
            let _ = fs::remove_dir_all(folder);
        }
        None
    }

    async fn join(engine: &Engine, record: Record) -> Result<Self> {
        let owner = Owner::random();
        Ok(Self { engine: engine.clone(), lease: Lease::take(&record.keeper, owner).await?, record, owner })
    }

    /// Each launch has a new folder, so it never meets a predecessor that is still deleting its own.
    async fn launch(engine: &Engine, profile: &Profile, home: &Path) -> Result<Self> {
        let idle_seconds = settings::idle_seconds()?;
        let folder = files::temporary_folder(home, "run-")?;
        let layout = Layout::new(folder.path(), profile.clone())?;
        #[cfg(feature = "tls")]
        let certificates = profile.secured.then(|| crate::certificates::issue(folder.path())).transpose()?;
        #[cfg(not(feature = "tls"))]
        let certificates = None;
        engine.lay_out(&layout).await?;

        let record = Record { layout, certificates, keeper: keeper::launch(&folder.keep(), idle_seconds).await? };
        record.save()?;
        Self::join(engine, record).await
    }

    async fn start_nodes(&self, description: &str) -> Result<Database> {
        let nodes: Vec<usize> = self.layout().nodes().collect();
        progress::while_waiting(&format!("starting {description}"), readiness::start(self, &nodes)).await
    }

    /// Lays out one more node, not yet started, and returns its number.
    pub(crate) async fn add_node(&mut self, datacenter: &str, rack: &str) -> Result<usize> {
        let Engine::Scylla(program) = &self.engine else {
            return Err(Error::new(format!("only a ScyllaDB cluster can grow: {}", scylla::HOW_TO_GET)));
        };
        if !self.all_running().await {
            return Err(Error::new("ScyllaDB admits a node only while all others run: start or thaw them first"));
        }
        let mut layout = self.layout().clone();
        let node = layout.nodes().len();
        layout.profile.topology = layout.profile.topology.datacenter(datacenter, &[rack]);
        layout.profile.topology.validate()?;
        scylla::lay_out(program, &layout, node)?;
        self.record.layout = layout;
        self.record.save()?;
        Ok(node)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.record.layout
    }

    pub(crate) fn endpoint(&self, nodes: &[SocketAddr]) -> Endpoint {
        Endpoint::local(nodes, self.layout().profile.topology.local_datacenter(), self.record.certificates.clone())
    }

    /// Leaves out those that are frozen.
    pub(crate) async fn running_nodes(&self) -> Result<Vec<SocketAddr>> {
        let mut running = Vec::new();
        for node in self.layout().nodes() {
            if self.lease.state(node).await? == NodeState::Running {
                running.push(self.layout().cql_address(node));
            }
        }
        Ok(running)
    }

    async fn all_running(&self) -> bool {
        self.running_nodes().await.is_ok_and(|running| running.len() == self.layout().nodes().len())
    }
}
