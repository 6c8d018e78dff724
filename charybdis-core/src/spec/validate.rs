//! The rules that a table must keep on both servers. The derives check most of them at compile time as well.

use std::collections::HashSet;
use std::hash::Hash;

use super::cql_type::{CqlType, MAX_DIMENSIONS};
use super::name;
use super::table::{ColumnKind, ColumnSpec, IndexSpec, IndexTarget, LookupSpec, TableSpec, WhenNull};
use crate::error::{Error, Result};

/// Twenty years, the longest TTL that the servers accept.
pub(crate) const MAX_TTL_SECONDS: u32 = 630_720_000;

/// Returns an error with the formatted message if the condition holds.
macro_rules! refuse_if {
    ($is_broken:expr, $($message:tt)+) => {
        if $is_broken {
            return Err(Error::invalid(format!($($message)+)));
        }
    };
}

impl TableSpec {
    /// Checks the spec against the rules of CQL and of this library, with no server.
    ///
    /// # Errors
    /// Fails with [`InvalidRequest`](crate::ErrorKind::InvalidRequest) on the first broken rule, naming it.
    pub fn validate(&self) -> Result<()> {
        let what = if self.base.is_some() { "view" } else { "table" };
        name::validate(what, &self.name)?;
        within(what, &self.name, self.check_parts())
    }

    fn check_parts(&self) -> Result<()> {
        self.check_keys()?;
        self.columns.iter().try_for_each(|column| within("column", &column.name, self.check_column(column)))?;
        self.check_options()?;
        self.indexes.iter().try_for_each(|index| within("index on", &index.column, self.check_index(index)))?;
        self.lookups.iter().try_for_each(|lookup| within("lookup", &lookup.name, self.check_lookup(lookup)))?;
        no_repeats("column", self.columns.iter().map(|column| &column.name))?;
        no_repeats("index", self.indexes.iter().map(|index| IndexSpec { name: None, ..index.clone() }.name_on("")))
            .map_err(|_| Error::invalid("the same index is declared twice; remove one"))?;
        no_repeats("index", self.indexes.iter().map(|index| index.name_on(&self.name)))?;
        no_repeats("lookup", self.lookups.iter().map(|lookup| &lookup.name))?;
        self.base.as_deref().map_or(Ok(()), |base| self.check_view_of(base))
    }

    fn find(&self, name: &str) -> Result<&ColumnSpec> {
        let column = self.columns.iter().find(|column| column.name == name);
        column.ok_or_else(|| Error::invalid(format!("`{}` has no column `{name}`", self.name)))
    }

    fn check_keys(&self) -> Result<()> {
        let rank = |column: &ColumnSpec| (!column.is_key(), column.kind != ColumnKind::PartitionKey);
        refuse_if!(
            !self.columns.is_sorted_by_key(rank),
            "the partition key must come first, then the clustering key; add columns with `TableSpec::column`"
        );
        refuse_if!(self.partition_key().is_empty(), "it needs a partition key");
        Ok(())
    }

    fn check_column(&self, column: &ColumnSpec) -> Result<()> {
        let ty = &column.ty;
        refuse_if!(column.name.is_empty(), "a column needs a name");
        check_type(ty)?;
        refuse_if!(column.frozen && !ty.is_freezable(), "only a collection or a user-defined type can be frozen");
        if column.is_key() {
            refuse_if!(*ty == CqlType::Counter, "a key column cannot be a counter");
            refuse_if!(has_duration(ty), "a duration has no order, so it cannot be in a key");
            refuse_if!(column.is_multi_cell(), "a key column must be frozen");
        } else {
            refuse_if!(
                self.is_counter_table() && *ty != CqlType::Counter,
                "a table cannot mix counters with other columns; move the counters to a table of their own"
            );
        }
        if column.kind == ColumnKind::Static {
            refuse_if!(self.clustering_key().is_empty(), "a static column needs a table with a clustering key");
            refuse_if!(
                column.when_null != WhenNull::Empty,
                "a static column is null until it is written; make it an `Option` or a collection with no default"
            );
        }
        Ok(())
    }

