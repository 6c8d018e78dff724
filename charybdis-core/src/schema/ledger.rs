//! Remembers what a keyspace's schema cannot tell: which lifetimes have been in effect, and which lookups' pointers may
//! expire.
//!
//! A struct whose lifetime differs from its table's either declares a new one, which must not go without effect, or has
//! been overtaken by a newer version or an operator, and must still start. Only this record tells the two apart.

use super::Migrator;
use super::plan::{Blocker, BlockerKind, Change, ChangeKind};
use super::stored::Stored;
use super::wanted::{Bookkeeping, Wanted};
use crate::Consistency;
use crate::codec::Cells;
use crate::cql::Effect;
use crate::error::Result;
use crate::exec::Call;
use crate::spec::name::{Literal, Qualified};
use crate::spec::{ColumnKind, ColumnSpec, CqlType, Order, TableSpec};

pub(super) const TABLE: &str = "charybdis_ledger";

/// The kind of entry that has a table's name, and a default TTL in seconds that it has had.
const LIFETIME: &str = "lifetime";
/// The kind of entry that has the name of a lookup's table, and [`EXPIRING`]. Version 7633647 renews a row without its
/// pointer, so this is recorded only for a table that is new or has been filled, when no such version writes any more.
const POINTERS: &str = "pointers";
const EXPIRING: &str = "expiring";

/// An object, and what is recorded of it.
type Entry = (String, String);

pub(super) fn spec() -> TableSpec {
    let mut table = TableSpec::new(TABLE)
        .column(ColumnSpec::new("kind", CqlType::Text, ColumnKind::PartitionKey))
        .column(ColumnSpec::new("object", CqlType::Text, ColumnKind::Clustering(Order::Asc)))
        .column(ColumnSpec::new("entry", CqlType::Text, ColumnKind::Clustering(Order::Asc)));
    table.options.comment = Some("charybdis ledger, format 1".into());
    table
}

/// Each declared lifetime of a table that exists, and the one that the table has.
fn lifetimes<'a>(wanted: &'a Wanted<'_>, stored: &'a Stored) -> impl Iterator<Item = (Entry, String)> {
    wanted.tables.iter().filter_map(|table| {
        let (name, declared) = (&table.spec.name, table.lifetime()?);
        Some(((name.clone(), declared.to_string()), stored.tables.get(name)?.default_ttl().to_string()))
    })
}

impl Migrator<'_> {
    /// A blocker for each lifetime that its table lacks, has never had, and is not about to get.
    pub(super) async fn new_lifetimes(self, wanted: &Wanted<'_>, stored: &Stored) -> Result<Vec<Blocker>> {
        let differs = |((table, declared), actual): &(Entry, String)| {
            declared != actual && !wanted.alters(table, "default_time_to_live")
        };
        let mut new: Vec<_> = lifetimes(wanted, stored).filter(differs).collect();
        // One replica that has an entry is proof enough, so a service starts while the others are down.
        for consistency in [Consistency::LocalOne, Consistency::Quorum] {
            if stored.has_ledger && !new.is_empty() {
                let recorded = read(&self.reading().at(consistency), self.keyspace, LIFETIME).await?;
                new.retain(|(entry, _)| !recorded.contains(entry));
            }
        }
        let blocker = |((table, declared), actual): (Entry, String)| Blocker {
            object: format!("{}.{table}", self.keyspace),
            kind: BlockerKind::NewLifetime,
            problem: format!("its default TTL is {actual} seconds and is newly declared as {declared} (0 is never)"),
            remedy: format!(
                "apply it with `alter_option({table:?}, \"default_ttl\")` or `--alter-option {table}.default_ttl`, or declare \
                 the one that the table has"
            ),
        };
        Ok(new.into_iter().map(blocker).collect())
    }

    /// Records the declared lifetimes that are in effect, and the lookups that these changes created.
    pub(super) async fn record_migration(self, wanted: &Wanted<'_>, stored: &Stored, applied: &[Change]) {
        let in_effect = lifetimes(wanted, stored).filter(|((_, declared), actual)| declared == actual);
        let in_effect = in_effect.map(|(entry, _)| entry).collect();
        if let Err(error) = self.record(LIFETIME, in_effect, stored.has_ledger).await {
            tracing::warn!(%error, "could not record the tables' lifetimes, so changing one by hand will stop startup");
        }
        for table in &wanted.tables {
            let object = format!("{}.{}", self.keyspace, table.spec.name);
            if table.lookup.as_ref().and_then(|of| wanted.table(&of.base)).is_some_and(|base| !base.never_expires)
                && applied.iter().any(|change| change.kind == ChangeKind::CreateTable && change.object == object)
            {
                self.let_pointers_expire(&table.spec.name).await;
            }
        }
    }

    pub(crate) async fn let_pointers_expire(self, table: &str) {
        if let Err(error) = self.record(POINTERS, vec![(table.to_owned(), EXPIRING.to_owned())], false).await {
            tracing::warn!(%error, table, "could not record that a lookup's pointers may expire; `fill_lookup` tries again");
        }
    }

    async fn record(self, kind: &str, entries: Vec<Entry>, is_ledger_known: bool) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        if !is_ledger_known {
            self.keep_books(vec![Bookkeeping::Ledger]).await?;
        }
        let (call, ledger) = (self.briefly(), Qualified(self.keyspace, TABLE));
        let recorded = read(&call.at(Consistency::LocalOne), self.keyspace, kind).await?;
        for (object, entry) in entries.iter().filter(|entry| !recorded.contains(entry)) {
            let (kind, object, entry) = (Literal(kind), Literal(object), Literal(entry));
            let insert = format!("INSERT INTO {ledger} (kind, object, entry) VALUES ({kind}, {object}, {entry})");
            call.at(Consistency::Quorum).execute(&call.prepare(&insert, Effect::Write).await?, &Cells::new()).await?;
        }
        Ok(())
    }
}

/// A pointer that never expires is always safe, so a ledger that is missing or cannot be read says no.
pub(crate) async fn lets_pointers_expire(call: &Call<'_>, keyspace: &str, table: &str) -> bool {
    let (call, select) = (call.at(Consistency::LocalQuorum), select(keyspace, POINTERS));
    let entries = call.unprepared(&select, Effect::Read).await.and_then(|rows| rows.typed::<Entry>());
    entries.is_ok_and(|entries| entries.iter().any(|(object, entry)| object == table && entry == EXPIRING))
}

fn select(keyspace: &str, kind: &str) -> String {
    format!("SELECT object, entry FROM {} WHERE kind = {}", Qualified(keyspace, TABLE), Literal(kind))
}

async fn read(call: &Call<'_>, keyspace: &str, kind: &str) -> Result<Vec<Entry>> {
    // Prepared like a declared statement, so that it waits for a node that has not heard of a new ledger yet.
    call.execute(&call.prepare(&select(keyspace, kind), Effect::Read).await?, &Cells::new()).await?.typed()
}
