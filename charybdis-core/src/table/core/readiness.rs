//! Keeps reads from a view, an index or a lookup that would miss rows, and remembers which are complete.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::TableCore;
use crate::cql::read::{Select, Selector};
use crate::error::Result;
use crate::exec::readiness::{self, Build};
use crate::exec::{Call, Prepared};
use crate::schema::ledger;
use crate::spec::{LookupSpec, TableSpec};

const LEDGER_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub(super) struct Readiness {
    /// False for a view until it has been seen built.
    is_built: AtomicBool,
    built_indexes: Box<[AtomicBool]>,
    filled_lookups: Box<[AtomicBool]>,
    /// For each lookup, whether its pointers may expire, and when that was read.
    expiring_lookups: Vec<Mutex<Option<(bool, Instant)>>>,
}

impl Readiness {
    pub(super) fn new(table: &TableSpec) -> Self {
        Self {
            is_built: AtomicBool::new(table.base.is_none()),
            built_indexes: table.indexes.iter().map(|_| AtomicBool::new(false)).collect(),
            filled_lookups: table.lookups.iter().map(|_| AtomicBool::new(false)).collect(),
            expiring_lookups: table.lookups.iter().map(|_| Mutex::default()).collect(),
        }
    }
}

impl TableCore {
    /// The prepared form of a read. Fails for a view that is still being built.
    pub(crate) async fn read_statement(&self, call: &Call<'_>, shape: &Select) -> Result<Arc<Prepared>> {
        if !self.readiness.is_built.load(Relaxed) {
            Box::pin(readiness::require_built(call, &self.keyspace, &Build::View(self.spec().name.clone()))).await?;
            self.readiness.is_built.store(true, Relaxed);
        }
        if shape.selection.extra.iter().any(|selector| matches!(selector, Selector::Ttl(_))) {
            let column = Box::pin(self.facts(call)).await?.expiry_column.clone();
            *self.layout.expiry_column.write().unwrap_or_else(PoisonError::into_inner) = column;
        }
        self.reads.get(call, shape, &self.keyspace, self.spec()).await
    }

    /// Fails while the spec's index with this number is still being built.
    pub(crate) async fn require_index(&self, call: &Call<'_>, index: usize) -> Result<()> {
        let both = self.readiness.built_indexes.get(index).zip(self.spec().indexes.get(index));
        if let Some((built, index)) = both.filter(|(built, _)| !built.load(Relaxed)) {
            Box::pin(readiness::require_index(call, &self.keyspace, self.spec(), index)).await?;
            built.store(true, Relaxed);
        }
        Ok(())
    }

    /// Whether the spec's lookup with this number points at every row, which the comment of its table records.
    pub(crate) async fn is_lookup_filled(&self, call: &Call<'_>, lookup: usize) -> Result<bool> {
        let is_filled = &self.readiness.filled_lookups[lookup];
        if !is_filled.load(Relaxed) {
            let comments = self.side_tables[lookup].schema_rows(call, "SELECT comment FROM system_schema.tables");
            let comments: Vec<(Option<String>,)> = Box::pin(comments).await?.typed()?;
            is_filled.fetch_or(comments == [(Some(LookupSpec::comment(&self.spec().name, true)),)], Relaxed);
        }
        Ok(is_filled.load(Relaxed))
    }

    /// Whether every writer renews this lookup's pointers with their rows, which the ledger records.
    pub(crate) async fn may_side_rows_expire(&self, call: &Call<'_>, lookup: usize) -> bool {
        let known = || self.readiness.expiring_lookups[lookup].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((may, _)) = known().filter(|(may, at)| *may || at.elapsed() < LEDGER_TRUSTED_FOR) {
            return may;
        }
        let may =
            Box::pin(ledger::lets_pointers_expire(call, &self.keyspace, &self.side_tables[lookup].spec().name)).await;
        *known() = Some((may, Instant::now()));
        may
    }
}
