//! Two datacenters, and sessions that users built themselves.

use std::collections::BTreeSet;

use charybdis_core::prelude::*;
use charybdis_core::scylla::client::session_builder::SessionBuilder;
use charybdis_testkit::{Cluster, Topology};
use futures::future::try_join_all;

use crate::Result;

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id), never_expires)]
struct Seat {
    id: i32,
    taken: i32,
}

async fn two_datacenters() -> Result<Cluster> {
    let topology = Topology::new().datacenter("east", &["r1", "r2"]).datacenter("west", &["r1"]);
    Ok(charybdis_testkit::scylla_cluster(topology).await?)
}

fn own_session(cluster: &Cluster) -> SessionBuilder {
    SessionBuilder::new().known_nodes_addr(cluster.nodes())
}

/// The node that coordinates a write of this partition. A time-based UUID ends in a number of the node that made it.
async fn coordinator(db: &Database, id: i32) -> Result<Vec<u8>> {
    db.cql("CREATE TABLE IF NOT EXISTS {keyspace}.marks (id int PRIMARY KEY, mark timeuuid)").await?;
    db.cql("INSERT INTO {keyspace}.marks (id, mark) VALUES (?, now())").bind(id).consistency(Consistency::All).await?;
    let mark = db.cql("SELECT mark FROM {keyspace}.marks WHERE id = ?").bind(id).first::<(Timeuuid,)>().await?;
    Ok(Uuid::from(mark.unwrap().0).as_bytes()[10..].to_vec())
}

pub async fn conditional_writes_have_one_winner_across_datacenters() -> Result {
    let cluster = two_datacenters().await?;
    let keyspace = cluster.fresh_keyspace_name();
    let open = async |datacenter| {
        let builder = cluster.builder().datacenter(datacenter).keyspace(&keyspace);
        builder.replication(Replication::factor(1)).await?.table::<Seat>().await
    };
    let (east, west) = (open("east").await?, open("west").await?);
    for id in 0..40 {
        let seat = Seat { id, taken: 0 };
        let (one, other) = tokio::join!(east.insert(&seat).into_future(), west.insert(&seat).into_future());
        assert!(one.is_err() || other.is_err(), "both inserts won");
    }
    // Under contention a Paxos round can end unknown, and may then have counted.
    let count_up = async |seats: &TableManager<Seat>| -> Result<i32> {
        let mut known = 0;
        for _ in 0..20 {
            match seats.modify(0, |seat| seat.taken += 1).await {
                Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {}
                outcome => known += outcome.map(|_| 1)?,
            }
        }
        Ok(known)
    };
    let known: i32 = try_join_all([count_up(&east), count_up(&west)]).await?.iter().sum();
    let taken = east.get(0).consistency(Consistency::Serial).await?.unwrap().taken;
    assert!(known > 20 && (known..=40).contains(&taken), "{taken} of {known}");
    Ok(())
}

pub async fn a_session_keeps_to_the_named_datacenter() -> Result {
    let cluster = two_datacenters().await?;
    let error = Database::from_session(own_session(&cluster).build().await?).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Connect && error.to_string().contains("name the local datacenter"), "{error}");

    // Only the west has the rows, so a local quorum fails on any coordinator in the east.
    let keyspace = cluster.fresh_keyspace_name();
    let sessions = [
        (own_session(&cluster), Some("west")),
        (own_session(&cluster).prefer_datacenter("east".into()), Some("west")),
        (own_session(&cluster).prefer_datacenter("west".into()), None),
    ];
    for (taken, (session, named)) in (0..).zip(sessions) {
        let builder =
            named.into_iter().fold(Database::from_session(session.build().await?), |it, name| it.datacenter(name));
        let db = builder.keyspace(&keyspace).replication(Replication::datacenters([("west", 1)])).await?;
        let (seats, mut coordinators) = (db.table::<Seat>().await?, BTreeSet::new());
        for id in 0..10 {
            seats.upsert(&Seat { id, taken }).await?;
            assert_eq!(seats.get(id).await?, Some(Seat { id, taken }));
            coordinators.insert(coordinator(&db, id).await?);
        }
        assert_eq!((seats.count().await?, coordinators.len()), (10, 1));
    }
    Ok(())
}

/// Writes take their coordinator's clock, so a second coordinator can put them out of order.
pub async fn a_session_without_metadata_keeps_one_coordinator() -> Result {
    let cluster = charybdis_testkit::cluster().await?;
    for tablets in [false, true] {
        let session = own_session(&cluster).fetch_schema_metadata(false).build().await?;
        let builder = Database::from_session(session).keyspace(cluster.fresh_keyspace_name());
        let (db, mut all) = (builder.replication(Replication::factor(3)).tablets(tablets).await?, BTreeSet::new());
        for id in 0..8 {
            let first = coordinator(&db, id).await?;
            for _ in 0..5 {
                assert_eq!(coordinator(&db, id).await?, first);
            }
            all.insert(first);
        }
        assert!(all.len() > 1, "the marks do not tell nodes apart");
    }
    Ok(())
}
