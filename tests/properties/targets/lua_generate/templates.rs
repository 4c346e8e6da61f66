//! Fills in templates of Lua source.
//!
//! | In a template | Becomes |
//! | --- | --- |
//! | `$i` `$n` `$s` `$a` `$o` `$l` `$f` | an expression of that [`Kind`] |
//! | `@i` and so on | a variable of that kind to assign |
//! | `$b` | a boolean |
//! | `$v` | a number at first, and later any value |
//! | `$u` | a constant of any type |
//! | `$w` | a condition on the time, which is false at first |
//! | `$k`, `$T` | a numeral from 1 to 7, and one for a time |
//! | `$c`, `$m` | a class, and a metamethod for an operator |
//! | `$p` | a call of a procedure |
//! | `$B`, `$R`, `$x` | a block, a statement that may fail, and a jump |
//! | `?` | a number that makes the template's names unique |
//! | `a;b` in backticks | one of the alternatives |
//! | `$[...]` | nothing, but see [`Generator::direct`] |
//!
//! The first of any options ends the recursion, as it is taken when the choices run out.

use super::scope::Kind;
use super::{END_OF_TIME, Generator, TURN_BUDGET, expressions, statements};

const MAX_BLOCK_DEPTH: usize = 3;
const MAX_EXPRESSION_DEPTH: usize = 3;

impl Generator<'_, '_> {
    pub(super) fn expand(&mut self, template: &str) {
        let number = if template.contains('?') { self.fresh_number() } else { 0 };
        self.expand_as(template, number);
    }

    pub(super) fn expand_as(&mut self, template: &str, number: usize) {
        let template = template.replace('?', &number.to_string());
        let mut rest = template.as_str();
        while let Some(start) = rest.find(['$', '@', '`']) {
            self.emit(&rest[..start]);
            rest = &rest[start..];
            if let Some(inner) = rest.strip_prefix('`') {
                let alternatives;
                (alternatives, rest) = inner.split_once('`').expect("backticks come in pairs");
                self.one_of(&alternatives.split(';').collect::<Vec<_>>());
            } else if let Some(inner) = rest.strip_prefix("$[") {
                let directive;
                (directive, rest) = inner.split_once(']').expect("directives are closed");
                self.direct(directive);
            } else {
                let hole;
                (hole, rest) = rest.split_at(2);
                self.fill(hole);
            }
        }
        self.emit(rest);
    }

    pub(super) fn line(&mut self, templates: &[&str]) {
        self.one_of(templates);
        self.text.push('\n');
    }

    fn one_of(&mut self, templates: &[&str]) {
        let template = self.choices.pick(templates);
        self.expand(template);
    }

    fn emit(&mut self, text: &str) {
        self.cost += text.split_whitespace().map(str::len).sum::<usize>() * self.scope.repeats;
        self.text.push_str(text);
    }

    /// `do`, `times`, `loop`, `function` and `stored` each open a scope, which lasts until `end`.
    fn direct(&mut self, directive: &str) {
        let (word, argument) = directive.split_once(' ').unwrap_or((directive, ""));
        if matches!(word, "do" | "times" | "loop" | "function" | "stored") {
            self.outer_scopes.push(self.scope.clone());
        }
        match word {
            "do" => {}
            "times" | "loop" => {
                self.scope.repeats *= argument.parse::<usize>().expect("a loop has its count");
                self.scope.exits.extend((word == "loop").then(|| "break".to_owned()));
            }
            "function" => self.scope.enter_function(),
            "stored" => self.scope.enter_stored_function(),
            "end" => self.scope = self.outer_scopes.pop().expect("a scope is open"),
            "protected" => self.scope.is_protected = true,
            "exit" => self.scope.exits.push(argument.to_owned()),
            "let" | "const" => {
                self.scope.declare(Kind::of(&argument[..1]), &argument[2..], word == "let")
            }
            _ => panic!("no directive is written {word}"),
        }
    }

