//! Far more calls at once than a connection has stream ids.

use std::time::Duration;

use tokio::task::JoinSet;

use crate::saboteur::Fault;
use crate::{Item, Rig};

const CALLS: i32 = 100_000;
/// The default for each node.
const IN_FLIGHT: usize = 1024;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_hundred_thousand_calls_queue_and_all_complete() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    let nodes = charybdis_testkit::server().await.unwrap().nodes().len();
    let item = |n: i32| Item { shelf: n % 100, place: n, stock: 1 };
    // This is all that a waiting call holds, but for its values.
    assert!(size_of_val(&*faulty.upsert(&item(0)).into_future()) <= 5000);

    let trap = proxy.strike(Fault::Held, |_| true);
    let mut calls = JoinSet::new();
    for n in 0..CALLS {
        let table = faulty.clone();
        calls.spawn(async move { table.upsert(&item(n)).timeout(Duration::from_secs(600)).await });
    }
    trap.until_struck(IN_FLIGHT * nodes).await;
    drop(trap);
    while let Some(call) = calls.join_next().await {
        call.unwrap().unwrap();
    }
    assert_eq!(proxy.most_unanswered(), IN_FLIGHT * nodes);
    assert_eq!(direct.count().await.unwrap(), CALLS as u64);
}
