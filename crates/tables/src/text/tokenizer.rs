//! The rule that [`Tokenizer::Words`](ghist::Tokenizer::Words) names. Saved models depend on every detail
//! of it, which `docs/model-format.md` describes.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// The lengths of a word's prefixes, which stand in for its stem in any language.
const PREFIXES: [usize; 2] = [3, 5];

/// What one text after another is cut up in.
#[derive(Default)]
pub(crate) struct TokenBuffers {
    folded: String,
    token: String,
}

impl TokenBuffers {
    /// Passes every token of `text` to `each`, some more than once.
    pub fn for_each_token(&mut self, text: &str, mut each: impl FnMut(&str)) {
        let Self { folded, token } = self;
        fold(text, folded);
        let mut join = |parts: [&str; 3], each: &mut dyn FnMut(&str)| {
            token.clear();
            token.extend(parts);
            each(token);
        };
        // The last word, its end, and the start of the one before if the two touch.
        let (mut last, mut end, mut run) = ("", 0, None);
        for (start, word) in folded.split_word_bound_indices() {
            if !word.contains(char::is_alphanumeric) {
                if !word.starts_with(char::is_whitespace) {
                    each(word);
                }
                continue;
            }
            each(word);
            for prefix in PREFIXES.into_iter().filter_map(|length| prefix(word, length)) {
                join([prefix, "*", ""], &mut each);
            }
            // In scripts without spaces, every character is a word, and touches the next.
            let touches = !last.is_empty() && start == end;
            end = start + word.len();
            if touches {
                let pair = start - last.len();
                run.into_iter().chain([pair]).for_each(|first| each(&folded[first..end]));
            } else if !last.is_empty() {
                join([last, " ", word], &mut each);
            }
            (run, last) = (touches.then(|| start - last.len()), word);
        }
    }
}

/// Takes away letter case, character width and the like.
fn fold(text: &str, folded: &mut String) {
    folded.clear();
    if text.is_ascii() {
        folded.push_str(text);
        return folded.make_ascii_lowercase();
    }
    folded.extend(text.nfkc().flat_map(char::to_lowercase).map(|character| match character {
        '\u{2019}' => '\'',
        'ς' => 'σ',
        other => other,
    }));
}

/// The first characters of a word that has so many.
fn prefix(word: &str, length: usize) -> Option<&str> {
    let (at, last) = word.char_indices().nth(length - 1)?;
    Some(&word[..at + last.len_utf8()])
}

#[cfg(test)]
mod tests {
    use super::TokenBuffers;

    fn tokens(text: &str) -> Vec<String> {
        let mut all = Vec::new();
        TokenBuffers::default().for_each_token(text, |token| all.push(token.to_owned()));
        all
    }

    #[test]
    fn a_text_gives_words_prefixes_pairs_and_marks() {
        for (text, expected) in [
            ("My  REFUNDS?", "my|refunds|ref*|refun*|my refunds|?"),
            ("can’t, ＯＫ👍🏽", "can't|can*|can't*|,|ok|can't ok|👍🏽"),
            ("ΩΣ ως E\u{301}", "ωσ|ωσ|ωσ ωσ|é|ωσ é"),
            ("卡丢了 吗", "卡|丢|卡丢|了|卡丢了|丢了|吗|了 吗"),
            ("บัตร", "บั|ต|บัต|ร|บัตร|ตร"),
        ] {
            assert_eq!(tokens(text).join("|"), expected);
        }
    }

    /// If a new compiler or library fails this, saved models would predict otherwise with it.
    #[test]
    fn the_characters_of_the_main_scripts_are_cut_as_ever() {
        // Unicode has no room left in these ranges.
        let ranges = [
            '\0'..='\u{377}',
            '\u{3a3}'..='\u{52f}',
            '\u{600}'..='\u{6ff}',
            '\u{900}'..='\u{97f}',
            '\u{e01}'..='\u{e3a}',
            '\u{2000}'..='\u{2064}',
            '\u{3000}'..='\u{303f}',
            '\u{3099}'..='\u{30ff}',
            '\u{4e00}'..='\u{4eff}',
            '\u{ac00}'..='\u{acff}',
            '\u{ff01}'..='\u{ffbe}',
            '\u{1f300}'..='\u{1f64f}',
        ];
        let cut = |c: char| tokens(&format!("a{c}a 1{c}1 {c}{c}")).join("|");
        let all: String = ranges.into_iter().flatten().map(cut).collect();
        assert_eq!(crate::text::hash(&all), 12_705_358_393_087_240_187);
    }
}
