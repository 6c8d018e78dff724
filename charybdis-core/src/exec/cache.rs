//! Keeps a table's prepared statements under their shapes.

use std::sync::Arc;

use quick_cache::sync::Cache;

use super::call::Call;
use super::prepared::Prepared;
use crate::cql::Statement;
use crate::error::Result;
use crate::spec::TableSpec;

/// Far more shapes than a program's source names. It bounds those that are chosen at run time.
pub(super) const CAPACITY: usize = 512;

pub(crate) struct StatementCache<S>(Cache<S, Arc<Prepared>>);

impl<S: Statement> StatementCache<S> {
    pub(crate) fn new() -> Self {
        Self(Cache::new(CAPACITY))
    }

    /// The prepared form of a statement. Calls that miss together share one preparation.
    pub(crate) async fn get(
        &self,
        call: &Call<'_>,
        shape: &S,
        keyspace: &str,
        table: &TableSpec,
    ) -> Result<Arc<Prepared>> {
        if let Some(prepared) = self.0.get(shape) {
            return Ok(prepared);
        }
        let prepare = async {
            let mut prepared =
                call.prepare_promptly(shape.render(keyspace, table), shape.effect()).await.map_err(Err)?;
            let type_of = |column: Option<usize>| Some(table.columns.get(column?)?.ty.clone());
            prepared.expected = shape.result_columns(table).into_iter().map(type_of).collect();
            // Mere text goes the way of an error, so that it is not cached.
            if prepared.driver().is_some() { Ok(Arc::new(prepared)) } else { Err(Ok(Arc::new(prepared))) }
        };
        Box::pin(call.within_deadline(self.0.get_or_insert_async(shape, prepare))).await?.or_else(|uncached| uncached)
    }
}
