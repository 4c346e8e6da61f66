//! Parses tokens into the syntax tree, by recursive descent.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use tuber::nodes::with_stack;
use tuber::{Error, Source, Span};

use super::lexer::{Lexer, Token, TokenKind, syntax_error};
use super::reflection::INSPECTING;
use super::size::MAX_NESTING;
use super::syntax::{
    Block, Expression, File, Form, Function, Input, Operator, Precedence, Statement, Suffix,
};

pub(super) fn parse<'s>(source: &'s Source, scratch: &'s Bump) -> Result<File<'s>, Error> {
    let mut parser = Parser::new(source, scratch)?;
    let mut functions = Vec::new_in(scratch);
    while functions.is_empty() || parser.token.kind != TokenKind::End {
        functions.push(parser.function()?);
    }
    Ok(File { functions: functions.into_bump_slice(), is_inspected: parser.is_inspected })
}

/// Parses what was typed at a prompt, where statements may stand between the functions.
pub(super) fn parse_input<'s>(source: &'s Source, scratch: &'s Bump) -> Result<Input<'s>, Error> {
    let mut parser = Parser::new(source, scratch)?;
    let (mut functions, mut statements) = (Vec::new_in(scratch), Vec::new_in(scratch));
    let mut result = None;
    while parser.token.kind != TokenKind::End {
        if parser.token.text == "function" {
            functions.push(parser.function()?);
        } else if parser.token.kind == TokenKind::Keyword {
            statements.extend(parser.statement()?);
        } else {
            let expression = parser.expression_statement()?;
            if parser.token.kind == TokenKind::End {
                result = Some(expression);
            } else {
                parser.expect(";")?;
                statements.push(Statement::Expression(expression));
            }
        }
    }
    let file = File { functions: functions.into_bump_slice(), is_inspected: parser.is_inspected };
    Ok(Input { file, statements: statements.into_bump_slice(), result })
}

struct Parser<'s> {
    source: &'s Source,
    scratch: &'s Bump,
    lexer: Lexer<'s>,
    token: Token<'s>,
    previous: Span,
    /// The names that the innermost block has assigned so far.
    assigned: Vec<'s, &'s str>,
    nesting: usize,
    loops: usize,
    is_inspected: bool,
}

impl<'s> Parser<'s> {
    fn new(source: &'s Source, scratch: &'s Bump) -> Result<Self, Error> {
        super::size::check(source)?;
        let mut lexer = Lexer::new(source);
        Ok(Self {
            source,
            scratch,
            token: lexer.next()?,
            lexer,
            previous: Span::default(),
            assigned: Vec::new_in(scratch),
            nesting: 0,
            loops: 0,
            is_inspected: false,
        })
    }

    fn advance(&mut self) -> Result<Token<'s>, Error> {
        self.previous = self.token.span;
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    /// Takes a keyword or punctuation, if it is next.
    fn accept(&mut self, text: &str) -> Result<bool, Error> {
        if self.token.text == text { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.accept(text)? { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self, role: &str) -> Result<&'s str, Error> {
        if self.token.kind == TokenKind::Name {
            Ok(self.advance()?.text)
        } else {
            Err(self.expected(role))
        }
    }

    fn error(&self, what: &str) -> Error {
        syntax_error(self.source, self.token.span, what)
    }

    fn expected(&self, what: &str) -> Error {
        let found = match self.token.kind {
            TokenKind::End => "the end of the source".to_owned(),
            TokenKind::String => "a string".to_owned(),
            TokenKind::Number => "a number".to_owned(),
            _ => format!("`{:.40}`", self.token.text),
        };
        self.error(&format!("expected {what}, found {found}"))
    }

    fn nested<R>(&mut self, parse: impl FnOnce(&mut Self) -> Result<R, Error>) -> Result<R, Error> {
        // A function's own body is not nesting.
        if self.nesting > MAX_NESTING {
            return Err(self.error(&format!("nested more than {MAX_NESTING} levels deep")));
        }
        self.nesting += 1;
        let parsed = with_stack(|| parse(self));
        self.nesting -= 1;
        parsed
    }

    /// Items between commas, after `(` and up to `)`.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<&'s [T], Error> {
        let mut items = Vec::new_in(self.scratch);
        while !self.accept(")")? {
            if !items.is_empty() && !self.accept(",")? {
                return Err(self.expected("`,` or `)`"));
            }
            items.push(item(self)?);
        }
        Ok(items.into_bump_slice())
    }

