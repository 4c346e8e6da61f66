//! A small Lisp that spells every kind of node, so that tests can write trees as text.
//!
//! A text is the body of an entry. `(def (name parameters...) body...)` defines a global function,
//! and `(fn (parameters...) body...)` makes a closure. `(let name value)` declares a local for the
//! rest of its function. A name that is no variable is a global, and `'word` is a string. Forms
//! that are not in `Translator::form` are the operations of the modules here, or else calls.

mod lifetimes;
mod lists;
mod operations;
mod strands;

use tuber::nodes::{NodeId, Root, RootBuilder, Variable};
use tuber::{Program, Source, Span};

enum Form<'s> {
    Atom(&'s str),
    List(Vec<Form<'s>>, Span),
}

use Form::{Atom, List};

pub(crate) fn parse(text: &str) -> Program {
    let source = Source::new("test", text);
    let mut translator = Translator { source: &source, functions: Vec::new() };
    let (entry, _) = translator.function("entry", &[], &read(text));
    Program::builder().entry(entry).build().unwrap()
}

fn read(text: &str) -> Vec<Form<'_>> {
    let (mut open, mut forms, mut start) = (Vec::new(), Vec::new(), 0);
    for (end, delimiter) in text.match_indices([' ', '\n', '(', ')']).chain([(text.len(), "")]) {
        forms.extend((start < end).then(|| Atom(&text[start..end])));
        start = end + 1;
        if delimiter == "(" {
            open.push((end, std::mem::take(&mut forms)));
        } else if delimiter == ")" {
            let (first, outer) = open.pop().expect("too many closing parentheses");
            let list = std::mem::replace(&mut forms, outer);
            forms.push(List(list, Span::new(first, start)));
        }
    }
    assert!(open.is_empty(), "too few closing parentheses");
    forms
}

struct Function {
    tree: RootBuilder,
    variables: Vec<(String, Variable)>,
    captured: Vec<Variable>,
}

struct Translator<'s> {
    source: &'s Source,
    functions: Vec<Function>,
}

