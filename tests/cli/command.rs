//! Runs the binary in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Output, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

pub(crate) const TIERS: [&str; 3] = ["--tier=tiered", "--tier=interpreter", "--tier=eager"];

/// A folder with a `program.sl`, which is removed when this is dropped.
pub(crate) struct Folder(PathBuf);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ended {
    /// `None` if a signal ended the process.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn with_program(bytes: impl AsRef<[u8]>) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("cli-{}-{}", process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let folder = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        fs::create_dir_all(&folder.0).unwrap();
        fs::write(folder.path("program.sl"), bytes).unwrap();
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The command, with all three streams piped.
    pub(crate) fn tuber(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tuber"));
        command.args(arguments).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ended {
        self.tuber(arguments).output().unwrap().into()
    }

    pub(crate) fn run_on_input(&self, arguments: &[&str], input: &str) -> Ended {
        let mut child = self.tuber(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ended {
    /// A run that printed this and complained of nothing.
    pub(crate) fn quietly(status: i32, stdout: &str) -> Self {
        Self { status: Some(status), stdout: stdout.to_owned(), stderr: String::new() }
    }

    /// The first paragraph of standard error.
    pub(crate) fn message(&self) -> &str {
        self.stderr.split("\n\n").next().unwrap_or_default().trim_end()
    }

    #[track_caller]
    pub(crate) fn assert_failed(&self, status: i32, mentioning: &str) {
        assert!(self.status == Some(status) && self.message().contains(mentioning), "{self:#?}");
    }
}

pub(crate) fn run(program: impl AsRef<[u8]>, flags: &[&str]) -> Ended {
    Folder::with_program(program).run(&[&["run", "program.sl"], flags].concat())
}
