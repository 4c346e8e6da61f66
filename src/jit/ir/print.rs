//! Prints a graph, with its values numbered in order and no addresses.

use super::Destination;
use std::fmt::{self, Write};

use super::{CellFacts, Check, Condition, Contents, Field, Graph, Literal, Op, V};
use crate::arena::Set;
use crate::heap::CellRef;

struct Printer<'g> {
    graph: &'g Graph,
    numbers: Set<V>,
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.scheduled().filter(|&node| self[node].op.has_value());
        let printer = Printer { graph: self, numbers: values.collect() };
        let names = |blocks: &[_]| {
            let number = |block| self.order.iter().position(|it| it == block).unwrap_or(usize::MAX);
            blocks.iter().fold(String::new(), |names, block| format!("{names} b{}", number(block)))
        };
        for (number, &block) in self.order.iter().enumerate() {
            let block = &self.blocks[block];
            let from = if block.phis.is_empty() {
                String::new()
            } else {
                format!(" from{}", names(&block.predecessors))
            };
            writeln!(f, "b{number}:{from}")?;
            for &node in block.phis.iter().chain(&block.nodes) {
                let targets = if self[node].op.is_terminator() {
                    names(&block.successors)
                } else {
                    String::new()
                };
                writeln!(f, "  {}{targets}", printer.node(node))?;
            }
        }
        Ok(())
    }
}

impl Printer<'_> {
    fn value(&self, value: V) -> String {
        let value = self.graph.resolve(value);
        match (self.graph[value].op, self.numbers.get_index_of(&value)) {
            (Op::Constant(Literal::Immediate(word)), _) => format!("{word:?}"),
            (Op::Constant(Literal::Cell(cell)), _) => describe_cell(&self.graph.cells[cell]),
            (Op::FloatConstant(bits), _) => format!("{:?}", f64::from_bits(bits)),
            (Op::Int64Constant(int), _) => format!("{int}i64"),
            (Op::Virtual(header), _) => format!("virtual {:?}", CellRef::header_shape(header)),
            (Op::VirtualText, _) => "virtual text".into(),
            (Op::Deferred(operation), _) => {
                format!("{operation:?}({})", self.values(&self.graph[value].inputs))
            }
            (_, Some(number)) => format!("v{number}"),
            (_, None) => format!("?{value:?}"),
        }
    }

    fn values(&self, values: &[V]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn node(&self, id: V) -> String {
        let node = &self.graph[id];
        let mut text =
            if node.op.has_value() { format!("{} = ", self.value(id)) } else { String::new() };
        text += &if self.graph.is_concatenation(id) {
            "Concatenate".into()
        } else {
            describe(self.graph, node.op)
        };
        if !node.inputs.is_empty() {
            _ = write!(text, " {}", self.values(&node.inputs));
        }
        if let Some(state) = node.state.map(|state| &self.graph.states[state]) {
            let places: Vec<_> =
                state.frame.chain().map(|frame| format!("@{}", frame.pc)).collect();
            _ = write!(text, "  {} [{}]", places.join(" in "), self.values(&state.values));
        }
        text
    }
}

fn describe_cell(cell: &CellFacts) -> String {
    match &cell.contents {
        Contents::String { text: Some(text), .. } => format!("{text:?}"),
        Contents::Float(float) => format!("{float:?}"),
        _ => format!("<{:?}>", cell.kinds),
    }
}

fn describe(graph: &Graph, op: Op) -> String {
    let condition = |Condition { check, outcome }| {
        let check =
            if let Check::Test(test) = check { format!("{test:?}") } else { format!("{check:?}") };
        if outcome { check } else { format!("not {check}") }
    };
    let callee = |destination| match destination {
        Destination::Target(target) => format!(" {}", graph.targets[&target].root.name()),
        Destination::Function => "Indirect".to_owned(),
        Destination::Application => "WithList".to_owned(),
    };
    let field = |field| match field {
        Field::Inline(_, key) | Field::Overflow(_, key) => describe_cell(&graph.cells[key]),
        _ => format!("{field:?}"),
    };
    match op {
        Op::Guard(it, _) => format!("Guard {}", condition(it)),
        Op::Select(check) => format!("Select {}", condition(Condition::new(check, true))),
        Op::Test(it) => format!("Test {}", condition(it)),
        Op::Branch(it) => format!("Branch {}", condition(it)),
        Op::Int(operation) => format!("{operation:?}"),
        Op::CheckedFlatString(_) => "CheckedFlatString".into(),
        Op::CheckedInt(operation, _) => format!("Checked{operation:?}"),
        Op::Float(operation) | Op::Exact(operation) => format!("Float{operation:?}"),
        Op::Allocate(header) => format!("Allocate {:?}", CellRef::header_shape(header)),
        Op::Load(it) => format!("Load {}", field(it)),
        Op::Store(it) => format!("Store {}", field(it)),
        Op::Call(destination, _) => format!("Call{}", callee(destination)),
        Op::TailCall(destination) => format!("TailCall{}", callee(destination)),
        Op::Native { .. } => "Native".into(),
        Op::Exit(_) => "Exit".into(),
        _ => format!("{op:?}"),
    }
}
