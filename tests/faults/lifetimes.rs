//! A write that is held up between reading a row's lifetime and writing it back.

use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_core::table::Expiry;
use charybdis_test_support::wire::Request;

use crate::saboteur::{Fault, Saboteur};

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(partition_key(id))]
struct Claim {
    id: i32,
    owner: i32,
}

const HOUR: Duration = Duration::from_secs(3600);

fn is_update(request: &Request) -> bool {
    request.is_for_rows() && request.text().starts_with("UPDATE")
}

#[tokio::test]
async fn no_call_through_one_database_changes_a_lifetime_under_an_update() {
    let (direct, proxy) = (charybdis_testkit::database().await.unwrap(), Saboteur::proxy().await);
    let db = proxy.builder(direct.keyspace().unwrap()).await.unwrap();
    let (claims, other) = (db.table::<Claim>().await.unwrap(), db.table::<Claim>().await.unwrap());
    for id in 0..4 {
        let claim = Claim { id, owner: 1 };
        claims.insert(&claim).ttl(HOUR).await.unwrap();
        let trap = proxy.trap(is_update, |nth, _| (nth == 0).then_some(Fault::Held));
        let make_endless = async {
            match id {
                0 => other.touch(id, Ttl::Never).await,
                1 => db.batch().with(claims.touch(id, Ttl::Never)).await,
                2 => claims.delete(id).if_exists().await.and(claims.insert(&claim).await),
                // A plain delete takes no lock, and so stands for the row's expiry.
                _ => claims.delete(id).await.and(claims.insert(&claim).await),
            }
        };
        let overtake = async {
            trap.until_struck(1).await;
            let mut make_endless = Box::pin(make_endless);
            assert!(tokio::time::timeout(Duration::from_millis(500), &mut make_endless).await.is_err(), "case {id}");
            drop(trap);
            make_endless.await
        };
        let (updated, overtaken) = tokio::join!(claims.update(&claim).into_future(), overtake);
        assert!(updated.is_ok() || id == 3, "{updated:?}");
        overtaken.unwrap();
        assert_eq!(claims.get(id).with_metadata().await.unwrap().unwrap().expires, Expiry::Never);
    }
}

#[tokio::test]
async fn a_touch_that_lands_late_does_not_split_a_patched_row() {
    #[derive(Table, Debug, Clone, PartialEq)]
    #[cql(partition_key(id))]
    struct Lease {
        id: i32,
        owner: i32,
        renewals: i32,
    }
    let (direct, proxy) = (charybdis_testkit::database().await.unwrap(), Saboteur::proxy().await);
    let leases = proxy.builder(direct.keyspace().unwrap()).await.unwrap().table::<Lease>().await.unwrap();
    leases.insert(&Lease { id: 1, owner: 1, renewals: 0 }).await.unwrap();
    let ttls = async || {
        let select = direct.cql("SELECT TTL(owner), TTL(renewals) FROM {keyspace}.lease");
        select.first::<(Option<i32>, Option<i32>)>().await.unwrap().unwrap()
    };
    let is_write = |request: &Request| request.is_for_rows() && request.text().contains("UPDATE");

    // The touch is dropped while it is on its way, and lands between the patch's read and its write.
    let held_touch = proxy.trap(is_write, |nth, _| (nth == 0).then_some(Fault::Held));
    tokio::select! {
        _ = leases.touch(1, HOUR).into_future() => panic!("the touch was not held"),
        () = held_touch.until_struck(1) => {}
    }
    let held_patch = proxy.trap(is_write, |nth, _| (nth == 0).then_some(Fault::Held));
    let let_the_touch_land = async {
        held_patch.until_struck(1).await;
        drop(held_touch);
        while ttls().await.0.is_none() {}
        drop(held_patch);
    };
    tokio::join!(leases.patch(1).set(Lease::RENEWALS, 1).into_future(), let_the_touch_land).0.unwrap();
    let (owner, renewals) = ttls().await;
    assert_eq!(owner, renewals);
}
