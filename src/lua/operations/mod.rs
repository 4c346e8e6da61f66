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

use std::sync::{LazyLock, OnceLock};

use tuber::nodes::{Comparison, Operation, OperationBuilder};

pub(crate) use call::CallForm;
pub(crate) use concat::{MAX_JOINED, concat_step};
pub(crate) use lists::MAX_PICKED;

use crate::lua::arithmetic::Operator;
use crate::lua::runtime::hooks::HookEvent;

type Lazy = LazyLock<Operation>;

/// Each is built when a chunk first needs it.
pub(crate) struct Operations {
    arithmetic: [OnceLock<Operation>; Operator::ALL.len()],
    calls: [OnceLock<Operation>; CallForm::COUNT],
    /// For two operands, three, and so on.
    concats: LazyLock<[Operation; MAX_JOINED - 1]>,
    /// For any number.
    concat: Lazy,
    hooks: [OnceLock<Operation>; HookEvent::ALL.len()],
    /// The value of a list at each index.
    picks: [OnceLock<Operation>; MAX_PICKED],
    /// List, index.
    pub(crate) pick: Lazy,
    /// These give any true or false value, not always a boolean.
    pub(crate) equal: Lazy,
    pub(crate) less: Lazy,
    pub(crate) less_or_equal: Lazy,
    pub(crate) greater: Lazy,
    pub(crate) greater_or_equal: Lazy,
    pub(crate) is_nil: Lazy,
    pub(crate) is_userdata: Lazy,
    /// It takes a userdata, and the value that is about to be stored in it.
    pub(crate) detach: Lazy,
    pub(crate) length: Lazy,
    pub(crate) read_global: Lazy,
    pub(crate) read_field: Lazy,
    pub(crate) read_key: Lazy,
    pub(crate) write_global: Lazy,
    pub(crate) write_field: Lazy,
    pub(crate) write_key: Lazy,
    pub(crate) new_table: Lazy,
    pub(crate) new_sequence: Lazy,
    /// A table of the values of one list.
    pub(crate) new_sequence_of_list: Lazy,
    /// Table, how many elements it has, list.
    pub(crate) append_list: Lazy,
    /// Table, how many elements it has, packed literals, the list of their strings.
    pub(crate) fill: Lazy,
    pub(crate) tuple: Lazy,
    /// Values, and last a list of more.
    pub(crate) joined_list: Lazy,
    /// These take a numeric loop's counter, limit and step.
    pub(crate) loop_limit: Lazy,
    /// For a step that is known to be an integer other than zero.
    pub(crate) loop_limit_of_known_step: Lazy,
    pub(crate) loop_test: Lazy,
    /// These take its counter and step.
    pub(crate) loop_start: Lazy,
    pub(crate) loop_step: Lazy,
    /// These take a generic loop's iterator, state and control value.
    pub(crate) start_traversal: Lazy,
    pub(crate) is_counting: Lazy,
    /// These take a table and a cursor.
    pub(crate) advance: Lazy,
    pub(crate) key_at: Lazy,
    pub(crate) value_at: Lazy,
    /// It takes the variable's name.
    pub(crate) check_closable: Lazy,
    /// Value, error.
    pub(crate) close: Lazy,
    pub(crate) is_hooked: Lazy,
}

pub(crate) static OPERATIONS: Operations = Operations {
    arithmetic: [const { OnceLock::new() }; _],
    calls: [const { OnceLock::new() }; _],
    concats: LazyLock::new(|| concat::short_concats().map(single)),
    concat: LazyLock::new(|| single(concat::long_concat())),
    hooks: [const { OnceLock::new() }; _],
    picks: [const { OnceLock::new() }; _],
    pick: LazyLock::new(|| build(lists::pick())),
    equal: LazyLock::new(|| single(compare::equal())),
    less: LazyLock::new(|| single(compare::order("<", Comparison::Less))),
    less_or_equal: LazyLock::new(|| single(compare::order("<=", Comparison::LessOrEqual))),
    greater: LazyLock::new(|| single(compare::order(">", Comparison::Greater))),
    greater_or_equal: LazyLock::new(|| single(compare::order(">=", Comparison::GreaterOrEqual))),
    is_nil: LazyLock::new(|| build(compare::is_nil())),
    is_userdata: LazyLock::new(|| build(compare::is_userdata())),
    detach: LazyLock::new(|| build(write::detach())),
    length: LazyLock::new(|| single(read::length())),
    read_global: LazyLock::new(|| single(read::global())),
    read_field: LazyLock::new(|| single(read::field())),
    read_key: LazyLock::new(|| single(read::key())),
    write_global: LazyLock::new(|| single(write::global())),
    write_field: LazyLock::new(|| single(write::field())),
    write_key: LazyLock::new(|| single(write::key())),
    new_table: LazyLock::new(|| build(lists::new_table())),
    new_sequence: LazyLock::new(|| build(lists::new_sequence())),
    new_sequence_of_list: LazyLock::new(|| build(lists::new_sequence_of_list())),
    append_list: LazyLock::new(|| build(lists::append_list())),
    fill: LazyLock::new(|| build(lists::fill())),
    tuple: LazyLock::new(|| build(lists::tuple())),
    joined_list: LazyLock::new(|| build(lists::joined_list())),
    loop_limit: LazyLock::new(|| build(loops::limit(false))),
    loop_limit_of_known_step: LazyLock::new(|| build(loops::limit(true))),
    loop_test: LazyLock::new(|| build(loops::test())),
    loop_start: LazyLock::new(|| build(loops::start())),
    loop_step: LazyLock::new(|| build(loops::step())),
    start_traversal: LazyLock::new(|| build(loops::start_traversal())),
    is_counting: LazyLock::new(|| build(loops::is_counting())),
    advance: LazyLock::new(|| build(loops::advance())),
    key_at: LazyLock::new(|| build(loops::key_at())),
    value_at: LazyLock::new(|| build(loops::value_at())),
    check_closable: LazyLock::new(|| build(scopes::check_closable())),
    close: LazyLock::new(|| single(scopes::close())),
    is_hooked: LazyLock::new(|| build(scopes::is_hooked())),
};

impl Operations {
    pub(crate) fn arithmetic(&self, operator: Operator) -> &Operation {
        self.arithmetic[operator as usize].get_or_init(|| single(arithmetic::operation(operator)))
    }

    pub(crate) fn call(&self, form: CallForm) -> &Operation {
        self.calls[form.index()].get_or_init(|| build(call::call(form)))
    }

    pub(crate) fn concat(&self, operands: usize) -> &Operation {
        self.concats.get(operands - 2).unwrap_or_else(|| &self.concat)
    }

    /// It takes the line.
    pub(crate) fn hook(&self, event: HookEvent) -> &Operation {
        self.hooks[event as usize].get_or_init(|| single(scopes::tell_hook(event)))
    }

    /// `None` beyond [`MAX_PICKED`].
    pub(crate) fn pick_at(&self, index: usize) -> Option<&Operation> {
        Some(self.picks.get(index)?.get_or_init(|| build(lists::pick_at(index as u16))))
    }
}

pub(crate) fn build(operation: OperationBuilder) -> Operation {
    operation.build().expect("Lua's operations are well formed")
}

/// An operation that may call a metamethod, of whose results it takes the first.
pub(crate) fn single(operation: OperationBuilder) -> Operation {
    build(operation.one_result().report_polymorphism())
}
