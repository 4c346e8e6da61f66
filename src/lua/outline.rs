//! Tells a check where the values of a chunk go.

use tuber::Source;
use tuber::check::{Outline, Slot};
use tuber::nodes::with_stack;
use tuber::{Location, Span};

use crate::lua::syntax::{
    Block, Expression, ExpressionKind, Field, Function, LocalId, Method, Range, StatementKind,
    UpvalueSource, Variable,
};

pub(crate) fn outline_chunk(outline: &mut Outline, source: &Source, chunk: &Function<'_>) {
    let environment = outline.variable();
    let unknown = outline.unknown();
    outline.assign(environment, unknown);
    function(outline, source, chunk, (vec![environment], environment));
}

struct Walk<'w> {
    outline: &'w mut Outline,
    source: &'w Source,
    locals: Vec<Slot>,
    upvalues: Vec<Slot>,
    /// The chunk's `_ENV`.
    environment: Slot,
    /// The first.
    result: Slot,
}

fn function(
    outline: &mut Outline,
    source: &Source,
    function: &Function<'_>,
    (upvalues, environment): (Vec<Slot>, Slot),
) -> Slot {
    let locals: Vec<_> = function.locals.iter().map(|_| outline.variable()).collect();
    let result = outline.variable();
    let value = outline.function(&locals[..function.parameters as usize], result);
    Walk { outline, source, locals, upvalues, environment, result }.block(&function.body);
    value
}

/// Whether it may give any number of values.
fn is_open(expression: &Expression<'_>) -> bool {
    matches!(
        expression.kind,
        ExpressionKind::Call { .. } | ExpressionKind::MethodCall { .. } | ExpressionKind::Varargs
    )
}

fn name_of<'a>(key: &Expression<'a>) -> Option<&'a str> {
    if let ExpressionKind::String(name) = key.kind { str::from_utf8(name).ok() } else { None }
}

/// The operand that is evaluated first, in a chain that leans left.
fn first_operand<'a>(expression: &Expression<'a>) -> Option<&'a Expression<'a>> {
    match expression.kind {
        ExpressionKind::Index { table: first, .. }
        | ExpressionKind::Call { function: first, .. }
        | ExpressionKind::MethodCall { method: Method { receiver: first, .. }, .. }
        | ExpressionKind::Parenthesized(first)
        | ExpressionKind::Unary(_, first)
        | ExpressionKind::Binary(_, first, _)
        | ExpressionKind::And(first, _)
        | ExpressionKind::Or(first, _) => Some(first),
        _ => None,
    }
}

