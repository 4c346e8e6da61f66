//! The source text of a node, for messages.

use super::{NodeIndex, Tree};
use crate::diagnostics::Span;

const MAX_CHARACTERS: usize = 48;
/// How many of the nodes below an operation are looked at.
const MAX_NODES: usize = 24;

impl Tree {
    /// The start of the node's source, or its name if it has none.
    pub(crate) fn excerpt(&self, node: NodeIndex) -> String {
        let text = &self.source.text()[self.extent(node)];
        let shown: String =
            text.chars().take_while(|&it| it != '\n').take(MAX_CHARACTERS).collect();
        match shown.len() {
            0 => self.describe(self.nodes[node].kind),
            length if length < text.len() => shown + "…",
            _ => missing_brackets(&shown).fold(shown.clone(), |text, bracket| text + bracket),
        }
    }

    /// A language may mark only an operation's sign. So this adds its operands, as far as they are on its line.
    fn extent(&self, node: NodeIndex) -> std::ops::Range<usize> {
        let own = self.location(node);
        let (mut below, mut next) = (vec![node], 0);
        while self.operation(node).is_some() && next < below.len().min(MAX_NODES) {
            below.extend(self.nodes.children(below[next]).take(MAX_NODES));
            next += 1;
        }
        let places = below.iter().map(|&part| self.location(part));
        let spans =
            places.filter(|it| it.span().end() > 0 && it.line() == own.line()).map(|it| it.span());
        let join = |a: Span, b: Span| Span::new(a.start().min(b.start()), a.end().max(b.end()));
        let whole = spans.fold(own.span(), join);
        let text = self.source.text();
        // Its operands may be variables of the language's own, as in a loop's step. Then only its line tells.
        let is_keyword =
            below.len() >= 3 && below.iter().all(|&part| self.nodes[part].span == whole);
        if !is_keyword && !text[whole.start()..].starts_with([']', ')', '}']) {
            return whole.start()..whole.end();
        }
        let near = text.ceil_char_boundary(whole.start().saturating_sub(MAX_CHARACTERS));
        let line = text[near..whole.start()].rsplit('\n').next().unwrap_or_default().trim_start();
        let rest = text[whole.end()..].chars().take_while(|&it| it != '\n').take(MAX_CHARACTERS);
        whole.start() - line.len()..whole.end() + rest.map(char::len_utf8).sum::<usize>()
    }
}

/// No node covers the bracket that ends a call.
fn missing_brackets(text: &str) -> impl Iterator<Item = &'static str> + use<> {
    let mut open = Vec::new();
    for character in text.chars() {
        match character {
            '(' => open.push(")"),
            '[' => open.push("]"),
            _ => _ = open.pop_if(|last| last.starts_with(character)),
        }
    }
    open.into_iter().rev()
}
