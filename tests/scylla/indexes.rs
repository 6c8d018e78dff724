//! The faults of ScyllaDB's indexes.

use std::collections::{BTreeMap, BTreeSet};

use charybdis_core::prelude::*;
use futures::{StreamExt, TryStreamExt};

use crate::{Result, connect_again, fails_with, raw, settles_on};

#[derive(Table, Debug, Clone, PartialEq, Default)]
#[cql(table = "items", partition_key(shop), clustering_key(id))]
struct Item {
    shop: i32,
    id: i32,
    name: String,
    #[cql(index)]
    sizes: BTreeSet<i32>,
    #[cql(index(keys))]
    labels: BTreeMap<String, i32>,
    #[cql(index)]
    history: Vec<i32>,
}

/// A service that does not know of the indexes.
#[derive(Table, Debug, Clone, PartialEq, Default)]
#[cql(table = "items", partition_key(shop), clustering_key(id))]
struct UnawareItem {
    shop: i32,
    id: i32,
    sizes: BTreeSet<i32>,
    labels: BTreeMap<String, i32>,
    history: Vec<i32>,
}

/// Each second element sorts before the first, though after it as signed bytes.
pub async fn edits_keep_every_element_in_its_index() -> Result {
    let db = charybdis_testkit::database().await?;
    let (items, db) = (db.table::<Item>().await?, connect_again(&db).await?);
    let unaware = db.table::<UnawareItem>().await?;
    for id in 0..4 {
        items.insert(&Item { id, ..Item::default() }).await?;
        for (size, label) in [(200, "é"), (100, "z"), (300, "gone")] {
            let patch =
                unaware.patch((0, id)).add_to(UnawareItem::SIZES, [size]).put(UnawareItem::LABELS, [(label, 1)]);
            let patch = patch.append(UnawareItem::HISTORY, [size]);
            match id {
                0 => patch.await?,
                1 => patch.blind().await?,
                2 => db.batch().with(patch).await?,
                _ => db.batch().with(patch.blind()).await?,
            }
        }
        let removal =
            unaware.patch((0, id)).remove_from(UnawareItem::SIZES, [300]).remove_keys(UnawareItem::LABELS, ["gone"]);
        if id % 2 == 0 { removal } else { removal.blind() }.await?;
        let stored = items.get((0, id)).await?.unwrap();
        assert_eq!((stored.sizes, stored.labels.len(), stored.history), ([100, 200].into(), 2, vec![200, 100, 300]));
    }
    settles_on([4, 4, 0, 4, 4, 0, 4], async || {
        let mut found = Vec::new();
        for size in [200, 100, 300] {
            found.push(items.find_by(Item::SIZES, size).await?.len());
        }
        for label in ["é", "z", "gone"] {
            found.push(items.find_by_key(Item::LABELS, label).await?.len());
        }
        found.push(items.find_by(Item::HISTORY, 200).await?.len());
        Ok(found.try_into().unwrap())
    })
    .await
}

pub async fn an_edit_that_cannot_be_made_safe_is_refused() -> Result {
    let db = charybdis_testkit::database().await?;
    let items = db.table::<Item>().await?;
    let edit = || items.patch((0, 0)).add_to(Item::SIZES, [1]);
    let conditional = db.batch().with(items.insert(&Item { id: 1, ..Item::default() })).with(edit().blind());
    fails_with(conditional.await, ErrorKind::InvalidRequest, "in a conditional batch");

    raw(&db, "ALTER TABLE {ks}.items WITH cdc = {'enabled': true}").await?;
    let items = connect_again(&db).await?.table::<Item>().await?;
    items.insert(&Item::default()).await?;
    fails_with(items.patch((0, 0)).add_to(Item::SIZES, [1]).blind().await, ErrorKind::InvalidRequest, "under CDC");
    items.patch((0, 0)).add_to(Item::SIZES, [2]).await?;
    assert_eq!(items.select(0).only(Item::SIZES).await?, [[2].into()]);
    Ok(())
}

pub async fn a_search_outlasts_a_new_local_index() -> Result {
    #[derive(Table, Debug)]
    #[cql(table = "events", partition_key(day), clustering_key(seq))]
    struct Event {
        day: i32,
        seq: i32,
        #[cql(index)]
        level: i32,
    }
    let db = charybdis_testkit::database().await?;
    let events = db.table::<Event>().await?;
    events.upsert_all((0..30_000).map(|seq| Event { day: 1, seq, level: 3 })).await?;
    settles_on(30_000, async || Ok(events.find_by(Event::LEVEL, 3).count().await?)).await?;

    let mut search = events.find_by(Event::LEVEL, 3).within(1).stream();
    let mut found: Vec<Event> = search.by_ref().take(10).try_collect().await?;
    raw(&db, "CREATE INDEX ON {ks}.events ((day), level)").await?;
    // One that starts now must not be answered from the unfinished index either.
    assert_eq!(events.find_by(Event::LEVEL, 3).within(1).count().await?, 30_000);
    found.extend(search.try_collect::<Vec<_>>().await?);
    assert!(found.iter().map(|event| event.seq).eq(0..30_000), "{} rows", found.len());
    Ok(())
}

pub async fn the_key_limit_covers_the_whole_primary_key() -> Result {
    #[derive(Table, Debug, PartialEq)]
    #[cql(partition_key(folder), clustering_key(name))]
    struct File {
        folder: String,
        name: String,
        #[cql(index)]
        owner: Option<String>,
        #[cql(index(local))]
        kind: Option<String>,
    }
    let files = charybdis_testkit::database().await?.table::<File>().await?;
    let text = |length| "x".repeat(length);
    let owned = |length| File { folder: text(30_000), name: text(length), owner: Some("ada".into()), kind: None };
    let of_kind = |length| File { folder: text(1), name: text(length), owner: None, kind: Some(text(30_000)) };
    files.upsert_all([owned(35_521), of_kind(35_531)]).await?;
    settles_on(1, async || Ok(files.find_by(File::OWNER, "ada").await?.len())).await?;
    assert_eq!(files.find_by(File::KIND, text(30_000)).within("x").await?.len(), 1);
    fails_with(
        files.upsert(&owned(35_522)).await,
        ErrorKind::InvalidRequest,
        "`file_owner_idx_index` is over the limit",
    );
    fails_with(
        files.upsert(&of_kind(35_532)).await,
        ErrorKind::InvalidRequest,
        "`file_kind_local_idx_index` is over the limit",
    );
    Ok(())
}
