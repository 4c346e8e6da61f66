//! Reading `t.name`, `t[key]` and `#t`.

use tuber::nodes::{Kinds, Miss, Operation, OperationBuilder, Specialization, Steps, Term};
use tuber::{Kind, Value};

use super::cache::{
    CACHE_LIMIT, KEY_KINDS, case, delegate, kind_of, lacks, metamethod, metamethod_of_any_shape,
    own_entry, pinned_entry, table_and_key, unless_nil, whole_number,
};
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::Blame;
use crate::lua::runtime::meta::{self, End, follow_index, prepare_call, type_error};
use crate::lua::runtime::state::event_key;
use crate::lua::runtime::value::{is_function, is_table, not_nil};

/// How many `__index` tables one case goes through.
const MAX_LINKS: usize = 24;
/// The same for a case that takes any shapes.
const MAX_ANY_LINKS: usize = 3;
/// A part of the host's data may need a case for each variant, and for being absent.
const HOST_CACHE_LIMIT: usize = 2 * CACHE_LIMIT;

/// The table and the key of an access.
type Access = fn(&mut Steps) -> [Term; 2];

pub(super) const NAMED: Access = |steps| [steps.operand(0), steps.name()];
pub(super) const KEYED: Access = |steps| [steps.operand(0), steps.operand(1)];

/// The kinds of key that each get their own general case.
pub(super) type KeyGroups = &'static [(&'static str, Kinds)];

pub(super) const ANY_KEY: KeyGroups = &[("any", Kinds::ANY)];
/// A general case that took integers too would keep them from ever getting their fast ones.
pub(super) const INTS_APART: KeyGroups =
    &[("any", Kinds::ANY.without(Kinds::INT)), ("any index", Kinds::INT)];

pub(super) fn global() -> OperationBuilder {
    let same_table = Specialization::cached("same table", 1, |miss| {
        let [table, name] = NAMED(miss);
        let value = miss.lasting_field(table, name)?;
        Some(unless_nil(miss, value)?).flatten()
    });
    by_name(Operation::builder("global", 1).with(same_table))
}

pub(super) fn field() -> OperationBuilder {
    by_name(Operation::builder(".", 1))
}

fn by_name(operation: OperationBuilder) -> OperationBuilder {
    let chain = |name, limit, wants_own, pins_holders| {
        Specialization::cached(name, limit, move |miss| {
            let [value, name] = NAMED(miss);
            let is_own = miss.context().get(miss.value(value)?, miss.value(name)?).is_some();
            (is_own == wants_own).then(|| follow(miss, value, name, pins_holders))?
        })
    };
    let host_member = Specialization::cached("host member", HOST_CACHE_LIMIT, |miss| {
        let [value, name] = NAMED(miss);
        miss.host_member(value, name)
    });
    with_general_cases(
        operation
            .named()
            .uncached(own_name)
            .with(chain("own field", CACHE_LIMIT, true, false))
            .with(chain("by holder", CACHE_LIMIT, false, true))
            // The holders may be classes that were made anew, and then their cases would only be in the way.
            .with(chain("by shape", 2 * CACHE_LIMIT, false, false).replaces("by holder"))
            .with(host_member.exclude_from_reports())
            .with(host_entry(NAMED))
            .with(Specialization::new("any name", own_name).megamorphic())
            .with(inherited_name(NAMED).megamorphic()),
        NAMED,
        ANY_KEY,
    )
}

