//! Options stay values, and all else stays text.

use messages::{Message, Opt, OptValue, message};

fn spelled(message: &Message) -> String {
    message.spell(|option, value| match value {
        None => format!("<{}>", option.name()),
        Some(OptValue::Number(number)) => format!("<{} {number}>", option.name()),
        Some(OptValue::Text(text)) => format!("<{} '{text}'>", option.name()),
    })
}

#[test]
fn options_keep_their_place_among_other_arguments_and_within_other_messages() {
    let (rows, advice) = (7, message!("{} or {}", Opt::Holdout.with(0.2), Opt::Valid));
    let whole = message!("{rows} of {:.1} in {:?}: pass {}; {}", 8.25, "a", &&advice, Opt::NewRows);
    assert_eq!(spelled(&whole), r#"7 of 8.2 in "a": pass <holdout 0.2> or <valid>; <new_rows>"#);
    assert!(whole.options().eq([Opt::Holdout, Opt::Valid, Opt::NewRows]));
    assert_eq!(advice.to_string(), "`holdout = 0.2` or `valid`");
}

#[test]
fn a_users_text_is_never_taken_for_an_option() {
    for name in ["--target", "{x}", "{}", "`target`", "\0"] {
        let message = message!("{name} {}: pass {}", name, Opt::Drop.with(name));
        assert_eq!(spelled(&message), format!("{name} {name}: pass <drop '{name}'>"));
    }
}

#[test]
fn equal_sentences_are_equal_messages() {
    let (empty, middle) = ("", Message::from("b"));
    assert_eq!(message!("a{}{empty}c", middle), Message::from("abc"));
}

#[test]
fn a_value_that_is_too_long_to_show_is_left_out() {
    assert_eq!(spelled(&Opt::Missing.with("é".repeat(81))), "<missing>");
    assert_ne!(spelled(&Opt::Missing.with("é".repeat(80))), "<missing>");
}
