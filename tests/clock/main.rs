//! The order of writes on three nodes, when the client's clock or the nodes' clocks are wrong.
//!
//! It needs Linux and a C23 compiler, so `cargo test` runs it only when asked: `cargo test --workspace --test clock`.

use std::collections::BTreeSet;
use std::env;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use charybdis_core::prelude::*;
use charybdis_test_support::order::{self, Client, Way};
use tempfile::TempPath;
use tokio::process::Command;

const URL: &str = "CHARYBDIS_TEST_SKEWED_URL";

/// Builds the library that gives a process a wrong clock.
async fn wrong_clock() -> TempPath {
    let library = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().into_temp_path();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/clock/wrong_clock.c");
    let built = Command::new("cc").args(["-std=gnu23", "-O2", "-shared", "-fPIC", source, "-o"]).arg(&library).status();
    assert!(built.await.expect("cannot run `cc`").success());
    library
}

/// Runs itself again as a child, so that the servers keep the true time.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn order_holds_while_the_clients_clock_is_wrong_and_steps() {
    if let Ok(url) = env::var(URL) {
        return as_child(&url).await;
    }
    let (cluster, library) = (charybdis_testkit::cluster().await.unwrap(), wrong_clock().await);
    let url = cluster.url(cluster.database().await.unwrap().keyspace().unwrap());
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg("the_clients_clock").env("LD_PRELOAD", &library).env(URL, url);
    let ended = child.envs([("CLOCK_SHIFT_MICROS", "10000000"), ("CLOCK_FLIP_SECONDS", "1")]).output().await.unwrap();
    let output = String::from_utf8_lossy(&ended.stdout) + String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success() && output.contains("1 passed"), "{output}");
}

async fn as_child(url: &str) {
    let db = Database::connect(url).await.unwrap();
    let until_seen_both_ways = async {
        let mut seconds_off = BTreeSet::new();
        while !seconds_off.is_superset(&[-10, 10].into()) {
            let (theirs,) =
                db.cql("SELECT toUnixTimestamp(now()) FROM system.local").first::<(i64,)>().await.unwrap().unwrap();
            seconds_off.insert((micros_now() / 1000 - theirs + 500).div_euclid(1000));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let (seen, ()) =
        tokio::join!(tokio::time::timeout(Duration::from_secs(30), until_seen_both_ways), order::check([&db, &db], 6));
    seen.expect("the clock was not 10 seconds off");
}

fn micros_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as i64
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn order_holds_while_the_nodes_clocks_differ() {
    let (cluster, library) = (charybdis_testkit::cluster().await.unwrap(), wrong_clock().await);
    let keyspace = cluster.database().await.unwrap().keyspace().unwrap().to_owned();
    let first = Client::new(&cluster.builder().keyspace(&keyspace).await.unwrap()).await;
    first.write(Way::DeleteAndInsert, 2_000_000, 0).await.unwrap();
    let set_clock = async |node, micros| {
        let variables = [("LD_PRELOAD", library.to_str().unwrap()), ("CLOCK_SHIFT_MICROS", micros)];
        cluster.restart_with(node, &variables).await.unwrap();
    };
    set_clock(1, "5000").await;
    set_clock(2, "-5000").await;
    let db = cluster.builder().keyspace(&keyspace).await.unwrap();
    order::check([&db, &db], 2).await;

    // A clock that is far ahead gives its time to no write. Much further, and Cassandra would not take the node back.
    set_clock(2, "500000").await;
    let db = cluster.builder().keyspace(&keyspace).await.unwrap();
    let client = Client::new(&db).await;
    let time =
        async || db.cql("SELECT toUnixTimestamp(now()) FROM system.local").first::<(i64,)>().await.unwrap().unwrap().0;
    let until_seen = async { while time().await * 1000 < micros_now() + 300_000 {} };
    tokio::time::timeout(Duration::from_secs(30), until_seen).await.expect("no node's clock is ahead");
    for id in 1_000_000..1_000_020 {
        client.write(Way::Upsert, id, 0).await.unwrap();
        client.write(Way::Update, id, 1).await.unwrap();
        let select = db.cql("SELECT WRITETIME(value) FROM {keyspace}.register WHERE id = ?").bind(id);
        assert!(select.first::<(i64,)>().await.unwrap().unwrap().0 < micros_now() + 100_000);
    }
    for node in [1, 2] {
        cluster.stop(node).await.unwrap();
    }
}
