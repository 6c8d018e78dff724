//! `get`, `get_all` and `exists`.

use charybdis_core::prelude::*;

use crate::models::*;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(id))]
struct User {
    id: i64,
    name: String,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(site, sensor), clustering_key(level))]
struct Reading {
    site: String,
    sensor: i32,
    level: rust_decimal::Decimal,
}

#[tokio::test]
async fn get_finds_a_row_or_none() {
    let row = message("lobby", 1, 12);
    let (db, messages) = filled(std::slice::from_ref(&row)).await;
    assert_eq!(messages.get(("lobby", 1, 12)).await.unwrap().as_ref(), Some(&row));
    assert_eq!(messages.get(row.key()).serial().await.unwrap().as_ref(), Some(&row));
    let tuned = messages.get(row.key()).consistency(Consistency::One).bypass_cache();
    assert_eq!(tuned.server_timeout(std::time::Duration::from_micros(2_000_500)).await.unwrap().as_ref(), Some(&row));
    assert_eq!(messages.get(("lobby", 1, 13)).await.unwrap(), None);
    assert!(messages.exists(row.key()).await.unwrap());
    assert!(!messages.exists(("lobby", 2, 12)).await.unwrap());

    assert_fails(messages.get(("", 1, 1)).await, ErrorKind::InvalidRequest, "cannot be empty");
    assert_fails(messages.get_all([("x".repeat(70_000), 1, 1)]).await, ErrorKind::InvalidRequest, "65533");
    db.cql("INSERT INTO {keyspace}.messages (room, day, seq) VALUES ('bare', 1, 1)").await.unwrap();
    assert_fails(messages.get(("bare", 1, 1)).await, ErrorKind::Decode, "column `body` is null");
}

#[tokio::test]
async fn get_all_keeps_the_order_of_repeated_and_absent_keys() {
    let mut rows = room("busy", 3, 120);
    rows.extend(rooms(90, 1, 1));
    let (_db, messages) = filled(&rows).await;
    let mut keys: Vec<_> = rows.iter().chain(&rows[300..400]).map(Message::key).collect();
    keys.extend((0..150).flat_map(|n| [("busy".to_owned(), 9, n), (format!("empty {n}"), 0, n % 2)]));
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    let expected: Vec<_> = keys.iter().map(|key| rows.iter().find(|row| row.key() == *key).cloned()).collect();

    assert_eq!(messages.get_all(&keys).await.unwrap(), expected);
    assert_eq!(messages.get_all(&keys[..40]).serial().await.unwrap(), expected[..40]);
    let bodies: Vec<_> = expected.into_iter().map(|row| row.map(|row| row.body)).collect();
    assert_eq!(messages.get_all(&keys).only(Message::BODY).await.unwrap(), bodies);
    assert_eq!(messages.get_all(&keys[..0]).await.unwrap(), []);
}

#[tokio::test]
async fn get_all_reads_thousands_of_partitions() {
    let user = |id: i64| User { id, name: format!("user {id}") };
    let (_db, users) = filled(&(0..1500).map(user).collect::<Vec<_>>()).await;
    let expected: Vec<_> = (0..3000).rev().map(|id| (id < 1500).then(|| user(id))).collect();
    assert_eq!(users.get_all((0..3000_i64).rev()).await.unwrap(), expected);
    assert_eq!(users.first(7).await.unwrap(), Some(user(7)));
    assert_eq!(users.select(7).reverse().page(1, None).await.unwrap(), Page::new(vec![user(7)], None));
}

#[tokio::test]
async fn get_all_matches_keys_as_the_server_does() {
    let level = |text: &str| text.parse::<rust_decimal::Decimal>().unwrap();
    let reading = |site: &str, sensor, text| Reading { site: site.to_owned(), sensor, level: level(text) };
    let rows = [
        reading("a", 1, "1.5"),
        reading("a", 1, "10"),
        reading("a", 2, "2"),
        reading("a", 3, "2"),
        reading("b", 2, "2"),
    ];
    let (_db, readings) = filled(&rows).await;
    let keys = [
        ("a", 1, "1.50"),
        ("a", 1, "10.0"),
        ("a", 2, "2"),
        ("a", 3, "2.0"),
        ("b", 2, "2"),
        ("b", 3, "2"),
        ("a", 1, "1.5"),
    ];
    let found = readings.get_all(keys.map(|(site, sensor, text)| (site, sensor, level(text)))).await.unwrap();
    let expected = [Some(0), Some(1), Some(2), Some(3), Some(4), None, Some(0)];
    assert_eq!(found, expected.map(|place| place.map(|place: usize| rows[place].clone())));
}
