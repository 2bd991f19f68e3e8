//! One flag per entry of the parameter table.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use tallyboost::gbm::{ParamError, ParamKind, Parameter};
use tallyboost::{Params, Settings};

/// The parameters that were given, as text.
pub struct ParamArgs(Vec<(&'static str, String)>);

impl ParamArgs {
    pub fn apply(&self, settings: &mut Settings) -> Result<(), ParamError> {
        self.0.iter().try_for_each(|(name, text)| settings.set(name, text).map(drop))
    }
}

fn flag(parameter: &Parameter) -> Arg {
    let (name, help) = (parameter.name, parameter.help.trim_end_matches('.'));
    let (value, help) = match parameter.kind {
        kind @ ParamKind::Choice(_) if name == "objective" => {
            ("NAME", format!("{help}: {kind} [default: chosen from the target]"))
        }
        ParamKind::List(form) => ("LIST", format!("{help}: {form}")),
        ParamKind::Choice(_) => ("NAME", format!("{help} [default: {}]", parameter.default_text())),
        _ => ("N", format!("{help} [default: {}]", parameter.default_text())),
    };
    let arg = Arg::new(name).long(name.replace('_', "-")).value_name(value).help(help);
    // Class labels may be negative, as in -1=5,1=1.
    let arg = arg.allow_negative_numbers(true).allow_hyphen_values(name == "class_weight");
    let arg = arg.overrides_with(name).help_heading("Parameters");
    if name.contains('_') { arg.alias(name) } else { arg }
}

impl Args for ParamArgs {
    fn augment_args(command: Command) -> Command {
        command.args(Params::TABLE.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ParamArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given =
            |entry: &Parameter| Some((entry.name, matches.get_one::<String>(entry.name)?.clone()));
        Ok(Self(Params::TABLE.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// Makes the error for an unknown flag suggest our name for what another library calls so.
pub fn suggest_parameter(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidArg) else {
        return error;
    };
    let takes_parameters = error.get(ContextKind::Usage).is_some_and(|usage| {
        matches!(usage.to_string().split_whitespace().nth(2), Some("train" | "cv"))
    });
    let Some(name) =
        typed.strip_prefix("--").filter(|_| error.kind() == ErrorKind::UnknownArgument)
    else {
        return error;
    };
    let name = name.to_lowercase().replace('-', "_");
    let is_alias = Params::TABLE.iter().any(|entry| entry.aliases.contains(&name.as_str()));
    let needs_one = is_alias || error.get(ContextKind::SuggestedArg).is_none();
    let nearest = match Parameter::named(&name) {
        Err(ParamError::RunSetting { .. }) => "threads",
        Err(ParamError::Unknown { nearest, .. }) if takes_parameters && needs_one => nearest,
        _ => return error,
    };
    let flag = format!("--{}", nearest.replace('_', "-"));
    // These were made for the flag that clap would have suggested.
    error.remove(ContextKind::Usage);
    error.remove(ContextKind::Suggested);
    error.insert(ContextKind::SuggestedArg, ContextValue::String(flag));
    error
}
