//! The text of statements. Nothing here does I/O.

pub(crate) mod ddl;
pub(crate) mod dialect;
pub(crate) mod raw;
pub(crate) mod read;
pub(crate) mod stored_index;
pub(crate) mod write;

use std::fmt;
use std::hash::Hash;

pub use dialect::ServerInfo;

use crate::spec::name::Quoted;
use crate::spec::{ColumnSpec, TableSpec};

/// The shape of a statement on one table. It is the key under which the prepared statement is kept, so that a call
/// builds no text.
pub(crate) trait Statement: Clone + Eq + Hash + Send + Sync {
    fn render(&self, keyspace: &str, table: &TableSpec) -> String;
    fn effect(&self) -> Effect;
    /// For the leading cells of a row of its result, the index of the column whose value each is.
    fn result_columns(&self, table: &TableSpec) -> Vec<Option<usize>>;
}

/// What a statement does, which decides where it is sent and when it may be sent again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Effect {
    /// Changes nothing.
    Read,
    /// Leaves the same state if it runs twice.
    Write,
    /// Must not run twice, and has no order among writes: a counter update, DDL.
    Unordered,
    /// Must not run twice, and takes its coordinator's clock: a list append, a raw write. ScyllaDB keys a list's element by
    /// its timestamp, so of two processes' appends with the same one, one would be lost.
    WriteOnce,
    /// Runs a Paxos round, and must not run twice.
    Conditional,
}

/// Joins the items with a separator.
pub(crate) fn join<I: fmt::Display>(items: impl IntoIterator<Item = I>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// `"a", "b"`
pub(crate) fn column_list<'a>(columns: impl IntoIterator<Item = &'a ColumnSpec>) -> String {
    join(columns.into_iter().map(|column| Quoted(&column.name)), ", ")
}

/// `"a" = ? AND "b" = ?`
pub(crate) fn equalities<'a>(columns: impl IntoIterator<Item = &'a ColumnSpec>) -> String {
    join(columns.into_iter().map(|column| format!("{} = ?", Quoted(&column.name))), " AND ")
}
