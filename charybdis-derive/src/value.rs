//! The `CqlValue` derive, for newtypes and enums.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Fields, Ident, LitStr, Member, parse_quote};

use crate::attr::{self, Errors};
use crate::case::{self, Case};
use crate::field::as_field;

/// The bodies of an implementation of `CqlValue`. They see `__ty`, and `__out` or `__bytes`.
pub struct Codec {
    pub shape: Option<TokenStream>,
    pub cql_type: TokenStream,
    pub encode: TokenStream,
    pub decode: TokenStream,
}

impl Codec {
    /// Stands in for a type with mistakes, so that its uses report no more of them.
    pub fn stub() -> Self {
        let never = quote!(::core::unreachable!());
        Self { shape: None, cql_type: never.clone(), encode: never.clone(), decode: never }
    }

    pub fn implement(self, input: &DeriveInput, core: &TokenStream) -> TokenStream {
        let (Self { shape, cql_type, encode, decode }, ident) = (self, &input.ident);
        let mut generics = input.generics.clone();
        for parameter in input.generics.type_params().map(|parameter| &parameter.ident) {
            generics.make_where_clause().predicates.push(parse_quote!(#parameter: #core::CqlValue));
        }
        let (parameters, arguments, bounds) = generics.split_for_impl();
        let shape = shape.map(|shape| quote!(const SHAPE: #core::__private::Shape = #shape;));
        quote! {
            #[automatically_derived]
            impl #parameters #core::CqlValue for #ident #arguments #bounds {
                #shape

                fn cql_type() -> #core::model::CqlType { #cql_type }

                #[inline]
                fn encode(&self, __ty: &#core::model::CqlType, __out: &mut ::std::vec::Vec<u8>)
                    -> ::core::result::Result<#core::__private::Encoded, #core::model::ValueError> { #encode }

                #[inline]
                fn decode(__ty: &#core::model::CqlType, __bytes: ::core::option::Option<&[u8]>)
                    -> ::core::result::Result<Self, #core::model::ValueError> { #decode }
            }

            #[automatically_derived]
            impl #parameters #core::__private::ListItem for #ident #arguments #bounds {}
        }
    }
}

pub fn derive(input: &DeriveInput) -> TokenStream {
    let (mut errors, mut case, mut core) = (Errors::default(), None, None);
    let known: &[&str] = if matches!(input.data, Data::Enum(_)) { &["rename_all", "crate"] } else { &["crate"] };
    attr::read_items(&input.attrs, known, &mut errors, |item| match item.name().as_str() {
        "rename_all" => item.set(&mut case, case::parse(&item.value()?)?),
        _ => item.set(&mut core, item.path()?),
    });
    let core = attr::core_path(core);
    let codec = match &input.data {
        Data::Enum(data) => {
            Variants::parse(input, data, case.unwrap_or(str::to_owned), &mut errors).codec(input, &core)
        }
        Data::Struct(data) if data.fields.len() == 1 => newtype(&data.fields, &core, &mut errors),
        _ => {
            errors
                .add(&input.ident, "`CqlValue` needs an enum or a struct with one field; derive `Udt` for more fields");
            Codec::stub()
        }
    };
    let codec = if errors.is_empty() { codec } else { Codec::stub() };
    errors.before(codec.implement(input, &core))
}

fn newtype(fields: &Fields, core: &TokenStream, errors: &mut Errors) -> Codec {
    let Some(field) = fields.iter().next() else { return Codec::stub() };
    attr::read_items(&field.attrs, &[], errors, |_| Ok(()));
    let (member, ty) = (field.ident.clone().map_or(Member::from(0), Member::Named), as_field(&field.ty, core));
    Codec {
        shape: Some(quote!(#ty::SHAPE.wrapped())),
        cql_type: quote!(#ty::cql_type()),
        encode: quote!(#ty::encode(&self.#member, __ty, __out)),
        decode: quote!(::core::result::Result::Ok(Self { #member: #ty::decode(__ty, __bytes)? })),
    }
}

#[derive(Default)]
struct Variants<'a> {
    /// Each unit variant's text and name.
    units: Vec<(String, &'a Ident)>,
    fallback: Option<&'a Ident>,
}

impl<'a> Variants<'a> {
    fn parse(input: &DeriveInput, data: &'a DataEnum, case: Case, errors: &mut Errors) -> Self {
        let mut variants = Self::default();
        if data.variants.is_empty() {
            errors.add(&input.ident, "an enum needs at least one variant to be stored");
        }
        for variant in &data.variants {
            let (ident, mut rename) = (&variant.ident, None);
            let mut is_fallback = false;
            attr::read_items(&variant.attrs, &["rename", "fallback"], errors, |item| match item.name().as_str() {
                "rename" => item.set(&mut rename, item.value::<LitStr>()?.value()),
                _ => {
                    is_fallback = true;
                    item.flag().and_then(|_| item.set(&mut variants.fallback, ident))
                }
            });
            match (&variant.fields, is_fallback) {
                (Fields::Unit, false) => {
                    variants.units.push((rename.unwrap_or_else(|| case(&ident.unraw().to_string())), ident));
                }
                (Fields::Unnamed(fields), true) if fields.unnamed.len() == 1 && rename.is_none() => {}
                (_, true) => errors
                    .add(ident, format!("a fallback keeps the stored text: write `{ident}(String)`, with no `rename`")),
                (_, false) => errors.add(
                    ident,
                    "an enum is stored as text, so its variants cannot hold data; store it as `Json<T>`, or mark one \
                     variant that holds a `String` as `#[cql(fallback)]`",
                ),
            }
        }
        errors.add_repeats("the text", variants.units.iter().cloned());
        variants
    }

    fn codec(self, input: &DeriveInput, core: &TokenStream) -> Codec {
        let (texts, units): (Vec<_>, Vec<_>) = self.units.into_iter().unzip();
        let refuse =
            |reason: String| quote!(return ::core::result::Result::Err(#core::model::ValueError::new(#reason)));
        let name = &input.ident;
        let (encode_other, decode_other) = match self.fallback {
            Some(fallback) => {
                let taken =
                    refuse(format!("`{name}::{fallback}` holds another variant's text, and would read back as that"));
                let encode = quote! {
                    Self::#fallback(__text) => match ::core::convert::AsRef::<str>::as_ref(__text) {
                        #(#texts => #taken,)*
                        __text => __text,
                    }
                };
                (encode, quote!(__text => Self::#fallback(::core::convert::From::from(__text))))
            }
            None => {
                let unknown =
                    refuse(format!("the stored text is no variant of `{name}`; add it, or a `#[cql(fallback)]`"));
                (TokenStream::new(), quote!(_ => #unknown))
            }
        };
        Codec {
            shape: None,
            cql_type: quote!(#core::model::CqlType::Text),
            encode: quote!(#core::__private::encode_variant(match self { #(Self::#units => #texts,)* #encode_other }, __out)),
            decode: quote! {
                ::core::result::Result::Ok(match #core::__private::decode_variant(__bytes)? {
                    #(#texts => Self::#units,)*
                    #decode_other
                })
            },
        }
    }
}
