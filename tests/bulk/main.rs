//! Bulk writes, on a real server.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use charybdis_core::BoxError;
use charybdis_core::prelude::*;
use futures::StreamExt;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "readings", partition_key(sensor), clustering_key(at))]
struct Reading {
    sensor: String,
    at: i32,
    value: i64,
    note: Option<String>,
    marks: Vec<i32>,
    #[cql(static)]
    unit: Option<String>,
}

fn reading(sensor: i32, at: i32) -> Reading {
    Reading { sensor: format!("s{sensor}"), at, value: at.into(), note: None, marks: Vec::new(), unit: None }
}

async fn open() -> TableManager<Reading> {
    charybdis_testkit::database().await.unwrap().table().await.unwrap()
}

async fn stored(readings: &TableManager<Reading>) -> HashMap<(String, i32), Reading> {
    readings.scan().await.unwrap().into_iter().map(|row| (row.key(), row)).collect()
}

#[tokio::test]
async fn the_last_row_with_each_key_wins_whole() {
    let readings = open().await;
    let mut random = fastrand::Rng::with_seed(3);
    // Later rows are smaller, so that any tie or blend would show.
    let rows: Vec<_> = (0..5000)
        .map(|n| Reading {
            value: -i64::from(n),
            note: random.bool().then(|| format!("{}", 9000 - n)),
            marks: vec![n],
            unit: Some(format!("{}", 9000 - n)),
            ..reading(random.i32(0..40), random.i32(0..30))
        })
        .collect();
    let mut reports = Vec::new();
    assert_eq!(readings.upsert_all(&rows).on_progress(|progress| reports.push(progress.written)).await.unwrap(), 5000);
    assert!(reports.is_sorted() && reports.last() == Some(&5000));

    let units: HashMap<_, _> = rows.iter().map(|row| (&row.sensor, &row.unit)).collect();
    let last = rows.iter().map(|row| (row.key(), Reading { unit: units[&row.sensor].clone(), ..row.clone() }));
    assert_eq!(stored(&readings).await, last.collect());

    assert_eq!(readings.delete_all(rows.iter().map(Reading::key)).await.unwrap(), 5000);
    assert!(stored(&readings).await.is_empty());
    assert_eq!(readings.upsert_all(&rows[..0]).await.unwrap(), 0);
}

#[tokio::test]
async fn repeated_keys_of_many_partitions_share_requests() {
    let readings = open().await;
    let rows = (0..120).flat_map(|value| (0..100).map(move |sensor| Reading { value: -value, ..reading(sensor, 0) }));
    let mut requests = 0;
    assert_eq!(readings.upsert_all(rows).concurrency(4).on_progress(|_| requests += 1).await.unwrap(), 12_000);
    assert!(requests < 4000, "{requests} requests");
    assert!(stored(&readings).await.values().all(|row| row.value == -119));
}

#[tokio::test]
async fn more_rows_than_the_window_holds_make_the_server_log_no_warning() {
    let readings = open().await;
    let rows = (0..40_000).map(|n| Reading {
        marks: vec![1; n as usize % 9],
        note: Some("n".repeat(n as usize % 300)),
        ..reading(n % 35_000, n)
    });
    assert_eq!(readings.upsert_all(rows).await.unwrap(), 40_000);
    assert_eq!(readings.scan().count().await.unwrap(), 40_000);
    for file in charybdis_testkit::server().await.unwrap().log_files() {
        let log = std::fs::read_to_string(file).unwrap();
        let warning =
            log.lines().find(|line| line.contains(readings.keyspace()) && line.to_lowercase().contains("batch"));
        assert_eq!(warning, None);
    }
}

