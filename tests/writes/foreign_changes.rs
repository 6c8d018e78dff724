//! What operators and other clients do to a table under a running service.

use std::collections::BTreeSet;
use std::time::SystemTime;

use charybdis_core::prelude::*;

use crate::{kind, open, raw};

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "meters", partition_key(id), never_expires)]
struct Meter {
    id: i32,
    total: Option<i64>,
    note: Option<String>,
    marks: BTreeSet<i32>,
}

#[tokio::test]
async fn a_column_that_returns_with_another_type_is_neither_read_nor_written() {
    let (db, meters) = open::<Meter>().await;
    let (sparse, full) = (
        Meter { id: 1, total: Some(5), note: None, marks: BTreeSet::new() },
        Meter { id: 2, total: Some(5), note: Some("a".into()), marks: [1].into() },
    );
    let every_call = async || {
        let three_columns = meters.patch(1).set(Meter::TOTAL, 5).clear(Meter::NOTE).add_to(Meter::MARKS, [1]);
        [
            meters.insert(&sparse).await,
            meters.insert(&full).await,
            meters.upsert(&sparse).await,
            meters.upsert(&sparse).skip_nulls().await,
            meters.upsert_all([&sparse, &full]).skip_nulls().await.map(drop),
            meters.update(&sparse).await,
            meters.patch(1).set(Meter::TOTAL, 5).blind().await,
            meters.patch(1).set(Meter::NOTE, "b").if_eq(Meter::TOTAL, 5).await,
            three_columns.await,
            meters.modify(1, |meter| meter.total = Some(6)).await.map(drop),
            meters.get(1).await.map(drop),
            meters.get(1).only(Meter::TOTAL).await.map(drop),
            meters.scan().await.map(drop),
        ]
    };
    every_call().await.into_iter().for_each(Result::unwrap);

    // Cassandra lets a column return with another type only in a new table.
    let changes = match db.server().is_scylla() {
        true => ["ALTER TABLE {ks}.meters DROP total", "ALTER TABLE {ks}.meters ADD total double"],
        false => [
            "DROP TABLE {ks}.meters",
            "CREATE TABLE {ks}.meters (id int PRIMARY KEY, total double, note text, marks set<int>)",
        ],
    };
    for change in changes.into_iter().chain(["UPDATE {ks}.meters SET total = 1.5 WHERE id = 1"]) {
        raw(&db, change).await;
    }
    for (index, outcome) in every_call().await.into_iter().enumerate() {
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Schema && error.to_string().contains("total"), "call {index}: {error:?}");
    }
    let stored = db.cql("SELECT total FROM {keyspace}.meters WHERE id = 1").first::<(f64,)>().await.unwrap();
    assert_eq!(stored, Some((1.5,)));
}

#[derive(Udt, Debug, Clone, PartialEq)]
struct Visit {
    at: Option<SystemTime>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "guests", partition_key(id))]
struct Guest {
    id: i32,
    name: String,
    seen: Option<SystemTime>,
    #[cql(default = 7)]
    stars: i32,
    last: Option<Visit>,
    pair: Option<(Option<i64>, String)>,
}

#[tokio::test]
async fn a_value_of_no_bytes_reads_as_null() {
    let (db, guests) = open::<Guest>().await;
    let insert = "INSERT INTO {ks}.guests (id, name, seen, stars, last, pair) \
                  VALUES (1, '', blobAsTimestamp(0x), blobAsInt(0x), {at: blobAsTimestamp(0x)}, (blobAsBigint(0x), ''))";
    raw(&db, insert).await;
    let (last, pair) = (Some(Visit { at: None }), Some((None, String::new())));
    let guest = Guest { id: 1, name: String::new(), seen: None, stars: 7, last, pair };
    assert_eq!(guests.get(1).await.unwrap().as_ref(), Some(&guest));
    assert_eq!(guests.scan().eq(Guest::SEEN, None).eq(Guest::STARS, 7).count().await.unwrap(), 1);
    assert_eq!(guests.scan().range(Guest::SEEN, ..SystemTime::now()).count().await.unwrap(), 0);
    let raw_read = db.cql("SELECT seen FROM {keyspace}.guests").first::<(Option<SystemTime>,)>();
    assert_eq!(raw_read.await.unwrap(), Some((None,)));

    assert_eq!(kind(guests.patch(1).set(Guest::NAME, "a").if_eq(Guest::STARS, 8).await), ErrorKind::ConditionFailed);
    guests.patch(1).set(Guest::NAME, "a").if_eq(Guest::SEEN, None).if_eq(Guest::STARS, 7).await.unwrap();
    assert_eq!(guests.modify(1, |guest| guest.stars += 1).await.unwrap().stars, 8);
}
