//! Predicates on any column. The client checks every row against them, and the server those that it would get right.

use super::predicate::{Operand, Predicate, operand};
use crate::codec::{AsRead, CqlValue, Layout};
use crate::error::Result;
use crate::spec::{ColumnKind, ColumnSpec, CqlType};

/// A predicate on what a read sees in a column.
pub(crate) struct Filter {
    pub column: usize,
    pub predicate: Predicate,
    /// Whether a stored null passes, as the default, zero or empty collection that it reads as.
    pub accepts_null: bool,
    pub sent: Sent,
    as_read: AsRead,
}

/// Which statements carry a filter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sent {
    Never,
    /// Those that do not name a partition. The others restrict key columns themselves.
    AcrossPartitions,
    Always,
}

impl Filter {
    /// A filter on a column whose field has type `V`, which only the client checks.
    pub(crate) fn new<V: CqlValue>(layout: &Layout, column: usize, predicate: Predicate) -> Result<Self> {
        let spec = layout.column(column)?;
        let null_reads_as: Option<Operand> = match layout.decode_value::<V>(column, None) {
            Ok(value) => operand::<V>(spec, &spec.ty, &value)?,
            Err(_) => None,
        };
        let accepts_null = predicate.accepts(&spec.ty, null_reads_as.as_deref())
            || (layout.seen(column, None).is_none() && predicate.accepts(&spec.ty, None));
        Ok(Self { column, predicate, accepts_null, sent: Sent::Never, as_read: AsRead::of::<V>(&spec.ty) })
    }

    pub(crate) fn accepts(&self, layout: &Layout, stored: Option<&[u8]>) -> bool {
        match layout.columns().get(self.column).and_then(|ColumnSpec { ty, .. }| Some((ty, ty.present(stored)?))) {
            Some((ty, stored)) => self.predicate.accepts(ty, Some(&self.as_read.apply(ty, stored))),
            None => self.accepts_null,
        }
    }

    /// The predicate as a range, if both servers can check it and would agree with the client. ScyllaDB answers `=` and
    /// `CONTAINS` from an index, even one that the struct lacks, and a range never.
    pub(crate) fn as_range(&self, layout: &Layout) -> Option<Predicate> {
        let ty = &layout.columns().get(self.column)?.ty;
        if CqlType::NATIVE.iter().all(|(_, native)| native != ty) || matches!(ty, CqlType::Counter | CqlType::Duration)
        {
            return None;
        }
        self.predicate.to_range()
    }

    /// Has the server check the filter of a scan too, where it can.
    pub(crate) fn share_with_server(&mut self, layout: &Layout, earlier: &[Filter]) {
        let Some(column) = layout.columns().get(self.column) else { return };
        let is_expressible = self.as_range(layout).is_some();
        if let Some(range) = self.predicate.to_range() {
            self.predicate = range;
        }
        // Cassandra may answer a range from an index too, and fails while that is unfinished.
        let is_indexed = layout.spec.indexes.iter().any(|index| index.column == column.name);
        let is_repeated = earlier.iter().any(|filter| filter.column == self.column && filter.sent != Sent::Never);
        self.sent = match column.kind {
            _ if !is_expressible || self.accepts_null || is_indexed || is_repeated => Sent::Never,
            ColumnKind::Regular => Sent::Always,
            ColumnKind::Clustering(_) => Sent::AcrossPartitions,
            ColumnKind::PartitionKey | ColumnKind::Static => Sent::Never,
        };
    }
}
