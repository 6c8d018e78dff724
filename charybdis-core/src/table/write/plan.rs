//! Turns a write, and what it knows of its row, into statements. Nothing here does I/O.

use std::ops::Bound;

use smallvec::SmallVec;

use super::condition::{BoundGuard, unguardable};
use super::lifetime::Lifetime;
use super::observe::{Basis, Stored};
use super::{Action, Write};
use crate::codec::{Cells, elements};
use crate::cql::write::{EditOp, Guard, Named, Part, Test, WriteStatement};
use crate::error::Result;
use crate::exec;
use crate::exec::{Call, Members};
use crate::spec::{ColumnKind, ColumnSpec};
use crate::table::verbs::lookup::LookupCore;

/// What to send for one write.
pub(crate) struct Plan<'a> {
    pub(crate) write: &'a Write<'a>,
    /// The write's own cells, if the first statement's values begin with them.
    row: Option<&'a Cells>,
    /// The statement with the `IF` clause, if any, comes first.
    statements: SmallVec<(WriteStatement, Cells), 1>,
    /// The parts that a statement writes without type hints, and whose types the request must therefore check.
    pub(crate) unhinted: SmallVec<Part, 2>,
    /// The lookup pointers to write beforehand.
    pub pointers: Vec<(&'a LookupCore, Cells)>,
}

impl<'a> Plan<'a> {
    /// Whether a statement appends to a list.
    pub(crate) fn appends(&self) -> bool {
        self.statements.iter().any(|(shape, _)| match shape {
            WriteStatement::Update { edits, .. } => edits.iter().any(|(_, op)| *op == EditOp::Append),
            _ => false,
        })
    }

    /// Prepares the statements and moves them into a request.
    pub(crate) async fn bind(&mut self, call: &Call<'_>, request: &mut Members<'a>) -> Result<()> {
        for (shape, values) in &mut self.statements {
            let statement = self.write.table.write_statement(call, shape).await?;
            request.push(exec::Bound { statement, row: self.row.take(), values: std::mem::take(values) });
        }
        Ok(())
    }
}

/// What a write does about its row's lifetime.
struct Renewal {
    /// `None` is the table's default.
    ttl: Option<i32>,
    /// Whether every cell of the row and its marker are written with that TTL.
    whole: bool,
}

const NEVER: Option<i32> = Some(0);

impl Write<'_> {
    /// Plans the write. `stamped` is false in a conditional request, where no statement may mention a timestamp.
    pub(crate) fn plan(&self, basis: &Basis, stamped: bool) -> Result<Plan<'_>> {
        self.check_storable()?;
        let stored = if let Basis::Stored(stored) = basis { Some(stored) } else { None };
        let plan = Plan {
            write: self,
            row: None,
            statements: SmallVec::new(),
            unhinted: SmallVec::new(),
            pointers: Vec::new(),
        };
        let mut planner = Planner { write: self, stored, stamped, plan };
        match &self.action {
            Action::Insert => planner.insert(Guard::NotExists)?,
            Action::Upsert { .. } => planner.insert(Guard::None)?,
            Action::Delete => planner.delete(&[])?,
            Action::DeleteRange { start, end } => {
                planner.delete(&[(start, Test::Ge, Test::Gt), (end, Test::Le, Test::Lt)])?;
            }
            Action::Truncate => planner.plan.statements.push((WriteStatement::Truncate, Cells::default())),
            _ => planner.update(&self.renewal(basis))?,
        }
        for lookup in &self.table.lookups {
            let pointer = lookup.pointer_for(self, stored.map(|stored| &stored.cells))?;
            planner.plan.pointers.extend(pointer.map(|pointer| (lookup, pointer)));
        }
        Ok(planner.plan)
    }

    /// The TTL for a write that sets its own.
    fn given_ttl(&self) -> Option<i32> {
        if self.table.spec().never_expires { NEVER } else { self.ttl }
    }

    fn renewal(&self, basis: &Basis) -> Renewal {
        if !self.needs_row() || self.table.spec().never_expires {
            return Renewal { ttl: self.given_ttl(), whole: false };
        }
        let lifetime = match basis {
            Basis::Lifetime(lifetime) | Basis::Stored(Stored { lifetime, .. }) => *lifetime,
            Basis::Unread => Lifetime::Unknown,
        };
        match (self.ttl, lifetime) {
            (Some(ttl), _) => Renewal { ttl: Some(ttl), whole: true },
            (None, Lifetime::Endless) => Renewal { ttl: NEVER, whole: false },
            (None, _) if !self.changes_part(Part::Row) => Renewal { ttl: NEVER, whole: false },
            (None, Lifetime::Seconds(countdown)) => Renewal { ttl: Some(countdown.left), whole: true },
            (None, Lifetime::Unknown) => Renewal { ttl: None, whole: true },
        }
    }
}

struct Planner<'a, 'b> {
    write: &'a Write<'a>,
    stored: Option<&'b Stored>,
    stamped: bool,
    plan: Plan<'a>,
}

