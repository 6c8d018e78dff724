//! Limits that ScyllaDB does not name when they are passed.

use std::collections::BTreeMap;

use charybdis_core::prelude::*;

use crate::scylla;

#[derive(Table, Debug, Clone, Default)]
#[cql(partition_key(id), never_expires)]
struct Paper {
    id: i32,
    body: String,
    #[cql(index)]
    title: String,
    #[cql(index)]
    authors: Vec<String>,
    #[cql(index(keys))]
    figures: BTreeMap<String, String>,
    #[cql(index(entries))]
    notes: BTreeMap<String, String>,
}

/// ScyllaDB would say only that a replica failed.
#[tokio::test]
async fn a_value_too_long_for_its_index_is_refused_before_it_is_sent() {
    let (server, db) = scylla().await;
    let papers = db.table::<Paper>().await.unwrap();
    let (half, long) = ("h".repeat(40_000), "l".repeat(65_534));
    let figures = BTreeMap::from([("first".to_owned(), long.clone())]);
    let fits = Paper { body: long.clone(), authors: vec![half.clone(); 2], figures, ..Paper::default() };
    papers.insert(&fits).await.unwrap();
    papers.patch(0).remove_all(Paper::AUTHORS, [&long]).await.unwrap();

    server.take_requests();
    let titled = Paper { title: long.clone(), ..Paper::default() };
    for (column, outcome) in [
        ("title", papers.upsert(&titled).await),
        ("title", papers.upsert_all([&titled]).await.map(drop)),
        ("title", papers.patch(0).set(Paper::TITLE, &long).await),
        ("title", papers.modify(0, |paper| paper.title = long.clone()).await.map(drop)),
        ("authors", papers.update(&Paper { authors: vec![long.clone()], ..Paper::default() }).await),
        ("authors", papers.patch(0).append(Paper::AUTHORS, [&long]).await),
        ("figures", papers.patch(0).put(Paper::FIGURES, [(&long, "")]).await),
        ("notes", papers.patch(0).put(Paper::NOTES, [(&half, &half)]).await),
    ] {
        let error = outcome.unwrap_err();
        let phrase = format!("column `{column}`: an indexed value is over the limit of 65533 bytes");
        assert!(error.kind() == ErrorKind::InvalidRequest && error.to_string().contains(&phrase), "{error:?}");
    }
    assert!(server.take_requests().iter().all(|request| request.text().starts_with("SELECT")));
}
