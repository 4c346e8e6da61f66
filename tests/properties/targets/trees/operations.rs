//! The generated programs' operations, defined through the public API as a language would.

use std::cell::OnceCell;

use tuber::nodes::{
    Arithmetic, Caller, Comparison, Context, Kind, Kinds, Operation, OperationBuilder,
    Specialization, Steps, Term, Value,
};
use tuber::{Error, Handle, Program};

use super::super::syntax::{FAT_KEYS, Op};
use super::{lists, scalars, strands, tables};

pub(super) const CACHE_LIMIT: usize = 3;
const NUMBER: Kinds = Kinds::INTEGER.union(Kinds::FLOAT);
const BY_IDENTITY: Kinds =
    Kinds::NULL.union(Kinds::BOOL).union(Kinds::OBJECT).union(Kinds::FUNCTION);

/// What [`Op::Revise`] loads.
#[derive(Default)]
pub(super) struct Revisions(pub(super) OnceCell<Vec<Program>>);

pub(in super::super) fn text<'a>(cx: &Context<'a>, value: Value<'a>) -> String {
    if let Some(values) = value.as_tuple() {
        return format!("{:?}", values.iter().map(|&it| text(cx, it)).collect::<Vec<_>>());
    }
    if let (None, Ok(Some(bytes))) = (cx.text(value), cx.bytes(value)) {
        return format!("{bytes:?}");
    }
    let number = || value.integer_text().or_else(|| value.as_float().map(|it| format!("{it:?}")));
    let known = cx.text(value).map(str::to_owned).or_else(number).or_else(|| value.function_name());
    let other = || if value.kind() == Kind::Null { "NULL" } else { "[foreign object]" }.to_owned();
    known.or_else(|| value.as_bool().map(|it| it.to_string())).unwrap_or_else(other)
}

/// A specialization for operands of these kinds.
pub(super) fn case<const N: usize>(
    kinds: [Kinds; N],
    describe: impl Fn(&mut Steps, [Term; N]) -> Term + Send + Sync + 'static,
) -> Specialization {
    Specialization::new(&format!("{kinds:?}"), move |steps| {
        let operands = steps.expect_operands(kinds);
        describe(steps, operands)
    })
}

