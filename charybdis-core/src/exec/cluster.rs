//! The cluster as the driver last saw it: its nodes, and which of them hold a partition.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use scylla::cluster::{ClusterState, Node};
use scylla::frame::response::result::TableSpec as DriverTable;
use scylla::routing::{Shard, Token};

use super::routing::{Route, Router};
use super::{Executor, Options};
use crate::spec::Datacenter;

/// A node and, on ScyllaDB, the shard of it that owns some data.
#[derive(Debug, Clone)]
pub(crate) struct Replica {
    pub(super) node: Arc<Node>,
    pub(super) shard: Option<Shard>,
}

impl PartialEq for Replica {
    fn eq(&self, other: &Self) -> bool {
        (self.node.host_id, self.shard) == (other.node.host_id, other.shard)
    }
}

impl Eq for Replica {}

impl Hash for Replica {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.node.host_id, self.shard).hash(state);
    }
}

/// A snapshot of the cluster. Take a new one to see nodes and tablets that have changed since.
pub(crate) struct Cluster<'a> {
    pub(super) state: Arc<ClusterState>,
    router: &'a Router,
}

impl Executor {
    pub(crate) fn cluster(&self) -> Cluster<'_> {
        Cluster { state: self.session.get_cluster_state(), router: &self.router }
    }

    /// Has the driver read where new tables' rows live. Without that, writes still agree on a coordinator.
    pub(crate) async fn learn_replicas(self: &Arc<Self>, keyspace: &str, tables: &[&str]) {
        let is_known = self.cluster().state.get_keyspace(keyspace).is_some_and(|keyspace| {
            let has = |table: &&str| keyspace.tables.contains_key(*table) || keyspace.views.contains_key(*table);
            !keyspace.tablet_based || tables.iter().all(has)
        });
        let call = self.call(&Options::system());
        if !is_known && !matches!(call.within_deadline(self.session.refresh_metadata()).await, Ok(Ok(()))) {
            tracing::warn!(keyspace, "the replicas of new tables are not known yet, so requests take an extra hop");
        }
    }
}

impl Cluster<'_> {
    pub(crate) fn node_count(&self) -> usize {
        self.state.get_nodes_info().len()
    }

    /// The number of shards of each node; `None` for a node that has none.
    pub(crate) fn shard_counts(&self) -> impl Iterator<Item = Option<usize>> {
        self.state.get_nodes_info().iter().map(|node| Some(node.sharder()?.nr_shards.get().into()))
    }

    pub(crate) fn datacenters(&self) -> BTreeMap<String, Datacenter> {
        let ring = self.state.replica_locator();
        let describe = |name: &String| {
            let nodes = ring.unique_nodes_in_datacenter_ring(name).unwrap_or_default();
            let racks = BTreeSet::from_iter(nodes.iter().map(|node| &node.rack)).len();
            (name.clone(), Datacenter { nodes: nodes.len(), racks })
        };
        ring.datacenter_names().iter().map(describe).collect()
    }

    /// Whether every node that holds data answers.
    pub(crate) fn is_fully_connected(&self) -> bool {
        self.state.replica_locator().unique_nodes_in_global_ring().iter().all(|node| self.router.answers(node))
    }

    /// A route to each node that holds data and answers.
    pub(super) fn data_nodes(&self) -> impl Iterator<Item = Route> {
        let nodes = self.state.replica_locator().unique_nodes_in_global_ring().iter();
        nodes.filter(|node| self.router.answers(node)).map(Route::to_node)
    }

    /// The node that every process sends its DDL to, which puts in order whatever no lease covers.
    pub(crate) fn ddl_coordinator(&self) -> Route {
        let connected = self.state.get_nodes_info().iter().filter(|node| self.router.answers(node));
        connected.min_by_key(|node| node.host_id).map_or(Route::Usual, Route::to_node)
    }

    /// The healthy local replicas of a token, in the order in which writes try them; none while they are not known.
    pub(crate) fn replicas(&self, keyspace: &str, table: &str, token: i64) -> impl Iterator<Item = Replica> {
        let table = DriverTable::borrowed(keyspace, table);
        let replicas = self.router.replicas(&self.state, &table, Token::new(token));
        replicas.map(|(node, shard)| Replica { node: Arc::clone(node), shard })
    }

    /// The tokens at which the replicas of a table change, as far as the driver tells.
    pub(crate) fn ownership_boundaries(&self, keyspace: &str, table: &str) -> Vec<i64> {
        if self.state.get_keyspace(keyspace).is_some_and(|keyspace| keyspace.tablet_based) || self.node_count() == 1 {
            return Vec::new();
        }
        let owners = |token| BTreeSet::from_iter(self.replicas(keyspace, table, token).map(|it| it.node.host_id));
        let tokens = self.state.replica_locator().ring().iter().map(|(token, _)| token.value());
        let ring: Vec<_> = tokens.map(|token| (token, owners(token))).collect();
        let with_next = ring.iter().zip(ring.iter().cycle().skip(1));
        with_next.filter(|((_, these), (_, next))| these != next).map(|((token, _), _)| *token).collect()
    }
}
