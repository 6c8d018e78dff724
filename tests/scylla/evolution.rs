//! Schema changes, and ScyllaDB's `system_schema`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType, FieldSpec, TableSpec, UdtSpec};
use charybdis_core::prelude::*;
use charybdis_core::schema::NoteKind;
use futures::future::try_join_all;

use crate::{Result, connect_again, fails_with, keyspace_with, raw};

#[derive(Table, Debug, Clone, PartialEq, Default)]
#[cql(table = "products", partition_key(shop), clustering_key(id = desc), cdc(preimage = "full", ttl = 600))]
#[cql(
    compaction(class = "LeveledCompactionStrategy"),
    compression(class = "DeflateCompressor", chunk_length_in_kb = 8)
)]
struct Product {
    shop: i32,
    id: i32,
    #[cql(index)]
    maker: String,
    #[cql(index(local))]
    colour: String,
    #[cql(index, frozen)]
    path: Vec<i32>,
    #[cql(index)]
    tags: BTreeSet<String>,
    #[cql(index(keys))]
    sizes: BTreeMap<String, i32>,
}

#[derive(View, Debug, PartialEq)]
#[cql(base = Product, partition_key(maker), clustering_key(shop, id = desc), comment = "by maker")]
struct ProductByMaker {
    maker: String,
    shop: i32,
    id: i32,
}

#[derive(Table, Debug, Default)]
#[cql(table = "users", partition_key(id), cdc(preimage = "full"))]
struct User {
    id: i32,
    fax: Option<String>,
}

pub async fn a_schema_with_hidden_tables_and_other_syntax_is_in_sync() -> Result {
    let (db, schema) = (keyspace_with(true).await?, Schema::new().view::<ProductByMaker>());
    db.migrate(&schema).await?;
    db.table::<Product>().await?.insert(&Product { maker: "acme".into(), ..Product::default() }).await?;

    let listed =
        db.cql("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?").bind(db.keyspace().unwrap());
    let listed: Vec<_> = listed.rows::<(String,)>().await?.into_iter().map(|(name,)| name).collect();
    assert_eq!(listed, ["products", "products$paxos", "products_scylla_cdc_log"]);
    let plan = db.plan(&schema).await?;
    assert!(plan.is_empty() && plan.notes().is_empty(), "{plan}");

    #[derive(Table)]
    #[cql(table = "users", partition_key(id), cdc(enabled = false), compression())]
    struct Drifted {
        id: i32,
    }
    db.table::<User>().await?;
    let drifted = Schema::new().table::<Drifted>();
    assert_eq!(db.plan(&drifted).await?.notes().iter().filter(|note| note.kind == NoteKind::Drift).count(), 2);
    let altered = drifted.alter_option("users", "cdc").alter_option("users", "compression");
    assert_eq!(db.migrate(&altered).await?.changes().len(), 1);
    assert!(db.plan(&altered).await?.is_empty());
    Ok(())
}

pub async fn names_that_only_scylla_reserves_work() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(default), clustering_key(cast), compaction(class = "UnifiedCompactionStrategy"))]
    struct Awkward {
        default: i32,
        cast: i32,
        #[cql(index(local), lookup)]
        ann: String,
        unset: Vec<i32>,
    }
    let table = charybdis_testkit::database().await?.table::<Awkward>().await?;
    table.insert(&Awkward { default: 1, cast: 2, ann: "a".into(), unset: vec![] }).await?;
    table.patch((1, 2)).append(Awkward::UNSET, [3]).if_eq(Awkward::ANN, "a").await?;
    let stored = [Awkward { default: 1, cast: 2, ann: "a".into(), unset: vec![3] }];
    assert_eq!(table.find_by(Awkward::ANN, "a").within(1).await?, stored);
    assert_eq!(table.lookup(Awkward::BY_ANN, "a").await?, stored);
    Ok(())
}

