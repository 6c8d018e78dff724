//! What a write does to the tables that are kept beside the user's: for each lookup, a pointer to the row.
//!
//! A row is never without its pointer, whatever races with its write or fails:
//!
//! - The pointer is stored first, with no TTL and with the timestamp of a plain write's row.
//! - The old pointer is removed last, as of just before that timestamp. A plain write whose pointer goes with it has
//!   been outranked. One that takes its coordinator's clock may not have been, so it stores its pointer again afterwards.
//! - A pointer gets a TTL only from a row that was read, and at that row's write time, so no earlier write shortens it.
//!
//! The rest of the decision knows these tables only through the methods on [`Write`] here.

use super::lifetime::Renewal;
use super::write::{Requires, Target, Write};
use crate::codec::Cells;
use crate::cql::read::{Leading, Selection, Selector};
use crate::error::{Error, ErrorKind, Result};
use crate::model::pointers::Pointers;
use crate::spec::MAX_TTL_SECONDS;

/// How many seconds a pointer outlives its row, whose expiry counts whole seconds by another node's clock.
const GRACE_SECONDS: i32 = 5;

/// A row of a side table.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SideRow {
    /// The table's index in [`TableSpec::side_tables`](crate::spec::TableSpec::side_tables).
    pub table: usize,
    pub cells: Cells,
}

/// What one write does to the side tables.
#[derive(Debug, Default)]
pub(crate) struct SidePlan {
    /// The rows to store before the write is sent.
    pub rows: Vec<SideRow>,
    /// The side tables in which the write replaces what its rows had, so that those must be read first.
    pub replaces: Vec<usize>,
    /// Whether the write may leave its row with a TTL.
    pub may_expire: bool,
}

/// A write to a side table, at a timestamp in microseconds.
#[derive(Debug, PartialEq)]
pub(crate) enum SideWrite {
    /// A TTL of 0 is never.
    Store {
        row: SideRow,
        ttl: i32,
        at: i64,
    },
    Remove {
        row: SideRow,
        at: i64,
    },
}

/// The timestamps of a request to the user's table.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stamps {
    /// That of its rows, or if they take the coordinator's clock, one before theirs.
    pub before: i64,
    /// In that case, one after theirs.
    pub after: Option<i64>,
}

impl Target {
    /// What to read of a row to know its side rows: its key, and each other column of a lookup with its time and its TTL.
    pub(crate) fn side_selection(&self) -> Selection {
        let mut selection = Selection::of(Leading::Key);
        for &column in self.lookups.iter().flat_map(|it| &it.columns).filter(|it| **it >= self.layout.key_len) {
            for selector in [Selector::Value(column), Selector::WriteTime(column), Selector::Ttl(column)] {
                selection.include(&self.layout.spec, selector);
            }
        }
        selection
    }
}

/// A row as [`Target::side_selection`] reads it.
#[derive(Clone, Copy)]
pub(crate) struct SideView<'a> {
    pub target: &'a Target,
    pub selection: &'a Selection,
    pub cells: &'a Cells,
}

impl<'a> SideView<'a> {
    fn get(self, selector: Selector) -> Option<&'a [u8]> {
        let key_len = self.target.layout.key_len;
        self.cells.get(match selector {
            Selector::Value(column) if column < key_len => column,
            _ => key_len + self.selection.extra.iter().position(|extra| *extra == selector)?,
        })
    }

    fn side_row(self, table: usize) -> Option<SideRow> {
        let cells = self.target.lookups[table].pointer_to(|column| self.get(Selector::Value(column)))?;
        Some(SideRow { table, cells })
    }

    /// The TTL and the write time of a lookup's columns, if they expire and come from one write. Key columns have none.
    fn expiry(self, table: usize) -> Option<(i32, i64)> {
        let columns = self.target.lookups[table].columns.iter().filter(|it| **it >= self.target.layout.key_len);
        let mut expiries = columns.map(|&column| {
            let (ttl, written) = (self.get(Selector::Ttl(column))?, self.get(Selector::WriteTime(column))?);
            Some((i32::from_be_bytes(ttl.try_into().ok()?), i64::from_be_bytes(written.try_into().ok()?)))
        });
        let first = expiries.next()??;
        expiries.all(|other| other == Some(first)).then_some(first)
    }
}

impl SidePlan {
    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.replaces.is_empty()
    }

    /// The side rows of a row as it was before the write, that the write does not store again.
    pub(crate) fn replaced_rows(&self, before: SideView<'_>) -> Vec<SideRow> {
        self.replaces
            .iter()
            .filter_map(|table| before.side_row(*table))
            .filter(|row| !self.rows.contains(row))
            .collect()
    }
}

