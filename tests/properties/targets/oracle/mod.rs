//! Walks a script's trees in the plainest way. It shares no code with the runtime.

mod lists;
mod operations;
mod scalars;
mod strands;
mod tables;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use dashu_int::IBig;
use smallvec::SmallVec;

use super::syntax::{Form, Function, ListOp, Node, Op, Script, Step, TEXTS};
use strands::{Spawn, Strands};

/// How many nodes a script may evaluate, and how deep its calls may go.
const FUEL: usize = 120_000;
const MAX_DEPTH: usize = 40;

/// What one step of the host printed, and the text of its result, thrown value or error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub(super) output: String,
    pub(super) result: Result<String, String>,
}

/// Objects, functions, coroutines and variables are indices in the oracle's tables, which only grow.
#[derive(Clone, PartialEq)]
enum Value {
    Null,
    Bool(bool),
    Int(IBig),
    Float(f64),
    Text(Arc<str>),
    /// A string that is not UTF-8.
    Bytes(Arc<[u8]>),
    Tuple(Arc<[Value]>),
    Coroutine(usize),
    Function(usize),
    Object(usize),
}

enum Jump {
    Break,
    Continue,
    Return(Value),
    Exit(usize),
    TailCall(usize, Vec<Value>),
    /// An error that the interceptor has not seen yet.
    Raise(Value),
    Throw(Value),
    /// Leaves a coroutine that is being closed, with its error if it has one. Only cleanups see it.
    Close(Option<Value>),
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
    /// A table's keys and values. A key that is removed keeps its place, with null.
    entries: Vec<(Value, Value)>,
}

/// Code with the variables that it has captured.
#[derive(Clone)]
struct Bound<'s> {
    code: &'s Function,
    variables: Vec<usize>,
}

#[derive(Clone)]
struct Frame<'s> {
    code: &'s Function,
    variables: Vec<usize>,
    is_tail_called: bool,
    /// How many bodies of a catch it is in, and how many of a cleanup.
    catches: usize,
    cleanups: usize,
}

struct Oracle<'s> {
    script: &'s Script,
    objects: Vec<Object>,
    functions: Vec<Bound<'s>>,
    variables: Vec<Option<Value>>,
    globals: HashMap<&'s str, Value>,
    frames: Vec<Frame<'s>>,
    strands: Strands<'s>,
    output: String,
    fuel: usize,
}

/// A record for each step, up to the one that it gives up in.
pub(super) fn run(script: &Script) -> Vec<Record> {
    thread::scope(|threads| {
        let mut oracle = Oracle::empty(script, strands::spawner(threads));
        for (index, code) in script.functions.iter().enumerate() {
            oracle.functions.push(Bound { code, variables: Vec::new() });
            oracle.globals.insert(&code.name, Value::Function(index));
        }
        let Ok(object) = oracle.call_global("setup", Vec::new()) else { return Vec::new() };
        script.steps.iter().map_while(|step| oracle.step(step, &object)).collect()
    })
}

fn fail(message: &str) -> Jump {
    Jump::Raise(Value::Text(message.into()))
}

impl Value {
    fn is_truthy(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }
}

impl<'s> Oracle<'s> {
    fn empty(script: &'s Script, spawn: Spawn<'s>) -> Self {
        Self {
            script,
            objects: Vec::new(),
            functions: Vec::new(),
            variables: Vec::new(),
            globals: HashMap::new(),
            frames: Vec::new(),
            strands: Strands::new(spawn),
            output: String::new(),
            fuel: FUEL,
        }
    }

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

    fn call(&mut self, mut function: usize, mut arguments: Vec<Value>) -> Flow {
        if self.frames.len() >= MAX_DEPTH {
            return Err(Jump::GiveUp);
        }
        let (was_closing, mut is_tail_called) = (self.is_closing(), false);
        let flow = loop {
            let code = self.push_frame(function, arguments, is_tail_called);
            let flow = self.evaluate(&code.body);
            self.frames.pop();
            match flow {
                Err(Jump::TailCall(callee, passed)) => {
                    (function, arguments, is_tail_called) = (callee, passed, true);
                }
                Err(Jump::Return(value)) => break Ok(value),
                Err(Jump::Break | Jump::Continue) => break Err(Jump::GiveUp),
                _ => break flow,
            }
        };
        if self.is_closing() && !was_closing { Err(self.close_next_frame(flow)) } else { flow }
    }

