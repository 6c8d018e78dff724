//! A declared lifetime takes effect or stops startup, and one that was overtaken still starts.

use std::time::Duration;

use charybdis_core::cli::Cli;
use charybdis_core::model::TableSpec;
use charybdis_core::prelude::*;
use charybdis_core::schema::{BlockerKind, Status};
use charybdis_core::table::Expiry;

use crate::{Result, by_hand, database, keyed};

/// The table `logs` with this default TTL, where 0 is `never_expires`.
fn logs(seconds: Option<u32>) -> TableSpec {
    let mut table = keyed("logs");
    (table.options.default_ttl, table.never_expires) = (seconds.filter(|it| *it > 0), seconds == Some(0));
    table
}

fn version(seconds: Option<u32>) -> Schema {
    Schema::new().spec(logs(seconds))
}

async fn assert_stops(db: &Database, seconds: u32) {
    let error = db.migrate(&version(Some(seconds))).await.unwrap_err();
    assert!(error.to_string().contains(r#"alter_option("logs", "default_ttl")"#), "{error}");
    assert_eq!(error.plan().unwrap().blockers()[0].kind, BlockerKind::NewLifetime);
}

#[tokio::test]
async fn a_new_lifetime_stops_startup_and_a_rollback_starts() -> Result {
    let db = database().await?;
    db.migrate(&version(Some(600))).await?;
    assert_stops(&db, 60).await;
    assert_stops(&db, 0).await;

    db.migrate(&version(Some(60)).alter_option("logs", "default_ttl")).await?;
    assert_eq!(db.migrate(&version(Some(60))).await?.status(), Status::InSync);
    let rollback = db.migrate(&version(Some(600))).await?;
    assert!(rollback.is_empty() && rollback.to_string().contains("Not in sync"), "{rollback}");
    assert_stops(&db, 6000).await;
    Ok(())
}

#[tokio::test]
async fn a_lifetime_that_was_found_in_sync_survives_an_operators_change() -> Result {
    let db = database().await?;
    by_hand(&db, &["CREATE TABLE $ks.logs (id int PRIMARY KEY) WITH default_time_to_live = 600"]).await?;
    assert_eq!(db.migrate(&version(None)).await?.status(), Status::InSync);
    assert_stops(&db, 0).await;
    db.migrate(&version(Some(600))).await?;
    by_hand(&db, &["ALTER TABLE $ks.logs WITH default_time_to_live = 5"]).await?;
    assert_eq!(db.migrate(&version(Some(600))).await?.status(), Status::Pending);
    Ok(())
}

#[tokio::test]
async fn check_exits_2_for_any_option_that_differs() -> Result {
    let db = database().await?;
    let url = charybdis_testkit::server().await?.url(db.keyspace().unwrap());
    let run = async |table: &TableSpec, command: &str| {
        Cli::new(Schema::new().spec(table.clone())).output(command.split(' ').chain(["--url", &url])).await
    };
    let (first, shorter, mut commented) = (logs(Some(600)), logs(Some(60)), logs(Some(600)));
    commented.options.comment = Some("new".into());
    assert_eq!((run(&first, "apply").await.code, run(&first, "check").await.code), (0, 0));
    for table in [&shorter, &commented] {
        let output = run(table, "check").await;
        assert!(output.code == 2 && !output.stdout.contains("In sync"), "{output:?}");
    }
    assert_eq!((run(&shorter, "apply").await.code, run(&commented, "apply").await.code), (3, 0));
    assert_eq!(run(&shorter, "apply --alter-option logs.default_ttl").await.code, 0);
    assert_eq!((run(&shorter, "check").await.code, run(&first, "check").await.code), (0, 2));
    Ok(())
}

#[tokio::test]
async fn never_expires_yields_to_an_operators_ttl() -> Result {
    #[derive(Table, Debug, Clone, PartialEq)]
    #[cql(table = "logs", partition_key(id), never_expires)]
    struct Log {
        id: i32,
        level: i32,
        text: String,
    }
    let db = database().await?;
    let running = db.table::<Log>().await?;
    by_hand(&db, &["ALTER TABLE $ks.logs WITH default_time_to_live = 600"]).await?;
    let restarted = db.table::<Log>().await?;
    let row = Log { id: 1, level: 1, text: "a".into() };
    running.upsert(&row).await?;
    restarted.patch(1).set(Log::LEVEL, 2).await?;
    restarted.update(&row).await?;
    let stored = restarted.get(1).with_metadata().await?.unwrap();
    assert!(matches!(stored.expires, Expiry::In(left) if left <= Duration::from_secs(600)), "{stored:?}");
    let ttls = db.cql("SELECT TTL(level), TTL(text) FROM {keyspace}.logs").first::<(i32, i32)>().await?.unwrap();
    assert_eq!(ttls.0, ttls.1);
    Ok(())
}

#[tokio::test]
async fn no_cached_rows_settles() -> Result {
    #[derive(Table)]
    #[cql(partition_key(id), caching(keys = "ALL", rows_per_partition = 0))]
    struct Cold {
        id: i32,
    }
    let (db, schema) = (database().await?, Schema::new().table::<Cold>().alter_option("cold", "caching"));
    db.migrate(&schema).await?;
    assert_eq!(db.plan(&schema).await?.to_string(), "In sync: nothing to do.");
    Ok(())
}
