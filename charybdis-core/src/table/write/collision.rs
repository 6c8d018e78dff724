//! Keeps the writes of one batch from blending. They share a timestamp, so the server cannot order them.

use std::cmp::Ordering;
use std::collections::HashMap;

use quick_cache::DefaultHashBuilder;

use super::{Action, Write};
use crate::codec::Cells;
use crate::cql::write::Part;
use crate::error::{Error, Result};

impl Write<'_> {
    /// Names the partition across tables.
    pub(crate) fn partition(&self) -> (&str, &str, Cells) {
        (&self.table.keyspace, &self.table.spec().name, self.key(self.layout().partition_len).collect())
    }

    pub(crate) fn deletes(&self) -> bool {
        matches!(self.action, Action::Delete | Action::DeleteRange { .. })
    }

    /// Orders two writes of one partition by as much of the clustering key as both have.
    pub(crate) fn compare_rows(&self, other: &Write<'_>) -> Ordering {
        self.layout().compare_clustering(|column| self.cells.get(column), |column| other.cells.get(column))
    }

    /// Whether this range delete takes in the row of another write to its partition.
    fn covers(&self, row: &Write<'_>) -> bool {
        let Action::DeleteRange { start, end } = &self.action else { return false };
        let next = self.cells.len();
        let value = row.cells.get(next).unwrap_or_default();
        self.compare_rows(row).is_eq()
            && self.layout().columns().get(next).is_none_or(|column| column.ty.lies_between(value, start, end))
    }
}

fn collision(writes: &[Write<'_>], a: usize, b: usize, what: &str) -> Error {
    let (first, second) = (a.min(b), a.max(b));
    let (verb_a, verb_b, table) = (writes[first].verb(), writes[second].verb(), &writes[first].table.spec().name);
    Error::invalid(format!(
        "writes {first} ({verb_a}) and {second} ({verb_b}) of the batch change the same {what} of `{table}`, and a batch \
         has no order; merge them, or await them in turn"
    ))
}

/// The places of the writes to each partition, in order.
pub(crate) fn by_partition(writes: &[Write<'_>]) -> Vec<Vec<usize>> {
    let mut partitions = HashMap::<_, Vec<usize>, DefaultHashBuilder>::default();
    for (place, write) in writes.iter().enumerate() {
        partitions.entry(write.partition()).or_default().push(place);
    }
    partitions.into_values().filter(|places| places.len() > 1).collect()
}

/// Refuses a batch in which two writes meet on a row. Deletes may overlap, since their order makes no difference.
pub(crate) fn check_collisions(writes: &[Write<'_>]) -> Result<()> {
    for places in by_partition(writes) {
        let (ranges, mut rows): (Vec<_>, Vec<_>) =
            places.into_iter().partition(|&i| matches!(writes[i].action, Action::DeleteRange { .. }));
        for &range in &ranges {
            let hit = |write: &Write<'_>| match write.action {
                Action::PatchStatic => writes[range].deletes_partition(),
                _ => (!write.deletes() || write.is_conditional()) && writes[range].covers(write),
            };
            if let Some(&row) = rows.iter().find(|&&row| hit(&writes[row])) {
                return Err(collision(writes, range, row, "row"));
            }
        }
        rows.retain(|&row| !matches!(writes[row].action, Action::PatchStatic));
        rows.sort_by(|&a, &b| writes[a].compare_rows(&writes[b]));
        for pair in rows.windows(2) {
            let (a, b) = (&writes[pair[0]], &writes[pair[1]]);
            if a.compare_rows(b).is_eq() && ![a, b].iter().all(|write| write.deletes() && !write.is_conditional()) {
                return Err(collision(writes, pair[0], pair[1], "row"));
            }
        }
    }
    Ok(())
}

/// Lets the last value for each static column win, as it would if the writes were awaited in turn.
pub(crate) fn resolve_statics(writes: &mut [Write<'_>]) -> Result<()> {
    writes.iter_mut().for_each(|write| write.superseded.clear());
    if !writes.iter().any(|write| write.changes_part(Part::Statics)) {
        return Ok(());
    }
    for places in by_partition(writes) {
        let mut last_writers = HashMap::new();
        for &place in places.iter().rev() {
            for (column, spec) in Part::Statics.columns(&writes[place].layout().spec) {
                let write = &writes[place];
                if !write.changes(column) {
                    continue;
                }
                let assigns = write.assigned(column).is_some();
                // Timestamps of their own order the writes on the server.
                match *last_writers.entry((&spec.name, write.timestamp)).or_insert((place, assigns)) {
                    (last, _) if last == place => {}
                    (_, true) if assigns => writes[place].superseded.push(column),
                    (last, _) => return Err(collision(writes, place, last, "static column")),
                }
            }
        }
    }
    Ok(())
}
