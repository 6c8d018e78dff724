//! What opening a table sends, and what it refuses.

use charybdis_core::prelude::*;
use charybdis_test_support::wire::Request;

use crate::Item;
use crate::saboteur::Saboteur;

fn is_ddl(request: &Request) -> bool {
    ["CREATE", "ALTER", "DROP"].iter().any(|verb| request.text().starts_with(verb))
}

#[tokio::test]
async fn opening_after_a_migration_reads_the_schema_no_further() {
    let (direct, proxy) = (charybdis_testkit::database().await.unwrap(), Saboteur::proxy().await);
    let names = || (0..5).map(|number| format!("items_{number}"));
    let schema = names().fold(Schema::new(), Schema::table_named::<Item>);
    direct.migrate(&schema).await.unwrap();

    let db = proxy.builder(direct.keyspace().unwrap()).await.unwrap();
    // The driver reads the schema too, but does not name this keyspace.
    let named = format!("keyspace_name = '{}'", direct.keyspace().unwrap());
    let is_ours = move |request: &Request| request.text().contains(&named);
    let schema_reads = proxy.trap(is_ours, |_, _| None);
    db.migrate(&schema).await.unwrap();
    let to_migrate = schema_reads.seen();
    for name in names().cycle().take(50) {
        assert_eq!(db.open_named::<Item>(&name).await.unwrap().name(), name);
    }
    assert!(to_migrate > 0 && schema_reads.seen() == to_migrate, "{to_migrate}, then {}", schema_reads.seen());
}

#[tokio::test]
async fn opening_creates_nothing() {
    #[derive(Table, Debug)]
    #[cql(table = "item", partition_key(shelf), clustering_key(place), never_expires)]
    struct Wider {
        shelf: i32,
        place: i32,
        stock: i32,
        note: Option<String>,
    }
    let (direct, proxy) = (charybdis_testkit::database().await.unwrap(), Saboteur::proxy().await);
    let db = proxy.builder(direct.keyspace().unwrap()).replication(Replication::factor(1)).await.unwrap();
    let ddl = proxy.trap(is_ddl, |_, _| None);
    let refusal = |error: charybdis_core::Error| (error.kind() == ErrorKind::Schema).then(|| error.to_string());

    let mistyped = db.with_keyspace("no_such_tenant").unwrap().open::<Item>().await.unwrap_err();
    assert!(refusal(mistyped).unwrap().contains("keyspace `no_such_tenant` does not exist"));
    assert!(refusal(db.open::<Item>().await.unwrap_err()).unwrap().contains("create table item"));

    // Another process migrates, after this one has read the schema.
    direct.table::<Item>().await.unwrap();
    assert_eq!(db.open::<Item>().await.unwrap().count().await.unwrap(), 0);
    assert!(refusal(db.open::<Wider>().await.unwrap_err()).unwrap().contains("add column note"));
    assert_eq!(ddl.seen(), 0);
}