impl Walk<'_> {
    fn place(&self, range: Range) -> Location {
        self.source.location(Span::new(range.start as usize, range.end as usize))
    }

    fn variable(&self, variable: Variable) -> Slot {
        match variable {
            Variable::Local(id) => self.locals[id.0 as usize],
            Variable::Upvalue(index) => self.upvalues[index as usize],
        }
    }

    fn set_local(&mut self, id: LocalId, value: Slot) {
        self.outline.assign(self.variable(Variable::Local(id)), value);
    }

    /// Whether it is the chunk's `_ENV`, or `_G` in that.
    fn is_globals(&self, table: &Expression<'_>) -> bool {
        match table.kind {
            ExpressionKind::Variable(variable) => self.variable(variable) == self.environment,
            ExpressionKind::Global { environment, name: "_G" } => self.is_globals(environment),
            _ => false,
        }
    }

    fn block(&mut self, block: &Block<'_>) {
        with_stack(|| {
            block.statements.iter().for_each(|statement| self.statement(&statement.kind))
        });
    }

    /// At least `count` values.
    fn values(&mut self, expressions: &[Expression<'_>], count: usize) -> Vec<Slot> {
        let mut values: Vec<_> = expressions.iter().map(|it| self.expression(it)).collect();
        let rest = if expressions.last().is_some_and(is_open) {
            self.outline.unknown()
        } else {
            self.outline.variable()
        };
        values.resize(count.max(values.len()), rest);
        values
    }

    fn statement(&mut self, statement: &StatementKind<'_>) {
        let unknown = self.outline.unknown();
        match *statement {
            StatementKind::Local { locals, values } => {
                let values = self.values(values, locals.len());
                locals.iter().zip(values).for_each(|(&local, value)| self.set_local(local, value));
            }
            StatementKind::LocalFunction { local, function } => {
                let value = self.closure(function);
                self.set_local(local, value);
            }
            StatementKind::Assign { targets, values } => {
                let values = self.values(values, targets.len());
                targets.iter().zip(values).for_each(|(target, value)| self.assign(target, value));
            }
            StatementKind::Call(call) => _ = self.expression(&call),
            StatementKind::Do(block) => self.block(&block),
            StatementKind::If { branches, otherwise } => {
                for (condition, block) in branches {
                    self.expression(condition);
                    self.block(block);
                }
                otherwise.iter().for_each(|block| self.block(block));
            }
            StatementKind::While { condition, body }
            | StatementKind::Repeat { body, condition } => {
                self.expression(condition);
                self.block(&body);
            }
            StatementKind::NumericFor { variable, start, limit, step, body, .. } => {
                [Some(start), Some(limit), step]
                    .into_iter()
                    .flatten()
                    .for_each(|it| _ = self.expression(it));
                self.set_local(variable, unknown);
                self.block(&body);
            }
            StatementKind::GenericFor { variables, values, body, .. } => {
                let element = self.iterated(values);
                for (index, &variable) in variables.iter().enumerate() {
                    self.set_local(variable, if index == 1 { element } else { unknown });
                }
                self.block(&body);
            }
            StatementKind::Return(values) => {
                let first = self.values(values, 1)[0];
                self.outline.assign(self.result, first);
            }
            StatementKind::Break | StatementKind::Goto(_) | StatementKind::Label(_) => {}
        }
    }

    /// The second variable of a generic `for`.
    fn iterated(&mut self, values: &[Expression<'_>]) -> Slot {
        if let [Expression { kind: ExpressionKind::Call { function, arguments: [table] }, .. }] =
            values
            && let ExpressionKind::Global { name: "ipairs" | "pairs", .. } = function.kind
        {
            let table = self.expression(table);
            return self.outline.element(table);
        }
        self.values(values, 0);
        self.outline.unknown()
    }

    fn assign(&mut self, target: &Expression<'_>, value: Slot) {
        let (table, name) = match target.kind {
            ExpressionKind::Variable(variable) => {
                return self.outline.assign(self.variable(variable), value);
            }
            ExpressionKind::Global { environment, name } => (environment, Some(name)),
            ExpressionKind::Index { table, key } => {
                self.expression(key);
                (table, name_of(key))
            }
            _ => return,
        };
        match (name, self.expression(table)) {
            (Some(name), _) if self.is_globals(table) => {
                let global = self.outline.define_global(name);
                self.outline.assign(global, value);
            }
            (Some(name), table) => {
                self.outline.set_member(table, name, value, self.place(target.range))
            }
            (None, _) => {}
        }
    }

    fn closure(&mut self, inner: &Function<'_>) -> Slot {
        let upvalues = inner.upvalues.iter().map(|upvalue| match upvalue.source {
            UpvalueSource::Local(id) => self.variable(Variable::Local(id)),
            UpvalueSource::Upvalue(index) => self.variable(Variable::Upvalue(index)),
        });
        let scope = (upvalues.collect(), self.environment);
        function(self.outline, self.source, inner, scope)
    }

    fn expression(&mut self, expression: &Expression<'_>) -> Slot {
        let chain: Vec<_> =
            std::iter::successors(Some(expression), |it| first_operand(it)).collect();
        with_stack(|| {
            chain.iter().rev().fold(self.outline.unknown(), |first, link| self.link(link, first))
        })
    }

    /// An expression whose first operand, if it has one, has been walked.
    fn link(&mut self, expression: &Expression<'_>, first: Slot) -> Slot {
        let (place, unknown) = (self.place(expression.range), self.outline.unknown());
        match expression.kind {
            ExpressionKind::Nil | ExpressionKind::Bool(false) => self.outline.variable(),
            ExpressionKind::Function(inner) => self.closure(inner),
            ExpressionKind::Variable(variable) => self.variable(variable),
            ExpressionKind::Global { environment, name } if self.is_globals(environment) => {
                self.outline.global(name, place)
            }
            ExpressionKind::Index { key, .. } => match (name_of(key), self.expression(key)) {
                (Some(name), _) => self.outline.member(first, name, self.place(key.range)),
                (None, _) => self.outline.element(first),
            },
            ExpressionKind::Call { arguments, .. } => self.call((first, None), arguments, place),
            ExpressionKind::MethodCall { method: &Method { name, name_at, .. }, arguments } => {
                let method = self.outline.member(first, name, self.place(name_at));
                self.call((method, Some(first)), arguments, place)
            }
            ExpressionKind::Parenthesized(_) => first,
            ExpressionKind::Binary(_, _, second) => {
                self.expression(second);
                unknown
            }
            ExpressionKind::And(_, second) => self.expression(second),
            ExpressionKind::Or(_, second) => {
                let (either, second) = (self.outline.variable(), self.expression(second));
                [first, second].into_iter().for_each(|value| self.outline.assign(either, value));
                either
            }
            ExpressionKind::Table(fields) => self.table(fields),
            _ => unknown,
        }
    }

    fn call(
        &mut self,
        callee: (Slot, Option<Slot>),
        arguments: &[Expression<'_>],
        place: Location,
    ) -> Slot {
        let (values, has_more) = (self.values(arguments, 0), arguments.last().is_some_and(is_open));
        self.outline.call(callee, &values, has_more, place)
    }

    fn table(&mut self, fields: &[Field<'_>]) -> Slot {
        let table = self.outline.object();
        for field in fields {
            match field {
                Field::Positional(value) => _ = self.expression(value),
                Field::Keyed { key, value, at } => {
                    let (_, value) = (self.expression(key), self.expression(value));
                    if let Some(name) = name_of(key) {
                        self.outline.set_member(table, name, value, self.place(*at));
                    }
                }
            }
        }
        table
    }
}
