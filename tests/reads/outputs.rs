//! Reading some columns, a row's metadata, and static columns.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use charybdis_core::Expiry;
use charybdis_core::prelude::*;

use crate::models::*;

#[derive(Projection, Debug, PartialEq)]
#[cql(of = Message)]
struct Summary {
    likes: i32,
    seq: i64,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "members", partition_key(team), clustering_key(name))]
struct Member {
    team: i32,
    name: String,
    role: Option<String>,
    tags: BTreeSet<String>,
    #[cql(static)]
    motto: Option<String>,
}

fn member(team: i32, name: &str) -> Member {
    Member { team, name: name.to_owned(), role: None, tags: BTreeSet::new(), motto: None }
}

#[tokio::test]
async fn some_columns_come_as_a_value_a_tuple_or_a_struct() {
    let (db, messages) = filled(&room("lobby", 1, 3)).await;
    db.cql("DELETE likes, body FROM {keyspace}.messages WHERE room = 'lobby' AND day = 0 AND seq = 1").await.unwrap();
    let lobby = || messages.select("lobby");
    assert_eq!(lobby().only(Message::LIKES).await.unwrap(), [2, 7, 0]);
    let columns = (Message::EDITED_BY, Message::SEQ, Message::TAGS, Message::EDITED_BY);
    let (ada, new) = (Some("ada".to_owned()), BTreeSet::from(["new".to_owned()]));
    assert_eq!(messages.get(("lobby", 0, 0)).only(columns).await.unwrap(), Some((ada.clone(), 0, new, ada)));
    let summaries = [(2, 2), (7, 1), (0, 0)].map(|(likes, seq)| Summary { likes, seq });
    assert_eq!(paged(2, || lobby().only_as::<Summary>()).await, summaries);
    assert_eq!(messages.first("lobby").only_as::<Summary>().await.unwrap().as_ref(), summaries.first());
    assert_eq!(messages.scan().eq(Message::LIKES, 7).only(Message::SEQ).await.unwrap(), [1]);
    assert_fails(lobby().only(Message::BODY).await, ErrorKind::Decode, "column `body` is null");
}

#[tokio::test]
async fn metadata_tells_the_remaining_ttl_and_the_write_time() {
    let (_db, members) = filled::<Member>(&[]).await;
    let lead = |name| Member { role: Some("lead".to_owned()), motto: Some("onward".to_owned()), ..member(1, name) };
    let written = SystemTime::UNIX_EPOCH + Duration::from_micros(1_700_000_000_123_456);
    members.upsert(&lead("ada")).ttl(Duration::from_secs(1000)).await.unwrap();
    members.upsert(&lead("bob")).timestamp(written).await.unwrap();
    members.upsert(&member(1, "cy")).ttl(Duration::from_secs(1000)).await.unwrap();

    let rows = members.select(1).with_metadata().await.unwrap();
    assert!(matches!(rows[0].expires, Expiry::In(left) if (900..=1000).contains(&left.as_secs())), "{rows:?}");
    assert_eq!((&rows[1].row, rows[1].expires, rows[1].written_at), (&lead("bob"), Expiry::Never, Some(written)));
    assert_eq!((rows[2].expires, rows[2].written_at), (Expiry::Unknown, None));
    assert_eq!(members.get((1, "bob")).with_metadata().await.unwrap().as_ref(), Some(&rows[1]));
}

#[tokio::test]
async fn a_partition_with_only_static_cells_has_no_rows() {
    let rows = [member(1, "ada"), member(1, "bob"), member(2, "cy")];
    let (db, members) = filled(&rows).await;
    for team in 3..30 {
        db.cql("INSERT INTO {keyspace}.members (team, motto) VALUES (?, 'onward')").bind(team).await.unwrap();
    }
    assert_eq!(members.select(3).await.unwrap(), []);
    assert_eq!(members.select(3).reverse().only(Member::MOTTO).await.unwrap(), []);
    assert_eq!(members.select(3).only(Member::ROLE).await.unwrap(), []);
    assert_eq!(members.select(3).page(5, None).await.unwrap(), Page::new(vec![], None));
    assert_eq!(members.select(3).count().await.unwrap(), 0);
    assert_eq!(members.select(1).count().await.unwrap(), 2);
    assert!(!members.select(3).exists().await.unwrap());
    assert_eq!(members.first(3).await.unwrap(), None);
    assert_eq!(members.get((3, "")).await.unwrap(), None);
    assert_eq!(members.get_all([(3, "ada"), (4, "ada"), (5, "ada"), (5, "bob")]).await.unwrap(), [const { None }; 4]);
    assert_eq!(members.count().await.unwrap(), 3);
    assert_eq!(sorted(members.scan().await.unwrap()), rows);
    assert_eq!(sorted(members.scan().limit(3).await.unwrap()), rows);
    assert_eq!(sorted(paged(1, || members.scan()).await), rows);
    assert_eq!(members.scan().eq(Member::MOTTO, "onward").await.unwrap(), []);

    assert_eq!(members.get_static(3, Member::MOTTO).await.unwrap(), Some(Some("onward".to_owned())));
    assert_eq!(members.get_static(1, (Member::MOTTO,)).await.unwrap(), Some((None,)));
    assert_eq!(members.get_static(99, Member::MOTTO).await.unwrap(), None);
}
