//! What cannot be done safely blocks the whole plan, before any DDL.

use std::sync::Arc;

use charybdis_core::model::ColumnKind::{Clustering, PartitionKey, Regular, Static};
use charybdis_core::model::CqlType::{BigInt, Int, Text};
use charybdis_core::model::Order::{Asc, Desc};
use charybdis_core::model::{
    ColumnKind, ColumnSpec, CqlType, FieldSpec, IndexSpec, IndexTarget, TableSpec, UdtSpec, WhenNull,
};
use charybdis_core::prelude::*;
use charybdis_core::schema::BlockerKind::{self, *};

use crate::{Result, by_hand, database, describe, keyed};

const STORED: &[&str] = &[
    "CREATE TYPE $ks.address (city text)",
    "CREATE TYPE $ks.region (code text)",
    "CREATE TABLE $ks.t (p int, q int, c int, d int, body text, shared text STATIC, tags list<int>, home frozen<address>,
     old int, former frozen<address>, PRIMARY KEY ((p, q), c, d))",
    "ALTER TABLE $ks.t DROP (old, former)",
    "CREATE INDEX taken ON $ks.t (body)",
    "CREATE TABLE $ks.places (id frozen<list<frozen<region>>> PRIMARY KEY)",
    "CREATE TYPE $ks.slot (code text)",
    "CREATE TABLE $ks.shelves (id int, slot frozen<slot>, PRIMARY KEY (id, slot))",
    "CREATE TABLE $ks.hits (id int PRIMARY KEY, n counter)",
    "CREATE TABLE $ks.base (id int PRIMARY KEY, a int, b int)",
    "CREATE MATERIALIZED VIEW $ks.v AS SELECT a, id FROM $ks.base WHERE a IS NOT NULL AND id IS NOT NULL PRIMARY KEY (a, id)",
    "CREATE TABLE $ks.pairs (id int PRIMARY KEY, a int)",
    "CREATE MATERIALIZED VIEW $ks.new_by_a AS SELECT a, id FROM $ks.pairs WHERE a IS NOT NULL AND id IS NOT NULL
     PRIMARY KEY (a, id)",
];
const KEY: [(&str, ColumnKind); 4] =
    [("p", PartitionKey), ("q", PartitionKey), ("c", Clustering(Asc)), ("d", Clustering(Asc))];

fn with_key(key: &[(&str, ColumnKind)]) -> TableSpec {
    key.iter().fold(TableSpec::new("t"), |table, (name, kind)| table.column(ColumnSpec::new(*name, Int, *kind)))
}

fn with_column(name: &str, ty: CqlType, kind: ColumnKind, change: impl FnOnce(&mut ColumnSpec)) -> TableSpec {
    let mut column = ColumnSpec::new(name, ty, kind);
    change(&mut column);
    with_key(&KEY).column(column)
}

fn with(name: &str, ty: CqlType, kind: ColumnKind) -> TableSpec {
    with_column(name, ty, kind, |_| {})
}

fn udt(name: &str, fields: &[(&str, CqlType, WhenNull)]) -> CqlType {
    let fields = fields.iter().cloned().map(|(name, ty, when_null)| {
        let mut field = FieldSpec::new(name, ty);
        field.when_null = when_null;
        field
    });
    CqlType::Udt(Arc::new(UdtSpec::new(name, fields)))
}

fn view(name: &str, base: &str, columns: &[(&str, ColumnKind)]) -> TableSpec {
    let base = keyed(base).column(ColumnSpec::new("a", Int, Regular)).column(ColumnSpec::new("b", Int, Regular));
    let mut view = with_key(columns).named(name);
    view.base = Some(Box::new(base));
    view
}

