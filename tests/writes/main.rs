//! The write verbs, on a real server.

mod batches;
mod conditions;
mod connecting;
mod counters;
mod encodings;
mod expiry;
mod foreign_changes;
mod hooks;
mod lists;
mod lookups;
mod modify;
mod order;
mod patches;
mod pointers;
mod repository;
mod rows;
mod spans;

use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::prelude::*;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "messages", partition_key(room), clustering_key(day, seq = desc))]
struct Message {
    room: String,
    day: i32,
    seq: i64,
    body: String,
    #[cql(default)]
    likes: i32,
    edited_by: Option<String>,
    tags: BTreeSet<String>,
    history: Vec<i32>,
    votes: BTreeMap<String, i32>,
    #[cql(static)]
    topic: Option<String>,
    #[cql(static)]
    pinned: Vec<i64>,
}

fn message(room: &str, seq: i64) -> Message {
    Message {
        room: room.into(),
        day: 1,
        seq,
        body: "hello".into(),
        likes: 0,
        edited_by: None,
        tags: BTreeSet::new(),
        history: Vec::new(),
        votes: BTreeMap::new(),
        topic: None,
        pinned: Vec::new(),
    }
}

async fn open<T: Table>() -> (Database, TableManager<T>) {
    let db = charybdis_testkit::database().await.unwrap();
    let table = db.table().await.unwrap();
    (db, table)
}

/// The same keyspace as another process has it: its calls share no row locks with the first one's.
async fn connect_again(db: &Database) -> Database {
    charybdis_testkit::server().await.unwrap().builder().keyspace(db.keyspace().unwrap()).await.unwrap()
}

#[track_caller]
fn kind<T: std::fmt::Debug>(outcome: charybdis_core::Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind()
}

/// Requires a refusal whose message has `phrase` in it.
#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: charybdis_core::Result<T>, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidRequest && error.to_string().contains(phrase), "{error:?}");
}

/// Runs CQL behind the library's back; `{ks}` stands for the keyspace.
async fn raw(db: &Database, cql: &str) -> charybdis_core::scylla::response::query_result::QueryResult {
    db.session().query_unpaged(cql.replace("{ks}", db.keyspace().unwrap()), ()).await.unwrap()
}

/// The TTL of one cell of the only row that `from` selects.
async fn ttl_of(db: &Database, column: &str, from: &str) -> Option<i32> {
    let rows = raw(db, &format!("SELECT TTL({column}) FROM {{ks}}.{from}")).await.into_rows_result().unwrap();
    rows.single_row::<(Option<i32>,)>().unwrap().0
}
