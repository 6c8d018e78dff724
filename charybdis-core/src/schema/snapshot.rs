//! A declared schema as a file, against which later versions are checked with no server.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::declared::Schema;
use super::diff::{Context, diff};
use super::plan::Plan;
use super::stored::{Stored, StoredColumn, StoredTable, StoredType, StoredView};
use super::wanted::Wanted;
use super::{Dialect, Settings};
use crate::cql::ServerInfo;
use crate::cql::ddl::{OptionValue, declared_options};
use crate::cql::stored_index::StoredIndex;
use crate::error::{Error, Result};
use crate::spec::{ColumnKind, CqlType, IndexSpec, IndexTarget, Order, TableSpec, WhenNull};

const FORMAT: u64 = 1;

// Maps are sorted, so that reordering structs or fields leaves the file as it is.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    charybdis_snapshot: u64,
    types: BTreeMap<String, BTreeMap<String, Member>>,
    tables: BTreeMap<String, Table>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    view_of: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    filter: Option<String>,
    partition_key: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    clustering_key: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    never_expires: bool,
    columns: BTreeMap<String, Member>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    indexes: BTreeMap<String, Index>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    options: BTreeMap<String, OptionValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    r#type: String,
    #[serde(default, skip_serializing_if = "is_false")]
    required: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    r#static: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    descending: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Index {
    column: String,
    #[serde(with = "Target")]
    target: IndexTarget,
    #[serde(default, skip_serializing_if = "is_false")]
    local: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "IndexTarget", rename_all = "lowercase")]
enum Target {
    Whole,
    Values,
    Keys,
    Entries,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Schema {
    /// This schema as the text of a snapshot file: versioned JSON, sorted by name. Commit it with each release.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if a spec is not valid, or two of them conflict.
    pub fn snapshot(&self) -> Result<String> {
        let wanted = Wanted::new(self)?;
        let types = wanted.types.iter().map(|udt| {
            let fields = udt.fields.iter().map(|field| {
                (field.name.clone(), Member::new(field.ty.frozen(), ColumnKind::Regular, field.when_null))
            });
            (udt.name.clone(), fields.collect())
        });
        let tables = wanted.tables.iter().map(|table| (table.spec.name.clone(), Table::new(&table.spec)));
        let file = File { charybdis_snapshot: FORMAT, types: types.collect(), tables: tables.collect() };
        let text = serde_json::to_string_pretty(&file);
        Ok(text.map_err(|error| Error::invalid(format!("cannot write the snapshot: {error}")))? + "\n")
    }

    /// Checks, with no server, that this schema can replace the one in a [snapshot](Self::snapshot) file while both
    /// versions run. Gives the plan from that one to this.
    ///
    /// Beyond what [`migrate`](crate::Database::migrate) refuses, it catches a required field that was removed and an
    /// optional one that became required, neither of which a server can see, and a field or table that may be another
    /// one renamed.
    ///
    /// # Errors
    /// - [`Schema`](crate::ErrorKind::Schema) for a breaking change; [`Error::plan`] has them all.
    /// - [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if the file cannot be read or is not a snapshot.
    pub fn check_against(&self, snapshot: impl AsRef<Path>) -> Result<Plan> {
        let path = snapshot.as_ref();
        let (server, settings) = (Dialect::Scylla.server(), Settings::default());
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
        let stored = text
            .and_then(|text| parse(&text, &server))
            .map_err(|cause| Error::invalid(format!("cannot read the snapshot {}: {cause}", path.display())))?;
        diff(Context { server: &server, keyspace: "", settings: &settings }, &Wanted::new(self)?, stored).unblocked()
    }
}

pub(super) fn parse(text: &str, server: &ServerInfo) -> Result<Stored, String> {
    #[derive(Deserialize)]
    struct Header {
        charybdis_snapshot: u64,
    }
    let text = text.trim_start_matches('\u{feff}');
    let format = serde_json::from_str::<Header>(text).map_err(|error| error.to_string())?.charybdis_snapshot;
    if format != FORMAT {
        return Err(format!("it has format {format}, and this version of charybdis-core reads format {FORMAT}"));
    }
    let file: File = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let mut stored = Stored { is_snapshot: true, ..Stored::empty() };
    for (name, fields) in file.types {
        let fields = fields.into_iter().map(|(name, field)| field.into_stored(name, ColumnKind::Regular));
        stored.types.insert(name, fields.collect::<Result<_, _>>()?);
    }
    for (name, mut table) in file.tables {
        for (index, Index { column, target, local }) in std::mem::take(&mut table.indexes) {
            let spec = Some(IndexSpec { local, ..IndexSpec::new(column, target) });
            stored.indexes.push(StoredIndex { name: index, table: name.clone(), spec, is_exact: true });
        }
        let table = table.into_stored(server).map_err(|cause| format!("in `{name}`, {cause}"))?;
        stored.tables.insert(name, table);
    }
    Ok(stored)
}

impl Table {
    fn new(spec: &TableSpec) -> Self {
        let columns =
            spec.columns.iter().map(|it| (it.name.clone(), Member::new(it.type_text(), it.kind, it.when_null)));
        let indexes = spec.indexes.iter().map(|index| {
            (
                index.name_on(&spec.name),
                Index { column: index.column.clone(), target: index.target, local: index.local },
            )
        });
        Self {
            view_of: spec.base.as_ref().map(|base| base.name.clone()),
            filter: spec.filter.clone(),
            partition_key: spec.partition_key().iter().map(|column| column.name.clone()).collect(),
            clustering_key: spec.clustering_key().iter().map(|column| column.name.clone()).collect(),
            never_expires: spec.never_expires,
            columns: columns.collect(),
            indexes: indexes.collect(),
            options: declared_options(&spec.options)
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        }
    }

