//! A server, a keyspace on it, and each contestant's connections.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use anyhow::{Context, Result};
use charybdis_core::Database;
use charybdis_testkit::{Cluster, Server};
use clap::ValueEnum;
use scylla::client::caching_session::{CachingSession, CachingSessionBuilder};
use scylla::client::session::Session;

use crate::race::Rules;
use crate::relay::Relays;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Layout {
    /// One node; on CHARYBDIS_NODES, replication 1
    One,
    /// Three nodes, replication 3
    Replicated,
    /// Three nodes, replication 1
    Spread,
    /// As `replicated`, with a millisecond's delay on the way to each node
    Delayed,
}

fn has_own_nodes() -> bool {
    std::env::var_os("CHARYBDIS_NODES").is_some_and(|nodes| !nodes.is_empty())
}

impl Layout {
    pub fn available() -> Vec<Self> {
        if has_own_nodes() { vec![Self::Replicated] } else { Self::value_variants().to_vec() }
    }
}

pub struct Arena {
    layout: Layout,
    pub name: String,
    pub rules: Rules,
    pub db: Database,
    pub driver: Arc<Session>,
    pub peer: CachingSession,
    server: Server,
    /// Local nodes are ours for as long as this lives.
    local: Option<Cluster>,
}

impl Arena {
    pub async fn open(layout: Layout, rules: Rules) -> Result<Self> {
        let local = match layout {
            _ if has_own_nodes() => None,
            Layout::One => Some(charybdis_testkit::benchmark_server().await?),
            _ => Some(charybdis_testkit::benchmark_cluster().await?),
        };
        let server = match &local {
            Some(cluster) => Server::clone(cluster),
            None => charybdis_testkit::server().await?,
        };
        let nodes = server.nodes().len();
        let replication = if matches!(layout, Layout::Replicated | Layout::Delayed) { nodes.min(3) } else { 1 };
        let created = server.database_with_replication(replication.try_into()?).await?;
        let relays = (layout == Layout::Delayed).then(|| Relays::start(server.nodes())).transpose()?;
        let builder = || relays.iter().fold(server.builder(), |builder, relays| relays.route(builder));
        let db = builder().keyspace(created.keyspace().context("no keyspace")?).await?;
        let driver = Arc::clone(builder().await?.session());
        // The peer's statements name no keyspace.
        driver.use_keyspace(db.keyspace().context("no keyspace")?, true).await?;
        let peer = CachingSessionBuilder::new_shared(Arc::clone(&driver)).use_cached_result_metadata(true).build();
        let name = if nodes == 1 { "1 node".to_owned() } else { format!("{nodes} nodes, replication {replication}") };
        let name = if relays.is_some() { name + ", 1 ms away" } else { name };
        Ok(Self { layout, name, rules, db, driver, peer, server, local })
    }

    /// Whether the nodes share this machine.
    pub fn is_local(&self) -> bool {
        self.local.is_some()
    }

    /// The local nodes, if each has every row.
    pub fn replicated_cluster(&self) -> Option<&Cluster> {
        self.local.as_ref().filter(|_| self.layout == Layout::Replicated)
    }

    /// Scales an amount of work. Three local nodes share the machine and are far slower than one, so they get a quarter.
    pub fn scaled(&self, amount: usize) -> usize {
        let divisor = if self.local.as_ref().is_some_and(|cluster| cluster.nodes().len() > 1) { 4 } else { 1 };
        ((amount as f64 * self.rules.scale) as usize / divisor).max(1)
    }

    /// The logs of the local nodes, from now on.
    pub fn watch_logs(&self) -> Result<Logs> {
        let mut files = self.server.log_files().iter().map(File::open).collect::<Result<Vec<_>, _>>()?;
        files.iter_mut().try_for_each(|file| file.seek(SeekFrom::End(0)).map(drop))?;
        Ok(Logs(files))
    }

    pub async fn close(self) -> Result<()> {
        let keyspace = self.db.keyspace().context("no keyspace")?;
        self.driver.query_unpaged(format!("DROP KEYSPACE \"{keyspace}\""), ()).await?;
        Ok(())
    }
}

pub struct Logs(Vec<File>);

impl Logs {
    pub fn warn_of_a_batch(self) -> Result<bool> {
        let mut text = String::new();
        self.0.into_iter().try_for_each(|mut file| file.read_to_string(&mut text).map(drop))?;
        Ok(text.contains("Batch for") || text.contains("batch modifying") || text.contains("Unlogged batch covering"))
    }
}
