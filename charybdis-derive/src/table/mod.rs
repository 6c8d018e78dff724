//! The `Table` and `View` derives: parse, validate, expand.

mod expand;
mod parse;
mod validate;

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{DeriveInput, Ident, LitInt, LitStr, Type};

use crate::attr::Errors;
use crate::field::Field;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Table,
    View,
}

pub struct Table<'a> {
    pub input: &'a DeriveInput,
    pub core: TokenStream,
    source: Source,
    attrs: Attrs,
    fields: Vec<Field<'a>>,
}

/// What the struct's own attributes say.
#[derive(Default)]
struct Attrs {
    name: Option<LitStr>,
    base: Option<Type>,
    filter: Option<LitStr>,
    removed: Vec<LitStr>,
    partition_key: Option<Vec<Ident>>,
    /// Each field, and whether it is descending.
    clustering_key: Option<Vec<(Ident, bool)>>,
    lookups: Vec<Lookup>,
    never_expires: Option<Ident>,
    default_ttl: Option<LitInt>,
    gc_grace: Option<LitInt>,
    comment: Option<LitStr>,
    /// The options that have sub-options, such as `compaction`.
    option_maps: Vec<(Ident, Vec<(String, String)>)>,
}

struct Lookup {
    name: Ident,
    fields: Vec<Ident>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Partition,
    Clustering { is_descending: bool },
    Value,
}

pub fn derive(input: &DeriveInput, source: Source) -> TokenStream {
    let mut errors = Errors::default();
    let table = Table::parse(input, source, &mut errors);
    // What could not be parsed would break rules that the user has kept.
    if errors.is_empty() {
        validate::table(&table, &mut errors);
    }
    let code = if errors.is_empty() { expand::table(&table) } else { expand::stub(&table) };
    errors.before(code)
}

impl<'a> Table<'a> {
    fn name(&self) -> String {
        self.attrs.name.as_ref().map_or_else(|| crate::case::snake_case(&self.input.ident), LitStr::value)
    }

    /// The default TTL, unless it is zero, which CQL takes as none.
    fn expiring_ttl(&self) -> Option<&LitInt> {
        self.attrs.default_ttl.as_ref().filter(|seconds| seconds.base10_digits() != "0")
    }

    fn field(&self, name: &Ident) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.ident.unraw() == name.unraw())
    }

    /// The names in the partition key, then those in the clustering key.
    fn key_names(&self) -> impl Iterator<Item = (&Ident, Role)> {
        let partition = self.attrs.partition_key.iter().flatten().map(|name| (name, Role::Partition));
        let clustering = self.attrs.clustering_key.iter().flatten();
        partition.chain(clustering.map(|&(ref name, is_descending)| (name, Role::Clustering { is_descending })))
    }

    fn role(&self, field: &Field<'_>) -> Role {
        self.key_names().find(|(name, _)| name.unraw() == field.ident.unraw()).map_or(Role::Value, |(_, role)| role)
    }

    /// The stored fields in the order of the spec: partition key, clustering key, the rest.
    pub fn columns(&self) -> Vec<(&Field<'a>, Role)> {
        let stored = self.fields.iter().filter(|field| field.is_stored());
        let mut columns: Vec<_> = stored.map(|field| (field, self.role(field))).collect();
        columns.sort_by_cached_key(|(field, _)| {
            self.key_names().position(|(name, _)| name.unraw() == field.ident.unraw()).unwrap_or(usize::MAX)
        });
        columns
    }
}

/// The name of the constant for a field or a lookup.
pub fn constant_name(name: &Ident) -> Ident {
    crate::attr::generated(&name.unraw().to_string().to_uppercase(), name)
}
