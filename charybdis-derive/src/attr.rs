//! Reading `#[cql(..)]` attributes.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Ident, LitStr, Path, Result, token};

/// The mistakes found so far, so that all are reported at once.
#[derive(Default)]
pub struct Errors(Vec<Error>);

impl Errors {
    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(Error::new_spanned(tokens, message));
    }

    /// Gives the value, or notes its error.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reports each name that an earlier item has too.
    pub fn add_repeats<P: ToTokens>(&mut self, what: &str, named: impl IntoIterator<Item = (String, P)>) {
        let mut seen = std::collections::HashSet::new();
        for (name, tokens) in named {
            if !seen.insert(name.clone()) {
                self.add(tokens, format!("{what} `{name}` is used twice"));
            }
        }
    }

    /// The errors, then `code`.
    pub fn before(self, code: TokenStream) -> TokenStream {
        self.0.into_iter().map(Error::into_compile_error).chain([code]).collect()
    }
}

/// One item of an attribute: `word`, `word = value` or `word(..)`.
pub struct Item<'a> {
    pub word: Ident,
    meta: ParseNestedMeta<'a>,
}

/// Hands each item of the `cql` attributes to `read`, after checking that it is one of `known`.
pub fn read_items(
    attrs: &[Attribute],
    known: &[&str],
    errors: &mut Errors,
    mut read: impl FnMut(Item<'_>) -> Result<()>,
) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("cql")) {
        errors.keep(attr.parse_nested_meta(|meta| read(Item::new(meta)?.one_of(known)?)));
    }
}

impl<'a> Item<'a> {
    fn new(meta: ParseNestedMeta<'a>) -> Result<Self> {
        Ok(Self { word: meta.path.require_ident()?.clone(), meta })
    }

    pub fn name(&self) -> String {
        self.word.unraw().to_string()
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::new(self.word.span(), message)
    }

    pub fn one_of(self, known: &[&str]) -> Result<Self> {
        let name = self.name();
        if known.contains(&name.as_str()) {
            return Ok(self);
        }
        Err(self.error(match name.as_str() {
            "partition_key" | "clustering_key" if known.contains(&"skip") => {
                format!("keys are declared on a table's struct: `#[cql({name}(field))]`")
            }
            _ if known.is_empty() => format!("unknown attribute `{name}`; none applies here"),
            _ => format!("unknown attribute `{name}`; expected one of {}", quoted_list(known)),
        }))
    }

    pub fn has_value(&self) -> bool {
        self.meta.input.peek(token::Eq)
    }

    pub fn has_list(&self) -> bool {
        self.meta.input.peek(token::Paren)
    }

    /// The word itself, for an item that takes nothing.
    pub fn flag(&self) -> Result<Ident> {
        if self.has_value() || self.has_list() {
            return Err(self.error(format!("`{}` takes no value", self.word)));
        }
        Ok(self.word.clone())
    }

    pub fn value<T: Parse>(&self) -> Result<T> {
        if !self.has_value() {
            return Err(self.error(format!("expected `{} = ..`", self.word)));
        }
        self.meta.value()?.parse()
    }

    /// A name in quotes.
    pub fn text(&self) -> Result<LitStr> {
        let text: LitStr = self.value()?;
        if text.value().is_empty() { Err(Error::new(text.span(), "a name cannot be empty")) } else { Ok(text) }
    }

    /// The names in quotes in the parentheses after the word.
    pub fn texts(&self) -> Result<Vec<LitStr>> {
        let expected = || self.error(format!("expected names in quotes, as in `{}(\"fax\")`", self.word));
        let list = self.meta.input.parse::<proc_macro2::Group>().map_err(|_| expected())?.stream();
        let texts = syn::parse::Parser::parse2(Punctuated::<LitStr, token::Comma>::parse_terminated, list);
        texts.map(Vec::from_iter).map_err(|_| expected())
    }

    pub fn path(&self) -> Result<Path> {
        self.value::<LitStr>()?.parse()
    }

    /// Reads each item in the parentheses after the word.
    pub fn list<T>(&self, mut read: impl FnMut(Item<'_>) -> Result<T>) -> Result<Vec<T>> {
        if !self.has_list() {
            return Err(self.error(format!("expected `{}(..)`", self.word)));
        }
        let (content, mut items) = (self.meta.input.parse::<proc_macro2::Group>()?.stream(), Vec::new());
        let parser = syn::meta::parser(|meta| read(Item::new(meta)?).map(|item| items.push(item)));
        syn::parse::Parser::parse2(parser, content)?;
        Ok(items)
    }

    /// Fills a slot that may be given only once.
    pub fn set<T>(&self, slot: &mut Option<T>, value: T) -> Result<()> {
        match slot.replace(value) {
            Some(_) => Err(self.error(format!("`{}` repeats or contradicts an earlier attribute", self.word))),
            None => Ok(()),
        }
    }
}

pub fn quoted_list(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// The path of `charybdis_core`: the given one, or its own name.
pub fn core_path(given: Option<Path>) -> TokenStream {
    given.map_or_else(|| quote::quote!(::charybdis_core), Path::into_token_stream)
}

/// Moves tokens to `span`, so that an error about them points there and nowhere else.
pub fn moved_to(span: Span, tokens: &TokenStream) -> TokenStream {
    let moved = tokens.clone().into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    moved.collect()
}

/// A name that we make up. It points at `origin`, but lints know that the user did not write it.
pub fn generated(name: &str, origin: &Ident) -> Ident {
    Ident::new(name, Span::call_site().located_at(origin.span()))
}
