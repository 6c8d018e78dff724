//! The rows of one partition that a read asks for, and the statements that read them in order.

use std::cmp::Ordering;
use std::ops::Bound::Unbounded;

use super::predicate::{Predicate, send_one_of};
use crate::codec::{Cells, Layout};
use crate::cql::read::{MAX_IN_KEYS, Select};
use crate::spec::{ColumnKind, ColumnSpec, Order};

/// Some rows of one partition.
#[derive(Clone, Default)]
pub(crate) struct Slice {
    pub partition: Cells,
    /// On the leading clustering columns: lists of values, then at most one range.
    pub predicates: Vec<Predicate>,
    /// Clustering keys that the rows lie strictly between, in the table's order.
    pub after: Option<Box<Cells>>,
    pub before: Option<Box<Cells>>,
    pub reversed: bool,
}

/// Rows that one `WHERE` clause describes. It takes several statements if its lists are long.
#[derive(Clone)]
pub(crate) struct Block {
    partition: Cells,
    predicates: Vec<Predicate>,
    reversed: bool,
    /// How many combinations of listed values one statement takes.
    room: usize,
    /// How many of its statements have been handed out.
    sent: usize,
}

fn is_descending(column: &ColumnSpec) -> bool {
    column.kind == ColumnKind::Clustering(Order::Desc)
}

fn table_order(column: &ColumnSpec, a: &[u8], b: &[u8]) -> Ordering {
    if is_descending(column) { column.ty.compare(b, a) } else { column.ty.compare(a, b) }
}

impl Slice {
    pub(crate) fn of(partition: Cells) -> Self {
        Self { partition, ..Self::default() }
    }

    /// Keeps the rows on one side of a clustering key: `Greater` for those after it in the table's order.
    pub(crate) fn keep(&mut self, layout: &Layout, side: Ordering, key: Cells) {
        let end = if side == Ordering::Greater { &mut self.after } else { &mut self.before };
        let is_tighter = end.as_ref().is_none_or(|known| {
            let parts = layout.spec.clustering_key().iter().zip(key.iter().flatten().zip(known.iter().flatten()));
            parts.map(|(column, (a, b))| table_order(column, a, b)).find(|order| order.is_ne()) == Some(side)
        });
        if is_tighter {
            *end = Some(Box::new(key));
        }
    }

    /// Gives the slice's blocks to `push`, the last to be read first.
    pub(crate) fn into_blocks(self, layout: &Layout, mut push: impl FnMut(Block)) {
        let is_possible = |predicates: &Vec<Predicate>| {
            !predicates.iter().any(|each| matches!(each, Predicate::OneOf { values, .. } if values.is_empty()))
        };
        let mut restricted = layout.spec.clustering_key().iter().zip(&self.predicates);
        let has_mapped_address = restricted.any(|(column, predicate)| match predicate {
            Predicate::OneOf { values, .. } => values.iter().any(|value| column.ty.has_mapped_address(value)),
            _ => false,
        });
        let (reversed, room) = (self.reversed, if has_mapped_address { 1 } else { MAX_IN_KEYS });
        if self.after.is_none() && self.before.is_none() {
            if is_possible(&self.predicates) {
                push(Block { partition: self.partition, predicates: self.predicates, reversed, room, sent: 0 });
            }
            return;
        }
        let mut parts = Vec::new();
        self.split(layout.spec.clustering_key(), &[], self.after.as_deref(), self.before.as_deref(), &mut parts);
        if !reversed {
            parts.reverse();
        }
        for predicates in parts.into_iter().filter(is_possible) {
            push(Block { partition: self.partition.clone(), predicates, reversed, room, sent: 0 });
        }
    }

    /// Expresses "between two keys" with relations on single columns, in the table's order. A relation on a tuple of
    /// columns would ignore their directions, and cannot stand beside other relations.
    ///
    /// `prefix` fixes the leading columns to the values that the keys which still matter begin with.
    fn split(
        &self,
        columns: &[ColumnSpec],
        prefix: &[Predicate],
        after: Option<&Cells>,
        before: Option<&Cells>,
        parts: &mut Vec<Vec<Predicate>>,
    ) {
        let depth = prefix.len();
        let Some(column) = columns.get(depth) else { return };
        let own = self.predicates.get(depth);
        let (first, last) = (after.and_then(|key| key.get(depth)), before.and_then(|key| key.get(depth)));
        let descend = |value: Option<&[u8]>, after, before, parts: &mut Vec<Vec<Predicate>>| {
            if let Some(value) = value.filter(|_| own.is_none_or(|own| own.accepts(&column.ty, value))) {
                self.split(columns, &[prefix, &[Predicate::equal(value)]].concat(), after, before, parts);
            }
        };
        match first.zip(last).map(|(first, last)| table_order(column, first, last)) {
            Some(Ordering::Greater) => {}
            Some(Ordering::Equal) => descend(first, after, before, parts),
            Some(Ordering::Less) | None => {
                descend(first, after, None, parts);
                let (above, below) = if is_descending(column) { (last, first) } else { (first, last) };
                let own = own.cloned().unwrap_or(Predicate::Between(Unbounded, Unbounded));
                let rest = self.predicates.get(depth + 1..).unwrap_or_default();
                parts.push([prefix, &[own.narrowed(&column.ty, above, below)], rest].concat());
                descend(last, None, before, parts);
            }
        }
    }
}

impl Block {
    /// The partition's key, if the block is all of its rows in their order.
    pub(crate) fn whole_partition(&self) -> Option<&Cells> {
        (self.predicates.is_empty() && !self.reversed).then_some(&self.partition)
    }

    /// Starts the block's next statement, and says whether more follow.
    ///
    /// The last lists go whole for as long as their product fits one statement. The list before them goes in pieces,
    /// and earlier lists value by value, so that the statements' rows follow each other in order.
    pub(crate) fn next_statement(&mut self, layout: &Layout, shape: &mut Select) -> (Cells, bool) {
        let columns = layout.spec.clustering_key();
        let mut pieces = smallvec::SmallVec::<_, 4>::new();
        let (mut room, mut counter, mut more) = (self.room, self.sent, false);
        for (column, predicate) in columns.iter().zip(&self.predicates).rev() {
            pieces.push(match predicate {
                Predicate::OneOf { values, .. } => {
                    let mut chunks = values.chunks(room);
                    let count = chunks.len().max(1);
                    let digit = counter % count;
                    counter /= count;
                    more |= digit + 1 < count;
                    room = (room / values.len().max(1)).max(1);
                    if is_descending(column) == self.reversed { chunks.nth(digit) } else { chunks.nth_back(digit) }
                }
                _ => None,
            });
        }
        self.sent += 1;
        (shape.equal_keys, shape.reversed) = (layout.partition_len, self.reversed);
        let mut values = if more { self.partition.clone() } else { std::mem::take(&mut self.partition) };
        for ((column, predicate), piece) in (layout.partition_len..).zip(&self.predicates).zip(pieces.iter().rev()) {
            match piece {
                Some(piece) => send_one_of(column, piece, shape, &mut values),
                None => predicate.send(column, shape, &mut values),
            }
        }
        (values, more)
    }
}
