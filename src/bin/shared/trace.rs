//! `--trace`: what the runtime tells of its decisions, on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use tuber::targets::{EventKind, OptionValue};
use tuber::{Engine, Error};

const SUMMARY_OPTION: &str = "TraceSplittingSummary";
const PROFILE_OPTION: &str = "CallTargetProfiling";

#[derive(clap::Args)]
pub(crate) struct Trace {
    /// Tell of the runtime's decisions on standard error
    #[arg(long = "trace", value_name = "TOPICS", value_delimiter = ',')]
    topics: Vec<Topic>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Topic {
    /// Nodes that specialize or are replaced
    Specialization,
    /// Reports of polymorphism, and the splits and refusals that follow
    Splitting,
    /// Each call that a compilation meets, and why it is inlined or not
    Inlining,
    /// Code that is made or thrown away
    Compilation,
    /// Returns to the interpreter, with their reasons, and code that is thrown away
    Deopt,
    /// The splitting summary, at the end
    Summary,
    /// The call profile, at the end
    Profile,
}

impl Topic {
    fn covers(self, event: &EventKind) -> bool {
        use EventKind::*;
        match event {
            Specialize { .. } => self == Self::Specialization,
            Replace { .. } => matches!(self, Self::Specialization | Self::Compilation),
            Report { .. } | Flag { .. } | Split { .. } | Share | Refuse { .. } => {
                self == Self::Splitting
            }
            Inlining { .. } => self == Self::Inlining,
            Compile { .. } | CompileFailure => self == Self::Compilation,
            Deoptimize { .. } => self == Self::Deopt,
            Invalidate { .. } => matches!(self, Self::Compilation | Self::Deopt),
            _ => false,
        }
    }
}

impl Trace {
    pub(crate) fn is_on(&self) -> bool {
        !self.topics.is_empty()
    }

    /// To be called before anything is loaded.
    pub(crate) fn start(&self, engine: &mut Engine) -> Result<(), Error> {
        let (mut targets, topics) = (engine.targets(), self.topics.clone());
        for (topic, option) in [(Topic::Summary, SUMMARY_OPTION), (Topic::Profile, PROFILE_OPTION)]
        {
            if topics.contains(&topic) {
                targets.set_option(option, "true")?;
            }
        }
        if self.is_on() {
            targets.listen(move |event| {
                if topics.iter().any(|topic| topic.covers(event.kind())) {
                    tell(format_args!("[tuber] {event}\n"));
                }
            });
        }
        Ok(())
    }

    /// Prints the tables whose options are on.
    pub(crate) fn finish(engine: &mut Engine) {
        let mut targets = engine.targets();
        if targets.option(SUMMARY_OPTION) == Some(OptionValue::Bool(true)) {
            tell(targets.splitting_summary());
        }
        if targets.option(PROFILE_OPTION) == Some(OptionValue::Bool(true)) {
            tell(targets.call_profile());
        }
    }
}

/// A trace that cannot be written is no reason to stop the program.
fn tell(text: impl Display) {
    _ = io::stderr().write_all(text.to_string().as_bytes());
}
