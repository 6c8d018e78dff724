//! Nodes that a test may stop, kill and start.

use std::time::Duration;

use charybdis_core::Database;
use charybdis_core::scylla::statement::{Consistency, Statement};
use charybdis_testkit::Server;

use crate::user::is_listening;
use crate::{Result, keyspace_of, keyspaces, run, texts};

async fn write(db: &Database, consistency: Consistency) -> Result {
    let mut insert = Statement::new(format!("INSERT INTO {}.notes (text) VALUES ('kept')", keyspace_of(db)));
    insert.set_consistency(consistency);
    db.session().query_unpaged(insert, ()).await?;
    Ok(())
}

async fn database_with_table(server: &Server) -> Result<Database> {
    let db = server.database().await?;
    run(&db, format!("CREATE TABLE {}.notes (text text PRIMARY KEY)", keyspace_of(&db))).await?;
    Ok(db)
}

#[tokio::test]
async fn a_private_node_keeps_acknowledged_writes_through_a_kill() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let db = database_with_table(&server).await?;
    write(&db, Consistency::One).await?;

    server.kill(0).await?;
    assert!(!is_listening(server.nodes()[0]).await);
    server.start(0).await?;

    let read = format!("SELECT text FROM {}.notes", keyspace_of(&db));
    assert_eq!(texts(&server.builder().await?, &read).await?, ["kept"]);
    assert!(std::fs::read_to_string(&server.log_files()[0])?.contains("Starting listening for CQL clients"));
    assert!(server.kill(1).await.is_err_and(|error| error.to_string().contains("there is no node 1")));
    Ok(())
}

#[tokio::test]
async fn a_server_says_what_it_is() -> Result {
    let server = charybdis_testkit::private_server().await?;
    assert_eq!(server.is_scylla(), charybdis_testkit::has_native_scylla()?);
    let (product, version) = server.description().rsplit_once(' ').ok_or("no version")?;
    assert_eq!(product, if server.is_scylla() { "ScyllaDB" } else { "Apache Cassandra" });
    assert!(version.split('.').all(|part| part.parse::<u32>().is_ok()), "{version}");
    Ok(())
}

#[cfg(unix)]
#[tokio::test]
async fn a_frozen_node_answers_only_once_it_is_thawed() -> Result {
    let server = charybdis_testkit::private_server().await?;
    let db = database_with_table(&server).await?;

    server.freeze(0).await?;
    let mut waiting = Box::pin(write(&db, Consistency::One));
    assert!(tokio::time::timeout(Duration::from_secs(1), &mut waiting).await.is_err());
    assert!(is_listening(server.nodes()[0]).await);

    server.thaw(0).await?;
    waiting.await
}

#[tokio::test]
async fn the_cluster_has_one_holder_at_a_time_and_each_finds_it_whole() -> Result {
    let cluster = charybdis_testkit::cluster().await?;
    let nodes = cluster.nodes().to_vec();
    assert_eq!(nodes.len(), 3);
    let db = database_with_table(&cluster).await?;
    write(&db, Consistency::Three).await?;
    assert!(tokio::time::timeout(Duration::from_secs(1), charybdis_testkit::cluster()).await.is_err());

    cluster.stop(2).await?;
    assert!(std::fs::read_to_string(&cluster.log_files()[2])?.contains("Announcing shutdown"));
    assert!(write(&db, Consistency::Three).await.is_err());
    write(&db, Consistency::Quorum).await?;
    cluster.kill(0).await?;
    #[cfg(unix)]
    cluster.freeze(1).await?;
    drop(cluster);

    let cluster = charybdis_testkit::cluster().await?;
    assert_eq!(cluster.nodes(), nodes);
    let next = database_with_table(&cluster).await?;
    write(&next, Consistency::Three).await?;
    assert!(!keyspaces(&next).await?.contains(&keyspace_of(&db)));
    Ok(())
}
