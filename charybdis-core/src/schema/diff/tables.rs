//! Tables, views and their columns.

use std::collections::BTreeSet;

use super::Planner;
use super::members::{Addition, Owner};
use crate::cql::join;
use crate::cql::raw::view_filter;
use crate::schema::plan::{BlockerKind, ChangeKind, HazardKind, NoteKind};
use crate::schema::stored::{DroppedColumn, Stored, StoredTable, StoredView};
use crate::schema::wanted::{LookupOf, WantedTable};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, LookupSpec, Order, TableSpec};

pub(super) const BUILD_HAZARD: &str =
    "the build reads every row of the table; until it ends, reads give `IndexBuilding`";
const NEW_VIEW: &str = "a view cannot be altered: declare it under a new name, and drop the old one later";

impl Planner<'_> {
    pub(super) fn table(&mut self, wanted: &WantedTable, stored: &Stored) {
        let (spec, object) = (&wanted.spec, &self.object(&wanted.spec.name));
        self.unsupported_options(object, spec);
        let Some(existing) = stored.tables.get(&spec.name) else { return self.new_table(object, wanted, stored) };
        if existing.view.is_some() != spec.base.is_some() {
            let declared = match (&wanted.lookup, &spec.base) {
                (Some(LookupOf { name, base }), _) => format!("table for the lookup `{name}` of `{base}`"),
                (None, Some(_)) => "view".to_owned(),
                (None, None) => "table".to_owned(),
            };
            let problem = format!("it is stored as a {} and declared as a {declared}", existing.noun());
            return self.block(object, BlockerKind::NameTaken, problem, "choose another name");
        }
        self.primary_key(object, wanted, existing);
        match spec.base.as_ref().zip(existing.view.as_ref()) {
            Some((base, view)) => self.view_columns(object, spec, &base.name, existing, view),
            None => self.columns(object, spec, existing),
        }
        self.options(object, wanted, existing);
        if let Some(lookup) = wanted.lookup.as_ref().filter(|_| !stored.is_snapshot) {
            self.existing_lookup(object, lookup, existing.comment());
        }
    }

    fn existing_lookup(&mut self, object: &str, lookup: &LookupOf, comment: &str) {
        let says = |is_filled| comment == LookupSpec::comment(&lookup.base, is_filled);
        if says(true) {
            return;
        }
        if comment.starts_with(LookupSpec::COMMENT_PREFIX) && !says(false) {
            let problem = format!("it belongs to a lookup of another table than `{}`", lookup.base);
            return self.block(object, BlockerKind::NameTaken, problem, "give the lookup another name");
        }
        self.note(object, NoteKind::LookupNotFilled, must_fill(lookup));
    }

    fn new_table(&mut self, object: &str, wanted: &WantedTable, stored: &Stored) {
        let (mut spec, name) = (wanted.spec.clone(), &wanted.spec.name);
        if stored.hidden.contains(name) {
            let problem = "the server uses this name for a table of its own";
            return self.block(object, BlockerKind::NameTaken, problem, "choose another name");
        }
        if self.is_too_long(object, name, self.server.longest_name()) {
            return;
        }
        let former = self.former_table(&spec, stored);
        let change = match (&wanted.lookup, &wanted.spec.base) {
            (Some(lookup), _) => {
                let has_rows = stored.tables.contains_key(&lookup.base);
                spec.options.comment = Some(LookupSpec::comment(&lookup.base, !has_rows));
                let summary = format!("create lookup {} of {}", lookup.name, lookup.base);
                let change = self.change(object, ChangeKind::CreateTable, summary, self.ddl.create(&spec));
                if has_rows { change.hazard(HazardKind::LookupNotFilled, must_fill(lookup)) } else { change }
            }
            (None, Some(base)) => {
                let summary = format!("create view {name} of {}", base.name);
                let change = self.change(object, ChangeKind::CreateView, summary, self.ddl.create(&spec));
                if stored.tables.contains_key(&base.name) {
                    change.hazard(HazardKind::IndexBuild, BUILD_HAZARD)
                } else {
                    change
                }
            }
            (None, None) => {
                self.change(object, ChangeKind::CreateTable, format!("create table {name}"), self.ddl.create(&spec))
            }
        };
        if let Some(former) = former.filter(|_| wanted.lookup.is_none() && spec.base.is_none()) {
            let detail = format!("if this is `{former}` renamed, keep its rows with `#[cql(table = {former:?})]`");
            if stored.is_snapshot {
                let problem = format!("table `{former}` was removed, and this one is new and has its columns");
                let remedy = format!("{detail}; if not, put `#[cql(removed({former:?}))]` on the struct");
                return self.block(object, BlockerKind::PossibleRename, problem, remedy);
            }
            change.hazard(HazardKind::PossibleRename, detail);
        }
    }

    /// The undeclared table that a new one may be under another name. On a server, tables of one shape are too common
    /// to tell by their columns; a snapshot shows that the other was given up.
    fn former_table<'a>(&self, spec: &TableSpec, stored: &'a Stored) -> Option<&'a String> {
        let has_shape = |table: &StoredTable| {
            table.view.is_none() && table.columns.iter().all(|column| spec.position(&column.name).is_some())
        };
        let mut alike = stored
            .tables
            .iter()
            .filter(|(name, table)| name.eq_ignore_ascii_case(&spec.name) || (stored.is_snapshot && has_shape(table)));
        alike.find(|(name, _)| self.wanted.table(name).is_none() && !spec.removed.contains(name)).map(|(name, _)| name)
    }

    fn primary_key(&mut self, object: &str, wanted: &WantedTable, existing: &StoredTable) {
        let declared: Vec<_> = wanted.spec.primary_key().iter().map(|column| (&column.name, column.kind)).collect();
        let stored: Vec<_> = existing.primary_key().map(|column| (&column.name, column.kind)).collect();
        if declared == stored {
            return;
        }
        let problem =
            format!("the primary key is stored as {} and declared as {}", key_text(&stored), key_text(&declared));
        let remedy = match (&wanted.lookup, &wanted.spec.base) {
            (Some(_), _) => "give the lookup a new name, and fill it",
            (None, Some(_)) => NEW_VIEW,
            (None, None) => "restore the key, or create a new table and copy the rows",
        };
        self.block(object, BlockerKind::KeyChanged, problem, remedy);
    }

    fn view_columns(&mut self, object: &str, spec: &TableSpec, base: &str, existing: &StoredTable, view: &StoredView) {
        if view.base != base {
            let problem = format!("it is stored as a view of `{}` and declared as one of `{base}`", view.base);
            return self.block(object, BlockerKind::ViewChanged, problem, NEW_VIEW);
        }
        let relations = |clause| BTreeSet::from_iter(view_filter(clause).into_iter().map(|it| it.normalised));
        if relations(&view.where_clause) != relations(spec.filter.as_deref().unwrap_or_default()) {
            let stored = join(view_filter(&view.where_clause).into_iter().map(|it| it.text), " AND ");
            let problem = format!(
                "its filter is stored as {stored:?} and declared as {:?}",
                spec.filter.as_deref().unwrap_or_default()
            );
            let remedy = format!("declare the stored one in `#[cql(filter = ..)]`; or, {NEW_VIEW}");
            self.block(object, BlockerKind::ViewChanged, problem, remedy);
        }
        let missing = self.members(object, Owner::View, &spec.columns, &spec.removed, &existing.columns);
        for Addition { spec, .. } in missing.into_iter().filter(|_| !view.selects_all) {
            let problem = format!("column `{}` is declared, but the stored view does not select it", spec.name);
            self.block(object, BlockerKind::ViewChanged, problem, NEW_VIEW);
        }
    }

    fn columns(&mut self, object: &str, table: &TableSpec, existing: &StoredTable) {
        let rows_expire = !table.never_expires && !existing.has_counters;
        let mut additions = self.members(object, Owner::Table, &table.columns, &table.removed, &existing.columns);
        additions.retain(|addition| self.may_add(object, addition.spec, existing));
        if additions.is_empty() {
            return;
        }
        let columns: Vec<_> = additions.iter().map(|addition| addition.spec).collect();
        let listed = join(columns.iter().map(|column| format!("{} {}", column.name, column.type_text())), ", ");
        let summary = format!("add column{} {listed}", if columns.len() == 1 { "" } else { "s" });
        let change = self.change(object, ChangeKind::AddColumns, summary, self.ddl.add_columns(&table.name, &columns));
        let expiring = columns.iter().filter(|column| column.kind == ColumnKind::Regular);
        let expiring = join(expiring.map(|column| format!("`{}`", column.name)), ", ");
        if rows_expire && !expiring.is_empty() {
            let detail = format!("an older version's `upsert` leaves {expiring} with the lifetime that it had");
            change.hazard(HazardKind::ColumnLeftBehind, detail);
        }
        for column in columns.iter().filter(|column| existing.dropped.iter().any(|it| it.name == column.name)) {
            let detail =
                format!("`{}` was dropped before, so it ignores writes with an earlier timestamp", column.name);
            change.hazard(HazardKind::DroppedBefore, detail);
        }
        change.hazards.extend(additions.into_iter().filter_map(|addition| addition.possible_rename));
    }

    fn may_add(&mut self, object: &str, column: &ColumnSpec, existing: &StoredTable) -> bool {
        let (name, ty) = (&column.name, column.type_text());
        if (column.ty == CqlType::Counter) != existing.has_counters {
            let holds = if existing.has_counters { "only counters" } else { "no counters" };
            let problem = format!("new column `{name}` is declared as {ty}, but the stored table can hold {holds}");
            self.block(object, BlockerKind::TypeChanged, problem, "put it in a table of its own");
            return false;
        }
        let dropped = existing.dropped.iter().find(|dropped| dropped.name == *name);
        let Some(dropped) = dropped.filter(|dropped| !may_return(dropped, column)) else { return true };
        let static_suffix = |is_static| if is_static { " static" } else { "" };
        let problem = format!(
            "column `{name}` was dropped as {}{} and cannot return as {ty}{}",
            dropped.ty.text,
            static_suffix(dropped.was_static == Some(true)),
            static_suffix(column.kind == ColumnKind::Static)
        );
        self.block(
            object,
            BlockerKind::DroppedName,
            problem,
            "store it under a new name with `#[cql(rename = \"..\")]`",
        );
        false
    }

    pub(super) fn undeclared_tables(&mut self, stored: &Stored) {
        for (name, table) in stored.tables.iter().filter(|(name, _)| self.wanted.table(name).is_none()) {
            let advice =
                if table.is_lookup() { "; this lookup now misses new rows, so drop it before it returns" } else { "" };
            self.note(
                &self.object(name),
                NoteKind::Kept,
                format!("keep {} {name}: not declared{advice}", table.noun()),
            );
        }
    }
}

