//! Options as the command spells them: `--date-order dmy`.

use messages::{Opt, OptValue, ToMessage};
use tallyboost::tables;

/// The sentence, with flags that can be pasted into a shell.
pub fn sentence(message: impl ToMessage) -> String {
    message.to_message().spell(|option, value| match value {
        None => flag(option),
        Some(OptValue::Number(value) | OptValue::Text(value)) => {
            let joiner = if value.starts_with('-') { '=' } else { ' ' };
            // No argument can hold a null byte, so there is then no value to advise.
            let word = shlex::try_quote(value).map(|word| format!("{joiner}{word}"));
            flag(option) + &word.unwrap_or_default()
        }
    })
}

/// An error after what was being done, as anyhow's `{:#}` has them.
pub fn failure(error: &anyhow::Error) -> String {
    let link = |link: &(dyn std::error::Error + 'static)| {
        let own = link.downcast_ref::<tallyboost::Error>().map(sentence);
        let own = own.or_else(|| link.downcast_ref::<tables::Error>().map(sentence));
        own.unwrap_or_else(|| link.to_string())
    };
    Vec::from_iter(error.chain().map(link)).join(": ")
}

fn flag(option: Opt) -> String {
    format!("--{}", option.name().replace('_', "-"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use messages::message;

    use super::*;

    #[test]
    fn every_option_is_a_flag_of_some_command() {
        let cli = crate::Cli::command();
        let commands = cli.get_subcommands().chain([&cli]);
        let flags: Vec<_> = commands.flat_map(|command| command.get_arguments()).collect();
        for &option in Opt::ALL {
            let is_named = |long: &str| format!("--{long}") == flag(option);
            let found = flags.iter().find(|arg| arg.get_long().is_some_and(is_named));
            let takes_value = found.map(|arg| arg.get_action().takes_values());
            assert_eq!(takes_value, Some(!option.is_switch()), "{option:?}");
        }
    }

    #[test]
    fn values_are_quoted_for_a_shell() {
        let spelled = |value: &str| sentence(message!("{value}: {}", Opt::Drop.with(value)));
        assert_eq!(spelled("id"), "id: --drop id");
        assert_eq!(spelled("$5 a"), "$5 a: --drop '$5 a'");
        assert_eq!(spelled("--target"), "--target: --drop=--target");
    }
}
