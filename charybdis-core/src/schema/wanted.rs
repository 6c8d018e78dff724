//! A declared schema, checked, and with its types and side tables listed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::declared::{Removal, Schema};
use super::{lease, ledger, type_text};
use crate::cql::ddl::{OptionValue, declared_options};
use crate::error::{Error, Result};
use crate::spec::{CqlType, TableOptions, TableSpec, UdtSpec};

/// Everything that must exist, each thing once and after whatever it needs.
pub(super) struct Wanted<'a> {
    pub types: Vec<Arc<UdtSpec>>,
    pub tables: Vec<WantedTable>,
    pub removals: &'a BTreeSet<Removal>,
    option_changes: &'a BTreeSet<(String, String)>,
    pub bookkeeping: Vec<Bookkeeping>,
}

/// Something of our own that takes DDL, and so goes the way of every other change.
pub(super) enum Bookkeeping {
    Ledger,
    /// The mark on a view that is built.
    BuiltView(String),
    /// The mark on a lookup's table that points at every row of its base table.
    FilledLookup {
        table: String,
        base: String,
    },
}

/// A table, a view, or the table of a lookup.
pub(super) struct WantedTable {
    pub spec: TableSpec,
    pub lookup: Option<LookupOf>,
}

impl WantedTable {
    /// The default TTL that a user's table declares, where `never_expires` declares 0.
    pub(super) fn lifetime(&self) -> Option<u32> {
        let lifetime = self.spec.options.default_ttl.or(self.spec.never_expires.then_some(0));
        lifetime.filter(|_| self.lookup.is_none() && self.spec.base.is_none() && !self.spec.is_counter_table())
    }

    /// The options that an existing table should have.
    pub(super) fn options(&self) -> Vec<(&'static str, OptionValue)> {
        declared_options(&TableOptions { default_ttl: self.lifetime(), ..self.spec.options.clone() })
    }
}

#[derive(PartialEq)]
pub(super) struct LookupOf {
    pub base: String,
    pub name: String,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(schema: &'a Schema) -> Result<Self> {
        let Schema { tables, removals, option_changes } = schema;
        let mut wanted =
            Self { types: Vec::new(), tables: Vec::new(), removals, option_changes, bookkeeping: Vec::new() };
        for spec in tables.iter().flat_map(|spec| spec.base.as_deref().into_iter().chain([spec])) {
            spec.validate()?;
            spec.columns.iter().try_for_each(|column| wanted.add_types(&column.ty))?;
            // A lookup comes first, so that no row is written before its pointers can be.
            for lookup in &spec.lookups {
                let of = LookupOf { base: spec.name.clone(), name: lookup.name.clone() };
                wanted.add_table(lookup.table(spec), Some(of))?;
            }
            wanted.add_table(spec.clone(), None)?;
        }
        removals.iter().try_for_each(|removal| wanted.check_removal(removal))?;
        option_changes.iter().try_for_each(|(table, option)| wanted.check_option_change(table, option))?;
        Ok(wanted)
    }

    pub(super) fn table(&self, name: &str) -> Option<&TableSpec> {
        self.tables.iter().map(|table| &table.spec).find(|spec| spec.name == name)
    }

    /// Whether the user has named this option of this table to be changed.
    pub(super) fn alters(&self, table: &str, option: &str) -> bool {
        self.option_changes.contains(&(table.to_owned(), option.to_owned()))
    }

    fn add_table(&mut self, spec: TableSpec, lookup: Option<LookupOf>) -> Result<()> {
        let name = &spec.name;
        if name == lease::TABLE || name == ledger::TABLE {
            return Err(Error::invalid(format!("the table name `{name}` is reserved; choose another")));
        }
        match self.tables.iter().find(|earlier| earlier.spec.name == *name) {
            None => self.tables.push(WantedTable { spec, lookup }),
            Some(earlier) if earlier.spec == spec && earlier.lookup == lookup => {}
            Some(_) => {
                let message = format!("two different tables, views or lookups are named `{name}`; rename one");
                return Err(Error::invalid(message));
            }
        }
        Ok(())
    }

    fn add_types(&mut self, ty: &CqlType) -> Result<()> {
        let CqlType::Udt(udt) = ty else {
            return type_text::parameters(ty).into_iter().try_for_each(|inner| self.add_types(inner));
        };
        udt.fields.iter().try_for_each(|field| self.add_types(&field.ty))?;
        match self.types.iter().find(|earlier| earlier.name == udt.name) {
            None => self.types.push(Arc::clone(udt)),
            Some(earlier) if earlier == udt => {}
            Some(_) => return Err(Error::invalid(format!("two different types are named `{}`; rename one", udt.name))),
        }
        Ok(())
    }

    fn check_removal(&self, removal: &Removal) -> Result<()> {
        let mut specs = self.tables.iter().map(|table| &table.spec);
        let is_declared = match removal {
            Removal::View(name) | Removal::Table(name) => self.table(name).is_some(),
            Removal::Index(name) => {
                specs.any(|spec| spec.indexes.iter().any(|index| index.name_on(&spec.name) == *name))
            }
            Removal::Column(table, column) => self.table(table).is_some_and(|spec| spec.position(column).is_some()),
            Removal::Type(name) => self.types.iter().any(|udt| udt.name == *name),
        };
        match is_declared {
            true => Err(Error::invalid(format!("{removal} is both declared and to be dropped; remove one of the two"))),
            false => Ok(()),
        }
    }

    fn check_option_change(&self, table: &str, option: &str) -> Result<()> {
        let problem = match self.tables.iter().find(|it| it.spec.name == table).map(WantedTable::options) {
            Some(declared) if declared.iter().any(|(name, _)| *name == option) => return Ok(()),
            Some(_) => "it declares no such option, so there is no value to set",
            None => "the schema has no such table",
        };
        Err(Error::invalid(format!("cannot alter `{option}` of `{table}`: {problem}")))
    }
}

impl std::fmt::Display for Removal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::View(name) => write!(f, "view {name}"),
            Self::Index(name) => write!(f, "index {name}"),
            Self::Column(table, column) => write!(f, "column {table}.{column}"),
            Self::Table(name) => write!(f, "table {name}"),
            Self::Type(name) => write!(f, "type {name}"),
        }
    }
}
