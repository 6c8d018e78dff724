//! Prints the Rust structs whose plan against a keyspace is empty.

mod attributes;
mod names;
mod rust_types;

use std::collections::BTreeMap;

use self::attributes::Fields;
use self::names::Names;
use self::rust_types::{LONGEST_TUPLE, RustTypes};
use super::stored::{Stored, StoredColumn, StoredTable};
use super::{Migrator, diff};
use crate::cql::raw::view_filter;
use crate::cql::stored_index::StoredIndex;
use crate::cql::{ServerInfo, join};
use crate::error::{Error, ErrorKind, Result};
use crate::spec::name::MAX_NAME_LENGTH;
use crate::spec::{ColumnKind, CqlType, IndexSpec};

impl Migrator<'_> {
    pub(crate) async fn introspect(self) -> Result<String> {
        let stored = &self.read().await?.stored;
        if stored.keyspace.is_none() {
            return Err(Error::new(
                ErrorKind::Schema,
                diff::missing_keyspace(self.keyspace, stored.namesake.as_deref()),
            ));
        }
        Ok(source(&self.executor.server, self.keyspace, stored))
    }
}

pub(super) fn source(server: &ServerInfo, keyspace: &str, stored: &Stored) -> String {
    let mut printer = Printer {
        server,
        stored,
        names: Names::for_structs(),
        types: RustTypes::default(),
        tables: BTreeMap::new(),
        items: Vec::new(),
        calls: String::new(),
    };
    printer.udts();
    let (views, tables): (Vec<_>, Vec<_>) = stored.tables.iter().partition(|(_, table)| table.view.is_some());
    tables.into_iter().chain(views).for_each(|(name, table)| printer.table(name, table));
    printer.types.import("charybdis_core::Schema");
    let (from_std, from_core): (Vec<_>, Vec<_>) =
        printer.types.imports.iter().partition(|(it, _)| it.starts_with("std"));
    let imports = [from_std, from_core].into_iter().filter(|group| !group.is_empty()).map(|group| {
        let lines = group.into_iter().map(|(module, names)| match names.len() {
            1 => format!("use {module}::{};\n", join(names, "")),
            _ => format!("use {module}::{{{}}};\n", join(names, ", ")),
        });
        lines.collect::<String>()
    });
    let header = format!(
        "// The keyspace `{keyspace}`. CQL cannot say that a column is never null: remove the `Option` where you know it.\n"
    );
    let schema = format!("pub fn schema() -> Schema {{\n    Schema::new(){}\n}}\n", printer.calls);
    join([header].into_iter().chain(imports).chain(printer.items).chain([schema]), "\n")
}

struct Printer<'a> {
    server: &'a ServerInfo,
    stored: &'a Stored,
    names: Names,
    types: RustTypes,
    /// The struct for each table printed so far.
    tables: BTreeMap<&'a str, String>,
    items: Vec<String>,
    /// The calls that add each struct to a `Schema`.
    calls: String,
}

impl<'a> Printer<'a> {
    fn has_rust_type(&self, column: &StoredColumn) -> bool {
        column.ty.parsed.as_ref().is_some_and(|ty| self.types.has_rust_type(ty))
    }

    fn udts(&mut self) {
        // A type gets a struct once one of its fields has a Rust type, which may take other types' structs.
        let is_next = |printer: &Self, name, fields: &[StoredColumn]| {
            !printer.types.udts.contains_key(name) && fields.iter().any(|field| printer.has_rust_type(field))
        };
        while let Some((name, _)) = self.stored.types.iter().find(|(name, fields)| is_next(self, *name, fields)) {
            let suffix = "type";
            // A table has the better claim to a name that both have.
            let stem = if self.stored.tables.contains_key(name) { format!("{name}_{suffix}") } else { name.clone() };
            self.types.udts.insert(name.clone(), self.names.new_struct(&stem, suffix));
        }
        for (name, columns) in &self.stored.types {
            let Some(rust_name) = self.types.udts.get(name).cloned() else {
                self.left_out("type", name, "none of its fields has a Rust type");
                continue;
            };
            let fields = self.fields(columns);
            let body: String = columns.iter().map(|column| self.field(column, &fields, true, Vec::new())).collect();
            self.item("charybdis_core::Udt", &[format!("name = {name:?}")], &rust_name, &body);
        }
    }

