//! Finds the variable that a name means, and gathers each function's locals and upvalues.
//!
//! An error here is only a message, to which the parser adds the place.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::ast::{
    Attribute, ExpressionKind, Local, LocalId, Range, Upvalue, UpvalueSource, Variable,
};

pub(super) const ENVIRONMENT: &str = "_ENV";

const MAX_VISIBLE_LOCALS: usize = 200;
const MAX_LOCALS: usize = 32767;
const MAX_UPVALUES: usize = 255;
const MAX_INNER_FUNCTIONS: usize = 131_071;

pub(super) struct Scopes<'a> {
    /// The variables in scope, in all the open functions, oldest first.
    bindings: Vec<Binding<'a>>,
    /// The newest binding of each name.
    visible: HashMap<&'a str, usize>,
    /// The open functions, the chunk first.
    functions: Vec<FunctionScope<'a>>,
}

struct Binding<'a> {
    name: &'a str,
    meaning: Meaning<'a>,
    /// An index into `functions`.
    owner: usize,
    /// The offset from which it is visible.
    start: u32,
    /// The binding of the same name that it hides.
    shadowed: Option<usize>,
}

#[derive(Clone, Copy)]
enum Meaning<'a> {
    Variable(Variable),
    Literal(ExpressionKind<'a>),
    /// A loop's own state, which only counts toward the limits.
    Hidden,
}

#[derive(Default)]
pub(super) struct FunctionScope<'a> {
    pub(super) locals: Vec<Local<'a>>,
    pub(super) upvalues: Vec<Upvalue<'a>>,
    pub(super) is_variadic: bool,
    /// The literals of enclosing functions that it uses, by their bindings.
    pub(super) constants: BTreeMap<usize, (&'a str, ExpressionKind<'a>)>,
    /// The binding of each upvalue.
    captured: Vec<usize>,
    first_binding: usize,
    hidden_locals: usize,
    inner_functions: usize,
    line: u32,
}

impl FunctionScope<'_> {
    fn too_many(&self, what: &str, limit: usize) -> String {
        let function = match self.line {
            0 => "main function".to_owned(),
            line => format!("function at line {line}"),
        };
        format!("too many {what} (limit is {limit}) in {function}")
    }
}

impl<'a> Scopes<'a> {
    /// Starts inside the chunk.
    pub(super) fn new() -> Self {
        let chunk = FunctionScope {
            upvalues: vec![Upvalue {
                name: ENVIRONMENT,
                source: UpvalueSource::Upvalue(0),
                may_change: false,
            }],
            is_variadic: true,
            first_binding: 1,
            ..FunctionScope::default()
        };
        let mut scopes =
            Self { bindings: Vec::new(), visible: HashMap::default(), functions: vec![chunk] };
        scopes.bind(ENVIRONMENT, Meaning::Variable(Variable::Upvalue(0)), 0);
        scopes
    }

