//! What all handles on one table share, with no trace of its Rust type.

mod readiness;
mod stored_columns;

use std::any::TypeId;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use self::readiness::Readiness;
pub(crate) use self::stored_columns::StoredColumns;
use crate::codec::{Cells, Layout, RowEncoder};
use crate::cql::read::Select;
use crate::cql::write::WriteStatement;
use crate::cql::{Effect, Statement};
use crate::decision::Target;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{
    Call, Cluster, Executor, Operation, Options, Prepared, Replica, Route, Rows, StatementCache, agreement,
};
use crate::model::pointers::Pointers;
use crate::spec::name::Literal;
use crate::spec::{TableFacts, TableSpec};

/// How long a table is taken to have the default TTL that it was last seen with.
const DEFAULT_TTL_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub(crate) struct TableCore {
    pub executor: Arc<Executor>,
    pub keyspace: Arc<str>,
    pub layout: Arc<Layout>,
    pub target: Target,
    /// In the order of [`TableSpec::side_tables`].
    pub side_tables: Vec<Arc<TableCore>>,
    readiness: Readiness,
    reads: StatementCache<Select>,
    writes: StatementCache<WriteStatement>,
    stored_columns: RwLock<Option<Arc<StoredColumns>>>,
    /// Whether the table had a default TTL, and when.
    default_ttl: Mutex<Option<(bool, Instant)>>,
}

/// What a table's struct supplies beside its spec.
#[derive(Clone, Copy)]
pub(crate) struct RowType {
    pub id: TypeId,
    pub encode_defaults: fn(&mut RowEncoder<'_>) -> Result<()>,
}

impl TableCore {
    /// Opens a table that exists, and its side tables.
    pub(crate) async fn open(
        executor: &Arc<Executor>,
        keyspace: &Arc<str>,
        spec: &TableSpec,
        row: RowType,
    ) -> Result<Self> {
        let mut table = Self::open_alone(executor, keyspace, spec, row).await?;
        for side_table in spec.side_tables() {
            let untyped = RowType { id: TypeId::of::<()>(), encode_defaults: |_| Ok(()) };
            table.side_tables.push(Arc::new(Self::open_alone(executor, keyspace, &side_table, untyped).await?));
        }
        let lookups = spec.lookups.iter().zip(&table.side_tables);
        table.target.lookups =
            lookups.map(|(lookup, it)| Pointers::new(lookup, spec, Arc::clone(&it.layout))).collect();
        Ok(table)
    }

    async fn open_alone(
        executor: &Arc<Executor>,
        keyspace: &Arc<str>,
        declared: &TableSpec,
        row: RowType,
    ) -> Result<Self> {
        let spec = match with_server_types(executor, keyspace, declared).await {
            // The node that answered may not yet have heard of a type's new field.
            Err(error) if error.kind() == ErrorKind::Schema => {
                agreement::of_connected_nodes(&executor.call(&Options::system())).await.map_err(|_| error)?;
                with_server_types(executor, keyspace, declared).await?
            }
            found => found?,
        };
        executor.learn_replicas(keyspace, &[&spec.name]).await;
        let mut layout = Layout::new(spec, row.id, row.encode_defaults)?;
        layout.declared_types = declared.columns.iter().map(|column| column.ty.clone()).collect();
        let (layout, server) = (Arc::new(layout), executor.server.clone());
        Ok(Self {
            executor: Arc::clone(executor),
            keyspace: Arc::clone(keyspace),
            target: Target { server, keyspace: Arc::clone(keyspace), layout: Arc::clone(&layout), lookups: Vec::new() },
            side_tables: Vec::new(),
            readiness: Readiness::new(&layout.spec),
            reads: StatementCache::new(),
            writes: StatementCache::new(),
            stored_columns: RwLock::default(),
            default_ttl: Mutex::default(),
            layout,
        })
    }

    pub(crate) fn spec(&self) -> &TableSpec {
        &self.layout.spec
    }

