//! The schema that a program declares.

use std::collections::BTreeSet;

use super::diff::Context;
use super::stored::Stored;
use super::wanted::Wanted;
use super::{Dialect, Plan, Settings, diff};
use crate::error::Result;
use crate::model::{Table, View};
use crate::spec::{TableSpec, name};

/// The tables and views that a program needs and, through their columns, its user-defined types.
///
/// Applying a schema only adds. To drop something or to change a table option, name it here, with methods such as
/// [`drop_column`](Self::drop_column). Once that is done, naming it again does nothing.
///
/// ```
/// use charybdis_core::model::{ColumnKind, ColumnSpec, CqlType, TableSpec};
/// use charybdis_core::schema::{Dialect, Schema};
///
/// let tags = TableSpec::new("tags").column(ColumnSpec::new("name", CqlType::Text, ColumnKind::PartitionKey));
/// assert_eq!(
///     Schema::new().spec(tags).to_cql(Some("shop"), Dialect::Scylla)?,
///     "CREATE TABLE IF NOT EXISTS \"shop\".\"tags\" (\"name\" text, PRIMARY KEY ((\"name\")));\n"
/// );
/// # Ok::<(), charybdis_core::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Schema {
    pub(super) tables: Vec<TableSpec>,
    pub(super) removals: BTreeSet<Removal>,
    /// Each is a table and one of its options.
    pub(super) option_changes: BTreeSet<(String, String)>,
}

/// Something that the user asks to drop. They sort so that what depends on another comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Removal {
    View(String),
    Index(String),
    Column(String, String),
    Table(String),
    Type(String),
}

impl Schema {
    /// Starts an empty schema.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table, with its types, indexes and lookups.
    pub fn table<T: Table>(self) -> Self {
        self.spec(T::spec())
    }

    /// Adds a table under another name. Its indexes are named after it, since two tables cannot share an index name.
    pub fn table_named<T: Table>(self, name: impl Into<String>) -> Self {
        self.spec(Self::renamed(T::spec(), name.into()))
    }

    pub(crate) fn renamed(mut spec: TableSpec, name: String) -> TableSpec {
        if spec.name != name {
            spec.indexes.iter_mut().for_each(|index| index.name = None);
        }
        spec.named(name)
    }

    /// Adds a materialized view and its base table.
    pub fn view<V: View>(self) -> Self {
        self.spec(V::spec())
    }

    /// Adds a table or a view that was described by hand.
    pub fn spec(mut self, spec: TableSpec) -> Self {
        self.tables.push(spec);
        self
    }

    /// Drops a column that no struct has any more, with its data. Every running version must have stopped using it.
    pub fn drop_column(self, table: impl Into<String>, column: impl Into<String>) -> Self {
        self.without(Removal::Column(table.into(), column.into()))
    }

    /// Drops a secondary index that is no longer declared.
    pub fn drop_index(self, index: impl Into<String>) -> Self {
        self.without(Removal::Index(index.into()))
    }

    /// Drops a materialized view that is no longer declared.
    pub fn drop_view(self, view: impl Into<String>) -> Self {
        self.without(Removal::View(view.into()))
    }

    /// Drops a table that is no longer declared, with its data. The table of a lookup is dropped by its own name.
    pub fn drop_table(self, table: impl Into<String>) -> Self {
        self.without(Removal::Table(table.into()))
    }

    /// Drops a user-defined type that nothing uses any more.
    pub fn drop_type(self, udt: impl Into<String>) -> Self {
        self.without(Removal::Type(udt.into()))
    }

    fn without(mut self, removal: Removal) -> Self {
        self.removals.insert(removal);
        self
    }

    /// Sets an option of an existing table or view to what its struct declares, where the two differ.
    ///
    /// `option` is its name in `#[cql(..)]` or in CQL, such as `default_ttl` or `compaction`. Remove the call once it has
    /// run: while it stays, each start undoes whatever else the option was set to.
    pub fn alter_option(mut self, table: impl Into<String>, option: impl AsRef<str>) -> Self {
        let option = match option.as_ref().trim().to_ascii_lowercase().as_str() {
            "default_ttl" => "default_time_to_live".to_owned(),
            "gc_grace" => "gc_grace_seconds".to_owned(),
            other => other.to_owned(),
        };
        self.option_changes.insert((table.into(), option));
        self
    }

    /// The statements that create this schema in an empty keyspace, one a line. It needs no server. Without a keyspace,
    /// the names are unqualified.
    ///
    /// # Errors
    /// [`InvalidRequest`](crate::ErrorKind::InvalidRequest) if a name or a spec is not valid, or two of them conflict;
    /// [`Schema`](crate::ErrorKind::Schema) if two objects would take the same name.
    pub fn to_cql(&self, keyspace: Option<&str>, dialect: Dialect) -> Result<String> {
        Ok(self.creation(keyspace, dialect)?.to_cql())
    }

    /// The plan for an empty keyspace.
    pub(crate) fn creation(&self, keyspace: Option<&str>, dialect: Dialect) -> Result<Plan> {
        keyspace.iter().try_for_each(|keyspace| name::validate("keyspace", keyspace))?;
        let (server, settings) = (dialect.server(), Settings::default());
        let context = Context { server: &server, keyspace: keyspace.unwrap_or_default(), settings: &settings };
        diff::diff(context, &Wanted::new(self)?, Stored::empty()).unblocked()
    }
}
