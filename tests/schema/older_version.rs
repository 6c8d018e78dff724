//! An older version's conditional writes keep what only a newer version declares.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use charybdis_core::prelude::*;

use crate::{Result, database};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Udt, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(name = "address")]
struct OldAddress {
    city: String,
}

#[derive(Udt, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(name = "address")]
struct NewAddress {
    city: String,
    zip: Option<String>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct Old {
    id: i32,
    visits: i32,
    home: OldAddress,
    #[cql(unfrozen)]
    work: OldAddress,
    past: Vec<OldAddress>,
    seen: BTreeSet<OldAddress>,
    named: BTreeMap<String, OldAddress>,
}

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct New {
    id: i32,
    visits: i32,
    home: NewAddress,
    #[cql(unfrozen)]
    work: NewAddress,
    past: Vec<NewAddress>,
    seen: BTreeSet<NewAddress>,
    named: BTreeMap<String, NewAddress>,
    email: Option<String>,
    roles: BTreeSet<String>,
    log: Vec<i32>,
}

fn old_address(city: &str) -> OldAddress {
    OldAddress { city: city.into() }
}

fn address(city: &str, zip: &str) -> NewAddress {
    NewAddress { city: city.into(), zip: Some(zip.into()) }
}

fn user(id: i32) -> New {
    New {
        id,
        visits: 1,
        home: address("Oslo", "1"),
        work: address("Oslo", "2"),
        past: vec![address("Bergen", "3"), address("Bodø", "4")],
        seen: [address("Rome", "5"), address("Riga", "6")].into(),
        named: [("cabin".into(), address("Voss", "7"))].into(),
        email: Some("ada@example.com".into()),
        roles: ["admin".into()].into(),
        log: vec![2, 1],
    }
}

/// The older version has started, and has used its statements, before the newer one adds anything.
async fn both_versions() -> Result<(TableManager<Old>, TableManager<New>)> {
    let db = database().await?;
    let old = db.table::<Old>().await?;
    let (home, work) = (old_address("Oslo"), old_address("Oslo"));
    let row = Old { id: -1, visits: 0, home, work, past: Vec::new(), seen: [].into(), named: [].into() };
    old.insert(&row).await?;
    old.touch(-1, HOUR).await?;
    old.update(&row).await?;
    old.modify(-1, |row| row.visits += 1).await?;
    let newer = charybdis_testkit::server().await?.builder().keyspace(old.keyspace()).await?;
    Ok((old, newer.table().await?))
}

/// One of the conditional ways to give a row a lifetime.
async fn renew(old: &TableManager<Old>, id: i32, ttl: Ttl) -> Result {
    match id % 4 {
        0 => old.touch(id, ttl).await?,
        1 => old.update(&old.get(id).await?.unwrap()).ttl(ttl).await?,
        2 => old.patch(id).set(Old::VISITS, 1).ttl(ttl).await?,
        _ => drop(old.modify(id, |_| ()).ttl(ttl).await?),
    }
    Ok(())
}

#[tokio::test]
async fn a_newer_column_lives_as_long_as_its_row() -> Result {
    let ((old, new), brief) = (both_versions().await?, Duration::from_secs(6));
    for id in 0..4 {
        new.insert(&user(id)).ttl(brief).await?;
        renew(&old, id, if id < 2 { Ttl::Never } else { HOUR.into() }).await?;
        new.insert(&user(id + 4)).await?;
        renew(&old, id + 4, brief.into()).await?;
    }
    tokio::time::sleep(brief + Duration::from_secs(1)).await;
    for id in 0..4 {
        assert_eq!((new.get(id).await?, new.get(id + 4).await?), (Some(user(id)), None));
    }
    Ok(())
}

#[tokio::test]
async fn a_newer_field_survives_every_conditional_write() -> Result {
    let (old, new) = both_versions().await?;
    for (id, ttl) in [(0, Ttl::Never), (1, HOUR.into())] {
        let mut expected = user(id);
        new.insert(&expected).ttl(ttl).await?;

        let mut row = old.get(id).await?.unwrap();
        (row.home.city, row.work.city, row.past[1].city) = ("Moss".into(), "Ski".into(), "Alta".into());
        old.update(&row).await?;
        (expected.home.city, expected.work.city, expected.past[1].city) = ("Moss".into(), "Ski".into(), "Alta".into());
        assert_eq!(new.get(id).await?.as_ref(), Some(&expected));

        let patch = old.patch(id).set(Old::HOME, old_address("Hamar")).if_eq(Old::WORK, old_address("Ski"));
        patch.put(Old::NAMED, [("cabin", old_address("Geilo"))]).add_to(Old::SEEN, [old_address("Rome")]).await?;
        (expected.home.city, expected.named) = ("Hamar".into(), [("cabin".into(), address("Geilo", "7"))].into());
        assert_eq!(new.get(id).await?.as_ref(), Some(&expected));

        old.patch(id).remove_from(Old::SEEN, [old_address("Riga")]).await?;
        old.modify(id, |row| drop(row.past.remove(0))).await?;
        expected.seen.remove(&address("Riga", "6"));
        expected.past.remove(0);
        assert_eq!(new.get(id).await?, Some(expected));
    }
    Ok(())
}
