//! Marks the host's maps that could be mistaken on their way back.
//!
//! In an object, `"0"` and `0` are one key, and a guest's list has just such keys. So a map that is
//! empty or has such a key gets a class, as an array does, which says what it was.

use std::cell::OnceCell;

use crate::diagnostics::Error;
use crate::heap::Handle;
use crate::nodes::{Context, Value};

#[derive(Clone, Copy)]
pub(super) enum HostMap {
    TextKeys,
    IntegerKeys,
}

/// An engine's class for each [`HostMap`].
#[derive(Default)]
struct Classes([OnceCell<Handle>; 2]);

impl HostMap {
    /// An object with these entries and this mark.
    pub(super) fn object<'a>(
        self,
        cx: &Context<'a>,
        entries: &[(Value<'a>, Value<'a>)],
    ) -> Result<Value<'a>, Error> {
        let class = cx.state::<Classes>().0[self as usize].get_or_init(|| cx.keep(cx.new_object()));
        let object = cx.new_instance(cx.value(class)?)?;
        // Nobody else has the object yet, so filling it changes nothing that the compiler knows.
        let mut writer = cx.alias();
        for &(key, value) in entries {
            writer.set(object, key, value)?;
        }
        Ok(object)
    }

    /// The object's mark, if it has one.
    #[cfg(feature = "serde")]
    pub(super) fn of<'a>(cx: &Context<'a>, object: Value<'a>) -> Option<Self> {
        let class = Value::new(cx.heap().shapes.fixed_class(object.0.as_object()?.shape()));
        if class.is(Value::NULL) {
            return None;
        }
        [Self::TextKeys, Self::IntegerKeys].into_iter().find(|&mark| {
            let marking = cx.state::<Classes>().0[mark as usize].get();
            marking.is_some_and(|handle| cx.value(handle).is_ok_and(|it| it.is(class)))
        })
    }
}
