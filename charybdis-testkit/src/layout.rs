//! The folders and addresses of a server's nodes.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::profile::Profile;
use crate::{files, random};

/// The driver assumes one CQL port for a whole cluster, so nodes have the same ports and differ by address.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ports {
    pub(crate) cql: u16,
    pub(crate) shard_aware: u16,
    pub(crate) internode: u16,
    pub(crate) rest_api: u16,
    pub(crate) prometheus: u16,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) folder: PathBuf,
    pub(crate) profile: Profile,
    pub(crate) ports: Ports,
}

impl Layout {
    pub(crate) fn new(folder: &Path, profile: Profile) -> Result<Self> {
        let addresses: Vec<IpAddr> = (0..profile.topology.node_count()).map(address).collect();
        let [cql, shard_aware, internode, rest_api, prometheus] = random::free_ports(&addresses)?;
        Ok(Self { folder: folder.into(), profile, ports: Ports { cql, shard_aware, internode, rest_api, prometheus } })
    }

    pub(crate) fn nodes(&self) -> std::ops::Range<usize> {
        0..self.profile.topology.node_count()
    }

    pub(crate) fn cql_address(&self, node: usize) -> SocketAddr {
        SocketAddr::new(address(node), self.ports.cql)
    }

    pub(crate) fn home(&self, node: usize) -> PathBuf {
        self.folder.join(folder_name(node))
    }

    pub(crate) fn log(&self, node: usize) -> PathBuf {
        self.home(node).join("server.log")
    }

    /// Writes a file below the node's folder.
    pub(crate) fn write(&self, node: usize, name: &str, text: &str) -> Result<()> {
        files::write(&self.home(node).join(name), text)
    }

    /// Tells the keeper how to run the node. `environment` holds `NAME=value` for each variable to set.
    pub(crate) fn set_command(&self, node: usize, command: &[String], environment: &[&str]) -> Result<()> {
        self.write(node, "command", &command.join("\0"))?;
        self.set_environment(node, &environment.join("\0"))
    }

    /// The node's variables, as `NAME=value` with a NUL between them.
    pub(crate) fn environment(&self, node: usize) -> Result<String> {
        std::fs::read_to_string(self.home(node).join("environment")).context("cannot read the node's environment")
    }

    pub(crate) fn set_environment(&self, node: usize, variables: &str) -> Result<()> {
        self.write(node, "environment", variables)
    }
}

pub(crate) fn address(node: usize) -> IpAddr {
    Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + node as u32).into()
}

/// Also the node's name in requests to the keeper.
pub(crate) fn folder_name(node: usize) -> String {
    format!("node{node}")
}
