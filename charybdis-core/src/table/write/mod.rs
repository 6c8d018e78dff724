//! One write as data, and how it is carried out. Nothing here knows a table's Rust type.
//!
//! A write first *observes* what it needs of its row, then is *planned* into statements, which are then *committed*.
//! Whenever the server's own conditions cannot say what the call means, the row is read, the call is judged against
//! it here, and the statements are guarded by the bytes that were read.

mod collision;
mod commit;
mod condition;
mod edit;
mod faults;
mod lifetime;
mod observe;
mod plan;
pub(crate) mod rejection;
mod storable;

use std::any::TypeId;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use collision::{check_collisions, resolve_statics};
pub(crate) use commit::{Outcome, commit, contention_pauses, kept_changing, send};
pub(crate) use condition::Condition;
pub(crate) use edit::Edits;
pub(crate) use faults::check_view_rounds;
pub(crate) use observe::Basis;

use super::core::TableCore;
use super::hook::Hooks;
use super::manager::TableManager;
use super::ttl::Ttl;
use crate::codec::{Arg, Cells, CqlValue, Layout};
use crate::cql::write::Test;
use crate::error::{Error, Result};
use crate::exec::Options;
use crate::model::Table;
use crate::spec::ColumnKind;

/// What a write does.
#[derive(Debug)]
pub(crate) enum Action {
    Insert,
    Upsert {
        skip_nulls: bool,
    },
    Update,
    /// Writes the columns of the row that differ from what was read.
    Modify {
        changed: Vec<usize>,
    },
    Patch {
        blind: bool,
    },
    PatchStatic,
    Touch,
    Increment,
    Delete,
    /// The cells are a prefix of the key, and the bounds apply to the column after it.
    DeleteRange {
        start: Bound<Vec<u8>>,
        end: Bound<Vec<u8>>,
    },
    Truncate,
}

/// A write with its values encoded. Public only so that the traits for batch members can name it.
#[doc(hidden)]
pub struct Write<'a> {
    pub(crate) table: &'a TableCore,
    pub(crate) hooks: &'a Hooks,
    row_type: TypeId,
    pub(crate) action: Action,
    /// The whole row, or as much of its key as the action takes.
    pub(crate) cells: Cells,
    pub(crate) edits: Edits,
    pub(crate) conditions: Vec<Condition>,
    /// Whether `if_exists` was called.
    pub(crate) if_exists: bool,
    /// In seconds, where 0 is never.
    ttl: Option<i32>,
    /// In microseconds.
    timestamp: Option<i64>,
    pub(crate) options: Options,
    /// Static columns that a later write of the same batch sets.
    superseded: Vec<usize>,
    /// The first mistake in building the write, kept for the await.
    fault: Option<Error>,
}

impl<T: Table> TableManager<T> {
    pub(crate) fn write(&self, action: Action, cells: Result<Cells>) -> Write<'_> {
        Write::new(&self.core, &self.hooks, TypeId::of::<T>(), action, cells)
    }
}

impl<'a> Write<'a> {
    /// A write to a table of our own.
    pub(crate) fn internal(table: &'a TableCore, action: Action, cells: Cells) -> Self {
        Self::new(table, Hooks::NONE, TypeId::of::<()>(), action, Ok(cells))
    }

    fn new(table: &'a TableCore, hooks: &'a Hooks, row_type: TypeId, action: Action, cells: Result<Cells>) -> Self {
        let (cells, fault) = match cells {
            Ok(cells) => (cells, None),
            Err(fault) => (Cells::default(), Some(fault)),
        };
        Self {
            table,
            hooks,
            row_type,
            action,
            cells,
            edits: Edits::default(),
            conditions: Vec::new(),
            if_exists: false,
            ttl: None,
            timestamp: None,
            options: Options::default(),
            superseded: Vec::new(),
            fault,
        }
    }