    pub(super) fn function(&mut self) -> &mut FunctionScope<'a> {
        self.functions.last_mut().expect("the chunk is open")
    }

    pub(super) fn enter_function(&mut self, line: u32) -> Result<(), String> {
        let outer = self.function();
        outer.inner_functions += 1;
        if outer.inner_functions > MAX_INNER_FUNCTIONS {
            return Err(format!("too many functions (limit is {MAX_INNER_FUNCTIONS})"));
        }
        let first_binding = self.bindings.len();
        self.functions.push(FunctionScope { first_binding, line, ..FunctionScope::default() });
        Ok(())
    }

    pub(super) fn leave_function(&mut self, end: u32) -> FunctionScope<'a> {
        let first_binding = self.function().first_binding;
        self.unwind(first_binding, end);
        self.functions.pop().expect("the chunk is open")
    }

    /// How many variables are in scope, for `unwind`.
    pub(super) fn height(&self) -> usize {
        self.bindings.len()
    }

    /// Ends, at the offset `end`, the scope of each variable declared since `height`.
    pub(super) fn unwind(&mut self, height: usize, end: u32) {
        for binding in self.bindings.drain(height..).rev() {
            match binding.shadowed {
                Some(older) => self.visible.insert(binding.name, older),
                None => self.visible.remove(binding.name),
            };
            if let Meaning::Variable(Variable::Local(id)) = binding.meaning {
                self.functions[binding.owner].locals[id.0 as usize].scope.end = end;
            }
        }
    }

    /// Checks that the function has room for `count` more variables in scope.
    pub(super) fn check_room(&mut self, count: usize) -> Result<(), String> {
        let height = self.height();
        let function = self.function();
        if height - function.first_binding + count > MAX_VISIBLE_LOCALS {
            return Err(function.too_many("local variables", MAX_VISIBLE_LOCALS));
        }
        Ok(())
    }

    pub(super) fn declare(
        &mut self,
        name: &'a str,
        attribute: Attribute,
        start: u32,
    ) -> Result<LocalId, String> {
        let function = self.function();
        if function.locals.len() + function.hidden_locals >= MAX_LOCALS {
            return Err(format!("too many local variables (limit is {MAX_LOCALS})"));
        }
        let id = LocalId(function.locals.len() as u32);
        let scope = Range { start, end: start };
        function.locals.push(Local {
            name,
            attribute,
            is_captured: false,
            is_assigned: false,
            scope,
        });
        self.bind(name, Meaning::Variable(Variable::Local(id)), start);
        Ok(id)
    }

    pub(super) fn declare_literal(&mut self, name: &'a str, value: ExpressionKind<'a>, start: u32) {
        self.bind(name, Meaning::Literal(value), start);
    }

    pub(super) fn declare_hidden(&mut self, count: usize, start: u32) {
        self.function().hidden_locals += count;
        for _ in 0..count {
            self.bind("", Meaning::Hidden, start);
        }
    }

    fn bind(&mut self, name: &'a str, meaning: Meaning<'a>, start: u32) {
        let shadowed = self.visible.insert(name, self.bindings.len());
        let owner = self.functions.len() - 1;
        self.bindings.push(Binding { name, meaning, owner, start, shadowed });
    }

    /// The oldest variable in scope that was declared after `offset`.
    pub(super) fn first_declared_after(&self, offset: u32) -> Option<&'a str> {
        let index = self.bindings.partition_point(|binding| binding.start <= offset);
        Some(self.bindings.get(index)?.name)
    }

    /// The variable or literal that `name` means, or `None` for a global.
    pub(super) fn resolve(&mut self, name: &str) -> Result<Option<ExpressionKind<'a>>, String> {
        let Some(&binding) = self.visible.get(name) else { return Ok(None) };
        Ok(match self.bindings[binding].meaning {
            Meaning::Variable(variable) => {
                Some(ExpressionKind::Variable(self.capture(binding, variable)?))
            }
            Meaning::Literal(value) => {
                let Binding { name, owner, .. } = self.bindings[binding];
                for function in self.functions[owner + 1..].iter_mut().rev() {
                    if function.constants.insert(binding, (name, value)).is_some() {
                        break;
                    }
                }
                Some(value)
            }
            Meaning::Hidden => None,
        })
    }

    /// Hands a variable down from its owner to the innermost function, as an upvalue of each.
    fn capture(&mut self, binding: usize, mut variable: Variable) -> Result<Variable, String> {
        let Binding { name, owner, .. } = self.bindings[binding];
        let mut holder = owner;
        for (level, function) in self.functions.iter().enumerate().skip(owner + 1).rev() {
            if let Some(index) = function.captured.iter().position(|&other| other == binding) {
                (holder, variable) = (level, Variable::Upvalue(index as u32));
                break;
            }
        }
        for level in holder + 1..self.functions.len() {
            let source = match variable {
                Variable::Local(id) => {
                    self.functions[owner].locals[id.0 as usize].is_captured = true;
                    UpvalueSource::Local(id)
                }
                Variable::Upvalue(index) => UpvalueSource::Upvalue(index),
            };
            let function = &mut self.functions[level];
            if function.upvalues.len() == MAX_UPVALUES {
                return Err(function.too_many("upvalues", MAX_UPVALUES));
            }
            variable = Variable::Upvalue(function.upvalues.len() as u32);
            function.upvalues.push(Upvalue { name, source, may_change: true });
            function.captured.push(binding);
        }
        Ok(variable)
    }

    /// Notes an assignment to `name`, and refuses one to a constant.
    pub(super) fn assign(&mut self, name: &str) -> Result<(), String> {
        let Some(&binding) = self.visible.get(name) else { return Ok(()) };
        let Binding { meaning, owner, .. } = self.bindings[binding];
        let is_constant = match meaning {
            Meaning::Variable(Variable::Local(id)) => {
                let local = &mut self.functions[owner].locals[id.0 as usize];
                local.is_assigned = true;
                local.attribute != Attribute::None
            }
            Meaning::Literal(_) => true,
            Meaning::Variable(Variable::Upvalue(index)) => {
                self.functions[owner].upvalues[index as usize].may_change = true;
                false
            }
            Meaning::Hidden => false,
        };
        if is_constant {
            return Err(format!("attempt to assign to const variable '{name}'"));
        }
        Ok(())
    }
}
