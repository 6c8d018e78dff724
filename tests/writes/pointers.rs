//! A lookup's table keeps no value that its rows have lost.

use std::time::{Duration, SystemTime};

use charybdis_core::prelude::*;
use futures::future::join_all;

use crate::{connect_again, open, raw};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "contacts", partition_key(book), clustering_key(page, line))]
struct Contact {
    book: i32,
    page: i32,
    line: i32,
    #[cql(lookup)]
    phone: Option<String>,
    calls: i32,
}

const KEY: (i32, i32, i32) = (1, 1, 1);

fn contact(phone: &str) -> Contact {
    Contact { book: 1, page: 1, line: 1, phone: Some(phone.into()), calls: 0 }
}

/// Each number that can be read from the lookup's table, with its TTL.
async fn pointers(db: &Database) -> Vec<(String, Option<i32>)> {
    let select = db.cql("SELECT phone, TTL(charybdis_written) FROM {keyspace}.contacts_by_phone");
    let mut pointers: Vec<_> = select.rows().await.unwrap();
    pointers.sort();
    pointers
}

async fn phones(db: &Database) -> Vec<String> {
    pointers(db).await.into_iter().map(|(phone, _)| phone).collect()
}

/// Stores a pointer as version 7633647 does.
async fn point_as_released(db: &Database, phone: &str, using: &str) {
    let columns = "(phone, charybdis_padding, book, page, line, charybdis_written)";
    raw(db, &format!("INSERT INTO {{ks}}.contacts_by_phone {columns} VALUES ('{phone}', true, 1, 1, 1, true) {using}"))
        .await;
}

#[tokio::test]
async fn every_change_and_delete_takes_the_old_pointer_with_it() {
    let (db, contacts) = open::<Contact>().await;
    let (old, new) = (contact("old"), contact("new"));
    for way in 0..16 {
        if way % 2 == 0 { contacts.insert(&old).await } else { contacts.upsert(&old).await }.unwrap();
        contacts.insert(&old).await.unwrap_err();
        match way {
            0 => contacts.upsert(&new).await,
            1 => contacts.update(&new).await,
            2 => contacts.patch(KEY).set(Contact::PHONE, "new").await,
            3 => contacts.patch(KEY).set(Contact::PHONE, "new").blind().await,
            4 => contacts.modify(KEY, |row| row.phone = new.phone.clone()).await.map(drop),
            5 => db.batch().with(contacts.upsert(&new)).with(contacts.delete((1, 9, 9))).await,
            6 => contacts.upsert_all([&contact("between"), &new]).await.map(drop),
            7 => contacts.patch(KEY).clear(Contact::PHONE).await,
            8 => contacts.upsert(&Contact { phone: None, ..new.clone() }).await,
            9 => contacts.delete(KEY).await,
            10 => contacts.delete(KEY).if_exists().await,
            11 => contacts.delete_all([KEY]).await.map(drop),
            12 => contacts.delete_partition(1).await,
            13 => contacts.delete_range(1).eq(Contact::PAGE, 1).await,
            14 => contacts.delete_range(1).eq(Contact::PAGE, 1).eq(Contact::LINE, 1).await,
            _ => contacts.delete_range(1).eq(Contact::PAGE, 1).range(Contact::LINE, ..2).await,
        }
        .unwrap();
        assert_eq!(phones(&db).await, Vec::from_iter((way < 7).then_some("new")), "way {way}");
        contacts.delete(KEY).await.unwrap();
    }

    let book = (0..1200).map(|line| Contact { line, ..contact(&format!("{line:04}")) });
    contacts.upsert_all(book).await.unwrap();
    contacts.delete_range(1).eq(Contact::PAGE, 1).range(Contact::LINE, 1..).await.unwrap();
    assert_eq!(phones(&db).await, ["0000"]);
}

