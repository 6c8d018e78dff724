//! Reads a keyspace from `system_schema`, in the same few queries however many tables it has.

use std::collections::BTreeMap;

use futures::try_join;
use uuid::Uuid;

use super::stored::{DroppedColumn, Stored, StoredColumn, StoredKeyspace, StoredTable, StoredType, StoredView};
use super::{lease, ledger};
use crate::cql::ddl::OptionValue;
use crate::cql::stored_index::{IndexRow, StoredIndex};
use crate::cql::{Effect, ServerInfo};
use crate::error::Result;
use crate::exec::Call;
use crate::exec::catalog::NOTICE_PREFIX;
use crate::exec::readiness::BuildRecord;
use crate::spec::{ColumnKind, CqlType, Order};

type TextMap = Option<BTreeMap<String, String>>;
type Extensions = Option<BTreeMap<String, Vec<u8>>>;

const OPTIONS: &str = "comment, default_time_to_live, gc_grace_seconds, compaction, compression, caching, extensions";

/// `table_name, flags`, then the options.
pub(super) type TableRow =
    (String, Option<Vec<String>>, Option<String>, Option<i32>, Option<i32>, TextMap, TextMap, TextMap, Extensions);
/// `view_name, base_table_name, include_all_columns`, the options, `where_clause, id`.
pub(super) type ViewRow = (
    String,
    String,
    Option<bool>,
    Option<String>,
    Option<i32>,
    Option<i32>,
    TextMap,
    TextMap,
    TextMap,
    Extensions,
    Option<String>,
    Option<Uuid>,
);
/// `table_name, column_name, kind, position, clustering_order, type`
pub(super) type ColumnRow = (String, String, String, i32, String, String);
/// `type_name, field_names, field_types`
pub(super) type TypeRow = (String, Option<Vec<String>>, Option<Vec<String>>);
/// `table_name, column_name, type, kind`
pub(super) type DroppedRow = (String, String, String, Option<String>);

/// What `system_schema` says about a keyspace that exists.
#[derive(Default)]
pub(super) struct SystemRows {
    pub replication: BTreeMap<String, String>,
    pub rack_lists: BTreeMap<String, String>,
    pub initial_tablets: Option<i32>,
    pub tables: Vec<TableRow>,
    pub views: Vec<ViewRow>,
    pub columns: Vec<ColumnRow>,
    pub types: Vec<TypeRow>,
    pub indexes: Vec<IndexRow>,
    pub dropped: Vec<DroppedRow>,
}

/// The keyspace's replication; `None` if it is missing.
pub(super) async fn replication(call: &Call<'_>, keyspace: &str) -> Result<TextMap> {
    let mut found = call.schema_rows::<(TextMap,)>("SELECT replication FROM system_schema.keyspaces", keyspace).await?;
    Ok(found.pop().map(|(replication,)| replication.unwrap_or_default()))
}

pub(super) async fn read(call: &Call<'_>, keyspace: &str) -> Result<Stored> {
    let server = &call.executor.server;
    let tables = format!("SELECT table_name, flags, {OPTIONS} FROM system_schema.tables");
    let views = format!(
        "SELECT view_name, base_table_name, include_all_columns, {OPTIONS}, where_clause, id FROM system_schema.views"
    );
    let columns = "SELECT table_name, column_name, kind, position, clustering_order, type FROM system_schema.columns";
    let (replication, rack_lists, initial_tablets, tables, views, columns, types, indexes, dropped) = try_join!(
        replication(call, keyspace),
        rack_lists(call, keyspace),
        initial_tablets(call, keyspace),
        call.schema_rows(&tables, keyspace),
        call.schema_rows(&views, keyspace),
        call.schema_rows(columns, keyspace),
        call.schema_rows("SELECT type_name, field_names, field_types FROM system_schema.types", keyspace),
        call.schema_rows(StoredIndex::SELECT, keyspace),
        dropped_columns(call, keyspace),
    )?;
    let Some(replication) = replication else {
        let all = call.unprepared("SELECT keyspace_name FROM system_schema.keyspaces", Effect::Read).await?;
        let mut names = all.typed::<(String,)>()?.into_iter().map(|(name,)| name);
        let namesake = names.find(|name| name != keyspace && name.eq_ignore_ascii_case(keyspace));
        return Ok(Stored { namesake, datacenters: call.executor.cluster().datacenters(), ..Stored::default() });
    };
    let rows = SystemRows { replication, rack_lists, initial_tablets, tables, views, columns, types, indexes, dropped };
    Ok(Stored { datacenters: call.executor.cluster().datacenters(), ..rows.into_stored(server) })
}

async fn rack_lists(call: &Call<'_>, keyspace: &str) -> Result<BTreeMap<String, String>> {
    if !call.executor.server.has_rack_lists() {
        return Ok(BTreeMap::new());
    }
    let mut found =
        call.schema_rows::<(TextMap,)>("SELECT replication_v2 FROM system_schema.keyspaces", keyspace).await?;
    Ok(found.pop().and_then(|(lists,)| lists).unwrap_or_default())
}

async fn initial_tablets(call: &Call<'_>, keyspace: &str) -> Result<Option<i32>> {
    let Some(select) = call.executor.server.tablets_query() else { return Ok(None) };
    Ok(call.schema_rows::<(Option<i32>,)>(select, keyspace).await?.pop().and_then(|(tablets,)| tablets))
}