    fn table(&mut self, name: &'a str, table: &'a StoredTable) {
        let noun = table.noun();
        let base = table.view.as_ref().map(|view| self.tables.get(&*view.base));
        if table.is_lookup() {
            if attributes::lookup_of(self.stored, name, table).is_none() {
                self.left_out("lookup", name, "its table is not known; declare it there with `#[cql(lookup(..))]`");
            }
            return;
        } else if name.len() > MAX_NAME_LENGTH {
            return self.left_out(noun, name, &format!("its name is over {MAX_NAME_LENGTH} characters"));
        } else if table.primary_key().count() > LONGEST_TUPLE || !table.primary_key().all(|key| self.has_rust_type(key))
        {
            return self.left_out(noun, name, "its key has no Rust type");
        } else if base == Some(None) {
            return self.left_out(noun, name, "its base table is left out");
        }
        let fields = self.fields(&table.columns);
        let identity =
            [format!("{noun} = {name:?}")].into_iter().chain(base.flatten().map(|it| format!("base = {it}")));
        let mut items = vec![join(identity.chain(attributes::keys(table, &fields)), ", ")];
        let filter =
            join(table.view.iter().flat_map(|view| view_filter(&view.where_clause)).map(|it| it.text), " AND ");
        items.extend((!filter.is_empty()).then(|| format!("filter = {filter:?}")));
        items.extend(attributes::lookups(self.stored, name, &fields));
        items.extend(attributes::options(self.server, table));

        let (declared, undeclared) = self.indexes(name, table, &fields);
        let mut body = String::new();
        for column in &table.columns {
            let on_column = declared.iter().filter(|(_, spec)| spec.column == column.name);
            // CQL gives a static column the table's default TTL.
            let as_static = if table.default_ttl() > 0 { "static(expires)" } else { "static" };
            let as_static = (column.kind == ColumnKind::Static).then(|| as_static.to_owned());
            let indexes = on_column.map(|(index, spec)| attributes::index(index, spec));
            body += &self.field(column, &fields, false, as_static.into_iter().chain(indexes).collect());
        }
        body.extend(
            undeclared.iter().map(|index| format!("    // The index {index:?} cannot be declared, and stays.\n")),
        );

        let rust_name = self.names.new_struct(name, "row");
        let derive = if table.view.is_some() { "charybdis_core::View" } else { "charybdis_core::Table" };
        self.item(derive, &items, &rust_name, &body);
        self.calls += &format!("\n        .{noun}::<{rust_name}>()");
        self.tables.insert(name, rust_name);
    }

    /// A table's indexes that a struct can declare, and the names of the others.
    fn indexes(
        &self,
        name: &'a str,
        table: &StoredTable,
        fields: &Fields<'_>,
    ) -> (Vec<(&'a StoredIndex, &'a IndexSpec)>, Vec<&'a str>) {
        let (mut declared, mut undeclared) = (Vec::<(_, &IndexSpec)>::new(), Vec::new());
        for index in self.stored.indexes_of(name) {
            let is_declarable = |spec: &&IndexSpec| {
                let ty = table.column(&spec.column).and_then(|column| column.ty.parsed.as_ref());
                index.is_exact
                    && fields.contains_key(&*spec.column)
                    && ty.is_some_and(|ty| spec.target.flaw_on(ty).is_none())
                    && !declared.iter().any(|(_, earlier)| self.server.same_index(earlier, spec))
            };
            match index.spec.as_ref().filter(is_declarable) {
                Some(spec) => declared.push((index, spec)),
                None => undeclared.push(index.name.as_str()),
            }
        }
        (declared, undeclared)
    }

    fn fields(&self, columns: &'a [StoredColumn]) -> Fields<'a> {
        let (mut names, mut columns) =
            (Names::for_fields(), Vec::from_iter(columns.iter().filter(|it| self.has_rust_type(it))));
        // A column whose name suits Rust keeps it.
        columns.sort_by_cached_key(|column| heck::AsSnakeCase(&column.name).to_string() != column.name);
        columns.into_iter().map(|column| (&*column.name, names.new_field(&column.name))).collect()
    }

    fn field(&mut self, column: &StoredColumn, fields: &Fields<'_>, in_udt: bool, more_items: Vec<String>) -> String {
        let StoredColumn { name, ty: stored, .. } = column;
        let Some((field, ty)) = fields.get(&**name).zip(stored.parsed.as_ref()) else {
            return format!("    // {name:?} is left out: {:?} has no Rust type.\n", stored.text);
        };
        let is_value_column = !in_udt && !column.is_key();
        let items = [
            (field.trim_start_matches("r#") != name).then(|| format!("rename = {name:?}")),
            (is_value_column && ty.is_collection() && stored.frozen).then(|| "frozen".to_owned()),
            (is_value_column && matches!(ty, CqlType::Udt(_)) && !stored.frozen).then(|| "unfrozen".to_owned()),
        ];
        let items = join(items.into_iter().flatten().chain(more_items), ", ");
        let attribute = if items.is_empty() { items } else { format!("    #[cql({items})]\n") };
        let reads_null = *ty == CqlType::Counter || (ty.is_collection() && !stored.frozen);
        match self.types.rust_type(ty) {
            ty if column.is_key() || reads_null => format!("{attribute}    pub {field}: {ty},\n"),
            ty => format!("{attribute}    pub {field}: Option<{ty}>,\n"),
        }
    }

    fn item(&mut self, derive: &'static str, attributes: &[String], name: &str, body: &str) {
        let derive = self.types.import(derive);
        let attributes: String = attributes.iter().map(|items| format!("#[cql({items})]\n")).collect();
        self.items.push(format!(
            "#[derive({derive}, Debug, Clone, PartialEq)]\n{attributes}pub struct {name} {{\n{body}}}\n"
        ));
    }

    fn left_out(&mut self, noun: &str, name: &str, reason: &str) {
        self.items.push(format!("// The {noun} {name:?} is left out: {reason}.\n"));
    }
}
