//! The derives of [tuber](https://docs.rs/tuber), which re-exports them.

mod construct;
mod host_type;
mod model;

use proc_macro::TokenStream;

use model::Model;

/// Lets guests read a struct or an enum in place, and change it where they have it as `&mut` or own it.
///
/// | The type | A guest sees |
/// |---|---|
/// | A struct with named fields | Those fields |
/// | A struct with one unnamed field | That field's value |
/// | An enum whose variants have no fields | The variant's name |
/// | Any other enum | The variant's name as `kind`, and its fields. Those of other variants are null. One unnamed field is `value`. |
///
/// A field is a `ToGuest` or a reference to one. A type with lifetimes, such as `Event<'a>`, can be lent
/// but not given, and must be covariant in them.
///
/// | Attribute | On | Effect |
/// |---|---|---|
/// | `#[host(methods = path)]` | The type | Calls a `fn(&mut Members<'_, Self>)` to add further members. With lifetimes it gets the members of `Event<'static>`, and can add only methods. |
/// | `#[host(rename_all = "camelCase")]` | The type | Renames a struct's fields or an enum's variants. Also `snake_case`, `kebab-case`, `lowercase`, `PascalCase` and `SCREAMING_SNAKE_CASE`. |
/// | `#[host(tag = "type")]` | An enum | Names the member that is otherwise `kind` |
/// | `#[host(rename = "name")]` | A field or a variant | Renames it |
/// | `#[host(read_only)]` | A field | Keeps guests from writing to it or into it |
/// | `#[host(skip)]` | A field | Hides it |
///
/// A guest can assign an object with the right fields where this type is wanted, unless a field is
/// read-only or hidden. If the type is `Clone`, it is a `FromGuest` in the same way.
#[proc_macro_derive(HostType, attributes(host))]
pub fn derive_host_type(input: TokenStream) -> TokenStream {
    expand(input, host_type::expand)
}

/// Makes a struct or an enum of a guest's object, field by field. An error names the field.
///
/// The forms and the attributes are those of `HostType`, and a skipped field gets its default. A type
/// derives one or the other.
#[proc_macro_derive(FromGuest, attributes(host))]
pub fn derive_from_guest(input: TokenStream) -> TokenStream {
    expand(input, construct::expand)
}

fn expand(
    input: TokenStream,
    generate: fn(&Model) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let output = syn::parse(input).and_then(Model::of).and_then(|model| generate(&model));
    output.unwrap_or_else(syn::Error::into_compile_error).into()
}
