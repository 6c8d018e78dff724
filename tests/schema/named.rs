//! Options change, and things are dropped, only when named.

use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType};
use charybdis_core::prelude::*;
use charybdis_core::schema::{HazardKind, NoteKind};

use crate::{Result, by_hand, database, describe, hazards, keyed, notes, summaries};

#[tokio::test]
async fn a_restart_keeps_an_operators_setting() -> Result {
    #[derive(Table)]
    #[cql(partition_key(id), default_ttl = 600, gc_grace = 60, compaction(class = "LeveledCompactionStrategy"))]
    struct Session {
        id: i32,
    }
    let (db, schema) = (database().await?, Schema::new().table::<Session>());
    db.migrate(&schema).await?;
    let as_declared = describe(&db).await?;
    let tiered = "compaction = {'class': 'SizeTieredCompactionStrategy'}";
    by_hand(
        &db,
        &[&format!("ALTER TABLE $ks.session WITH default_time_to_live = 5 AND gc_grace_seconds = 9 AND {tiered}")],
    )
    .await?;
    let as_altered = describe(&db).await?;

    let restart = db.migrate(&schema).await?;
    let drift = notes(&restart, NoteKind::Drift);
    assert!(restart.is_empty() && drift.len() == 3, "{restart}");
    assert!(drift[0].starts_with("default_time_to_live is 5, declared as 600"), "{restart}");
    assert_eq!(describe(&db).await?, as_altered);

    let schema = schema.alter_option("session", " Default_TTL");
    let one = db.migrate(&schema).await?;
    assert_eq!(summaries(&one), ["change default_time_to_live from 5 to 600"]);
    assert_eq!(notes(&one, NoteKind::Drift).len(), 2);

    let schema = schema.alter_option("session", "gc_grace_seconds").alter_option("session", "compaction");
    assert_eq!(db.migrate(&schema).await?.changes().len(), 1);
    assert_eq!(describe(&db).await?, as_declared);
    assert_eq!(db.plan(&schema).await?.to_string(), "In sync: nothing to do.");
    Ok(())
}

#[tokio::test]
async fn drops_go_in_dependency_order_and_only_once() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id))]
    struct Item {
        id: i32,
        name: String,
    }
    let (db, fresh) = (database().await?, database().await?);
    by_hand(
        &db,
        &[
            "CREATE TYPE $ks.a_inner (n int)",
            "CREATE TYPE $ks.b_outer (held frozen<a_inner>)",
            "CREATE TABLE $ks.item (id int PRIMARY KEY, name text, fax int)",
            "CREATE TABLE $ks.legacy (id int PRIMARY KEY, value frozen<b_outer>)",
            "CREATE INDEX by_fax ON $ks.item (fax)",
            "CREATE MATERIALIZED VIEW $ks.faxes AS SELECT fax, id FROM $ks.item
         WHERE fax IS NOT NULL AND id IS NOT NULL PRIMARY KEY (fax, id)",
            "INSERT INTO $ks.item (id, name, fax) VALUES (1, 'kept', 2)",
        ],
    )
    .await?;
    let schema = Schema::new().table::<Item>();
    let plain = db.migrate(&schema).await?;
    assert!(plain.is_empty());
    assert_eq!(
        notes(&plain, NoteKind::Kept),
        [
            "keep column fax int: not declared",
            "keep index by_fax: not declared",
            "keep view faxes: not declared",
            "keep table legacy: not declared"
        ]
    );

    let schema = schema.drop_type("a_inner").drop_type("b_outer").drop_table("legacy");
    let schema = schema.drop_column("item", "fax").drop_index("by_fax").drop_view("faxes");
    let applied = db.migrate(&schema).await?;
    assert_eq!(
        summaries(&applied),
        [
            "drop view faxes",
            "drop index by_fax",
            "drop column item.fax",
            "drop table legacy",
            "drop type b_outer",
            "drop type a_inner"
        ]
    );
    assert_eq!(hazards(&applied), [HazardKind::Destructive; 6]);

    let again = db.migrate(&schema).await?;
    assert!(again.is_empty() && notes(&again, NoteKind::AlreadyGone).len() == 6, "{again}");
    fresh.migrate(&schema).await?;
    assert_eq!(describe(&db).await?, describe(&fresh).await?);
    assert_eq!(db.table::<Item>().await?.get(1).await?, Some(Item { id: 1, name: "kept".into() }));
    Ok(())
}

#[tokio::test]
async fn a_column_that_returns_is_a_hazard_to_backfills() -> Result {
    let with_note = keyed("t").column(ColumnSpec::new("note", CqlType::Text, ColumnKind::Regular));
    let db = database().await?;
    db.migrate(&Schema::new().spec(with_note.clone())).await?;
    db.migrate(&Schema::new().spec(keyed("t")).drop_column("t", "note")).await?;
    assert!(hazards(&db.plan(&Schema::new().spec(with_note)).await?).contains(&HazardKind::DroppedBefore));
    Ok(())
}
