//! The steps of a class declaration.

use tuber::Error;
use tuber::nodes::{Operation, OperationBuilder, Specialization};

use crate::class::Class;

pub(super) fn new_class() -> OperationBuilder {
    Operation::builder("class", 0).named().with(Specialization::new("empty", |steps| {
        let name = steps.name();
        steps.writing([name], |cx, [name]| Ok(Class::new(cx, name)?.0))
    }))
}

pub(super) fn inherit() -> OperationBuilder {
    Operation::builder("inherit", 2).with(Specialization::new("copy methods", |steps| {
        let inputs = [steps.operand(0), steps.operand(1)];
        steps.writing(inputs, |cx, [class, superclass]| {
            let superclass = Class::cast(cx, superclass)
                .ok_or_else(|| Error::guest("Superclass must be a class."))?;
            Class(class).inherit(cx, superclass).map(|()| class)
        })
    }))
}

pub(super) fn define_method() -> OperationBuilder {
    Operation::builder("method", 3).named().with(Specialization::new("define", |steps| {
        let inputs = [steps.operand(0), steps.name(), steps.operand(1), steps.operand(2)];
        steps.writing(inputs, |cx, [class, name, method, binder]| {
            Class(class).define(cx, name, method, binder).map(|()| class)
        })
    }))
}
