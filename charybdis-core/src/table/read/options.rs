//! The settings that every read takes.

use std::sync::Arc;
use std::time::Duration;

use crate::codec::{Cells, CqlValue};
use crate::cql::ServerInfo;
use crate::cql::read::{ScyllaClauses, Select};
use crate::exec::{Call, Executor, Options, Route};
use crate::spec::CqlType;

/// How much longer than the server the client waits, so that the server's own error arrives.
const SERVER_TIMEOUT_GRACE: Duration = Duration::from_secs(1);
/// Far above any useful timeout, and far below what a CQL duration holds.
const LONGEST_SERVER_TIMEOUT: Duration = Duration::from_secs(86_400);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ReadOptions {
    pub call: Options,
    pub serial: bool,
    pub bypass_cache: bool,
    pub server_timeout: Option<Duration>,
    pub skips_undecodable: bool,
}

impl ReadOptions {
    /// Starts the clock of a read.
    pub(crate) fn start<'a>(&self, executor: &'a Arc<Executor>) -> Call<'a> {
        let outlasting = |server: Duration| server.saturating_add(SERVER_TIMEOUT_GRACE).max(executor.defaults.timeout);
        let timeout = self.call.timeout.or(self.server_timeout.map(outlasting));
        let call = executor.call(&Options { timeout, ..self.call });
        match self.call.consistency {
            Some(consistency) if consistency.is_serial() => Call { route: Route::FirstReplica, ..call },
            _ if self.serial => call.serially(),
            _ => call,
        }
    }

    pub(crate) fn is_serial(&self) -> bool {
        self.serial || self.call.consistency.is_some_and(|consistency| consistency.is_serial())
    }

    /// Ends a statement with the clauses that these settings ask for and the server knows.
    pub(crate) fn finish(&self, server: &ServerInfo, shape: &mut Select, values: &mut Cells) {
        let wanted = ScyllaClauses { bypass_cache: self.bypass_cache, timeout: self.server_timeout.is_some() };
        shape.clauses = server.read_clauses(wanted);
        let Some(timeout) = self.server_timeout.filter(|_| shape.clauses.timeout) else { return };
        // ScyllaDB takes whole milliseconds only.
        let milliseconds = timeout.min(LONGEST_SERVER_TIMEOUT).as_nanos().div_ceil(1_000_000) as u64;
        let timeout = Duration::from_millis(milliseconds);
        shape.clauses.timeout = values.push_with(|out| timeout.encode(&CqlType::Duration, out)).is_ok();
    }
}

/// Gives a builder with `ReadOptions` at the given field path the setters that every read has.
macro_rules! read_options {
    ($($field:ident).+) => {
        $crate::table::builder::call_options!($($field).+.call);

        /// Reads at the database's serial consistency, so that the read sees every conditional write, even one whose
        /// outcome its caller never learned. It costs a Paxos round, and cannot search across partitions.
        pub fn serial(mut self) -> Self {
            self.$($field).+.serial = true;
            self
        }

        /// Adds ScyllaDB's `BYPASS CACHE`: the read neither uses nor fills the row cache. Left out on Cassandra.
        pub fn bypass_cache(mut self) -> Self {
            self.$($field).+.bypass_cache = true;
            self
        }

        /// Adds ScyllaDB's `USING TIMEOUT`: how long the server works on each request, in whole milliseconds. Left out
        /// on Cassandra. The default deadline grows to outlast it.
        pub fn server_timeout(mut self, timeout: std::time::Duration) -> Self {
            self.$($field).+.server_timeout = Some(timeout);
            self
        }
    };
}
pub(crate) use read_options;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cql::Statement;
    use crate::cql::read::{Operator, Relation};
    use crate::model::{ColumnKind, ColumnSpec, Order, TableSpec};

    #[test]
    fn only_scylla_gets_its_own_clauses_and_they_come_last() {
        let table = TableSpec::new("t")
            .column(ColumnSpec::new("p", CqlType::Int, ColumnKind::PartitionKey))
            .column(ColumnSpec::new("c", CqlType::Int, ColumnKind::Clustering(Order::Asc)));
        let server_timeout = Some(Duration::from_micros(1));
        let options = ReadOptions { bypass_cache: true, server_timeout, ..ReadOptions::default() };
        let sent_to = |server: ServerInfo| {
            let relations = [Relation::Column(1, Operator::Gt)].into();
            let mut shape = Select {
                equal_keys: 1,
                relations,
                reversed: true,
                limited: true,
                filtering: true,
                ..Select::default()
            };
            let mut values = Cells::default();
            options.finish(&server, &mut shape, &mut values);
            (shape.render("ks", &table), values.get(0).map(<[u8]>::to_vec))
        };
        let common =
            r#"SELECT "p", "c" FROM "ks"."t" WHERE "p" = ? AND "c" > ? ORDER BY "c" DESC LIMIT ? ALLOW FILTERING"#;
        assert_eq!(sent_to(ServerInfo::cassandra()), (common.to_owned(), None));
        let one_millisecond = vec![0, 0, 0xde, 0x84, 0x80];
        let scylla = format!("{common} BYPASS CACHE USING TIMEOUT ?");
        assert_eq!(sent_to(ServerInfo::scylla("")), (scylla, Some(one_millisecond)));
    }
}
