//! Writes a script as SL. What SL lacks is written in the same style, for a person to read.

use std::fmt::Write;

use tuber::nodes::{Arithmetic, Comparison};

use super::syntax::{FAT_KEYS, Form, Function, Node, Op, Script, Step, TEXTS, Traits};

/// A program whose `main` calls `define`, `setup`, and `stepN` for each step.
///
/// Every function of a source that names `defineFunction` keeps its dead locals. So unless the
/// script wants that, its functions are in strings, each a source of its own.
pub(crate) fn program(script: &Script) -> String {
    let write = |function, is_quoted| Writer { script, function, is_quoted }.function();
    let define = |function| format!("defineFunction(\"{}\");", write(function, true));
    let is_quoted = !script.is_observable && !script.revisions.is_empty();
    let mut text = String::from("function define() {\n");
    for function in script.functions.iter().filter(|_| is_quoted) {
        _ = writeln!(text, "  {}", define(function));
    }
    text += "}\n";
    for function in script.functions.iter().filter(|_| !is_quoted) {
        _ = writeln!(text, "{}", write(function, false));
    }
    for (index, revision) in script.revisions.iter().enumerate() {
        _ = writeln!(text, "function revise{index}() {{ {} }}", define(revision));
    }
    let mut main = String::new();
    for (index, step) in script.steps.iter().enumerate() {
        let action = match step {
            Step::Call(function, time) => format!("return {function}({time}, o);"),
            Step::Dive(depth) => format!("return dive({depth}, o);"),
            Step::Revise(revision) => format!("revise{revision}();"),
            Step::Meddle(name, how) => format!("/* The host meddles with {name}: {how:?} */"),
            Step::Collect => "/* The host collects. */".to_owned(),
        };
        _ = writeln!(text, "function step{index}(o) {{ {action} }}");
        _ = write!(main, " println(step{index}(o));");
    }
    _ = writeln!(text, "function main() {{ define(); o = setup();{main} }}");
    for (index, constant) in TEXTS.iter().enumerate() {
        if text.contains(&format!("text{index}()")) {
            _ = writeln!(text, "function text{index}() {{ return \"{constant}\"; }}");
        }
    }
    text + &format!(
        "function null() {{}}\n\
         function rem(a, b) {{ return a - a / b * b; }}\n\
         function fatten(o) {{ i = 0; while (i < {FAT_KEYS}) {{ o[\"k\" + i] = i; i = i + 1; }} }}\n"
    )
}

struct Writer<'s> {
    script: &'s Script,
    function: &'s Function,
    /// A string has one line and no quotes.
    is_quoted: bool,
}

