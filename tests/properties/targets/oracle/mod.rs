//! Walks a script's trees in the plainest way. It shares no code with the runtime.

mod operations;

use std::collections::HashMap;
use std::rc::Rc;

use dashu_int::IBig;
use smallvec::SmallVec;

use super::syntax::{Form, Function, Node, Script, Step, TEXTS};

/// How many nodes a script may evaluate, and how deep its calls may go.
const FUEL: usize = 120_000;
const MAX_DEPTH: usize = 40;

/// What one step of the host printed, and the text of its result, thrown value or error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub(super) output: String,
    pub(super) result: Result<String, String>,
}

/// Objects, functions and variables are indices in the oracle's tables, which only grow.
#[derive(Clone, PartialEq)]
enum Value {
    Null,
    Bool(bool),
    Int(IBig),
    Float(f64),
    Text(Rc<str>),
    Function(usize),
    Object(usize),
}

enum Jump {
    Break,
    Continue,
    Return(Value),
    Throw(Value),
    /// The script runs too long or makes too large a value.
    GiveUp,
}

type Flow = Result<Value, Jump>;

#[derive(Default)]
struct Object {
    class: Option<usize>,
    /// Each value with the number of properties that had been added before its own.
    properties: HashMap<String, (usize, Value)>,
    added: usize,
}

/// Code with its variables: a closure's captures, or all of an activation's.
#[derive(Clone)]
struct Bound<'s> {
    code: &'s Function,
    variables: Vec<usize>,
}

struct Oracle<'s> {
    script: &'s Script,
    objects: Vec<Object>,
    functions: Vec<Bound<'s>>,
    variables: Vec<Option<Value>>,
    globals: HashMap<&'s str, Value>,
    frames: Vec<Bound<'s>>,
    output: String,
    fuel: usize,
}

/// A record for each step, up to the one that it gives up in.
pub(super) fn run(script: &Script) -> Vec<Record> {
    let functions = script.functions.iter();
    let mut oracle = Oracle {
        script,
        objects: Vec::new(),
        functions: functions.clone().map(|code| Bound { code, variables: Vec::new() }).collect(),
        variables: Vec::new(),
        globals: functions
            .enumerate()
            .map(|(index, it)| (&*it.name, Value::Function(index)))
            .collect(),
        frames: Vec::new(),
        output: String::new(),
        fuel: FUEL,
    };
    let Ok(object) = oracle.call_global("setup", Vec::new()) else { return Vec::new() };
    script.steps.iter().map_while(|step| oracle.step(step, &object)).collect()
}

fn fail(message: &str) -> Jump {
    Jump::Throw(Value::Text(message.into()))
}

impl Value {
    fn is_truthy(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }
}

impl<'s> Oracle<'s> {
    fn step(&mut self, step: &Step, object: &Value) -> Option<Record> {
        let flow = match step {
            Step::Call(name, time) => {
                self.call_global(name, vec![Value::Int((*time).into()), object.clone()])
            }
            Step::Revise(index) => Ok(self.revise(*index)),
            Step::Collect | Step::Meddle(..) | Step::Dive(_) => Ok(Value::Null),
        };
        let result = match flow {
            Ok(value) => Ok(self.text(&value)),
            Err(Jump::Throw(value)) => Err(self.text(&value)),
            Err(_) => return None,
        };
        Some(Record { output: std::mem::take(&mut self.output), result })
    }

    fn revise(&mut self, index: usize) -> Value {
        let code = &self.script.revisions[index];
        self.functions
            .iter_mut()
            .find(|it| it.code.name == code.name)
            .expect("it is defined")
            .code = code;
        Value::Null
    }

    fn call_global(&mut self, name: &str, arguments: Vec<Value>) -> Flow {
        let Value::Function(function) = self.globals[name] else {
            unreachable!("{name} is a function")
        };
        self.call(function, arguments)
    }

