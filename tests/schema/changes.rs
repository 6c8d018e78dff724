//! Each kind of change, applied over stored rows.

use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::prelude::*;
use charybdis_core::schema::{HazardKind, NoteKind, Plan, Status};

use crate::{Result, by_hand, database, describe, hazards, notes, shown, summaries};

#[derive(Udt, Debug, Clone, PartialEq)]
#[cql(name = "address")]
struct AddressV1 {
    city: String,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(team), clustering_key(name))]
struct UserV1 {
    team: i32,
    name: String,
    email: String,
    home: AddressV1,
}

fn ada() -> UserV1 {
    UserV1 { team: 1, name: "ada".into(), email: "ada@example.com".into(), home: AddressV1 { city: "London".into() } }
}

/// Migrates a keyspace that holds `ada` to `next`. It must end as a fresh one would, and `ada` must be intact.
async fn evolve(next: Schema) -> Result<(Database, Plan)> {
    let (db, fresh) = (database().await?, database().await?);
    let old = db.table::<UserV1>().await?;
    old.insert(&ada()).await?;

    let plan = db.plan(&next).await?;
    assert_eq!(plan.status(), Status::Pending);
    let applied = db.migrate(&next).await?;
    assert_eq!((applied.changes(), applied.status()), (plan.changes(), Status::InSync));
    assert!(db.plan(&next).await?.is_empty() && db.migrate(&next).await?.is_empty());

    assert_eq!(hazards(&fresh.migrate(&next).await?), []);
    assert_eq!(describe(&db).await?, describe(&fresh).await?);
    assert_eq!(old.get((1, "ada")).await?, Some(ada()));
    Ok((db, plan))
}

#[tokio::test]
async fn columns_are_added_in_one_statement() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(table = "users", partition_key(team), clustering_key(name))]
    struct User {
        team: i32,
        name: String,
        email: String,
        home: AddressV1,
        #[cql(rename = "Nick \"name\"")]
        nickname: Option<String>,
        #[cql(default = 7)]
        level: i32,
        tags: BTreeSet<String>,
        #[cql(static)]
        motto: Option<String>,
    }
    let (db, plan) = evolve(Schema::new().table::<User>()).await?;
    insta::assert_snapshot!(shown(&db, &plan));
    let user = db.table::<User>().await?.get((1, "ada")).await?.unwrap();
    assert_eq!((user.nickname, user.level, user.tags.len(), user.motto), (None, 7, 0, None));
    Ok(())
}

#[tokio::test]
async fn a_type_gains_fields_after_the_types_that_they_need() -> Result {
    #[derive(Udt, Debug, Clone, PartialEq)]
    struct Point {
        lat: f64,
    }
    #[derive(Udt, Debug, Clone, PartialEq)]
    struct Address {
        city: String,
        route: Vec<Point>,
        zip: Option<String>,
    }
    #[derive(Table, Debug, PartialEq)]
    #[cql(table = "users", partition_key(team), clustering_key(name))]
    struct User {
        team: i32,
        name: String,
        email: String,
        home: Address,
    }
    let (db, plan) = evolve(Schema::new().table::<User>()).await?;
    let route = r#"add field route frozen<list<frozen<"point">>>"#;
    assert_eq!(summaries(&plan), ["create type point", route, "add field zip text"]);
    assert_eq!(hazards(&plan), [HazardKind::FieldOverwritten; 2]);

    let users = db.table::<User>().await?;
    let mut user = users.get((1, "ada")).await?.unwrap();
    assert_eq!(user.home, Address { city: "London".into(), route: Vec::new(), zip: None });
    user.home = Address { city: "Paris".into(), route: vec![Point { lat: 48.8 }], zip: Some("75001".into()) };
    users.update(&user).await?;
    assert_eq!(users.get((1, "ada")).await?, Some(user));
    Ok(())
}

#[tokio::test]
async fn indexes_of_every_kind_are_built_over_stored_rows() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(table = "users", partition_key(team), clustering_key(name), never_expires)]
    struct User {
        team: i32,
        name: String,
        #[cql(index)]
        email: String,
        home: AddressV1,
        #[cql(index(local))]
        age: Option<i32>,
        #[cql(index, index(keys), index(entries, name = "By_Score"))]
        scores: BTreeMap<String, i32>,
        #[cql(frozen, index)]
        path: Vec<i32>,
    }
    let (db, plan) = evolve(Schema::new().table::<User>()).await?;
    assert_eq!(hazards(&plan), [HazardKind::IndexBuild; 6]);
    let found = db.table::<User>().await?.find_by(User::EMAIL, "ada@example.com").await?;
    assert_eq!(found.iter().map(|user| &user.name).collect::<Vec<_>>(), ["ada"]);
    Ok(())
}

