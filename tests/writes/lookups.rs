use std::time::Duration;

use charybdis_core::prelude::*;

use crate::{kind, open, raw, refused};

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id), lookup(by_name(last, first)))]
struct User {
    id: i32,
    #[cql(lookup)]
    email: Option<String>,
    first: String,
    last: String,
    visits: i32,
}

fn user(id: i32, email: &str) -> User {
    User { id, email: Some(email.into()), first: "Ada".into(), last: "Byron".into(), visits: 0 }
}

async fn by_email(users: &TableManager<User>, email: &str) -> Vec<i32> {
    users.lookup(User::BY_EMAIL, email).await.unwrap().iter().map(|user| user.id).collect()
}

#[tokio::test]
async fn every_write_verb_keeps_a_lookup() {
    let (db, users) = open::<User>().await;
    users.insert(&user(1, "insert")).await.unwrap();
    assert_eq!(users.lookup(User::BY_EMAIL, "insert").await.unwrap(), [user(1, "insert")]);
    let mut previous = "insert";
    for verb in ["upsert", "update", "patch", "blind", "modify", "batch", "upsert_all", "insert_all", ""] {
        let row = user(1, verb);
        match verb {
            "update" => users.update(&row).await,
            "patch" => users.patch(1).set(User::EMAIL, verb).await,
            "blind" => users.patch(1).set(User::EMAIL, verb).blind().await,
            "modify" => users.modify(1, |user| user.email = Some(verb.into())).await.map(drop),
            "batch" => db.batch().with(users.upsert(&row)).with(users.delete(9)).await,
            "upsert_all" => users.upsert_all([&row]).await.map(drop),
            "insert_all" => {
                users.delete(1).await.unwrap();
                users.insert_all([&row]).await.all_inserted().map(drop)
            }
            _ => users.upsert(&row).await,
        }
        .unwrap();
        assert_eq!((by_email(&users, verb).await, by_email(&users, previous).await), (vec![1], vec![]), "{verb}");
        previous = verb;
    }
    users.insert(&user(1, "rejected")).await.unwrap_err();
    users.patch(1).clear(User::EMAIL).await.unwrap();
    assert_eq!((by_email(&users, "rejected").await, by_email(&users, "").await), (vec![], vec![]));
    assert_eq!(users.lookup(User::BY_EMAIL, None).await.unwrap(), []);

    users.patch(1).set(User::LAST, "Lovelace").await.unwrap();
    assert_eq!(users.lookup(User::BY_NAME, ("Lovelace", "Ada")).await.unwrap().len(), 1);
    assert_eq!(users.lookup(User::BY_NAME, ("Byron", "Ada")).await.unwrap(), []);
    refused(users.patch(1).set(User::LAST, "King").blind().await, "lookup `by_name`");
    refused(users.upsert(&user(2, &"e".repeat(70_000))).await, "65533 bytes");
    assert_eq!(users.get(2).await.unwrap(), None);

    users.upsert_all((0..300).map(|id| user(id, "shared"))).await.unwrap();
    assert_eq!(by_email(&users, "shared").await, Vec::from_iter(0..300));
}

#[tokio::test]
async fn a_row_that_a_blind_patch_creates_is_found_by_its_key() {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id), clustering_key(stage))]
    struct Task {
        id: i32,
        #[cql(lookup)]
        stage: i32,
        note: Option<String>,
    }
    let (_, tasks) = open::<Task>().await;
    tasks.upsert(&Task { id: 1, stage: 5, note: None }).await.unwrap();
    for key in [(1, 5), (2, 0)] {
        tasks.patch(key).set(Task::NOTE, "soon").blind().await.unwrap();
    }
    assert_eq!(tasks.lookup(Task::BY_STAGE, 0).await.unwrap(), [Task { id: 2, stage: 0, note: Some("soon".into()) }]);
}