    fn check_options(&self) -> Result<()> {
        let options = &self.options;
        if let Some(ttl @ 1..) = options.default_ttl {
            refuse_if!(ttl > MAX_TTL_SECONDS, "`default_ttl` is over the limit of {MAX_TTL_SECONDS} seconds");
            refuse_if!(self.is_counter_table(), "counters never expire; remove `default_ttl`");
            refuse_if!(self.base.is_some(), "a view's rows expire with its base table's; remove `default_ttl`");
            refuse_if!(self.never_expires, "it has both `default_ttl` and `never_expires`; remove one");
        }
        refuse_if!(self.filter.is_some() && self.base.is_none(), "only a view can have a `filter`");
        refuse_if!(options.cdc.is_some() && self.is_counter_table(), "a counter table cannot have `cdc`");
        refuse_if!(
            options.gc_grace.is_some_and(|seconds| i32::try_from(seconds).is_err()),
            "`gc_grace` is over the limit of {} seconds",
            i32::MAX
        );
        refuse_if!(
            options.compaction.as_ref().is_some_and(|compaction| !compaction.contains_key("class")),
            "`compaction` needs a `class`"
        );
        refuse_if!(
            options.compression.iter().any(|it| !it.contains_key("class") && it.keys().any(|key| key != "enabled")),
            "`compression` needs a `class` beside its other settings"
        );
        Ok(())
    }

    fn check_index(&self, index: &IndexSpec) -> Result<()> {
        let column = self.find(&index.column)?;
        index.name.as_deref().map_or(Ok(()), |name| name::validate("index", name))?;
        refuse_if!(self.base.is_some(), "a view cannot have an index");
        refuse_if!(self.is_counter_table(), "a counter table cannot have an index");
        refuse_if!(has_duration(&column.ty), "a duration cannot be indexed");
        index.target.flaw_on(&column.ty).map_or(Ok(()), |flaw| Err(Error::invalid(flaw)))?;
        refuse_if!(
            matches!(self.partition_key(), [only] if only == column),
            "the column is the whole partition key, which needs no index"
        );
        let fits = match (index.target, &column.ty) {
            (target, _) if !column.is_multi_cell() => target == IndexTarget::Whole,
            (IndexTarget::Whole, _) => false,
            (IndexTarget::Values, ty) => ty.is_collection(),
            (IndexTarget::Keys | IndexTarget::Entries, ty) => matches!(ty, CqlType::Map(..)),
        };
        refuse_if!(!fits, "`IndexTarget::{:?}` does not fit a column of type {}", index.target, column.type_text());
        refuse_if!(
            index.local
                && (column.is_multi_cell() || matches!(column.kind, ColumnKind::Static | ColumnKind::PartitionKey)),
            "a local index cannot cover a static column, the partition key or a collection's elements"
        );
        Ok(())
    }

    fn check_lookup(&self, lookup: &LookupSpec) -> Result<()> {
        refuse_if!(lookup.name.is_empty(), "a lookup needs a name");
        refuse_if!(self.base.is_some(), "a view cannot have a lookup");
        refuse_if!(self.is_counter_table(), "a counter table cannot have a lookup");
        refuse_if!(lookup.columns.is_empty(), "a lookup needs at least one column");
        for name in &lookup.columns {
            let column = self.find(name)?;
            refuse_if!(
                column.kind == ColumnKind::Static || column.ty.is_freezable() || has_duration(&column.ty),
                "column `{name}` cannot be static, a collection, a user-defined type or a duration"
            );
            refuse_if!(
                column.when_null == WhenNull::Default,
                "column `{name}` has a default, and the nulls that read as it would not be found; make it an `Option`"
            );
            refuse_if!(
                column.ty.has_several_encodings(),
                "column `{name}` holds a decimal, a float or a user-defined type, whose equal values can differ as \
                 stored; look up a whole number or a text instead"
            );
        }
        refuse_if!(
            self.partition_key().iter().any(|column| column.ty.holds(&|ty| *ty == CqlType::Decimal)),
            "the partition key holds a decimal, so the rows 1.0 and 1.00 would share a pointer; key by a whole number"
        );
        no_repeats("column", &lookup.columns)?;
        no_repeats("column", lookup.table(self).columns.iter().map(|column| &column.name))
    }

