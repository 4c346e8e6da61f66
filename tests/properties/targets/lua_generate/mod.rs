//! Makes Lua programs that warm up and then change, and whose output the manual determines.
//!
//! A program is a few sections, each with a loop that counts `turn` up, and with it the time `t`.
//! Conditions on the time bring new types, metatables, callees and errors to code that is compiled
//! by then. Variables are typed, so that programs run on instead of failing at once.
//!
//! Lua leaves the order of evaluation open. So expressions neither fail nor have effects, and
//! whatever does is a statement of its own.

mod expressions;
mod indentation;
mod motifs;
mod scope;
mod statements;
mod templates;

use super::choices::Choices;
use scope::Scope;

const PRELUDE: &str = include_str!("prelude.lua");

/// The time runs from zero to below this.
const END_OF_TIME: usize = 32;

/// The most that a section should cost. The unit is a character of source that runs once.
const SECTION_BUDGET: usize = 600_000;

/// Past this cost of one turn, no more loops or calls are added.
const TURN_BUDGET: usize = SECTION_BUDGET / END_OF_TIME / 3;

/// A function that has effects. It takes `t`, `turn`, an integer and any values, and gives an
/// integer and any values.
#[derive(Clone)]
struct Procedure {
    name: String,
    cost: usize,
    may_fail: bool,
}

struct Generator<'c, 'b> {
    choices: &'c mut Choices<'b>,
    text: String,
    /// Whether integers mostly stay small. Otherwise few operations keep their fast case for long.
    is_tame: bool,
    /// How many numbers have gone to make names unique.
    names: usize,
    /// Of one turn, or of one call of the procedure that is being generated.
    cost: usize,
    procedures: Vec<Procedure>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
}

/// The source of a program that prints what it computes, and catches its errors.
pub(super) fn program(choices: &mut Choices) -> String {
    let mut generator = Generator {
        is_tame: !choices.one_in(3),
        choices,
        text: String::new(),
        names: 0,
        cost: 0,
        procedures: Vec::new(),
        scope: Scope::after_prelude(),
        outer_scopes: Vec::new(),
    };
    for _ in 0..generator.choices.pick(&[1, 1, 2, 3]) {
        generator.section();
        if generator.choices.is_exhausted() {
            break;
        }
    }
    PRELUDE.to_owned() + &indentation::indent(&generator.text)
}

impl Generator<'_, '_> {
    fn section(&mut self) {
        // Turns for each unit of time.
        let pace = self.choices.pick(&[1, 2, 4, 8, 16, 32, 100, 100]);
        self.procedures.clear();
        self.expand("\nsection(function()$[function]\n");
        for _ in 0..self.choices.pick(&[0, 1, 2, 3, 5, 12]) {
            self.line(statements::DECLARATIONS);
        }
        let motifs: Vec<_> = (0..self.choices.pick(&[0, 1, 1, 2, 3]))
            .map(|_| (self.choices.pick(motifs::MOTIFS), self.fresh_number()))
            .collect();
        for (motif, number) in &motifs {
            self.expand_as(motif.setup, *number);
            self.text.push('\n');
        }
        for _ in 0..self.choices.pick(&[0, 1, 1, 2, 3]) {
            self.procedure();
        }

        self.cost = 0;
        let start = self.text.len();
        self.expand(&format!("$[do]for turn = 0, {END_OF_TIME} * pace - 1 do\n"));
        self.expand("local t = turn // pace\nif turn % pace == 0 then print(t, sum) end\n");
        for (motif, number) in &motifs {
            self.expand_as(motif.step, *number);
            self.text.push('\n');
            self.cost += motif.extra_cost;
        }
        if let Some(last) = self.procedures.last().cloned() {
            self.cost += last.cost;
            self.expand(&if last.may_fail {
                format!("check(pcall({}, t, turn, $i, $v))\n", last.name)
            } else {
                format!("note({}(t, turn, $i, $v))\n", last.name)
            });
        }
        self.expand("do$[exit goto continue?]\n$B\nend\n::continue?::\nend$[end]\n");
        let pace = pace.min(SECTION_BUDGET / END_OF_TIME / self.cost).max(1);
        self.text.insert_str(start, &format!("local pace <const> = {pace}\n"));

        let shown = self.scope.variables.iter().map(|it| format!("show({})", it.name));
        self.expand(&format!("print({})\nend)$[end]\n", shown.collect::<Vec<_>>().join(", ")));
    }

    fn procedure(&mut self) {
        let (name, may_fail) = (format!("p{}", self.fresh_number()), self.choices.one_in(3));
        let protection = if may_fail { "$[protected]" } else { "" };
        let (rest, declarations) = self.choices.pick(&[
            ("b?", "$[let a b?]"),
            ("...", "$[const a (...)]$[const i select('#', ...)]$[const a (select(2, 0, ...))]"),
        ]);
        let results = if rest == "..." { "$i, ..." } else { "$i, $a" };
        self.cost = 0;
        self.expand(&format!(
            "local function {name}(t, turn, i?, {rest})$[function]{protection}\
             $[let i i?]{declarations}$[exit return $i]\n$B\nreturn `$i;{results};$p`\nend$[end]\n"
        ));
        self.procedures.push(Procedure { name, cost: self.cost, may_fail });
    }

    fn fresh_number(&mut self) -> usize {
        self.names += 1;
        self.names
    }
}
