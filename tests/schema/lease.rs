//! The lease that migrations take on Cassandra.

use std::time::Duration;

use charybdis_core::prelude::*;

use crate::{Result, by_hand, database, describe, eventually, keyed, summaries};

pub async fn holder(db: &Database) -> Option<Uuid> {
    if db.server().is_scylla() {
        return None;
    }
    let select = format!("SELECT holder FROM {}.charybdis_schema_lease WHERE name = 'schema'", db.keyspace().unwrap());
    let rows = db.session().query_unpaged(select, ()).await.unwrap().into_rows_result().unwrap();
    rows.maybe_first_row::<(Option<Uuid>,)>().unwrap().and_then(|(holder,)| holder)
}

fn tables(count: usize) -> Schema {
    (0..count).fold(Schema::new(), |schema, n| schema.spec(keyed(format!("t{n}"))))
}

#[tokio::test]
async fn another_holder_is_waited_for_within_bounds() -> Result {
    let server = charybdis_testkit::cassandra_server().await?;
    let db = server.database().await?;
    db.migrate(&tables(1)).await?;
    assert!(describe(&db).await?.iter().any(|line| line.contains("charybdis schema lease, format 1")));
    // As every version of the crate holds it.
    let hold = |seconds: u32| {
        format!(
            "UPDATE $ks.charybdis_schema_lease USING TTL {seconds} SET holder = uuid(), step = 1 WHERE name = 'schema'"
        )
    };
    by_hand(&db, &[&hold(600)]).await?;
    let other = holder(&db).await;
    let impatient = server.builder().keyspace(db.keyspace().unwrap()).schema_timeout(Duration::from_secs(1)).await?;
    let error = impatient.migrate(&tables(2)).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Timeout && error.to_string().contains("schema lease"), "{error}");
    assert!(db.migrate(&tables(1)).await?.is_empty(), "a start with nothing to do needs no lease");
    assert_eq!(holder(&db).await, other);

    by_hand(&db, &[&hold(2)]).await?;
    assert_eq!(summaries(&db.migrate(&tables(2)).await?), ["create table t1"]);
    assert_eq!(holder(&db).await, None);

    by_hand(&db, &["ALTER TABLE $ks.charybdis_schema_lease WITH comment = 'charybdis schema lease, format 2'"]).await?;
    assert!(db.migrate(&tables(3)).await.unwrap_err().to_string().contains("format 2, from a newer"));
    assert!(db.migrate(&tables(2)).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_cancelled_migration_lets_go_and_is_finished_by_the_next() -> Result {
    let (server, db, schema) = (charybdis_testkit::server().await?, database().await?, tables(12));
    let begun =
        eventually(async || describe(&db).await.unwrap().iter().any(|line| line.contains("\"t0\"")).then_some(()));
    tokio::select! {
        finished = db.migrate(&schema) => panic!("it was not cut short: {finished:?}"),
        () = begun => {}
    }
    // Shorter than the lease lasts, so this works only if it was given up.
    let next = server.builder().keyspace(db.keyspace().unwrap()).schema_timeout(Duration::from_secs(10)).await?;
    assert!((1..12).contains(&next.migrate(&schema).await?.changes().len()));
    assert!(db.plan(&schema).await?.is_empty());
    Ok(())
}