pub(super) fn operation(op: Op) -> Operation {
    let start = |arity| Operation::builder(&format!("{op:?}"), arity);
    let builder = match op {
        Op::List(op) => lists::operation(op, start),
        Op::Scalar(op) => scalars::operation(op, start),
        Op::Table(op) => tables::operation(op, start),
        Op::Strand(op) => strands::operation(op, start),
        Op::Arithmetic(operation) => arithmetic(start(2), operation),
        Op::Compare(comparison) => compare(start(2), comparison),
        Op::Not => start(1).with(case([Kinds::ANY], |steps, [value]| steps.not(value))),
        Op::IsInteger => {
            start(1).with(case([Kinds::ANY], |steps, [value]| steps.is(value, Kinds::INTEGER)))
        }
        Op::IsNull => {
            start(1).with(case([Kinds::ANY], |steps, [value]| steps.is(value, Kinds::NULL)))
        }
        Op::New => start(0).with(case([], |steps, []| steps.new_object())),
        Op::Has(_) => has(start(1).named()),
        Op::Field(_) => field(start(1).named()),
        Op::SetField(_) => set_field(start(2).named()),
        Op::Key => key(start(2)),
        Op::SetKey => set_key(start(3)),
        Op::Remove(name) => start(1).with(case([Kinds::OBJECT], move |steps, operands| {
            steps.writing(operands, move |cx, [object]| {
                cx.remove(object, cx.string(name)?)?;
                Ok(Value::NULL)
            })
        })),
        Op::HasKey => start(2).with(case([Kinds::OBJECT, Kinds::ANY], |steps, operands| {
            steps.reading(operands, |cx, [object, key]| Ok(cx.get(object, key).is_some().into()))
        })),
        Op::RemoveKey => start(2).with(case([Kinds::OBJECT, Kinds::ANY], |steps, operands| {
            steps.writing(operands, |cx, [object, key]| {
                Ok(cx.remove(object, key)?.unwrap_or(Value::NULL))
            })
        })),
        Op::Keys => start(1).with(case([Kinds::OBJECT], |steps, operands| {
            steps.reading(operands, |cx, [object]| {
                Ok(cx.new_array(&cx.entries(object).iter().map(|it| it.0).collect::<Vec<_>>()))
            })
        })),
        Op::Length => start(1).with(case([Kinds::OBJECT], |steps, [object]| steps.length(object))),
        Op::Fatten => {
            start(1).with(case([Kinds::OBJECT], |steps, operands| steps.writing(operands, fatten)))
        }
        Op::Call => call(start(1).variadic()),
        Op::Construct => construct(start(2).variadic()),
        Op::Invoke(_) => invoke(start(1).variadic().named()),
        Op::Reenter => start(1).variadic().with(case([Kinds::FUNCTION], |steps, _| {
            steps.reentering(&steps.operands(), |caller, operands| {
                caller.call(&operands[0], &operands[1..])
            })
        })),
        Op::Print => {
            start(1).with(case([Kinds::ANY], |steps, operands| steps.reading(operands, print)))
        }
        Op::Revise(index) => reentering(start(0), move |caller| {
            let revision = caller
                .scope(|cx| cx.state::<Revisions>().0.get().expect("set first")[index].clone());
            caller.load(&revision).map(drop)
        }),
        Op::Meddle(how) => reentering(start(0), move |caller| {
            let mut targets = caller.targets();
            let running = targets.running().expect("a node called this");
            how.apply(&mut targets, &running);
            Ok(())
        }),
        Op::ReadFrames => reentering(start(0), |caller| {
            let frames = caller.frames();
            caller.scope(|cx| {
                let mut locals = frames.iter().flat_map(|frame| frame.locals());
                locals.try_for_each(|(_, local)| {
                    cx.value(local).map(|it| _ = (text(cx, it), cx.entries(it)))
                })
            })
        }),
        Op::PrintFrames => reentering(start(0), print_frames),
        Op::Poke(depth) => reentering(start(0), move |caller| {
            let world = caller.scope(|cx| cx.string("world").map(|it| cx.keep(it)))?;
            caller.set_local(depth, "hello", &world).map(drop)
        }),
    };
    let builder = builder.report_polymorphism().fallback(move |_, _| Error::guest(op.refusal()));
    builder.build().expect("the operation is well formed")
}

/// Adds the cases for a float and another number.
fn with_floats(
    mut builder: OperationBuilder,
    on_floats: impl Fn(&mut Steps, Term, Term) -> Term + Copy + Send + Sync + 'static,
) -> OperationBuilder {
    let (float, int, big) = (Kinds::FLOAT, Kinds::INT, Kinds::BIG_INT);
    for kinds in [[float, float], [float, int], [int, float], [float, big], [big, float]] {
        builder = builder.with(case(kinds, move |steps, operands| {
            let [a, b] = [0, 1].map(|index| match kinds[index] {
                Kinds::FLOAT => operands[index],
                Kinds::INT => steps.int_to_float(operands[index]),
                _ => {
                    let nearest = steps.reading([operands[index]], |cx, [it]| {
                        Ok(cx.float(text(cx, it).parse().expect("digits")))
                    });
                    steps.expect(nearest, Kinds::FLOAT)
                }
            });
            on_floats(steps, a, b)
        }));
    }
    builder
}

