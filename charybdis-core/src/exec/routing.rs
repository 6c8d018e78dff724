//! Chooses the node that coordinates a request.
//!
//! A partition's writes go to its first healthy local replica, so that its Paxos rounds do not get in each other's way.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use scylla::cluster::{ClusterState, Node, NodeRef};
use scylla::errors::RequestAttemptError;
use scylla::frame::response::result::TableSpec as DriverTable;
use scylla::policies::load_balancing::{FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::partitioner::{Murmur3Partitioner, Partitioner, PartitionerHasher};
use scylla::routing::{Shard, Token};
use uuid::Uuid;

use super::Replica;
use super::tablets::TabletMaps;

/// What routing needs to know of the session.
#[derive(Debug)]
pub(super) struct Router {
    /// Routes reads, and the writes that name no partition.
    balancer: Arc<dyn LoadBalancingPolicy>,
    /// `None` if the driver knows of none.
    datacenter: Option<Arc<str>>,
    ailing: RwLock<Vec<(Uuid, Ailment)>>,
    /// Saves each request a lock.
    any_ailing: AtomicBool,
    pub tablets: TabletMaps,
}

/// Why a node coordinates requests only if no other can.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ailment {
    Silence,
    WrongClock,
}

impl Router {
    pub(super) fn new(balancer: Arc<dyn LoadBalancingPolicy>, datacenter: Option<Arc<str>>) -> Arc<Self> {
        let (ailing, any_ailing, tablets) = Default::default();
        Arc::new(Self { balancer, datacenter, ailing, any_ailing, tablets })
    }

    pub(super) fn is_local(&self, node: &Node) -> bool {
        self.datacenter.as_deref().is_none_or(|local| node.datacenter.as_deref() == Some(local))
    }

    fn any_ailment(&self, test: impl FnMut(&(Uuid, Ailment)) -> bool) -> bool {
        self.any_ailing.load(Relaxed) && self.ailing.read().unwrap_or_else(PoisonError::into_inner).iter().any(test)
    }

    pub(super) fn has(&self, node: &Node, ailment: Ailment) -> bool {
        self.any_ailment(|known| *known == (node.host_id, ailment))
    }

    pub(super) fn has_silent_node(&self) -> bool {
        self.any_ailment(|(_, ailment)| *ailment == Ailment::Silence)
    }

    pub(super) fn answers(&self, node: &Node) -> bool {
        node.is_connected() && !self.has(node, Ailment::Silence)
    }

    fn is_ailing(&self, node: &Node) -> bool {
        self.any_ailment(|(id, _)| *id == node.host_id)
    }

    pub(super) fn is_healthy(&self, node: &Node) -> bool {
        node.is_connected() && !self.is_ailing(node)
    }

    /// Notes whether a node has an ailment, and says whether it has newly got it.
    pub(super) fn set(&self, node: &Node, ailment: Ailment, has_it: bool) -> bool {
        let (mut ailing, entry) =
            (self.ailing.write().unwrap_or_else(PoisonError::into_inner), (node.host_id, ailment));
        let had_it = ailing.extract_if(.., |known| *known == entry).count() > 0;
        ailing.extend(has_it.then_some(entry));
        self.any_ailing.store(!ailing.is_empty(), Relaxed);
        has_it && !had_it
    }

    /// The healthy local replicas of a token, in an order that is the same for every client.
    pub(super) fn replicas<'a>(
        &'a self,
        cluster: &'a ClusterState,
        table: &DriverTable<'_>,
        token: Token,
    ) -> impl Iterator<Item = (NodeRef<'a>, Option<Shard>)> + use<'a> {
        // The driver learns and forgets the tablets of a keyspace that it has no metadata for, which would move the
        // coordinator back and forth.
        let (keyspace, local) = (cluster.get_keyspace(table.ks_name()), self.datacenter.as_deref());
        let all = keyspace.map(|it| cluster.replica_locator().replicas_for_token(token, &it.strategy, local, table));
        // What the driver has learned from a reply is newer.
        let is_unknown = keyspace.is_some_and(|it| it.tablet_based) && all.as_ref().is_some_and(|all| all.is_empty());
        let listed = is_unknown.then(|| self.tablets.replicas(table, token.value())).flatten();
        let listed = listed.into_iter().flat_map(|listed| (0..listed.len()).map(move |index| listed[index]));
        let listed = listed.filter_map(|(node, shard)| Some((cluster.get_node_by_host_id(node)?, shard)));
        all.into_iter()
            .flat_map(|all| all.into_replicas_ordered())
            .chain(listed.filter(|(node, _)| self.is_local(node)))
            .filter(|(node, _)| self.is_healthy(node))
            .map(|(node, shard)| (node, Some(shard)))
    }
}

