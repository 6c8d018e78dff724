//! What the library reports, and what a real server then holds, when requests, connections and nodes fail.

mod bulk;
mod connections;
mod frozen;
mod lifetimes;
mod load;
mod lookups;
mod migrations;
mod nodes;
mod opening;
mod reads;
mod saboteur;
mod sharing;
mod stamps;
mod steps;
mod verbs;

use charybdis_core::prelude::*;
use charybdis_test_support::wire::Proxy;
use charybdis_testkit::Server;

use crate::saboteur::Saboteur;

#[derive(Table, Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cql(partition_key(shelf), clustering_key(place), never_expires)]
struct Item {
    shelf: i32,
    place: i32,
    stock: i32,
}

/// Items in the order of their keys.
fn items(shelves: i32, places: i32) -> Vec<Item> {
    (0..shelves).flat_map(|shelf| (0..places).map(move |place| Item { shelf, place, stock: 1 })).collect()
}

fn sorted<T: Ord>(mut rows: Vec<T>) -> Vec<T> {
    rows.sort();
    rows
}

/// A fresh keyspace with one copy of each row, whose replicas a client knows from the start.
async fn without_tablets(server: &Server) -> Database {
    let builder = server.builder().keyspace(server.fresh_keyspace_name());
    builder.replication(Replication::factor(1)).tablets(false).await.unwrap()
}

/// One table, seen directly and through a saboteur.
struct Rig<T> {
    proxy: Proxy<Saboteur>,
    direct: TableManager<T>,
    faulty: TableManager<T>,
}

impl<T: Table> Rig<T> {
    async fn new() -> Self {
        Self::on(charybdis_testkit::database().await.unwrap()).await
    }

    async fn on(db: Database) -> Self {
        let direct = db.table().await.unwrap();
        let proxy = Saboteur::proxy().await;
        let faulty = proxy.builder(direct.keyspace()).await.unwrap().table().await.unwrap();
        Self { proxy, direct, faulty }
    }
}
