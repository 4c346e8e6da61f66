//! The options of `lua`, and among them the long flags of `tuber run`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::shared::session::Flags;

const USAGE: &str = "tuber-lua [options] [script [args]]

Options of lua:
  -e stat    Execute the string 'stat'
  -i         Show the prompt after the script
  -l mod     Require 'mod' into the global 'mod'
  -l g=mod   Require 'mod' into the global 'g'
  -v         Show the version
  -E         Ignore LUA_INIT, LUA_PATH and LUA_CPATH
  -W         Turn warnings on
  --         Stop handling options
  -          Stop handling options, and execute standard input";

/// Runs Lua 5.4, and compiles what is hot to machine code.
#[derive(Parser)]
#[command(name = "tuber-lua", version, override_usage = USAGE)]
struct LongFlags {
    #[command(flatten)]
    flags: Flags,
}

/// What is done before the script, in the order of the options.
pub(crate) enum Action {
    Execute(Vec<u8>),
    Require { global: Vec<u8>, module: Vec<u8> },
    Warn,
}

pub(crate) struct CommandLine {
    pub(crate) flags: Flags,
    pub(crate) actions: Vec<Action>,
    /// Its index among the words. Those after it are its own.
    pub(crate) script: Option<usize>,
    pub(crate) is_script_stdin: bool,
    pub(crate) prompts: bool,
    pub(crate) shows_version: bool,
    pub(crate) ignores_environment: bool,
}

impl CommandLine {
    /// The error is the status to end with. The user has been told why.
    pub(crate) fn parse(words: &[OsString]) -> Result<Self, ExitCode> {
        let (mut long, mut letters, mut actions) =
            (vec![OsString::from("tuber-lua")], Vec::new(), Vec::new());
        let (mut rest, mut is_script_stdin) = (words.iter().enumerate().skip(1), false);
        let script = loop {
            let Some((index, word)) = rest.next() else { break None };
            match word.as_encoded_bytes() {
                b"--" => break rest.next().map(|(index, _)| index),
                b"-h" => long.push(word.clone()),
                [b'-', b'-', name @ ..] => {
                    long.push(word.clone());
                    long.extend(
                        takes_value(name)
                            .then(|| rest.next())
                            .flatten()
                            .map(|(_, value)| value.clone()),
                    );
                }
                [b'-', letter @ (b'e' | b'l'), attached @ ..] => {
                    let value = if attached.is_empty() {
                        rest.next()
                            .map(|(_, value)| value.as_encoded_bytes())
                            .filter(|value| !value.starts_with(b"-"))
                    } else {
                        Some(attached)
                    };
                    let value = value
                        .ok_or_else(|| refuse(&format!("'{}' needs argument", word.display())))?;
                    actions.push(if *letter == b'e' {
                        Action::Execute(value.into())
                    } else {
                        requirement(value)
                    });
                }
                b"-W" => actions.push(Action::Warn),
                [b'-', letter @ (b'i' | b'v' | b'E')] => letters.push(*letter),
                [b'-', _, ..] => {
                    return Err(refuse(&format!("unrecognized option '{}'", word.display())));
                }
                name => {
                    is_script_stdin = name == b"-";
                    break Some(index);
                }
            }
        };
        let LongFlags { flags } = LongFlags::try_parse_from(long).map_err(|error| {
            _ = error.print();
            ExitCode::from(u8::from(error.use_stderr()))
        })?;
        let [prompts, shows_version, ignores_environment] =
            [b'i', b'v', b'E'].map(|letter| letters.contains(&letter));
        Ok(Self {
            flags,
            actions,
            script,
            is_script_stdin,
            prompts,
            shows_version,
            ignores_environment,
        })
    }
}

fn takes_value(flag: &[u8]) -> bool {
    LongFlags::command().get_arguments().any(|it| {
        it.get_long().is_some_and(|name| name.as_bytes() == flag) && it.get_action().takes_values()
    })
}

/// Without `g=`, the global is named after the module, up to any `-` in that.
fn requirement(text: &[u8]) -> Action {
    let find = |mark: u8| text.iter().position(|&byte| byte == mark);
    let (global, module) = match find(b'=') {
        Some(sign) => (&text[..sign], &text[sign + 1..]),
        None => (&text[..find(b'-').unwrap_or(text.len())], text),
    };
    Action::Require { global: global.into(), module: module.into() }
}

fn refuse(mistake: &str) -> ExitCode {
    _ = writeln!(
        io::stderr(),
        "tuber-lua: {mistake}\nusage: {USAGE}\n\n--help lists the other flags."
    );
    ExitCode::FAILURE
}