/// The session's own policy, with the ailing nodes last.
impl LoadBalancingPolicy for Router {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        self.balancer.pick(request, cluster).filter(|(node, _)| !self.is_ailing(node))
    }

    fn fallback<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> FallbackPlan<'a> {
        let mut plan: Vec<_> = self.balancer.fallback(request, cluster).collect();
        plan.sort_by_cached_key(|(node, _)| self.is_ailing(node));
        Box::new(plan.into_iter())
    }

    fn on_request_success(&self, request: &RoutingInfo, latency: Duration, node: NodeRef<'_>) {
        self.balancer.on_request_success(request, latency, node);
    }

    fn on_request_failure(
        &self,
        request: &RoutingInfo,
        latency: Duration,
        node: NodeRef<'_>,
        error: &RequestAttemptError,
    ) {
        self.balancer.on_request_failure(request, latency, node, error);
    }

    fn name(&self) -> String {
        self.balancer.name()
    }
}

/// Where a request goes.
#[derive(Debug, Clone, Default)]
pub(crate) enum Route {
    /// A read goes where the session's policy sends it, and a write to `FirstReplica`.
    #[default]
    Usual,
    /// To the first healthy local replica of the statement's partition.
    FirstReplica,
    /// First to this replica, while it is healthy.
    To(Replica),
    /// To this node for as long as it answers, since the request is about the node itself.
    About(Arc<Node>),
}

impl Route {
    pub(super) fn to_node(node: &Arc<Node>) -> Self {
        Self::About(Arc::clone(node))
    }

    /// The driver policy for this route, which passes over the first `skip` nodes.
    pub(super) fn policy(&self, router: &Arc<Router>, skip: usize) -> Arc<dyn LoadBalancingPolicy> {
        let (target, skip) = match self {
            Self::To(replica) if router.is_healthy(&replica.node) => (Some(replica.clone()), skip),
            Self::About(node) if router.answers(node) => (Some(Replica { node: Arc::clone(node), shard: None }), 0),
            _ => (None, skip),
        };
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
        let (router, target) = (&*self.router, self.target.iter().map(|it| (&it.node, it.shard)));
        let by_token = request.token.zip(request.table).into_iter().flat_map(move |(token, table)| {
            // With no replica known or up, the ring still gives every write of the partition the same coordinator.
            let ring = std::iter::once_with(move || cluster.replica_locator().ring().ring_range(token))
                .flatten()
                .filter(|node| router.is_healthy(node) && router.is_local(node))
                .map(move |node| (node, node.sharder().map(|sharder| sharder.shard_of(token))));
            router.replicas(cluster, table, token).chain(ring)
        });
        let mut passed = Vec::new();
        target.chain(by_token).filter(move |(node, _)| {
            let is_new = !passed.contains(&node.host_id);
            let is_skipped = is_new && passed.len() < self.skip;
            passed.extend(is_skipped.then_some(node.host_id));
            is_new && !is_skipped
        })
    }
}

impl LoadBalancingPolicy for ReplicaOrder {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        self.preferred(request, cluster).next().or_else(|| self.router.pick(request, cluster))
    }

    fn fallback<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> FallbackPlan<'a> {
        let preferred: Vec<_> = self.preferred(request, cluster).take(8).collect();
        Box::new(preferred.into_iter().chain(self.router.fallback(request, cluster)))
    }

    fn name(&self) -> String {
        "FirstReplica".to_owned()
    }
}
