//! Compares what is wanted with what is stored. Nothing here does I/O.

mod bookkeeping;
mod indexes;
mod keyspace;
mod members;
mod options;
mod removals;
mod tables;
#[cfg(test)]
mod test_cases;
#[cfg(test)]
mod tests;
mod types;

pub(super) use keyspace::missing_keyspace;

use super::Settings;
use super::plan::{Blocker, BlockerKind, Change, ChangeKind, Note, NoteKind, Plan};
use super::stored::Stored;
use super::wanted::Wanted;
use crate::cql::ServerInfo;
use crate::cql::ddl::Ddl;

/// Where a plan would run.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub server: &'a ServerInfo,
    /// Empty where there is none, as for a snapshot.
    pub keyspace: &'a str,
    pub settings: &'a Settings,
}

pub(super) fn diff(context: Context<'_>, wanted: &Wanted<'_>, mut stored: Stored) -> Plan {
    let ddl = Ddl { server: context.server, keyspace: context.keyspace };
    let mut planner =
        Planner { server: context.server, settings: context.settings, ddl, wanted, plan: Plan::default() };
    planner.keyspace(&stored);
    // First, so that the rest is compared with what remains.
    planner.removals(&mut stored);
    wanted.types.iter().for_each(|udt| planner.udt(udt, &stored));
    for table in &wanted.tables {
        planner.table(table, &stored);
        planner.indexes(&table.spec, &mut stored);
    }
    planner.undeclared_tables(&stored);
    wanted.bookkeeping.iter().for_each(|item| planner.bookkeeping(item, &stored));
    planner.plan
}

/// A plan in the making.
struct Planner<'a> {
    server: &'a ServerInfo,
    settings: &'a Settings,
    ddl: Ddl<'a>,
    wanted: &'a Wanted<'a>,
    plan: Plan,
}

impl Planner<'_> {
    /// How a plan names a table or a view.
    fn object(&self, name: &str) -> String {
        if self.ddl.keyspace.is_empty() { name.to_owned() } else { format!("{}.{name}", self.ddl.keyspace) }
    }

    fn type_object(&self, name: &str) -> String {
        format!("type {}", self.object(name))
    }

    fn change(&mut self, object: &str, kind: ChangeKind, summary: String, cql: String) -> &mut Change {
        let (changes, object) = (&mut self.plan.changes, object.to_owned());
        let index = changes.len();
        changes.push(Change { object, kind, summary, cql, hazards: Vec::new() });
        &mut changes[index]
    }

    fn block(&mut self, object: &str, kind: BlockerKind, problem: impl Into<String>, remedy: impl Into<String>) {
        let (object, problem, remedy) = (object.to_owned(), problem.into(), remedy.into());
        self.plan.blockers.push(Blocker { object, kind, problem, remedy });
    }

    /// Blocks the plan, and says so, if a name is longer than the server takes.
    fn is_too_long(&mut self, object: &str, name: &str, longest: usize) -> bool {
        if name.len() > longest {
            let problem = format!("the name `{name}` is over this server's limit of {longest} characters");
            self.block(object, BlockerKind::Unsupported, problem, "choose a shorter one");
        }
        name.len() > longest
    }

    fn note(&mut self, object: &str, kind: NoteKind, detail: impl Into<String>) {
        self.plan.notes.push(Note { object: object.to_owned(), kind, detail: detail.into() });
    }
}
