//! Asks the local nodes for the time, which shows both their clocks and which of them have stopped answering.
//!
//! A survey asks them all at once. One runs every few seconds while the process writes, and when a request is slow.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

use futures::stream::{FuturesUnordered, StreamExt};
use scylla::client::execution_profile::ExecutionProfileHandle;
use scylla::client::session::Session;
use scylla::cluster::Node;
use scylla::policies::load_balancing::{NodeIdentifier, SingleTargetLoadBalancingPolicy};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, Statement};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{sleep, timeout, timeout_at};
use uuid::Uuid;

use super::clock::offset::{Consensus, Offset};
use super::clock::{Clock, Estimate, STALE_AFTER};
use super::routing::{Ailment, Router};
use crate::cql::ServerInfo;

/// A node is silent if it takes this much longer than five times what half of the nodes took.
const SILENCE: Duration = Duration::from_millis(100);
/// The least time between surveys that no write is waiting for.
const SURVEY_PAUSE: Duration = Duration::from_millis(100);
/// How long a survey waits for half of the nodes before it makes do with fewer.
const SURVEY_TIMEOUT: Duration = Duration::from_secs(1);
/// A reading is exact only at the edge of a millisecond. The reference node is asked again, within these limits, until
/// its clock is known to within a round trip and this many microseconds.
const PRECISION: i64 = 100;
const MOST_READINGS: usize = 48;
const MOST_READING_TIME: Duration = Duration::from_millis(100);

pub(super) struct Monitor {
    session: Arc<Session>,
    profile: ExecutionProfileHandle,
    router: Arc<Router>,
    pub clock: Clock,
    /// Parsing the question would add to the round trip that bounds each reading.
    prepared: OnceLock<PreparedStatement>,
    offsets: Mutex<HashMap<Uuid, Offset>>,
    /// Held during a survey, and holds when the last one ended.
    surveying: Arc<tokio::sync::Mutex<Option<Instant>>>,
    /// Held while the reference node is asked again.
    narrowing: Arc<tokio::sync::Mutex<Option<Instant>>>,
    /// When a node was last found silent.
    pub silence_noticed: watch::Sender<Option<Instant>>,
}

impl Monitor {
    pub(super) fn new(session: Arc<Session>, profile: ExecutionProfileHandle, router: Arc<Router>) -> Arc<Self> {
        let (prepared, offsets, surveying, narrowing, silence_noticed) = Default::default();
        let clock = Clock::new();
        Arc::new(Self { session, profile, router, clock, prepared, offsets, surveying, narrowing, silence_noticed })
    }

    /// The connected nodes of the local datacenter, or if there are none, all that are connected.
    pub(super) fn nodes(&self) -> Vec<Arc<Node>> {
        let cluster = self.session.get_cluster_state();
        let connected = cluster.get_nodes_info().iter().filter(|node| node.is_connected()).cloned();
        let (local, remote): (Vec<_>, _) = connected.partition(|node| self.router.is_local(node));
        if local.is_empty() { remote } else { local }
    }

    /// Starts a survey, unless one is running or has just ended.
    pub(super) fn survey_in_background(self: &Arc<Self>) {
        let is_due = |ended: &OwnedMutexGuard<Option<Instant>>| ended.is_none_or(|at| at.elapsed() > SURVEY_PAUSE);
        if let Some(mut ended) = Arc::clone(&self.surveying).try_lock_owned().ok().filter(is_due) {
            let monitor = Arc::clone(self);
            tokio::spawn(async move { *ended = Some(monitor.survey().await) });
        }
    }

    /// Surveys the nodes, unless another survey renews the estimate meanwhile.
    pub(super) async fn renew_estimate(self: &Arc<Self>) {
        let mut ended = self.surveying.lock().await;
        if self.clock.estimate().and_then(|it| it.age(Instant::now())).is_none_or(|age| age >= STALE_AFTER) {
            self.offsets.lock().unwrap_or_else(PoisonError::into_inner).clear();
            *ended = Some(self.survey().await);
        }
    }

    /// Gives the time at which it ended.
    async fn survey(self: &Arc<Self>) -> Instant {
        let (mut nodes, started) = (self.nodes(), tokio::time::Instant::now());
        if nodes.iter().any(|node| !self.router.has(node, Ailment::Silence)) {
            nodes.retain(|node| !self.router.has(node, Ailment::Silence));
        }
        let mut replies: FuturesUnordered<_> =
            nodes.iter().map(async |node| (node, self.read_clock(node).await)).collect();
        let (mut answered, mut readings, mut patience) = (Vec::new(), Vec::new(), None);
        loop {
            let reply = match patience.or((!answered.is_empty()).then_some(SURVEY_TIMEOUT)) {
                Some(patience) => timeout_at(started + patience, replies.next()).await.unwrap_or_default(),
                None => replies.next().await,
            };
            let Some((node, reading)) = reply else { break };
            answered.push(node.host_id);
            readings.extend(reading.map(|reading| (node.host_id, reading)));
            if readings.len() == nodes.len().div_ceil(2) {
                patience.get_or_insert(SILENCE + 5 * started.elapsed());
            }
        }
        let silent = nodes.iter().filter(|node| !answered.contains(&node.host_id));
        silent
            .zip(std::iter::from_fn(|| patience))
            .for_each(|(node, patience)| self.avoid_while_silent(node, patience));
        if !readings.is_empty()
            && let Some(reference) = self.record(readings, &nodes)
            && let Ok(mut ended) = Arc::clone(&self.narrowing).try_lock_owned()
            && ended.is_none_or(|at| at.elapsed() > SURVEY_TIMEOUT)
        {
            let (monitor, nodes) = (Arc::clone(self), nodes.clone());
            tokio::spawn(async move {
                _ = timeout(MOST_READING_TIME, monitor.narrow(&reference, &nodes)).await;
                *ended = Some(Instant::now());
            });
        }
        Instant::now()
    }

