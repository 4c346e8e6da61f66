//! `collectgarbage`.

use std::cell::Cell;

use tuber::{Caller, Error, Handle, Value};

use super::module::{Entry, native};
use crate::lua::runtime::arguments::with_args;
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::state::State;

pub(super) const FUNCTIONS: &[Entry] =
    &[native("collectgarbage", Native::Reentering(collect_garbage))];

/// A step of no given size does the work of allocating this many kilobytes.
const STEP: i64 = 64;

/// The runtime has one collector and paces it itself. So the mode matters only to `step`, and the pause and
/// the multiplier are only kept.
struct Settings {
    is_running: Cell<bool>,
    mode: Cell<&'static str>,
    pause: Cell<i64>,
    multiplier: Cell<i64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_running: true.into(),
            mode: "incremental".into(),
            pause: 200.into(),
            multiplier: 100.into(),
        }
    }
}

enum Work {
    Whole,
    /// What allocating this many bytes would bring on.
    Step(usize),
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
    let (work, result) = with_args(caller, list, |args| {
        let (cx, settings) = (args.cx, args.cx.state::<Settings>());
        let option = args.choice(1, Some("collect"), OPTIONS)?;
        let mut work = None;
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
            "step" => {
                let kilobytes = Some(args.integer_or(2, 0)?).filter(|&it| it > 0).unwrap_or(STEP);
                let bytes = usize::try_from(kilobytes).unwrap_or(usize::MAX).saturating_mul(1024);
                let is_whole = settings.mode.get() == "generational";
                work = Some(if is_whole { Work::Whole } else { Work::Step(bytes) });
                true.into()
            }
            _ => {
                work = Some(Work::Whole);
                0.into()
            }
        };
        Ok((work, cx.keep(result)))
    })?;
    match work {
        Some(Work::Step(bytes)) => caller.advance_collection(bytes).map(Handle::from),
        Some(Work::Whole) => caller.collect_garbage().map(|()| result),
        None => Ok(result),
    }
}