fn arithmetic(builder: OperationBuilder, operation: Arithmetic) -> OperationBuilder {
    let mut integers =
        case([Kinds::INTEGER; 2], move |steps, [a, b]| steps.integer_arithmetic(operation, a, b));
    if operation == Arithmetic::Divide {
        integers = integers.replaces(&format!("{:?}", [Kinds::INT; 2]));
    }
    let builder = builder
        .with(case([Kinds::INT; 2], move |steps, [a, b]| steps.int_arithmetic(operation, a, b)))
        .with(integers);
    let builder = with_floats(builder, move |steps, a, b| steps.float_arithmetic(operation, a, b));
    if operation != Arithmetic::Add {
        return builder;
    }
    let join = |steps: &mut Steps, operands| {
        steps.reading(operands, |cx, [a, b]| cx.string(&(text(cx, a) + &text(cx, b))))
    };
    builder
        .with(case([Kinds::STRING, Kinds::STRING | Kinds::INTEGER], |steps, [a, b]| {
            steps.concatenate(a, b)
        }))
        .with(case([Kinds::STRING, Kinds::ANY], join))
        .with(case([Kinds::ANY, Kinds::STRING], join))
}

fn compare(builder: OperationBuilder, comparison: Comparison) -> OperationBuilder {
    let builder = builder
        .with(case([Kinds::INT; 2], move |steps, [a, b]| steps.compare_ints(comparison, a, b)))
        .with(case([Kinds::INTEGER; 2], move |steps, [a, b]| {
            steps.compare_integers(comparison, a, b)
        }));
    let builder = with_floats(builder, move |steps, a, b| steps.compare_floats(comparison, a, b));
    let is_negated = match comparison {
        Comparison::Equal => false,
        Comparison::NotEqual => true,
        _ => return builder,
    };
    let equality = |kinds, equal: fn(&mut Steps, Term, Term) -> Term| {
        case(kinds, move |steps, [a, b]| {
            let equal = equal(steps, a, b);
            if is_negated { steps.not(equal) } else { equal }
        })
    };
    builder
        .with(equality([BY_IDENTITY, Kinds::ANY], Steps::same))
        .with(equality([Kinds::ANY, BY_IDENTITY], Steps::same))
        .with(equality([Kinds::STRING; 2], Steps::strings_equal))
        .with(equality([Kinds::STRING, NUMBER], |steps, _, _| steps.bool(false)))
        .with(equality([NUMBER, Kinds::STRING], |steps, _, _| steps.bool(false)))
}

fn has(builder: OperationBuilder) -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let [object, name] = [miss.operand(0), miss.name()];
        let is_present =
            miss.field(object, name).is_some() || miss.lacks(object, name).map(|()| false)?;
        Some(miss.bool(is_present))
    });
    builder
        .with(by_shape)
        .with(case([Kinds::ANY - Kinds::OBJECT], |steps, _| steps.bool(false)))
        .with(case([Kinds::OBJECT], |steps, [object]| {
            let operands = [object, steps.name()];
            steps.reading(operands, |cx, [object, name]| Ok(cx.get(object, name).is_some().into()))
        }))
}

fn field(builder: OperationBuilder) -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    builder.with(by_shape).with(case([Kinds::OBJECT], |steps, [object]| {
        let name = steps.name();
        steps.property(object, name)
    }))
}

fn set_field(builder: OperationBuilder) -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let (name, [object, value]) = (miss.name(), [0, 1].map(|index| miss.operand(index)));
        miss.set_field(object, name, value).and(Some(value))
    });
    builder.with(by_shape).with(case([Kinds::OBJECT, Kinds::ANY], |steps, [object, value]| {
        let name = steps.name();
        steps.set_property(object, name, value);
        value
    }))
}

fn key(builder: OperationBuilder) -> OperationBuilder {
    builder
        .with(case([Kinds::OBJECT, Kinds::INT], |steps, [object, key]| steps.element(object, key)))
        .with(case([Kinds::OBJECT, Kinds::STRING], |steps, [object, key]| {
            steps.property(object, key)
        }))
}

fn set_key(builder: OperationBuilder) -> OperationBuilder {
    let store = |kinds, store: fn(&mut Steps, Term, Term, Term)| {
        case([Kinds::OBJECT, kinds, Kinds::ANY], move |steps, [object, key, value]| {
            store(steps, object, key, value);
            value
        })
    };
    builder
        .with(store(Kinds::INT, Steps::set_element))
        .with(store(Kinds::STRING, Steps::set_property))
}

