//! Conditional writes: ScyllaDB's replies, and the values that it does not take.

use std::collections::BTreeSet;
use std::time::Duration;

use charybdis_core::prelude::*;

use crate::{Post, post, raw, scylla};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_reply_has_more_than_its_verdict() {
    let (_server, db) = scylla().await;
    let posts = db.table::<Post>().await.unwrap();
    let first = Post { topic: Some("news".into()), tags: ["a".into()].into(), ..post("a", 1) };
    posts.insert(&first).await.unwrap();

    let update =
        r#"UPDATE {ks}."posts" SET likes = 0 WHERE room = ? AND day = ? AND seq = ? IF "votes" = 5 AND "body" != ''"#;
    let update = db.session().prepare(update.replace("{ks}", &format!("{:?}", posts.keyspace()))).await.unwrap();
    let reply = db.session().execute_unpaged(&update, first.key()).await.unwrap().into_rows_result().unwrap();
    assert_eq!(reply.single_row::<(bool, &str, i32)>().unwrap(), (true, "hello", 5));

    // The first is a batch for the sake of its static column, and the second one statement.
    for again in [first.clone(), post("a", 1)] {
        let error = posts.insert(&again).await.unwrap_err();
        assert_eq!((error.kind(), error.existing::<Post>()), (ErrorKind::AlreadyExists, Some(first.clone())));
    }
    for ttl in [None, Some(HOUR)] {
        let update = |row: &Post| ttl.into_iter().fold(posts.update(row), |update, ttl| update.ttl(ttl));
        update(&first).if_eq(Post::VOTES, 5).if_eq(Post::BODY, "hello").await.unwrap();
        let error = update(&first).if_eq(Post::VOTES, 6).if_eq(Post::BODY, "hello").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConditionFailed);
        assert_eq!((error.current(Post::VOTES), error.current(Post::BODY)), (Some(5), Some("hello".into())));
    }
    assert_eq!(posts.modify(first.key(), |post| post.votes += 1).await.unwrap().votes, 6);
    posts.delete(first.key()).if_exists().await.unwrap();
}

/// ScyllaDB answers for a missing row with nulls, and with the partition's static cells.
#[tokio::test]
async fn a_missing_row_is_not_a_row_of_nulls() {
    let (_server, db) = scylla().await;
    let (posts, missing) = (db.table::<Post>().await.unwrap(), post("a", 2));
    posts.upsert(&Post { topic: Some("news".into()), ..post("a", 1) }).await.unwrap();

    assert_eq!(posts.update(&missing).ttl(HOUR).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(posts.delete(missing.key()).if_exists().await.unwrap_err().kind(), ErrorKind::NotFound);
    let error = posts.delete(missing.key()).if_eq(Post::TOPIC, "news").if_ne(Post::EDITOR, "ada").await.unwrap_err();
    assert_eq!((error.kind(), error.current(Post::EDITOR)), (ErrorKind::ConditionFailed, None));
    let error = posts.update(&missing).ttl(HOUR).if_eq(Post::LIKES, 0).await.unwrap_err();
    assert_eq!((error.kind(), error.current(Post::LIKES)), (ErrorKind::ConditionFailed, None));
    assert_eq!(posts.get(missing.key()).await.unwrap(), None);

    let error = posts.delete(("a", 1, 1)).if_eq(Post::EDITOR, "ada").await.unwrap_err();
    assert_eq!(error.current(Post::EDITOR), Some(None));
    let error = posts.patch_static("a").set(Post::TOPIC, "sport").if_eq(Post::TOPIC, None).await.unwrap_err();
    assert_eq!(error.current(Post::TOPIC), Some(Some("news".into())));
    posts.patch_static("b").set(Post::TOPIC, "sport").if_eq(Post::TOPIC, None).await.unwrap();
}

#[tokio::test]
async fn a_batch_is_answered_with_a_row_for_each_statement() {
    let (_server, db) = scylla().await;
    let posts = db.table::<Post>().await.unwrap();
    let rows = [post("a", 3), post("a", 2), post("a", 1)];
    db.batch().with(posts.upsert(&rows[0])).with(posts.insert(&rows[1])).with(posts.insert(&rows[2])).await.unwrap();

    // The first row of the reply is all nulls, and is not the one in the way.
    let error = db.batch().with(posts.insert(&post("a", 4))).with(posts.insert(&rows[1])).await.unwrap_err();
    assert_eq!((error.kind(), error.existing::<Post>().as_ref()), (ErrorKind::AlreadyExists, Some(&rows[1])));
    let batch = db.batch().with(posts.delete(rows[0].key())).with(posts.delete(rows[2].key()).if_gt(Post::VOTES, 5));
    assert_eq!(batch.await.unwrap_err().current(Post::VOTES), Some(5));
    assert_eq!(posts.select("a").await.unwrap(), rows);
}

#[tokio::test]
async fn no_null_ttl_and_no_empty_collection_in_a_condition_is_bound() {
    let (_server, db) = scylla().await;
    let (posts, row) = (db.table::<Post>().await.unwrap(), post("a", 1));
    posts.insert(&row).await.unwrap();
    posts.upsert(&row).await.unwrap();
    posts.upsert_all([&row]).await.unwrap();
    posts.patch(row.key()).set(Post::VOTES, 6).blind().await.unwrap();
    posts.update(&row).if_eq(Post::TAGS, BTreeSet::new()).if_eq(Post::HISTORY, Vec::new()).await.unwrap();
    posts.update(&row).if_in(Post::HISTORY, [vec![], vec![1]]).await.unwrap();
    let error = posts.update(&row).if_ne(Post::TAGS, BTreeSet::new()).await.unwrap_err();
    assert_eq!((error.kind(), error.current(Post::TAGS)), (ErrorKind::ConditionFailed, Some(BTreeSet::new())));
    posts.touch(row.key(), HOUR).await.unwrap();
    posts.modify(row.key(), |post| post.history.push(1)).await.unwrap();
    assert_eq!(posts.get(row.key()).await.unwrap(), Some(Post { history: vec![1], ..row }));

    let table = format!("{:?}.\"posts\"", posts.keyspace());
    let update =
        format!("UPDATE {table} USING TTL ? SET votes = 0 WHERE room = ? AND day = ? AND seq = ? IF \"tags\" = ?");
    let update = db.session().prepare(update).await.unwrap();
    let insert = format!("INSERT INTO {table} (room, day, seq) VALUES ('b', 1, 1) USING TTL ?");
    let error =
        db.session().execute_unpaged(&db.session().prepare(insert).await.unwrap(), (None::<i32>,)).await.unwrap_err();
    assert!(error.to_string().contains("null value of TTL"), "{error}");
    let reply = db
        .session()
        .execute_unpaged(&update, (0, "a", 1, 1_i64, Vec::<&str>::new()))
        .await
        .unwrap()
        .into_rows_result()
        .unwrap();
    assert_eq!(reply.single_row::<(bool, Option<Vec<String>>)>().unwrap(), (false, None));
    assert!(raw(&db, r#"SELECT TTL("tags") FROM {ks}."posts""#).await.unwrap_err().contains("atomic column"));
}
