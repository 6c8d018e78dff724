//! The `Udt` derive.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{DeriveInput, LitStr};

use crate::attr::{self, Errors};
use crate::case::snake_case;
use crate::field::{self, Field, as_field};
use crate::value::Codec;

pub fn derive(input: &DeriveInput) -> TokenStream {
    let (mut errors, mut name, mut core, mut removed) = (Errors::default(), None, None, Vec::new());
    attr::read_items(&input.attrs, &["name", "removed", "crate"], &mut errors, |item| match item.name().as_str() {
        "name" => item.set(&mut name, item.text()?.value()),
        "removed" => item.texts().map(|names| removed.extend(names)),
        _ => item.set(&mut core, item.path()?),
    });
    let fields = field::parse(input, "Udt", &["rename", "skip", "default"], &mut errors);
    if errors.is_empty() && !fields.iter().any(Field::is_stored) {
        errors.add(&input.ident, "a user-defined type needs at least one stored field");
    }
    let (core, name) = (attr::core_path(core), name.unwrap_or_else(|| snake_case(&input.ident)));
    let code = if errors.is_empty() {
        expand(input, &core, &name, &fields, &removed)
    } else {
        Codec::stub().implement(input, &core)
    };
    errors.before(code)
}

fn expand(
    input: &DeriveInput,
    core: &TokenStream,
    name: &str,
    fields: &[Field<'_>],
    removed: &[LitStr],
) -> TokenStream {
    let stored: Vec<_> = fields.iter().filter(|field| field.is_stored()).collect();
    let (count, declared) = (stored.len(), stored.iter().map(|field| field.declared(core)));
    let (mut checks, mut puts, mut takes) = (Vec::new(), Vec::new(), Vec::new());
    for (index, field) in stored.iter().enumerate() {
        let (index, ident, ty) = (Literal::usize_unsuffixed(index), field.ident, as_field(field.ty, core));
        checks.push(field.check(core, "check_field", quote!(&__FIELDS[#index])));
        puts.push(quote!(#index => #ty::encode(&self.#ident, __ty, __out)));
        let mut take = quote!(#ty::decode_field(__stored[#index])?);
        if field.default.is_some() {
            let default = field.default_value();
            take = quote!(if __stored[#index].is_null() { #default } else { #take });
        }
        takes.push(quote!(#ident: #take));
    }
    let skipped = field::skipped(fields);
    let codec = Codec {
        shape: Some(quote!(#core::__private::udt_shape(__FIELDS))),
        cql_type: quote!(#core::__private::udt_type(#name, __FIELDS, &[#(#removed),*])),
        encode: quote! {
            #core::__private::encode_udt(__FIELDS, __ty, __out, |__index, __ty, __out| match __index {
                #(#puts,)*
                _ => ::core::result::Result::Ok(#core::__private::Encoded::Null),
            })
        },
        decode: quote! {
            let __stored = #core::__private::split_udt(__FIELDS, __ty, __bytes)?;
            ::core::result::Result::Ok(Self { #(#takes,)* #skipped })
        },
    };
    let implementation = codec.implement(input, core);
    quote! {
        const _: () = {
            const __FIELDS: &[#core::__private::Declared; #count] = &[#(#declared),*];
            #(#checks)*
            #implementation
        };
    }
}
