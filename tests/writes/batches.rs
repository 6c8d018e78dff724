use std::time::Duration;

use charybdis_core::prelude::*;

use crate::{Message, kind, message, open, refused, ttl_of};

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(name))]
struct Room {
    name: String,
    size: i32,
}

#[tokio::test]
async fn a_batch_spans_tables() {
    let (db, messages) = open::<Message>().await;
    let rooms: TableManager<Room> = db.table().await.unwrap();
    let room = Room { name: "a".into(), size: 1 };
    db.batch().await.unwrap();
    db.batch().with(messages.upsert(&message("a", 1))).with(rooms.upsert(&room)).await.unwrap();
    assert_eq!(
        (messages.get(("a", 1, 1)).await.unwrap(), rooms.get("a").await.unwrap()),
        (Some(message("a", 1)), Some(room))
    );
    db.batch().with(messages.delete_partition("a")).with(rooms.patch("a").set(Room::SIZE, 0).blind()).await.unwrap();
    assert_eq!((messages.get(("a", 1, 1)).await.unwrap(), rooms.get("a").await.unwrap().unwrap().size), (None, 0));

    refused(db.batch().with(messages.insert(&message("a", 1))).with(rooms.delete("a")).await, "one partition");
    refused(db.batch().with(rooms.delete("a").consistency(Consistency::One)).await, "set them on the batch");
    refused(db.batch().with_all((0..65_536).map(|seq| messages.delete(("a", 1, seq)))).await, "65535");
    let large = |room: i32| Message { body: "b".repeat(400_000), ..message(&room.to_string(), 1) };
    refused(db.batch().with_all((0..4).map(|room| messages.upsert(&large(room)))).await, "KiB");
}

#[tokio::test]
async fn a_conditional_batch_is_all_or_nothing() {
    let (db, messages) = open::<Message>().await;
    messages.insert(&message("a", 1)).ttl(Duration::from_secs(3600)).await.unwrap();
    let batch = |likes, seq| {
        let patch = messages.patch(("a", 1, 1)).set(Message::LIKES, 1).if_eq(Message::LIKES, likes);
        db.batch().with(messages.upsert(&message("a", 9))).with(patch).with(messages.insert(&message("a", seq)))
    };
    let error = batch(5, 2).await.unwrap_err();
    assert_eq!((error.kind(), error.current(Message::LIKES)), (ErrorKind::ConditionFailed, Some(0)));
    assert_eq!(messages.get(("a", 1, 9)).await.unwrap(), None);

    batch(0, 2).await.unwrap();
    assert_eq!(messages.get(("a", 1, 1)).await.unwrap().unwrap().likes, 1);
    assert_eq!(messages.get(("a", 1, 2)).await.unwrap(), Some(message("a", 2)));
    assert!(ttl_of(&db, "likes", "messages WHERE room = 'a' AND day = 1 AND seq = 1").await.is_some());
    assert_eq!(batch(1, 2).await.unwrap_err().existing(), Some(message("a", 2)));
    let missing = db.batch().with(messages.delete(("a", 1, 2))).with(messages.delete(("a", 1, 3)).if_exists());
    assert_eq!(kind(missing.await), ErrorKind::NotFound);
    assert!(messages.get(("a", 1, 2)).await.unwrap().is_some());
}

#[tokio::test]
async fn colliding_writes_are_refused_or_ordered() {
    let (db, messages) = open::<Message>().await;
    let upsert = |seq| messages.upsert(&message("a", seq));
    refused(db.batch().with(upsert(1)).with(upsert(2)).with(upsert(1)).await, "writes 0 (upsert) and 2 (upsert)");
    refused(db.batch().with(messages.delete(("a", 1, 1))).with(upsert(1)).await, "same row");
    refused(db.batch().with(messages.delete_partition("a")).with(upsert(1)).await, "same row");
    assert_eq!(messages.get(("a", 1, 2)).await.unwrap(), None);

    // Sent as they are, the greater topic would win and the lists would merge.
    let with_statics = |seq, topic: &str| Message { topic: Some(topic.into()), pinned: vec![seq], ..message("a", seq) };
    db.batch().with(messages.upsert(&with_statics(1, "z"))).with(messages.upsert(&with_statics(2, "b"))).await.unwrap();
    assert_eq!(messages.get(("a", 1, 2)).await.unwrap(), Some(with_statics(2, "b")));
    let long_ago = messages.upsert(&with_statics(3, "old")).timestamp(std::time::UNIX_EPOCH);
    let batch = db.batch().with(messages.upsert(&with_statics(1, "z"))).with(messages.upsert(&with_statics(2, "c")));
    batch.with(long_ago).await.unwrap();
    assert_eq!(messages.get(("a", 1, 2)).await.unwrap(), Some(with_statics(2, "c")));
    let append = messages.patch_static("a").append(Message::PINNED, [3]);
    refused(db.batch().with(messages.upsert(&with_statics(1, "z"))).with(append).await, "same static column");
}

#[tokio::test]
async fn of_several_rejections_the_first_is_reported() {
    let (db, messages) = open::<Message>().await;
    let (existing, missing) = (message("a", 1), message("a", 2));
    messages.upsert(&existing).await.unwrap();
    let (insert, update) = (|| messages.insert(&existing), || messages.update(&missing));
    assert_eq!(kind(db.batch().with(insert()).with(update()).await), ErrorKind::AlreadyExists);
    assert_eq!(kind(db.batch().with(update()).with(insert()).await), ErrorKind::NotFound);
}

#[tokio::test]
async fn timestamps_let_a_batch_replace_a_partition() {
    let (db, messages) = open::<Message>().await;
    messages.upsert_all([message("a", 1), message("a", 2)]).await.unwrap();
    let (rows, now) = ([message("a", 3), message("a", 2)], std::time::SystemTime::now() + Duration::from_secs(1));
    let replace = |rows_at| {
        let rows = rows.iter().map(|row| messages.upsert(row).timestamp(rows_at));
        db.batch().with(messages.delete_partition("a").timestamp(now)).with_all(rows)
    };
    refused(replace(now).await, "timestamp");
    replace(now + Duration::from_micros(1)).await.unwrap();
    assert_eq!(messages.select("a").await.unwrap(), rows);
}
