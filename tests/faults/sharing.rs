//! Identical reads share a request, and no caller can tell.

use std::time::Duration;

use charybdis_core::prelude::*;
use futures::FutureExt;
use futures::future::try_join_all;

use crate::saboteur::{Fault, Harm};
use crate::{Item, Rig, items};

#[tokio::test]
async fn readers_of_one_row_share_requests_and_others_do_not() {
    let (Rig { proxy, direct, faulty }, rows) = (Rig::<Item>::new().await, items(100, 1));
    direct.upsert_all(&rows).await.unwrap();
    let requests = async |keys: Vec<i32>, selects: bool| {
        let trap = proxy.strike(Fault::Held, |_| false);
        let read = async |shelf| match selects {
            true => faulty.select(shelf).await.map(|mut rows| rows.pop()),
            false => faulty.get((shelf, 0)).await,
        };
        let found = try_join_all(keys.iter().copied().map(&read)).await.unwrap();
        assert!(found.into_iter().flatten().map(|row| row.shelf).eq(keys));
        trap.seen()
    };
    for selects in [false, true] {
        assert_eq!(requests((0..100).collect(), selects).await, 100);
        assert!(requests(vec![7; 100], selects).await < 20);
    }
}

#[tokio::test]
async fn a_shared_read_sees_every_earlier_write_whatever_the_others_do() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    let row = |stock| Item { shelf: 1, place: 1, stock };
    faulty.get((1, 1)).await.unwrap();
    // These have read the missing row, and their replies are lost.
    let trap = proxy.strike(Fault::After(Harm::Silence), |nth| nth < 2);
    let mut early = try_join_all((0..10).map(|_| faulty.get((1, 1)).into_future()));
    tokio::select! {
        _ = &mut early => panic!("they were answered"),
        () = trap.until_struck(2) => {}
    }

    direct.upsert(&row(1)).await.unwrap();
    let mut dropped = faulty.get((1, 1)).into_future();
    assert!((&mut dropped).now_or_never().is_none());
    let mut joined = faulty.get((1, 1)).into_future();
    assert!((&mut joined).now_or_never().is_none());
    drop(dropped);
    assert_eq!(joined.await.unwrap(), Some(row(1)));

    let hasty = faulty.get((1, 1)).timeout(Duration::from_millis(1));
    let (hasty, patient) = tokio::join!(hasty.into_future(), faulty.get((1, 1)).into_future());
    assert_eq!((hasty.unwrap_err().kind(), patient.unwrap()), (ErrorKind::Timeout, Some(row(1))));
}
