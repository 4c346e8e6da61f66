//! `math`. As the `lua` command does, it keeps the functions that Lua 5.3 deprecated.

use crate::lua::runtime::parts::Parts;
use std::cmp::Ordering;
use std::f64::consts::PI;

use tuber::nodes::{Arithmetic, Comparison, Kinds, Math, Miss, Term};
use tuber::{Kind, Value};

use super::module::{Entry, Module, pure};
use super::random;
use crate::lua::operations::cache::{as_float, exact_float, kind_of, small_number, whole_number};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, require};
use crate::lua::runtime::builtin::{Builtin, CallSite};
use crate::lua::runtime::value::{as_number, to_integer};
use crate::lua::text::number::Number;

pub(super) const MODULE: Module = Module {
    name: "math",
    part: Parts::MATH,
    prelude: include_str!("prelude/math.lua"),
    functions: &[FUNCTIONS, random::FUNCTIONS],
    intrinsics: &[],
    scripted: &[
        (
            "math.max",
            Builtin {
                inline: Some(|miss, site| inline_extreme(miss, site, Ordering::Greater)),
                ..Builtin::PLAIN
            },
        ),
        (
            "math.min",
            Builtin {
                inline: Some(|miss, site| inline_extreme(miss, site, Ordering::Less)),
                ..Builtin::PLAIN
            },
        ),
    ],
};

const DEGREES_PER_RADIAN: f64 = 180.0 / PI;
const RADIANS_PER_DEGREE: f64 = PI / 180.0;

macro_rules! primitive {
    ($name:literal, $function:ident) => {
        pure($name, |args| of_float(args, |x| Math::$function.apply(x, x)))
            .inlined(|miss, site| inline_primitive(miss, site, Math::$function))
    };
}

const FUNCTIONS: &[Entry] = &[
    pure("abs", absolute).inlined(inline_absolute),
    primitive!("acos", ArcCosine),
    primitive!("asin", ArcSine),
    pure("atan", angle).inlined(inline_angle),
    pure("atan2", angle).inlined(inline_angle),
    pure("ceil", |args| rounded(args, Math::Ceiling))
        .inlined(|miss, site| inline_rounded(miss, site, Math::Ceiling)),
    primitive!("cos", Cosine),
    pure("cosh", |args| of_float(args, f64::cosh)),
    pure("deg", |args| of_float(args, |x| x * DEGREES_PER_RADIAN))
        .inlined(|miss, site| inline_scaled(miss, site, DEGREES_PER_RADIAN)),
    primitive!("exp", Exponential),
    pure("floor", |args| rounded(args, Math::Floor))
        .inlined(|miss, site| inline_rounded(miss, site, Math::Floor)),
    pure("fmod", remainder).inlined(inline_remainder),
    pure("frexp", split_exponent),
    pure("ldexp", |args| Ok(args.cx.float(scaled(args.float(1)?, args.integer(2)?)))),
    pure("log", logarithm).inlined(inline_logarithm),
    primitive!("log10", DecimalLogarithm),
    pure("modf", split_fraction),
    pure("pow", |args| Ok(args.cx.float(Math::Power.apply(args.float(1)?, args.float(2)?))))
        .inlined(|miss, site| inline_primitive(miss, site, Math::Power)),
    pure("rad", |args| of_float(args, |x| x * RADIANS_PER_DEGREE))
        .inlined(|miss, site| inline_scaled(miss, site, RADIANS_PER_DEGREE)),
    primitive!("sin", Sine),
    pure("sinh", |args| of_float(args, f64::sinh)),
    primitive!("sqrt", SquareRoot),
    primitive!("tan", Tangent),
    pure("tanh", |args| of_float(args, f64::tanh)),
    pure("tointeger", |args| {
        Ok(to_integer(args.cx, args.any(1)?)?.map_or(Value::NULL, |n| args.cx.int(n)))
    })
    .inlined(inline_to_integer),
    pure("type", subtype).inlined(inline_subtype),
    pure("ult", |args| {
        Ok((args.integer(1)?.cast_unsigned() < args.integer(2)?.cast_unsigned()).into())
    }),
];