    fn push_frame(
        &mut self,
        function: usize,
        mut arguments: Vec<Value>,
        is_tail_called: bool,
    ) -> &'s Function {
        let Bound { code, mut variables } = self.functions[function].clone();
        let fixed = code.parameters - usize::from(code.traits.is_variadic);
        let rest = arguments.split_off(fixed.min(arguments.len()));
        arguments.resize(fixed, Value::Null);
        arguments.extend(code.traits.is_variadic.then(|| Value::Tuple(rest.into())));
        let mut arguments = arguments.into_iter();
        for _ in code.captures..code.variables.len() {
            variables.push(self.new_variable(arguments.next()));
        }
        self.frames.push(Frame { code, variables, is_tail_called, catches: 0, cleanups: 0 });
        code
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
        match self.evaluate_form(node) {
            Err(Jump::Raise(thrown)) => {
                let thrown = self.intercept(thrown)?;
                Err(self.stop_if_uncaught(thrown))
            }
            Err(Jump::Throw(thrown)) => Err(self.stop_if_uncaught(thrown)),
            other => other,
        }
    }

    fn intercept(&mut self, thrown: Value) -> Flow {
        if !self.script.intercepts_errors {
            return Ok(thrown);
        }
        self.walk(&Value::Null);
        self.in_rust(|this| this.call_global("filter", vec![thrown]))
    }

    /// Evaluates the body of a handler, which `count` tells the frame of.
    fn covered(
        &mut self,
        body: &'s Node,
        count: for<'f> fn(&'f mut Frame<'s>) -> &'f mut usize,
    ) -> Flow {
        *count(self.frames.last_mut().expect("a function is running")) += 1;
        let flow = self.evaluate(body);
        // The thread of a coroutine that was abandoned has no frames.
        *count(self.frames.last_mut().ok_or(Jump::GiveUp)?) -= 1;
        flow
    }

    fn operands(&mut self, node: &'s Node) -> Result<SmallVec<[Value; 3]>, Jump> {
        node.children.iter().map(|child| self.evaluate(child)).collect()
    }

    fn tail_call(&mut self, call: &'s Node) -> Result<Jump, Jump> {
        let frame = self.frames.last().expect("a function is running");
        let is_covered = frame.catches + frame.cleanups > 0;
        let (Form::Apply(op @ Op::List(ListOp::Call { spreads, has_one_result: false })), false) =
            (&call.form, is_covered)
        else {
            return self.evaluate(call).map(Jump::Return);
        };
        let operands = self.operands(call)?;
        match operands[0] {
            Value::Function(callee) if !self.functions[callee].code.traits.keeps_caller => {
                Ok(Jump::TailCall(callee, lists::arguments(*spreads, &operands[1..])))
            }
            _ => self.apply(*op, &operands).map(Jump::Return),
        }
    }

    fn cleanup(&mut self, caught: usize, body: &'s Node, cleanup: &'s Node) -> Flow {
        let flow = self.covered(body, |frame| &mut frame.cleanups);
        let thrown = match &flow {
            Err(Jump::Throw(thrown) | Jump::Close(Some(thrown))) => thrown.clone(),
            Err(Jump::Close(None)) => Value::Null,
            _ => return flow,
        };
        *self.slot(caught) = self.new_variable(Some(thrown));
        self.evaluate(cleanup).and(flow)
    }

    fn evaluate_form(&mut self, node: &'s Node) -> Flow {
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
            Form::Throw => return Err(Jump::Raise(self.evaluate(&children[0])?)),
            Form::Try(caught) => match self.covered(&children[0], |frame| &mut frame.catches) {
                Err(Jump::Throw(thrown)) => {
                    *self.slot(*caught) = self.new_variable(Some(thrown));
                    self.evaluate(&children[1])?
                }
                other => other?,
            },
            Form::Cleanup(caught) => self.cleanup(*caught, &children[0], &children[1])?,
            Form::Labelled(label) => match self.evaluate(&children[0]) {
                Err(Jump::Exit(left)) if left == *label => Value::Null,
                other => other.and(Ok(Value::Null))?,
            },
            Form::Exit(label) => return Err(Jump::Exit(*label)),
            Form::TailCall => return Err(self.tail_call(&children[0])?),
            Form::Apply(op) => {
                let operands = self.operands(node)?;
                self.apply(*op, &operands)?
            }
        })
    }
}