impl Translator<'_> {
    fn function(
        &mut self,
        name: &str,
        parameters: &[Form],
        body: &[Form],
    ) -> (Root, Vec<Variable>) {
        let mut tree = RootBuilder::new(name, self.source);
        tree.allow_cloning();
        let variables = parameters.iter().map(|parameter| match parameter {
            Atom(name) => (name.to_string(), tree.parameter(name)),
            List(..) => panic!("a parameter is a name"),
        });
        let variables = variables.collect();
        self.functions.push(Function { tree, variables, captured: Vec::new() });
        let body = self.block(body);
        let function = self.functions.pop().unwrap();
        (function.tree.finish(body).unwrap(), function.captured)
    }

    fn closure(&mut self, name: &str, parameters: &[Form], body: &[Form]) -> NodeId {
        let (root, captured) = self.function(name, parameters, body);
        self.tree().closure(&root, &captured)
    }

    fn tree(&mut self) -> &mut RootBuilder {
        &mut self.functions.last_mut().unwrap().tree
    }

    fn local(&mut self, name: &str) -> Variable {
        let local = self.tree().local(name);
        self.functions.last_mut().unwrap().variables.push((name.to_owned(), local));
        local
    }

    fn resolve(functions: &mut [Function], name: &str) -> Option<Variable> {
        let (function, outer) = functions.split_last_mut()?;
        if let Some(&(_, variable)) = function.variables.iter().rfind(|it| it.0 == name) {
            return Some(variable);
        }
        function.captured.push(Self::resolve(outer, name)?);
        let capture = function.tree.capture(name);
        function.variables.push((name.to_owned(), capture));
        Some(capture)
    }

    fn nodes(&mut self, forms: &[Form]) -> Vec<NodeId> {
        forms.iter().map(|form| self.node(form)).collect()
    }

    fn block(&mut self, forms: &[Form]) -> NodeId {
        let nodes = self.nodes(forms);
        self.tree().block(&nodes)
    }

    fn node(&mut self, form: &Form) -> NodeId {
        match *form {
            List(ref forms, span) => self.form(forms, span),
            Atom("null") => self.tree().null(),
            Atom(word @ ("true" | "false")) => self.tree().bool(word == "true"),
            Atom(word) if word.starts_with('\'') => self.tree().string(&word[1..]),
            Atom(word) => match (word.parse(), word.parse()) {
                (Ok(int), _) => self.tree().int(int),
                (_, Ok(float)) => self.tree().float(float),
                _ => match Self::resolve(&mut self.functions, word) {
                    Some(variable) => self.tree().get(variable),
                    None => self.tree().global(word),
                },
            },
        }
    }

    fn form(&mut self, forms: &[Form], span: Span) -> NodeId {
        match forms {
            [Atom("def"), List(head, _), body @ ..] => {
                let Atom(name) = head[0] else { panic!("a function's name is a name") };
                let function = self.closure(name, &head[1..], body);
                self.tree().define_global(name, function)
            }
            [Atom("fn"), List(parameters, _), body @ ..] => self.closure("fn", parameters, body),
            [Atom("let"), Atom(name), value] => {
                let (value, local) = (self.node(value), self.local(name));
                self.tree().declare(local, value)
            }
            [Atom("define"), Atom(name), value] => {
                let value = self.node(value);
                self.tree().define_global(name, value)
            }
            [Atom("set"), Atom(name), value] => {
                match (self.node(value), Self::resolve(&mut self.functions, name)) {
                    (value, Some(variable)) => self.tree().set(variable, value),
                    (value, None) => self.tree().set_global(name, value),
                }
            }
            [Atom("while"), condition, body @ ..] => {
                let (condition, body) = (self.node(condition), self.block(body));
                self.tree().while_loop(condition, body)
            }
            // Counts from zero up to but without `count`.
            [Atom("for"), Atom(name), Atom(count), body @ ..] => {
                let header = format!("(let {name} 0) (< {name} {count}) (set {name} (+ {name} 1))");
                let (header, body) = (self.nodes(&read(&header)), self.block(body));
                let steps = [header[0], self.tree().stepped_loop(header[1], body, header[2])];
                self.tree().block(&steps)
            }
            [Atom("try"), body, Atom(name), handler] => {
                let (body, caught, handler) =
                    (self.node(body), self.local(name), self.node(handler));
                self.tree().try_catch(body, caught, handler)
            }
            [Atom("cleanup"), body, Atom(name), cleanup] => {
                let (body, caught, cleanup) =
                    (self.node(body), self.local(name), self.node(cleanup));
                self.tree().try_cleanup(body, caught, cleanup)
            }
            // Keeps a local alive while this form runs, and no longer.
            [Atom("keeping"), Atom(name), body @ ..] => {
                let local = Self::resolve(&mut self.functions, name).expect("it is a local");
                self.tree().keep_alive(local, span);
                self.block(body)
            }
            [Atom(head), Atom(name), rest @ ..] if head.starts_with('.') => {
                let operands = self.nodes(rest);
                self.tree().at(span).named_operation(
                    operations::find(head).unwrap(),
                    name,
                    &operands,
                )
            }
            [Atom(head), rest @ ..] => {
                let operands = self.nodes(rest);
                self.apply(head, &operands, span)
            }
            _ => {
                let operands = self.nodes(forms);
                self.apply("call", &operands, span)
            }
        }
    }

    fn apply(&mut self, head: &str, operands: &[NodeId], span: Span) -> NodeId {
        let tree = self.tree().at(span);
        match (head, operands, operations::find(head)) {
            ("do", ..) => tree.block(operands),
            ("and", ..) => tree.and(operands),
            ("or", ..) => tree.or(operands),
            ("if", &[condition, then, otherwise], _) => tree.if_else(condition, then, otherwise),
            ("break", [], _) => tree.break_loop(),
            ("continue", [], _) => tree.continue_loop(),
            ("return", &[value], _) => tree.return_value(value),
            ("tail", &[call], _) => tree.tail_call(call),
            ("throw", &[value], _) => tree.throw(value),
            (.., Some(operation)) => tree.operation(operation, operands),
            (.., None) => {
                let operands = [&[self.node(&Atom(head))], operands].concat();
                self.apply("call", &operands, span)
            }
        }
    }
}
