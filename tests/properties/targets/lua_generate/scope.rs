//! What code may do at a place in the program.

/// Every value of a variable is of its kind, whatever the time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int,
    Number,
    String,
    Any,
    /// Has an integer `x` and a number `y` of its own, and inherits the methods of `Base`.
    Object,
    /// A sequence of one to twelve integers.
    List,
    /// From an integer to an integer, without effects.
    Function,
}

impl Kind {
    pub(super) fn of(letter: &str) -> Kind {
        match letter {
            "i" => Kind::Int,
            "n" => Kind::Number,
            "s" => Kind::String,
            "a" => Kind::Any,
            "o" => Kind::Object,
            "l" => Kind::List,
            "f" => Kind::Function,
            _ => panic!("no kind is written {letter}"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) is_assignable: bool,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) variables: Vec<Variable>,
    /// Templates of the statements that may jump away from here.
    pub(super) exits: Vec<String>,
    /// Whether an error is caught before it ends the section.
    pub(super) is_protected: bool,
    /// How often this place runs in one turn or call.
    pub(super) repeats: usize,
    pub(super) block_depth: usize,
    pub(super) expression_depth: usize,
}

impl Scope {
    pub(super) fn after_prelude() -> Scope {
        let mut scope = Scope { repeats: 1, ..Scope::default() };
        for letter in ["i", "n", "s", "a", "o", "l", "f"] {
            scope.declare(Kind::of(letter), &format!("g{letter}"), true);
        }
        scope.declare(Kind::Int, "state.i", true);
        scope.declare(Kind::Number, "state.n", true);
        scope.declare(Kind::Int, "turn", false);
        scope
    }

    pub(super) fn declare(&mut self, kind: Kind, name: &str, is_assignable: bool) {
        self.variables.push(Variable { name: name.to_owned(), kind, is_assignable });
    }

    pub(super) fn enter_function(&mut self) {
        self.exits.clear();
        self.variables.retain(|it| !it.name.contains("..."));
    }

    /// A function that is stored may not call stored functions, as one could be itself.
    pub(super) fn enter_stored_function(&mut self) {
        self.enter_function();
        self.variables.retain(|it| it.kind != Kind::Function);
    }
}
