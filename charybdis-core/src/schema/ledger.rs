//! Remembers which lifetimes migrations have seen in effect.
//!
//! A struct whose lifetime differs from its table's either declares a new one, which must not go without effect, or has
//! been overtaken by a newer version or an operator, and must still start. Only this record tells the two apart.

use super::Migrator;
use super::plan::{Blocker, BlockerKind};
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

/// A table's name, and a default TTL in seconds that it has had.
type Entry = (String, String);

/// Its rows of the kind `lifetime` are entries. Other kinds are left to later versions.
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
                let recorded = self.read_ledger(&self.reading().at(consistency)).await?;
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

    /// Records the declared lifetimes that are in effect.
    pub(super) async fn record_lifetimes(self, wanted: &Wanted<'_>, stored: &Stored) -> Result<()> {
        let in_effect: Vec<_> =
            lifetimes(wanted, stored).filter(|((_, declared), actual)| declared == actual).collect();
        if in_effect.is_empty() {
            return Ok(());
        }
        if !stored.has_ledger {
            self.keep_books(vec![Bookkeeping::Ledger]).await?;
        }
        let (call, ledger) = (self.briefly(), Qualified(self.keyspace, TABLE));
        let recorded = self.read_ledger(&call.at(Consistency::LocalOne)).await?;
        for ((table, seconds), _) in in_effect.iter().filter(|(entry, _)| !recorded.contains(entry)) {
            let (table, seconds) = (Literal(table), Literal(seconds));
            let insert = format!("INSERT INTO {ledger} (kind, object, entry) VALUES ('lifetime', {table}, {seconds})");
            call.at(Consistency::Quorum).execute(&call.prepare(&insert, Effect::Write).await?, &Cells::new()).await?;
        }
        Ok(())
    }

    async fn read_ledger(self, call: &Call<'_>) -> Result<Vec<Entry>> {
        let select = format!("SELECT object, entry FROM {} WHERE kind = 'lifetime'", Qualified(self.keyspace, TABLE));
        call.execute(&call.prepare(&select, Effect::Read).await?, &Cells::new()).await?.typed()
    }
}
