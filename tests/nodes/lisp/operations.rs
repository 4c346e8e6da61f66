//! The Lisp's operations. Those whose names start with a dot take a name: `(.get x point)`.

use std::sync::LazyLock;

use tuber::nodes::{
    Arithmetic, Comparison, Kinds, Operation, OperationBuilder, Specialization, Steps, Term, Value,
};
use tuber::{Error, ErrorKind, Handle};

use super::{lifetimes, lists, strands};

pub(super) fn find(name: &str) -> Option<&'static Operation> {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(|| {
        let operations = numbers().into_iter().chain(objects()).chain(calls()).chain(failures());
        let operations =
            operations.chain(lists::all()).chain(strands::all()).chain(lifetimes::all());
        operations.map(|operation| operation.report_polymorphism().build().unwrap()).collect()
    });
    ALL.iter().find(|operation| operation.name() == name)
}

pub(super) fn only(name: &str, arity: usize, describe: fn(&mut Steps) -> Term) -> OperationBuilder {
    Operation::builder(name, arity).with(Specialization::new("only", describe))
}

fn numbers() -> Vec<OperationBuilder> {
    type Primitive<T> = fn(&mut Steps, T, Term, Term) -> Term;
    fn binary<T: Copy + Send + Sync + 'static>(
        name: &str,
        which: T,
        [ints, floats]: [Primitive<T>; 2],
    ) -> OperationBuilder {
        let case = |kinds, primitive: Primitive<T>| {
            Specialization::new("numbers", move |steps| {
                let [a, b] = steps.expect_operands([kinds; 2]);
                primitive(steps, which, a, b)
            })
        };
        Operation::builder(name, 2).with(case(Kinds::INT, ints)).with(case(Kinds::FLOAT, floats))
    }
    let arithmetic = [Steps::int_arithmetic, Steps::float_arithmetic];
    let comparison = [Steps::compare_ints, Steps::compare_floats];
    vec![
        binary("+", Arithmetic::Add, arithmetic),
        binary("-", Arithmetic::Subtract, arithmetic),
        binary("*", Arithmetic::Multiply, arithmetic),
        binary("%", Arithmetic::Remainder, arithmetic)
            .fallback(|_, _| Error::guest("no-remainder")),
        binary("<", Comparison::Less, comparison),
        binary("=", Comparison::Equal, comparison),
        only("int?", 1, |steps| {
            let value = steps.operand(0);
            steps.is(value, Kinds::INT)
        }),
    ]
}

fn objects() -> Vec<OperationBuilder> {
    let get = Specialization::cached("by shape", 2, |miss| {
        let (object, name) = (miss.operand(0), miss.name());
        miss.field(object, name)
    });
    let get_any = Specialization::new("by name", |steps| {
        let ([object], name) = (steps.expect_operands([Kinds::OBJECT]), steps.name());
        steps.property(object, name)
    });
    let put = Specialization::cached("by shape", 2, |miss| {
        let (object, value, name) = (miss.operand(0), miss.operand(1), miss.name());
        miss.set_field(object, name, value).map(|()| object)
    });
    let put_any = Specialization::new("by name", |steps| {
        let [object, value] = steps.expect_operands([Kinds::OBJECT, Kinds::ANY]);
        let name = steps.name();
        steps.set_property(object, name, value);
        object
    });
    vec![
        only("new", 0, Steps::new_object),
        Operation::builder(".get", 1).named().with(get).with(get_any),
        // Gives the object.
        Operation::builder(".put", 2).named().with(put).with(put_any),
    ]
}

fn calls() -> Vec<OperationBuilder> {
    let direct = Specialization::cached("direct", 2, |miss| {
        let operands = miss.operands();
        miss.call(operands[0], &operands[1..])
    });
    fn indirect(steps: &mut Steps) -> Term {
        let ([function], operands) = (steps.expect_operands([Kinds::FUNCTION]), steps.operands());
        steps.call_indirect(function, &operands[1..])
    }
    let through_rust = only("through-rust", 1, |steps| {
        let operands = steps.operands();
        steps.reentering(&operands, |caller, values| caller.call(&values[0], &values[1..]))
    });
    let call = Operation::builder("call", 1).variadic().with(direct);
    vec![
        call.with(Specialization::new("indirect", indirect).replaces("direct").megamorphic()),
        only("never-inlined", 1, indirect).variadic(),
        through_rust.variadic(),
        only("depth", 0, |steps| {
            steps.reentering(&[], |caller, _| Ok(Handle::from(caller.frames().len() as i32)))
        }),
    ]
}

/// Each gives its operand, unless that is 0.
fn failures() -> Vec<OperationBuilder> {
    fn unless_zero(steps: &mut Steps, fail: fn(Handle) -> Error) -> Term {
        let value = steps.operand(0);
        steps.reading([value], move |cx, [value]| {
            if value.is(Value::from(0)) { Err(fail(cx.keep(cx.float(0.5)))) } else { Ok(value) }
        })
    }
    vec![
        only("fail-on-0", 1, |steps| unless_zero(steps, |_| Error::guest("failed"))),
        only("throw-on-0", 1, |steps| unless_zero(steps, |it| Error::guest("half").throwing(it))),
        only("exit-on-0", 1, |steps| {
            unless_zero(steps, |_| Error::new(ErrorKind::Exit(3), "exit"))
        }),
        only("panic-on-0", 1, |steps| unless_zero(steps, |_| panic!("on purpose"))),
    ]
}