/// Either change alone would give the table more time windows than the server allows.
pub async fn a_ttl_and_a_time_window_change_together() -> Result {
    let readings = |ttl: u32, unit: &str| {
        let mut table =
            TableSpec::new("readings").column(ColumnSpec::new("id", CqlType::Int, ColumnKind::PartitionKey));
        let window = [
            ("class", "TimeWindowCompactionStrategy"),
            ("compaction_window_unit", unit),
            ("compaction_window_size", "1"),
        ];
        table.options.compaction = Some(window.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        table.options.default_ttl = Some(ttl);
        Schema::new().spec(table).alter_option("readings", "default_ttl").alter_option("readings", "compaction")
    };
    let db = charybdis_testkit::database().await?;
    for schema in [readings(86_400, "HOURS"), readings(30 * 86_400, "DAYS"), readings(86_400, "HOURS")] {
        assert_eq!(db.migrate(&schema).await?.changes().len(), 1);
        assert!(db.plan(&schema).await?.is_empty());
    }
    Ok(())
}

pub async fn a_column_returns_under_cdc_preimages() -> Result {
    let db = charybdis_testkit::database().await?;
    db.table::<User>().await?;
    raw(&db, "ALTER TABLE {ks}.users DROP fax").await?;
    let users = db.table::<User>().await?;
    users.upsert(&User { id: 1, fax: Some("555".into()) }).await?;
    assert_eq!(users.get(1).await?.unwrap().fax.as_deref(), Some("555"));
    Ok(())
}

pub async fn a_timestamp_that_cdc_refuses_names_cdc() -> Result {
    for tablets in [false, true] {
        let users = keyspace_with(tablets).await?.table::<User>().await?;
        for time in [SystemTime::UNIX_EPOCH, SystemTime::now() + Duration::from_mins(1)] {
            fails_with(users.upsert(&User::default()).timestamp(time).await, ErrorKind::InvalidRequest, "CDC");
        }
    }
    Ok(())
}

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "address")]
struct Address {
    city: String,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "people", partition_key(id))]
struct Person {
    id: i32,
    visits: i32,
    home: Option<Address>,
}

fn with_more_fields(count: usize) -> Schema {
    let names = ["city".to_owned()].into_iter().chain((0..count).map(|number| format!("line{number}")));
    let fields = names.map(|name| FieldSpec::new(name, CqlType::Text));
    let mut people = Person::spec();
    people.columns[2].ty = CqlType::Udt(Arc::new(UdtSpec::new("address", fields)));
    Schema::new().spec(people)
}

pub async fn a_type_that_grows_never_reads_as_null() -> Result {
    let db = charybdis_testkit::database().await?;
    let (people, home) = (db.table::<Person>().await?, Some(Address { city: "Turin".into() }));
    people.upsert_all((0..16).map(|id| Person { id, visits: 0, home: home.clone() })).await?;
    let is_done = Cell::new(false);
    let traffic = try_join_all((0..16).map(async |id| -> Result {
        while !is_done.get() {
            assert_eq!(people.get(id).await?.unwrap().home, home);
            if id < 2 {
                assert_eq!(people.modify(id, |person| person.visits += 1).await?.home, home);
            }
        }
        Ok(())
    }));
    let migrations = async {
        let next_version = connect_again(&db).await?;
        for count in 1..=5 {
            next_version.migrate(&with_more_fields(count)).await?;
        }
        is_done.set(true);
        Ok(())
    };
    tokio::try_join!(traffic, migrations)?;
    let types =
        db.cql("SELECT type_name FROM system_schema.types WHERE keyspace_name = ?").bind(db.keyspace().unwrap());
    assert_eq!(types.rows::<(String,)>().await?, [("address".to_owned(),)], "no notice is left behind");
    Ok(())
}

pub async fn a_notice_from_a_dead_process_expires() -> Result {
    let db = charybdis_testkit::database().await?;
    let (people, homeless) = (db.table::<Person>().await?, Person { id: 1, visits: 0, home: None });
    people.upsert(&homeless).await?;
    raw(&db, "CREATE TYPE {ks}.charybdis_notice_1 (unused boolean)").await?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    fails_with(people.get(1).timeout(Duration::from_secs(2)).await, ErrorKind::Timeout, "migration");
    assert_eq!(people.get(1).await?, Some(homeless));

    db.migrate(&with_more_fields(1)).await?;
    assert!(raw(&db, "DROP TYPE {ks}.charybdis_notice_1").await.is_err(), "the next migration removes it");
    Ok(())
}