impl Planner<'_, '_> {
    fn values(&self) -> Cells {
        Cells::with_capacity(self.write.cells.byte_len() + 16)
    }

    fn bind_using(&self, ttl: Option<i32>, values: &mut Cells) {
        // Unset, never null: ScyllaDB refuses a null TTL.
        values.push_or_unset(ttl.map(i32::to_be_bytes).as_ref().map(|ttl| &ttl[..]));
        self.bind_timestamp(values);
    }

    fn bind_timestamp(&self, values: &mut Cells) {
        if self.stamped {
            values.push_or_unset(self.write.timestamp.map(i64::to_be_bytes).as_ref().map(|micros| &micros[..]));
        }
    }

    /// Whether a statement that sets these columns of a part can have type hints.
    fn takes_hints(&mut self, part: Part, leaves_unset: bool) -> bool {
        let takes = !leaves_unset || self.write.table.executor.server.takes_unset_under_type_hint();
        self.plan.unhinted.extend((!takes).then_some(part));
        takes
    }

    fn insert(&mut self, guard: Guard) -> Result<()> {
        let write = self.write;
        let keeps_nulls = matches!(write.action, Action::Upsert { skip_nulls: false });
        let is_bound_as_it_is = !write.layout().has_statics && (keeps_nulls || write.cells.iter().all(|v| v.is_some()));
        let mut values = if is_bound_as_it_is { Cells::default() } else { self.values() };
        if is_bound_as_it_is {
            self.plan.row = Some(&write.cells);
        } else {
            values.extend(write.key(write.layout().key_len));
            for (column, _) in Part::Row.columns(write.table.spec()) {
                match write.assigned(column) {
                    Some(value) => values.push(value),
                    // Left unset, it could take an older write's value, and the row a key with no pointer.
                    None if write.table.lookups.iter().any(|it| it.needs_null(write, column)) => values.push(None),
                    None => values.push_or_unset(None),
                }
            }
        }
        let hinted = self.takes_hints(Part::Row, values.has_unset_from(0));
        self.bind_using(write.given_ttl(), &mut values);
        self.plan.statements.push((WriteStatement::Insert { hinted, stamped: self.stamped, guard }, values));
        self.statics(BoundGuard::bare(Guard::None))
    }

    fn delete(&mut self, limits: &[(&Bound<Vec<u8>>, Test, Test)]) -> Result<()> {
        self.stamped &= !self.write.table.spec().is_counter_table();
        let (mut values, mut bounds) = (self.values(), Vec::new());
        self.bind_timestamp(&mut values);
        values.extend(self.write.cells.iter());
        for (limit, inclusive, exclusive) in limits {
            let (test, value) = match limit {
                Bound::Included(value) => (inclusive, value),
                Bound::Excluded(value) => (exclusive, value),
                Bound::Unbounded => continue,
            };
            bounds.push(*test);
            values.push(Some(value));
        }
        let BoundGuard { guard, values: operands } = self.guard(false)?;
        values.extend(operands.iter());
        let key_len = self.write.cells.len();
        self.plan.statements.push((WriteStatement::Delete { key_len, bounds, stamped: self.stamped, guard }, values));
        Ok(())
    }

    fn update(&mut self, renewal: &Renewal) -> Result<()> {
        let write = self.write;
        let has_cells = Part::Row.columns(write.table.spec()).next().is_some();
        let guard = self.guard(renewal.whole)?;
        // With every column unset, the statement writes nothing and still carries the guard.
        if write.changes_part(Part::Row) || (has_cells && write.needs_row()) {
            self.set(Part::Row, renewal, guard)?;
            self.statics(BoundGuard::bare(Guard::None))?;
        } else {
            // A row with no cell of its own cannot be guarded; its existence rests on the serial read.
            self.statics(if guard.guard == Guard::Exists { BoundGuard::bare(Guard::None) } else { guard })?;
        }
        if renewal.whole {
            let mut values: Cells = write.key(write.layout().key_len).collect();
            values.push_or_unset(renewal.ttl.map(i32::to_be_bytes).as_ref().map(|ttl| &ttl[..]));
            self.plan.statements.push((WriteStatement::Marker, values));
        }
        Ok(())
    }

    fn statics(&mut self, guard: BoundGuard) -> Result<()> {
        if guard.guard == Guard::None && !self.write.changes_part(Part::Statics) {
            return Ok(());
        }
        self.set(Part::Statics, &Renewal { ttl: NEVER, whole: false }, guard)
    }