fn of_float<'a>(args: Args<'_, 'a>, function: impl FnOnce(f64) -> f64) -> Outcome<'a> {
    Ok(args.cx.float(function(args.float(1)?)))
}

fn float(miss: &mut Miss<'_, '_>, argument: Term) -> Option<Term> {
    let (number, kind) = small_number(miss, argument)?;
    Some(as_float(miss, number, kind.into()))
}

fn only_number(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<(Term, Kind)> {
    let &[argument] = site.arguments else { return None };
    small_number(miss, argument)
}

fn inline_primitive(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, function: Math) -> Option<Term> {
    (site.arguments.len() == function.arity()).then_some(())?;
    let floats: Vec<_> = site.arguments.iter().map(|&it| float(miss, it)).collect::<Option<_>>()?;
    Some(miss.math(function, &floats))
}

fn angle<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (y, x) = (args.float(1)?, args.optional(2, Arguments::float)?.unwrap_or(1.0));
    Ok(args.cx.float(Math::ArcTangent.apply(y, x)))
}

fn inline_angle(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[y] = site.arguments else { return inline_primitive(miss, site, Math::ArcTangent) };
    let floats = [float(miss, y)?, miss.float(1.0)];
    Some(miss.math(Math::ArcTangent, &floats))
}

fn inline_scaled(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, factor: f64) -> Option<Term> {
    let (x, factor) = (float(miss, *site.arguments.first()?)?, miss.float(factor));
    Some(miss.float_arithmetic(Arithmetic::Multiply, x, factor))
}

fn absolute<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    args.get(1)
        .as_int()
        .map_or_else(|| of_float(args, f64::abs), |n| Ok(args.cx.int(n.wrapping_abs())))
}

fn inline_absolute(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (number, Kind::Int) = only_number(miss, site)? else {
        return inline_primitive(miss, site, Math::Absolute);
    };
    let (zero, is_negative) = (miss.int(0), miss.value(number)?.as_int()? < 0);
    // Both cases ask the same, so that the compiler can make one conditional move of them.
    let holds = miss.compare_ints(Comparison::Less, number, zero);
    if !is_negative {
        miss.expect_false(holds);
        return Some(number);
    }
    miss.expect_true(holds);
    Some(miss.int_arithmetic(Arithmetic::Subtract, zero, number))
}

/// An integer if one has that value.
fn whole<'a>(args: Args<'_, 'a>, x: f64) -> Value<'a> {
    Number::Float(x).to_int().map_or_else(|| args.cx.float(x), |n| args.cx.int(n))
}

fn rounded<'a>(args: Args<'_, 'a>, function: Math) -> Outcome<'a> {
    if args.get(1).as_int().is_some() {
        Ok(args.get(1))
    } else {
        Ok(whole(args, function.apply(args.float(1)?, 0.0)))
    }
}

fn inline_rounded(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, function: Math) -> Option<Term> {
    let (number, kind) = only_number(miss, site)?;
    if kind == Kind::Int {
        return Some(number);
    }
    let float = miss.math(function, &[number]);
    Some(miss.float_to_int(float))
}

fn inline_to_integer(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[number] = site.arguments else { return None };
    whole_number(miss, number)
}

fn remainder<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let Some((a, b)) = args.get(1).as_int().zip(args.get(2).as_int()) else {
        return Ok(args.cx.float(args.float(1)? % args.float(2)?));
    };
    require(b != 0, 2, "zero")?;
    Ok(args.cx.int(a.wrapping_rem(b)))
}

fn inline_remainder(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let &[a, b] = site.arguments else { return None };
    let [a, b] = [a, b].map(|operand| miss.expect(operand, Kinds::INT));
    Some(miss.int_arithmetic(Arithmetic::Remainder, a, b))
}

