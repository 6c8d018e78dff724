//! Chooses the node that coordinates a request.
//!
//! Writes take the coordinator's clock. Sending all of a partition's writes to one coordinator, its first live local
//! replica, is what makes them take effect in the order in which they were awaited.

use std::sync::Arc;

use scylla::cluster::{ClusterState, Node, NodeRef};
use scylla::frame::response::result::TableSpec as DriverTable;
use scylla::policies::load_balancing::{FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::partitioner::{Murmur3Partitioner, Partitioner, PartitionerHasher};
use scylla::routing::{Shard, Token};

use super::Replica;

/// What routing needs to know of the session.
#[derive(Debug)]
pub(super) struct Router {
    /// Routes reads, and the writes that name no partition.
    pub balancer: Arc<dyn LoadBalancingPolicy>,
    /// `None` if the driver knows of none.
    pub datacenter: Option<Arc<str>>,
}

/// Where a request goes.
#[derive(Debug, Clone, Default)]
pub(crate) enum Route {
    /// A read goes where the session's policy sends it, and a write to `FirstReplica`.
    #[default]
    Usual,
    /// To the first live local replica of the statement's partition.
    FirstReplica,
    /// To this node while it is connected.
    To(Replica),
}

impl Route {
    pub(super) fn to_node(node: &Arc<Node>) -> Self {
        Self::To(Replica { node: Arc::clone(node), shard: None })
    }

    /// The driver policy for this route, which passes over the first `skip` choices.
    pub(super) fn policy(&self, router: &Arc<Router>, skip: usize) -> Arc<dyn LoadBalancingPolicy> {
        let target = if let Self::To(replica) = self { Some(replica.clone()) } else { None };
        Arc::new(ReplicaOrder { router: Arc::clone(router), target, skip })
    }
}

/// The token of the partition whose key has these cells.
pub(crate) fn token_of<'a>(key: impl ExactSizeIterator<Item = Option<&'a [u8]>>) -> i64 {
    let mut hasher = Murmur3Partitioner.build_hasher();
    let composite = key.len() > 1;
    for part in key.map(Option::unwrap_or_default) {
        if composite {
            hasher.write(&(part.len() as u16).to_be_bytes());
            hasher.write(part);
            hasher.write(&[0]);
        } else {
            hasher.write(part);
        }
    }
    hasher.finish().value()
}

pub(super) fn replicas<'a>(
    cluster: &'a ClusterState,
    datacenter: Option<&'a str>,
    table: &DriverTable<'_>,
    token: Token,
) -> impl Iterator<Item = (NodeRef<'a>, Option<Shard>)> + use<'a> {
    // The driver learns and forgets the tablets of a keyspace that it has no metadata for, which would move the
    // coordinator back and forth.
    let keyspace = cluster.get_keyspace(table.ks_name());
    let all = keyspace.map(|it| cluster.replica_locator().replicas_for_token(token, &it.strategy, datacenter, table));
    all.into_iter()
        .flat_map(|all| all.into_replicas_ordered())
        .filter(|(node, _)| node.is_connected())
        .map(|(node, shard)| (node, Some(shard)))
}

#[derive(Debug)]
struct ReplicaOrder {
    router: Arc<Router>,
    target: Option<Replica>,
    skip: usize,
}

impl ReplicaOrder {
    /// The nodes to try, in an order that is the same for every client.
    fn preferred<'a>(
        &'a self,
        request: &'a RoutingInfo<'_>,
        cluster: &'a ClusterState,
    ) -> impl Iterator<Item = (NodeRef<'a>, Option<Shard>)> {
        let target = self.target.iter().filter(|it| it.node.is_connected()).map(|it| (&it.node, it.shard));
        let by_token = request.token.zip(request.table).into_iter().flat_map(move |(token, table)| {
            let datacenter = self.router.datacenter.as_deref();
            // With no replica known or up, the ring still gives every write of the partition the same coordinator.
            let ring = std::iter::once_with(move || cluster.replica_locator().ring().ring_range(token))
                .flatten()
                .filter(move |node| {
                    node.is_connected() && datacenter.is_none_or(|_| node.datacenter.as_deref() == datacenter)
                })
                .map(move |node| (node, node.sharder().map(|sharder| sharder.shard_of(token))));
            replicas(cluster, datacenter, table, token).chain(ring)
        });
        target.chain(by_token).skip(self.skip)
    }
}

impl LoadBalancingPolicy for ReplicaOrder {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        self.preferred(request, cluster).next().or_else(|| self.router.balancer.pick(request, cluster))
    }

    fn fallback<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> FallbackPlan<'a> {
        let preferred: Vec<_> = self.preferred(request, cluster).take(8).collect();
        Box::new(preferred.into_iter().chain(self.router.balancer.fallback(request, cluster)))
    }

    fn name(&self) -> String {
        "FirstReplica".to_owned()
    }
}
