//! What a table remembers between reads: its prepared statements, and which of its indexes are built.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

use super::TableCore;
use crate::cql::read::{Select, Selector};
use crate::error::Result;
use crate::exec::readiness::Build;
use crate::exec::{Call, Prepared, StatementCache, readiness};
use crate::spec::TableSpec;

pub(crate) struct ReadState {
    statements: StatementCache<Select>,
    /// False for a view until it has been seen built.
    complete: AtomicBool,
    built_indexes: Box<[AtomicBool]>,
}

impl ReadState {
    pub(crate) fn new(table: &TableSpec) -> Self {
        Self {
            statements: StatementCache::new(),
            complete: AtomicBool::new(table.base.is_none()),
            built_indexes: table.indexes.iter().map(|_| AtomicBool::new(false)).collect(),
        }
    }
}

impl TableCore {
    /// The prepared form of a read. Fails for a view that is still being built.
    pub(crate) async fn read_statement(&self, call: &Call<'_>, shape: &Select) -> Result<Arc<Prepared>> {
        if !self.reads.complete.load(Relaxed) {
            Box::pin(readiness::require_built(call, &self.keyspace, &Build::View(self.spec().name.clone()))).await?;
            self.reads.complete.store(true, Relaxed);
        }
        if shape.selection.extra.iter().any(|selector| matches!(selector, Selector::Ttl(_))) {
            let column = Box::pin(self.facts(call, |facts| facts.expiry_column.clone())).await?.flatten();
            *self.layout.expiry_column.write().unwrap_or_else(PoisonError::into_inner) = column;
        }
        self.reads.statements.get(call, shape, &self.keyspace, self.spec()).await
    }

    /// Fails while the index at this place in the spec is still being built.
    pub(crate) async fn require_index(&self, call: &Call<'_>, index: usize) -> Result<()> {
        let both = self.reads.built_indexes.get(index).zip(self.spec().indexes.get(index));
        if let Some((built, index)) = both.filter(|(built, _)| !built.load(Relaxed)) {
            Box::pin(readiness::require_index(call, &self.keyspace, self.spec(), index)).await?;
            built.store(true, Relaxed);
        }
        Ok(())
    }
}
