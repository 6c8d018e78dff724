//! Starting on a keyspace with tablets.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use charybdis_core::prelude::*;
use charybdis_core::schema::BlockerKind;
use charybdis_test_support::wire::{Answer, ErrorCode, Middle, Proxy, Reply, Request, Upstream};
use charybdis_testkit::Topology;
use futures::future::try_join_all;

use crate::{Result, fails_with, raw};

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct Plain {
    id: i32,
}

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct Member {
    id: i32,
    #[cql(index)]
    name: String,
}

pub async fn racing_starters_all_insert_and_search() -> Result {
    let server = charybdis_testkit::server().await?;
    let keyspace = server.fresh_keyspace_name();
    let start = async |id| -> Result {
        let builder = server.builder().keyspace(&keyspace).replication(Replication::factor(1)).tablets(true);
        let members = builder.await?.table::<Member>().await?;
        assert_eq!(members.find_by(Member::NAME, "nobody").await?, []);
        Ok(members.insert(&Member { id, name: "ada".into() }).await?)
    };
    try_join_all((0..32).map(start)).await?;
    assert_eq!(server.builder().keyspace(keyspace).await?.table::<Member>().await?.count().await?, 32);
    Ok(())
}

/// Times out the first Paxos round, as a server does that is slow to create the Paxos table.
#[derive(Default)]
struct SlowPaxos(AtomicBool);

impl Middle for SlowPaxos {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        let is_write = request.is_for_rows() && request.text().contains(" IF ");
        let reply = server.send(&request).await;
        Answer::Reply(match (is_write || request.prepares_paxos()) && !self.0.swap(true, SeqCst) {
            true => Reply::error(if is_write { ErrorCode::WriteTimeout } else { ErrorCode::ReadTimeout }, "timed out"),
            false => reply,
        })
    }
}

pub async fn a_slow_first_paxos_round_puts_no_write_in_doubt() -> Result {
    let server = charybdis_testkit::server().await?;
    let proxy = Proxy::start(&server, SlowPaxos::default()).await;
    let db = proxy.builder(&server.fresh_keyspace_name()).tablets(true).await?;
    db.table::<Plain>().await?.insert(&Plain { id: 1 }).await?;
    assert!(proxy.0.load(SeqCst));
    Ok(())
}

pub async fn a_factor_that_the_racks_rule_out_blocks_the_plan() -> Result {
    let cluster = charybdis_testkit::scylla_cluster(Topology::new().datacenter("east", &["r1", "r1", "r2"])).await?;
    let with_factor = async |factor| {
        let builder = cluster.builder().keyspace(cluster.fresh_keyspace_name());
        builder.replication(Replication::factor(factor)).tablets(true).await
    };
    let (db, both) = (with_factor(3).await?, Schema::new().table::<Plain>().table::<Member>());
    let error = db.migrate(&both).await.unwrap_err();
    assert_eq!(error.plan().unwrap().blockers()[0].kind, BlockerKind::Unsupported);
    assert!(error.to_string().contains("needs 1 or its number of racks, 2"), "{error}");
    assert_eq!(db.migrate(&Schema::new().table::<Plain>()).await?.changes().len(), 1, "nothing was created");

    fails_with(with_factor(4).await?.table::<Plain>().await, ErrorKind::Schema, "more than its 3 nodes");
    for factor in [1, 2] {
        with_factor(factor).await?.migrate(&both).await?;
    }
    Ok(())
}

pub async fn tablets_are_used_where_the_operator_enforces_them() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let admin = server.database().await?;
    let set_mode = async |mode: &str| {
        raw(&admin, &format!("UPDATE system.config SET value = '{mode}' WHERE name = 'tablets_mode_for_new_keyspaces'"))
            .await
    };
    let new = || Database::connect(server.url(&server.fresh_keyspace_name())).replication(Replication::factor(1));
    set_mode("enforced").await?;
    let (declined, left_open) = (new().tablets(false).await, new().await);
    set_mode("enabled").await?;

    fails_with(declined, ErrorKind::Schema, "tablets are enforced");
    Ok(left_open?.table::<Plain>().await?.insert(&Plain { id: 1 }).await?)
}

/// Counts the requests for rows.
struct Counting {
    may_read_tablets: bool,
    requests: AtomicUsize,
}

impl Middle for Counting {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        self.requests.fetch_add(request.is_for_rows().into(), SeqCst);
        Answer::Reply(match self.may_read_tablets || !request.text().contains("system.tablets") {
            true => server.send(&request).await,
            false => Reply::error(ErrorCode::Unauthorized, "forged by the test"),
        })
    }
}

pub async fn a_new_process_sends_batches_from_its_first_request() -> Result {
    let (server, direct) = (charybdis_testkit::server().await?, crate::keyspace_with(true).await?);
    let (stored, rows) = (direct.table::<Plain>().await?, || (0..5000).map(|id| Plain { id }));
    for (may_read_tablets, most) in [(true, 150), (false, 300)] {
        let proxy = Proxy::start(&server, Counting { may_read_tablets, requests: AtomicUsize::new(0) }).await;
        proxy.builder(stored.keyspace()).await?.open::<Plain>().await?.upsert_all(rows()).await?;
        assert!(proxy.requests.load(SeqCst) < most, "{:?} requests", proxy.requests);
        assert_eq!(stored.count().await?, 5000);
    }
    Ok(())
}
