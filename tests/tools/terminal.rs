//! Runs a command in a pseudo-terminal, and types at it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nix::libc;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    pub(crate) fn run(mut command: Command) -> Self {
        let pair = nix::pty::openpty(None, None).unwrap();
        // Unlike the originals, the copies are closed when a program starts.
        let end = || pair.slave.try_clone().unwrap();
        let keyboard = File::from(pair.master.try_clone().unwrap());
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        // SAFETY: between fork and exec this makes only two system calls, which give the child
        // the terminal's signals.
        unsafe {
            command.pre_exec(|| {
                nix::unistd::setsid()?;
                nix::errno::Errno::result(libc::ioctl(0, libc::TIOCSCTTY as _, 0))?;
                Ok(())
            });
        }
        let (child, (shown, screen)) = (command.spawn().unwrap(), mpsc::channel());
        let output = std::io::BufReader::new(keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            output.bytes().map_while(Result::ok).try_for_each(|byte| shown.send(byte))
        });
        Self { child, keyboard, screen }
    }

    pub(crate) fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Reads on until `text` appears.
    #[track_caller]
    pub(crate) fn expect(&mut self, text: &str) -> &mut Self {
        let mut seen = Vec::new();
        while !seen.ends_with(text.as_bytes()) {
            let Ok(byte) = self.screen.recv_timeout(PATIENCE) else {
                panic!("expected {text:?}, but saw {:?}", String::from_utf8_lossy(&seen));
            };
            seen.push(byte);
        }
        self
    }

    pub(crate) fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