/// Gives back a base that needs a quotient of two natural ones.
fn logarithm_to(base: Option<f64>) -> Result<Math, f64> {
    match base {
        None => Ok(Math::Logarithm),
        Some(2.0) => Ok(Math::BinaryLogarithm),
        Some(10.0) => Ok(Math::DecimalLogarithm),
        Some(base) => Err(base),
    }
}

fn logarithm<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (x, base) = (args.float(1)?, args.optional(2, Arguments::float)?);
    let natural = |x| Math::Logarithm.apply(x, x);
    Ok(args.cx.float(match logarithm_to(base) {
        Ok(function) => function.apply(x, x),
        Err(base) => natural(x) / natural(base),
    }))
}

fn inline_logarithm(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (x, base) = match *site.arguments {
        [x] => (x, None),
        [x, base] => (x, Some(miss.pin(base).and(miss.value(base))?.to_float()?)),
        _ => return None,
    };
    let x = float(miss, x)?;
    Some(miss.math(logarithm_to(base).ok()?, &[x]))
}

fn split_fraction<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    if args.get(1).as_int().is_some() {
        return args.cx.tuple(&[args.get(1), args.cx.float(0.0)]);
    }
    let x = args.float(1)?;
    args.cx.tuple(&[
        whole(args, x.trunc()),
        args.cx.float(if x == x.trunc() { 0.0 } else { x - x.trunc() }),
    ])
}

/// `x * 2^exponent`. The steps keep each factor a normal float, and only the last can round.
fn scaled(x: f64, exponent: i64) -> f64 {
    let exponent = exponent.clamp(-2400, 2400) as i32;
    let step = 800 * exponent.signum();
    let power = |exponent: i32| Math::Power.apply(2.0, exponent.into());
    (0..exponent / 800 * exponent.signum()).fold(x * power(exponent % 800), |x, _| x * power(step))
}

fn split_exponent<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let x = args.float(1)?;
    let biased = |x: f64| (x.abs().to_bits() >> 52) as i64;
    let exponent = match x.classify() {
        std::num::FpCategory::Normal => biased(x) - 1022,
        std::num::FpCategory::Subnormal => biased(scaled(x, 64)) - 1022 - 64,
        _ => 0,
    };
    args.cx.tuple(&[args.cx.float(scaled(x, -exponent)), args.cx.int(exponent)])
}

fn subtype<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    as_number(args.any(1)?).map_or(Ok(Value::NULL), |number| {
        Ok(args.cx.name(if let Number::Int(_) = number { "integer" } else { "float" }))
    })
}

fn inline_subtype(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (number, _) = only_number(miss, site)?;
    let name = subtype(&Arguments::new(miss.context(), &[miss.value(number)?])).ok()?;
    Some(miss.constant(name))
}

/// The second of two numbers if it is on this side of the first, and else the first.
fn inline_extreme(miss: &mut Miss<'_, '_>, site: &CallSite<'_>, side: Ordering) -> Option<Term> {
    let &[a, b] = site.arguments else { return None };
    let comparison = if side == Ordering::Less { Comparison::Less } else { Comparison::Greater };
    let is_second = as_number(miss.value(b)?)?.compare(as_number(miss.value(a)?)?) == Some(side);
    let holds = match [kind_of(miss, a)?, kind_of(miss, b)?] {
        [Kind::Int, Kind::Int] => {
            let [a, b] = [a, b].map(|operand| miss.expect(operand, Kinds::INT));
            miss.compare_ints(comparison, b, a)
        }
        kinds => {
            let [a, b] = [(a, kinds[0]), (b, kinds[1])].map(|(operand, kind)| {
                let kinds = if kind == Kind::Int { Kinds::INT } else { Kinds::FLOAT };
                let number = miss.expect(operand, kinds);
                exact_float(miss, number, kinds)
            });
            miss.compare_floats(comparison, b, a)
        }
    };
    if is_second {
        miss.expect_true(holds)
    } else {
        miss.expect_false(holds)
    }
    Some(if is_second { b } else { a })
}
