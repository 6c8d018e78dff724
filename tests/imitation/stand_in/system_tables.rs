//! As much of ScyllaDB's system tables as it takes to pass for it.

use charybdis_test_support::wire::{Reply, Request, ResultColumn, Rows, Upstream};

use super::{StandIn, between};

impl StandIn {
    pub(super) async fn read_system_table(&self, request: &Request, server: &Upstream) -> Reply {
        let text = request.text();
        let single =
            |name, value: &'static str| Rows::new(vec![ResultColumn::text(name)], vec![vec![Some(value.into())]]);
        if text.starts_with("SELECT supported_features FROM system.local") {
            return single("supported_features", "CDC,LWT").into();
        }
        if text == "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'system'" {
            return single("table_name", "scylla_local").into();
        }
        // ScyllaDB keeps an index in a view.
        if let Some(index) = between(text, "AND view_name = '", "_index'") {
            let (select, keyspace) = ("SELECT index_name FROM system.\"IndexInfo\"", &self.keyspace);
            let built = format!("{select} WHERE table_name = '{keyspace}' AND index_name = '{index}'");
            return server.send(&Request::query(built, Vec::new())).await;
        }
        server.send(request).await
    }
}
