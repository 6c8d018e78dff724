use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use charybdis_core::prelude::*;
use futures::future::join_all;

use crate::{Message, connect_again, message, open, ttl_of};

const HOUR: Duration = Duration::from_secs(3600);

fn full(room: &str) -> Message {
    Message { edited_by: Some("ada".into()), tags: BTreeSet::from(["a".into()]), history: vec![1], ..message(room, 1) }
}

/// Polls a row through its last moment: it must read the same until it is gone.
async fn expires_whole(messages: &TableManager<Message>, room: &str) {
    let expected = messages.get((room, 1, 1)).await.unwrap().expect("the row expired early");
    let start = Instant::now();
    while let Some(row) = messages.get((room, 1, 1)).await.unwrap() {
        assert_eq!(row, expected);
        assert!(start.elapsed() < Duration::from_secs(60), "{room} never expired");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_row_expires_whole_after_every_kind_of_change() {
    let (_db, messages) = open::<Message>().await;
    let (messages, brief) = (&messages, Duration::from_secs(8));
    let cases = ["update", "patch", "edit", "modify", "renew-update", "renew-patch", "renew-modify", "touch"];
    join_all(cases.map(|room| async move {
        let (row, key) = (full(room), (room, 1, 1));
        let ttl = if room.starts_with("renew") || room == "touch" { Ttl::Never } else { brief.into() };
        messages.insert(&row).ttl(ttl).await.unwrap();
        match room {
            "update" => messages.update(&Message { likes: 1, ..row }).await,
            "patch" => messages.patch(key).set(Message::LIKES, 1).await,
            "edit" => messages.patch(key).add_to(Message::TAGS, ["b"]).put(Message::VOTES, [("x", 1)]).await,
            "modify" => messages.modify(key, |row| row.likes += 1).await.map(drop),
            "renew-update" => messages.update(&row).ttl(brief).await,
            "renew-patch" => messages.patch(key).set(Message::LIKES, 1).ttl(brief).await,
            "renew-modify" => messages.modify(key, |_| ()).ttl(brief).await.map(drop),
            _ => messages.touch(key, brief).await,
        }
        .unwrap();
        expires_whole(messages, room).await;
    }))
    .await;
}

#[tokio::test]
async fn a_renewed_row_outlives_its_first_lifetime() {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id))]
    struct Bare {
        id: i32,
        note: Option<String>,
    }
    let (db, messages) = open::<Message>().await;
    let bare: TableManager<Bare> = db.table().await.unwrap();
    messages.insert(&full("a")).ttl(Duration::from_secs(5)).await.unwrap();
    messages.touch(("a", 1, 1), Ttl::Never).await.unwrap();
    bare.insert(&Bare { id: 1, note: None }).ttl(Duration::from_secs(5)).await.unwrap();
    bare.touch(1, HOUR).await.unwrap();
    tokio::time::sleep(Duration::from_secs(6)).await;
    assert_eq!(messages.get(("a", 1, 1)).await.unwrap(), Some(full("a")));
    assert_eq!(bare.get(1).await.unwrap(), Some(Bare { id: 1, note: None }));
}

#[tokio::test]
async fn changes_keep_the_lifetime_whatever_the_tables_default() {
    #[derive(Table, Debug, Clone)]
    #[cql(table = "visits", partition_key(id), clustering_key(n), default_ttl = 600)]
    struct Visit {
        id: i32,
        n: i32,
        page: String,
        hits: i32,
        #[cql(static(never_expires))]
        owner: Option<String>,
    }
    let (db, visits) = open::<Visit>().await;
    let cases = [(None, Some(600)), (Some(Ttl::After(HOUR)), Some(3600)), (Some(Ttl::Never), None)];
    for (id, (ttl, seconds)) in (0..).zip(cases) {
        let row = Visit { id, n: 1, page: "/".into(), hits: 0, owner: Some("ada".into()) };
        match ttl {
            Some(ttl) => visits.upsert(&row).ttl(ttl).await.unwrap(),
            None => visits.upsert(&row).await.unwrap(),
        }
        visits.update(&row).await.unwrap();
        visits.patch((id, 1)).set(Visit::HITS, 1).set(Visit::OWNER, "bob").await.unwrap();
        visits.modify((id, 1), |row| row.hits += 1).await.unwrap();
        let from = format!("visits WHERE id = {id} AND n = 1");
        for column in ["page", "hits"] {
            match (ttl_of(&db, column, &from).await, seconds) {
                (Some(left), Some(given)) => assert!((given - 60..=given).contains(&left), "{left} of {given}"),
                (left, given) => assert_eq!(left, given),
            }
        }
        assert_eq!(
            ttl_of(&db, "owner", &format!("visits WHERE id = {id}")).await,
            None,
            "a static column took the row's TTL"
        );
    }
}

