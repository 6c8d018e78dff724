//! Starting against a server that loses a race, lags, or is still building.

use std::time::Duration;

use charybdis_core::prelude::*;

use crate::scylla;
use crate::stand_in::StandIn;

#[derive(Table, Debug, PartialEq)]
#[cql(partition_key(id))]
struct User {
    id: i32,
    #[cql(index)]
    email: String,
}

#[derive(View, Debug, PartialEq)]
#[cql(base = User, partition_key(email), clustering_key(id))]
struct UserByEmail {
    email: String,
    id: i32,
}

#[tokio::test]
async fn a_change_that_loses_a_race_is_planned_again() {
    let (server, db) = scylla().await;
    server.state().lost_races = 5;
    let users = db.table::<User>().await.unwrap();
    assert_eq!(server.state().lost_races, 0);
    users.insert(&User { id: 1, email: "a".into() }).await.unwrap();
    // A lease would need a condition, and ScyllaDB orders schema changes by itself.
    assert!(server.take_requests().iter().all(|request| !request.text().contains("lease")));
}

#[tokio::test]
async fn a_node_that_lacks_a_new_table_is_waited_for() {
    let (server, db) = scylla().await;
    let users = db.table::<User>().await.unwrap();
    // Once for the preparation, and once for the prepared statement.
    for id in 0..2 {
        server.state().lagging_answers = 3;
        users.insert(&User { id, email: "a".into() }).await.unwrap();
    }
    server.state().lagging_answers = 6;
    let error = db.cql("SELECT id FROM {keyspace}.\"user\"").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidRequest, "a user's own statement may name anything");
}

/// ScyllaDB answers from an unfinished index or view as if it were complete.
#[tokio::test]
async fn an_index_or_view_is_not_read_until_it_is_built() {
    let server = StandIn::start().await;
    server.state().is_building_views = true;
    let db = server.builder(server.keyspace()).build_wait(Duration::from_millis(50)).await.unwrap();
    let (by_email, users) = (db.view::<UserByEmail>().await.unwrap(), db.table::<User>().await.unwrap());

    server.take_requests();
    assert_eq!(users.find_by(User::EMAIL, "a").await.unwrap_err().kind(), ErrorKind::IndexBuilding);
    assert_eq!(by_email.select("a").await.unwrap_err().kind(), ErrorKind::IndexBuilding);
    assert!(server.take_requests().iter().all(|request| !request.is_for_rows()));

    // A process that did not create them waits for them all the same.
    let late = server.builder(server.keyspace()).build_wait(Duration::from_secs(60)).await.unwrap();
    let finish = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        server.state().is_building_views = false;
    };
    tokio::join!(late.view::<UserByEmail>(), finish).0.unwrap();
    assert_eq!(users.find_by(User::EMAIL, "a").await.unwrap(), []);
    assert_eq!(by_email.select("a").await.unwrap(), []);
}
