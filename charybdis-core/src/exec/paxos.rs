//! Has ScyllaDB create a table's Paxos table before the first conditional write.
//!
//! On tablets, the first Paxos round on a table creates it. That is a schema change, which often outlasts the write's
//! timeout and would leave its outcome unknown. A serial read runs a Paxos round too, and is safe to repeat.

use futures::future::BoxFuture;
use scylla::statement::prepared::PreparedStatement;

use super::Call;
use super::prepared::{Prepared, Values};
use crate::codec::Cells;
use crate::cql::{Effect, join};
use crate::error::{ErrorKind, Result};
use crate::spec::name::{Qualified, Quoted};

impl Call<'_> {
    /// Reads the partition of a conditional write serially, unless that was done for its table before.
    pub(super) async fn ensure_paxos_table(&self, write: &Prepared, values: Values<'_>) -> Result<()> {
        let (executor, write) = (self.executor, write.driver().filter(|_| self.executor.server.creates_paxos_tables()));
        let Some((write, table)) = write.and_then(|write| Some((write, write.get_table_spec()?))) else {
            return Ok(());
        };
        let cluster = executor.session.get_cluster_state();
        if cluster.get_keyspace(table.ks_name()).is_some_and(|it| !it.tablet_based) || !write.is_token_aware() {
            return Ok(());
        }
        let name = Qualified(table.ks_name(), table.table_name()).to_string();
        if !executor.paxos_tables.contains_key(&name) {
            match self.read_partition_serially(&name, write, values).await {
                // What is refused here, the write itself explains better. A raw write may also have named its markers.
                Err(error) if matches!(error.kind(), ErrorKind::InvalidRequest | ErrorKind::Unauthorized) => {}
                read => read?,
            }
            executor.paxos_tables.insert(name, ());
        }
        Ok(())
    }

    /// Boxed by hand, since it goes through the path that calls it.
    fn read_partition_serially<'a>(
        &'a self,
        table: &str,
        write: &PreparedStatement,
        values: Values<'_>,
    ) -> BoxFuture<'a, Result<()>> {
        let markers = write.get_variable_col_specs();
        let marker_indexes = || write.get_variable_pk_indexes().iter().map(|key| usize::from(key.index));
        let columns = || {
            marker_indexes()
                .filter_map(|marker_index| markers.get_by_index(marker_index))
                .map(|marker| Quoted(marker.name()))
        };
        let key: Cells = marker_indexes().map(|marker_index| values.iter().nth(marker_index).flatten()).collect();
        let partition = join(columns().map(|column| format!("{column} = ?")), " AND ");
        let text = format!("SELECT {} FROM {table} WHERE {partition} LIMIT 1", join(columns(), ", "));
        Box::pin(async move {
            self.serially().execute(&self.prepare_promptly(text, Effect::Read).await?, &key).await.map(drop)
        })
    }
}