pub(super) fn key() -> OperationBuilder {
    let element = case("element", [Kinds::OBJECT, Kinds::INT], |steps, [table, index]| {
        steps.element(table, index)
    });
    // Machine code can store such an element elsewhere with no further test, and no write barrier.
    let int_element =
        case("integer element", [Kinds::OBJECT, Kinds::INT], |steps, [table, index]| {
            let element = steps.element(table, index);
            steps.expect(element, Kinds::INT)
        });
    let by_float =
        case("element by float", [Kinds::OBJECT, Kinds::FLOAT], |steps, [table, key]| {
            let index = steps.float_to_int(key);
            steps.element(table, index)
        });
    let chain = |name, kind, limit| {
        Specialization::cached(name, limit, move |miss| {
            let [value, key] = KEYED(miss);
            (kind_of(miss, key)? == kind).then(|| follow(miss, value, key, false))?
        })
    };
    let own_key = Specialization::cached("any key", KEY_KINDS, |miss| {
        let [table, key] = table_and_key(miss)?;
        let value = miss.property(table, key);
        Some(miss.expect(value, not_nil()))
    });
    // Counters, sets and caches are asked for keys that they lack.
    let key_or_nil = Specialization::cached("any key or nil", CACHE_LIMIT, |miss| {
        let [table, key] = table_and_key(miss)?;
        lacks(miss, table, Event::Index)?;
        Some(miss.property_or_null(table, key))
    });
    let classless_key = Specialization::cached("any key, no metatable", KEY_KINDS, |miss| {
        let [table, key] = table_and_key(miss)?;
        miss.expect_classless(table);
        Some(miss.property_or_null(table, key))
    });
    // A table of defaults or a memo gets a new shape with each of its first keys.
    let computed_key = Specialization::cached("any key, `__index` function", CACHE_LIMIT, |miss| {
        let [table, key] = table_and_key(miss)?;
        let seen = meta::metamethod(miss.context(), miss.value(table)?, Event::Index)
            .filter(|&it| is_function(it))?;
        let own = miss.property_or_null(table, key);
        miss.expect(own, Kinds::NULL);
        let (handler, expected) =
            (metamethod_of_any_shape(miss, table, Event::Index), miss.constant(seen));
        miss.expect_same(handler, expected, true);
        miss.call(expected, &[table, key])
    });
    let classless_gap = Specialization::cached("no element, no metatable", 2, |miss| {
        let [table, key] = miss.expect_operands([Kinds::OBJECT, Kinds::ANY]);
        let index = whole_number(miss, key)?;
        miss.expect_classless(table);
        miss.expect_no_element(table, index);
        Some(miss.null())
    });
    let host_element = Specialization::cached("host element", HOST_CACHE_LIMIT, |miss| {
        let ([list, index], cx) = (KEYED(miss), miss.context());
        let length = cx.host_length(miss.value(list)?).ok()??;
        if miss.value(index)?.as_int()? > length as i64 {
            miss.lacks_host_element(list, index).map(|()| miss.null())
        } else {
            miss.host_element(list, index)
        }
    });
    let operation = Operation::builder("[]", 2)
        .with(int_element.exclude_from_reports())
        .with(element.replaces("integer element"))
        .with(by_float.exclude_from_reports())
        .with(chain("no element", Kind::Int, CACHE_LIMIT).exclude_from_reports())
        .with(classless_gap.exclude_from_reports())
        .with(chain("by shape", Kind::String, 2))
        .with(classless_key.replaces("by shape").exclude_from_reports())
        .with(own_key.replaces("by shape").exclude_from_reports())
        .with(key_or_nil.replaces("by shape").exclude_from_reports())
        .with(inherited_name(KEYED).exclude_from_reports())
        .with(computed_key.exclude_from_reports())
        .with(host_element.exclude_from_reports())
        .with(host_entry(KEYED));
    with_general_cases(operation, KEYED, INTS_APART)
}

fn host_entry(access: Access) -> Specialization {
    let any = Specialization::new("host entry", move |steps| {
        let inputs = access(steps);
        steps.expect(inputs[0], Kinds::FOREIGN);
        steps.trying(inputs, |cx, [view, key]| {
            view.is_view().then(|| meta::host_entry(cx, view, key)).transpose()
        })
    });
    any.exclude_from_reports()
}

fn own_name(steps: &mut Steps) -> Term {
    let [table, key] = NAMED(steps);
    let (table, key) = (steps.expect(table, Kinds::OBJECT), steps.expect(key, Kinds::STRING));
    let value = steps.property(table, key);
    steps.expect(value, not_nil())
}

/// Each case takes the names that are found after so many `__index` tables, whatever their shapes.
fn inherited_name(access: Access) -> Specialization {
    Specialization::cached("any inherited name", MAX_ANY_LINKS, move |miss| {
        let ([table, key], cx) = (access(miss), miss.context());
        let (index, name) = (event_key(cx, Event::Index), miss.value(key)?);
        let parent =
            |table: &_| cx.get(cx.assigned_class(*table), index).filter(|&it| is_table(it));
        let links = std::iter::successors(miss.value(table), parent)
            .take(1 + MAX_ANY_LINKS)
            .position(|table| matches!(cx.try_get(table, name), Ok(Some(_))))
            .filter(|&links| links > 0)?;
        let (mut table, key) = (miss.expect(table, Kinds::OBJECT), miss.expect(key, Kinds::STRING));
        for _ in 0..links {
            let own = miss.property_or_null(table, key);
            miss.expect(own, Kinds::NULL);
            let parent = metamethod_of_any_shape(miss, table, Event::Index);
            table = miss.expect(parent, Kinds::OBJECT);
        }
        let value = miss.property(table, key);
        Some(miss.expect(value, not_nil()))
    })
}

