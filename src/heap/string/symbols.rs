//! The interned strings.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use crate::heap::{Heap, StringRef, Word, flag};

/// The table does not keep them alive.
#[derive(Default)]
pub(in crate::heap) struct Symbols {
    /// Each with its hash.
    table: HashTable<(u64, StringRef)>,
    /// Those of one byte, by that byte. Empty until one is asked for, and after each sweep.
    of_bytes: Vec<Option<Word>>,
}

impl Symbols {
    /// The memory of the table, without the strings.
    #[inline]
    pub(in crate::heap) fn bytes(&self) -> usize {
        self.table.allocation_size()
    }

    pub(in crate::heap) fn sweep(&mut self) {
        self.table.retain(|(_, symbol)| symbol.0.has(flag::MARKED));
        self.table.shrink_to(self.table.len() * 4, |&(hash, _)| hash);
        self.of_bytes.clear();
    }

    #[inline]
    fn find(&self, hash: u64, text: &[u8]) -> Option<Word> {
        let found = self.table.find(hash, |(_, symbol)| symbol.flat_bytes() == Some(text));
        found.map(|(_, symbol)| symbol.word())
    }
}

impl Heap {
    /// The one old string with this text that is a symbol.
    pub(crate) fn intern(&mut self, text: impl AsRef<[u8]>) -> Word {
        let text = text.as_ref();
        let hash = self.hasher.hash_one(self.bits_to_hash(text));
        if let Some(symbol) = self.symbols.find(hash, text) {
            return symbol;
        }
        let symbol = self.new_symbol(text);
        self.symbols.table.insert_unique(hash, (hash, symbol), |&(hash, _)| hash);
        symbol.word()
    }

    /// Programs that take text apart make these all the time, and look them up in tables.
    #[inline]
    pub(crate) fn byte_symbol(&mut self, byte: u8) -> Word {
        let known = self.symbols.of_bytes.get(usize::from(byte)).copied().flatten();
        known.unwrap_or_else(|| self.add_byte_symbol(byte))
    }

    #[cold]
    fn add_byte_symbol(&mut self, byte: u8) -> Word {
        let symbol = self.intern([byte]);
        self.symbols.of_bytes.resize(256, None);
        self.symbols.of_bytes[usize::from(byte)] = Some(symbol);
        symbol
    }

    /// The symbol with this string's text, if there is one.
    #[inline]
    pub(crate) fn find_symbol(&mut self, string: StringRef) -> Option<Word> {
        if string.is_symbol() { Some(string.word()) } else { self.symbol_with_text_of(string) }
    }

    #[inline(never)]
    fn symbol_with_text_of(&mut self, string: StringRef) -> Option<Word> {
        let key = self.text_key(string);
        let text = self.bytes(string);
        self.symbols.find(self.hasher.hash_one(key.bits_to_hash()), text)
    }
}