fn must_fill(lookup: &LookupOf) -> String {
    format!(
        "lookup `{}` misses the stored rows of `{}`: call `fill_lookup` once every writer has it",
        lookup.name, lookup.base
    )
}

/// `((a, b), c desc)`
fn key_text(key: &[(&String, ColumnKind)]) -> String {
    let partition = key.iter().filter(|(_, kind)| *kind == ColumnKind::PartitionKey).map(|(name, _)| name);
    let clustering = key.iter().filter_map(|(name, kind)| match kind {
        ColumnKind::Clustering(Order::Asc) => Some(format!(", {name}")),
        ColumnKind::Clustering(Order::Desc) => Some(format!(", {name} desc")),
        _ => None,
    });
    format!("(({}){})", join(partition, ", "), join(clustering, ""))
}

/// The dropped column's cells stay on disk for a while, and must still be readable under the new definition. A
/// user-defined type never returns: it is recorded as a tuple, which Cassandra holds to be another type.
fn may_return(dropped: &DroppedColumn, column: &ColumnSpec) -> bool {
    column.ty != CqlType::Counter
        && dropped.was_static.is_none_or(|was_static| was_static == (column.kind == ColumnKind::Static))
        && dropped.ty.is(&column.ty)
        && dropped.ty.frozen == column.frozen
}
