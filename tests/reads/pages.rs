//! Reads against a server whose pages are short, empty or failing, as ScyllaDB's can be.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::{Buf, Bytes};
use charybdis_core::prelude::*;
use charybdis_test_support::wire::{Answer, ErrorCode, Middle, Proxy, Reply, Request, Upstream, Value};

use crate::models::*;

/// The paging states that stand for the start and the end of a result.
const START: Bytes = Bytes::from_static(b"start");
const END: Bytes = Bytes::from_static(b"end");

/// Cuts pages to a few rows, adds empty pages before, between and after them, fails some requests, and refuses more
/// than 100 combinations of keys.
struct Ragged {
    rng: Mutex<fastrand::Rng>,
    /// Requests fail for good once this has run down.
    healthy_for: AtomicUsize,
}

fn combinations(request: &Request) -> usize {
    let lists = request.statements[0].named_values().filter(|(name, _)| name.to_lowercase().starts_with("in("));
    lists.map(|(_, list)| if let Value::Set(list) = list { list.clone().get_u32() as usize } else { 0 }).product()
}

fn limit(request: &Request) -> Option<i32> {
    request.statements[0].named_values().find_map(|(name, value)| match value {
        Value::Set(rows) if name == "[limit]" => Some(rows.clone().get_i32()),
        _ => None,
    })
}

impl Middle for Ragged {
    async fn answer(&self, mut request: Request, server: &Upstream) -> Answer {
        let Some(asked) = request.page_size.filter(|_| request.is_for_rows() && !request.text().contains("COUNT("))
        else {
            return Answer::Reply(server.send(&request).await);
        };
        let (dice, short) = {
            let mut rng = self.rng.lock().unwrap();
            (rng.u8(..16), rng.i32(1..20))
        };
        if combinations(&request) > 100 || self.healthy_for.try_update(SeqCst, SeqCst, |n| n.checked_sub(1)).is_err() {
            return Answer::Reply(Reply::error(ErrorCode::Invalid, "refused"));
        }
        if dice == 0 {
            return Answer::Reply(Reply::error(ErrorCode::ReadTimeout, "timed out"));
        }
        let state = request.paging_state.clone();
        request.paging_state.take_if(|state| *state == START || *state == END);
        // Unlike ScyllaDB, Cassandra ignores the paging state if the page has room for the whole limit.
        let below_limit = limit(&request).map_or(short, |limit| (limit - 1).max(1));
        request.page_size = Some(asked.min(short).min(below_limit));
        let mut page = server.send(&request).await.rows().unwrap();
        if state == Some(END) {
            (page.rows, page.paging_state) = (Vec::new(), None);
        } else if dice < 5 {
            (page.rows, page.paging_state) = (Vec::new(), Some(state.unwrap_or(START)));
        } else if dice < 10 {
            page.paging_state.get_or_insert(END);
        }
        Answer::Reply(page.into())
    }
}

async fn behind<T: RowTable, M: Middle>(middle: M, rows: &[T]) -> (Proxy<M>, Database, TableManager<T>) {
    let (direct, _) = filled(rows).await;
    let proxy = Proxy::start(&charybdis_testkit::server().await.unwrap(), middle).await;
    let db = proxy.builder(direct.keyspace().unwrap()).await.unwrap();
    let table = db.table().await.unwrap();
    (proxy, db, table)
}

#[tokio::test]
async fn short_empty_and_failed_pages_change_no_result() {
    let lobby = room("lobby", 3, 70);
    let rows = sorted([lobby.clone(), rooms(30, 1, 2)].concat());
    let ragged = Ragged { rng: Mutex::new(fastrand::Rng::with_seed(2)), healthy_for: AtomicUsize::new(usize::MAX) };
    let (proxy, db, messages) = behind(ragged, &rows).await;

    let all = || messages.select("lobby");
    let listed = || all().is_in(Message::DAY, 0..4).is_in(Message::SEQ, 0..70_i64);
    assert_eq!(all().await.unwrap(), lobby);
    assert_eq!(listed().await.unwrap(), lobby);
    assert_eq!(all().limit(45).await.unwrap(), lobby[..45]);
    assert_eq!(drained(listed().stream()).await, lobby);
    assert_eq!(paged(30, listed).await, lobby);
    for _ in 0..20 {
        assert_eq!(messages.first("lobby").await.unwrap().as_ref(), lobby.first());
        assert!(messages.exists(lobby[9].key()).await.unwrap());
    }
    let found = messages.get_all(rows.iter().map(Message::key)).await.unwrap();
    assert_eq!(found.into_iter().flatten().collect::<Vec<_>>(), rows);
    assert_eq!(sorted(messages.scan().await.unwrap()), rows);
    assert_eq!(sorted(paged(27, || messages.scan()).await), rows);
    assert_eq!(messages.count().await.unwrap(), 270);
    assert_eq!(sorted(db.cql("SELECT * FROM {keyspace}.\"messages\"").rows::<Message>().await.unwrap()), rows);

    proxy.healthy_for.store(20, SeqCst);
    let (mut scan, mut seen) = (messages.scan().stream(), Vec::new());
    while let Ok(row) = scan.try_next().await {
        seen.push(row.expect("the scan ended although requests failed"));
    }
    proxy.healthy_for.store(usize::MAX, SeqCst);
    seen.extend(drained(messages.scan().resume(scan.checkpoint())).await);
    assert_eq!(sorted(seen), rows);
}