    fn function(&mut self) -> Result<Function<'s>, Error> {
        self.expect("function")?;
        let (span, name) = (self.token.span, self.name("the function's name")?);
        self.expect("(")?;
        let parameters = self.list(|this| this.name("a parameter's name"))?;
        Ok(Function { name, span, parameters, body: self.block()? })
    }

    fn block(&mut self) -> Result<Block<'s>, Error> {
        self.nested(|this| {
            this.expect("{")?;
            let outer = std::mem::replace(&mut this.assigned, Vec::new_in(this.scratch));
            let mut statements = Vec::new_in(this.scratch);
            while !this.accept("}")? {
                statements.extend(this.statement()?);
            }
            let assigned = std::mem::replace(&mut this.assigned, outer).into_bump_slice();
            Ok(Block { assigned, statements: statements.into_bump_slice() })
        })
    }

    fn statement(&mut self) -> Result<Option<Statement<'s>>, Error> {
        let statement = match self.token.text {
            "if" => return self.if_statement().map(Some),
            "while" => {
                let (keyword, condition) = (self.advance()?.span, self.condition()?);
                self.loops += 1;
                let body = self.block()?;
                self.loops -= 1;
                return Ok(Some(Statement::While(keyword, condition, body)));
            }
            keyword @ ("break" | "continue") if self.loops == 0 => {
                return Err(self.error(&format!("{keyword} used outside of loop")));
            }
            "break" => self.advance().map(|_| Some(Statement::Break))?,
            "continue" => self.advance().map(|_| Some(Statement::Continue))?,
            "debugger" => self.advance().map(|_| None)?,
            "return" => {
                self.advance()?;
                Some(Statement::Return(
                    (self.token.text != ";").then(|| self.expression()).transpose()?,
                ))
            }
            "" | "function" | "else" => return Err(self.expected("a statement or `}`")),
            _ => Some(Statement::Expression(self.expression_statement()?)),
        };
        self.expect(";")?;
        Ok(statement)
    }

    /// Other languages' keywords are names here, so they get a hint only once they fail to parse.
    fn expression_statement(&mut self) -> Result<Expression<'s>, Error> {
        let first = self.token;
        let expression = self.expression();
        let is_word_alone = self.previous == first.span && self.token.kind == TokenKind::Name;
        let hint = match first.text {
            "for" if expression.is_err() && self.token.text == ";" => {
                "there is no `for`; write `while (...) { ... }`"
            }
            "var" | "let" | "const" | "int" if is_word_alone => {
                "a variable needs no declaration; write `x = ...`"
            }
            _ => return expression,
        };
        Err(syntax_error(self.source, first.span, hint))
    }

    fn if_statement(&mut self) -> Result<Statement<'s>, Error> {
        self.advance()?;
        let (condition, then) = (self.condition()?, self.block()?);
        let has_else = self.accept("else")?;
        if has_else && self.token.text == "if" {
            return Err(self.error("there is no `else if`; write `else { if (...) { ... } }`"));
        }
        Ok(Statement::If(condition, then, has_else.then(|| self.block()).transpose()?))
    }

    fn condition(&mut self) -> Result<Expression<'s>, Error> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn expression(&mut self) -> Result<Expression<'s>, Error> {
        self.operators(None)
    }

    fn inner_expression(&mut self) -> Result<Expression<'s>, Error> {
        self.nested(Self::expression)
    }

    fn operator(&self) -> Option<Operator> {
        if let TokenKind::Operator(operator) = self.token.kind { Some(operator) } else { None }
    }

    /// An expression whose operators all bind tighter than `above`.
    fn operators(&mut self, above: Option<Precedence>) -> Result<Expression<'s>, Error> {
        let mut left = self.operand()?;
        while let Some(level) =
            self.operator().map(Operator::precedence).filter(|&it| Some(it) > above)
        {
            let mut rest = Vec::new_in(self.scratch);
            while let Some(operator) = self.operator().filter(|it| it.precedence() == level) {
                if level == Precedence::Comparison && !rest.is_empty() {
                    return Err(self.error("comparisons do not chain; join them with `&&`"));
                }
                self.advance()?;
                rest.push((operator, self.operators(Some(level))?));
            }
            left = self.finish(left.span, Form::Chain(left, rest.into_bump_slice()));
        }
        Ok(left)
    }

    fn finish(&self, start: Span, form: Form<'s>) -> Expression<'s> {
        Expression { span: start.to(self.previous), form: self.scratch.alloc(form) }
    }

    fn operand(&mut self) -> Result<Expression<'s>, Error> {
        let Token { kind, text, span } = self.token;
        let form = match kind {
            TokenKind::Number => self.advance().map(|_| Form::Number(text))?,
            TokenKind::String => self.advance().map(|_| Form::String(&text[1..text.len() - 1]))?,
            TokenKind::Name => self.suffixed_name()?,
            _ if self.is_compound_assignment() => {
                return Err(self.error("there is no `++` or `+=`; write `i = i + 1`"));
            }
            TokenKind::Operator(Operator::Subtract) => {
                return Err(self.error("there is no unary minus; for `-1` write `0 - 1`"));
            }
            _ if self.accept("(")? => {
                let inner = self.inner_expression()?;
                self.expect(")")?;
                return Ok(Expression { span: span.to(self.previous), ..inner });
            }
            _ => return Err(self.expected("a number, a string, a name or `(`")),
        };
        Ok(self.finish(span, form))
    }

    /// Whether the token is the second half of `++`, `+=` or their kin.
    fn is_compound_assignment(&self) -> bool {
        let both = &self.source.text()[self.previous.start()..self.token.span.end()];
        matches!(both, "++" | "+=" | "-=" | "*=" | "/=")
    }

    fn suffixed_name(&mut self) -> Result<Form<'s>, Error> {
        let Token { text: name, span, .. } = self.advance()?;
        self.is_inspected |= INSPECTING.contains(&name);
        let mut suffixes = Vec::new_in(self.scratch);
        while matches!(self.token.text, "(" | "." | "[" | "=") {
            let suffix = match self.advance()?.text {
                "(" => Suffix::Call(self.list(Self::inner_expression)?),
                "." => Suffix::Field(self.name("a property's name")?),
                "[" => {
                    let key = self.inner_expression()?;
                    self.expect("]").map(|()| Suffix::Key(key))?
                }
                _ => {
                    match suffixes.last() {
                        None => self.assigned.push(name),
                        Some((Suffix::Field(_) | Suffix::Key(_), _)) => {}
                        Some(_) => return Err(self.error("invalid assignment target")),
                    }
                    Suffix::Assign(self.inner_expression()?)
                }
            };
            suffixes.push((suffix, span.to(self.previous)));
        }
        Ok(Form::Name(name, span, suffixes.into_bump_slice()))
    }
}