    pub(crate) fn operation(&self, verb: &'static str) -> Operation<'_> {
        Operation { verb, keyspace: &self.keyspace, table: &self.spec().name }
    }

    pub(crate) async fn write_statement(&self, call: &Call<'_>, shape: &WriteStatement) -> Result<Arc<Prepared>> {
        self.writes.get(call, shape, &self.keyspace, self.spec()).await
    }

    /// Prepares for work that groups rows by their replicas.
    pub(crate) async fn learn_tablets(&self) {
        self.executor.learn_tablets(&self.keyspace, &self.spec().name).await;
    }

    /// The replica that coordinates a partition's writes; `None` while a tablet's replicas are not known.
    pub(crate) fn coordinator(&self, cluster: &Cluster<'_>, token: i64) -> Option<Replica> {
        cluster.replicas(&self.keyspace, &self.spec().name, token).next()
    }

    /// The table's views and indexes as they are now; none on a server whose faults do not depend on them.
    pub(crate) async fn facts(&self, call: &Call<'_>) -> Result<Arc<TableFacts>> {
        Ok(call.catalog(&self.keyspace).await?.map(|catalog| catalog.table(&self.spec().name)).unwrap_or_default())
    }

    pub(crate) fn note_default_ttl(&self, has_one: bool, seen_at: Instant) {
        *self.default_ttl.lock().unwrap_or_else(PoisonError::into_inner) = Some((has_one, seen_at));
    }

    /// Whether the table has a default TTL, or had one since it was opened, so that some rows may still expire.
    pub(crate) async fn has_default_ttl(&self, call: &Call<'_>) -> Result<bool> {
        let known = *self.default_ttl.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((has_one, _)) = known.filter(|(has_one, at)| *has_one || at.elapsed() < DEFAULT_TTL_TRUSTED_FOR) {
            return Ok(has_one);
        }
        let asked = Instant::now();
        let ttls: Vec<(Option<i32>,)> =
            self.schema_rows(call, "SELECT default_time_to_live FROM system_schema.tables").await?.typed()?;
        let has_one = ttls.iter().any(|(ttl,)| ttl.is_some_and(|ttl| ttl > 0));
        self.note_default_ttl(has_one, asked);
        Ok(has_one)
    }

    /// Whether the table has a static column, declared or not.
    pub(crate) async fn has_static_columns(&self, call: &Call<'_>) -> Result<bool> {
        let kinds: Vec<(String,)> = self.schema_rows(call, "SELECT kind FROM system_schema.columns").await?.typed()?;
        Ok(kinds.iter().any(|(kind,)| kind == "static"))
    }

    /// Reads this table's rows of a table in `system_schema`, given a `SELECT` without its `WHERE`.
    async fn schema_rows(&self, call: &Call<'_>, select: &str) -> Result<Rows> {
        let (keyspace, table) = (Literal(&self.keyspace), Literal(&self.spec().name));
        let text = format!("{select} WHERE keyspace_name = {keyspace} AND table_name = {table}");
        Call { route: Route::Usual, ..call.at(crate::Consistency::One) }.unprepared(&text, Effect::Read).await
    }

    /// An upper estimate of the size that the server measures for a row: each cell and element carries its own times.
    pub(crate) fn stored_size(&self, cells: &Cells) -> usize {
        let elements = self.layout.multi_cell.iter().filter_map(|column| cells.get(*column)?.first_chunk());
        let elements = elements.map(|count| u32::from_be_bytes(*count) as usize);
        let elements = elements.fold(0, usize::saturating_add).min(cells.byte_len());
        self.executor.server.row_overhead() + cells.byte_len() + 20 * cells.len() + 40 * elements
    }
}

/// Replaces each column's type with the server's, since only the server knows the order of a user-defined type's fields.
async fn with_server_types(executor: &Arc<Executor>, keyspace: &str, spec: &TableSpec) -> Result<TableSpec> {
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
