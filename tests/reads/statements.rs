//! The statements that reads send.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Mutex;

use charybdis_core::prelude::*;
use charybdis_test_support::wire::{Answer, Middle, Proxy, Request, Upstream};

use crate::models::settled;

#[derive(Table, Debug, Clone)]
#[cql(table = "t", partition_key(p, q), clustering_key(a, b = desc))]
struct Wide {
    p: i32,
    #[cql(index)]
    q: i32,
    a: i32,
    b: i32,
    #[cql(index)]
    v: i32,
    w: i32,
    #[cql(index, index(keys), index(entries))]
    m: BTreeMap<i32, i32>,
}

#[derive(Table, Debug, Clone)]
#[cql(table = "s", partition_key(p), clustering_key(a))]
struct Shared {
    p: i32,
    a: i32,
    tags: BTreeSet<i32>,
    #[cql(static)]
    s: Option<i32>,
}

#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Middle for Recorder {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        if request.is_for_rows() {
            self.0.lock().unwrap().push(request.text().to_owned());
        }
        Answer::Reply(server.send(&request).await)
    }
}

#[tokio::test]
async fn every_read_sends_the_expected_statements() {
    let server = charybdis_testkit::server().await.unwrap();
    let (proxy, keyspace) = (Proxy::start(&server, Recorder::default()).await, server.fresh_keyspace_name());
    let db = proxy.builder(&keyspace).tablets(false).await.unwrap();
    let (t, s) = (db.table::<Wide>().await.unwrap(), db.table::<Shared>().await.unwrap());
    let row = |n| Wide { p: n / 4, q: 1, a: n / 2 % 2, b: n % 2, v: 1, w: 1, m: BTreeMap::from([(1, 1)]) };
    t.upsert_all((0..8).map(row)).await.unwrap();
    let searches = [
        |t| TableManager::find_by(t, Wide::V, 1),
        |t| TableManager::find_by(t, Wide::Q, 1),
        |t| TableManager::find_by(t, Wide::M, 1),
    ];
    for search in searches {
        settled(|| search(&t).count(), 8).await;
    }
    settled(|| t.find_by_key(Wide::M, 1).count(), 8).await;
    settled(|| t.find_by_entry(Wide::M, 1, 1).count(), 8).await;
    let (by_v, by_q, by_w) = (|| t.find_by(Wide::V, 1), || t.find_by(Wide::Q, 1), || t.scan().eq(Wide::W, 1));
    let cursors = [by_v().page(1, None), by_q().page(1, None), by_w().page(1, None)];
    let [in_v, in_q, in_w] =
        <[_; 3]>::try_from(futures::future::try_join_all(cursors).await.unwrap()).unwrap().map(|page| page.next);

    let mut snapshot = String::new();
    macro_rules! record {
        ($($read:expr;)+) => {$(
            proxy.0.lock().unwrap().clear();
            $read.await.unwrap();
            let mut sent = std::mem::take(&mut *proxy.0.lock().unwrap());
            // How often a statement is sent depends on where the server cuts its pages.
            let mut seen = BTreeSet::new();
            sent.retain(|text| seen.insert(text.clone()));
            let call: String = stringify!($read).split_whitespace().collect();
            writeln!(snapshot, "{call}\n  {}", sent.join("\n  ").replace(&keyspace, "ks")).unwrap();
        )+};
    }
    record! {
        t.get((0, 1, 0, 0));
        t.get((0, 1, 0, 0)).only((Wide::W, Wide::A));
        t.get((0, 1, 0, 0)).with_metadata();
        t.exists((0, 1, 0, 0));
        s.get_static(0, Shared::S);
        t.get_all([(0, 1, 0, 0), (0, 1, 1, 1)]);
        s.get_all([(0, 0), (0, 1)]);
        t.first((0, 1));
        s.first(0);
        t.select((0, 1));
        t.select((0, 1)).eq(Wide::A, 0).range(Wide::B, 0..2).limit(5);
        t.select((0, 1)).is_in(Wide::A, [0, 1]).range(Wide::B, ..=1).reverse();
        t.select((0, 1)).after_in_table_order((0, 1)).before_in_table_order((2, 0));
        t.select((0, 1)).count();
        s.select(0).count();
        t.find_by(Wide::V, 1).limit(5);
        t.find_by(Wide::V, 1).within((0, 1));
        t.find_by(Wide::M, 1).only(Wide::W);
        t.find_by_key(Wide::M, 1);
        t.find_by_entry(Wide::M, 1, 1);
        t.find_by(Wide::V, 1).page(99, in_v);
        t.find_by(Wide::Q, 1).page(99, in_q);
        t.scan();
        t.count();
        t.scan().range(Wide::W, 1..).eq(Wide::B, 1).eq(Wide::V, 1).eq(Wide::P, 1);
        s.scan().contains(Shared::TAGS, 1).eq(Shared::S, 1);
        t.scan().eq(Wide::W, 1).page(99, in_w);
    }
    insta::assert_snapshot!(if db.server().is_scylla() { "reads_on_scylla" } else { "reads_on_cassandra" }, snapshot);

    // Which partitions share a request depends on the cluster.
    t.get_all((0..500).map(|q| (0, q, 0, 0))).only(Wide::W).await.unwrap();
    let shared = r#"."t" WHERE "p" = ? AND "q" IN ? AND "a" = ? AND "b" = ? LIMIT ?"#;
    assert!(proxy.0.lock().unwrap().iter().any(|text| text.ends_with(shared)));
}
