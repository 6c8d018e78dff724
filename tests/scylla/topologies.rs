//! The test kit's shards, racks and datacenters, which only a native ScyllaDB has.

use std::collections::BTreeMap;

use charybdis_core::prelude::*;
use charybdis_testkit::{Server, Topology};

use crate::Result;

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct Note {
    id: i32,
    #[cql(index)]
    topic: String,
}

/// The datacenter, rack and number of shards of each node, as a driver learns them.
async fn placements(server: &Server) -> Result<Vec<String>> {
    let cluster = server.builder().await?.session().get_cluster_state();
    assert_eq!(cluster.get_nodes_info().len(), server.nodes().len());
    let describe = |address: &std::net::SocketAddr| {
        let node = cluster.get_nodes_info().iter().find(|node| node.address.ip() == address.ip())?;
        Some(format!("{}/{} x{}", node.datacenter.as_ref()?, node.rack.as_ref()?, node.sharder()?.nr_shards))
    };
    Ok(server.nodes().iter().map(describe).collect::<Option<_>>().ok_or("the driver does not know a node")?)
}

async fn store_an_indexed_note(db: &Database) -> Result {
    let (notes, note) = (db.table::<Note>().await?, Note { id: 1, topic: "racks".into() });
    notes.upsert(&note).consistency(Consistency::All).await?;
    assert_eq!(notes.get(1).await?, Some(note));
    Ok(())
}

pub async fn a_single_node_has_two_shards() -> Result {
    let server = charybdis_testkit::private_server().await?;
    assert_eq!(placements(&server).await?, ["datacenter1/rack1 x2"]);
    Ok(())
}

pub async fn the_cluster_has_three_racks_and_so_allows_an_index_on_tablets() -> Result {
    let cluster = charybdis_testkit::cluster().await?;
    assert_eq!(placements(&cluster).await?, ["datacenter1/rack1 x2", "datacenter1/rack2 x2", "datacenter1/rack3 x2"]);
    let builder = cluster.builder().keyspace(cluster.fresh_keyspace_name());
    store_an_indexed_note(&builder.replication(Replication::factor(3)).tablets(true).await?).await
}

pub async fn two_datacenters_have_a_copy_in_each_rack() -> Result {
    let topology = Topology::new().datacenter("west", &["r1", "r2", "r1"]).datacenter("east", &["r1"]);
    let cluster = charybdis_testkit::scylla_cluster(topology).await?;
    assert_eq!(placements(&cluster).await?, ["west/r1 x1", "west/r2 x1", "west/r1 x1", "east/r1 x1"]);

    let db = cluster.database().await?;
    store_an_indexed_note(&db).await?;
    let keyspace = db.keyspace().ok_or("no keyspace")?;
    let select = format!("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = '{keyspace}'");
    let (copies,) = db.cql(select).first::<(BTreeMap<String, String>,)>().await?.ok_or("no keyspace")?;
    assert_eq!((copies["west"].as_str(), copies["east"].as_str()), ("2", "1"));

    let child = Database::connect(cluster.url(keyspace)).await?;
    assert_eq!(child.cql("SELECT data_center FROM system.local").first().await?, Some(("west".to_owned(),)));
    Ok(())
}

pub async fn an_added_node_serves_and_is_not_passed_on() -> Result {
    let topology = || Topology::new().datacenter("east", &["r1"]).shards(2);
    let mut cluster = charybdis_testkit::scylla_cluster(topology()).await?;
    cluster.freeze(0).await?;
    assert!(cluster.add_node("east", "r2").await.is_err_and(|error| error.to_string().contains("start or thaw")));
    cluster.thaw(0).await?;

    assert_eq!(cluster.add_node("east", "r2").await?, 1);
    assert_eq!(placements(&cluster).await?, ["east/r1 x2", "east/r2 x2"]);
    store_an_indexed_note(&cluster.database().await?).await?;
    drop(cluster);

    let cluster = charybdis_testkit::scylla_cluster(topology()).await?;
    assert_eq!(placements(&cluster).await?, ["east/r1 x2"]);
    Ok(())
}
