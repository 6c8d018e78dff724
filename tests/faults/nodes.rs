//! Three real nodes, of which one is killed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use charybdis_core::Result;
use charybdis_core::prelude::*;
use charybdis_test_support::order;
use futures::future::join_all;

use crate::Item;
use crate::verbs::Visits;

const WORKERS: i32 = 6;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn writes_awaited_in_order_take_effect_in_order() {
    let cluster = charybdis_testkit::cluster().await.unwrap();
    let db = cluster.database().await.unwrap();
    order::check([&db, &db], 6).await;
}

/// What one worker knows of its shelf.
#[derive(Debug, Default)]
struct Ledger {
    written: i32,
    /// The changes that were acknowledged, and those whose outcome is unknown.
    modified: (i32, i32),
    counted: (i32, i32),
}

fn tally<T>(outcome: Result<T>, (done, unknown): &mut (i32, i32)) {
    match outcome {
        Ok(_) => *done += 1,
        Err(error) if error.kind() == ErrorKind::OutcomeUnknown => *unknown += 1,
        Err(error) => panic!("{error:?}"),
    }
}

struct Load {
    items: TableManager<Item>,
    visits: TableManager<Visits>,
    rounds: AtomicUsize,
    stop: AtomicBool,
}

impl Load {
    /// Place 0 of the shelf counts by `modify`; each round fills three more.
    async fn work(&self, shelf: i32) -> Ledger {
        let (mut ledger, item) = (Ledger::default(), |place| Item { shelf, place, stock: place });
        self.items.upsert(&item(0)).await.unwrap();
        while !self.stop.load(SeqCst) {
            let next = ledger.written + 1;
            self.items.upsert(&item(next)).await.unwrap();
            self.items.upsert_all([item(next + 1), item(next + 2)]).await.unwrap();
            ledger.written += 3;
            assert_eq!(self.items.get((shelf, next)).await.unwrap(), Some(item(next)));
            assert_eq!(self.items.select(shelf).range(Item::PLACE, next..).await.unwrap().len(), 3);
            tally(self.items.modify((shelf, 0), |item| item.stock += 1).await, &mut ledger.modified);
            tally(self.visits.increment(shelf.to_string(), Visits::HITS, 1).await, &mut ledger.counted);
            self.rounds.fetch_add(1, SeqCst);
        }
        ledger
    }

    async fn go_on_for(&self, rounds: usize) {
        let target = self.rounds.load(SeqCst) + rounds;
        while self.rounds.load(SeqCst) < target {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn audit(&self, ledgers: &[Ledger]) {
        let rows = self.items.scan().await.unwrap();
        for (shelf, ledger) in (0..).zip(ledgers) {
            let allows = |(done, unknown): (i32, i32), found: i32| (done..=done + unknown).contains(&found);
            let filled = rows.iter().filter(|row| row.shelf == shelf && row.place > 0).map(|row| row.stock);
            assert!(filled.eq(1..=ledger.written), "shelf {shelf} after {ledger:?}");
            let modified = self.items.get((shelf, 0)).serial().await.unwrap().unwrap().stock;
            assert!(allows(ledger.modified, modified), "{modified} after {ledger:?}");
            let counted = self.visits.get(shelf.to_string()).await.unwrap().unwrap().hits.0;
            assert!(allows(ledger.counted, counted as i32), "{counted} after {ledger:?}");
        }
    }
}

/// With one copy of each row and a node down, a counter batch finds too few replicas. Cassandra has made some
/// increments by then.
async fn count_partly(db: &Database, visits: &TableManager<Visits>) {
    let deadline = Duration::from_millis(300);
    for round in 0..100 {
        let owners: Vec<_> = (0..20).map(|n| format!("{round} {n}")).collect();
        let increments = owners.iter().map(|owner| visits.increment(owner, Visits::HITS, 1));
        let error = increments.fold(db.counter_batch(), |batch, it| batch.with(it)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
        let found = join_all(owners.iter().map(|owner| visits.get(owner).timeout(deadline).into_future())).await;
        let counts: Vec<_> = found.into_iter().flatten().flatten().map(|visits| visits.hits.0).collect();
        assert!(counts.iter().all(|count| *count == 1), "{counts:?}");
        if error.to_string().contains("live replicas") && (!counts.is_empty() || db.server().is_scylla()) {
            return;
        }
    }
    panic!("the cluster never said that it had too few replicas");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn losing_one_node_of_three_loses_no_write_and_fails_no_read() {
    let cluster = charybdis_testkit::cluster().await.unwrap();
    let (db, single_copy) = (cluster.database().await.unwrap(), crate::without_tablets(&cluster).await);
    let lone_visits = single_copy.table().await.unwrap();
    let (items, visits) = (db.table().await.unwrap(), db.table().await.unwrap());
    let load = Load { items, visits, rounds: AtomicUsize::new(0), stop: AtomicBool::new(false) };

    let outage = async {
        load.go_on_for(60).await;
        cluster.kill(1).await.unwrap();
        load.go_on_for(120).await;
        load.stop.store(true, SeqCst);
    };
    let (ledgers, ()) = tokio::join!(join_all((0..WORKERS).map(|shelf| load.work(shelf))), outage);
    load.audit(&ledgers).await;
    count_partly(&single_copy, &lone_visits).await;

    cluster.start(1).await.unwrap();
    load.audit(&ledgers).await;
}