    fn call(&mut self, function: usize, arguments: Vec<Value>) -> Flow {
        if self.frames.len() == MAX_DEPTH {
            return Err(Jump::GiveUp);
        }
        let (mut frame, mut arguments) = (self.functions[function].clone(), arguments.into_iter());
        let code = frame.code;
        for slot in 0..code.variables.len() - code.captures {
            let value = (slot < code.parameters).then(|| arguments.next().unwrap_or(Value::Null));
            frame.variables.push(self.new_variable(value));
        }
        self.frames.push(frame);
        let flow = self.evaluate(&code.body);
        self.frames.pop();
        match flow {
            Err(Jump::Return(value)) => Ok(value),
            Err(Jump::Break | Jump::Continue) => Err(Jump::GiveUp),
            _ => flow,
        }
    }

    fn new_variable(&mut self, value: Option<Value>) -> usize {
        self.variables.push(value);
        self.variables.len() - 1
    }

    fn slot(&mut self, slot: usize) -> &mut usize {
        &mut self.frames.last_mut().expect("a function is running").variables[slot]
    }

    fn variable(&mut self, slot: usize) -> &mut Option<Value> {
        let index = *self.slot(slot);
        &mut self.variables[index]
    }

    fn evaluate(&mut self, node: &'s Node) -> Flow {
        self.fuel = self.fuel.checked_sub(1).ok_or(Jump::GiveUp)?;
        let children = &node.children;
        Ok(match &node.form {
            Form::Null => Value::Null,
            Form::Bool(value) => Value::Bool(*value),
            Form::Int(value) => Value::Int((*value).into()),
            Form::Float(value) => Value::Float(*value),
            Form::Text(index) => Value::Text(TEXTS[*index].into()),
            Form::Function(name) => self.globals.get(&**name).ok_or(Jump::GiveUp)?.clone(),
            Form::Global(name) => self.globals.get(name).ok_or(Jump::GiveUp)?.clone(),
            Form::Get(slot) => self.variable(*slot).clone().ok_or_else(|| fail("unassigned"))?,
            Form::Set(slot) => {
                let value = self.evaluate(&children[0])?;
                self.variable(*slot).insert(value).clone()
            }
            Form::Declare(slot) => {
                let value = self.evaluate(&children[0])?;
                *self.slot(*slot) = self.new_variable(Some(value.clone()));
                value
            }
            Form::SetGlobal(name) | Form::DefineGlobal(name) => {
                let value = self.evaluate(&children[0])?;
                self.globals.insert(name, value.clone());
                value
            }
            Form::Closure(code, captured) => {
                let variables = captured.iter().map(|&slot| *self.slot(slot)).collect();
                self.functions.push(Bound { code, variables });
                Value::Function(self.functions.len() - 1)
            }
            Form::Block => {
                children.iter().try_fold(Value::Null, |_, child| self.evaluate(child))?
            }
            Form::If => {
                let branch = if self.evaluate(&children[0])?.is_truthy() { 1 } else { 2 };
                self.evaluate(&children[branch])?
            }
            Form::And | Form::Or => {
                let goes_on = matches!(node.form, Form::And);
                children.iter().try_fold(Value::Bool(goes_on), |value, child| {
                    if value.is_truthy() == goes_on { self.evaluate(child) } else { Ok(value) }
                })?
            }
            Form::Loop => {
                while self.evaluate(&children[0])?.is_truthy() {
                    match self.evaluate(&children[1]) {
                        Ok(_) | Err(Jump::Continue) => self.evaluate(&children[2])?,
                        Err(Jump::Break) => break,
                        other => return other,
                    };
                }
                Value::Null
            }
            Form::Break => return Err(Jump::Break),
            Form::Continue => return Err(Jump::Continue),
            Form::Return => return Err(Jump::Return(self.evaluate(&children[0])?)),
            Form::Throw => return Err(Jump::Throw(self.evaluate(&children[0])?)),
            Form::Try(caught) => match self.evaluate(&children[0]) {
                Err(Jump::Throw(thrown)) => {
                    *self.slot(*caught) = self.new_variable(Some(thrown));
                    self.evaluate(&children[1])?
                }
                other => other?,
            },
            Form::Apply(op) => {
                let mut operands = SmallVec::<[_; 3]>::new();
                for child in children {
                    operands.push(self.evaluate(child)?);
                }
                self.apply(*op, &operands)?
            }
        })
    }
}