#[tokio::test]
async fn a_view_and_tables_with_options_are_added() -> Result {
    #[derive(View, Debug, PartialEq)]
    #[cql(base = UserV1, partition_key(email), clustering_key(team = desc, name), comment = "by email")]
    struct ByEmail {
        email: String,
        team: i32,
        name: String,
    }
    #[derive(Table)]
    #[cql(partition_key(id), default_ttl = 3600, gc_grace = 60, comment = "it's; -- text")]
    #[cql(compaction(
        class = "TimeWindowCompactionStrategy",
        compaction_window_unit = "HOURS",
        compaction_window_size = 2
    ))]
    #[cql(compression(class = "DeflateCompressor", chunk_length_in_kb = 8), caching(rows_per_partition = "NONE"))]
    struct Event {
        id: i32,
    }
    #[derive(Table)]
    #[cql(partition_key(id), compression(), cdc(enabled = true))]
    struct Raw {
        id: i32,
    }
    #[derive(Table)]
    #[cql(partition_key(id), compression(class = "LZ4Compressor", enabled = false))]
    struct Paused {
        id: i32,
    }
    let schema = Schema::new().view::<ByEmail>().table::<Event>().table::<Raw>().table::<Paused>();
    let (db, plan) = evolve(schema.clone()).await?;
    assert_eq!(
        summaries(&plan),
        ["create view by_email of users", "create table event", "create table raw", "create table paused"]
    );
    assert_eq!(hazards(&plan), [HazardKind::IndexBuild]);
    assert_eq!(notes(&db.plan(&schema).await?, NoteKind::Drift), [""; 0]);

    let stored = describe(&db).await?.join("\n");
    for expected in ["3600", "it's; -- text", "TimeWindow", "HOURS", "Deflate"] {
        assert!(stored.contains(expected), "{expected} in {stored}");
    }
    let found = db.view::<ByEmail>().await?.select("ada@example.com").await?;
    assert_eq!(found, [ByEmail { email: "ada@example.com".into(), team: 1, name: "ada".into() }]);
    Ok(())
}

#[tokio::test]
async fn a_lookup_counts_as_filled_only_when_it_is_older_than_its_table() -> Result {
    #[derive(Table)]
    #[cql(table = "users", partition_key(team), clustering_key(name))]
    struct User {
        team: i32,
        name: String,
        #[cql(lookup)]
        email: String,
        home: AddressV1,
    }
    let (db, schema) = (database().await?, Schema::new().table::<User>().table_named::<User>("staff"));
    db.table::<UserV1>().await?;
    let applied = db.migrate(&schema).await?;
    assert_eq!(
        summaries(&applied),
        ["create lookup by_email of users", "create lookup by_email of staff", "create table staff"]
    );
    assert_eq!(hazards(&applied), [HazardKind::LookupNotFilled]);
    let filled: Vec<_> = describe(&db).await?.into_iter().filter(|line| line.contains(": filled")).collect();
    assert!(matches!(&filled[..], [only] if only.contains("charybdis lookup of staff: filled")), "{filled:?}");

    let plan = db.plan(&schema).await?;
    assert!(plan.is_empty() && plan.notes().len() == 1, "{plan}");
    assert!(notes(&plan, NoteKind::LookupNotFilled)[0].contains("`users`: call `fill_lookup`"), "{plan}");
    Ok(())
}

#[tokio::test]
async fn a_table_written_by_hand_in_other_syntax_is_in_sync() -> Result {
    #[derive(Udt, Debug, Clone, PartialEq)]
    #[cql(name = "Pair")]
    struct Pair {
        b: Vec<i32>,
        a: String,
    }
    #[derive(Table)]
    #[cql(partition_key(id), clustering_key(at = desc))]
    #[cql(compaction(class = "LeveledCompactionStrategy", tombstone_threshold = 0.50), caching(keys = "all"))]
    struct Handmade {
        id: String,
        at: i32,
        both: Option<(i32, Vec<String>)>,
        #[cql(frozen)]
        nested: Vec<BTreeSet<i32>>,
        pairs: BTreeMap<String, Pair>,
        #[cql(index)]
        tags: BTreeSet<String>,
        email: Option<String>,
    }
    let db = database().await?;
    by_hand(&db, &[
        r#"CREATE TYPE $ks."Pair" (A VARCHAR, extra int, b LIST<INT>)"#,
        r#"create table $ks.HandMade (ID varchar, at INT, both tuple<int,list<varchar>>, nested frozen<list<set<int>>>,
           pairs map<varchar,frozen<"Pair">>, tags set<text>, mail text, fax int, primary key (id, at))
           with clustering order by (at desc) and compaction =
           {'class': 'org.apache.cassandra.db.compaction.LeveledCompactionStrategy', 'tombstone_threshold': '0.5'}"#,
        "create index their_name on $ks.handmade (tags)",
        "create index their_fax on $ks.handmade (fax)",
    ])
    .await?;
    let schema = Schema::new().table::<Handmade>();
    insta::assert_snapshot!(shown(&db, &db.migrate(&schema).await?));
    assert!(db.plan(&schema).await?.is_empty());
    by_hand(&db, &["insert into $ks.handmade (id, at, tags) values ('a', 1, {'x'})"]).await?;
    let table = db.table::<Handmade>().await?;
    let found =
        crate::eventually(async || table.find_by(Handmade::TAGS, "x").await.ok().filter(|rows| !rows.is_empty()));
    assert_eq!(found.await.len(), 1);
    Ok(())
}

#[tokio::test]
async fn names_may_have_192_characters() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id))]
    struct Note {
        id: i32,
        #[cql(index, lookup)]
        topic: String,
    }
    let (notes, note) =
        (database().await?.table_named::<Note>("n".repeat(192)).await?, Note { id: 1, topic: "a".into() });
    notes.insert(&note).await?;
    assert_eq!(crate::eventually(async || notes.find_by(Note::TOPIC, "a").await.unwrap().pop()).await, note);
    assert_eq!(notes.lookup(Note::BY_TOPIC, "a").await?, [note]);
    Ok(())
}
