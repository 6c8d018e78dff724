//! A table as data.

use std::collections::BTreeMap;

use super::cql_type::CqlType;
use super::name;

/// A table or a materialized view, as a derive describes it or as you build it by hand.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TableSpec {
    /// Its name in the keyspace.
    pub name: String,
    /// The partition key's columns, then the clustering key's, then the rest.
    pub columns: Vec<ColumnSpec>,
    /// Its secondary indexes.
    pub indexes: Vec<IndexSpec>,
    /// Its lookup tables.
    pub lookups: Vec<LookupSpec>,
    /// The options that it declares.
    pub options: TableOptions,
    /// Whether its rows are declared never to have a TTL.
    pub never_expires: bool,
    /// For a materialized view, the table that it is a view of.
    pub base: Option<Box<TableSpec>>,
    /// For a materialized view, the CQL of its `WHERE` beyond the `IS NOT NULL` of each key column.
    pub filter: Option<String>,
    /// The columns, or the table, that an earlier version had and that nothing here is a new name for.
    pub removed: Vec<String>,
}

/// A column of a table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnSpec {
    /// Its name in the table.
    pub name: String,
    /// Its type.
    pub ty: CqlType,
    /// Its role in the table.
    pub kind: ColumnKind,
    /// Whether a collection or user-defined type is stored as one value. False for every other type.
    pub frozen: bool,
    /// What a stored null reads as.
    pub when_null: WhenNull,
    /// For a static column, whether its value expires. If the struct does not say, it never does.
    pub expires: Option<bool>,
}

/// A column's role in its table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// Part of the partition key.
    PartitionKey,
    /// Part of the clustering key.
    Clustering(Order),
    /// Stored once for each partition.
    Static,
    /// Stored in each row.
    Regular,
}

/// The direction of a clustering column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Smallest first.
    Asc,
    /// Greatest first.
    Desc,
}

/// What a stored null reads as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenNull {
    /// An error: the field is required.
    Error,
    /// `None`, an empty collection or a zero counter.
    Empty,
    /// The field's `#[cql(default)]`.
    Default,
}

/// A secondary index.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexSpec {
    /// Its name, if it is not to be named after its table and column.
    pub name: Option<String>,
    /// The indexed column.
    pub column: String,
    /// The indexed part of that column.
    pub target: IndexTarget,
    /// Whether it is one of ScyllaDB's local indexes, which are searched within a partition.
    pub local: bool,
}

/// The part of a column that an index covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexTarget {
    /// The value as a whole, for anything but an unfrozen collection.
    Whole,
    /// The elements of a list or set, or the values of a map.
    Values,
    /// The keys of a map.
    Keys,
    /// The key and value pairs of a map.
    Entries,
}

impl IndexTarget {
    /// The type that holds all that the index covers of a column of this type.
    pub(crate) fn part_of(self, ty: &CqlType) -> &CqlType {
        match (self, ty) {
            (Self::Keys, CqlType::Map(part, _)) | (Self::Values, CqlType::Map(_, part)) => part,
            _ => ty,
        }
    }

    /// Why an index on a column of this type would not find its rows.
    pub(crate) fn flaw_on(self, ty: &CqlType) -> Option<&'static str> {
        match self.part_of(ty) {
            CqlType::Vector(..) => Some("a vector can be searched only by nearness, which needs raw CQL"),
            part if part.holds(&|ty| *ty == CqlType::Decimal) => {
                Some("it holds a decimal, and 1.0 would not be found under 1.00; index a whole number instead")
            }
            _ => None,
        }
    }
}

/// A lookup table: pointers to a table's rows under another key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LookupSpec {
    /// Its name, such as `by_email`. Its table is named after the base table and this.
    pub name: String,
    /// The columns of its key.
    pub columns: Vec<String>,
}

/// The options that a table declares. What is `None` is left to the server and never compared.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct TableOptions {
    /// `default_time_to_live`, in seconds.
    pub default_ttl: Option<u32>,
    /// `gc_grace_seconds`.
    pub gc_grace: Option<u32>,
    /// `comment`.
    pub comment: Option<String>,
    /// `compaction`: `class` and its sub-options.
    pub compaction: Option<BTreeMap<String, String>>,
    /// `compression`: `class` and its sub-options, translated for the server. An empty map turns compression off.
    pub compression: Option<BTreeMap<String, String>>,
    /// `caching`: `keys` and `rows_per_partition`.
    pub caching: Option<BTreeMap<String, String>>,
    /// ScyllaDB's `cdc`: `enabled` and its sub-options.
    pub cdc: Option<BTreeMap<String, String>>,
}

