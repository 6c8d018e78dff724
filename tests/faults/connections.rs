//! A handle outlives evicted statements, dropped calls, dead connections and a restart of its server.

use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_test_support::wire::{Kind, Request};

use crate::saboteur::{Fault, Harm, Saboteur, Trap};
use crate::{Item, Rig, items, sorted};

/// Sends one statement of each kind, on a shelf of its own.
async fn exercise(table: &TableManager<Item>, shelf: i32) {
    let item = |place, stock| Item { shelf, place, stock };
    table.insert(&item(0, 9)).await.unwrap();
    table.upsert(&item(1, 9)).await.unwrap();
    table.upsert_all([item(2, 9), item(3, 9)]).await.unwrap();
    table.modify((shelf, 1), |item| item.stock -= 1).await.unwrap();
    table.delete((shelf, 2)).await.unwrap();
    assert_eq!(table.select(shelf).await.unwrap(), [item(0, 9), item(1, 8), item(3, 9)]);
}

fn is_preparation(request: &Request) -> bool {
    request.kind == Kind::Prepare && request.text().contains("\".\"")
}

/// Drops the call once the trap holds one of its requests.
async fn abandon(call: impl IntoFuture, trap: &Trap) {
    tokio::select! {
        _ = call.into_future() => panic!("the call ended although its request was held"),
        () = trap.until_struck(1) => {}
    }
}

#[tokio::test]
async fn evicted_statements_are_prepared_again() {
    let db = charybdis_testkit::database().await.unwrap();
    let table = db.table::<Item>().await.unwrap();
    exercise(&table, 0).await;
    // Both servers evict a table's statements when it changes.
    db.session().query_unpaged(format!("ALTER TABLE {}.item ADD extra int", table.keyspace()), ()).await.unwrap();
    exercise(&table, 1).await;

    let Rig { proxy, faulty, .. } = Rig::<Item>::new().await;
    let trap = proxy.strike(Fault::Before(Harm::Evicted), |nth| nth % 5 < 4);
    exercise(&faulty, 0).await;
    assert_eq!(trap.struck(), 4 * 7);
}

#[tokio::test]
async fn a_failed_preparation_is_repeated_and_puts_no_write_in_doubt() {
    let Rig { proxy, faulty, .. } = Rig::<Item>::new().await;
    let row = Item { shelf: -1, place: 0, stock: 1 };
    for (harm, kind) in [(Harm::Silence, ErrorKind::Timeout), (Harm::Unauthorized, ErrorKind::Unauthorized)] {
        let _trap = proxy.trap(is_preparation, move |_, _| Some(Fault::After(harm)));
        let deadline = Duration::from_millis(if harm == Harm::Silence { 200 } else { 30_000 });
        assert_eq!(faulty.insert(&row).timeout(deadline).await.unwrap_err().kind(), kind);
    }
    let harms = [Some(Harm::Cut), Some(Harm::Overloaded), None];
    let trap = proxy.trap(is_preparation, move |nth, _| harms[nth % 3].map(Fault::Before));
    exercise(&faulty, 0).await;
    assert!(trap.struck() >= 2 * 6);
}

#[tokio::test]
async fn a_truncation_whose_connection_breaks_is_not_sent_again() {
    let Rig { proxy, faulty, .. } = Rig::<Item>::new().await;
    let trap = proxy.strike(Fault::After(Harm::Cut), |nth| nth == 0);
    assert_eq!((faulty.truncate().await.unwrap_err().kind(), trap.seen()), (ErrorKind::OutcomeUnknown, 1));
}

#[tokio::test]
async fn a_dropped_call_gives_back_all_that_it_held() {
    let db = charybdis_testkit::database().await.unwrap();
    let proxy = Saboteur::proxy().await;
    db.table::<Item>().await.unwrap().upsert_all(items(1, 1)).await.unwrap();
    let table = proxy.builder(db.keyspace().unwrap()).max_in_flight(1).await.unwrap().table::<Item>().await.unwrap();
    let add_one = || table.modify((0, 0), |item| item.stock += 1);

    let trap = proxy.trap(is_preparation, |_, _| Some(Fault::Before(Harm::Silence)));
    abandon(add_one(), &trap).await;
    drop(trap);
    assert_eq!(add_one().await.unwrap().stock, 2);

    // The only permit for a request and the row's lock are both taken when the call is dropped.
    for step in 0..2 {
        let trap = proxy.strike(Fault::Before(Harm::Silence), move |nth| nth == step);
        abandon(add_one(), &trap).await;
        assert_eq!(add_one().await.unwrap().stock, 3 + step as i32);
    }

    let trap = proxy.strike(Fault::Before(Harm::Silence), |nth| nth == 0);
    abandon(table.upsert_all(items(200, 1)), &trap).await;
    assert_eq!(sorted(table.scan().await.unwrap()), [Item { shelf: 0, place: 0, stock: 4 }]);
}

/// A node that loses power closes nothing. Only the keepalive can tell, and it must do so inside the default deadline.
#[tokio::test]
async fn a_plain_write_outlasts_a_connection_that_falls_silent() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    exercise(&faulty, 0).await;
    proxy.freeze();
    let row = Item { shelf: 1, place: 0, stock: 1 };
    faulty.upsert(&row).await.unwrap();
    assert_eq!(direct.get(row.key()).await.unwrap(), Some(row));
    exercise(&faulty, 2).await;
}

#[tokio::test]
async fn a_handle_works_again_after_its_server_restarts() {
    let server = charybdis_testkit::private_server().await.unwrap();
    let table = server.database().await.unwrap().table::<Item>().await.unwrap();
    exercise(&table, 0).await;
    server.stop(0).await.unwrap();

    let (row, briefly) = (Item { shelf: 1, place: 0, stock: 1 }, Duration::from_millis(500));
    // The read goes first, and meets the closed connection if the driver has not noticed it yet.
    let read = table.get((0, 0)).timeout(briefly).await.unwrap_err();
    for error in [read, table.insert(&row).timeout(briefly).await.unwrap_err()] {
        assert!(matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Timeout), "{error:?}");
    }

    let patient = table.insert(&row).timeout(Duration::from_secs(300)).into_future();
    let (inserted, started) = tokio::join!(patient, server.start(0));
    started.unwrap();
    inserted.unwrap();
    assert_eq!(table.select(0).count().await.unwrap(), 3);
    exercise(&table, 2).await;
}