/// A class is seldom replaced, but often gets more methods. So with `pins_holders`, a table that is reached
/// through `__index` is guarded by its identity and not by its shape.
fn follow(miss: &mut Miss<'_, '_>, mut value: Term, key: Term, pins_holders: bool) -> Option<Term> {
    for links in 0..MAX_LINKS {
        let is_table = kind_of(miss, value)? == Kind::Object;
        let look_up = if pins_holders && links > 0 { pinned_entry } else { own_entry };
        if is_table && let Some(found) = look_up(miss, value, key)? {
            return Some(found);
        }
        let Some(handler) = metamethod(miss, value, Event::Index)? else {
            return is_table.then(|| miss.null());
        };
        if kind_of(miss, handler)? == Kind::Function {
            return miss.call(handler, &[value, key]);
        }
        value = handler;
    }
    None
}

fn with_general_cases(
    operation: OperationBuilder,
    access: Access,
    keys: KeyGroups,
) -> OperationBuilder {
    let any = |&(name, kinds): &(&str, Kinds)| {
        Specialization::new(name, move |steps| {
            let inputs = access(steps);
            steps.expect(inputs[1], kinds);

            steps.trying(inputs, |cx, [value, key]| match follow_index(cx, value, key)? {
                End::Value(value) => Ok(Some(value)),
                End::Handler(..) => Ok(None),
            })
        })
    };
    let any_metamethod = Specialization::new("any metamethod", move |steps| {
        let inputs = access(steps);
        delegate(steps, inputs, |cx, [value, key]| match follow_index(cx, value, key)? {
            End::Value(_) => Ok(None),
            End::Handler(handler, owner) => prepare_call(cx, handler, &[owner, key]).map(Some),
        })
    });
    keys.iter()
        .map(any)
        .map(Specialization::megamorphic)
        .fold(operation, OperationBuilder::with)
        .with(any_metamethod.megamorphic())
}

pub(super) fn length() -> OperationBuilder {
    let table = Specialization::cached("table", CACHE_LIMIT, |miss| {
        let [table] = miss.expect_operands([Kinds::OBJECT]);
        lacks(miss, table, Event::Length)?;
        Some(miss.border(table))
    });
    let by_shape = Specialization::cached("metamethod", CACHE_LIMIT, |miss| {
        let [table] = miss.expect_operands([Kinds::OBJECT]);
        let handler = metamethod(miss, table, Event::Length)??;
        miss.call(handler, &[table, table])
    });
    let classless = case("no metatable", [Kinds::OBJECT], |steps, [table]| {
        steps.expect_classless(table);
        steps.border(table)
    });
    let any_table = case("any table", [Kinds::OBJECT], |steps, [table]| {
        steps.trying([table], |cx, [table]| {
            Ok(meta::metamethod(cx, table, Event::Length).is_none().then_some(Value::NULL))
        });
        steps.border(table)
    });
    let any_metamethod = case("any metamethod", [Kinds::ANY - Kinds::STRING], |steps, operand| {
        delegate(steps, operand, |cx, [value]| {
            meta::metamethod(cx, value, Event::Length)
                .map(|handler| prepare_call(cx, handler, &[value, value]))
                .transpose()
        })
    });
    let host_list = Specialization::cached("host list", CACHE_LIMIT, |miss| {
        let list = miss.operand(0);
        miss.host_length(list)
    });
    let any_view = case("any view", [Kinds::FOREIGN], |steps, view| {
        steps.trying(view, |cx, [view]| {
            Ok(cx.host_length(view)?.map(|length| cx.int(length as i64)))
        })
    });
    Operation::builder("#", 1)
        .with(case("string", [Kinds::STRING], |steps, [string]| steps.byte_count(string)))
        .with(table)
        .with(classless.exclude_from_reports())
        .with(by_shape)
        .with(host_list.exclude_from_reports())
        .with(any_view.exclude_from_reports())
        .with(any_table.megamorphic())
        .with(any_metamethod.megamorphic())
        .fallback(|cx, failure| {
            type_error(cx, failure.operands()[0], "get length of", Blame::Operand(0))
        })
}
