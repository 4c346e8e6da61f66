//! Writing `t.name` and `t[key]`. The value is the last operand.

use tuber::nodes::{Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term};
use tuber::{Kind, Value};

use super::cache::{
    CACHE_LIMIT, KEY_KINDS, case, delegate, expect_table_and_key, kind_of, lacks, metamethod,
    metamethod_of_any_shape, own_entry, table_and_key, unless_nil,
};
use super::read::{ANY_KEY, INTS_APART, KeyGroups};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::meta::{End, follow_new_index, prepare_call};
use crate::lua::runtime::value::{is_nil, key_to_store, not_nil};

/// The table, the key and the value of a store.
type Store = fn(&mut Steps) -> [Term; 3];

const NAMED: Store = |steps| [steps.operand(0), steps.name(), steps.operand(1)];
const KEYED: Store = |steps| [0, 1, 2].map(|index| steps.operand(index));

pub(super) fn global() -> OperationBuilder {
    let same_table = Specialization::cached("same table", 1, |miss| {
        let [table, name, value] = NAMED(miss);
        let old = miss.lasting_field(table, name)?;
        unless_nil(miss, old)??;
        miss.set_lasting_field(table, name, value).map(|()| value)
    });
    by_name(Operation::builder("global =", 2).with(same_table))
}

pub(super) fn field() -> OperationBuilder {
    by_name(Operation::builder(".=", 2))
}

fn set_plain_name(steps: &mut Steps) -> Term {
    let entry @ [table, ..] = NAMED(steps);
    steps.expect_classless(table);
    steps.writing(entry, |cx, entry| cx.set_named(entry).map(|()| Value::NULL))
}

fn set_plain_key(steps: &mut Steps, [table, key, value]: [Term; 3]) -> Term {
    steps.expect_classless(table);
    steps.set_by_key(table, key, value, key_to_store);
    value
}

pub(super) fn detach() -> OperationBuilder {
    Operation::builder("detach", 2).with(case("any", [Kinds::ANY; 2], |steps, operands| {
        steps.reading(
            operands,
            |cx, [target, value]| if target.is_view() { cx.detach(value) } else { Ok(value) },
        )
    }))
}

fn by_name(operation: OperationBuilder) -> OperationBuilder {
    let operation = operation.named().uncached(set_plain_name);
    with_general_cases(operation.with(by_shape(NAMED, 2 * CACHE_LIMIT)), NAMED, ANY_KEY)
}

fn by_shape(store: Store, limit: usize) -> Specialization {
    Specialization::cached("by shape", limit, move |miss| {
        let [table, key, value] = store(miss);
        (kind_of(miss, key)? == Kind::String).then_some(())?;
        let is_own = !miss.has_assigned_class(table)? || own_entry(miss, table, key)?.is_some();
        if !is_own {
            lacks(miss, table, Event::NewIndex)?;
        }
        miss.set_field(table, key, value).map(|()| value)
    })
}

pub(super) fn key() -> OperationBuilder {
    let element = Specialization::cached("element", CACHE_LIMIT, |miss| {
        let is_float = kind_of(miss, miss.operands()[1])? == Kind::Float;
        let number = if is_float { Kinds::FLOAT } else { Kinds::INT };
        let [table, key, value] = miss.expect_operands([Kinds::OBJECT, number, Kinds::ANY]);
        let index = if is_float { miss.float_to_int(key) } else { key };
        // An element that is there can be overwritten with no look at the metatable.
        let (cx, [holder, seen, stored]) =
            (miss.context(), [table, key, value].map(|it| miss.value(it)));
        let is_own =
            seen?.kind() == Kind::Int && !is_nil(stored?) && cx.get(holder?, seen?).is_some();
        (!is_own || is_nil(cx.assigned_class(holder?))).then_some(())?;
        lacks(miss, table, Event::NewIndex)?;
        if unless_nil(miss, value)?.is_some() {
            miss.set_element(table, index, value);
        } else {
            miss.clear_element(table, index)?;
        }
        Some(value)
    });
    let own_element = case(
        "own element",
        [Kinds::OBJECT, Kinds::INT, not_nil()],
        |steps, [table, index, value]| {
            steps.element(table, index);
            steps.set_element(table, index, value);
            value
        },
    );
    let any_element = case(
        "any element, no metatable",
        [Kinds::OBJECT, Kinds::INT, not_nil()],
        |steps, [table, index, value]| {
            steps.expect_classless(table);
            steps.set_element(table, index, value);
            value
        },
    );
    let classless_key = Specialization::cached("any key, no metatable", KEY_KINDS, |miss| {
        let [table, key] = table_and_key(miss)?;
        miss.expect_classless(table);
        Some(set_unless_nil(miss, KEYED, table, key))
    });
    let plain_key = Specialization::cached("any key, no `__newindex`", CACHE_LIMIT, |miss| {
        let [table, key] = table_and_key(miss)?;
        lacks(miss, table, Event::NewIndex)?;
        Some(set_unless_nil(miss, KEYED, table, key))
    });
    let operation = Operation::builder("[]=", 3)
        .uncached(|steps| {
            let entry = KEYED(steps);
            set_plain_key(steps, entry)
        })
        .with(element.exclude_from_reports())
        .with(any_element.exclude_from_reports())
        .with(own_element.exclude_from_reports())
        .with(by_shape(KEYED, 2))
        .with(classless_key.replaces("by shape").exclude_from_reports())
        .with(plain_key.exclude_from_reports());
    with_general_cases(operation, KEYED, INTS_APART)
}

