//! Writes that share a request.

use std::ops::Bound::{Excluded, Included, Unbounded};

use super::*;
use crate::Result;
use crate::decision::batch;
use crate::decision::rejection::{already_exists, is_rejection, not_found};
use crate::spec::{TableFacts, ViewKey};

fn verdict<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.map_or_else(|error| error.message().to_owned(), |value| format!("ok {value:?}"))
}

#[track_caller]
fn assert_verdicts(check: impl Fn(&[&Write<'_>]) -> String, cases: Vec<(Vec<Write<'_>>, &str)>) {
    for (number, (writes, expected)) in cases.iter().enumerate() {
        let verdict = check(&writes.iter().collect::<Vec<_>>());
        assert!(verdict.contains(expected), "case {number}: {verdict}");
    }
}

#[test]
fn two_writes_to_a_row_need_an_order() {
    let (t, mut other) = (target::<Expiring>(scylla()), target::<Expiring>(scylla()));
    other.keyspace = "other".into();
    let row = |k, c| Expiring { k, c, ..Expiring::default() };
    let (upsert, partition) = (|c| t.upsert(row(1, c)), || t.delete_range(&[1], Unbounded, Unbounded));
    let (range, on_statics) =
        (|| t.delete_range(&[1], Included(2), Excluded(5)), || t.plain_edit(&[1]).set(Expiring::KEPT, 1));
    let cases = vec![
        (vec![upsert(1), upsert(2), t.upsert(row(2, 1)), other.upsert(row(1, 1))], "ok ()"),
        (
            vec![upsert(2), upsert(1), t.delete(&[1, 2])],
            "writes 0 (upsert) and 2 (delete) of the batch change the same row",
        ),
        (vec![upsert(1).at(1), upsert(1).at(2), upsert(1)], "ok ()"),
        (vec![upsert(1).at(1), upsert(1).at(2), upsert(1).at(1)], "writes 0 (upsert) and 2 (upsert)"),
        (vec![t.delete(&[1, 2]), t.delete(&[1, 2]), range(), partition()], "ok ()"),
        (vec![t.delete(&[1, 2]), t.delete(&[1, 2]).if_exists()], "same row"),
        (vec![partition().at(1), upsert(1).at(2), on_statics().at(2)], "ok ()"),
        (vec![upsert(1).at(2), partition().at(2)], "writes 0 (upsert) and 1 (delete_range)"),
        (vec![range(), upsert(1), upsert(5), on_statics(), on_statics()], "ok ()"),
        (vec![range(), upsert(2)], "same row"),
        (vec![t.delete_range(&[1, 2], Unbounded, Unbounded), upsert(3), on_statics()], "ok ()"),
        (vec![t.delete_range(&[1, 2], Unbounded, Unbounded), upsert(2)], "same row"),
        (vec![partition(), on_statics()], "same row"),
        (vec![t.insert(row(1, 1)), upsert(2)], "ok ()"),
        (vec![t.insert(row(1, 1)), t.upsert(row(2, 2))], "must stay in one partition"),
        (vec![t.insert(row(1, 1)), upsert(2).at(1)], "can have a timestamp"),
    ];
    assert_verdicts(|writes| verdict(batch::check(writes)), cases);
}

#[test]
fn the_last_static_value_wins() {
    let t = target::<Expiring>(scylla());
    let upsert = |k, c, kept| t.upsert(Expiring { k, c, kept, ..Expiring::default() });
    let (set, append) = (
        || t.plain_edit(&[1]).set(Expiring::QUEUE, [1]),
        || t.plain_edit(&[1]).edit(Expiring::QUEUE, EditOp::Append, 2),
    );
    let cases = vec![
        (vec![upsert(1, 1, Some(1)), upsert(1, 2, Some(2)), upsert(1, 3, None), upsert(2, 1, Some(3))], "ok [(0, 3)]"),
        (vec![upsert(1, 1, Some(1)).at(2), upsert(1, 2, Some(2)).at(1)], "ok []"),
        (vec![set(), append()], "same static column"),
        (vec![append(), set()], "same static column"),
    ];
    assert_verdicts(|writes| verdict(batch::superseded_statics(writes)), cases);
}

#[test]
fn a_view_bounds_the_rows_of_a_partition() {
    let t = target::<Item>(scylla());
    let upserts = |rows| (0..rows).map(|c| t.upsert(Item { c, ..Item::default() })).collect::<Vec<_>>();
    let range = || t.delete_range(&[0], Included(100), Unbounded);
    let facts = |index_views| {
        let view = ViewKey { view: "v".into(), partition: Vec::new(), clustering: Vec::new() };
        TableFacts { views: vec![view], index_views, ..TableFacts::default() }
    };
    let cases = vec![
        (upserts(50), "ok ()"),
        (upserts(51), "over 50 rows"),
        (vec![range(), t.delete(&[0, 1])], "ok ()"),
        (vec![range(), t.upsert(Item::default())], "a `delete_range` beside other writes"),
    ];
    assert_verdicts(|writes| verdict(batch::check_views(writes, &facts(0))), cases);
    assert_verdicts(|writes| verdict(batch::check_views(writes, &facts(1))), vec![(upserts(51), "ok ()")]);
}

#[test]
fn a_rejection_tells_only_what_the_write_met() {
    let t = target::<Item>(scylla());
    let row = scene::cells(Item { a: 3, b: Some(4), ..Item::default() });
    let (taken, failed) =
        (already_exists(&t.layout, Some(&row)), t.delete(&[0, 0]).when(Item::A, Test::Eq, [1]).rejected_by(Some(&row)));
    assert_eq!((taken.existing::<Item>().unwrap().a, taken.current(Item::B)), (3, Some(Some(4))));
    assert_eq!((failed.current(Item::A), failed.current(Item::B)), (Some(3), None));
    assert!(failed.existing::<Item>().is_none() && taken.existing::<Sparse>().is_none());
    assert!([&taken, &failed, &not_found()].into_iter().all(is_rejection) && !is_rejection(&crate::Error::invalid("")));
    let large = already_exists(&t.layout, Some(&Cells::from_iter([Some(&[0; 5000][..])])));
    assert!((5100..6000).contains(&large.rejecting_row_size()) && not_found().rejecting_row_size() == 0);
}
