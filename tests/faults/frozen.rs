//! Three real nodes, of which one stops answering, or all are slow.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_test_support::order::{Client, Way};
use charybdis_test_support::wire::{Answer, Middle, Proxy, Request, Upstream};
use futures::future::try_join_all;

/// Shorter than the driver takes to give up on a connection, so a call that waits for the frozen node fails.
const DEADLINE: Duration = Duration::from_secs(6);
const REGISTERS: std::ops::Range<i32> = 0..90;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_frozen_node_stalls_no_call_and_undoes_no_write() {
    let cluster = charybdis_testkit::cluster().await.unwrap();
    let db = cluster.database().await.unwrap();
    let keyspace = db.keyspace().unwrap();
    let patient = Client::new(&db).await;
    try_join_all(REGISTERS.map(|id| patient.write(Way::Upsert, id, 3))).await.unwrap();
    patient.write(Way::Update, 0, 3).await.unwrap();
    // Of its statements, only the upsert is prepared when the node freezes.
    let client = Client::new(&cluster.builder().keyspace(keyspace).timeout(DEADLINE).await.unwrap()).await;
    try_join_all(REGISTERS.map(|id| client.write(Way::Upsert, id, 3))).await.unwrap();

    cluster.freeze(0).await.unwrap();
    let write_twice = async |id| {
        client.write(Way::Upsert, id, 2).await?;
        client.write([Way::Upsert, Way::BlindPatch, Way::Bulk][id as usize % 3], id, 1).await?;
        client.read(id, Consistency::LocalQuorum).await
    };
    assert_eq!(try_join_all(REGISTERS.map(write_twice)).await.unwrap(), [Some(1); 90]);
    let update = async |client: &Client, id| match client.write(Way::Update, id, 1).await {
        // A healthy Cassandra coordinator can itself wait for the frozen replica, until it sees that one as down.
        Err(error) if !db.server().is_scylla() && error.to_string().contains("did not answer the coordinator") => {
            Ok(())
        }
        outcome => outcome,
    };
    try_join_all((0..9).map(|id| update(&client, id))).await.unwrap();

    let newcomer = Client::new(&cluster.builder().keyspace(keyspace).await.unwrap()).await;
    newcomer.write(Way::Upsert, 10, 1).await.unwrap();
    update(&newcomer, 10).await.unwrap();

    cluster.thaw(0).await.unwrap();
    let reader = Client::new(&cluster.builder().keyspace(keyspace).await.unwrap()).await;
    assert_eq!(try_join_all(REGISTERS.map(|id| reader.read(id, Consistency::All))).await.unwrap(), [Some(1); 90]);
}

/// Delays every request alike, and counts those for rows.
#[derive(Default)]
struct Overloaded {
    is_slow: AtomicBool,
    requests: AtomicUsize,
}

impl Middle for Overloaded {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        self.requests.fetch_add(request.is_for_rows().into(), SeqCst);
        if self.is_slow.load(SeqCst) {
            tokio::time::sleep(Duration::from_millis(900)).await;
        }
        Answer::Reply(server.send(&request).await)
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_cluster_that_is_slow_throughout_gets_few_extra_requests() {
    let cluster = charybdis_testkit::cluster().await.unwrap();
    let (direct, proxy) = (cluster.database().await.unwrap(), Proxy::start(&cluster, Overloaded::default()).await);
    Client::new(&direct).await;
    let client = Client::new(&proxy.builder(direct.keyspace().unwrap()).await.unwrap()).await;
    let write_and_read = async |id| {
        client.write(Way::Upsert, id, 1).await?;
        client.read(id, Consistency::LocalQuorum).await
    };
    write_and_read(0).await.unwrap();
    proxy.is_slow.store(true, SeqCst);
    try_join_all((1..500).map(write_and_read)).await.unwrap();
    assert!((1000..1020).contains(&proxy.requests.load(SeqCst)), "{:?} requests", proxy.requests);
}