#[tokio::test]
async fn a_ttl_rounds_up() {
    let (_db, messages) = open::<Message>().await;
    // Rounded down, it would be zero, which the server takes for "never".
    messages.upsert(&message("a", 1)).ttl(Duration::from_millis(1)).await.unwrap();
    tokio::time::sleep(Duration::from_millis(2100)).await;
    assert_eq!(messages.get(("a", 1, 1)).await.unwrap(), None);
}

/// Some update is always between its read and its write as the server's next second begins, and would add a second.
#[tokio::test]
async fn a_row_that_is_updated_all_the_time_still_expires() {
    let (db, messages) = open::<Message>().await;
    let row = message("a", 1);
    messages.insert(&row).ttl(Duration::from_secs(5)).await.unwrap();
    let start = Instant::now();
    let update_until_gone = async |messages: TableManager<Message>| {
        while !messages.update(&row).await.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            assert!(start.elapsed() < Duration::from_secs(10), "updates kept the row alive");
        }
        assert!(start.elapsed() > Duration::from_secs(3), "updates shortened the row's life");
    };
    let others = join_all([(); 3].map(|()| async { connect_again(&db).await.table().await.unwrap() })).await;
    join_all(others.into_iter().map(&update_until_gone)).await;
}

#[tokio::test]
async fn a_static_value_that_expires_goes_with_its_partitions_rows() {
    #[derive(Table, Debug, Clone, PartialEq)]
    #[cql(table = "chats", partition_key(id), clustering_key(n), default_ttl = 600)]
    struct Chat {
        id: i32,
        n: i32,
        #[cql(static(expires))]
        title: Option<String>,
        #[cql(static(never_expires))]
        owner: Option<String>,
    }
    let (db, chats) = open::<Chat>().await;
    let chat = |id| Chat { id, n: 1, title: Some("a".into()), owner: Some("b".into()) };
    chats.upsert(&chat(0)).await.unwrap();
    chats.insert(&chat(1)).ttl(Duration::from_secs(60)).await.unwrap();
    chats.upsert_all([chat(2)]).ttl(HOUR).await.unwrap();
    chats.patch_static(3).set(Chat::TITLE, "a").set(Chat::OWNER, "b").await.unwrap();
    for (id, given) in [(0, 600), (1, 600), (2, 3600), (3, 600)] {
        let from = format!("chats WHERE id = {id}");
        let (title, owner) = (ttl_of(&db, "title", &from).await, ttl_of(&db, "owner", &from).await);
        assert!(title.is_some_and(|left| (given - 60..=given).contains(&left)) && owner.is_none(), "{id}: {title:?}");
    }
}

#[tokio::test]
async fn a_row_whose_only_value_is_a_set_keeps_its_lifetime() {
    #[derive(Table)]
    #[cql(table = "bags", partition_key(id))]
    struct Bag {
        id: i32,
        items: BTreeSet<i32>,
        note: Option<String>,
    }
    let (db, bags) = open::<Bag>().await;
    bags.insert(&Bag { id: 1, items: [1].into(), note: None }).ttl(HOUR).await.unwrap();
    bags.patch(1).set(Bag::NOTE, "a").await.unwrap();
    assert!(ttl_of(&db, "note", "bags").await.is_some_and(|left| (3540..=3600).contains(&left)));
    bags.upsert(&Bag { id: 1, items: [1, 2].into(), note: None }).await.unwrap();
    bags.patch(1).set(Bag::NOTE, "a").await.unwrap();
    assert_eq!(ttl_of(&db, "note", "bags").await, None);
}
