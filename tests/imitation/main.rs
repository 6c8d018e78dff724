//! The library against ScyllaDB's replies and refusals, so that a run on Cassandra covers them too.
//!
//! On Cassandra a stand-in makes them out of that server's. On ScyllaDB it passes them on, which confirms these tests.

mod conditions;
mod limits;
mod reads;
mod stand_in;
mod startup;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::prelude::*;
use charybdis_core::scylla::response::query_result::QueryResult;
use charybdis_test_support::wire::Proxy;

use crate::stand_in::StandIn;

/// Its fields are not in the order of their names, in which ScyllaDB gives columns.
#[derive(Table, Debug, Clone, PartialEq, Default)]
#[cql(table = "posts", partition_key(room), clustering_key(day, seq = desc))]
struct Post {
    room: String,
    day: i32,
    seq: i64,
    votes: i32,
    body: String,
    #[cql(default)]
    likes: i32,
    editor: Option<String>,
    tags: BTreeSet<String>,
    history: Vec<i32>,
    scores: BTreeMap<String, i32>,
    #[cql(static)]
    topic: Option<String>,
}

fn post(room: &str, seq: i64) -> Post {
    Post { room: room.into(), day: 1, seq, votes: 5, body: "hello".into(), ..Post::default() }
}

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(page))]
struct Hits {
    page: String,
    total: Counter,
    errors: Counter,
}

/// A stand-in, and a database on a fresh keyspace of it.
async fn scylla() -> (Proxy<StandIn>, Database) {
    let server = StandIn::start().await;
    let db = server.builder(server.keyspace()).await.unwrap();
    assert!(db.server().is_scylla());
    (server, db)
}

/// Runs CQL through the bare driver; `{ks}` stands for the keyspace.
async fn raw(db: &Database, cql: &str) -> Result<QueryResult, String> {
    let text = cql.replace("{ks}", &format!("\"{}\"", db.keyspace().unwrap()));
    let prepared = db.session().prepare(text).await.map_err(|error| error.to_string())?;
    db.session().execute_unpaged(&prepared, ()).await.map_err(|error| error.to_string())
}
