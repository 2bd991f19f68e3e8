//! Messages name each option by the command's flag. Here those become Python's keywords.

use tallyboost::Objective;

/// The flags whose keyword is not their own name with underscores.
const KEYWORDS: [(&str, &str); 9] = [
    ("absent-is-missing", "absent_is_missing=True"),
    ("categorical", "categorical_feature"),
    ("continue-from", "init_model"),
    ("folds", "nfold"),
    ("group", "qid"),
    ("no-offset", "no_offset=True"),
    ("numeric", "numeric_feature"),
    ("target", "y"),
    ("valid", "valid_sets"),
];

/// The message with `--date-order` as `date_order`, and `--missing "x"` as `missing="x"`.
pub fn in_python(message: &str) -> String {
    let (mut out, mut rest, mut is_quoted) = (String::new(), message, false);
    while let Some(next) = rest.chars().next() {
        // What is in quotes is the user's own text, and so is a flag's likeness within a path.
        let starts_word = !is_quoted && (out.is_empty() || out.ends_with([' ', '(']));
        match flag(rest).filter(|_| starts_word) {
            Some((name, after)) => rest = keyword(name, after, &mut out),
            None => {
                is_quoted ^= next == '"';
                out.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    out
}

/// The name of the flag that `text` starts with, and what follows it.
fn flag(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix("--")?;
    text.starts_with(|c: char| c.is_ascii_lowercase()).then(|| word(text, '-'))
}

fn word(text: &str, joiner: char) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_lowercase() && c != joiner);
    text.split_at(end.unwrap_or(text.len()))
}

/// Writes a flag's keyword with the value that follows it, if one does, and returns the rest.
fn keyword<'a>(name: &str, after: &'a str, out: &mut String) -> &'a str {
    match KEYWORDS.iter().find(|(flag, _)| *flag == name) {
        Some((_, keyword)) => out.push_str(keyword),
        None => out.push_str(&name.replace('-', "_")),
    }
    let Some(value) = after.strip_prefix(' ') else { return after };
    let (choice, rest) = word(value, '_');
    let is_choice = match name {
        "objective" => choice.parse::<Objective>().is_ok(),
        _ => ["weighted", "absent"].contains(&choice),
    };
    if is_choice {
        out.push_str(&format!("={choice:?}"));
        return rest;
    }
    if !value.starts_with(|c: char| c == '"' || c.is_ascii_digit()) {
        return after;
    }
    out.push('=');
    value
}
