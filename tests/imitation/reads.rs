//! Reads within ScyllaDB's cap on `IN`, and through its short and empty pages.

use std::time::Duration;

use charybdis_core::prelude::*;
use futures::TryStreamExt;

use crate::scylla;

#[derive(Table, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(partition_key(map), clustering_key(x, y), never_expires)]
struct Tile {
    map: i32,
    x: i32,
    y: i32,
    #[cql(index, lookup)]
    kind: String,
}

fn tiles(maps: i32, width: i32, height: i32) -> Vec<Tile> {
    let tile = |n| Tile { map: n / height / width, x: n / height % width, y: n % height, kind: "sea".into() };
    (0..maps * width * height).map(tile).collect()
}

fn sorted(mut rows: Vec<Tile>) -> Vec<Tile> {
    rows.sort();
    rows
}

#[tokio::test]
async fn lists_of_any_length_stay_within_the_cap() {
    let (_server, db) = scylla().await;
    let table = db.table::<Tile>().await.unwrap();
    let (wide, many) = (tiles(1, 120, 2), tiles(130, 1, 1));
    table.upsert_all(wide.iter().chain(&many)).await.unwrap();

    for rows in [&wide, &many] {
        let found = table.get_all(rows.iter().map(Tile::key)).await.unwrap();
        assert!(found.iter().flatten().eq(rows));
    }
    assert_eq!(table.select(0).is_in(Tile::X, 0..250).await.unwrap(), wide);
    assert_eq!(table.select(0).is_in(Tile::X, 0..15).is_in(Tile::Y, 0..15).await.unwrap(), wide[..30]);
    assert_eq!(table.scan().is_in(Tile::MAP, 1..150).count().await.unwrap(), 129);
    assert_eq!(table.scan().is_in(Tile::X, 1..150).count().await.unwrap(), 238);
    assert_eq!(table.lookup(Tile::BY_KIND, "sea").await.unwrap().len(), 240 + 129);

    let too_many =
        db.session().prepare(format!("SELECT x FROM {}.tile WHERE map IN ?", table.keyspace())).await.unwrap();
    let error = db.session().execute_unpaged(&too_many, (Vec::from_iter(0..101),)).await.unwrap_err();
    assert!(error.to_string().contains("greater than maximum 100"), "{error}");
}

#[tokio::test]
async fn only_the_end_of_the_pages_ends_a_read() {
    let (server, db) = scylla().await;
    let (table, rows) = (db.table::<Tile>().await.unwrap(), tiles(2, 4, 5));
    table.upsert_all(&rows).await.unwrap();

    let empty_pages = server.state().empty_pages;
    assert_eq!(table.select(0).await.unwrap(), rows[..20]);
    assert_eq!(server.state().empty_pages - empty_pages, 4);
    assert_eq!(table.select(0).stream().try_collect::<Vec<_>>().await.unwrap(), rows[..20]);
    assert_eq!(table.select(0).limit(9).await.unwrap(), rows[..9]);
    assert_eq!(table.select(0).reverse().first().await.unwrap().as_ref(), Some(&rows[19]));
    assert_eq!(table.select(0).count().await.unwrap(), 20);
    assert!(table.select(0).exists().await.unwrap() && !table.select(9).exists().await.unwrap());
    assert_eq!(table.select(1).bypass_cache().server_timeout(Duration::from_secs(9)).await.unwrap(), rows[20..]);

    let first = table.select(0).page(10, None).await.unwrap();
    let second = table.select(0).page(10, first.next).await.unwrap();
    assert_eq!((&*first.rows, &*second.rows, second.next), (&rows[..10], &rows[10..20], None));

    assert_eq!(sorted(table.scan().await.unwrap()), rows);
    assert_eq!(table.count().await.unwrap(), 40);
    assert_eq!(sorted(table.find_by(Tile::KIND, "sea").await.unwrap()), rows);
    assert_eq!(table.lookup(Tile::BY_KIND, "sea").await.unwrap(), rows);
    let raw = || db.cql("SELECT x, y FROM {keyspace}.\"tile\" WHERE map = ?").bind(0);
    assert_eq!(raw().rows::<(i32, i32)>().await.unwrap().len(), 20);
    assert_eq!(raw().first::<(i32, i32)>().await.unwrap(), Some((0, 0)));

    let (mut scan, mut read) = (table.scan().stream(), Vec::new());
    for _ in 0..10 {
        read.push(scan.next().await.unwrap().unwrap());
    }
    read.extend(table.scan().resume(scan.checkpoint()).try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(sorted(read), rows);
}

#[tokio::test]
async fn a_read_of_an_index_goes_on_after_a_false_end() {
    #[derive(Table, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    #[cql(partition_key(map), clustering_key(layer, x))]
    struct Cell {
        map: i32,
        #[cql(index)]
        layer: i32,
        x: i32,
        #[cql(index)]
        height: i32,
        #[cql(static, index)]
        owner: Option<i32>,
    }
    let (server, db) = scylla().await;
    let table = db.table::<Cell>().await.unwrap();
    let cell = |n| Cell { map: n / 10, layer: 0, x: n % 10, height: 0, owner: Some(0) };
    table.upsert_all((0..40).map(cell)).await.unwrap();
    let in_order = table.scan().limit(40).await.unwrap();

    server.state().ends_early = Some("WHERE \"layer\" = ?");
    assert_eq!(table.find_by(Cell::LAYER, 0).await.unwrap(), in_order);
    server.state().ends_early = Some("\"owner\" = ?");
    assert_eq!(table.find_by(Cell::OWNER, 0).await.unwrap(), in_order);
    server.state().ends_early = Some("\"height\" = ?");
    assert_eq!(table.find_by(Cell::HEIGHT, 0).await.unwrap(), in_order);
    assert_eq!(table.find_by(Cell::HEIGHT, 0).within(0).await.unwrap(), Vec::from_iter((0..10).map(cell)));
}
