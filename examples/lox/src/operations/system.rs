//! Output and the clock.

use tuber::Error;
use tuber::nodes::{Operation, OperationBuilder, Specialization, Value};

use crate::text::{NATIVE, text};

pub(super) fn print() -> OperationBuilder {
    Operation::builder("print", 1).with(Specialization::new("anything", |steps| {
        let value = steps.operand(0);
        steps.writing([value], |cx, [value]| {
            match cx.try_text(value)? {
                Some(string) => cx.write(string)?,
                None => cx.write(&text(cx, value))?,
            }
            cx.write("\n").map(|()| Value::NULL)
        })
    }))
}

pub(super) fn clock() -> OperationBuilder {
    Operation::builder(NATIVE, 0).with(Specialization::new("seconds", |steps| {
        steps.writing([], |cx, []| {
            let time = cx.clock().ok_or_else(|| Error::guest("The host granted no clock."))?;
            Ok(cx.float(time.as_secs_f64()))
        })
    }))
}
