//! Filling, sweeping and reading a lookup, cut short at each request.

use std::time::Duration;

use charybdis_core::prelude::*;
use charybdis_test_support::wire::{Kind, Request};

use crate::saboteur::{Fault, Harm, Saboteur};
use crate::{Rig, sorted};

const OUTAGES: [Fault; 2] = [Fault::Before(Harm::ServerError), Fault::After(Harm::ServerError)];

#[derive(Table, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(table = "members", partition_key(id), never_expires)]
struct Member {
    id: i32,
    #[cql(lookup)]
    team: String,
}

#[derive(Table)]
#[cql(table = "members", partition_key(id), never_expires)]
struct MemberWithoutLookup {
    id: i32,
    team: String,
}

fn members(count: i32, team: &str) -> Vec<Member> {
    (0..count).map(|id| Member { id, team: team.to_owned() }).collect()
}

async fn team(table: &TableManager<Member>, name: &str) -> Result<Vec<Member>, ErrorKind> {
    table.lookup(Member::BY_TEAM, name).await.map_err(|error| error.kind())
}

#[tokio::test]
async fn a_fill_that_fails_leaves_the_lookup_closed_or_complete() {
    let db = charybdis_testkit::database().await.unwrap();
    let old = (0..9).map(|id| MemberWithoutLookup { id, team: "red".into() });
    db.table::<MemberWithoutLookup>().await.unwrap().upsert_all(old).await.unwrap();
    let (direct, proxy) = (db.table::<Member>().await.unwrap(), Saboteur::proxy().await);
    let faulty = proxy.builder(direct.keyspace()).await.unwrap().table::<Member>().await.unwrap();
    let is_marking = |request: &Request| request.kind == Kind::Query && request.text().starts_with("ALTER TABLE");

    let never_marked = proxy.trap(is_marking, |_, _| Some(OUTAGES[0]));
    for step in 0.. {
        let trap = proxy.strike(OUTAGES[step % 2], move |nth| nth >= step);
        faulty.fill_lookup(Member::BY_TEAM).await.unwrap_err();
        assert_eq!(team(&direct, "red").await, Err(ErrorKind::LookupNotFilled));
        assert_eq!(never_marked.seen() > 0, trap.struck() == 0, "after {step} requests");
        if trap.struck() == 0 {
            break;
        }
    }
    drop(never_marked);

    let _trap = proxy.trap(is_marking, |_, _| Some(OUTAGES[1]));
    // The reply is lost, and the schema shows that the mark was made.
    assert_eq!(faulty.fill_lookup(Member::BY_TEAM).await.unwrap(), 9);
    assert_eq!(team(&direct, "red").await, Ok(members(9, "red")));
}

#[tokio::test]
async fn a_sweep_that_fails_removes_no_live_pointer() {
    let db = charybdis_testkit::database().await.unwrap();
    let Rig { proxy, direct, faulty } = Rig::<Member>::on(db.clone()).await;
    let unaware = db.open::<MemberWithoutLookup>().await.unwrap();
    for step in 0.. {
        direct.upsert_all(members(2, "blue")).await.unwrap();
        unaware.upsert_all((0..2).map(|id| MemberWithoutLookup { id, team: "green".into() })).await.unwrap();
        direct.upsert_all(members(2, "red")).await.unwrap();
        // The server tells its time in whole milliseconds.
        tokio::time::sleep(Duration::from_millis(2)).await;
        let trap = proxy.strike(OUTAGES[step % 2], move |nth| nth >= step);
        let outcome = faulty.sweep_lookup(Member::BY_TEAM).older_than(Duration::ZERO).await;
        assert_eq!(outcome.is_ok(), trap.struck() == 0, "after {step} requests");
        assert_eq!(team(&direct, "red").await, Ok(members(2, "red")));
        if let Ok(swept) = outcome {
            return assert_eq!(swept, 2);
        }
    }
}

#[tokio::test]
async fn a_lookup_that_fails_gives_no_part_of_its_answer() {
    let Rig { proxy, direct, faulty } = Rig::<Member>::new().await;
    direct.upsert_all(members(7, "red")).await.unwrap();
    proxy.cut_pages_at(3);
    for step in 0.. {
        let trap = proxy.strike(OUTAGES[1], move |nth| nth >= step);
        let found = team(&faulty, "red").await;
        if trap.struck() == 0 {
            return assert!(found == Ok(members(7, "red")) && step >= 6, "{found:?} after {step} requests");
        }
        assert_eq!(found, Err(ErrorKind::Unavailable));
    }
}

