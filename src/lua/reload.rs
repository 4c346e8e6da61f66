//! A guest's `load`, which shares the code of a text that is loaded for each use, as a template may be. That code then
//! stays warm.
//!
//! Other programs load one text many times and keep all the functions, so that each is optimized for its own upvalues. So a
//! text is shared only once some code of it has been thrown away.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::{Arc, Weak};

use foldhash::quality::FixedState;
use indexmap::IndexMap;
use tuber::nodes::MemoKey;
use tuber::{Caller, Context, Error, Handle, Program, Value};

use crate::lua::load::prepare;
use crate::lua::runtime::arguments::make;
use crate::lua::runtime::buffer::joined;
use crate::lua::runtime::prototype::Chunk;
use crate::lua::runtime::state::{Shelf, shelf};

const MAX_TEXTS: usize = 256;
/// Code dies only in a full collection, and a large heap seldom has one. So a text is also shared after this many loads.
const MAX_COPIES: u32 = 256;
/// A program that is run a few times over does best with a profile for each run.
const MIN_COPIES: u32 = 4;

/// How often each of the latest texts has been translated, by its hash. A *witness* is one of the results, which
/// tells by its death that the program throws such code away.
#[derive(Default)]
struct Copies(RefCell<IndexMap<u64, (u32, Weak<Chunk>), FixedState>>);

impl Copies {
    /// Returns whether to share this translation from now on.
    fn count(&self, key: &[&[u8]], chunk: &Arc<Chunk>) -> bool {
        let (hash, mut texts) = (FixedState::default().hash_one(key), self.0.borrow_mut());
        if texts.len() == MAX_TEXTS && !texts.contains_key(&hash) {
            texts.swap_remove_index(hash as usize % MAX_TEXTS);
        }
        let (count, witness) = texts.entry(hash).or_default();
        *count += 1;
        let is_shared = *count >= MAX_COPIES || *count >= MIN_COPIES && witness.strong_count() == 0;
        if is_shared {
            *count = MAX_COPIES;
        } else if count.is_power_of_two() {
            // Call sites keep the first few alive, so a later one takes over, and gets ever longer to die.
            *witness = Arc::downgrade(chunk);
        }
        is_shared
    }
}

pub(crate) enum Loaded {
    /// The entry of a [prepared](prepare) chunk.
    Known(Handle),
    New(Program, Option<MemoKey>),
    Refused(Vec<u8>),
}

pub(crate) fn find_or_prepare(
    cx: &Context<'_>,
    name: &[u8],
    bytes: &[u8],
    mode: &[u8],
) -> Result<Loaded, Error> {
    // Code learns the builtins of the library that it runs with.
    let library = cx.identity(shelf(cx, Shelf::Internals)).unwrap_or(0).to_ne_bytes();
    let key = [&library, name, bytes, mode];
    if let Some(entry) = cx.recall(&key)? {
        return cx.burn_fuel(bytes.len()).map(|()| Loaded::Known(cx.keep(entry)));
    }
    Ok(match prepare(cx, name, bytes, mode)? {
        Ok(prepared) => {
            let is_shared = cx.state::<Copies>().count(&key, &prepared.chunk);
            Loaded::New(prepared.program, is_shared.then(|| cx.memo_key(&key)).transpose()?)
        }
        Err(refusal) => Loaded::Refused(refusal.message),
    })
}

/// What `load` gives: the function, or nil and a message. Whoever can call that has the whole library.
pub(crate) fn results(
    caller: &mut Caller<'_>,
    loaded: Loaded,
    environment: Handle,
) -> Result<Handle, Error> {
    let entry = match loaded {
        Loaded::Known(entry) => entry,
        Loaded::New(program, key) => {
            let entry = caller.load_entry(&program)?;
            if let Some(key) = key {
                caller.scope(|cx| cx.value(&entry).map(|entry| cx.memoize(key, entry)))?;
            }
            entry
        }
        Loaded::Refused(message) => {
            return make(caller, |cx| cx.tuple(&[Value::NULL, joined(cx, &[&message])?]));
        }
    };
    caller.call(&entry, &[environment])
}