impl Write<'_> {
    /// Refuses a plain write whose side rows would depend on what is stored, which it cannot guard.
    pub(super) fn check_side_tables(&self) -> Result<()> {
        match self.target.lookups.iter().find(|lookup| !self.is_conditional() && self.sets_part_of(lookup)) {
            None => Ok(()),
            Some(Pointers { name, .. }) => Err(Error::invalid(format!(
                "this write sets only some columns of lookup `{name}`; set them all, or use `patch` without `blind`"
            ))),
        }
    }

    /// Whether a side row depends on what this column stores. The write then also writes that value back, so that a
    /// racing plain write cannot combine with it into a key that has no pointer.
    pub(super) fn side_row_depends_on(&self, column: usize) -> bool {
        let depends = |lookup| self.assignments(lookup).any(|it| it == (column, None)) && self.sets_part_of(lookup);
        self.target.lookups.iter().any(depends)
    }

    /// Whether an insert must write its null in this column. Left unset, the column could keep a racing write's value,
    /// and the row get a key that has no pointer.
    pub(super) fn side_row_needs_null(&self, column: usize) -> bool {
        let shares_key = |lookup| {
            let mut columns = self.assignments(lookup).map(|(column, _)| column);
            columns.clone().count() > 1 && columns.any(|ours| ours == column)
        };
        self.verb.requires == Requires::NoRow && self.target.lookups.iter().any(shares_key)
    }

    /// The plan for a write that has read this much of its row. One that rewrites the row may lengthen its life.
    pub(super) fn side_plan(&self, stored: Option<&Cells>, renewal: Renewal) -> Result<SidePlan> {
        let cell = |column| match self.assigned(column) {
            _ if column < self.layout().key_len => self.cells.get(column),
            Some(value) => value,
            None => stored?.get(column),
        };
        let may_expire = renewal.ttl.map_or(self.spec().options.default_ttl > Some(0), |ttl| ttl > 0);
        let mut plan = SidePlan { may_expire, ..SidePlan::default() };
        for (table, lookup) in self.target.lookups.iter().enumerate() {
            let assigns = self.assignments(lookup).any(|(_, value)| value.is_some());
            let renews = renewal.rewrites_row && self.assignments(lookup).next().is_some();
            // A lookup of key columns alone has a pointer for every row.
            if let Some(cells) = (self.may_create_row() || assigns || renews).then(|| lookup.pointer_to(cell)).flatten()
            {
                lookup.check(&cells).map_err(|error| self.side_table_failed(table, error))?;
                plan.rows.push(SideRow { table, cells });
            }
            plan.replaces
                .extend((self.deletes() || (assigns && self.verb.requires != Requires::NoRow)).then_some(table));
        }
        Ok(plan)
    }

    /// Stores a side row before the write. A backdated write's row could be under the tombstone of an earlier one.
    pub(crate) fn before_row(&self, row: &SideRow, stamps: Stamps) -> SideWrite {
        SideWrite::Store { row: row.clone(), ttl: 0, at: stamps.before.max(self.timestamp.unwrap_or(i64::MIN)) }
    }

    /// What becomes of a side row that the write stored, once the write is applied and its row is as it is `now`.
    pub(crate) fn renew(&self, row: &SideRow, now: Option<SideView<'_>>, stamps: Stamps) -> Option<SideWrite> {
        let expiry =
            now.filter(|now| now.side_row(row.table).as_ref() == Some(row)).and_then(|it| it.expiry(row.table));
        let expiry = expiry.map(|(ttl, at)| (ttl.saturating_add(GRACE_SECONDS), at));
        let expiry = expiry.filter(|(ttl, _)| ttl.unsigned_abs() <= MAX_TTL_SECONDS);
        expiry.or(stamps.after.map(|at| (0, at))).map(|(ttl, at)| SideWrite::Store { row: row.clone(), ttl, at })
    }

    /// The same for a side row that it replaced. If the write was outranked, its row still needs that one.
    pub(crate) fn remove(&self, row: SideRow, now: Option<SideView<'_>>, stamps: Stamps) -> Option<SideWrite> {
        let at = stamps.before.min(self.timestamp.unwrap_or(i64::MAX)).saturating_sub(1);
        (now.and_then(|now| now.side_row(row.table)).as_ref() != Some(&row)).then_some(SideWrite::Remove { row, at })
    }

    /// Makes a side row's failure that of this write, which is then certain not to have been sent.
    pub(crate) fn side_table_failed(&self, table: usize, error: Error) -> Error {
        let kind = if error.kind() == ErrorKind::OutcomeUnknown { ErrorKind::Unavailable } else { error.kind() };
        let name = &self.target.lookups[table].name;
        let message = format!("the row was not written, since lookup `{name}` failed ({})", error.message());
        error.with_kind(kind).with_message(message)
    }

    /// What the write gives each of a lookup's columns outside the primary key.
    fn assignments(&self, lookup: &Pointers) -> impl Iterator<Item = (usize, Option<Option<&[u8]>>)> + Clone {
        let outside_key = lookup.columns.iter().copied().filter(|column| *column >= self.layout().key_len);
        outside_key.map(|column| (column, self.assigned(column)))
    }

    /// Whether the write gives values to some of a lookup's columns and leaves the others as they are.
    fn sets_part_of(&self, lookup: &Pointers) -> bool {
        let mut assignments = self.assignments(lookup);
        self.verb.requires != Requires::NoRow
            && assignments.clone().any(|(_, value)| value.is_none())
            && assignments.clone().any(|(_, value)| value.is_some())
            && assignments.all(|(_, value)| value != Some(None))
    }
}