#[tokio::test]
async fn a_slow_stream_is_not_held_back() {
    let readings = open().await;
    let (sender, rows) = futures::channel::mpsc::unbounded();
    let watcher = readings.clone();
    let feed = async move {
        for at in 0..3 {
            sender.unbounded_send(reading(1, at)).unwrap();
            while watcher.get(("s1", at)).await.unwrap().is_none() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
    };
    let both = async { tokio::join!(readings.upsert_all(rows).into_future(), feed).0 };
    assert_eq!(tokio::time::timeout(Duration::from_secs(120), both).await.unwrap().unwrap(), 3);
}

struct NoThirteen;

impl Hook<Reading> for NoThirteen {
    async fn before(&self, change: &Change<Reading>) -> Result<(), BoxError> {
        if matches!(change, Change::Row(row) if row.at == 13) { Err("unlucky".into()) } else { Ok(()) }
    }
}

#[tokio::test]
async fn a_bad_row_does_not_sink_its_neighbours() {
    let readings = open().await.with_hook(NoThirteen);
    let mut rows: Vec<_> = (0..50).map(|at| reading(at % 2, at)).collect();
    rows[3].sensor.clear();
    rows[20].note = Some("n".repeat(17 << 20));
    let error = readings.upsert_all(&rows).await.unwrap_err();
    let unwritten = error.unwritten().unwrap();
    let kinds: Vec<_> = unwritten.rows().map(|(index, error)| (index, error.kind())).collect();
    assert_eq!(kinds, [(3, ErrorKind::InvalidRequest), (13, ErrorKind::Vetoed), (20, ErrorKind::InvalidRequest)]);
    assert!(error.to_string().contains("47 written, 3 not known to be written"), "{error}");
    let stored = stored(&readings).await;
    assert!(rows.iter().enumerate().all(|(index, row)| stored.contains_key(&row.key()) != unwritten.contains(index)));
}

#[tokio::test]
async fn a_row_too_long_for_its_index_is_singled_out() {
    #[derive(Table, Debug)]
    #[cql(partition_key(shelf), clustering_key(id))]
    struct Book {
        shelf: i32,
        id: i32,
        #[cql(index)]
        title: String,
    }
    let books: TableManager<Book> = charybdis_testkit::database().await.unwrap().table().await.unwrap();
    let rows = (0..20).map(|id| Book { shelf: 1, id, title: "t".repeat(if id == 7 { 70_000 } else { 1 }) });
    let error = books.upsert_all(rows).await.unwrap_err();
    assert_eq!(error.unwritten().unwrap().rows().map(|(index, _)| index).collect::<Vec<_>>(), [7]);
    assert_eq!(books.select(1).count().await.unwrap(), 19);
}

#[tokio::test]
async fn a_backfill_sets_ttl_and_timestamp_by_row() {
    let readings = open().await;
    readings.upsert(&Reading { value: 100, ..reading(1, 0) }).await.unwrap();
    let past = SystemTime::now() - Duration::from_secs(600);
    let ttl = |row: &Reading| if row.at == 1 { Duration::from_secs(1).into() } else { Ttl::Never };
    readings.upsert_all((0..3).map(|at| reading(1, at))).ttl_by(ttl).timestamp_by(|_| past).await.unwrap();
    let twice = [Reading { value: 9, ..reading(1, 3) }, reading(1, 3)];
    readings.upsert_all(&twice).timestamp(past).await.unwrap();
    tokio::time::sleep(Duration::from_millis(2100)).await;
    let values: Vec<_> = readings.select("s1").await.unwrap().iter().map(|row| row.value).collect();
    assert_eq!(values, [100, 2, 3]);
}

#[tokio::test]
async fn insert_all_reports_each_row_and_a_scan_feeds_a_copy() {
    let db = charybdis_testkit::database().await.unwrap();
    let readings: TableManager<Reading> = db.table().await.unwrap();
    readings.insert(&reading(2, 0)).await.unwrap();
    let rows = [reading(1, 0), reading(2, 0), Reading { value: 9, ..reading(1, 0) }, reading(1, 1)];
    let outcomes = readings.insert_all(futures::stream::iter(&rows).boxed()).await;
    let existing: Vec<_> =
        outcomes.iter().map(|outcome| outcome.as_ref().err().map(|e| e.existing::<Reading>().unwrap())).collect();
    assert_eq!(existing, [None, Some(reading(2, 0)), Some(reading(1, 0)), None]);

    let copy: TableManager<Reading> = db.table_named("copy").await.unwrap();
    let source = readings.clone();
    let copied = tokio::spawn(async move { copy.upsert_all(source.scan().stream()).await.map(|_| copy) });
    assert_eq!(stored(&copied.await.unwrap().unwrap()).await, stored(&readings).await);
}
