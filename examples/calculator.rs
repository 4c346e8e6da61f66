//! A calculator with functions, which `docs/your-own-language.md` explains.

use std::sync::LazyLock;

use tuber::nodes::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use tuber::nodes::{Kinds, NodeId, Operation, RootBuilder, Specialization, Variable};
use tuber::{Engine, Error, ErrorKind, Program, Source, Span};

/// By precedence, from the lowest up.
static OPERATORS: LazyLock<[[Operation; 2]; 2]> = LazyLock::new(|| {
    [[("+", Add), ("-", Subtract)], [("*", Multiply), ("/", Divide)]].map(|it| it.map(operator))
});

fn operator((sign, arithmetic): (&str, Arithmetic)) -> Operation {
    let small = Specialization::new("small", move |steps| {
        let [a, b] = steps.expect_operands([Kinds::INT; 2]);
        steps.int_arithmetic(arithmetic, a, b)
    });
    let any_size = Specialization::new("any size", move |steps| {
        let [a, b] = steps.expect_operands([Kinds::INTEGER; 2]);
        steps.integer_arithmetic(arithmetic, a, b)
    });
    let operation = Operation::builder(sign, 2).with(small).with(any_size);
    operation.fallback(|_, _| Error::guest("Division by zero")).build().unwrap()
}

static IS_ZERO: LazyLock<Operation> = LazyLock::new(|| {
    let any = Specialization::new("any", |steps| {
        let (value, zero) = (steps.operand(0), steps.int(0));
        steps.same(value, zero)
    });
    Operation::builder("is zero", 1).with(any).build().unwrap()
});

static CALL: LazyLock<Operation> = LazyLock::new(|| {
    let direct = Specialization::cached("direct", 1, |miss| {
        let operands = miss.operands();
        let function = miss.pin(operands[0])?;
        let fits = miss.value(function)?.parameter_count()? == operands.len() - 1;
        fits.then(|| miss.call(function, &operands[1..]))?
    });
    let operation = Operation::builder("call", 1).variadic().with(direct);
    operation.fallback(|_, _| Error::guest("No function has this name and arity")).build().unwrap()
});

struct Parser<'s> {
    source: &'s Source,
    position: usize,
    tree: RootBuilder,
    parameters: Vec<(&'s str, Variable)>,
}

impl<'s> Parser<'s> {
    /// The next word or sign, which is empty at the end.
    fn peek(&self) -> (&'s str, Span) {
        let rest = self.source.text()[self.position..].trim_start();
        let word = rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(rest.len());
        let token = &rest[..rest.ceil_char_boundary(word.max(1))];
        let start = self.source.text().len() - rest.len();
        (token, Span::new(start, start + token.len()))
    }

    fn accept(&mut self, token: &str) -> bool {
        let (next, span) = self.peek();
        (next == token).then(|| self.position = span.end()).is_some()
    }

    fn require(&self, holds: bool, what: &str) -> Result<(), Error> {
        let error = || Error::new(ErrorKind::Syntax, format!("Expected {what}"));
        holds.then_some(()).ok_or_else(|| error().at(self.source.location(self.peek().1)))
    }

    fn expect(&mut self, token: &str) -> Result<(), Error> {
        let is_next = self.accept(token);
        self.require(is_next, if token.is_empty() { "the end" } else { token })
    }

    fn name(&mut self) -> Result<&'s str, Error> {
        let name = self.peek().0;
        self.require(name.starts_with(char::is_alphabetic), "a name")?;
        self.expect(name).map(|()| name)
    }

    fn expression(&mut self, level: usize, depth: u8) -> Result<NodeId, Error> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(depth + 1) };
        let mut left = self.expression(level + 1, depth)?;
        while let (_, span) = self.peek()
            && let Some(operator) = operators.iter().find(|it| self.accept(it.name()))
        {
            let right = self.expression(level + 1, depth)?;
            left = self.tree.at(span).operation(operator, &[left, right]);
        }
        Ok(left)
    }

    fn before(&mut self, end: &str, depth: u8) -> Result<NodeId, Error> {
        self.expression(0, depth).and_then(|node| self.expect(end).map(|()| node))
    }

    fn operand(&mut self, depth: u8) -> Result<NodeId, Error> {
        self.require(depth < 200, "less nesting")?;
        let (token, span) = self.peek();
        if self.accept("(") {
            self.before(")", depth)
        } else if self.accept("if") {
            let (condition, then) = (self.before("then", depth)?, self.before("else", depth)?);
            let otherwise = self.expression(0, depth)?;
            let is_zero = self.tree.operation(&IS_ZERO, &[condition]);
            Ok(self.tree.if_else(is_zero, otherwise, then))
        } else if token.starts_with(char::is_numeric) {
            self.expect(token).map(|()| self.tree.at(span).integer(token))
        } else if let Some(&(_, variable)) = self.parameters.iter().find(|it| it.0 == token) {
            self.expect(token).map(|()| self.tree.get(variable))
        } else {
            let mut operands = vec![self.name().map(|name| self.tree.function(name))?];
            while self.accept(if operands.len() == 1 { "(" } else { "," }) {
                operands.push(self.expression(0, depth)?);
            }
            self.expect(if operands.len() == 1 { "(" } else { ")" })?;
            Ok(self.tree.at(span).operation(&CALL, &operands))
        }
    }
}

pub(crate) fn calculate(engine: &mut Engine, source: &Source) -> Result<String, Error> {
    let tree = |name| RootBuilder::new(name, source);
    let mut parser = Parser { source, position: 0, tree: tree("main"), parameters: Vec::new() };
    let mut program = Program::builder();
    while parser.accept("def") {
        parser.tree = tree(parser.name()?);
        while parser.accept(if parser.parameters.is_empty() { "(" } else { "," }) {
            let name = parser.name()?;
            parser.parameters.push((name, parser.tree.parameter(name)));
        }
        let body = parser.expect(")").and(parser.expect("=")).and(parser.before(";", 0))?;
        program = program.function(parser.tree.finish(body)?);
        (parser.tree, parser.parameters) = (tree("main"), Vec::new());
    }
    let body = parser.before("", 0)?;
    let result = engine.load(&program.entry(parser.tree.finish(body)?).build()?)?;
    engine.scope(|cx| Ok(cx.value(&result)?.integer_text().unwrap_or_default()))
}

fn main() -> Result<(), Error> {
    let source = Source::new("input", std::env::args().nth(1).unwrap_or_default());
    let mut engine = Engine::default();
    println!("{}", calculate(&mut engine, &source)?);
    println!("compilations: {}", engine.stats().compilations());
    Ok(())
}
