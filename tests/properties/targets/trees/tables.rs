//! The operations on tables.

use tuber::Error;
use tuber::nodes::{Context, Kinds, Miss, OperationBuilder, Specialization, Steps, Term, Value};

use super::super::syntax::TableOp;
use super::operations::{CACHE_LIMIT, case};

type Read = for<'a> fn(&Context<'a>, [Value<'a>; 2]) -> Result<Option<Value<'a>>, Error>;
type Load = fn(&mut Miss<'_, '_>, Term, Term) -> Option<Term>;
type Store = fn(&mut Miss<'_, '_>, Term, Term, Term) -> Option<()>;

pub(super) fn operation(
    op: TableOp,
    start: impl Fn(usize) -> OperationBuilder,
) -> OperationBuilder {
    match op {
        TableOp::Sequence => {
            start(0).variadic().with(case([], |steps, []| steps.new_sequence(&steps.operands())))
        }
        TableOp::Get => get(start(2), |miss, table, key| miss.field(table, key)),
        TableOp::GetLasting => get(start(2), |miss, table, key| miss.lasting_field(table, key)),
        TableOp::Put => put(start(3), |miss, table, key, value| miss.set_field(table, key, value)),
        TableOp::PutLasting => {
            put(start(3), |miss, table, key, value| miss.set_lasting_field(table, key, value))
        }
        TableOp::Border => {
            start(1).with(case([Kinds::OBJECT], |steps, [table]| steps.border(table)))
        }
        TableOp::Advance => start(2).with(reading(|cx, [table, at]| {
            Ok(cx.advance(table, cursor(at))?.map(|next| cx.int(next)))
        })),
        TableOp::KeyAt => {
            start(2).with(reading(|cx, [table, at]| Ok(cx.key_at(table, cursor(at)))))
        }
        TableOp::ValueAt => {
            start(2).with(reading(|cx, [table, at]| Ok(cx.value_at(table, cursor(at)))))
        }
        TableOp::CursorOf => start(2)
            .with(reading(|cx, [table, key]| Ok(cx.cursor_of(table, key)?.map(|at| cx.int(at))))),
        TableOp::SetClass => set_class(start(2)),
        TableOp::Class => class(start(1)),
    }
}

fn cursor(value: Value<'_>) -> i64 {
    value.as_int().expect("a cursor is an integer")
}

/// Gives null for `None`.
fn reading(read: Read) -> Specialization {
    case([Kinds::OBJECT, Kinds::ANY], move |steps, operands| {
        steps.reading(operands, move |cx, operands| Ok(read(cx, operands)?.unwrap_or(Value::NULL)))
    })
}

fn get(builder: OperationBuilder, load: Load) -> OperationBuilder {
    let field = Specialization::cached("field", CACHE_LIMIT, move |miss| {
        let [table, key] = [0, 1].map(|index| miss.operand(index));
        load(miss, table, key)
    });
    let look_up = |kinds, look_up: fn(&mut Steps, Term, Term) -> Term| {
        case([Kinds::OBJECT, kinds], move |steps, [table, key]| look_up(steps, table, key))
    };
    builder
        .with(field)
        .with(look_up(Kinds::INT, Steps::dense_element))
        .with(look_up(Kinds::INT, Steps::element))
        .with(look_up(Kinds::STRING, Steps::property_or_null))
        .with(reading(|cx, [table, key]| cx.try_get(table, key)))
}

fn put(builder: OperationBuilder, store: Store) -> OperationBuilder {
    let (keys, values) = (Kinds::ANY - Kinds::NULL, Kinds::ANY - Kinds::NULL);
    let clear = Specialization::cached("clear", 1, |miss| {
        let [table, key, null] = miss.expect_operands([Kinds::OBJECT, Kinds::INT, Kinds::NULL]);
        miss.value(key)?.as_int().and(miss.value(null)?.is(Value::NULL).then_some(()))?;
        miss.clear_element(table, key).and(Some(null))
    });
    let field = Specialization::cached("field", CACHE_LIMIT, move |miss| {
        let [table, key, value] = miss.expect_operands([Kinds::OBJECT, Kinds::STRING, values]);
        (!miss.value(value)?.is(Value::NULL)).then_some(())?;
        store(miss, table, key, value).map(|()| miss.null())
    });
    let remove = case([Kinds::OBJECT, keys, Kinds::NULL], |steps, [table, key, _]| {
        steps.writing([table, key], |cx, [table, key]| cx.remove(table, key).and(Ok(Value::NULL)))
    });
    let set = |keys, set: fn(&mut Steps, Term, Term, Term)| {
        case([Kinds::OBJECT, keys, values], move |steps, [table, key, value]| {
            set(steps, table, key, value);
            steps.null()
        })
    };
    builder
        .with(clear)
        .with(field)
        .with(remove)
        .with(set(Kinds::INT, Steps::set_element))
        .with(set(Kinds::STRING, Steps::set_property))
        .with(set(keys, |steps, table, key, value| {
            steps.set_by_key(table, key, value, |_, key| Ok(key))
        }))
}

fn set_class(builder: OperationBuilder) -> OperationBuilder {
    let by_shape = Specialization::cached("by shape", CACHE_LIMIT, |miss| {
        let [table, class] = [0, 1].map(|index| miss.operand(index));
        miss.set_class(table, class).map(|()| miss.null())
    });
    builder.with(by_shape).with(case(
        [Kinds::OBJECT, Kinds::OBJECT | Kinds::NULL],
        |steps, operands| {
            steps.writing(operands, |cx, [table, class]| {
                cx.set_class(table, class).and(Ok(Value::NULL))
            })
        },
    ))
}

fn class(builder: OperationBuilder) -> OperationBuilder {
    let pinned = Specialization::cached("pinned", 1, |miss| {
        let table = miss.operand(0);
        miss.class(table).map(|class| miss.constant(class))
    });
    let loaded = Specialization::cached("loaded", 2, |miss| {
        let table = miss.operand(0);
        if miss.has_assigned_class(table)? { miss.assigned_class(table) } else { Some(miss.null()) }
    });
    builder
        .with(pinned)
        .with(case([Kinds::ANY], |steps, [table]| {
            steps.expect_classless(table);
            steps.null()
        }))
        .with(loaded)
        .with(case([Kinds::OBJECT], |steps, [table]| steps.class_of(table)))
}