    pub(crate) fn layout(&self) -> &'a Layout {
        &self.table.layout
    }

    /// Runs a step of building the write, and keeps its error for the await.
    pub(crate) fn build(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) {
        if self.fault.is_none() {
            self.fault = step(self).err();
        }
    }

    pub(crate) fn has_ttl(&self) -> bool {
        self.ttl.is_some()
    }

    pub(crate) fn has_timestamp(&self) -> bool {
        self.timestamp.is_some()
    }

    pub(crate) fn set_ttl(&mut self, ttl: Ttl) {
        self.build(|write| ttl.seconds().map(|seconds| write.ttl = Some(seconds)));
    }

    pub(crate) fn set_timestamp(&mut self, time: SystemTime) {
        let micros = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => i64::try_from(after.as_micros()),
            Err(before) => i64::try_from(before.duration().as_micros()).map(|micros| -micros),
        };
        self.build(|write| {
            write.timestamp =
                Some(micros.map_err(|_| Error::invalid("the timestamp does not fit 64-bit microseconds"))?);
            Ok(())
        });
    }

    pub(crate) fn add_condition<V: CqlValue>(
        &mut self,
        column: usize,
        test: Test,
        operands: impl IntoIterator<Item: Arg<V>>,
    ) {
        self.build(|write| {
            let mut cells = Cells::default();
            operands.into_iter().try_for_each(|operand| write.layout().encode_value(column, &operand, &mut cells))?;
            write.conditions.push(Condition::new::<V>(write.layout(), column, test, cells)?);
            Ok(())
        });
    }

    pub(crate) fn verb(&self) -> &'static str {
        match self.action {
            Action::Insert => "insert",
            Action::Upsert { .. } => "upsert",
            Action::Update => "update",
            Action::Modify { .. } => "modify",
            Action::Patch { .. } => "patch",
            Action::PatchStatic => "patch_static",
            Action::Touch => "touch",
            Action::Increment => "increment",
            Action::Delete if self.table.spec().is_counter_table() => "retire",
            Action::Delete => "delete",
            Action::DeleteRange { .. } if self.deletes_partition() => "delete_partition",
            Action::DeleteRange { .. } => "delete_range",
            Action::Truncate => "truncate",
        }
    }

    pub(crate) fn deletes_partition(&self) -> bool {
        matches!(self.action, Action::DeleteRange { start: Bound::Unbounded, end: Bound::Unbounded })
            && self.cells.len() == self.layout().partition_len
    }

    /// Whether the write is refused if its row is missing.
    pub(crate) fn needs_row(&self) -> bool {
        match self.action {
            Action::Update | Action::Modify { .. } | Action::Patch { blind: false } | Action::Touch => true,
            Action::Delete => self.if_exists || !self.conditions.is_empty(),
            _ => false,
        }
    }

    pub(crate) fn is_conditional(&self) -> bool {
        matches!(self.action, Action::Insert) || self.needs_row() || !self.conditions.is_empty()
    }

    /// The first `len` cells of the key.
    pub(crate) fn key(&self, len: usize) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        self.cells.iter().take(len)
    }

    /// Names the row for taking turns on it.
    pub(crate) fn row_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.table.keyspace, &self.table.spec().name).hash(&mut hasher);
        self.key(self.layout().key_len).for_each(|cell| cell.hash(&mut hasher));
        hasher.finish()
    }

    /// The whole value that the write gives a column outside the key, if it gives one. `Some(None)` clears it.
    pub(crate) fn assigned(&self, column: usize) -> Option<Option<&[u8]>> {
        let is_static = self.layout().columns().get(column)?.kind == ColumnKind::Static;
        if is_static && self.superseded.contains(&column) {
            return None;
        }
        let value = self.cells.get(column);
        match &self.action {
            Action::Upsert { skip_nulls: false } | Action::Update if !is_static => Some(value),
            Action::Insert | Action::Upsert { .. } | Action::Update => value.map(Some),
            Action::Modify { changed } => changed.contains(&column).then_some(value),
            _ => self.edits.assigned(column),
        }
    }

    /// Whether the write changes a column outside the key in any way.
    fn changes(&self, column: usize) -> bool {
        self.assigned(column).is_some() || self.edits.of(column).next().is_some()
    }

    /// Whether the write's edits of a column are made here, on the value that was read, and sent as a whole value.
    fn rewrites(&self, column: usize) -> bool {
        let ty = &self.layout().columns()[column].ty;
        let may_miss = || self.table.executor.server.respells_list_elements() && ty.has_several_encodings();
        self.edits.of(column).any(|edit| edit.endangers_index || (edit.removes_from_list(ty) && may_miss()))
            && self.is_conditional()
    }

    /// Refuses what cannot work, before any hook runs or anything is sent.
    pub(crate) fn check(&mut self) -> Result<()> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        if matches!(self.action, Action::Patch { .. } | Action::PatchStatic) {
            self.edits.check_not_empty()?;
        }
        if self.table.spec().base.is_some() {
            return Err(Error::invalid("a view changes only when its base table does"));
        }
        let blind = matches!(self.action, Action::Patch { blind: true });
        if blind && (self.if_exists || !self.conditions.is_empty()) {
            return Err(Error::invalid("a blind patch cannot have conditions"));
        }
        if self.timestamp.is_some() && self.is_conditional() {
            return Err(Error::invalid("a conditional write takes the server's clock, so it cannot have a timestamp"));
        }
        // ScyllaDB places an element by its write's timestamp, so of two with the same one only one stays.
        if self.timestamp.is_some() && self.edits.lengthen_a_list() {
            return Err(Error::invalid("a list is ordered by the server's clock, so adding to one takes no timestamp"));
        }
        if !self.is_conditional()
            && let Some(lookup) = self.table.lookups.iter().find(|lookup| lookup.needs_stored(self))
        {
            let name = &lookup.name;
            return Err(Error::invalid(format!(
                "this write sets only some columns of lookup `{name}`; set them all, or use `patch` without `blind`"
            )));
        }
        if self.conditions.is_empty() { Ok(()) } else { self.check_conditions() }
    }
}