#[tokio::test]
async fn a_bulk_write_that_fails_leaves_no_row_without_its_pointer() {
    let Rig { proxy, direct, faulty } = Rig::<Member>::new().await;
    for (round, fault) in OUTAGES.into_iter().enumerate() {
        for step in 0.. {
            let name = format!("team {round} {step}");
            let rows = members(25, &name);
            let trap = proxy.strike(fault, move |nth| nth >= step);
            let outcome = faulty.upsert_all(&rows).concurrency(1).await;
            let stored = sorted(direct.scan().eq(Member::TEAM, &name).await.unwrap());
            assert_eq!(team(&direct, &name).await.as_ref(), Ok(&stored));
            let Err(error) = outcome else {
                assert!(stored == rows && step >= 3);
                // A failure after the last row's write is no failure of the call.
                if trap.struck() == 0 { break } else { continue }
            };
            let unwritten = error.unwritten().unwrap();
            assert!((0..rows.len()).all(|index| unwritten.contains(index) || stored.contains(&rows[index])));
            for (index, error) in unwritten.rows().filter(|(index, _)| stored.contains(&rows[*index])) {
                assert_eq!(error.kind(), ErrorKind::OutcomeUnknown, "row {index} after {step} requests");
            }
        }
    }
}

#[tokio::test]
async fn a_database_that_only_verifies_does_not_fill() {
    let db = charybdis_testkit::database().await.unwrap();
    let old = db.table::<MemberWithoutLookup>().await.unwrap();
    old.upsert(&MemberWithoutLookup { id: 0, team: "red".into() }).await.unwrap();
    let direct = db.table::<Member>().await.unwrap();
    let verifying = charybdis_testkit::server().await.unwrap().builder().keyspace(direct.keyspace());
    let verifying = verifying.schema_mode(SchemaMode::Verify).await.unwrap().open::<Member>().await.unwrap();
    let error = verifying.fill_lookup(Member::BY_TEAM).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Schema && error.to_string().contains("Verify"), "{error}");
    assert_eq!(team(&direct, "red").await, Err(ErrorKind::LookupNotFilled));
}

#[tokio::test]
async fn a_writer_held_between_its_pointer_and_its_row_is_found() {
    let Rig { proxy, direct, faulty } = Rig::<Member>::new().await;
    let is_row = |request: &Request| {
        request.is_for_rows() && request.text().contains(r#"."members" "#) && !request.text().starts_with("SELECT")
    };
    for (id, verb) in (0..).zip(["upsert", "update", "insert", "dropped update"]) {
        let member = |team: &str| Member { id, team: format!("{team} {id}") };
        let red = member("red");
        direct.upsert(&red).await.unwrap();
        let trap = proxy.trap(is_row, |_, _| Some(Fault::Held));
        let mut held = match verb {
            "upsert" => faulty.upsert(&red).into_future(),
            "insert" => faulty.insert(&red).into_future(),
            _ => faulty.update(&red).into_future(),
        };
        tokio::select! {
            _ = &mut held => panic!("{verb} was not held"),
            () = trap.until_struck(1) => {}
        }
        direct.upsert(&red).await.unwrap();
        direct.upsert(&member("blue")).await.unwrap();
        if verb == "insert" {
            direct.delete(id).await.unwrap();
        }
        drop(trap);
        match verb {
            "dropped update" => {
                drop(held);
                let until_found = async { while team(&direct, &red.team).await.unwrap().is_empty() {} };
                tokio::time::timeout(Duration::from_secs(30), until_found).await.unwrap();
            }
            _ => held.await.unwrap(),
        }
        // The plain write is outranked, since it keeps the time at which it began.
        let row = direct.get(id).await.unwrap().unwrap();
        assert_eq!(row, if verb == "upsert" { member("blue") } else { red });
        assert_eq!(team(&direct, &row.team).await, Ok(vec![row]), "{verb}");
    }
}