/// Cassandra starts again from the first row when a later page has room for the whole `LIMIT`.
#[tokio::test]
async fn a_limit_that_spans_pages_repeats_no_row() {
    let rows = room("lobby", 3, 900);
    let (db, messages) = filled(&rows).await;
    for limit in [128, 129, 256, 257, 1024, 1025, 2048, 2049, 2700, 5000] {
        let expected = &rows[..limit.min(rows.len())];
        let raw = || db.cql(format!("SELECT * FROM {{keyspace}}.messages LIMIT {limit}"));
        let reads = [
            raw().rows().await.unwrap(),
            drained(raw().stream()).await,
            messages.select("lobby").limit(limit).await.unwrap(),
            drained(messages.select("lobby").limit(limit).stream()).await,
            messages.scan().limit(limit).await.unwrap(),
        ];
        for (form, read) in reads.iter().enumerate() {
            assert!(read == expected, "form {form} gave {} rows under a limit of {limit}", read.len());
        }
    }
}

macro_rules! sparse {
    ($($field:ident)+) => {
        #[derive(Table, Debug, Clone, Default, PartialEq)]
        #[cql(partition_key(shelf), clustering_key(place))]
        struct Sparse {
            shelf: i32,
            place: i32,
            $($field: Option<i32>,)+
        }
    };
}

sparse!(a b c d e f g h i j k l m n o p q r s t u v w x y z);

/// Each `None` is a tombstone, and Cassandra fails a page that has 100,000 of them.
#[tokio::test]
async fn rows_of_many_nulls_are_read_in_shorter_pages() {
    let rows: Vec<_> = (0..9000).map(|place| Sparse { place, ..Sparse::default() }).collect();
    let (db, table) = filled(&rows).await;
    assert!(table.select(0).await.unwrap() == rows);
    assert!(table.select(0).limit(8000).await.unwrap() == rows[..8000]);
    assert!(table.scan().await.unwrap() == rows);
    assert!(db.cql("SELECT * FROM {keyspace}.sparse").rows::<Sparse>().await.unwrap() == rows);
}

/// Notes the size of the last page that was asked for.
#[derive(Default)]
struct LastSize(Mutex<Option<i32>>);

impl Middle for LastSize {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        if request.text().contains(".messages") {
            *self.0.lock().unwrap() = request.page_size;
        }
        Answer::Reply(server.send(&request).await)
    }
}

/// Cassandra aggregates in steps of the page's size, so a page of one row would take a step for each row of the table.
#[tokio::test]
async fn a_raw_read_asks_for_one_row_unless_it_aggregates() {
    let (proxy, db, _messages) = behind(LastSize::default(), &room("lobby", 2, 5)).await;
    let asked_for_many = || proxy.0.lock().unwrap().take().unwrap() > 1;
    for (text, first, aggregates) in [
        ("SELECT COUNT (*) FROM {keyspace}.messages", 10_i64, true),
        ("select seq from {keyspace}.messages group by room", 4, true),
        ("SELECT seq /* max(seq) */ FROM {keyspace}.messages WHERE room IN ('lobby', 'group')", 4, false),
    ] {
        assert_eq!(db.cql(text).first().await.unwrap(), Some((first,)));
        assert_eq!(asked_for_many(), aggregates, "{text}");
        db.cql(text).await.unwrap();
        assert_eq!(asked_for_many(), aggregates, "{text}");
    }
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(album), clustering_key(n))]
struct Photo {
    album: i32,
    n: i32,
    pixels: Vec<u8>,
}

/// Counts the rows that the server has sent.
#[derive(Default)]
struct Meter(AtomicUsize);

impl Middle for Meter {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        let reply = server.send(&request).await;
        if request.is_for_rows() {
            self.0.fetch_add(reply.rows().map_or(0, |page| page.rows.len()), SeqCst);
        }
        Answer::Reply(reply)
    }
}

impl Meter {
    /// The count once it has stopped growing.
    async fn settled(&self) -> usize {
        loop {
            let before = self.0.load(SeqCst);
            tokio::time::sleep(Duration::from_millis(400)).await;
            if self.0.load(SeqCst) == before {
                return before;
            }
        }
    }
}

#[tokio::test]
async fn streams_of_large_rows_read_only_a_little_ahead_and_stop_when_dropped() {
    let photos: Vec<_> = (0..200).map(|n| Photo { album: 1, n, pixels: vec![7; 100_000] }).collect();
    let (meter, _db, table) = behind(Meter::default(), &photos).await;
    let streams: [futures::stream::BoxStream<'static, _>; 2] =
        [Box::pin(table.select(1).stream()), Box::pin(table.scan().stream())];
    assert_eq!(meter.settled().await, 0);
    for (mut stream, most) in streams.into_iter().zip([160, 40]) {
        meter.0.store(0, SeqCst);
        assert_eq!(futures::StreamExt::next(&mut stream).await.unwrap().unwrap(), photos[0]);
        assert!(meter.settled().await <= most);
        drop(stream);
        assert!(meter.settled().await <= most);
    }
}