fn set_unless_nil(steps: &mut Steps, store: Store, table: Term, key: Term) -> Term {
    let [.., value] = store(steps);
    let value = steps.expect(value, not_nil());
    steps.set_property(table, key, value);
    value
}

fn call_metamethod(miss: &mut Miss<'_, '_>, [table, key, value]: [Term; 3]) -> Option<Term> {
    own_entry(miss, table, key)?.is_none().then_some(())?;
    let handler = metamethod(miss, table, Event::NewIndex)??;
    miss.call(handler, &[table, key, value])
}

fn with_general_cases(
    operation: OperationBuilder,
    store: Store,
    keys: KeyGroups,
) -> OperationBuilder {
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, move |miss| {
        let inputs = store(miss);
        call_metamethod(miss, inputs)
    });
    let any_shape = Specialization::cached("any shape, no `__newindex`", KEY_KINDS, move |miss| {
        let [table, key, _] = store(miss);
        let [table, key] = expect_table_and_key(miss, [table, key])?;
        let handler = metamethod_of_any_shape(miss, table, Event::NewIndex);
        miss.expect(handler, Kinds::NULL);
        Some(set_unless_nil(miss, store, table, key))
    });
    let raw = |&(name, kinds): &(&str, Kinds)| {
        Specialization::new(&format!("{name}, no metatable"), move |steps| {
            let entry @ [_, key, _] = store(steps);
            steps.expect(key, kinds);
            set_plain_key(steps, entry)
        })
    };
    let raw_by_shape = Specialization::cached("any key", 2, move |miss| {
        let [table, key, value] = store(miss);
        (kind_of(miss, table)? == Kind::Object).then_some(())?;
        miss.expect(key, Kinds::ANY - Kinds::INT);
        lacks(miss, table, Event::NewIndex)?;
        miss.set_by_key(table, key, value, key_to_store);
        Some(value)
    });
    let any = |&(name, kinds): &(&str, Kinds)| {
        Specialization::new(name, move |steps| {
            let [table, key, value] = store(steps);
            steps.expect(key, kinds);

            let holder = steps.trying([table, key], |cx, [table, key]| {
                match follow_new_index(cx, table, key)? {
                    End::Value(holder) => Ok(Some(holder)),
                    End::Handler(..) => Ok(None),
                }
            });
            steps.writing([holder, key, value], |cx, [holder, key, value]| {
                let key = key_to_store(cx, key)?;
                if holder.is_view() {
                    cx.set_host_entry(holder, key, value)
                } else {
                    cx.set(holder, key, value)
                }
                .map(|()| Value::NULL)
            })
        })
    };
    let any_metamethod = Specialization::new("any metamethod", move |steps| {
        let inputs = store(steps);
        delegate(steps, inputs, |cx, [table, key, value]| match follow_new_index(cx, table, key)? {
            End::Value(_) => Ok(None),
            End::Handler(handler, owner) => {
                prepare_call(cx, handler, &[owner, key, value]).map(Some)
            }
        })
    });
    let raw = keys.iter().map(raw).map(Specialization::exclude_from_reports);
    let general = raw.chain(keys.iter().map(any).map(Specialization::megamorphic));
    general
        .fold(
            operation
                .with(by_shape)
                .with(any_shape.megamorphic())
                .with(raw_by_shape.exclude_from_reports()),
            OperationBuilder::with,
        )
        .with(any_metamethod.megamorphic())
}
