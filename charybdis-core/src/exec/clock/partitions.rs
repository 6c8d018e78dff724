//! Remembers the latest timestamp that this process's writes may have given each partition.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use quick_cache::DefaultHashBuilder;
use smallvec::SmallVec;

use crate::exec::request::Request;

/// Partitions that share a slot only make each other wait a little more often.
const SLOTS: usize = 4096;

/// The slots of the partitions that a request writes.
pub(super) type Slots = SmallVec<Range<usize>, 2>;

pub(super) struct Partitions {
    hasher: DefaultHashBuilder,
    /// Of conditional writes, which Paxos puts in order among themselves.
    pub conditional: Latest,
    pub plain: Latest,
}

pub(super) struct Latest(Box<[AtomicI64]>);

impl Default for Partitions {
    fn default() -> Self {
        let latest = || Latest((0..SLOTS).map(|_| AtomicI64::new(0)).collect());
        Self { hasher: DefaultHashBuilder::default(), conditional: latest(), plain: latest() }
    }
}

impl Partitions {
    /// A request whose partitions cannot be told from its markers has every slot.
    pub(super) fn slots_of(&self, request: Request<'_>) -> Slots {
        let mut slots = Slots::new();
        for (statement, values) in request.writes() {
            let Some(statement) = statement.driver().filter(|it| it.is_token_aware()) else {
                return Slots::from_iter(std::iter::once(0..SLOTS));
            };
            let table = statement.get_table_name();
            // A sum, since statements may have the key's columns in different orders.
            let hash = statement.get_variable_pk_indexes().iter().fold(0_u64, |sum, key| {
                sum.wrapping_add(self.hasher.hash_one((table, key.sequence, values.iter().nth(key.index.into()))))
            });
            let slot = hash as usize % SLOTS;
            if slots.last().is_none_or(|last| last.start != slot) {
                slots.push(slot..slot + 1);
            }
        }
        slots
    }
}

impl Latest {
    fn at<'a>(&'a self, slots: &'a Slots) -> impl Iterator<Item = &'a AtomicI64> {
        slots.iter().flat_map(|range| &self.0[range.clone()])
    }

    pub(super) fn of(&self, slots: &Slots) -> i64 {
        self.at(slots).map(|latest| latest.load(Relaxed)).max().unwrap_or(0)
    }

    pub(super) fn raise(&self, slots: &Slots, micros: i64) {
        self.at(slots).for_each(|latest| _ = latest.fetch_max(micros, Relaxed));
    }

    /// Gives a timestamp of at least `micros` that no other request to one of these partitions has, and notes it.
    pub(super) fn claim(&self, slots: &Slots, mut micros: i64) -> i64 {
        let mut distinct: SmallVec<_, 2> = self.at(slots).collect();
        distinct.sort_unstable_by_key(|latest| std::ptr::from_ref(*latest));
        distinct.dedup_by_key(|latest| std::ptr::from_ref(*latest));
        while let Some(taken) = distinct.iter().map(|it| it.fetch_max(micros, Relaxed)).max().filter(|it| *it >= micros)
        {
            micros = taken + 1;
        }
        micros
    }
}
