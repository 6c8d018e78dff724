//! Table options. They apply at creation; a later difference is only reported, unless the user names the option.

use super::Planner;
use crate::cql::ddl::{OptionValue, declared_options};
use crate::cql::dialect::short_class;
use crate::schema::plan::{ChangeKind, NoteKind};
use crate::schema::stored::StoredTable;
use crate::spec::TableSpec;

impl Planner<'_> {
    pub(super) fn unsupported_options(&mut self, object: &str, table: &TableSpec) {
        for (name, value) in declared_options(&table.options) {
            if self.server.spell_option(name, value.clone()).is_none() {
                self.note(
                    object,
                    NoteKind::Unsupported,
                    format!("skip {name} = {value}: this server has no such thing"),
                );
            }
        }
    }

    pub(super) fn options(&mut self, object: &str, table: &TableSpec, existing: &StoredTable) {
        let (mut changed, mut summaries) = (Vec::new(), Vec::new());
        for (name, declared) in declared_options(&table.options) {
            let Some(declared) = self.server.spell_option(name, declared) else { continue };
            let stored = existing.options.get(name);
            if stored.is_some_and(|stored| satisfies(name, stored, &declared)) {
                continue;
            }
            let stored = stored.map_or("not set".to_owned(), OptionValue::to_string);
            if self.wanted.option_changes.contains(&(table.name.clone(), name.to_owned())) {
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

    /// A version that declares `never_expires` writes cells without a TTL, which outlive a row that has one.
    fn expiry(&mut self, object: &str, table: &TableSpec, existing: &StoredTable) {
        if existing.never_expires == Some(!table.never_expires) {
            let detail = match table.never_expires {
                true => "`never_expires` was added: no stored row may still have a TTL",
                false => "`never_expires` was removed: write no TTL until the older version is gone",
            };
            self.note(object, NoteKind::ExpiryChanged, detail);
        }
        if let Some(OptionValue::Number(ttl @ 1..)) = existing.options.get("default_time_to_live")
            && table.never_expires
        {
            self.note(
                object,
                NoteKind::Drift,
                format!("default_time_to_live is {ttl}, but `never_expires` is declared"),
            );
        }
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
            (_, Ok(stored), Ok(declared)) => stored == declared,
            _ => stored.eq_ignore_ascii_case(declared),
        })
    })
}
