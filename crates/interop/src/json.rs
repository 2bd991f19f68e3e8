//! JSON as XGBoost and Python write it.

use std::borrow::Cow;

/// Puts quotes around the bare `NaN` and `Infinity`, which strict JSON lacks.
pub(crate) fn quote_non_finite(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'N' | b'I' | b'-' if !in_string && at >= copied => {
                let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
                if let Some(word) = words.find(|word| json[at..].starts_with(word)) {
                    quoted.extend([&json[copied..at], "\"", word, "\""]);
                    copied = at + word.len();
                }
            }
            _ => {}
        }
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}
