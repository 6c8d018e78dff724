//! The keyspace: whether it exists, its replication, and what its tablets rule out.

use std::collections::BTreeMap;

use super::Planner;
use crate::cql::ddl::OptionValue;
use crate::cql::dialect::{Capability, short_class};
use crate::cql::join;
use crate::schema::plan::{BlockerKind, ChangeKind, NoteKind};
use crate::schema::stored::{Stored, StoredKeyspace};
use crate::spec::{Datacenter, Replication, TableSpec};

const WITHOUT_TABLETS: &str = "upgrade ScyllaDB, or use a keyspace created with `tablets = {'enabled': false}`";

impl Planner<'_> {
    pub(super) fn keyspace(&mut self, stored: &Stored) {
        let tablets = match &stored.keyspace {
            Some(keyspace) => {
                self.keyspace_drift(keyspace);
                keyspace.tablets
            }
            None => {
                let fits =
                    |(name, datacenter): (&String, &Datacenter)| datacenter.allows_views(self.copies_in(name, stored));
                let allows_views = !stored.datacenters.is_empty() && stored.datacenters.iter().all(fits);
                let tablets = self.server.tablets_option(self.settings.tablets, allows_views);
                self.new_keyspace(stored.namesake.as_deref(), tablets);
                tablets == Some(true)
            }
        };
        if tablets {
            self.conditions_on_tablets();
            self.wanted.tables.iter().for_each(|table| self.table_on_tablets(&table.spec, stored));
        }
    }

    fn new_keyspace(&mut self, namesake: Option<&str>, tablets: Option<bool>) {
        let name = self.ddl.keyspace;
        if self.is_too_long(name, name, self.server.longest_keyspace_name()) {
            return;
        }
        let remedy = match (namesake, &self.settings.replication) {
            (Some(_), _) => "use that name, or create the keyspace by hand",
            (None, None) => "add `.replication(..)`, or `--replication` in a command, to create it",
            (None, Some(replication)) if !keeps_copies(replication) => "its replication must keep at least one copy",
            (None, Some(replication)) => {
                let cql = self.ddl.create_keyspace(replication, tablets);
                self.change(name, ChangeKind::CreateKeyspace, format!("create keyspace {name}"), cql);
                return;
            }
        };
        self.block(name, BlockerKind::MissingKeyspace, missing_keyspace(name, namesake), remedy);
    }

    fn keyspace_drift(&mut self, stored: &StoredKeyspace) {
        let name = self.ddl.keyspace;
        if let Some(declared) = self.settings.replication.as_ref().filter(|it| !replicates(&stored.replication, it)) {
            let declared = match declared {
                Replication::Factor(copies) => format!("{copies} in each datacenter"),
                Replication::Datacenters(each) => {
                    join(each.iter().map(|(dc, copies)| format!("{copies} in {dc}")), ", ")
                }
            };
            let stored = OptionValue::Map(stored.replication.clone());
            let detail = format!("replication is {stored}, declared as {declared}; change it by hand, then repair");
            self.note(name, NoteKind::Drift, detail);
        }
        if self.server.is_scylla() && self.settings.tablets == Some(!stored.tablets) {
            let state = if stored.tablets { "on" } else { "off" };
            self.note(name, NoteKind::Drift, format!("tablets are {state}, which cannot change in a keyspace"));
        }
    }

    fn conditions_on_tablets(&mut self) {
        let holds_rows = self.wanted.tables.iter().any(|table| !table.spec.is_counter_table());
        let Some(version) = self.server.needed_for_tablets(Capability::Conditions).filter(|_| holds_rows) else {
            return;
        };
        let problem = format!(
            "the keyspace uses tablets, on which ScyllaDB before {version} cannot run conditions, \
             so `insert`, `update`, `patch` and `modify` fail"
        );
        if self.settings.tablets == Some(true) {
            self.note(self.ddl.keyspace, NoteKind::Unsupported, problem);
        } else {
            let remedy = format!("{WITHOUT_TABLETS}, or set `.tablets(true)` to do without those verbs");
            self.block(self.ddl.keyspace, BlockerKind::Unsupported, problem, remedy);
        }
    }

    fn table_on_tablets(&mut self, table: &TableSpec, stored: &Stored) {
        let is_new = !stored.tables.contains_key(&table.name);
        let lacks = |index| !stored.indexes.iter().any(|stored| stored.serves(self.server, &table.name, index));
        let cdc_is_off = |cdc: &BTreeMap<String, String>| cdc.get("enabled").is_some_and(|on| on == "false");
        let sets_cdc = is_new || self.wanted.alters(&table.name, "cdc");
        let needs = [
            (Capability::Counters, "counters", table.is_counter_table()),
            (Capability::Cdc, "CDC", sets_cdc && table.options.cdc.as_ref().is_some_and(|cdc| !cdc_is_off(cdc))),
            (Capability::Views, "views", is_new && table.base.is_some()),
            (Capability::Views, "indexes", table.indexes.iter().any(lacks)),
        ];
        for (capability, what, _) in needs.into_iter().filter(|(.., needed)| *needed) {
            let Some(version) = self.server.needed_for_tablets(capability) else { continue };
            let problem = format!("the keyspace uses tablets, on which ScyllaDB before {version} has no {what}");
            self.block(&self.object(&table.name), BlockerKind::Unsupported, problem, WITHOUT_TABLETS);
        }
        let needs_view = (is_new && table.base.is_some()) || table.indexes.iter().any(lacks);
        for (name, datacenter) in &stored.datacenters {
            let (Datacenter { nodes, racks }, copies) = (*datacenter, self.copies_in(name, stored));
            let (problem, remedy) = if is_new && copies > nodes {
                (format!("more than its {nodes} nodes"), "lower the factor")
            } else if needs_view && !datacenter.allows_views(copies) {
                (
                    format!("and an index or a view then needs 1 or its number of racks, {racks}"),
                    "match the factor to the racks",
                )
            } else {
                continue;
            };
            let problem =
                format!("the keyspace uses tablets with a replication factor of {copies} in `{name}`, {problem}");
            let remedy = format!("{remedy}, or use a keyspace without tablets");
            self.block(&self.object(&table.name), BlockerKind::Unsupported, problem, remedy);
        }
    }

    /// The replication factor in a datacenter; 0 where the keyspace lists racks, which always fit.
    fn copies_in(&self, datacenter: &str, stored: &Stored) -> usize {
        let copies = match (&stored.keyspace, &self.settings.replication) {
            (Some(keyspace), _) if keyspace.lists_racks_in(datacenter) => None,
            (Some(keyspace), _) => keyspace.replication.get(datacenter).and_then(|copies| copies.parse().ok()),
            (None, Some(Replication::Factor(copies))) => Some(*copies),
            (None, Some(Replication::Datacenters(each))) => each.get(datacenter).copied(),
            (None, None) => None,
        };
        copies.unwrap_or_default() as usize
    }
}

pub(in crate::schema) fn missing_keyspace(name: &str, namesake: Option<&str>) -> String {
    let hint = namesake.map(|namesake| format!(", but `{namesake}` does, and letter case counts"));
    format!("keyspace `{name}` does not exist{}", hint.unwrap_or_default())
}

fn keeps_copies(replication: &Replication) -> bool {
    match replication {
        Replication::Factor(copies) => *copies > 0,
        Replication::Datacenters(each) => each.values().any(|copies| *copies > 0),
    }
}

fn replicates(stored: &BTreeMap<String, String>, declared: &Replication) -> bool {
    let counts = stored.iter().filter_map(|(datacenter, copies)| Some((datacenter, copies.parse::<u32>().ok()?)));
    let mut counts = counts.filter(|(_, copies)| *copies > 0);
    stored.get("class").is_some_and(|class| short_class(class) == "NetworkTopologyStrategy")
        && match declared {
            Replication::Factor(wanted) => counts.all(|(_, copies)| copies == *wanted),
            Replication::Datacenters(each) => counts.eq(each.iter().map(|(dc, n)| (dc, *n)).filter(|(_, n)| *n > 0)),
        }
}
