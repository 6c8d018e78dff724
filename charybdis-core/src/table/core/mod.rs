//! What all handles on one table share, with no trace of its Rust type.

pub(crate) mod readiness;

use std::sync::Arc;

use self::readiness::ReadState;
use super::verbs::lookup::LookupCore;
use crate::codec::{Layout, RowEncoder};
use crate::cql::read::Select;
use crate::cql::write::WriteStatement;
use crate::cql::{Effect, Statement};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Call, Executor, Operation, Options, Prepared, StatementCache};
use crate::spec::TableSpec;

pub(crate) struct TableCore {
    pub executor: Arc<Executor>,
    pub keyspace: Arc<str>,
    pub layout: Arc<Layout>,
    pub(crate) lookups: Vec<LookupCore>,
    pub(crate) reads: ReadState,
    writes: StatementCache<WriteStatement>,
}

impl TableCore {
    /// Opens a table that exists, and its lookups.
    pub(crate) async fn open(
        executor: Arc<Executor>,
        keyspace: Arc<str>,
        spec: TableSpec,
        encode_defaults: fn(&mut RowEncoder<'_>) -> Result<()>,
    ) -> Result<Self> {
        let mut lookups = Vec::new();
        for lookup in &spec.lookups {
            let pointers =
                Self::open_alone(Arc::clone(&executor), Arc::clone(&keyspace), lookup.table(&spec), |_| Ok(()));
            lookups.push(LookupCore::new(lookup, &spec, pointers.await?));
        }
        Ok(Self { lookups, ..Self::open_alone(executor, keyspace, spec, encode_defaults).await? })
    }

    async fn open_alone(
        executor: Arc<Executor>,
        keyspace: Arc<str>,
        spec: TableSpec,
        encode_defaults: fn(&mut RowEncoder<'_>) -> Result<()>,
    ) -> Result<Self> {
        let spec = match with_server_types(&executor, &keyspace, &spec).await {
            // The node that answered may not yet have heard of a type's new field.
            Err(error) if error.kind() == ErrorKind::Schema => {
                let call = executor.call(&Options::system());
                let Ok(Ok(_)) = call.within_deadline(executor.session.await_schema_agreement()).await else {
                    return Err(error);
                };
                with_server_types(&executor, &keyspace, &spec).await?
            }
            found => found?,
        };
        learn_replicas(&executor, &keyspace, &spec.name).await;
        let reads = ReadState::new(&spec);
        let layout = Arc::new(Layout::new(spec, std::any::TypeId::of::<()>(), encode_defaults)?);
        Ok(Self { executor, keyspace, layout, lookups: Vec::new(), reads, writes: StatementCache::new() })
    }

    pub(crate) async fn write_statement(&self, call: &Call<'_>, shape: &WriteStatement) -> Result<Arc<Prepared>> {
        self.writes.get(call, shape, &self.keyspace, self.spec()).await
    }

    pub(crate) fn spec(&self) -> &TableSpec {
        &self.layout.spec
    }

    pub(crate) fn operation(&self, verb: &'static str) -> Operation<'_> {
        Operation { verb, keyspace: &self.keyspace, table: &self.spec().name }
    }
}

/// Replaces each column's type with the server's, since only the server knows the order of a user-defined type's fields.
async fn with_server_types(executor: &Executor, keyspace: &str, spec: &TableSpec) -> Result<TableSpec> {
    let text = Select::default().render(keyspace, spec);
    let stored = executor.call(&Options::default()).prepare(&text, Effect::Read).await?.result_columns()?;
    if stored.len() != spec.columns.len() {
        return Err(Error::new(ErrorKind::Decode, "the server did not describe the table's columns"));
    }
    let mut spec = spec.clone();
    for (column, (_, ty)) in spec.columns.iter_mut().zip(stored) {
        let mismatch = |reason| Error::new(ErrorKind::Schema, format!("column `{}`: {reason}", column.name));
        column.ty.check_against(&ty).map_err(mismatch)?;
        column.ty = ty;
    }
    Ok(spec)
}

/// Has the driver read where a new table's rows live. Without that, writes still agree on a coordinator.
async fn learn_replicas(executor: &Executor, keyspace: &str, table: &str) {
    let known = executor.session.get_cluster_state().get_keyspace(keyspace).is_some_and(|keyspace| {
        !keyspace.tablet_based || keyspace.tables.contains_key(table) || keyspace.views.contains_key(table)
    });
    if !known {
        let call = executor.call(&Options::system());
        if !matches!(call.within_deadline(executor.session.refresh_metadata()).await, Ok(Ok(()))) {
            tracing::warn!(keyspace, table, "the table's replicas are not known yet, so requests take an extra hop");
        }
    }
}
