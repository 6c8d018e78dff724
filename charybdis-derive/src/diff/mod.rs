//! The `Diff` derive.

mod serde_attrs;
mod serde_impls;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, Error, Ident};

use crate::attr::{Errors, generated};
use crate::field::{Field, as_field, assumed};
use crate::table::{Role, Source, Table};
use serde_attrs::{Direction, Exposed};

/// The struct that holds a table's changes.
struct Delta<'a> {
    table: &'a Table<'a>,
    ident: Ident,
    members: Vec<Member<'a>>,
}

/// A field of the delta.
struct Member<'a> {
    field: &'a Field<'a>,
    /// Its column's index in the spec.
    column: usize,
    /// `<ByKey<..> as Differ<Type>>`.
    differ: TokenStream,
    /// A call that fails to compile if the field cannot be in a delta.
    check: Option<TokenStream>,
    written: Option<Exposed>,
    read: Option<Exposed>,
}

pub fn derive(input: &DeriveInput) -> TokenStream {
    // The `Table` derive reports the mistakes in what both read.
    let table = Table::parse(input, Source::Table, &mut Errors::default());
    let columns = table.columns();
    if columns.is_empty() || !input.generics.params.is_empty() {
        return Error::new_spanned(&input.ident, "`Diff` needs a struct that derives `Table`").into_compile_error();
    }
    let outside_key = columns.into_iter().enumerate().filter(|(_, (_, role))| *role == Role::Value);
    let members = outside_key.map(|(column, (field, _))| Member::new(&table, field, column)).collect();
    let delta =
        Delta { table: &table, ident: generated(&format!("{}Delta", input.ident.unraw()), &input.ident), members };
    [delta.definition(), delta.behaviour(), delta.serialize(), delta.deserialize()].into_iter().collect()
}

impl<'a> Member<'a> {
    fn new(table: &Table<'_>, field: &'a Field<'a>, column: usize) -> Self {
        let (core, ty) = (&table.core, field.ty);
        let written = serde_attrs::exposed(&table.input.attrs, field, Direction::Serialize);
        let read = serde_attrs::exposed(&table.input.attrs, field, Direction::Deserialize);
        // A frozen map is stored whole, and a serde function of the user's takes the whole field.
        let has_function = written.iter().chain(&read).any(|exposed| exposed.with.is_some());
        let (is_whole, facts) = (field.is_frozen() || has_function, as_field(ty, core));
        let check =
            (has_function && !field.is_frozen()).then(|| field.check(core, "check_is_no_map", quote!(#facts::SHAPE)));
        let by_key = if is_whole { quote!(false) } else { quote!({ #core::__private::has_entries(#facts::SHAPE) }) };
        let differ = quote!(<#core::__private::ByKey<#by_key> as #core::__private::Differ<#ty>>);
        Self { field, column, differ, check, written, read }
    }
}

impl Delta<'_> {
    fn idents(&self) -> Vec<&Ident> {
        self.members.iter().map(|member| member.field.ident).collect()
    }

    fn differs(&self) -> Vec<&TokenStream> {
        self.members.iter().map(|member| &member.differ).collect()
    }

    /// What every generated item needs of the fields' types. The definition checks it once.
    fn comparable(&self) -> TokenStream {
        assumed(
            self.members.iter().map(|member| member.field.ty),
            quote!(::core::clone::Clone + ::core::cmp::PartialEq),
        )
    }

    fn definition(&self) -> TokenStream {
        let (delta, vis, idents, differs) = (&self.ident, &self.table.input.vis, self.idents(), self.differs());
        let doc = format!("Changes to a `{}`. A field that is `None` is unchanged.", self.table.input.ident.unraw());
        let (name, names) = (delta.to_string(), idents.iter().map(|ident| ident.unraw().to_string()));
        let fields = self.members.iter().map(|Member { field, differ, .. }| {
            let (vis, ident) = (field.vis, field.generated_ident());
            let doc = format!("The change to `{}`.", ident.unraw());
            quote!(#[doc = #doc] #vis #ident: ::core::option::Option<#differ::Change>)
        });
        let types = self.members.iter().map(|member| member.field.ty);
        let (comparable, checks) = (self.comparable(), self.members.iter().map(|member| &member.check));
        let printable = assumed(differs.iter().map(|differ| quote!(#differ::Change)), quote!(::core::fmt::Debug));
        quote! {
            #[doc = #doc]
            #[derive(::core::clone::Clone, ::core::default::Default, ::core::cmp::PartialEq)]
            #vis struct #delta where #comparable { #(#fields),* }

            const _: () = { #(let _ = (<#types as ::core::clone::Clone>::clone, <#types as ::core::cmp::PartialEq<#types>>::eq);)* };

            const _: () = { #(#checks)* };

            #[automatically_derived]
            impl ::core::fmt::Debug for #delta where #comparable #printable {
                fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    let mut __out = __f.debug_struct(#name);
                    #(if let ::core::option::Option::Some(__change) = &self.#idents { __out.field(#names, __change); })*
                    __out.finish()
                }
            }
        }
    }

    fn behaviour(&self) -> TokenStream {
        let comparable = self.comparable();
        let (core, row, delta) = (&self.table.core, &self.table.input.ident, &self.ident);
        let (idents, differs, columns) =
            (self.idents(), self.differs(), self.members.iter().map(|member| member.column));
        quote! {
            #[automatically_derived]
            impl #core::Diff for #row where #comparable {
                type Delta = #delta;

                fn diff(__old: &Self, __new: &Self) -> #delta {
                    #delta { #(#idents: #differs::diff(&__old.#idents, &__new.#idents)),* }
                }
            }

            #[automatically_derived]
            impl #core::Delta for #delta where #comparable {
                type Row = #row;

                fn is_empty(&self) -> bool {
                    true #(&& self.#idents.as_ref().is_none_or(#differs::is_empty))*
                }

                fn apply_to(&self, __row: &mut #row) {
                    #(if let ::core::option::Option::Some(__change) = &self.#idents {
                        #differs::apply(__change, &mut __row.#idents);
                    })*
                }

                fn write(&self, __changes: &mut impl #core::__private::Changes) -> #core::Result<()> {
                    #(if let ::core::option::Option::Some(__change) = &self.#idents {
                        #differs::write(__change, #columns, __changes)?;
                    })*
                    ::core::result::Result::Ok(())
                }
            }
        }
    }
}
