//! A calculator with functions, which `docs/your-own-language.md` explains.

use std::sync::LazyLock;

use tuber::nodes::{
    Arithmetic, Kinds, NodeId, Operation, Root, RootBuilder, Specialization, Variable,
};
use tuber::{Engine, Error, ErrorKind, Program, Source, Span};

fn arithmetic_operation(sign: &str, arithmetic: Arithmetic) -> Operation {
    let small = Specialization::new("small", move |steps| {
        // A guard: both operands must be small integers.
        let [left, right] = steps.expect_operands([Kinds::INT, Kinds::INT]);
        // A primitive. It declines if the result is not small, or the divisor is zero.
        steps.int_arithmetic(arithmetic, left, right)
    });
    let any_size = Specialization::new("any size", move |steps| {
        let [left, right] = steps.expect_operands([Kinds::INTEGER, Kinds::INTEGER]);
        // This one declines only if the divisor is zero.
        steps.integer_arithmetic(arithmetic, left, right)
    });

    let operand_count = 2;
    Operation::builder(sign, operand_count)
        .with(small)
        .with(any_size)
        .fallback(|_context, _operands| Error::guest("Division by zero"))
        .build()
        .expect("each primitive has the guards that it needs")
}

static ADD: LazyLock<Operation> = LazyLock::new(|| arithmetic_operation("+", Arithmetic::Add));
static SUBTRACT: LazyLock<Operation> =
    LazyLock::new(|| arithmetic_operation("-", Arithmetic::Subtract));
static MULTIPLY: LazyLock<Operation> =
    LazyLock::new(|| arithmetic_operation("*", Arithmetic::Multiply));
static DIVIDE: LazyLock<Operation> =
    LazyLock::new(|| arithmetic_operation("/", Arithmetic::Divide));

static IS_ZERO: LazyLock<Operation> = LazyLock::new(is_zero_operation);

fn is_zero_operation() -> Operation {
    let any_value = Specialization::new("any value", |steps| {
        let value = steps.operand(0);
        let zero = steps.int(0);
        steps.same(value, zero)
    });

    let operand_count = 1;
    Operation::builder("is zero", operand_count)
        .with(any_value)
        .build()
        .expect("comparing with a small integer needs no guard")
}

static CALL: LazyLock<Operation> = LazyLock::new(call_operation);

fn call_operation() -> Operation {
    // A call in this language names its function, so one entry in the cache is enough.
    let cache_size = 1;
    let direct = Specialization::cached("direct", cache_size, |miss| {
        let operands = miss.operands();
        let arguments = &operands[1..];

        // A guard: from now on the first operand must be the function that it is now.
        let function = miss.pin(operands[0])?;

        // The function cannot change any more, so this is checked just once, here.
        let function_value = miss.value(function)?;
        let parameter_count = function_value.parameter_count()?;
        if parameter_count != arguments.len() {
            return None;
        }

        // A direct call, which the compiler can inline.
        miss.call(function, arguments)
    });

    let least_operand_count = 1;
    Operation::builder("call", least_operand_count)
        .variadic()
        .with(direct)
        .fallback(|_context, _operands| Error::guest("No function has this name and arity"))
        .build()
        .expect("a call operation may have any number of operands")
}

#[derive(Clone, Copy)]
struct Token<'s> {
    /// A word, a number or one sign. It is empty at the end of the source.
    text: &'s str,
    span: Span,
}

struct Tokens<'s> {
    source: &'s Source,
    /// How many bytes have been read.
    position: usize,
}

impl<'s> Tokens<'s> {
    /// Looks at the next token without moving past it.
    fn peek(&self) -> Token<'s> {
        let text = self.source.text();
        let rest = text[self.position..].trim_start();
        let start = text.len() - rest.len();

        let length = match rest.chars().next() {
            None => 0,
            Some(first) if first.is_alphanumeric() => {
                let after_word = rest.trim_start_matches(char::is_alphanumeric);
                rest.len() - after_word.len()
            }
            Some(sign) => sign.len_utf8(),
        };
        Token { text: &rest[..length], span: Span::new(start, start + length) }
    }

    /// Moves past the next token.
    fn advance(&mut self) {
        let token = self.peek();
        self.position = token.span.end();
    }

    /// Moves past the next token if it is `text`, and says whether it was.
    fn accept(&mut self, text: &str) -> bool {
        if self.peek().text != text {
            return false;
        }
        self.advance();
        true
    }

    fn expect(&mut self, text: &str) -> Result<(), Error> {
        if !self.accept(text) {
            return Err(self.expected(text));
        }
        Ok(())
    }

    fn expect_name(&mut self) -> Result<&'s str, Error> {
        let token = self.peek();
        if !token.text.starts_with(char::is_alphabetic) {
            return Err(self.expected("a name"));
        }
        self.advance();
        Ok(token.text)
    }

    fn expect_end(&self) -> Result<(), Error> {
        if !self.peek().text.is_empty() {
            return Err(self.expected("the end"));
        }
        Ok(())
    }

    /// A syntax error at the next token.
    fn expected(&self, what: &str) -> Error {
        let location = self.source.location(self.peek().span);
        Error::new(ErrorKind::Syntax, format!("Expected {what}")).at(location)
    }
}

/// Deeper nesting is an error, so that the parser cannot overflow the stack.
const MAX_DEPTH: usize = 200;

