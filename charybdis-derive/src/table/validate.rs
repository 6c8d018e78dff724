//! The rules that need no knowledge of types. The core checks the others when the generated code is compiled.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Ident, LitInt};

use super::{Role, Source, Table, constant_name};
use crate::attr::{Errors, quoted_list};
use crate::field::Field;

const MAX_NAME_LENGTH: usize = 192;
const MAX_TTL_SECONDS: u32 = 630_720_000;
/// The longest tuple that has the standard traits.
const MAX_KEY_COLUMNS: usize = 12;

pub fn table(table: &Table<'_>, errors: &mut Errors) {
    names(table, errors);
    keys(table, errors);
    options(table, errors);
    lookups(table, errors);
    for (field, role) in table.columns() {
        if role == Role::Value {
            static_column(table, field, errors);
        } else {
            key_column(field, errors);
        }
        indexes(table, field, role, errors);
    }
}

fn object_name(name: &str, tokens: impl ToTokens, errors: &mut Errors) {
    if name.len() > MAX_NAME_LENGTH || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        errors.add(tokens, format!("the name `{name}` must be at most {MAX_NAME_LENGTH} of a-z, A-Z, 0-9 and _"));
    }
}

fn names(table: &Table<'_>, errors: &mut Errors) {
    let ident = &table.input.ident;
    object_name(&table.name(), table.attrs.name.as_ref().map_or(ident as &dyn ToTokens, |name| name), errors);
    if table.source == Source::View && table.attrs.base.is_none() {
        errors.add(ident, "a view needs its table: add `#[cql(base = Type)]`");
    }
    let columns = table.columns();
    let named =
        columns.iter().map(|(field, _)| field.ident).chain(table.attrs.lookups.iter().map(|lookup| &lookup.name));
    errors.add_repeats("the constant's name", named.map(|name| (constant_name(name).to_string(), name)));
    let index_names = || table.fields.iter().flat_map(|field| &field.indexes).filter_map(|index| index.name.as_ref());
    index_names().for_each(|name| object_name(&name.value(), name, errors));
    errors.add_repeats("the index name", index_names().map(|name| (name.value(), name)));
}

/// Checks the names that make up a primary key or a lookup's key.
fn key_fields(table: &Table<'_>, names: &[&Ident], errors: &mut Errors) {
    for name in names {
        match table.field(name) {
            Some(field) if field.is_stored() => {}
            Some(_) => errors.add(name, format!("field `{name}` is skipped, so it cannot be in a key")),
            None => {
                let fields = quoted_list(table.fields.iter().map(|field| field.ident));
                errors.add(name, format!("there is no field `{name}`; the fields are {fields}"));
            }
        }
    }
    errors.add_repeats("the key field", names.iter().map(|name| (name.unraw().to_string(), name)));
    if let Some(extra) = names.get(MAX_KEY_COLUMNS) {
        errors.add(extra, format!("a key can have at most {MAX_KEY_COLUMNS} columns; group some in a tuple"));
    }
}

fn keys(table: &Table<'_>, errors: &mut Errors) {
    if table.attrs.partition_key.as_ref().is_none_or(Vec::is_empty) {
        let example = table.fields.first().map_or("id".to_owned(), |field| field.ident.to_string());
        errors.add(&table.input.ident, format!("a partition key is missing: add `#[cql(partition_key({example}))]`"));
    }
    key_fields(table, &table.key_names().map(|(name, _)| name).collect::<Vec<_>>(), errors);
}

fn key_column(field: &Field<'_>, errors: &mut Errors) {
    let unfrozen = field.freezing.as_ref().filter(|_| !field.is_frozen());
    let default = field.default.as_ref().map(|(word, _)| word);
    for word in [field.is_static.as_ref(), unfrozen, default].into_iter().flatten() {
        errors.add(word, format!("`{word}` does not apply to a key column; remove it"));
    }
}

fn static_column(table: &Table<'_>, field: &Field<'_>, errors: &mut Errors) {
    let Some(word) = &field.is_static else { return };
    if table.attrs.clustering_key.as_ref().is_none_or(Vec::is_empty) {
        errors.add(word, "without a clustering key each partition has one row, so nothing is shared; remove `static`");
    }
    match &field.static_lifetime {
        None if table.expiring_ttl().is_some() => errors.add(
            word,
            "this table's rows expire, and a static value belongs to no row; say `static(expires)` or `static(never_expires)`",
        ),
        Some(lifetime) if lifetime == "expires" && table.attrs.never_expires.is_some() => {
            errors.add(lifetime, "nothing expires in a `never_expires` table; remove one of the two");
        }
        _ => {}
    }
    if let Some((default, _)) = &field.default {
        errors.add(default, "a static column cannot have a default; make it an `Option` or a collection");
    }
}

fn indexes(table: &Table<'_>, field: &Field<'_>, role: Role, errors: &mut Errors) {
    let is_whole_partition_key = role == Role::Partition && table.attrs.partition_key.iter().flatten().count() == 1;
    for (position, index) in field.indexes.iter().enumerate() {
        let mut earlier = field.indexes[..position].iter();
        if is_whole_partition_key {
            errors.add(&index.word, "the partition key needs no index; remove it and read with `select`");
        } else if earlier.any(|earlier| earlier.target == index.target && earlier.local == index.local) {
            errors.add(&index.word, "the same index is declared twice; remove one");
        } else if index.local.is_some() && (role == Role::Partition || field.is_static.is_some()) {
            errors.add(&index.local, "this column is the same in a whole partition, so its index cannot be `local`");
        }
    }
}

fn seconds(given: Option<&LitInt>, limit: u32, errors: &mut Errors) {
    if let Some(given) = given
        && !(given.suffix().is_empty() && given.base10_parse::<u32>().is_ok_and(|seconds| seconds <= limit))
    {
        errors.add(given, format!("expected a plain number of seconds, at most {limit}"));
    }
}

fn options(table: &Table<'_>, errors: &mut Errors) {
    let attrs = &table.attrs;
    seconds(attrs.default_ttl.as_ref(), MAX_TTL_SECONDS, errors);
    seconds(attrs.gc_grace.as_ref(), i32::MAX.unsigned_abs(), errors);
    if attrs.never_expires.is_some() && table.expiring_ttl().is_some() {
        errors.add(&attrs.never_expires, "a table with a `default_ttl` does expire; remove one of the two");
    }
    errors.add_repeats("the option", attrs.option_maps.iter().map(|(word, _)| (word.to_string(), word)));
    for (word, entries) in &attrs.option_maps {
        errors.add_repeats("the sub-option", entries.iter().map(|(key, _)| (key.clone(), word)));
        if word == "compaction" && entries.iter().all(|(key, _)| key != "class") {
            errors.add(word, "`compaction` needs a class, as in `compaction(class = \"LeveledCompactionStrategy\")`");
        }
    }
}

fn lookups(table: &Table<'_>, errors: &mut Errors) {
    for lookup in &table.attrs.lookups {
        if lookup.fields.is_empty() {
            errors.add(&lookup.name, "a lookup needs at least one field");
        }
        key_fields(table, &lookup.fields.iter().collect::<Vec<_>>(), errors);
        for name in lookup.fields.iter().filter(|name| table.field(name).is_some_and(|field| field.is_static.is_some()))
        {
            errors.add(name, "a static column belongs to no one row, so it cannot be in a lookup");
        }
    }
}
