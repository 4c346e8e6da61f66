//! Tells the runtime where a type's fields are.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{GenericParam, Generics, Lifetime};

use crate::construct;
use crate::model::{Field, Form, Model, Variant};

pub(crate) fn expand(model: &Model) -> syn::Result<TokenStream> {
    let generics = model
        .bounded(&quote!(::tuber::ToGuest + ::std::marker::Send + ::std::marker::Sync + 'static));
    let own = match &model.form {
        Form::Newtype => newtype(model, &generics),
        Form::Enum { variants, .. }
            if model.methods.is_none() && variants.iter().all(|it| it.fields.is_empty()) =>
        {
            names(model, &generics, variants)
        }
        _ if model.generics.lifetimes().next().is_some() => borrowing(model, &generics),
        _ => record(model, &generics),
    };
    let boxes = [quote!(to), quote!(from)].map(|direction| model.boxed(&direction, &generics));
    Ok(quote!(#own #(#boxes)*))
}

fn implement(
    model: &Model,
    generics: &Generics,
    what: &TokenStream,
    items: &TokenStream,
) -> TokenStream {
    let (name, (parameters, arguments, bounds)) = (&model.name, generics.split_for_impl());
    quote!(impl #parameters #what for #name #arguments #bounds { #items })
}

fn to_guest(body: &TokenStream) -> TokenStream {
    quote! {
        fn to_guest<'host, 'guest>(
            &'host self,
            lender: &::tuber::Lender<'host, 'guest>,
        ) -> ::std::result::Result<::tuber::Value<'guest>, ::tuber::Error> {
            #body
        }
    }
}

/// For a type that converts to a plain value. `items` are those of its `ToGuest`.
fn plain(model: &Model, generics: &Generics, items: &TokenStream) -> TokenStream {
    let (signature, body) =
        (construct::signature(), construct::body(model, &quote!(::tuber::ToGuest::from_assigned)));
    let to = quote!(#items fn from_assigned #signature { #body });
    let from = quote!(fn from_guest #signature { ::tuber::ToGuest::from_assigned(value, reader) });
    let [to, from] = [(quote!(::tuber::ToGuest), to), (quote!(::tuber::FromGuest), from)]
        .map(|(what, items)| implement(model, generics, &what, &items));
    quote!(#to #from)
}

fn newtype(model: &Model, generics: &Generics) -> TokenStream {
    let to_guest = to_guest(&quote!(::tuber::ToGuest::to_guest(&self.0, lender)));
    plain(
        model,
        generics,
        &quote! {
            // SAFETY: the offset and the closure name the same field.
            const LAYOUT: ::tuber::derive::Layout<Self> =
                unsafe { ::tuber::derive::Layout::of_field(::std::mem::offset_of!(Self, 0), |this: &Self| &this.0) };

            #to_guest

            fn into_guest<'guest>(
                self,
                context: &::tuber::Context<'guest>,
            ) -> ::std::result::Result<::tuber::Value<'guest>, ::tuber::Error> {
                ::tuber::ToGuest::into_guest(self.0, context)
            }

            fn bytes_of(this: &Self) -> usize {
                ::tuber::ToGuest::bytes_of(&this.0)
            }

            fn handles_of(this: &Self, visitor: &mut ::tuber::HandleVisitor<'_>) {
                visitor.visit(&this.0);
            }
        },
    )
}

/// The name of the variant that `this` is, as a `&&str`.
fn variant_name(variants: &[Variant]) -> TokenStream {
    let arms =
        variants.iter().map(|Variant { ident, name, .. }| quote!(Self::#ident { .. } => &#name));
    quote!(match *this { #(#arms),* })
}

fn names(model: &Model, generics: &Generics, variants: &[Variant]) -> TokenStream {
    let name = variant_name(variants);
    let to_guest = to_guest(&quote!(let this = self; let name: &&str = #name; lender.symbol(name)));
    plain(
        model,
        generics,
        &quote! {
            // SAFETY: a match cannot panic.
            const LAYOUT: ::tuber::derive::Layout<Self> =
                unsafe { ::tuber::derive::Layout::of_name(|this: &Self| ::std::option::Option::Some(#name)) };

            #to_guest
        },
    )
}

/// The body of `describe`, without the host's own members.
fn fields(model: &Model) -> TokenStream {
    let mut added = Vec::new();
    match &model.form {
        Form::Struct(fields) => {
            for Field { member, name, is_writable } in
                fields.iter().filter(|field| field.name.is_some())
            {
                // The reference keeps the field of a packed struct from compiling, unless it is aligned.
                let (offset, field) = (
                    quote!(::std::mem::offset_of!(Self, #member)),
                    quote!(|this: &Self| &this.#member),
                );
                added.push(quote!(members.field_at(#name, #offset, #is_writable, #field);));
            }
        }
        Form::Enum { tag, variants } => {
            let name = variant_name(variants);
            added.push(quote! {
                members.field_of_variant::<&'static str, _>(
                    #tag,
                    false,
                    |this: &Self| ::std::option::Option::Some(#name),
                    |_: &mut Self| ::std::option::Option::None,
                );
            });
            for Variant { ident, fields, .. } in variants {
                for Field { member, name, is_writable } in
                    fields.iter().filter(|field| field.name.is_some())
                {
                    let find = quote! {
                        match this {
                            Self::#ident { #member: field, .. } => ::std::option::Option::Some(field),
                            #[allow(unreachable_patterns)]
                            _ => ::std::option::Option::None,
                        }
                    };
                    added.push(quote!(members.field_of_variant(#name, #is_writable, |this: &Self| #find, |this: &mut Self| #find);));
                }
            }
        }
        Form::Newtype => {}
    }
    // SAFETY: each offset and its closure name the same field, and a match cannot panic.
    quote!(#(unsafe { #added })*)
}

/// A match on `this`, whose arms are what `arm` makes of the bound fields and whether each is skipped.
fn over_fields(
    model: &Model,
    arm: impl Fn(Vec<(TokenStream, bool)>) -> TokenStream,
) -> TokenStream {
    let one = |path: TokenStream, fields: &[Field]| {
        let bound: Vec<_> = (0..fields.len())
            .map(|index| format_ident!("field_{index}").into_token_stream())
            .collect();
        let members = fields.iter().map(|field| &field.member);
        let pattern = quote!(#path { #(#members: ref #bound),* });
        let body =
            arm(bound.into_iter().zip(fields.iter().map(|field| field.name.is_none())).collect());
        quote!(#pattern => { #body })
    };
    let arms: Vec<_> = match &model.form {
        Form::Struct(fields) => vec![one(quote!(Self), fields)],
        Form::Enum { variants, .. } => variants
            .iter()
            .map(|Variant { ident, fields, .. }| one(quote!(Self::#ident), fields))
            .collect(),
        Form::Newtype => Vec::new(),
    };
    quote! {
        #[allow(unused_imports)]
        use ::tuber::derive::{Known as _, Unknown as _};
        match *this { #(#arms)* }
    }
}

fn record(model: &Model, generics: &Generics) -> TokenStream {
    let (fields, methods) = (fields(model), model.methods.iter());
    let bytes = over_fields(model, |fields| {
        let parts = fields.into_iter().map(|(field, is_skipped)| match is_skipped {
            true => quote!((&&::tuber::derive::Skipped(#field)).bytes()),
            false => quote!(::tuber::derive::Lend::bytes_of(#field)),
        });
        quote!(0_usize #(.saturating_add(#parts))*)
    });
    let handles = over_fields(model, |fields| {
        let parts = fields.into_iter().map(|(field, is_skipped)| match is_skipped {
            true => quote!((&&::tuber::derive::Skipped(#field)).handles(_visitor);),
            false => quote!(::tuber::derive::Lend::handles_of(#field, _visitor);),
        });
        quote!(#(#parts)*)
    });
    let is_all_writable = match &model.form {
        Form::Struct(fields) => fields.iter().all(|field| field.is_writable),
        Form::Enum { variants, .. } => {
            variants.iter().flat_map(|it| &it.fields).all(|field| field.is_writable)
        }
        Form::Newtype => true,
    };
    let from_fields = is_all_writable.then(|| {
        let (signature, body) = (
            construct::signature(),
            construct::body(model, &quote!(::tuber::derive::Lend::from_assigned)),
        );
        quote!(fn from_fields #signature { #body })
    });
    implement(
        model,
        generics,
        &quote!(::tuber::HostType),
        &quote! {
            #[allow(unused_variables)]
            fn describe(members: &mut ::tuber::Members<'_, Self>) {
                #fields
                #(#methods(members);)*
            }

            fn heap_bytes(&self) -> usize {
                let this = self;
                #bytes
            }

            fn handles(&self, _visitor: &mut ::tuber::HandleVisitor<'_>) {
                let this = self;
                #handles
            }

            #from_fields
        },
    )
}

fn borrowing(model: &Model, generics: &Generics) -> TokenStream {
    let name = &model.name;
    let at = |lifetime: &str| {
        let lifetime = Lifetime::new(lifetime, name.span());
        let arguments = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Lifetime(_) => lifetime.to_token_stream(),
            GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
            GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
        });
        quote!(#name<#(#arguments),*>)
    };
    let (at_static, at_any, fields, methods) =
        (at("'static"), at("'any"), fields(model), model.methods.iter());
    let borrowing = implement(
        model,
        generics,
        &quote!(::tuber::derive::Borrowing),
        &quote! {
            type Static = #at_static;
            type At<'any> = #at_any;

            fn describe(members: &mut ::tuber::Members<'_, Self>) {
                #fields
                #(members.methods_at_any_lifetime(#methods);)*
            }
        },
    );
    let to_guest = to_guest(&quote!(lender.lend_record(self)));
    let to_guest = implement(
        model,
        generics,
        &quote!(::tuber::ToGuest),
        &quote! {
            const LAYOUT: ::tuber::derive::Layout<Self> = ::tuber::derive::Layout::BORROWING;
            #to_guest
        },
    );
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        // SAFETY: the function below compiles only if the type is covariant in each lifetime.
        unsafe #borrowing

        const _: () = {
            #[allow(dead_code)]
            trait MustBeCovariant: ::tuber::derive::Borrowing {
                fn shorten<'any>(this: &'any Self) -> &'any Self::At<'any>;
            }

            impl #parameters MustBeCovariant for #name #arguments #bounds {
                fn shorten<'any>(this: &'any Self) -> &'any #at_any {
                    this
                }
            }
        };

        #to_guest
    }
}
