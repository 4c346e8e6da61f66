//! A type and its attributes, as the derives need them.

use heck::{ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Generics, Ident, LitStr, Member, Path, Result};

pub(crate) struct Model {
    pub(crate) name: Ident,
    pub(crate) generics: Generics,
    pub(crate) form: Form,
    pub(crate) methods: Option<Path>,
}

pub(crate) enum Form {
    Struct(Vec<Field>),
    /// It stands for its one field.
    Newtype,
    Enum {
        tag: String,
        variants: Vec<Variant>,
    },
}

pub(crate) struct Variant {
    pub(crate) ident: Ident,
    pub(crate) name: String,
    pub(crate) fields: Vec<Field>,
}

pub(crate) struct Field {
    pub(crate) member: Member,
    /// `None` if guests do not see it.
    pub(crate) name: Option<String>,
    pub(crate) is_writable: bool,
}

type Renaming = fn(&str) -> String;

#[derive(Default)]
struct Options {
    methods: Option<Path>,
    rename_all: Option<Renaming>,
    tag: Option<String>,
    rename: Option<String>,
    is_read_only: bool,
    is_skipped: bool,
}

impl Options {
    fn of(attributes: &[Attribute], allowed: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("host")) {
            attribute.parse_nested_meta(|meta| {
                let text = || meta.value()?.parse::<LitStr>();
                match allowed.iter().copied().find(|&name| meta.path.is_ident(name)) {
                    Some("methods") => options.methods = Some(meta.value()?.parse()?),
                    Some("rename_all") => options.rename_all = Some(renaming(&text()?)?),
                    Some("tag") => options.tag = Some(text()?.value()),
                    Some("rename") => options.rename = Some(text()?.value()),
                    Some("read_only") => options.is_read_only = true,
                    Some("skip") => options.is_skipped = true,
                    _ => {
                        return Err(
                            meta.error(format!("expected `{}` here", allowed.join("` or `")))
                        );
                    }
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

fn renaming(style: &LitStr) -> Result<Renaming> {
    Ok(match &*style.value() {
        "camelCase" => str::to_lower_camel_case,
        "kebab-case" => str::to_kebab_case,
        "lowercase" => str::to_lowercase,
        "PascalCase" => str::to_upper_camel_case,
        "SCREAMING_SNAKE_CASE" => str::to_shouty_snake_case,
        "snake_case" => str::to_snake_case,
        _ => {
            return Err(Error::new_spanned(
                style,
                "expected a style such as `camelCase` or `snake_case`",
            ));
        }
    })
}

/// `taken` is a name that no field may have.
fn fields_of(fields: &syn::Fields, rename: Renaming, taken: Option<&str>) -> Result<Vec<Field>> {
    let mut found: Vec<Field> = Vec::new();
    for (field, member) in fields.iter().zip(fields.members()) {
        let options = Options::of(&field.attrs, &["rename", "read_only", "skip"])?;
        let name = match (options.rename, &field.ident) {
            _ if options.is_skipped => None,
            (Some(name), _) => Some(name),
            (None, Some(ident)) => Some(rename(&ident.unraw().to_string())),
            (None, None) if fields.len() == 1 => Some("value".into()),
            (None, None) => {
                return Err(Error::new_spanned(
                    field,
                    "name this field with `#[host(rename = \"...\")]`",
                ));
            }
        };
        if let Some(own) = name.as_deref()
            && (taken == Some(own) || found.iter().any(|other| other.name == name))
        {
            return Err(Error::new_spanned(
                field,
                format!("another member is called `{own}` already"),
            ));
        }
        found.push(Field {
            member,
            name,
            is_writable: !options.is_read_only && !options.is_skipped,
        });
    }
    Ok(found)
}

impl Model {
    pub(crate) fn of(input: DeriveInput) -> Result<Self> {
        let is_enum = matches!(input.data, Data::Enum(_));
        let options = Options::of(
            &input.attrs,
            &["methods", "rename_all", "tag"][..2 + usize::from(is_enum)],
        )?;
        let rename = options.rename_all.unwrap_or(str::to_owned);
        let form = match &input.data {
            Data::Struct(data) => {
                let is_plain = |field: &syn::Field| {
                    field.ident.is_none()
                        && !field.attrs.iter().any(|it| it.path().is_ident("host"))
                };
                if data.fields.len() == 1
                    && data.fields.iter().all(is_plain)
                    && options.methods.is_none()
                {
                    Form::Newtype
                } else {
                    Form::Struct(fields_of(&data.fields, rename, None)?)
                }
            }
            Data::Enum(data) => {
                let tag = options.tag.unwrap_or_else(|| "kind".into());
                let variant = |variant: &syn::Variant| {
                    let own = Options::of(&variant.attrs, &["rename"])?.rename;
                    let name = own.unwrap_or_else(|| rename(&variant.ident.unraw().to_string()));
                    let fields = fields_of(&variant.fields, str::to_owned, Some(&tag))?;
                    Ok(Variant { ident: variant.ident.clone(), name, fields })
                };
                Form::Enum {
                    variants: data.variants.iter().map(variant).collect::<Result<_>>()?,
                    tag,
                }
            }
            Data::Union(_) => {
                return Err(Error::new_spanned(
                    input.ident,
                    "a union does not tell which field it holds",
                ));
            }
        };
        Ok(Self { name: input.ident, generics: input.generics, form, methods: options.methods })
    }

    /// The generics, with `bounds` added to each type parameter.
    pub(crate) fn bounded(&self, bounds: &TokenStream) -> Generics {
        let mut generics = self.generics.clone();
        for parameter in self.generics.type_params().map(|parameter| &parameter.ident) {
            generics.make_where_clause().predicates.push(syn::parse_quote!(#parameter: #bounds));
        }
        generics
    }

    /// The conversion of its box, in the direction `to` or `from`.
    pub(crate) fn boxed(&self, direction: &TokenStream, generics: &Generics) -> TokenStream {
        let (name, (parameters, arguments, bounds)) = (&self.name, generics.split_for_impl());
        // Without their angle brackets.
        let parameters: Vec<_> = parameters.to_token_stream().into_iter().skip(1).collect();
        let parameters = parameters.split_last().map_or(&[][..], |(_, inner)| inner);
        let bounds = bounds.map(|clause| &clause.predicates);
        quote!(::tuber::__convert_box!(#direction [#(#parameters)*] #name #arguments [#bounds]);)
    }
}