    fn check_view_of(&self, base: &TableSpec) -> Result<()> {
        base.validate()?;
        refuse_if!(base.base.is_some(), "its base `{}` is a view; name that view's table instead", base.name);
        refuse_if!(base.is_counter_table(), "a counter table cannot have a view");
        refuse_if!(base.options.gc_grace == Some(0), "a table with a `gc_grace` of 0 cannot have a view");
        refuse_if!(base.name == self.name, "it has its base table's name; give it another");
        refuse_if!(self.options.cdc.is_some(), "a view cannot have `cdc`; put it on the base table");
        for column in &self.columns {
            let (name, stored) = (&column.name, base.find(&column.name)?);
            refuse_if!(
                stored.kind == ColumnKind::Static || column.kind == ColumnKind::Static,
                "column `{name}` is static, which a view cannot hold; remove the field"
            );
            refuse_if!(
                column.type_text() != stored.type_text(),
                "column `{name}` is {} here but {} in the base table",
                column.type_text(),
                stored.type_text()
            );
        }
        let in_key = |table: &Self, column: &ColumnSpec| table.primary_key().iter().any(|key| key.name == column.name);
        for column in base.primary_key() {
            refuse_if!(
                !in_key(self, column),
                "its key lacks `{}`; add every key column of the base table",
                column.name
            );
        }
        refuse_if!(
            self.primary_key().iter().filter(|column| !in_key(base, column)).count() > 1,
            "its key can have only one column from outside the base table's key; use a `lookup` for more"
        );
        Ok(())
    }
}

/// Says in which object a rule is broken.
fn within(what: &str, name: &str, checked: Result<()>) -> Result<()> {
    checked.map_err(|error| Error::invalid(format!("{what} `{name}`: {}", error.message())))
}

fn no_repeats<N: AsRef<str> + Clone + Eq + Hash>(what: &str, names: impl IntoIterator<Item = N>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        refuse_if!(!seen.insert(name.clone()), "the {what} name `{}` is used twice", name.as_ref());
    }
    Ok(())
}

fn has_duration(ty: &CqlType) -> bool {
    ty.holds(&|ty| *ty == CqlType::Duration)
}

fn check_type(ty: &CqlType) -> Result<()> {
    refuse_if!(
        matches!(ty, CqlType::Set(key) | CqlType::Map(key, _) if has_duration(key)),
        "a duration has no order, so it cannot be in a set or a map's key"
    );
    refuse_if!(
        matches!(ty, CqlType::Vector(_, n) if *n == 0 || usize::from(*n) > MAX_DIMENSIONS),
        "a vector has 1 to {MAX_DIMENSIONS} dimensions"
    );
    refuse_if!(matches!(ty, CqlType::Tuple(items) if items.is_empty()), "a tuple needs at least one field");
    if let CqlType::Udt(udt) = ty {
        refuse_if!(udt.name.is_empty(), "a user-defined type needs a name");
        refuse_if!(udt.fields.is_empty(), "type {ty} needs at least one field");
        refuse_if!(udt.fields.iter().any(|field| field.name.is_empty()), "a field of type {ty} needs a name");
        no_repeats("field", udt.fields.iter().map(|field| &field.name))?;
    }
    for part in ty.parts() {
        refuse_if!(*part == CqlType::Counter, "a counter must be a column of its own");
        check_type(part)?;
    }
    Ok(())
}