impl Writer<'_> {
    fn function(&self) -> String {
        let Function { name, variables, captures, parameters, traits, body } = self.function;
        let parameters = variables[*captures..][..*parameters].join(", ");
        let mut body = self.block(body, 0);
        if self.is_quoted && self.script.is_observable {
            body.insert_str(1, " stacktrace;");
        }
        if *traits != Traits::default() {
            body.insert_str(0, &format!("/* {traits:?} */ "));
        }
        format!("function {name}({parameters}) {body}")
    }

    fn new_line(&self, depth: usize) -> String {
        if self.is_quoted { " ".to_owned() } else { format!("\n{}", "  ".repeat(depth)) }
    }

    fn block(&self, node: &Node, depth: usize) -> String {
        format!("{{{}{}}}", self.statements(node, depth + 1), self.new_line(depth))
    }

    fn statements(&self, node: &Node, depth: usize) -> String {
        let text = match node.form {
            Form::Block => {
                return node.children.iter().map(|it| self.statements(it, depth)).collect();
            }
            Form::If | Form::Loop | Form::Try(_) | Form::Cleanup(_) | Form::Labelled(_) => {
                self.node(node, depth)
            }
            _ => self.node(node, depth) + ";",
        };
        self.new_line(depth) + &text
    }

    fn node(&self, node: &Node, depth: usize) -> String {
        let child = |index: usize| self.node(&node.children[index], depth);
        let block = |index: usize| self.block(&node.children[index], depth);
        let all = || (0..node.children.len()).map(child).collect::<Vec<_>>();
        let name = |variable: &usize| &self.function.variables[*variable];
        match &node.form {
            Form::Null => "null()".to_owned(),
            Form::Bool(value) => format!("(0 < {})", u8::from(*value)),
            Form::Int(value @ ..0) => format!("(0 - {})", value.unsigned_abs()),
            Form::Int(value) => value.to_string(),
            Form::Float(value) => format!("{value:?}"),
            Form::Text(index) if self.is_quoted => format!("text{index}()"),
            Form::Text(index) => format!("\"{}\"", TEXTS[*index]),
            Form::Function(name) => name.clone(),
            Form::Get(variable) => name(variable).clone(),
            Form::Set(variable) => format!("({} = {})", name(variable), child(0)),
            Form::Declare(variable) => format!("(var {} = {})", name(variable), child(0)),
            Form::Global(name) => format!("::{name}"),
            Form::SetGlobal(name) | Form::DefineGlobal(name) => {
                format!("(::{name} = {})", child(0))
            }
            Form::Closure(function, _) => {
                Writer { function, ..*self }.function().replace('\n', &self.new_line(depth))
            }
            Form::Block => self.block(node, depth),
            Form::If => format!("if ({}) {} else {}", child(0), block(1), block(2)),
            Form::And => format!("({})", all().join(" && ")),
            Form::Or => format!("({})", all().join(" || ")),
            Form::Loop if node.children[2].children.is_empty() => {
                format!("while ({}) {}", child(0), block(1))
            }
            Form::Loop => format!("for (; {}; {}) {}", child(0), child(2), block(1)),
            Form::Break => "break".to_owned(),
            Form::Continue => "continue".to_owned(),
            Form::Return => format!("return {}", child(0)),
            Form::Throw => format!("throw {}", child(0)),
            Form::Try(caught) => format!("try {} catch ({}) {}", block(0), name(caught), block(1)),
            Form::Cleanup(caught) => {
                format!("try {} cleanup ({}) {}", block(0), name(caught), block(1))
            }
            Form::Labelled(label) => format!("label{label}: {}", block(0)),
            Form::Exit(label) => format!("exit label{label}"),
            Form::TailCall => format!("become {}", child(0)),
            Form::Apply(op) => operation(*op, &all()),
        }
    }
}

/// Only a name takes suffixes in SL.
fn suffixable(text: &str) -> String {
    let is_name = text.starts_with(|it: char| it.is_alphabetic() || it == ':');
    if is_name { text.to_owned() } else { format!("wrapPrimitive({text})") }
}

fn operation(op: Op, operands: &[String]) -> String {
    let infix = |operator| format!("({} {operator} {})", operands[0], operands[1]);
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    let base = || suffixable(&operands[0]);
    match op {
        Op::Arithmetic(Arithmetic::Add) => infix("+"),
        Op::Arithmetic(Arithmetic::Subtract) => infix("-"),
        Op::Arithmetic(Arithmetic::Multiply) => infix("*"),
        Op::Arithmetic(Arithmetic::Divide) => infix("/"),
        Op::Arithmetic(Arithmetic::FloorDivide) => infix("//"),
        Op::Arithmetic(_) => call("rem"),
        Op::Compare(Comparison::Equal) => infix("=="),
        Op::Compare(Comparison::NotEqual) => infix("!="),
        Op::Compare(Comparison::Less) => infix("<"),
        Op::Compare(Comparison::LessOrEqual) => infix("<="),
        Op::Compare(Comparison::Greater) => infix(">"),
        Op::Compare(Comparison::GreaterOrEqual) => infix(">="),
        Op::Not => format!("({} == (0 < 0))", operands[0]),
        Op::IsInteger => format!("isInstance(typeOf(0), {})", operands[0]),
        Op::Has(name) => format!(
            "has({}, text{}())",
            operands[0],
            TEXTS.iter().position(|&it| it == name).expect("it is a text")
        ),
        Op::IsNull => call("isNull"),
        Op::HasKey => call("has"),
        Op::RemoveKey => call("remove"),
        Op::Keys => call("keys"),
        Op::Length => call("length"),
        Op::New => call("new"),
        Op::Field(name) => format!("{}.{name}", base()),
        Op::SetField(name) => format!("({}.{name} = {})", base(), operands[1]),
        Op::Key => format!("{}[{}]", base(), operands[1]),
        Op::SetKey => format!("({}[{}] = {})", base(), operands[1], operands[2]),
        Op::Fatten => call("fatten"),
        Op::Call => format!("{}({})", base(), operands[1..].join(", ")),
        Op::Print => call("println"),
        Op::Revise(index) => format!("revise{index}()"),
        Op::PrintFrames => "println(stacktrace())".to_owned(),
        Op::Poke(0) => call("helloEqualsWorld"),
        _ => call(&format!("{op:?}")),
    }
}
