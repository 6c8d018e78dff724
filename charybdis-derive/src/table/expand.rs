//! Writes out the facts about a table. All behaviour is in the core.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;
use syn::ext::IdentExt;

use super::{Role, Source, Table, constant_name};
use crate::attr::{generated, moved_to};
use crate::case::snake_case;
use crate::field::{Field, Index, as_field, assumed};

type Columns<'t, 'a> = [(&'t Field<'a>, Role)];

pub fn table(table: &Table<'_>) -> TokenStream {
    let (core, ident, columns) = (&table.core, &table.input.ident, table.columns());
    let declared = columns.iter().map(|(field, role)| declared(table, field, *role));
    let checks = columns.iter().enumerate().map(|(index, (field, _))| {
        let index = Literal::usize_unsuffixed(index);
        field.check(core, "check_column", quote!(__COLUMNS, #index))
    });
    let ttl_check = table.expiring_ttl().map(|seconds| {
        let core = moved_to(seconds.span(), core);
        quote_spanned!(seconds.span()=> #core::__private::check_default_ttl(__COLUMNS);)
    });
    let key_types = || columns.iter().filter(|(_, role)| *role != Role::Value).map(|(field, _)| field.ty);
    let clone_checks = key_types().map(|ty| quote!(let _ = <#ty as ::core::clone::Clone>::clone;));
    let key_bounds = assumed(key_types(), quote!(#core::CqlValue + ::core::clone::Clone));
    let never_expires = table.attrs.never_expires.is_some();
    let kind = match table.source {
        Source::Table => quote!(#core::__private::table_kind(__COLUMNS, #never_expires)),
        Source::View => quote!(#core::__private::kinds::VIEW),
    };
    let (names, keys, spec, rows) = (names(table, &columns), keys(table, &columns), spec(table), rows(table, &columns));
    quote! {
        #names
        const _: () = {
            const __COLUMNS: &[#core::__private::Declared] = &[#(#declared),*];
            #(#checks)*
            #ttl_check
            #(#clone_checks)*

            #[automatically_derived]
            impl #core::Table for #ident where #key_bounds {
                type Kind = #core::__private::Kind<{ #kind }>;
                #keys
                #spec
                #rows
            }
        };
    }
}

/// Stands in for a table with mistakes, so that its uses report no more of them.
pub fn stub(table: &Table<'_>) -> TokenStream {
    let (core, ident, mut columns) = (&table.core, &table.input.ident, table.columns());
    if !table.input.generics.params.is_empty() || columns.is_empty() {
        return TokenStream::new();
    }
    if columns[0].1 != Role::Partition {
        columns[0].1 = Role::Partition;
    }
    let (names, keys) = (names(table, &columns), keys(table, &columns));
    quote! {
        #names
        impl #core::Table for #ident {
            type Kind = #core::__private::Kind<{ #core::__private::kinds::EXPIRING }>;
            #keys
            fn spec() -> #core::model::TableSpec { ::core::unreachable!() }
            fn encode(&self, _: &mut #core::__private::RowEncoder<'_>) -> #core::Result<()> { ::core::unreachable!() }
            fn decode(_: &mut #core::__private::RowDecoder<'_>) -> #core::Result<Self> { ::core::unreachable!() }
        }
    }
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}

fn declared(table: &Table<'_>, field: &Field<'_>, role: Role) -> TokenStream {
    let core = &table.core;
    let mut declared = field.declared(core);
    let kind = match role {
        Role::Partition => Some(quote!(PartitionKey)),
        Role::Clustering { is_descending: false } => Some(quote!(Clustering(#core::model::Order::Asc))),
        Role::Clustering { is_descending: true } => Some(quote!(Clustering(#core::model::Order::Desc))),
        Role::Value => field.is_static.as_ref().map(|_| quote!(Static)),
    };
    declared.extend(kind.map(|kind| quote!(.kind(#core::model::ColumnKind::#kind))));
    let expires = field.static_lifetime.iter().map(|word| word == "expires");
    declared.extend(quote!(#(.expires(#expires))*));
    let is_frozen = field.is_frozen();
    declared.extend(field.freezing.as_ref().map(|_| quote!(.frozen(#is_frozen))));
    if !field.indexes.is_empty() {
        let indexes = field.indexes.iter().map(|index| {
            let target = optional(target(index).map(|target| quote!(#core::model::IndexTarget::#target)));
            let (name, local) = (optional(index.name.as_ref()), index.local.is_some());
            quote!(#core::__private::DeclaredIndex { name: #name, target: #target, local: #local })
        });
        declared.extend(quote!(.indexed(&[#(#indexes),*])));
    }
    if table.attrs.lookups.iter().flat_map(|lookup| &lookup.fields).any(|name| name.unraw() == field.ident.unraw()) {
        declared.extend(quote!(.in_lookup()));
    }
    declared
}

/// The `IndexTarget` that an index names, if it names one.
fn target(index: &Index) -> Option<Ident> {
    index.target.as_ref().map(|word| generated(if word == "keys" { "Keys" } else { "Entries" }, word))
}

fn marker_module(table: &Table<'_>) -> Ident {
    generated(&format!("{}_columns", snake_case(&table.input.ident)), &table.input.ident)
}

/// The marker of the column at `index` if it is a clustering column, or else `NoClustering`.
fn clustering_marker(table: &Table<'_>, columns: &Columns<'_, '_>, index: usize) -> TokenStream {
    let (core, module) = (&table.core, marker_module(table));
    match columns.get(index) {
        Some((field, Role::Clustering { .. })) => {
            let marker = field.generated_ident();
            quote!(#module::#marker)
        }
        _ => quote!(#core::model::NoClustering),
    }
}

/// The marker traits that say what a column may be used for, but for `Clustering`.
fn abilities(field: &Field<'_>, role: Role) -> impl Iterator<Item = Ident> {
    let has_index = |wanted: Option<&str>| {
        field.indexes.iter().any(|index| index.target.as_ref().map(Ident::to_string).as_deref() == wanted)
    };
    let abilities = [
        ("Settable", role == Role::Value),
        ("Editable", role == Role::Value && !field.is_frozen()),
        ("StaticColumn", role == Role::Value && field.is_static.is_some()),
        ("Indexed", has_index(None)),
        ("KeysIndexed", has_index(Some("keys"))),
        ("EntriesIndexed", has_index(Some("entries"))),
    ];
    abilities.into_iter().filter(|(_, has)| *has).map(|(name, _)| Ident::new(name, Span::call_site()))
}

/// The constants for columns and lookups, and the columns' markers.
fn names(table: &Table<'_>, columns: &Columns<'_, '_>) -> TokenStream {
    let (core, ident, vis, module) = (&table.core, &table.input.ident, &table.input.vis, marker_module(table));
    let (mut markers, mut impls, mut constants) = (TokenStream::new(), TokenStream::new(), TokenStream::new());
    let mut taken = std::collections::HashSet::new();
    for (index, &(field, role)) in columns.iter().enumerate() {
        let (marker, constant, ty, name) =
            (field.generated_ident(), constant_name(field.ident), field.ty, field.name());
        let doc = format!("The column `{}`.", name.escape_debug());
        markers.extend(quote!(#[doc = #doc] #[allow(clippy::empty_enums)] pub enum #marker {}));
        impls.extend(
            abilities(field, role).map(|ability| quote!(impl #core::__private::#ability for #module::#marker {})),
        );
        if matches!(role, Role::Clustering { .. }) {
            let next = clustering_marker(table, columns, index + 1);
            impls.extend(quote!(impl #core::__private::Clustering for #module::#marker { type Next = #next; }));
        }
        constants.extend(taken.insert(constant.clone()).then(|| {
            quote! {
                #[doc = #doc]
                #vis const #constant: #core::Column<Self, #ty, #module::#marker> = #core::Column::new(#index, #name);
            }
        }));
    }
    for (index, lookup) in table.attrs.lookups.iter().enumerate() {
        let (constant, doc) = (constant_name(&lookup.name), format!("The lookup `{}`.", lookup.name.unraw()));
        let types = lookup.fields.iter().filter_map(|name| table.field(name)).map(|field| field.ty);
        constants.extend(taken.insert(constant.clone()).then(|| {
            quote! {
                #[doc = #doc]
                #vis const #constant: #core::model::Lookup<Self, (#(#types,)*)> = #core::model::Lookup::new(#index);
            }
        }));
    }
    let doc = format!("A marker type for each column of `{}`.", ident.unraw());
    let view = (table.source == Source::View).then(|| quote!(impl #core::View for #ident {}));
    quote! {
        #[doc = #doc]
        #vis mod #module { #markers }
        #impls
        #view
        #[allow(dead_code)]
        impl #ident { #constants }
    }
}

/// A key of one column is bare, and a longer one is a tuple.
fn bare_or_tuple(parts: Vec<TokenStream>) -> TokenStream {
    if let [only] = parts.as_slice() { only.clone() } else { quote!((#(#parts),*)) }
}

fn keys(table: &Table<'_>, columns: &Columns<'_, '_>) -> TokenStream {
    let count = |is_counted: fn(Role) -> bool| columns.iter().filter(|(_, role)| is_counted(*role)).count();
    let key = &columns[..count(|role| role != Role::Value)];
    let (partition, clustering) = key.split_at(count(|role| role == Role::Partition));
    let types = |key: &Columns<'_, '_>| key.iter().map(|(field, _)| field.ty.to_token_stream()).collect::<Vec<_>>();
    let copy = |key: &Columns<'_, '_>| {
        let idents = key.iter().map(|(field, _)| field.ident);
        bare_or_tuple(idents.map(|ident| quote!(::core::clone::Clone::clone(&self.#ident))).collect())
    };
    let (key_types, partition_types, clustering_types) = (types(key), types(partition), types(clustering));
    let (key_type, partition_type) = (bare_or_tuple(types(key)), bare_or_tuple(types(partition)));
    let (key_copy, partition_copy) = (copy(key), copy(partition));
    let first_clustering = clustering_marker(table, columns, partition.len());
    quote! {
        type Key = #key_type;
        type PartitionKey = #partition_type;
        type KeyColumns = (#(#key_types,)*);
        type PartitionColumns = (#(#partition_types,)*);
        type ClusteringColumns = (#(#clustering_types,)*);
        type FirstClustering = #first_clustering;

        fn key(&self) -> Self::Key { #key_copy }
        fn partition_key(&self) -> Self::PartitionKey { #partition_copy }
    }
}

fn spec(table: &Table<'_>) -> TokenStream {
    let (core, attrs, name) = (&table.core, &table.attrs, table.name());
    let mut steps = Vec::new();
    for lookup in &attrs.lookups {
        let name = lookup.name.unraw().to_string();
        let columns = lookup.fields.iter().filter_map(|name| table.field(name)).map(Field::name);
        steps.push(quote!(__spec = __spec.lookup(#name, [#(#columns),*])));
    }
    let some = quote!(::core::option::Option::Some);
    steps.extend(attrs.never_expires.iter().map(|_| quote!(__spec.never_expires = true)));
    steps.extend(attrs.default_ttl.iter().map(|seconds| quote!(__spec.options.default_ttl = #some(#seconds))));
    steps.extend(attrs.gc_grace.iter().map(|seconds| quote!(__spec.options.gc_grace = #some(#seconds))));
    steps.extend(
        attrs.comment.iter().map(|text| quote!(__spec.options.comment = #some(::core::convert::From::from(#text)))),
    );
    steps.extend(attrs.filter.iter().map(|text| quote!(__spec.filter = #some(::core::convert::From::from(#text)))));
    steps.extend(attrs.removed.iter().map(|name| quote!(__spec.removed.push(::core::convert::From::from(#name)))));
    steps.extend(attrs.option_maps.iter().map(|(option, entries)| {
        let entries = entries.iter().map(|(key, value)| quote!((#key, #value)));
        quote!(__spec.options.#option = #core::__private::option_map(&[#(#entries),*]))
    }));
    steps.extend(
        attrs.base.iter().map(|base| quote!(#core::__private::set_base(&mut __spec, <#base as #core::Table>::spec()))),
    );
    let mut body = quote!(#core::__private::table_spec(#name, __COLUMNS));
    if !steps.is_empty() {
        body = quote!(let mut __spec = #body; #(#steps;)* __spec);
    }
    quote!(fn spec() -> #core::model::TableSpec { #body })
}

fn rows(table: &Table<'_>, columns: &Columns<'_, '_>) -> TokenStream {
    let core = &table.core;
    let idents: Vec<_> = columns.iter().map(|(field, _)| field.ident).collect();
    let types: Vec<_> = columns.iter().map(|(field, _)| as_field(field.ty, core)).collect();
    let skipped = crate::field::skipped(&table.fields);
    let defaults = columns.iter().any(|(field, _)| field.default.is_some() || field.is_frozen()).then(|| {
        let steps = columns.iter().zip(&types).map(|((field, role), ty)| {
            let (plain, value) = (field.ty, field.default_value());
            match field.default {
                Some(_) => quote!(let __default: #plain = #value; #ty::put(&__default, __row)?),
                // The server tells an empty frozen collection from a null, but reads and conditions must not.
                None if field.is_frozen() && *role == Role::Value => quote!(#ty::put_for_null(__row)?),
                None => quote!(__row.skip()),
            }
        });
        quote! {
            fn encode_defaults(__row: &mut #core::__private::RowEncoder<'_>) -> #core::Result<()> {
                #(#steps;)*
                ::core::result::Result::Ok(())
            }
        }
    });
    quote! {
        fn encode(&self, __row: &mut #core::__private::RowEncoder<'_>) -> #core::Result<()> {
            #(#types::put(&self.#idents, __row)?;)*
            ::core::result::Result::Ok(())
        }

        fn decode(__row: &mut #core::__private::RowDecoder<'_>) -> #core::Result<Self> {
            ::core::result::Result::Ok(Self { #(#idents: #types::take(__row)?,)* #skipped })
        }

        #defaults
    }
}