    fn set(&mut self, part: Part, renewal: &Renewal, guard: BoundGuard) -> Result<()> {
        let guard = if guard.guard == Guard::None { self.list_guard(part) } else { guard };
        let (write, mut values) = (self.write, self.values());
        let table = write.table.spec();
        let counters = table.is_counter_table();
        if !counters {
            self.bind_using(renewal.ttl, &mut values);
        }
        let written = |&column: &usize| write.changes(column) || self.decides_pointer(column);
        let named = match renewal.whole || counters {
            true => Named::ALL,
            false => Named::covering(table, part.columns(table).map(|(column, _)| column).filter(written)),
        };
        let (mut edits, first_column) = (Vec::new(), values.len());
        for (column, spec) in part.columns(table).filter(|(column, _)| named.includes(table, *column)) {
            let carried = self.stored.filter(|_| renewal.whole).and_then(|stored| stored.cells.get(column));
            let edited = write.edits.of(column).next().is_some();
            match (write.assigned(column), carried) {
                (Some(value), _) => values.push(value),
                // Writing all of a lookup's columns keeps a racing plain write from mixing in a key with no pointer.
                (None, _) if self.decides_pointer(column) => values.push(self.stored.and_then(|s| s.cells.get(column))),
                (None, _) if write.rewrites(column) => {
                    let stored = self.stored.and_then(|stored| stored.cells.get(column)).unwrap_or(elements::EMPTY);
                    values.push(Some(&write.edits.applied_to(spec, column, stored)?));
                }
                (None, Some(stored)) if edited => values.push(Some(&write.edits.applied_to(spec, column, stored)?)),
                (None, None) if edited || counters => edits.extend(write.edits.of(column)),
                (None, carried) => values.push_or_unset(carried),
            }
        }
        for edit in &edits {
            let stored = self.stored.and_then(|stored| stored.cells.get(edit.column));
            values.push(Some(&edit.operand_for(&table.columns[edit.column], stored)?));
        }
        // A counter that was dropped cannot come back.
        let hinted = !counters && self.takes_hints(part, values.has_unset_from(first_column));
        let key = write.key(part.key(table).len());
        values.extend(key.clone());
        values.extend(guard.values.iter());
        let (stamped, shapes) = (self.stamped && !counters, edits.iter().map(|edit| (edit.column, edit.op)).collect());
        let update = WriteStatement::Update { part, named, edits: shapes, hinted, stamped, guard: guard.guard };
        self.plan.statements.push((update, values));
        // ScyllaDB's indexes follow an edit rightly only where the collection gets a tombstone with it.
        edits.dedup_by_key(|edit| edit.column);
        for edit in edits.iter().filter(|edit| edit.endangers_index) {
            self.plan.statements.push((WriteStatement::OldTombstone { column: edit.column }, key.clone().collect()));
        }
        Ok(())
    }

    /// The guard of a statement that needs none, but for making the server read a list that it removes from.
    fn list_guard(&self, part: Part) -> BoundGuard {
        let Write { table, edits, .. } = self.write;
        let removes =
            |(column, spec): &(usize, &ColumnSpec)| edits.of(*column).any(|it| it.removes_from_list(&spec.ty));
        let is_needed = !self.stamped && !table.executor.server.reads_lists_unasked();
        let list = part.columns(table.spec()).filter(|_| is_needed).find(removes);
        BoundGuard::bare(list.map_or(Guard::None, |(column, _)| Guard::Columns(vec![(column, Test::Always)])))
    }

    fn decides_pointer(&self, column: usize) -> bool {
        self.stored.is_some() && self.write.table.lookups.iter().any(|lookup| lookup.reads_stored(self.write, column))
    }

    /// The `IF` clause. After a read it requires the bytes that the plan rests on: re-encoded values need not match.
    fn guard(&self, rewrites_row: bool) -> Result<BoundGuard> {
        let write = self.write;
        let Some(stored) = self.stored.filter(|_| write.is_conditional()) else { return write.direct_guard() };
        let (table, modifies) = (write.table.spec(), matches!(write.action, Action::Modify { .. }));
        let tested = |column| write.conditions.iter().any(|condition| condition.column == column);
        let decides = |column| modifies || self.decides_pointer(column) || write.rewrites(column);
        let carried = |column: usize| {
            rewrites_row && table.columns[column].kind == ColumnKind::Regular && write.assigned(column).is_none()
        };
        let outside_key = write.layout().key_len..table.columns.len();
        let compared: Vec<usize> = outside_key.filter(|&i| tested(i) || decides(i) || carried(i)).collect();
        let mut tests: Vec<_> = compared.iter().map(|column| (*column, Test::Eq)).collect();
        let live = Part::Row.columns(table).map(|(column, _)| column).filter(|i| stored.cells.get(*i).is_some());
        if write.needs_row() && !live.clone().any(|column| compared.contains(&column)) {
            // These tests would hold for a missing row too, and the servers do not agree on adding `IF EXISTS`.
            match live.min_by_key(|column| stored.cells.get(*column).map(<[u8]>::len)) {
                _ if compared.is_empty() => return Ok(BoundGuard::bare(Guard::Exists)),
                Some(column) => tests.push((column, Test::NotNull)),
                None if !write.conditions.is_empty() => return Err(unguardable()),
                None if compared.iter().any(|column| decides(*column)) => {}
                None => return Ok(BoundGuard::bare(Guard::Exists)),
            }
        }
        let values = compared.iter().map(|column| stored.cells.get(*column)).collect();
        Ok(BoundGuard { guard: Guard::Columns(tests), values })
    }
}