    fn into_stored(mut self, server: &ServerInfo) -> Result<StoredTable, String> {
        let partition = self.partition_key.into_iter().map(|name| (name, ColumnKind::PartitionKey));
        let clustering = self.clustering_key.into_iter().map(|name| (name, ColumnKind::Clustering(Order::Asc)));
        let mut columns = Vec::new();
        for (name, kind) in partition.chain(clustering) {
            let member = self.columns.remove(&name).ok_or_else(|| format!("key `{name}` is not among the columns"))?;
            columns.push(member.into_stored(name, kind)?);
        }
        for (name, member) in self.columns {
            columns.push(member.into_stored(name, ColumnKind::Regular)?);
        }
        let translated = |(name, value): (String, _)| server.translate_option(&name, value).map(|value| (name, value));
        Ok(StoredTable {
            has_counters: columns.iter().any(|column| column.ty.is(&CqlType::Counter)),
            options: self.options.into_iter().filter_map(translated).collect(),
            view: self.view_of.map(|base| StoredView {
                base,
                selects_all: false,
                where_clause: self.filter.unwrap_or_default(),
            }),
            never_expires: Some(self.never_expires),
            dropped: Vec::new(),
            columns,
        })
    }
}

impl Member {
    fn new(r#type: String, kind: ColumnKind, when_null: WhenNull) -> Self {
        let (r#static, descending) = (kind == ColumnKind::Static, kind == ColumnKind::Clustering(Order::Desc));
        Self { r#type, required: when_null == WhenNull::Error, r#static, descending }
    }

    fn into_stored(self, name: String, key_kind: ColumnKind) -> Result<StoredColumn, String> {
        let kind = match key_kind {
            ColumnKind::Clustering(_) if self.descending => ColumnKind::Clustering(Order::Desc),
            ColumnKind::Regular if self.r#static => ColumnKind::Static,
            other => other,
        };
        let ty = StoredType::new(self.r#type);
        match ty.parsed {
            Some(_) => Ok(StoredColumn { name, kind, ty, required: Some(self.required) }),
            None => Err(format!("`{name}` has the unknown type {:?}", ty.text)),
        }
    }
}
