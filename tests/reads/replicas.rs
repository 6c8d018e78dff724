//! Where scans and multi-gets are sent on a cluster.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::{Buf, Bytes};
use charybdis_core::prelude::*;
use charybdis_core::scylla::routing::Token;
use charybdis_test_support::wire::{Answer, Middle, Proxy, Request, Upstream, Value};

use crate::models::sorted;

#[derive(Table, Debug, Clone, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct User {
    id: i64,
}

/// Keeps the values of each request, with the id of the node that got it.
#[derive(Default)]
struct Arrivals(Mutex<Vec<(Uuid, Vec<Bytes>)>>);

impl Middle for Arrivals {
    async fn answer(&self, request: Request, server: &Upstream) -> Answer {
        if request.is_for_rows() {
            let local = server.send(&Request::query("SELECT host_id FROM system.local", vec![])).await.rows().unwrap();
            let node = Uuid::from_slice(local.rows[0][0].as_ref().unwrap()).unwrap();
            let values = request.statements[0].values.iter().map(|value| match value {
                Value::Set(bytes) => bytes.clone(),
                Value::Null | Value::Unset => Bytes::new(),
            });
            self.0.lock().unwrap().push((node, values.collect()));
        }
        Answer::Reply(server.send(&request).await)
    }
}

#[tokio::test]
async fn each_request_goes_to_the_node_that_owns_its_rows() {
    let cluster = charybdis_testkit::cluster().await.unwrap();
    let (proxy, keyspace) = (Proxy::start(&cluster, Arrivals::default()).await, cluster.fresh_keyspace_name());
    let db = proxy.builder(&keyspace).tablets(false).await.unwrap();
    let users = db.table::<User>().await.unwrap();
    let rows: Vec<_> = (0..2400).map(|id| User { id }).collect();
    users.upsert_all(&rows).await.unwrap();
    db.session().refresh_metadata().await.unwrap();
    let state = db.session().get_cluster_state();
    let owner = |token: Token| state.get_token_endpoints(&keyspace, "users", token)[0].0.host_id;
    let tokens = db.cql("SELECT id, token(id) FROM {keyspace}.users").rows::<(i64, i64)>().await.unwrap();
    let tokens = HashMap::<_, _>::from_iter(tokens);
    let arrivals = || std::mem::take(&mut *proxy.0.lock().unwrap());

    arrivals();
    assert_eq!(sorted(users.scan().await.unwrap()), rows);
    // The first page is read from the whole table.
    let ranges = arrivals().split_off(1);
    assert!(ranges.len() >= 16);
    // The rest of that page's last partition is asked for by its key.
    for (node, mut bounds) in ranges.into_iter().filter(|(_, values)| values.len() == 2 && values[0] != values[1]) {
        let (above, end) = (bounds[0].get_i64(), bounds[1].get_i64());
        assert_eq!([above + 1, above.midpoint(end), end].map(|token| owner(Token::new(token))), [node; 3]);
    }

    assert_eq!(users.get_all(0..600_i64).await.unwrap(), rows.into_iter().take(600).map(Some).collect::<Vec<_>>());
    let requests = arrivals();
    assert!(requests.len() <= 100, "{} requests", requests.len());
    for (node, values) in requests {
        // A list has a count, and a length before each key.
        let keys = if values.len() == 1 {
            vec![&values[0][..]]
        } else {
            values[0][4..].chunks(12).map(|key| &key[4..]).collect()
        };
        for mut key in keys {
            assert_eq!(owner(Token::new(tokens[&key.get_i64()])), node);
        }
    }
}
