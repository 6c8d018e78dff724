use std::sync::{Arc, Mutex};
use std::time::Duration;

use charybdis_core::BoxError;
use charybdis_core::prelude::*;

use crate::{Message, message, open};

#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Vec<String>>>);

fn describe(change: &Change<Message>) -> String {
    match change {
        Change::Row(row) => format!("row {}", row.seq),
        Change::Patch((_, _, seq)) => format!("patch {seq}"),
        Change::PatchStatic(room) => format!("static {room}"),
        Change::Delete((_, _, seq)) => format!("delete {seq}"),
        Change::DeleteRange(range) => {
            let (days, seqs) = (range.bounds(Message::DAY).unwrap(), range.bounds(Message::SEQ).unwrap());
            format!("range {} {days:?} {seqs:?}", range.partition)
        }
        Change::DeletePartition(room) => format!("partition {room}"),
        _ => "truncate".into(),
    }
}

impl Hook<Message> for Journal {
    async fn after(&self, change: &Change<Message>) {
        self.0.lock().unwrap().push(describe(change));
    }
}

struct ReadOnly;

impl Hook<Message> for ReadOnly {
    async fn before(&self, change: &Change<Message>) -> Result<(), BoxError> {
        tokio::task::yield_now().await;
        Err(describe(change).into())
    }
}

/// Each write path, and the change that hooks should see.
async fn every_write(
    db: &Database,
    messages: &TableManager<Message>,
) -> Vec<(&'static str, charybdis_core::Result<()>)> {
    let key = ("a", 1, 1);
    vec![
        ("row 2", messages.insert(&message("a", 2)).await),
        ("row 3", messages.upsert(&message("a", 3)).await),
        ("row 1", messages.update(&message("a", 1)).await),
        ("row 1", messages.modify(key, |row| row.likes += 1).await.map(drop)),
        ("patch 1", messages.patch(key).set(Message::LIKES, 5).await),
        ("patch 1", messages.patch(key).set(Message::LIKES, 6).blind().await),
        ("patch 1", messages.touch(key, Duration::from_secs(600)).await),
        ("static a", messages.patch_static("a").set(Message::TOPIC, "t").await),
        ("row 4", db.batch().with(messages.upsert(&message("a", 4))).await),
        ("row 5", messages.upsert_all([message("a", 5)]).await.map(drop)),
        ("row 6", messages.insert_all([message("a", 6)]).await.all_inserted().map(drop)),
        ("delete 1", messages.delete(key).await),
        ("delete 2", messages.delete_all([("a", 1, 2)]).await.map(drop)),
        (
            "range a (Included(1), Included(1)) (Included(3), Excluded(5))",
            messages.delete_range("a").eq(Message::DAY, 1).range(Message::SEQ, 3..5).await,
        ),
        (
            "range a (Unbounded, Included(7)) (Unbounded, Unbounded)",
            messages.delete_range("a").range(Message::DAY, ..=7).await,
        ),
        ("partition a", messages.delete_partition("a").await),
        ("truncate", messages.truncate().await),
    ]
}

#[tokio::test]
async fn no_write_path_skips_a_hook() {
    let (db, messages) = open::<Message>().await;
    messages.insert(&message("a", 1)).await.unwrap();
    let journal = Journal::default();
    let watched = messages.clone().with_hook(journal.clone());

    for (change, outcome) in every_write(&db, &watched.clone().with_hook(ReadOnly)).await {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Vetoed);
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        assert_eq!(causes.last().unwrap().to_string(), change);
    }
    assert_eq!(messages.select("a").await.unwrap(), [message("a", 1)]);
    watched.insert(&message("a", 1)).await.unwrap_err();
    assert!(journal.0.lock().unwrap().is_empty());

    let written = every_write(&db, &watched).await;
    let expected: Vec<_> = written.into_iter().map(|(change, outcome)| outcome.map(|()| change).unwrap()).collect();
    assert_eq!(*journal.0.lock().unwrap(), expected);
}

#[tokio::test]
async fn a_write_that_skips_nulls_is_no_whole_row() {
    let (_db, messages) = open::<Message>().await;
    let journal = Journal::default();
    let watched = messages.with_hook(journal.clone());
    let (sparse, mut full) = (message("a", 1), message("a", 2));
    (full.edited_by, full.history) = (Some("ada".into()), vec![1]);
    (full.tags, full.votes) = (["x".into()].into(), [("x".into(), 1)].into());
    watched.upsert(&sparse).skip_nulls().await.unwrap();
    watched.upsert_all([&sparse]).skip_nulls().await.unwrap();
    watched.upsert(&full).skip_nulls().await.unwrap();
    assert_eq!(*journal.0.lock().unwrap(), ["patch 1", "patch 1", "row 2"]);
}

#[tokio::test]
async fn a_hook_of_modify_may_write_to_the_same_row() {
    struct Tagger(TableManager<Message>);

    impl Hook<Message> for Tagger {
        async fn before(&self, _: &Change<Message>) -> Result<(), BoxError> {
            Ok(self.0.patch(("a", 1, 1)).add_to(Message::TAGS, ["seen"]).await?)
        }
    }

    let (_db, messages) = open::<Message>().await;
    messages.insert(&message("a", 1)).await.unwrap();
    let watched = messages.clone().with_hook(Tagger(messages.clone()));
    let row = watched.modify(("a", 1, 1), |row| row.likes += 1).await.unwrap();
    assert_eq!((row.likes, row.tags.len()), (1, 1));
    assert_eq!(messages.get(("a", 1, 1)).await.unwrap(), Some(row));
}
