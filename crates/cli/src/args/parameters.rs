//! One flag per entry of the parameter table, and a hidden one for each name that it has elsewhere.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgMatches, Args, Command, CommandFactory, FromArgMatches};
use tallyboost::gbm::{ParamError, ParamKind, Parameter};
use tallyboost::{Params, Settings};

use crate::Cli;

/// The parameters that were given, as text.
pub struct ParamArgs(Vec<(&'static str, String)>);

impl ParamArgs {
    /// Sets these, and one `more` that has a flag of its own.
    pub fn apply(
        &self,
        more: Option<(&str, String)>,
        settings: &mut Settings,
    ) -> Result<(), ParamError> {
        let more = more.iter().map(|(name, text)| (*name, text.as_str()));
        let pairs: Vec<_> =
            self.0.iter().map(|(name, text)| (*name, text.as_str())).chain(more).collect();
        Settings::check_spellings(&pairs)?;
        pairs.iter().try_for_each(|(name, text)| settings.set(name, text).map(drop))
    }
}

fn arg(name: &'static str) -> Arg {
    // Class labels may be negative, as in -1=5,1=1.
    let arg = Arg::new(name).long(name.replace('_', "-")).overrides_with(name);
    let arg = arg.allow_negative_numbers(true).allow_hyphen_values(name == "class_weight");
    if name.contains('_') { arg.alias(name) } else { arg }
}

fn flag(parameter: &Parameter) -> Arg {
    let (name, help) = (parameter.name, parameter.help.trim_end_matches('.'));
    let (value, help) = match parameter.kind {
        kind @ ParamKind::Choice(_) if name == "objective" => {
            ("NAME", format!("{help}: {kind} [default: chosen from the target]"))
        }
        ParamKind::Flag => {
            let switch = arg(name).num_args(0..=1).require_equals(true);
            let switch = switch.default_missing_value("true").value_name("true|false");
            return switch.help(help).help_heading("Parameters");
        }
        ParamKind::List(form) => ("LIST", format!("{help}: {form}")),
        ParamKind::Choice(_) => ("NAME", format!("{help} [default: {}]", parameter.default_text())),
        _ => ("N", format!("{help} [default: {}]", parameter.default_text())),
    };
    arg(name).value_name(value).help(help).help_heading("Parameters")
}

/// Turns `--portable false` into `--portable=false`. Any other word after a switch, such as the name of
/// the data, is not its value.
pub fn join_switches(words: Vec<OsString>) -> impl Iterator<Item = OsString> {
    let mut words = words.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut word = words.next()?;
        let name = word.to_str().and_then(|word| word.strip_prefix("--"));
        let is_switch = Parameter::named(name.unwrap_or_default())
            .is_ok_and(|parameter| parameter.kind == ParamKind::Flag);
        let is_truth = |next: &OsString| {
            ["true", "false", "1", "0"].iter().any(|it| next.eq_ignore_ascii_case(it))
        };
        if let Some(value) = words.next_if(|next| is_switch && is_truth(next)) {
            word.push("=");
            word.push(value);
        }
        Some(word)
    })
}

impl Args for ParamArgs {
    fn augment_args(command: Command) -> Command {
        let foreign = Settings::foreign_names().map(|name| arg(name).hide(true));
        command.args(Params::TABLE.iter().map(flag)).args(foreign)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ParamArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| Some((name, matches.get_one::<String>(name)?.clone()));
        let names = Params::TABLE.iter().map(|entry| entry.name).chain(Settings::foreign_names());
        Ok(Self(names.filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// Makes the error for an unknown flag say what to do about another library's parameter, or a slip.
pub fn suggest_parameter(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidArg) else {
        return error;
    };
    let Some(name) =
        typed.strip_prefix("--").filter(|_| error.kind() == ErrorKind::UnknownArgument)
    else {
        return error;
    };
    let name = name.to_lowercase().replace('-', "_");
    let takes_parameters = takes_parameters(words);
    let needs_one = takes_parameters && error.get(ContextKind::SuggestedArg).is_none();
    let nearest = match Settings::default().set(&name, "") {
        Err(ParamError::RunSetting { .. }) => "threads",
        Err(ParamError::Unknown { nearest, .. }) if needs_one && !nearest.is_empty() => nearest,
        Err(ParamError::Refused { advice, .. }) if takes_parameters => {
            error.remove(ContextKind::SuggestedArg);
            error.remove(ContextKind::Usage);
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
            return error;
        }
        _ => return error,
    };
    let flag = format!("--{}", nearest.replace('_', "-"));
    // These were made for the flag that clap would have suggested.
    error.remove(ContextKind::Usage);
    error.remove(ContextKind::Suggested);
    error.insert(ContextKind::SuggestedArg, ContextValue::String(flag));
    error
}

/// Whether the command in a line that did not parse has a flag for every parameter.
fn takes_parameters(words: &[OsString]) -> bool {
    let mut cli = Cli::command().ignore_errors(true);
    let matches = cli.try_get_matches_from_mut(words).unwrap_or_default();
    let Some(command) = matches.subcommand_name().and_then(|name| cli.find_subcommand(name)) else {
        return false;
    };
    Params::TABLE.iter().all(|entry| command.get_arguments().any(|arg| arg.get_id() == entry.name))
}
