//! The rules for writes that share a request. Unless they have timestamps of their own, the server cannot order them.

use std::cmp::Ordering;
use std::collections::HashMap;

use quick_cache::DefaultHashBuilder;

use super::write::{Mutation, Write};
use crate::codec::Cells;
use crate::cql::ServerInfo;
use crate::error::{Error, Result};
use crate::spec::{ColumnKind, TableFacts};

impl Write<'_> {
    /// Names the partition across tables.
    fn partition(&self) -> (&str, &str, Cells) {
        (&self.target.keyspace, &self.spec().name, self.key(self.layout().partition_len).collect())
    }

    fn deletes_range(&self) -> bool {
        matches!(self.verb.mutation, Mutation::DeleteRange { .. })
    }

    /// Orders two writes of one partition by as much of the clustering key as both have.
    pub(crate) fn compare_rows(&self, other: &Write<'_>) -> Ordering {
        self.layout().compare_clustering(|column| self.cells.get(column), |column| other.cells.get(column))
    }

    /// Whether this range delete removes what another write to its partition is about.
    fn covers(&self, other: &Write<'_>) -> bool {
        let Mutation::DeleteRange { start, end } = &self.verb.mutation else { return false };
        if other.is_on_statics() {
            return self.deletes_partition();
        }
        let next = self.cells.len();
        let value = other.cells.get(next).unwrap_or_default();
        self.compare_rows(other).is_eq()
            && self.layout().columns().get(next).is_none_or(|column| column.ty.lies_between(value, start, end))
    }

    /// Whether two writes to one row have a clear outcome: their timestamps order them, or both are plain deletes.
    fn is_ordered_with(&self, other: &Write<'_>) -> bool {
        self.timestamp != other.timestamp || [self, other].iter().all(|it| it.deletes() && !it.is_conditional())
    }
}

fn collision(writes: &[&Write<'_>], a: usize, b: usize, what: &str) -> Error {
    let (first, second) = (a.min(b), a.max(b));
    let (verb_a, verb_b, table) = (writes[first].verb.name, writes[second].verb.name, &writes[first].spec().name);
    Error::invalid(format!(
        "writes {first} ({verb_a}) and {second} ({verb_b}) of the batch change the same {what} of `{table}`, and a batch \
         has no order; merge them, give them different timestamps, or await one after the other"
    ))
}

/// The indexes of the writes to each partition that has several, in order.
pub(crate) fn by_partition(writes: &[&Write<'_>]) -> Vec<Vec<usize>> {
    let mut partitions = HashMap::<_, Vec<usize>, DefaultHashBuilder>::default();
    for (index, write) in writes.iter().enumerate() {
        partitions.entry(write.partition()).or_default().push(index);
    }
    partitions.into_values().filter(|indexes| indexes.len() > 1).collect()
}

/// Refuses a batch that the server would, or in which two writes to one row have no clear outcome.
pub(crate) fn check(writes: &[&Write<'_>]) -> Result<()> {
    if let Some(conditional) = writes.iter().find(|write| write.is_conditional()) {
        let (verb, partition) = (conditional.verb.name, conditional.partition());
        if writes.iter().any(|write| write.partition() != partition) {
            return Err(Error::invalid(format!(
                "`{verb}` is conditional, and a conditional batch must stay in one partition of one table; across \
                 partitions use `upsert`, `delete` and `patch(..).blind()`"
            )));
        }
        if writes.iter().any(|write| write.timestamp.is_some()) {
            return Err(Error::invalid("no write of a conditional batch can have a timestamp"));
        }
    }
    for indexes in by_partition(writes) {
        let (ranges, mut rows): (Vec<_>, Vec<_>) = indexes.into_iter().partition(|&i| writes[i].deletes_range());
        for &range in &ranges {
            let collides =
                |row: &&usize| writes[range].covers(writes[**row]) && !writes[range].is_ordered_with(writes[**row]);
            if let Some(&row) = rows.iter().find(collides) {
                return Err(collision(writes, range, row, "row"));
            }
        }
        rows.retain(|&row| !writes[row].is_on_statics());
        rows.sort_by(|&a, &b| writes[a].compare_rows(writes[b]).then(writes[a].timestamp.cmp(&writes[b].timestamp)));
        for &[a, b] in rows.array_windows() {
            if writes[a].compare_rows(writes[b]).is_eq() && !writes[a].is_ordered_with(writes[b]) {
                return Err(collision(writes, a, b, "row"));
            }
        }
    }
    Ok(())
}

/// Each write and static column whose value a later write replaces. Leaving those out gives the result that the writes
/// would have if they were awaited in order.
pub(crate) fn superseded_statics(writes: &[&Write<'_>]) -> Result<Vec<(usize, usize)>> {
    let mut superseded = Vec::new();
    for indexes in by_partition(writes) {
        let mut last_writers = HashMap::new();
        for &index in indexes.iter().rev() {
            let write = writes[index];
            let statics = write.spec().columns.iter().enumerate().filter(|(_, it)| it.kind == ColumnKind::Static);
            for (column, spec) in statics.filter(|(column, _)| write.changes(*column)) {
                let assigns = write.assigned(column).is_some();
                match *last_writers.entry((&spec.name, write.timestamp)).or_insert((index, assigns)) {
                    (last, _) if last == index => {}
                    (_, true) if assigns => superseded.push((index, column)),
                    (last, _) => return Err(collision(writes, index, last, "static column")),
                }
            }
        }
    }
    Ok(superseded)
}

/// How many rows of one partition a request may write, for the table's views and indexes to stay right.
pub(crate) fn rows_per_request(table: &TableFacts) -> usize {
    ServerInfo::rows_per_view_round(table.views.len(), !table.indexed_collections.is_empty())
}

/// Refuses writes to one partition that would leave a view with rows that its table no longer has. An index is spared
/// that, since each row that it finds is checked.
pub(crate) fn check_views(writes: &[&Write<'_>], table: &TableFacts) -> Result<()> {
    let Some(write) = writes.iter().find(|write| !write.deletes() && table.views.len() > table.index_views) else {
        return Ok(());
    };
    let what = match rows_per_request(table) {
        // A range can hold any number of rows.
        _ if writes.iter().any(|write| write.deletes_range()) => "a `delete_range` beside other writes".into(),
        limit if writes.len() > limit => format!("over {limit} rows"),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!(
        "`{}` has a view, which ScyllaDB would leave stale after a batch with {what} in one partition; split the batch, \
         or use `upsert_all`",
        write.spec().name
    )))
}
