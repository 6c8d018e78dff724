//! A schema that exists: on a server, or in a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use super::type_text;
use crate::cql::ddl::OptionValue;
use crate::cql::stored_index::StoredIndex;
use crate::exec::readiness::BuildRecord;
use crate::spec::{ColumnKind, CqlType, Datacenter, LookupSpec};

/// The contents of a keyspace, without what the server keeps there for itself.
#[derive(Debug, Clone, Default)]
pub(super) struct Stored {
    /// `None` if the keyspace is missing.
    pub keyspace: Option<StoredKeyspace>,
    /// A keyspace whose name differs from the missing one's only in letter case.
    pub namesake: Option<String>,
    /// The cluster's datacenters, by name.
    pub datacenters: BTreeMap<String, Datacenter>,
    /// Tables and views.
    pub tables: BTreeMap<String, StoredTable>,
    pub types: BTreeMap<String, Vec<StoredColumn>>,
    pub indexes: Vec<StoredIndex>,
    /// The names of the server's own tables and views.
    pub hidden: BTreeSet<String>,
    /// The comment of the lease's table, if that exists.
    pub lease_comment: Option<String>,
    pub has_ledger: bool,
    /// One for each view, those that hold indexes included.
    pub build_records: Vec<BuildRecord>,
    /// Whether this is what an earlier version declared, rather than what a server has.
    pub is_snapshot: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct StoredKeyspace {
    pub replication: BTreeMap<String, String>,
    /// ScyllaDB's other form of the replication, in which `dc:0` names the first rack of `dc`.
    pub rack_lists: BTreeMap<String, String>,
    pub tablets: bool,
}

impl StoredKeyspace {
    pub(super) fn lists_racks_in(&self, datacenter: &str) -> bool {
        self.rack_lists.contains_key(&format!("{datacenter}:0"))
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct StoredTable {
    /// The partition key's columns, then the clustering key's, then the rest.
    pub columns: Vec<StoredColumn>,
    pub dropped: Vec<DroppedColumn>,
    /// Under their CQL names, in the server's syntax.
    pub options: BTreeMap<String, OptionValue>,
    pub has_counters: bool,
    pub view: Option<StoredView>,
    /// Whether it was declared `never_expires`; only a snapshot knows.
    pub never_expires: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct StoredView {
    pub base: String,
    /// Whether it was made by `SELECT *`, and so gains each new column of its base.
    pub selects_all: bool,
    pub where_clause: String,
}

/// A column of a table, or a field of a type.
#[derive(Debug, Clone)]
pub(super) struct StoredColumn {
    pub name: String,
    pub kind: ColumnKind,
    pub ty: StoredType,
    /// Whether the version that declared it cannot read a null; only a snapshot knows.
    pub required: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct DroppedColumn {
    pub name: String,
    pub ty: StoredType,
    /// `None` where the server does not record it.
    pub was_static: Option<bool>,
}

#[derive(Debug, Clone)]
pub(super) struct StoredType {
    pub text: String,
    /// `None` for a type unknown here, such as a custom Java class.
    pub parsed: Option<CqlType>,
    pub frozen: bool,
}

impl StoredType {
    pub(super) fn new(text: String) -> Self {
        let (parsed, frozen) = type_text::parse(&text).unzip();
        Self { text, parsed, frozen: frozen.unwrap_or_default() }
    }

    /// Whether this is that type, frozen or not.
    pub(super) fn is(&self, ty: &CqlType) -> bool {
        self.parsed.as_ref().is_some_and(|parsed| type_text::same(parsed, ty))
    }
}

impl StoredColumn {
    pub(super) fn is_key(&self) -> bool {
        matches!(self.kind, ColumnKind::PartitionKey | ColumnKind::Clustering(_))
    }
}

impl StoredTable {
    pub(super) fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub(super) fn primary_key(&self) -> impl Iterator<Item = &StoredColumn> {
        self.columns.iter().filter(|column| column.is_key())
    }

    pub(super) fn comment(&self) -> &str {
        if let Some(OptionValue::Text(comment)) = self.options.get("comment") { comment } else { "" }
    }

    /// In seconds, where 0 is none.
    pub(super) fn default_ttl(&self) -> i64 {
        if let Some(OptionValue::Number(seconds)) = self.options.get("default_time_to_live") { *seconds } else { 0 }
    }

    /// Whether it holds a lookup's pointers.
    pub(super) fn is_lookup(&self) -> bool {
        self.column(LookupSpec::PADDING_COLUMN).is_some_and(|column| column.kind == ColumnKind::PartitionKey)
    }

    /// `table` or `view`.
    pub(super) fn noun(&self) -> &'static str {
        if self.view.is_some() { "view" } else { "table" }
    }
}

impl Stored {
    /// A keyspace with nothing in it.
    pub(super) fn empty() -> Self {
        Self { keyspace: Some(StoredKeyspace::default()), ..Self::default() }
    }

    pub(super) fn views_of<'a>(&'a self, base: &'a str) -> impl Iterator<Item = (&'a String, &'a StoredTable)> {
        self.tables.iter().filter(move |(_, table)| table.view.as_ref().is_some_and(|view| view.base == base))
    }

    pub(super) fn indexes_of<'a>(&'a self, table: &'a str) -> impl Iterator<Item = &'a StoredIndex> {
        self.indexes.iter().filter(move |index| index.table == table)
    }

    /// Whether a column holds the user-defined type, at any depth.
    pub(super) fn holds(&self, column: &StoredColumn, udt: &str) -> bool {
        column.ty.parsed.as_ref().is_some_and(|ty| self.type_holds(ty, udt))
    }

    pub(super) fn type_holds(&self, ty: &CqlType, udt: &str) -> bool {
        let (mut pending, mut seen) = (vec![ty], BTreeSet::new());
        while let Some(ty) = pending.pop() {
            match ty {
                CqlType::Udt(inner) if inner.name == udt => return true,
                CqlType::Udt(inner) if seen.insert(&inner.name) => {
                    pending
                        .extend(self.types.get(&inner.name).into_iter().flatten().flat_map(|field| &field.ty.parsed));
                }
                other => pending.extend(type_text::parameters(other)),
            }
        }
        false
    }
}
