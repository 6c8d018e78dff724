//! Table options. They apply at creation; a later difference is reported, and changed only if the user names the option.

use super::Planner;
use crate::cql::ddl::{OptionValue, declared_options};
use crate::cql::dialect::short_class;
use crate::schema::plan::{ChangeKind, NoteKind};
use crate::schema::stored::StoredTable;
use crate::schema::wanted::WantedTable;
use crate::spec::{ColumnKind, ColumnSpec, TableSpec};

impl Planner<'_> {
    pub(super) fn unsupported_options(&mut self, object: &str, table: &TableSpec) {
        for (name, value) in declared_options(&table.options) {
            if self.server.translate_option(name, value.clone()).is_none() {
                self.note(
                    object,
                    NoteKind::Unsupported,
                    format!("skip {name} = {value}: this server has no such thing"),
                );
            }
        }
    }

    pub(super) fn options(&mut self, object: &str, wanted: &WantedTable, existing: &StoredTable) {
        let (table, mut changed, mut summaries) = (&wanted.spec, Vec::new(), Vec::new());
        for (name, declared) in wanted.options() {
            let Some(declared) = self.server.translate_option(name, declared) else { continue };
            // A snapshot has only the options that were declared.
            let no_ttl = (name == "default_time_to_live").then_some(&OptionValue::Number(0));
            let stored = existing.options.get(name).or(no_ttl);
            if stored.is_some_and(|stored| satisfies(name, stored, &declared)) {
                continue;
            }
            let stored = stored.map_or("not set".to_owned(), OptionValue::to_string);
            if self.wanted.alters(&table.name, name) {
                summaries.push(format!("{name} from {stored} to {declared}"));
                changed.push((name, declared));
            } else {
                let remedy = format!("`alter_option({:?}, {name:?})` changes it", table.name);
                self.note(object, NoteKind::Drift, format!("{name} is {stored}, declared as {declared}; {remedy}"));
            }
        }
        // One statement, since the server checks some options against each other, such as a TTL and a time window.
        if !changed.is_empty() {
            let kind = if table.base.is_some() { "MATERIALIZED VIEW" } else { "TABLE" };
            let cql = self.ddl.set_options(kind, &table.name, &changed);
            self.change(object, ChangeKind::AlterOption, format!("change {}", summaries.join(", and ")), cql);
        }
        self.expiry(object, table, existing);
    }

    /// Notes what would be written without a TTL, and so outlive rows that have one.
    fn expiry(&mut self, object: &str, table: &TableSpec, existing: &StoredTable) {
        if existing.never_expires == Some(!table.never_expires) {
            let detail = match table.never_expires {
                true => "`never_expires` was added: no stored row may still have a TTL",
                false => "`never_expires` was removed: write no TTL until the older version is gone",
            };
            self.note(object, NoteKind::ExpiryChanged, detail);
        }
        let is_undecided = |column: &&ColumnSpec| column.kind == ColumnKind::Static && column.expires.is_none();
        let is_unforeseen = existing.default_ttl() > 0 && table.options.default_ttl.is_none();
        for column in table.columns.iter().filter(is_undecided).filter(|_| is_unforeseen) {
            let detail = format!(
                "the table has a default TTL, and static column `{}` is kept for ever; declare it `static(expires)` or \
                 `static(never_expires)`",
                column.name
            );
            self.note(object, NoteKind::Drift, detail);
        }
    }
}

/// The number that a `rows_per_partition` stands for. Servers store the least and the greatest as words.
fn cached_rows(value: &str) -> Option<i32> {
    match value.trim().to_ascii_uppercase().as_str() {
        "NONE" => Some(0),
        "ALL" => Some(i32::MAX),
        number => number.parse().ok(),
    }
}

/// Servers fill in the sub-options that were left out, so only the declared ones count.
fn satisfies(option: &str, stored: &OptionValue, declared: &OptionValue) -> bool {
    let (OptionValue::Map(stored), OptionValue::Map(declared)) = (stored, declared) else { return stored == declared };
    if declared.is_empty() && option == "compression" {
        return stored.get("sstable_compression").is_none_or(String::is_empty);
    }
    let enabled_by_default = if option == "cdc" { "false" } else { "true" };
    declared.iter().all(|(key, declared)| {
        let stored = stored.get(key).map(String::as_str).or((key == "enabled").then_some(enabled_by_default));
        stored.is_some_and(|stored| match (key.as_str(), stored.parse::<f64>(), declared.parse::<f64>()) {
            ("class" | "sstable_compression", ..) => short_class(stored) == short_class(declared),
            ("rows_per_partition", ..) => cached_rows(stored) == cached_rows(declared),
            (_, Ok(stored), Ok(declared)) => stored == declared,
            _ => stored.eq_ignore_ascii_case(declared),
        })
    })
}
