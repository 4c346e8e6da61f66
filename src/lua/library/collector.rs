//! `collectgarbage`.

use std::cell::Cell;

use tuber::{Caller, Error, Handle, Value};

use super::module::{Entry, native};
use crate::lua::runtime::arguments::with_args;
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::state::State;

pub(super) const FUNCTIONS: &[Entry] =
    &[native("collectgarbage", Native::Reentering(collect_garbage))];

/// The least that one step pays toward a collection, in kilobytes.
const STEP: i64 = 64;

/// The runtime has one collector and paces it itself. So the mode matters only to `step`, and the pause and
/// the multiplier are only kept.
struct Settings {
    is_running: Cell<bool>,
    mode: Cell<&'static str>,
    pause: Cell<i64>,
    multiplier: Cell<i64>,
    /// What the steps since the last collection have paid, in bytes.
    paid: Cell<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_running: true.into(),
            mode: "incremental".into(),
            pause: 200.into(),
            multiplier: 100.into(),
            paid: 0.into(),
        }
    }
}

fn collect_garbage(caller: &mut Caller<'_>, list: &Handle) -> Result<Handle, Error> {
    const OPTIONS: &[&str] = &[
        "collect",
        "count",
        "generational",
        "incremental",
        "isrunning",
        "restart",
        "setpause",
        "setstepmul",
        "step",
        "stop",
    ];
    let (collects, result) = with_args(caller, list, |args| {
        let (cx, settings) = (args.cx, args.cx.state::<Settings>());
        let option = args.choice(1, Some("collect"), OPTIONS)?;
        let mut collects = false;
        let result = match option {
            _ if State::of(cx).is_finalizing.get() => Value::NULL,
            "count" => cx.float(cx.heap_bytes() as f64 / 1024.0),
            "generational" | "incremental" => cx.symbol(settings.mode.replace(option))?,
            "isrunning" => settings.is_running.get().into(),
            "setpause" => cx.int(settings.pause.replace(args.integer_or(2, 0)?)),
            "setstepmul" => cx.int(settings.multiplier.replace(args.integer_or(2, 0)?)),
            "restart" | "stop" => {
                settings.is_running.set(option == "restart");
                cx.pause_collection(option == "stop");
                0.into()
            }
            // A collection is whole. An incremental step only pays toward one, as it would do a part.
            "step" => {
                let bytes = (args.integer_or(2, 0)?.max(STEP) as usize).saturating_mul(1024);
                settings.paid.update(|paid| paid.saturating_add(bytes));
                collects = settings.mode.get() == "generational"
                    || settings.paid.get() >= cx.heap_bytes() / 2;
                collects.into()
            }
            _ => {
                collects = true;
                0.into()
            }
        };
        settings.paid.update(|paid| if collects { 0 } else { paid });
        Ok((collects, cx.keep(result)))
    })?;
    if collects {
        caller.collect_garbage()?;
    }
    Ok(result)
}
