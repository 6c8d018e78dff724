//! Reads that ScyllaDB answers in its own way.

use std::time::{Duration, SystemTime};

use charybdis_core::prelude::*;
use charybdis_core::table::Expiry;
use futures::TryStreamExt;

use crate::{Result, connect_again, fails_with, keyspace_with, raw};

#[derive(Table, Debug)]
#[cql(partition_key(sensor), clustering_key(seq), never_expires)]
struct Reading {
    sensor: i32,
    seq: i32,
    value: i32,
}

async fn filled(db: &Database) -> Result<TableManager<Reading>> {
    let readings = db.table::<Reading>().await?;
    readings.upsert_all((0..120_000).map(|seq| Reading { sensor: seq % 7, seq, value: seq % 8 })).await?;
    Ok(readings)
}

pub async fn a_filtered_scan_gives_every_match() -> Result {
    for tablets in [true, false] {
        let readings = filled(&keyspace_with(tablets).await?).await?;
        let scan = || readings.scan().range(Reading::VALUE, 7..);
        assert_eq!(scan().await?.len(), 15_000);
        assert_eq!(scan().stream().try_collect::<Vec<_>>().await?.len(), 15_000);
        assert_eq!(scan().count().await?, 15_000);
        assert_eq!(scan().limit(9000).await?.len(), 9000);
        assert_eq!(readings.scan().eq(Reading::VALUE, 0).await?.len(), 15_000);
        assert_eq!(readings.scan().range(Reading::SEQ, 60_000..).await?.len(), 60_000);

        let (mut total, mut cursor) = (0, None);
        for size in [10, 100, 1000].into_iter().chain(std::iter::repeat(5000)) {
            let page = scan().page(size, cursor).await?;
            total += page.rows.len();
            let Some(next) = page.next else { break };
            cursor = Some(next);
        }
        assert_eq!(total, 15_000);
    }
    Ok(())
}

pub async fn a_server_timeout_is_not_retried() -> Result {
    let readings = filled(&charybdis_testkit::database().await?).await?;
    let count = readings.select(0).bypass_cache().server_timeout(Duration::from_millis(1)).count();
    fails_with(count.await, ErrorKind::Timeout, "USING TIMEOUT");
    Ok(())
}

pub async fn metadata_follows_a_per_row_ttl() -> Result {
    #[derive(Table, Debug)]
    #[cql(table = "sessions", partition_key(id))]
    struct Session {
        id: i32,
        user: String,
        ends: Option<SystemTime>,
    }
    #[derive(Table, Debug)]
    #[cql(table = "sessions", partition_key(id))]
    struct WithoutEnd {
        id: i32,
        user: String,
    }
    let db = charybdis_testkit::database().await?;
    raw(&db, "CREATE TABLE {ks}.sessions (id int PRIMARY KEY, user text, ends timestamp TTL)").await?;
    let (sessions, hour) = (db.table::<Session>().await?, Duration::from_hours(1));
    let hours_left = async |ends: Option<SystemTime>, ttl: Ttl| -> Result<_> {
        sessions.upsert(&Session { id: 1, user: "ada".into(), ends }).ttl(ttl).await?;
        Ok(match sessions.get(1).with_metadata().await?.unwrap().expires {
            Expiry::In(left) => Some(left.as_secs().div_ceil(3600)),
            Expiry::Never => None,
            _ => panic!("the struct has the column"),
        })
    };
    let now = SystemTime::now();
    assert_eq!(hours_left(Some(now + 2 * hour), Ttl::Never).await?, Some(2));
    assert_eq!(hours_left(Some(now + 2 * hour), hour.into()).await?, Some(1));
    assert_eq!(hours_left(Some(now - hour), Ttl::Never).await?, Some(0));
    assert_eq!(hours_left(Some(SystemTime::UNIX_EPOCH), Ttl::Never).await?, None);
    assert_eq!(hours_left(None, Ttl::Never).await?, None);

    let unaware = connect_again(&db).await?.table::<WithoutEnd>().await?;
    assert_eq!(unaware.scan().with_metadata().await?[0].expires, Expiry::Unknown);
    Ok(())
}
