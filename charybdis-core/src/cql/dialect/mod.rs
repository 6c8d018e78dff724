//! All that differs between ScyllaDB and Cassandra.

mod refusals;
mod schema;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use schema::Capability;

use super::read::ScyllaClauses;

/// Which server a [`Database`](crate::Database) talks to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerInfo {
    /// ScyllaDB's feature names; `None` for Cassandra.
    scylla_features: Option<Arc<BTreeSet<String>>>,
}

impl ServerInfo {
    /// Lists the tables of the `system` keyspace. Only ScyllaDB has any with its name in theirs.
    pub(crate) const SYSTEM_TABLES: &'static str =
        "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'system'";
    /// Reads ScyllaDB's features as one comma-separated text.
    pub(crate) const SCYLLA_FEATURES: &'static str = "SELECT supported_features FROM system.local WHERE key = 'local'";

    /// Gives a node's time in milliseconds, to every role.
    pub(crate) const CLOCK: &'static str = "SELECT toUnixTimestamp(now()) FROM system.local WHERE key = 'local'";

    pub(crate) const SCHEMA_VERSION: &'static str = "SELECT schema_version FROM system.local WHERE key = 'local'";

    pub(crate) fn is_scylla_table(name: &str) -> bool {
        name.contains("scylla")
    }

    pub(crate) fn cassandra() -> Self {
        Self { scylla_features: None }
    }

    pub(crate) fn scylla(features: &str) -> Self {
        Self { scylla_features: Some(Arc::new(features.split(',').map(|name| name.trim().to_owned()).collect())) }
    }

    /// Whether the server is ScyllaDB rather than Apache Cassandra.
    pub fn is_scylla(&self) -> bool {
        self.scylla_features.is_some()
    }

    /// Whether the server ends a page at 1 MiB, however many rows were asked for.
    pub(crate) fn caps_page_bytes(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a read of an index can claim to be over before it is. ScyllaDB's does so 10,000 rows after a page that
    /// was cut short, and on a static column inside the last partition.
    pub(crate) fn may_end_index_reads_early(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a filtered read loses rows if a page is larger than the one before. ScyllaDB keeps the first page's size
    /// as a limit on the rows of each partition.
    pub(crate) fn loses_rows_if_filtered_pages_grow(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a search that names its partition can be answered from another index than the one that it was meant
    /// for. ScyllaDB prefers a local index from the moment that one is created, built or not.
    pub(crate) fn may_switch_index(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a stored value of a user-defined type can read as null while a new field of the type spreads.
    pub(crate) fn hides_growing_udts(&self) -> bool {
        self.is_scylla()
    }

    /// Whether the server has faults that a call must know a table's views, indexes and options to avoid.
    pub(crate) fn needs_catalog(&self) -> bool {
        self.is_scylla()
    }

    /// How many rows of one partition a request may write without the table's views losing an update. ScyllaDB makes
    /// view updates in rounds of 100, and can skip a row between two rounds. A row makes up to two for each view, and
    /// any number for an index on a collection.
    pub(crate) fn rows_per_view_round(views: usize, has_indexed_collection: bool) -> usize {
        if has_indexed_collection { 1 } else { 99_usize.checked_div(2 * views).map_or(usize::MAX, |rows| rows + 1) }
    }

    /// Whether a marker with a type hint, `(int) ?`, can be bound unset.
    pub(crate) fn takes_unset_under_type_hint(&self) -> bool {
        !self.is_scylla()
    }

    /// Whether the first Paxos round on a table with tablets creates a table for its state.
    pub(crate) fn creates_paxos_tables(&self) -> bool {
        self.has_feature("LWT_WITH_TABLETS")
    }

    /// Whether an IPv4-mapped address in a collection is stored as it was sent.
    pub(crate) fn keeps_mapped_addresses(&self) -> bool {
        self.is_scylla()
    }

    /// Whether the timestamps that a coordinator gives are whole milliseconds, plus a count.
    pub(crate) fn stamps_by_millisecond(&self) -> bool {
        !self.is_scylla()
    }

    /// Whether a conditional request reads a list that it removes from even if that statement has no condition.
    /// Cassandra does not, and then removes nothing.
    pub(crate) fn reads_lists_unasked(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a list's elements are encoded anew before they are compared with the bytes to remove, so that a NaN
    /// can be missed even as it is stored.
    pub(crate) fn reencodes_list_elements(&self) -> bool {
        self.is_scylla()
    }

    /// Whether a count of a token range runs on all its shards at once. The feature stands for 2026.1, since that was not
    /// tried on earlier releases.
    pub(crate) fn counts_in_parallel(&self) -> bool {
        self.has_feature("COUNTERS_WITH_TABLETS")
    }

    /// Whether `TTL(column[?])` gives the lifetime of an element of a set or a map.
    pub(crate) fn tells_ttl_of_elements(&self) -> bool {
        self.has_feature("WRITETIME_TTL_INDIVIDUAL_ELEMENT")
    }

    /// Whether `TTL(column)` of a collection or a user-defined type that is not frozen gives a list, one for each cell.
    pub(crate) fn lists_ttls_of_cells(&self) -> bool {
        !self.is_scylla()
    }

    /// Whether a replica gave up on a read for the deleted rows and nulls in it. ScyllaDB ends the page instead.
    pub(crate) fn met_too_many_tombstones(message: &str) -> bool {
        message.to_lowercase().contains("tombstones")
    }

    /// Which of the wanted clauses a read can carry. They change how it runs, never which rows it gives.
    pub(crate) fn read_clauses(&self, wanted: ScyllaClauses) -> ScyllaClauses {
        if self.is_scylla() { wanted } else { ScyllaClauses::default() }
    }

    /// How many partitions and bytes an unlogged batch can span without a warning in the server's log. ScyllaDB goes
    /// by size alone, and warns at 128 KiB of memory. More than a hundred partitions at once save it little.
    pub(crate) fn quiet_batch(&self) -> (usize, usize) {
        if self.is_scylla() { (100, 96 << 10) } else { (10, 5 << 10) }
    }

    /// How many bytes a row of a batch counts for, beside its cells.
    pub(crate) fn row_overhead(&self) -> usize {
        if self.is_scylla() { 220 } else { 20 }
    }

    /// How many partitions to read in one request. More save the coordinator little, and take it longer.
    pub(crate) fn partitions_per_read(&self) -> usize {
        if self.is_scylla() { 50 } else { 20 }
    }
}

/// The last part of a Java class name, which is all that the servers agree on.
pub(crate) fn short_class(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// The server to write DDL for, where there is none to ask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Dialect {
    /// ScyllaDB.
    #[default]
    Scylla,
    /// Apache Cassandra 5.
    Cassandra,
}

impl Dialect {
    pub(crate) fn server(self) -> ServerInfo {
        match self {
            Self::Scylla => ServerInfo::scylla(""),
            Self::Cassandra => ServerInfo::cassandra(),
        }
    }
}
