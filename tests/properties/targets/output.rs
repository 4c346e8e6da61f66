//! Collects what a guest prints.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tuber::Engine;

#[derive(Clone, Default)]
pub(crate) struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    pub(crate) fn of(engine: &mut Engine) -> Self {
        let output = Self::default();
        engine.grant_output(output.clone());
        output
    }

    /// What was printed since the last time.
    pub(crate) fn take(&self) -> String {
        String::from_utf8(self.take_bytes()).unwrap()
    }

    pub(crate) fn take_bytes(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
