//! Prints a tree, a node on each line.

use std::fmt;

use super::{Constant, NodeKind, Root, Tree, VariableSlot};

/// Deeper nodes are indented no further, so that a long chain prints in linear space.
const MAX_INDENT: usize = 40;

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tree = &*self.whole().0;
        let parameters = tree.locals[..self.parameter_count()].iter().map(|local| &*local.name);
        writeln!(f, "{}({})", tree.name, parameters.collect::<Vec<_>>().join(", "))?;
        let mut pending = vec![(tree.body, 1)];
        while let Some((index, depth)) = pending.pop() {
            let node = &tree.nodes[index];
            let indent = 2 * MAX_INDENT.min(depth);
            writeln!(f, "{:indent$}{}", "", tree.describe(node.kind))?;
            pending.extend(node.next_sibling.map(|sibling| (sibling, depth)));
            pending.extend(node.first_child.map(|child| (child, depth + 1)));
        }
        Ok(())
    }
}

impl Tree {
    pub(crate) fn describe(&self, kind: NodeKind) -> String {
        let name = |place| match place {
            VariableSlot::Local(slot) => &self.locals[usize::from(slot)].name,
            VariableSlot::Capture(index) => &self.captures[usize::from(index)],
        };
        match kind {
            NodeKind::Constant(id) => self.constants[id].to_string(),
            NodeKind::Get(place) => format!("get {}", name(place)),
            NodeKind::Set(place) => format!("set {}", name(place)),
            NodeKind::Declare(slot) => format!("declare {}", name(VariableSlot::Local(slot))),
            NodeKind::Try(slot) => format!("try, catching {}", name(VariableSlot::Local(slot))),
            NodeKind::Cleanup(slot) => {
                format!("try, cleaning up with {}", name(VariableSlot::Local(slot)))
            }
            NodeKind::TailCall => "tail call".to_owned(),
            NodeKind::GetGlobal(global) => format!("get global {}", self.globals[global]),
            NodeKind::SetGlobal { global, defines } => {
                let verb = if defines { "define" } else { "set" };
                format!("{verb} global {}", self.globals[global])
            }
            NodeKind::Closure(index) => format!("closure {}", self.nested[index as usize].0.name()),
            NodeKind::Operation { operation, name } => {
                let operation = self.operations[usize::from(operation)].name();
                name.map_or(operation.into(), |name| {
                    format!("{operation} {}", self.constants[name])
                })
            }
            _ => format!("{kind:?}").to_lowercase(),
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "\"{}\"", bytes.escape_ascii()),
            Self::EmptyTuple => f.write_str("()"),
            Self::Function(name) => write!(f, "function {name}"),
        }
    }
}