    fn fill(&mut self, hole: &str) {
        match hole {
            "$b" => self.nested(expressions::SIMPLE_BOOLEANS, expressions::BOOLEANS),
            "$v" => self.one_of(expressions::DRIFTING),
            "$u" => self.one_of(expressions::CONSTANTS),
            "$w" => self.one_of(expressions::MOMENTS),
            "$c" => self.one_of(&["A", "B", "C"]),
            "$m" => self.one_of(expressions::METAMETHODS),
            "$k" => self.numeral(1, 8),
            "$T" => self.numeral(END_OF_TIME / 4, END_OF_TIME),
            "$p" => self.call(),
            "$B" => self.block(),
            "$R" => self.one_of(statements::RISKS),
            "$x" => {
                let exit = self.choices.pick_any(&self.scope.exits);
                self.expand(exit.as_deref().unwrap_or("note(t)"));
            }
            _ if hole.starts_with('@') => _ = self.variable(Kind::of(&hole[1..]), true),
            _ => self.expression(Kind::of(&hole[1..])),
        }
    }

    fn numeral(&mut self, least: usize, limit: usize) {
        let value = least + self.choices.below(limit - least);
        self.emit(&value.to_string());
    }

    /// Says whether there was one.
    fn variable(&mut self, kind: Kind, is_assigned: bool) -> bool {
        let variables = self.scope.variables.iter().rev();
        let mut fitting: Vec<_> =
            variables.filter(|it| it.kind == kind && (it.is_assignable || !is_assigned)).collect();
        // Else globals would crowd out the locals, which are what the compiler works on.
        if fitting.len() > 2 && !self.choices.one_in(2) {
            fitting.truncate(2);
        }
        let name = self.choices.pick_any(&fitting).map(|it| it.name.clone());
        name.inspect(|name| self.emit(name)).is_some()
    }

    fn expression(&mut self, kind: Kind) {
        let (simple, compound) = expressions::of(kind);
        let share = 1 + self.scope.expression_depth;
        if self.choices.below(5) < share && self.variable(kind, false) {
            return;
        }
        if kind == Kind::Int && self.choices.one_in(if self.is_tame { 32 } else { 5 }) {
            return self.one_of(expressions::LARGE_INTS);
        }
        self.nested(simple, compound);
    }

    fn nested(&mut self, simple: &[&str], compound: &[&str]) {
        let depth = self.scope.expression_depth;
        let is_simple = depth >= MAX_EXPRESSION_DEPTH || self.choices.below(4) <= depth;
        self.scope.expression_depth += 1;
        self.one_of(if is_simple { simple } else { compound });
        self.scope.expression_depth = depth;
    }

    fn call(&mut self) {
        let mut callees = self.procedures.clone();
        callees.retain(|it| {
            (self.scope.is_protected || !it.may_fail)
                && self.cost + it.cost * self.scope.repeats < TURN_BUDGET
        });
        let callee = self.choices.pick_any(&callees);
        self.cost += callee.as_ref().map_or(0, |it| it.cost) * self.scope.repeats;
        self.emit(callee.as_ref().map_or("relay", |it| &it.name));
        self.expand("(t, turn, $i`;, $v;, $a;, $v, $a;, nil, nil;, spread(turn % 4, $a)`)");
    }

    fn block(&mut self) {
        self.direct("do");
        self.scope.block_depth += 1;
        let sizes: &[_] = if self.scope.block_depth == 1 { &[1, 2, 3, 5] } else { &[1, 1, 2, 3] };
        for _ in 0..self.choices.pick(sizes) {
            let is_spent = self.cost > TURN_BUDGET;
            let may_nest = self.scope.block_depth < MAX_BLOCK_DEPTH && !is_spent;
            let templates = match self.choices.below(16) {
                3 | 4 => statements::DECLARATIONS,
                5 | 6 => statements::CHANGES,
                7 | 8 if may_nest => statements::LOOPS,
                9 | 10 if may_nest => statements::CONTROL,
                11 if !is_spent => statements::LIBRARY,
                12 => statements::CALLS,
                13 => statements::CAUGHT_RISKS,
                14 | 15 if self.scope.is_protected => &["$R"],
                14 if !self.scope.exits.is_empty() => &["if `$w;$b` then $x end"],
                _ => statements::SIMPLE,
            };
            self.line(templates);
            if is_spent {
                break;
            }
        }
        self.direct("end");
    }
}