async fn dropped_columns(call: &Call<'_>, keyspace: &str) -> Result<Vec<DroppedRow>> {
    if call.executor.server.records_dropped_kind() {
        return call
            .schema_rows("SELECT table_name, column_name, type, kind FROM system_schema.dropped_columns", keyspace)
            .await;
    }
    let dropped =
        call.schema_rows("SELECT table_name, column_name, type FROM system_schema.dropped_columns", keyspace).await?;
    Ok(dropped.into_iter().map(|(table, column, ty)| (table, column, ty, None)).collect())
}

impl SystemRows {
    pub(super) fn into_stored(mut self, server: &ServerInfo) -> Stored {
        let mut tables = BTreeMap::new();
        for (name, flags, comment, ttl, grace, compaction, compression, caching, extensions) in self.tables {
            let options = options(comment, [ttl, grace], [compaction, compression, caching], extensions);
            let has_counters = flags.iter().flatten().any(|flag| flag == "counter");
            tables.insert(name, StoredTable { options, has_counters, ..StoredTable::default() });
        }
        let mut build_records = Vec::new();
        for (name, base, all, comment, ttl, grace, compaction, compression, caching, extensions, clause, id) in
            self.views
        {
            build_records.extend(id.map(|id| BuildRecord {
                view: name.clone(),
                id,
                comment: comment.clone().unwrap_or_default(),
            }));
            let comment = comment.map(|comment| BuildRecord::without_mark(&comment).to_owned());
            let options = options(comment, [ttl, grace], [compaction, compression, caching], extensions);
            let view = Some(StoredView {
                base,
                selects_all: all.unwrap_or_default(),
                where_clause: clause.unwrap_or_default(),
            });
            tables.insert(name, StoredTable { options, view, ..StoredTable::default() });
        }
        self.columns
            .sort_by_key(|(_, _, kind, position, ..)| (kind != "partition_key", kind != "clustering", *position));
        for (table, name, kind, _, order, ty) in self.columns {
            let Some(table) = tables.get_mut(&table) else { continue };
            let column = column(name, column_kind(&kind, &order), ty);
            table.has_counters |= column.ty.is(&CqlType::Counter);
            table.columns.push(column);
        }
        for (table, name, ty, kind) in self.dropped {
            let dropped =
                DroppedColumn { name, ty: StoredType::new(ty), was_static: kind.map(|kind| kind == "static") };
            tables.entry(table).and_modify(|table| table.dropped.push(dropped));
        }
        // The queries are not one snapshot: a table without columns is being created or dropped.
        tables.retain(|_, table| !table.columns.is_empty());

        let is_set = |table: &str, column: &str| {
            let column = tables.get(table).and_then(|table| table.column(column));
            column.is_some_and(|column| matches!(column.ty.parsed, Some(CqlType::Set(_))))
        };
        let indexes: Vec<_> =
            self.indexes.into_iter().map(|row| StoredIndex::new(server, row).given_sets(is_set)).collect();
        let index_views = indexes.iter().filter_map(|index| server.index_view(&index.name));
        let hidden = index_views
            .filter(|name| tables.get(name).is_some_and(|table| table.view.is_some()))
            .chain(tables.keys().filter(|name| server.is_internal_table(name)).cloned())
            .collect();
        self.types.retain(|(name, ..)| !name.starts_with(NOTICE_PREFIX));
        let types = self.types.into_iter().map(|(name, names, types)| {
            let fields = names.into_iter().flatten().zip(types.into_iter().flatten());
            (name, fields.map(|(name, ty)| column(name, ColumnKind::Regular, ty)).collect())
        });
        let mut stored = Stored {
            keyspace: Some(StoredKeyspace {
                replication: self.replication,
                rack_lists: self.rack_lists,
                tablets: self.initial_tablets.is_some(),
            }),
            lease_comment: tables.remove(lease::TABLE).map(|table| table.comment().to_owned()),
            has_ledger: tables.remove(ledger::TABLE).is_some(),
            build_records,
            types: types.collect(),
            tables,
            indexes,
            hidden,
            ..Stored::default()
        };
        stored.tables.retain(|name, _| !stored.hidden.contains(name));
        stored
    }
}

fn column(name: String, kind: ColumnKind, ty: String) -> StoredColumn {
    StoredColumn { name, kind, ty: StoredType::new(ty), required: None }
}

fn column_kind(kind: &str, order: &str) -> ColumnKind {
    match kind {
        "partition_key" => ColumnKind::PartitionKey,
        "clustering" if order.eq_ignore_ascii_case("desc") => ColumnKind::Clustering(Order::Desc),
        "clustering" => ColumnKind::Clustering(Order::Asc),
        "static" => ColumnKind::Static,
        _ => ColumnKind::Regular,
    }
}

fn options(
    comment: Option<String>,
    seconds: [Option<i32>; 2],
    maps: [TextMap; 3],
    extensions: Extensions,
) -> BTreeMap<String, OptionValue> {
    let seconds = seconds.map(|seconds| OptionValue::Number(seconds.unwrap_or_default().into()));
    let cdc = extensions.and_then(|all| ServerInfo::decode_extension(all.get("cdc")?));
    let maps = maps.into_iter().chain([cdc]).map(|entries| OptionValue::Map(entries.unwrap_or_default()));
    let values = [OptionValue::Text(comment.unwrap_or_default())].into_iter().chain(seconds).chain(maps);
    let names = ["comment", "default_time_to_live", "gc_grace_seconds", "compaction", "compression", "caching", "cdc"];
    names.map(str::to_owned).into_iter().zip(values).collect()
}
