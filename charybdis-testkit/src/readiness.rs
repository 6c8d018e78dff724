//! Starts nodes and waits until a test can rely on them.

use std::error::Error as StdError;
use std::net::SocketAddr;
use std::time::Duration;

use charybdis_core::Database;
use charybdis_core::scylla::client::session::Session;
use charybdis_core::scylla::policies::load_balancing::{NodeIdentifier, SingleTargetLoadBalancingPolicy};
use charybdis_core::scylla::statement::{Consistency, Statement};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};

use crate::error::{Context, Error, Result};
use crate::files;
use crate::instance::Instance;
use crate::lease::NodeState;

/// Generous, since a node starts while compilers and other tests take the processor.
const PATIENCE: Duration = Duration::from_mins(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

type Check = Result<(), Box<dyn StdError + Send + Sync>>;

/// Starts those of `nodes` that are down or frozen, and returns a connection once all running nodes serve.
pub(crate) async fn start(instance: &Instance, nodes: &[usize]) -> Result<Database> {
    // A node that is starting may wait for a frozen one.
    for &node in nodes {
        if instance.lease.state(node).await? == NodeState::Frozen {
            instance.lease.start(node).await?;
        }
    }
    // The first node is the seed: the others need it, but not each other.
    for group in nodes.chunk_by(|&node, _| node != 0) {
        for &node in group {
            instance.lease.start(node).await?;
        }
        poll(instance, group, || listen(instance, group)).await?;
    }
    poll(instance, nodes, || serve(instance)).await
}

/// Repeats `check` until it passes, one of `nodes` exits, or patience ends.
async fn poll<T, F: Future<Output = Result<T>>>(
    instance: &Instance,
    nodes: &[usize],
    check: impl Fn() -> F,
) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        for &node in nodes {
            if instance.lease.state(node).await? == NodeState::Down {
                return Err(exited(instance, node));
            }
        }
        match check().await {
            Err(_) if Instant::now() < deadline => sleep(POLL_INTERVAL).await,
            outcome => return outcome.context(format!("the test server is not ready after {} s", PATIENCE.as_secs())),
        }
    }
}

fn exited(instance: &Instance, node: usize) -> Error {
    let log = files::last_lines(&std::fs::read(instance.layout().log(node)).unwrap_or_default());
    Error::new(format!("node {node} of {} exited while starting; its log ends:\n{log}", instance.engine))
}

async fn listen(instance: &Instance, nodes: &[usize]) -> Result<()> {
    for address in nodes.iter().map(|&node| instance.layout().cql_address(node)) {
        TcpStream::connect(address).await.context(format!("{address} is not listening"))?;
    }
    Ok(())
}

async fn serve(instance: &Instance) -> Result<Database> {
    let running = instance.running_nodes().await?;
    let db = instance.endpoint(&running).connect_lightly(Some(&running)).await.context("cannot connect")?;
    if running.len() > 1 {
        let all_run = running.len() == instance.layout().nodes().len();
        for &node in &running {
            let sees_its_peers = match db.server().is_scylla() {
                true => lists_as_up(db.session(), node, &running).await,
                false => reaches_replicas(db.session(), node, all_run).await,
            };
            sees_its_peers.context(format!("{node} does not see the other nodes"))?;
        }
        db.session().await_schema_agreement().await.context("the nodes do not agree on the schema")?;
    }
    Ok(db)
}

async fn lists_as_up(session: &Session, node: SocketAddr, peers: &[SocketAddr]) -> Check {
    for peer in peers.iter().map(SocketAddr::ip) {
        let read = sent_to(node, "SELECT up, status FROM system.cluster_status WHERE peer = ?", Consistency::One);
        let rows = session.query_unpaged(read, (peer,)).await?.into_rows_result()?;
        if rows.first_row::<(bool, &str)>()? != (true, "NORMAL") {
            return Err(format!("{peer} is down or still joining").into());
        }
    }
    Ok(())
}

/// Cassandra lists no such state. But `system_distributed` has three replicas, so a read tells whether they are up.
async fn reaches_replicas(session: &Session, node: SocketAddr, all_run: bool) -> Check {
    let select =
        "SELECT status FROM system_distributed.view_build_status WHERE keyspace_name = 'a' AND view_name = 'a'";
    let consistency = if all_run { Consistency::All } else { Consistency::Quorum };
    session.query_unpaged(sent_to(node, select, consistency), ()).await?;
    Ok(())
}

fn sent_to(node: SocketAddr, cql: &str, consistency: Consistency) -> Statement {
    let mut read = Statement::new(cql);
    read.set_consistency(consistency);
    read.set_load_balancing_policy(Some(SingleTargetLoadBalancingPolicy::new(NodeIdentifier::NodeAddress(node), None)));
    read
}