fn cases() -> Vec<(TableSpec, BlockerKind, &'static str)> {
    let [p, q, c, d] = KEY;
    let (city, code) = (("city", Text, WhenNull::Empty), ("code", Text, WhenNull::Empty));
    let (by_a, id) = (("a", PartitionKey), ("id", Clustering(Asc)));
    let mut named_index = IndexSpec::new("c", IndexTarget::Whole);
    named_index.name = Some("taken".into());
    vec![
        (with("body", Int, Regular), TypeChanged, "`body` is stored as text and declared as int"),
        (with("tags", CqlType::List(BigInt.into()), Regular), TypeChanged, "list<int> and declared as list<bigint>"),
        (
            with_column("tags", CqlType::List(Int.into()), Regular, |it| it.frozen = true),
            TypeChanged,
            "remove `#[cql(frozen)]`",
        ),
        (
            with("home", udt("address", &[("city", Int, WhenNull::Empty)]), Regular),
            TypeChanged,
            "field `city` is stored as text",
        ),
        (with_key(&[p, q, c]).column(ColumnSpec::new("d", BigInt, d.1)), TypeChanged, "create a new table"),
        (keyed("hits").column(ColumnSpec::new("note", Text, Regular)), TypeChanged, "only counters"),
        (keyed("base").column(ColumnSpec::new("n", CqlType::Counter, Regular)), TypeChanged, "no counters"),
        (with_key(&[p, q, c]), KeyChanged, "stored as ((p, q), c, d) and declared as ((p, q), c)"),
        (with_key(&[q, p, c, d]), KeyChanged, "declared as ((q, p), c, d)"),
        (with_key(&[p, q, d, c]), KeyChanged, "declared as ((p, q), d, c)"),
        (with_key(&[p, ("q", Clustering(Asc)), c, d]), KeyChanged, "declared as ((p), q, c, d)"),
        (with_key(&[p, q, c, d, ("e", Clustering(Asc))]), KeyChanged, "declared as ((p, q), c, d, e)"),
        (with_key(&[p, q, c, ("d", Clustering(Desc))]), KeyChanged, "declared as ((p, q), c, d desc)"),
        (with("body", Text, Static), StaticChanged, "stored as regular and declared as static"),
        (with("shared", Text, Regular), StaticChanged, "add `#[cql(static)]`"),
        (
            with_column("n", Int, Regular, |it| it.when_null = WhenNull::Error),
            NotFillable,
            "`Option` or `#[cql(default)]`",
        ),
        (with_column("text", Text, Regular, |it| it.when_null = WhenNull::Error), NotFillable, r#"rename = "body""#),
        (
            with("home", udt("address", &[city.clone(), ("zip", Int, WhenNull::Error)]), Regular),
            NotFillable,
            "field `zip`",
        ),
        (with("old", Text, Regular), DroppedName, "dropped as int and cannot return as text"),
        (with("former", udt("address", &[city]), Regular), DroppedName, "dropped as frozen<tuple<text>>"),
        (
            with("slot", udt("slot", &[code.clone(), ("n", Int, WhenNull::Empty)]), Regular),
            InUse,
            "clustering key of `shelves`",
        ),
        (
            with("area", udt("region", &[code, ("n", Int, WhenNull::Empty)]), Regular),
            InUse,
            "partition key of `places`",
        ),
        (with_key(&KEY).index(named_index), NameTaken, "`taken`, which is a different index of `t`"),
        (keyed("v"), NameTaken, "stored as a view and declared as a table"),
        (
            keyed("new").column(ColumnSpec::new("a", Int, Regular)).lookup("by_a", ["a"]),
            NameTaken,
            "the lookup `by_a` of `new`",
        ),
        (view("hits", "base", &[by_a, id]), NameTaken, "stored as a table and declared as a view"),
        (view("v", "base", &[("b", PartitionKey), id]), KeyChanged, "declare it under a new name"),
        (view("v", "base", &[by_a, id, ("b", Regular)]), ViewChanged, "does not select it"),
        (view("v", "other", &[by_a, id]), ViewChanged, "a view of `base` and declared as one of `other`"),
    ]
}

#[tokio::test]
async fn each_refusal_names_both_sides_and_leaves_the_schema_untouched() -> Result {
    let db = database().await?;
    by_hand(&db, STORED).await?;
    let before = describe(&db).await?;
    let additions = cases().into_iter().map(|(table, kind, phrase)| (Schema::new().spec(table), kind, phrase));
    let drops = [
        (Schema::new().drop_column("t", "c"), InUse, "part of a primary key"),
        (Schema::new().drop_column("t", "body"), InUse, "index `taken` depends on it"),
        (Schema::new().drop_column("base", "a"), InUse, "view `v` depends on it"),
        (Schema::new().drop_table("base"), InUse, "view `v` depends on it"),
        (Schema::new().drop_table("v"), InUse, "use `drop_view`"),
        (Schema::new().drop_type("region"), InUse, "table `places` has a column of it"),
    ];
    for (schema, kind, phrase) in additions.chain(drops) {
        // A harmless change that must not be made either.
        let schema = schema.spec(keyed("harmless"));
        let error = db.migrate(&schema).await.expect_err(phrase);
        let plan = error.plan().unwrap_or_else(|| panic!("{error}"));
        assert_eq!(plan, &db.plan(&schema).await?);
        assert_eq!(plan.blockers().iter().map(|blocker| blocker.kind).collect::<Vec<_>>(), [kind], "{plan}");
        let message = error.to_string();
        assert!(error.kind() == ErrorKind::Schema && message.contains(phrase), "{phrase}: {message}");
        assert!(message.contains(db.keyspace().unwrap()) && plan.to_cql().lines().all(|line| line.starts_with("--")));
    }
    assert_eq!(describe(&db).await?, before);

    let returning = Schema::new().spec(with("old", Int, Regular));
    assert_eq!(db.migrate(&returning).await?.changes().len(), 1, "a dropped name may return as what it was");
    Ok(())
}

#[tokio::test]
async fn a_schema_that_contradicts_itself_is_refused() -> Result {
    #[derive(Table)]
    #[cql(partition_key(id))]
    struct Note {
        id: i32,
    }
    let db = database().await?;
    let typed = |table, ty| keyed(table).column(ColumnSpec::new("u", udt("u", &[("f", ty, WhenNull::Empty)]), Regular));
    let notes = || Schema::new().table::<Note>();
    for (schema, phrase) in [
        (notes().spec(typed("note", Int)), "two different tables"),
        (Schema::new().spec(typed("a", Int)).spec(typed("b", Text)), "two different types"),
        (notes().drop_table("note"), "table note is both declared and to be dropped"),
        (notes().drop_column("note", "id"), "column note.id is both"),
        (notes().alter_option("note", "default_ttl"), "declares no such option"),
        (notes().alter_option("Note", "comment"), "no such table"),
        (Schema::new().spec(keyed("charybdis_schema_lease")), "reserved"),
        (Schema::new().spec(TableSpec::new("keyless")), "partition key"),
    ] {
        let error = db.migrate(&schema).await.expect_err(phrase);
        assert!(error.kind() == ErrorKind::InvalidRequest && error.to_string().contains(phrase), "{phrase}: {error}");
    }
    for name in ["", "a b", "x\"; DROP TABLE y", "é", &"n".repeat(193)] {
        let error = db.table_named::<Note>(name).await.unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidRequest && error.to_string().contains("table name"), "{error}");
    }
    assert_eq!(describe(&db).await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn two_lookups_cannot_share_a_table() -> Result {
    let with_lookup = |table, lookup| {
        Schema::new().spec(keyed(table).column(ColumnSpec::new("a", Int, Regular)).lookup(lookup, ["a"]))
    };
    let db = database().await?;
    db.migrate(&with_lookup("orders", "old_by_a")).await?;
    let plan = db.plan(&with_lookup("orders_old", "by_a")).await?;
    assert_eq!(plan.blockers().iter().map(|blocker| blocker.kind).collect::<Vec<_>>(), [NameTaken]);
    Ok(())
}

#[tokio::test]
async fn a_view_with_another_filter_is_refused() -> Result {
    #[derive(Table, Clone)]
    #[cql(table = "orders", partition_key(id), clustering_key(line))]
    struct Order {
        id: i32,
        line: i32,
    }
    #[derive(View)]
    #[cql(base = Order, view = "lines", partition_key(line), clustering_key(id))]
    struct AllLines {
        line: i32,
        id: i32,
    }
    #[derive(View, Debug, PartialEq)]
    #[cql(base = Order, view = "lines", partition_key(line), clustering_key(id), filter = "LINE>1")]
    struct LaterLines {
        line: i32,
        id: i32,
    }
    let (db, fresh) = (database().await?, database().await?);
    db.table::<Order>().await?;
    let view = "CREATE MATERIALIZED VIEW $ks.lines AS SELECT line, id FROM $ks.orders \
                WHERE line IS NOT NULL AND id IS NOT NULL AND line > 1 PRIMARY KEY (line, id)";
    by_hand(&db, &[view]).await?;
    let error = db.migrate(&Schema::new().view::<AllLines>()).await.unwrap_err();
    assert!(error.to_string().contains(r#"its filter is stored as "line > 1""#), "{error}");
    assert!(db.plan(&Schema::new().view::<LaterLines>()).await?.blockers().is_empty());

    let later = fresh.view::<LaterLines>().await?;
    fresh.open::<Order>().await?.upsert_all([Order { id: 1, line: 1 }, Order { id: 1, line: 2 }]).await?;
    let rows = crate::eventually(async || later.scan().await.ok().filter(|rows| !rows.is_empty())).await;
    assert_eq!(rows, [LaterLines { line: 2, id: 1 }]);
    assert!(fresh.plan(&Schema::new().view::<LaterLines>()).await?.is_empty());
    Ok(())
}
