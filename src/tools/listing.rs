//! A target's tree, bytecode, graph and machine code as text.

use tuber::targets::Node;
use tuber::{Error, ErrorKind};

use super::disassemble::disassemble;
use super::escape::one_line;
use super::inspection::{Inspection, Target};
use super::log::Code;
use super::suggestion::suggestion;

/// Deeper nodes are indented no further, so that a long chain prints in linear space.
const MAX_INDENT: usize = 40;

/// A form that a function takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The nodes, with the cost and the specializations of each operation.
    Tree,
    /// What the interpreter runs, and what it has learned there.
    Bytecode,
    /// The compiler's graph, after optimization.
    Ir,
    /// The machine code, with the source's lines.
    Asm,
}

impl Inspection {
    /// One stage of all targets, or of the function with this name and its clones, or of one
    /// clone, such as `fold <split-2>`. The text is for people, and may change in any version.
    ///
    /// # Errors
    /// If no function has the name, or the stage needs a compilation and there was none.
    pub fn listing(&self, stage: Stage, function: Option<&str>) -> Result<String, Error> {
        let is_wanted = |target: &&Target| {
            function.is_none_or(|name| name == target.root.name() || name == target.name())
        };
        let wanted: Vec<_> = self.targets.iter().filter(is_wanted).collect();
        let sections: Vec<_> = wanted.iter().flat_map(|target| target.sections(stage)).collect();
        let message = match function {
            _ if !sections.is_empty() => return Ok(sections.join("\n")),
            Some(name) if wanted.is_empty() => {
                let known = self.targets.iter().map(|target| target.root.name());
                format!("There is no function `{name}`{}", suggestion(name, known))
            }
            Some(name) => format!("`{name}` was not compiled: it stayed cold, or was only inlined"),
            None if wanted.is_empty() => "There is no function".to_owned(),
            None => "Nothing was compiled".to_owned(),
        };
        Err(Error::new(ErrorKind::Usage, message))
    }
}

impl Target {
    /// Each begins with a heading. There is one for each piece of code in the compiler's stages.
    pub(super) fn sections(&self, stage: Stage) -> Vec<String> {
        let section = |part: &str, text: &str| -> String {
            let heading = format!("== {}{part}", self.name());
            [&*heading].into_iter().chain(text.lines()).map(|it| one_line(it) + "\n").collect()
        };
        let of_code = |code: &Code, text: &str| {
            let part = code.loop_location.as_ref().map(|location| format!(", loop at {location}"));
            section(&part.unwrap_or_default(), text)
        };
        let codes = self.codes.iter();
        match stage {
            Stage::Tree => vec![section("", &self.nodes.iter().map(line).collect::<String>())],
            Stage::Bytecode => vec![section("", &self.bytecode)],
            Stage::Ir => codes.map(|code| of_code(code, &code.graph)).collect(),
            Stage::Asm => codes
                .map(|code| of_code(code, &disassemble(&code.bytes, &code.stretches)))
                .collect(),
        }
    }
}

pub(super) fn cost_name(node: &Node) -> String {
    format!("{:?}", node.cost()).to_lowercase()
}

fn line(node: &Node) -> String {
    let mut text = format!("{:1$}{node}", "", 2 * node.depth().min(MAX_INDENT));
    if node.operation().is_some() {
        let cases = node.specializations().join(", ");
        let separator = if cases.is_empty() { "" } else { ": " };
        text += &format!("  [{}{separator}{cases}]", cost_name(node));
    }
    one_line(&text) + "\n"
}