/// Parses one function.
struct Parser<'t, 's> {
    tokens: &'t mut Tokens<'s>,
    tree: RootBuilder,
    parameters: Vec<(&'s str, Variable)>,
}

impl<'t, 's> Parser<'t, 's> {
    fn new(function_name: &str, tokens: &'t mut Tokens<'s>) -> Self {
        let tree = RootBuilder::new(function_name, tokens.source);
        Self { tokens, tree, parameters: Vec::new() }
    }

    /// `depth` is the number of operands that this sum is inside of.
    fn sum(&mut self, depth: usize) -> Result<NodeId, Error> {
        let mut left = self.product(depth)?;
        loop {
            let sign = self.tokens.peek();
            let operation = match sign.text {
                "+" => &ADD,
                "-" => &SUBTRACT,
                _ => return Ok(left),
            };
            self.tokens.advance();
            let right = self.product(depth)?;
            left = self.tree.at(sign.span).operation(operation, &[left, right]);
        }
    }

    fn product(&mut self, depth: usize) -> Result<NodeId, Error> {
        let mut left = self.operand(depth + 1)?;
        loop {
            let sign = self.tokens.peek();
            let operation = match sign.text {
                "*" => &MULTIPLY,
                "/" => &DIVIDE,
                _ => return Ok(left),
            };
            self.tokens.advance();
            let right = self.operand(depth + 1)?;
            left = self.tree.at(sign.span).operation(operation, &[left, right]);
        }
    }

    fn operand(&mut self, depth: usize) -> Result<NodeId, Error> {
        if depth >= MAX_DEPTH {
            return Err(self.tokens.expected("less nesting"));
        }
        if self.tokens.accept("(") {
            let inner = self.sum(depth)?;
            self.tokens.expect(")")?;
            return Ok(inner);
        }
        if self.tokens.accept("if") {
            return self.conditional(depth);
        }

        let token = self.tokens.peek();
        if token.text.starts_with(char::is_numeric) {
            self.tokens.advance();
            return Ok(self.tree.at(token.span).integer(token.text));
        }

        let name = self.tokens.expect_name()?;
        for &(parameter_name, variable) in &self.parameters {
            if parameter_name == name {
                return Ok(self.tree.get(variable));
            }
        }
        self.call(token, depth)
    }

    /// Reads what follows `if`.
    fn conditional(&mut self, depth: usize) -> Result<NodeId, Error> {
        let condition = self.sum(depth)?;
        self.tokens.expect("then")?;
        let when_not_zero = self.sum(depth)?;
        self.tokens.expect("else")?;
        let when_zero = self.sum(depth)?;

        let is_zero = self.tree.operation(&IS_ZERO, &[condition]);
        Ok(self.tree.if_else(is_zero, when_zero, when_not_zero))
    }

    /// Reads the arguments that follow a function's name.
    fn call(&mut self, name: Token<'s>, depth: usize) -> Result<NodeId, Error> {
        // The function need not be defined yet: it is found by its name when the program runs.
        let function = self.tree.function(name.text);
        let mut operands = vec![function];

        self.tokens.expect("(")?;
        loop {
            let argument = self.sum(depth)?;
            operands.push(argument);
            if !self.tokens.accept(",") {
                break;
            }
        }
        self.tokens.expect(")")?;

        Ok(self.tree.at(name.span).operation(&CALL, &operands))
    }
}

/// Reads what follows `def`, such as `double(n) = n + n;`.
fn parse_definition(tokens: &mut Tokens<'_>) -> Result<Root, Error> {
    let function_name = tokens.expect_name()?;
    let mut parser = Parser::new(function_name, tokens);

    parser.tokens.expect("(")?;
    loop {
        let name = parser.tokens.expect_name()?;
        let variable = parser.tree.parameter(name);
        parser.parameters.push((name, variable));
        if !parser.tokens.accept(",") {
            break;
        }
    }
    parser.tokens.expect(")")?;

    parser.tokens.expect("=")?;
    let body = parser.sum(0)?;
    parser.tokens.expect(";")?;
    parser.tree.finish(body)
}

fn parse_entry(tokens: &mut Tokens<'_>) -> Result<Root, Error> {
    let mut parser = Parser::new("main", tokens);
    let body = parser.sum(0)?;
    parser.tokens.expect_end()?;
    parser.tree.finish(body)
}

fn parse_program(source: &Source) -> Result<Program, Error> {
    let mut tokens = Tokens { source, position: 0 };
    let mut builder = Program::builder();
    while tokens.accept("def") {
        let function = parse_definition(&mut tokens)?;
        builder = builder.function(function);
    }
    let entry = parse_entry(&mut tokens)?;
    builder.entry(entry).build()
}

pub(crate) fn calculate(engine: &mut Engine, source: &Source) -> Result<String, Error> {
    let program = parse_program(source)?;
    let handle = engine.load(&program)?;
    engine.scope(|context| {
        let result = context.value(&handle)?;
        let digits = result.integer_text().expect("every expression gives an integer");
        Ok(digits)
    })
}

fn main() -> Result<(), Error> {
    let text = std::env::args().nth(1).unwrap_or_default();
    let source = Source::new("input", text);

    let mut engine = Engine::default();
    let result = calculate(&mut engine, &source)?;
    println!("{result}");
    println!("compilations: {}", engine.stats().compilations());
    Ok(())
}
