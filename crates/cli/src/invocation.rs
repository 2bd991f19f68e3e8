//! The command line as it was typed, from which the one that resumes it follows.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, CommandFactory};

use crate::Cli;
use crate::args::RecipeArgs;

pub struct Invocation {
    /// The words that start the program.
    pub program: Vec<OsString>,
    pub matches: ArgMatches,
}

impl Invocation {
    /// A line for the shell that goes on from `checkpoint`, perhaps under another memory limit. It
    /// leaves out what the checkpoint records, so a config file may have changed by then.
    pub fn resuming(&self, checkpoint: &Path, memory_limit: Option<String>) -> String {
        let (name, given) = self.matches.subcommand().expect("a command is required");
        let (mut cli, recipe) = (Cli::command(), RecipeArgs::augment_args(Command::new("")));
        cli.build();
        let is_recorded = |arg: &Arg| {
            arg.get_id() != "time_limit"
                && recipe.get_arguments().any(|it| it.get_id() == arg.get_id())
        };

        let mut words: Vec<String> =
            self.program.iter().map(|it| it.to_string_lossy().into()).collect();
        words.push(name.into());
        let mut reads_standard_input = false;
        for arg in cli.find_subcommand(name).expect("it was parsed").get_arguments() {
            let values: Vec<Cow<'_, str>> = match (arg.get_id().as_str(), &memory_limit) {
                ("continue_from", _) => vec![checkpoint.to_string_lossy()],
                ("memory_limit", Some(limit)) => vec![limit.into()],
                ("help", _) => continue,
                _ if is_recorded(arg) => continue,
                (id, _) if given.value_source(id) != Some(ValueSource::CommandLine) => continue,
                (id, _) => {
                    given.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy()).collect()
                }
            };
            for value in values {
                reads_standard_input |=
                    value == "-" && ["data", "valid"].contains(&arg.get_id().as_str());
                words.extend(spell(arg, &value));
            }
        }
        let mut line = Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ");
        let input = Path::new("/dev/stdin").canonicalize().ok().filter(|path| path.is_file());
        if let Some(file) = input.filter(|_| reads_standard_input) {
            line += &format!(" < {}", quoted(&file.to_string_lossy()));
        }
        line
    }
}

fn spell(arg: &Arg, value: &str) -> Vec<String> {
    let looks_like_flag = value.starts_with('-') && value != "-";
    match arg.get_long() {
        None if looks_like_flag => vec![format!("./{value}")],
        None => vec![value.into()],
        Some(flag) if !arg.get_action().takes_values() => vec![format!("--{flag}")],
        Some(flag) if looks_like_flag => vec![format!("--{flag}={value}")],
        Some(flag) => vec![format!("--{flag}"), value.into()],
    }
}

fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).expect("no argument holds a null byte")
}
