//! Proves that machine code runs, leaves and settles, and that it computes what the interpreter
//! does.

#![cfg(compiler)]

mod arithmetic;
mod lengths;
mod lifecycle;
mod memory;
mod strings;

use tuber::{Engine, Error, Handle, Options, Source, Tier, sl};

struct Guest(Engine);

impl Guest {
    fn new(source: &str) -> Self {
        Self::with(&Options::default(), source)
    }

    fn eager(source: &str) -> Self {
        Self::with(&Options::default().tier(Tier::Eager), source)
    }

    /// These tests count compilations, so the guest waits for each.
    fn with(options: &Options, source: &str) -> Self {
        let mut guest =
            Self(Engine::new(&options.clone().option("BackgroundCompilation", "false").unwrap()));
        guest.load(source);
        guest
    }

    fn load(&mut self, source: &str) {
        self.0.load(&sl::parse(&Source::new("test.sl", source)).unwrap()).unwrap();
    }

    /// The result as text: a number's digits, or a string.
    fn try_call(&mut self, name: &str, arguments: &[i64]) -> Result<String, Error> {
        let function = self.0.global(name).unwrap();
        let arguments: Vec<Handle> =
            self.0.scope(|cx| arguments.iter().map(|&it| cx.keep(cx.int(it))).collect());
        let result = self.0.call(&function, &arguments)?;
        Ok(self.0.scope(|cx| {
            let result = cx.value(&result).unwrap();
            let text = result.integer_text().or_else(|| cx.text(result).map(str::to_owned));
            text.unwrap_or_else(|| format!("{result:?}"))
        }))
    }

    fn call(&mut self, name: &str, arguments: &[i64]) -> String {
        self.try_call(name, arguments).unwrap()
    }
}
