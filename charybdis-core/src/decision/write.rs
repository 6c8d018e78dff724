//! One write as data. A verb is a choice of a [`Mutation`] and of what it [`Requires`].

use std::ops::Bound;
use std::sync::Arc;

use super::condition::Condition;
use super::edits::Edits;
use crate::codec::{Arg, Cells, CqlValue, Layout};
use crate::cql::ServerInfo;
use crate::cql::write::{Part, Test};
use crate::error::{Error, Result};
use crate::model::pointers::Pointers;
use crate::spec::{ColumnKind, TableSpec};

/// The table that a write goes to.
pub(crate) struct Target {
    pub server: ServerInfo,
    pub keyspace: Arc<str>,
    pub layout: Arc<Layout>,
    pub lookups: Vec<Pointers>,
}

/// What a verb means.
#[derive(Debug, Clone)]
pub(crate) struct Verb {
    /// Its name in errors and spans.
    pub name: &'static str,
    pub mutation: Mutation,
    pub requires: Requires,
}

/// What a write changes, and what its cells hold.
#[derive(Debug, Clone)]
pub(crate) enum Mutation {
    /// Writes the row that the cells hold.
    Row(Assigns),
    /// Applies the edits to the row whose key the cells hold, or, given a partition's key, to its static columns.
    Edit,
    /// Removes the row whose key the cells hold.
    Delete,
    /// Removes the rows whose key begins with the cells, and whose next column lies within the bounds.
    DeleteRange {
        start: Bound<Vec<u8>>,
        end: Bound<Vec<u8>>,
    },
    Truncate,
}

/// Which columns of a whole row are written.
#[derive(Debug, Clone)]
pub(crate) enum Assigns {
    /// All but the static columns that are null.
    All,
    NonNull,
    Listed(Vec<usize>),
}

/// Whether a write's row must exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Requires {
    Nothing,
    Row,
    NoRow,
}

/// A write with its values encoded.
pub struct Write<'a> {
    pub(crate) target: &'a Target,
    pub(crate) verb: Verb,
    pub(crate) cells: Cells,
    pub(crate) edits: Edits,
    pub(super) conditions: Vec<Condition>,
    /// Whether the caller said `if_exists`.
    pub(crate) if_exists: bool,
    /// In seconds, where 0 is never.
    pub(crate) ttl: Option<i32>,
    /// In microseconds.
    pub(crate) timestamp: Option<i64>,
    /// Whether its values are a function of the stored row.
    pub(crate) is_computed: bool,
    /// The row that they were last computed from.
    pub(crate) computed_from: Option<Cells>,
    /// Static columns that a later write of the same batch sets.
    pub(crate) superseded: Vec<usize>,
}

impl<'a> Write<'a> {
    pub(crate) fn new(target: &'a Target, verb: Verb, cells: Cells) -> Self {
        Self {
            target,
            verb,
            cells,
            edits: Edits::default(),
            conditions: Vec::new(),
            if_exists: false,
            ttl: None,
            timestamp: None,
            is_computed: false,
            computed_from: None,
            superseded: Vec::new(),
        }
    }

    pub(crate) fn layout(&self) -> &'a Layout {
        &self.target.layout
    }

    pub(super) fn spec(&self) -> &'a TableSpec {
        &self.target.layout.spec
    }

    pub(crate) fn add_condition<V: CqlValue>(
        &mut self,
        column: usize,
        test: Test,
        operands: impl IntoIterator<Item: Arg<V>>,
    ) -> Result<()> {
        let mut cells = Cells::default();
        operands.into_iter().try_for_each(|operand| self.layout().encode_value(column, &operand, &mut cells))?;
        self.conditions.push(Condition::new::<V>(self.layout(), column, test, cells)?);
        Ok(())
    }

    /// The first `len` cells of the key.
    pub(crate) fn key(&self, len: usize) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        self.cells.iter().take(len)
    }

    pub(crate) fn deletes(&self) -> bool {
        matches!(self.verb.mutation, Mutation::Delete | Mutation::DeleteRange { .. })
    }

    pub(crate) fn deletes_partition(&self) -> bool {
        matches!(self.verb.mutation, Mutation::DeleteRange { start: Bound::Unbounded, end: Bound::Unbounded })
            && self.cells.len() == self.layout().partition_len
    }

    /// Whether it changes a partition's static columns and names no row.
    pub(crate) fn is_on_statics(&self) -> bool {
        matches!(self.verb.mutation, Mutation::Edit) && self.cells.len() < self.layout().key_len
    }

    fn has_conditions(&self) -> bool {
        self.if_exists || !self.conditions.is_empty()
    }

    /// Whether it changes a row that must exist.
    pub(super) fn updates_row(&self) -> bool {
        self.verb.requires == Requires::Row
    }

    /// Whether it is refused if its row is missing.
    pub(super) fn needs_row(&self) -> bool {
        self.updates_row() || (self.deletes() && self.has_conditions())
    }

    /// Whether it creates its row if that is missing.
    pub(super) fn may_create_row(&self) -> bool {
        matches!(self.verb.mutation, Mutation::Row(_) | Mutation::Edit) && !self.updates_row() && !self.is_on_statics()
    }

    pub(crate) fn is_conditional(&self) -> bool {
        self.verb.requires != Requires::Nothing || self.has_conditions()
    }

    /// The whole value that it gives a column outside the key, if it gives one. `Some(None)` clears the column.
    pub(crate) fn assigned(&self, column: usize) -> Option<Option<&[u8]>> {
        let is_static = self.layout().columns().get(column)?.kind == ColumnKind::Static;
        if is_static && self.superseded.contains(&column) {
            return None;
        }
        let value = self.cells.get(column);
        match &self.verb.mutation {
            Mutation::Row(Assigns::All) if !is_static => Some(value),
            Mutation::Row(Assigns::All | Assigns::NonNull) => value.map(Some),
            Mutation::Row(Assigns::Listed(columns)) => columns.contains(&column).then_some(value),
            _ => self.edits.assigned(column),
        }
    }

    /// Whether it changes a column outside the key in any way.
    pub(super) fn changes(&self, column: usize) -> bool {
        self.assigned(column).is_some() || self.edits.of(column).next().is_some()
    }

    pub(super) fn changes_part(&self, part: Part) -> bool {
        (part == Part::Row || self.layout().has_statics) && part.columns(self.spec()).any(|(i, _)| self.changes(i))
    }

    /// Refuses what cannot work, whatever is stored.
    pub(crate) fn check(&self) -> Result<()> {
        let is_edit = matches!(self.verb.mutation, Mutation::Edit);
        let refusal = if is_edit && self.edits.is_empty() && !self.edits.may_be_empty {
            "the patch changes no column"
        } else if self.spec().base.is_some() {
            "a view changes only when its base table does"
        } else if is_edit && self.may_create_row() && self.has_conditions() {
            "a blind patch cannot have conditions"
        } else if self.timestamp.is_some() && self.is_conditional() {
            "a conditional write takes the server's clock, so it cannot have a timestamp"
        } else if self.timestamp.is_some() && self.edits.lengthen_a_list() {
            // ScyllaDB keys an element by its write's timestamp, so of two with the same one only one stays.
            "a list is ordered by the server's clock, so adding to one takes no timestamp"
        } else {
            self.check_side_tables()?;
            return if self.conditions.is_empty() { Ok(()) } else { self.unread_guard().map(drop) };
        };
        Err(Error::invalid(refusal))
    }
}
