//! The drops that the user named. Each is also taken out of the stored schema, for the rest of the comparison.

use super::Planner;
use crate::cql::stored_index::StoredIndex;
use crate::schema::declared::Removal;
use crate::schema::plan::{BlockerKind, ChangeKind, HazardKind, NoteKind};
use crate::schema::stored::{Stored, StoredColumn, StoredTable};
use crate::spec::CqlType;

/// What became of one removal.
enum Outcome {
    Dropped { cql: String },
    Gone,
    Refused { because: String, remedy: String },
}

fn needed_by(kind: &str, name: &str) -> Outcome {
    Outcome::Refused { because: format!("{kind} `{name}` depends on it"), remedy: format!("drop that {kind} too") }
}

fn refused(because: impl Into<String>, remedy: impl Into<String>) -> Outcome {
    Outcome::Refused { because: because.into(), remedy: remedy.into() }
}

impl Planner<'_> {
    pub(super) fn removals(&mut self, stored: &mut Stored) {
        let mut ordered: Vec<_> = self.wanted.removals.iter().collect();
        // A type goes after the types that hold it, and more types hold it than hold any of those.
        ordered.sort_by_cached_key(|removal| match removal {
            Removal::Type(name) => Some(holders(stored, name).count()),
            _ => None,
        });
        for removal in ordered {
            let (object, outcome) = match removal {
                Removal::View(name) => (self.object(name), self.drop_table(name, "view", stored)),
                Removal::Table(name) => (self.object(name), self.drop_table(name, "table", stored)),
                Removal::Column(table, name) => (self.object(table), self.drop_column(table, name, stored)),
                Removal::Type(name) => (self.type_object(name), self.drop_type(name, stored)),
                Removal::Index(name) => match stored.indexes.iter().position(|index| index.name == *name) {
                    Some(position) => {
                        let table = stored.indexes.remove(position).table;
                        (self.object(&table), Outcome::Dropped { cql: self.ddl.drop("INDEX", name) })
                    }
                    None => (self.object(name), Outcome::Gone),
                },
            };
            match outcome {
                Outcome::Dropped { cql } => {
                    self.change(&object, ChangeKind::Drop, format!("drop {removal}"), cql).hazard(
                        HazardKind::Destructive,
                        "what it holds is lost, and a version that still uses it fails",
                    );
                }
                Outcome::Gone => {
                    let detail = format!("nothing to drop: there is no {removal} (letter case counts)");
                    self.note(&object, NoteKind::AlreadyGone, detail);
                }
                Outcome::Refused { because, remedy } => {
                    self.block(&object, BlockerKind::InUse, format!("cannot drop {removal}: {because}"), remedy);
                }
            }
        }
    }

    fn drop_table(&self, name: &str, noun: &str, stored: &mut Stored) -> Outcome {
        let Some(actual) = stored.tables.get(name).map(StoredTable::noun) else { return Outcome::Gone };
        if actual != noun {
            return refused(format!("it is a {actual}"), format!("use `drop_{actual}`"));
        }
        if let Some((view, _)) = stored.views_of(name).next() {
            return needed_by("view", view);
        }
        stored.tables.remove(name);
        stored.indexes.retain(|index| index.table != name);
        Outcome::Dropped { cql: self.ddl.drop(if noun == "view" { "MATERIALIZED VIEW" } else { "TABLE" }, name) }
    }

    fn drop_column(&self, table_name: &str, name: &str, stored: &mut Stored) -> Outcome {
        let Some(table) = stored.tables.get(table_name) else { return Outcome::Gone };
        let Some(column) = table.column(name) else { return Outcome::Gone };
        if column.is_key() || table.view.is_some() {
            return refused("it is part of a primary key or a view", "create a new table or view without it");
        }
        if matches!(column.ty.parsed, Some(CqlType::Udt(_))) && !column.ty.frozen && !self.server.drops_unfrozen_udts()
        {
            return refused("Cassandra cannot drop a user-defined type that is not frozen", "leave it in place");
        }
        let is_base_key = |name: &str| table.column(name).is_some_and(StoredColumn::is_key);

        if let Some((view, _)) = stored.views_of(table_name).find(|(_, view)| {
            self.server
                .view_pins_column(view.column(name).is_some(), view.primary_key().all(|key| is_base_key(&key.name)))
        }) {
            return needed_by("view", view);
        }
        let pins = |index: &&StoredIndex| {
            let on = index.spec.as_ref().map(|spec| spec.column.as_str());
            on.is_some_and(|on| on == name || (self.server.index_view(&index.name).is_some() && is_base_key(on)))
        };
        if let Some(index) = stored.indexes_of(table_name).find(pins) {
            return needed_by("index", &index.name);
        }
        stored.tables.entry(table_name.to_owned()).and_modify(|table| table.columns.retain(|it| it.name != name));
        Outcome::Dropped { cql: self.ddl.drop_column(table_name, name) }
    }

    fn drop_type(&self, name: &str, stored: &mut Stored) -> Outcome {
        let holds = |table: &StoredTable| table.columns.iter().any(|column| stored.holds(column, name));
        if let Some((user, table)) = stored.tables.iter().find(|(_, table)| holds(table)) {
            return refused(format!("{} `{user}` has a column of it", table.noun()), "drop that column too");
        }
        if let Some(holder) = holders(stored, name).next() {
            return needed_by("type", holder);
        }
        stored.types.remove(name).map_or(Outcome::Gone, |_| Outcome::Dropped { cql: self.ddl.drop("TYPE", name) })
    }
}

/// The types that hold this one, at any depth.
fn holders<'a>(stored: &'a Stored, udt: &'a str) -> impl Iterator<Item = &'a String> {
    stored.types.iter().filter(move |(_, fields)| fields.iter().any(|it| stored.holds(it, udt))).map(|(name, _)| name)
}
