//! The Lisp's operations on tables, weakness and finalizers.

use tuber::Handle;
use tuber::nodes::{Kinds, Operation, OperationBuilder, Specialization, Value, Weakness};

use super::operations::only;

pub(super) fn all() -> Vec<OperationBuilder> {
    let dense = Specialization::new("dense", |steps| {
        let [table, key] = steps.expect_operands([Kinds::OBJECT, Kinds::INT]);
        steps.dense_element(table, key)
    });
    let any = Specialization::new("any", |steps| {
        let operands = steps.expect_operands([Kinds::OBJECT, Kinds::ANY]);
        steps.reading(operands, |cx, [table, key]| Ok(cx.get(table, key).unwrap_or(Value::NULL)))
    });
    let pinned = Specialization::cached("pinned", 4, |miss| {
        let value = miss.operand(0);
        miss.pin(value)
    });
    vec![
        // An object is as weak as the `mode` of its class says, and the global `finalize` gets the dead.
        only("observe", 0, |steps| {
            steps.reentering(&[], |caller, _| {
                caller.set_finalizer(|caller, dead| {
                    let finalize = caller.global("finalize").unwrap();
                    caller.call(&finalize, std::slice::from_ref(dead)).map(drop)
                });
                caller.scope(|cx| {
                    cx.use_table_conventions();
                    cx.allow_weak_objects("mode", |mode| Weakness {
                        keys: mode.contains(&b'k'),
                        values: mode.contains(&b'v'),
                    })
                })?;
                Ok(Handle::NULL)
            })
        }),
        Operation::builder("at", 2).with(dense).with(any),
        // The next three give their first operand.
        only("store", 3, |steps| {
            let operands = steps.expect_operands([Kinds::ANY; 3]);
            steps.writing(operands, |cx, [table, key, value]| {
                cx.set(table, key, value).map(|()| table)
            })
        }),
        only("classify", 2, |steps| {
            let operands = steps.expect_operands([Kinds::ANY; 2]);
            steps.writing(operands, |cx, [table, class]| cx.set_class(table, class).map(|()| table))
        }),
        only("doom", 1, |steps| {
            let operands = steps.expect_operands([Kinds::ANY]);
            steps.reading(operands, |cx, [value]| {
                cx.finalize_when_dead(value);
                Ok(value)
            })
        }),
        // Gives its operand, which the node's cache holds.
        Operation::builder("pin", 1)
            .with(pinned)
            .with(Specialization::new("any", |steps| steps.operand(0))),
        only("collect", 0, |steps| {
            steps.reentering(&[], |caller, _| caller.collect_garbage().map(|()| Handle::NULL))
        }),
    ]
}
