//! The fields of a table, a view or a user-defined type.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Expr, ExprLit, Fields, Ident, Lit, LitStr, Result, Type, Visibility};

use crate::attr::{self, Errors, Item};

pub struct Field<'a> {
    pub attrs: &'a [Attribute],
    pub vis: &'a Visibility,
    pub ident: &'a Ident,
    pub ty: &'a Type,
    pub rename: Option<LitStr>,
    pub skip: Option<Ident>,
    /// The word `default`, and its expression if it has one.
    pub default: Option<(Ident, Option<Expr>)>,
    pub is_static: Option<Ident>,
    /// The word `expires` or `never_expires`, after `static`.
    pub static_lifetime: Option<Ident>,
    /// The word `frozen` or `unfrozen`.
    pub freezing: Option<Ident>,
    pub indexes: Vec<Index>,
    pub lookup: Option<Ident>,
}

pub struct Index {
    pub word: Ident,
    pub name: Option<LitStr>,
    /// The word `keys` or `entries`.
    pub target: Option<Ident>,
    pub local: Option<Ident>,
}

/// Reads a struct's fields, which may have the attributes in `known`.
pub fn parse<'a>(input: &'a DeriveInput, derive: &str, known: &[&str], errors: &mut Errors) -> Vec<Field<'a>> {
    let Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        errors.add(&input.ident, format!("`{derive}` needs a struct with named fields"));
        return Vec::new();
    };
    if !input.generics.params.is_empty() {
        errors.add(
            &input.generics,
            format!("`{derive}` needs a struct without generics, since a schema has fixed types"),
        );
    }
    let named = fields.named.iter().filter_map(|field| Some((field, field.ident.as_ref()?)));
    let fields: Vec<_> = named.map(|(field, ident)| Field::parse(field, ident, known, errors)).collect();
    errors.add_repeats(
        "the name",
        fields.iter().filter(|field| field.is_stored()).map(|field| (field.name(), field.ident)),
    );
    fields
}

impl<'a> Field<'a> {
    fn parse(source: &'a syn::Field, ident: &'a Ident, known: &[&str], errors: &mut Errors) -> Self {
        let mut field = Self {
            attrs: &source.attrs,
            vis: &source.vis,
            ident,
            ty: &source.ty,
            rename: None,
            skip: None,
            default: None,
            is_static: None,
            static_lifetime: None,
            freezing: None,
            indexes: Vec::new(),
            lookup: None,
        };
        let mut needs_column = None;
        attr::read_items(&source.attrs, known, errors, |item| {
            if item.word != "skip" && item.word != "default" {
                needs_column = Some(item.word.clone());
            }
            field.read(&item)
        });
        if let Some(word) = needs_column.filter(|_| field.skip.is_some()) {
            errors.add(
                &word,
                format!("a skipped field is not stored, so `{word}` does not apply; remove one of the two"),
            );
        }
        field
    }

    fn read(&mut self, item: &Item<'_>) -> Result<()> {
        match item.name().as_str() {
            "rename" => item.set(&mut self.rename, item.text()?),
            "skip" => item.set(&mut self.skip, item.flag()?),
            "default" if item.has_value() => item.set(&mut self.default, (item.word.clone(), Some(item.value()?))),
            "default" => item.set(&mut self.default, (item.flag()?, None)),
            "static" if item.has_list() => {
                item.list(|word| {
                    word.one_of(&["expires", "never_expires"])
                        .and_then(|it| it.set(&mut self.static_lifetime, it.flag()?))
                })?;
                item.set(&mut self.is_static, item.word.clone())
            }
            "static" => item.set(&mut self.is_static, item.flag()?),
            "frozen" | "unfrozen" => item.set(&mut self.freezing, item.flag()?),
            "lookup" => item.set(&mut self.lookup, item.flag()?),
            _ => Index::parse(item).map(|index| self.indexes.push(index)),
        }
    }

    pub fn is_stored(&self) -> bool {
        self.skip.is_none()
    }

    /// Its name on the server.
    pub fn name(&self) -> String {
        self.rename.as_ref().map_or_else(|| self.ident.unraw().to_string(), LitStr::value)
    }

    /// Its Rust name, for an item that we make after it. Lints know that the user did not write that.
    pub fn generated_ident(&self) -> Ident {
        let mut ident = self.ident.clone();
        ident.set_span(Span::call_site().located_at(ident.span()));
        ident
    }

    pub fn is_frozen(&self) -> bool {
        self.freezing.as_ref().is_some_and(|word| word == "frozen")
    }

    /// The value of its `default` attribute, or else its type's default.
    pub fn default_value(&self) -> TokenStream {
        match &self.default {
            Some((_, Some(text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. })))) => {
                quote_spanned!(text.span()=> ::core::convert::From::from(#text))
            }
            Some((_, Some(expression))) => quote!(#expression),
            _ => quote_spanned!(self.ty.span()=> ::core::default::Default::default()),
        }
    }

    /// A `Declared` with what tables and user-defined types have in common.
    pub fn declared(&self, core: &TokenStream) -> TokenStream {
        let (ty, name) = (as_field(self.ty, core), self.name());
        let is_expression = self.default.iter().map(|(_, expression)| expression.is_some());
        quote!(#ty::DECLARED.named(#name) #(.with_default(#is_expression))*)
    }

    /// A call of one of the core's compile-time checks, whose error points at the field's type.
    pub fn check(&self, core: &TokenStream, check: &str, arguments: TokenStream) -> TokenStream {
        let span = self.ty.span();
        let (core, check) = (attr::moved_to(span, core), Ident::new(check, span));
        let mut arguments = proc_macro2::Group::new(proc_macro2::Delimiter::Parenthesis, arguments);
        arguments
            .set_span(quote::ToTokens::to_token_stream(self.ty).into_iter().last().map_or(span, |last| last.span()));
        quote_spanned!(span=> #core::__private::#check #arguments;)
    }
}

/// `<Type as Field>`, the only way in which generated code uses a field's type.
pub fn as_field(ty: &Type, core: &TokenStream) -> TokenStream {
    quote!(<#ty as #core::__private::Field>)
}

/// Predicates that an item may rely on even if they are false, which `for<..>` allows. The item is then left out, and
/// does not report the missing trait at each place that needs it.
pub fn assumed(types: impl IntoIterator<Item: quote::ToTokens>, bounds: TokenStream) -> TokenStream {
    types.into_iter().map(|ty| quote!(for<'__any> #ty: #bounds,)).collect()
}

impl Index {
    fn parse(item: &Item<'_>) -> Result<Self> {
        let mut index = Self { word: item.word.clone(), name: None, target: None, local: None };
        if !item.has_list() {
            return item.flag().map(|_| index);
        }
        item.list(|part| {
            let part = part.one_of(&["keys", "entries", "local", "name"])?;
            match part.name().as_str() {
                "name" => part.set(&mut index.name, part.text()?),
                "local" => part.set(&mut index.local, part.flag()?),
                _ => part.set(&mut index.target, part.flag()?),
            }
        })?;
        Ok(index)
    }
}

/// The part of a struct expression that fills the skipped fields.
pub fn skipped(fields: &[Field<'_>]) -> TokenStream {
    let values = fields.iter().filter(|field| !field.is_stored()).map(|field| {
        let (ident, value) = (field.ident, field.default_value());
        quote!(#ident: #value,)
    });
    values.collect()
}
