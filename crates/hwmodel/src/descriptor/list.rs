//! benchdnn's layer lists.

use std::str::FromStr;

use crate::Error;

/// Reads the layers of a list, as [`ConvProblem`](crate::ConvProblem)s or
/// [`PoolProblem`](crate::PoolProblem)s.
///
/// Descriptors are separated by white space. A word that starts with `#` comments out the rest of
/// its line, and a trailing `\` joins a word to the next.
///
/// ```
/// let list = "ic8ih7kh7 # global\nic8ih9\\\n kh3";
/// assert_eq!(hwmodel::parse_list::<hwmodel::PoolProblem>(list)?.len(), 2);
/// # Ok::<(), hwmodel::Error>(())
/// ```
pub fn parse_list<T: FromStr<Err = Error>>(text: &str) -> Result<Vec<T>, Error> {
    let words = joined_lines(text)?.into_iter().flatten();
    words.map(|(line, word)| word.parse().map_err(|error: Error| error.on_line(line))).collect()
}

/// The words of each line, with the numbers of the lines that they start on. A trailing `\` joins
/// two words, and so their lines.
pub(crate) fn joined_lines(text: &str) -> Result<Vec<Vec<(usize, String)>>, Error> {
    let (mut lines, mut current) = (Vec::new(), Vec::new());
    let mut unfinished: Option<(usize, String)> = None;
    for (line, words) in word_lines(text) {
        for word in words {
            // After a comma or a plus, even a `\` on its own continues the list of values.
            if word == "\\" && unfinished.is_none() {
                unfinished =
                    current.pop_if(|(_, last): &mut (_, String)| last.ends_with([',', '+']));
            }
            let (first_line, mut joined) = unfinished.take().unwrap_or((line, String::new()));
            joined += word.strip_suffix('\\').unwrap_or(word);
            if word.ends_with('\\') {
                unfinished = Some((first_line, joined));
            } else {
                current.push((first_line, joined));
            }
        }
        if unfinished.is_none() && !current.is_empty() {
            lines.push(std::mem::take(&mut current));
        }
    }
    match unfinished {
        Some((line, start)) => Err(Error::about(&start, "nothing follows the `\\`").on_line(line)),
        None => Ok(lines),
    }
}

/// Each line's number, and its words up to a comment.
pub(crate) fn word_lines(text: &str) -> impl Iterator<Item = (usize, impl Iterator<Item = &str>)> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    (1..).zip(lines.map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#'))))
}
