//! Many processes migrating one keyspace through different nodes.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType, FieldSpec, TableSpec, UdtSpec};
use charybdis_core::prelude::*;
use charybdis_testkit::Cluster;

use crate::Result;
use crate::processes::{Replica, finish, only_to, spawn};

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "address")]
struct AddressV1 {
    city: String,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct UserV1 {
    id: i32,
    home: AddressV1,
}

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "address")]
struct AddressV2 {
    zip: Option<i32>,
    city: String,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct UserV2 {
    id: i32,
    home: AddressV2,
    #[cql(index)]
    age: Option<i32>,
}

#[derive(Table)]
#[cql(partition_key(page))]
struct Hits {
    page: String,
    count: Counter,
}

fn version(number: u32) -> Schema {
    if number == 1 { Schema::new().table::<UserV1>() } else { Schema::new().table::<UserV2>().table::<Hits>() }
}

fn replicas(cluster: &Cluster, keyspace: &str, count: i32, version: u32, pinned: fn(i32) -> bool) -> Vec<Replica> {
    let replica =
        |(number, node)| Replica { number, version, keyspace: keyspace.into(), node, is_pinned: pinned(number) };
    (0..count).zip(cluster.nodes().iter().copied().cycle()).map(replica).collect()
}

/// Under Cassandra's lease each statement runs once. On ScyllaDB racers may each send an `IF NOT EXISTS`.
#[track_caller]
fn assert_sent(cluster: &Cluster, sent: usize, needed: RangeInclusive<usize>) {
    assert!(needed.contains(&sent) || (cluster.is_scylla() && sent > *needed.end()), "{sent} statements");
}

/// Asks each node by itself.
async fn assert_one_schema(cluster: &Cluster, keyspace: &str, schema: &Schema) -> Result {
    let mut versions = BTreeSet::new();
    for node in cluster.nodes() {
        let db = only_to(*node).keyspace(keyspace).await?;
        let plan = db.plan(schema).await?;
        assert!(plan.is_empty(), "on {node}: {plan}");
        let local = db.session().query_unpaged("SELECT schema_version FROM system.local", ()).await?;
        versions.insert(local.into_rows_result()?.single_row::<(Uuid,)>()?.0);
    }
    assert_eq!(versions.len(), 1);
    Ok(())
}

async fn write_and_read_v1(users: &TableManager<UserV1>, id: i32) -> Result {
    let user = UserV1 { id, home: AddressV1 { city: format!("city {id}") } };
    users.insert(&user).await?;
    users.upsert(&user).await?;
    assert_eq!(users.get(id).await?, Some(user));
    Ok(())
}

async fn serve(replica: Replica) -> Result {
    let (db, id) = (replica.start(&version(replica.version)).await?, replica.number);
    if replica.version == 1 {
        return write_and_read_v1(&db.table().await?, id).await;
    }
    let users = db.table::<UserV2>().await?;
    let mut user = users.get(id).await?.unwrap();
    assert_eq!((&user.home.city, user.home.zip), (&format!("city {id}"), None));
    (user.home.zip, user.age) = (Some(id), Some(id));
    users.upsert(&user).await?;
    assert_eq!(users.get(id).await?, Some(user));
    Ok(())
}

#[tokio::test]
async fn sixteen_processes_start_together_and_then_upgrade_under_traffic() -> Result {
    if let Some(replica) = Replica::current().await {
        return serve(replica).await;
    }
    let cluster = charybdis_testkit::cluster().await?;
    let keyspace = cluster.fresh_keyspace_name();
    let sixteen = |version| spawn(replicas(&cluster, &keyspace, 16, version, |number| number % 2 == 0));

    assert_sent(&cluster, finish(sixteen(1).await?).await?, 2..=2);
    assert_one_schema(&cluster, &keyspace, &version(1)).await?;

    let old = cluster.builder().keyspace(&keyspace).await?.table::<UserV1>().await?;
    let (rounds, upgraded) = (Cell::new(0), Cell::new(false));
    let traffic = async {
        while !upgraded.get() {
            write_and_read_v1(&old, 100 + rounds.replace(rounds.get() + 1)).await?;
        }
        Ok(())
    };
    let upgrade = async { finish(sixteen(2).await?).await.inspect(|_| upgraded.set(true)) };
    assert_sent(&cluster, tokio::try_join!(upgrade, traffic)?.0, 4..=4);
    assert!(rounds.get() > 1);
    assert_eq!(old.get(15).await?.unwrap().home.city, "city 15");
    assert_one_schema(&cluster, &keyspace, &version(2)).await
}

fn keyed(name: String) -> TableSpec {
    TableSpec::new(name).column(ColumnSpec::new("id", CqlType::Int, ColumnKind::PartitionKey))
}

fn with_fields(numbers: impl IntoIterator<Item = i32>) -> Schema {
    let names = ["first".to_owned()].into_iter().chain(numbers.into_iter().map(|number| format!("f{number}")));
    let fields = names.map(|name| FieldSpec::new(name, CqlType::Int));
    let shared = CqlType::Udt(Arc::new(UdtSpec::new("shared", fields)));
    Schema::new().spec(keyed("holder".into()).column(ColumnSpec::new("value", shared, ColumnKind::Regular)))
}

#[tokio::test]
async fn racing_additions_to_one_type_lose_no_field() -> Result {
    if let Some(replica) = Replica::current().await {
        return replica.start(&with_fields([replica.number])).await.map(drop);
    }
    let cluster = charybdis_testkit::cluster().await?;
    let db = cluster.database().await?;
    db.migrate(&with_fields([])).await?;
    let keyspace = db.keyspace().unwrap();
    assert_eq!(finish(spawn(replicas(&cluster, keyspace, 6, 1, |_| true)).await?).await?, 6);
    assert_one_schema(&cluster, keyspace, &with_fields(0..6)).await
}

#[tokio::test]
async fn a_killed_migration_is_finished_by_the_next() -> Result {
    const TABLES: usize = 12;
    let schema = (0..TABLES).fold(Schema::new(), |schema, number| schema.spec(keyed(format!("t{number}"))));
    if let Some(replica) = Replica::current().await {
        return replica.start(&schema).await.map(drop);
    }
    let cluster = charybdis_testkit::cluster().await?;
    let db = cluster.database().await?;
    let keyspace = db.keyspace().unwrap();
    let mut victim = spawn(replicas(&cluster, keyspace, 1, 1, |_| false)).await?.remove(0);
    while db.plan(&schema).await?.changes().len() > TABLES - 2 {
        assert_eq!(victim.try_wait()?, None);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    victim.kill().await?;

    let finished = finish(spawn(replicas(&cluster, keyspace, 3, 1, |_| false)).await?).await?;
    assert_sent(&cluster, finished, 1..=TABLES - 2);
    assert_one_schema(&cluster, keyspace, &schema).await
}

#[tokio::test]
async fn a_node_that_is_down_holds_up_no_migration() -> Result {
    let cluster = charybdis_testkit::cluster().await?;
    let db = cluster.database().await?;
    write_and_read_v1(&db.table().await?, 1).await?;
    // The node that coordinates DDL.
    let state = db.session().get_cluster_state();
    let first = state.get_nodes_info().iter().min_by_key(|node| node.host_id).unwrap().address.ip();
    let node = cluster.nodes().iter().position(|node| node.ip() == first).unwrap();

    cluster.kill(node).await?;
    let migrated = db.migrate(&version(2)).await;
    cluster.start(node).await?;
    migrated?;

    let after = cluster.builder().keyspace(db.keyspace().unwrap()).await?;
    assert_eq!(after.table::<UserV2>().await?.get(1).await?.unwrap().home.city, "city 1");
    assert_one_schema(&cluster, db.keyspace().unwrap(), &version(2)).await
}
