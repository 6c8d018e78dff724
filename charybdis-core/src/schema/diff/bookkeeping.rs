//! The tables and marks of our own that take DDL.

use super::Planner;
use crate::cql::ddl::OptionValue;
use crate::schema::ledger;
use crate::schema::plan::ChangeKind;
use crate::schema::stored::Stored;
use crate::schema::wanted::Bookkeeping;
use crate::spec::LookupSpec;

impl Planner<'_> {
    pub(super) fn bookkeeping(&mut self, item: &Bookkeeping, stored: &Stored) {
        match item {
            Bookkeeping::Ledger if stored.has_ledger => {}
            Bookkeeping::Ledger => {
                let (summary, cql) = (format!("create table {}", ledger::TABLE), self.ddl.create(&ledger::spec()));
                self.change(&self.object(ledger::TABLE), ChangeKind::CreateTable, summary, cql);
            }
            Bookkeeping::BuiltView(view) => {
                if let Some(record) = stored.build_records.iter().find(|it| it.view == *view && !it.says_built()) {
                    self.mark("MATERIALIZED VIEW", view, "built", record.comment_once_built());
                }
            }
            Bookkeeping::FilledLookup { table, base } => {
                let comment = LookupSpec::comment(base, true);
                if stored.tables.get(table).is_none_or(|stored| stored.comment() != comment) {
                    self.mark("TABLE", table, "filled", comment);
                }
            }
        }
    }

    fn mark(&mut self, kind: &str, name: &str, state: &str, comment: String) {
        let cql = self.ddl.set_options(kind, name, &[("comment", OptionValue::Text(comment))]);
        self.change(&self.object(name), ChangeKind::AlterOption, format!("mark {name} as {state}"), cql);
    }
}
