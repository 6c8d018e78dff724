//! A bulk write says exactly which rows are not known to be written, and eases off an overloaded server.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use charybdis_core::Error;
use charybdis_core::prelude::*;
use charybdis_test_support::wire::Request;

use crate::saboteur::{Fault, Harm};
use crate::{Item, Rig, items, sorted};

/// The faults that end a request at once or after three attempts, and the kind of its rows' errors.
const OUTAGES: [(Fault, ErrorKind); 3] = [
    (Fault::Before(Harm::ServerError), ErrorKind::OutcomeUnknown),
    (Fault::After(Harm::ServerError), ErrorKind::OutcomeUnknown),
    (Fault::Before(Harm::Unauthorized), ErrorKind::Unauthorized),
];

/// How many partitions a bulk write puts in one request.
async fn partitions_per_request() -> i32 {
    if charybdis_testkit::server().await.unwrap().is_scylla() { 100 } else { 10 }
}

/// The rows that each of the hooks after a change was given.
#[derive(Clone, Default)]
struct Told {
    done: Arc<Mutex<BTreeSet<(i32, i32)>>>,
    unknown: Arc<Mutex<BTreeSet<(i32, i32)>>>,
}

fn key_of(change: &Change<Item>) -> (i32, i32) {
    match change {
        Change::Row(item) => (item.shelf, item.place),
        Change::Delete(key) => *key,
        _ => panic!("not a change that a bulk write makes"),
    }
}

impl Hook<Item> for Told {
    async fn after(&self, change: &Change<Item>) {
        assert!(self.done.lock().unwrap().insert(key_of(change)));
    }

    async fn after_unknown(&self, change: &Change<Item>) {
        assert!(self.unknown.lock().unwrap().insert(key_of(change)));
    }
}

impl Told {
    /// Checks one row's report against the server and the hooks.
    #[track_caller]
    fn check(&self, row: &Item, report: Option<ErrorKind>, changed: bool, fault: Fault) {
        let is_unknown = report == Some(ErrorKind::OutcomeUnknown);
        assert_eq!(
            changed,
            report.is_none() || (is_unknown && fault.reaches_server()),
            "{row:?}, {report:?}, {fault:?}"
        );
        assert_eq!(self.done.lock().unwrap().contains(&(row.shelf, row.place)), report.is_none());
        assert_eq!(self.unknown.lock().unwrap().contains(&(row.shelf, row.place)), is_unknown);
    }
}

/// Each row's report: `None` if it is written.
fn reports(error: &Error, rows: usize) -> Vec<Option<ErrorKind>> {
    let unwritten = error.unwritten().unwrap();
    let mut reports: Vec<_> = (0..rows).map(|row| unwritten.contains(row).then_some(ErrorKind::Unavailable)).collect();
    unwritten.rows().for_each(|(row, error)| reports[row] = Some(error.kind()));
    reports
}

#[tokio::test]
async fn the_report_is_exact_whichever_request_fails() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    // Enough for five requests on either server.
    let (rows, mut version) = (items(partitions_per_request().await * 9 / 2, 1), 1);
    let keys = || rows.iter().map(Item::key);
    for (fault, kind) in OUTAGES {
        for step in 0..5 {
            version += 1;
            let new: Vec<_> = rows.iter().map(|row| Item { stock: version, ..row.clone() }).collect();
            let (told, trap) = (Told::default(), proxy.strike(fault, move |nth| nth >= step));
            let error = faulty.clone().with_hook(told.clone()).upsert_all(&new).concurrency(2).await.unwrap_err();
            assert_eq!(error.kind(), kind);
            let stored = direct.get_all(keys()).await.unwrap();
            for ((row, report), stored) in new.iter().zip(reports(&error, new.len())).zip(stored) {
                told.check(row, report, stored.as_ref() == Some(row), fault);
            }
            drop(trap);

            let rest = new.iter().enumerate().filter(|(place, _)| error.unwritten().unwrap().contains(*place));
            faulty.upsert_all(rest.map(|(_, row)| row).collect::<Vec<_>>()).await.unwrap();
            assert_eq!(sorted(direct.scan().await.unwrap()), new);

            let (told, _trap) = (Told::default(), proxy.strike(fault, move |nth| nth >= step));
            let error = faulty.clone().with_hook(told.clone()).delete_all(keys()).concurrency(2).await.unwrap_err();
            let stored = direct.get_all(keys()).await.unwrap();
            for ((row, report), stored) in rows.iter().zip(reports(&error, rows.len())).zip(stored) {
                told.check(row, report, stored.is_none(), fault);
            }
        }
    }
}

#[tokio::test]
async fn a_row_that_only_the_server_refuses_is_singled_out() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    let mut rows = items(1, 20);
    rows[7].stock = -1;
    let _trap = proxy.trap(|request| request.binds((-1_i32).to_be_bytes()), |_, _| Some(Fault::Before(Harm::Invalid)));
    let error = faulty.upsert_all(&rows).await.unwrap_err();
    let refused: Vec<_> = error.unwritten().unwrap().rows().map(|(place, error)| (place, error.kind())).collect();
    assert_eq!(refused, [(7, ErrorKind::InvalidRequest)]);
    rows.remove(7);
    assert_eq!(direct.select(0).await.unwrap(), rows);
}

