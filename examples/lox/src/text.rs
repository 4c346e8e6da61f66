//! What `print` shows.

use std::borrow::Cow;

use tuber::nodes::{Context, Value};

use crate::class::Class;

/// The name of every native function's root. No function of a program can have it.
pub(crate) const NATIVE: &str = "<native fn>";

/// For any value but a string, which shows as itself.
pub(crate) fn text<'a>(cx: &Context<'a>, value: Value<'a>) -> Cow<'a, str> {
    if let Some(float) = value.as_float() {
        number(float).into()
    } else if let Some(boolean) = value.as_bool() {
        boolean.to_string().into()
    } else if let Some(name) = value.function_name() {
        if name == NATIVE { NATIVE.into() } else { format!("<fn {name}>").into() }
    } else if let Some(class) = Class::of(cx, value) {
        format!("{} instance", class.name(cx)).into()
    } else {
        Class::cast(cx, value).map_or("nil", |class| class.name(cx)).into()
    }
}

/// The fewest digits that read back as the same number, with an exponent only at the extremes.
fn number(float: f64) -> String {
    match float.abs() {
        f64::INFINITY => if float < 0.0 { "-Infinity" } else { "Infinity" }.to_owned(),
        1e21.. => format!("{float:e}").replace('e', "e+"),
        size if size != 0.0 && size < 1e-6 => format!("{float:e}"),
        _ => float.to_string(),
    }
}
