//! Remembers the nulls of a list or a map, where storing null removes a key.
//!
//! The guest just finds those keys absent. Their list is in the object's class, so they are null again on
//! the way back, unless the guest has given them values.

use crate::diagnostics::Error;
use crate::nodes::{Context, Value};

const NULLS: &str = "__nulls";

/// For an object that nobody else has yet.
pub(super) fn mark_nulls<'a>(
    cx: &Context<'a>,
    object: Value<'a>,
    keys: impl Iterator<Item = Value<'a>>,
) -> Result<Value<'a>, Error> {
    if cx.heap().conventions.null_is_absent
        && let keys @ [_, ..] = &keys.collect::<Vec<_>>()[..]
    {
        let class = cx.new_record(&[(cx.symbol(NULLS)?, cx.new_sequence(keys)?)])?;
        cx.alias().set_class(object, class)?;
    }
    Ok(object)
}

/// Shows `visit` the keys that were null, and are still absent.
pub(super) fn for_each_null<'a>(
    cx: &Context<'a>,
    object: Value<'a>,
    mut visit: impl FnMut(Value<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let class = cx.assigned_class(object);
    if class.is(Value::NULL) {
        return Ok(());
    }
    let keys = cx.get(class, cx.symbol(NULLS)?).unwrap_or(Value::NULL);
    cx.for_each_entry(
        keys,
        |_, key| if cx.try_get(object, key)?.is_none() { visit(key) } else { Ok(()) },
    )
}
