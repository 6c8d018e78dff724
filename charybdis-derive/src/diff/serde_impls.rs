//! A delta's serde: a map that holds only the changed fields. Each exists only if the fields' types have it.

use proc_macro2::TokenStream;
use quote::quote;

use super::serde_attrs::{self, Direction, Exposed};
use super::{Delta, Member};
use crate::table::Role;

impl Delta<'_> {
    pub(super) fn serialize(&self) -> TokenStream {
        let (core, delta) = (&self.table.core, &self.ident);
        let (serde, comparable) = (quote!(#core::__private::serde), self.comparable());
        let signature = quote! {
            fn serialize<__S: #serde::Serializer>(&self, __serializer: __S) -> ::core::result::Result<__S::Ok, __S::Error>
        };
        let (mut idents, mut names, mut values, mut bounds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Member { field, differ, written, .. } in &self.members {
            let Some(Exposed { name, with }) = written else { continue };
            let ty = field.ty;
            idents.push(field.ident);
            names.push(name);
            values.push(match with {
                Some(with) => quote!({
                    struct __With<'a>(&'a #ty);
                    impl #serde::Serialize for __With<'_> { #signature { #with(self.0, __serializer) } }
                    __With(__change)
                }),
                None => {
                    bounds.push(quote!(for<'__any> #differ::Change: #serde::Serialize));
                    let stored = crate::field::as_field(ty, core);
                    quote!(#core::__private::WrittenChange { name: #name, shape: #stored::SHAPE, change: __change })
                }
            });
        }
        quote! {
            #[automatically_derived]
            impl #serde::Serialize for #delta where #comparable #(#bounds),* {
                #signature {
                    let __count = 0 #(+ self.#idents.as_slice().len())*;
                    let mut __map = #serde::Serializer::serialize_map(__serializer, ::core::option::Option::Some(__count))?;
                    #(if let ::core::option::Option::Some(__change) = &self.#idents {
                        #serde::ser::SerializeMap::serialize_entry(&mut __map, #names, &#values)?;
                    })*
                    #serde::ser::SerializeMap::end(__map)
                }
            }
        }
    }

    pub(super) fn deserialize(&self) -> TokenStream {
        let (table, core, delta) = (self.table, &self.table.core, &self.ident);
        let (serde, comparable) = (quote!(#core::__private::serde), self.comparable());
        let signature = quote! {
            fn deserialize<__D: #serde::Deserializer<'__de>>(__deserializer: __D) -> ::core::result::Result<Self, __D::Error>
        };
        let (mut idents, mut names, mut values, mut bounds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Member { field, differ, read, .. } in &self.members {
            let Some(Exposed { name, with }) = read else { continue };
            let (ty, default) = (field.ty, field.default_value());
            idents.push(field.ident);
            names.push(name);
            values.push(match with {
                Some(with) => quote!({
                    struct __With(#ty);
                    impl<'__de> #serde::Deserialize<'__de> for __With { #signature { #with(__deserializer).map(Self) } }
                    __map.next_value::<__With>()?.0
                }),
                None => {
                    bounds.push(quote!(#differ::Change: #serde::Deserialize<'__de>));
                    let cleared = if field.default.is_some() {
                        quote!(|| #differ::reset_to(#default))
                    } else {
                        quote!(#differ::cleared)
                    };
                    quote!(#core::__private::read_change(__map, #name, #cleared)?)
                }
            });
        }
        let indexes = 0..names.len();
        let key = table.columns().into_iter().filter(|(_, role)| *role != Role::Value);
        let keys = key.filter_map(|(field, _)| serde_attrs::exposed(&table.input.attrs, field, Direction::Deserialize));
        let keys = keys.map(|exposed| exposed.name);
        quote! {
            #[automatically_derived]
            impl<'__de> #core::__private::ReadDelta<'__de> for #delta where #comparable #(#bounds),* {
                const NAMES: &'static [&'static str] = &[#(#names),*];
                const KEYS: &'static [&'static str] = &[#(#keys),*];

                fn read<__A: #serde::de::MapAccess<'__de>>(&mut self, __field: usize, __map: &mut __A)
                    -> ::core::result::Result<(), __A::Error>
                {
                    match __field {
                        #(#indexes => self.#idents = ::core::option::Option::Some(#values),)*
                        _ => {}
                    }
                    ::core::result::Result::Ok(())
                }
            }

            #[automatically_derived]
            impl<'__de> #serde::Deserialize<'__de> for #delta where #comparable #(#bounds),* {
                #signature { #core::__private::deserialize_delta(__deserializer) }
            }
        }
    }
}
