//! The interned strings.

use super::text_key::{ENTRY_BYTES, TextMap};
use crate::heap::{Heap, StringRef, Word, flag};

/// The table does not keep them alive.
#[derive(Default)]
pub(in crate::heap) struct Symbols(TextMap<Word>);

impl Symbols {
    /// The memory of the table, without the strings.
    #[inline]
    pub(in crate::heap) fn bytes(&self) -> usize {
        self.0.capacity() * ENTRY_BYTES
    }
    pub(in crate::heap) fn sweep(&mut self) {
        self.0.retain(|_, symbol| symbol.as_cell().is_some_and(|cell| cell.has(flag::MARKED)));
        self.0.shrink_to(self.0.len() * 4);
    }
}

impl Heap {
    /// The one old string with this text that is a symbol.
    pub(crate) fn intern(&mut self, text: &str) -> Word {
        if let Some(&symbol) = self.symbols.0.get(&self.text_probe(text)) {
            return symbol;
        }
        let symbol = self.new_symbol(text);
        let key = self.text_key(symbol);
        self.symbols.0.insert(key, symbol.word());
        symbol.word()
    }

    /// The symbol with this string's text, if there is one.
    #[inline]
    pub(crate) fn find_symbol(&mut self, string: StringRef) -> Option<Word> {
        if string.is_symbol() { Some(string.word()) } else { self.symbol_with_text_of(string) }
    }

    #[inline(never)]
    fn symbol_with_text_of(&mut self, string: StringRef) -> Option<Word> {
        let key = self.text_key(string);
        self.symbols.0.get(&key).copied()
    }
}
