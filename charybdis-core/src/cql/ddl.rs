//! The statements that change a schema.

use std::collections::BTreeMap;
use std::fmt;

use super::{ServerInfo, column_list, join};
use crate::spec::name::{Literal, Qualified, Quoted};
use crate::spec::{
    ColumnKind, ColumnSpec, CqlType, IndexSpec, IndexTarget, Order, Replication, TableOptions, TableSpec, UdtSpec,
};

/// The value of a table option.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub(crate) enum OptionValue {
    Number(i64),
    Text(String),
    Map(BTreeMap<String, String>),
}

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => Literal(text).fmt(f),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}: {}", Literal(key), Literal(value)));
                write!(f, "{{{}}}", join(entries, ", "))
            }
        }
    }
}

/// The options that a table declares, under their CQL names.
pub(crate) fn declared_options(options: &TableOptions) -> Vec<(&'static str, OptionValue)> {
    let seconds = |seconds: Option<u32>| seconds.map(|seconds| OptionValue::Number(seconds.into()));
    let map = |entries: &Option<BTreeMap<String, String>>| entries.clone().map(OptionValue::Map);
    let all = [
        ("default_time_to_live", seconds(options.default_ttl)),
        ("gc_grace_seconds", seconds(options.gc_grace)),
        ("comment", options.comment.clone().map(OptionValue::Text)),
        ("compaction", map(&options.compaction)),
        ("compression", map(&options.compression)),
        ("caching", map(&options.caching)),
        ("cdc", map(&options.cdc)),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// Renders DDL for one keyspace on one server.
#[derive(Clone, Copy)]
pub(crate) struct Ddl<'a> {
    pub server: &'a ServerInfo,
    /// Empty leaves names unqualified.
    pub keyspace: &'a str,
}

impl Ddl<'_> {
    fn name(self, name: &str) -> String {
        if self.keyspace.is_empty() { Quoted(name).to_string() } else { Qualified(self.keyspace, name).to_string() }
    }

    /// `tablets` is what to ask of the server; `None` leaves the choice to it.
    pub(crate) fn create_keyspace(self, replication: &Replication, tablets: Option<bool>) -> String {
        let copies = match replication {
            Replication::Factor(copies) => format!("'replication_factor': {copies}"),
            Replication::Datacenters(each) => {
                join(each.iter().map(|(datacenter, copies)| format!("{}: {copies}", Literal(datacenter))), ", ")
            }
        };
        format!(
            "CREATE KEYSPACE IF NOT EXISTS {} WITH replication = {{'class': 'NetworkTopologyStrategy', {copies}}}{}",
            Quoted(self.keyspace),
            tablets.map(|enabled| format!(" AND tablets = {{'enabled': {enabled}}}")).unwrap_or_default()
        )
    }

    pub(crate) fn create_type(self, udt: &UdtSpec) -> String {
        let fields = join(udt.fields.iter().map(|it| field(&it.name, &it.ty)), ", ");
        format!("CREATE TYPE IF NOT EXISTS {} ({fields})", self.name(&udt.name))
    }

    pub(crate) fn add_field(self, udt: &str, name: &str, ty: &CqlType) -> String {
        format!("ALTER TYPE {} ADD {}", self.name(udt), field(name, ty))
    }

    /// Creates a table or a view.
    pub(crate) fn create(self, table: &TableSpec) -> String {
        let (name, key) = (self.name(&table.name), primary_key(table));
        let with = self.with_clause(table);
        let Some(base) = &table.base else {
            let columns = join(table.columns.iter().map(column), ", ");
            return format!("CREATE TABLE IF NOT EXISTS {name} ({columns}, {key}){with}");
        };
        let present = table.primary_key().iter().map(|column| format!("{} IS NOT NULL", Quoted(&column.name)));
        format!(
            "CREATE MATERIALIZED VIEW IF NOT EXISTS {name} AS SELECT {} FROM {} WHERE {} {key}{with}",
            column_list(&table.columns),
            self.name(&base.name),
            join(present.chain(table.filter.clone()), " AND ")
        )
    }

    fn with_clause(self, table: &TableSpec) -> String {
        let order = table.clustering_key().iter().map(|column| {
            let direction = if column.kind == ColumnKind::Clustering(Order::Desc) { "DESC" } else { "ASC" };
            format!("{} {direction}", Quoted(&column.name))
        });
        let order = Some(join(order, ", ")).filter(|order| !order.is_empty());
        let options = declared_options(&table.options)
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name} = {}", self.server.translate_option(name, value)?)));
        let parts =
            join(order.map(|order| format!("CLUSTERING ORDER BY ({order})")).into_iter().chain(options), " AND ");
        if parts.is_empty() { parts } else { format!(" WITH {parts}") }
    }

    pub(crate) fn add_columns(self, table: &str, columns: &[&ColumnSpec]) -> String {
        format!("ALTER TABLE {} ADD ({})", self.name(table), join(columns.iter().copied().map(column), ", "))
    }

    pub(crate) fn create_index(self, table: &TableSpec, index: &IndexSpec) -> String {
        let indexed = Quoted(&index.column);
        let is_collection = table.columns.iter().any(|column| column.name == index.column && column.ty.is_collection());
        let mut target = match index.target {
            IndexTarget::Whole if is_collection => format!("FULL({indexed})"),
            IndexTarget::Whole => indexed.to_string(),
            IndexTarget::Values => format!("VALUES({indexed})"),
            IndexTarget::Keys => format!("KEYS({indexed})"),
            IndexTarget::Entries => format!("ENTRIES({indexed})"),
        };
        if self.server.is_local(index) {
            target = format!("({}), {target}", column_list(table.partition_key()));
        }
        let name = index.name_on(&table.name);
        format!("CREATE INDEX IF NOT EXISTS {} ON {} ({target})", Quoted(&name), self.name(&table.name))
    }

    /// Sets options that are already translated for the server. `kind` is `TABLE` or `MATERIALIZED VIEW`.
    pub(crate) fn set_options(self, kind: &str, name: &str, options: &[(&str, OptionValue)]) -> String {
        let options = join(options.iter().map(|(option, value)| format!("{option} = {value}")), " AND ");
        format!("ALTER {kind} {} WITH {options}", self.name(name))
    }

    pub(crate) fn drop_column(self, table: &str, column: &str) -> String {
        format!("ALTER TABLE {} DROP {}", self.name(table), Quoted(column))
    }

    /// `kind` is `TABLE`, `MATERIALIZED VIEW`, `INDEX` or `TYPE`.
    pub(crate) fn drop(self, kind: &str, name: &str) -> String {
        format!("DROP {kind} IF EXISTS {}", self.name(name))
    }
}

fn field(name: &str, ty: &CqlType) -> String {
    format!("{} {}", Quoted(name), ty.frozen())
}

fn column(column: &ColumnSpec) -> String {
    let kind = if column.kind == ColumnKind::Static { " STATIC" } else { "" };
    format!("{} {}{kind}", Quoted(&column.name), column.type_text())
}

fn primary_key(table: &TableSpec) -> String {
    let clustering = table.clustering_key().iter().map(|column| format!(", {}", Quoted(&column.name)));
    format!("PRIMARY KEY (({}){})", column_list(table.partition_key()), join(clustering, ""))
}
