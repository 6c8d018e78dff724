//! Reads the attributes of a table or a view.

use quote::format_ident;
use syn::{DeriveInput, Error, Ident, Lit, Result};

use super::{Attrs, Lookup, Source, Table};
use crate::attr::{self, Errors, Item};
use crate::field;

const SHARED: &[&str] =
    &["partition_key", "clustering_key", "gc_grace", "comment", "compaction", "compression", "caching", "crate"];

impl<'a> Table<'a> {
    pub fn parse(input: &'a DeriveInput, source: Source, errors: &mut Errors) -> Self {
        let (derive, on_struct, on_fields): (_, &[&str], &[&str]) = match source {
            Source::Table => (
                "Table",
                &["table", "default_ttl", "never_expires", "lookup", "cdc", "removed"],
                &["rename", "skip", "default", "static", "frozen", "unfrozen", "index", "lookup"],
            ),
            Source::View => ("View", &["view", "base", "filter"], &["rename", "skip", "default", "frozen", "unfrozen"]),
        };
        let (mut attrs, mut core) = (Attrs::default(), None);
        attr::read_items(&input.attrs, &[on_struct, SHARED].concat(), errors, |item| match item.name().as_str() {
            "crate" => item.set(&mut core, item.path()?),
            _ => attrs.read(&item),
        });
        let fields = field::parse(input, derive, on_fields, errors);
        attrs.lookups.extend(fields.iter().filter_map(|field| {
            let name = format_ident!("by_{}", field.ident, span = field.lookup.as_ref()?.span());
            Some(Lookup { name, fields: vec![field.ident.clone()] })
        }));
        Self { input, core: attr::core_path(core), source, attrs, fields }
    }
}

impl Attrs {
    fn read(&mut self, item: &Item<'_>) -> Result<()> {
        match item.name().as_str() {
            "table" | "view" => item.set(&mut self.name, item.text()?),
            "base" => item.set(&mut self.base, item.value()?),
            "partition_key" => item.set(&mut self.partition_key, item.list(|field| field.flag())?),
            "clustering_key" => item.set(&mut self.clustering_key, item.list(clustering_column)?),
            "never_expires" => item.set(&mut self.never_expires, item.flag()?),
            "default_ttl" => item.set(&mut self.default_ttl, item.value()?),
            "gc_grace" => item.set(&mut self.gc_grace, item.value()?),
            "comment" => item.set(&mut self.comment, item.value()?),
            "filter" => item.set(&mut self.filter, item.value()?),
            "removed" => item.texts().map(|names| self.removed.extend(names)),
            "lookup" => item.list(lookup).map(|lookups| self.lookups.extend(lookups)),
            _ => item.list(sub_option).map(|entries| self.option_maps.push((item.word.clone(), entries))),
        }
    }
}

fn clustering_column(item: Item<'_>) -> Result<(Ident, bool)> {
    if !item.has_value() {
        return Ok((item.flag()?, false));
    }
    let order: proc_macro2::TokenTree = item.value()?;
    match order.to_string().to_lowercase().as_str() {
        "asc" => Ok((item.word, false)),
        "desc" => Ok((item.word, true)),
        _ => Err(Error::new(order.span(), "expected `asc` or `desc`, without quotes")),
    }
}

fn lookup(item: Item<'_>) -> Result<Lookup> {
    if !item.has_list() {
        return Err(item.error(format!("a lookup has a name and fields, as in `lookup(by_{0}({0}))`", item.name())));
    }
    Ok(Lookup { fields: item.list(|field| field.flag())?, name: item.word })
}

fn sub_option(item: Item<'_>) -> Result<(String, String)> {
    let value = match item.value()? {
        Lit::Str(text) => text.value(),
        Lit::Int(number) => number.base10_digits().to_owned(),
        Lit::Float(number) => number.base10_digits().to_owned(),
        Lit::Bool(flag) => flag.value.to_string(),
        other => return Err(Error::new(other.span(), "expected text, a number, `true` or `false`")),
    };
    Ok((item.name(), value))
}
