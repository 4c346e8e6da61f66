//! Expressions that give one value.

use smallvec::SmallVec;
use tuber::nodes::{NodeId, Operation};

use super::translator::{Declared, Translator, span};
use crate::lua::operations::OPERATIONS;
use crate::lua::runtime::event::Event;
use crate::lua::runtime::fault::Blame;
use crate::lua::syntax::{
    BinaryOperator, Expression, ExpressionKind as Kind, Method, Range, UnaryOperator, Variable,
};
use crate::lua::text::number::Number;

/// How the value of an expression is used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Value,
    /// Only whether it is true.
    Condition,
    List,
}

/// A constant key that can be the name of a node.
pub(super) fn field_name<'a>(key: &Expression<'a>) -> Option<&'a str> {
    if let Kind::String(name) = key.kind { str::from_utf8(name).ok() } else { None }
}

/// Whether evaluating it can run no guest code.
pub(super) fn is_inert(value: &Expression<'_>) -> bool {
    value.kind.is_literal() || matches!(value.kind, Kind::Variable(_) | Kind::Function(_))
}

fn is_boolean(value: &Expression<'_>) -> bool {
    match value.kind {
        Kind::Binary(operator, ..) => {
            !matches!(operator, BinaryOperator::Arithmetic(_) | BinaryOperator::Concat)
        }
        Kind::Parenthesized(inner) => is_boolean(inner),
        kind => matches!(kind, Kind::Unary(UnaryOperator::Not, _)),
    }
}

/// The operands of `a and b and c`, or the same with `or`.
fn operands_of<'e, 'a>(mut chain: &'e Expression<'a>) -> SmallVec<[&'e Expression<'a>; 4]> {
    let (mut operands, operator) = (SmallVec::new(), std::mem::discriminant(&chain.kind));
    while let Kind::And(left, right) | Kind::Or(left, right) = chain.kind
        && std::mem::discriminant(&chain.kind) == operator
    {
        operands.push(right);
        chain = left;
    }
    operands.push(chain);
    operands.reverse();
    operands
}

