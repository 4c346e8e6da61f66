//! Calls.

use tuber::nodes::{Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term};
use tuber::{Context, Error, Kind, Value};

use super::cache::{CACHE_LIMIT, MAX_SPREAD, delegate, kind_of, metamethod};
use crate::lua::runtime::arguments::{Args, Arguments};
use crate::lua::runtime::builtin::{Builtin, CallSite, unless_failed, with_array};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::meta::{self, prepare_call};

/// The operands of a call are its function and its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CallForm {
    /// Whether the last operand is a list.
    pub(crate) spreads: bool,
    /// Whether it gives only the first result, and not the list.
    pub(crate) needs_one_result: bool,
    /// Whether the function was read from the first argument.
    pub(crate) is_method: bool,
}

impl CallForm {
    pub(super) const COUNT: usize = 8;

    pub(super) fn index(self) -> usize {
        usize::from(self.spreads)
            | usize::from(self.needs_one_result) << 1
            | usize::from(self.is_method) << 2
    }

    fn arguments(self, miss: &mut Miss<'_, '_>) -> Option<Vec<Term>> {
        let mut arguments = miss.operands().split_off(1);
        if let Some(list) = arguments.pop_if(|_| self.spreads) {
            arguments.extend(miss.spread(list, MAX_SPREAD)?);
        }
        Some(arguments)
    }

    /// The arguments as two lists.
    fn lists(self, steps: &mut Steps) -> [Term; 2] {
        let mut arguments = steps.operands().split_off(1);
        let rest = arguments.pop_if(|_| self.spreads).unwrap_or_else(|| steps.tuple(&[]));
        [steps.tuple(&arguments), rest]
    }

    /// The runtime takes the first result of guest code by itself, but not that of other steps.
    fn conclude(self, steps: &mut Steps, results: Term) -> Term {
        if self.needs_one_result { steps.pick(results, 0) } else { results }
    }
}

pub(super) fn call(form: CallForm) -> OperationBuilder {
    let inlined = Specialization::cached("inlined builtin", 2 * CACHE_LIMIT, move |miss| {
        let builtin = pinned_builtin(miss)?;
        let (arguments, rest) = if builtin.takes_list {
            let mut arguments = miss.operands().split_off(1);
            let rest = arguments.pop_if(|_| form.spreads);
            (arguments, rest)
        } else {
            (form.arguments(miss)?, None)
        };
        builtin.inline?(
            miss,
            &CallSite { arguments: &arguments, rest, needs_one_result: form.needs_one_result },
        )
    });
    let native = Specialization::cached("native builtin", CACHE_LIMIT, move |miss| {
        let builtin =
            pinned_builtin(miss).filter(|it| it.pure.is_some() || it.shortcut.is_some())?;
        let arguments = form.arguments(miss)?;
        let results = with_array!(arguments.as_slice(), |inputs| Some(
            miss.trying(inputs, move |cx, values| attempt(&builtin, &Arguments::new(cx, &values)))
        ))?;
        Some(form.conclude(miss, results))
    });
    let same_function = Specialization::cached("same function", 1, move |miss| {
        let function = miss.operand(0);
        let (function, arguments) = (miss.pin(function)?, form.arguments(miss)?);
        miss.call(function, &arguments)
    });
    let same_code = Specialization::cached("same code", CACHE_LIMIT + 2, move |miss| {
        let (function, arguments) = (miss.operand(0), form.arguments(miss)?);
        miss.call(function, &arguments)
    });
    let indirect = Specialization::new("indirect", move |steps| {
        let ([function], operands) = (steps.expect_operands([Kinds::FUNCTION]), steps.operands());
        if !form.spreads {
            return steps.call_indirect(function, &operands[1..]);
        }
        let list = if let [_, list] = operands[..] {
            list
        } else {
            let lists = form.lists(steps);
            steps.reading(lists, |cx, [first, rest]| {
                cx.joined_tuple(first.as_list(), rest.as_list())
            })
        };
        steps.apply(function, list)
    });
    let callable = Specialization::cached("metamethod", CACHE_LIMIT, move |miss| {
        let callee = miss.operand(0);
        (kind_of(miss, callee)? == Kind::Object).then_some(())?;
        let handler = metamethod(miss, callee, Event::Call)??;
        let arguments = [vec![callee], form.arguments(miss)?].concat();
        miss.call(handler, &arguments)
    });
    let host_method = Specialization::cached("host method", CACHE_LIMIT, move |miss| {
        let (bound, arguments) = (miss.operand(0), form.arguments(miss)?);
        miss.call_host_method(bound, &arguments[usize::from(form.is_method)..])
    });
    let any = Specialization::new("any metamethod", move |steps| {
        let ([callee], [first, rest]) =
            (steps.expect_operands([Kinds::ANY - Kinds::FUNCTION]), form.lists(steps));
        delegate(steps, [callee, first, rest], move |cx, operands| {
            any_call(cx, operands, form.is_method).map(Some)
        })
    });
    let operation =
        Operation::builder("call", 1 + usize::from(form.spreads) + usize::from(form.is_method))
            .variadic()
            .report_polymorphism()
            .with(inlined.keep_if_declined().exclude_from_reports())
            .with(native.exclude_from_reports())
            .with(same_function)
            .with(same_code.replaces("same function"))
            .with(
                if form.spreads { indirect } else { indirect.replaces("same code") }.megamorphic(),
            )
            .with(callable)
            .with(host_method)
            .with(any.megamorphic());
    if form.needs_one_result { operation.one_result() } else { operation }
}

fn pinned_builtin(miss: &mut Miss<'_, '_>) -> Option<Builtin> {
    let function = miss.operand(0);
    let builtin = *miss.value(function)?.root()?.data::<Builtin>()?;
    miss.pin(function).map(|_| builtin)
}

#[inline]
fn attempt<'a>(builtin: &Builtin, args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let outcome = match (builtin.pure, builtin.shortcut) {
        (Some(pure), _) => pure(args).map(Some),
        (_, shortcut) => shortcut.map_or(Ok(None), |shortcut| shortcut(args)),
    };
    unless_failed(outcome)
}

fn any_call<'a>(
    cx: &Context<'a>,
    [callee, first, rest]: [Value<'a>; 3],
    is_method: bool,
) -> Result<Value<'a>, Error> {
    // A host's method is bound to its value already.
    let is_bound = is_method
        && callee.kind() == Kind::Foreign
        && meta::metamethod(cx, callee, Event::Call).is_none();
    let arguments = cx.joined_tuple(&first.as_list()[usize::from(is_bound)..], rest.as_list())?;
    prepare_call(cx, callee, arguments.as_list())
}
