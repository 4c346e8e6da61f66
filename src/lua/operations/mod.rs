//! Lua's operations.
//!
//! Each has its common cases as plain steps, then an inline cache that finds metamethods by shape, then
//! a Rust function for anything else, and last a step that calls whichever metamethod that needs.

// A module imports only from those above it.
pub(crate) mod cache;

mod arithmetic;
mod call;
mod compare;
mod concat;
mod lists;
mod loops;
mod read;
mod scopes;
mod write;

use std::sync::LazyLock;

use tuber::nodes::{Comparison, Operation, OperationBuilder};

pub(crate) use call::CallForm;
pub(crate) use concat::{MAX_JOINED, concat_step};
pub(crate) use lists::MAX_PICKED;

use crate::lua::arithmetic::Operator;
use crate::lua::runtime::hooks::HookEvent;

pub(crate) struct Operations {
    arithmetic: [Operation; Operator::ALL.len()],
    calls: [Operation; CallForm::COUNT],
    /// For two operands, three, and so on.
    concats: [Operation; MAX_JOINED - 1],
    /// For any number.
    concat: Operation,
    hooks: [Operation; HookEvent::ALL.len()],
    /// The value of a list at each index.
    pub(crate) picks: [Operation; MAX_PICKED],
    /// List, index.
    pub(crate) pick: Operation,
    /// These give any true or false value, not always a boolean.
    pub(crate) equal: Operation,
    pub(crate) less: Operation,
    pub(crate) less_or_equal: Operation,
    pub(crate) greater: Operation,
    pub(crate) greater_or_equal: Operation,
    pub(crate) is_nil: Operation,
    pub(crate) length: Operation,
    pub(crate) read_global: Operation,
    pub(crate) read_field: Operation,
    pub(crate) read_key: Operation,
    pub(crate) write_global: Operation,
    pub(crate) write_field: Operation,
    pub(crate) write_key: Operation,
    pub(crate) new_table: Operation,
    pub(crate) new_sequence: Operation,
    /// A table of the values of one list.
    pub(crate) new_sequence_of_list: Operation,
    /// Table, how many elements it has, list.
    pub(crate) append_list: Operation,
    pub(crate) tuple: Operation,
    /// Values, and last a list of more.
    pub(crate) joined_list: Operation,
    /// These take a numeric loop's counter, limit and step.
    pub(crate) loop_limit: Operation,
    /// For a step that is known to be an integer other than zero.
    pub(crate) loop_limit_of_known_step: Operation,
    pub(crate) loop_test: Operation,
    /// These take its counter and step.
    pub(crate) loop_start: Operation,
    pub(crate) loop_step: Operation,
    /// These take a generic loop's iterator, state and control value.
    pub(crate) start_traversal: Operation,
    pub(crate) is_counting: Operation,
    /// These take a table and a cursor.
    pub(crate) advance: Operation,
    pub(crate) key_at: Operation,
    pub(crate) value_at: Operation,
    /// It takes the variable's name.
    pub(crate) check_closable: Operation,
    /// Value, error.
    pub(crate) close: Operation,
    pub(crate) is_hooked: Operation,
}

pub(crate) static OPERATIONS: LazyLock<Operations> = LazyLock::new(|| Operations {
    arithmetic: Operator::ALL.map(|operator| single(arithmetic::operation(operator))),
    calls: std::array::from_fn(|index| build(call::call(CallForm::at(index)))),
    concats: concat::short_concats().map(single),
    concat: single(concat::long_concat()),
    hooks: HookEvent::ALL.map(|event| single(scopes::tell_hook(event))),
    picks: std::array::from_fn(|index| build(lists::pick_at(index as u16))),
    pick: build(lists::pick()),
    equal: single(compare::equal()),
    less: single(compare::order("<", Comparison::Less)),
    less_or_equal: single(compare::order("<=", Comparison::LessOrEqual)),
    greater: single(compare::order(">", Comparison::Greater)),
    greater_or_equal: single(compare::order(">=", Comparison::GreaterOrEqual)),
    is_nil: build(compare::is_nil()),
    length: single(read::length()),
    read_global: single(read::global()),
    read_field: single(read::field()),
    read_key: single(read::key()),
    write_global: single(write::global()),
    write_field: single(write::field()),
    write_key: single(write::key()),
    new_table: build(lists::new_table()),
    new_sequence: build(lists::new_sequence()),
    new_sequence_of_list: build(lists::new_sequence_of_list()),
    append_list: build(lists::append_list()),
    tuple: build(lists::tuple()),
    joined_list: build(lists::joined_list()),
    loop_limit: build(loops::limit(false)),
    loop_limit_of_known_step: build(loops::limit(true)),
    loop_test: build(loops::test()),
    loop_start: build(loops::start()),
    loop_step: build(loops::step()),
    start_traversal: build(loops::start_traversal()),
    is_counting: build(loops::is_counting()),
    advance: build(loops::advance()),
    key_at: build(loops::key_at()),
    value_at: build(loops::value_at()),
    check_closable: build(scopes::check_closable()),
    close: single(scopes::close()),
    is_hooked: build(scopes::is_hooked()),
});

impl Operations {
    pub(crate) fn arithmetic(&self, operator: Operator) -> &Operation {
        &self.arithmetic[operator as usize]
    }

    pub(crate) fn call(&self, form: CallForm) -> &Operation {
        &self.calls[form.index()]
    }

    pub(crate) fn concat(&self, operands: usize) -> &Operation {
        self.concats.get(operands - 2).unwrap_or(&self.concat)
    }

    /// It takes the line.
    pub(crate) fn hook(&self, event: HookEvent) -> &Operation {
        &self.hooks[event as usize]
    }
}

pub(crate) fn build(operation: OperationBuilder) -> Operation {
    operation.build().expect("Lua's operations are well formed")
}

/// An operation that may call a metamethod, of whose results it takes the first.
pub(crate) fn single(operation: OperationBuilder) -> Operation {
    build(operation.one_result().report_polymorphism())
}