impl<'a> Translator<'_, 'a> {
    pub(super) fn value(&mut self, value: &Expression<'a>) -> NodeId {
        self.expression(value, Use::Value)
    }

    pub(super) fn condition(&mut self, value: &Expression<'a>) -> NodeId {
        self.expression(value, Use::Condition)
    }

    /// A chain that leans left can be as deep as the text is long, so this goes along it in a loop.
    pub(super) fn expression(&mut self, whole: &Expression<'a>, wanted: Use) -> NodeId {
        self.scoped(|this| {
            let mut chain: SmallVec<[_; 8]> =
                std::iter::successors(Some(whole), |link| this.left_operand(link)).collect();
            let use_at = |rest: usize| if rest == 0 { wanted } else { Use::Value };
            let first = chain.pop().expect("it has the whole");
            let mut node = this.start_of_chain(first, use_at(chain.len()));
            while let Some(link) = chain.pop() {
                node = this.scoped(|this| this.link(node, link, use_at(chain.len())));
            }
            node
        })
    }

    fn left_operand(&self, value: &Expression<'a>) -> Option<&'a Expression<'a>> {
        match value.kind {
            Kind::Call { .. } if self.intrinsic_name(value).is_some() => None,
            Kind::Binary(BinaryOperator::Concat, ..) => None,
            Kind::Index { table: left, .. }
            | Kind::Global { environment: left, .. }
            | Kind::Call { function: left, .. }
            | Kind::MethodCall { method: Method { receiver: left, .. }, .. }
            | Kind::Binary(_, left, _) => Some(left),
            _ => None,
        }
    }

    fn start_of_chain(&mut self, value: &Expression<'a>, wanted: Use) -> NodeId {
        self.tree.at(span(value.range));
        match value.kind {
            Kind::Nil => self.tree.null(),
            Kind::Bool(value) => self.tree.bool(value),
            Kind::Number(Number::Int(n)) => self.tree.int(n),
            Kind::Number(Number::Float(x)) => self.tree.float(x),
            Kind::String(bytes) => self.tree.byte_string(bytes),
            Kind::Variable(variable) => self.tree.get(self.variable(variable)),
            Kind::Varargs => {
                let list = self.tree.get(self.varargs.expect("the parser has checked"));
                if wanted == Use::List { list } else { self.pick(list, 0) }
            }
            Kind::Function(function) => {
                let declared = function
                    .name
                    .filter(|name| name.contains('.'))
                    .map_or(Declared::Anonymous, Declared::Field);
                self.closure(function, declared)
            }
            Kind::Parenthesized(inner) => {
                self.expression(inner, if wanted == Use::List { Use::Value } else { wanted })
            }
            Kind::Table(fields) => self.table(fields, value.at),
            Kind::Unary(operator, operand) => self.unary(operator, operand, value.at),
            Kind::And(..) | Kind::Or(..) if wanted == Use::Condition => {
                let operands = self.conditions(&operands_of(value));
                if matches!(value.kind, Kind::And(..)) {
                    self.tree.and(&operands)
                } else {
                    self.tree.or(&operands)
                }
            }
            Kind::And(..) => self.conjunction(&operands_of(value)),
            Kind::Or(..) => self.disjunction(&operands_of(value)),
            Kind::Binary(..) => self.concat(value),
            _ => self.intrinsic(value, wanted),
        }
    }

    /// Applies the operation of `link` to its left operand.
    fn link(&mut self, left: NodeId, link: &Expression<'a>, wanted: Use) -> NodeId {
        let read_name = |this: &mut Self, operation, name, table| {
            this.name_access(link.at, table, Event::Index);
            this.tree.at(span(link.at)).named_operation(operation, name, &[left])
        };
        match link.kind {
            Kind::Global { environment, name } => {
                read_name(self, &OPERATIONS.read_global, name, environment)
            }
            Kind::Index { table, key } if let Some(name) = field_name(key) => {
                read_name(self, &OPERATIONS.read_field, name, table)
            }
            Kind::Index { table, key } => {
                self.name_access(link.at, table, Event::Index);
                self.apply(&OPERATIONS.read_key, (left, table), key, link.at)
            }
            Kind::Binary(operator, first, second) => {
                self.binary(operator, (left, first), second, link.at, wanted)
            }
            _ => self.call(left, link, wanted),
        }
    }

    pub(super) fn name_access(&mut self, at: Range, table: &Expression<'a>, event: Event) {
        self.name(at, Blame::Operand(0), table);
        self.name_metamethod(span(at), event);
    }

    fn apply(
        &mut self,
        operation: &Operation,
        (left, first): (NodeId, &Expression<'a>),
        second: &Expression<'a>,
        at: Range,
    ) -> NodeId {
        let right = self.value(second);
        // PUC Lua reads a local when the operation runs, after a call on the right may have changed it.
        let may_change = matches!(first.kind, Kind::Variable(Variable::Local(id)) if self.local(id).is_captured && self.local(id).is_assigned);
        if !may_change || is_inert(second) {
            return self.tree.at(span(at)).operation(operation, &[left, right]);
        }
        let mut nodes = Vec::new();
        let held = self.hold(&mut nodes, right);
        let right = self.tree.get(held);
        nodes.push(self.tree.at(span(at)).operation(operation, &[left, right]));
        self.tree.block(&nodes)
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Expression<'a>, at: Range) -> NodeId {
        let (operation, event) = match operator {
            UnaryOperator::Not => {
                let condition = self.condition(operand);
                return self.boolean(condition, false);
            }
            UnaryOperator::Length => (&*OPERATIONS.length, Event::Length),
            UnaryOperator::Arithmetic(operator) => {
                (OPERATIONS.arithmetic(operator), operator.into())
            }
        };
        self.name_access(at, operand, event);
        let operand = self.value(operand);
        self.tree.at(span(at)).operation(operation, &[operand])
    }

    fn binary(
        &mut self,
        operator: BinaryOperator,
        left: (NodeId, &Expression<'a>),
        right: &Expression<'a>,
        at: Range,
        wanted: Use,
    ) -> NodeId {
        let (operation, event) = match operator {
            BinaryOperator::Arithmetic(operator) => {
                self.name_access(at, left.1, operator.into());
                self.name(at, Blame::Operand(1), right);
                return self.apply(OPERATIONS.arithmetic(operator), left, right, at);
            }
            BinaryOperator::Less => (&*OPERATIONS.less, Event::Less),
            BinaryOperator::LessOrEqual => (&*OPERATIONS.less_or_equal, Event::LessOrEqual),
            BinaryOperator::Greater => (&*OPERATIONS.greater, Event::Less),
            BinaryOperator::GreaterOrEqual => (&*OPERATIONS.greater_or_equal, Event::LessOrEqual),
            _ => (&*OPERATIONS.equal, Event::Equal),
        };
        let test = if event == Event::Equal && matches!(right.kind, Kind::Nil) {
            self.tree.at(span(at)).operation(&OPERATIONS.is_nil, &[left.0])
        } else {
            self.name_metamethod(span(at), event);
            self.apply(operation, left, right, at)
        };
        let is_negated = operator == BinaryOperator::NotEqual;
        if wanted == Use::Condition && !is_negated { test } else { self.boolean(test, !is_negated) }
    }

    fn concat(&mut self, mut rest: &Expression<'a>) -> NodeId {
        let (mut parts, mut at) = (SmallVec::<[_; 8]>::new(), rest.at);
        while let Kind::Binary(BinaryOperator::Concat, left, right) = rest.kind {
            parts.push(left);
            (at, rest) = (rest.at, right);
        }
        parts.push(rest);
        self.name_metamethod(span(at), Event::Concat);
        let mut operands = SmallVec::<[_; 8]>::new();
        for (index, part) in (0..).zip(parts) {
            self.name(at, Blame::Operand(index), part);
            operands.push(self.value(part));
        }
        self.tree.at(span(at)).operation(OPERATIONS.concat(operands.len()), &operands)
    }

    fn conditions(&mut self, values: &[&Expression<'a>]) -> Vec<NodeId> {
        values.iter().map(|value| self.condition(value)).collect()
    }

    /// The last operand if all the others hold, and else `otherwise`.
    fn guarded(
        &mut self,
        operands: &[&Expression<'a>],
        otherwise: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        let (last, tests) = operands.split_last().expect("there are two or more");
        let tests = self.conditions(tests);
        let (condition, then, otherwise) =
            (self.tree.and(&tests), self.value(last), otherwise(self));
        self.tree.if_else(condition, then, otherwise)
    }

    fn conjunction(&mut self, operands: &[&Expression<'a>]) -> NodeId {
        if operands[..operands.len() - 1].iter().all(|operand| is_boolean(operand)) {
            return self.guarded(operands, |this| this.tree.bool(false));
        }
        let operands: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
        self.tree.and(&operands)
    }

    /// Which false value an operand has matters only for the last, so `a and b or c` can branch on `a`.
    fn disjunction(&mut self, operands: &[&Expression<'a>]) -> NodeId {
        if let [first, last] = *operands
            && let Kind::And(_, chosen) = first.kind
            && matches!(
                chosen.kind,
                Kind::Bool(true) | Kind::Number(_) | Kind::String(_) | Kind::Table(_)
            )
        {
            return self.guarded(&operands_of(first), |this| this.value(last));
        }
        let mut nodes = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            nodes.push(match operand.kind {
                Kind::And(..) if index + 1 < operands.len() => {
                    self.guarded(&operands_of(operand), |this| this.tree.bool(false))
                }
                _ => self.value(operand),
            });
        }
        self.tree.or(&nodes)
    }
}
