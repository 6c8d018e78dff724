//! Roles that have permissions on their own keyspace only.

use charybdis_core::prelude::*;
use charybdis_testkit::SecuredServer;

use crate::{Result, by_hand, describe, eventually, keyed};

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct Note {
    id: i32,
    #[cql(index)]
    topic: String,
}

#[derive(View, Debug, PartialEq)]
#[cql(base = Note, partition_key(topic), clustering_key(id))]
struct Topics {
    topic: String,
    id: i32,
}

/// Connects as a new role that has only these permissions on the admin's keyspace.
async fn connect_with(server: &SecuredServer, admin: &Database, permissions: &[&str]) -> Result<Database> {
    by_hand(admin, &["CREATE ROLE $ks WITH PASSWORD = 'secret' AND LOGIN = true"]).await?;
    for permission in permissions {
        by_hand(admin, &[&format!("GRANT {permission} ON KEYSPACE $ks TO $ks")]).await?;
    }
    let role = admin.keyspace().unwrap();
    Ok(server.builder().credentials(role, "secret").keyspace(role).replication(Replication::factor(1)).await?)
}

#[tokio::test]
async fn select_and_modify_are_enough_to_start_in_sync() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let (admin, schema) = (server.database().await?, Schema::new().view::<Topics>());
    admin.migrate(&schema).await?;
    let before = describe(&admin).await?;
    let db = connect_with(&server, &admin, &["SELECT", "MODIFY"]).await?;
    assert!(db.migrate(&schema).await?.is_empty());
    let (notes, topics) = (db.table::<Note>().await?, db.view::<Topics>().await?);
    let note = Note { id: 1, topic: "rust".into() };
    notes.insert(&note).await?;
    assert_eq!(eventually(async || notes.find_by(Note::TOPIC, "rust").await.unwrap().pop()).await, note);
    assert_eq!(eventually(async || topics.select("rust").await.unwrap().pop()).await.id, 1);

    let error = db.migrate(&Schema::new().spec(keyed("more"))).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unauthorized && error.to_string().contains("create table more"), "{error}");
    assert_eq!(describe(&admin).await?, before);
    assert_eq!(crate::lease::holder(&admin).await, None);
    Ok(())
}

#[tokio::test]
async fn a_view_that_is_not_known_to_be_built_is_never_read() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let (admin, schema) = (server.database().await?, Schema::new().view::<Topics>());
    admin.table::<Note>().await?.upsert(&Note { id: 1, topic: "rust".into() }).await?;
    // As from a copy of the DDL of another view, which was built.
    let create = "CREATE MATERIALIZED VIEW $ks.topics AS SELECT topic, id FROM $ks.note \
                  WHERE topic IS NOT NULL AND id IS NOT NULL PRIMARY KEY (topic, id) \
                  WITH comment = 'ours [charybdis: built 0b0e8a52-1c7b-11ee-be56-0242ac120002]'";
    by_hand(&admin, &[create]).await?;

    let topics = connect_with(&server, &admin, &["SELECT", "MODIFY"]).await?.view::<Topics>().await?;
    let error = topics.select("rust").await.unwrap_err();
    assert!(error.kind() == ErrorKind::IndexBuilding && error.to_string().contains("run `migrate`"), "{error}");
    assert!(admin.migrate(&schema).await?.is_empty());
    assert_eq!(topics.select("rust").await?, [Topics { topic: "rust".into(), id: 1 }]);
    Ok(())
}

#[tokio::test]
async fn the_owner_of_a_keyspace_reads_what_it_created_on_an_empty_table() -> Result {
    let server = charybdis_testkit::secured_server().await?;
    let db = connect_with(&server, &server.database().await?, &["ALL"]).await?;
    assert_eq!(db.view::<Topics>().await?.select("rust").await?, []);
    assert_eq!(db.table::<Note>().await?.find_by(Note::TOPIC, "rust").await?, []);
    Ok(())
}