#[tokio::test]
async fn a_pointer_expires_soon_after_its_row_and_never_before() {
    let (db, contacts) = open::<Contact>().await;
    let follows_row = async |step| {
        let select = db.cql("SELECT TTL(phone) FROM {keyspace}.contacts");
        let (row, pointers) = (select.first::<(Option<i32>,)>().await.unwrap().unwrap().0, pointers(&db).await);
        let follows =
            |pointer: Option<i32>| pointer.zip(row).map_or(pointer == row, |(it, row)| (1..=9).contains(&(it - row)));
        assert!(matches!(pointers[..], [(_, pointer)] if follows(pointer)), "{step}: {pointers:?} for {row:?}");
    };
    let row = contact("1");
    contacts.insert(&row).ttl(HOUR).await.unwrap();
    follows_row("insert").await;
    contacts.touch(KEY, 2 * HOUR).await.unwrap();
    follows_row("a longer touch").await;
    contacts.patch(KEY).set(Contact::CALLS, 1).await.unwrap();
    follows_row("patch").await;
    contacts.upsert(&row).ttl(HOUR / 2).await.unwrap();
    follows_row("a shorter upsert").await;
    contacts.upsert_all([contact("2")]).ttl(HOUR).await.unwrap();
    follows_row("upsert_all").await;
    contacts.touch(KEY, Ttl::Never).await.unwrap();
    follows_row("an endless touch").await;

    let (row, brief) = (contact("2"), Duration::from_secs(60));
    contacts.insert(&row).ttl(brief).await.unwrap_err();
    contacts.update(&row).ttl(brief).if_eq(Contact::CALLS, 9).await.unwrap_err();
    contacts.upsert(&row).ttl(brief).timestamp(SystemTime::now() - HOUR).await.unwrap();
    contacts.delete(KEY).timestamp(SystemTime::now() - HOUR).await.unwrap();
    follows_row("refused and outranked writes").await;
}

#[tokio::test]
async fn a_lookup_that_the_released_version_may_write_has_no_expiring_pointers_until_it_is_filled() {
    let (db, _) = open::<Contact>().await;
    raw(&db, "DROP TABLE {ks}.charybdis_ledger").await;
    let contacts = connect_again(&db).await.table::<Contact>().await.unwrap();
    contacts.insert(&contact("1")).ttl(HOUR).await.unwrap();
    assert_eq!(pointers(&db).await, [("1".into(), None)]);

    contacts.fill_lookup(Contact::BY_PHONE).await.unwrap();
    connect_again(&db).await.open::<Contact>().await.unwrap().touch(KEY, HOUR).await.unwrap();
    assert!(pointers(&db).await[0].1.is_some());
}

#[tokio::test]
async fn the_released_version_is_never_left_without_its_pointer() {
    let (db, contacts) = open::<Contact>().await;
    // It is held between its pointer and its row, while this version writes that value and takes it away.
    point_as_released(&db, "1", "").await;
    contacts.upsert(&contact("1")).ttl(Duration::from_secs(1)).await.unwrap();
    contacts.upsert(&contact("1")).await.unwrap();
    contacts.upsert(&contact("2")).await.unwrap();
    tokio::time::sleep(Duration::from_millis(5)).await;
    raw(&db, "INSERT INTO {ks}.contacts (book, page, line, phone, calls) VALUES (1, 1, 1, '1', 0)").await;
    assert_eq!(contacts.lookup(Contact::BY_PHONE, "1").await.unwrap(), [contact("1")]);

    // No write is held for two hours.
    let long_ago = (SystemTime::now() - 2 * HOUR).duration_since(SystemTime::UNIX_EPOCH).unwrap().as_micros();
    point_as_released(&db, "3", &format!("USING TIMESTAMP {long_ago}")).await;
    contacts.upsert(&contact("3")).await.unwrap();
    contacts.delete(KEY).await.unwrap();
    assert_eq!(phones(&db).await, ["1", "2"]);
    assert_eq!(contacts.sweep_lookup(Contact::BY_PHONE).await.unwrap(), 0);
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(contacts.sweep_lookup(Contact::BY_PHONE).older_than(Duration::ZERO).await.unwrap(), 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn racing_writers_leave_every_row_its_pointer() {
    let (db, first) = open::<Contact>().await;
    let mut processes = vec![first];
    for _ in 0..3 {
        processes.push(connect_again(&db).await.open().await.unwrap());
    }
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..150 {
        let race = processes.iter().map(|contacts| {
            let row = contact(["a", "b"][random.usize(..2)]);
            match random.u8(..6) {
                0 => contacts.delete(KEY).into_future(),
                1 => contacts.insert(&row).into_future(),
                2 => contacts.update(&row).into_future(),
                3 => contacts.upsert(&row).ttl(HOUR).into_future(),
                _ => contacts.upsert(&row).into_future(),
            }
        });
        let is_settled = join_all(race).await.iter().flat_map(|it| it.as_ref().err()).all(|it| !it.is_transient());
        if let Some(row) = processes[0].get(KEY).serial().await.unwrap().filter(|_| is_settled) {
            assert_eq!(processes[0].lookup(Contact::BY_PHONE, &row.phone).await.unwrap(), [row], "round {round}");
        }
    }
}