    /// Reads a node's clock until these readings alone tell it precisely, so that no error outlasts a survey.
    async fn narrow(&self, node: &Node, nodes: &[Arc<Node>]) -> Option<()> {
        if self.prepared.get().is_none()
            && !self.router.has_silent_node()
            && let Ok(prepared) = self.session.prepare(ServerInfo::CLOCK).await
        {
            self.prepared.get_or_init(|| prepared);
        }
        let (mut known, mut fastest) = (None::<Offset>, i64::MAX);
        for _ in 0..MOST_READINGS {
            let reading = self.read_clock(node).await?;
            fastest = fastest.min(reading.width() - 1000);
            let known = known.insert(known.map_or(reading, |known| known.narrowed_by(reading)));
            self.record(vec![(node.host_id, *known)], nodes);
            if known.width() <= fastest + PRECISION {
                break;
            }
        }
        Some(())
    }

    /// Adds readings to what is known, and renews the estimate. Gives the reference node.
    fn record(&self, readings: Vec<(Uuid, Offset)>, nodes: &[Arc<Node>]) -> Option<Arc<Node>> {
        let mut offsets = self.offsets.lock().unwrap_or_else(PoisonError::into_inner);
        let made_at = (Instant::now(), SystemTime::now());
        if self.clock.estimate().is_some_and(|estimate| estimate.age(made_at.0).is_none()) {
            offsets.clear();
        }
        for (node, reading) in readings {
            offsets.entry(node).and_modify(|known| *known = known.narrowed_by(reading)).or_insert(reading);
        }
        let (nodes, known): (Vec<_>, Vec<_>) =
            nodes.iter().filter_map(|node| Some((node, *offsets.get(&node.host_id)?))).unzip();
        let Consensus { reference, any_node, outliers } = Consensus::of(&known, self.clock.micros(made_at.0))?;
        for (index, node) in nodes.iter().enumerate() {
            if self.router.set(node, Ailment::WrongClock, outliers.contains(&index)) {
                tracing::warn!(node = %node.address, "the node's clock is over 100 ms from the others', so it is avoided");
            }
        }
        self.clock.set_estimate(Estimate { reference: known[reference], any_node, made_at });
        Some(Arc::clone(nodes[reference]))
    }

    async fn read_clock(&self, node: &Node) -> Option<Offset> {
        let only_this_node = SingleTargetLoadBalancingPolicy::new(NodeIdentifier::HostId(node.host_id), None);
        let profile = self.profile.pointee_to_builder().load_balancing_policy(only_this_node);
        let profile = Some(profile.consistency(Consistency::One).build().into_handle());
        let (sent, reply) = match self.prepared.get().cloned() {
            Some(mut statement) => {
                statement.set_execution_profile_handle(profile);
                (Instant::now(), self.session.execute_unpaged(&statement, ()).await.ok()?)
            }
            None => {
                let mut statement = Statement::new(ServerInfo::CLOCK);
                statement.set_execution_profile_handle(profile);
                (Instant::now(), self.session.query_unpaged(statement, ()).await.ok()?)
            }
        };
        let received = self.clock.micros(Instant::now());
        let (millis,) = reply.into_rows_result().ok()?.single_row().ok()?;
        Some(Offset::of_reading(self.clock.micros(sent), millis, received))
    }

    /// Keeps requests from a node until it answers in time again, or loses its connections.
    fn avoid_while_silent(self: &Arc<Self>, node: &Arc<Node>, patience: Duration) {
        if !self.router.set(node, Ailment::Silence, true) {
            return;
        }
        tracing::warn!(node = %node.address, "the node does not answer, so it is avoided until it does");
        self.silence_noticed.send_replace(Some(Instant::now()));
        let avoided = Avoided { monitor: Arc::downgrade(self), node: Arc::clone(node) };
        tokio::spawn(async move {
            while let Some(monitor) = avoided.monitor.upgrade().filter(|_| avoided.node.is_connected())
                && timeout(patience, monitor.read_clock(&avoided.node)).await.ok().flatten().is_none()
            {
                sleep(SURVEY_PAUSE).await;
            }
            drop(avoided);
        });
    }
}

/// Ends the avoidance of a silent node when it is dropped, as it also is if its runtime shuts down.
struct Avoided {
    monitor: Weak<Monitor>,
    node: Arc<Node>,
}

impl Drop for Avoided {
    fn drop(&mut self) {
        if let Some(monitor) = self.monitor.upgrade() {
            monitor.router.set(&self.node, Ailment::Silence, false);
        }
    }
}