#[tokio::test]
async fn an_endless_input_is_not_read_on_once_the_server_is_gone() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    let _trap = proxy.strike(Fault::Before(Harm::ServerError), |nth| nth >= 3);
    let endless = (0..).map(|place| Item { shelf: 0, place, stock: 1 });
    let error = faulty.upsert_all(endless).await.unwrap_err();
    let (stored, unwritten) = (direct.select(0).await.unwrap(), error.unwritten().unwrap());
    let written = (0..unwritten.unread_from().unwrap()).filter(|place| !unwritten.contains(*place));
    assert!(!stored.is_empty() && stored.iter().map(|row| row.place as usize).eq(written));
}

#[tokio::test]
async fn an_insert_whose_reply_is_lost_is_not_reported_as_a_duplicate() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    for (shelf, fault) in (0..).zip(Fault::ambiguous()) {
        let rows: Vec<_> = (0..6).map(|place| Item { shelf, place, stock: 1 }).collect();
        let (told, trap) = (Told::default(), proxy.strike(fault, |nth| nth % 3 == 1));
        let outcomes = faulty.clone().with_hook(told.clone()).insert_all(&rows).await;
        let stored = direct.select(shelf).await.unwrap();
        for (row, outcome) in rows.iter().zip(outcomes) {
            let report = outcome.err().map(|error| error.kind());
            assert_eq!(report, (row.place % 3 == 1).then_some(ErrorKind::OutcomeUnknown), "{fault:?}");
            told.check(row, report, stored.contains(row), fault);
        }
        assert_eq!(trap.seen(), rows.len());
    }
}

#[tokio::test]
async fn retries_keep_the_order_of_rows_with_one_key() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    for (round, fault) in (1..).zip(Fault::ambiguous()) {
        // Later rows are smaller, since a tie between timestamps goes to the greater value.
        let version = |age| items(30, 2).into_iter().map(move |row| Item { stock: -10 * round - age, ..row });
        let trap = proxy.strike(fault, |nth| nth == 1 || nth == 3);
        assert_eq!(faulty.upsert_all((0..4).flat_map(version)).await.unwrap(), 240);
        assert_eq!(sorted(direct.scan().await.unwrap()), version(3).collect::<Vec<_>>(), "{fault:?}");
        assert_eq!(trap.struck(), 2);
    }
}

/// Cassandra sends the partitions of such a batch one by one, and stops at the first that lacks replicas.
#[tokio::test]
async fn too_few_replicas_leave_a_request_of_several_partitions_in_doubt() {
    let db = crate::without_tablets(&charybdis_testkit::server().await.unwrap()).await;
    let Rig { proxy, faulty, .. } = Rig::<Item>::on(db).await;
    let _trap = proxy.strike(Fault::Before(Harm::Unavailable), |_| true);
    let (several, one) = (faulty.upsert_all(items(5, 1)), faulty.upsert_all(items(1, 5)));
    let (several, one) = tokio::join!(several.into_future(), one.into_future());
    assert_eq!(several.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    assert_eq!(one.unwrap_err().kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn an_overloaded_server_gets_fewer_requests_at_once() {
    let Rig { proxy, direct, faulty } = Rig::<Item>::new().await;
    let rows = items(150 * partitions_per_request().await, 1);
    // Each request is turned away once, so the ones that are waiting to come back are the ones in flight.
    let (mut waiting, in_flight) = (HashSet::new(), Arc::new(Mutex::new(Vec::new())));
    let samples = Arc::clone(&in_flight);
    let _trap = proxy.trap(Request::is_for_rows, move |_, request| {
        let name = request.statements[0].values.clone();
        if waiting.remove(&name) {
            return None;
        }
        waiting.insert(name);
        samples.lock().unwrap().push(waiting.len());
        Some(Fault::Before(Harm::Overloaded))
    });
    assert_eq!(faulty.upsert_all(&rows).concurrency(32).await.unwrap(), rows.len());
    assert_eq!(sorted(direct.scan().await.unwrap()), rows);
    let in_flight = in_flight.lock().unwrap();
    let late = &in_flight[in_flight.len() * 2 / 3..];
    assert!(late.iter().all(|requests| *requests <= 8), "{in_flight:?}");
}

#[tokio::test]
async fn insert_all_stops_taking_rows_once_requests_time_out() {
    let Rig { proxy, direct: _direct, faulty } = Rig::<Item>::new().await;
    for harm in [Harm::Silence, Harm::Timeout] {
        let _trap = proxy.strike(Fault::Before(harm), |_| true);
        let endless = (0..).map(|shelf| Item { shelf, place: 0, stock: 1 });
        let outcomes = faulty.insert_all(endless).timeout(std::time::Duration::from_millis(300)).await;
        assert_eq!(outcomes.unread_from(), Some(outcomes.len()));
        assert!(outcomes.len() < 20_000 && outcomes.iter().all(Result::is_err), "{harm:?}: {}", outcomes.len());
    }
}
