//! Makes a value of a guest's, field by field.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Field, Form, Model};

/// The body of a function of `value` and `reader`. `convert` is the function that converts a field.
pub(crate) fn body(model: &Model, convert: &TokenStream) -> TokenStream {
    let record = |path: TokenStream, fields: &[Field]| {
        let fields = fields.iter().map(|Field { member, name, .. }| match name {
            Some(name) => quote!(#member: reader.field(value, #name, #convert)?),
            None => quote!(#member: ::std::default::Default::default()),
        });
        quote!(reader.record(value, || ::std::result::Result::Ok(#path { #(#fields),* })))
    };
    match &model.form {
        Form::Struct(fields) => record(quote!(Self), fields),
        Form::Newtype => quote!(#convert(value, reader).map(Self)),
        Form::Enum { tag, variants } => {
            let names = variants.iter().map(|variant| &variant.name);
            let arms = variants.iter().enumerate().map(|(index, variant)| {
                let ident = &variant.ident;
                let made = match &variant.fields[..] {
                    [] => quote!(::std::result::Result::Ok(Self::#ident {})),
                    fields => record(quote!(Self::#ident), fields),
                };
                quote!(#index => #made)
            });
            quote! {
                match reader.variant(value, #tag, &[#(#names),*])? {
                    #(#arms,)*
                    _ => ::std::unreachable!("the index is that of a name"),
                }
            }
        }
    }
}

/// The signature of such a function, after its name.
pub(crate) fn signature() -> TokenStream {
    quote! {
        <'guest>(
            value: ::tuber::Value<'guest>,
            reader: &::tuber::Reader<'guest>,
        ) -> ::std::result::Result<Self, ::tuber::Error>
    }
}

pub(crate) fn expand(model: &Model) -> syn::Result<TokenStream> {
    if let Some(methods) = &model.methods {
        return Err(syn::Error::new_spanned(methods, "only a `HostType` has methods"));
    }
    let (name, generics) = (&model.name, model.bounded(&quote!(::tuber::FromGuest)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (signature, body) = (signature(), body(model, &quote!(::tuber::FromGuest::from_guest)));
    let boxed = model.boxed(&quote!(from), &generics);
    Ok(quote! {
        impl #parameters ::tuber::FromGuest for #name #arguments #bounds {
            fn from_guest #signature {
                #body
            }
        }

        #boxed
    })
}
