//! The tables and helpers that the tests of reads share.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_core::table::Select;
use charybdis_core::{Result, Table};

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "messages", partition_key(room), clustering_key(day, seq = desc))]
pub struct Message {
    pub room: String,
    pub day: i32,
    pub seq: i64,
    pub body: String,
    #[cql(default = 7)]
    pub likes: i32,
    pub edited_by: Option<String>,
    pub tags: BTreeSet<String>,
}

pub fn message(room: &str, day: i32, seq: i64) -> Message {
    Message {
        room: room.to_owned(),
        day,
        seq,
        body: format!("{room}/{day}/{seq}"),
        likes: (seq % 10) as i32,
        edited_by: (seq % 3 == 0).then(|| "ada".to_owned()),
        tags: (seq % 4 == 0).then(|| "new".to_owned()).into_iter().collect(),
    }
}

/// The messages of a room in the table's order.
pub fn room(name: &str, days: i32, each_day: i64) -> Vec<Message> {
    (0..days).flat_map(|day| (0..each_day).rev().map(move |seq| message(name, day, seq))).collect()
}

/// The messages of several rooms, in the order of [`sorted`].
pub fn rooms(count: usize, days: i32, each_day: i64) -> Vec<Message> {
    sorted((0..count).flat_map(|number| room(&format!("room {number}"), days, each_day)).collect())
}

pub fn sorted<T: Table<Key: Ord>>(mut rows: Vec<T>) -> Vec<T> {
    rows.sort_by_key(T::key);
    rows
}

/// A table on a fresh keyspace that holds these rows.
pub async fn filled<T: RowTable>(rows: &[T]) -> (Database, TableManager<T>) {
    let db = charybdis_testkit::database().await.unwrap();
    let table = db.table::<T>().await.unwrap();
    table.upsert_all(rows).await.unwrap();
    (db, table)
}

/// Reads every page of a query, passing each cursor through its text, and checks that only the last page is short.
pub async fn paged<'a, T: Table, S, R: Send + 'static>(size: usize, query: impl Fn() -> Select<'a, T, S, R>) -> Vec<R> {
    let (mut rows, mut cursor) = (Vec::new(), None);
    loop {
        let page = query().page(size, cursor).await.unwrap();
        assert!(page.rows.len() == size || (page.rows.len() < size && page.next.is_none()));
        assert!(rows.is_empty() || !page.rows.is_empty(), "a cursor led to an empty page");
        rows.extend(page.rows);
        let Some(next) = page.next else { return rows };
        cursor = Some(next.to_string().parse().unwrap());
    }
}

pub async fn drained<R>(rows: impl futures::Stream<Item = Result<R>>) -> Vec<R> {
    futures::TryStreamExt::try_collect(rows).await.unwrap()
}

/// Waits until a read has this many rows, since views and ScyllaDB's global indexes lag.
pub async fn settled<F: IntoFuture<Output = Result<u64>>>(count: impl Fn() -> F, rows: usize) {
    for _ in 0..300 {
        match count().await {
            Ok(count) if count == rows as u64 => return,
            Err(error) => assert_eq!(error.kind(), ErrorKind::IndexBuilding, "{error}"),
            Ok(_) => {}
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("expected {rows} rows and found {:?}", count().await);
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(phrase), "{error:?}");
}
