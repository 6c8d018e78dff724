//! The order of writes on three nodes, when the client's clock or the nodes' clocks are wrong.
//!
//! It needs `faketime` from libfaketime, so `cargo test` runs it only when asked: `cargo test --workspace --test clock`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use charybdis_core::prelude::*;
use charybdis_test_support::order::{self, Client, Way};
use tokio::process::Command;

const URL: &str = "CHARYBDIS_TEST_SKEWED_URL";
const CLOCK_FILE: &str = "FAKETIME_TIMESTAMP_FILE";

async fn libfaketime() -> String {
    let asked = Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).output().await;
    String::from_utf8(asked.expect("cannot run `faketime`: install libfaketime").stdout).unwrap().trim().to_owned()
}

/// The variables that leave a process's monotonic clock alone.
fn wall_clock_only(library: &str) -> [(&str, &str); 3] {
    [("LD_PRELOAD", library), ("FAKETIME_DONT_FAKE_MONOTONIC", "1"), ("FAKETIME_FORCE_MONOTONIC_FIX", "0")]
}

/// Runs itself again as a child, so that the servers keep the true time.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn order_holds_while_the_clients_clock_is_wrong_and_steps() {
    if let (Ok(url), Ok(clock_file)) = (env::var(URL), env::var(CLOCK_FILE)) {
        return as_child(&url, &clock_file).await;
    }
    let (cluster, folder) = (charybdis_testkit::cluster().await.unwrap(), tempfile::tempdir().unwrap());
    let url = cluster.url(cluster.database().await.unwrap().keyspace().unwrap());
    let clock_file = folder.path().join("clock");
    fs::write(&clock_file, "+10").unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg("the_clients_clock").envs(wall_clock_only(&libfaketime().await)).env("FAKETIME_NO_CACHE", "1");
    let ended = child.env(CLOCK_FILE, clock_file).env(URL, url).output().await.unwrap();
    let output = String::from_utf8_lossy(&ended.stdout) + String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.success() && output.contains("1 passed"), "{output}");
}

async fn as_child(url: &str, clock_file: &str) {
    let db = Database::connect(url).await.unwrap();
    let keep_stepping = async {
        for seconds in [10, -10].into_iter().cycle() {
            let next = format!("{clock_file}.next");
            fs::write(&next, format!("{seconds:+}")).and_then(|()| fs::rename(next, clock_file)).unwrap();
            let before = micros_now();
            let theirs = db.cql("SELECT toUnixTimestamp(now()) FROM system.local").first::<(i64,)>().await.unwrap();
            let expected = (theirs.unwrap().0 + 1000 * seconds) * 1000;
            assert!((before - 500_000..micros_now() + 500_000).contains(&expected), "the clock is not {seconds} s off");
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    };
    tokio::select! {
        () = order::check([&db, &db], 6) => {}
        () = keep_stepping => {}
    }
}

fn micros_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as i64
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn order_holds_while_the_nodes_clocks_differ() {
    let (cluster, library) = (charybdis_testkit::cluster().await.unwrap(), libfaketime().await);
    let keyspace = cluster.database().await.unwrap().keyspace().unwrap().to_owned();
    Client::new(&cluster.builder().keyspace(&keyspace).await.unwrap()).await;
    let set_clock = async |node, offset| {
        let variables = [&wall_clock_only(&library)[..], &[("FAKETIME", offset)]].concat();
        cluster.restart_with(node, &variables).await.unwrap();
    };
    set_clock(1, "+0.005").await;
    set_clock(2, "-0.005").await;
    let db = cluster.builder().keyspace(&keyspace).await.unwrap();
    order::check([&db, &db], 2).await;

    // A clock that is far ahead gives its time to no write.
    set_clock(2, "+30").await;
    let db = cluster.builder().keyspace(&keyspace).await.unwrap();
    let client = Client::new(&db).await;
    for id in 1_000_000..1_000_020 {
        client.write(Way::Upsert, id, 0).await.unwrap();
        client.write(Way::Update, id, 1).await.unwrap();
        let select = db.cql("SELECT WRITETIME(value) FROM {keyspace}.register WHERE id = ?").bind(id);
        assert!(select.first::<(i64,)>().await.unwrap().unwrap().0 < micros_now() + 1_000_000);
    }
    for node in [1, 2] {
        cluster.stop(node).await.unwrap();
    }
}
