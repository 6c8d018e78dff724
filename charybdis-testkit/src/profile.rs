//! The kinds of server that the test kit starts, whichever database runs them.

use serde::{Deserialize, Serialize};

use crate::topology::Topology;

/// What both databases call their datacenter when they are told no other name.
const DATACENTER: &str = "datacenter1";
const SHARD_MEMORY_MB: usize = 512;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// Never restarted, so nothing needs to reach the disk.
    Throwaway,
    /// Killed and restarted by tests.
    Faults,
    Benchmark,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// One server of each name runs at a time.
    pub(crate) name: String,
    pub(crate) purpose: Purpose,
    pub(crate) secured: bool,
    /// Cassandra takes only the number of nodes from it.
    pub(crate) topology: Topology,
    /// Of each node: ScyllaDB's memory, or Cassandra's heap.
    pub(crate) memory_mb: usize,
}

impl Profile {
    pub(crate) fn shared() -> Self {
        Self::new("shared", Purpose::Throwaway, one_node(), 2048)
    }

    #[cfg(feature = "tls")]
    pub(crate) fn secured() -> Self {
        Self { secured: true, ..Self::new("secured", Purpose::Throwaway, one_node(), 1024) }
    }

    pub(crate) fn private() -> Self {
        Self::new("private", Purpose::Faults, one_node(), 1024)
    }

    pub(crate) fn cluster() -> Self {
        Self::new("cluster", Purpose::Faults, three_racks().shards(2), 1024)
    }

    pub(crate) fn benchmark() -> Self {
        Self::new("benchmark", Purpose::Benchmark, one_node(), 4096)
    }

    pub(crate) fn benchmark_cluster() -> Self {
        Self::new("benchmark-cluster", Purpose::Benchmark, three_racks(), 2048)
    }

    /// All topologies have one name, so that idle clusters do not pile up.
    pub(crate) fn custom(topology: Topology) -> Self {
        let memory_mb = topology.shards.saturating_mul(SHARD_MEMORY_MB);
        Self::new("custom", Purpose::Faults, topology, memory_mb)
    }

    fn new(name: &str, purpose: Purpose, topology: Topology, memory_mb: usize) -> Self {
        Self { name: name.to_owned(), purpose, secured: false, topology, memory_mb }
    }

    /// With no other replica, a write survives a kill only if it is in the commit log before it is acknowledged.
    pub(crate) fn logs_before_acknowledging(&self) -> bool {
        self.purpose == Purpose::Faults && self.topology.node_count() == 1
    }
}

fn one_node() -> Topology {
    Topology::new().datacenter(DATACENTER, &["rack1"]).shards(2)
}

fn three_racks() -> Topology {
    Topology::new().datacenter(DATACENTER, &["rack1", "rack2", "rack3"])
}