impl TableSpec {
    /// Starts a table with no columns.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            columns: Vec::new(),
            indexes: Vec::new(),
            lookups: Vec::new(),
            options: TableOptions::default(),
            never_expires: false,
            base: None,
            filter: None,
            removed: Vec::new(),
        }
    }

    /// Adds a column. Key columns make up their key in the order in which they are added.
    #[must_use]
    pub fn column(mut self, column: ColumnSpec) -> Self {
        let rank = |column: &ColumnSpec| match column.kind {
            ColumnKind::PartitionKey => 0,
            ColumnKind::Clustering(_) => 1,
            ColumnKind::Static | ColumnKind::Regular => 2,
        };
        let index = self.columns.partition_point(|earlier| rank(earlier) <= rank(&column));
        self.columns.insert(index, column);
        self
    }

    /// Adds a secondary index.
    #[must_use]
    pub fn index(mut self, index: IndexSpec) -> Self {
        self.indexes.push(index);
        self
    }

    /// Adds a lookup table.
    #[must_use]
    pub fn lookup(mut self, name: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.lookups.push(LookupSpec { name: name.into(), columns: columns.into_iter().map(Into::into).collect() });
        self
    }

    /// Gives the same table under another name.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// The partition key's columns.
    pub fn partition_key(&self) -> &[ColumnSpec] {
        &self.columns[..self.columns.partition_point(|column| column.kind == ColumnKind::PartitionKey)]
    }

    /// The clustering key's columns.
    pub fn clustering_key(&self) -> &[ColumnSpec] {
        self.primary_key().get(self.partition_key().len()..).unwrap_or_default()
    }

    /// The partition key's columns, then the clustering key's.
    pub fn primary_key(&self) -> &[ColumnSpec] {
        &self.columns[..self.columns.partition_point(ColumnSpec::is_key)]
    }

    /// The index of the column with this name.
    pub(crate) fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|candidate| candidate.name == column)
    }

    /// The tables that are kept beside this one: that of each lookup.
    pub(crate) fn side_tables(&self) -> impl Iterator<Item = TableSpec> {
        self.lookups.iter().map(|lookup| lookup.table(self))
    }

    pub(crate) fn is_counter_table(&self) -> bool {
        self.columns.iter().any(|column| column.ty == CqlType::Counter)
    }
}

impl ColumnSpec {
    /// Describes a column. Keys are required and the rest may be null. A user-defined type is frozen, and so is a
    /// collection in a key.
    pub fn new(name: impl Into<String>, ty: CqlType, kind: ColumnKind) -> Self {
        let mut column = Self { name: name.into(), ty, kind, frozen: false, when_null: WhenNull::Empty, expires: None };
        column.frozen = matches!(column.ty, CqlType::Udt(_)) || (column.is_key() && column.ty.is_collection());
        if column.is_key() {
            column.when_null = WhenNull::Error;
        }
        column
    }

    /// Whether the column is part of the primary key.
    pub fn is_key(&self) -> bool {
        matches!(self.kind, ColumnKind::PartitionKey | ColumnKind::Clustering(_))
    }

    /// Whether the server stores each element or field as a cell of its own.
    #[inline]
    pub(crate) fn is_multi_cell(&self) -> bool {
        self.ty.is_freezable() && !self.frozen
    }

    /// The column's type in DDL syntax.
    pub(crate) fn type_text(&self) -> String {
        if self.frozen { self.ty.frozen() } else { self.ty.to_string() }
    }
}

impl IndexSpec {
    /// Describes a global index.
    pub fn new(column: impl Into<String>, target: IndexTarget) -> Self {
        Self { name: None, column: column.into(), target, local: false }
    }

    /// The name that the index is created under.
    pub(crate) fn name_on(&self, table: &str) -> String {
        let part = match self.target {
            IndexTarget::Whole | IndexTarget::Values => "",
            IndexTarget::Keys => "_keys",
            IndexTarget::Entries => "_entries",
        };
        let scope = if self.local { "_local" } else { "" };
        self.name.clone().unwrap_or_else(|| name::derived(&format!("{table}_{}{part}{scope}_idx", self.column)))
    }
}

impl LookupSpec {
    /// A constant in each pointer's partition key, since the server refuses an empty text or blob as a whole key.
    pub(crate) const PADDING_COLUMN: &'static str = "charybdis_padding";
    /// A cell in each pointer, whose write time tells a sweep the pointer's age.
    pub(crate) const WRITTEN_COLUMN: &'static str = "charybdis_written";
    /// What the comment of a lookup's table begins with.
    pub(crate) const COMMENT_PREFIX: &'static str = "charybdis lookup of ";

    /// The comment of a lookup's table: which table it points into, and whether at every row.
    pub(crate) fn comment(base: &str, is_filled: bool) -> String {
        format!("{}{base}{}", Self::COMMENT_PREFIX, if is_filled { ": filled" } else { "" })
    }

    /// The table that holds this lookup's pointers into `base`.
    pub(crate) fn table(&self, base: &TableSpec) -> TableSpec {
        let copy = |column: &ColumnSpec, kind| ColumnSpec::new(&column.name, column.ty.clone(), kind);
        let key = self.columns.iter().filter_map(|name| base.columns.iter().find(|column| column.name == *name));
        let rest = base.primary_key().iter().filter(|column| !self.columns.contains(&column.name));
        let mut table = TableSpec::new(name::derived(&format!("{}_{}", base.name, self.name)));
        table.columns = key
            .map(|column| copy(column, ColumnKind::PartitionKey))
            .chain([ColumnSpec::new(Self::PADDING_COLUMN, CqlType::Boolean, ColumnKind::PartitionKey)])
            .chain(rest.map(|column| copy(column, ColumnKind::Clustering(Order::Asc))))
            .chain([ColumnSpec::new(Self::WRITTEN_COLUMN, CqlType::Boolean, ColumnKind::Regular)])
            .collect();
        table.never_expires = true;
        table
    }
}
