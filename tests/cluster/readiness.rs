//! An index or a view is not read while any one node is still building it.

use charybdis_core::prelude::*;

use crate::Result;
use crate::processes::only_to;

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct Note {
    id: i32,
    #[cql(index)]
    topic: String,
}

#[derive(View, Debug, PartialEq)]
#[cql(base = Note, partition_key(topic), clustering_key(id))]
struct Topics {
    topic: String,
    id: i32,
}

#[tokio::test]
async fn one_node_that_lags_makes_reads_fail_until_it_is_done() -> Result {
    let cluster = charybdis_testkit::cluster().await?;
    // With tablets, no node keeps a record of its own.
    let db = cluster
        .builder()
        .keyspace(cluster.fresh_keyspace_name())
        .replication(Replication::factor(3))
        .tablets(false)
        .await?;
    let keyspace = db.keyspace().unwrap();
    db.session().query_unpaged(format!("CREATE TABLE {keyspace}.note (id int PRIMARY KEY, topic text)"), ()).await?;
    db.session().query_unpaged(format!("CREATE INDEX theirs ON {keyspace}.note (topic)"), ()).await?;
    let (topics, notes) = (db.view::<Topics>().await?, db.table::<Note>().await?);
    notes.upsert(&Note { id: 1, topic: "rust".into() }).consistency(Consistency::All).await?;

    // A real build is over too soon to be caught, so one node's record of it is taken away for a moment.
    let node = only_to(cluster.nodes()[2]).await?;
    let view = |name| ("built_views", "keyspace_name", "view_name", name);
    let index = if cluster.is_scylla() {
        view("theirs_index")
    } else {
        (r#""IndexInfo""#, "table_name", "index_name", "theirs")
    };
    let records = [index, view("topics")];
    for (table, keyspace_column, name_column, name) in records {
        let delete = format!("DELETE FROM system.{table} WHERE {keyspace_column} = ? AND {name_column} = ?");
        node.session().query_unpaged(delete, (keyspace, name)).await?;
    }
    let errors = [notes.find_by(Note::TOPIC, "rust").await.unwrap_err(), topics.select("rust").await.unwrap_err()];
    for (error, what) in errors.iter().zip(["index `theirs`", "view `topics`"]) {
        assert_eq!(error.kind(), ErrorKind::IndexBuilding, "{error}");
        assert!(error.to_string().contains(&format!("{what} is still being built on 1 of 3 nodes")), "{error}");
    }

    for (table, keyspace_column, name_column, name) in records {
        let insert = format!("INSERT INTO system.{table} ({keyspace_column}, {name_column}) VALUES (?, ?)");
        node.session().query_unpaged(insert, (keyspace, name)).await?;
    }
    assert_eq!(notes.find_by(Note::TOPIC, "rust").await?.len(), 1);
    assert_eq!(topics.select("rust").consistency(Consistency::All).await?.len(), 1);
    Ok(())
}
