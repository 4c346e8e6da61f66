//! Parses by recursive descent and builds nodes on the way, with no syntax tree in between.
//!
//! Errors are those of the book's first interpreter: the scanner's, then the parser's, which goes
//! on at the next statement, and only if there are none of those, the resolver's.

mod declarations;
mod expressions;
mod statements;

use tuber::nodes::{NodeId, Root, RootBuilder, Variable};
use tuber::{Program, Source, Span};

use crate::errors::{CompileErrors, SCRIPT};
use crate::operations::OPERATIONS;
use crate::scanner::{Token, TokenKind, scan};
use crate::scopes::{FunctionKind, Scopes};

/// How deeply statements and expressions may nest. This bounds the memory for the stack.
const MAX_NESTING: usize = 50_000;
const MAX_ARGUMENTS: usize = 255;

/// Parses a source into a program whose entry is the top-level code.
///
/// # Errors
/// Every error that the source has before it runs.
pub fn parse(source: &Source) -> Result<Program, CompileErrors> {
    Source::check_size(source.name(), source.text().len())?;
    let mut syntax_errors = CompileErrors::default();
    let mut parser = Parser {
        source,
        tokens: scan(source, &mut syntax_errors),
        position: 0,
        nesting: 0,
        scopes: Scopes::default(),
        class: None,
        initializing: None,
        syntax_errors,
        resolver_errors: CompileErrors::default(),
    };
    let clock = Root::builtin(&OPERATIONS.clock)?;
    parser.scopes.open_function(FunctionKind::Script, SCRIPT, source);
    let clock = parser.tree().closure(&clock, &[]);
    let mut statements = vec![parser.tree().define_global("clock", clock)];
    // Only too deep a nesting stops this, and that has been reported.
    _ = parser.declarations_until("", &mut statements);
    statements.push(parser.tree().null());
    let body = parser.tree().block(&statements);
    parser.syntax_errors.into_result()?;
    parser.resolver_errors.into_result()?;
    let (script, _) = parser.scopes.close_function(body)?;
    Ok(Program::builder().entry(script).build()?)
}

struct Parser<'s> {
    source: &'s Source,
    tokens: Vec<Token<'s>>,
    position: usize,
    nesting: usize,
    scopes: Scopes<'s>,
    /// The innermost class whose body is open.
    class: Option<ClassKind>,
    /// The local whose initializer is being parsed.
    initializing: Option<Variable>,
    syntax_errors: CompileErrors,
    resolver_errors: CompileErrors,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClassKind {
    Base,
    Derived,
}

/// What to give up after an error, which has been reported.
enum Abandon {
    Statement,
    Source,
}

type Parsed<T = NodeId> = Result<T, Abandon>;

impl<'s> Parser<'s> {
    fn peek(&self) -> Token<'s> {
        self.tokens[self.position]
    }

    fn advance(&mut self) -> Token<'s> {
        let token = self.peek();
        self.position += usize::from(token.kind != TokenKind::End);
        token
    }

    /// Takes the next token if it is this keyword or punctuation.
    fn accept(&mut self, text: &str) -> Option<Token<'s>> {
        (self.peek().text == text).then(|| self.advance())
    }

    /// `place` completes the message, as in "Expect ';' after value."
    fn expect(&mut self, text: &str, place: &str) -> Parsed<Token<'s>> {
        self.accept(text).ok_or_else(|| self.expected(&format!("'{text}' {place}")))
    }

    fn identifier(&mut self, what: &str) -> Parsed<Token<'s>> {
        let is_next = self.peek().kind == TokenKind::Identifier;
        if is_next { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Items with commas between them, up to but without a closing parenthesis.
    fn list<T>(&mut self, what: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        let mut has_more = self.peek().text != ")";
        while has_more {
            if items.len() >= MAX_ARGUMENTS {
                let message = format!("Can't have more than {MAX_ARGUMENTS} {what}.");
                self.syntax_error(self.peek(), &message);
            }
            items.push(item(self)?);
            has_more = self.accept(",").is_some();
        }
        Ok(items)
    }

    fn expected(&mut self, what: &str) -> Abandon {
        self.syntax_error(self.peek(), &format!("Expect {what}."));
        Abandon::Statement
    }

    fn syntax_error(&mut self, token: Token<'s>, message: &str) {
        self.syntax_errors.at_token(&self.source.location(token.span), message);
    }

    fn resolver_error(&mut self, token: Token<'s>, message: &str) {
        self.resolver_errors.at_token(&self.source.location(token.span), message);
    }

    /// Every cycle of the grammar passes through here, so no input overflows the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            self.syntax_error(self.peek(), "Too much nesting.");
            return Err(Abandon::Source);
        }
        self.nesting += 1;
        let parsed = tuber::nodes::with_stack(|| parse(self));
        self.nesting -= 1;
        parsed
    }

    fn in_block<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.open_block();
        let parsed = parse(self);
        self.scopes.close_block();
        parsed
    }

    fn tree(&mut self) -> &mut RootBuilder {
        self.scopes.tree()
    }

    /// The tree, for a node whose errors point at `span`.
    fn at(&mut self, span: Span) -> &mut RootBuilder {
        self.scopes.tree().at(span)
    }
}