#[tokio::test]
async fn a_lookup_added_later_refuses_reads_until_it_is_filled() {
    #[derive(Table)]
    #[cql(table = "users", partition_key(id))]
    struct Earlier {
        id: i32,
        email: Option<String>,
        first: String,
        last: String,
        visits: i32,
    }
    let (db, earlier) = open::<Earlier>().await;
    let rows = (0..50).map(|id| Earlier {
        id,
        email: (id > 0).then(|| format!("u{id}")),
        first: "A".into(),
        last: "B".into(),
        visits: 0,
    });
    earlier.upsert_all(rows).await.unwrap();
    let (users, other_process) = (db.table::<User>().await.unwrap(), db.table::<User>().await.unwrap());
    assert_eq!(kind(other_process.lookup(User::BY_EMAIL, "u7").await), ErrorKind::LookupNotFilled);
    assert_eq!(users.fill_lookup(User::BY_EMAIL).await.unwrap(), 49);
    assert_eq!(by_email(&other_process, "u7").await, [7]);
    assert_eq!(by_email(&db.table().await.unwrap(), "u49").await, [49]);
    assert_eq!(kind(users.lookup(User::BY_NAME, ("B", "A")).await), ErrorKind::LookupNotFilled);
}

#[tokio::test]
async fn a_sweep_removes_only_old_stale_pointers() {
    let (db, users) = open::<User>().await;
    users.upsert_all([user(1, "new"), user(2, "kept"), user(3, "deleted")]).await.unwrap();
    users.insert(&user(1, "old")).await.unwrap_err();
    raw(&db, "DELETE FROM {ks}.users WHERE id = 3").await;
    assert_eq!(users.sweep_lookup(User::BY_EMAIL).await.unwrap(), 0);
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(users.sweep_lookup(User::BY_EMAIL).older_than(Duration::ZERO).await.unwrap(), 2);
    // This layout is what deployed tables hold.
    let pointers = raw(&db, "SELECT email, charybdis_padding, id, charybdis_written FROM {ks}.users_by_email").await;
    let mut pointers: Vec<(String, bool, i32, bool)> =
        pointers.into_rows_result().unwrap().rows().unwrap().map(Result::unwrap).collect();
    pointers.sort();
    assert_eq!(pointers, [("kept".into(), true, 2, true), ("new".into(), true, 1, true)]);
    users.upsert(&user(1, "old")).await.unwrap();
    assert_eq!(by_email(&users, "old").await, [1]);
}

#[tokio::test]
async fn racing_patches_of_different_columns_leave_the_row_findable() {
    let (db, users) = open::<User>().await;
    let other_process: TableManager<User> = db.table().await.unwrap();
    users.insert(&user(1, "a")).await.unwrap();
    for round in 0..30 {
        let name = format!("n{round}");
        let (first, last) = (users.patch(1).set(User::FIRST, &name), other_process.patch(1).set(User::LAST, &name));
        let outcomes = tokio::join!(first.into_future(), last.into_future());
        let row = users.modify(1, |_| ()).await.unwrap();
        assert!((outcomes.0.is_err() || row.first == name) && (outcomes.1.is_err() || row.last == name), "{row:?}");
        assert_eq!(users.lookup(User::BY_NAME, (&row.last, &row.first)).await.unwrap(), [row]);
    }
}

#[tokio::test]
async fn a_backfill_does_not_blend_into_the_key_of_a_newer_row() {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(id), lookup(by_name(last, first)))]
    struct Person {
        id: i32,
        last: String,
        first: Option<String>,
    }
    let (_db, people) = open::<Person>().await;
    let newer = Person { id: 1, last: "King".into(), first: None };
    people.insert(&newer).await.unwrap();
    let older = Person { id: 1, last: "Byron".into(), first: Some("Ada".into()) };
    people.upsert(&older).timestamp(std::time::UNIX_EPOCH + Duration::from_secs(1)).await.unwrap();
    assert_eq!(people.get(1).await.unwrap(), Some(newer));
}
