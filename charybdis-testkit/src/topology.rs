use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::Replication;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The nodes have the addresses 127.0.0.1 to 127.0.0.254.
const MAX_NODES: usize = 254;

/// The datacenters, racks and shards of a [`scylla_cluster`](crate::scylla_cluster).
///
/// ```
/// # use charybdis_testkit::Topology;
/// // Nodes 0 to 2 are in the east, and node 3 is in the west.
/// let topology = Topology::new().datacenter("east", &["r1", "r2", "r3"]).datacenter("west", &["r1"]).shards(2);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Topology {
    /// Each name with the rack of each of its nodes. A name comes again for nodes that were added later.
    datacenters: Vec<(String, Vec<String>)>,
    pub(crate) shards: usize,
}

/// Where one node stands.
pub(crate) struct Location<'a> {
    pub(crate) datacenter: &'a str,
    pub(crate) rack: &'a str,
}

impl Topology {
    /// No nodes yet, and one shard for each.
    pub fn new() -> Self {
        Self { datacenters: Vec::new(), shards: 1 }
    }

    /// Adds one node for each rack listed; a rack may be listed several times. Nodes are numbered in the order in which
    /// they are added, and the first datacenter is the clients' local one.
    pub fn datacenter(mut self, name: impl Into<String>, racks: &[&str]) -> Self {
        self.datacenters.push((name.into(), racks.iter().map(|&rack| rack.to_owned()).collect()));
        self
    }

    /// Sets the number of shards of every node. Each shard takes 512 MB.
    pub fn shards(mut self, shards: usize) -> Self {
        self.shards = shards;
        self
    }

    pub(crate) fn locations(&self) -> impl Iterator<Item = Location<'_>> {
        self.datacenters.iter().flat_map(|(datacenter, racks)| racks.iter().map(|rack| Location { datacenter, rack }))
    }

    pub(crate) fn node_count(&self) -> usize {
        self.locations().count()
    }

    /// The datacenter that a client must name as its own, which it need not where there is only one.
    pub(crate) fn local_datacenter(&self) -> Option<&str> {
        let (first, _) = self.datacenters.first()?;
        self.datacenters.iter().any(|(name, _)| name != first).then_some(first)
    }

    /// One copy in each rack. Besides a single copy, tablets allow indexes and views under no other replication.
    pub(crate) fn replication(&self) -> Replication {
        let mut racks = BTreeMap::<_, BTreeSet<_>>::new();
        for Location { datacenter, rack } in self.locations() {
            racks.entry(datacenter).or_default().insert(rack);
        }
        Replication::datacenters(racks.into_iter().map(|(datacenter, racks)| (datacenter, racks.len() as u32)))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let mut names = self.locations().flat_map(|Location { datacenter, rack }| [datacenter, rack]);
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let problem = if let Some((name, _)) = self.datacenters.iter().find(|(_, racks)| racks.is_empty()) {
            format!("datacenter `{name}` has no nodes: list a rack for each")
        } else if let Some(name) = names.find(|name| name.is_empty() || !is_plain(name)) {
            format!("`{name}` cannot name a datacenter or a rack: use letters, digits, `_`, `-` and `.`")
        } else if !(1..=MAX_NODES).contains(&self.node_count()) {
            format!("the topology has {} nodes: give it 1 to {MAX_NODES} with `datacenter`", self.node_count())
        } else if self.shards == 0 {
            "a node needs at least one shard".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(problem))
    }
}

impl Default for Topology {
    fn default() -> Self {
        Self::new()
    }
}
