//! The `#[cql(..)]` items that describe a stored table's keys, options, indexes and lookups.

use std::collections::BTreeMap;

use super::names::Names;
use crate::cql::ddl::OptionValue;
use crate::cql::stored_index::StoredIndex;
use crate::cql::{ServerInfo, join};
use crate::schema::stored::{Stored, StoredTable};
use crate::spec::name::MAX_NAME_LENGTH;
use crate::spec::{ColumnKind, IndexSpec, IndexTarget, LookupSpec, Order};

const DEFAULT_GC_GRACE: i64 = 864_000;

/// The Rust field for each column that has one.
pub(super) type Fields<'a> = BTreeMap<&'a str, String>;

pub(super) fn keys(table: &StoredTable, fields: &Fields<'_>) -> Vec<String> {
    let (mut partition, mut clustering) = (Vec::new(), Vec::new());
    for (column, field) in table.primary_key().filter_map(|column| Some((column, fields.get(&*column.name)?))) {
        match column.kind {
            ColumnKind::PartitionKey => partition.push(field.clone()),
            ColumnKind::Clustering(Order::Desc) => clustering.push(format!("{field} = desc")),
            _ => clustering.push(field.clone()),
        }
    }
    let keys = [("partition_key", partition), ("clustering_key", clustering)];
    keys.into_iter()
        .filter(|(_, key)| !key.is_empty())
        .map(|(name, key)| format!("{name}({})", key.join(", ")))
        .collect()
}

/// The options that are not the server's defaults.
pub(super) fn options(server: &ServerInfo, table: &StoredTable) -> Vec<String> {
    let declare = |(name, value): (&String, &OptionValue)| match (name.as_str(), value) {
        ("default_time_to_live", OptionValue::Number(ttl @ 1..)) if table.view.is_none() => {
            Some(format!("default_ttl = {ttl}"))
        }
        ("gc_grace_seconds", OptionValue::Number(grace)) if *grace != DEFAULT_GC_GRACE => {
            Some(format!("gc_grace = {grace}"))
        }
        ("comment", OptionValue::Text(comment)) if !comment.is_empty() => Some(format!("comment = {comment:?}")),
        (_, OptionValue::Map(stored)) => {
            let mut entries = Vec::from_iter(server.declare_option(name, stored)?);
            entries.retain(|(key, _)| Names::for_fields().new_field(key) == *key);
            entries.sort_by_key(|(key, _)| key != "class");
            Some(format!("{name}({})", join(entries.iter().map(|(key, value)| format!("{key} = {value:?}")), ", ")))
        }
        _ => None,
    };
    table.options.iter().filter_map(declare).collect()
}

pub(super) fn index(stored: &StoredIndex, spec: &IndexSpec) -> String {
    let usual_name = IndexSpec { name: None, ..spec.clone() }.name_on(&stored.table);
    let parts = [
        (spec.target == IndexTarget::Keys).then(|| "keys".to_owned()),
        (spec.target == IndexTarget::Entries).then(|| "entries".to_owned()),
        spec.local.then(|| "local".to_owned()),
        (stored.name != usual_name && stored.name.len() <= MAX_NAME_LENGTH)
            .then(|| format!("name = {:?}", stored.name)),
    ];
    let parts = join(parts.into_iter().flatten(), ", ");
    if parts.is_empty() { "index".to_owned() } else { format!("index({parts})") }
}

/// The table that a lookup's table points into, and the lookup's name.
pub(super) fn lookup_of<'a>(stored: &'a Stored, name: &'a str, pointers: &StoredTable) -> Option<(&'a str, &'a str)> {
    // In reverse, so that `users_by_email` is tried before `users`.
    stored.tables.iter().rev().find_map(|(base_name, base)| {
        let lookup = name.strip_prefix(base_name)?.strip_prefix('_')?;
        let mut copied = pointers.primary_key().filter(|column| column.name != LookupSpec::PADDING_COLUMN);
        let fits = base.view.is_none()
            && Names::for_fields().new_field(lookup) == lookup
            && copied.all(|column| base.column(&column.name).is_some())
            && base.primary_key().all(|column| pointers.column(&column.name).is_some());
        fits.then_some((base_name.as_str(), lookup))
    })
}

pub(super) fn lookups(stored: &Stored, base: &str, fields: &Fields<'_>) -> Vec<String> {
    let declare = |(name, pointers): (&String, &StoredTable)| {
        let (_, lookup) = lookup_of(stored, name, pointers).filter(|(found, _)| *found == base)?;
        let key = pointers.primary_key().filter(|column| column.kind == ColumnKind::PartitionKey);
        Some(format!("lookup({lookup}({}))", join(key.filter_map(|column| fields.get(&*column.name)), ", ")))
    };
    stored.tables.iter().filter(|(_, table)| table.is_lookup()).filter_map(declare).collect()
}
