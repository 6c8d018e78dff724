use charybdis_core::prelude::*;
use tokio::net::TcpListener;

use crate::{Message, kind, message, refused};

#[tokio::test]
async fn a_wrong_host_or_keyspace_is_named() {
    let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let error = Database::connect(format!("scylla://ada:hunter2@{closed}/shop")).await.unwrap_err();
    let message = format!("{error:?}");
    assert!(error.kind() == ErrorKind::Connect && message.contains(&closed.to_string()), "{message}");
    assert!(message.contains("refused") && !message.contains("hunter2"), "{message}");
    assert!(!format!("{:?}", Database::connect("scylla://ada:hunter2@localhost")).contains("hunter2"));

    let server = charybdis_testkit::server().await.unwrap();
    let name = server.fresh_keyspace_name();
    let error = server.builder().keyspace(&name).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Schema && error.to_string().contains(&name), "{error}");
    let error = server.builder().datacenter("nowhere").await.unwrap_err();
    assert!(error.kind() == ErrorKind::Connect && error.to_string().contains("no datacenter `nowhere`"), "{error}");
    refused(server.builder().keyspace("shop\"; DROP").await, "keyspace name");
    refused(server.builder().keyspace("k".repeat(193)).await, "192 characters");
}

#[tokio::test]
async fn a_silent_peer_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    assert_eq!(kind(Database::connect(silent.local_addr().unwrap().to_string()).await), ErrorKind::Connect);
}

#[tokio::test]
async fn tenants_and_own_sessions_share_connections() {
    let server = charybdis_testkit::server().await.unwrap();
    let first = server.database().await.unwrap();
    let around = Database::from_session(first.session().clone()).replication(Replication::factor(1)).await.unwrap();
    refused(around.table::<Message>().await, "no keyspace was named");
    let tenant = around.with_keyspace(&server.fresh_keyspace_name()).unwrap();
    assert!(std::sync::Arc::ptr_eq(first.session(), tenant.session()));

    let (ours, theirs) = (first.table::<Message>().await.unwrap(), tenant.table::<Message>().await.unwrap());
    ours.upsert(&message("a", 1)).await.unwrap();
    theirs.upsert(&message("a", 2)).await.unwrap();
    assert_eq!(ours.select("a").await.unwrap(), [message("a", 1)]);
    assert_eq!(theirs.select("a").await.unwrap(), [message("a", 2)]);
}

#[tokio::test]
async fn default_consistency_reaches_the_server() {
    let server = charybdis_testkit::server().await.unwrap();
    let db = server.builder().keyspace(server.fresh_keyspace_name()).replication(Replication::factor(1));
    let db = db.read_consistency(Consistency::Two).write_consistency(Consistency::Three).await.unwrap();
    let (messages, row) = (db.table::<Message>().await.unwrap(), message("a", 1));
    let (write, read) = tokio::join!(messages.upsert(&row).into_future(), messages.get(row.key()).into_future());
    assert!(write.unwrap_err().to_string().contains("Three needs 3 live replicas"));
    assert_eq!(kind(read), ErrorKind::Unavailable);
    messages.upsert(&row).consistency(Consistency::One).await.unwrap();
    assert_eq!(messages.get(row.key()).consistency(Consistency::One).await.unwrap(), Some(row));
}