pub(super) fn call(builder: OperationBuilder) -> OperationBuilder {
    let by_identity = Specialization::cached("by identity", 1, |miss| {
        let operands = miss.operands();
        miss.pin(operands[0]).and_then(|function| miss.call(function, &operands[1..]))
    });
    let by_code = Specialization::cached("by code", CACHE_LIMIT, |miss| {
        let operands = miss.operands();
        miss.call(operands[0], &operands[1..])
    });
    let indirect = case([Kinds::FUNCTION], |steps, [function]| {
        steps.call_indirect(function, &steps.operands()[1..])
    });
    builder.with(by_identity).with(by_code.replaces("by identity")).with(indirect.megamorphic())
}

fn construct(builder: OperationBuilder) -> OperationBuilder {
    let direct = Specialization::cached("direct", CACHE_LIMIT, |miss| {
        let mut operands = miss.operands();
        let class = miss.pin(operands[1])?;
        operands[1] = miss.new_instance(miss.value(class)?)?;
        miss.call(operands[0], &operands[1..])
    });
    builder.with(direct).with(case([Kinds::FUNCTION, Kinds::OBJECT], |steps, [function, class]| {
        let mut operands = steps.operands();
        operands[1] = steps.reading([class], |cx, [class]| cx.new_instance(class));
        steps.call_indirect(function, &operands[1..])
    }))
}

fn invoke(builder: OperationBuilder) -> OperationBuilder {
    let inherited = Specialization::cached("inherited", CACHE_LIMIT, |miss| {
        let (mut operands, name) = (miss.operands(), miss.name());
        miss.lacks(operands[0], name)?;
        let class = miss.class(operands[0]).map(|class| miss.constant(class))?;
        let method = miss.field(class, name)?;
        operands.rotate_left(1);
        miss.call(method, &operands)
    });
    let by_name = |is_own: bool| {
        case([Kinds::OBJECT], move |steps, [mut holder]| {
            let (mut operands, name) = (steps.operands(), steps.name());
            if !is_own {
                steps.expect_no_property(holder, name);
                holder = steps.class_of(holder);
                steps.expect(holder, Kinds::OBJECT);
            }
            let method = steps.property(holder, name);
            steps.expect(method, Kinds::FUNCTION);
            operands.rotate_left(1);
            steps.call_indirect(method, &operands)
        })
    };
    builder.with(inherited).with(by_name(true)).with(by_name(false))
}

fn reentering(
    builder: OperationBuilder,
    act: impl Fn(&mut Caller<'_>) -> Result<(), Error> + Copy + Send + Sync + 'static,
) -> OperationBuilder {
    builder.with(case([], move |steps, []| {
        steps.reentering(&[], move |caller, _| act(caller).map(|()| Handle::NULL))
    }))
}

fn fatten<'a>(cx: &mut Context<'a>, [object]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    for key in 0..FAT_KEYS {
        cx.set(object, cx.string(&format!("k{key}"))?, cx.int(key as i64))?;
    }
    Ok(Value::NULL)
}

fn print<'a>(cx: &Context<'a>, [value]: [Value<'a>; 1]) -> Result<Value<'a>, Error> {
    let line = if value.kind() == Kind::Object { "Object".to_owned() } else { text(cx, value) };
    cx.write(&(line + "\n")).map(|()| value)
}

fn print_frames(caller: &mut Caller<'_>) -> Result<(), Error> {
    let frames = caller.frames();
    caller.scope(|cx| {
        for frame in &frames {
            cx.write(&format!("Frame: root {}", frame.function()))?;
            for (name, value) in frame.locals().filter(|(_, value)| value.kind() != Kind::Null) {
                cx.write(&format!(", {name}={}", text(cx, cx.value(value)?)))?;
            }
            cx.write("\n")?;
        }
        Ok(())
    })
}
